/* functions.h: the functions that describe the objects of catalogs, such as format_type and
 * has_table_privilege. They read the Environment's Directory. */
#pragma once

#include "engine/functions/function.h"

/* Appends them all, in no order. */
void system_functions_list(FunctionList *functions, Arena *arena);
