/* The columns and checks of a draft, and CREATE TEMPORARY VIEW. */
#include <inttypes.h>

#include "base/arena_meter.h"
#include "engine/functions/text/quote.h"
#include "proxy/session/write_definer.h"

enum {
    COLUMN_LIMIT = 1600
};

/* Columns. */

bool definer_check_column_name(const Definer *definer, const char *name, Error *error) {
    static const char *const system_names[] = {"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"};
    for (size_t at = 0; at < COUNT_OF(system_names) && definer->draft->query == NULL; at++) {
        if (strcmp(name, system_names[at]) == 0) {
            FAIL(error, SQLSTATE_DUPLICATE_COLUMN, "column name \"%s\" conflicts with a system column name",
                 name);
        }
    }
    if (table_definition_find_column(definer->draft, name) == 0) {
        return true;
    }
    if (definer->statement->kind == WRITE_ALTER) {
        FAIL(error, SQLSTATE_DUPLICATE_COLUMN, "column \"%s\" of relation \"%s\" already exists", name,
             definer->draft->name);
    }
    FAIL(error, SQLSTATE_DUPLICATE_COLUMN, "column \"%s\" specified more than once", name);
}

/* Of what a query knows about a type, only what can be declared holds for the rows yet to come. */
static MUST_USE DefinedColumn *add_column(Definer *definer, const char *name, Type type, Error *error) {
    TableDefinition *draft = definer->draft;
    if (draft->columns.count == COLUMN_LIMIT) {
        FAIL(error, SQLSTATE_TOO_MANY_COLUMNS, "tables can have at most %d columns", COLUMN_LIMIT);
    }
    TRY(definer_check_column_name(definer, name, error) && planner_check_column_type(name, type, error));
    ARRAY_PUSH(definer->arena, &draft->columns,
               (DefinedColumn){.listed = {.name = name, .type = type_with_modifier(type.id, type.modifier)}});
    return &draft->columns.items[draft->columns.count - 1];
}

static const char *format_next_value(const char *sequence, Arena *arena) {
    Buffer *name = buffer_create(arena);
    quote_name_write(sequence, name);
    Buffer *literal = buffer_create(arena);
    buffer_append_quoted(literal, name->data, name->length, '\'');
    return arena_format(arena, "nextval(%s::regclass)", buffer_string(literal));
}

static MUST_USE bool add_sequence(Definer *definer, const SyntaxElement *element, DefinedColumn *column,
                                  Error *error) {
    TypeId type = column->listed.type.id;
    if (!type_is_integer(type)) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE,
             "identity column type must be smallint, integer, or bigint");
    }
    if (element->increment == 0) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "INCREMENT must not be zero");
    }
    Bounds bounds = layout_bounds(type_info(type)->layout);
    bool rises = element->increment > 0;
    SequenceOptions options = {.name = definer_choose_name(definer, column->listed.name, "seq"),
                               .start = element->has_start ? element->start
                                        : rises            ? 1
                                                           : -1,
                               .increment = element->increment,
                               .minimum = rises ? 1 : (int64_t)bounds.minimum,
                               .maximum = rises ? (int64_t)bounds.maximum : -1};
    if (options.start < options.minimum || options.start > options.maximum) {
        bool is_low = options.start < options.minimum;
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "START value (%" PRId64 ") cannot be %s (%" PRId64 ")",
             options.start, is_low ? "less than MINVALUE" : "greater than MAXVALUE",
             is_low ? options.minimum : options.maximum);
    }
    column->sequence = options;
    column->listed.identity = element->identity;
    column->listed.default_text = element->is_serial ? format_next_value(options.name, definer->arena) : NULL;
    return true;
}

static MUST_USE bool add_written_column(Definer *definer, const SyntaxElement *element, Error *error) {
    TableColumn described = {.name = element->column.name};
    TRY(planner_bind_type(&element->column.type, &described.type, error));
    DefinedColumn *column = add_column(definer, described.name, described.type, error);
    TRY(column);
    column->has_dimensions = element->column.type.has_dimensions;
    column->listed.is_not_null = element->is_not_null;
    column->listed.comment = element->comment;
    if (definer->stored == NULL && (element->is_generated || element->mask != NULL)) {
        FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "%s is not supported in a temporary table",
             element->is_generated ? "a generated column" : "a mask");
    }
    if (element->mask != NULL) {
        ARRAY_PUSH(definer->arena, &definer->policies, element->mask);
    }
    if (element->is_generated) {
        column->listed.is_generated = true;
        column->listed.default_text = element->default_value.text;
        return true;
    }
    if (element->is_serial || element->identity != 0) {
        return add_sequence(definer, element, column, error);
    }
    return element->default_value.text == NULL ||
           definer_check_default(definer, element->default_value, column, error);
}

