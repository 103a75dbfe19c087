/* try_cast.h: casts that do not fail where the ordinary ones would. No call can name them, so they are not
 * in the registry. */
#pragma once

#include "engine/functions/function.h"

/* TRY_CAST: the explicit cast, which must exist, from the argument's type to the one that the caller gives
 * to the call. A value that the cast refuses gives null. */
extern const Function try_cast_function;

/* From date to timestamp or timestamptz, for comparing the two only. A date that is later than any finite
 * timestamp gives a value between them and infinity. */
const Function *cast_date_for_comparison(TypeId to);
