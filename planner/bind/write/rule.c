/* The expressions that a table's definition keeps as text: defaults, checks and those of indexes. */
#include "engine/functions/text/quote.h"
#include "planner/bind/coerce.h"
#include "planner/bind/pins.h"
#include "planner/bind/scalar.h"
#include "planner/bind/write/change.h"
#include "planner/parse/parse.h"
#include "planner/parse/token.h"

/* What makes a query of a rule's text. */
static const char opening[] = "SELECT (";

Scope rule_open_scope(const Scope *outer) {
    Scope scope = scope_open(outer);
    scope.clause = CLAUSE_TARGETS;
    return scope;
}

bool rule_refuse_calls(const Scope *scope, const char *clause, bool allows_sets, Error *error) {
    const Level *level = scope->level;
    if (level->last_aggregate.clock > 0) {
        FAIL_AT(error, level->last_aggregate.position, SQLSTATE_GROUPING_ERROR,
                "aggregate functions are not allowed in %s", clause);
    }
    if (level->last_window.clock > 0) {
        FAIL_AT(error, level->last_window.position, SQLSTATE_WINDOWING_ERROR,
                "window functions are not allowed in %s", clause);
    }
    if (level->set_calls.count > 0 && !allows_sets) {
        FAIL_AT(error, level->last_set_call.position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                "set-returning functions are not allowed in %s", clause);
    }
    return true;
}

static MUST_USE const Syntax *parse_rule(const char *text, Arena *arena, Error *error) {
    const SyntaxQuery *query = parse_query(arena_format(arena, "%s%s)", opening, text), arena, error);
    TRY(query);
    return query->select.targets.items[0].expression;
}

/* Leaves in `scope` what the expression used. */
static MUST_USE bool bind_over_columns(Binder *binder, const Syntax *syntax, const char *table,
                                       NamedColumnList columns, Scope *scope, Located *value, Error *error) {
    Scope *outermost = NEW(binder->arena, Scope);
    outermost->binder = binder;
    *scope = rule_open_scope(outermost);
    if (table != NULL) {
        Range *range = scope_create_range(scope, (SyntaxAlias){.name = table}, columns, "table", error);
        TRY(range);
        binder->node_count -= columns.count; /* they are the same for all of a table's rules */
        ARRAY_PUSH(binder->arena, &scope->ranges, range);
    }
    return bind_located(scope, syntax, value, error);
}

const Expression *rule_bind_text(Binder *binder, const char *text, const char *table, NamedColumnList columns,
                                 Error *error) {
    const Syntax *syntax = parse_rule(text, binder->arena, error);
    Scope scope;
    Located value;
    if (syntax == NULL || !bind_over_columns(binder, syntax, table, columns, &scope, &value, error)) {
        error->position = 0;
        return NULL;
    }
    return value.expression;
}

/* A stored table's rules call only what is built in, and no function of the writer's may take the place of
 * that. */
const Expression *change_bind_rule(Change *change, const char *text, NamedColumnList columns, Error *error) {
    Binder *binder = &change->binder;
    const TableRules *rules = &change->plan->rules;
    StringList path = binder->naming.search_path;
    binder->naming.search_path = rules->catalog != NULL ? (StringList){0} : path;
    const Expression *value =
        rule_bind_text(binder, text, columns.count > 0 ? rules->table : NULL, columns, error);
    binder->naming.search_path = path;
    return value;
}

bool planner_check_column_type(const char *column, Type type, Error *error) {
    TypeId element = type_is_array(type.id) ? type_element_id(type.id) : type.id;
    if (type_info(element)->category == 'P' || element == TYPE_UNKNOWN) {
        FAIL(error, SQLSTATE_INVALID_TABLE_DEFINITION, "column \"%s\" has pseudo-type %s", column,
             type_sql_name(type.id));
    }
    return true;
}

bool planner_bind_type(const SyntaxType *syntax, Type *type, Error *error) {
    return bind_type(syntax, type, error);
}

/* A definition outlives its statement, so it cannot hold that statement's parameters. */
static Binder *create_binder(const BindRequest *request, Arena *arena) {
    BindRequest *plain = arena_copy(arena, request, sizeof *request);
    plain->allows_parameters = false;
    return &change_create(plain, arena)->binder;
}

