/* Settles what tokens alone cannot: whether three names are a relation's or a column's, and whose a statement
 * is when both Headgate and PostgreSQL have some that begin so. */
#include "base/arena_meter.h"
#include "planner/parse/grammar.h"
#include "planner/parse/parse.h"
#include "planner/parse/route_internal.h"
#include "planner/parse/token_memory.h"

/* Names in PostgreSQL's tree. It is walked by its descriptors, so no kind of statement is missed. */

typedef struct Survey {
    const RouteContext *context;
    bool reaches_out; /* to another catalog, or by a table function */
    bool uses_alias;
    bool writes; /* or locks rows, or is any other statement than a query */
} Survey;

/* Names of more than `plain_count` parts begin with a catalog's. */
static void survey_names(Survey *survey, PgQuery__Node *const *names, size_t count, size_t plain_count) {
    if (count == plain_count + 1 && names[0]->node_case == PG_QUERY__NODE__NODE_STRING) {
        survey->reaches_out |=
            route_judge_qualifier(survey->context, names[0]->string->sval) == QUALIFIER_OTHER;
    }
}

/* The subject of a DROP, a COMMENT or a SECURITY LABEL. */
static void survey_object(Survey *survey, const PgQuery__Node *object, PgQuery__ObjectType type) {
    bool is_in_table =
        type == PG_QUERY__OBJECT_TYPE__OBJECT_COLUMN || type == PG_QUERY__OBJECT_TYPE__OBJECT_TABCONSTRAINT ||
        type == PG_QUERY__OBJECT_TYPE__OBJECT_TRIGGER || type == PG_QUERY__OBJECT_TYPE__OBJECT_RULE ||
        type == PG_QUERY__OBJECT_TYPE__OBJECT_POLICY;
    bool has_method =
        type == PG_QUERY__OBJECT_TYPE__OBJECT_OPCLASS || type == PG_QUERY__OBJECT_TYPE__OBJECT_OPFAMILY;
    if (object->node_case == PG_QUERY__NODE__NODE_LIST && !has_method) {
        survey_names(survey, object->list->items, object->list->n_items, is_in_table ? 3 : 2);
    }
}

static void survey_relation(Survey *survey, const PgQuery__RangeVar *relation) {
    Qualifier qualifier = route_judge_qualifier(survey->context, relation->catalogname);
    survey->reaches_out |= qualifier == QUALIFIER_OTHER;
    survey->uses_alias |= qualifier == QUALIFIER_ALIAS;
}

/* With its schema, the name is that of a function of the source. */
static void survey_table_functions(Survey *survey, const PgQuery__RangeFunction *range) {
    for (size_t at = 0; at < range->n_functions; at++) {
        const PgQuery__Node *call = range->functions[at]->list->items[0];
        survey->reaches_out |= call->node_case == PG_QUERY__NODE__NODE_FUNC_CALL &&
                               call->func_call->n_funcname == 1 &&
                               route_is_table_function(call->func_call->funcname[0]->string->sval);
    }
}

static bool only_reads(const PgQuery__Node *statement) {
    switch (statement->node_case) {
    case PG_QUERY__NODE__NODE_SELECT_STMT:
        return true;
    case PG_QUERY__NODE__NODE_EXPLAIN_STMT:
        return only_reads(statement->explain_stmt->query);
    case PG_QUERY__NODE__NODE_DECLARE_CURSOR_STMT:
        return only_reads(statement->declare_cursor_stmt->query);
    case PG_QUERY__NODE__NODE_PREPARE_STMT:
        return only_reads(statement->prepare_stmt->query);
    case PG_QUERY__NODE__NODE_COPY_STMT:
        return !statement->copy_stmt->is_from && statement->copy_stmt->filename[0] == '\0' &&
               (statement->copy_stmt->query == NULL || only_reads(statement->copy_stmt->query));
    default:
        return false;
    }
}

