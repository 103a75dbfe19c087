#include "base/budget.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/address_space.h"
#include "base/budget_debt.h"
#include "base/budget_group.h"
#include "base/regions.h"
#include "base/sanitizer.h"

#define IDLE_LIMIT_BYTES GIBIBYTE
#define MOST_LITTLE_BYTES (128 * MEBIBYTE)
#define LEAST_SHARE_BYTES (512 * KIBIBYTE) /* spilling less would take more in buffers than it frees */
#define LEAST_RESERVE_BYTES (24 * MEBIBYTE)
#define PROCESS_BYTES (32 * MEBIBYTE) /* code, stacks and arenas, which no budget counts */
#define FIRST_HEAP_CHUNK_BYTES (4 * KIBIBYTE)
#define LARGEST_HEAP_CHUNK_BYTES (2 * MEBIBYTE)

struct Budget {
    Budget *parent;
    Regions *regions;
    Debts *debts;             /* only a root has them */
    Reclaimer *reclaimer;     /* NULL unless it is reclaimable */
    Budget *next_reclaimable; /* a root's first, or the one after this, newest first */
    bool is_group;
    atomic_size_t limit_bytes; /* its own, or SIZE_MAX; those above it hold too */
    size_t largest_share_bytes;
    atomic_size_t used_bytes;
    atomic_size_t peak_bytes;
};

/* What counts as little for a group to hold. */
static size_t little_bytes(const Budget *root) {
    return LESSER(root->limit_bytes / 32, MOST_LITTLE_BYTES);
}

Budget *budget_create(Arena *owner, size_t limit_bytes) {
    Budget *budget = NEW(owner, Budget);
    budget->limit_bytes = limit_bytes;
    budget->largest_share_bytes = SIZE_MAX;
    budget->debts = NEW(owner, Debts);
    pthread_mutex_init(&budget->debts->reserving, NULL);
    pthread_mutex_init(&budget->debts->charging, NULL);
    budget->regions = regions_create(
        owner, (RegionLimits){.idle_bytes = IDLE_LIMIT_BYTES,
                              .total_bytes = limit_bytes - LESSER(limit_bytes / 8 * 3, PROCESS_BYTES),
                              .reserve_bytes = 2 * little_bytes(budget)});
    return budget;
}

Budget *budget_create_child(Budget *parent, Arena *owner) {
    Budget *budget = NEW(owner, Budget);
    budget->parent = parent;
    budget->regions = parent->regions;
    atomic_init(&budget->limit_bytes, SIZE_MAX);
    budget->largest_share_bytes = parent->largest_share_bytes;
    return budget;
}

static void forget_reclaimable(void *resource) {
    Budget *budget = resource;
    Budget *before = budget->parent;
    while (before->next_reclaimable != budget) {
        before = before->next_reclaimable;
    }
    before->next_reclaimable = budget->next_reclaimable;
}

Budget *budget_create_reclaimable(Budget *root, Reclaimer *reclaimer, Arena *owner) {
    Budget *budget = budget_create_child(root, owner);
    budget->reclaimer = reclaimer;
    budget->next_reclaimable = root->next_reclaimable;
    root->next_reclaimable = budget;
    arena_add_cleanup(owner, forget_reclaimable, budget);
    return budget;
}

/* Only a root has any. */
static size_t reclaimable_bytes(const Budget *root) {
    size_t bytes = 0;
    for (Budget *part = root->parent == NULL ? root->next_reclaimable : NULL; part != NULL;
         part = part->next_reclaimable) {
        bytes += part->reclaimer->count(part->reclaimer);
    }
    return bytes;
}

size_t budget_limit_bytes(const Budget *budget) {
    size_t limit = SIZE_MAX;
    for (; budget != NULL; budget = budget->parent) {
        limit = LESSER(limit, budget->limit_bytes);
    }
    return limit;
}

size_t budget_used_bytes(const Budget *budget) {
    return atomic_load_explicit(&budget->used_bytes, memory_order_relaxed);
}

