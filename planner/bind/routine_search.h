/* routine_search.h: finds the functions written in SQL that a call may mean, and reads their definitions. */
#pragma once

#include "planner/bind/overload.h"
#include "planner/bind/relation.h"

struct Routine {
    const Object *object; /* NULL while it is being created */
    const SyntaxFunction *syntax;
    Type *parameter_types;
    Overload overload;
};

MUST_USE Routine *routine_create(Binder *binder, const SyntaxFunction *syntax, Error *error);
/* A statement parses each definition once. */
MUST_USE const Routine *routine_load(Binder *binder, const Object *object, Error *error);

/* Appends those that the call's name may mean, passing over what the user may not see. */
MUST_USE bool routine_find(Binder *binder, const Syntax *call, OverloadList *routines, Error *error);
/* For a name that means nothing. If something was passed over, the error becomes that refusal. */
void routine_explain_absence(Binder *binder, const Syntax *call, Error *error);
