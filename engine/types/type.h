/* type.h: the SQL types. Each is one row of a table, and the wire, casts, connectors and operators
 * all work from that row.
 *
 *   boolean                    integer, 0 or 1
 *   smallint, integer, bigint  integer
 *   real, double precision     double; a real is always a value that a float can hold
 *   numeric                    string, in the general form of numeric.h (vectors also have a scaled form)
 *   text, varchar, character,  string of valid UTF-8 with no NUL; character keeps its padding
 *     name, unknown
 *   bytea                      string
 *   date                       integer, days from 2000-01-01; INT32_MIN and INT32_MAX are the infinities
 *   time                       integer, microseconds from midnight
 *   timestamp, timestamptz     integer, microseconds from 2000-01-01; INT64_MIN and INT64_MAX likewise
 *   interval                   interval
 *   uuid                       integer, the bytes big-endian with the top bit flipped, so that order holds
 *   oid, xid, cid, regclass    integer, from 0 to UINT32_MAX; so are regtype and the other aliases of oid
 *   timetz                     integer, packed by timetz.h so that order holds
 *   "char"                     integer, a byte from 0 to 255; 0 is the empty one
 *   tid                        integer, the block times 65536 plus the offset
 *   pg_lsn                     integer, from 0 to UINT64_MAX
 *   int2vector, oidvector      string, an array that is numbered from 0: see oid_vector.h
 *   aclitem, pg_node_tree      string, the text form
 *   void                       string, empty
 *   inet                       string, in the form of inet.h
 *   json, jsonb                string
 *   record                     string, in the form of record.h
 *   arrays                     string, in the form of array.h; the modifier is the elements'
 */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/error.h"
#include "engine/types/value.h"

typedef enum TypeId {
    TYPE_NONE,
    TYPE_UNKNOWN, /* a quoted literal, NULL or parameter whose context has not typed it yet */
    TYPE_VOID,    /* like unknown, these two have no arrays */
    TYPE_NODE_TREE,
    TYPE_BOOLEAN,
    TYPE_SMALLINT,
    TYPE_INTEGER,
    TYPE_BIGINT,
    TYPE_REAL,
    TYPE_DOUBLE,
    TYPE_NUMERIC,
    TYPE_TEXT,
    TYPE_VARCHAR,
    TYPE_CHARACTER,
    TYPE_NAME,
    TYPE_BYTEA,
    TYPE_DATE,
    TYPE_TIME,
    TYPE_TIMESTAMP,
    TYPE_TIMESTAMPTZ,
    TYPE_INTERVAL,
    TYPE_UUID,
    TYPE_OID,
    TYPE_JSON,
    TYPE_JSONB,
    TYPE_TIMETZ,
    TYPE_INET,
    TYPE_CHAR, /* "char", which is one byte; character is TYPE_CHARACTER */
    TYPE_XID,
    TYPE_CID,
    TYPE_TID,
    TYPE_LSN,
    TYPE_ACLITEM,
    TYPE_INT2VECTOR,
    TYPE_OIDVECTOR,
    TYPE_REGCLASS, /* the aliases of oid, in the order of DirectoryKind */
    TYPE_REGTYPE,
    TYPE_REGPROC,
    TYPE_REGPROCEDURE,
    TYPE_REGNAMESPACE,
    TYPE_REGROLE,
    TYPE_RECORD,
    TYPE_FIRST_ARRAY, /* then one for each type from boolean to record: see ARRAY_OF */
    TYPE_COUNT = 2 * TYPE_FIRST_ARRAY - TYPE_BOOLEAN,
    /* The pseudo-types, which only signatures have. */
    TYPE_ANY,        /* an argument of any type, passed as it is */
    TYPE_ANYELEMENT, /* in one call these three stand for one type, or its array */
    TYPE_ANYNONARRAY,
    TYPE_ANYARRAY,
    TYPE_ANYCOMPATIBLE, /* and these two for the common type to which the arguments are cast */
    TYPE_ANYCOMPATIBLEARRAY,
} TypeId;