static void survey_node(Survey *survey, const PgQuery__Node *node) {
    switch (node->node_case) {
    case PG_QUERY__NODE__NODE_FUNC_CALL:
        survey_names(survey, node->func_call->funcname, node->func_call->n_funcname, 2);
        break;
    case PG_QUERY__NODE__NODE_OBJECT_WITH_ARGS:
        survey_names(survey, node->object_with_args->objname, node->object_with_args->n_objname, 2);
        break;
    case PG_QUERY__NODE__NODE_CREATE_FUNCTION_STMT:
        survey_names(survey, node->create_function_stmt->funcname, node->create_function_stmt->n_funcname, 2);
        break;
    case PG_QUERY__NODE__NODE_RANGE_FUNCTION:
        survey_table_functions(survey, node->range_function);
        break;
    case PG_QUERY__NODE__NODE_DROP_STMT:
        for (size_t at = 0; at < node->drop_stmt->n_objects; at++) {
            survey_object(survey, node->drop_stmt->objects[at], node->drop_stmt->remove_type);
        }
        break;
    case PG_QUERY__NODE__NODE_COMMENT_STMT:
        survey_object(survey, node->comment_stmt->object, node->comment_stmt->objtype);
        break;
    case PG_QUERY__NODE__NODE_SEC_LABEL_STMT:
        survey_object(survey, node->sec_label_stmt->object, node->sec_label_stmt->objtype);
        break;
    case PG_QUERY__NODE__NODE_COMMON_TABLE_EXPR:
        survey->writes |= !only_reads(node->common_table_expr->ctequery);
        break;
    default:
        break;
    }
}

static void survey_message(Survey *survey, const ProtobufCMessage *message);

static void survey_field(Survey *survey, const ProtobufCMessage *message,
                         const ProtobufCFieldDescriptor *field) {
    if (field == NULL || field->type != PROTOBUF_C_TYPE_MESSAGE || strcmp(field->name, "sql_body") == 0) {
        return;
    }
    const char *base = (const char *)message;
    const ProtobufCMessage *const *items = (const ProtobufCMessage *const *)(base + field->offset);
    if (*items == NULL) {
        return;
    }
    size_t count = 1;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        count = *(const size_t *)(base + field->quantifier_offset);
        items = (const ProtobufCMessage *const *)*items;
    }
    for (size_t at = 0; at < count; at++) {
        survey_message(survey, items[at]);
    }
}

static void survey_message(Survey *survey, const ProtobufCMessage *message) {
    const ProtobufCMessageDescriptor *type = message->descriptor;
    if (type == &pg_query__node__descriptor) {
        const PgQuery__Node *node = (const PgQuery__Node *)message;
        survey_node(survey, node);
        survey_field(survey, message, protobuf_c_message_descriptor_get_field(type, node->node_case));
        return;
    }
    if (type == &pg_query__range_var__descriptor) {
        survey_relation(survey, (const PgQuery__RangeVar *)message);
    } else if (type == &pg_query__call_stmt__descriptor) {
        const PgQuery__FuncCall *call = ((const PgQuery__CallStmt *)message)->funccall;
        survey_names(survey, call->funcname, call->n_funcname, 2);
    }
    survey->writes |=
        type == &pg_query__into_clause__descriptor || type == &pg_query__locking_clause__descriptor;
    for (size_t at = 0; at < type->n_fields; at++) {
        survey_field(survey, message, &type->fields[at]);
    }
}

static bool names_what_source_lacks(const RouteContext *context, const Tokens *tokens, Arena *scratch) {
    Rewrite source;
    Error ignored;
    const PgQuery__Node *statement = grammar_parse(tokens, "", scratch, &source, &ignored);
    TRY(statement);
    Survey survey = {.context = context, .writes = !only_reads(statement)};
    survey_message(&survey, &statement->base);
    return survey.reaches_out || (survey.uses_alias && !survey.writes);
}

