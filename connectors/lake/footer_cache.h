/* footer_cache.h: remembers parsed footers by path and version, up to a cap, and forgets first the
 * ones that have been unused longest. Thread-safe. */
#pragma once

#include "connectors/lake/parquet/footer.h"

typedef struct FooterCache FooterCache;

/* It lives as long as `owner`, which outlives every arena that footers are lent to. */
FooterCache *footer_cache_create(Arena *owner, size_t limit_bytes);
/* Reads the footer if it must. The footer lives at least as long as `borrower`. */
MUST_USE const ParquetFooter *footer_cache_get(FooterCache *cache, const StoreFile *file, Budget *budget,
                                               Arena *borrower, Error *error);
