/* token_keys.h: the verifiers of access tokens under their own users' salts. SCRAM sends a client one salt
 * before it learns whether the client has the password or a token, so a token needs keys under whichever
 * salt the password has now. They take milliseconds to derive, and are kept in memory. Thread-safe. */
#pragma once

#include "catalog/catalog.h"
#include "catalog/password.h"

typedef struct TokenKeys TokenKeys;

TokenKeys *token_keys_create(Arena *owner);
/* Fills in the keys of a verifier that has its salt. `token` is one of the snapshot's. */
MUST_USE bool token_keys_get(TokenKeys *keys, const Snapshot *snapshot, const Object *token,
                             ScramVerifier *verifier, Arena *scratch, Error *error);
