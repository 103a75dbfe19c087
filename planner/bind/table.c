/* Where rows come from: tables and views of every kind, and read_files. */
#include "planner/bind/bind.h"
#include "planner/bind/coerce.h"
#include "planner/bind/footprint.h"
#include "planner/bind/lookup.h"
#include "planner/bind/relation.h"
#include "planner/bind/scalar.h"

Relation relation_scan(Binder *binder, const Table *table, const char *name, const char *alias,
                       bool folds_case) {
    Arena *arena = binder->arena;
    Relation relation = {.plan = plan_create(arena, PLAN_SCAN, NULL, NULL)};
    ScanPlan *scan = &relation.plan->scan;
    *scan = (ScanPlan){.table = table, .alias = alias};
    for (size_t at = 0; at < table->column_count; at++) {
        const TableColumn *stored = &table->columns[at];
        /* The plan cache keeps the query for longer than the table lives. */
        const char *column_name = arena_copy_string(arena, stored->name);
        NamedColumn column = {column_name, .unreadable_type = stored->unreadable_type,
                              .folds_case = folds_case};
        if (stored->unreadable_type == NULL) {
            ColumnId id = query_add_column(binder->query, alias ? alias : name, column_name, stored->type);
            ARRAY_PUSH(arena, &scan->columns, (ScanColumn){.column = id, .position = at});
            column.value = query_column(binder->query, id);
        }
        ARRAY_PUSH(arena, &relation.columns, column);
    }
    return relation;
}

static bool bind_stored_table(Binder *binder, const Object *object, const char *alias, Relation *relation,
                              Error *error) {
    const Table *table =
        footprint_open_table(binder->request, (TableQuest){.stored = object}, binder->arena, error);
    TRY(table);
    *relation = relation_scan(binder, table, object->name, alias, true);
    return true;
}

/* For pg_attribute, on a thread of its own. */
static const Table *describe_view(const DirectoryRequest *asker, ConnectorAccess *access, const Object *view,
                                  Arena *arena, Error *error) {
    const Object *schema = catalog_get(asker->snapshot, view->parent);
    BindRequest request = {.snapshot = asker->snapshot,
                           .user = asker->user,
                           .catalog = catalog_get(asker->snapshot, schema->parent)->name,
                           .connectors = access,
                           .only_looks = true,
                           .context = asker->context};
    QualifiedName name = {.schema = {.text = schema->name}, .name = {.text = view->name}};
    return bind_description(name, &request, arena, error);
}

/* One that never has rows is no scan at all, so the optimizer drops whatever is joined to it. */
static bool bind_system_table(Binder *binder, const ListedRelation *listed, const char *alias,
                              Relation *relation, Error *error) {
    Directory *directory = binder->request->context->environment.directory;
    const Table *table = system_open_table(directory, listed, describe_view, binder->arena, error);
    TRY(table);
    *relation = relation_scan(binder, table, listed->name, alias, false);
    if (table->open == NULL) {
        relation->plan = plan_create(binder->arena, PLAN_VALUES, NULL, NULL);
        relation->plan->values.columns = relation_column_list(binder->arena, relation->columns);
    }
    return true;
}

static bool bind_found(Binder *binder, FoundRelation found, const char *name, const char *alias,
                       Relation *relation, Error *error) {
    if (found.stored != NULL) {
        return found.stored->kind == OBJECT_TABLE
                   ? bind_stored_table(binder, found.stored, alias, relation, error)
                   : bind_stored_view(binder, found.stored, relation, error);
    }
    if (found.system != NULL) {
        binder->query->reads_directory = true;
        return found.system->view_text == NULL
                   ? bind_system_table(binder, found.system, alias, relation, error)
                   : bind_system_view(binder, found.system, relation, error);
    }
    if (found.foreign != NULL) {
        binder->query->reads_foreign_rows = true;
        *relation = relation_scan(binder, found.foreign, name, alias, true);
        return true;
    }
    if (found.temporary->table == NULL) {
        return bind_temporary_view(binder, name, found.temporary, relation, error);
    }
    *relation = relation_scan(binder, found.temporary->table, name, alias, false);
    return true;
}

static void set_origins(Relation *relation, FoundRelation found) {
    for (size_t at = 0; at < LESSER(relation->columns.count, INT16_MAX); at++) {
        int number = found.system != NULL ? system_column_number(found.system, at) : (int)at + 1;
        relation->columns.items[at].origin = (ColumnOrigin){found.oid, (int16_t)number};
        relation->columns.items[at].is_hidden = number < 0;
    }
}

