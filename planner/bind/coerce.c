#include "planner/bind/coerce.h"

#include "engine/types/numeric.h"
#include "engine/types/oid_vector.h"
#include "planner/bind/collation.h"
#include "planner/bind/directory.h"
#include "planner/bind/footprint.h"
#include "planner/bind/pins.h"

bool coerce_is_possible(TypeId from, TypeId to, CastContext context) {
    if (from == to || from == TYPE_UNKNOWN || to == TYPE_ANY) {
        return true;
    }
    return to != TYPE_UNKNOWN && cast_find(from, to, context) != NULL;
}

bool coerce_keeps_kind(TypeId from, TypeId to) {
    bool is_same_kind = type_info(from)->category == type_info(to)->category;
    return coerce_is_possible(from, to, is_same_kind ? CAST_ASSIGNMENT : CAST_IMPLICIT);
}

static const Expression *read_literal(Binder *binder, Located literal, Type type, Error *error) {
    const Value *text = &literal.expression->value;
    Value value = value_null();
    if (!text->is_null &&
        !value_read_text(type, string_data(&text->string), text->string.length,
                         &binder->request->context->environment, binder->arena, &value, error)) {
        error->position = literal.position;
        return NULL;
    }
    const Expression *constant = expression_constant(binder->arena, type, value);
    if (!text->is_null) {
        footprint_note_literal(binder->request, &text->string, type, &value, binder->arena);
        pins_note(binder, literal.position, &text->string, constant);
    }
    return constant;
}

static const Expression *infer_parameter(Binder *binder, Located use, TypeId type, Error *error) {
    size_t index = use.expression->parameter;
    Type *inferred = &binder->query->parameters.items[index];
    if (inferred->id != TYPE_UNKNOWN && inferred->id != type) {
        error_set(error, SQLSTATE_AMBIGUOUS_PARAMETER, "inconsistent types deduced for parameter $%zu",
                  index + 1);
        error_set_detail(error, "%s versus %s", type_sql_name(inferred->id), type_sql_name(type));
        error->position = use.position;
        return NULL;
    }
    *inferred = type_plain(type);
    /* In place, so that coerce_check_parameters can tell which uses never got a type. */
    ((Expression *)use.expression)->type = *inferred;
    return use.expression;
}

const Expression *coerce_to(Binder *binder, Located value, TypeId type, Error *error) {
    const Expression *expression = value.expression;
    TypeId from = expression->type.id;
    if (from == type) {
        return expression;
    }
    TRY(directory_prepare_type(binder, type_plain(type), error));
    if (from == TYPE_UNKNOWN && collation_operand(expression) != NULL) {
        const Expression *operand =
            coerce_to(binder, (Located){collation_operand(expression), value.position}, type, error);
        return operand != NULL ? collation_move(binder, expression, operand) : NULL;
    }
    if (from == TYPE_UNKNOWN) {
        return expression->kind == EXPRESSION_PARAMETER
                   ? infer_parameter(binder, value, type, error)
                   : read_literal(binder, value, type_plain(type), error);
    }
    if (expression->kind == EXPRESSION_CONSTANT && !expression->value.is_null && type_is_integer(from) &&
        type == TYPE_NUMERIC) {
        /* So common, also in long lists, that it pays to spare the evaluator. */
        StringView number = numeric_from_scaled(expression->value.integer, 0, binder->arena);
        return expression_constant(binder->arena, type_plain(type), value_string(number));
    }
    return expression_cast(binder->arena, expression, type_plain(type));
}

bool coerce_check_cast(TypeId from, TypeId to, int position, Error *error) {
    if (to == TYPE_UNKNOWN && type_is_string(from)) {
        FAIL_AT(error, position, SQLSTATE_FEATURE_NOT_SUPPORTED, "a cast to type unknown is not supported");
    }
    if (!coerce_is_possible(from, to, CAST_EXPLICIT)) {
        FAIL_AT(error, position, SQLSTATE_CANNOT_COERCE, "cannot cast type %s to %s", type_sql_name(from),
                type_sql_name(to));
    }
    return true;
}

const Expression *coerce_explicitly(Binder *binder, Located value, Type type, Error *error) {
    if (located_type(value) == TYPE_UNKNOWN) {
        /* An interval's modifier decides how it is read: '90' DAY is days, not seconds. */
        if (type.id == TYPE_INTERVAL && value.expression->kind == EXPRESSION_CONSTANT) {
            return read_literal(binder, value, type, error);
        }
        TRY(value.expression = coerce_to(binder, value, type.id, error));
    }
    return expression_cast(binder->arena, value.expression, type);
}

const Expression *coerce_argument(Binder *binder, Located value, TypeId type, const char *construct,
                                  Error *error) {
    if (!coerce_is_possible(located_type(value), type, CAST_ASSIGNMENT)) {
        FAIL_AT(error, value.position, SQLSTATE_DATATYPE_MISMATCH,
                "argument of %s must be type %s, not type %s", construct, type_sql_name(type),
                type_sql_name(located_type(value)));
    }
    return coerce_to(binder, value, type, error);
}

const Expression *coerce_to_known(Binder *binder, Located value, Error *error) {
    return located_type(value) == TYPE_UNKNOWN ? coerce_to(binder, value, TYPE_TEXT, error)
                                               : value.expression;
}

