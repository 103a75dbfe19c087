/* routines.h: the rows of pg_proc, and their names. Built-in functions, aggregates and users' functions are
 * all described in the same terms. Nothing here asks a source. */
#pragma once

#include "connectors/system/directory.h"

enum {
    OID_LANGUAGE_INTERNAL = 12,
    OID_LANGUAGE_SQL = 14,
};

/* The values are the letters that pg_proc uses. */
typedef enum ArgumentMode {
    ARGUMENT_IN = 'i',
    ARGUMENT_VARIADIC = 'v',
    ARGUMENT_IN_OUT = 'b',
    ARGUMENT_OUT = 'o',
    ARGUMENT_TABLE = 't', /* a column of RETURNS TABLE */
} ArgumentMode;

typedef struct RoutineArgument {
    const char *name; /* or NULL */
    uint32_t type;
    ArgumentMode mode;
    const char *default_text; /* as SQL, or NULL */
} RoutineArgument;

typedef struct CatalogRoutine {
    uint32_t oid;
    const char *name;
    uint32_t schema;
    uint32_t owner;
    uint32_t language;
    char kind;       /* as in pg_proc */
    char volatility; /* likewise */
    bool is_strict;
    bool returns_set;
    uint32_t result;
    ARRAY(RoutineArgument) arguments; /* those that a call passes, and then those that it gives back */
    int16_t input_count;
    char aggregate_kind;  /* as in pg_aggregate, or 0 */
    int16_t direct_count; /* of an ordered-set aggregate: its arguments before ORDER BY */
    const char *source;   /* the body of a user's function, if that is a string */
    const char *sql_body; /* or if it is not */
    bool hides_body;      /* from the session's user, so that both are left out */
    const Object *object; /* of a user's function */
} CatalogRoutine;

typedef ARRAY(const CatalogRoutine *) CatalogRoutineList;

/* Whether the name is a symbol, such as "||". Those are in pg_operator instead. */
bool routine_name_is_operator(const char *name);

/* The built-in ones, which all statements share. `added` is as in StatementContext. */
typedef struct BuiltinRoutines BuiltinRoutines;
const BuiltinRoutines *builtin_routines_create(FunctionList added, Arena *arena);
const BuiltinRoutines *directory_builtin_routines(const Directory *directory);

CatalogRoutineList catalog_routines_list(Directory *directory, Arena *arena);
/* The overloads of a name in one schema. */
CatalogRoutineList catalog_routines_named(Directory *directory, const DirectorySchema *schema,
                                          const char *name, Arena *arena);
/* NULL if there is no such routine. */
const CatalogRoutine *catalog_routine_get(Directory *directory, uint32_t oid, Arena *arena);
/* Whether a call that gives no schema would find it. */
bool catalog_routine_is_visible(Directory *directory, const CatalogRoutine *routine, Arena *scratch);

/* The Directory's methods for DIRECTORY_FUNCTION and DIRECTORY_SIGNATURE. */
MUST_USE bool catalog_routine_find(Directory *directory, DirectoryKind kind, const char *name, Arena *scratch,
                                   uint32_t *oid, Error *error);
bool catalog_routine_write_name(Directory *directory, DirectoryKind kind, uint32_t oid, Buffer *output);
