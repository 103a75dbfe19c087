#include "connectors/mysql/listing.h"

#include <stdlib.h>

#include "base/clock.h"
#include "connectors/sql/survey.h"

/* The server counts the statements of each kind that it has begun since it started. */
static const char counters_query[] =
    "SHOW GLOBAL STATUS WHERE variable_name IN ('Uptime', 'Threads_running', 'Com_create_db', 'Com_drop_db',"
    " 'Com_create_table', 'Com_alter_table', 'Com_rename_table', 'Com_drop_table', 'Com_create_view',"
    " 'Com_drop_view', 'Com_create_index', 'Com_drop_index', 'Com_create_sequence', 'Com_drop_sequence',"
    " 'Com_grant', 'Com_grant_role', 'Com_grant_roles', 'Com_revoke', 'Com_revoke_all', 'Com_revoke_role',"
    " 'Com_revoke_roles', 'Com_drop_role', 'Com_flush', 'Com_analyze')";

#define NO_TEXT "CAST(NULL AS CHAR)"
#define THREE_NO_TEXTS NO_TEXT ", " NO_TEXT ", " NO_TEXT

static const char schemas_query[] =
    "SELECT schema_name, " NO_TEXT " FROM information_schema.schemata WHERE schema_name" IS_SHOWN;

static const char relations_query[] =
    "SELECT table_schema, table_name, 'r', CAST(table_rows AS CHAR), " NO_TEXT ", table_comment, " NO_TEXT
    " FROM information_schema.tables WHERE table_type <> 'VIEW' AND table_schema" IS_SHOWN
    " UNION ALL SELECT table_schema, table_name, 'v', NULL, view_definition, NULL, NULL"
    " FROM information_schema.views WHERE table_schema" IS_SHOWN;

/* Only a relation with a column that we may select is given any. */
#define COLUMNS_QUERY(default_text)                                                              \
    "SELECT table_schema, table_name, column_name, CAST(NULLIF(is_nullable, 'YES') AS CHAR),"    \
    " IF(extra LIKE '%auto_increment%', 'd', NULL), IF(generation_expression <> '', 'y', NULL)," \
    " CAST(COALESCE(NULLIF(generation_expression, ''), " default_text ") AS CHAR),"              \
    " CAST(column_comment AS CHAR), " MYSQL_TYPE_FIELDS " FROM information_schema.columns"       \
    " WHERE table_schema" IS_SHOWN " AND (table_schema, table_name) IN ("                        \
    "  SELECT DISTINCT table_schema, table_name FROM information_schema.columns"                 \
    "  WHERE privileges LIKE '%select%' AND table_schema" IS_SHOWN ") ORDER BY ordinal_position"

/* MariaDB gives every default as an expression, and MySQL gives a constant as its value. */
#define MARIADB_DEFAULT "NULLIF(column_default, 'NULL')"
#define MYSQL_DEFAULT                                                                                 \
    "IF(column_default IS NULL OR numeric_precision IS NOT NULL OR extra LIKE '%DEFAULT_GENERATED%'," \
    " column_default, QUOTE(column_default))"

/* Tables whose names differ only in case must not be sorted as one. */
#define BY_TABLE " ORDER BY CAST(table_schema AS BINARY), CAST(table_name AS BINARY), "

static const char indexes_query[] =
    "SELECT table_schema, table_name, index_name, NULLIF(index_name, 'PRIMARY'), column_name,"
    " IF(index_name = 'PRIMARY', 'p', IF(non_unique, '', 'u')), index_comment, " NO_TEXT ","
    " IF(collation = 'D', '3', '0'), CAST(LOWER(index_type) AS CHAR), " NO_TEXT ", " NO_TEXT
    " FROM information_schema.statistics WHERE table_schema" IS_SHOWN BY_TABLE "index_name, seq_in_index";

/* A login that may only select can be shown a key's columns, but not its actions. */
static const char foreign_keys_query[] =
    "SELECT table_schema, table_name, constraint_name, constraint_name, column_name, " THREE_NO_TEXTS ","
    " referenced_table_schema, referenced_table_name, referenced_column_name,"
    " CAST(update_rule AS CHAR), CAST(delete_rule AS CHAR) FROM information_schema.key_column_usage"
    " LEFT JOIN (SELECT DISTINCT constraint_schema, constraint_name, update_rule, delete_rule"
    "  FROM information_schema.referential_constraints) r USING (constraint_schema, constraint_name)"
    " WHERE referenced_table_name IS NOT NULL AND table_schema" IS_SHOWN BY_TABLE
    "constraint_name, ordinal_position";

