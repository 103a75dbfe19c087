/* budget_debt.h: what tabs need of a budget: a charge that cannot fail, for memory that has been taken from
 * malloc already. Thread-safe. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/budget.h"

/* Of all tabs together. The limit leaves room for some arenas, and operators are not to spill for those. */
#define UNCHARGED_DEBT_BYTES (16 * MEBIBYTE)

/* The sums over all tabs of one root budget. */
typedef struct Debts {
    atomic_size_t bytes;
    atomic_size_t lasting_bytes;   /* a part of that */
    atomic_size_t untrimmed_bytes; /* freed since malloc last gave memory back to the system */
    atomic_size_t waiter_count;
    pthread_mutex_t reserving; /* so that two reservations do not count on the same room */
    pthread_mutex_t charging;
    size_t charged_bytes; /* to the root; under that lock */
} Debts;

Budget *budget_root(Budget *budget);
Debts *budget_debts(Budget *root);
/* `change` wraps around for a decrease. It may pass the limit, and reclaims nothing, so any lock may be held.
 */
void budget_change_debts(Budget *root, size_t change);
/* Reclaims until `size` bytes are free; false if that cannot be. */
MUST_USE bool budget_make_room(Budget *root, size_t size);