size_t budget_peak_bytes(const Budget *budget) {
    return atomic_load_explicit(&budget->peak_bytes, memory_order_relaxed);
}

bool budget_has_room(const Budget *budget, size_t size) {
    for (; budget != NULL; budget = budget->parent) {
        size_t reclaimable = reclaimable_bytes(budget);
        size_t limit = budget->limit_bytes;
        if (size > limit || budget_used_bytes(budget) > limit - size + reclaimable) {
            return false;
        }
    }
    return true;
}

static const Budget *root_of(const Budget *budget) {
    while (budget->parent != NULL) {
        budget = budget->parent;
    }
    return budget;
}

static const Budget *statement_of(const Budget *budget) {
    while (budget->parent != NULL && budget->parent->parent != NULL && !budget->parent->is_group) {
        budget = budget->parent;
    }
    return budget;
}

static bool reclaim(const Budget *root) {
    Budget *part = root->next_reclaimable;
    while (part != NULL && !part->reclaimer->reclaim(part->reclaimer)) {
        part = part->next_reclaimable;
    }
    return part != NULL;
}

/* What is left of the limit after a reserve for scans, results and small statements. */
static size_t shared_bytes(const Budget *budget) {
    size_t limit = budget->limit_bytes;
    return limit - GREATER(limit / 8, LESSER(limit / 8 * 3, LEAST_RESERVE_BYTES));
}

size_t budget_share_bytes(const Budget *budget, size_t held_bytes) {
    size_t largest = budget->largest_share_bytes;
    size_t share = SIZE_MAX;
    for (const Budget *level = budget; level != NULL; level = level->parent) {
        if (level->limit_bytes != SIZE_MAX) {
            size_t room = shared_bytes(level) + reclaimable_bytes(level) + held_bytes;
            size_t used = budget_used_bytes(level);
            share = LESSER(share, room > used ? (room - used) / 4 * 3 : 0);
        }
    }
    return LESSER(GREATER(share, LEAST_SHARE_BYTES), largest);
}

bool budget_should_spill(const Budget *budget, size_t held_bytes, size_t wanted_bytes) {
    if (held_bytes + wanted_bytes > budget_share_bytes(budget, held_bytes)) {
        return true;
    }
    /* Not all that counts as reclaimable is: some of it may be lent to running statements. */
    const Budget *root = root_of(budget);
    while (held_bytes + wanted_bytes > LEAST_SHARE_BYTES &&
           budget_used_bytes(root) + wanted_bytes > shared_bytes(root)) {
        if (!reclaim(root)) {
            return true;
        }
    }
    return false;
}

void budget_limit(Budget *budget, size_t limit_bytes) {
    bool is_tighter = limit_bytes < root_of(budget)->limit_bytes;
    atomic_store_explicit(&budget->limit_bytes, is_tighter ? limit_bytes : SIZE_MAX, memory_order_relaxed);
}

void budget_trim(Budget *root) {
    regions_trim(root->regions);
}

Budget *budget_create_group(Budget *root, Arena *owner) {
    Budget *group = budget_create_child(root, owner);
    group->is_group = true;
    return group;
}

static void leave_group(void *resource) {
    Budget *statement = resource;
    Budget *group = statement->parent;
    if (group->is_group) {
        group->used_bytes -= budget_used_bytes(statement);
        statement->parent = group->parent;
    }
}

void budget_join_group(Budget *statement, Budget *group, Arena *owner) {
    leave_group(statement);
    group->used_bytes += budget_used_bytes(statement);
    statement->parent = group;
    arena_add_cleanup(owner, leave_group, statement);
}

void budget_limit_shares(Budget *budget, size_t share_bytes) {
    budget->largest_share_bytes = share_bytes == 0 ? SIZE_MAX : share_bytes;
}

