#include "proxy/session/accounting.h"

#include <stdatomic.h>

#include "base/clock_pair.h"
#include "base/utf8.h"
#include "engine/types/calendar.h"
#include "planner/parse/copy.h"
#include "planner/parse/fingerprint.h"
#include "planner/parse/redact.h"
#include "proxy/billing/billing.h"
#include "proxy/history/message.h"
#include "proxy/history/tags.h"
#include "proxy/session/portal_state.h"
#include "proxy/session/registry.h"

void session_label_next_statement(Session *session, StatementLabel *label) {
    session->ledger.next_label = label;
}

void session_stop_recording(Session *session) {
    session->ledger.is_unrecorded = true;
}

void session_attribute_to_job(Session *session, ObjectId job) {
    session->ledger.job = job;
}

/* The session's list. */

static void list(Portal *portal) {
    Session *session = portal->session;
    portal->accounting.is_open = true;
    pthread_mutex_lock(&session->activity.lock);
    LIST_INSERT_HEAD(&session->ledger.open, &portal->accounting, link);
    pthread_mutex_unlock(&session->activity.lock);
}

static void unlist(Portal *portal) {
    Session *session = portal->session;
    portal->accounting.is_open = false;
    if (session->ledger.uncommitted == portal) {
        session->ledger.uncommitted = NULL;
    }
    pthread_mutex_lock(&session->activity.lock);
    LIST_REMOVE(&portal->accounting, link);
    pthread_mutex_unlock(&session->activity.lock);
}

typedef struct Survey {
    JournalEmitter *emitter;
    Arena *scratch;
} Survey;

static void list_session(Session *session, void *context) {
    const Survey *survey = context;
    pthread_mutex_lock(&session->activity.lock);
    const Accounting *accounting;
    LIST_FOREACH (accounting, &session->ledger.open, link) {
        if (!session->ledger.is_unrecorded) {
            query_history_emit_active(survey->emitter, &accounting->entry, accounting->stage,
                                      session->key.process_id, survey->scratch);
        }
    }
    pthread_mutex_unlock(&session->activity.lock);
    arena_reset(survey->scratch);
}

void accounting_list_active(void *context, JournalEmitter *emitter) {
    const Server *server = context;
    Survey survey = {emitter, arena_create()};
    registry_visit_all(server->registry, list_session, &survey);
    arena_destroy(survey.scratch);
}

/* Stages. */

static int64_t *find_duration(Durations *durations, StatementStage stage) {
    switch (stage) {
    case STAGE_PLANNING:
        return &durations->planning;
    case STAGE_STARTING:
        return &durations->starting;
    case STAGE_QUEUED:
        return &durations->queueing;
    case STAGE_RUNNING:
        return &durations->execution;
    default:
        return &durations->fetch;
    }
}

void accounting_enter(Portal *portal, StatementStage stage) {
    Accounting *accounting = &portal->accounting;
    if (!accounting->is_open) {
        return;
    }
    int64_t now = clock_nanoseconds();
    *find_duration(&portal->account.durations, accounting->stage) += now - accounting->stage_start;
    accounting->stage_start = now;
    atomic_store_explicit(&accounting->stage, stage, memory_order_release);
    if (accounting->label != NULL) {
        accounting->label->stage = stage;
    }
}

/* While the client had no room for rows, the execution stood still. */
static void count_stalls(Portal *portal) {
    Durations *durations = &portal->account.durations;
    int64_t stalled = portal->stream != NULL ? stream_take_stalled_nanoseconds(portal->stream) : 0;
    durations->execution -= stalled;
    durations->fetch += stalled;
}

/* Opening. */

void accounting_note_arrival(Session *session) {
    session->ledger.arrival = clock_nanoseconds();
}

/* What the session alone can tell. */
static void begin(Session *session, const Settings *settings, Arena *arena, Account *account,
                  Accounting *accounting) {
    Ledger *ledger = &session->ledger;
    ClockPair clocks = clock_read_pair();
    int64_t clock = clocks.nanoseconds, now = clocks.unix_microseconds + UNIX_EPOCH_TIMESTAMP;
    StatementLabel *label = ledger->next_label;
    accounting->label = label;
    accounting->stage_start = ledger->arrival != 0 ? ledger->arrival : clock;
    ledger->next_label = NULL;
    ledger->arrival = 0;
    ledger->entropy += STATEMENT_ID_STRIDE;

    if (label != NULL) {
        account->id = label->id;
        account->start = statement_id_time(&label->id);
        accounting->stage_start = clock - GREATER(now - account->start, 0) * 1000;
    } else {
        account->start = now - (clock - accounting->stage_start) / 1000;
        account->id = statement_id_make(account->start, ledger->entropy);
    }
    account->tags = tags_of_settings(settings, arena);
    for (size_t at = 0; label != NULL && at < label->tags.count; at++) {
        tags_put(&account->tags, label->tags.items[at], arena);
    }
    accounting->entry = history_entry_begin(account, settings);
    accounting->entry.session_id = session->id;
    accounting->entry.job = ledger->job;
}