static MUST_USE bool refuse_subquery(const Scope *scope, int position, const char *what, Error *error) {
    if (scope->level->last_subquery.clock > 0) {
        FAIL_AT(error, position, SQLSTATE_FEATURE_NOT_SUPPORTED, "cannot use subquery in %s", what);
    }
    return true;
}

static const char *format_constant(const Expression *constant, const Environment *environment, Arena *arena) {
    const char *type = constant->type.id == TYPE_CHARACTER ? "bpchar" : type_sql_name(constant->type.id);
    return arena_format(arena, "%s::%s", pins_quote(constant, environment, arena), type);
}

/* `table` is NULL for a default. */
static MUST_USE const char *pin_rule(const char *text, const Table *table, const BindRequest *request,
                                     Arena *arena, Error *error) {
    Binder *binder = create_binder(request, arena);
    pins_begin(binder);
    const Syntax *syntax = parse_rule(text, arena, error);
    NamedColumnList columns = table == NULL ? (NamedColumnList){0} : rule_declare_columns(binder, table);
    Scope scope;
    Located value;
    TRY(syntax && bind_over_columns(binder, syntax, table == NULL ? NULL : table->name, columns, &scope,
                                    &value, error));
    return pins_apply(binder, text, strlen(opening));
}

bool planner_check_default(SyntaxRule rule, const TableColumn *column, const BindRequest *request,
                           Arena *arena, const char **text, Error *error) {
    Binder *binder = create_binder(request, arena);
    const Syntax *syntax = rule.expression != NULL ? rule.expression : parse_rule(rule.text, arena, error);
    TRY(syntax);
    Scope scope;
    Located value;
    if (!bind_over_columns(binder, syntax, NULL, (NamedColumnList){0}, &scope, &value, error)) {
        TRY(error_has_code(error, SQLSTATE_UNDEFINED_COLUMN));
        int position = error->position;
        FAIL_AT(error, position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                "cannot use column reference in DEFAULT expression");
    }
    TRY(refuse_subquery(&scope, rule.position, "DEFAULT expression", error));
    TRY(rule_refuse_calls(&scope, "DEFAULT expressions", false, error));
    value.position = located_type(value) == TYPE_UNKNOWN ? value.position : 0;
    TRY(assign_convert(binder, value, column, "default expression", error));
    *text = NULL;
    TRY(syntax->kind == SYNTAX_NULL || (*text = pin_rule(rule.text, NULL, request, arena, error)));
    /* Under an interval's modifier a literal may mean something else than it does by itself. */
    if (syntax->kind == SYNTAX_STRING &&
        (column->type.id != TYPE_INTERVAL || column->type.modifier == NO_MODIFIER)) {
        TRY(value.expression = coerce_to(binder, value, column->type.id, error));
    }
    const Expression *bound = value.expression;
    if ((syntax->kind == SYNTAX_STRING || syntax->kind == SYNTAX_CAST) &&
        bound->kind == EXPRESSION_CONSTANT && bound->type.id != TYPE_UNKNOWN && !bound->value.is_null) {
        *text = format_constant(bound, &request->context->environment, arena);
    }
    return true;
}

NamedColumnList rule_declare_columns(Binder *binder, const Table *table) {
    NamedColumnList columns = {0};
    for (size_t at = 0; at < table->column_count; at++) {
        const TableColumn *stored = &table->columns[at];
        ColumnId column = query_add_column(binder->query, table->name, stored->name, stored->type);
        ARRAY_PUSH(binder->arena, &columns,
                   (NamedColumn){.name = stored->name, .value = query_column(binder->query, column)});
    }
    return columns;
}

static bool is_immutable(const Expression *expression) {
    TRY(expression->kind != EXPRESSION_CALL || expression->function->volatility == VOLATILITY_IMMUTABLE);
    FOR_EACH (argument, expression->arguments) {
        TRY(is_immutable(argument));
    }
    return true;
}