static bool is_granted(StringList granted, const char *name) {
    FOR_EACH (column, granted) {
        if (strcmp(column, name) == 0) {
            return true;
        }
    }
    return granted.count == 0;
}

/* Without a value, there is no way for a query to get at one. */
static void forbid_other_columns(Binder *binder, FoundRelation found, Relation *relation) {
    for (size_t at = 0; at < relation->columns.count; at++) {
        NamedColumn *column = &relation->columns.items[at];
        if (!is_granted(found.granted_columns, column->name)) {
            column->value = NULL;
            column->forbidden_in =
                arena_format(binder->arena, "%s %s", object_kind_info(securable_kind(found.securable))->name,
                             securable_name(found.securable));
        }
    }
}

bool bind_table(Binder *binder, const SyntaxFrom *syntax, Relation *relation, Range *naming, Error *error) {
    FoundRelation found;
    TRY(lookup_relation(binder, syntax->table, &found, error));
    TRY(bind_found(binder, found, syntax->table.name.text, syntax->alias.name, relation, error));
    forbid_other_columns(binder, found, relation);
    set_origins(relation, found);
    naming->catalog = found.catalog;
    naming->schema = found.schema;
    naming->folds_case = found.foreign != NULL;
    naming->table_oid = found.oid;
    return true;
}

/* The table is opened now, so the function's arguments must be known now. */
static const char *bind_constant_argument(const Scope *scope, const Syntax *call, const Syntax *syntax,
                                          Error *error) {
    Binder *binder = scope->binder;
    Located value;
    TRY(bind_located(scope, syntax, &value, error));
    if (!binder_can_evaluate(value.expression)) {
        FAIL_AT(error, value.position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                "arguments of %s that are not constants are not supported", call->text);
    }
    const Expression *text = coerce_to(binder, value, TYPE_TEXT, error);
    TRY(text && (text = binder_evaluate(binder, text, error)));
    if (text->value.is_null) {
        FAIL_AT(error, value.position, SQLSTATE_NULL_VALUE_NOT_ALLOWED, "arguments of %s must not be null",
                call->text);
    }
    return arena_copy_text(binder->arena, string_data(&text->value.string), text->value.string.length);
}

static bool bind_named_options(const Scope *scope, const Syntax *call, OptionList *options, Error *error) {
    for (size_t at = 1; at < call->arguments.count; at++) {
        const Syntax *argument = call->arguments.items[at];
        Option option = {.key = call->call.argument_names.items[at]};
        if (option.key == NULL) {
            FAIL_AT(error, syntax_start(argument), SQLSTATE_SYNTAX_ERROR,
                    "options of %s must be named, as in name => 'value'", call->text);
        }
        if (option_find(*options, option.key) != NULL) {
            FAIL_AT(error, syntax_start(argument), SQLSTATE_SYNTAX_ERROR,
                    "argument name \"%s\" used more than once", option.key);
        }
        TRY(option.value = bind_constant_argument(scope, call, argument, error));
        ARRAY_PUSH(scope->binder->arena, options, option);
    }
    return true;
}

const char *bind_table_arguments(const Scope *scope, const Syntax *call, const char *subject,
                                 OptionList *options, Error *error) {
    const char *first_name = call->arguments.count > 0 ? call->call.argument_names.items[0] : NULL;
    if (call->arguments.count == 0 || (first_name != NULL && strcmp(first_name, subject) != 0) ||
        call->call.is_distinct) {
        FAIL_AT(error, call->position, SQLSTATE_UNDEFINED_FUNCTION,
                "function %s takes a %s, and then named options", call->text, subject);
    }
    const char *first = bind_constant_argument(scope, call, call->arguments.items[0], error);
    TRY(first && bind_named_options(scope, call, options, error));
    return first;
}

bool bind_read_files(const Scope *scope, const SyntaxFrom *syntax, Relation *relation, Error *error) {
    Binder *binder = scope->binder;
    const Syntax *call = syntax->functions.items[0].call;
    TRY(authorize(binder->request->snapshot, binder->naming.user, PRIVILEGE_REACH_OUTSIDE, NULL, error));
    OptionList options = {0};
    const char *path = bind_table_arguments(scope, call, "path", &options, error);
    TRY(path);
    const Table *table = footprint_open_table(
        binder->request, (TableQuest){.location = path, .options = options}, binder->arena, error);
    TRY(table);
    *relation = relation_scan(binder, table, call->text, syntax->alias.name, true);
    return true;
}
