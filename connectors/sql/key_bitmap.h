/* key_bitmap.h: many integer keys as one constant with a bit for each. A source reads and tests that much
 * faster than a list, but no index can serve it. */
#pragma once

#include "engine/operators/key_filter.h"

/* The size of the constant, or 0 if these keys cannot go as one. */
size_t key_bitmap_bytes(const KeyFilter *filter);
/* A condition for the SQL writer alone. It calls "is_in_bitmap", which a dialect may have a form for. */
const Expression *key_bitmap_test(const KeyFilter *filter, const Expression *column, Arena *arena);
