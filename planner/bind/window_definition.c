/* What follows OVER, and the WINDOW clause: a partition, an order and a frame. */
#include "planner/bind/coerce.h"
#include "planner/bind/collation.h"
#include "planner/bind/row_calls.h"

bool sort_item_create(Binder *binder, Located value, AggregateOrder order, SortItem *item, Error *error) {
    TRY(value.expression = coerce_to_known(binder, value, error));
    TRY(coerce_require_order(value, error));
    *item = (SortItem){value.expression, collation_sort_key(binder, value, error), order, value.position};
    return item->key != NULL;
}

static const WindowDefinition *find_named(const Level *level, const char *name) {
    FOR_EACH (definition, level->named_windows) {
        if (strcmp(definition->syntax->name, name) == 0) {
            return definition;
        }
    }
    return NULL;
}

static bool bind_keys(const Scope *outer, WindowDefinition *definition, Error *error) {
    Binder *binder = outer->binder;
    Scope scope = scope_for_clause(outer, CLAUSE_WINDOW);
    Located value;
    FOR_EACH (written, definition->syntax->order_by) {
        SortItem item;
        AggregateOrder order = {written.is_descending, written.nulls_first};
        TRY(bind_located(&scope, written.expression, &value, error));
        TRY(sort_item_create(binder, value, order, &item, error));
        ARRAY_PUSH(binder->arena, &definition->order, item);
    }
    FOR_EACH (written, definition->syntax->partition_by) {
        TRY(bind_located(&scope, written, &value, error));
        TRY(value.expression = coerce_to_known(binder, value, error));
        TRY(coerce_require_equality(value, error));
        ARRAY_PUSH(binder->arena, &definition->partition, value.expression);
    }
    return true;
}

static bool inherit(WindowDefinition *definition, const WindowDefinition *base, Error *error) {
    const SyntaxWindow *syntax = definition->syntax;
    if (definition->partition.count > 0 || (definition->order.count > 0 && base->order.count > 0)) {
        FAIL_AT(error, syntax->position, SQLSTATE_WINDOWING_ERROR,
                "cannot override %s BY clause of window \"%s\"",
                definition->partition.count > 0 ? "PARTITION" : "ORDER", syntax->base);
    }
    if (base->syntax->has_frame) {
        error_set(error, SQLSTATE_WINDOWING_ERROR, "cannot copy window \"%s\" because it has a frame clause",
                  syntax->base);
        if (syntax->name == NULL && definition->order.count == 0 && !syntax->has_frame) {
            error_set_hint(error, "Omit the parentheses in this OVER clause.");
        }
        error->position = syntax->position;
        return false;
    }
    definition->partition = base->partition;
    definition->order = definition->order.count > 0 ? definition->order : base->order;
    return true;
}

/* The type of a distance between two values of the key's type; TYPE_NONE if they have none. */
static TypeId distance_type(TypeId key) {
    switch (key) {
    case TYPE_SMALLINT:
    case TYPE_INTEGER:
    case TYPE_BIGINT:
        return TYPE_BIGINT;
    case TYPE_REAL:
    case TYPE_DOUBLE:
        return TYPE_DOUBLE;
    case TYPE_NUMERIC:
        return TYPE_NUMERIC;
    case TYPE_DATE:
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
    case TYPE_INTERVAL:
        return TYPE_INTERVAL;
    default:
        return TYPE_NONE;
    }
}

static const Expression *coerce_distance(Binder *binder, Located offset, TypeId key, Error *error) {
    TypeId type = distance_type(key);
    const char *message = "RANGE with offset PRECEDING/FOLLOWING is not supported for column type";
    if (type == TYPE_NONE) {
        FAIL_AT(error, offset.position, SQLSTATE_FEATURE_NOT_SUPPORTED, "%s %s", message,
                type_sql_name(key == TYPE_VARCHAR ? TYPE_TEXT : key));
    }
    if (!coerce_is_possible(located_type(offset), type, CAST_IMPLICIT)) {
        error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "%s %s and offset type %s", message,
                  type_sql_name(key), type_sql_name(located_type(offset)));
        error_set_hint(error, "Cast the offset value to an appropriate type.");
        error->position = offset.position;
        return NULL;
    }
    if (type == TYPE_BIGINT && located_type(offset) == TYPE_UNKNOWN) {
        TRY(offset.expression = coerce_to(binder, offset, key, error));
    }
    return coerce_to(binder, offset, type, error);
}

