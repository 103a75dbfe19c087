/* unique.h: what enforces a unique key: a hash table of the places of a table's rows. It is the one thing
 * here that changes, and it needs no undo log: it remembers which chunks it holds, and can be brought to any
 * version of the table, earlier or later, by looking only at the chunks that differ. */
#pragma once

#include "connectors/listing.h"
#include "connectors/temporary/contents.h"

typedef struct UniqueKey {
    ColumnNumbers columns;
    const Type *types; /* one for each of them */
    bool nulls_match;  /* NULLS NOT DISTINCT */
} UniqueKey;

typedef struct UniqueIndex UniqueIndex;

/* It starts empty. What the key points to must last as long as `owner`. */
UniqueIndex *unique_index_create(Arena *owner, UniqueKey key, Budget *budget);

/* If two rows of `contents` have the same key, that is not a failure: `*duplicate` is then the key's values,
 * in `arena`, and otherwise NULL. */
MUST_USE bool unique_index_check(UniqueIndex *index, const Contents *contents, const Cancel *cancel,
                                 Arena *arena, const Value **duplicate, Error *error);
/* Lets go of its chunks and memory if it is much larger than `contents` needs. */
void unique_index_trim(UniqueIndex *index, const Contents *contents);
