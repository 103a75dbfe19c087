#include "planner/bind/collation.h"

#include "engine/functions/kernel.h"
#include "engine/functions/text/collated.h"

/* Of two collations that meet, the stronger wins. */
typedef enum Strength {
    STRENGTH_NONE,     /* the default */
    STRENGTH_IMPLICIT, /* a column's */
    STRENGTH_CONFLICT, /* two implicit ones differ, which is an error only once a collation is needed */
    STRENGTH_EXPLICIT,
} Strength;

struct Derivation {
    Strength strength;
    const char *name;
    const char *rival; /* if another of the same strength was met */
    int position;      /* of the latest COLLATE, if it is in the statement's own text */
};

/* The second argument of a COLLATE call. Rewrites share constants, so it stays what it is. */
typedef struct Label {
    Expression constant;
    Derivation derivation;
} Label;

static const Function collate_function = INFALLIBLE_FUNCTION("collate", TYPE_ANY, identity_kernel, TYPE_ANY);

static TypeId base_type(TypeId type) {
    return type_is_array(type) ? type_element_id(type) : type;
}

static bool is_collatable(TypeId type) {
    return type == TYPE_UNKNOWN || type_is_string(base_type(type));
}

static const Expression *create_mark(Binder *binder, const Expression *value, const Expression *label) {
    const Expression *arguments[] = {value, label};
    return binder_call(binder, &collate_function, value->type,
                       (ExpressionList){.items = arguments, .count = 2});
}

const Expression *collation_apply(Binder *binder, const Expression *value, const char *name, int position,
                                  Error *error) {
    if (!is_collatable(value->type.id)) {
        FAIL_AT(error, position, SQLSTATE_DATATYPE_MISMATCH, "collations are not supported by type %s",
                type_info(value->type.id)->sql_name);
    }
    if (collation_kind(name) == COLLATION_UNKNOWN) {
        FAIL_AT(error, position, SQLSTATE_UNDEFINED_OBJECT,
                "collation \"%s\" for encoding \"UTF8\" does not exist", name);
    }
    binder->has_collations = true;
    Label *label = NEW(binder->arena, Label);
    label->constant = *binder_string(binder, TYPE_TEXT, name);
    label->derivation = (Derivation){
        .strength = STRENGTH_EXPLICIT, .name = name, .position = binder->naming.view == NULL ? position : 0};
    return create_mark(binder, value, &label->constant);
}

const Expression *collation_operand(const Expression *expression) {
    bool is_mark = expression->kind == EXPRESSION_CALL && expression->function == &collate_function;
    return is_mark ? expression->arguments.items[0] : NULL;
}

const Expression *collation_move(Binder *binder, const Expression *collate, const Expression *value) {
    return is_collatable(value->type.id) ? create_mark(binder, value, collate->arguments.items[1]) : value;
}

static void merge(Derivation *into, Derivation next) {
    if (next.strength > into->strength) {
        *into = next;
    } else if (next.strength == into->strength && next.strength != STRENGTH_NONE && into->rival == NULL &&
               strcmp(next.name, into->name) != 0) {
        into->strength = GREATER(into->strength, STRENGTH_CONFLICT);
        into->rival = next.name;
        into->position = next.position;
    }
}

static Derivation of_column(const Binder *binder, ColumnId column) {
    return column < binder->column_collations.count ? binder->column_collations.items[column]
                                                    : (Derivation){0};
}

static Derivation of_arguments(const Binder *binder, const Expression *expression);

static CollationKind kind_of(Derivation derivation) {
    return derivation.strength == STRENGTH_NONE ? COLLATION_DEFAULT : collation_kind(derivation.name);
}

static Derivation derive(const Binder *binder, const Expression *expression);

/* Each field has a collation of its own, and they are not told apart. So a record with a field in some
 * language's order is in conflict, and what is taken from it has to name its collation again. */
static Derivation of_fields(const Binder *binder, const Expression *record) {
    FOR_EACH (argument, record->arguments) {
        Derivation field = derive(binder, argument);
        if (kind_of(field) == COLLATION_LANGUAGE) {
            return (Derivation){.strength = STRENGTH_CONFLICT, .name = field.name, .rival = "default"};
        }
    }
    return (Derivation){0};
}

