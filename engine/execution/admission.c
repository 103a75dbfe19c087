#include "engine/execution/admission.h"

#define BYTES_PER_SEAT (96 * MEBIBYTE)

enum {
    LANE_COUNT = 2
};

static const double least_rows[LANE_COUNT] = {1 << 16, 1 << 22};

struct AdmissionLane {
    pthread_mutex_t mutex;
    size_t free_seats;
    TAILQ_HEAD(, Ticket) waiting;
};

struct Admission {
    AdmissionLane lanes[LANE_COUNT];
};

Admission *admission_create(Arena *owner, size_t memory_bytes) {
    Admission *admission = NEW(owner, Admission);
    for (AdmissionLane *lane = admission->lanes; lane < admission->lanes + LANE_COUNT; lane++) {
        lane->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        lane->free_seats = GREATER(memory_bytes / BYTES_PER_SEAT, 1);
        TAILQ_INIT(&lane->waiting);
    }
    return admission;
}

void admission_choose_lane(Admission *admission, Ticket *ticket, double rows) {
    for (size_t lane = 0; lane < LANE_COUNT && rows >= least_rows[lane]; lane++) {
        ticket->lane = &admission->lanes[lane];
    }
}

bool admission_enter(Ticket *ticket, TaskQueue *queue) {
    AdmissionLane *lane = ticket->lane;
    if (lane == NULL) {
        return true;
    }
    pthread_mutex_lock(&lane->mutex);
    bool must_wait = !ticket->is_excused && lane->free_seats == 0;
    if (must_wait) {
        ticket->queue = queue;
        ticket->is_waiting = true;
        TAILQ_INSERT_TAIL(&lane->waiting, ticket, link);
    } else if (!ticket->is_excused) {
        lane->free_seats--;
        ticket->is_seated = true;
    }
    pthread_mutex_unlock(&lane->mutex);
    return !must_wait;
}

/* The execution cannot be gone before the lane is unlocked, since it leaves as it finishes. */
static void end_wait(AdmissionLane *lane, Ticket *ticket) {
    TAILQ_REMOVE(&lane->waiting, ticket, link);
    ticket->is_waiting = false;
    task_queue_release(ticket->queue);
}

void admission_excuse(Ticket *ticket) {
    AdmissionLane *lane = ticket->lane;
    if (lane == NULL) {
        return;
    }
    pthread_mutex_lock(&lane->mutex);
    ticket->is_excused = true;
    if (ticket->is_waiting) {
        end_wait(lane, ticket);
    }
    pthread_mutex_unlock(&lane->mutex);
}

void admission_leave(Ticket *ticket) {
    AdmissionLane *lane = ticket->lane;
    if (lane == NULL) {
        return;
    }
    pthread_mutex_lock(&lane->mutex);
    Ticket *next = TAILQ_FIRST(&lane->waiting);
    if (ticket->is_seated && next != NULL) {
        next->is_seated = true;
        end_wait(lane, next);
    } else if (ticket->is_seated) {
        lane->free_seats++;
    }
    ticket->is_seated = false;
    pthread_mutex_unlock(&lane->mutex);
}
