/* scram.h: the server's half of SCRAM-SHA-256 (RFC 5802 and 7677), with channel binding under TLS.
 *
 *   client: header, nonce            server: both nonces, salt, iterations       scram_challenge
 *   client: binding, nonces, proof   server: its own proof                       scram_verify
 *
 * A user who does not exist gets a challenge that looks like any other, and then the same refusal as
 * for a wrong password. */
#pragma once

#include "base/buffer.h"
#include "proxy/wire/tls.h"

typedef struct Scram Scram;

/* `verifier` is the user's, or NULL if there is no such user. The exchange lives in `arena`. */
Scram *scram_create(Arena *arena, const char *user, const char *verifier, const Tls *tls, bool is_encrypted);
/* Appends the names of the mechanisms on offer, each terminated. */
void scram_list_mechanisms(const Scram *scram, Buffer *output);
/* Both append the server's answer to the client's message. */
MUST_USE bool scram_challenge(Scram *scram, const char *mechanism, const char *message, size_t length,
                              Buffer *output, Error *error);
MUST_USE bool scram_verify(Scram *scram, const char *message, size_t length, Buffer *output, Error *error);
