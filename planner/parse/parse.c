#include "planner/parse/parse.h"

#include "base/arena_meter.h"
#include "base/utf8.h"
#include "planner/parse/command.h"
#include "planner/parse/convert.h"
#include "planner/parse/query_tags.h"
#include "planner/parse/redact.h"
#include "planner/parse/synapse.h"
#include "planner/parse/table.h"
#include "planner/parse/time_travel.h"
#include "planner/parse/token_memory.h"

static void refuse_statement(Statement *statement, const Error *reason, Arena *arena) {
    statement->kind = STATEMENT_REFUSED;
    statement->refusal = arena_copy(arena, reason, sizeof *reason);
}

/* As in PostgreSQL, a statement that is malformed stops the whole text, and any other failure waits its turn.
 */
static MUST_USE bool defer_failure(const Reader *reader, Statement *statement, const Error *error) {
    TRY(!error_has_code(error, SQLSTATE_SYNTAX_ERROR) &&
        !error_has_code(error, SQLSTATE_STATEMENT_TOO_COMPLEX));
    refuse_statement(statement, error, reader->arena);
    return true;
}

static void alter_system(Statement *statement, Option setting, Arena *arena) {
    statement->kind = STATEMENT_ALTER_SYSTEM;
    statement->setting = (SettingStatement){.name = setting.key};
    if (setting.value != NULL) {
        ARRAY_PUSH(arena, &statement->setting.values, setting.value);
    }
}

static MUST_USE bool parse_own_statement(Reader *reader, const CommandForm *form, Statement *statement,
                                         Error *error) {
    statement->kind = STATEMENT_COMMAND;
    if (!command_parse(reader, form, &statement->command, error)) {
        return defer_failure(reader, statement, error);
    }
    if (statement->command.kind == COMMAND_CONFIGURE) {
        alter_system(statement, statement->command.definition.options.items[0], reader->arena);
    }
    return true;
}

static MUST_USE bool parse_table_statement(Reader *reader, Statement *statement, Error *error) {
    statement->kind = STATEMENT_WRITE;
    statement->write = table_sees_alteration(reader->tokens)
                           ? table_read_alteration(reader, error)
                           : table_read_creation(reader, &statement->parameter_count, error);
    return statement->write != NULL || defer_failure(reader, statement, error);
}

static MUST_USE bool parse_postgres_statement(Reader *reader, Statement *statement, Error *error) {
    Converter converter = {.arena = reader->arena};
    const PgQuery__Node *node = grammar_parse(reader->tokens, "", reader->scratch, &converter.source, error);
    TRY(node);
    if (!convert_statement(&converter, node, statement, error)) {
        synapse_explain_error(reader->tokens, error);
        refuse_statement(statement, error, reader->arena);
    }
    statement->parameter_count = converter.parameter_count;
    return true;
}

/* `start` is where the one before it ended. */
static void place_statement(Statement *statement, const Tokens *tokens, size_t start) {
    static const char blanks[] = " \t\n\r\f\v";
    size_t stop = tokens->end.offset;
    while (stop > tokens_stop(tokens) && strchr(blanks, tokens->text[stop - 1]) != NULL) {
        stop--;
    }
    statement->offset = tokens->list.items[0].offset;
    statement->length = tokens_stop(tokens) - statement->offset;
    statement->leading_bytes = statement->offset - start - strspn(tokens->text + start, blanks);
    statement->trailing_bytes = stop - tokens_stop(tokens);
}

static MUST_USE const Statement *parse_statement(const Tokens *tokens, size_t start, Arena *arena,
                                                 Arena *scratch, Error *error) {
    Statement *statement = NEW(arena, Statement);
    place_statement(statement, tokens, start);
    Reader reader = {.tokens = tokens, .arena = arena, .scratch = scratch};
    const CommandForm *form = time_travel_sees_description(tokens, 0) ? NULL : command_recognize(&reader);
    bool is_about_table = table_sees_creation(tokens) || (form == NULL && table_sees_alteration(tokens));
    bool is_parsed = query_tags_are_seen(tokens) ? query_tags_parse(&reader, statement, error)
                     : is_about_table            ? parse_table_statement(&reader, statement, error)
                     : form != NULL              ? parse_own_statement(&reader, form, statement, error)
                                                 : parse_postgres_statement(&reader, statement, error);
    if (!is_parsed) {
        synapse_explain_error(tokens, error);
        return NULL;
    }
    return statement;
}

/* The memory of `lists` has been reserved. */
static MUST_USE bool parse_each(const char *text, Arena *arena, Arena *scratch, Arena *lists,
                                StatementList *statements, Error *error) {
    for (size_t offset = 0; text[offset] != '\0';) {
        Tokens tokens = tokens_read_statement(text, offset, lists);
        if (tokens.list.count > 0) {
            const Statement *statement = parse_statement(&tokens, offset, arena, scratch, error);
            TRY(statement);
            ARRAY_PUSH(arena, statements, statement);
        }
        offset = tokens.end.offset + tokens.end.length;
        arena_reset(scratch);
        arena_reset(lists);
        TRY(arena_check(arena, error));
    }
    return true;
}

bool parse_check_length(size_t length, Error *error) {
    if (length > PARSE_TEXT_LIMIT_BYTES) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "SQL text is longer than the limit of %zu MB",
             PARSE_TEXT_LIMIT_BYTES / MEBIBYTE);
    }
    return true;
}

bool parse_statements(const char *text, Arena *arena, StatementList *statements, Error *error) {
    size_t length = strlen(text);
    TRY(parse_check_length(length, error) && utf8_check_text(text, length, error));
    *statements = (StatementList){0};
    Arena *reservation = arena_create_beside(arena);
    Arena *scratch = arena_create_beside(arena);
    Arena *lists = arena_create();
    bool has_room = tokens_reserve(text, length, reservation, error);
    bool parsed = has_room && parse_each(text, arena, scratch, lists, statements, error);
    arena_destroy(scratch);
    arena_destroy(lists);
    if (has_room && !parsed) {
        redact_error(text, error);
    }
    arena_destroy(reservation);
    return parsed;
}

static MUST_USE const Statement *parse_only(const char *text, StatementKind kind, Arena *arena,
                                            Error *error) {
    StatementList statements;
    TRY(parse_statements(text, arena, &statements, error));
    const Statement *only = statements.count == 1 ? statements.items[0] : NULL;
    if (only != NULL && only->kind == STATEMENT_REFUSED) {
        *error = *only->refusal;
        return NULL;
    }
    if (only == NULL || only->kind != kind) {
        FAIL(error, SQLSTATE_SYNTAX_ERROR, "expected exactly one %s",
             kind == STATEMENT_QUERY ? "query" : "command");
    }
    return only;
}

const SyntaxQuery *parse_query(const char *text, Arena *arena, Error *error) {
    const Statement *statement = parse_only(text, STATEMENT_QUERY, arena, error);
    return statement != NULL ? statement->query : NULL;
}

const SyntaxFunction *parse_function(const char *text, Arena *arena, Error *error) {
    const Statement *statement = parse_only(text, STATEMENT_COMMAND, arena, error);
    TRY(statement);
    if (statement->command.definition.function == NULL) {
        FAIL(error, SQLSTATE_SYNTAX_ERROR, "expected CREATE FUNCTION");
    }
    return statement->command.definition.function;
}
