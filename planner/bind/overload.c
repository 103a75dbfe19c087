#include "planner/bind/overload.h"

#include "planner/bind/coerce.h"
#include "planner/bind/polymorphic.h"

enum {
    CATEGORY_NONE = '\0',
    CATEGORY_STRING = 'S',
};

static bool has_default(Overload overload, size_t place) {
    return overload.parameters != NULL && overload.parameters[place].default_text != NULL;
}

static bool line_up_in_order(Arena *arena, Arguments arguments, Candidate *candidate) {
    Overload overload = candidate->overload;
    size_t count = arguments.values.count;
    candidate->types = overload.types;
    if (count < overload.count) {
        return has_default(overload, count);
    }
    if (!overload.is_variadic || (arguments.ends_in_list && count > overload.count)) {
        return count == overload.count;
    }
    TypeId *types = NEW_ARRAY(arena, TypeId, count);
    for (size_t at = 0; at < count; at++) {
        types[at] = overload.types[LESSER(at, overload.count - 1)];
    }
    if (arguments.ends_in_list && type_has_array(types[count - 1])) {
        types[count - 1] = ARRAY_OF(types[count - 1]);
    }
    candidate->types = types;
    return true;
}

/* The count of parameters if none has the name. */
static size_t find_parameter(Overload overload, const char *name) {
    size_t place = 0;
    while (place < overload.count &&
           (overload.parameters[place].name == NULL || strcmp(overload.parameters[place].name, name) != 0)) {
        place++;
    }
    return place;
}

static bool line_up_by_name(Arena *arena, Arguments arguments, Candidate *candidate) {
    Overload overload = candidate->overload;
    TRY(overload.parameters != NULL && !overload.is_variadic);
    TypeId *types = NEW_ARRAY(arena, TypeId, arguments.values.count);
    size_t *places = NEW_ARRAY(arena, size_t, arguments.values.count);
    Bitset given = {0};
    for (size_t at = 0; at < arguments.values.count; at++) {
        const char *name = arguments_name(arguments, at);
        places[at] = name != NULL ? find_parameter(overload, name) : at;
        TRY(places[at] < overload.count && !bitset_contains(given, places[at]));
        bitset_add(arena, &given, places[at]);
        types[at] = overload.types[places[at]];
    }
    for (size_t place = 0; place < overload.count; place++) {
        TRY(bitset_contains(given, place) || has_default(overload, place));
    }
    candidate->types = types;
    candidate->places = places;
    return true;
}

/* Whether implicit casts can reach it, if untyped arguments are taken to be of type `assumed`. */
static bool is_reachable(const Candidate *candidate, LocatedList arguments, TypeId assumed) {
    for (size_t at = 0; at < arguments.count; at++) {
        TypeId given = located_type(arguments.items[at]);
        TRY(type_is_polymorphic(candidate->types[at]) ||
            coerce_is_possible(given == TYPE_UNKNOWN ? assumed : given, candidate->types[at], CAST_IMPLICIT));
    }
    return polymorphic_is_consistent(candidate->types, arguments, assumed);
}

/* Of two that take the same types, the earlier schema's hides the other, and a plain one a variadic one. */
static bool hides(const Candidate *first, const Candidate *second, size_t count) {
    Overload winner = first->overload;
    Overload loser = second->overload;
    bool wins = winner.rank != loser.rank ? winner.rank < loser.rank : winner.is_variadic < loser.is_variadic;
    return wins && (count == 0 || memcmp(first->types, second->types, count * sizeof(TypeId)) == 0);
}

static void consider(Arena *arena, Overload overload, Arguments arguments, CandidateList *candidates) {
    size_t count = arguments.values.count;
    bool has_names = arguments.names.count > 0 && arguments.names.items[arguments.names.count - 1] != NULL;
    Candidate candidate = {.overload = overload};
    if (!(has_names ? line_up_by_name : line_up_in_order)(arena, arguments, &candidate) ||
        !is_reachable(&candidate, arguments.values, TYPE_UNKNOWN)) {
        return;
    }
    for (Candidate *rival = candidates->items; rival < candidates->items + candidates->count; rival++) {
        if (hides(&candidate, rival, count)) {
            *rival = candidate;
            return;
        }
        if (hides(rival, &candidate, count)) {
            return;
        }
    }
    ARRAY_PUSH(arena, candidates, candidate);
}

static char category_of(TypeId type) {
    return type_info(type)->category;
}

static bool is_preferred_in(TypeId type, char category) {
    return type_info(type)->is_preferred && category_of(type) == category;
}

