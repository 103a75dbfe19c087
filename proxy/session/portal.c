/* portal.c: a portal's making and its end, and what can be asked of it. */
#include "base/arena_meter.h"
#include "connectors/writing/transaction.h"
#include "engine/types/digits.h"
#include "proxy/session/portal_steps.h"
#include "proxy/session/session_settings.h"
#include "proxy/session/shape.h"
#include "proxy/session/surroundings.h"

static bool refused_bind(Portal *portal, Error *error) {
    *error = *portal->statement->refusal;
    return false;
}

static bool empty_start(Portal *portal, Error *error) {
    return portal_stream_text(portal, (TextRows){0}, error);
}

const PortalMethods *portal_find_methods(const Statement *statement) {
    static const PortalMethods empty_methods = {.start = empty_start};
    static const PortalMethods refused_methods = {.bind = refused_bind};
    if (statement == NULL) {
        return &empty_methods;
    }
    if (upkeep_takes(statement)) {
        return &upkeep_methods;
    }
    switch (statement->kind) {
    case STATEMENT_QUERY:
        return &query_methods;
    case STATEMENT_EXPLAIN:
        return &explain_methods;
    case STATEMENT_WRITE:
        return &write_methods;
    case STATEMENT_COPY:
        return &copy_methods;
    case STATEMENT_SET:
    case STATEMENT_RESET:
        return &set_methods;
    case STATEMENT_SHOW:
        return &show_methods;
    case STATEMENT_ALTER_SYSTEM:
        return &alter_system_methods;
    case STATEMENT_DECLARE:
        return &declare_methods;
    case STATEMENT_FETCH:
        return &fetch_methods;
    case STATEMENT_CLOSE:
        return &close_methods;
    case STATEMENT_PREPARE:
        return &prepare_methods;
    case STATEMENT_REFUSED:
        return &refused_methods;
    default:
        return &utility_methods;
    }
}

bool portal_check_transaction(const Portal *portal, Error *error) {
    const Statement *statement = portal->statement;
    if (portal->session->transaction.state == TRANSACTION_FAILED && statement != NULL &&
        statement->kind != STATEMENT_COMMIT && statement->kind != STATEMENT_ROLLBACK &&
        statement->kind != STATEMENT_ROLLBACK_TO) {
        FAIL(error, SQLSTATE_IN_FAILED_SQL_TRANSACTION,
             "current transaction is aborted, commands ignored until end of transaction block");
    }
    return true;
}

bool portal_check_writable(const Portal *portal, const char *tag, Error *error) {
    if (settings_is_on(session_settings(portal->session), SETTING_TRANSACTION_READ_ONLY)) {
        FAIL(error, SQLSTATE_READ_ONLY_SQL_TRANSACTION, "cannot execute %s in a read-only transaction", tag);
    }
    return mirror_check_write(portal->session, tag, error);
}

bool portal_is_administrator(const Portal *portal) {
    Error ignored;
    return authorize(portal->request.snapshot, portal->request.user, PRIVILEGE_ADMINISTER, NULL, &ignored);
}

static bool may_remove_rows(StatementKind kind) {
    return kind == STATEMENT_WRITE || kind == STATEMENT_COMMAND || kind == STATEMENT_EXPLAIN ||
           kind == STATEMENT_EXECUTE;
}

Portal *portal_create(Session *session, const Statement *statement, Prepared *prepared) {
    Transaction *transaction = &session->transaction;
    int64_t now = activity_now();
    if (transaction->state == TRANSACTION_NONE) {
        session_follow_system(session);
        transaction_enter(transaction, now);
    }
    Arena *arena = arena_create();
    arena_meter(arena, session->server->budget);
    Portal *portal = NEW(arena, Portal);
    portal->is_just_described = prepared != NULL && prepared == session->just_described;
    session->just_described = NULL;
    portal->arena = arena;
    portal->query_arena = arena_create_beside(arena);
    portal->session = session;
    portal->receiver = session->receiver;
    portal->methods = portal_find_methods(statement);
    portal->statement = statement;
    portal->prepared = prepared;
    portal->text = prepared != NULL ? prepared->text : session->script.text;
    portal->known = prepared != NULL ? prepared->known : session->script.known;
    portal->number = transaction->portal_count++;
    if (prepared != NULL) {
        prepared_hold(prepared, arena);
    }
    if (statement != NULL && may_remove_rows(statement->kind)) {
        portal->claim = lake_transaction_claim(transaction->lake, arena);
    }
    surroundings_fill(portal, now);
    return portal;
}

void portal_add_field(Portal *portal, Field field) {
    field.name = arena_copy_string(portal->arena, field.name);
    portal->shape.has_rows = true;
    ARRAY_PUSH(portal->arena, &portal->shape.fields, field);
}

void portal_add_text_field(Portal *portal, const char *name) {
    portal_add_field(portal, (Field){.name = name, .type = type_plain(TYPE_TEXT)});
}

bool portal_check_shape(const ResultShape *promised, const ResultShape *shape, Error *error) {
    if (!shape_is_same(promised, shape)) {
        error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "cached plan must not change result type");
        error->routine = "RevalidateCachedQuery";
        return false;
    }
    return true;
}

void portal_release_query(Portal *portal) {
    static const Error closed = {.sqlstate = SQLSTATE_QUERY_CANCELED, .message = "the portal was closed"};
    if (portal->is_execution_running) {
        cancel_request(portal->context.cancel, &closed);
        stream_await_finish(portal->stream);
    }
    arena_destroy(portal->query_arena);
    portal->query_arena = NULL;
    portal->query = NULL;
    portal->execution = NULL;
    portal->is_execution_running = false;
}

void portal_discard_plan(Portal *portal) {
    portal->is_execution_running = false;
    session_watch(portal->session, (Waker){0});
    Arena *next = arena_create_beside(portal->arena);
    epoch_hold(portal->lake_view.epoch, next);
    portal_release_query(portal);
    portal->query_arena = next;
    surroundings_create_access(portal);
}

void portal_fail(Portal *portal) {
    portal->state = PORTAL_FAILED;
    portal_release_query(portal);
}

void portal_close(Portal *portal) {
    portal_release_query(portal);
    seating_leave(portal, PROGRESS_FAILED);
    accounting_abandon(portal);
    view_release(&portal->view.notes);
    arena_destroy(portal->arena);
}

static bool is_other(const Portal *portal, const void *kept) {
    return portal != kept;
}

void portal_close_others(Portal *portal) {
    session_close_portals(portal->session, is_other, portal);
}

const ResultShape *portal_shape(const Portal *portal) {
    return &portal->shape;
}

const char *portal_text(const Portal *portal) {
    return portal->text;
}

const char *portal_tag(Portal *portal) {
    if (!portal->tag_counts_rows) {
        return portal->tag;
    }
    size_t length = strlen(portal->tag);
    size_t digit_count = (size_t)digits_count(portal->row_count);
    char *tag = arena_alloc(portal->arena, length + digit_count + sizeof " ");
    *(char *)mempcpy(tag, portal->tag, length) = ' ';
    digits_write(portal->row_count, digit_count, tag + length + 1);
    return tag;
}

MergeCounts portal_merge_counts(const Portal *portal) {
    return portal->merged;
}

bool portal_is_stale(const Portal *portal) {
    const Transaction *transaction = &portal->session->transaction;
    return !portal->is_held && portal->number >= transaction->ended_portals_start &&
           portal->number < transaction->ended_portals_end;
}
