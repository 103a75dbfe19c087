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

/* The domains of information_schema stand for the types that they are made of. */
static const struct {
    const char *name;
    const char *base;
    int32_t size; /* 0 if it has none */
} domains[] = {
    {.name = "cardinal_number", .base = "int4"},
    {.name = "character_data", .base = "varchar"},
    {.name = "sql_identifier", .base = "name"},
    {.name = "time_stamp", .base = "timestamptz", .size = 2},
    {.name = "yes_or_no", .base = "varchar", .size = 3},
};

static bool convert_domain(Converter *converter, const PgQuery__TypeName *node, SyntaxType *type) {
    TRY(node->n_names == 2 && strcmp(node->names[0]->string->sval, "information_schema") == 0);
    for (size_t at = 0; at < COUNT_OF(domains); at++) {
        if (strcmp(domains[at].name, node->names[1]->string->sval) == 0) {
            type->name = domains[at].base;
            if (domains[at].size != 0) {
                ARRAY_PUSH(converter->arena, &type->modifiers, domains[at].size);
            }
            return true;
        }
    }
    return false;
}

/* Outside pg_catalog it can only be the row type of a table, which the binder looks for. */
static bool convert_type_name(Converter *converter, const PgQuery__TypeName *node, SyntaxType *type,
                              Error *error) {
    size_t count = node->n_names;
    const char *schema = count == 2 || count == 3 ? node->names[count - 2]->string->sval : BUILTIN_SCHEMA;
    if (strcmp(schema, BUILTIN_SCHEMA) != 0) {
        type->catalog = count == 3 ? convert_text(converter, node->names[0]->string->sval) : NULL;
        type->schema = convert_text(converter, schema);
        type->name = convert_text(converter, node->names[count - 1]->string->sval);
        return true;
    }
    const char *name =
        convert_builtin_name(converter, BUILTIN_TYPE, NODES(node, names), node->location, error);
    TRY(name);
    type->name = usual_name(name);
    return true;
}

bool convert_type(Converter *converter, const PgQuery__TypeName *node, SyntaxType *type, Error *error) {
    if (node->setof) {
        REFUSE(converter, "SETOF", node->location, error);
    }
    if (!convert_domain(converter, node, type)) {
        TRY(convert_type_name(converter, node, type, error));
    }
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
