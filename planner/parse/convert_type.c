/* The names of types. */
#include "planner/parse/convert.h"

/* Databricks' names. PostgreSQL has no type with any of them. */
static const Option synonyms[] = {
    {"string", "text"},
    {"double", "float8"},
    {"long", "int8"},
    {"short", "int2"},
    {"tinyint", "int2"},
    {"byte", "int2"},
    {"binary", "bytea"},
    {"timestamp_ntz", "timestamp"},
    {"timestamp_ltz", "timestamptz"},
};

static const char *usual_name(const char *name) {
    for (size_t at = 0; at < COUNT_OF(synonyms); at++) {
        if (strcmp(synonyms[at].key, name) == 0) {
            return synonyms[at].value;
        }
    }
    return name;
}

bool convert_type(Converter *converter, const PgQuery__TypeName *node, SyntaxType *type, Error *error) {
    if (node->setof) {
        REFUSE(converter, "SETOF", node->location, error);
    }
    const char *name =
        convert_builtin_name(converter, BUILTIN_TYPE, NODES(node, names), node->location, error);
    TRY(name);
    type->name = usual_name(name);
    type->is_array = node->n_array_bounds > 0;
    type->position = convert_position(converter, node->location);
    FOR_EACH (modifier, NODES(node, typmods)) {
        if (modifier->node_case != PG_QUERY__NODE__NODE_A_CONST ||
            modifier->a_const->val_case != PG_QUERY__A__CONST__VAL_IVAL) {
            error_set(error, SQLSTATE_SYNTAX_ERROR, "type modifiers must be simple integer constants");
            error->position = type->position;
            return false;
        }
        ARRAY_PUSH(converter->arena, &type->modifiers, modifier->a_const->ival->ival);
    }
    return true;
}
