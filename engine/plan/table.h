/* table.h: something that a plan can scan, as the planner sees it. A connector embeds a Table in a
 * struct of its own. It lives at least as long as the statement, and is not changed meanwhile. */
#pragma once

#include "engine/types/type.h"

typedef struct Remote Remote;
typedef struct ScanRequest ScanRequest;
typedef struct Source Source;
typedef struct WriteMethods WriteMethods;

/* Estimates. They steer costs, and no result may depend on them. */
typedef struct ColumnStatistics {
    double distinct_count; /* 0 if unknown */
    double null_fraction;
    bool has_range;
    Value minimum;
    Value maximum;
} ColumnStatistics;

typedef struct TableColumn {
    const char *name;
    Type type;
    /* NULL, or the name of a type that Headgate cannot read. Only queries that need it fail. */
    const char *unreadable_type;
    ColumnStatistics statistics;
} TableColumn;

typedef struct Table Table;
struct Table {
    const char *name; /* for plans and messages */
    const TableColumn *columns;
    size_t column_count;
    double row_estimate;

    /* The database that holds it; NULL for files. The split replaces each scan of such a table
     * with a scan of a fragment: a Table whose rows are the result of `remote_sql` there. */
    Remote *remote;
    const char *remote_name;
    const char *remote_sql;

    /* Called on a worker when the scan's pipeline is about to run. Never waits on the network. */
    MUST_USE Source *(*open)(const Table *table, const ScanRequest *request, Error *error);
    const WriteMethods *write; /* NULL if it is read-only */
};
