/* scram.h: the server's half of SCRAM-SHA-256 (RFC 5802 and 7677), with channel binding under TLS.
 *
 *   client: header, nonce                   scram_challenge    server: both nonces, salt, iterations
 *   client: binding, nonces, proof          scram_read_proof
 *   the proof is tried on some verifiers    scram_conclude     server: its own proof, if one fitted
 */
#pragma once

#include "base/buffer.h"
#include "proxy/login/authenticate.h"
#include "proxy/wire/tls.h"

typedef struct Scram Scram;

/* Channel binding is offered unless `end_point` is empty. The exchange lives in `arena`. */
Scram *scram_create(Arena *arena, ScramVerifier salt, Digest end_point);
/* Appends the names of the mechanisms on offer, each terminated. */
void scram_list_mechanisms(const Scram *scram, Buffer *output);
/* Appends the server's answer to the client's message. */
MUST_USE bool scram_challenge(Scram *scram, const char *mechanism, const char *message, size_t length,
                              Buffer *output, Error *error);
MUST_USE bool scram_read_proof(Scram *scram, const char *message, size_t length, Proof *proof, Error *error);
void scram_conclude(const Scram *scram, Buffer *output);
