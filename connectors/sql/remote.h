/* remote.h: a source and its tables, as one statement sees them. They live in that statement's arena. */
#pragma once

#include "connectors/sql/lease.h"

struct Remote {
    const char *name;  /* of the first foreign catalog through which the statement reached it */
    const char *label; /* for errors */
    Pool *pool;
    Pin *pin; /* NULL unless its transaction's reads are repeatable */
    LeaseSet *leases;
    IoThreads *threads;
    Budget *process_budget; /* for I/O threads, which the statement's own may not outlive */
    const char *spill_directory;
};

/* Every Table that has a `remote` and no `remote_sql` is one of these. */
typedef struct ForeignTable {
    Table table;
    const Definition *definition;
    uint32_t oid;
} ForeignTable;

/* A column of one of a fragment's tables. */
typedef struct RemoteColumn {
    const ScanPlan *scan;
    const TableColumn *column;
    const ColumnForm *form;
} RemoteColumn;

/* The scan at the bottom left of a fragment. */
const ForeignTable *fragment_first_table(const Plan *fragment);
/* False if no scan of the fragment defines the column. */
bool fragment_find_column(const Plan *fragment, ColumnId id, RemoteColumn *found);
/* What a comparison or IN, or its negation, gives if its first argument is written as the bare column. */
Fidelity remote_column_fidelity(RemoteColumn column, const Expression *test, bool is_negated);
