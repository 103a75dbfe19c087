/* key_filter.h: a summary of one key of a join's table, for scans on the other side to drop rows that
 * cannot match before their other columns are read. It may pass a row that has no match, and never
 * drops one that has. Nulls never pass. */
#pragma once

#include "engine/execution/source.h"

typedef enum KeyFilterKind {
    KEY_FILTER_NONE, /* not built: every row passes */
    KEY_FILTER_EMPTY,
    KEY_FILTER_RANGE,  /* integers: every one within the bounds is a key */
    KEY_FILTER_BITMAP, /* integers: a bit for each within the bounds */
    KEY_FILTER_BLOOM,  /* anything: a few bits of one word for each key */
} KeyFilterKind;

typedef struct KeyFilter {
    Type type;
    double largest_target_rows; /* 0 if no scan uses it */
    /* A long column of the keys, with no data if they are on disk. NULL until it is planned, and for a bare
     * range. */
    const Vector *values;
    size_t value_count;
    KeyFilterKind kind;
    bool has_bounds;
    Bounds bounds;
    uint64_t *words;
    size_t word_count;
} KeyFilter;

/* A key filter as one scan sees it. */
struct RuntimeFilter {
    ColumnId column;
    KeyFilter *keys;
};

/* The column of their input on which a filter does what it would on `column` after the assignments. A
 * computed column keeps its identity, which nothing further down has. */
ColumnId key_column_before(AssignmentList assignments, ColumnId column);

/* The column that a join's key is, or is a cast of that can be undone; or NULL. */
const Expression *key_filtered_column(const Expression *key);
/* Integers, dates and timestamps. */
bool key_type_has_ranges(TypeId type);

/* Whether a column's bounds are those of its keys, when it is compared as `key_type`. */
bool column_holds_integer_keys(const Vector *column, Type key_type);

/* Picks the kind and takes its memory, in `owner`. The column has exact bounds, and lasts as long. */
MUST_USE bool key_filter_plan(KeyFilter *filter, const Vector *values, size_t count, Budget *budget,
                              Arena *owner, Error *error);
/* Then all the keys are added, by any one thread: either from the column, or a batch at a time, none of them
 * null, with a call to finish. */
MUST_USE bool key_filter_fill(KeyFilter *filter, const Cancel *cancel, Arena *scratch, Error *error);
void key_filter_add(KeyFilter *filter, const Vector *keys, Selection live, Arena *scratch);
void key_filter_finish(KeyFilter *filter);

Selection key_filter_select(const KeyFilter *filter, const Vector *keys, Selection live, Arena *scratch);
/* Whether any key of a filter that has bounds may lie within `range`. */
bool key_filter_overlaps(const KeyFilter *filter, Bounds range);
