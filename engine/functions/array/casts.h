/* casts.h: the casts that give an array, for cast.c to find. */
#pragma once

#include "engine/functions/function.h"

/* An array is cast by casting its elements, wherever that is allowed. */
const Function *array_cast_find(TypeId from, TypeId to, CastContext context);
/* From a string type, through the text form. */
MUST_USE Kernel array_from_string_kernel;
