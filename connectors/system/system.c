#include "connectors/system/builtin/routines.h"
#include "connectors/system/builtin/tables.h"
#include "connectors/system/objects/tables.h"
#include "connectors/system/state.h"
#include "connectors/system/views/definitions.h"

enum {
    DESCRIBER_THREAD_LIMIT = 256,
    UNESTIMATED_ROWS = 30,
    FEW_VALUES = 3,
};

/* Matching each table's definition with its rows, once. */

static const SystemTable *find_rows(const char *name) {
    const SystemTable *const *groups[] = {object_tables, builtin_tables};
    for (size_t group = 0; group < COUNT_OF(groups); group++) {
        for (const SystemTable *const *table = groups[group]; *table != NULL; table++) {
            if (strcmp((*table)->name, name) == 0) {
                return *table;
            }
        }
    }
    return NULL;
}

static const char *zero_text(TypeId type) {
    if (type_is_array(type)) {
        return "{}";
    }
    return type == TYPE_CHAR || type_info(type)->layout == LAYOUT_STRING ? "" : "0";
}

static void add_column(TableLayout *layout, const char *name, Type type, const char *otherwise,
                       Arena *arena) {
    ARRAY_PUSH(arena, &layout->columns, (TableColumn){.name = name, .type = type});
    ARRAY_PUSH(arena, &layout->sources, (SystemColumn){.constant = otherwise});
}

static void set_source(TableLayout *layout, const SystemColumn *source) {
    for (size_t at = 0; at < layout->columns.count; at++) {
        if (strcmp(layout->columns.items[at].name, source->name) == 0) {
            layout->sources.items[at] = *source;
            return;
        }
    }
    UNREACHABLE();
}

static const char *hidden_constant(const HiddenColumn *hidden, const ListedRelation *relation, Arena *arena) {
    return hidden->constant != NULL ? hidden->constant : arena_format(arena, "%u", relation->oid);
}

static TableLayout *create_layout(const ListedRelation *relation, Arena *arena) {
    TableLayout *layout = NEW(arena, TableLayout);
    layout->rows = find_rows(relation->name);
    FOR_EACH (column, relation->columns) {
        add_column(layout, column.name, column.type, column.is_not_null ? zero_text(column.type.id) : NULL,
                   arena);
    }
    for (const HiddenColumn *hidden = hidden_columns; hidden->name != NULL; hidden++) {
        add_column(layout, hidden->name, type_plain(hidden->type), hidden_constant(hidden, relation, arena),
                   arena);
    }
    for (size_t at = 0; layout->rows != NULL && layout->rows->columns[at].name != NULL; at++) {
        set_source(layout, &layout->rows->columns[at]);
    }
    return layout;
}

SystemCatalogs *system_catalogs_create(FunctionList added_functions, Error *error) {
    ThreadPool *describers = thread_pool_create("describer", DESCRIBER_THREAD_LIMIT, error);
    TRY(describers);
    Arena *arena = arena_create();
    SystemCatalogs *system = NEW(arena, SystemCatalogs);
    *system = (SystemCatalogs){.arena = arena,
                               .definitions = system_definitions_read(arena),
                               .routines = builtin_routines_create(added_functions, arena),
                               .tables = map_create(arena),
                               .describers = describers};
    FOR_EACH (object, system->definitions->objects) {
        if (object.relation != NULL && object.relation->view_text == NULL) {
            map_put(system->tables, &object.oid, sizeof object.oid, create_layout(object.relation, arena));
        }
    }
    return system;
}

void system_catalogs_destroy(SystemCatalogs *system) {
    thread_pool_destroy(system->describers);
    arena_destroy(system->arena);
}

/* Opening one. */

const ListedRelation *system_find_relation(const Directory *directory, const char *schema, const char *name) {
    const Listing *definitions = directory_request(directory)->system->definitions;
    return listing_find_relation(listing_find_schema(definitions, schema), name);
}

int16_t system_column_number(const ListedRelation *relation, size_t position) {
    size_t listed = relation->columns.count;
    return (int16_t)(position < listed ? (int)position + 1 : hidden_columns[position - listed].number);
}

static double count_values(Directory *directory, const SystemColumn *source, double rows) {
    switch (source->variety) {
    case VARIETY_FEW:
        return FEW_VALUES;
    case VARIETY_SCHEMAS:
        return (double)directory_schemas(directory).count;
    case VARIETY_RELATIONS:
        return (double)directory_count_relations(directory);
    case VARIETY_ROWS:
        return rows;
    default:
        return source->kind == FIELD_NONE && source->compute == NULL ? 1 : 0;
    }
}

static void add_estimates(OpenTable *open, Arena *arena) {
    const TableLayout *layout = open->layout;
    double rows = layout->rows->estimate != NULL ? layout->rows->estimate(open->directory) : UNESTIMATED_ROWS;
    TableColumn *columns = arena_copy(arena, layout->columns.items, layout->columns.count * sizeof *columns);
    for (size_t at = 0; at < layout->columns.count; at++) {
        columns[at].statistics.distinct_count =
            count_values(open->directory, &layout->sources.items[at], rows);
    }
    open->table.columns = columns;
    open->table.row_estimate = rows;
}

const Table *system_open_table(Directory *directory, const ListedRelation *relation, Describer *describer,
                               Arena *arena, Error *error) {
    const TableLayout *layout =
        map_get(directory_request(directory)->system->tables, &relation->oid, sizeof relation->oid);
    OpenTable *open = NEW(arena, OpenTable);
    *open = (OpenTable){
        .table = {.name = relation->name,
                  .columns = layout->columns.items,
                  .column_count = layout->columns.count},
        .layout = layout,
        .directory = directory,
        .describer = describer,
    };
    if (layout->rows != NULL) {
        /* Binding a view may load them, which must not happen once the statement runs. */
        bool needs_sources = layout->rows->reads_sources || layout->rows->describes;
        TRY(!needs_sources || directory_load_sources(directory, error));
        open->table.open = scan_open_system_table;
        add_estimates(open, arena);
    }
    return &open->table;
}
