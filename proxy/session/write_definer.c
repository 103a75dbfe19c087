#include "proxy/session/write_definer.h"

#include "base/arena_meter.h"
#include "base/utf8.h"

Definer definer_create(Portal *portal, const WriteStatement *statement) {
    TemporaryTables *tables = portal->request.temporary;
    return (Definer){.portal = portal,
                     .statement = statement,
                     .request = &portal->request,
                     .arena = portal->query_arena,
                     .tables = tables,
                     .existing = temporary_definitions(tables, portal->query_arena)};
}

void definer_notify(const Definer *definer, const Error *notice) {
    session_notify(definer->portal->session, MESSAGE_LEVEL_NOTICE, notice);
}

bool definer_skip(const Definer *definer, const Error *reason) {
    bool is_there =
        error_has_code(reason, SQLSTATE_DUPLICATE_TABLE) || error_has_code(reason, SQLSTATE_DUPLICATE_COLUMN);
    Error notice;
    error_set(&notice, is_there ? reason->sqlstate : SQLSTATE_SUCCESSFUL_COMPLETION, "%s, skipping",
              reason->message);
    definer_notify(definer, &notice);
    return true;
}

void definer_announce_cascade(const Definer *definer, size_t count, const char *lines) {
    Error notice;
    error_set(&notice, SQLSTATE_SUCCESSFUL_COMPLETION, "%s", lines);
    if (count > 1) {
        error_set(&notice, SQLSTATE_SUCCESSFUL_COMPLETION, "drop cascades to %zu other objects", count);
        error_set_detail(&notice, "%s", lines);
    }
    if (count > 0) {
        definer_notify(definer, &notice);
    }
}

bool definer_report_needed_column(const Definer *definer, const char *column, const char *detail,
                                  Error *error) {
    error_set(error, SQLSTATE_DEPENDENT_OBJECTS_STILL_EXIST,
              "cannot drop column %s of table %s because other objects depend on it", column,
              definer->draft->name);
    error_set_detail(error, "%s", detail);
    error_set_hint(error, "Use DROP ... CASCADE to drop the dependent objects too.");
    return false;
}

/* Finding things. */

const TableDefinition *definer_find(const Definer *definer, const char *name) {
    FOR_EACH (definition, definer->existing) {
        if (strcmp(definition->name, name) == 0) {
            return definition;
        }
    }
    return NULL;
}

bool definer_look_up(const Definer *definer, QualifiedName name, const TableDefinition **definition,
                     Error *error) {
    RelationPlace place;
    TRY(planner_look_up(name, definer->request, definer->arena, &place, error));
    *definition = place.is_temporary ? definer_find(definer, name.name.text) : NULL;
    return true;
}

static MUST_USE bool find_place(const Definer *definer, QualifiedName name, RelationPlace *place,
                                Error *error) {
    BindRequest request = *definer->request;
    request.only_looks = true;
    return planner_look_up(name, &request, definer->arena, place, error);
}

bool definer_require(Definer *definer, QualifiedName name, const TableDefinition **temporary,
                     const Object **stored, Error *error) {
    definer_catch_up(definer);
    RelationPlace place;
    TRY(find_place(definer, name, &place, error));
    if (stored_has_definition(place.stored)) {
        TRY(definer_take_turn(definer, place.stored, error) && find_place(definer, name, &place, error));
    }
    definer->existing = temporary_definitions(definer->tables, definer->arena);
    *temporary = place.is_temporary ? definer_find(definer, name.name.text) : NULL;
    *stored = place.stored;
    if (*temporary == NULL && *stored == NULL) {
        error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "%s is not supported for \"%s\"",
                  definer->statement->tag, name.name.text);
        error_set_detail(error, "Foreign catalogs and the system's relations are read-only.");
        return false;
    }
    return *stored == NULL || definer_begin_storing(definer, error);
}

bool definer_check_is_table(const TableDefinition *definition, Error *error) {
    if (definition->query != NULL) {
        FAIL(error, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is not a table", definition->name);
    }
    return true;
}

const TableDefinition *definer_find_indexed(const Definer *definer, QualifiedName name) {
    TRY(name.schema.text == NULL || temporary_is_schema(name.schema.text));
    FOR_EACH (definition, definer->existing) {
        if (table_definition_find_index(definition, name.name.text) != NULL) {
            return definition;
        }
    }
    return NULL;
}

DefinedColumn *definer_require_column(const Definer *definer, const char *name, Error *error) {
    int16_t number = table_definition_find_column(definer->draft, name);
    if (number == 0) {
        FAIL(error, SQLSTATE_UNDEFINED_COLUMN, "column \"%s\" of relation \"%s\" does not exist", name,
             definer->draft->name);
    }
    return &definer->draft->columns.items[number - 1];
}

const Table *definer_describe_draft(const Definer *definer) {
    const TableDefinition *draft = definer->draft;
    TableColumn *columns = NEW_ARRAY(definer->arena, TableColumn, draft->columns.count);
    FOR_EACH (column, draft->columns) {
        columns[column_at] = (TableColumn){.name = column.listed.name, .type = column.listed.type};
    }
    Table *table = NEW(definer->arena, Table);
    *table = (Table){.name = draft->name, .columns = columns, .column_count = draft->columns.count};
    return table;
}

StringList definer_column_names(const Definer *definer) {
    StringList names = {0};
    FOR_EACH (column, definer->draft->columns) {
        ARRAY_PUSH(definer->arena, &names, column.listed.name);
    }
    return names;
}

/* A Delta log holds a rule as text, which must mean the same to every session, whatever is dropped or
 * replaced. */
static const BindRequest *watch_functions(const Definer *definer, ObjectList *used) {
    BindRequest *request = arena_copy(definer->arena, definer->request, sizeof *request);
    request->dependencies = definer->stored != NULL ? used : NULL;
    return request;
}

static MUST_USE bool refuse_functions(ObjectList used, Error *error) {
    if (used.count > 0) {
        error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                  "using %s %s in the definition of a stored table is not supported",
                  object_info(used.items[0])->name, used.items[0]->name);
        error_set_hint(error, "Write out its expression with built-in functions.");
    }
    return used.count == 0;
}

