/* workspace.h: the memory in which an array function takes its arguments apart. It is kept in the call's
 * `state` and serves from row to row, so only results take room in the batch's arena. */
#pragma once

#include "engine/functions/kernel.h"
#include "engine/vector/key_set.h"

typedef struct Workspace {
    Block *values;
    Buffer *text;
    Arena *temporary; /* its user resets it */
    void *own;        /* for whatever else the function keeps */
} Workspace;

Workspace *workspace_of(const Call *call);
/* Room for values, charged to the budget. Asking again keeps the first `keep` of them, and may move them. */
MUST_USE Value *workspace_grow(const Call *call, size_t count, size_t keep, Error *error);

static inline MUST_USE Value *workspace_values(const Call *call, size_t count, Error *error) {
    return workspace_grow(call, count, 0, error);
}

/* The temporary arena, emptied. */
Arena *workspace_fresh_arena(const Call *call);
/* The keys of the array's elements that are not null, with their bytes in `arena`. It takes the room for
 * values. */
MUST_USE bool workspace_key_set(const Call *call, const ArrayView *array, Arena *arena, KeySet *set,
                                Error *error);

/* An array of the call's result type. Fails if the shape is beyond the limits. */
MUST_USE bool array_give(const Call *call, const ArrayShape *shape, const Value *elements, Value *result,
                         Error *error);
/* Fails unless the elements of the call's argument can be compared. `need` is "an equality operator" or the
 * like. */
MUST_USE bool array_check_comparable(const Call *call, size_t argument, const char *need, Error *error);

/* A row for a function that is immutable and is also given nulls. */
#define NULL_TAKING_FUNCTION(function_name, result_type, function_kernel, ...)                               \
    {                                                                                                        \
        .name = (function_name), .arguments = {__VA_ARGS__}, .result = (result_type), .accepts_nulls = true, \
        .kernel = (function_kernel)                                                                          \
    }
