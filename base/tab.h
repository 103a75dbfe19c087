/* tab.h: the account behind metered arenas, whose users include arena_meter.h instead. Memory is taken first
 * and judged afterwards: adding to a tab cannot fail, and the next check says whether it was too much.
 * Thread-safe. */
#pragma once

#include "base/arena_meter.h"

typedef struct Tab Tab;

/* It is a counted reference, and gives back what it was charged when the last goes. */
Tab *tab_open(Budget *budget, size_t free_bytes);
Budget *tab_budget(const Tab *tab);
Tab *tab_retain(Tab *tab);
void tab_release(Tab *tab);

/* Any lock may be held for these three. */
void tab_add(Tab *tab, size_t size);
void tab_subtract(Tab *tab, size_t size); /* once the memory has been freed */
void tab_mark_lasting(Tab *tab);

MUST_USE bool tab_check(Tab *tab, Error *error);
/* Adds `size` only if there is room for it. */
MUST_USE bool tab_reserve(Tab *tab, size_t size, Error *error);
