/* queue.c: who runs next. A statement is due when it arrives, or the later the longer it is expected to take,
 * and the one due first goes first. So a short one passes long ones, but only those that came a little
 * earlier, and none starves. */
#include "proxy/warehouse/state.h"

static int64_t find_handicap(int64_t nanoseconds) {
    static const struct {
        int64_t below_milliseconds;
        int64_t handicap_seconds;
    } classes[] = {{10, 0}, {100, 1}, {1000, 5}, {10000, 15}, {INT64_MAX, 30}};

    size_t at = 0;
    while (nanoseconds / NANOSECONDS_PER_MILLISECOND >= classes[at].below_milliseconds) {
        at++;
    }
    return classes[at].handicap_seconds * NANOSECONDS_PER_SECOND;
}

/* Room. */

static size_t count_taken_seats(const Warehouse *warehouse) {
    return warehouse->running_count - warehouse->invited_count;
}

size_t warehouse_clusters_in_use(const Warehouse *warehouse) {
    return LESSER((count_taken_seats(warehouse) + CLUSTER_SEATS - 1) / CLUSTER_SEATS,
                  warehouse->cluster_count);
}

bool warehouse_has_free_seat(const Warehouse *warehouse) {
    return count_taken_seats(warehouse) < warehouse->definition.most_clusters * CLUSTER_SEATS;
}

/* A warehouse may always run one statement of each lane, so another cannot hold it up altogether. */
static bool has_memory_for(const Warehouses *warehouses, const Seat *seat) {
    const Forecast *forecast = &seat->forecast;
    size_t whole = budget_limit_bytes(warehouses->server->budget);
    size_t room = warehouses->has_several ? whole / 4 * 3 : whole; /* see ShareTerms */
    if (forecast->lane == MEMORY_LANE_SMALL) {
        room /= 4; /* the larger ones spill to leave it about that much */
    }
    return forecast->memory_bytes == 0 || seat->warehouse->lane_counts[forecast->lane] == 0 ||
           warehouses->reserved_bytes[forecast->lane] + forecast->memory_bytes <= room;
}

static bool fits(const Warehouses *warehouses, const Seat *seat) {
    return warehouse_has_free_seat(seat->warehouse) && has_memory_for(warehouses, seat);
}

static bool may_go(const Warehouses *warehouses, const Seat *seat) {
    const Warehouse *warehouse = seat->warehouse;
    return fits(warehouses, seat) ||
           (seat->request.is_guest && warehouse->invited_count < warehouse->host_count);
}

static void occupy(Warehouses *warehouses, Seat *seat) {
    Warehouse *warehouse = seat->warehouse;
    warehouse->running_count++;
    warehouse->host_count += seat->request.is_host;
    warehouse->invited_count += seat->is_on_invitation;
    warehouse->lane_counts[seat->forecast.lane]++;
    warehouses->reserved_bytes[seat->forecast.lane] += seat->forecast.memory_bytes;
    if (count_taken_seats(warehouse) > warehouse->cluster_count * CLUSTER_SEATS &&
        warehouse->state == WAREHOUSE_RUNNING &&
        warehouse->cluster_count < warehouse->definition.most_clusters) {
        warehouse_scale(warehouses, warehouse, warehouse->cluster_count + 1, "every seat was taken");
    }
}

static void vacate(Warehouses *warehouses, Seat *seat) {
    Warehouse *warehouse = seat->warehouse;
    warehouse->needed_at[warehouse_clusters_in_use(warehouse)] = warehouse->idle_since = clock_nanoseconds();
    warehouse->running_count--;
    warehouse->host_count -= seat->request.is_host;
    warehouse->invited_count -= seat->is_on_invitation;
    warehouse->lane_counts[seat->forecast.lane]--;
    warehouses->reserved_bytes[seat->forecast.lane] -= seat->forecast.memory_bytes;
}

static void admit(Warehouses *warehouses, Seat *seat, SeatState state) {
    seat->state = state;
    seat->is_on_invitation = seat->request.is_guest && !fits(warehouses, seat);
    TAILQ_INSERT_TAIL(&seat->warehouse->present, seat, link);
    occupy(warehouses, seat);
}

/* The lines. */

static SeatList *line_of(const Seat *seat) {
    return &seat->warehouse->lines[seat->request.is_guest ? GUEST_LINE : seat->forecast.lane];
}

static bool is_alike(const Seat *left, const Seat *right) {
    return forecast_kind(left->request.statement) == forecast_kind(right->request.statement);
}

/* A forecast may cross from one handicap to another, which is no reason to pass a statement's own kind. */
static void join_line(Seat *seat) {
    SeatList *line = line_of(seat);
    Seat *before = TAILQ_LAST(line, SeatList);
    while (before != NULL && before->due > seat->due && !is_alike(before, seat)) {
        before = TAILQ_PREV(before, SeatList, link);
    }
    if (before == NULL) {
        TAILQ_INSERT_HEAD(line, seat, link);
    } else {
        seat->due = GREATER(seat->due, before->due);
        TAILQ_INSERT_AFTER(line, before, seat, link);
    }
    seat->state = SEAT_QUEUED;
    seat->warehouse->queued_count++;
    seat->warehouses->queued_count++;
}

static void leave_line(Seat *seat) {
    TAILQ_REMOVE(line_of(seat), seat, link);
    seat->warehouse->queued_count--;
    seat->warehouses->queued_count--;
}

