#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread_sparing.h"
#include "catalog/data_folder.h"
#include "engine/types/calendar.h"
#include "proxy/schedule/task.h"
#include "proxy/session/registry.h"

#define SQLSTATE_CRASH_SHUTDOWN "57P02"

enum {
    RUNNER_LIMIT = 16 /* further runs wait their turn */
};

static const Error shutting_down = {.sqlstate = SQLSTATE_ADMIN_SHUTDOWN,
                                    .message = "the run was canceled because the server is shutting down"};
static const Error dropped = {.sqlstate = SQLSTATE_QUERY_CANCELED,
                              .message = "the run was canceled because its object was dropped"};
static const Error crashed = {
    .sqlstate = SQLSTATE_CRASH_SHUTDOWN,
    .message = "the server stopped abruptly during the run, which may or may not have committed"};
static const Error overlapped = {.sqlstate = SQLSTATE_OBJECT_IN_USE,
                                 .message = "an earlier run had not ended"};

/* Tasks. */

Task *timetable_task(Timetable *timetable, ObjectId id) {
    Task *task = map_get(timetable->tasks, &id, sizeof id);
    if (task == NULL) {
        task = memory_alloc(sizeof *task);
        *task = (Task){.id = id, .due = NEVER};
        map_put(timetable->tasks, &id, sizeof id, task);
    }
    return task;
}

void timetable_find_due(const Timetable *timetable, Task *task) {
    const Object *object = catalog_get(timetable->snapshot, task->id);
    task->due = object != NULL ? schedule_next(&object->schedule, task->record.served) : NEVER;
}

static void add_scheduled(Timetable *timetable, ObjectList objects) {
    FOR_EACH (object, objects) {
        if (schedule_is_set(&object->schedule)) {
            timetable_task(timetable, object->id);
        }
    }
}

/* A task that is not in the snapshot may be newer than that. */
static bool is_dropped(const Timetable *timetable, ObjectId id) {
    Arena *holder = arena_create();
    bool is_gone = catalog_get(metastore_snapshot(timetable->server->metastore, holder), id) == NULL;
    arena_destroy(holder);
    return is_gone;
}

static bool review_task(void *value, void *context) {
    const Timetable *timetable = context;
    Task *task = value;
    timetable_find_due(timetable, task);
    if (task->due != NEVER || !is_dropped(timetable, task->id)) {
        return true;
    }
    if (task->run != NULL) {
        cancel_request(task->run->cancel, &dropped);
        return true;
    }
    task_record_remove(timetable->folder, task->id);
    free(task);
    return false;
}

static void follow_catalog(Timetable *timetable) {
    Arena *holder = arena_create();
    const Snapshot *snapshot = metastore_snapshot(timetable->server->metastore, holder);
    bool is_new = snapshot != timetable->snapshot;
    arena_destroy(timetable->snapshot_arena);
    timetable->snapshot_arena = holder;
    timetable->snapshot = snapshot;
    if (!is_new) {
        return;
    }
    ObjectList catalogs = catalog_list(snapshot, OBJECT_CATALOG, NO_OBJECT);
    FOR_EACH (catalog, catalogs) {
        ObjectList schemas = catalog_list(snapshot, OBJECT_SCHEMA, catalog->id);
        FOR_EACH (schema, schemas) {
            add_scheduled(timetable, catalog_list(snapshot, OBJECT_JOB, schema->id));
            add_scheduled(timetable, catalog_list(snapshot, OBJECT_TABLE, schema->id));
        }
    }
    map_retain(timetable->tasks, review_task, timetable);
}

/* The clock. */

static void log_skipped_run(const Timetable *timetable, const Task *task, const Object *object) {
    RunFacts facts = {.status = RUN_SKIPPED,
                      .trigger = TRIGGER_SCHEDULE,
                      .attempt = 1,
                      .due = task->due * MICROSECONDS_PER_SECOND,
                      .start = clock_unix_microseconds()};
    run_log_append(timetable->log, &(RunEntry){timetable->snapshot, object, facts, .failure = &overlapped});
}

static void serve_schedule(Timetable *timetable, Task *task, const Object *object, int64_t now) {
    if (task->run == NULL) {
        bool was_missed = task->due <= timestamp_unix_seconds(timetable->server->start);
        TaskRun *run = task_run_create(timetable, task, was_missed ? TRIGGER_MAKE_UP : TRIGGER_SCHEDULE);
        run->due = task->due;
        thread_pool_submit(timetable->runners, task_run_in_background, run);
    } else if (!task->run->has_skipped) {
        task->run->has_skipped = true;
        log_skipped_run(timetable, task, object);
    }
    task->record.served = now;
    timetable_find_due(timetable, task);
}

