#include "planner/parse/grammar.h"

#include <pg_query.h>
#include <string.h>

#include "base/arena_meter.h"
#include "base/utf8.h"
#include "planner/parse/databricks.h"
#include "planner/parse/depth.h"
#include "planner/parse/synapse.h"

/* What libpg_query 15 was measured to take for a token. The tree that it hands over then takes a little over
 * half as much, once the rest has been freed. */
enum {
    CONSTANT_BYTES = 340,
    NAME_BYTES = 800,
    OPERATOR_BYTES = 300,
    BRACKET_BYTES = 100,
    FEW_TOKENS = 128, /* are not worth adding up */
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
};

static KnownError classify_error(const char *wording, size_t length) {
    for (size_t at = 0; at < COUNT_OF(known_errors); at++) {
        if (memmem(wording, length, known_errors[at].wording, strlen(known_errors[at].wording)) != NULL) {
            return known_errors[at];
        }
    }
    return (KnownError){.sqlstate = SQLSTATE_SYNTAX_ERROR};
}

static void report_error(const PgQueryError *cause, const Rewrite *source, const char *text, Error *error) {
    const char *message = cause->message;
    if (strncmp(message, "memory exhausted", strlen("memory exhausted")) == 0) {
        depth_report(error); /* it was the grammar's stack of fixed size */
        return;
    }
    const char *quotation = strstr(message, " at or near ");
    int wording_length = (int)(quotation != NULL ? (size_t)(quotation - message) : strlen(message));
    KnownError known = classify_error(message, (size_t)wording_length);

    const Tokens *tokens = source->tokens;
    size_t location = utf8_skip_characters(text, strlen(text), (size_t)GREATER(cause->cursorpos, 1) - 1);
    size_t offset = rewrite_offset(source, location);
    Token typed = tokens_get(tokens, tokens_find(tokens, offset));
    if (quotation == NULL || rewrite_find_edit(source, location) == NULL) {
        error_set(error, known.sqlstate, "%s", message);
    } else if (typed.length == 0) {
        error_set(error, known.sqlstate, "%.*s at end of input", wording_length, message);
    } else {
        error_set(error, known.sqlstate, "%.*s at or near \"%.*s\"", wording_length, message,
                  (int)typed.length, tokens->text + typed.offset);
    }
    if (known.hint != NULL) {
        error_set_hint(error, "%s", known.hint);
    }
    error->position = cause->cursorpos > 0 ? (int)offset + 1 : 0;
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

static MUST_USE const PgQuery__Node *parse_source(const Rewrite *source, Error *error) {
    const char *text = rewrite_text(source);
    PgQueryProtobufParseResult result = pg_query_parse_protobuf(text);
    const PgQuery__Node *statement = unpack_statement(&result, source->arena);
    if (result.error != NULL) {
        report_error(result.error, source, text, error);
    } else if (statement == NULL) {
        error_set(error, SQLSTATE_SYNTAX_ERROR, "expected exactly one statement");
    }
    pg_query_free_protobuf_parse_result(result);
    return statement;
}

/* `error` says why the text as it was typed is not PostgreSQL's. A rewrite that fails too may have been a
 * wrong guess, so the error that stays is that of the reading which got further. */
static MUST_USE const PgQuery__Node *parse_again(Rewrite *source, Error *error) {
    databricks_rewrite(source);
    TRY(source->edits.count > 1);
    Error second;
    const PgQuery__Node *statement = parse_source(source, &second);
    /* A subquery's missing alias is reported at its start, which may be before the true fault or after it. */
    bool is_about_alias = strstr(error->message, "in FROM must have an alias") != NULL;
    if (statement == NULL && (is_about_alias || second.position == 0 || second.position >= error->position)) {
        *error = second;
    }
    return statement;
}

static size_t estimate_token(const char *text, Token token) {
    char first = text[token.offset];
    switch (token.kind) {
    case TOKEN_NUMBER:
        return CONSTANT_BYTES;
    case TOKEN_STRING:
        return ascii_lower(first) == 'n' ? 2 * NAME_BYTES : CONSTANT_BYTES; /* N'' is a cast */
    case TOKEN_OPERATOR:
        return first == '*' ? NAME_BYTES : OPERATOR_BYTES;
    case TOKEN_PUNCTUATION:
        return first == '(' || first == '[' ? BRACKET_BYTES : 0;
    default:
        return NAME_BYTES;
    }
}

static void destroy_arena(void *arena) {
    arena_destroy(arena);
}

/* The library cannot be stopped, and ends the process if malloc fails, so its memory is reserved beforehand.
 * Gives the arena for the tree, which that covers too, and which lasts as long as `scratch`. */
static MUST_USE Arena *make_room(const Tokens *tokens, Arena *scratch, Error *error) {
    TRY(depth_check(tokens, scratch, error));
    if (tokens->list.count <= FEW_TOKENS) {
        return scratch;
    }
    size_t bytes = 0;
    FOR_EACH (token, tokens->list) {
        bytes += estimate_token(tokens->text, token);
    }
    TRY(arena_reserve(scratch, bytes, error));
    Arena *prepaid = arena_create();
    arena_add_cleanup(scratch, destroy_arena, prepaid);
    return prepaid;
}

const PgQuery__Node *grammar_parse(const Tokens *tokens, const char *prefix, Arena *scratch, Rewrite *source,
                                   Error *error) {
    Arena *room = make_room(tokens, scratch, error);
    TRY(room);
    *source = rewrite_create(tokens, prefix, room);
    if (databricks_has_backquotes(tokens) || synapse_has_openrowset(tokens)) {
        databricks_rewrite(source);
        return parse_source(source, error);
    }
    const PgQuery__Node *statement = parse_source(source, error);
    return statement == NULL && error_has_code(error, SQLSTATE_SYNTAX_ERROR) ? parse_again(source, error)
                                                                             : statement;
}

Grammatical grammar_judge(const Tokens *tokens, Arena *scratch) {
    Error error;
    Arena *room = make_room(tokens, scratch, &error);
    if (room == NULL) {
        return GRAMMATICAL_NOT;
    }
    Rewrite source = rewrite_create(tokens, "", room);
    if (parse_source(&source, &error) != NULL) {
        return GRAMMATICAL_WHOLLY;
    }
    bool wants_more =
        error_has_code(&error, SQLSTATE_SYNTAX_ERROR) && (size_t)error.position > tokens_stop(tokens);
    return wants_more ? GRAMMATICAL_SO_FAR : GRAMMATICAL_NOT;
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
