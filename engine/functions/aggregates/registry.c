#include "engine/functions/aggregates/methods.h"


static int scale_of_argument(const Type *arguments) {
    return arguments[0].id == TYPE_NUMERIC ? arguments[0].scale : 0;
}

#define AGGREGATE(aggregate_name, argument, result_type, implementation)                           \
    {                                                                                              \
        .signature = {.name = (aggregate_name), .arguments = {argument}, .result = (result_type)}, \
        .methods = &(implementation)                                                               \
    }

/* A numeric result with the scale of its argument. */
#define SCALED_AGGREGATE(aggregate_name, argument, implementation) \
    {                                                              \
        .signature = {.name = (aggregate_name),                    \
                      .arguments = {argument},                     \
                      .result = TYPE_NUMERIC,                      \
                      .result_scale = scale_of_argument},          \
        .methods = &(implementation)                               \
    }

#define EXTREMES(type, family)                              \
    AGGREGATE("min", type, type, family##_minimum_methods), \
        AGGREGATE("max", type, type, family##_maximum_methods)

static const Aggregate aggregates[] = {
    AGGREGATE("count", TYPE_NONE, TYPE_BIGINT, count_methods),
    AGGREGATE("count", TYPE_ANY, TYPE_BIGINT, count_methods),

    AGGREGATE("sum", TYPE_SMALLINT, TYPE_BIGINT, exact_sum_methods),
    AGGREGATE("sum", TYPE_INTEGER, TYPE_BIGINT, exact_sum_methods),
    SCALED_AGGREGATE("sum", TYPE_BIGINT, exact_sum_methods),
    SCALED_AGGREGATE("sum", TYPE_NUMERIC, exact_sum_methods),
    AGGREGATE("sum", TYPE_REAL, TYPE_REAL, float_sum_methods),
    AGGREGATE("sum", TYPE_DOUBLE, TYPE_DOUBLE, float_sum_methods),
    AGGREGATE("sum", TYPE_INTERVAL, TYPE_INTERVAL, interval_sum_methods),

    AGGREGATE("avg", TYPE_SMALLINT, TYPE_NUMERIC, exact_average_methods),
    AGGREGATE("avg", TYPE_INTEGER, TYPE_NUMERIC, exact_average_methods),
    AGGREGATE("avg", TYPE_BIGINT, TYPE_NUMERIC, exact_average_methods),
    AGGREGATE("avg", TYPE_NUMERIC, TYPE_NUMERIC, exact_average_methods),
    AGGREGATE("avg", TYPE_REAL, TYPE_DOUBLE, float_average_methods),
    AGGREGATE("avg", TYPE_DOUBLE, TYPE_DOUBLE, float_average_methods),
    AGGREGATE("avg", TYPE_INTERVAL, TYPE_INTERVAL, interval_average_methods),

    EXTREMES(TYPE_SMALLINT, integer),
    EXTREMES(TYPE_INTEGER, integer),
    EXTREMES(TYPE_BIGINT, integer),
    EXTREMES(TYPE_DATE, integer),
    EXTREMES(TYPE_TIME, integer),
    EXTREMES(TYPE_TIMESTAMP, integer),
    EXTREMES(TYPE_TIMESTAMPTZ, integer),
    EXTREMES(TYPE_REAL, value),
    EXTREMES(TYPE_DOUBLE, value),
    EXTREMES(TYPE_TEXT, value),
    EXTREMES(TYPE_CHARACTER, value),
    EXTREMES(TYPE_INTERVAL, value),
    SCALED_AGGREGATE("min", TYPE_NUMERIC, value_minimum_methods),
    SCALED_AGGREGATE("max", TYPE_NUMERIC, value_maximum_methods),

    AGGREGATE("bool_and", TYPE_BOOLEAN, TYPE_BOOLEAN, integer_minimum_methods),
    AGGREGATE("every", TYPE_BOOLEAN, TYPE_BOOLEAN, integer_minimum_methods),
    AGGREGATE("bool_or", TYPE_BOOLEAN, TYPE_BOOLEAN, integer_maximum_methods),
};

FunctionList aggregate_find(const char *name, Arena *arena) {
    FunctionList found = {0};
    for (size_t index = 0; index < COUNT_OF(aggregates); index++) {
        if (strcmp(aggregates[index].signature.name, name) == 0) {
            ARRAY_PUSH(arena, &found, &aggregates[index].signature);
        }
    }
    return found;
}

const Aggregate *aggregate_find_exact(const char *name, TypeId argument) {
    for (size_t index = 0; index < COUNT_OF(aggregates); index++) {
        TypeId taken = aggregates[index].signature.arguments[0];
        if ((taken == argument || (taken == TYPE_ANY && argument != TYPE_NONE)) &&
            strcmp(aggregates[index].signature.name, name) == 0) {
            return &aggregates[index];
        }
    }
    return NULL;
}

bool aggregate_is_count(const Aggregate *aggregate) {
    return aggregate->methods == &count_methods;
}