/* A constant expression. The element is a type from boolean to record. */
#define ARRAY_OF(element) ((TypeId)((element) + (TYPE_FIRST_ARRAY - TYPE_BOOLEAN)))

enum {
    NO_MODIFIER = -1,
    UNKNOWN_SCALE = -1,
};

typedef struct RecordShape RecordShape;

/* Its shape lives as long as the plan. Values do not depend on that, and may live longer. */
typedef struct Type {
    TypeId id;
    int32_t modifier; /* as PostgreSQL encodes it, or NO_MODIFIER */
    /* Numeric only: the display scale that every finite value is known to have, or UNKNOWN_SCALE.
     * It is often known where there is no modifier: a product's scale is the sum of its factors'. */
    int32_t scale;
    const RecordShape *shape; /* of a record or an array's records; NULL if it is not known */
} Type;

typedef struct RecordField {
    const char *name;
    Type type;
} RecordField;

struct RecordShape {
    const RecordField *fields;
    size_t count;
};

typedef struct TimeZone TimeZone;
typedef struct Directory Directory;     /* see directory.h */
typedef struct SessionView SessionView; /* for the session's own functions */

/* The two halves of the setting DateStyle, and IntervalStyle. Zero is the default of each. */
typedef enum DateStyle {
    DATE_STYLE_ISO,
    DATE_STYLE_SQL,
    DATE_STYLE_POSTGRES,
    DATE_STYLE_GERMAN,
} DateStyle;

typedef enum DateOrder {
    DATE_ORDER_MDY,
    DATE_ORDER_DMY,
    DATE_ORDER_YMD,
} DateOrder;

typedef enum IntervalStyle {
    INTERVAL_STYLE_POSTGRES,
    INTERVAL_STYLE_POSTGRES_VERBOSE,
    INTERVAL_STYLE_SQL_STANDARD,
    INTERVAL_STYLE_ISO_8601,
} IntervalStyle;

/* What a session contributes to the meaning of values and functions. Fixed for a statement. */
typedef struct Environment {
    const TimeZone *time_zone; /* NULL is UTC */
    int64_t transaction_start; /* both as timestamptz values */
    int64_t statement_start;
    int extra_float_digits;
    DateStyle date_style;
    DateOrder date_order;
    IntervalStyle interval_style;
    bool escapes_bytea; /* bytea_output = escape */
    const char *user;
    const char *catalog;
    const char *schema;
    StringList search_path;       /* the schemas of that setting that exist, each once, "$user" resolved */
    const char *temporary_schema; /* NULL until the session has one */
    Directory *directory;         /* both NULL outside a session */
    SessionView *session;
} Environment;

/* Readers copy what they keep into `arena`. Text given to one is valid UTF-8, not terminated.
 * They apply no modifier; value_read_text and value_read_binary do. */
typedef bool ValueReader(const char *bytes, size_t length, const Environment *environment, Arena *arena,
                         Value *value, Error *error);
typedef void ValueWriter(const Value *value, const Environment *environment, Buffer *output);

typedef struct TypeInfo {
    const char *name;     /* "int4" */
    const char *sql_name; /* "integer" */
    uint32_t oid;
    int16_t length;    /* as in pg_type: -1 when it varies */
    char category;     /* as in pg_type: 'A', 'B', 'N', 'S', 'D', 'T', 'I', 'U', 'P', 'Z' or 'X' */
    bool is_preferred; /* within its category */
    bool lacks_order;  /* it has no equality either; read it through type_has_order */
    Layout layout;     /* the full width; a vector of integers may be narrower */

    /* None of these is given a null. */
    MUST_USE ValueReader *read_text;
    MUST_USE ValueReader *read_binary;
    ValueWriter *write_text;
    ValueWriter *write_binary;

    /* Both NULL if the type takes no modifier. The first encodes the numbers in "numeric(15, 2)". */
    MUST_USE bool (*make_modifier)(const int32_t *numbers, size_t count, int32_t *modifier, Error *error);
    MUST_USE bool (*apply_modifier)(Value *value, int32_t modifier, bool is_explicit, Arena *arena,
                                    Error *error);
    /* In place of read_text, where the modifier changes what text means, as in "interval '90' day". */
    MUST_USE bool (*read_text_for_modifier)(const char *text, size_t length, int32_t modifier,
                                            const Environment *environment, Value *value, Error *error);

    /* Comparison, hashing and sorting are all one function: it maps a value to a key, an integer or
     * a byte string, whose plain order and equality are the type's. So -0 and 0 have one key, and
     * so have 1.5 and 1.50, or '1 mon' and '30 days'. NULL where a value is its own key. */
    Value (*key)(const Value *value, Arena *arena);
    Layout key_layout; /* read only if there is a `key` */
    /* May be NULL. For a type whose keys are long strings: their order if the start of the values
     * settles it, and 0 if the keys must be made. */
    int (*early_order)(const Value *left, const Value *right, Arena *scratch);
} TypeInfo;

