#include "planner/bind/overload.h"

#include "planner/bind/coerce.h"

enum {
    CATEGORY_NONE = '\0',
    CATEGORY_PSEUDO = 'P',
    CATEGORY_STRING = 'S',
};

TypeId overload_argument_type(const Function *function, size_t index) {
    size_t last = function_argument_count(function) - 1;
    return function->arguments[LESSER(index, last)];
}

static bool takes_count(const Function *function, size_t count) {
    size_t declared = function_argument_count(function);
    return function->is_variadic ? count >= declared : count == declared;
}

static char category_of(TypeId type) {
    return type == TYPE_ANY ? (char)CATEGORY_PSEUDO : type_info(type)->category;
}

static bool is_preferred_in(TypeId type, char category) {
    return type != TYPE_ANY && type_info(type)->is_preferred && category_of(type) == category;
}

/* Each step gives every overload a score, and keeps those with the highest. */
typedef size_t Score(const Function *function, LocatedList arguments);

static size_t count_exact(const Function *function, LocatedList arguments) {
    size_t count = 0;
    for (size_t at = 0; at < arguments.count; at++) {
        count += located_type(arguments.items[at]) == overload_argument_type(function, at);
    }
    return count;
}

static size_t count_exact_or_preferred(const Function *function, LocatedList arguments) {
    size_t count = 0;
    for (size_t at = 0; at < arguments.count; at++) {
        TypeId given = located_type(arguments.items[at]);
        TypeId taken = overload_argument_type(function, at);
        count += given == taken || is_preferred_in(taken, category_of(given));
    }
    return count;
}

static void keep_highest(FunctionList *candidates, LocatedList arguments, Score *score) {
    FunctionList all = *candidates;
    size_t highest = 0;
    candidates->count = 0;
    FOR_EACH (function, all) {
        size_t points = score(function, arguments);
        if (points > highest) {
            highest = points;
            candidates->count = 0;
        }
        if (points == highest) {
            candidates->items[candidates->count++] = function;
        }
    }
}

/* The one type of the arguments that have a type; TYPE_UNKNOWN if they have none or several. */
static TypeId sole_known_type(LocatedList arguments) {
    TypeId known = TYPE_UNKNOWN;
    FOR_EACH (argument, arguments) {
        TypeId type = located_type(argument);
        if (type != TYPE_UNKNOWN && known != TYPE_UNKNOWN && type != known) {
            return TYPE_UNKNOWN;
        }
        known = type == TYPE_UNKNOWN ? known : type;
    }
    return known;
}

const Function *overload_find_exact(FunctionList overloads, LocatedList arguments, bool is_operator) {
    TypeId assumed = is_operator ? sole_known_type(arguments) : TYPE_UNKNOWN;
    FOR_EACH (function, overloads) {
        bool matches = takes_count(function, arguments.count);
        for (size_t at = 0; matches && at < arguments.count; at++) {
            TypeId given = located_type(arguments.items[at]);
            matches = overload_argument_type(function, at) == (given == TYPE_UNKNOWN ? assumed : given);
        }
        if (matches) {
            return function;
        }
    }
    return NULL;
}

/* Those that implicit casts can reach, if untyped arguments are taken to be of type `assumed`. */
static FunctionList reachable(Arena *arena, FunctionList overloads, LocatedList arguments, TypeId assumed) {
    FunctionList kept = {0};
    FOR_EACH (function, overloads) {
        bool fits = takes_count(function, arguments.count);
        for (size_t at = 0; fits && at < arguments.count; at++) {
            TypeId given = located_type(arguments.items[at]);
            fits = coerce_is_possible(given == TYPE_UNKNOWN ? assumed : given,
                                      overload_argument_type(function, at), CAST_IMPLICIT);
        }
        if (fits) {
            ARRAY_PUSH(arena, &kept, function);
        }
    }
    return kept;
}

/* The category of an untyped argument: string if any candidate takes one there, since it looks like
 * one, or else the one on which all candidates agree. */
static char guess_category(FunctionList candidates, size_t at) {
    char guess = category_of(overload_argument_type(candidates.items[0], at));
    FOR_EACH (function, candidates) {
        char category = category_of(overload_argument_type(function, at));
        if (category == CATEGORY_STRING) {
            return CATEGORY_STRING;
        }
        guess = category == guess ? guess : (char)CATEGORY_NONE;
    }
    return guess;
}

/* Whether the function takes that category there, and its preferred type if any candidate does. */
static bool suits_category(const Function *function, FunctionList candidates, size_t at, char category) {
    TypeId taken = overload_argument_type(function, at);
    FOR_EACH (rival, candidates) {
        if (is_preferred_in(overload_argument_type(rival, at), category)) {
            return is_preferred_in(taken, category);
        }
    }
    return category_of(taken) == category;
}

static FunctionList narrow_by_categories(Arena *arena, FunctionList candidates, LocatedList arguments) {
    FunctionList kept = {0};
    FOR_EACH (function, candidates) {
        bool suits = true;
        for (size_t at = 0; suits && at < arguments.count; at++) {
            suits = located_type(arguments.items[at]) != TYPE_UNKNOWN ||
                    suits_category(function, candidates, at, guess_category(candidates, at));
        }
        if (suits) {
            ARRAY_PUSH(arena, &kept, function);
        }
    }
    return kept.count > 0 ? kept : candidates;
}

FunctionList overload_find_best(Arena *arena, FunctionList overloads, LocatedList arguments) {
    FunctionList candidates = reachable(arena, overloads, arguments, TYPE_UNKNOWN);
    keep_highest(&candidates, arguments, count_exact);
    keep_highest(&candidates, arguments, count_exact_or_preferred);
    if (candidates.count > 1) {
        candidates = narrow_by_categories(arena, candidates, arguments);
    }
    if (candidates.count > 1) {
        FunctionList alike = reachable(arena, candidates, arguments, sole_known_type(arguments));
        candidates = alike.count == 1 ? alike : candidates;
    }
    return candidates;
}
