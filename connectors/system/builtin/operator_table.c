/* pg_operator and pg_cast. Their rows have no functions in pg_proc, since no call could name those. */
#include "connectors/system/builtin/numbering.h"
#include "connectors/system/builtin/routines.h"
#include "connectors/system/builtin/tables.h"
#include "engine/functions/kernel.h"
#include "engine/vector/comparable.h"

typedef struct CatalogOperator {
    uint32_t oid;
    const char *name;
    char kind;
    bool is_equality;
    uint32_t left, right, result;
    uint32_t commutator, negator;
} CatalogOperator;

/* Zero if the type lacks it. */
static uint32_t comparison_oid(TypeId type, Comparison comparison, uint32_t first) {
    return type_has_comparison(type, comparison) ? first + comparison : 0;
}

static void add_comparisons(SystemScan *scan, TypeId type, uint32_t *next_oid) {
    uint32_t first = *next_oid;
    *next_oid += COMPARE_GREATER_OR_EQUAL + 1;
    for (Comparison comparison = COMPARE_EQUAL; comparison <= COMPARE_GREATER_OR_EQUAL; comparison++) {
        CatalogOperator row = {
            .oid = comparison_oid(type, comparison, first),
            .name = comparison_symbol(comparison),
            .kind = 'b',
            .is_equality = comparison == COMPARE_EQUAL,
            .left = type_info(type)->oid,
            .right = type_info(type)->oid,
            .result = type_info(TYPE_BOOLEAN)->oid,
            .commutator = comparison_oid(type, comparison_mirror(comparison), first),
            .negator = comparison_oid(type, comparison_negate(comparison), first),
        };
        if (row.oid != 0) {
            SYSTEM_ADD_COPY(scan, row);
        }
    }
}

static CatalogOperator describe_operator(const Function *function, uint32_t oid) {
    bool is_prefix = function_argument_count(function) == 1;
    return (CatalogOperator){
        .oid = oid,
        .name = function->name,
        .kind = is_prefix ? 'l' : 'b',
        .left = is_prefix ? 0 : type_info(function->arguments[0])->oid,
        .right = type_info(function->arguments[is_prefix ? 0 : 1])->oid,
        .result = type_info(function->result)->oid,
    };
}

static MUST_USE bool list_operators(SystemScan *scan, Error *error) {
    uint32_t next_oid = FIRST_OPERATOR_OID;
    add_comparisons(scan, TYPE_ANYARRAY, &next_oid);
    for (TypeId type = TYPE_BOOLEAN; type < TYPE_FIRST_ARRAY; type++) {
        if (type_has_order(type_plain(type))) {
            add_comparisons(scan, type, &next_oid);
        }
    }
    FunctionList functions = function_find_with(scan->context->added_functions, NULL, scan->arena);
    FOR_EACH (function, functions) {
        if (routine_name_is_operator(function->name) && function->kernel != unsupported_kernel) {
            SYSTEM_ADD_COPY(scan, describe_operator(function, next_oid));
            next_oid++;
        }
    }
    assert(next_oid <= FIRST_METASTORE_OID);
    return true;
}

static const SystemColumn operator_columns[] = {
    {"oid", FIELD(CatalogOperator, oid)},
    {"oprname", FIELD(CatalogOperator, name)},
    {"oprnamespace", .constant = IN_PG_CATALOG},
    {"oprowner", .constant = OF_FIRST_ROLE},
    {"oprkind", FIELD(CatalogOperator, kind)},
    {"oprcanmerge", FIELD(CatalogOperator, is_equality)},
    {"oprcanhash", FIELD(CatalogOperator, is_equality)},
    {"oprleft", FIELD(CatalogOperator, left)},
    {"oprright", FIELD(CatalogOperator, right)},
    {"oprresult", FIELD(CatalogOperator, result)},
    {"oprcom", FIELD(CatalogOperator, commutator)},
    {"oprnegate", FIELD(CatalogOperator, negator)},
    {0},
};

const SystemTable operator_table = {"pg_operator", operator_columns, .list = list_operators};

typedef struct CatalogCast {
    uint32_t oid;
    uint32_t source, target;
    char context;
    char method;
} CatalogCast;

/* As in PostgreSQL, what any type has is not listed: a cast through its text form, and one to itself. */
static bool is_general(TypeId from, TypeId to) {
    if (from == to) {
        return type_info(from)->make_modifier == NULL;
    }
    return type_is_string(from) != type_is_string(to) && cast_find(from, to, CAST_IMPLICIT) == NULL;
}

static MUST_USE bool list_casts(SystemScan *scan, Error *error) {
    static const char context_letters[] = {
        [CAST_IMPLICIT] = 'i', [CAST_ASSIGNMENT] = 'a', [CAST_EXPLICIT] = 'e'};
    uint32_t next_oid = FIRST_CAST_OID;
    for (TypeId from = TYPE_BOOLEAN; from < TYPE_FIRST_ARRAY; from++) {
        for (TypeId to = TYPE_BOOLEAN; to < TYPE_FIRST_ARRAY; to++) {
            const Function *function = cast_find(from, to, CAST_EXPLICIT);
            if (function == NULL || is_general(from, to)) {
                continue;
            }
            CatalogCast row = {
                .oid = next_oid++,
                .source = type_info(from)->oid,
                .target = type_info(to)->oid,
                .context = context_letters[CONTAINER_OF(function, const Cast, function)->context],
                .method = function->kernel == cast_relabel_kernel ? 'b' : 'f',
            };
            SYSTEM_ADD_COPY(scan, row);
        }
    }
    return true;
}

static const SystemColumn cast_columns[] = {
    {"oid", FIELD(CatalogCast, oid)},           {"castsource", FIELD(CatalogCast, source)},
    {"casttarget", FIELD(CatalogCast, target)}, {"castcontext", FIELD(CatalogCast, context)},
    {"castmethod", FIELD(CatalogCast, method)}, {0},
};

const SystemTable cast_table = {"pg_cast", cast_columns, .list = list_casts};
