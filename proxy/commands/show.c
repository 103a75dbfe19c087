/* The commands that return rows. Their columns are named as Databricks names them. */
#include <fnmatch.h>

#include "engine/types/calendar.h"
#include "proxy/commands/run.h"

enum {
    COLUMN_LIMIT = 5
};

static const char *const listing_columns[OBJECT_KIND_COUNT][COLUMN_LIMIT] = {
    [OBJECT_CONNECTION] = {"name", "connection_type", "created_at", "created_by", "comment"},
    [OBJECT_CATALOG] = {"catalog"},
    [OBJECT_SCHEMA] = {"databaseName"},
    [OBJECT_TABLE] = {"database", "tableName", "isTemporary"},
    [OBJECT_VIEW] = {"namespace", "viewName", "isTemporary"},
};
static const char *const description_columns[COLUMN_LIMIT] = {"col_name", "data_type", "comment"};

StringList command_columns(const Command *command) {
    if (command->kind != COMMAND_LIST && command->kind != COMMAND_DESCRIBE) {
        return (StringList){0};
    }
    const char *const *names =
        command->kind == COMMAND_LIST ? listing_columns[command->object_kind] : description_columns;
    StringList columns = {.items = (const char **)names};
    while (columns.count < COLUMN_LIMIT && names[columns.count] != NULL) {
        columns.count++;
    }
    return columns;
}

typedef struct Row {
    const char *values[COLUMN_LIMIT];
} Row;

static void add_row(const Run *run, Row row) {
    StringList values = {.count = command_columns(run->command).count};
    values.items = arena_copy(run->arena, row.values, sizeof row.values);
    ARRAY_PUSH(run->arena, &run->result->rows, values);
}

/* In a listing's pattern, * is any run of characters and | separates alternatives. Case is ignored. */
static bool is_wanted(const Run *run, const char *name) {
    const char *pattern = run->command->pattern;
    if (pattern == NULL) {
        return true;
    }
    Buffer glob = {0};
    bool matches = false;
    do {
        glob.length = 0;
        for (; *pattern != '\0' && *pattern != '|'; pattern++) {
            if (strchr("?[\\", *pattern) != NULL) {
                buffer_append_byte(&glob, '\\');
            }
            buffer_append_byte(&glob, *pattern);
        }
        matches = fnmatch(buffer_string(&glob), name, FNM_CASEFOLD) == 0;
    } while (!matches && *pattern++ != '\0');
    buffer_free(&glob);
    return matches;
}

static Row describe_connection(const Run *run, const Object *connection) {
    Value created_at = value_integer(connection->created_at + UNIX_EPOCH_TIMESTAMP);
    const Object *owner = catalog_get(run->snapshot, connection->owner);
    return (Row){{
        connection->name,
        connection->connection.type,
        value_format(TYPE_TIMESTAMPTZ, &created_at, &run->request->context->environment, run->arena),
        owner != NULL ? owner->name : NULL,
        connection->comment,
    }};
}

static void list_root(const Run *run) {
    ObjectList objects = run_list_visible(run, run->command->object_kind, NO_OBJECT);
    FOR_EACH (object, objects) {
        if (is_wanted(run, object->name)) {
            add_row(run, object->kind == OBJECT_CONNECTION ? describe_connection(run, object)
                                                           : (Row){{object->name}});
        }
    }
}

static MUST_USE bool list_schemas(const Run *run, const Object *catalog, Error *error) {
    StringList names;
    TRY(run_list_schemas(run, catalog, &names, error));
    FOR_EACH (name, names) {
        if (is_wanted(run, name)) {
            add_row(run, (Row){{name}});
        }
    }
    return true;
}

/* SHOW TABLES includes views. Whatever a source holds counts as a table. */
static MUST_USE bool find_relation_names(const Run *run, const Object *catalog, Name schema_name,
                                         StringList *names, Error *error) {
    bool wants_all = run->command->object_kind == OBJECT_TABLE;
    if (object_is_foreign_catalog(catalog)) {
        return !wants_all || connector_list_tables(run->request->connectors, run->snapshot, catalog,
                                                   schema_name, names, error);
    }
    const Object *schema = run_open_schema(run, catalog, schema_name, error);
    TRY(schema);
    ObjectList relations = run_list_visible(run, OBJECT_TABLE, schema->id);
    FOR_EACH (relation, relations) {
        if (wants_all || relation->kind == OBJECT_VIEW) {
            ARRAY_PUSH(run->arena, names, relation->name);
        }
    }
    return true;
}

static MUST_USE bool list_relations(const Run *run, const Object *catalog, Name written_schema,
                                    Error *error) {
    Name schema = {.text = run_name_schema(run, catalog, written_schema, error), .is_quoted = true};
    TRY(schema.text);
    StringList names = {0};
    TRY(find_relation_names(run, catalog, schema, &names, error));
    FOR_EACH (name, names) {
        if (is_wanted(run, name)) {
            add_row(run, (Row){{schema.text, name, "false"}});
        }
    }
    return true;
}

bool run_list(const Run *run, Error *error) {
    ObjectKind kind = run->command->object_kind;
    if (object_kind_info(kind)->name_parts == 1) {
        list_root(run);
        return true;
    }
    QualifiedName place = run->command->names.items[0];
    const Object *catalog = run_open_catalog(run, place.catalog, error);
    TRY(catalog);
    return kind == OBJECT_SCHEMA ? list_schemas(run, catalog, error)
                                 : list_relations(run, catalog, place.schema, error);
}

bool run_describe(const Run *run, Error *error) {
    const Table *table = planner_describe(run->command->names.items[0], run->request, run->arena, error);
    TRY(table);
    for (size_t at = 0; at < table->column_count; at++) {
        const TableColumn *column = &table->columns[at];
        if (column->unreadable_type != NULL) {
            add_row(run, (Row){{column->name, column->unreadable_type, "Headgate cannot read this type"}});
        } else {
            add_row(run, (Row){{column->name, type_format(column->type, run->arena)}});
        }
    }
    return true;
}
