/* statement_functions.c: the functions about a session's own statements, cursors and transaction. */
#include <math.h>

#include "base/clock.h"
#include "engine/types/calendar.h"
#include "planner/parse/redact.h"
#include "proxy/session/cursor.h"
#include "proxy/session/functions.h"

Value value_from_statement(const char *text, Arena *arena) {
    return value_from_text(redact_text(text, arena), arena);
}

static bool current_query_kernel(const Call *call, Vector *result, Error *error) {
    return give_value(call, value_from_statement(view_portal(call)->text, call->scratch), result);
}

static bool list_cursors(const Call *call, const Value *arguments, RowSet *set, Error *error) {
    Session *session = view_portal(call)->session;
    pthread_mutex_lock(&session->lock);
    PortalList portals = session_list_portals(session, call->scratch);
    FOR_EACH (portal, portals) {
        CursorOptions options = portal->cursor == NULL ? (CursorOptions){0} : cursor_options(portal->cursor);
        const Value values[] = {
            value_from_text(portal->name, call->scratch),
            value_from_statement(portal->text, call->scratch),
            value_integer(options.is_holdable),
            value_integer(options.is_binary),
            value_integer(portal->cursor != NULL && cursor_is_scrollable(portal->cursor)),
            value_integer(portal->context.environment.statement_start),
        };
        listed_set_add(call, set, values);
    }
    pthread_mutex_unlock(&session->lock);
    return true;
}

static const SetMethods cursor_rows = {
    .columns = (const SetColumn[]){{"name", TYPE_TEXT},
                                   {"statement", TYPE_TEXT},
                                   {"is_holdable", TYPE_BOOLEAN},
                                   {"is_binary", TYPE_BOOLEAN},
                                   {"is_scrollable", TYPE_BOOLEAN},
                                   {"creation_time", TYPE_TIMESTAMPTZ},
                                   {0}},
    .open = list_cursors,
    .read = listed_set_read,
};

static Value list_types(TypeIdList types, Arena *arena) {
    Value *oids = NEW_ARRAY(arena, Value, types.count);
    for (size_t index = 0; index < types.count; index++) {
        oids[index] = value_integer(type_info(types.items[index])->oid);
    }
    ArrayShape shape = array_shape_list(types.count);
    return array_make(TYPE_REGTYPE, &shape, oids, arena);
}

/* Every run is planned for its own values, which is what PostgreSQL calls a custom plan. */
static bool list_one_prepared(void *value, void *context) {
    const Prepared *prepared = value;
    const SetListing *listing = context;
    Arena *arena = listing->call->scratch;
    if (*prepared->name == '\0') {
        return true;
    }
    const Value values[] = {
        value_from_text(prepared->name, arena),
        value_from_statement(prepared->text, arena),
        value_integer(prepared->prepare_time),
        list_types(prepared->parameters, arena),
        value_integer(prepared->is_from_sql),
        value_integer(prepared->parameters.count == 0 ? prepared->run_count : 0),
        value_integer(prepared->parameters.count == 0 ? 0 : prepared->run_count),
    };
    listed_set_add(listing->call, listing->set, values);
    return true;
}

static bool list_prepared(const Call *call, const Value *arguments, RowSet *set, Error *error) {
    Session *session = view_portal(call)->session;
    pthread_mutex_lock(&session->lock);
    map_retain(session->prepared, list_one_prepared, &(SetListing){.call = call, .set = set});
    pthread_mutex_unlock(&session->lock);
    return true;
}

static const SetMethods prepared_rows = {
    .columns = (const SetColumn[]){{"name", TYPE_TEXT},
                                   {"statement", TYPE_TEXT},
                                   {"prepare_time", TYPE_TIMESTAMPTZ},
                                   {"parameter_types", ARRAY_OF(TYPE_REGTYPE)},
                                   {"from_sql", TYPE_BOOLEAN},
                                   {"generic_plans", TYPE_BIGINT},
                                   {"custom_plans", TYPE_BIGINT},
                                   {0}},
    .open = list_prepared,
    .read = listed_set_read,
};

