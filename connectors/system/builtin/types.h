/* types.h: the rows of pg_type, and their names. They are the engine's types, the pseudo-types that only
 * pg_proc mentions, and a row type and an array of it for each relation that is not foreign. Nothing here
 * asks a source. */
#pragma once

#include "connectors/system/directory.h"

enum {
    OID_TYPE_CSTRING = 2275,
    OID_TYPE_CSTRING_ARRAY = 1263,
    OID_TYPE_INTERNAL = 2281,
};

/* The functions by which PostgreSQL reads and writes a type. Drivers find them in pg_proc, and tell arrays
 * by their names. An OID is 0 where there is no such function. */
typedef struct TypeFunctions {
    const char *prefix; /* before "in", "out", "recv", "send", "typmodin" and "typmodout" */
    uint32_t input, output, receive, send, modifier_input, modifier_output;
} TypeFunctions;

/* The letters are those of pg_type. */
typedef struct CatalogType {
    uint32_t oid;
    const char *name;
    const char *sql_name; /* NULL for a row type or its array */
    uint32_t schema;
    uint32_t owner;
    int16_t length;
    bool is_by_value;
    bool is_preferred;
    char kind;
    char category;
    char alignment;
    char storage;
    uint32_t relation;
    uint32_t element;
    uint32_t array;
    uint32_t collation;
    uint32_t operator_class; /* that of a btree index on it, or 0 */
    TypeFunctions functions;
} CatalogType;

typedef ARRAY(CatalogType) CatalogTypeList;

CatalogType catalog_type_of(TypeId id);
/* The pseudo-types that only signatures have, which type_find_by_name and type_find_by_oid do not find. */
CatalogTypeList catalog_types_without_values(Arena *arena);
/* All but the row types and their arrays. */
CatalogTypeList catalog_types_builtin(Arena *arena);
CatalogType catalog_type_of_row(const DirectoryRelation *relation);
CatalogType catalog_type_of_row_array(const DirectoryRelation *relation, Arena *arena);
/* False if there is no such type. */
bool catalog_type_get(Directory *directory, uint32_t oid, Arena *arena, CatalogType *type);
bool catalog_type_is_visible(Directory *directory, const CatalogType *type, Arena *scratch);

/* The Directory's methods for regtype. */
MUST_USE bool catalog_type_find(Directory *directory, const char *name, Arena *scratch, uint32_t *oid,
                                Error *error);
bool catalog_type_write_name(Directory *directory, uint32_t oid, Buffer *output);
