/* directory.h: asks an LDAP directory about a user: it searches for their entry and groups, and then binds as
 * that entry. Nothing is sent before TLS is up and the directory's certificate is verified. */
#pragma once

#include "proxy/login/provider.h"

/* With a `password` of NULL it only searches, and fails. Thread-safe. */
MUST_USE bool directory_vouch(const Object *provider, const char *user, const char *password, Arena *arena,
                              Testimony *testimony, Error *error);