static MUST_USE bool check_generated_type(const Definer *definer, SyntaxRule rule, size_t position,
                                          Error *error) {
    Definer brief = *definer;
    brief.arena = arena_create_beside(definer->arena);
    bool fits = planner_check_generation(rule, definer_describe_draft(&brief), position, brief.request,
                                         brief.arena, error);
    arena_destroy(brief.arena);
    return fits;
}

bool definer_check_generation(Definer *definer, DefinedColumn *column, Error *error) {
    ColumnNumbers read = {0};
    SyntaxRule rule = {.text = column->listed.default_text};
    TRY(check_generated_type(definer, rule, (size_t)(column - definer->draft->columns.items), error));
    TRY(column->listed.default_text = definer_check_rule(definer, rule, RULE_GENERATION, &read, error));
    FOR_EACH (number, read) {
        const ListedColumn *source = &definer->draft->columns.items[number - 1].listed;
        if (source->is_generated) {
            error_set(error, SQLSTATE_INVALID_OBJECT_DEFINITION,
                      "cannot use generated column \"%s\" in column generation expression", source->name);
            error_set_detail(error, "A generated column cannot reference another generated column.");
            return false;
        }
    }
    return true;
}

/* Constraints. */

static MUST_USE bool add_check(Definer *definer, SyntaxCheck syntax, Error *error) {
    TableDefinition *draft = definer->draft;
    DefinedCheck check = {.oid = temporary_new_oid(definer->tables), .name = syntax.name};
    TRY(check.text = definer_check_rule(definer, syntax.rule, RULE_CHECK, &check.columns, error));
    if (check.name == NULL) {
        const char *column =
            check.columns.count == 1 ? draft->columns.items[check.columns.items[0] - 1].listed.name : NULL;
        check.name = definer_choose_name(definer, column, "check");
    }
    TRY(definer_check_constraint_name(definer, check.name, error));
    ARRAY_PUSH(definer->arena, &draft->checks, check);
    return true;
}

/* LIKE. */

static void copy_column_rules(Definer *definer, const SyntaxElement *like, const DefinedColumn *model,
                              DefinedColumn *column) {
    column->has_dimensions = model->has_dimensions;
    column->listed.is_not_null = model->listed.is_not_null;
    column->listed.comment = like->likes_comments ? model->listed.comment : NULL;
    if (model->listed.identity != 0 && like->likes_identity) {
        column->listed.identity = model->listed.identity;
        column->sequence = model->sequence;
        column->sequence.name = definer_choose_name(definer, column->listed.name, "seq");
    } else if (model->listed.is_generated) {
        column->listed.is_generated = like->likes_generated && definer->stored != NULL;
        column->listed.default_text = column->listed.is_generated ? model->listed.default_text : NULL;
    } else if (model->listed.identity == 0 && like->likes_defaults && model->sequence.name != NULL &&
               (definer->stored != NULL || model->counter == NULL)) {
        /* Only temporary tables can share a sequence, so this gets one of its own. */
        column->sequence = model->sequence;
        column->sequence.name = definer_choose_name(definer, column->listed.name, "seq");
        column->listed.default_text = format_next_value(column->sequence.name, definer->arena);
    } else if (model->listed.identity == 0 && like->likes_defaults) {
        /* The default of a serial column goes on drawing from the same sequence. */
        column->listed.default_text = model->listed.default_text;
        column->counter = model->counter;
    }
}

