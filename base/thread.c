#include "base/thread.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/address_space.h"
#include "base/arena.h"
#include "base/log.h"
#include "base/sanitizer.h"
#include "base/slab.h"
#include "base/thread_sparing.h"

/* The deepest statements were measured to take 14 MB, and the deepest values 2.2 MB. Sanitizers take more. */
#define CAPPED_STACK_BYTES (24 * MEBIBYTE)
#define LIGHT_STACK_BYTES (HAS_ADDRESS_SANITIZER ? THREAD_STACK_BYTES : 4 * MEBIBYTE)

enum {
    POOL_DIVISOR = 8,      /* one pool's stacks have so many to a cap on address space */
    ESSENTIAL_THREADS = 4, /* of a pool: a lane needs that many, so they may take what is spared for malloc */
};

typedef struct Start {
    const char *name;
    ThreadFunction *function;
    void *argument;
} Start;

static void *run_thread(void *argument) {
    Start start = *(Start *)argument;
    free(argument);
    prctl(PR_SET_NAME, start.name);
    start.function(start.argument);
    slab_release_kept();
    return NULL;
}

/* Those of the main thread, since the caller may keep to fewer. */
static bool get_process_cores(cpu_set_t *cores) {
    return sched_getaffinity(getpid(), sizeof *cores, cores) == 0;
}

static size_t deep_stack_bytes(void) {
    return address_space_cap_bytes() == NO_ADDRESS_CAP ? THREAD_STACK_BYTES : CAPPED_STACK_BYTES;
}

static MUST_USE bool start_thread(pthread_t *thread, Start start, size_t stack_bytes, Error *error) {
    /* Faults stay unblocked: a thread that blocks them dies without the handlers that debuggers install. */
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    pthread_attr_setsigmask_np(&attributes, &blocked);

    cpu_set_t cores;
    if (get_process_cores(&cores)) {
        pthread_attr_setaffinity_np(&attributes, sizeof cores, &cores);
    }

    Start *copy = memory_alloc(sizeof *copy);
    *copy = start;
    int status = pthread_create(thread, &attributes, run_thread, copy);
    pthread_attr_destroy(&attributes);
    if (status != 0) {
        free(copy);
        errno = status;
        error_set_from_errno(error, "could not start a %s thread", start.name);
    }
    return status == 0;
}

bool thread_start(pthread_t *thread, const char *name, ThreadFunction *function, void *argument,
                  Error *error) {
    return start_thread(thread, (Start){name, function, argument}, deep_stack_bytes(), error);
}

bool thread_start_light(pthread_t *thread, const char *name, ThreadFunction *function, void *argument,
                        Error *error) {
    return start_thread(thread, (Start){name, function, argument}, LIGHT_STACK_BYTES, error);
}

bool thread_join_within(pthread_t thread, int seconds) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += seconds;
    bool has_ended = pthread_timedjoin_np(thread, NULL, &deadline) == 0;
    if (!has_ended) {
        pthread_detach(thread);
    }
    return has_ended;
}

size_t thread_core_count(void) {
    cpu_set_t cores;
    return get_process_cores(&cores) ? (size_t)CPU_COUNT(&cores) : 1;
}

void thread_keep_to_cores(size_t part, size_t part_count) {
    cpu_set_t cores;
    if (!get_process_cores(&cores)) {
        return;
    }
    size_t distinct = LESSER(part_count, (size_t)CPU_COUNT(&cores));
    for (size_t core = 0, seen = 0; core < CPU_SETSIZE; core++) {
        if (CPU_ISSET(core, &cores) && seen++ % distinct != part % distinct) {
            CPU_CLR(core, &cores);
        }
    }
    sched_setaffinity(0, sizeof cores, &cores);
}

typedef struct Job {
    ThreadFunction *function;
    void *argument;
    STAILQ_ENTRY(Job) link;
} Job;

struct ThreadPool {
    const char *name;
    pthread_mutex_t mutex;
    pthread_cond_t has_work;
    pthread_cond_t is_idle;
    STAILQ_HEAD(, Job) jobs;
    size_t unfinished_jobs; /* waiting or running */
    bool is_closing;
    bool has_warned; /* since it last got a thread */
    size_t stack_bytes;
    size_t thread_limit;
    size_t thread_count;
    pthread_t threads[];
};