void accounting_open(Portal *portal) {
    Session *session = portal->session;
    Account *account = &portal->account;
    if (portal->prepared != NULL && !portal->is_just_described && !portal->is_describing) {
        session->ledger.arrival = 0; /* it was parsed some other time */
    }
    begin(session, portal->settings, portal->arena, account, &portal->accounting);
    account->user = portal->request.user;
    account->user_name = portal->context.environment.user;
    if (portal->statement == NULL) {
        return;
    }
    account->shape = known_text_shape(portal->known, portal->statement);
    portal->accounting.entry.action = portal_action(portal);
    const StatementLabel *label = portal->accounting.label;
    portal->accounting.entry.text = label != NULL && label->text != NULL
                                        ? journal_text(label->text)
                                        : portal_redacted_text(portal, TEXT_WITH_COMMENTS);
    list(portal);
}

void accounting_open_inner(Portal *portal, const Portal *outer) {
    portal->account = outer->account;
}

void accounting_note_warehouse(Portal *portal, const Object *warehouse) {
    pthread_mutex_lock(&portal->session->activity.lock);
    portal->account.warehouse = warehouse;
    pthread_mutex_unlock(&portal->session->activity.lock);
}

void accounting_follow_execute(Portal *portal) {
    if (!portal->accounting.is_open || portal->statement == NULL) {
        return;
    }
    const char *action = portal_action(portal);
    JournalField text = portal_redacted_text(portal, TEXT_WITH_COMMENTS);
    pthread_mutex_lock(&portal->session->activity.lock);
    portal->account.shape = known_text_shape(portal->known, portal->statement);
    portal->accounting.entry.action = action;
    portal->accounting.entry.text = text;
    pthread_mutex_unlock(&portal->session->activity.lock);
}

/* The cursor outlives the DECLARE, so it may borrow nothing from that. */
void accounting_hand_over(Portal *declaration, Portal *cursor) {
    const Accounting *given = &declaration->accounting;
    Account *account = &cursor->account;
    accounting_enter(declaration, STAGE_ENDED);
    begin(cursor->session, cursor->settings, cursor->arena, &(Account){0}, &cursor->accounting);
    account->user_name = cursor->context.environment.user;
    account->tags = (OptionList){0};
    FOR_EACH (tag, declaration->account.tags) {
        tags_put(&account->tags, tag, cursor->arena);
    }
    account->durations = (Durations){.planning = declaration->account.durations.planning +
                                                 declaration->account.durations.execution};
    cursor->accounting.entry.account = account;
    cursor->accounting.entry.action = given->entry.action;
    cursor->accounting.entry.text = portal_redacted_text(cursor, TEXT_WITH_COMMENTS);
    cursor->accounting.stage = STAGE_FETCHING;
    list(cursor);
    accounting_waive(declaration);
}

/* Closing. */

void accounting_waive(Portal *portal) {
    if (portal->accounting.is_open) {
        accounting_enter(portal, STAGE_ENDED);
        unlist(portal);
    }
}

static bool has_parameters(const Portal *portal) {
    return portal->prepared != NULL && portal->prepared->parameters.count > 0;
}

/* An error that points into a statement, and one about a setting, quote no more than its text has. */
static bool may_quote_values(const Portal *portal, const Error *failure) {
    JournalField text = portal->accounting.entry.text;
    bool is_setting = portal->statement != NULL && (portal->statement->kind == STATEMENT_SET ||
                                                    portal->statement->kind == STATEMENT_ALTER_SYSTEM);
    return (failure->position == 0 && !is_setting) || has_parameters(portal) ||
           memmem(text.bytes, text.length, REDACTION_MARKER, strlen(REDACTION_MARKER)) != NULL;
}

static const char *word_failure(const Portal *portal, const Error *failure) {
    Error told = *failure;
    authorize_conceal_connection(portal->request.snapshot, NO_OBJECT, &told);
    JournalField text = portal->accounting.entry.text;
    bool has_met_values = has_parameters(portal) || portal->profiling.executions.count > 0;
    const char *cut =
        has_met_values ? message_without_lookup(&told, text.bytes, text.length, portal->arena) : NULL;
    if (cut != NULL) {
        return cut;
    }
    return may_quote_values(portal, failure) ? message_without_values(&told, false, portal->arena)
                                             : arena_copy_string(portal->arena, told.message);
}

static void record(Portal *portal, const Error *failure) {
    HistoryEnding ending = {0};
    if (failure != NULL) {
        ending = (HistoryEnding){.sqlstate = failure->sqlstate, .message = word_failure(portal, failure)};
    }
    if (portal->prepared != NULL) {
        ending.parameters = portal->prepared->parameters.items;
        ending.parameter_count = portal->prepared->parameters.count;
    }
    query_history_record(portal->session->server->history, &portal->accounting.entry, &ending, portal->arena);
}

