/* counters.h: the counters of serial and identity columns. One lives in memory and is shared by all sessions,
 * so appends do not conflict over it. Each commit records how many numbers it has given, as a `txn` action,
 * and that mark is where it goes on from after a restart.
 *
 * A mark that this server did not write is another's, who may have given any number below it. A transaction
 * that may have drawn one of those cannot commit. Thread-safe. */
#pragma once

#include "catalog/catalog.h"
#include "connectors/lake/delta/write/edit.h"

typedef struct Counters Counters;

Counters *counters_create(Arena *owner);
/* One for each such column of a table, before a statement takes any number. `arena` holds the counters. */
DrawList counters_begin_draws(Counters *counters, ObjectId table, const DeltaLog *log,
                              const DeltaSnapshot *snapshot, Arena *arena);
/* Adds the draws to the edit, which then holds their counters too. */
void counters_add_draws(DeltaEdit *edit, DrawList draws);
/* Frees those that nobody holds, of tables that the catalog lacks. */
void counters_forget_dropped(Counters *counters, const Snapshot *catalog);
const Function *counter_function(const Counter *counter);

/* These two are for one who has locked the table. */

/* The lines to add to the commit that follows `latest`, which is NULL for a new table. */
MUST_USE const char *counters_format_marks(DeltaEditList edits, const DeltaSnapshot *latest,
                                           const char *table_name, Arena *arena, Error *error);
/* For a commit that has been made. */
void counters_note_commit(DeltaEditList edits, const DeltaSnapshot *before, const DeltaSnapshot *after);