/* MySQL gives a condition in parentheses, and MariaDB without. */
#define CHECKS_QUERY(condition, tables)                                                           \
    "SELECT constraint_schema, table_name, constraint_name, constraint_name, " THREE_NO_TEXTS "," \
    " " condition ", " THREE_NO_TEXTS ", " NO_TEXT ", " NO_TEXT " FROM " tables                   \
    " WHERE constraint_schema" IS_SHOWN

static const struct {
    const char *columns;
    const char *checks; /* NULL if it keeps none */
} flavored_queries[FLAVOR_COUNT] = {
    [FLAVOR_MARIADB] = {.columns = COLUMNS_QUERY(MARIADB_DEFAULT),
                        .checks = CHECKS_QUERY("CONCAT('(', check_clause, ')')",
                                               "information_schema.check_constraints")},
    [FLAVOR_MYSQL] = {.columns = COLUMNS_QUERY(MYSQL_DEFAULT),
                      .checks = CHECKS_QUERY("check_clause", "information_schema.check_constraints JOIN"
                                                             " information_schema.table_constraints"
                                                             " USING (constraint_schema, constraint_name)")},
    [FLAVOR_OLD_MYSQL] = {.columns = COLUMNS_QUERY(MYSQL_DEFAULT)},
};

/* Another statement may be one that was counted, and has yet to take effect. */
static MUST_USE bool weigh_doubt(Link *link, int64_t running_count, Arena *scratch, Stamp *stamp,
                                 Error *error) {
    /* MySQL counts its event scheduler as running, even while that only waits. */
    static const char scheduler_query[] =
        "SELECT 'on' FROM DUAL WHERE @@event_scheduler = 'ON' AND VERSION() NOT LIKE '%MariaDB%'";
    StringList schedulers = {0};
    TRY(running_count != 2 || link_query_names(link, scheduler_query, scratch, &schedulers, error));
    stamp->is_doubtful = running_count > 1 + (int64_t)schedulers.count;
    return true;
}

bool mysql_listing_stamp(Link *link, StampDepth depth, Arena *scratch, Stamp *stamp, Error *error) {
    if (depth != STAMP_QUICK) {
        return true;
    }
    TextRows counters;
    TRY(link_query_text(link, counters_query, 2, scratch, &counters, error));
    FOR_EACH (counter, counters) {
        int64_t number = counter[1] == NULL ? 0 : strtoll(counter[1], NULL, 10);
        if (strcmp(counter[0], "Uptime") == 0) {
            stamp->source_started_at = clock_nanoseconds() - number * NANOSECONDS_PER_SECOND;
        } else if (strcmp(counter[0], "Threads_running") == 0) {
            TRY(weigh_doubt(link, number, scratch, stamp, error));
        } else {
            stamp_add(stamp, &number, sizeof number);
        }
    }
    return true;
}

static void set_type(ListedColumn *column, const char *const *fields, Arena *arena) {
    column->type = mysql_schema_map_type(fields, arena, &column->unreadable_type);
}

bool mysql_listing_survey(Link *link, Flavor flavor, Survey *survey, Error *error) {
    SurveyQueries queries = {.schemas = schemas_query,
                             .relations = relations_query,
                             .columns = flavored_queries[flavor].columns,
                             .indexes = indexes_query,
                             .keys = foreign_keys_query,
                             .drops_columnless = true,
                             .type_field_count = MYSQL_TYPE_FIELD_COUNT,
                             .set_type = set_type};
    TRY(survey_by_queries(survey, link, &queries, error));
    const char *checks_query = flavored_queries[flavor].checks;
    TextRows checks = {0};
    TRY(checks_query == NULL ||
        link_query_text(link, checks_query, KEY_FIELD_COUNT, survey->scratch, &checks, error));
    survey_add_keys(survey, checks);
    return true;
}

bool mysql_listing_schemas(Link *link, Arena *arena, StringList *schemas, Error *error) {
    return link_query_names(link, schemas_query, arena, schemas, error);
}