static bool charge(Budget *budget, size_t size) {
    if (budget == NULL) {
        return true;
    }
    size_t used = atomic_fetch_add(&budget->used_bytes, size) + size;
    if (used > budget->limit_bytes || !charge(budget->parent, size)) {
        atomic_fetch_sub(&budget->used_bytes, size);
        return false;
    }
    size_t peak = budget_peak_bytes(budget);
    while (used > peak && !atomic_compare_exchange_weak(&budget->peak_bytes, &peak, used)) {
    }
    return true;
}

/* What is reclaimable may be lent out when it is needed back, so it leaves the others room to double. */
static bool may_grow_reclaimable(const Budget *budget, size_t size) {
    const Budget *root = root_of(budget);
    size_t own = reclaimable_bytes(root);
    size_t used = budget_used_bytes(root);
    return used + size + (used > own ? used - own : 0) <= shared_bytes(root);
}

/* The budget below the root whose own limit leaves no room for `size`, or NULL. */
static const Budget *find_exhausted(const Budget *budget, size_t size) {
    for (; budget->parent != NULL; budget = budget->parent) {
        size_t limit = budget->limit_bytes;
        if (limit != SIZE_MAX && (size > limit || budget_used_bytes(budget) > limit - size)) {
            return budget;
        }
    }
    return NULL;
}

static bool charge_or_reclaim(Budget *budget, size_t size) {
    TRY(budget->reclaimer == NULL || may_grow_reclaimable(budget, size));
    while (!charge(budget, size)) {
        TRY(budget->reclaimer == NULL && find_exhausted(budget, size) == NULL && reclaim(root_of(budget)));
    }
    return true;
}

static void refund(Budget *budget, size_t size) {
    for (; budget != NULL; budget = budget->parent) {
        atomic_fetch_sub(&budget->used_bytes, size);
    }
}

Budget *budget_root(Budget *budget) {
    return (Budget *)root_of(budget);
}

Debts *budget_debts(Budget *root) {
    return root->debts;
}

/* Tabs that have overshot are about to be refused, and are not to take the reserve from small statements
 * meanwhile. */
void budget_change_debts(Budget *root, size_t change) {
    Debts *debts = root->debts;
    size_t before = atomic_fetch_add(&debts->bytes, change);
    if (GREATER(before, before + change) <= UNCHARGED_DEBT_BYTES) {
        return;
    }
    pthread_mutex_lock(&debts->charging);
    size_t bytes = debts->bytes;
    size_t due = LESSER(bytes - LESSER(bytes, UNCHARGED_DEBT_BYTES), shared_bytes(root));
    root->used_bytes += due - debts->charged_bytes;
    if (due > debts->charged_bytes) {
        regions_add_loose(root->regions, due - debts->charged_bytes);
    } else {
        regions_remove_loose(root->regions, debts->charged_bytes - due);
    }
    debts->charged_bytes = due;
    pthread_mutex_unlock(&debts->charging);
}

/* Under a cap, idle regions and caches hold address space that others need. */
static bool make_address_room(const Budget *root, size_t size) {
    while (!address_space_has_room(size)) {
        regions_trim(root->regions);
        TRY(address_space_has_room(size) || reclaim(root));
    }
    return true;
}

bool budget_make_room(Budget *root, size_t size) {
    TRY(budget_has_room(root, size));
    while (budget_used_bytes(root) + size > root->limit_bytes) {
        TRY(reclaim(root));
    }
    return make_address_room(root, size);
}

static void report_shortage(const Budget *budget, size_t size, Error *error) {
    const Budget *root = root_of(budget);
    const Budget *exhausted = find_exhausted(budget, size);
    char cause[160];
    error_set(error, SQLSTATE_OUT_OF_MEMORY, "out of memory");
    if (exhausted == NULL) {
        snprintf(cause, sizeof cause,
                 "all statements share %zu MB, of which cached columns in use take %zu MB",
                 root->limit_bytes / MEBIBYTE, reclaimable_bytes(root) / MEBIBYTE);
        error_set_hint(error, "Raise the limit with --memory.");
    } else if (exhausted->is_group) {
        snprintf(cause, sizeof cause,
                 "the statements of one warehouse share %zu MB, and leave the rest to others",
                 exhausted->limit_bytes / MEBIBYTE);
        error_set_hint(error, "Run fewer statements at once, or raise the limit with --memory.");
    } else {
        snprintf(cause, sizeof cause, "the size of its warehouse allows a statement %zu MB",
                 exhausted->limit_bytes / MEBIBYTE);
        error_set_hint(error,
                       "Use a warehouse with a larger cluster_size, or raise the limit with --memory.");
    }
    error_set_detail(error, "The %s holds %zu MB and asked for %zu kB more; %s.",
                     budget == root ? "server" : "statement",
                     budget_used_bytes(statement_of(budget)) / MEBIBYTE, size / KIBIBYTE, cause);
}

