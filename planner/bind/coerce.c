#include "planner/bind/coerce.h"

#include "engine/types/numeric.h"

bool coerce_is_possible(TypeId from, TypeId to, CastContext context) {
    if (from == to || from == TYPE_UNKNOWN || to == TYPE_ANY) {
        return true;
    }
    return to != TYPE_UNKNOWN && cast_find(from, to, context) != NULL;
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
    return expression_constant(binder->arena, type, value);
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

const Expression *coerce_to_any(Binder *binder, Located value, Error *error) {
    return value.expression->kind == EXPRESSION_PARAMETER ? value.expression
                                                          : coerce_to_known(binder, value, error);
}

TypeId coerce_choose_common(LocatedList values, const char *construct, Error *error) {
    TypeId common = TYPE_UNKNOWN;
    FOR_EACH (value, values) {
        TypeId next = located_type(value);
        if (next == TYPE_UNKNOWN || next == common) {
            continue;
        }
        if (common != TYPE_UNKNOWN && type_info(common)->category != type_info(next)->category) {
            FAIL_AT(error, value.position, SQLSTATE_DATATYPE_MISMATCH, "%s types %s and %s cannot be matched",
                    construct, type_sql_name(common), type_sql_name(next));
        }
        if (!type_info(common)->is_preferred && coerce_is_possible(common, next, CAST_IMPLICIT) &&
            !coerce_is_possible(next, common, CAST_IMPLICIT)) {
            common = next;
        }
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
    merger->has_seen_value = true;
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
