/* The current time, time zones, and the names of units. */
#include "engine/functions/time/datetime.h"

#include <ctype.h>

#include "base/ascii.h"
#include "base/clock.h"
#include "base/lookup.h"
#include "engine/types/present.h"
#include "engine/types/timetz.h"

bool datetime_is_within(const Call *call, Vector *vector, Bounds limits) {
    if (!bounds_contain(limits, vector->bounds)) {
        vector->bounds = vector_measure(vector, call->live, call->scratch);
    }
    return bounds_contain(limits, vector->bounds);
}

static const char *lower_case(const StringView *text, Arena *arena) {
    char *copy = arena_copy_text(arena, string_data(text), text->length);
    for (char *letter = copy; *letter != '\0'; letter++) {
        *letter = (char)tolower((unsigned char)*letter);
    }
    return copy;
}

static MUST_USE bool find_unit(const Call *call, const StringView *name, uint32_t supported, int16_t *unit,
                               Error *error) {
    const char *word = lower_case(name, call->scratch);
    const char *type_name =
        type_info(call->arguments[type_is_integer(call->arguments[1].type.id) ? 2 : 1].type.id)->sql_name;
    *unit = (int16_t)datetime_find_unit(word);
    /* Only extract, which always supports the epoch, has heard of the fields from "dow" on. */
    if (*unit == UNIT_NONE || (*unit >= UNIT_DAY_OF_WEEK && (supported & UNIT_BIT(UNIT_EPOCH)) == 0)) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "unit \"%s\" not recognized for type %s", word,
             type_name);
    }
    if ((supported & UNIT_BIT(*unit)) == 0) {
        FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "unit \"%s\" not supported for type %s", word, type_name);
    }
    return true;
}

bool datetime_resolve_unit(const Call *call, uint32_t supported, Call *resolved, Error *error) {
    const Vector *names = &call->arguments[0];
    Selection rows = names->form == FORM_CONSTANT ? selection_all(1) : call->live;
    Vector *arguments = arena_copy(call->scratch, call->arguments, call->argument_count * sizeof(Vector));
    arguments[0] = vector_allocate(type_plain(TYPE_SMALLINT), LAYOUT_INT16, rows.extent, call->scratch);
    arguments[0].form = names->form;
    int16_t *units = arguments[0].data;
    FOR_EACH_LIVE_ROW(rows, row,
                      TRY(find_unit(call, vector_string(names, row), supported, &units[row], error)));
    *resolved = datetime_call_with(call, arguments);
    return true;
}

/* Time zones. */

const void *datetime_interpret_zone(const char *name, Arena *arena, Error *error) {
    const char *word = ascii_lower_copy(name, arena);
    int offset = 0;
    const TimeZone *zone = datetime_find_zone_abbreviation(word, &offset)
                               ? time_zone_from_offset(offset, arena)
                               : time_zone_find(datetime_expand_zone_name(word), arena);
    if (zone == NULL) {
        TRY(lookup_found_nothing("time zone", name, error));
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "time zone \"%s\" not recognized", name);
    }
    return zone;
}

const TimeZone *datetime_find_zone(const Call *call, const StringView *name, Error *error) {
    return remember(call, name, datetime_interpret_zone, error);
}

bool datetime_change_zone(const Call *call, int64_t value, const TimeZone *zone, int64_t *result,
                          Error *error) {
    if (timestamp_is_infinite(value)) {
        *result = value;
        return true;
    }
    bool gives_local = call->result_type.id == TYPE_TIMESTAMP;
    return timestamp_store(gives_local ? moment_to_local(value, zone) : moment_from_local(value, zone),
                           result, error);
}

static bool at_named_zone(const Call *call, StringView name, int64_t value, int64_t *result, Error *error) {
    *result = value;
    if (timestamp_is_infinite(value)) {
        return true;
    }
    const TimeZone *zone = datetime_find_zone(call, &name, error);
    return zone != NULL && datetime_change_zone(call, value, zone, result, error);
}
DEFINE_BINARY_KERNEL(at_named_zone_kernel, at_named_zone, StringView, int64_t, int64_t)

static MUST_USE bool check_offset(const Call *call, Interval offset, Error *error) {
    if (offset.months != 0 || offset.days != 0) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE,
             "interval time zone \"%s\" must not include months or days",
             value_format(TYPE_INTERVAL, &(Value){.interval = offset}, call->environment, call->scratch));
    }
    return true;
}

static bool at_offset(const Call *call, Interval offset, int64_t value, int64_t *result, Error *error) {
    *result = value;
    if (timestamp_is_infinite(value)) {
        return true;
    }
    TRY(check_offset(call, offset, error));
    Int128 shift = offset.microseconds - offset.microseconds % MICROSECONDS_PER_SECOND;
    return timestamp_store(call->result_type.id == TYPE_TIMESTAMP ? value + shift : value - shift, result,
                           error);
}
DEFINE_BINARY_KERNEL(at_offset_kernel, at_offset, Interval, int64_t, int64_t)

static int64_t move_time(int64_t packed, int offset) {
    ZonedTime time = timetz_unpack(packed);
    int64_t moved = time.microseconds + (offset - time.offset) * MICROSECONDS_PER_SECOND;
    return timetz_pack((ZonedTime){.microseconds = timestamp_time(moved), .offset = offset});
}

/* A time has no date, so the zone's offset is the one that it has now. */
static bool time_at_named_zone(const Call *call, StringView name, int64_t time, int64_t *result,
                               Error *error) {
    const TimeZone *zone = datetime_find_zone(call, &name, error);
    TRY(zone);
    *result = move_time(
        time,
        time_zone_offset_at(zone, timestamp_unix_seconds(environment_transaction_start(call->environment))));
    return true;
}
DEFINE_BINARY_KERNEL(time_at_named_zone_kernel, time_at_named_zone, StringView, int64_t, int64_t)