static void tell(Seat *seat) {
    Waker called = seat->called;
    seat->called = (Waker){0};
    if (called.wake != NULL) {
        called.wake(called.context);
    }
}

/* Only the first of a line may go. Were smaller ones to slip past it, its memory might never be free. */
static Seat *choose_next(const Warehouses *warehouses, const Warehouse *warehouse) {
    Seat *chosen = NULL;
    for (size_t line = 0; line < LINE_COUNT; line++) {
        Seat *first = TAILQ_FIRST(&warehouse->lines[line]);
        if (first != NULL && (chosen == NULL || first->due < chosen->due) && may_go(warehouses, first)) {
            chosen = first;
        }
    }
    return chosen;
}

void queue_advance(Warehouses *warehouses, Warehouse *warehouse) {
    Seat *next;
    while (warehouse->queued_count > 0 && (next = choose_next(warehouses, warehouse)) != NULL) {
        leave_line(next);
        admit(warehouses, next, SEAT_CALLED);
        tell(next);
    }
}

/* Its seat is for its own warehouse, but its memory is for any. */
static void pass_on(Warehouses *warehouses, const Seat *seat) {
    queue_advance(warehouses, seat->warehouse);
    warehouse_settle(warehouses, seat->warehouse);
    if (seat->forecast.memory_bytes > 0 && warehouses->queued_count > 0) {
        Warehouse *other;
        TAILQ_FOREACH (other, &warehouses->all, link) {
            queue_advance(warehouses, other);
        }
    }
}

/* Coming and going. */

static MUST_USE bool refuse(Warehouse *warehouse, Error *error) {
    warehouse->refused_count++;
    error_set(error, SQLSTATE_CONFIGURATION_LIMIT_EXCEEDED, "the queue of warehouse \"%s\" is full",
              warehouse->name);
    error_set_detail(error, "It is running %zu statements, and %zu more are waiting, which is the limit.",
                     warehouse->running_count, warehouse->queued_count);
    error_set_hint(error, "Try again later, use another warehouse, or raise this one's max_num_clusters.");
    return false;
}

bool queue_enter(Warehouses *warehouses, Seat *seat, Error *error) {
    Warehouse *warehouse = seat->warehouse;
    seat->due = seat->since + find_handicap(seat->forecast.nanoseconds);
    const Seat *first = TAILQ_FIRST(line_of(seat));
    if ((first == NULL || seat->due < first->due) && may_go(warehouses, seat)) {
        admit(warehouses, seat, SEAT_SEATED);
        queue_advance(warehouses, warehouse); /* a guest may have been waiting for a host */
        return true;
    }
    TRY(warehouse->queued_count < MOST_QUEUED_STATEMENTS || refuse(warehouse, error));
    join_line(seat);
    if (warehouses->queued_count == 1) {
        pthread_cond_signal(&warehouses->has_changed);
    }
    return true;
}

static void take_out(Warehouses *warehouses, Seat *seat) {
    if (seat->state == SEAT_QUEUED) {
        leave_line(seat);
    } else if (seat->state != SEAT_OUT) {
        TAILQ_REMOVE(&seat->warehouse->present, seat, link);
    }
    if (seat->state == SEAT_CALLED || seat->state == SEAT_SEATED) {
        vacate(warehouses, seat);
    } else {
        seat->warehouse->idle_since = clock_nanoseconds();
    }
    seat->state = SEAT_OUT;
}

void queue_remove(Warehouses *warehouses, Seat *seat) {
    take_out(warehouses, seat);
    pass_on(warehouses, seat);
}

void queue_turn_away(Warehouses *warehouses, Seat *seat) {
    queue_remove(warehouses, seat);
    tell(seat);
}

void queue_set_aside(Warehouses *warehouses, Seat *seat) {
    if (seat->state == SEAT_SEATED) {
        seat->state = SEAT_ASIDE;
        vacate(warehouses, seat);
        pass_on(warehouses, seat);
    }
}

void queue_bring_back(Warehouses *warehouses, Seat *seat) {
    if (seat->state == SEAT_ASIDE && !seat->is_dismissed) {
        seat->state = SEAT_SEATED;
        occupy(warehouses, seat);
        queue_advance(warehouses, seat->warehouse);
    }
}

/* One that has not heard yet is listening to its Cancel, and would come for the lock if that were used. */
void queue_dismiss(Warehouses *warehouses, Warehouse *warehouse) {
    for (SeatList *line = warehouse->lines; line < warehouse->lines + LINE_COUNT; line++) {
        for (Seat *seat; (seat = TAILQ_FIRST(line)) != NULL;) {
            seat->is_dismissed = true;
            take_out(warehouses, seat);
            tell(seat);
        }
    }
    warehouse->dismissal_count += !TAILQ_EMPTY(&warehouse->present);
    Error reason;
    warehouse_explain_dismissal(warehouse, &reason);
    for (Seat *seat = TAILQ_FIRST(&warehouse->present), *next; seat != NULL; seat = next) {
        next = TAILQ_NEXT(seat, link);
        seat->is_dismissed = true;
        if (seat->state == SEAT_CALLED) {
            queue_remove(warehouses, seat);
        } else {
            cancel_request(seat->context->cancel, &reason);
        }
    }
}
