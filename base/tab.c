#include "base/tab.h"

#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/budget_debt.h"
#include "base/clock.h"

#define ALWAYS_KEPT_BYTES (64 * KIBIBYTE) /* by a session */
#define MODEST_BYTES (4 * MEBIBYTE)
#define QUIET_NANOSECONDS (2 * NANOSECONDS_PER_SECOND)
#define WAIT_NANOSECONDS (5 * NANOSECONDS_PER_SECOND)

enum {
    WAITER_LIMIT = 32, /* each holds a thread */
    WAIT_STEP_MICROSECONDS = 10000,
};

struct Tab {
    Budget *root;
    atomic_size_t references;
    atomic_size_t bytes;
    atomic_size_t free_bytes;    /* 0 if it is lasting; changes under the lock */
    atomic_size_t covered_bytes; /* it may grow so far without being settled */
    atomic_bool needs_check;
    atomic_size_t refused_bytes; /* what it wanted when it was refused, or 0 */

    pthread_mutex_t lock; /* over what follows */
    size_t charged_bytes;
    size_t peak_bytes; /* of those, since freed memory was last counted */
};

static _Thread_local const Cancel *ends_waiting; /* NULL unless this thread may wait */

/* Charging. These run under the tab's lock. */

static void set_charge(Tab *tab, size_t bytes) {
    size_t change = bytes - tab->charged_bytes; /* wraps around for a decrease */
    budget_change_debts(tab->root, change);
    if (tab->free_bytes == 0) {
        budget_debts(tab->root)->lasting_bytes += change;
    }
    tab->charged_bytes = bytes;
    tab->peak_bytes = GREATER(tab->peak_bytes, bytes);
}

/* Malloc keeps freed memory for the thread that had it, so every thread could come to hold a full share. */
static void note_freed(Tab *tab) {
    size_t freed = tab->peak_bytes - tab->charged_bytes;
    Debts *debts = budget_debts(tab->root);
    bool is_one_of_many = debts->bytes > UNCHARGED_DEBT_BYTES;
    if (freed < (tab->references > 0 ? MODEST_BYTES : is_one_of_many ? 0 : FREE_TAB_BYTES)) {
        return;
    }
    tab->peak_bytes = tab->charged_bytes;
    atomic_size_t *untrimmed = &debts->untrimmed_bytes;
    if (atomic_fetch_add(untrimmed, freed) + freed >
        GREATER(budget_limit_bytes(tab->root) / 16, UNCHARGED_DEBT_BYTES)) {
        *untrimmed = 0;
        malloc_trim(0);
    }
}

/* It charges a little ahead, so that most slabs need no settling. */
static void settle_locked(Tab *tab) {
    size_t bytes = tab->bytes;
    size_t free_bytes = tab->free_bytes;
    size_t due = bytes <= free_bytes ? 0 : bytes + LESSER(bytes / 16, MEBIBYTE);
    if (due > tab->charged_bytes && bytes > FREE_TAB_BYTES) {
        tab->needs_check = true;
    }
    set_charge(tab, due);
    tab->covered_bytes = GREATER(due, free_bytes);
    note_freed(tab);
}

static void settle(Tab *tab) {
    pthread_mutex_lock(&tab->lock);
    settle_locked(tab);
    pthread_mutex_unlock(&tab->lock);
}

Tab *tab_open(Budget *budget, size_t free_bytes) {
    Tab *tab = memory_resize(NULL, sizeof *tab);
    *tab = (Tab){.root = budget_root(budget),
                 .references = 1,
                 .free_bytes = free_bytes,
                 .covered_bytes = free_bytes,
                 .lock = PTHREAD_MUTEX_INITIALIZER};
    return tab;
}

Budget *tab_budget(const Tab *tab) {
    return tab->root;
}

Tab *tab_retain(Tab *tab) {
    tab->references++;
    return tab;
}

void tab_release(Tab *tab) {
    if (--tab->references == 0) {
        if (tab->peak_bytes > 0) {
            settle(tab);
        }
        free(tab);
    }
}

void tab_add(Tab *tab, size_t size) {
    if (UNLIKELY(atomic_fetch_add(&tab->bytes, size) + size > tab->covered_bytes)) {
        settle(tab);
    }
}

void tab_subtract(Tab *tab, size_t size) {
    size_t covered = tab->covered_bytes;
    if (UNLIKELY((tab->bytes -= size) + tab->free_bytes < covered - covered / 8)) {
        settle(tab);
    }
}

void tab_mark_lasting(Tab *tab) {
    pthread_mutex_lock(&tab->lock);
    if (tab->free_bytes > 0) {
        tab->free_bytes = 0;
        budget_debts(tab->root)->lasting_bytes += tab->charged_bytes;
        settle_locked(tab);
    }
    pthread_mutex_unlock(&tab->lock);
}

void arena_allow_waiting(const Cancel *cancel) {
    ends_waiting = cancel;
}

/* Judging. */

static size_t beyond(size_t bytes, size_t threshold) {
    return bytes - LESSER(bytes, threshold);
}

/* A modest tab may use half of the reserve that large ones and operators leave alone. */
static bool has_room(Budget *root, size_t held, size_t wanted_bytes) {
    size_t debts = budget_debts(root)->bytes + wanted_bytes;
    if (debts <= UNCHARGED_DEBT_BYTES) {
        return true;
    }
    if (held + wanted_bytes <= MODEST_BYTES) {
        size_t limit = budget_limit_bytes(root);
        return debts <= limit && budget_make_room(root, wanted_bytes + limit / 16);
    }
    return held + wanted_bytes <= budget_share_bytes(root, held) && budget_make_room(root, wanted_bytes);
}

