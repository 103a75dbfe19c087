/* series.h: sets of evenly spaced integers, for the functions that give one. */
#pragma once

#include "engine/functions/builtin.h"

/* From `start` to no further than `stop`. The step is not zero. */
RowSet series_of_integers(const Call *call, int64_t start, int64_t stop, int64_t step);
/* The `read` of such a set, for a column of 32 or 64 bits. */
bool series_read_integers(const Call *call, const RowSet *set, uint64_t first, size_t count, Vector *columns,
                          size_t at, Error *error);

#define SET_FUNCTION(function_name, result_type, methods, ...) \
    { .name = (function_name), .arguments = {__VA_ARGS__}, .result = (result_type), .set = &(methods) }
