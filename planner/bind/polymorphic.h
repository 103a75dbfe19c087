/* polymorphic.h: what anyelement, anycompatible and their kin stand for in one call. */
#pragma once

#include "planner/bind/binder.h"

/* Whether the arguments agree on that. Untyped ones are taken to be of type `assumed`. */
bool polymorphic_is_consistent(const TypeId *declared, LocatedList arguments, TypeId assumed);
/* The declared types of arguments that agree, with a real type in place of each polymorphic one. */
MUST_USE const TypeId *polymorphic_resolve(Arena *arena, const TypeId *declared, LocatedList arguments,
                                           Error *error);
/* Fails if the type is an array itself. */
MUST_USE TypeId polymorphic_array_of(TypeId element, Error *error);