static Derivation derive(const Binder *binder, const Expression *expression) {
    TypeId type = base_type(expression->type.id);
    if (!binder->has_collations || (!is_collatable(type) && type != TYPE_RECORD)) {
        return (Derivation){0};
    }
    if (collation_operand(expression) != NULL) {
        return CONTAINER_OF(expression->arguments.items[1], const Label, constant)->derivation;
    }
    Derivation derivation;
    if (expression->kind == EXPRESSION_COLUMN) {
        derivation = of_column(binder, expression->column);
    } else if (expression->kind == EXPRESSION_SUBQUERY) {
        derivation = of_column(binder, expression->subquery.column);
    } else {
        derivation = (type == TYPE_RECORD ? of_fields : of_arguments)(binder, expression);
    }
    /* A name that is made from text takes even the default collation from it. */
    bool is_plain_name = type == TYPE_NAME && derivation.strength == STRENGTH_NONE;
    FOR_EACH (argument, expression->arguments) {
        is_plain_name &= !is_collatable(argument->type.id);
    }
    return is_plain_name ? (Derivation){.strength = STRENGTH_IMPLICIT, .name = "C"} : derivation;
}

static Derivation of_arguments(const Binder *binder, const Expression *expression) {
    Derivation merged = {0};
    if (binder->has_collations) {
        ExpressionList arguments = expression->kind == EXPRESSION_AGGREGATE ? aggregate_arguments(expression)
                                                                            : expression->arguments;
        FOR_EACH (argument, arguments) {
            merge(&merged, derive(binder, argument));
        }
    }
    return merged;
}

static bool report_mismatch(Derivation derivation, int position, Error *error) {
    bool is_explicit = derivation.strength == STRENGTH_EXPLICIT;
    error_set(error, SQLSTATE_COLLATION_MISMATCH,
              "collation mismatch between %s collations \"%s\" and \"%s\"",
              is_explicit ? "explicit" : "implicit", derivation.name, derivation.rival);
    if (!is_explicit) {
        error_set_hint(error, "You can choose the collation by applying the COLLATE clause to one or both "
                              "expressions.");
    }
    error->position = position;
    return false;
}

static bool check_explicit(Derivation derivation, Error *error) {
    return derivation.strength != STRENGTH_EXPLICIT || derivation.rival == NULL ||
           report_mismatch(derivation, derivation.position, error);
}

bool collation_check_expression(Binder *binder, const Expression *expression, Error *error) {
    binder->has_collations |= base_type(expression->type.id) == TYPE_NAME;
    /* The entries of a row have nothing to do with each other. */
    return expression->type.id == TYPE_RECORD || check_explicit(of_arguments(binder, expression), error);
}

/* `purpose` is what needs the collation: "string comparison". */
static bool check_determinate(Derivation derivation, const char *purpose, Error *error) {
    if (derivation.strength == STRENGTH_CONFLICT) {
        error_set(error, SQLSTATE_INDETERMINATE_COLLATION,
                  "could not determine which collation to use for %s", purpose);
        error_set_hint(error, "Use the COLLATE clause to set the collation explicitly.");
        return false;
    }
    return check_explicit(derivation, error);
}

static const Expression *create_key(Binder *binder, const Expression *value, const char *name, Error *error) {
    if (!type_is_string(value->type.id)) {
        FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
             "ordering arrays or records by collation \"%s\" is not supported", name);
    }
    const Expression *arguments[] = {expression_cast(binder->arena, value, type_plain(TYPE_TEXT)),
                                     binder_string(binder, TYPE_TEXT, name)};
    return expression_call(binder->arena, &collated_key_function,
                           (ExpressionList){.items = arguments, .count = 2});
}

const Expression *collation_adapt_comparison(Binder *binder, const Expression *comparison, Error *error) {
    Derivation derivation = of_arguments(binder, comparison);
    TRY(base_type(comparison->arguments.items[0]->type.id) == TYPE_RECORD ||
        check_determinate(derivation, "string comparison", error));
    if (kind_of(derivation) != COLLATION_LANGUAGE || !comparison_is_ordering(comparison->comparison)) {
        return comparison;
    }
    const Expression *left, *right;
    TRY(left = create_key(binder, comparison->arguments.items[0], derivation.name, error));
    TRY(right = create_key(binder, comparison->arguments.items[1], derivation.name, error));
    return expression_compare(binder->arena, comparison->comparison, left, right);
}

/* Made once, so that two calls that are written alike are equal, as GROUP BY needs. */
static const Function *find_ascii_variant(Binder *binder, const Function *plain) {
    FOR_EACH (known, binder->ascii_variants) {
        if (known.plain == plain) {
            return known.function;
        }
    }
    Function *function = NEW(binder->arena, Function);
    *function = collated_ascii_variant(plain);
    ARRAY_PUSH(binder->arena, &binder->ascii_variants, (AsciiVariant){plain, function});
    return function;
}

static const char *name_purpose(Arena *arena, const Function *cased) {
    if (cased == NULL) {
        return "regular expression";
    }
    return cased->result == TYPE_BOOLEAN ? "ILIKE" : arena_format(arena, "%s() function", cased->name);
}

