#include "connectors/postgres/listing.h"

#include "connectors/postgres/schema.h"
#include "connectors/sql/survey.h"

/* The snapshot stays the same until some transaction that wrote anything ends. */
static const char quick_stamp_query[] =
    "SELECT concat(pg_catalog.pg_postmaster_start_time(), pg_catalog.txid_current_snapshot())";

/* Writing a row gives it a new xmin. Only a difference of ages makes a number of that without going
 * through text, and PostgreSQL's first objects, which may have no age, are left out. */
#define VERSION_OF(catalog, column)                                                                    \
    "(SELECT count(*) || '/' || sum(pg_catalog.age(xmin)) - count(*) * pg_catalog.age('3'::xid) FROM " \
    "pg_catalog." catalog " WHERE " column " >= 2200 AND NOT xmin = '1' AND NOT xmin = '2')"

/* Row counts are updated in place, and matter only roughly. */
static const char thorough_stamp_query[] = "SELECT pg_catalog.array_to_string(ARRAY[" //
    VERSION_OF("pg_namespace", "oid") ", " VERSION_OF("pg_class", "oid") ", "         //
    VERSION_OF("pg_attribute", "attrelid") ", " VERSION_OF("pg_attrdef", "oid") ", "  //
    VERSION_OF("pg_constraint", "oid") ", " VERSION_OF("pg_index", "indexrelid") ", " //
    VERSION_OF("pg_rewrite", "ev_class") ", " VERSION_OF(
        "pg_description",
        "objoid") ","
                  " (SELECT sum(round(2 * ln(reltuples + 2)))::text FROM pg_catalog.pg_class),"
                  " (SELECT string_agg(oid || '/' || rolsuper, ' ' ORDER BY oid) FROM pg_catalog.pg_roles"
                  "  WHERE pg_catalog.pg_has_role(oid, 'USAGE'))], ' ', '')";

#define IS_SHOWN_SCHEMA                                         \
    "n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'" \
    " AND pg_catalog.has_schema_privilege(n.oid, 'USAGE')"

/* The relations `c`, in schemas `n`, that our login can read. */
#define SHOWN_RELATIONS                                                               \
    " pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace" \
    "  AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND " IS_SHOWN_SCHEMA               \
    "  AND pg_catalog.has_any_column_privilege(c.oid, 'SELECT')"

#define JOIN_COMMENT(alias, catalog, object, number)                                              \
    " LEFT JOIN pg_catalog.pg_description " alias " ON " alias ".classoid = 'pg_catalog." catalog \
    "'::pg_catalog.regclass AND " alias ".objoid = " object " AND " alias ".objsubid = " number

#define ACTION_WORDS(letter)                                                                     \
    " CASE " letter " WHEN 'r' THEN 'RESTRICT' WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL'" \
    " WHEN 'd' THEN 'SET DEFAULT' END"

#define TIMING_TRAITS "CASE WHEN k.condeferrable THEN 'd' END, CASE WHEN k.condeferred THEN 'D' END"

static const char schemas_query[] = "SELECT n.nspname::text, d.description FROM pg_catalog.pg_namespace n" //
    JOIN_COMMENT("d", "pg_namespace", "n.oid", "0") " WHERE " IS_SHOWN_SCHEMA;

static const char relations_query[] =
    "SELECT n.nspname::text, c.relname::text, c.relkind::text, c.reltuples::text,"
    " CASE WHEN c.relkind IN ('v', 'm') THEN pg_catalog.pg_get_viewdef(c.oid) END, d.description"
    " FROM" SHOWN_RELATIONS JOIN_COMMENT("d", "pg_class", "c.oid", "0");

/* The recursion follows domains down to their base types. A default refers to no column, and printing it
 * without its table takes no lock. */
static const char columns_query[] =
    "WITH RECURSIVE bases AS ("
    "  SELECT oid, typbasetype, typtypmod FROM pg_catalog.pg_type WHERE typtype = 'd'"
    " UNION ALL"
    "  SELECT b.oid, t.typbasetype, t.typtypmod"
    "  FROM bases b JOIN pg_catalog.pg_type t ON t.oid = b.typbasetype AND t.typtype = 'd')"
    " SELECT n.nspname::text, c.relname::text, a.attname::text, CASE WHEN a.attnotnull THEN 'y' END,"
    "  a.attidentity::text, nullif(a.attgenerated::text, ''),"
    "  pg_catalog.pg_get_expr(e.adbin, CASE WHEN a.attgenerated = '' THEN 0::oid ELSE c.oid END),"
    "  d.description, coalesce(b.typbasetype, a.atttypid)::text, coalesce(b.typtypmod, a.atttypmod)::text"
    " FROM" SHOWN_RELATIONS
    " JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped"
    " LEFT JOIN bases b ON b.oid = a.atttypid AND b.typbasetype NOT IN (SELECT oid FROM bases)"
    " LEFT JOIN pg_catalog.pg_attrdef e ON e.adrelid = c.oid AND e.adnum = a.attnum" //
    JOIN_COMMENT("d", "pg_class", "c.oid", "a.attnum") " ORDER BY c.oid, a.attnum";

