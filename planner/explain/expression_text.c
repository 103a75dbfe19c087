#include "planner/explain/expression_text.h"

#include <ctype.h>

#include "engine/vector/text_room.h"

enum {
    LIST_ITEMS_SHOWN = 20
};

static void print_text(const ExpressionPrinter *printer, const char *text) {
    buffer_append_string(printer->output, text);
}

static bool is_operator(const Function *function) {
    return !isalpha((unsigned char)function->name[0]);
}

static void print_operand(const ExpressionPrinter *printer, const Expression *operand) {
    ExpressionKind kind = operand->kind;
    bool is_closed = kind == EXPRESSION_CONSTANT || kind == EXPRESSION_COLUMN || kind == EXPRESSION_CASE ||
                     kind == EXPRESSION_COALESCE ||
                     (kind == EXPRESSION_CALL && !is_operator(operand->function));
    print_text(printer, is_closed ? "" : "(");
    expression_print(printer, operand);
    print_text(printer, is_closed ? "" : ")");
}

static void print_operands(const ExpressionPrinter *printer, ExpressionList operands, const char *operator) {
    for (size_t index = 0; index < operands.count; index++) {
        if (index > 0) {
            buffer_append_format(printer->output, " %s ", operator);
        }
        print_operand(printer, operands.items[index]);
    }
}

static void print_list(const ExpressionPrinter *printer, const Expression *const *items, size_t count) {
    print_text(printer, "(");
    for (size_t index = 0; index < LESSER(count, (size_t)LIST_ITEMS_SHOWN); index++) {
        print_text(printer, index == 0 ? "" : ", ");
        expression_print(printer, items[index]);
    }
    if (count > LIST_ITEMS_SHOWN) {
        buffer_append_format(printer->output, ", and %zu more", count - LIST_ITEMS_SHOWN);
    }
    print_text(printer, ")");
}

static void print_constant(const ExpressionPrinter *printer, const Expression *constant) {
    const TypeInfo *type = type_info(constant->type.id);
    bool has_length = !constant->value.is_null && type->layout == LAYOUT_STRING;
    bool is_masked = (has_length ? constant->value.string.length : 0) >= printer->masked_from_bytes;
    if (is_masked || constant->value.is_null) {
        print_text(printer, is_masked ? "?" : "NULL");
        return;
    }
    const char *text =
        value_has_swollen_text(constant->type.id, &constant->value)
            ? "..."
            : value_format(constant->type.id, &constant->value, printer->environment, printer->arena);
    if (type->category == 'B') {
        print_text(printer, constant->value.integer ? "true" : "false");
    } else if (type->category == 'N') {
        print_text(printer, text);
    } else {
        buffer_append_quoted(printer->output, text, strlen(text), '\'');
        if (type->category != 'S' && constant->type.id != TYPE_UNKNOWN) {
            buffer_append_format(printer->output, "::%s", type->name);
        }
    }
}

static const char *operator_spelling(const char *name) {
    static const struct {
        const char *name;
        const char *spelling;
    } words[] = {{"~~", "LIKE"}, {"!~~", "NOT LIKE"}, {"~~*", "ILIKE"}, {"!~~*", "NOT ILIKE"}};
    for (size_t index = 0; index < COUNT_OF(words); index++) {
        if (strcmp(name, words[index].name) == 0) {
            return words[index].spelling;
        }
    }
    return name;
}

static void print_call(const ExpressionPrinter *printer, const Expression *call) {
    const Function *function = call->function;
    if (function_is_cast(function)) {
        print_operand(printer, call->arguments.items[0]);
        buffer_append_format(printer->output, "::%s", type_format(call->type, printer->arena));
    } else if (is_operator(function)) {
        print_text(printer, call->arguments.count == 1 ? function->name : "");
        print_operands(printer, call->arguments, operator_spelling(function->name));
    } else {
        print_text(printer, function->name);
        print_list(printer, call->arguments.items, call->arguments.count);
    }
}

