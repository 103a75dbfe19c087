#include "connectors/sql/search.h"

#include <ctype.h>

#include "base/utf8.h"

Definition *search_create(Search search, Arena *holder) {
    Definition *definition = definition_create("", "", holder);
    Arena *arena = definition->arena;
    const char *schema = search.schema.text != NULL ? search.schema.text : "";
    definition->name = arena_format(arena, "%d %d %zu %s%s", search.schema.is_quoted, search.table.is_quoted,
                                    strlen(schema), schema, search.table.text);
    search.schema.text = search.schema.text != NULL ? arena_copy_string(arena, schema) : NULL;
    search.table.text = arena_copy_string(arena, search.table.text);
    definition->search = arena_copy(arena, &search, sizeof search);
    return definition;
}

/* Beyond ASCII, a source has its own ideas of case, and its encoding may lack our characters. There only the
 * length is compared. */
const char *search_match(const char *column, Name name, const Dialect *dialect, Arena *arena) {
    size_t length = strlen(name.text);
    if (!utf8_is_ascii(name.text, length)) {
        return arena_format(arena, "char_length(%s) IN (%zu, %zu)", column,
                            utf8_count_characters(name.text, length), length);
    }
    char *lowered = arena_copy_string(arena, name.text);
    for (char *letter = lowered; *letter != '\0'; letter++) {
        *letter = (char)tolower(*letter);
    }
    return arena_format(arena, "(char_length(%s) = %zu AND (lower(%s) = %s OR octet_length(%s) > %zu))",
                        column, length, column, dialect_quote_string(dialect, lowered, arena), column,
                        length);
}

size_t search_find_schema(Name schema, StringList schemas) {
    if (schema.text != NULL) {
        return name_find_folded(schema, schemas);
    }
    return schemas.count == 1 ? 0 : name_find_folded((Name){.text = DEFAULT_SCHEMA}, schemas);
}

bool search_by_listing(Link *link, Definition *definition, Arena *scratch, Error *error) {
    const Search *search = definition->search;
    const Driver *driver = link->driver;
    StringList schemas = {0}, tables = {0};
    TRY((search->schema.text == NULL ? driver->list_shown_schemas : driver->list_schemas)(link, scratch,
                                                                                          &schemas, error));
    size_t found = search_find_schema(search->schema, schemas);
    if (found == NAME_NOT_FOUND) {
        return true;
    }
    TRY(driver->list_tables(link, schemas.items[found], scratch, &tables, error));
    FOR_EACH (table, tables) {
        if (name_may_mean(search->table, table)) {
            const char *pair[SEARCH_FIELD_COUNT] = {schemas.items[found], table};
            definition_extend_fingerprint(definition, pair, SEARCH_FIELD_COUNT);
        }
    }
    return true;
}

Finding search_conclude(const Definition *definition, Arena *scratch) {
    const Search *search = definition->search;
    StringList fields = definition_split_fingerprint(definition, scratch);
    StringList schemas = {0}, tables = {0};
    for (size_t at = 0; at < fields.count; at += SEARCH_FIELD_COUNT) {
        if (name_find_folded((Name){.text = fields.items[at], .is_quoted = true}, schemas) ==
            NAME_NOT_FOUND) {
            ARRAY_PUSH(scratch, &schemas, fields.items[at]);
        }
    }
    size_t schema = search_find_schema(search->schema, schemas);
    if (schemas.count == 0 || schema == NAME_NOT_FOUND) {
        return (Finding){0};
    }
    for (size_t at = 0; at < fields.count; at += SEARCH_FIELD_COUNT) {
        const char *table = fields.items[at + 1];
        if (strcmp(fields.items[at], schemas.items[schema]) == 0 && name_may_mean(search->table, table)) {
            ARRAY_PUSH(scratch, &tables, table);
        }
    }
    if (tables.count == 0) {
        return (Finding){0};
    }
    size_t table = name_find_folded(search->table, tables);
    if (table == NAME_NOT_FOUND) {
        return (Finding){.rival = tables.items[0]};
    }
    return (Finding){.schema = schemas.items[schema], .table = tables.items[table]};
}

void search_report_missing(Search search, Finding finding, const char *catalog, Error *error) {
    const char *table = search.table.text;
    if (finding.rival != NULL) {
        error_set(error, SQLSTATE_AMBIGUOUS_ALIAS, "table reference \"%s\" is ambiguous", table);
        error_set_hint(error, "Several tables have that name in another case. Quote one, such as \"%s\".",
                       finding.rival);
    } else if (search.schema.text == NULL) {
        error_set(error, SQLSTATE_UNDEFINED_TABLE, "relation \"%s\" does not exist", table);
    } else {
        error_set(error, SQLSTATE_UNDEFINED_TABLE, "relation \"%s.%s.%s\" does not exist", catalog,
                  search.schema.text, table);
    }
}
