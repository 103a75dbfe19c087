/* holdings.h: the memory that a session keeps in named statements and portals. It lasts for as long as the
 * client likes, so it has limits of its own. The driving thread uses it. */
#pragma once

#include "base/map.h"
#include "planner/cache/plan_cache.h"

/* For each session. The relay holds a pass-through client to the same. */
enum {
    PREPARED_STATEMENT_LIMIT = 100000,
    PORTAL_LIMIT = 10000,
    HOLDINGS_LIMIT_BYTES = 512 * MEBIBYTE,
};

/* A zeroed one is empty, and so is one whose holders have all gone. */
typedef struct Holdings {
    size_t bytes;
    Map texts; /* by address: a script counts once, however many of its statements are kept */
} Holdings;

/* Counts `bytes`, and the text if there is one, until `holder` is destroyed. Both arenas are charged to the
 * budget in full. */
void holdings_add(Holdings *holdings, Budget *budget, Arena *holder, size_t bytes, KnownText *known);

/* Whether there is room for one more, beside `count` of its kind and `bytes` in all. */
MUST_USE bool holdings_admit_statement(size_t count, size_t bytes, Budget *budget, Error *error);
MUST_USE bool holdings_admit_portal(size_t count, size_t bytes, Budget *budget, Error *error);
