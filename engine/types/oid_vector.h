/* oid_vector.h: int2vector and oidvector, the lists in PostgreSQL's catalogs. A value of either is an array
 * of smallint or oid with one dimension, no nulls and subscripts from 0, so a cast to that array changes
 * nothing but the type. Unlike any other array, it keeps its dimension when it is empty. */
#pragma once

#include "engine/types/array.h"

/* TYPE_NONE for any type but these two. */
static inline TypeId oid_vector_element_id(TypeId id) {
    return id == TYPE_INT2VECTOR ? TYPE_SMALLINT : id == TYPE_OIDVECTOR ? TYPE_OID : TYPE_NONE;
}

/* The array that either stands for where an array is wanted. Any other type stays what it is. */
static inline TypeId oid_vector_as_array(TypeId id) {
    return oid_vector_element_id(id) != TYPE_NONE ? ARRAY_OF(oid_vector_element_id(id)) : id;
}

/* `id` is TYPE_INT2VECTOR or TYPE_OIDVECTOR. */
Value oid_vector_make(TypeId id, const Value *elements, size_t count, Arena *arena);
