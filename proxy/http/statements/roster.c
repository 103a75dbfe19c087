#include "proxy/http/statements/roster.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/spill_file.h"
#include "base/thread_sparing.h"

#define SWEEP_NANOSECONDS (10 * NANOSECONDS_PER_SECOND)

enum {
    PLACE_LIMIT = 20000,
    PLACE_BYTES = 4096,        /* a statement takes one place, and another for each so much of its schema */
    REMEMBERED_LIFETIMES = 12, /* how much longer than its result a statement is known */
};

typedef TAILQ_HEAD(SubmissionList, Submission) SubmissionList;

/* What one user has on the roster, of statements that have ended. */
typedef struct Holding {
    SubmissionList ended; /* oldest first */
    size_t place_count;
    uint64_t disk_bytes;
    LIST_ENTRY(Holding) in_roster;
    ObjectId owner;
} Holding;

struct Submission {
    Situation situation; /* it owns the result, and the one allocation of the two texts */
    Arrival arrival;     /* zero once it has ended; `call` is NULL once that has been answered */
    int64_t wait_end;    /* or INT64_MAX */
    int64_t forgotten_at;
    size_t place_count;
    uint64_t disk_bytes;             /* that its result counts as */
    TAILQ_ENTRY(Submission) in_list; /* of those that run, and later of its holding */
};

struct Roster {
    RosterReply *reply;
    uint64_t disk_allowance;
    uint64_t least_file_bytes; /* a smaller file counts as this, which bounds their descriptors */
    pthread_t keeper;

    pthread_mutex_t lock; /* over all that follows, and the submissions */
    pthread_cond_t has_changed;
    Map *by_id;
    SubmissionList running;
    LIST_HEAD(, Holding) holdings;
    size_t place_count;
    uint64_t disk_bytes;
    int64_t next_round; /* of the keeper */
    bool is_stopping;
    bool is_closing;
};

/* Closing a large file takes time, so results are let go of by an arena, once the lock has been released. */
static void roster_unlock(Roster *roster, Arena *leftovers) {
    pthread_mutex_unlock(&roster->lock);
    arena_destroy(leftovers);
}

static Situation take_situation(const Submission *submission, Arena *arena) {
    Situation situation = submission->situation;
    if (submission->arrival.label != NULL && submission->arrival.label->stage >= STAGE_RUNNING) {
        situation.state = SUBMISSION_RUNNING;
    }
    if (situation.sqlstate != NULL) {
        situation.sqlstate = arena_copy_string(arena, situation.sqlstate);
        situation.message = arena_copy_string(arena, situation.message);
    }
    if (situation.result != NULL) {
        rowset_hold(situation.result, arena);
    }
    return situation;
}

/* Keeping and forgetting. */

static Holding *find_holding(Roster *roster, ObjectId owner) {
    Holding *holding = LIST_FIRST(&roster->holdings);
    while (holding != NULL && holding->owner != owner) {
        holding = LIST_NEXT(holding, in_roster);
    }
    if (holding == NULL) {
        holding = memory_alloc(sizeof *holding);
        holding->owner = owner;
        TAILQ_INIT(&holding->ended);
        LIST_INSERT_HEAD(&roster->holdings, holding, in_roster);
    }
    return holding;
}

static void close_result(Roster *roster, Holding *holding, Submission *submission, Arena *leftovers) {
    Situation *situation = &submission->situation;
    if (situation->result != NULL) {
        holding->disk_bytes -= submission->disk_bytes;
        roster->disk_bytes -= submission->disk_bytes;
        rowset_hold(situation->result, leftovers);
        rowset_release(situation->result);
        submission->disk_bytes = 0;
        situation->result = NULL;
        situation->state = SUBMISSION_CLOSED;
    }
}

static void forget(Roster *roster, Holding *holding, Submission *submission, Arena *leftovers) {
    const char *id = submission->situation.id.text;
    close_result(roster, holding, submission, leftovers);
    map_remove(roster->by_id, id, strlen(id));
    TAILQ_REMOVE(&holding->ended, submission, in_list);
    holding->place_count -= submission->place_count;
    roster->place_count -= submission->place_count;
    free((char *)submission->situation.sqlstate);
    free(submission);
}

static Holding *find_largest_holding(Roster *roster, bool is_by_bytes) {
    Holding *largest = LIST_FIRST(&roster->holdings);
    for (Holding *holding = largest; holding != NULL; holding = LIST_NEXT(holding, in_roster)) {
        if (is_by_bytes ? holding->disk_bytes > largest->disk_bytes
                        : holding->place_count > largest->place_count) {
            largest = holding;
        }
    }
    return largest;
}

