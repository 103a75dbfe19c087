#include "connectors/postgres/schema.h"

#include <stdlib.h>

#include "connectors/postgres/dialect.h"
#include "connectors/postgres/statistics.h"

#define BYTE_ORDER_FORM "$ COLLATE \"C\""

/* Any deterministic collation agrees with byte order on equality, but only "C" on order. Two that a table
 * names cannot meet in one expression, while the database's own yields to any. */
static const ColumnForm collated_text = {
    .exact = BYTE_ORDER_FORM, .nullness = "$", .equality = FIDELITY_EXACT};
static const ColumnForm case_blind_text = {.exact = BYTE_ORDER_FORM, .nullness = "$"};
/* A constant that met a bare name would be cut to 63 bytes. */
static const ColumnForm name_form = {.exact = "$::text COLLATE \"C\"", .nullness = "$"};
/* Its bytes sort unlike ours, and a constant that the encoding lacks would be an error. */
static const ColumnForm recoded_text = {.nullness = "$", .equality = FIDELITY_SUPERSET};
/* With one byte to a character, no two strings become the same in UTF-8. */
static const ColumnForm single_byte_text = {.nullness = "$", .equality = FIDELITY_EXACT};
/* The strings inside an array or a JSON value compare by the source's collation, and some types, such as
 * xid, have no order there. */
static const ColumnForm opaque_form = {.nullness = "$"};
/* A composite value IS NULL also when its fields all are. */
static const ColumnForm other_as_text = {
    .fetched = "$::text", .exact = "$::text COLLATE \"C\"", .nullness = "$::text"};
static const ColumnForm other_as_recoded_text = {.fetched = "$::text", .nullness = "$::text"};

/* The row count takes no lock on the table, and is right also before the first ANALYZE. The running count
 * serves only when it is far ahead, since it has rows twice that were analyzed just after loading. */
static const char table_fields[] = POSTGRES_SERVER_FIELDS
    ","
    " (SELECT d.datcollate IN ('C', 'POSIX') AND coalesce(to_jsonb(d) ->> 'datlocprovider', 'c') = 'c'"
    "  FROM pg_catalog.pg_database d WHERE d.datname = current_database())::text,"
    " (SELECT sum(CASE WHEN pg_catalog.pg_stat_get_live_tuples(p.oid) > 2 * p.reltuples"
    "  THEN pg_catalog.pg_stat_get_live_tuples(p.oid) ELSE p.reltuples END)"
    "  FROM pg_catalog.pg_class p WHERE p.relkind IN ('r', 'm') AND p.oid = ANY (c.oid ||"
    "   ARRAY(SELECT i.inhrelid FROM pg_catalog.pg_inherits i WHERE i.inhparent = c.oid)))::text,"
    " (c.relkind IN ('r', 'p') AND pg_catalog.has_table_privilege(c.oid, 'SELECT'))::text";

enum {
    TABLE_DEFAULTS_TO_BYTE_ORDER = SERVER_FIELD_COUNT,
    TABLE_ROWS,
    TABLE_IS_LOCKABLE,
    TABLE_FIELD_COUNT,
};

static const char oid_query[] = "(SELECT oid FROM pg_catalog.pg_class WHERE relname = %s AND relnamespace ="
                                " (SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = %s))";

static const char column_fields[] =
    "attname::text, type::text, modifier::text,"
    " (SELECT CASE WHEN NOT collisdeterministic THEN 'blind' WHEN collprovider = 'd' THEN 'default'"
    "  WHEN collprovider = 'c' AND collcollate IN ('C', 'POSIX') THEN 'bytes' ELSE 'other' END"
    "  FROM pg_catalog.pg_collation WHERE oid = attcollation), attcollation::text";

/* The recursion follows domains down to their base types. */
static const char column_source[] =
    "(WITH RECURSIVE c AS ("
    "  SELECT attnum, attname, attcollation, atttypid AS type, atttypmod AS modifier"
    "  FROM pg_catalog.pg_attribute WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped"
    " UNION ALL"
    "  SELECT attnum, attname, attcollation, t.typbasetype, t.typtypmod FROM c,"
    "  LATERAL (SELECT * FROM pg_catalog.pg_type WHERE oid = c.type OFFSET 0) t WHERE t.typtype = 'd')"
    " TABLE c) c WHERE (SELECT typtype FROM pg_catalog.pg_type WHERE oid = c.type) <> 'd'";

enum {
    COLUMN_NAME,
    COLUMN_TYPE,
    COLUMN_MODIFIER,
    COLUMN_COLLATION_KIND,
    COLUMN_COLLATION,
    COLUMN_FIELD_COUNT,
};

enum {
    SECTION_TABLE,
    SECTION_COLUMNS,
    SECTION_STATISTICS,
    SECTION_COUNT = SECTION_STATISTICS + POSTGRES_STATISTICS_SECTIONS,
};

bool postgres_list_schemas(Link *link, Arena *arena, StringList *schemas, Error *error) {
    return link_query_names(
        link, "SELECT nspname::text FROM pg_catalog.pg_namespace WHERE nspname !~ '^pg_(toast|temp_)'", arena,
        schemas, error);
}

