#include "connectors/sql/row_room.h"

bool row_make_room(Arena *arena, size_t row_bytes, size_t copies, Error *error) {
    if (row_bytes <= USUAL_ROWS_BYTES ||
        (arena_reserve(arena, copies * row_bytes, error) && arena_check_room(arena, row_bytes, error))) {
        return true;
    }
    error_set(error, SQLSTATE_OUT_OF_MEMORY, "out of memory for a row of %zu MB", row_bytes / MEBIBYTE);
    error_set_hint(error, "Leave out its longest columns, or raise the limit with --memory.");
    return false;
}
