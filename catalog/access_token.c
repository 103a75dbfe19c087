#include "catalog/access_token.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/random.h"

enum {
    RANDOM_BYTES = 32,
    DIGIT_COUNT = 2 * RANDOM_BYTES,
};

ScramVerifier access_token_shared_salt(void) {
    return (ScramVerifier){
        .iterations = SCRAM_ITERATIONS, .salt_length = SCRAM_SALT_BYTES, .salt = "Headgate tokens"};
}

bool access_token_check_room(const Snapshot *snapshot, const Object *token, Error *error) {
    if (catalog_list(snapshot, OBJECT_TOKEN, token->parent).count >= ACCESS_TOKENS_PER_USER_LIMIT) {
        error_set(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "role \"%s\" already has %d tokens",
                  catalog_get(snapshot, token->parent)->name, ACCESS_TOKENS_PER_USER_LIMIT);
        error_set_hint(error, "Remove one with DROP TOKEN.");
        return false;
    }
    return true;
}

bool access_token_generate(Object *token, Arena *arena, Error *error) {
    unsigned char bytes[RANDOM_BYTES];
    random_fill(bytes, sizeof bytes);
    Buffer *text = buffer_create(arena);
    buffer_append_string(text, ACCESS_TOKEN_PREFIX);
    for (size_t at = 0; at < sizeof bytes; at++) {
        buffer_append_format(text, "%02x", bytes[at]);
    }
    token->token.text = buffer_string(text);
    ScramVerifier verifier = access_token_shared_salt();
    TRY(password_derive_keys(token->token.text, &verifier, arena, error));
    token->token.verifier = password_format_verifier(&verifier, arena);
    return true;
}

bool access_token_is_well_formed(const char *text) {
    TRY(strncmp(text, ACCESS_TOKEN_PREFIX, strlen(ACCESS_TOKEN_PREFIX)) == 0);
    const char *digits = text + strlen(ACCESS_TOKEN_PREFIX);
    return strspn(digits, "0123456789abcdef") == DIGIT_COUNT && digits[DIGIT_COUNT] == '\0';
}

bool access_token_is_live(const Snapshot *snapshot, const Object *token) {
    TRY(token->token.expires_at > clock_unix_microseconds());
    while (token->token.maker != NO_OBJECT) {
        TRY(token = catalog_get(snapshot, token->token.maker));
    }
    return true;
}

ObjectList access_token_list_all(const Snapshot *snapshot, Arena *arena) {
    ObjectList all = {0};
    ObjectList roles = catalog_list(snapshot, OBJECT_ROLE, NO_OBJECT);
    FOR_EACH (role, roles) {
        ObjectList tokens = catalog_list(snapshot, OBJECT_TOKEN, role->id);
        ARRAY_EXTEND(arena, &all, tokens);
    }
    return all;
}
