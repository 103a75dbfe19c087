/* cells.h: the first of the two passes that encode rows. It runs one typed loop per column, and leaves for
 * each row a cell: a StringView of the bytes to send. A column of text already is an array of those. The
 * second pass, in data_row.c, lays the cells out row by row. Most values fit inside their view, which is then
 * a length and twelve bytes, so they cost that pass a fixed-size copy whatever their type or length. */
#pragma once

#include "base/charset.h"
#include "base/delimited.h"
#include "proxy/session/receiver.h"

typedef struct Cells {
    const StringView *views;
    size_t row_mask; /* zero if every row has the first view */
} Cells;

typedef struct CellStyle {
    bool is_binary;
    const CharsetTable *charset; /* NULL for UTF-8 */
    /* If this is NULL, a null has NULL_VALUE_LENGTH. Otherwise cells are its fields, escaped and ready. */
    const DelimitedFormat *delimited;
    bool forces_quotes;
    bool is_alone; /* the only field of its line */
} CellStyle;

/* The cells live in the rows' scratch arena. */
MUST_USE bool cells_encode(const Rows *rows, size_t column, CellStyle style, Cells *cells, Error *error);

typedef struct Grid {
    const Cells *columns;
    size_t column_count;
    Selection live;
} Grid;

/* The bytes of all the cells, with `row_overhead` more, which is not 0, for each row. Fails if a row is too
 * large for a message. */
MUST_USE size_t grid_measure(const Grid *grid, size_t row_overhead, Arena *scratch, Error *error);
