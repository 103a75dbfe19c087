#include <stdatomic.h>

#include "base/clock.h"
#include "base/thread_sparing.h"
#include "engine/execution/scheduler.h"
#include "proxy/session/portal_state.h"
#include "proxy/session/session_settings.h"

#define LAST_THREADS_NANOSECONDS (3 * NANOSECONDS_PER_SECOND)

enum {
    WARNING_LIMIT = 1000,
    /* Some planning threads must be left for the statements that would end the waits. */
    MOST_SLEEPING_PLANNERS = PLANNING_THREAD_LIMIT * 3 / 4,
    LEAST_WAKEFUL_PLANNERS = 2, /* where the system gives fewer threads than that */
    MOST_SLEEPING_WORKERS = 2000,
};

Portal *view_portal(const Call *call) {
    return CONTAINER_OF(call->environment->session, Portal, view);
}

const Settings *view_settings(Portal *portal, Arena *holder) {
    pthread_mutex_lock(&portal->session->lock);
    const Settings *settings = settings_create(
        holder, portal->view.notes.settings != NULL ? portal->view.notes.settings : portal->settings);
    pthread_mutex_unlock(&portal->session->lock);
    return settings;
}

static ViewNotes *view_lock_to_note(Portal *portal) {
    ViewNotes *notes = &portal->view.notes;
    environment_note_unrepeatable(&portal->context.environment); /* a kept result would do none of this */
    pthread_mutex_lock(&portal->session->lock);
    if (notes->arena == NULL) {
        notes->arena = arena_create();
        notes->settings = settings_create(notes->arena, portal->settings);
    }
    return notes;
}

/* Of the changes to one setting, the latest that is local and the latest that is not are all that matter, so
 * a call for each of many rows notes no more than two. */
void view_change_setting(Portal *portal, SettingChange change) {
    ViewNotes *notes = view_lock_to_note(portal);
    settings_put(notes->settings, change.id, change.value);
    Settings *holder = change.is_local ? &notes->local_values : &notes->lasting_values;
    settings_put(holder, change.id, change.value);
    size_t kept = 0;
    FOR_EACH (earlier, notes->changes) {
        if (earlier.id != change.id || earlier.is_local != change.is_local) {
            notes->changes.items[kept++] = earlier;
        }
    }
    notes->changes.count = kept;
    ARRAY_PUSH(notes->arena, &notes->changes, change);
    pthread_mutex_unlock(&portal->session->lock);
}

void view_warn(void *portal, const Error *warning) {
    ViewNotes *notes = view_lock_to_note(portal);
    if (notes->warnings.count < WARNING_LIMIT) {
        ARRAY_PUSH(notes->arena, &notes->warnings, arena_copy(notes->arena, warning, sizeof *warning));
    }
    pthread_mutex_unlock(&((Portal *)portal)->session->lock);
}

void view_release(ViewNotes *notes) {
    settings_copy(&notes->local_values, NULL);
    settings_copy(&notes->lasting_values, NULL);
    arena_destroy(notes->arena);
}

bool view_carry_out(Portal *portal, bool is_well, Error *error) {
    Session *session = portal->session;
    pthread_mutex_lock(&session->lock);
    ViewNotes noted = portal->view.notes;
    portal->view.notes = (ViewNotes){0};
    pthread_mutex_unlock(&session->lock);
    FOR_EACH (warning, noted.warnings) {
        session_notify(session, MESSAGE_LEVEL_WARNING, warning);
    }
    FOR_EACH (change, noted.changes) {
        is_well = is_well &&
                  (change.is_reset ? session_reset(session, change.id, change.is_local, error)
                                   : session_set(session, change.id, change.value, change.is_local, error));
    }
    view_release(&noted);
    return is_well;
}

/* Sleeping. */

bool sleeper_begin(Sleeper *sleeper, Portal *portal, const char *type, const char *event, Error *error) {
    Server *server = portal->session->server;
    bool holds_planner = !scheduler_owns_thread() || portal->is_run_to_end;
    _Atomic int *count = holds_planner ? &server->sleeping_planner_count : &server->sleeping_worker_count;
    int limit = holds_planner ? MOST_SLEEPING_PLANNERS : MOST_SLEEPING_WORKERS;
    if (++*count > limit) {
        --*count;
        FAIL(error, SQLSTATE_INSUFFICIENT_RESOURCES,
             "more than %d statements are sleeping or waiting for locks", limit);
    }
    *sleeper =
        (Sleeper){.portal = portal, .count = count, .listener = {.notify = sleeper_wake, .context = sleeper}};
    sem_init(&sleeper->signal, 0, 0);
    cancel_listen(portal->context.cancel, &sleeper->listener);
    activity_report_wait(&portal->session->activity, type, event);
    return true;
}

static MUST_USE bool sleeper_leaves_threads(const Sleeper *sleeper, Error *error) {
    Server *server = sleeper->portal->session->server;
    return sleeper->count != &server->sleeping_planner_count ||
           thread_pool_ensure(server->planners, (size_t)*sleeper->count + LEAST_WAKEFUL_PLANNERS, error);
}

/* Whether it was woken before the deadline. */
static bool sleeper_block(Sleeper *sleeper, int64_t deadline) {
    struct timespec until = {.tv_sec = deadline / NANOSECONDS_PER_SECOND,
                             .tv_nsec = deadline % NANOSECONDS_PER_SECOND};
    return sem_clockwait(&sleeper->signal, CLOCK_MONOTONIC, &until) == 0;
}

/* One that takes the last threads may be keeping out the statement that it waits for, so it gives up soon. */
bool sleeper_wait(Sleeper *sleeper, int64_t deadline, Error *error) {
    int64_t start = clock_nanoseconds();
    Error shortage;
    if (deadline - start <= LAST_THREADS_NANOSECONDS || sleeper_leaves_threads(sleeper, &shortage)) {
        sleeper_block(sleeper, deadline);
    } else if (!sleeper_block(sleeper, start + LAST_THREADS_NANOSECONDS) &&
               !sleeper_leaves_threads(sleeper, &shortage)) {
        error_add_prefix(&shortage, "too many statements are sleeping or waiting for locks");
        cancel_request(sleeper->portal->context.cancel, &shortage);
    }
    if (scheduler_owns_thread()) {
        sleeper->portal->view.slept_nanoseconds += clock_nanoseconds() - start;
    }
    return cancel_check(sleeper->portal->context.cancel, error);
}

void sleeper_wake(void *sleeper) {
    sem_post(&((Sleeper *)sleeper)->signal);
}

void sleeper_end(Sleeper *sleeper) {
    Session *session = sleeper->portal->session;
    activity_report_wait(&session->activity, NULL, NULL);
    cancel_unlisten(sleeper->portal->context.cancel, &sleeper->listener);
    sem_destroy(&sleeper->signal);
    --*sleeper->count;
}
