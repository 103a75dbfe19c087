/* login.h: what CREATE TOKEN, DROP TOKEN and SHOW TOKENS say. Whatever one left out is NULL. */
#pragma once

#include "planner/parse/statement.h"

struct TokenCommand {
    const char *name;
    bool names_user;
    const char *user; /* as command_read_role gives it */
    /* At most one of these. */
    const char *lifetime;    /* the text of an interval */
    const char *valid_until; /* the text of a timestamptz */
};