/* Each step gives every candidate a score, and keeps those with the highest. */
typedef size_t Score(const Candidate *candidate, LocatedList arguments);

static size_t count_exact(const Candidate *candidate, LocatedList arguments) {
    size_t count = 0;
    for (size_t at = 0; at < arguments.count; at++) {
        count += located_type(arguments.items[at]) == candidate->types[at];
    }
    return count;
}

static size_t count_exact_or_preferred(const Candidate *candidate, LocatedList arguments) {
    size_t count = 0;
    for (size_t at = 0; at < arguments.count; at++) {
        TypeId given = located_type(arguments.items[at]);
        count += given == candidate->types[at] || is_preferred_in(candidate->types[at], category_of(given));
    }
    return count;
}

static void keep_highest(CandidateList *candidates, LocatedList arguments, Score *score) {
    CandidateList all = *candidates;
    size_t highest = 0;
    candidates->count = 0;
    FOR_EACH (candidate, all) {
        size_t points = score(&candidate, arguments);
        if (points > highest) {
            highest = points;
            candidates->count = 0;
        }
        if (points == highest) {
            candidates->items[candidates->count++] = candidate;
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

const Function *overload_find_exact_operator(FunctionList operators, LocatedList operands) {
    TypeId assumed = sole_known_type(operands);
    FOR_EACH (function, operators) {
        bool matches = function_argument_count(function) == operands.count;
        for (size_t at = 0; matches && at < operands.count; at++) {
            TypeId given = located_type(operands.items[at]);
            matches = function->arguments[at] == (given == TYPE_UNKNOWN ? assumed : given);
        }
        if (matches) {
            return function;
        }
    }
    return NULL;
}

bool candidate_is_exact(const Candidate *candidate, LocatedList arguments) {
    return count_exact(candidate, arguments) == arguments.count;
}

/* The category of an untyped argument: string if any candidate takes one there, since it looks like
 * one, or else the one on which all candidates agree. */
static char guess_category(CandidateList candidates, size_t at) {
    char guess = category_of(candidates.items[0].types[at]);
    FOR_EACH (candidate, candidates) {
        char category = category_of(candidate.types[at]);
        if (category == CATEGORY_STRING) {
            return CATEGORY_STRING;
        }
        guess = category == guess ? guess : (char)CATEGORY_NONE;
    }
    return guess;
}

/* Whether the type is of that category, and is its preferred type if any candidate takes that there. */
static bool suits_category(TypeId taken, CandidateList candidates, size_t at, char category) {
    FOR_EACH (rival, candidates) {
        if (is_preferred_in(rival.types[at], category)) {
            return is_preferred_in(taken, category);
        }
    }
    return category_of(taken) == category;
}

static CandidateList narrow_by_categories(Arena *arena, CandidateList candidates, LocatedList arguments) {
    CandidateList kept = {0};
    FOR_EACH (candidate, candidates) {
        bool suits = true;
        for (size_t at = 0; suits && at < arguments.count; at++) {
            suits = located_type(arguments.items[at]) != TYPE_UNKNOWN ||
                    suits_category(candidate.types[at], candidates, at, guess_category(candidates, at));
        }
        if (suits) {
            ARRAY_PUSH(arena, &kept, candidate);
        }
    }
    return kept.count > 0 ? kept : candidates;
}

static CandidateList narrow_by_known_type(Arena *arena, CandidateList candidates, LocatedList arguments) {
    CandidateList kept = {0};
    FOR_EACH (candidate, candidates) {
        if (is_reachable(&candidate, arguments, sole_known_type(arguments))) {
            ARRAY_PUSH(arena, &kept, candidate);
        }
    }
    return kept.count == 1 ? kept : candidates;
}

CandidateList overload_find_best(Arena *arena, FunctionList functions, OverloadList routines,
                                 Arguments arguments) {
    CandidateList candidates = {0};
    FOR_EACH (function, functions) {
        Overload overload = {.function = function,
                             .types = function->arguments,
                             .count = function_argument_count(function),
                             .parameters = function->parameters,
                             .is_variadic = function->is_variadic};
        consider(arena, overload, arguments, &candidates);
    }
    FOR_EACH (routine, routines) {
        consider(arena, routine, arguments, &candidates);
    }
    keep_highest(&candidates, arguments.values, count_exact);
    keep_highest(&candidates, arguments.values, count_exact_or_preferred);
    if (candidates.count > 1) {
        candidates = narrow_by_categories(arena, candidates, arguments.values);
    }
    return candidates.count > 1 ? narrow_by_known_type(arena, candidates, arguments.values) : candidates;
}