/* Sleeping. */

static bool sleep_for_seconds(const Call *call, double seconds, Value *result, Error *error) {
    const double longest_seconds = 1e9;
    *result = value_void();
    if (isnan(seconds) || seconds <= 0) {
        return true;
    }
    int64_t deadline =
        clock_nanoseconds() + (int64_t)(fmin(seconds, longest_seconds) * NANOSECONDS_PER_SECOND);
    Sleeper sleeper;
    TRY(sleeper_begin(&sleeper, view_portal(call), "Timeout", "PgSleep", error));
    bool is_well = true;
    while (is_well && clock_nanoseconds() < deadline) {
        is_well = sleeper_wait(&sleeper, deadline, error);
    }
    sleeper_end(&sleeper);
    return is_well;
}

static bool sleep_seconds(const Call *call, const Value *arguments, Value *result, Error *error) {
    return sleep_for_seconds(call, arguments[0].real, result, error);
}
DEFINE_VALUE_KERNEL(sleep_kernel, sleep_seconds)

static bool sleep_interval(const Call *call, const Value *arguments, Value *result, Error *error) {
    Interval interval = arguments[0].interval;
    double days = interval.days + (double)interval.months * DAYS_PER_MONTH;
    return sleep_for_seconds(call,
                             days * SECONDS_PER_DAY + (double)interval.microseconds / MICROSECONDS_PER_SECOND,
                             result, error);
}
DEFINE_VALUE_KERNEL(sleep_for_kernel, sleep_interval)

static bool sleep_until(const Call *call, const Value *arguments, Value *result, Error *error) {
    return sleep_for_seconds(call, (double)(arguments[0].integer - activity_now()) / MICROSECONDS_PER_SECOND,
                             result, error);
}
DEFINE_VALUE_KERNEL(sleep_until_kernel, sleep_until)

/* Transactions. */

static bool null_kernel(const Call *call, Vector *result, Error *error) {
    return give_value(call, value_null(), result);
}

static bool refuse_kernel(const Call *call, Vector *result, Error *error) {
    error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "%s is not supported", call->function->name);
    error_set_detail(error, "Transactions have no numbers, and their snapshots cannot be shared.");
    return false;
}

static const Function functions[] = {
    VOLATILE_FUNCTION("current_query", TYPE_TEXT, .kernel = current_query_kernel),
    SESSION_FUNCTION("pg_cursor", TYPE_RECORD, .set = &cursor_rows),
    SESSION_FUNCTION("pg_prepared_statement", TYPE_RECORD, .set = &prepared_rows),
    VOLATILE_FUNCTION("pg_sleep", TYPE_VOID, .arguments = {TYPE_DOUBLE}, .sleeps = true,
                      .kernel = sleep_kernel),
    VOLATILE_FUNCTION("pg_sleep_for", TYPE_VOID, .arguments = {TYPE_INTERVAL}, .sleeps = true,
                      .kernel = sleep_for_kernel),
    VOLATILE_FUNCTION("pg_sleep_until", TYPE_VOID, .arguments = {TYPE_TIMESTAMPTZ}, .sleeps = true,
                      .kernel = sleep_until_kernel),
    SESSION_FUNCTION("txid_current_if_assigned", TYPE_BIGINT, .kernel = null_kernel),
    VOLATILE_FUNCTION("txid_current", TYPE_BIGINT, .kernel = refuse_kernel),
    VOLATILE_FUNCTION("txid_current_snapshot", TYPE_TEXT, .kernel = refuse_kernel),
    VOLATILE_FUNCTION("pg_current_xact_id", TYPE_BIGINT, .kernel = refuse_kernel),
    VOLATILE_FUNCTION("pg_current_snapshot", TYPE_TEXT, .kernel = refuse_kernel),
    VOLATILE_FUNCTION("pg_export_snapshot", TYPE_TEXT, .kernel = refuse_kernel),
};

const FunctionTable statement_functions = FUNCTION_TABLE(functions);
