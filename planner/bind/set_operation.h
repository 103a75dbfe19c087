/* set_operation.h: the steps of binding a set operation, which a recursive query takes in its own order. */
#pragma once

#include "planner/bind/relation.h"

/* A union that has not been built yet, or a lone query. */
typedef struct Branches {
    ARRAY(Relation) relations; /* their values are not projected yet, but agree in type */
    bool is_distinct;
} Branches;

/* One operand. */
MUST_USE bool bind_branches(const Scope *scope, const SyntaxQuery *syntax, Branches *result, Error *error);
/* Converts the operands of the operation `syntax` to common types. */
MUST_USE bool branches_match_types(Binder *binder, const SyntaxQuery *syntax, Branches *left, Branches *right,
                                   Error *error);
/* Does that, and leaves the operation's result in `left`. */
MUST_USE bool branches_combine(Binder *binder, const SyntaxQuery *syntax, Branches *left, Branches *right,
                               Error *error);
/* Leaves one relation in the place of all, and gives it. */
Relation branches_collapse(Binder *binder, Branches *branches);
