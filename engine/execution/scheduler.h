/* scheduler.h: runs tasks on the workers. Each execution has a queue of its own, and a worker takes from the
 * queue that is due first. A queue is due from its start, and each time that it has used up a slice of the
 * workers' time it is put off, by more the more it has used. So a short query goes ahead of long ones, none
 * starves, and queries that arrive together run one after another instead of emptying each other's caches. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "engine/execution/execution.h"

typedef enum Turn {
    TURN_ENDED,
    TURN_YIELDED, /* run it again when its queue is due first */
    TURN_WAITING, /* run it again after task_wake */
} Turn;

typedef struct Task Task;

typedef struct TaskQueue {
    Scheduler *scheduler;
    TAILQ_HEAD(, Task) ready;
    TAILQ_ENTRY(TaskQueue) link;
    /* Its tasks are kept from the workers, and it has a lock of its own. */
    atomic_bool is_held;
    pthread_mutex_t held_mutex;

    /* Once the workers have it; all but the first are nanoseconds. */
    size_t running_count;
    int64_t due;
    int64_t used;
    int64_t used_at_slice_start;
    int64_t counted_until;
} TaskQueue;

typedef enum TaskState {
    TASK_NEW,
    TASK_READY,
    TASK_RUNNING,
    TASK_RUNNING_WOKEN, /* a wake-up came during the turn, so the task must not wait for it */
    TASK_WAITING,
    TASK_ENDED,
} TaskState;

struct Task {
    /* `worker` is below scheduler_worker_count, and no other task of the queue runs under it now. */
    Turn (*run)(Task *task, size_t worker);
    /* Called after the last turn, once the scheduler has let go of the task, which it may free. */
    void (*end)(Task *task);
    TaskQueue *queue;
    TaskState state;
    TAILQ_ENTRY(Task) link;
};

size_t scheduler_worker_count(const Scheduler *scheduler);
/* It starts out held. */
void task_queue_init(TaskQueue *queue, Scheduler *scheduler);
/* Whether a queue that is due before this one waits for a worker, so that a running task should yield. */
bool task_queue_has_rivals(TaskQueue *queue);
/* Takes the next ready task of a held queue for the caller to run; NULL if there is none. */
Task *task_queue_take_held(TaskQueue *queue);
/* Passes a held queue to the workers. */
void task_queue_release(TaskQueue *queue);

void task_submit(Task *task);
/* Gives a task that was taken its turn. */
void task_run(Task *task, size_t worker);
/* Harmless for a task that is not waiting, also before its start and after its end. */
void task_wake(Task *task);
