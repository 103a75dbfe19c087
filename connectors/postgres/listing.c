#include "connectors/postgres/listing.h"

#include "connectors/postgres/schema.h"
#include "connectors/sql/survey.h"

/* The snapshot stays the same until some transaction that wrote anything ends. */
static const char quick_stamp_query[] =
    "SELECT concat(pg_catalog.pg_postmaster_start_time(), pg_catalog.txid_current_snapshot())";

/* Writing a row gives it a new xmin. A difference of ages is the quickest way to make a number of that,
 * but the rows that PostgreSQL starts with may have no age. */
static const char versions_query[] =
    "SELECT concat(count(*), '/', sum(pg_catalog.age(xmin)) - count(*) * pg_catalog.age('3'::xid))"
    " FROM pg_catalog.%s UNION ALL ";
static const char passing_query[] =
    "WITH passing AS (SELECT oid FROM pg_catalog.pg_class WHERE relpersistence = 't') ";
#define IS_LASTING " NOT IN (TABLE passing)"
static const char *const versioned_rows[] = {
    "pg_namespace WHERE xmin <> '1' AND nspname !~ '^pg_'",
    "pg_class WHERE oid >= 16384 AND relpersistence <> 't'",
    "pg_attribute WHERE attnum > 0 AND attrelid >= 16384 AND attrelid" IS_LASTING,
    "pg_attrdef WHERE adrelid" IS_LASTING,
    "pg_constraint WHERE oid >= 16384 AND conrelid" IS_LASTING,
    "pg_index WHERE indrelid >= 16384 AND indrelid" IS_LASTING,
    "pg_rewrite WHERE oid >= 16384",
    "pg_description WHERE xmin <> '1'",
};

/* Row counts are updated in place, and matter only roughly. The login's roles decide what it can read. */
static const char unversioned_query[] =
    "SELECT concat(sum(round(2 * ln(reltuples + 2)))) FROM pg_catalog.pg_class"
    " WHERE reltuples >= 0 AND relpersistence <> 't' AND oid >= 16384 UNION ALL"
    " SELECT concat(oid, rolsuper) FROM pg_catalog.pg_roles WHERE pg_catalog.pg_has_role(oid, 'USAGE')"
    " ORDER BY 1";

/* The relations `c`, in schemas `n`, that our login can read. */
#define SHOWN_RELATIONS                                                               \
    " pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace" \
    "  AND c.relkind IN ('r', 'p', 'v', 'm', 'f') AND " IS_SHOWN_SCHEMA               \
    "  AND pg_catalog.has_any_column_privilege(c.oid, 'SELECT')"

#define COMMENTS " LEFT JOIN pg_catalog.pg_description d ON (d.classoid, d.objoid, d.objsubid) = "
#define TIMING_TRAITS "CASE WHEN k.condeferrable THEN 'd' END, CASE WHEN k.condeferred THEN 'D' END"

static const char schemas_query[] =
    "SELECT n.nspname::text, d.description FROM pg_catalog.pg_namespace n" COMMENTS
    "(n.tableoid, n.oid, 0) WHERE " IS_SHOWN_SCHEMA;

static const char relations_query[] =
    "SELECT n.nspname::text, c.relname::text, c.relkind::text, c.reltuples::text,"
    " CASE WHEN c.relkind IN ('v', 'm') THEN pg_catalog.pg_get_viewdef(c.oid) END, d.description,"
    " CASE WHEN c.relkind IN ('v', 'm') THEN pg_catalog.pg_get_viewdef(c.oid, true) END"
    " FROM" SHOWN_RELATIONS COMMENTS "(c.tableoid, c.oid, 0)";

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
    " LEFT JOIN pg_catalog.pg_attrdef e ON e.adrelid = c.oid AND e.adnum = a.attnum" COMMENTS
    "(c.tableoid, c.oid, a.attnum) ORDER BY c.oid, a.attnum";

static const char indexes_query[] =
    "SELECT n.nspname::text, c.relname::text, x.relname::text, x.relname::text, a.attname::text,"
    " concat(k.contype, CASE WHEN i.indisunique THEN 'U' END, " TIMING_TRAITS "), d.description,"
    " CASE WHEN p.number = 0 THEN pg_catalog.pg_get_indexdef(x.oid, p.place::integer, false) END,"
    " i.indoption[p.place - 1]::text, m.amname::text, pg_catalog.pg_get_expr(i.indpred, c.oid),"
    " (SELECT description FROM pg_catalog.pg_description WHERE (classoid, objoid) = (k.tableoid, k.oid))"
    " FROM" SHOWN_RELATIONS " JOIN pg_catalog.pg_index i ON i.indrelid = c.oid AND i.indisvalid"
    " JOIN pg_catalog.pg_class x ON x.oid = i.indexrelid" COMMENTS "(x.tableoid, x.oid, 0)"
    " JOIN pg_catalog.pg_am m ON m.oid = x.relam"
    " LEFT JOIN pg_catalog.pg_constraint k ON k.conindid = x.oid AND k.contype IN ('p', 'u')"
    " CROSS JOIN unnest(i.indkey) WITH ORDINALITY p (number, place)"
    " LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum = p.number"
    " ORDER BY x.oid, p.place";

/* A key that refers to a partitioned table has a child for each partition, which nobody wrote. */
static const char keys_query[] =
    "SELECT n.nspname::text, c.relname::text, k.conname::text, k.conname::text, a.attname::text,"
    " concat(CASE WHEN NOT k.convalidated THEN 'v' END, k.confmatchtype, " TIMING_TRAITS "), d.description,"
    " pg_catalog.pg_get_expr(k.conbin, c.oid), rn.nspname::text, r.relname::text, ra.attname::text,"
    " k.confupdtype::text, k.confdeltype::text FROM" SHOWN_RELATIONS
    " JOIN pg_catalog.pg_constraint k ON k.conrelid = c.oid" COMMENTS "(k.tableoid, k.oid, 0)"
    " LEFT JOIN pg_catalog.pg_class r ON r.oid = k.confrelid"
    " LEFT JOIN pg_catalog.pg_namespace rn ON rn.oid = r.relnamespace"
    " LEFT JOIN unnest(k.conkey) WITH ORDINALITY p (number, place) ON true"
    " LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum = p.number"
    " LEFT JOIN pg_catalog.pg_attribute ra ON ra.attrelid = r.oid AND ra.attnum = k.confkey[p.place]"
    " WHERE k.contype IN ('f', 'c') AND NOT EXISTS ("
    "  SELECT FROM pg_catalog.pg_constraint WHERE oid = k.conparentid AND conrelid = c.oid)"
    " ORDER BY k.oid, p.place";

bool postgres_stamp(Link *link, StampDepth depth, Arena *scratch, Stamp *stamp, Error *error) {
    if (depth == STAMP_QUICK) {
        return link_query_stamp(link, quick_stamp_query, scratch, stamp, error);
    }
    Buffer *sql = buffer_create(scratch);
    buffer_append_string(sql, passing_query);
    for (size_t index = 0; index < COUNT_OF(versioned_rows); index++) {
        buffer_append_format(sql, versions_query, versioned_rows[index]);
    }
    buffer_append_string(sql, unversioned_query);
    return link_query_stamp(link, buffer_string(sql), scratch, stamp, error);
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

bool postgres_list_shown_schemas(Link *link, Arena *arena, StringList *schemas, Error *error) {
    return link_query_names(link, schemas_query, arena, schemas, error);
}
