#include "proxy/login/token_keys.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/map.h"

typedef struct Derived {
    ObjectId token;
    ScramVerifier verifier;
} Derived;

struct TokenKeys {
    pthread_mutex_t lock;
    Map derived; /* by the token's id */
};

/* With no snapshot, nothing is kept. */
static bool keep_if_in_snapshot(void *value, void *snapshot) {
    Derived *derived = value;
    bool is_kept = snapshot != NULL && catalog_get(snapshot, derived->token) != NULL;
    if (!is_kept) {
        free(derived);
    }
    return is_kept;
}

static void token_keys_destroy(void *resource) {
    TokenKeys *keys = resource;
    map_retain(&keys->derived, keep_if_in_snapshot, NULL);
    map_free(&keys->derived);
}

TokenKeys *token_keys_create(Arena *owner) {
    TokenKeys *keys = NEW(owner, TokenKeys);
    pthread_mutex_init(&keys->lock, NULL);
    arena_add_cleanup(owner, token_keys_destroy, keys);
    return keys;
}

static bool recall(TokenKeys *keys, ObjectId token, ScramVerifier *verifier) {
    pthread_mutex_lock(&keys->lock);
    const Derived *derived = map_get(&keys->derived, &token, sizeof token);
    bool is_known = derived != NULL && password_have_same_salt(&derived->verifier, verifier);
    if (is_known) {
        *verifier = derived->verifier;
    }
    pthread_mutex_unlock(&keys->lock);
    return is_known;
}

bool token_keys_get(TokenKeys *keys, const Snapshot *snapshot, const Object *token, ScramVerifier *verifier,
                    Arena *scratch, Error *error) {
    if (recall(keys, token->id, verifier)) {
        return true;
    }
    TRY(password_derive_keys(token->token.text, verifier, scratch, error));
    Derived *derived = memory_alloc(sizeof *derived);
    *derived = (Derived){.token = token->id, .verifier = *verifier};
    pthread_mutex_lock(&keys->lock);
    map_retain(&keys->derived, keep_if_in_snapshot, (void *)snapshot);
    free(map_put(&keys->derived, &token->id, sizeof token->id, derived));
    pthread_mutex_unlock(&keys->lock);
    return true;
}
