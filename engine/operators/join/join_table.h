/* join_table.h: rows of a join's right input in memory, as a long narrow column per field and an index on
 * their keys. It holds all of them, or one part after another if the join has spilled. It is built in phases
 * of short jobs, and after that only `matches` changes. */
#pragma once

#include "engine/operators/join/join_index.h"
#include "engine/operators/key_packer.h"
#include "engine/vector/batch.h"
#include "engine/vector/pile.h"

typedef struct Join Join;

typedef struct JoinTable {
    const Join *join;
    Arena *arena;
    Pile *pile;
    const Vector *columns;
    size_t keyed_count;       /* the rows in the index. Any after them have a null key and match nothing */
    Dictionary *dictionaries; /* per field; of size 0 for one that has none */
    bool has_exact_words;     /* equal words mean equal keys; otherwise the keys must be compared */
    KeyPacker packer;
    JoinIndex index;
    bool has_entries;           /* none are needed if it only matters whether the bitmap has a word */
    const int64_t *first_ranks; /* per entry of the index, if its slots are sorted */
    Matches matches;            /* if the kind gives right rows of their own */

    /* While it is built. */
    ARRAY(Pile *) parts;
    size_t phase;
    Block *entry_words;
    uint32_t *places; /* per job and bucket */
} JoinTable;

/* Right rows that are collected for a table. */
typedef struct JoinRows {
    Pile *keyed;
    Pile *unmatchable; /* stays empty unless the kind gives such rows */
} JoinRows;

JoinRows join_rows_create(const Join *join, Arena *arena);
/* From a vector per field. */
MUST_USE bool join_rows_add(const Join *join, JoinRows rows, const Vector *fields, Selection live,
                            Arena *scratch, Error *error);

typedef struct JoinRowsSize {
    size_t row_count;
    size_t bytes;
    size_t layer_bytes; /* those without the long strings */
} JoinRowsSize;

JoinRowsSize join_rows_size(JoinRows rows);
/* The most memory that a table needs while it is built, beyond that of its collected rows. */
size_t join_table_extra_bytes(const Join *join, size_t row_count, size_t layer_bytes);

/* The collected rows must last as long as `arena`. */
JoinTable *join_table_create(const Join *join, const JoinRows *rows, size_t count, Arena *arena);
/* As those of a sink: the table is complete when a phase has no jobs. */
MUST_USE bool join_table_plan_phase(JoinTable *table, size_t *job_count, Error *error);
MUST_USE bool join_table_run_job(JoinTable *table, size_t job, Arena *scratch, Error *error);

Candidates join_table_locate(const JoinTable *table, const Vector *keys, Selection live, Arena *scratch);

static inline size_t page_count(size_t row_count) {
    return (row_count + BATCH_ROWS - 1) / BATCH_ROWS;
}

/* Pages are BATCH_ROWS rows of the columns each. These are the rows of one among the first `row_count`. */
static inline Selection page_rows(size_t page, size_t row_count) {
    return selection_all(LESSER(row_count - page * BATCH_ROWS, BATCH_ROWS));
}

/* Sets the right columns of a batch whose columns are indexed by ColumnId. */
void join_table_offer_page(const JoinTable *table, size_t page, Batch *batch);
const uint64_t *join_table_page_words(const JoinTable *table, size_t page, Arena *scratch);
/* Makes such a batch the page's rows that the kind gives once all probing has ended. */
void join_table_offer_remainder(const JoinTable *table, size_t page, Batch *batch);
