/* function.h: the scalar functions, operators and casts. Each overload is one row that names a
 * kernel, which computes a whole vector of results. The rows are constant data. */
#pragma once

#include "base/array.h"
#include "base/budget.h"
#include "engine/vector/vector.h"

enum {
    FUNCTION_MAXIMUM_ARGUMENTS = 8
};

/* The release whose behaviour Headgate has, and which it tells clients that it is. */
#define POSTGRESQL_VERSION "15.0"

typedef struct Function Function;

typedef struct Call {
    const Function *function;
    /* Flat or constant, never dictionaries, and in any of their type's layouts. */
    const Vector *arguments;
    size_t argument_count;
    Type result_type;
    Selection live; /* never empty; a kernel that can fail must not look at other rows */
    const Environment *environment;
    Arena *scratch; /* for the result; take a string of unbounded size from `budget` into it */
    Budget *budget;
    /* For work that serves many batches, such as a compiled pattern. Private to this place in the
     * plan and this thread, NULL at first, and allocated in `state_arena`. */
    void **state;
    Arena *state_arena;
} Call;

/* The result may have any form and may share memory with an argument. The engine stamps its type
 * (keeping the scale of a scaled numeric), and for a strict function adds the arguments' nulls. */
typedef bool Kernel(const Call *call, Vector *result, Error *error);

typedef enum Volatility {
    VOLATILITY_IMMUTABLE,
    VOLATILITY_STABLE, /* reads the Environment */
    VOLATILITY_VOLATILE,
} Volatility;

/* The rows that a set-returning function gives for one row of arguments. */
typedef struct RowSet {
    uint64_t count;
    void *state; /* the function's own, in the call's scratch arena */
} RowSet;

typedef struct SetColumn {
    const char *name; /* NULL ends the list */
    TypeId type;
} SetColumn;

/* The call that these get has no `arguments` or `live`. A strict function gives no rows for a null. */
typedef struct SetMethods {
    /* NULL if it gives one column, of the function's result type and with the function's name. */
    const SetColumn *columns;
    /* The arguments last as long as the set. */
    MUST_USE bool (*open)(const Call *call, const Value *arguments, RowSet *set, Error *error);
    /* Writes the set's rows from `first` on, always the next ones, to the rows of `columns` from `at` on, as
     * vector_set would. The columns are flat and in their types' full layouts. */
    MUST_USE bool (*read)(const Call *call, const RowSet *set, uint64_t first, size_t count, Vector *columns,
                          size_t at, Error *error);
} SetMethods;

/* For named arguments and defaults, as in make_interval(days => 1). */
typedef struct FunctionParameter {
    const char *name;
    const char *default_text; /* in the argument type's text form; NULL if the argument must be given */
} FunctionParameter;

struct Function {
    /* An operator goes by its symbol, and LIKE by PostgreSQL's "~~". Every cast is named "cast". */
    const char *name;
    TypeId arguments[FUNCTION_MAXIMUM_ARGUMENTS]; /* up to the first TYPE_NONE */
    TypeId result;
    bool is_variadic;   /* the last argument may repeat */
    bool accepts_nulls; /* otherwise strict: the engine leaves rows with a null out of the selection */
    bool never_fails;   /* read it through function_can_fail */
    /* It asks the Environment's Directory about the objects of catalogs, so the binder loads those. */
    bool reads_directory;
    bool uses_settings;      /* it reads the session's, or if it is volatile changes them */
    bool acts_as_session;    /* what it does, it does in the name of whoever runs the statement */
    bool takes_dictionaries; /* its kernel gets its arguments in any form */
    bool sleeps;             /* so a query that calls it is kept off the shared workers */
    /* It is a copy of a row, for use under collation "C": only ASCII has letters, digits and cases. */
    bool knows_only_ascii;
    Volatility volatility;
    /* The scale of a numeric result, where that follows from the arguments' types; else NULL. */
    int (*result_scale)(const Type *arguments);
    /* May be NULL. Whether a numeric result has scale 0 when the first argument is this constant. */
    bool (*gives_whole_numbers)(const Value *first, Arena *scratch);
    const FunctionParameter *parameters; /* NULL, or one for each argument */
    MUST_USE Kernel *kernel;
    const SetMethods *set; /* in place of a kernel, if it returns a set */
};

typedef ARRAY(const Function *) FunctionList;

/* Every overload of a name, or for NULL every function. Comparisons are not functions: see
 * EXPRESSION_COMPARE. */
FunctionList function_find(const char *name, Arena *arena);
/* The same, and after them those among `added`, which is in order of name: see StatementContext. */
FunctionList function_find_with(FunctionList added, const char *name, Arena *arena);
/* The overload with exactly these argument types, or NULL. */
const Function *function_find_exact(const char *name, const TypeId *arguments, size_t count);
size_t function_argument_count(const Function *function);
/* A polymorphic result follows from the arguments, which have their final types. */
Type function_result_type(const Function *function, const Type *arguments);
/* If not, a call may be run on rows that a filter would have removed. The result's type matters to
 * a cast, which has to fit the value to its modifier. */
bool function_can_fail(const Function *function, Type result_type);

/* Where a cast is applied without being asked for; each context allows those before it. */
typedef enum CastContext {
    CAST_IMPLICIT,
    CAST_ASSIGNMENT,
    CAST_EXPLICIT,
} CastContext;

/* The function that turns `from` into `to`, or NULL if `context` allows none. Its kernel also
 * applies the modifier of the call's result type, as an explicit cast does, so there is a cast
 * from each type to itself. */
const Function *cast_find(TypeId from, TypeId to, CastContext context);
/* The type of a cast's result: `to`, with a numeric's scale filled in where it follows from `from`. */
Type cast_result_type(Type from, Type to);
bool function_is_cast(const Function *function);