/* Commands. */

/* To PostgreSQL, SHOW TABLES asks for a setting, but it has none of such a name. */
static bool is_own_opening(const Tokens *opening) {
    Arena *scratch = arena_create();
    bool is_own = tokens_match(opening, 0, "show") || grammar_judge(opening, scratch) == GRAMMATICAL_NOT;
    arena_destroy(scratch);
    return is_own;
}

const CommandForm *route_recognize_command(Routing *routing) {
    Reader reader = {.tokens = routing->window, .arena = routing->arena, .scratch = routing->arena};
    const CommandForm *form = command_recognize(&reader);
    TRY(form);
    Tokens opening = tokens_slice(routing->window, 0, reader.next);
    opening.end = (Token){.kind = TOKEN_END, .offset = (uint32_t)tokens_stop(&opening)};
    if (is_own_opening(&opening)) {
        routing->routed->is_planned = true;
        const char *gap = strstr(form->phrase, " ... ");
        routing->routed->action =
            gap != NULL ? arena_copy_text(routing->arena, form->phrase, (size_t)(gap - form->phrase))
                        : form->phrase;
    }
    return form;
}

/* Headgate reads more spellings of these than PostgreSQL 15 does, among them some of later releases. So they
 * are the source's unless they name something that it lacks. */
static bool is_shared_form(const CommandForm *form) {
    bool has_body = form->kind == COMMAND_CREATE &&
                    (form->object_kind == OBJECT_VIEW || form->object_kind == OBJECT_FUNCTION);
    return has_body || form->kind == COMMAND_MATERIALIZE || form->object_kind == OBJECT_ROLE;
}

/* For a statement whose leading words PostgreSQL has too. */
static bool is_own_command(const RouteContext *context, const Tokens *tokens, Arena *scratch) {
    Reader reader = {.tokens = tokens, .arena = scratch, .scratch = scratch};
    const CommandForm *form = command_recognize(&reader);
    TRY(form != NULL && form->read != NULL);
    Command command;
    Error ignored;
    bool is_read = command_parse(&reader, form, &command, &ignored);
    FOR_EACH (name, command.names) {
        if (name.catalog.text != NULL &&
            route_judge_qualifier(context, name.catalog.text) == QUALIFIER_OTHER) {
            return true;
        }
    }
    /* A wrong privilege ON CATALOG is best explained by Headgate. */
    bool is_about_own_kind = command.grant != NULL && object_kind_info(command.object_kind)->name_parts == 1;
    /* Nor should a faulty definition take its secret to the source. */
    is_about_own_kind |= command.object_kind == OBJECT_CREDENTIAL;
    return ((is_read && !is_shared_form(form)) || is_about_own_kind) &&
           grammar_judge(tokens, scratch) != GRAMMATICAL_WHOLLY;
}

/* A statement with too many tokens is left to the source. A want of memory shows in the route's arena. */
static bool is_for_planner(const Routing *routing, const CommandForm *form, Arena *scratch) {
    const Routed *routed = routing->routed;
    const char *text = arena_copy_text(scratch, routing->window->text + routed->offset, routed->length);
    Error ignored;
    TRY(tokens_reserve(text, routed->length, scratch, &ignored));
    Tokens tokens = tokens_read_statement(text, 0, scratch);
    return (form != NULL && is_own_command(routing->context, &tokens, scratch)) ||
           (routing->is_in_doubt && names_what_source_lacks(routing->context, &tokens, scratch));
}

bool route_settle_doubt(const Routing *routing, const CommandForm *form) {
    const Routed *routed = routing->routed;
    TRY(routed->length <= PARSE_TEXT_LIMIT_BYTES && (routing->is_in_doubt || !is_shared_form(form)));
    Arena *scratch = arena_create_beside(routing->arena);
    bool is_planned = is_for_planner(routing, form, scratch);
    arena_destroy(scratch);
    return is_planned;
}
