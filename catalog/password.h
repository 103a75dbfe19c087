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
};

typedef struct ScramVerifier {
    int iterations;
    unsigned char salt[SCRAM_SALT_BYTES];
    unsigned char stored_key[SCRAM_KEY_BYTES];
    unsigned char server_key[SCRAM_KEY_BYTES];
} ScramVerifier;

/* The verifier's text for a password, with a fresh salt. Takes a few milliseconds. */
MUST_USE const char *password_make_verifier(const char *password, Arena *arena, Error *error);
/* False if the text is not a verifier. */
MUST_USE bool password_read_verifier(const char *text, ScramVerifier *verifier);
