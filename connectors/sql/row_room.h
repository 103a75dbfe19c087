/* row_room.h: memory for rows that are far larger than a usual batch. Only those count against the budget,
 * and only if their arena is metered (arena_meter.h). */
#pragma once

#include "base/arena_meter.h"

#define USUAL_ROWS_BYTES (4 * MEBIBYTE)

/* Before a row is received: room for `copies` of it elsewhere until the arena is reset, and for one in it. */
MUST_USE bool row_make_room(Arena *arena, size_t row_bytes, size_t copies, Error *error);
