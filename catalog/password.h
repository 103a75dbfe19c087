/* password.h: what is kept of a user's password: a SCRAM-SHA-256 verifier (RFC 5802 and 7677), which can
 * check a log-in but cannot make one. Its text is in PostgreSQL's form:
 *
 *   SCRAM-SHA-256$<iterations>:<salt>$<stored key>:<server key>      the last three in base64 */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum {
    SCRAM_KEY_BYTES = 32,
    SCRAM_SALT_BYTES = 16,
    SCRAM_ITERATIONS = 4096,
    /* Of verifiers that clients make. The server may have to hash with those too. */
    SCRAM_SALT_LIMIT_BYTES = 64,
    SCRAM_ITERATION_LIMIT = 100000,
};

typedef struct ScramVerifier {
    int iterations;
    size_t salt_length;
    unsigned char salt[SCRAM_SALT_LIMIT_BYTES];
    unsigned char stored_key[SCRAM_KEY_BYTES];
    unsigned char server_key[SCRAM_KEY_BYTES];
} ScramVerifier;

/* The verifier's text for a password, with a fresh salt. Takes a few milliseconds. */
MUST_USE const char *password_make_verifier(const char *password, Arena *arena, Error *error);
/* False if the text is not a verifier. */
MUST_USE bool password_read_verifier(const char *text, ScramVerifier *verifier);
const char *password_format_verifier(const ScramVerifier *verifier, Arena *arena);

/* Fills in the keys of a verifier that has its salt and iterations. Takes a few milliseconds. */
MUST_USE bool password_derive_keys(const char *password, ScramVerifier *verifier, Arena *scratch,
                                   Error *error);
/* And the same iterations. */
bool password_have_same_salt(const ScramVerifier *left, const ScramVerifier *right);
/* HMAC-SHA-256. False only if memory has run out. */
bool password_sign(const unsigned char key[SCRAM_KEY_BYTES], const char *text, size_t length,
                   unsigned char signature[SCRAM_KEY_BYTES]);
