/* nulls.c: num_nulls and num_nonnulls. */
#include "engine/functions/kernel.h"

typedef Selection RowChooser(const Vector *vector, Selection live, Arena *arena);

static bool count_arguments(const Call *call, RowChooser *choose, Vector *result) {
    int32_t *counts = kernel_allocate_result(call, LAYOUT_INT32, result);
    memset(counts, 0, call->live.extent * sizeof *counts);
    for (size_t index = 0; index < call->argument_count; index++) {
        Selection rows = choose(&call->arguments[index], call->live, call->scratch);
        FOR_EACH_LIVE_ROW(rows, row, counts[row]++);
    }
    return true;
}

static bool nulls_kernel(const Call *call, Vector *result, Error *error) {
    return count_arguments(call, vector_null_rows, result);
}

static bool nonnulls_kernel(const Call *call, Vector *result, Error *error) {
    return count_arguments(call, vector_valid_rows, result);
}

#define COUNTS_ARGUMENTS                                                                         \
    .arguments = {TYPE_ANY}, .result = TYPE_INTEGER, .is_variadic = true, .accepts_nulls = true, \
    .never_fails = true

static const Function functions[] = {
    {.name = "num_nulls", COUNTS_ARGUMENTS, .kernel = nulls_kernel},
    {.name = "num_nonnulls", COUNTS_ARGUMENTS, .kernel = nonnulls_kernel},
};

const FunctionTable null_functions = FUNCTION_TABLE(functions);
