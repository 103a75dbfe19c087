/* comparable.h: which comparison operators a type has in SQL. The engine can order more types than have "<".
 */
#pragma once

#include "engine/vector/compare.h"

static inline bool type_has_comparison(TypeId type, Comparison comparison) {
    bool needs_only_equality =
        comparison == COMPARE_EQUAL || comparison == COMPARE_DISTINCT || comparison == COMPARE_NOT_DISTINCT;
    switch (type) {
    case TYPE_NONE:
    case TYPE_VOID:
    case TYPE_JSON:
        return false;
    case TYPE_XID:
        return needs_only_equality || comparison == COMPARE_NOT_EQUAL;
    case TYPE_CID:
    case TYPE_ACLITEM:
        return needs_only_equality;
    default:
        return true;
    }
}
