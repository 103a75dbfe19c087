/* sets.h: what the set-returning JSON functions share. Each works out all its rows when it is opened, since
 * the next document will take the parser. */
#pragma once

#include "engine/functions/json/document.h"

/* Makes the set one of `count` rows, and returns room for their values, row after row. */
MUST_USE Value *json_set_allocate(const Call *call, size_t count, RowSet *set, Error *error);
/* The `read` of such a set. */
MUST_USE bool json_set_read(const Call *call, const RowSet *set, uint64_t first, size_t count,
                            Vector *columns, size_t at, Error *error);
/* Sets the error "cannot call <function> on <what>", and returns false. */
MUST_USE bool json_reject_call(const char *function, const char *what, Error *error);
