/* group_table.h: the groups that one thread has seen. It takes evaluated rows, and treats them in the first
 * of three ways that pays:
 *
 *   grouped    in a KeyTable, while that is small or few rows bring a new key
 *   deferred   to a Backlog in memory, to be grouped later a bucket at a time
 *   spilled    to partitions on disk, once memory is short
 *
 * What is in memory stays there, so no aggregate has to write out its state. Where the first key only rises,
 * the KeyTable is told to forget the groups that lie behind, which keeps it in the cache. A key may thus have
 * a group in each such stretch, and rows that still wait; group_reader.h brings them together. */
#pragma once

#include "engine/operators/backlog.h"
#include "engine/operators/key_table.h"
#include "engine/operators/partitions.h"
#include "engine/operators/tallies.h"

/* Groups, by number, among which no key comes twice. */
typedef struct Stretch {
    size_t first;
    size_t end;
    Bounds leading_keys;
} Stretch;

typedef struct GroupTable {
    const GroupShape *shape;
    Arena *arena;
    size_t depth; /* how often its rows have been spilled before */
    Budget *family_budget;
    Budget *budget;
    size_t reviewed_bytes; /* what it held when it last asked whether to spill */

    KeyTable *keys;
    RowStore *groups;
    Tallies *tallies;
    RowStore **collected; /* per aggregate that has a collector */
    ARRAY(Stretch) stretches;
    Stretch current;

    size_t rows_seen;
    size_t deferred_rows;
    size_t recent_rows;
    size_t groups_before_recent;
    bool has_many_new_keys;

    Backlog *backlog; /* these two are NULL until needed */
    Scatter *scatter;
    Bounds waiting_keys; /* the leading keys of the rows in them */
} GroupTable;

enum {
    BUCKETS_PER_PARTITION = BUCKET_COUNT / PARTITION_COUNT
};

/* Writes a bucket for each live row, one after another. Each depth divides the keys in another way. */
void group_table_find_buckets(const GroupTable *table, const Vector *keys, Selection live, uint8_t *buckets,
                              Arena *scratch);

/* Tables that fill side by side have one `family_budget`, which counts what they hold together. */
GroupTable *group_table_create(Arena *arena, const GroupShape *shape, Budget *family_budget, size_t depth);
/* Takes the live rows, from a vector per input, in whichever way suits. */
MUST_USE bool group_table_add(GroupTable *table, const Vector *inputs, Selection live, Arena *scratch,
                              Error *error);
/* Takes rows that have waited, from a vector per waiting column. They are grouped, unless memory is short. */
MUST_USE bool group_table_replay(GroupTable *table, const Vector *inputs, Selection live, Arena *scratch,
                                 Error *error);
/* Adds up to a batch of another table's groups, as if their rows came now. That table must outlive this. */
MUST_USE bool group_table_merge(GroupTable *table, const GroupTable *other, const uint32_t *numbers,
                                size_t count, Arena *scratch, Error *error);
/* Completes the states, the last stretch and the backlog, and frees the index. Afterwards the table takes no
 * more rows. */
MUST_USE bool group_table_close(GroupTable *table, Error *error);
