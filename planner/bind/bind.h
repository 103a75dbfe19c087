/* bind.h: the binder's entry points, for planner.c. binder.h tells how it works. */
#pragma once

#include "planner/planner.h"

MUST_USE Query *bind_statement(const SyntaxQuery *syntax, const BindRequest *request, Arena *arena,
                               Error *error);
MUST_USE Query *bind_function(const SyntaxFunction *function, const BindRequest *request, Arena *arena,
                              Error *error);
MUST_USE const Table *bind_description(QualifiedName name, const BindRequest *request, Arena *arena,
                                       Error *error);
