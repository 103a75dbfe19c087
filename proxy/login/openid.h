/* openid.h: checks an OpenID provider's tokens against the keys that it publishes. Those are fetched when
 * they are old or a token names one that is not among them, but never more often than the provider's
 * key_refresh_seconds, whatever clients send. Thread-safe. */
#pragma once

#include "proxy/login/provider.h"

typedef struct OpenIdKeys OpenIdKeys;

OpenIdKeys *openid_keys_create(Arena *owner);
MUST_USE bool openid_vouch(OpenIdKeys *keys, const Object *provider, const char *text, Arena *arena,
                           Testimony *testimony, Error *error);
