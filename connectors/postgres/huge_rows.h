/* huge_rows.h: DataRow messages that are so large that there may be no memory for them. */
#pragma once

#include "connectors/postgres/frames.h"

/* The size of the next frame if it is such a row and has begun to arrive, or else 0. */
size_t channel_huge_row_bytes(const Channel *channel);
/* Lets all of that row be received. Its room is counted until `arena` is reset. */
MUST_USE bool channel_admit_huge_row(Channel *channel, Arena *arena, Error *error);
/* As channel_next, but throws such rows away as they come. */
MUST_USE bool channel_next_without_huge_rows(Channel *channel, Frame *frame, Error *error);
