#include "proxy/warehouse/forecast.h"

#include <math.h>

/* The buffers of a large scan, which cannot spill. */
#define SCAN_BYTES (96 * MEBIBYTE)
#define SMALL_BYTES (512 * KIBIBYTE)
#define SMALL_GUESS_BYTES (6 * MEBIBYTE) /* the buffers of a short scan and of one operator */
#define MEDIUM_BYTES (32 * MEBIBYTE)
#define LARGE_BYTES (256 * MEBIBYTE)

enum {
    PAIR_BITS = 11,
    MEDIUM_ROWS = 1 << 16,
    LARGE_ROWS = 1 << 22,
    NANOSECONDS_PER_ROW = 20,
    /* A peak that was reached among others may be far below what the statement would like. */
    PEAK_MARGIN = 4,
};

typedef struct Experience {
    uint64_t kind; /* 0 while the place is empty */
    int64_t nanoseconds;
    size_t peak_bytes;
} Experience;

/* A kind may be in either place of one pair. */
struct Forecasts {
    Experience pairs[1 << PAIR_BITS][2];
};

Forecasts *forecasts_create(Arena *owner) {
    return NEW(owner, Forecasts);
}

/* One shape may be asked for a day's rows or for a decade's, so each sixteenfold of rows is its own kind. */
uint64_t forecast_kind(Outline statement) {
    const uint64_t spreader = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t magnitude = (uint64_t)ilogb(GREATER(statement.rows, 1)) / 4;
    return (statement.shape + magnitude) * spreader | 1;
}

static size_t find_pair(uint64_t kind) {
    return kind >> (64 - PAIR_BITS);
}

static Experience recall(const Forecasts *forecasts, Outline statement) {
    uint64_t kind = forecast_kind(statement);
    const Experience *pair = forecasts->pairs[find_pair(kind)];
    return pair[0].kind == kind ? pair[0] : pair[1].kind == kind ? pair[1] : (Experience){0};
}

static MemoryLane choose_lane(double rows, size_t peak_bytes) {
    return rows >= LARGE_ROWS || peak_bytes >= LARGE_BYTES     ? MEMORY_LANE_LARGE
           : rows >= MEDIUM_ROWS || peak_bytes >= MEDIUM_BYTES ? MEMORY_LANE_MEDIUM
                                                               : MEMORY_LANE_SMALL;
}

Forecast forecasts_predict(const Forecasts *forecasts, Outline statement) {
    Experience known = recall(forecasts, statement);
    Forecast forecast = {.lane = choose_lane(statement.rows, known.peak_bytes)};
    if (known.kind != 0) {
        forecast.nanoseconds = known.nanoseconds;
        forecast.memory_bytes = GREATER(known.peak_bytes, LESSER(known.peak_bytes * PEAK_MARGIN, SCAN_BYTES));
    } else {
        forecast.nanoseconds = (int64_t)LESSER(statement.rows, (double)UINT32_MAX) * NANOSECONDS_PER_ROW;
        forecast.memory_bytes = SCAN_BYTES;
    }
    if (forecast.lane == MEMORY_LANE_SMALL) {
        size_t bytes = known.kind != 0 ? known.peak_bytes : SMALL_GUESS_BYTES;
        bool is_light = statement.rows == 0 || bytes < SMALL_BYTES;
        forecast.lane = is_light ? MEMORY_LANE_LIGHT : MEMORY_LANE_SMALL;
        forecast.memory_bytes = is_light ? 0 : bytes;
    }
    return forecast;
}

/* Times are averaged. A peak counts at once and fades slowly, since too low a guess costs more. */
static void blend(Experience *known, Lesson lesson) {
    if (lesson.is_whole) {
        known->nanoseconds = (known->nanoseconds + lesson.nanoseconds) / 2;
        known->peak_bytes -= known->peak_bytes / 8;
    } else {
        known->nanoseconds = GREATER(known->nanoseconds, lesson.nanoseconds);
    }
    known->peak_bytes = GREATER(known->peak_bytes, lesson.peak_bytes);
}

void forecasts_learn(Forecasts *forecasts, Outline statement, Lesson lesson) {
    if (statement.shape == 0) {
        return;
    }
    uint64_t kind = forecast_kind(statement);
    Experience *pair = forecasts->pairs[find_pair(kind)];
    if (pair[0].kind == kind || pair[1].kind == kind) {
        blend(&pair[pair[1].kind == kind], lesson);
    } else if (lesson.is_whole || lesson.nanoseconds > forecasts_predict(forecasts, statement).nanoseconds) {
        /* One that was cut short has not shown that it can do with less than the guess from its plan. */
        size_t least_bytes = lesson.is_whole ? 0 : SCAN_BYTES / PEAK_MARGIN;
        /* The shorter one makes way: it is the one whose being mistaken does less harm. */
        pair[pair[1].nanoseconds < pair[0].nanoseconds] =
            (Experience){kind, lesson.nanoseconds, GREATER(lesson.peak_bytes, least_bytes)};
    }
}
