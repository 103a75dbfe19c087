/* key_list.h: the keys behind a key filter as plain values, for a source that takes them in SQL. They are
 * read from the join's table, which lasts for as long as a scan that uses the filter. */
#pragma once

#include "engine/operators/key_filter.h"

typedef ARRAY(Value) KeyList;

/* The distinct keys, in ascending order. False if they are not known, or would take looking through more
 * than `limit` values. */
MUST_USE bool key_filter_list(const KeyFilter *filter, size_t limit, Arena *arena, KeyList *keys);
/* The least and the greatest of keys that are held as integers. False for others. */
MUST_USE bool key_filter_extremes(const KeyFilter *filter, Bounds *extremes);
