#include "proxy/wire/scram.h"

#include "base/base64.h"
#include "base/random.h"

#define PLAIN_MECHANISM "SCRAM-SHA-256"
#define BINDING_MECHANISM "SCRAM-SHA-256-PLUS"

enum {
    NONCE_BYTES = 18
};

struct Scram {
    Arena *arena;
    ScramVerifier verifier; /* it has keys once the proof has fitted them */
    Digest end_point;
    Buffer *transcript; /* what both proofs sign */
    Buffer *binding;    /* the attributes that the client's last message must repeat */
    Buffer *nonce;
    unsigned char proof[SCRAM_KEY_BYTES];
};

Scram *scram_create(Arena *arena, ScramVerifier salt, Digest end_point) {
    Scram *scram = NEW(arena, Scram);
    *scram = (Scram){.arena = arena,
                     .verifier = salt,
                     .end_point = end_point,
                     .transcript = buffer_create(arena),
                     .binding = buffer_create(arena),
                     .nonce = buffer_create(arena)};
    return scram;
}

void scram_list_mechanisms(const Scram *scram, Buffer *output) {
    if (scram->end_point.length > 0) {
        buffer_append(output, BINDING_MECHANISM, sizeof BINDING_MECHANISM);
    }
    buffer_append(output, PLAIN_MECHANISM, sizeof PLAIN_MECHANISM);
}

static bool scram_reject(const char *detail, Error *error) {
    error_set(error, SQLSTATE_PROTOCOL_VIOLATION, "malformed SCRAM message");
    error_set_detail(error, "%s", detail);
    return false;
}

/* A terminated copy for strsep to cut up. */
static char *scram_copy_message(Scram *scram, const char *message, size_t length, Error *error) {
    if (memchr(message, '\0', length) != NULL) {
        TRY(scram_reject("The message holds a zero byte.", error));
    }
    return arena_copy_text(scram->arena, message, length);
}

static bool scram_is_attribute(const char *attribute, char name) {
    return attribute != NULL && attribute[0] == name && attribute[1] == '=';
}

static bool scram_is_nonce(const char *attribute) {
    TRY(scram_is_attribute(attribute, 'r') && attribute[2] != '\0');
    for (const char *at = attribute; *at != '\0'; at++) {
        TRY(*at >= '!' && *at <= '~');
    }
    return true;
}

static bool scram_check_binding_flag(const Scram *scram, bool is_bound, const char *flag, Error *error) {
    if (is_bound) {
        return strcmp(flag, "p=tls-server-end-point") == 0 ||
               scram_reject("The only channel binding type is tls-server-end-point.", error);
    }
    /* "y" says that the client could bind but saw no offer. If we made one, someone removed it. */
    if (strcmp(flag, "y") == 0 && scram->end_point.length > 0) {
        FAIL(error, SQLSTATE_INVALID_AUTHORIZATION_SPECIFICATION, "SCRAM channel binding negotiation error");
    }
    return strcmp(flag, "y") == 0 || strcmp(flag, "n") == 0 ||
           scram_reject("The channel binding flag does not suit the mechanism.", error);
}

/* Reads the header off the front of the client's first message. */
static bool scram_read_header(Scram *scram, const char *mechanism, char **rest, Error *error) {
    bool is_bound = scram->end_point.length > 0 && strcmp(mechanism, BINDING_MECHANISM) == 0;
    if (!is_bound && strcmp(mechanism, PLAIN_MECHANISM) != 0) {
        FAIL(error, SQLSTATE_PROTOCOL_VIOLATION, "client selected an invalid SASL authentication mechanism");
    }
    const char *flag = strsep(rest, ",");
    const char *identity = strsep(rest, ",");
    TRY(*rest != NULL || scram_reject("The header is incomplete.", error));
    TRY(scram_check_binding_flag(scram, is_bound, flag, error));
    if (*identity != '\0') {
        FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
             "client uses authorization identity, but it is not supported");
    }
    Buffer *binding = buffer_create(scram->arena);
    buffer_append_format(binding, "%s,,", flag);
    if (is_bound) {
        buffer_append(binding, scram->end_point.bytes, scram->end_point.length);
    }
    buffer_append_string(scram->binding, "c=");
    base64_append(scram->binding, binding->data, binding->length);
    return true;
}