const Expression *collation_adapt_call(Binder *binder, const Expression *call, Error *error) {
    Derivation derivation = of_arguments(binder, call);
    if (derivation.strength == STRENGTH_NONE || !collated_asks_about_letters(call->function)) {
        return call;
    }
    const Function *cased = collated_variant(call->function);
    TRY(check_determinate(derivation, name_purpose(binder->arena, cased), error));
    if (kind_of(derivation) == COLLATION_ASCII && !call->function->knows_only_ascii) {
        return expression_call(binder->arena, find_ascii_variant(binder, call->function), call->arguments);
    }
    if (kind_of(derivation) != COLLATION_LANGUAGE || cased == NULL) {
        return call;
    }
    ExpressionList arguments = {0};
    ARRAY_EXTEND(binder->arena, &arguments, call->arguments);
    ARRAY_PUSH(binder->arena, &arguments, binder_string(binder, TYPE_TEXT, derivation.name));
    return expression_call(binder->arena, cased, arguments);
}

/* CASE GREATEST(key(a), key(b), key(c)) WHEN key(a) THEN a WHEN key(b) THEN b ELSE c END */
const Expression *collation_adapt_extreme(Binder *binder, const Expression *call, Error *error) {
    Arena *arena = binder->arena;
    Derivation derivation = of_arguments(binder, call);
    TRY(check_determinate(derivation, "string comparison", error));
    if (kind_of(derivation) != COLLATION_LANGUAGE) {
        return call;
    }
    if (expression_is_volatile(call)) {
        FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
             "%s of volatile arguments under collation \"%s\" is not supported", call->function->name,
             derivation.name);
    }
    size_t count = call->arguments.count;
    TRY(binder_count_copies(binder, call, count + 1, error));
    const Expression **keys = NEW_ARRAY(arena, const Expression *, count);
    for (size_t at = 0; at < count; at++) {
        TRY(keys[at] = create_key(binder, call->arguments.items[at], derivation.name, error));
    }
    const Expression *best =
        binder_call(binder, call->function, keys[0]->type, (ExpressionList){.items = keys, .count = count});
    ExpressionList branches = {0};
    for (size_t at = 0; at < count; at++) {
        if (at + 1 < count) {
            ARRAY_PUSH(arena, &branches, expression_compare(arena, COMPARE_EQUAL, best, keys[at]));
        }
        ARRAY_PUSH(arena, &branches, call->arguments.items[at]);
    }
    return expression_create(arena, EXPRESSION_CASE, call->type, branches.items, branches.count);
}

const Expression *collation_sort_key(Binder *binder, Located value, Error *error) {
    Derivation derivation = derive(binder, value.expression);
    if (derivation.rival != NULL && is_collatable(value.expression->type.id)) {
        report_mismatch(derivation, value.position, error);
        return NULL;
    }
    return kind_of(derivation) == COLLATION_LANGUAGE
               ? create_key(binder, value.expression, derivation.name, error)
               : value.expression;
}

void collation_note_source(Binder *binder, ColumnId column, const Expression *source) {
    Derivation derivation = derive(binder, source);
    if (derivation.strength == STRENGTH_NONE || strcmp(derivation.name, "default") == 0) {
        return;
    }
    derivation.strength = derivation.rival != NULL ? STRENGTH_CONFLICT : STRENGTH_IMPLICIT;
    while (binder->column_collations.count <= column) {
        ARRAY_PUSH(binder->arena, &binder->column_collations, (Derivation){0});
    }
    merge(&binder->column_collations.items[column], derivation);
}

bool collation_check_column(const Binder *binder, ColumnId column, int position, Error *error) {
    Derivation derivation = of_column(binder, column);
    return derivation.rival == NULL || !is_collatable(query_column_type(binder->query, column).id) ||
           report_mismatch(derivation, position, error);
}

static void remove_in_plan(Arena *arena, Plan *plan);

static const Expression *remove_marks(const Expression *expression, void *arena) {
    if (expression->kind == EXPRESSION_SUBQUERY) {
        remove_in_plan(arena, expression->subquery.plan);
    }
    const Expression *operand = collation_operand(expression);
    return operand != NULL ? remove_marks(operand, arena)
                           : expression_map_arguments(arena, expression, remove_marks, arena);
}

static void remove_in_place(const Expression **place, void *arena) {
    *place = remove_marks(*place, arena);
}

static void remove_in_plan(Arena *arena, Plan *plan) {
    plan_visit_expressions(plan, remove_in_place, arena);
    FOR_EACH (input, plan->inputs) {
        remove_in_plan(arena, input);
    }
}

void collation_remove_marks(Binder *binder) {
    if (!binder->has_collations) {
        return;
    }
    remove_in_plan(binder->arena, binder->query->root);
    FOR_EACH (shared, binder->query->shared) {
        remove_in_plan(binder->arena, shared->plan);
    }
}