bool definer_check_default(const Definer *definer, SyntaxRule rule, DefinedColumn *column, Error *error) {
    TableColumn described = {.name = column->listed.name, .type = column->listed.type};
    ObjectList used = {0};
    return planner_check_default(rule, &described, watch_functions(definer, &used), definer->arena,
                                 &column->listed.default_text, error) &&
           refuse_functions(used, error);
}

/* Columns lose their qualifiers, so that the text still holds in a table of another name. */
static MUST_USE const char *check_rule(const Definer *definer, SyntaxRule rule, RuleUse use,
                                       ColumnNumbers *columns, Error *error) {
    const Table *table = definer_describe_draft(definer);
    ObjectList used = {0};
    TRY(planner_check_rule(rule, use, table, watch_functions(definer, &used), definer->arena, columns,
                           error) &&
        refuse_functions(used, error));
    return planner_rename_in_rule(rule.text, table, definer_column_names(definer), definer->request,
                                  definer->arena, error);
}

const char *definer_check_rule(const Definer *definer, SyntaxRule rule, RuleUse use, ColumnNumbers *columns,
                               Error *error) {
    /* Each of the columns may have a rule, and checking one takes memory for all of them. */
    Definer brief = *definer;
    brief.arena = arena_create_beside(definer->arena);
    ColumnNumbers read = {0};
    const char *text = check_rule(&brief, rule, use, &read, error);
    if (text != NULL) {
        text = arena_copy_string(definer->arena, text);
        ARRAY_EXTEND(definer->arena, columns, read);
    }
    arena_destroy(brief.arena);
    return text;
}

bool definer_check_unread(const Definer *definer, Error *error) {
    FOR_EACH (view, definer->existing) {
        if (table_definition_depends_on(view, definer->draft->oid)) {
            error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                      "changing the name or the columns of \"%s\" is not supported while a view reads it",
                      definer->draft->name);
            error_set_detail(error, "View %s depends on it.", view->name);
            return false;
        }
    }
    return true;
}

/* Names. */

typedef bool NameTest(const TableDefinition *definition, const char *name);

/* The draft stands in for the definition that it is a copy of. */
static bool is_name_taken(const Definer *definer, NameTest *has_name, const char *name) {
    const TableDefinition *draft = definer->draft;
    FOR_EACH (definition, definer->existing) {
        if ((draft == NULL || definition->oid != draft->oid) && has_name(definition, name)) {
            return true;
        }
    }
    return draft != NULL && has_name(draft, name);
}

bool definer_check_name(const Definer *definer, const char *name, Error *error) {
    if (is_name_taken(definer, table_definition_uses_name, name)) {
        FAIL(error, SQLSTATE_DUPLICATE_TABLE, "relation \"%s\" already exists", name);
    }
    return true;
}

const char **definer_find_constraint_name(const TableDefinition *draft, const char *name) {
    FOR_EACH (check, draft->checks) {
        if (strcmp(check.name, name) == 0) {
            return &draft->checks.items[check_at].name;
        }
    }
    FOR_EACH (key, draft->declared_keys) {
        if (strcmp(key.name, name) == 0) {
            return &draft->declared_keys.items[key_at].name;
        }
    }
    return NULL;
}

bool definer_has_constraint(const TableDefinition *definition, const char *name) {
    const DefinedIndex *index = table_definition_find_index(definition, name);
    return definer_find_constraint_name(definition, name) != NULL || (index != NULL && index->key_oid != 0);
}

bool definer_check_constraint_name(const Definer *definer, const char *name, Error *error) {
    if (definer_has_constraint(definer->draft, name)) {
        FAIL(error, SQLSTATE_DUPLICATE_OBJECT, "constraint \"%s\" for relation \"%s\" already exists", name,
             definer->draft->name);
    }
    return true;
}

/* The longer of the first two parts gives way, until the whole fits in a name. */
static const char *join_name(const char *first, const char *middle, const char *label, Arena *arena) {
    size_t room = NAME_LIMIT_BYTES - strlen(label) - (middle[0] != '\0' ? 2 : 1);
    size_t first_length = strlen(first);
    size_t middle_length = strlen(middle);
    while (first_length + middle_length > room) {
        --*(first_length > middle_length ? &first_length : &middle_length);
    }
    return arena_format(arena, "%.*s%s%.*s_%s", (int)utf8_clip(first, strlen(first), first_length), first,
                        middle[0] != '\0' ? "_" : "", (int)utf8_clip(middle, strlen(middle), middle_length),
                        middle, label);
}

const char *definer_choose_name(const Definer *definer, const char *middle, const char *label) {
    for (size_t attempt = 0;; attempt++) {
        const char *numbered = attempt == 0 ? label : arena_format(definer->arena, "%s%zu", label, attempt);
        const char *name =
            join_name(definer->draft->name, middle != NULL ? middle : "", numbered, definer->arena);
        if (!is_name_taken(definer, table_definition_uses_name, name) &&
            !is_name_taken(definer, definer_has_constraint, name)) {
            return name;
        }
    }
}

bool definer_keep_draft(Definer *definer, Error *error) {
    return temporary_define(definer->tables, definer->draft, definer->request->context, error);
}