bool postgres_list_tables(Link *link, const char *schema, Arena *arena, StringList *tables, Error *error) {
    const char *sql = arena_format(arena,
                                   "SELECT relname::text FROM pg_catalog.pg_class"
                                   " WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND relnamespace ="
                                   " (SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = %s)",
                                   dialect_quote_string(&postgres_dialect, schema, arena));
    return link_query_names(link, sql, arena, tables, error);
}

static bool is_true(const char *text) {
    return text != NULL && strcmp(text, "true") == 0;
}

static const ColumnForm *choose_text_form(TypeId type, const char *const *column, const char *const *table,
                                          Arena *arena) {
    const char *kind = column[COLUMN_COLLATION_KIND];
    if (!is_true(table[SERVER_IS_UTF8])) {
        bool is_exact = is_true(table[SERVER_IS_SINGLE_BYTE]) && type != TYPE_NAME && kind != NULL &&
                        strcmp(kind, "blind") != 0;
        return is_exact ? &single_byte_text : &recoded_text;
    }
    if (type == TYPE_NAME) {
        return &name_form;
    }
    if (kind == NULL || strcmp(kind, "blind") == 0) {
        return &case_blind_text;
    }
    bool is_default = strcmp(kind, "default") == 0;
    bool is_byte_order =
        is_default ? is_true(table[TABLE_DEFAULTS_TO_BYTE_ORDER]) : strcmp(kind, "bytes") == 0;
    ColumnForm *form = arena_copy(arena, &collated_text, sizeof *form);
    form->collation = is_default ? "" : arena_copy_string(arena, column[COLUMN_COLLATION]);
    form->order = is_byte_order ? FIDELITY_EXACT : FIDELITY_NONE;
    form->exact = is_default && is_byte_order ? "$" : form->exact;
    return form;
}

/* An alias of oid would be given a name from our catalog, a record could not be decoded, and the others have
 * no binary form. */
static bool is_read_as_text(TypeId id) {
    id = type_is_array(id) ? type_element_id(id) : id;
    return id == TYPE_NONE || type_is_oid_alias(id) || id == TYPE_RECORD || id == TYPE_ACLITEM ||
           id == TYPE_VOID || id == TYPE_NODE_TREE;
}

Type postgres_map_type(const char *oid, const char *modifier) {
    TypeId id = type_find_by_oid((uint32_t)strtoul(oid, NULL, 10));
    return is_read_as_text(id) ? type_plain(TYPE_TEXT)
                               : type_with_modifier(id, (int32_t)strtol(modifier, NULL, 10));
}

static const ColumnForm *choose_form(const Definition *definition, TypeId id, const char *const *column,
                                     const char *const *table) {
    if (type_info(id)->oid != strtoul(column[COLUMN_TYPE], NULL, 10)) {
        return is_true(table[SERVER_IS_UTF8]) ? &other_as_text : &other_as_recoded_text;
    }
    if (type_info(id)->category == 'S') {
        return choose_text_form(id, column, table, definition->arena);
    }
    const ColumnForm *computed = definition->dialect->computed[id];
    return computed != NULL ? computed : id == TYPE_OID ? &plain_column_form : &opaque_form;
}

static void add_column(Definition *definition, const char *const *column, const char *const *table) {
    Type type = postgres_map_type(column[COLUMN_TYPE], column[COLUMN_MODIFIER]);
    definition_add_column(definition, column[COLUMN_NAME], type,
                          choose_form(definition, type.id, column, table));
}

bool postgres_describe(Link *link, Definition *definition, Arena *scratch, Error *error) {
    const char *oid =
        arena_format(scratch, oid_query, dialect_quote_string(&postgres_dialect, definition->name, scratch),
                     dialect_quote_string(&postgres_dialect, definition->schema, scratch));
    Section sections[SECTION_COUNT] = {
        [SECTION_TABLE] = {"''", table_fields, TABLE_FIELD_COUNT,
                           .source = arena_format(scratch, "pg_catalog.pg_class c WHERE c.oid = %s", oid)},
        [SECTION_COLUMNS] = {"lpad(attnum::text, 5)", column_fields, COLUMN_FIELD_COUNT,
                             .source = arena_format(scratch, column_source, oid)},
    };
    postgres_statistics_ask(definition, oid, sections + SECTION_STATISTICS, scratch);
    TRY(questionnaire_ask(link, sections, SECTION_COUNT, scratch, error));
    if (sections[SECTION_TABLE].rows.count != 1) {
        FAIL(error, SQLSTATE_UNDEFINED_TABLE, "relation \"%s\" does not exist", definition->name);
    }
    const char *const *table = sections[SECTION_TABLE].rows.items[0];
    definition->dialect = postgres_dialect_create(table, definition->arena);
    definition->is_lockable = is_true(table[TABLE_IS_LOCKABLE]);
    definition_set_row_estimate(definition, table[TABLE_ROWS]);
    FOR_EACH (column, sections[SECTION_COLUMNS].rows) {
        add_column(definition, column, table);
    }
    postgres_statistics_add(definition, sections + SECTION_STATISTICS, scratch);
    return true;
}
