#include "planner/parse/convert_copy.h"

static CopyOption convert_copy_option(Converter *converter, const PgQuery__DefElem *node) {
    CopyOption option = {.name = convert_text(converter, node->defname),
                         .position = convert_position(converter, node->location)};
    const PgQuery__Node *argument = node->arg;
    switch (argument == NULL ? PG_QUERY__NODE__NODE__NOT_SET : argument->node_case) {
    case PG_QUERY__NODE__NODE_STRING:
        option.value = arena_copy_string(converter->arena, argument->string->sval);
        break;
    case PG_QUERY__NODE__NODE_BOOLEAN:
        option.value = argument->boolean->boolval ? "true" : "false";
        break;
    case PG_QUERY__NODE__NODE_INTEGER:
        option.value = arena_format(converter->arena, "%d", argument->integer->ival);
        option.is_number = true;
        break;
    case PG_QUERY__NODE__NODE_FLOAT:
        option.value = arena_copy_string(converter->arena, argument->float_->fval);
        break;
    case PG_QUERY__NODE__NODE_A_STAR:
        option.value = "*";
        option.is_star = true;
        break;
    case PG_QUERY__NODE__NODE_LIST:
        option.columns = convert_texts(converter, NODES(argument->list, items));
        break;
    default:
        break;
    }
    return option;
}

static Name convert_optional_name(Converter *converter, const char *text, int location, size_t *part) {
    return *text == '\0' ? (Name){0} : convert_name(converter, text, location, (*part)++);
}

static QualifiedName convert_copy_table(Converter *converter, const PgQuery__RangeVar *node) {
    QualifiedName table = {0};
    size_t part = 0;
    table.catalog = convert_optional_name(converter, node->catalogname, node->location, &part);
    table.schema = convert_optional_name(converter, node->schemaname, node->location, &part);
    table.name = convert_optional_name(converter, node->relname, node->location, &part);
    return table;
}

const CopyStatement *convert_copy(Converter *converter, const PgQuery__CopyStmt *node, Error *error) {
    if (*node->filename != '\0' || node->is_program) {
        const char *feature =
            arena_format(converter->arena, "COPY %s a %s on the server", node->is_from ? "from" : "to",
                         node->is_program ? "program" : "file");
        convert_refuse(converter, feature, NO_LOCATION, error);
        error_set_hint(error, "Use COPY with STDIN or STDOUT, as psql's \\copy does.");
        return NULL;
    }
    CopyStatement *copy = NEW(converter->arena, CopyStatement);
    copy->is_from = node->is_from;
    if (node->query != NULL) {
        TRY(copy->query = convert_query(converter, node->query, error));
    } else {
        copy->table = convert_copy_table(converter, node->relation);
    }
    FOR_EACH (column, convert_texts(converter, NODES(node, attlist))) {
        ARRAY_PUSH(converter->arena, &copy->columns, (Name){.text = column});
    }
    FOR_EACH (option, NODES(node, options)) {
        ARRAY_PUSH(converter->arena, &copy->options, convert_copy_option(converter, option->def_elem));
    }
    TRY(convert_optional(converter, node->where_clause, &copy->where, error));
    return copy;
}
