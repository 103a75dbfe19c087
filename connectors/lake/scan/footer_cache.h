/* footer_cache.h: remembers parsed footers by path and version, up to a cap, and forgets first the
 * ones that have been unused longest. What the column cache keeps of a file goes with its footer, so
 * nothing of an older version is ever found. Thread-safe. */
#pragma once

#include "connectors/lake/scan/lake_file.h"

/* It lives as long as `owner`, which outlives every arena that footers are lent to. */
FooterCache *footer_cache_create(ColumnCache *columns, Arena *owner, size_t limit_bytes);
void footer_cache_clear(FooterCache *cache);

/* These work on a file that has its location. What they give it lives at least as long as `borrower`. */

/* Gives it whatever is remembered: nothing, its `outline`, or that with its `footer` and `cached`. */
void footer_cache_find(FooterCache *cache, LakeFile *file, Arena *borrower);
/* Gives it all three, and reads them if it must. */
MUST_USE bool footer_cache_get(FooterCache *cache, LakeFile *file, Cancel *cancel, Budget *budget,
                               Arena *borrower, Error *error);
/* Reads its `outline`, which takes a third of the time and a tenth of the memory. */
MUST_USE bool footer_cache_outline(FooterCache *cache, LakeFile *file, Cancel *cancel, Budget *budget,
                                   Error *error);
