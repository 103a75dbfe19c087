/* directory.h: loading the statement's Directory while binding, where waiting is allowed, for whatever will
 * ask it later, where it is not. */
#pragma once

#include "planner/bind/columns.h"

/* For values of the type to be read from text or written as text. */
MUST_USE bool directory_prepare_type(Binder *binder, Type type, Error *error);
MUST_USE bool directory_prepare_call(Binder *binder, const Function *function, Error *error);
/* For the statement's parameters and results. */
MUST_USE bool directory_prepare_statement(Binder *binder, NamedColumnList results, Error *error);