bool planner_check_rule(SyntaxRule rule, RuleUse use, const Table *table, const BindRequest *request,
                        Arena *arena, ColumnNumbers *columns, Error *error) {
    static const struct {
        const char *noun;
        const char *construct; /* NULL unless it is a condition */
    } uses[] = {
        [RULE_CHECK] = {"check constraint", "CHECK"},
        [RULE_GENERATION] = {"column generation expression", NULL},
        [RULE_INDEX_KEY] = {"index expression", NULL},
        [RULE_INDEX_PREDICATE] = {"index predicate", "WHERE"},
    };
    Binder *binder = create_binder(request, arena);
    const Syntax *syntax = rule.expression != NULL ? rule.expression : parse_rule(rule.text, arena, error);
    Scope scope;
    Located value;
    TRY(syntax && bind_over_columns(binder, syntax, table->name, rule_declare_columns(binder, table), &scope,
                                    &value, error));
    TRY(refuse_subquery(&scope, rule.position, uses[use].noun, error));
    TRY(rule_refuse_calls(&scope, arena_format(arena, "%ss", uses[use].noun), false, error));
    TRY(uses[use].construct == NULL ||
        coerce_argument(binder, value, TYPE_BOOLEAN, uses[use].construct, error));
    if (use == RULE_GENERATION && !is_immutable(value.expression)) {
        FAIL(error, SQLSTATE_INVALID_OBJECT_DEFINITION, "generation expression is not immutable");
    }
    if (use != RULE_CHECK && !is_immutable(value.expression)) {
        FAIL(error, SQLSTATE_INVALID_OBJECT_DEFINITION, "functions in %s must be marked IMMUTABLE",
             uses[use].noun);
    }
    Bitset read = expression_columns(arena, value.expression);
    FOR_EACH_BIT (column, read) {
        if (column < table->column_count) {
            ARRAY_PUSH(arena, columns, (int16_t)(column + 1));
        }
    }
    return true;
}

bool planner_check_generation(SyntaxRule rule, const Table *table, size_t position,
                              const BindRequest *request, Arena *arena, Error *error) {
    Binder *binder = create_binder(request, arena);
    const Expression *value =
        rule_bind_text(binder, rule.text, table->name, rule_declare_columns(binder, table), error);
    return value != NULL && assign_convert(binder, (Located){value, 0}, &table->columns[position],
                                           "default expression", error) != NULL;
}

Query *planner_bind_condition(const Syntax *syntax, const Table *table, const BindRequest *request,
                              Arena *arena, const Expression **condition, Error *error) {
    Binder *binder = create_binder(request, arena);
    NamedColumnList columns = rule_declare_columns(binder, table);
    for (size_t at = 0; at < columns.count; at++) {
        columns.items[at].folds_case = true;
    }
    Scope scope;
    Located value;
    TRY(bind_over_columns(binder, syntax, table->name, columns, &scope, &value, error) &&
        refuse_subquery(&scope, value.position, "this condition", error) &&
        rule_refuse_calls(&scope, "WHERE", false, error));
    *condition = coerce_argument(binder, value, TYPE_BOOLEAN, "WHERE", error);
    return *condition != NULL ? binder->query : NULL;
}

/* The column that the dotted name which starts at `offset` stands for, or NULL. */
static const Expression *column_at(const Level *level, size_t offset) {
    FOR_EACH (reference, level->references) {
        if ((size_t)reference.position == offset + sizeof opening && strcmp(reference.name, "*") != 0) {
            return reference.expression;
        }
    }
    return NULL;
}

const char *planner_rename_in_rule(const char *text, const Table *table, StringList names,
                                   const BindRequest *request, Arena *arena, Error *error) {
    TRY(text = pin_rule(text, table, request, arena, error));
    Binder *binder = create_binder(request, arena);
    const Syntax *syntax = parse_rule(text, arena, error);
    Scope scope;
    Located value;
    TRY(syntax && bind_over_columns(binder, syntax, table->name, rule_declare_columns(binder, table), &scope,
                                    &value, error));
    Tokens tokens = tokens_read_statement(text, 0, arena);
    Buffer *renamed = buffer_create(arena);
    size_t copied = 0;
    for (size_t at = 0; at < tokens.list.count; at++) {
        size_t start = tokens.list.items[at].offset;
        const Expression *column = column_at(scope.level, start);
        if (column == NULL) {
            continue;
        }
        while (tokens_match(&tokens, at + 1, ".")) {
            at += 2;
        }
        buffer_append(renamed, text + copied, start - copied);
        quote_name_write(names.items[column->column], renamed);
        copied = tokens.list.items[at].offset + tokens.list.items[at].length;
    }
    buffer_append_string(renamed, text + copied);
    return buffer_string(renamed);
}