static void print_case(const ExpressionPrinter *printer, ExpressionList arguments) {
    print_text(printer, "CASE");
    for (size_t index = 0; index < arguments.count; index++) {
        print_text(printer, index + 1 == arguments.count ? " ELSE " : index % 2 == 0 ? " WHEN " : " THEN ");
        expression_print(printer, arguments.items[index]);
    }
    print_text(printer, " END");
}

const char *direction_text(bool is_descending, bool nulls_first) {
    if (is_descending) {
        return nulls_first ? " DESC" : " DESC NULLS LAST";
    }
    return nulls_first ? " NULLS FIRST" : "";
}

static void print_aggregate(const ExpressionPrinter *printer, const Expression *call) {
    const Aggregate *function = call->aggregate.function;
    ExpressionList arguments = aggregate_arguments(call);
    buffer_append_format(printer->output, "%s(%s%s", function->signature.name,
                         call->aggregate.is_distinct ? "DISTINCT " : "",
                         arguments.count == 0 && function->window_function == WINDOW_AGGREGATE ? "*" : "");
    for (size_t index = 0; index < arguments.count; index++) {
        print_text(printer, index == 0 ? "" : ", ");
        expression_print(printer, arguments.items[index]);
    }
    ExpressionList keys = aggregate_order_keys(call);
    for (size_t index = 0; index < keys.count; index++) {
        AggregateOrder order = call->aggregate.order[index];
        print_text(printer, index == 0 ? " ORDER BY " : ", ");
        expression_print(printer, keys.items[index]);
        print_text(printer, direction_text(order.is_descending, order.nulls_first));
    }
    if (call->aggregate.has_filter) {
        print_text(printer, ") FILTER (WHERE ");
        expression_print(printer, aggregate_filter(call));
    }
    print_text(printer, ")");
}

static void print_negation(const ExpressionPrinter *printer, const Expression *operand) {
    if (operand->kind == EXPRESSION_IS_NULL) {
        print_operand(printer, operand->arguments.items[0]);
        print_text(printer, " IS NOT NULL");
    } else {
        print_text(printer, "NOT ");
        print_operand(printer, operand);
    }
}

void expression_print(const ExpressionPrinter *printer, const Expression *expression) {
    ExpressionList arguments = expression->arguments;
    switch (expression->kind) {
    case EXPRESSION_CONSTANT:
        print_constant(printer, expression);
        return;
    case EXPRESSION_COLUMN:
        print_text(printer, printer->labels->columns[expression->column]);
        return;
    case EXPRESSION_CALL:
        print_call(printer, expression);
        return;
    case EXPRESSION_COMPARE:
        print_operands(printer, arguments, comparison_symbol(expression->comparison));
        return;
    case EXPRESSION_IN:
        print_operand(printer, arguments.items[0]);
        print_text(printer, " IN ");
        print_list(printer, arguments.items + 1, arguments.count - 1);
        return;
    case EXPRESSION_AND:
    case EXPRESSION_OR:
        print_operands(printer, arguments, expression->kind == EXPRESSION_AND ? "AND" : "OR");
        return;
    case EXPRESSION_NOT:
        print_negation(printer, arguments.items[0]);
        return;
    case EXPRESSION_IS_NULL:
        print_operand(printer, arguments.items[0]);
        print_text(printer, " IS NULL");
        return;
    case EXPRESSION_CASE:
        print_case(printer, arguments);
        return;
    case EXPRESSION_COALESCE:
        print_text(printer, "COALESCE");
        print_list(printer, arguments.items, arguments.count);
        return;
    case EXPRESSION_AGGREGATE:
        print_aggregate(printer, expression);
        return;
    case EXPRESSION_PARAMETER:
    case EXPRESSION_SUBQUERY:
        break;
    }
    UNREACHABLE();
}