static MUST_USE bool copy_rules(Definer *definer, const SyntaxElement *like, const TableDefinition *model,
                                Error *error) {
    size_t offset = definer->draft->columns.count - model->columns.count;
    FOR_EACH (column, model->columns) {
        copy_column_rules(definer, like, &column, &definer->draft->columns.items[offset + column_at]);
    }
    for (size_t at = 0; like->likes_checks && at < model->checks.count; at++) {
        DefinedCheck check = model->checks.items[at];
        TRY(add_check(definer, (SyntaxCheck){.name = check.name, .rule.text = check.text}, error));
    }
    for (size_t at = 0; like->likes_indexes && at < model->indexes.count; at++) {
        TRY(definer_copy_index(definer, model->indexes.items[at], offset, error));
    }
    for (size_t at = 0; like->likes_indexes && definer->stored != NULL && at < model->declared_keys.count;
         at++) {
        DeclaredKey key = model->declared_keys.items[at];
        key.name = NULL;
        TRY(key.kind == KEY_FOREIGN || definer_keep_key(definer, key, error));
    }
    if (like->likes_layout && definer->stored != NULL) {
        definer->draft->partition_columns = model->partition_columns;
        definer->draft->clustering_columns = model->clustering_columns;
        definer->draft->properties = model->properties;
    }
    return true;
}

/* Leaves `*model` NULL for a relation that has only columns to give. */
static MUST_USE bool find_model(const Definer *definer, QualifiedName name, const TableDefinition **model,
                                Error *error) {
    RelationPlace place;
    TRY(planner_look_up(name, definer->request, definer->arena, &place, error));
    *model = NULL;
    TableDefinitionList temporary = temporary_definitions(definer->tables, definer->arena);
    FOR_EACH (definition, temporary) {
        *model = place.is_temporary && strcmp(definition->name, name.name.text) == 0 ? definition : *model;
    }
    if (!stored_has_definition(place.stored) || place.stored->view.query != NULL) {
        return true;
    }
    const BindRequest *request = definer->request;
    *model = stored_open_definition(request->connectors, request->snapshot, place.stored, request->user,
                                    definer->arena, error);
    return *model != NULL;
}

static MUST_USE bool add_like(Definer *definer, const SyntaxElement *like, Error *error) {
    const Table *table = planner_describe(like->like->table, definer->request, definer->arena, error);
    const TableDefinition *model;
    if (table == NULL || !find_model(definer, like->like->table, &model, error)) {
        error->position = like->like->position;
        return false;
    }
    for (const TableColumn *column = table->columns; column < table->columns + table->column_count;
         column++) {
        if (column->is_forbidden) {
            FAIL(error, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied for table %s",
                 like->like->table.name.text);
        }
        if (column->unreadable_type != NULL) {
            FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "column \"%s\" has type %s, which is not supported",
                 column->name, column->unreadable_type);
        }
        TRY(add_column(definer, column->name, column->type, error));
    }
    return model == NULL || copy_rules(definer, like, model, error);
}

bool definer_add(Definer *definer, const SyntaxAdditions *additions, Error *error) {
    size_t first = definer->draft->columns.count;
    FOR_EACH (element, additions->elements) {
        TRY((element.like != NULL ? add_like : add_written_column)(definer, &element, error));
    }
    /* A generated column may read those after it. */
    for (size_t at = first; at < definer->draft->columns.count; at++) {
        DefinedColumn *column = &definer->draft->columns.items[at];
        TRY(!column->listed.is_generated || definer_check_generation(definer, column, error));
    }
    FOR_EACH (check, additions->checks) {
        TRY(add_check(definer, check, error));
    }
    /* The primary key comes first, so that it is the one to stay if a unique key repeats it. */
    FOR_EACH (index, additions->indexes) {
        TRY(!index.is_primary || definer_add_index(definer, &index, error));
    }
    FOR_EACH (index, additions->indexes) {
        TRY(index.is_primary || definer_add_index(definer, &index, error));
    }
    return true;
}

/* The statements. */

bool definer_begin_temporary(Definer *definer, Error *error) {
    TRY(mirror_check_temporary(definer->portal->session, error));
    const SyntaxCreation *creation = &definer->statement->creation;
    QualifiedName name = creation->subject->table;
    if (creation->global_position > 0) {
        Error warning;
        error_set(&warning, SQLSTATE_WARNING, "GLOBAL is deprecated in temporary table creation");
        warning.position = creation->global_position;
        session_notify(definer->portal->session, MESSAGE_LEVEL_WARNING, &warning);
    }
    if (name.catalog.text != NULL && strcmp(name.catalog.text, definer->request->catalog) != 0) {
        FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "cross-database references are not implemented: \"%s\"",
             qualified_name_format(name, definer->arena));
    }
    if (!definer_check_name(definer, name.name.text, error)) {
        return definer->statement->is_conditional && definer_skip(definer, error);
    }
    definer->draft = NEW(definer->arena, TableDefinition);
    *definer->draft = (TableDefinition){
        .oid = temporary_new_oid(definer->tables), .name = name.name.text, .on_commit = creation->on_commit};
    return true;
}