static bool sends_rows(const Portal *portal) {
    const Statement *statement = portal->statement;
    return portal->shape.has_rows || (statement != NULL && statement->kind == STATEMENT_COPY &&
                                      !statement->copy->is_from && statement->copy->path == NULL);
}

/* The warning follows the charge, so that even a statement which goes from far below a limit to past it is
 * told before the next is refused. */
static void charge(Session *session, const Account *account) {
    Billing *billing = session->server->billing;
    billing_charge(billing, account);
    Error warning;
    if (account->outcome == OUTCOME_FINISHED && billing_processed_bytes(account) > 0 &&
        billing_warn(billing, &session->heard_warning, &warning)) {
        session_notify(session, MESSAGE_LEVEL_WARNING, &warning);
    }
}

/* It is recorded before it is unlisted, so that whoever looks at the list and then the history misses none.
 */
void accounting_close(Portal *portal, const Error *failure) {
    if (!portal->accounting.is_open) {
        return;
    }
    Account *account = &portal->account;
    accounting_enter(portal, STAGE_ENDED);
    count_stalls(portal);
    profiling_end(portal);
    account->durations.work = GREATER(account->durations.work - portal->view.slept_nanoseconds, 0);
    account->outcome = failure != NULL ? outcome_of_failure(failure) : OUTCOME_FINISHED;
    account->figures.produced_rows = sends_rows(portal) ? portal->total_rows : 0;
    account->figures.produced_bytes = portal->stream != NULL ? stream_sent_bytes(portal->stream) : 0;
    if (!portal->session->ledger.is_unrecorded) {
        record(portal, failure);
    }
    unlist(portal);
    if (account->warehouse != NULL) {
        charge(portal->session, account);
    }
}

void accounting_note_sync(Session *session, const Error *failure) {
    if (session->ledger.uncommitted != NULL) {
        accounting_close(session->ledger.uncommitted, failure);
    }
}

static bool leaves_work_to_commit(const Portal *portal) {
    TRY(portal->accounting.is_open && portal->statement != NULL &&
        portal->session->transaction.state == TRANSACTION_IMPLICIT);
    StatementKind kind = portal->statement->kind;
    return kind == STATEMENT_WRITE || kind == STATEMENT_COMMAND || kind == STATEMENT_COPY ||
           kind == STATEMENT_EXPLAIN;
}

/* A statement has not ended until it is known whether its implicit transaction commits. A script sees to that
 * itself. */
void accounting_end_run(Portal *portal, Progress progress, const Error *error) {
    Session *session = portal->session;
    if (progress == PROGRESS_SUSPENDED) {
        accounting_enter(portal, STAGE_FETCHING);
    } else if (progress == PROGRESS_FAILED) {
        accounting_close(portal, error);
    } else if (portal != session->script.portal && leaves_work_to_commit(portal)) {
        accounting_note_sync(session, NULL);
        session->ledger.uncommitted = portal;
    } else if (portal != session->script.portal) {
        accounting_close(portal, NULL);
    }
}

void accounting_abandon(Portal *portal) {
    static const Error session_ended = {.sqlstate = SQLSTATE_QUERY_CANCELED,
                                        .message = "the session ended before the statement did"};
    static const Error undone = {.sqlstate = SQLSTATE_QUERY_CANCELED,
                                 .message = "the portal could not be run any further"};
    if (portal->state == PORTAL_READY && portal->cursor == NULL) {
        accounting_waive(portal); /* it was only described */
    } else {
        accounting_close(portal, portal->session->ledger.is_closing ? &session_ended
                                 : portal->state == PORTAL_FAILED   ? &undone
                                                                    : NULL);
    }
}

void accounting_record_unparsed(Session *session, const char *text, const Error *failure) {
    Arena *scratch = arena_create();
    const Settings *settings = session_settings(session);
    Account account = {.outcome = OUTCOME_FAILED};
    Accounting accounting = {0};
    begin(session, settings, scratch, &account, &accounting);
    account.durations.planning = clock_nanoseconds() - accounting.stage_start;
    size_t length = utf8_clip(text, strnlen(text, HISTORY_TEXT_LIMIT_BYTES + 1), HISTORY_TEXT_LIMIT_BYTES);
    accounting.entry.text = journal_text(redact_raw_text(text, length, scratch));
    account.shape = fingerprint_text(accounting.entry.text.bytes);
    if (!session->ledger.is_unrecorded) {
        HistoryEnding ending = {.sqlstate = failure->sqlstate, .message = failure->message};
        query_history_record(session->server->history, &accounting.entry, &ending, scratch);
    }
    if (accounting.label != NULL) {
        accounting.label->stage = STAGE_ENDED;
    }
    arena_destroy(scratch);
}
