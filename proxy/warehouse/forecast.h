/* forecast.h: how long a statement will keep its seat, and how much memory it will take. That is what earlier
 * statements of its kind took, or else a guess from its plan. The table has a fixed size, and one thread uses
 * it at a time. */
#pragma once

#include "base/arena.h"

typedef struct Forecasts Forecasts;

/* What is known of a statement before it runs. */
typedef struct Outline {
    uint64_t shape; /* see Account; 0 if it has none */
    double rows;    /* about how many it will work on; 0 if it holds none, or may wait for others */
} Outline;

/* Memory is set aside in lanes, so that a statement never waits for one that is far larger. */
typedef enum MemoryLane {
    MEMORY_LANE_LIGHT, /* for which none is set aside */
    MEMORY_LANE_SMALL,
    MEMORY_LANE_MEDIUM,
    MEMORY_LANE_LARGE,
    MEMORY_LANE_COUNT,
} MemoryLane;

typedef struct Forecast {
    int64_t nanoseconds;
    MemoryLane lane;
    size_t memory_bytes;
} Forecast;

typedef struct Lesson {
    int64_t nanoseconds;
    size_t peak_bytes;
    bool is_whole; /* otherwise the statement was cut short, and would have taken at least so much */
} Lesson;

/* The same for statements that share their forecast. */
uint64_t forecast_kind(Outline statement);

Forecasts *forecasts_create(Arena *owner);
Forecast forecasts_predict(const Forecasts *forecasts, Outline statement);
void forecasts_learn(Forecasts *forecasts, Outline statement, Lesson lesson);
