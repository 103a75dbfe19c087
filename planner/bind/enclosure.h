/* enclosure.h: keeping from a user what the owner of a view or a function has chosen to hide. That has two
 * halves. A barrier over the definition's rows keeps the reader's own conditions from the rows that it drops.
 * And what is concealed shows neither in EXPLAIN nor in the text of an error. */
#pragma once

#include "planner/bind/relation.h"

/* Where binding stood before a definition was expanded. */
typedef struct Enclosure {
    ObjectId reader; /* whose text names it */
    size_t shared_count;
    size_t deferred_count;
} Enclosure;

Enclosure enclosure_begin(const Binder *binder);
/* Whether the reader is neither its owner nor an administrator. */
bool enclosure_is_closed(const Binder *binder, Enclosure enclosure, const Object *definition);
/* For the rows of a view or a function, and for a function's value. They leave the owner's own use alone. */
void enclosure_end_rows(Binder *binder, Enclosure enclosure, const Object *definition, Relation *relation);
void enclosure_end_value(Binder *binder, Enclosure enclosure, const Object *function,
                         const Expression *value);
/* Conceals the expression, and all else that was bound since the enclosure began. */
void enclosure_conceal(Binder *binder, Enclosure enclosure, const Expression *expression, const char *reason);

/* What a barrier does, for the value of a call. The arguments that can fail are computed first: in the body,
 * one would fail only if a row reached it. And no condition on the value sinks into the body. */
const Expression *enclosure_guard_call(Binder *binder, const Object *function, LocatedList arguments,
                                       const Expression *value);
