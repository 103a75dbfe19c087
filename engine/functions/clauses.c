#include "engine/functions/clauses.h"

#include <xxhash.h>

#include "engine/functions/kernel.h"

static bool rows_skipped(const Call *call, const Value *arguments, Value *result, Error *error) {
    *result = arguments[0].is_null ? value_integer(0) : arguments[0];
    if (result->integer < 0) {
        FAIL(error, SQLSTATE_INVALID_ROW_COUNT_IN_RESULT_OFFSET_CLAUSE, "OFFSET must not be negative");
    }
    return true;
}
DEFINE_VALUE_KERNEL(rows_skipped_kernel, rows_skipped)

static bool last_row(const Call *call, const Value *arguments, Value *result, Error *error) {
    TRY(rows_skipped(call, &arguments[1], result, error));
    Int128 count = arguments[0].is_null ? INT64_MAX : arguments[0].integer;
    if (count < 0) {
        FAIL(error, SQLSTATE_INVALID_ROW_COUNT_IN_LIMIT_CLAUSE, "LIMIT must not be negative");
    }
    *result = value_integer(count == 0 ? 0 : LESSER(result->integer + count, INT64_MAX));
    return true;
}
DEFINE_VALUE_KERNEL(last_row_kernel, last_row)

static bool sample_fraction(const Call *call, const Value *arguments, Value *result, Error *error) {
    if (arguments[0].is_null) {
        FAIL(error, SQLSTATE_INVALID_TABLESAMPLE_ARGUMENT, "TABLESAMPLE parameter cannot be null");
    }
    if (!(arguments[0].real >= 0 && arguments[0].real <= 100)) {
        FAIL(error, SQLSTATE_INVALID_TABLESAMPLE_ARGUMENT, "sample percentage must be between 0 and 100");
    }
    *result = value_real(arguments[0].real / 100);
    return true;
}
DEFINE_VALUE_KERNEL(sample_fraction_kernel, sample_fraction)

static bool sample_draw(const Call *call, const Value *arguments, Value *result, Error *error) {
    if (arguments[0].is_null) {
        FAIL(error, SQLSTATE_INVALID_TABLESAMPLE_REPEAT, "TABLESAMPLE REPEATABLE parameter cannot be null");
    }
    double both[] = {arguments[0].real + 0.0, (double)arguments[1].integer}; /* -0 is the seed 0 */
    *result = value_real((double)(XXH3_64bits(both, sizeof both) >> 11) * 0x1p-53);
    return true;
}
DEFINE_VALUE_KERNEL(sample_draw_kernel, sample_draw)

const Function rows_skipped_function = {
    "rows_skipped", {TYPE_BIGINT}, TYPE_BIGINT, .accepts_nulls = true, .kernel = rows_skipped_kernel};
const Function last_row_function = {
    "last_row", {TYPE_BIGINT, TYPE_BIGINT}, TYPE_BIGINT, .accepts_nulls = true, .kernel = last_row_kernel};
const Function sample_fraction_function = {
    "sample_fraction", {TYPE_REAL}, TYPE_DOUBLE, .accepts_nulls = true, .kernel = sample_fraction_kernel};
const Function sample_draw_function = {"sample_draw",
                                       {TYPE_DOUBLE, TYPE_BIGINT},
                                       TYPE_DOUBLE,
                                       .accepts_nulls = true,
                                       .kernel = sample_draw_kernel};
