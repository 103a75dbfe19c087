/* segment.h: a few consecutive batches of one column, kept in the form in which a scan hands them on:
 * integers at their narrowest width with exact bounds, strings as narrow codes or as views. Reading a flat
 * batch copies nothing. One thread builds a segment; after that it never changes, and any may read it. */
#pragma once

#include "engine/execution/source.h"

enum {
    SEGMENT_BATCHES = 32,
    SEGMENT_ROWS = SEGMENT_BATCHES * BATCH_ROWS,
};

typedef struct Segment Segment;

/* It lives as long as `arena`, and is to get `batch_count` batches. */
Segment *segment_create(size_t batch_count, Budget *budget, Arena *arena);
/* Copies a batch in which every row is live. The entries of its dictionary are not copied, and must outlive
 * the segment. */
MUST_USE bool segment_append(Segment *segment, const Vector *vector, size_t row_count, Arena *scratch,
                             Error *error);
/* A copy, under a new identity, that lives as long as `arena`. */
MUST_USE const Dictionary *segment_copy_dictionary(const Dictionary *dictionary, Budget *budget, Arena *arena,
                                                   Error *error);

Vector segment_read(const Segment *segment, size_t batch, Selection live, Arena *scratch);
/* Of the batches from the first up to `batch`, and of those from it to the last. Integers always have a
 * minimum and a maximum, and text has them where it is in ascending order. */
const ColumnRange *segment_range_up_to(const Segment *segment, size_t batch);
const ColumnRange *segment_range_from(const Segment *segment, size_t batch);
