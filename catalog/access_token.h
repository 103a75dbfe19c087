/* access_token.h: the tokens of CREATE TOKEN. One is 256 random bits, which serve as a password until it
 * expires. A client that gives the user name "token" is sent one salt before it says which token it has, so
 * every token keeps a verifier under that same salt. With so many bits, a known salt helps no guesser. */
#pragma once

#include "catalog/catalog.h"
#include "catalog/password.h"

#define ACCESS_TOKEN_PREFIX "hgt_"

#define ACCESS_TOKEN_USER "token"

enum {
    ACCESS_TOKENS_PER_USER_LIMIT = 64 /* a log-in tries each */
};

/* Whether its user may have one more. */
MUST_USE bool access_token_check_room(const Snapshot *snapshot, const Object *token, Error *error);
/* Fills in the text and the verifier of a new token. Takes a few milliseconds. */
MUST_USE bool access_token_generate(Object *token, Arena *arena, Error *error);
bool access_token_is_well_formed(const char *text);
/* A verifier with no keys. */
ScramVerifier access_token_shared_salt(void);
/* It has not expired, and no token that it was made with has been dropped. */
bool access_token_is_live(const Snapshot *snapshot, const Object *token);
/* Those of all users, live or not. */
ObjectList access_token_list_all(const Snapshot *snapshot, Arena *arena);