static void serve_pool(void *argument) {
    ThreadPool *pool = argument;
    pthread_mutex_lock(&pool->mutex);
    while (!pool->is_closing) {
        Job *job = STAILQ_FIRST(&pool->jobs);
        if (job == NULL) {
            pthread_cond_wait(&pool->has_work, &pool->mutex);
            continue;
        }
        STAILQ_REMOVE_HEAD(&pool->jobs, link);
        pthread_mutex_unlock(&pool->mutex);
        job->function(job->argument);
        free(job);
        pthread_mutex_lock(&pool->mutex);
        if (--pool->unfinished_jobs == 0) {
            pthread_cond_signal(&pool->is_idle);
        }
    }
    pthread_mutex_unlock(&pool->mutex);
}

static MUST_USE bool add_thread(ThreadPool *pool, Error *error) {
    if (pool->thread_count == pool->thread_limit ||
        (pool->thread_count >= ESSENTIAL_THREADS && !address_space_has_room(pool->stack_bytes))) {
        FAIL(error, SQLSTATE_INSUFFICIENT_RESOURCES, "ulimit leaves no room for more than %zu %s threads",
             pool->thread_count, pool->name);
    }
    TRY(start_thread(&pool->threads[pool->thread_count], (Start){pool->name, serve_pool, pool},
                     pool->stack_bytes, error));
    pool->thread_count++;
    pool->has_warned = false;
    return true;
}

static MUST_USE ThreadPool *create_pool(const char *name, size_t thread_limit, size_t stack_bytes,
                                        Error *error) {
    size_t affordable = address_space_cap_bytes() / POOL_DIVISOR / stack_bytes;
    thread_limit = LESSER(thread_limit, GREATER(affordable, ESSENTIAL_THREADS));
    ThreadPool *pool = memory_alloc(sizeof *pool + thread_limit * sizeof(pthread_t));
    pool->name = name;
    pool->stack_bytes = stack_bytes;
    pool->thread_limit = thread_limit;
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->has_work, NULL);
    pthread_cond_init(&pool->is_idle, NULL);
    STAILQ_INIT(&pool->jobs);
    /* With one thread certain, every job runs in the end, and submitting cannot fail. */
    if (!add_thread(pool, error)) {
        thread_pool_destroy(pool);
        return NULL;
    }
    return pool;
}

ThreadPool *thread_pool_create(const char *name, size_t thread_limit, Error *error) {
    return create_pool(name, thread_limit, deep_stack_bytes(), error);
}

ThreadPool *thread_pool_create_light(const char *name, size_t thread_limit, Error *error) {
    return create_pool(name, thread_limit, LIGHT_STACK_BYTES, error);
}

bool thread_pool_ensure(ThreadPool *pool, size_t thread_count, Error *error) {
    pthread_mutex_lock(&pool->mutex);
    while (pool->thread_count < thread_count && add_thread(pool, error)) {
    }
    bool has_enough = pool->thread_count >= thread_count;
    pthread_mutex_unlock(&pool->mutex);
    return has_enough;
}

void thread_pool_submit(ThreadPool *pool, ThreadFunction *function, void *argument) {
    Job *job = memory_alloc(sizeof *job);
    *job = (Job){.function = function, .argument = argument};
    pthread_mutex_lock(&pool->mutex);
    STAILQ_INSERT_TAIL(&pool->jobs, job, link);
    pool->unfinished_jobs++;
    Error error;
    if (pool->unfinished_jobs > pool->thread_count && pool->thread_count < pool->thread_limit &&
        !add_thread(pool, &error) && !pool->has_warned) {
        pool->has_warned = true;
        log_warning("%s", error.message);
    }
    pthread_mutex_unlock(&pool->mutex);
    /* After the unlock, or the woken thread would only block again on the mutex. */
    pthread_cond_signal(&pool->has_work);
}

void thread_pool_destroy(ThreadPool *pool) {
    pthread_mutex_lock(&pool->mutex);
    while (pool->unfinished_jobs > 0) {
        pthread_cond_wait(&pool->is_idle, &pool->mutex);
    }
    pool->is_closing = true;
    pthread_cond_broadcast(&pool->has_work);
    pthread_mutex_unlock(&pool->mutex);

    for (size_t index = 0; index < pool->thread_count; index++) {
        pthread_join(pool->threads[index], NULL);
    }
    pthread_cond_destroy(&pool->is_idle);
    pthread_cond_destroy(&pool->has_work);
    pthread_mutex_destroy(&pool->mutex);
    free(pool);
}
