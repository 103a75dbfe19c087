/* budget.c: linked into a second executable with --wrap, it stands in front of every block that a Budget
 * gives, every question whether to spill, and every check of a metered arena. A preloaded library sees none
 * of these, since most blocks are recycled. */
#include "base/budget.h"

#include "base/regions.h"
#include "base/tab.h"
#include "tests/faults/failing/orders.h"

#define TOO_MANY_BYTES (SIZE_MAX / 4)
#define WRAP(function) __typeof__(function) __real_##function, __wrap_##function

/* NOLINTBEGIN(bugprone-reserved-identifier) */

WRAP(regions_take);
WRAP(budget_should_spill);
WRAP(budget_has_room);
WRAP(budget_share_bytes);
WRAP(tab_check);
WRAP(tab_reserve);

void *__wrap_regions_take(Regions *regions, size_t size, bool uses_reserve) {
    return orders_spoil("charge", "block") ? NULL : __real_regions_take(regions, size, uses_reserve);
}

bool __wrap_budget_should_spill(const Budget *budget, size_t held_bytes, size_t wanted_bytes) {
    return orders_spoil("ask", "spill") || __real_budget_should_spill(budget, held_bytes, wanted_bytes);
}

bool __wrap_budget_has_room(const Budget *budget, size_t size) {
    return !orders_spoil("ask", "room") && __real_budget_has_room(budget, size);
}

size_t __wrap_budget_share_bytes(const Budget *budget, size_t held_bytes) {
    return orders_spoil("ask", "share") ? 1 : __real_budget_share_bytes(budget, held_bytes);
}

/* To ask for too much has a tab refused for good, as a real shortage does. */

bool __wrap_tab_check(Tab *tab, Error *error) {
    return orders_spoil("tab", "check") ? __real_tab_reserve(tab, TOO_MANY_BYTES, error)
                                        : __real_tab_check(tab, error);
}

bool __wrap_tab_reserve(Tab *tab, size_t size, Error *error) {
    return __real_tab_reserve(tab, orders_spoil("tab", "reserve") ? TOO_MANY_BYTES : size, error);
}

/* NOLINTEND(bugprone-reserved-identifier) */
