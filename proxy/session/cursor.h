/* cursor.h: a place in a portal's result, which FETCH and MOVE change. Going forward into rows that are new
 * runs the portal, which stays paused in between; any other row comes from the cursor's history.
 *
 *   0    1    2    ...   read_rows   ...   n    n + 1
 *   ▲    └─── the history ───┘└─ the portal ─┘    ▲
 *   before the first                        after the last
 *
 * DECLARE makes a portal with a cursor. One that Bind made gets a cursor when it is first fetched from. */
#pragma once

#include "proxy/session/portal_state.h"

#define CURSOR_ALL_ROWS ((uint64_t)INT64_MAX)

/* It lives as long as the portal, from where that has got to. */
Cursor *cursor_create(Portal *portal, CursorOptions options);
CursorOptions cursor_options(const Cursor *cursor);
/* Any thread may ask. */
bool cursor_is_scrollable(const Cursor *cursor);
uint64_t cursor_position(const Cursor *cursor);
bool cursor_is_on_row(const Cursor *cursor);

typedef struct Move {
    bool is_backward;
    uint64_t count;
    Stream *destination; /* gets the rows that the cursor comes to; NULL skips them */
} Move;

/* A move is part of the work of `driver`, which waits when it does. Once either of these has given
 * PROGRESS_DONE, `*moved` is the number of rows that the cursor came to. */
MUST_USE Progress cursor_move(Cursor *cursor, Portal *driver, Move move, uint64_t *moved, Error *error);
MUST_USE Progress cursor_continue(Cursor *cursor, uint64_t *moved, Error *error);
/* Reads the rest of the rows into the history, so that nothing of the transaction is needed any more. Blocks
 * until the query has finished. */
MUST_USE bool cursor_read_to_end(Cursor *cursor, Error *error);

/* These are in fetch.c. */

/* A prepared FETCH has the columns of whichever cursor now has the name. Other statements are left alone. */
void fetch_refresh_shape(Session *session, Prepared *prepared);
/* Opens a FETCH that does what an Execute message asks of a portal with a cursor. */
Portal *fetch_open_for_execute(Portal *portal, uint64_t row_limit);
