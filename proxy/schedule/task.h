/* task.h: the inside of the timetable, for the files of this folder only. */
#pragma once

#include "base/map.h"
#include "proxy/schedule/timetable.h"

/* What outlasts a restart. */
typedef struct TaskRecord {
    int64_t served; /* no run is owed for any moment up to this one, in seconds since 1970 */
    RunFacts latest;
} TaskRecord;

typedef struct TaskRun TaskRun;

typedef struct Task {
    ObjectId id;
    TaskRecord record;
    int64_t due;       /* NEVER unless it has a schedule */
    TaskRun *run;      /* or NULL */
    bool is_requested; /* by ASYNC, for when that has ended */
    bool is_requested_in_full;
    uint64_t inputs_stamp; /* as its latest run found them, if it waits for updates */
} Task;

struct TaskRun {
    Arena *arena;
    Timetable *timetable;
    Task *task;
    Cancel *cancel;
    RunTrigger trigger;
    int64_t due; /* 0 unless a schedule named it */
    bool is_full;
    bool has_skipped; /* a later run came due meanwhile, and the log says so */
};

struct Timetable {
    Server *server;
    Journal *log;
    const char *folder;
    pthread_t clock;
    ThreadPool *runners;

    pthread_mutex_t lock; /* guards the rest, and what can change in a Task or a TaskRun */
    pthread_cond_t has_news;
    bool is_serving;
    Map *tasks; /* by id: those that have a schedule or have had a run */
    Arena *snapshot_arena;
    const Snapshot *snapshot; /* by which the tasks are due; NULL before the first look */
};

/* timetable.c; under the lock. */

/* Adds it if it is not there. */
Task *timetable_task(Timetable *timetable, ObjectId id);
/* Call it whenever the task's record or the snapshot has changed. */
void timetable_find_due(const Timetable *timetable, Task *task);

/* task_run.c */

/* Under the lock, for a task that has no run. */
TaskRun *task_run_create(Timetable *timetable, Task *task, RunTrigger trigger);
/* Makes its attempts. */
MUST_USE bool task_run_perform(TaskRun *run, Error *error);
void task_run_destroy(TaskRun *run);
/* Both of those, for a thread of `runners`. */
ThreadFunction task_run_in_background;

/* task_record.c */

/* Waits for the disk. */
MUST_USE bool task_record_save(const char *folder, ObjectId task, const TaskRecord *record, Error *error);
/* Leaves `record` as it is if its file is gone or damaged. */
MUST_USE bool task_record_load(const char *folder, ObjectId task, TaskRecord *record, Error *error);
void task_record_remove(const char *folder, ObjectId task);
/* The tasks that have one. */
MUST_USE bool task_records_list(const char *folder, Arena *arena, ObjectIdList *tasks, Error *error);
