/* The text is the program's own, so a mistake in it is a broken invariant. */
#include "connectors/system/views/definitions.h"

#include <ctype.h>
#include <stdlib.h>

#include "connectors/system/builtin/numbering.h"
#include "connectors/system/directory.h"

extern const char system_definitions_text[];

typedef struct DefinitionReader {
    Arena *arena;
    const char *next;
    ListedSchema *catalog;
    ListedSchema *information;
} DefinitionReader;

static void skip_space(DefinitionReader *reader) {
    while (isspace((unsigned char)*reader->next) || *reader->next == '-') {
        reader->next += *reader->next == '-' ? strcspn(reader->next, "\n") : 1;
    }
}

static bool accept(DefinitionReader *reader, const char *text) {
    skip_space(reader);
    TRY(strncmp(reader->next, text, strlen(text)) == 0);
    reader->next += strlen(text);
    return true;
}

static void expect(DefinitionReader *reader, const char *text) {
    if (!accept(reader, text)) {
        assert(!"a system definition is malformed");
    }
}

static const char *read_word(DefinitionReader *reader) {
    bool is_quoted = accept(reader, "\"");
    size_t length = strspn(reader->next, "abcdefghijklmnopqrstuvwxyz0123456789_");
    const char *word = arena_copy_text(reader->arena, reader->next, length);
    reader->next += length + is_quoted;
    return word;
}

/* Reads "N)". */
static int read_last_number(DefinitionReader *reader) {
    int number = (int)strtol(read_word(reader), NULL, 10);
    expect(reader, ")");
    return number;
}

static Type read_type(DefinitionReader *reader) {
    TypeId id = type_find_by_name(read_word(reader));
    assert(id != TYPE_NONE);
    Type type = accept(reader, "(") ? type_with_length(id, read_last_number(reader)) : type_plain(id);
    return accept(reader, "[]") ? type_array_of(type) : type;
}

static ListedSchema *read_schema(DefinitionReader *reader) {
    return accept(reader, "information_schema.") ? reader->information : reader->catalog;
}

static void read_column_list(DefinitionReader *reader, ListedRelation *relation) {
    do {
        ListedColumn column = {.name = read_word(reader)};
        column.type = read_type(reader);
        column.is_not_null = accept(reader, "NOT NULL");
        ARRAY_PUSH(reader->arena, &relation->columns, column);
    } while (accept(reader, ","));
    expect(reader, ");");
}

static const char *write_empty_query(const ListedRelation *relation, Arena *arena) {
    Buffer text = {0};
    FOR_EACH (column, relation->columns) {
        buffer_append_format(&text, "%s NULL::%s AS %s", text.length == 0 ? "SELECT" : ",",
                             type_format(column.type, arena), column.name);
    }
    const char *query = arena_format(arena, "%s WHERE false", buffer_string(&text));
    buffer_free(&text);
    return query;
}

static void copy_columns(DefinitionReader *reader, ListedRelation *view) {
    expect(reader, "FROM");
    const ListedSchema *schema = read_schema(reader);
    const char *name = read_word(reader);
    FOR_EACH (earlier, schema->relations) {
        if (strcmp(earlier->name, name) == 0) {
            view->columns = earlier->columns;
        }
    }
}

/* A cast that is outside all parentheses and is followed by AS ends an item of the select list. */
static void read_select_list(DefinitionReader *reader, const char *end, ListedRelation *view) {
    for (int depth = 0; reader->next < end;) {
        if (depth > 0 || strncmp(reader->next, "::", 2) != 0) {
            depth += (*reader->next == '(') - (*reader->next == ')');
            reader->next++;
            continue;
        }
        expect(reader, "::");
        Type type = read_type(reader);
        if (accept(reader, "AS")) {
            ARRAY_PUSH(reader->arena, &view->columns,
                       (ListedColumn){.name = read_word(reader), .type = type});
        }
    }
}

static void read_query(DefinitionReader *reader, ListedRelation *view) {
    skip_space(reader);
    const char *end = strchrnul(reader->next, ';');
    view->view_text = arena_copy_text(reader->arena, reader->next, (size_t)(end - reader->next));
    if (accept(reader, "SELECT *")) {
        copy_columns(reader, view);
    } else {
        read_select_list(reader, end, view);
    }
    reader->next = end;
    expect(reader, ";");
}

static void read_relation(DefinitionReader *reader) {
    ListedRelation *relation = NEW(reader->arena, ListedRelation);
    relation->kind = accept(reader, "TABLE") ? RELATION_TABLE : RELATION_VIEW;
    expect(reader, relation->kind == RELATION_VIEW ? "VIEW" : "");
    ListedSchema *schema = read_schema(reader);
    relation->name = read_word(reader);
    relation->row_estimate = -1;
    expect(reader, "WITH (oid =");
    relation->oid = (uint32_t)read_last_number(reader);
    if (accept(reader, "(")) {
        read_column_list(reader, relation);
        relation->view_text =
            relation->kind == RELATION_VIEW ? write_empty_query(relation, reader->arena) : NULL;
    } else {
        expect(reader, "AS");
        read_query(reader, relation);
    }
    assert(relation->columns.count > 0);
    ARRAY_PUSH(reader->arena, &schema->relations, relation);
}

static ListedSchema *add_schema(Listing *listing, ListedSchema schema, Arena *arena) {
    ListedSchema *added = arena_copy(arena, &schema, sizeof schema);
    ARRAY_PUSH(arena, &listing->schemas, added);
    return added;
}

const Listing *system_definitions_read(Arena *arena) {
    ListedSchema catalog = {.oid = OID_PG_CATALOG, .name = "pg_catalog", .comment = "system catalog schema"};
    ListedSchema information = {.oid = OID_INFORMATION_SCHEMA, .name = "information_schema"};
    Listing *listing = NEW(arena, Listing);
    DefinitionReader reader = {
        .arena = arena,
        .next = system_definitions_text,
        .catalog = add_schema(listing, catalog, arena),
        .information = add_schema(listing, information, arena),
    };
    while (accept(&reader, "CREATE")) {
        read_relation(&reader);
    }
    assert(*reader.next == '\0');
    listing_finish(listing, arena);
    return listing;
}