static const char indexes_query[] =
    "SELECT n.nspname::text, c.relname::text, x.relname::text, x.relname::text, a.attname::text,"
    " concat(k.contype, CASE WHEN i.indisunique THEN 'U' END, " TIMING_TRAITS "), d.description,"
    " CASE WHEN p.number = 0 THEN pg_catalog.pg_get_indexdef(x.oid, p.place::integer, false) END,"
    " i.indoption[p.place - 1]::text, m.amname::text, pg_catalog.pg_get_expr(i.indpred, c.oid), "
    "kd.description"
    " FROM" SHOWN_RELATIONS " JOIN pg_catalog.pg_index i ON i.indrelid = c.oid AND i.indisvalid"
    " JOIN pg_catalog.pg_class x ON x.oid = i.indexrelid JOIN pg_catalog.pg_am m ON m.oid = x.relam"
    " LEFT JOIN pg_catalog.pg_constraint k ON k.conindid = x.oid AND k.contype IN ('p', 'u')" //
    JOIN_COMMENT("d", "pg_class", "x.oid", "0")
        JOIN_COMMENT("kd", "pg_constraint", "k.oid",
                     "0") " CROSS JOIN unnest(i.indkey) WITH ORDINALITY p (number, place)"
                          " LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum = p.number"
                          " ORDER BY x.oid, p.place";

/* A key that refers to a partitioned table has a child for each partition, which nobody wrote. */
static const char keys_query[] =
    "SELECT n.nspname::text, c.relname::text, k.conname::text, k.conname::text, a.attname::text,"
    " concat(CASE WHEN NOT k.convalidated THEN 'v' END, k.confmatchtype, " TIMING_TRAITS "), d.description,"
    " pg_catalog.pg_get_expr(k.conbin, c.oid), rn.nspname::text, r.relname::text, ra.attname::text," //
    ACTION_WORDS("k.confupdtype") "," ACTION_WORDS(
        "k.confdeltype") " FROM" SHOWN_RELATIONS " JOIN pg_catalog.pg_constraint k ON k.conrelid = c.oid AND "
                         "k.contype IN ('f', 'c')" //
    JOIN_COMMENT(
        "d", "pg_constraint", "k.oid",
        "0") " LEFT JOIN pg_catalog.pg_class r ON r.oid = k.confrelid"
             " LEFT JOIN pg_catalog.pg_namespace rn ON rn.oid = r.relnamespace"
             " LEFT JOIN unnest(k.conkey) WITH ORDINALITY p (number, place) ON true"
             " LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum = p.number"
             " LEFT JOIN pg_catalog.pg_attribute ra ON ra.attrelid = r.oid AND ra.attnum = k.confkey[p.place]"
             " WHERE NOT EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE oid = k.conparentid AND conrelid "
             "= c.oid)"
             " ORDER BY k.oid, p.place";

bool postgres_stamp(Link *link, StampDepth depth, Arena *scratch, Stamp *stamp, Error *error) {
    const char *sql = depth == STAMP_QUICK ? quick_stamp_query : thorough_stamp_query;
    return link_query_stamp(link, sql, scratch, stamp, error);
}

static void set_type(ListedColumn *column, const char *const *fields, Arena *arena) {
    column->type = postgres_map_type(fields[0], fields[1]);
}

bool postgres_survey(Link *link, Survey *survey, Error *error) {
    static const SurveyQueries queries = {.schemas = schemas_query,
                                          .relations = relations_query,
                                          .columns = columns_query,
                                          .indexes = indexes_query,
                                          .keys = keys_query,
                                          .type_field_count = 2,
                                          .set_type = set_type};
    /* The source overrates these queries, and would take longer to compile them than to run them. */
    TextRows ignored;
    TRY(link_query_text(link, "SELECT pg_catalog.set_config('jit', 'off', true)", 1, survey->scratch,
                        &ignored, error));
    return survey_by_queries(survey, link, &queries, error);
}