static bool time_at_offset(const Call *call, Interval offset, int64_t time, int64_t *result, Error *error) {
    TRY(check_offset(call, offset, error));
    int64_t seconds = offset.microseconds / MICROSECONDS_PER_SECOND;
    if (seconds <= -TIMETZ_OFFSET_SPAN / 2 || seconds >= TIMETZ_OFFSET_SPAN / 2) {
        FAIL(error, SQLSTATE_INVALID_TIME_ZONE_DISPLACEMENT_VALUE, "time zone displacement out of range");
    }
    *result = move_time(time, (int)seconds);
    return true;
}
DEFINE_BINARY_KERNEL(time_at_offset_kernel, time_at_offset, Interval, int64_t, int64_t)

/* The current time. */

static bool transaction_start_kernel(const Call *call, Vector *result, Error *error) {
    int64_t moment = environment_transaction_start(call->environment);
    int64_t local = moment_to_local(moment, call->environment->time_zone);
    TypeId id = call->result_type.id;
    Value value = value_integer(id == TYPE_DATE     ? timestamp_date(local)
                                : id == TYPE_TIME   ? timestamp_time(local)
                                : id == TYPE_TIMETZ ? timetz_of_moment(moment, call->environment->time_zone)
                                : id == TYPE_TIMESTAMP ? local
                                                       : moment);
    *result = vector_constant(call->result_type, &value, call->scratch);
    return true;
}

static bool statement_start_kernel(const Call *call, Vector *result, Error *error) {
    Value value = value_integer(environment_statement_start(call->environment));
    *result = vector_constant(call->result_type, &value, call->scratch);
    return true;
}

int64_t datetime_present(void) {
    return clock_unix_microseconds() + UNIX_EPOCH_TIMESTAMP;
}

static bool clock_kernel(const Call *call, Vector *result, Error *error) {
    int64_t *moments = kernel_allocate_result(call, LAYOUT_INT64, result);
    FOR_EACH_LIVE_ROW(call->live, row, moments[row] = datetime_present());
    return true;
}

/* Infinities. */

static bool is_finite(const Call *call, int64_t value, bool *result, Error *error) {
    *result =
        call->arguments[0].type.id == TYPE_DATE ? !date_is_infinite(value) : !timestamp_is_infinite(value);
    return true;
}
DEFINE_UNARY_KERNEL(is_finite_kernel, is_finite, int64_t, bool)

static bool interval_is_finite(const Call *call, Interval value, bool *result, Error *error) {
    *result = true;
    return true;
}
DEFINE_UNARY_KERNEL(interval_is_finite_kernel, interval_is_finite, Interval, bool)

#define CURRENT(function_name, type, function_kernel)                                                    \
    {                                                                                                    \
        .name = (function_name), .result = (type), .never_fails = true, .volatility = VOLATILITY_STABLE, \
        .kernel = (function_kernel)                                                                      \
    }

static const Function rows[] = {
    CURRENT("now", TYPE_TIMESTAMPTZ, transaction_start_kernel),
    CURRENT("current_timestamp", TYPE_TIMESTAMPTZ, transaction_start_kernel),
    CURRENT("transaction_timestamp", TYPE_TIMESTAMPTZ, transaction_start_kernel),
    CURRENT("statement_timestamp", TYPE_TIMESTAMPTZ, statement_start_kernel),
    CURRENT("current_date", TYPE_DATE, transaction_start_kernel),
    CURRENT("current_time", TYPE_TIMETZ, transaction_start_kernel),
    CURRENT("localtime", TYPE_TIME, transaction_start_kernel),
    CURRENT("localtimestamp", TYPE_TIMESTAMP, transaction_start_kernel),
    {.name = "clock_timestamp",
     .result = TYPE_TIMESTAMPTZ,
     .never_fails = true,
     .volatility = VOLATILITY_VOLATILE,
     .kernel = clock_kernel},

    FUNCTION("timezone", TYPE_TIMESTAMPTZ, at_named_zone_kernel, TYPE_TEXT, TYPE_TIMESTAMP),
    FUNCTION("timezone", TYPE_TIMESTAMP, at_named_zone_kernel, TYPE_TEXT, TYPE_TIMESTAMPTZ),
    FUNCTION("timezone", TYPE_TIMESTAMPTZ, at_offset_kernel, TYPE_INTERVAL, TYPE_TIMESTAMP),
    FUNCTION("timezone", TYPE_TIMESTAMP, at_offset_kernel, TYPE_INTERVAL, TYPE_TIMESTAMPTZ),
    STABLE_FUNCTION("timezone", TYPE_TIMETZ, time_at_named_zone_kernel, TYPE_TEXT, TYPE_TIMETZ),
    FUNCTION("timezone", TYPE_TIMETZ, time_at_offset_kernel, TYPE_INTERVAL, TYPE_TIMETZ),

    INFALLIBLE_FUNCTION("isfinite", TYPE_BOOLEAN, is_finite_kernel, TYPE_DATE),
    INFALLIBLE_FUNCTION("isfinite", TYPE_BOOLEAN, is_finite_kernel, TYPE_TIMESTAMP),
    INFALLIBLE_FUNCTION("isfinite", TYPE_BOOLEAN, is_finite_kernel, TYPE_TIMESTAMPTZ),
    INFALLIBLE_FUNCTION("isfinite", TYPE_BOOLEAN, interval_is_finite_kernel, TYPE_INTERVAL),
};

const FunctionTable datetime_functions = FUNCTION_TABLE(rows);
