/* group_reader.h: turns GroupTables into finished groups, each key once. A group whose leading key no other
 * stretch and no waiting row can have is given from where it lies. The rest of the work is divided into parts
 * by hash. A reader takes one part at a time, merges its groups, replays its waiting rows, and gives the
 * result while that is still in the cache. A part that outgrows memory spills, and is divided in its turn. */
#pragma once

#include "engine/operators/group_table.h"

typedef struct Division Division;

/* The tables, of which there is at least one, get no more rows. Three steps make it ready: this one, */
MUST_USE Division *division_create(Arena *arena, GroupTable **tables, size_t table_count, Error *error);
/* then these jobs, which may run side by side, */
size_t division_job_count(const Division *division);
MUST_USE bool division_run_job(Division *division, size_t job, Error *error);
/* and then this. */
MUST_USE bool division_complete(Division *division, Error *error);
/* The last two steps at once. */
MUST_USE bool division_complete_alone(Division *division, Error *error);
/* Whether it is too little work to share among threads. */
bool division_is_small(const Division *division);

typedef struct GroupPage {
    const GroupTable *table; /* NULL at the end */
    RowRefs groups;
} GroupPage;

typedef struct GroupReader GroupReader;

/* The readers of one division share its groups out among themselves. */
GroupReader *group_reader_create(Arena *arena, Division *division);
/* Does about a batch's worth of work. The page, which may have no live rows, lasts until the next call. */
MUST_USE bool group_reader_next(GroupReader *reader, Arena *scratch, GroupPage *page, Error *error);