static bool bind_bound(const Scope *outer, const WindowDefinition *definition, SyntaxBound syntax,
                       FrameBound *bound, Error *error) {
    static const struct {
        const char *name;
        Clause clause;
    } modes[] = {
        [FRAME_ROWS] = {"ROWS", CLAUSE_FRAME_ROWS},
        [FRAME_RANGE] = {"RANGE", CLAUSE_FRAME_RANGE},
        [FRAME_GROUPS] = {"GROUPS", CLAUSE_FRAME_GROUPS},
    };
    bound->kind = syntax.kind;
    if (syntax.kind != BOUND_PRECEDING && syntax.kind != BOUND_FOLLOWING) {
        return true;
    }
    Binder *binder = outer->binder;
    FrameMode mode = definition->frame.mode;
    if (mode == FRAME_RANGE && definition->order.count != 1) {
        FAIL_AT(error, definition->syntax->position, SQLSTATE_WINDOWING_ERROR,
                "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column");
    }
    Scope scope = scope_for_clause(outer, modes[mode].clause);
    size_t since = binder->clock;
    Located offset;
    TRY(bind_located(&scope, syntax.offset, &offset, error));
    TRY(bound->offset =
            mode == FRAME_RANGE
                ? coerce_distance(binder, offset, definition->order.items[0].value->type.id, error)
                : coerce_argument(binder, offset, TYPE_BIGINT, modes[mode].name, error));
    TRY(scope_refuse_variables(&scope, since, modes[mode].name, error));
    if (value_varies_by_row(bound->offset)) {
        FAIL_AT(error, offset.position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                "a subquery or an outer column in the offset of a window's frame is not supported");
    }
    return true;
}

static bool bind_frame(const Scope *scope, WindowDefinition *definition, Error *error) {
    const SyntaxWindow *syntax = definition->syntax;
    WindowFrame *frame = &definition->frame;
    *frame = (WindowFrame){.mode = syntax->mode, .exclusion = syntax->exclusion};
    if (frame->mode == FRAME_GROUPS && definition->order.count == 0) {
        FAIL_AT(error, syntax->position, SQLSTATE_WINDOWING_ERROR, "GROUPS mode requires an ORDER BY clause");
    }
    return bind_bound(scope, definition, syntax->start, &frame->start, error) &&
           bind_bound(scope, definition, syntax->end, &frame->end, error);
}

const WindowDefinition *bind_window_definition(const Scope *scope, const SyntaxWindow *syntax, Error *error) {
    const WindowDefinition *base = syntax->base != NULL ? find_named(scope->level, syntax->base) : NULL;
    if (syntax->base != NULL && base == NULL) {
        FAIL_AT(error, syntax->position, SQLSTATE_UNDEFINED_OBJECT, "window \"%s\" does not exist",
                syntax->base);
    }
    if (syntax->is_reference) {
        return base;
    }
    WindowDefinition *definition = NEW(scope->binder->arena, WindowDefinition);
    definition->syntax = syntax;
    TRY(bind_keys(scope, definition, error));
    TRY(base == NULL || inherit(definition, base, error));
    TRY(bind_frame(scope, definition, error));
    return definition;
}

bool bind_named_windows(const Scope *scope, const SyntaxSelect *select, Error *error) {
    FOR_EACH (syntax, select->windows) {
        if (find_named(scope->level, syntax->name) != NULL) {
            FAIL_AT(error, syntax->position, SQLSTATE_WINDOWING_ERROR, "window \"%s\" is already defined",
                    syntax->name);
        }
        const WindowDefinition *definition = bind_window_definition(scope, syntax, error);
        TRY(definition);
        ARRAY_PUSH(scope->binder->arena, &scope->level->named_windows, definition);
        window_declare(scope->binder, scope->level, definition);
    }
    return true;
}
