/* keeper.c: the thread that does what falls due with time: it stops idle warehouses and returns their memory,
 * releases clusters, ends statements that are out of time, sets aside statements whose clients keep them
 * waiting, and weighs the process. It sleeps until the earliest moment at which any of that could be due, so
 * statements need not tell it when they come and go. */
#include "base/process_size.h"
#include "base/thread_sparing.h"
#include "cache/column_cache.h"
#include "cache/result_cache.h"
#include "proxy/warehouse/state.h"

#define PATIENCE_NANOSECONDS (NANOSECONDS_PER_SECOND / 2)
#define WATCH_NANOSECONDS (NANOSECONDS_PER_SECOND / 20)
#define UNCOMMITTED_NANOSECONDS NANOSECONDS_PER_SECOND
#define WEIGHING_NANOSECONDS NANOSECONDS_PER_SECOND

/* Each of these does what is due at `now`, and says when to look again. */

static int64_t set_stalled_aside(Warehouses *warehouses, Warehouse *warehouse, int64_t now) {
    /* Another warehouse's queue counts too, since that may be waiting for memory. */
    if (warehouses->queued_count == 0 && warehouse->state != WAREHOUSE_STOPPING) {
        return INT64_MAX;
    }
    Seat *seat;
    TAILQ_FOREACH (seat, &warehouse->present, link) {
        int64_t since = seat->stalled_since;
        if (seat->state == SEAT_SEATED && since != 0 &&
            seat->stalled_nanoseconds + now - since >= PATIENCE_NANOSECONDS) {
            /* A stall that ends now either shows here, or finds the flag. */
            seat->is_aside_for_stall = true;
            if (seat->stalled_since != 0) {
                queue_set_aside(warehouses, seat);
            }
        }
    }
    return now + WATCH_NANOSECONDS;
}

/* One that sits down after this look may have little time left, so the next comes within a second. */
static int64_t end_overdue(Warehouse *warehouse, int64_t now) {
    int64_t seconds = warehouse->definition.time_limit_seconds;
    if (seconds == 0 || warehouse->state != WAREHOUSE_RUNNING) {
        return INT64_MAX;
    }
    int64_t next = now + NANOSECONDS_PER_SECOND;
    const Seat *seat;
    TAILQ_FOREACH (seat, &warehouse->present, link) {
        if (seat->state == SEAT_CALLED) {
            continue;
        }
        int64_t deadline = seat->since - seat->seated_nanoseconds + seconds * NANOSECONDS_PER_SECOND;
        if (deadline > now) {
            next = LESSER(next, deadline);
            continue;
        }
        Error reason;
        error_set(&reason, SQLSTATE_QUERY_CANCELED, "canceling statement due to statement timeout");
        error_set_detail(&reason, "The statement_timeout of warehouse \"%s\" is %lld s.", warehouse->name,
                         (long long)seconds);
        cancel_request(seat->context->cancel, &reason);
    }
    return next;
}

static int64_t release_clusters(Warehouses *warehouses, Warehouse *warehouse, int64_t now) {
    const WarehouseDefinition *definition = &warehouse->definition;
    if (warehouse->state != WAREHOUSE_RUNNING || warehouse->cluster_count <= definition->least_clusters) {
        return INT64_MAX;
    }
    int64_t grace =
        GREATER(definition->scale_down_milliseconds * NANOSECONDS_PER_MILLISECOND, WATCH_NANOSECONDS);
    warehouse->needed_at[warehouse_clusters_in_use(warehouse)] = now;
    size_t count = warehouse->cluster_count;
    while (count > definition->least_clusters && warehouse->needed_at[count] + grace <= now) {
        count--;
    }
    warehouse_scale(warehouses, warehouse, count, "the seats were not needed");
    return count > definition->least_clusters ? warehouse->needed_at[count] + grace : INT64_MAX;
}

static int64_t idle_limit(const Warehouse *warehouse) {
    return warehouse->state == WAREHOUSE_RUNNING
               ? warehouse->definition.auto_stop_milliseconds * NANOSECONDS_PER_MILLISECOND
               : 0;
}

int64_t warehouse_stop_deadline(const Warehouse *warehouse) {
    bool is_idle = TAILQ_EMPTY(&warehouse->present) && warehouse->queued_count == 0;
    return is_idle && idle_limit(warehouse) > 0 ? warehouse->idle_since + idle_limit(warehouse) : INT64_MAX;
}

static int64_t stop_if_idle(Warehouses *warehouses, Warehouse *warehouse, int64_t now) {
    if (warehouse_stop_deadline(warehouse) <= now) {
        Arena *scratch = arena_create();
        double minutes = (double)idle_limit(warehouse) / (60 * NANOSECONDS_PER_SECOND);
        warehouse_stop(warehouses, warehouse,
                       arena_format(scratch, "idle for %g minute%s", minutes, minutes == 1 ? "" : "s"), NULL);
        arena_destroy(scratch);
    }
    return idle_limit(warehouse) == 0 ? INT64_MAX
                                      : LESSER(warehouse_stop_deadline(warehouse),
                                               now + GREATER(idle_limit(warehouse), WATCH_NANOSECONDS));
}

/* The metastore never tells of one that was rolled back, or that a statement found just before its drop. One
 * whose transaction is still open is added again when it is used. */