bool definer_add_results(Definer *definer, const Query *query, Error *error) {
    StringList names = definer->statement->creation.column_names;
    if (names.count > query->results.count) {
        FAIL(error, SQLSTATE_SYNTAX_ERROR, "%s",
             definer->draft->query != NULL ? "CREATE VIEW specifies more column names than columns"
                                           : "too many column names were specified");
    }
    FOR_EACH (result, query->results) {
        TRY(add_column(definer, result_at < names.count ? names.items[result_at] : result.name, result.type,
                       error));
    }
    return true;
}

static MUST_USE bool bind_view(Definer *definer, Error *error) {
    const SyntaxCreation *creation = &definer->statement->creation;
    TableDefinition *view = definer->draft;
    BindRequest request = *definer->request;
    request.allows_parameters = false;
    view->catalog = request.catalog;
    view->search_path = request.search_path;
    temporary_record_uses(definer->tables, &view->dependencies, definer->arena);
    const WritePlan *plan = planner_bind_filling(creation->query, &request, definer->arena, error);
    temporary_record_uses(definer->tables, NULL, NULL);
    TRY(plan != NULL &&
        (view->query = planner_pin_query(creation->query_text, &request, definer->arena, error)));
    return definer_add_results(definer, plan->query, error);
}

static MUST_USE bool check_replacement(const TableDefinition *old, const TableDefinition *view, Arena *arena,
                                       Error *error) {
    if (table_definition_depends_on(view, old->oid)) {
        FAIL(error, SQLSTATE_INVALID_OBJECT_DEFINITION,
             "infinite recursion detected in rules for relation \"%s\"", old->name);
    }
    if (view->columns.count < old->columns.count) {
        FAIL(error, SQLSTATE_INVALID_TABLE_DEFINITION, "cannot drop columns from view");
    }
    FOR_EACH (column, old->columns) {
        const ListedColumn *now = &view->columns.items[column_at].listed;
        if (strcmp(column.listed.name, now->name) != 0) {
            FAIL(error, SQLSTATE_INVALID_TABLE_DEFINITION,
                 "cannot change name of view column \"%s\" to \"%s\"", column.listed.name, now->name);
        }
        if (!type_equal(column.listed.type, now->type)) {
            FAIL(error, SQLSTATE_INVALID_TABLE_DEFINITION,
                 "cannot change data type of view column \"%s\" from %s to %s", now->name,
                 type_format(column.listed.type, arena), type_format(now->type, arena));
        }
    }
    return true;
}

static MUST_USE bool replace_view(Definer *definer, const TableDefinition *old, Error *error) {
    if (old->query == NULL) {
        FAIL(error, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is not a view", old->name);
    }
    TableDefinition *view = definer->draft = NEW(definer->arena, TableDefinition);
    *view = (TableDefinition){.oid = old->oid, .name = old->name, .comment = old->comment};
    TRY(bind_view(definer, error) && check_replacement(old, view, definer->arena, error));
    TRY(view->columns.count == old->columns.count || definer_check_unread(definer, error));
    TRY(definer_keep_draft(definer, error));
    FOR_EACH (reader, definer->existing) {
        if (table_definition_depends_on(reader, view->oid)) {
            definer->draft = table_definition_copy(reader, definer->arena);
            ARRAY_EXTEND(definer->arena, &definer->draft->dependencies, view->dependencies);
            TRY(definer_keep_draft(definer, error));
        }
    }
    return true;
}

bool definer_create_view(Definer *definer, Error *error) {
    const SyntaxCreation *creation = &definer->statement->creation;
    const TableDefinition *old = definer_find(definer, creation->subject->table.name.text);
    if (old != NULL && creation->replaces) {
        return replace_view(definer, old, error);
    }
    return definer_begin_temporary(definer, error) && bind_view(definer, error) &&
           definer_keep_draft(definer, error);
}
