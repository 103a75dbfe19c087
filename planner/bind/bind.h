/* bind.h: the binder's entry points, for planner.c. binder.h tells how it works. */
#pragma once

#include "planner/bind/relation.h"

/* The first and last steps of binding any statement. The relation is its result. */
Binder bind_begin(const BindRequest *request, Arena *arena);
MUST_USE Query *bind_finish(Binder *binder, Relation relation, Error *error);

MUST_USE Query *bind_statement(const SyntaxQuery *syntax, const BindRequest *request, Arena *arena,
                               Error *error);
MUST_USE Query *bind_function(const SyntaxFunction *function, const BindRequest *request, Arena *arena,
                              Error *error);
MUST_USE const Table *bind_description(QualifiedName name, const BindRequest *request, Arena *arena,
                                       Error *error);
