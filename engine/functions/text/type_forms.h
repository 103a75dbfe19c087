/* type_forms.h: the functions that pg_type names for a type's text and binary forms, such as int4in, int4out
 * and int4send. Where PostgreSQL's take or give a cstring, these have text. */
#pragma once

#include "engine/functions/function.h"

bool function_is_type_form(const Function *function);
