#include "base/lane.h"

#include <unistd.h>

#include "base/array.h"

enum {
    STALL_MICROSECONDS = 1000,
    SPARE_THREADS = 2,
    THREAD_LIMIT = SPARE_THREADS + 2, /* with the one on duty, and the one that watches it */
};

typedef struct Job {
    ThreadFunction *function;
    void *argument;
} Job;

struct Lane {
    ThreadPool *threads;
    ThreadPool *overflow;
    LaneDuty *duty;
    void *context;

    /* These three belong to the thread on duty. */
    Arena *arena;
    ARRAY(Job) jobs;
    size_t next_job;

    pthread_mutex_t lock; /* over what follows */
    uint64_t started_count;
    uint64_t running;      /* the number of the job that keeps the thread on duty from it, or 0 */
    size_t relieved_count; /* threads that are still at such a job */
    bool is_watched;
};

static void serve(void *argument);

static void watch_for_stall(void *argument) {
    Lane *lane = argument;
    pthread_mutex_lock(&lane->lock);
    for (uint64_t seen = 0; lane->started_count != seen;) {
        seen = lane->started_count;
        pthread_mutex_unlock(&lane->lock);
        usleep(STALL_MICROSECONDS);
        pthread_mutex_lock(&lane->lock);
    }
    if (lane->running != 0) {
        lane->running = 0;
        lane->relieved_count++;
        thread_pool_submit(lane->threads, serve, lane);
    }
    lane->is_watched = false;
    pthread_mutex_unlock(&lane->lock);
}

/* False if another thread has taken over meanwhile. */
static bool run_job(Lane *lane, Job job) {
    pthread_mutex_lock(&lane->lock);
    if (lane->relieved_count == SPARE_THREADS) {
        pthread_mutex_unlock(&lane->lock);
        thread_pool_submit(lane->overflow, job.function, job.argument);
        return true;
    }
    uint64_t number = lane->running = ++lane->started_count;
    if (!lane->is_watched) {
        lane->is_watched = true;
        thread_pool_submit(lane->threads, watch_for_stall, lane);
    }
    pthread_mutex_unlock(&lane->lock);

    job.function(job.argument);

    pthread_mutex_lock(&lane->lock);
    bool is_on_duty = lane->running == number;
    if (is_on_duty) {
        lane->running = 0;
    } else {
        lane->relieved_count--;
    }
    pthread_mutex_unlock(&lane->lock);
    return is_on_duty;
}

static void serve(void *argument) {
    Lane *lane = argument;
    do {
        while (lane->next_job < lane->jobs.count) {
            if (!run_job(lane, lane->jobs.items[lane->next_job++])) {
                return;
            }
        }
        lane->next_job = lane->jobs.count = 0;
    } while (lane->duty(lane->context));
}

static void await_end(void *threads) {
    thread_pool_destroy(threads);
}

Lane *lane_create(const char *name, ThreadPool *overflow, Arena *owner, Error *error) {
    Lane *lane = NEW(owner, Lane);
    *lane =
        (Lane){.overflow = overflow, .arena = arena_create_child(owner), .lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(lane->threads = thread_pool_create(name, THREAD_LIMIT, error));
    arena_add_cleanup(owner, await_end, lane->threads);
    return lane;
}

void lane_start(Lane *lane, LaneDuty *duty, void *context) {
    lane->duty = duty;
    lane->context = context;
    thread_pool_submit(lane->threads, serve, lane);
}

void lane_submit(Lane *lane, ThreadFunction *function, void *argument) {
    ARRAY_PUSH(lane->arena, &lane->jobs, (Job){.function = function, .argument = argument});
}
