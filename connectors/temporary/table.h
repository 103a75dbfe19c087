/* table.h: a version of a temporary table as the planner and the engine see it, for this folder only. */
#pragma once

#include "connectors/temporary/definition.h"
#include "connectors/temporary/unique.h"
#include "engine/execution/write.h"

/* A definition as it is kept, shared by all the versions that have it. */
typedef struct KeptDefinition {
    size_t holder_count;
    Arena *arena;
    const TableDefinition *definition;
    UniqueIndex **uniques; /* one for each index; NULL where that is not unique */
} KeptDefinition;

typedef struct StoredRelation {
    KeptDefinition *kept;
    Contents *contents; /* a view's are empty */
} StoredRelation;

typedef struct TemporaryTable {
    Table table;
    TemporaryTables *tables;
    const ChunkStore *store;
    StoredRelation relation;
    const TableDefinition *replaced; /* what a prepared table takes the place of, or NULL */
} TemporaryTable;

static inline const TemporaryTable *temporary_table_of(const Table *table) {
    return CONTAINER_OF(table, const TemporaryTable, table);
}

/* temporary.c */

/* Makes a version in which this is what has its OID. */
void temporary_put(TemporaryTables *tables, StoredRelation relation);

/* scan.c */

MUST_USE Source *temporary_scan_open(const Table *table, const ScanRequest *request, Error *error);

/* writer.c */

extern const WriteMethods temporary_write_methods;

/* Checks the unique indexes. If there is an `old`, one that it lacks "could not be created". */
MUST_USE bool temporary_check_keys(StoredRelation relation, const TableDefinition *old,
                                   const StatementContext *context, Error *error);
