/* The name of a table or a view as a type, as in NULL::orders. It is a record whose fields are the columns.
 */
#include "planner/bind/coerce.h"
#include "planner/bind/hint.h"
#include "planner/bind/record.h"
#include "planner/bind/relation.h"
#include "planner/bind/scalar.h"

/* Leaves the type as TYPE_NONE if there is no such relation. Built-in types come first. */
static bool find_row_type(Binder *binder, const SyntaxType *syntax, Type *type, Error *error) {
    *type = type_plain(TYPE_NONE);
    bool is_built_in = type_find_by_name(syntax->name) != TYPE_NONE || hint_is_postgres_type(syntax->name);
    if ((syntax->schema == NULL && is_built_in) || syntax->modifiers.count > 0) {
        return true;
    }
    QualifiedName name = {{.text = syntax->catalog}, {.text = syntax->schema}, {.text = syntax->name}};
    Relation relation;
    if (!bind_table(binder, &(SyntaxFrom){.table = name}, &relation, &(Range){0}, error)) {
        error->position = syntax->position;
        return error_has_code(error, SQLSTATE_UNDEFINED_TABLE);
    }
    relation.columns = columns_without_system(relation.columns);
    TRY(relation_check_readable(&relation, error));
    *type = record_create(binder, relation.columns)->type;
    return true;
}

static bool reject_cast(const Syntax *cast, TypeId from, const char *detail, Error *error) {
    error_set(error, SQLSTATE_CANNOT_COERCE, "cannot cast type %s to %s", type_sql_name(from),
              cast->type.name);
    error_set_detail(error, "%s", detail);
    error->position = cast->position;
    return false;
}

static bool convert_fields(Binder *binder, const Syntax *cast, NamedColumnList fields,
                           const RecordShape *shape, Error *error) {
    if (fields.count != shape->count) {
        bool has_too_few = fields.count < shape->count;
        return reject_cast(cast, TYPE_RECORD,
                           has_too_few ? "Input has too few columns." : "Input has too many columns.", error);
    }
    for (size_t at = 0; at < fields.count; at++) {
        Located value = {fields.items[at].value, fields.items[at].position};
        Type type = shape->fields[at].type;
        if (!coerce_is_possible(located_type(value), type.id, CAST_EXPLICIT)) {
            const char *detail =
                arena_format(binder->arena, "Cannot cast type %s to %s in column %zu.",
                             type_sql_name(located_type(value)), type_sql_name(type.id), at + 1);
            return reject_cast(cast, TYPE_RECORD, detail, error);
        }
        fields.items[at].name = shape->fields[at].name;
        TRY(fields.items[at].value = coerce_explicitly(binder, value, type, error));
    }
    return true;
}

/* The literals in ROW(...) take their types from the columns. */
static const Expression *cast_constructor(const Scope *scope, const Syntax *cast, Type type, Error *error) {
    LocatedList values = {0};
    TRY(record_bind_entries(scope, cast->arguments.items[0], &values, error));
    NamedColumnList fields = {0};
    FOR_EACH (value, values) {
        ARRAY_PUSH(scope->binder->arena, &fields,
                   (NamedColumn){.value = value.expression, .position = value.position});
    }
    TRY(convert_fields(scope->binder, cast, fields, type.shape, error));
    return record_create(scope->binder, fields);
}

static const Expression *cast_value(const Scope *scope, const Syntax *cast, Type type, Error *error) {
    Located value;
    TRY(bind_located(scope, cast->arguments.items[0], &value, error));
    if (value.expression->kind == EXPRESSION_CONSTANT && value.expression->value.is_null) {
        return expression_constant(scope->binder->arena, type, value_null());
    }
    if (type_equal(value.expression->type, type)) {
        return value.expression;
    }
    TypeId from = located_type(value);
    if (from != type.id && from != TYPE_UNKNOWN && !type_is_string(from)) {
        TRY(reject_cast(cast, from, "", error));
    }
    FAIL_AT(error, cast->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
            "a cast to the row type of \"%s\" is not supported, except of NULL, ROW(...) or its own rows",
            cast->type.name);
}

bool bind_row_cast(const Scope *scope, const Syntax *syntax, const Expression **cast, Error *error) {
    Type type;
    *cast = NULL;
    TRY(find_row_type(scope->binder, &syntax->type, &type, error));
    if (type.id == TYPE_NONE) {
        return true;
    }
    if (syntax->type.is_array) {
        *cast = cast_value(scope, syntax, type_array_of(type), error);
    } else {
        bool is_constructor = syntax->arguments.items[0]->kind == SYNTAX_ROW;
        *cast = (is_constructor ? cast_constructor : cast_value)(scope, syntax, type, error);
    }
    return *cast != NULL;
}