/* The newest is spared, however large it is. */
static void make_room(Roster *roster, const Submission *newest, Arena *leftovers) {
    if (roster->place_count > PLACE_LIMIT) {
        Holding *holding = find_largest_holding(roster, false);
        for (Submission *oldest = TAILQ_FIRST(&holding->ended), *next;
             oldest != NULL && oldest != newest && roster->place_count > PLACE_LIMIT; oldest = next) {
            next = TAILQ_NEXT(oldest, in_list);
            forget(roster, holding, oldest, leftovers);
        }
    }
    while (newest->disk_bytes > 0 && roster->disk_bytes > roster->disk_allowance) {
        Holding *holding = find_largest_holding(roster, true);
        Submission *oldest = TAILQ_FIRST(&holding->ended);
        while (oldest->disk_bytes == 0) {
            oldest = TAILQ_NEXT(oldest, in_list);
        }
        if (oldest == newest) {
            return;
        }
        close_result(roster, holding, oldest, leftovers);
    }
}

static void file_as_ended(Roster *roster, Submission *submission) {
    submission->place_count = 1;
    if (submission->situation.result != NULL) {
        const Manifest *manifest = rowset_manifest(submission->situation.result);
        submission->place_count += strlen(manifest->schema) / PLACE_BYTES;
        submission->disk_bytes =
            manifest->is_spilled ? GREATER(manifest->byte_count, roster->least_file_bytes) : 0;
    }
    Holding *holding = find_holding(roster, submission->situation.owner);
    TAILQ_REMOVE(&roster->running, submission, in_list);
    TAILQ_INSERT_TAIL(&holding->ended, submission, in_list);
    holding->place_count += submission->place_count;
    roster->place_count += submission->place_count;
    holding->disk_bytes += submission->disk_bytes;
    roster->disk_bytes += submission->disk_bytes;
}

static void sweep(Roster *roster, int64_t now, Arena *leftovers) {
    for (Holding *holding = LIST_FIRST(&roster->holdings), *later; holding != NULL; holding = later) {
        later = LIST_NEXT(holding, in_roster);
        for (Submission *kept = TAILQ_FIRST(&holding->ended), *next; kept != NULL; kept = next) {
            next = TAILQ_NEXT(kept, in_list);
            if (kept->forgotten_at <= now) {
                forget(roster, holding, kept, leftovers);
            } else if (kept->situation.expires_at <= now) {
                close_result(roster, holding, kept, leftovers);
            }
        }
        if (TAILQ_EMPTY(&holding->ended)) {
            LIST_REMOVE(holding, in_roster);
            free(holding);
        }
    }
}

/* Waits. */

/* A call that asked for a cancel waits on, so that it is told what really became of the statement. */
static void end_wait(Roster *roster, Submission *submission) {
    static const Error waited_out = {.sqlstate = SQLSTATE_QUERY_CANCELED,
                                     .message = "canceling statement because wait_timeout has passed"};
    Arrival *arrival = &submission->arrival;
    submission->wait_end = INT64_MAX;
    if (arrival->cancels_after_wait && arrival->wait_seconds > 0) {
        cancel_request(arrival->cancel, &waited_out);
        return;
    }
    Situation situation = take_situation(submission, arrival->call->arena);
    roster->reply(arrival->call, &situation);
    arrival->call = NULL;
}

static void end_due_waits(Roster *roster, int64_t now) {
    for (Submission *live = TAILQ_FIRST(&roster->running); live != NULL; live = TAILQ_NEXT(live, in_list)) {
        if (live->wait_end <= now) {
            end_wait(roster, live);
        }
        roster->next_round = LESSER(roster->next_round, live->wait_end);
    }
}

static void keep(void *context) {
    Roster *roster = context;
    int64_t next_sweep = 0;
    pthread_mutex_lock(&roster->lock);
    while (!roster->is_closing) {
        int64_t now = clock_nanoseconds();
        if (next_sweep <= now) {
            Arena *leftovers = arena_create();
            sweep(roster, now, leftovers);
            roster_unlock(roster, leftovers);
            pthread_mutex_lock(&roster->lock);
            next_sweep = now + SWEEP_NANOSECONDS;
            continue;
        }
        roster->next_round = next_sweep;
        end_due_waits(roster, now);
        clock_wait_until(&roster->has_changed, &roster->lock, roster->next_round);
    }
    pthread_mutex_unlock(&roster->lock);
}

/* The roster's life. */

static void roster_close(void *resource) {
    Roster *roster = resource;
    Arena *leftovers = arena_create();
    pthread_mutex_lock(&roster->lock);
    roster->is_closing = true;
    pthread_cond_broadcast(&roster->has_changed);
    sweep(roster, INT64_MAX, leftovers);
    roster_unlock(roster, leftovers);
    pthread_join(roster->keeper, NULL);
}

Roster *roster_open(Server *server, RosterReply *reply, Arena *owner, Error *error) {
    Roster *roster = NEW(owner, Roster);
    *roster = (Roster){.reply = reply,
                       .disk_allowance = spill_space_limit_bytes(server->spill_space) / 2,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .has_changed = PTHREAD_COND_INITIALIZER,
                       .by_id = map_create(owner)};
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    roster->least_file_bytes = roster->disk_allowance / GREATER(descriptors.rlim_cur / 4, 1);
    TAILQ_INIT(&roster->running);
    TRY(thread_start_light(&roster->keeper, "results", keep, roster, error));
    arena_add_cleanup(owner, roster_close, roster);
    return roster;
}

