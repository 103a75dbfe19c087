/* Where rows come from: the catalog's tables and views, foreign tables, and read_files. */
#include "planner/bind/coerce.h"
#include "planner/bind/footprint.h"
#include "planner/bind/hint.h"
#include "planner/bind/relation.h"
#include "planner/bind/scalar.h"
#include "planner/parse/parse.h"

/* The names of files and foreign tables alike fold case. */
static Relation scan_table(Binder *binder, const Table *table, const char *name, const char *alias) {
    Arena *arena = binder->arena;
    Relation relation = {.plan = plan_create(arena, PLAN_SCAN, NULL, NULL)};
    ScanPlan *scan = &relation.plan->scan;
    *scan = (ScanPlan){.table = table, .alias = alias};
    for (size_t at = 0; at < table->column_count; at++) {
        const TableColumn *stored = &table->columns[at];
        /* The plan cache keeps the query for longer than the table lives. */
        const char *column_name = arena_copy_string(arena, stored->name);
        NamedColumn column = {column_name, .unreadable_type = stored->unreadable_type, .folds_case = true};
        if (stored->unreadable_type == NULL) {
            ColumnId id = query_add_column(binder->query, alias ? alias : name, column_name, stored->type);
            ARRAY_PUSH(arena, &scan->columns, (ScanColumn){.column = id, .position = at});
            column.value = query_column(binder->query, id);
        }
        ARRAY_PUSH(arena, &relation.columns, column);
    }
    return relation;
}

static void report_missing_table(Binder *binder, QualifiedName name, Error *error) {
    const char *written = qualified_name_format(name, binder->arena);
    if (hint_is_postgres_relation(name)) {
        error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "system table %s is not supported", written);
        error_set_hint(error, "Use SHOW TABLES and DESCRIBE to see what a catalog holds.");
        return;
    }
    error_set(error, SQLSTATE_UNDEFINED_TABLE, "relation \"%s\" does not exist", written);
    if (name.catalog.text == NULL && name.schema.text != NULL &&
        catalog_find(binder->request->snapshot, OBJECT_CATALOG, NO_OBJECT, name.schema.text) != NULL) {
        error_set_hint(error, "\"%s\" is a catalog. Write its schema too: catalog.schema.table.",
                       name.schema.text);
    }
}

static bool bind_stored_table(Binder *binder, const Object *object, const char *alias, Relation *relation,
                              Error *error) {
    OptionList options = {0};
    ARRAY_PUSH(binder->arena, &options, (Option){.key = "format", .value = object->table.format});
    ARRAY_EXTEND(binder->arena, &options, object->options);
    const Table *table = footprint_open_table(
        binder->request, (TableQuest){.location = object->table.location, .options = options}, binder->arena,
        error);
    TRY(table);
    *relation = scan_table(binder, table, object->name, alias);
    return true;
}

static bool pick_view_columns(Binder *binder, const Object *view, Relation *relation, Error *error) {
    StringList outputs = {0};
    FOR_EACH (column, relation->columns) {
        ARRAY_PUSH(binder->arena, &outputs, column.name);
    }
    NamedColumnList picked = {0};
    const char **names = view->view.query_column_names.items;
    bool is_unmoved = true; /* nearly always, which spares a search for each column */
    for (size_t at = 0; at < view->view.column_names.count; at++) {
        is_unmoved = is_unmoved && at < outputs.count && strcmp(outputs.items[at], names[at]) == 0;
        size_t output = is_unmoved ? at : object_find_view_column(view, at, outputs);
        if (output == NAME_NOT_FOUND) {
            FAIL(error, SQLSTATE_UNDEFINED_COLUMN, "column \"%s\" does not exist", names[at]);
        }
        NamedColumn column = relation->columns.items[output];
        column.folds_case &= strcmp(column.name, view->view.column_names.items[at]) == 0;
        column.name = view->view.column_names.items[at];
        ARRAY_PUSH(binder->arena, &picked, column);
    }
    relation->columns = picked;
    return true;
}

/* Parsing takes several times as long as binding, so a view that is read again is not parsed again. */
static const SyntaxQuery *parse_view(Binder *binder, const Object *view, Error *error) {
    FOR_EACH (parsed, binder->parsed_views) {
        if (parsed.view == view) {
            return parsed.query;
        }
    }
    const SyntaxQuery *query = parse_query(view->view.query, binder->arena, error);
    TRY(query);
    ARRAY_PUSH(binder->arena, &binder->parsed_views, (ParsedView){.view = view, .query = query});
    return query;
}

static bool expand_view(Binder *binder, const Object *view, Relation *relation, Error *error) {
    const SyntaxQuery *query = parse_view(binder, view, error);
    TRY(query && cancel_check(binder->request->context->cancel, error));
    Naming outer = binder->naming;
    binder->naming = (Naming){view->view.catalog, view->view.search_path, .user = view->owner, .view = view};
    TRY(bind_query(&(Scope){.binder = binder}, query, relation, error));
    binder->naming = outer;
    return pick_view_columns(binder, view, relation, error);
}

