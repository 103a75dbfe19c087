/* The list of the tables, and those whose rows are fixed. */
#include "connectors/system/builtin/tables.h"

#include "connectors/system/builtin/numbering.h"
#include "connectors/system/builtin/routines.h"

static bool add_rows(SystemScan *scan, const FixedRow *rows) {
    for (; rows->name != NULL; rows++) {
        system_add_row(scan, rows);
    }
    return true;
}

/* The indexes of sources may use any of PostgreSQL's methods. */
const FixedRow builtin_access_methods[] = {
    {2, "heap", .letter = 't'},    {OID_METHOD_BTREE, "btree", .letter = 'i'},
    {405, "hash", .letter = 'i'},  {783, "gist", .letter = 'i'},
    {2742, "gin", .letter = 'i'},  {4000, "spgist", .letter = 'i'},
    {3580, "brin", .letter = 'i'}, {0},
};

static MUST_USE bool list_access_methods(SystemScan *scan, Error *error) {
    return add_rows(scan, builtin_access_methods);
}

static const SystemColumn access_method_columns[] = {
    {"oid", FIELD(FixedRow, oid)},
    {"amname", FIELD(FixedRow, name)},
    {"amtype", FIELD(FixedRow, letter)},
    {0},
};

static MUST_USE bool list_collations(SystemScan *scan, Error *error) {
    static const FixedRow collations[] = {
        {OID_COLLATION_DEFAULT, "default", 'd', NULL},
        {OID_COLLATION_C, "C", 'c', "C"},
        {951, "POSIX", 'c', "POSIX"},
        {0},
    };
    return add_rows(scan, collations);
}

static const SystemColumn collation_columns[] = {
    {"oid", FIELD(FixedRow, oid)},
    {"collname", FIELD(FixedRow, name)},
    {"collnamespace", .constant = IN_PG_CATALOG},
    {"collowner", .constant = OF_FIRST_ROLE},
    {"collprovider", FIELD(FixedRow, letter)},
    {"collisdeterministic", .constant = "t"},
    {"collencoding", .constant = "-1"},
    {"collcollate", FIELD(FixedRow, text)},
    {"collctype", FIELD(FixedRow, text)},
    {0},
};

const FixedRow builtin_languages[] = {
    {OID_LANGUAGE_INTERNAL, "internal", .text = "f"},
    {OID_LANGUAGE_SQL, "sql", .text = "t"},
    {0},
};

static MUST_USE bool list_languages(SystemScan *scan, Error *error) {
    return add_rows(scan, builtin_languages);
}

static const SystemColumn language_columns[] = {
    {"oid", FIELD(FixedRow, oid)},
    {"lanname", FIELD(FixedRow, name)},
    {"lanowner", .constant = OF_FIRST_ROLE},
    {"lanpltrusted", FIELD(FixedRow, text)},
    {0},
};

const FixedRow builtin_tablespaces[] = {
    {OID_TABLESPACE_DEFAULT, .name = "pg_default"},
    {OID_TABLESPACE_GLOBAL, .name = "pg_global"},
    {0},
};

static MUST_USE bool list_tablespaces(SystemScan *scan, Error *error) {
    return add_rows(scan, builtin_tablespaces);
}

static const SystemColumn tablespace_columns[] = {
    {"oid", FIELD(FixedRow, oid)},
    {"spcname", FIELD(FixedRow, name)},
    {"spcowner", .constant = OF_FIRST_ROLE},
    {0},
};

const SystemTable *const builtin_tables[] = {
    &type_table,
    &operator_class_table,
    &procedure_table,
    &aggregate_table,
    &operator_table,
    &cast_table,
    &(const SystemTable){"pg_am", access_method_columns, .list = list_access_methods},
    &(const SystemTable){"pg_collation", collation_columns, .list = list_collations},
    &(const SystemTable){"pg_language", language_columns, .list = list_languages},
    &(const SystemTable){"pg_tablespace", tablespace_columns, .list = list_tablespaces},
    NULL,
};
