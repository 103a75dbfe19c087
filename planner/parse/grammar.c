#include "planner/parse/grammar.h"

#include <pg_query.h>
#include <string.h>

#include "base/utf8.h"
#include "planner/parse/depth.h"

/* Parsing takes about 200 bytes of memory for each. */
enum {
    TOKEN_LIMIT = 3000000
};

/* libpg_query drops an error's code and hint, so they are recovered from its wording. */
typedef struct KnownError {
    const char *wording;
    const char *sqlstate;
    const char *hint;
} KnownError;

static const KnownError known_errors[] = {
    {"invalid byte sequence", SQLSTATE_CHARACTER_NOT_IN_REPERTOIRE, NULL},
    {"precision for type float", SQLSTATE_INVALID_PARAMETER_VALUE, NULL},
    {"frame start", SQLSTATE_WINDOWING_ERROR, NULL},
    {"frame end cannot", SQLSTATE_WINDOWING_ERROR, NULL},
    {"implemented", SQLSTATE_FEATURE_NOT_SUPPORTED, NULL},
    {"current database cannot be changed", SQLSTATE_FEATURE_NOT_SUPPORTED, "Try USE CATALOG."},
    {"LIMIT #,#", SQLSTATE_SYNTAX_ERROR, "Use separate LIMIT and OFFSET clauses."},
    {"subquery in FROM must", SQLSTATE_SYNTAX_ERROR, "For example, FROM (SELECT ...) [AS] foo."},
    {"VALUES in FROM must", SQLSTATE_SYNTAX_ERROR, "For example, FROM (VALUES ...) [AS] foo."},
};

static KnownError classify_error(const char *wording, size_t length) {
    for (size_t at = 0; at < COUNT_OF(known_errors); at++) {
        if (memmem(wording, length, known_errors[at].wording, strlen(known_errors[at].wording)) != NULL) {
            return known_errors[at];
        }
    }
    return (KnownError){.sqlstate = SQLSTATE_SYNTAX_ERROR};
}

static void report_error(const PgQueryError *cause, const Tokens *tokens, size_t offset, Error *error) {
    const char *message = cause->message;
    if (strncmp(message, "memory exhausted", strlen("memory exhausted")) == 0) {
        depth_report(error); /* it was the grammar's stack of fixed size */
        return;
    }
    const char *quotation = strstr(message, " at or near ");
    size_t wording_length = quotation != NULL ? (size_t)(quotation - message) : strlen(message);
    KnownError known = classify_error(message, wording_length);

    size_t shown_length = tokens_may_hold_secret(tokens) ? wording_length : strlen(message);
    error_set(error, known.sqlstate, "%.*s", (int)shown_length, message);
    if (known.hint != NULL) {
        error_set_hint(error, "%s", known.hint);
    }
    if (cause->cursorpos > 0) {
        size_t before = utf8_skip_characters(tokens->text + offset, tokens->end.offset - offset,
                                             (size_t)cause->cursorpos - 1);
        error->position = (int)(offset + before + 1);
    }
}

static void *allocate_in_arena(void *arena, size_t size) {
    return arena_alloc_raw(arena, size);
}

static void leave_in_arena(void *arena, void *memory) {
}

/* NULL unless the result is exactly one statement. */
static const PgQuery__Node *unpack_statement(const PgQueryProtobufParseResult *result, Arena *scratch) {
    if (result->error != NULL) {
        return NULL;
    }
    ProtobufCAllocator allocator = {allocate_in_arena, leave_in_arena, scratch};
    const PgQuery__ParseResult *tree = pg_query__parse_result__unpack(
        &allocator, result->parse_tree.len, (const uint8_t *)result->parse_tree.data);
    return tree != NULL && tree->n_stmts == 1 ? tree->stmts[0]->stmt : NULL;
}

const PgQuery__Node *grammar_parse(const Tokens *tokens, size_t first, Arena *scratch, Error *error) {
    if (tokens->list.count > TOKEN_LIMIT) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "statement has more than %d tokens", TOKEN_LIMIT);
    }
    TRY(depth_check(tokens, scratch, error));
    /* The semicolon goes along, since PostgreSQL's message for a statement cut short quotes it. */
    size_t offset = tokens_get(tokens, first).offset;
    size_t length = tokens->end.offset + tokens->end.length - offset;
    PgQueryProtobufParseResult result =
        pg_query_parse_protobuf(arena_copy_text(scratch, tokens->text + offset, length));

    const PgQuery__Node *statement = unpack_statement(&result, scratch);
    if (result.error != NULL) {
        report_error(result.error, tokens, offset, error);
    } else if (statement == NULL) {
        error_set(error, SQLSTATE_INTERNAL_ERROR, "the SQL grammar did not return one statement");
    }
    pg_query_free_protobuf_parse_result(result);
    return statement;
}

const char *grammar_read_string(const Tokens *tokens, size_t index, Arena *scratch) {
    Token token = tokens_get(tokens, index);
    assert(token.kind == TOKEN_STRING);
    PgQueryProtobufParseResult result = pg_query_parse_protobuf(
        arena_format(scratch, "SELECT %.*s", (int)token.length, tokens->text + token.offset));
    const PgQuery__Node *statement = unpack_statement(&result, scratch);
    pg_query_free_protobuf_parse_result(result);
    TRY(statement);
    return statement->select_stmt->target_list[0]->res_target->val->a_const->sval->sval;
}
