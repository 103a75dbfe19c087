/* oid.h: how the OIDs that clients see are shared out. All are below 2^31, as some clients keep them in
 * signed integers. */
#pragma once

/* Who gives out which OIDs. PostgreSQL's built-in objects lie below the first. */
enum {
    FIRST_METASTORE_OID = 16384,
    FIRST_FOREIGN_OID = 1 << 27,
    FIRST_TEMPORARY_OID = 3 << 27,
    OID_LIMIT = 1 << 29,
};

/* What every relation brings with it has an OID that follows from the relation's own. */
enum {
    OID_OFFSET_ROW_TYPE = OID_LIMIT,
    OID_OFFSET_ROW_ARRAY_TYPE = 2 * OID_LIMIT,
    OID_OFFSET_VIEW_RULE = 3 * OID_LIMIT,
};
