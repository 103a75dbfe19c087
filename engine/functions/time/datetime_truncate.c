/* date_trunc and date_bin. */
#include "engine/functions/time/datetime.h"
#include "engine/types/interval.h"

enum {
    TIMESTAMP_UNITS = UNIT_RANGE(UNIT_MICROSECOND, UNIT_MILLENNIUM),
    INTERVAL_UNITS = TIMESTAMP_UNITS & ~UNIT_BIT(UNIT_WEEK),
};

/* The first day of the unit, of a day or more, that holds `days`. */
static int64_t truncate_date(DatetimeUnit unit, int32_t days) {
    if (unit <= UNIT_WEEK) {
        return unit == UNIT_DAY ? days : days - calendar_weekday(days - 1);
    }
    /* Decades begin in a year that ends in 0, but centuries and millennia in one that ends in 1. */
    int64_t months = calendar_to_months(calendar_from_days(days));
    months -= floor_modulo(unit >= UNIT_CENTURY ? months - MONTHS_PER_YEAR : months, unit_months(unit));
    return calendar_to_days(calendar_from_months(months));
}

static MUST_USE bool truncate_in_zone(DatetimeUnit unit, int64_t moment, const TimeZone *zone,
                                      int64_t *result, Error *error) {
    if (timestamp_is_infinite(moment)) {
        *result = moment;
        return true;
    }
    int64_t local = moment_to_local(moment, zone);
    if (unit < UNIT_DAY) {
        /* The offset stays, so that the two hours that share a name in autumn stay apart. */
        return timestamp_store(moment - floor_modulo(local, unit_microseconds(unit)), result, error);
    }
    Int128 start = (Int128)truncate_date(unit, timestamp_date(local)) * MICROSECONDS_PER_DAY;
    return timestamp_store(moment_from_local(start, zone), result, error);
}

/* As in PostgreSQL, the unit of an infinite value is not read. */
static MUST_USE bool truncate_with(Kernel *truncate_rows, const Call *named, Vector *result, Error *error) {
    const Vector *values = &named->arguments[1];
    uint16_t *finite_rows = selection_allocate(named->scratch, named->live.count);
    size_t count = 0;
    FOR_EACH_LIVE_ROW(named->live, row, {
        finite_rows[count] = (uint16_t)row;
        count += !timestamp_is_infinite((int64_t)vector_integer(values, row));
    });
    if (count == 0) {
        *result = *values;
        return true;
    }
    Call finite = *named;
    finite.live = selection_of(named->live, finite_rows, count);
    Call call;
    TRY(datetime_resolve_unit(&finite, TIMESTAMP_UNITS, &call, error));
    call.live = named->live;
    return truncate_rows(&call, result, error);
}

static bool truncate_timestamp(const Call *call, int16_t unit, int64_t value, int64_t *result, Error *error) {
    const TimeZone *zone = datetime_zone_of(call, call->result_type);
    return truncate_in_zone((DatetimeUnit)unit, value, zone, result, error);
}
DEFINE_BINARY_KERNEL(truncate_timestamp_rows, truncate_timestamp, int16_t, int64_t, int64_t)

static bool truncate_timestamp_kernel(const Call *named, Vector *result, Error *error) {
    return truncate_with(truncate_timestamp_rows, named, result, error);
}

static bool truncate_at_zone(const Call *call, int16_t unit, int64_t moment, StringView name, int64_t *result,
                             Error *error) {
    *result = moment;
    if (timestamp_is_infinite(moment)) {
        return true;
    }
    const TimeZone *zone = datetime_find_zone(call, &name, error);
    return zone != NULL && truncate_in_zone((DatetimeUnit)unit, moment, zone, result, error);
}
DEFINE_TERNARY_KERNEL(truncate_at_zone_rows, truncate_at_zone, int16_t, int64_t, StringView, int64_t)

static bool truncate_at_zone_kernel(const Call *named, Vector *result, Error *error) {
    return truncate_with(truncate_at_zone_rows, named, result, error);
}

static bool truncate_interval(const Call *call, int16_t unit, Interval span, Interval *result, Error *error) {
    *result = interval_truncate(span, (DatetimeUnit)unit);
    return true;
}
DEFINE_BINARY_KERNEL(truncate_interval_rows, truncate_interval, int16_t, Interval, Interval)

static bool truncate_interval_kernel(const Call *named, Vector *result, Error *error) {
    Call call;
    return datetime_resolve_unit(named, INTERVAL_UNITS, &call, error) &&
           truncate_interval_rows(&call, result, error);
}

static bool bin(const Call *call, Interval stride, int64_t value, int64_t origin, int64_t *result,
                Error *error) {
    *result = value;
    if (timestamp_is_infinite(value)) {
        return true;
    }
    if (timestamp_is_infinite(origin)) {
        FAIL(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "origin out of range");
    }
    if (stride.months != 0) {
        FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
             "timestamps cannot be binned into intervals containing months or years");
    }
    Int128 length = (Int128)stride.days * MICROSECONDS_PER_DAY + stride.microseconds;
    Int128 distance = (Int128)value - origin;
    if (length != (int64_t)length || (length > 0 && distance != (int64_t)distance)) {
        FAIL(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "interval out of range");
    }
    if (length <= 0) {
        FAIL(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "stride must be greater than zero");
    }
    return timestamp_store((Int128)value - floor_modulo((int64_t)distance, (int64_t)length), result, error);
}
DEFINE_TERNARY_KERNEL(bin_kernel, bin, Interval, int64_t, int64_t, int64_t)

static const Function rows[] = {
    FUNCTION("date_bin", TYPE_TIMESTAMP, bin_kernel, TYPE_INTERVAL, TYPE_TIMESTAMP, TYPE_TIMESTAMP),
    FUNCTION("date_bin", TYPE_TIMESTAMPTZ, bin_kernel, TYPE_INTERVAL, TYPE_TIMESTAMPTZ, TYPE_TIMESTAMPTZ),
    FUNCTION("date_trunc", TYPE_TIMESTAMP, truncate_timestamp_kernel, TYPE_TEXT, TYPE_TIMESTAMP),
    STABLE_FUNCTION("date_trunc", TYPE_TIMESTAMPTZ, truncate_timestamp_kernel, TYPE_TEXT, TYPE_TIMESTAMPTZ),
    FUNCTION("date_trunc", TYPE_TIMESTAMPTZ, truncate_at_zone_kernel, TYPE_TEXT, TYPE_TIMESTAMPTZ, TYPE_TEXT),
    FUNCTION("date_trunc", TYPE_INTERVAL, truncate_interval_kernel, TYPE_TEXT, TYPE_INTERVAL),
};

const FunctionTable datetime_truncate_functions = FUNCTION_TABLE(rows);
