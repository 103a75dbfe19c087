#include "base/lane.h"

#include <stdlib.h>
#include <sys/queue.h>
#include <unistd.h>

enum {
    STALL_MICROSECONDS = 1000
};

typedef struct Job {
    ThreadFunction *function;
    void *argument;
    STAILQ_ENTRY(Job) link;
} Job;

struct Lane {
    ThreadPool *pool;
    size_t width;
    pthread_mutex_t lock;
    STAILQ_HEAD(, Job) jobs;
    uint64_t started_count;
    /* A stall starts a new shift. Runners of an earlier one no longer count, and leave when they can. */
    uint64_t shift;
    size_t runner_count;
    bool is_watched;
};

Lane *lane_create(ThreadPool *pool, size_t width, Arena *owner) {
    Lane *lane = NEW(owner, Lane);
    *lane = (Lane){.pool = pool, .width = width, .lock = PTHREAD_MUTEX_INITIALIZER};
    STAILQ_INIT(&lane->jobs);
    return lane;
}

/* Under the lock; false if there is none. */
static bool take_job(Lane *lane, Job *job) {
    Job *first = STAILQ_FIRST(&lane->jobs);
    TRY(first);
    STAILQ_REMOVE_HEAD(&lane->jobs, link);
    lane->started_count++;
    *job = *first;
    free(first);
    return true;
}

typedef struct Runner {
    Lane *lane;
    uint64_t shift;
} Runner;

static void run_jobs(void *argument) {
    Runner runner = *(Runner *)argument;
    free(argument);
    Lane *lane = runner.lane;
    pthread_mutex_lock(&lane->lock);
    for (Job job; runner.shift == lane->shift && take_job(lane, &job);) {
        pthread_mutex_unlock(&lane->lock);
        job.function(job.argument);
        pthread_mutex_lock(&lane->lock);
    }
    lane->runner_count -= runner.shift == lane->shift;
    pthread_mutex_unlock(&lane->lock);
}

static void relieve_stall(Lane *lane) {
    lane->shift++;
    lane->runner_count = 0;
    for (Job job; take_job(lane, &job);) {
        thread_pool_submit(lane->pool, job.function, job.argument);
    }
}

static void watch_for_stall(void *argument) {
    Lane *lane = argument;
    pthread_mutex_lock(&lane->lock);
    for (uint64_t seen = UINT64_MAX; lane->started_count != seen;) {
        seen = lane->started_count;
        pthread_mutex_unlock(&lane->lock);
        usleep(STALL_MICROSECONDS);
        pthread_mutex_lock(&lane->lock);
    }
    if (!STAILQ_EMPTY(&lane->jobs)) {
        relieve_stall(lane);
    }
    lane->is_watched = false;
    pthread_mutex_unlock(&lane->lock);
}

void lane_submit(Lane *lane, ThreadFunction *function, void *argument) {
    Job *job = memory_resize(NULL, sizeof *job);
    *job = (Job){.function = function, .argument = argument};
    pthread_mutex_lock(&lane->lock);
    STAILQ_INSERT_TAIL(&lane->jobs, job, link);
    bool needs_runner = lane->runner_count < lane->width;
    bool needs_watch = !lane->is_watched;
    uint64_t shift = lane->shift;
    lane->runner_count += needs_runner;
    lane->is_watched = true;
    pthread_mutex_unlock(&lane->lock);

    if (needs_runner) {
        Runner *runner = memory_alloc(sizeof *runner);
        *runner = (Runner){.lane = lane, .shift = shift};
        thread_pool_submit(lane->pool, run_jobs, runner);
    }
    if (needs_watch) {
        thread_pool_submit(lane->pool, watch_for_stall, lane);
    }
}
