/* builtin.h: the rows of the table of types, and what their readers have in common. A new type is a
 * TypeId, a row declared here, a line in FOR_EACH_TYPE, which gives it its casts to and from text, and a
 * line for its array in array_type.c. */
#pragma once

#include "engine/types/type.h"

extern const TypeInfo unknown_type, boolean_type, smallint_type, integer_type, bigint_type, real_type,
    double_type, numeric_type, text_type, varchar_type, character_type, name_type, bytea_type, date_type,
    time_type, timestamp_type, timestamptz_type, interval_type, uuid_type, oid_type, json_type, jsonb_type,
    record_type, void_type, node_tree_type, timetz_type, inet_type, char_type, xid_type, cid_type, tid_type,
    lsn_type, aclitem_type, int2vector_type, oidvector_type, regclass_type, regtype_type, regproc_type,
    regprocedure_type, regnamespace_type, regrole_type;
/* From TYPE_FIRST_ARRAY on. */
extern const TypeInfo array_types[TYPE_COUNT - TYPE_FIRST_ARRAY];

/* X(id, row, whether its text form depends on the Environment) */
#define FOR_EACH_NON_STRING_TYPE(X)               \
    X(TYPE_BOOLEAN, boolean_type, false)          \
    X(TYPE_SMALLINT, smallint_type, false)        \
    X(TYPE_INTEGER, integer_type, false)          \
    X(TYPE_BIGINT, bigint_type, false)            \
    X(TYPE_REAL, real_type, true)                 \
    X(TYPE_DOUBLE, double_type, true)             \
    X(TYPE_NUMERIC, numeric_type, false)          \
    X(TYPE_BYTEA, bytea_type, true)               \
    X(TYPE_DATE, date_type, true)                 \
    X(TYPE_TIME, time_type, true)                 \
    X(TYPE_TIMESTAMP, timestamp_type, true)       \
    X(TYPE_TIMESTAMPTZ, timestamptz_type, true)   \
    X(TYPE_INTERVAL, interval_type, true)         \
    X(TYPE_UUID, uuid_type, false)                \
    X(TYPE_OID, oid_type, false)                  \
    X(TYPE_JSON, json_type, false)                \
    X(TYPE_JSONB, jsonb_type, false)              \
    X(TYPE_TIMETZ, timetz_type, true)             \
    X(TYPE_INET, inet_type, false)                \
    X(TYPE_CHAR, char_type, false)                \
    X(TYPE_XID, xid_type, false)                  \
    X(TYPE_CID, cid_type, false)                  \
    X(TYPE_TID, tid_type, false)                  \
    X(TYPE_LSN, lsn_type, false)                  \
    X(TYPE_ACLITEM, aclitem_type, false)          \
    X(TYPE_INT2VECTOR, int2vector_type, false)    \
    X(TYPE_OIDVECTOR, oidvector_type, false)      \
    X(TYPE_REGCLASS, regclass_type, true)         \
    X(TYPE_REGTYPE, regtype_type, true)           \
    X(TYPE_REGPROC, regproc_type, true)           \
    X(TYPE_REGPROCEDURE, regprocedure_type, true) \
    X(TYPE_REGNAMESPACE, regnamespace_type, true) \
    X(TYPE_REGROLE, regrole_type, true)           \
    X(TYPE_RECORD, record_type, true)

#define FOR_EACH_ELEMENT_TYPE(X)             \
    X(TYPE_TEXT, text_type, false)           \
    X(TYPE_VARCHAR, varchar_type, false)     \
    X(TYPE_CHARACTER, character_type, false) \
    X(TYPE_NAME, name_type, false)           \
    FOR_EACH_NON_STRING_TYPE(X)

#define FOR_EACH_TYPE_WITHOUT_ARRAY(X) \
    X(TYPE_VOID, void_type, false)     \
    X(TYPE_NODE_TREE, node_tree_type, false)

#define FOR_EACH_TYPE(X)                 \
    X(TYPE_UNKNOWN, unknown_type, false) \
    FOR_EACH_TYPE_WITHOUT_ARRAY(X)       \
    FOR_EACH_ELEMENT_TYPE(X)

enum {
    /* PostgreSQL adds the size of its own length header to the modifiers of numerics and strings. */
    MODIFIER_OFFSET = 4,
    NAME_MAXIMUM_BYTES = 63,
};

static inline bool reader_is_space(char byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* Moves both ends of the text past the white space that input may have around it. */
void reader_trim(const char **text, size_t *length);
/* Moves past a leading + or -, and tells whether it was a minus. */
bool reader_take_sign(const char **text, size_t *length);
/* Whether the text is `word`, which is in lower case, in any case. */
bool reader_is_word(const char *text, size_t length, const char *word);
/* Sets 22P02, "invalid input syntax for type ...", and returns false. */
MUST_USE bool reader_reject(TypeId id, const char *text, size_t length, Error *error);
/* Fails unless a binary form has exactly the expected length. */
MUST_USE bool reader_check_length(size_t length, size_t expected, Error *error);

/* The forms of oid, which the types that are stored like it share. */
MUST_USE ValueReader oid_read_text, oid_read_binary;
ValueWriter integer_write_text, oid_write_binary;
/* The bytes of a string, as they are. */
ValueWriter text_write;
