/* overload.h: choosing among the functions or operators of one name, by the steps that the PostgreSQL
 * manual lists under "Type Conversion". */
#pragma once

#include "planner/bind/binder.h"

/* What the choice needs to know of a built-in function or of one written in SQL. */
typedef struct Overload {
    const Function *function; /* one of these two is NULL */
    const Routine *routine;
    const TypeId *types;
    size_t count;
    const FunctionParameter *parameters; /* or NULL */
    bool is_variadic;                    /* the last type may repeat */
    size_t rank;                         /* of its schema on the search path; built-ins have 0 */
} Overload;
typedef ARRAY(Overload) OverloadList;

typedef struct Arguments {
    LocatedList values;
    StringList names;  /* of the first so many values; NULL for those given by position */
    bool ends_in_list; /* VARIADIC comes before the last */
} Arguments;

/* An overload, lined up with the arguments of a call. */
typedef struct Candidate {
    Overload overload;
    const TypeId *types;  /* that it takes for each argument */
    const size_t *places; /* each argument's parameter; NULL if they are in order */
} Candidate;
typedef ARRAY(Candidate) CandidateList;

static inline const char *arguments_name(Arguments arguments, size_t index) {
    return index < arguments.names.count ? arguments.names.items[index] : NULL;
}

/* The operator that takes exactly these types, or NULL. One untyped operand is tried as though it had
 * the type of the other. */
const Function *overload_find_exact_operator(FunctionList operators, LocatedList operands);
/* The overloads that fit best with implicit casts: none if none fits, several if there is no telling.
 * `routines` are in the order of their ranks. */
CandidateList overload_find_best(Arena *arena, FunctionList functions, OverloadList routines,
                                 Arguments arguments);
bool candidate_is_exact(const Candidate *candidate, LocatedList arguments);
