/* listing_room.h: a listing takes a few hundred bytes for each file, of which there may be any number. */
#pragma once

#include "base/arena_meter.h"

/* As arena_check, for the arena that the listing of `folder` is filling. */
static inline MUST_USE bool listing_check_room(const Arena *arena, const char *folder, Error *error) {
    if (arena_check(arena, error)) {
        return true;
    }
    error_set(error, SQLSTATE_OUT_OF_MEMORY, "out of memory for the list of files in \"%s\"", folder);
    error_set_hint(error, "Name fewer files, merge small ones, or raise the limit with --memory.");
    return false;
}
