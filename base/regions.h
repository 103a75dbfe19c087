/* regions.h: the recycled memory behind budgets. Small blocks are cut from 2 MB regions, one block
 * size to a region; a large block is a region of its own. Regions are aligned for huge pages and kept
 * for reuse when they fall empty, since fresh pages would cost a query more than most operators do.
 * Some are a reserve that only certain callers take from, so that others cannot leave them to fresh pages.
 * Thread-safe. */
#pragma once

#include "base/arena.h"

typedef struct Regions Regions;

typedef struct RegionLimits {
    size_t idle_bytes;    /* the most to keep in empty regions */
    size_t total_bytes;   /* beyond which no free memory is kept at all */
    size_t reserve_bytes; /* the most to keep in the reserve's empty regions, whatever those two say */
} RegionLimits;

/* All blocks must be back before `owner` dies. */
Regions *regions_create(Arena *owner, RegionLimits limits);
/* The size of the block that a request for `size` bytes gets. */
size_t regions_block_size(size_t size);
/* `size` comes from regions_block_size. NULL, with errno set, if the system refuses. */
void *regions_take(Regions *regions, size_t size, bool uses_reserve);
void regions_give_back(Regions *regions, void *block, size_t size);
/* Count memory that others take from malloc, so that free regions make way for it. */
void regions_add_loose(Regions *regions, size_t size);
void regions_remove_loose(Regions *regions, size_t size);
/* Gives all free memory back to the system, that of malloc too. */
void regions_trim(Regions *regions);