const Expression *coerce_to_array(Binder *binder, const Expression *value) {
    TypeId array = oid_vector_as_array(value->type.id);
    return array == value->type.id ? value : expression_cast(binder->arena, value, type_plain(array));
}

const Expression *coerce_to_any(Binder *binder, Located value, Error *error) {
    return value.expression->kind == EXPRESSION_PARAMETER ? value.expression
                                                          : coerce_to_known(binder, value, error);
}

TypeId coerce_widen(TypeId common, TypeId next) {
    if (next == TYPE_UNKNOWN || next == common) {
        return common;
    }
    TRY(common == TYPE_UNKNOWN || type_info(common)->category == type_info(next)->category);
    bool gives_way = !type_info(common)->is_preferred && coerce_is_possible(common, next, CAST_IMPLICIT) &&
                     !coerce_is_possible(next, common, CAST_IMPLICIT);
    return gives_way ? next : common;
}

TypeId coerce_choose_common(LocatedList values, const char *construct, Error *error) {
    TypeId common = TYPE_UNKNOWN;
    FOR_EACH (value, values) {
        TypeId wider = coerce_widen(common, located_type(value));
        if (wider == TYPE_NONE) {
            FAIL_AT(error, value.position, SQLSTATE_DATATYPE_MISMATCH, "%s types %s and %s cannot be matched",
                    construct, type_sql_name(common), type_sql_name(located_type(value)));
        }
        common = wider;
    }
    return common == TYPE_UNKNOWN ? TYPE_TEXT : common;
}

bool coerce_check_common(Located value, TypeId common, const char *construct, Error *error) {
    if (!coerce_is_possible(located_type(value), common, CAST_IMPLICIT)) {
        FAIL_AT(error, value.position, SQLSTATE_CANNOT_COERCE, "%s could not convert type %s to %s",
                construct, type_sql_name(located_type(value)), type_sql_name(common));
    }
    return true;
}

bool coerce_to_common(Binder *binder, LocatedList values, const char *construct, Type *type, Error *error) {
    TypeId common = coerce_choose_common(values, construct, error);
    TRY(common);
    TypeMerger merger = {0};
    for (Located *value = values.items; value < values.items + values.count; value++) {
        TRY(coerce_check_common(*value, common, construct, error));
        TRY(value->expression = coerce_to(binder, *value, common, error));
        type_merger_add(&merger, value->expression);
    }
    *type = merger.type;
    return true;
}

static bool shapes_agree(const RecordShape *left, const RecordShape *right) {
    if (left == NULL || right == NULL || left == right) {
        return left == right;
    }
    TRY(left->count == right->count);
    for (size_t at = 0; at < left->count; at++) {
        Type first = left->fields[at].type;
        Type second = right->fields[at].type;
        TRY(first.id == second.id && (first.id != TYPE_NUMERIC || first.modifier == second.modifier));
        TRY(shapes_agree(first.shape, second.shape));
    }
    return true;
}

void type_merger_add(TypeMerger *merger, const Expression *expression) {
    Type type = expression->type;
    if (merger->type.id == TYPE_NONE) {
        merger->type = type;
    } else if (merger->type.modifier != type.modifier) {
        merger->type.modifier = NO_MODIFIER;
    }
    if (expression->kind == EXPRESSION_CONSTANT && expression->value.is_null) {
        return;
    }
    bool agrees = !merger->has_seen_value || merger->type.scale == type.scale;
    merger->type.scale = agrees ? type.scale : UNKNOWN_SCALE;
    if (!merger->has_seen_value) {
        merger->type.shape = type.shape;
    } else if (!shapes_agree(merger->type.shape, type.shape)) {
        merger->type.shape = NULL;
    }
    merger->has_seen_value = true;
}

/* The type without an order that it is or holds. */
static TypeId find_unordered(Type type) {
    for (size_t at = 0; type.shape != NULL && at < type.shape->count; at++) {
        if (!type_has_order(type.shape->fields[at].type)) {
            return find_unordered(type.shape->fields[at].type);
        }
    }
    return type.id;
}

bool coerce_require_operator(Type type, int position, const char *what, Error *error) {
    if (!type_has_order(type)) {
        FAIL_AT(error, position, SQLSTATE_UNDEFINED_FUNCTION, "could not identify %s for type %s", what,
                type_sql_name(find_unordered(type)));
    }
    return true;
}

bool coerce_require_equality(Located value, Error *error) {
    return coerce_require_operator(value.expression->type, value.position, "an equality operator", error);
}

bool coerce_require_order(Located value, Error *error) {
    if (!coerce_require_operator(value.expression->type, value.position, "an ordering operator", error)) {
        error_set_hint(error, "Use an explicit ordering operator or modify the query.");
        return false;
    }
    return true;
}

bool coerce_check_parameters(const Binder *binder, Error *error) {
    static const char message[] = "could not determine data type of parameter $%zu";
    const Query *query = binder->query;
    FOR_EACH (use, binder->untyped_parameters) {
        size_t index = use.expression->parameter;
        if (located_type(use) != query->parameters.items[index].id) {
            FAIL_AT(error, use.position, SQLSTATE_AMBIGUOUS_PARAMETER, message, index + 1);
        }
    }
    for (size_t index = 0; index < query->parameters.count; index++) {
        if (query->parameters.items[index].id == TYPE_UNKNOWN) {
            FAIL(error, SQLSTATE_INDETERMINATE_DATATYPE, message, index + 1);
        }
    }
    return true;
}
