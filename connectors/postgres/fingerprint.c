#include "connectors/postgres/fingerprint.h"

#include "connectors/postgres/dialect.h"
#include "connectors/postgres/listing.h"
#include "connectors/sql/search.h"

#define IS_READABLE_KIND "c.relkind IN ('r', 'p', 'v', 'm', 'f')"
/* Plain SQL cannot raise an error of its own, but it can ask for a setting that does not exist. */
#define CHANGE_SIGNAL "headgate.a_table_has_changed"

/* Each of these gives two texts a row. */
static const char table_query[] =
    "SELECT concat_ws(' ', c.oid, c.relkind, c.relhassubclass, pg_catalog.has_table_privilege(c.oid, "
    "'SELECT')),"
    " concat((SELECT string_agg(concat_ws(' ', attnum, attname, atttypid, atttypmod, attcollation, "
    "attnotnull),"
    "  ',' ORDER BY attnum) FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0))"
    " FROM pg_catalog.pg_class c WHERE c.relname = %s AND " IS_READABLE_KIND " AND c.relnamespace ="
    " (SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = %s"
    "  AND pg_catalog.has_schema_privilege(oid, 'USAGE'))";

static const char search_query[] =
    "SELECT n.nspname::text, concat(c.relname) FROM pg_catalog.pg_namespace n"
    " LEFT JOIN pg_catalog.pg_class c ON c.relnamespace = n.oid AND " IS_READABLE_KIND " AND %s"
    " WHERE %s ORDER BY n.oid, c.oid";
static const char may_be_default[] = IS_SHOWN_SCHEMA
    " AND (%s OR (SELECT count(*) FROM pg_catalog.pg_namespace n WHERE " IS_SHOWN_SCHEMA ") = 1)";

static const char *quote(const char *text, Arena *arena) {
    return dialect_quote_string(&postgres_dialect, text, arena);
}

static const char *write_query(const Definition *definition, Arena *arena) {
    const Search *search = definition->search;
    if (search == NULL) {
        return arena_format(arena, table_query, quote(definition->name, arena),
                            quote(definition->schema, arena));
    }
    bool is_default = search->schema.text == NULL;
    const char *schema =
        search_match("n.nspname::text", is_default ? (Name){.text = DEFAULT_SCHEMA} : search->schema,
                     &postgres_dialect, arena);
    return arena_format(arena, search_query,
                        search_match("c.relname::text", search->table, &postgres_dialect, arena),
                        is_default ? arena_format(arena, may_be_default, schema) : schema);
}

bool postgres_fingerprint(Link *link, DefinitionList definitions, Arena *scratch, Error *error) {
    Buffer *sql = buffer_create(scratch);
    for (size_t index = 0; index < definitions.count; index++) {
        buffer_append_format(sql, "%sSELECT '%zu'::text, a, b FROM (%s) q (a, b)",
                             index == 0 ? "" : " UNION ALL ", index,
                             write_query(definitions.items[index], scratch));
    }
    return link_query_fingerprints(link, buffer_string(sql), SEARCH_FIELD_COUNT, definitions, scratch, error);
}

/* This comes before the transaction has a snapshot. One from before an ALTER that rewrote a table would show
 * the old columns, and no rows. */
static void write_locks(DefinitionList definitions, bool may_wait, Arena *arena, Buffer *sql) {
    FOR_EACH (definition, definitions) {
        if (definition->is_lockable) {
            buffer_append_format(sql, "%s ONLY %s", sql->length == 0 ? "LOCK" : ",",
                                 definition_quote_name(definition, arena));
        }
    }
    if (sql->length > 0) {
        buffer_append_format(sql, " IN ACCESS SHARE MODE%s; ", may_wait ? "" : " NOWAIT");
    }
}

const char *postgres_write_guard(DefinitionList definitions, bool may_wait, Arena *arena) {
    Buffer *sql = buffer_create(arena);
    write_locks(definitions, may_wait, arena, sql);
    buffer_append_string(sql, "SELECT pg_catalog.current_setting('" CHANGE_SIGNAL "') WHERE false");
    FOR_EACH (definition, definitions) {
        buffer_append_format(sql, " OR ARRAY(SELECT a || ' ' || b FROM (%s) q (a, b)) <> ARRAY[",
                             write_query(definition, arena));
        StringList fields = definition_split_fingerprint(definition, arena);
        for (size_t at = 0; at < fields.count; at += SEARCH_FIELD_COUNT) {
            buffer_append_format(
                sql, "%s%s", at == 0 ? "" : ", ",
                quote(arena_format(arena, "%s %s", fields.items[at], fields.items[at + 1]), arena));
        }
        buffer_append_string(sql, "]::text[]");
    }
    buffer_append_byte(sql, ';');
    return buffer_string(sql);
}

void postgres_explain_guard(Error *error) {
    if (strstr(error->message, CHANGE_SIGNAL) != NULL) {
        error_set(error, SQLSTATE_FDW_INCONSISTENT_DESCRIPTOR_INFORMATION, "a table has changed");
        error_set_hint(error, "Run the statement again to read the table as it is now.");
    }
}
