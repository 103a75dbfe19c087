/* calendar_kernels.h: the loops that take dates apart, compiled for each instruction set. */
#pragma once

#include "engine/types/datetime_words.h"
#include "engine/vector/instruction_set.h"
#include "engine/vector/selection.h"

/* Writes one field of each live date, which must be finite. Years are astronomical. */
typedef void CalendarFieldLoop(const int32_t *restrict dates, Selection live, int32_t *restrict fields);

typedef struct CalendarKernels {
    CalendarFieldLoop *field[UNIT_COUNT]; /* NULL for the units that have no loop of their own */
} CalendarKernels;

DECLARE_KERNEL_TABLE(CalendarKernels, calendar_kernels);