static void start_if_requested(Timetable *timetable, Task *task) {
    if (task->is_requested && task->run == NULL) {
        TaskRun *run = task_run_create(timetable, task, TRIGGER_MANUAL);
        run->is_full = task->is_requested_in_full;
        task->is_requested = task->is_requested_in_full = false;
        thread_pool_submit(timetable->runners, task_run_in_background, run);
    }
}

static bool start_if_due(void *value, void *context) {
    Timetable *timetable = context;
    Task *task = value;
    int64_t now = schedule_now();
    start_if_requested(timetable, task);
    /* The cause may be that its time zone could not be read just then. */
    if (task->due == NEVER && now % SECONDS_PER_MINUTE == 0) {
        timetable_find_due(timetable, task);
    }
    if (task->due > now || registry_is_draining(timetable->server->registry) ||
        metastore_is_standby(timetable->server->metastore)) {
        return true;
    }
    const Object *object = catalog_get(timetable->snapshot, task->id);
    if (!object->schedule.is_on_update) {
        serve_schedule(timetable, task, object, now);
    } else if (task->run == NULL) {
        thread_pool_submit(timetable->runners, task_run_in_background,
                           task_run_create(timetable, task, TRIGGER_UPDATE));
    }
    return true;
}

/* Schedules name whole seconds. To look at each one also follows a system clock that is set. */
static void keep_time(void *argument) {
    Timetable *timetable = argument;
    pthread_mutex_lock(&timetable->lock);
    while (timetable->is_serving) {
        follow_catalog(timetable);
        map_retain(timetable->tasks, start_if_due, timetable);
        int64_t left = MICROSECONDS_PER_SECOND - clock_unix_microseconds() % MICROSECONDS_PER_SECOND;
        clock_wait_until(&timetable->has_news, &timetable->lock, clock_nanoseconds() + left * 1000);
    }
    pthread_mutex_unlock(&timetable->lock);
}

static bool cancel_run(void *value, void *context) {
    const Task *task = value;
    if (task->run != NULL) {
        cancel_request(task->run->cancel, &shutting_down);
    }
    return true;
}

static void timetable_stop(void *resource) {
    Timetable *timetable = resource;
    pthread_mutex_lock(&timetable->lock);
    bool has_clock = timetable->is_serving;
    timetable->is_serving = false;
    map_retain(timetable->tasks, cancel_run, NULL);
    pthread_cond_signal(&timetable->has_news);
    pthread_mutex_unlock(&timetable->lock);
    if (has_clock) {
        pthread_join(timetable->clock, NULL);
    }
    thread_pool_destroy(timetable->runners);
}

bool timetable_start(Timetable *timetable, Arena *owner, Error *error) {
    if (metastore_is_standby(timetable->server->metastore)) {
        log_warning(
            "this server is a standby: it runs no schedules, and writes no tables outside its data folder");
    }
    TRY(timetable->runners = thread_pool_create("runner", RUNNER_LIMIT, error));
    arena_add_cleanup(owner, timetable_stop, timetable);
    pthread_mutex_lock(&timetable->lock);
    bool is_started = thread_start_light(&timetable->clock, "timetable", keep_time, timetable, error);
    timetable->is_serving = is_started;
    pthread_mutex_unlock(&timetable->lock);
    return is_started;
}

static bool note_if_busy(void *value, void *is_busy) {
    const Task *task = value;
    *(bool *)is_busy |= task->run != NULL || task->is_requested;
    return true;
}

bool timetable_is_busy(Timetable *timetable) {
    bool is_busy = false;
    pthread_mutex_lock(&timetable->lock);
    map_retain(timetable->tasks, note_if_busy, &is_busy);
    pthread_mutex_unlock(&timetable->lock);
    return is_busy;
}

/* Opening. */

static bool free_task(void *task, void *context) {
    free(task);
    return false;
}

static void timetable_close(void *resource) {
    Timetable *timetable = resource;
    map_retain(timetable->tasks, free_task, NULL);
    arena_destroy(timetable->snapshot_arena);
    pthread_cond_destroy(&timetable->has_news);
    pthread_mutex_destroy(&timetable->lock);
}