/* A fresh huge page can take longer than a short query does. So a group that holds little gets regions that
 * the large statements of its neighbours cannot use up. */
static bool deserves_reserve(const Budget *budget) {
    const Budget *group = statement_of(budget)->parent;
    return group != NULL && group->is_group && group->limit_bytes != SIZE_MAX &&
           budget_used_bytes(group) <= little_bytes(group->parent);
}

static MUST_USE bool take_block(Budget *budget, size_t size, Block *block, Error *error) {
    size_t limit = budget_limit_bytes(budget);
    size_t capacity = size > limit ? size : regions_block_size(size);
    if (capacity > limit || !charge_or_reclaim(budget, capacity)) {
        report_shortage(budget, capacity, error);
        return false;
    }
    void *data = regions_take(budget->regions, capacity, deserves_reserve(budget));
    if (data == NULL && budget->reclaimer == NULL && address_space_cap_bytes() != NO_ADDRESS_CAP &&
        make_address_room(root_of(budget), capacity)) {
        data = regions_take(budget->regions, capacity, false);
    }
    if (data == NULL) {
        error_set(error, SQLSTATE_OUT_OF_MEMORY, "out of memory");
        error_set_detail(error, "The system refused %zu kB.", capacity / KIBIBYTE);
        error_set_hint(error,
                       "Raise any ulimit -v or ulimit -d, or lower --memory so that operators spill sooner.");
        refund(budget, capacity);
        return false;
    }
    *block = (Block){.data = data, .capacity = capacity, .budget = budget};
    return true;
}

void block_release(Block *block) {
    if (block->data != NULL) {
        regions_give_back(block->budget->regions, block->data, block->capacity);
        refund(block->budget, block->capacity);
    }
    *block = (Block){0};
}

static void release_in_arena(void *block) {
    block_release(block);
}

Block *block_create(Arena *owner) {
    Block *block = NEW(owner, Block);
    arena_add_cleanup(owner, release_in_arena, block);
    return block;
}

bool block_reserve(Block *block, Budget *budget, size_t size, size_t keep, Error *error) {
    if (block->data != NULL && size <= block->capacity) {
        return true;
    }
    if (keep == 0 || block->data == NULL) {
        block_release(block);
        return take_block(budget, size, block, error);
    }
    Block grown;
    TRY(take_block(budget, size, &grown, error));
    memcpy(grown.data, block->data, keep);
    block_release(block);
    *block = grown;
    return true;
}

void *budget_alloc(Budget *budget, Arena *owner, size_t size, Error *error) {
    Block *block = block_create(owner);
    TRY(take_block(budget, size, block, error));
    sanitizer_forbid((char *)block->data + size + TAIL_PADDING_BYTES, block->capacity - size);
    return block->data;
}

bool heap_refill(Heap *heap, size_t size, Error *error) {
    size_t doubled = heap->chunk_bytes == 0 ? FIRST_HEAP_CHUNK_BYTES : 2 * heap->chunk_bytes;
    size_t wanted = LESSER(doubled, LARGEST_HEAP_CHUNK_BYTES);
    Block *block = block_create(heap->owner);
    TRY(take_block(heap->budget, GREATER(size, wanted), block, error));
    heap->next = block->data;
    heap->room = heap->chunk_bytes = block->capacity;
    return true;
}