const TypeInfo *type_info(TypeId id);
/* Both give TYPE_NONE when there is no such type. The name is the one in pg_type. */
TypeId type_find_by_name(const char *name);
TypeId type_find_by_oid(uint32_t oid);

static inline Type type_plain(TypeId id) {
    return (Type){.id = id, .modifier = NO_MODIFIER, .scale = UNKNOWN_SCALE};
}

/* Also works out the scale that a numeric's modifier implies. */
Type type_with_modifier(TypeId id, int32_t modifier);
Type type_numeric(int precision, int scale);
/* varchar(length) or character(length). */
Type type_with_length(TypeId id, int length);
/* The declared precision of a numeric or length of a string type; 0 if there is none. */
int type_declared_size(Type type);
/* In everything, the shape included. */
bool type_equal(Type left, Type right);
/* As format_type prints it: "character varying(25)". */
const char *type_format(Type type, Arena *arena);

static inline bool type_is_integer(TypeId id) {
    return id == TYPE_SMALLINT || id == TYPE_INTEGER || id == TYPE_BIGINT;
}

static inline bool type_is_string(TypeId id) {
    return id == TYPE_TEXT || id == TYPE_VARCHAR || id == TYPE_CHARACTER || id == TYPE_NAME;
}

/* regclass and its like: an oid that is read and written as an object's name. */
static inline bool type_is_oid_alias(TypeId id) {
    return id >= TYPE_REGCLASS && id <= TYPE_REGROLE;
}

static inline bool type_has_array(TypeId id) {
    return id >= TYPE_BOOLEAN && id < TYPE_FIRST_ARRAY;
}

static inline bool type_is_array(TypeId id) {
    return id >= TYPE_FIRST_ARRAY && id < TYPE_COUNT;
}

static inline bool type_is_polymorphic(TypeId id) {
    return id > TYPE_ANY;
}

/* TYPE_NONE if it is not an array. */
static inline TypeId type_element_id(TypeId id) {
    return type_is_array(id) ? (TypeId)(id - (TYPE_FIRST_ARRAY - TYPE_BOOLEAN)) : TYPE_NONE;
}

/* Both keep the modifier and the shape. An array of arrays has their type, and one of a type
 * without arrays is of text. */
Type type_array_of(Type element);
Type type_element_of(Type array);
/* Whether values can be compared, grouped and sorted: not json, nor what is known to hold json. */
bool type_has_order(Type type);

/* These check that text is UTF-8, and apply the type's modifier as an assignment would. */
MUST_USE bool value_read_text(Type type, const char *text, size_t length, const Environment *environment,
                              Arena *arena, Value *value, Error *error);
MUST_USE bool value_read_binary(Type type, const char *bytes, size_t length, const Environment *environment,
                                Arena *arena, Value *value, Error *error);
/* A terminated string; `value` is not null. */
const char *value_format(TypeId id, const Value *value, const Environment *environment, Arena *arena);
/* In the type's order: negative, zero or positive. Neither value is null. */
int value_compare(TypeId id, const Value *left, const Value *right, Arena *scratch);
/* The value with its bytes, if it has any, copied into `arena`. */
Value value_copy(TypeId id, const Value *value, Arena *arena);
