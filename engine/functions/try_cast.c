#include "engine/functions/try_cast.h"

#include "engine/types/calendar.h"

enum {
    SMALLEST_HALVED_COUNT = 16 /* fewer rows than this are tried one by one */
};

/* The call as one of the ordinary cast, on other values. */
static MUST_USE bool run_cast(const Call *call, const Vector *values, Selection live, Vector *result,
                              Error *error) {
    Call cast = *call;
    cast.function = cast_find(values->type.id, call->result_type.id, CAST_EXPLICIT);
    cast.arguments = values;
    cast.live = live;
    TRY(cast.function->kernel(&cast, result, error));
    vector_set_type(result, call->result_type);
    return true;
}

static bool is_data_exception(const Error *error) {
    return strncmp(error->sqlstate, SQLSTATE_DATA_EXCEPTION, 2) == 0;
}

static MUST_USE bool cast_in_parts(const Call *call, Selection rows, Vector *result, Error *error);

/* The rows are compacted first, so that an attempt costs memory for them alone. */
static MUST_USE bool cast_part(const Call *call, Selection rows, Vector *result, Error *error) {
    Vector values = vector_compact(&call->arguments[0], rows, call->scratch);
    Vector converted;
    if (!run_cast(call, &values, selection_all(rows.count), &converted, error)) {
        return is_data_exception(error) && cast_in_parts(call, rows, result, error);
    }
    for (size_t at = 0; at < rows.count; at++) {
        Value value = vector_get(&converted, at, call->scratch);
        vector_set(result, selection_row(rows, at), &value, call->scratch);
    }
    return true;
}

/* For rows of which at least one has failed. */
static bool cast_in_parts(const Call *call, Selection rows, Vector *result, Error *error) {
    if (rows.count == 1) {
        vector_set_null(result, selection_row(rows, 0), call->scratch);
        return true;
    }
    size_t step = rows.count < SMALLEST_HALVED_COUNT ? 1 : (rows.count + 1) / 2;
    for (size_t first = 0; first < rows.count; first += step) {
        Selection part = selection_slice(rows, first, LESSER(step, rows.count - first), call->scratch);
        TRY(cast_part(call, part, result, error));
    }
    return true;
}

static MUST_USE bool try_cast_kernel(const Call *call, Vector *result, Error *error) {
    if (run_cast(call, &call->arguments[0], call->live, result, error)) {
        return true;
    }
    TRY(is_data_exception(error));
    Type type = call->result_type;
    *result = vector_allocate(type, type_info(type.id)->layout, call->live.extent, call->scratch);
    TRY(cast_in_parts(call, call->live, result, error));
    *result = vector_narrow(result, call->live, call->scratch);
    return true;
}

const Function try_cast_function = {
    .name = "try_cast",
    .arguments = {TYPE_ANY},
    .result = TYPE_ANY,
    .never_fails = true,
    .volatility = VOLATILITY_STABLE,
    .kernel = try_cast_kernel,
};

static MUST_USE bool date_for_comparison_kernel(const Call *call, Vector *result, Error *error) {
    const Vector *dates = &call->arguments[0];
    Bounds beyond = {.minimum = TIMESTAMP_MAXIMUM / MICROSECONDS_PER_DAY + 1, .maximum = DATE_MAXIMUM};
    Selection late = vector_rows_within(dates, beyond, call->live, call->scratch);
    if (late.count == 0) {
        return run_cast(call, dates, call->live, result, error);
    }
    Value latest = value_integer(TIMESTAMP_MAXIMUM + 1);
    Selection rows[] = {late, selection_without(call->live, late, call->scratch)};
    Vector parts[2] = {vector_constant(call->result_type, &latest, call->scratch)};
    TRY(rows[1].count == 0 || run_cast(call, dates, rows[1], &parts[1], error));
    *result =
        vector_merge(call->result_type, parts, rows, rows[1].count == 0 ? 1 : 2, call->live, call->scratch);
    return true;
}

const Function *cast_date_for_comparison(TypeId to) {
    /* They go by the name of any cast, so that the optimizer and the sources treat them as one. */
    static const Function casts[] = {
        {.name = "cast",
         .arguments = {TYPE_DATE},
         .result = TYPE_TIMESTAMP,
         .kernel = date_for_comparison_kernel},
        {.name = "cast",
         .arguments = {TYPE_DATE},
         .result = TYPE_TIMESTAMPTZ,
         .volatility = VOLATILITY_STABLE,
         .kernel = date_for_comparison_kernel},
    };
    return &casts[to == TYPE_TIMESTAMPTZ];
}
