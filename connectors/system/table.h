/* table.h: how a table of pg_catalog gets its rows. Its columns and their types are declared with the rest
 * of the schema. Here it has a function that lists structs, one a row, and says where in such a struct each
 * column is:
 *
 *   static const SystemColumn columns[] = {
 *       {"oid", FIELD(DirectorySchema, oid)},
 *       {"nspname", FIELD(DirectorySchema, name)},
 *       {"xmin", .constant = "1"},
 *       {0},
 *   };
 *
 * A column that is not named is null if it may be, and otherwise zero, false or empty. Values are made only
 * for the columns that a query reads, in the rows that its filters have kept by then. */
#pragma once

#include "connectors/system/directory.h"

/* One reading of a table. */
typedef struct SystemScan {
    Directory *directory;
    const StatementContext *context;
    Arena *arena; /* lives as long as the rows are read */
} SystemScan;

typedef enum FieldKind {
    FIELD_NONE,
    FIELD_BOOLEAN,
    FIELD_LETTER, /* for "char"; 0 is the empty one */
    FIELD_INT16,
    FIELD_INT32,
    FIELD_UINT32,
    FIELD_INT64,
    FIELD_DOUBLE,
    FIELD_TEXT, /* in the text form of the column's type, whatever that is; NULL is null */
} FieldKind;

/* clang-format off */
#define FIELD(Struct, member)                  \
    .offset = offsetof(Struct, member),        \
    .kind = _Generic(((Struct *)NULL)->member, \
                     bool: FIELD_BOOLEAN,      \
                     char: FIELD_LETTER,       \
                     int16_t: FIELD_INT16,     \
                     int32_t: FIELD_INT32,     \
                     uint32_t: FIELD_UINT32,   \
                     int64_t: FIELD_INT64,     \
                     double: FIELD_DOUBLE,     \
                     const char *: FIELD_TEXT)
/* clang-format on */

/* How many different values a column has, for the optimizer. */
typedef enum Variety {
    VARIETY_UNKNOWN,
    VARIETY_FEW,
    VARIETY_SCHEMAS, /* one for each of these */
    VARIETY_RELATIONS,
    VARIETY_ROWS,
} Variety;

/* It has a FIELD, a `constant` or a `compute`. */
typedef struct SystemColumn {
    const char *name;
    FieldKind kind;
    size_t offset;
    const char *constant; /* in text form */
    /* A value of the column's type. Called on workers, so it never waits. */
    Value (*compute)(const SystemScan *scan, const void *row, Arena *scratch);
    Variety variety;
} SystemColumn;

typedef struct SystemTable {
    const char *name;
    const SystemColumn *columns; /* up to one with no name */
    /* Calls system_add_row for each row, on a worker unless it `describes`. */
    MUST_USE bool (*list)(SystemScan *scan, Error *error);
    /* About how many rows it will give, for the optimizer. NULL if that is a few dozen. */
    double (*estimate)(Directory *directory);
    bool reads_sources; /* it lists what foreign catalogs hold */
    bool describes;     /* `list` calls system_describe */
} SystemTable;

/* The row must last as long as the scan. */
void system_add_row(SystemScan *scan, const void *row);
/* Adds a copy of a struct, which may be a compound literal. */
#define SYSTEM_ADD_COPY(scan, ...)                                                     \
    do {                                                                               \
        __typeof__(__VA_ARGS__) added_row = (__VA_ARGS__);                             \
        system_add_row(scan, arena_copy((scan)->arena, &added_row, sizeof added_row)); \
    } while (0)

/* For a `list` that can spare itself work. */

bool system_reads_column(const SystemScan *scan, const char *column);

/* False if the query's filters and joins will drop every row that has this OID in that column. */
bool system_may_keep(SystemScan *scan, const char *column, uint32_t oid);

/* The columns of a relation that is not an index. Those of a stored table or view are found now, which may
 * wait; if that fails it has none, and the client is warned. NULL only if the scan is cancelled. */
MUST_USE const ListedRelation *system_describe(SystemScan *scan, const DirectoryRelation *relation,
                                               Error *error);

/* For `compute`. NULL is null, and the text is not copied. */
Value system_text(const char *text);
