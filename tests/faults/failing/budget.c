/* budget.c: linked into a second executable with --wrap, it stands in front of every block that a Budget
 * gives, and of every question whether to spill. A preloaded library sees neither, since most blocks are
 * recycled. */
#include "base/budget.h"

#include "base/regions.h"
#include "tests/faults/failing/orders.h"

#define WRAP(function) __typeof__(function) __real_##function, __wrap_##function

/* NOLINTBEGIN(bugprone-reserved-identifier) */

WRAP(regions_take);
WRAP(budget_should_spill);
WRAP(budget_has_room);
WRAP(budget_share_bytes);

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

/* NOLINTEND(bugprone-reserved-identifier) */
