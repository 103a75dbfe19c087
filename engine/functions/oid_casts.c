/* oid_casts.c: casts among oid, its aliases such as regclass, and the integers. An oid and an integer with
 * the same 32 bits are cast to each other. */
#include "engine/functions/kernel.h"

static bool integer_to_oid(const Call *call, int32_t integer, int64_t *result, Error *error) {
    *result = (uint32_t)integer;
    return true;
}
DEFINE_UNARY_KERNEL(integer_to_oid_kernel, integer_to_oid, int32_t, int64_t)

static MUST_USE bool bigint_to_oid(const Call *call, int64_t integer, int64_t *result, Error *error) {
    if (integer < 0 || integer > UINT32_MAX) {
        FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "OID out of range");
    }
    *result = integer;
    return true;
}
DEFINE_UNARY_KERNEL(bigint_to_oid_kernel, bigint_to_oid, int64_t, int64_t)

static bool oid_to_integer(const Call *call, int64_t oid, int32_t *result, Error *error) {
    *result = (int32_t)oid;
    return true;
}
DEFINE_UNARY_KERNEL(oid_to_integer_kernel, oid_to_integer, int64_t, int32_t)

/* clang-format off */
#define CASTS_WITH_INTEGERS(type)                                                                   \
    CAST(TYPE_SMALLINT, type, CAST_IMPLICIT, .kernel = integer_to_oid_kernel, .never_fails = true), \
    CAST(TYPE_INTEGER, type, CAST_IMPLICIT, .kernel = integer_to_oid_kernel, .never_fails = true),  \
    CAST(TYPE_BIGINT, type, CAST_IMPLICIT, .kernel = bigint_to_oid_kernel),                         \
    CAST(type, TYPE_INTEGER, CAST_ASSIGNMENT, .kernel = oid_to_integer_kernel, .never_fails = true), \
    CAST(type, TYPE_BIGINT, CAST_ASSIGNMENT, .kernel = identity_kernel, .never_fails = true)

#define CASTS_BOTH_WAYS(one, other)                                                  \
    CAST(one, other, CAST_IMPLICIT, .kernel = identity_kernel, .never_fails = true), \
    CAST(other, one, CAST_IMPLICIT, .kernel = identity_kernel, .never_fails = true)
/* clang-format on */

#define CASTS_OF_ALIAS(alias) CASTS_WITH_INTEGERS(alias), CASTS_BOTH_WAYS(alias, TYPE_OID)

CastTable oid_casts = {
    CASTS_WITH_INTEGERS(TYPE_OID),
    CASTS_OF_ALIAS(TYPE_REGCLASS),
    CASTS_OF_ALIAS(TYPE_REGTYPE),
    CASTS_OF_ALIAS(TYPE_REGPROC),
    CASTS_OF_ALIAS(TYPE_REGPROCEDURE),
    CASTS_OF_ALIAS(TYPE_REGNAMESPACE),
    CASTS_OF_ALIAS(TYPE_REGROLE),
    CASTS_BOTH_WAYS(TYPE_REGPROC, TYPE_REGPROCEDURE),
    CAST(TYPE_TEXT, TYPE_REGCLASS, CAST_IMPLICIT, .volatility = VOLATILITY_STABLE,
         .kernel = cast_from_string_kernel),
    CAST(TYPE_VARCHAR, TYPE_REGCLASS, CAST_IMPLICIT, .volatility = VOLATILITY_STABLE,
         .kernel = cast_from_string_kernel),
};
