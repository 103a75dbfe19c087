/* oid_casts.c: casts between oid and the integers. An oid and an integer with the same 32 bits are cast
 * to each other. */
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

CastTable oid_casts = {
    CAST(TYPE_SMALLINT, TYPE_OID, CAST_IMPLICIT, .kernel = integer_to_oid_kernel, .never_fails = true),
    CAST(TYPE_INTEGER, TYPE_OID, CAST_IMPLICIT, .kernel = integer_to_oid_kernel, .never_fails = true),
    CAST(TYPE_BIGINT, TYPE_OID, CAST_IMPLICIT, .kernel = bigint_to_oid_kernel),
    CAST(TYPE_OID, TYPE_INTEGER, CAST_ASSIGNMENT, .kernel = oid_to_integer_kernel, .never_fails = true),
    CAST(TYPE_OID, TYPE_BIGINT, CAST_ASSIGNMENT, .kernel = identity_kernel, .never_fails = true),
};