static int64_t drop_if_uncommitted(Warehouses *warehouses, Warehouse *warehouse, int64_t now) {
    if (warehouse->is_committed || warehouse->is_dropped) {
        return INT64_MAX;
    }
    int64_t deadline = (warehouse->holder_count > 0 ? now : warehouse->idle_since) + UNCOMMITTED_NANOSECONDS;
    if (deadline > now) {
        return deadline;
    }
    warehouse_drop(warehouses, warehouse);
    return INT64_MAX;
}

static int64_t forget_if_dropped(Warehouses *warehouses, Warehouse *warehouse, int64_t now) {
    if (warehouse->is_dropped && warehouse->holder_count > 0) {
        return now + NANOSECONDS_PER_SECOND;
    }
    if (warehouse->is_dropped) {
        warehouse_destroy(warehouses, warehouse);
    }
    return INT64_MAX;
}

/* The caches are shared, so what goes is what no running warehouse has used. Lets go of the lock meanwhile.
 */
static void return_memory(Warehouses *warehouses) {
    const Server *server = warehouses->server;
    Arena *scratch = arena_create();
    ReaderList running = {0};
    PartyList parties = {0};
    const Warehouse *warehouse;
    TAILQ_FOREACH (warehouse, &warehouses->all, link) {
        if (warehouse->state != WAREHOUSE_STOPPED) {
            ARRAY_PUSH(scratch, &running, warehouse->share);
            ARRAY_PUSH(scratch, &parties, warehouse->id);
        }
    }
    pthread_mutex_unlock(&warehouses->lock);
    column_cache_keep_for(connectors_column_cache(server->connectors), running);
    result_cache_keep_for(server->results, parties);
    arena_destroy(scratch);
    budget_trim(server->budget);
    pthread_mutex_lock(&warehouses->lock);
}

/* malloc keeps the holes between its blocks, which no budget sees, and each of its heaps is as large as it
 * has ever been. Under many clients that adds up to more than the limit. `least_bytes` is the least since the
 * last trim, and keeps a process that needs what it has from being trimmed in vain. Lets go of the lock
 * meanwhile. */
static void trim_if_overweight(Warehouses *warehouses, size_t *least_bytes) {
    Budget *budget = warehouses->server->budget;
    pthread_mutex_unlock(&warehouses->lock);
    size_t bytes = process_size().resident_bytes;
    size_t limit_bytes = budget_limit_bytes(budget);
    *least_bytes = LESSER(*least_bytes, bytes);
    if (bytes > limit_bytes && bytes - *least_bytes > limit_bytes / 16) {
        budget_trim(budget);
        *least_bytes = process_size().resident_bytes;
    }
    pthread_mutex_lock(&warehouses->lock);
}

static int64_t make_round(Warehouses *warehouses) {
    int64_t now = clock_nanoseconds();
    int64_t next = INT64_MAX;
    for (Warehouse *warehouse = TAILQ_FIRST(&warehouses->all), *later; warehouse != NULL; warehouse = later) {
        later = TAILQ_NEXT(warehouse, link);
        int64_t for_overdue = end_overdue(warehouse, now);
        next = LESSER(next, for_overdue);
        int64_t for_stalls = set_stalled_aside(warehouses, warehouse, now);
        int64_t for_clusters = release_clusters(warehouses, warehouse, now);
        int64_t for_stop = stop_if_idle(warehouses, warehouse, now);
        int64_t for_commit = drop_if_uncommitted(warehouses, warehouse, now);
        int64_t for_drop = forget_if_dropped(warehouses, warehouse, now);
        next = LESSER(LESSER(next, for_stalls), LESSER(for_clusters, for_stop));
        next = LESSER(next, LESSER(for_commit, for_drop));
    }
    return next;
}

static void keep(void *argument) {
    Warehouses *warehouses = argument;
    int64_t weighing_at = clock_nanoseconds() + WEIGHING_NANOSECONDS;
    size_t least_bytes = 0;
    pthread_mutex_lock(&warehouses->lock);
    while (!warehouses->is_closing) {
        int64_t next = make_round(warehouses);
        if (warehouses->has_memory_to_return) {
            warehouses->has_memory_to_return = false;
            return_memory(warehouses);
        } else if (clock_nanoseconds() >= weighing_at) {
            trim_if_overweight(warehouses, &least_bytes);
            weighing_at = clock_nanoseconds() + WEIGHING_NANOSECONDS;
        } else {
            clock_wait_until(&warehouses->has_changed, &warehouses->lock, LESSER(next, weighing_at));
        }
    }
    pthread_mutex_unlock(&warehouses->lock);
}

static void end_keeper(void *resource) {
    Warehouses *warehouses = resource;
    pthread_mutex_lock(&warehouses->lock);
    warehouses->is_closing = true;
    pthread_cond_signal(&warehouses->has_changed);
    pthread_mutex_unlock(&warehouses->lock);
    pthread_join(warehouses->keeper, NULL);
}

bool keeper_start(Warehouses *warehouses, Arena *owner, Error *error) {
    TRY(thread_start_light(&warehouses->keeper, "warehouses", keep, warehouses, error));
    arena_add_cleanup(owner, end_keeper, warehouses);
    return true;
}
