#include "engine/functions/spread.h"

#include "engine/functions/kernel.h"

/* What serves from batch to batch. */
typedef struct Spread {
    const Function *function;
    void *state; /* the function's own */
} Spread;

static Spread *find_spread(const Call *call, const StringView *name) {
    if (*call->state == NULL) {
        Arena *arena = call->state_arena;
        Spread *spread = *call->state = NEW(arena, Spread);
        FunctionList overloads =
            function_find(arena_copy_text(arena, string_data(name), name->length), arena);
        FOR_EACH (function, overloads) {
            spread->function = function->is_variadic ? function : spread->function;
        }
    }
    return *call->state;
}

/* The number of arguments differs from row to row, so each row is a call of its own. */
static MUST_USE bool spread_row(const Call *call, const Value *arguments, Value *result, Error *error) {
    Spread *spread = find_spread(call, &arguments[0].string);
    size_t fixed_count = call->argument_count - 2;
    const Value *list = &arguments[fixed_count + 1];
    *result = value_null();
    /* As in PostgreSQL, only format takes a null array for an empty one. */
    if (list->is_null && strcmp(spread->function->name, "format") != 0) {
        return true;
    }
    ArrayView elements = list->is_null ? (ArrayView){0} : array_view(&list->string);
    size_t count = fixed_count + elements.count;
    Vector *vectors = budget_alloc(call->budget, call->scratch, (count + 1) * sizeof(Vector), error);
    TRY(vectors);
    for (size_t at = 0; at < count; at++) {
        Value value = at < fixed_count ? arguments[at + 1] : array_element(&elements, at - fixed_count);
        if (value.is_null && !spread->function->accepts_nulls) {
            return true;
        }
        Type type = at < fixed_count ? call->arguments[at + 1].type : type_plain(elements.element);
        vectors[at] = vector_constant(type, &value, call->scratch);
    }
    Call single = *call;
    single.function = spread->function;
    single.arguments = vectors;
    single.argument_count = count;
    single.live = selection_all(1);
    single.state = &spread->state;
    Vector computed;
    TRY(spread->function->kernel(&single, &computed, error));
    vector_set_type(&computed, call->result_type);
    *result = vector_get(&computed, 0, call->scratch);
    return true;
}
DEFINE_VALUE_KERNEL(spread_kernel, spread_row)

const Function spread_function = {
    .name = "variadic",
    .arguments = {TYPE_TEXT, TYPE_ANY},
    .result = TYPE_ANY,
    .is_variadic = true,
    .accepts_nulls = true,
    .volatility = VOLATILITY_STABLE,
    .kernel = spread_kernel,
};
