/* numbering.h: the OIDs of built-in objects. Those that clients know are PostgreSQL's. The others follow from
 * an object's place in the engine's tables, in ranges that PostgreSQL 15's catalogs and types leave free. */
#pragma once

enum {
    OID_INFORMATION_SCHEMA = 13207,
    OID_COLLATION_DEFAULT = 100,
    OID_COLLATION_C = 950,
    OID_METHOD_BTREE = 403,
    OID_TABLESPACE_DEFAULT = 1663,
    OID_TABLESPACE_GLOBAL = 1664,
    OID_ARRAY_SUBSCRIPT_HANDLER = 6179,
    OID_RAW_ARRAY_SUBSCRIPT_HANDLER = 6180,

    FIRST_FUNCTION_OID = 6400,
    FIRST_CAST_OID = 10000,
    FIRST_OPERATOR_CLASS_OID = 11500, /* plus the TypeId */
    FIRST_OPERATOR_OID = 14000,
};