static void note_crash(Timetable *timetable, const Snapshot *snapshot, const Object *object,
                       TaskRecord *record) {
    record->latest.status = RUN_CRASHED;
    run_log_append(timetable->log, &(RunEntry){snapshot, object, record->latest,
                                               .statements = object->job.statements, .failure = &crashed});
    Error error;
    if (!task_record_save(timetable->folder, object->id, record, &error)) {
        log_warning("could not record that a run of \"%s\" crashed: %s", object->name, error.message);
    }
}

/* Without its record, a task would be run again for times that it has served. */
static MUST_USE bool recover_tasks(Timetable *timetable, Arena *scratch, Error *error) {
    const Snapshot *snapshot = metastore_snapshot(timetable->server->metastore, scratch);
    ObjectIdList recorded;
    TRY(task_records_list(timetable->folder, scratch, &recorded, error));
    FOR_EACH (id, recorded) {
        const Object *object = catalog_get(snapshot, id);
        if (object == NULL || (object->kind != OBJECT_JOB && !object_is_materialized_view(object))) {
            task_record_remove(timetable->folder, id);
            continue;
        }
        TaskRecord *record = &timetable_task(timetable, id)->record;
        TRY(task_record_load(timetable->folder, id, record, error));
        if (record->latest.status == RUN_RUNNING) {
            note_crash(timetable, snapshot, object, record);
        }
    }
    return true;
}

Timetable *timetable_open(Server *server, Arena *owner, Error *error) {
    Timetable *timetable = NEW(owner, Timetable);
    *timetable = (Timetable){.server = server,
                             .folder = arena_format(owner, "%s/" TIMETABLE_FOLDER, server->data_directory),
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .has_news = PTHREAD_COND_INITIALIZER,
                             .tasks = map_create(owner)};
    arena_add_cleanup(owner, timetable_close, timetable);
    TRY(timetable->log = run_log_open(server, owner, error));
    Arena *scratch = arena_create();
    bool is_recovered = recover_tasks(timetable, scratch, error);
    arena_destroy(scratch);
    return is_recovered ? timetable : NULL;
}

/* Runs on request. */

static MUST_USE bool check_idle(const Task *task, const Object *job, Error *error) {
    if (task->run != NULL) {
        FAIL(error, SQLSTATE_OBJECT_IN_USE, "job \"%s\" is running already", job->name);
    }
    return true;
}

static void pass_cancel_on(void *cancel) {
    static const Error canceled = {.sqlstate = SQLSTATE_QUERY_CANCELED,
                                   .message = "the run was canceled with the statement that waited for it"};
    cancel_request(cancel, &canceled);
}

bool timetable_run(Timetable *timetable, const Object *job, Cancel *cancel, Error *error) {
    pthread_mutex_lock(&timetable->lock);
    Task *task = timetable_task(timetable, job->id);
    TaskRun *run = check_idle(task, job, error) ? task_run_create(timetable, task, TRIGGER_MANUAL) : NULL;
    pthread_mutex_unlock(&timetable->lock);
    TRY(run);
    CancelListener listener = {.notify = pass_cancel_on, .context = run->cancel};
    cancel_listen(cancel, &listener);
    bool has_succeeded = task_run_perform(run, error);
    cancel_unlisten(cancel, &listener);
    task_run_destroy(run);
    TRY(has_succeeded || cancel_check(cancel, error));
    return has_succeeded;
}

static MUST_USE bool launch(Timetable *timetable, const Object *object, bool is_full, Error *error) {
    if (!timetable->is_serving) {
        FAIL(error, SQLSTATE_OBJECT_NOT_IN_PREREQUISITE_STATE, "ASYNC needs a server that is running");
    }
    Task *task = timetable_task(timetable, object->id);
    TRY(object->kind != OBJECT_JOB || check_idle(task, object, error));
    task->is_requested = true;
    task->is_requested_in_full |= is_full;
    start_if_requested(timetable, task);
    return true;
}

bool timetable_launch(Timetable *timetable, const Object *task, bool is_full, Error *error) {
    pthread_mutex_lock(&timetable->lock);
    bool is_launched = launch(timetable, task, is_full, error);
    pthread_mutex_unlock(&timetable->lock);
    return is_launched;
}

RunFacts timetable_recall(Timetable *timetable, ObjectId task) {
    pthread_mutex_lock(&timetable->lock);
    const Task *known = map_get(timetable->tasks, &task, sizeof task);
    RunFacts latest = known != NULL ? known->record.latest : (RunFacts){0};
    pthread_mutex_unlock(&timetable->lock);
    return latest;
}