void roster_stop(Roster *roster) {
    pthread_mutex_lock(&roster->lock);
    roster->is_stopping = true;
    for (Submission *live = TAILQ_FIRST(&roster->running); live != NULL; live = TAILQ_NEXT(live, in_list)) {
        cancel_request(live->arrival.cancel, &api_server_is_stopping);
    }
    while (!TAILQ_EMPTY(&roster->running)) {
        pthread_cond_wait(&roster->has_changed, &roster->lock);
    }
    pthread_mutex_unlock(&roster->lock);
}

/* A statement's life. */

static Submission *admit(Roster *roster, Arrival arrival) {
    Submission *submission = memory_alloc(sizeof *submission);
    submission->situation =
        (Situation){.id = arrival.label->id, .owner = arrival.call->identity.credential.user};
    submission->arrival = arrival;
    submission->wait_end = clock_nanoseconds() + arrival.wait_seconds * NANOSECONDS_PER_SECOND;
    map_put(roster->by_id, arrival.label->id.text, strlen(arrival.label->id.text), submission);
    TAILQ_INSERT_TAIL(&roster->running, submission, in_list);
    if (arrival.wait_seconds == 0) {
        end_wait(roster, submission);
    } else if (submission->wait_end < roster->next_round) {
        roster->next_round = submission->wait_end;
        pthread_cond_broadcast(&roster->has_changed);
    }
    return submission;
}

Submission *roster_add(Roster *roster, Arrival arrival, Error *error) {
    pthread_mutex_lock(&roster->lock);
    Submission *submission = roster->is_stopping ? NULL : admit(roster, arrival);
    pthread_mutex_unlock(&roster->lock);
    if (submission == NULL) {
        *error = api_server_is_stopping;
    }
    return submission;
}

/* A statement timeout is a failure, since nobody chose to end this statement. */
static void note_failure(Situation *situation, const Error *failure, Arena *scratch) {
    const char *message = api_error_message(failure, scratch);
    char *texts = memory_alloc(sizeof failure->sqlstate + strlen(message) + 1);
    situation->sqlstate = memcpy(texts, failure->sqlstate, sizeof failure->sqlstate);
    situation->message = memcpy(texts + sizeof failure->sqlstate, message, strlen(message));
    bool is_canceled =
        error_has_code(failure, SQLSTATE_ADMIN_SHUTDOWN) ||
        (error_has_code(failure, SQLSTATE_QUERY_CANCELED) && strstr(message, "statement timeout") == NULL);
    situation->state = is_canceled ? SUBMISSION_CANCELED : SUBMISSION_FAILED;
}

void roster_end(Roster *roster, Submission *submission, const Error *failure, Rowset *result,
                int64_t lifetime) {
    Arena *leftovers = arena_create();
    int64_t now = clock_nanoseconds();
    pthread_mutex_lock(&roster->lock);
    Situation *situation = &submission->situation;
    situation->state = SUBMISSION_SUCCEEDED;
    situation->result = result;
    situation->expires_at = now + lifetime;
    if (failure != NULL) {
        note_failure(situation, failure, leftovers);
    }
    ApiCall *call = submission->arrival.call;
    submission->arrival = (Arrival){0};
    submission->forgotten_at = now + REMEMBERED_LIFETIMES * lifetime;
    Situation told = call != NULL ? take_situation(submission, call->arena) : (Situation){0};
    file_as_ended(roster, submission);
    make_room(roster, submission, leftovers);

    /* Once the lock is released, only a call that still waits keeps a stopping server from freeing the rest.
     */
    RosterReply *reply = roster->reply;
    if (roster->is_stopping) {
        arena_reset(leftovers);
        pthread_cond_broadcast(&roster->has_changed);
    }
    roster_unlock(roster, leftovers);
    if (call != NULL) {
        reply(call, &told);
    }
}

/* Questions. */

static MUST_USE Submission *find(Roster *roster, const char *id, ObjectId user, Error *error) {
    Submission *submission = map_get(roster->by_id, id, strlen(id));
    if (submission == NULL || (user != NO_OBJECT && user != submission->situation.owner)) {
        FAIL(error, SQLSTATE_UNDEFINED_OBJECT, "statement \"%s\" does not exist", id);
    }
    return submission;
}

bool roster_look(Roster *roster, const char *id, ObjectId user, Arena *arena, Situation *situation,
                 Error *error) {
    pthread_mutex_lock(&roster->lock);
    Submission *submission = find(roster, id, user, error);
    if (submission != NULL) {
        if (submission->situation.result != NULL && submission->situation.expires_at <= clock_nanoseconds()) {
            close_result(roster, find_holding(roster, submission->situation.owner), submission, arena);
        }
        *situation = take_situation(submission, arena);
    }
    pthread_mutex_unlock(&roster->lock);
    return submission != NULL;
}

bool roster_cancel(Roster *roster, const char *id, ObjectId user, Error *error) {
    pthread_mutex_lock(&roster->lock);
    Submission *submission = find(roster, id, user, error);
    if (submission != NULL && submission->arrival.cancel != NULL) {
        cancel_request(submission->arrival.cancel, &session_canceled_by_user);
    }
    pthread_mutex_unlock(&roster->lock);
    return submission != NULL;
}