bool scram_challenge(Scram *scram, const char *mechanism, const char *message, size_t length, Buffer *output,
                     Error *error) {
    char *rest = scram_copy_message(scram, message, length, error);
    TRY(rest != NULL && scram_read_header(scram, mechanism, &rest, error));
    buffer_append_format(scram->transcript, "%s,", rest);
    /* The name here is ignored, as the startup packet has already given one. */
    TRY(scram_is_attribute(strsep(&rest, ","), 'n') || scram_reject("Expected attribute \"n\".", error));
    const char *client_nonce = strsep(&rest, ",");
    TRY(scram_is_nonce(client_nonce) || scram_reject("Expected a nonce of printable characters.", error));

    unsigned char server_nonce[NONCE_BYTES];
    random_fill(server_nonce, sizeof server_nonce);
    buffer_append_string(scram->nonce, client_nonce);
    base64_append(scram->nonce, server_nonce, sizeof server_nonce);

    size_t start = output->length;
    buffer_append_format(output, "%s,s=", buffer_string(scram->nonce));
    base64_append(output, scram->verifier.salt, scram->verifier.salt_length);
    buffer_append_format(output, ",i=%d", scram->verifier.iterations);
    buffer_append(scram->transcript, output->data + start, output->length - start);
    return true;
}

/* The proof is the client's key, masked with a signature that only the holder of its hash can make. */
static bool scram_fits(const ScramVerifier *verifier, void *context) {
    Scram *scram = context;
    unsigned char client_key[SCRAM_KEY_BYTES];
    unsigned char stored_key[SCRAM_KEY_BYTES];
    TRY(password_sign(verifier->stored_key, scram->transcript->data, scram->transcript->length, client_key));
    for (size_t at = 0; at < SCRAM_KEY_BYTES; at++) {
        client_key[at] ^= scram->proof[at];
    }
    TRY(EVP_Digest(client_key, sizeof client_key, stored_key, NULL, EVP_sha256(), NULL) &&
        CRYPTO_memcmp(stored_key, verifier->stored_key, SCRAM_KEY_BYTES) == 0);
    scram->verifier = *verifier;
    return true;
}

bool scram_read_proof(Scram *scram, const char *message, size_t length, Proof *proof, Error *error) {
    char *rest = scram_copy_message(scram, message, length, error);
    TRY(rest);
    char *last_comma = strrchr(rest, ',');
    if (last_comma == NULL || !scram_is_attribute(last_comma + 1, 'p') ||
        !base64_read_exactly(last_comma + 3, strlen(last_comma + 3), scram->proof, sizeof scram->proof)) {
        return scram_reject("Expected a proof at the end.", error);
    }
    *last_comma = '\0';
    buffer_append_format(scram->transcript, ",%s", rest);
    if (strcmp(strsep(&rest, ","), buffer_string(scram->binding)) != 0) {
        FAIL(error, SQLSTATE_INVALID_AUTHORIZATION_SPECIFICATION, "SCRAM channel binding check failed");
    }
    if (rest == NULL || strcmp(strsep(&rest, ","), buffer_string(scram->nonce)) != 0) {
        return scram_reject("Nonce does not match.", error);
    }
    *proof = (Proof){.salt = scram->verifier, .fits = scram_fits, .context = scram};
    return true;
}

void scram_conclude(const Scram *scram, Buffer *output) {
    unsigned char signature[SCRAM_KEY_BYTES] = {0};
    password_sign(scram->verifier.server_key, scram->transcript->data, scram->transcript->length, signature);
    buffer_append_string(output, "v=");
    base64_append(output, signature, sizeof signature);
}
