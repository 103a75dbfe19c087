/* Giving a column a value: the casts of an assignment, defaults, and SET. */
#include "engine/functions/builtin.h"
#include "planner/bind/coerce.h"
#include "planner/bind/record.h"
#include "planner/bind/scalar.h"
#include "planner/bind/write/change.h"

bool assign_find_column(const Table *table, SyntaxColumnName name, size_t *position, Error *error) {
    for (*position = 0; *position < table->column_count; ++*position) {
        if (strcmp(table->columns[*position].name, name.name.text) == 0) {
            return true;
        }
    }
    FAIL_AT(error, name.position, SQLSTATE_UNDEFINED_COLUMN,
            "column \"%s\" of relation \"%s\" does not exist", name.name.text, table->name);
}

/* As a cast of strings to a declared length, but one that is too long is an error. */
static MUST_USE bool fit_length_kernel(const Call *call, Vector *result, Error *error) {
    Type type = call->result_type;
    size_t surely_fitting_bytes = type_is_array(type.id) ? 0 : (size_t)type_declared_size(type);
    *result = call->arguments[0];
    bool has_long_strings = false;
    FOR_EACH_LIVE_ROW(call->live, row, {
        const StringView *string = vector_string(result, row);
        if (string->length > surely_fitting_bytes) {
            Value value = value_string(*string);
            TRY(type_info(type.id)->apply_modifier(&value, type.modifier, false, call->scratch, error));
            has_long_strings = true;
        }
    });
    return (type.id == TYPE_VARCHAR && !has_long_strings) || cast_apply_modifier(call, result, error);
}

const Expression *assign_convert(Binder *binder, Located value, const TableColumn *column, const char *what,
                                 Error *error) {
    static const Function fit_length = {
        .name = "fit_length", .arguments = {TYPE_ANY}, .result = TYPE_ANY, .kernel = fit_length_kernel};
    Type type = column->type;
    if (!coerce_is_possible(located_type(value), type.id, CAST_ASSIGNMENT)) {
        error_set(error, SQLSTATE_DATATYPE_MISMATCH, "column \"%s\" is of type %s but %s is of type %s",
                  column->name, type_sql_name(type.id), what, type_sql_name(located_type(value)));
        error_set_hint(error, "You will need to rewrite or cast the expression.");
        error->position = value.position;
        return NULL;
    }
    TypeId element = type_is_array(type.id) ? type_element_id(type.id) : type.id;
    if (!type_is_string(element) || type.modifier == NO_MODIFIER) {
        return coerce_explicitly(binder, value, type, error);
    }
    const Expression *string = coerce_to(binder, value, type.id, error);
    TRY(string);
    return string->type.modifier == type.modifier
               ? string
               : binder_call(binder, &fit_length, type, (ExpressionList){.items = &string, .count = 1});
}

const Expression *assign_default(Change *change, size_t position, Error *error) {
    Binder *binder = &change->binder;
    const TableColumn *column = &change->plan->table->columns[position];
    const ColumnRule *rule = &change->plan->rules.columns[position];
    const Expression *value = expression_constant(binder->arena, column->type, value_null());
    if (rule->generator != NULL) {
        change->numbers_rows = true;
        value = expression_call(binder->arena, rule->generator, (ExpressionList){0});
    } else if (rule->default_text != NULL) {
        TRY(value = rule_bind_text(binder, rule->default_text, NULL, (NamedColumnList){0}, error));
    }
    return assign_convert(binder, (Located){value, 0}, column, "default expression", error);
}

/* The subquery gives one record, so that it runs once and all the values are of one row. */
static MUST_USE bool bind_row_source(const Scope *scope, const SyntaxAssignment *assignment,
                                     LocatedList *values, Error *error) {
    Binder *binder = scope->binder;
    int position = assignment->value->position;
    Relation relation;
    TRY(bind_query(scope, assignment->value->query, &relation, error) &&
        relation_check_readable(&relation, error));
    if (relation.columns.count != assignment->columns.count) {
        FAIL_AT(error, position, SQLSTATE_SYNTAX_ERROR, "number of columns does not match number of values");
    }
    AssignmentList packing = {0};
    const Expression *record =
        binder_assign(binder, &packing, "row", record_create(binder, relation.columns));
    record =
        subquery_create_scalar(binder->arena, plan_project(binder->arena, relation.plan, packing), record);
    NamedColumnList fields = {0};
    TRY(record_expand(binder, (Located){record, position}, &fields, error));
    FOR_EACH (field, fields) {
        ARRAY_PUSH(binder->arena, values, (Located){field.value, position});
    }
    return true;
}

/* Appends a value for each of its columns, which for DEFAULT has no expression. */
static MUST_USE bool bind_source(const Scope *scope, const SyntaxAssignment *assignment, LocatedList *values,
                                 Error *error) {
    if (assignment->is_row) {
        return bind_row_source(scope, assignment, values, error);
    }
    Located value = {0};
    TRY(assignment->value->kind == SYNTAX_DEFAULT || bind_located(scope, assignment->value, &value, error));
    ARRAY_PUSH(scope->binder->arena, values, value);
    return true;
}

static MUST_USE const Expression *assign_one(Change *change, size_t position, Located value, Error *error) {
    const TableColumn *column = &change->plan->table->columns[position];
    if (value.expression == NULL) {
        return assign_default(change, position, error);
    }
    if (change->plan->rules.columns[position].identity == 'a') {
        error_set(error, SQLSTATE_GENERATED_ALWAYS, "column \"%s\" can only be updated to DEFAULT",
                  column->name);
        error_set_detail(error, "Column \"%s\" is an identity column defined as GENERATED ALWAYS.",
                         column->name);
        return NULL;
    }
    return assign_convert(&change->binder, value, column, "expression", error);
}

bool assign_each(Change *change, const Scope *scope, SyntaxAssignments assignments, const Expression **values,
                 Error *error) {
    Arena *arena = change->binder.arena;
    SyntaxColumnNames names = {0};
    LocatedList sources = {0};
    FOR_EACH (assignment, assignments) {
        ARRAY_EXTEND(arena, &names, assignment.columns);
        TRY(bind_source(scope, &assignment, &sources, error));
    }
    TRY(rule_refuse_calls(scope, "UPDATE", false, error));
    Bitset assigned = {0};
    FOR_EACH (name, names) {
        size_t position;
        TRY(assign_find_column(change->plan->table, name, &position, error));
        if (bitset_contains(assigned, position)) {
            FAIL(error, SQLSTATE_SYNTAX_ERROR, "multiple assignments to same column \"%s\"", name.name.text);
        }
        bitset_add(arena, &assigned, position);
        TRY(values[position] = assign_one(change, position, sources.items[name_at], error));
    }
    return true;
}