static bool bind_local_table(Binder *binder, const Object *catalog, const SyntaxFrom *syntax,
                             Relation *relation, Range *naming, Error *error) {
    const Snapshot *snapshot = binder->request->snapshot;
    QualifiedName name = syntax->table;
    StringList schemas = name.schema.text != NULL ? (StringList){.items = &name.schema.text, .count = 1}
                                                  : binder->naming.search_path;
    const Object *object =
        catalog_find_relation(snapshot, catalog, schemas, name.name.text, binder->naming.view);
    if (object == NULL) {
        report_missing_table(binder, name, error);
        return false;
    }
    TRY(binder_use_object(binder, object, PRIVILEGE_SELECT, error));
    naming->schema = catalog_get(snapshot, object->parent)->name;
    if (object->kind == OBJECT_TABLE) {
        return bind_stored_table(binder, object, syntax->alias.name, relation, error);
    }
    if (!expand_view(binder, object, relation, error)) {
        if (error->detail[0] == '\0') {
            error_set_detail(error, "This is in the query of view \"%s\".", object->name);
        }
        return false;
    }
    return true;
}

/* On the search path, "public" stands for the source's default schema, whatever that is called. */
static const Table *open_foreign_table(Binder *binder, const Object *catalog, QualifiedName name,
                                       Range *naming, Error *error) {
    const BindRequest *request = binder->request;
    if (name.schema.text != NULL) {
        naming->schema = name.schema.text;
        return footprint_open_table(
            request, (TableQuest){.catalog = catalog, .schema = name.schema, .name = name.name},
            binder->arena, error);
    }
    FOR_EACH (entry, binder->naming.search_path) {
        Name schema = {.text = strcmp(entry, DEFAULT_SCHEMA) == 0 ? NULL : entry};
        const Table *table = footprint_open_table(
            request, (TableQuest){.catalog = catalog, .schema = schema, .name = name.name}, binder->arena,
            error);
        if (table != NULL || !error_has_code(error, SQLSTATE_UNDEFINED_TABLE)) {
            naming->schema = entry;
            return table;
        }
    }
    report_missing_table(binder, name, error);
    return NULL;
}

bool bind_table(Binder *binder, const SyntaxFrom *syntax, Relation *relation, Range *naming, Error *error) {
    QualifiedName name = syntax->table;
    naming->catalog = name.catalog.text != NULL ? name.catalog.text : binder->naming.catalog;
    const Object *catalog =
        catalog_require(binder->request->snapshot, OBJECT_CATALOG, NO_OBJECT, naming->catalog, error);
    TRY(catalog);
    if (!object_is_foreign_catalog(catalog)) {
        return bind_local_table(binder, catalog, syntax, relation, naming, error);
    }
    TRY(binder_use_object(binder, catalog, PRIVILEGE_SELECT, error));
    const Table *table = open_foreign_table(binder, catalog, name, naming, error);
    TRY(table);
    naming->folds_case = true;
    binder->query->reads_foreign_rows = true;
    *relation = scan_table(binder, table, name.name.text, syntax->alias.name);
    return true;
}

/* The files are opened now, so their arguments must be known now. */
static const char *bind_file_argument(const Scope *scope, const Syntax *syntax, Error *error) {
    Binder *binder = scope->binder;
    Located value;
    TRY(bind_located(scope, syntax, &value, error));
    if (!binder_can_evaluate(value.expression)) {
        FAIL_AT(error, value.position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                "arguments of read_files that are not constants are not supported");
    }
    const Expression *text = coerce_to(binder, value, TYPE_TEXT, error);
    TRY(text && (text = binder_evaluate(binder, text, error)));
    if (text->value.is_null) {
        FAIL_AT(error, value.position, SQLSTATE_NULL_VALUE_NOT_ALLOWED,
                "arguments of read_files must not be null");
    }
    return arena_copy_text(binder->arena, string_data(&text->value.string), text->value.string.length);
}

static bool bind_file_options(const Scope *scope, const Syntax *call, OptionList *options, Error *error) {
    for (size_t at = 1; at < call->arguments.count; at++) {
        const Syntax *argument = call->arguments.items[at];
        Option option = {.key = call->call.argument_names.items[at]};
        if (option.key == NULL) {
            FAIL_AT(error, syntax_start(argument), SQLSTATE_SYNTAX_ERROR,
                    "options of read_files must be named, as in format => 'parquet'");
        }
        if (option_find(*options, option.key) != NULL) {
            FAIL_AT(error, syntax_start(argument), SQLSTATE_SYNTAX_ERROR,
                    "argument name \"%s\" used more than once", option.key);
        }
        TRY(option.value = bind_file_argument(scope, argument, error));
        ARRAY_PUSH(scope->binder->arena, options, option);
    }
    return true;
}

bool bind_read_files(const Scope *scope, const SyntaxFrom *syntax, Relation *relation, Error *error) {
    Binder *binder = scope->binder;
    const Syntax *call = syntax->functions.items[0].call;
    TRY(authorize(binder->request->snapshot, binder->naming.user, PRIVILEGE_REACH_OUTSIDE, NULL, error));
    const char *first_name = call->arguments.count > 0 ? call->call.argument_names.items[0] : NULL;
    if (call->arguments.count == 0 || (first_name != NULL && strcmp(first_name, "path") != 0) ||
        call->call.is_distinct) {
        FAIL_AT(error, call->position, SQLSTATE_UNDEFINED_FUNCTION,
                "function read_files takes a path, and then named options");
    }
    const char *path = bind_file_argument(scope, call->arguments.items[0], error);
    OptionList options = {0};
    TRY(path && bind_file_options(scope, call, &options, error));
    const Table *table = footprint_open_table(
        binder->request, (TableQuest){.location = path, .options = options}, binder->arena, error);
    TRY(table);
    *relation = scan_table(binder, table, call->text, syntax->alias.name);
    return true;
}