static size_t passing_bytes(Budget *root) {
    const Debts *debts = budget_debts(root);
    return beyond(debts->bytes, debts->lasting_bytes);
}

/* The most that it could hold if no other statement had a tab. */
static size_t most_bytes(const Tab *tab) {
    return budget_share_bytes(tab->root, passing_bytes(tab->root));
}

static MUST_USE bool report_refusal(const Tab *tab, Error *error) {
    size_t limit = budget_limit_bytes(tab->root);
    error_set(error, SQLSTATE_OUT_OF_MEMORY, "out of memory");
    error_set_detail(error,
                     "The statement needs at least %zu MB for its text and plan, and can have %zu MB of the "
                     "server's %zu MB at present.",
                     round_up(tab->refused_bytes, MEBIBYTE) / MEBIBYTE,
                     LESSER(budget_share_bytes(tab->root, tab->bytes), tab->refused_bytes - 1) / MEBIBYTE,
                     limit / MEBIBYTE);
    error_set_hint(error, "Split it into smaller statements, load rows with COPY, run fewer large statements "
                          "at once, or raise the limit with --memory.");
    return false;
}

static void refuse(Tab *tab, size_t wanted_bytes) {
    tab->refused_bytes = GREATER(tab->bytes + wanted_bytes, 1);
}

__attribute__((noinline)) static MUST_USE bool judge(Tab *tab, Error *error) {
    if (atomic_exchange(&tab->needs_check, false) && tab->refused_bytes == 0 &&
        !has_room(tab->root, tab->bytes, 0)) {
        refuse(tab, 0);
    }
    return tab->refused_bytes == 0 || report_refusal(tab, error);
}

/* A small statement comes here about a hundred times. */
bool tab_check(Tab *tab, Error *error) {
    return (!tab->needs_check && tab->refused_bytes == 0) || judge(tab, error);
}

/* A statement grows again after it is parsed, so those that are under way need more than they have now. */
static bool would_crowd(const Tab *tab, size_t size) {
    size_t passing = passing_bytes(tab->root);
    return size > MODEST_BYTES && beyond(passing, tab->bytes) > MODEST_BYTES &&
           passing + size > budget_limit_bytes(tab->root) / 2;
}

static bool try_reserve(Tab *tab, size_t size, bool gives_way) {
    Debts *debts = budget_debts(tab->root);
    pthread_mutex_lock(&debts->reserving);
    bool is_granted = !(gives_way && would_crowd(tab, size)) && has_room(tab->root, tab->bytes, size);
    if (is_granted) {
        tab_add(tab, size);
        tab->needs_check = false;
    }
    pthread_mutex_unlock(&debts->reserving);
    return is_granted;
}

/* Clients that load rows side by side should take turns. There is no giving way to tabs that have stopped
 * changing, such as those of idle sessions. */
static bool await_reservation(Tab *tab, size_t size) {
    Debts *debts = budget_debts(tab->root);
    bool may_wait = ++debts->waiter_count <= WAITER_LIMIT;
    bool is_granted = false;
    int64_t start = clock_nanoseconds();
    int64_t changed_at = start;
    size_t seen_bytes = passing_bytes(tab->root);
    for (int64_t now = start; may_wait && !is_granted && tab->bytes + size <= most_bytes(tab) &&
                              now - start < WAIT_NANOSECONDS && !cancel_is_requested(ends_waiting);
         now = clock_nanoseconds()) {
        usleep(WAIT_STEP_MICROSECONDS);
        size_t bytes = passing_bytes(tab->root);
        changed_at = bytes != seen_bytes ? now : changed_at;
        seen_bytes = bytes;
        is_granted = try_reserve(tab, size, now - changed_at < QUIET_NANOSECONDS);
    }
    debts->waiter_count--;
    return is_granted || (!cancel_is_requested(ends_waiting) && try_reserve(tab, size, false));
}

bool tab_reserve(Tab *tab, size_t size, Error *error) {
    TRY(tab->refused_bytes == 0 || report_refusal(tab, error));
    bool may_wait = ends_waiting != NULL;
    if (tab->bytes + size <= tab->free_bytes) {
        tab_add(tab, size);
    } else if (!try_reserve(tab, size, may_wait) && !(may_wait && await_reservation(tab, size))) {
        refuse(tab, size);
        return (!may_wait || cancel_check(ends_waiting, error)) && report_refusal(tab, error);
    }
    return true;
}

bool budget_admit_keeping(Budget *budget, size_t own_bytes, Error *error) {
    Budget *root = budget_root(budget);
    size_t lasting = budget_debts(root)->lasting_bytes;
    bool is_fair = own_bytes < beyond(budget_limit_bytes(root) / 2, lasting);
    if (own_bytes < ALWAYS_KEPT_BYTES || (is_fair && has_room(root, 0, 0))) {
        return true;
    }
    error_set(error, SQLSTATE_OUT_OF_MEMORY, "out of memory for what the session keeps");
    error_set_detail(error, "This session keeps %zu kB, and all together %zu MB of the server's %zu MB.",
                     own_bytes / KIBIBYTE, lasting / MEBIBYTE, budget_limit_bytes(root) / MEBIBYTE);
    error_set_hint(error, "Close prepared statements, cursors and savepoints that are no longer needed, or "
                          "raise the limit with --memory.");
    return false;
}
