#include "connectors/sql/io_threads.h"

#include <stdlib.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/thread_sparing.h"

enum {
    /* A statement needs one for each of its sources, also while it waits for a connection. */
    THREAD_LIMIT = 4096
};
#define SHUTDOWN_GRACE_NANOSECONDS (2 * NANOSECONDS_PER_SECOND)

struct IoThreads {
    Arena *arena;
    ThreadPool *pool;
    AlarmClock *alarm_clock;
    pthread_mutex_t mutex;
    pthread_cond_t became_idle;
    size_t unfinished_jobs;
};

typedef struct CountedJob {
    IoThreads *threads;
    ThreadFunction *function;
    void *argument;
} CountedJob;

IoThreads *io_threads_create(Error *error) {
    Arena *arena = arena_create();
    AlarmClock *alarm_clock = alarm_clock_create(arena, error);
    ThreadPool *pool = alarm_clock != NULL ? thread_pool_create_light("source", THREAD_LIMIT, error) : NULL;
    if (pool == NULL) {
        arena_destroy(arena);
        return NULL;
    }
    IoThreads *threads = NEW(arena, IoThreads);
    *threads = (IoThreads){.arena = arena, .pool = pool, .alarm_clock = alarm_clock};
    pthread_mutex_init(&threads->mutex, NULL);
    pthread_cond_init(&threads->became_idle, NULL);
    return threads;
}

static void run_counted_job(void *argument) {
    CountedJob *job = argument;
    IoThreads *threads = job->threads;
    job->function(job->argument);
    free(job);
    pthread_mutex_lock(&threads->mutex);
    if (--threads->unfinished_jobs == 0) {
        pthread_cond_signal(&threads->became_idle);
    }
    pthread_mutex_unlock(&threads->mutex);
}

void io_threads_submit(IoThreads *threads, ThreadFunction *function, void *argument) {
    CountedJob *job = memory_alloc(sizeof *job);
    *job = (CountedJob){.threads = threads, .function = function, .argument = argument};
    pthread_mutex_lock(&threads->mutex);
    threads->unfinished_jobs++;
    pthread_mutex_unlock(&threads->mutex);
    thread_pool_submit(threads->pool, run_counted_job, job);
}

AlarmClock *io_threads_alarm_clock(IoThreads *threads) {
    return threads->alarm_clock;
}

void io_threads_destroy(IoThreads *threads) {
    int64_t deadline = clock_nanoseconds() + SHUTDOWN_GRACE_NANOSECONDS;
    pthread_mutex_lock(&threads->mutex);
    while (threads->unfinished_jobs > 0 &&
           clock_wait_until(&threads->became_idle, &threads->mutex, deadline)) {
    }
    size_t stuck = threads->unfinished_jobs;
    pthread_mutex_unlock(&threads->mutex);
    if (stuck > 0) {
        log_warning("leaving %zu connections to sources that do not answer", stuck);
        return;
    }
    thread_pool_destroy(threads->pool);
    pthread_cond_destroy(&threads->became_idle);
    pthread_mutex_destroy(&threads->mutex);
    arena_destroy(threads->arena);
}
