/* temporary.h: one session's temporary tables. All of them together, with their rows, form a version that
 * never changes; a statement that writes makes a new version, which shares with the old one whatever it left
 * alone. So a transaction, a savepoint, an open cursor and a scan of the table being written each just hold
 * a version, and to roll back is to return to one.
 *
 * Only the thread that drives the session calls these. What they give may be read by any thread, and is
 * unaffected by later changes for as long as its `holder` lives, which must not be longer than the tables. */
#pragma once

#include "base/budget.h"
#include "base/spill_file.h"
#include "connectors/listing.h"
#include "engine/plan/table.h"

/* The schema that holds them, and the name that stands for it in any session. */
#define TEMPORARY_SCHEMA "pg_temp_1"
#define TEMPORARY_SCHEMA_ALIAS "pg_temp"

enum {
    TEMPORARY_SCHEMA_OID = FIRST_TEMPORARY_OID
};

typedef enum OnCommit {
    ON_COMMIT_PRESERVE_ROWS,
    ON_COMMIT_DELETE_ROWS,
    ON_COMMIT_DROP,
} OnCommit;

typedef struct TemporaryTables TemporaryTables;
typedef struct TemporaryVersion TemporaryVersion;

/* They last as long as `owner`, and take a few words until there is one. `budget` is the process's. */
TemporaryTables *temporary_create(Arena *owner, Budget *budget, SpillSpace *spill_space);

/* Transactions. These cost next to nothing when nothing was changed. */

/* Keeps the changes, and carries out each table's ON COMMIT. */
void temporary_commit(TemporaryTables *tables);
void temporary_rollback(TemporaryTables *tables);
/* For a savepoint. The version may be NULL, and may be restored any number of times. */
TemporaryVersion *temporary_save(TemporaryTables *tables, Arena *holder);
void temporary_restore(TemporaryTables *tables, TemporaryVersion *version);
/* DISCARD TEMP, which a rollback undoes like any change. */
void temporary_drop_all(TemporaryTables *tables);

/* Both of these only ever grow, also by a rollback. The first does when a relation comes, goes or is altered,
 * and so when a name may have changed its meaning. The second does then too, and when any row changes. */
uint64_t temporary_definition_stamp(const TemporaryTables *tables);
uint64_t temporary_change_stamp(const TemporaryTables *tables);

/* Names. One without a schema is looked for here first, unless the search path gives this schema a place. */

bool temporary_is_schema(const char *name);

typedef ARRAY(uint32_t) OidList;

typedef struct TemporaryRelation {
    uint32_t oid;
    const Table *table; /* with the rows that it has now; NULL for a view */
    /* Of a view: its query, the names of its columns, and how the names in the query are looked up. */
    const char *query;
    StringList column_names;
    const char *catalog;
    StringList search_path;
    OidList dependencies; /* the temporary relations that it reads; it must see no others */
} TemporaryRelation;

bool temporary_view_reads(const TemporaryRelation *view, uint32_t oid);

/* NULL if there is no table or view of exactly that name. */
const TemporaryRelation *temporary_find(TemporaryTables *tables, const char *name, Arena *holder);

/* Whether the session has ever had a temporary relation. Until then its schema does not exist. */
bool temporary_has_schema(const TemporaryTables *tables);
/* That one schema, or none. Its row estimates are those of when a definition last changed. */
const Listing *temporary_list(TemporaryTables *tables, Arena *holder);
