#include "planner/parse/routine.h"

#include "planner/parse/convert.h"

enum {
    PARAMETER_LIMIT = 100 /* PostgreSQL's */
};

/* The words that begin the clauses after the parameters. */
static const char *const clause_words[] = {
    "as",       "begin",     "called",   "comment",   "contains", "cost",     "deterministic",
    "external", "immutable", "language", "leakproof", "not",      "parallel", "reads",
    "return",   "returns",   "rows",     "security",  "set",      "stable",   "strict",
    "support",  "transform", "volatile", "window",    NULL};

/* The index of the first of `words` that comes after the next token and outside any brackets. */
static size_t find_stop(const Reader *reader, const char *const *words) {
    const Tokens *tokens = reader->tokens;
    int depth = 0;
    size_t index = reader->next;
    for (; index < tokens->list.count; index++) {
        if (depth == 0 && index > reader->next && tokens_match_any(tokens, index, words)) {
            break;
        }
        depth += tokens_match(tokens, index, "(") + tokens_match(tokens, index, "[");
        depth -= tokens_match(tokens, index, ")") + tokens_match(tokens, index, "]");
    }
    return index;
}

/* The x of a query that is only SELECT x, or NULL. */
static const Syntax *lone_expression(const SyntaxQuery *query) {
    const SyntaxSelect *select = &query->select;
    TRY(query->kind == SYNTAX_QUERY_SELECT && select->targets.count == 1);
    TRY(query->with.count == 0 && query->order_by.count == 0 && query->limit == NULL &&
        query->offset == NULL);
    TRY(select->from.count == 0 && select->where == NULL && select->having == NULL &&
        select->qualify == NULL);
    TRY(select->group_by.count == 0 && select->grouping_sets.count == 0 && select->windows.count == 0 &&
        select->distinct_on.count == 0);
    return select->targets.items[0].expression;
}

/* Reads the tokens before `stop` as the end of an expression that `prefix` makes a query of. */
static MUST_USE const Syntax *read_expression(Reader *reader, const char *prefix, size_t stop,
                                              const char *expected, Error *error) {
    Reader start = *reader;
    const SyntaxQuery *query = reader_query(reader, prefix, stop, error);
    TRY(query);
    const Syntax *expression = lone_expression(query);
    TRY((expression != NULL && query->select.targets.items[0].alias == NULL) ||
        reader_fail(&start, expected, error));
    return expression;
}

static MUST_USE bool read_type(Reader *reader, size_t stop, SyntaxType *type, Error *error) {
    static const char *const pseudo_types[] = {
        "anyelement",         "anyarray", "anynonarray", "anycompatible",
        "anycompatiblearray", "trigger",  "void",        NULL};
    Reader start = *reader;
    if (stop >= 2 && tokens_match(reader->tokens, stop - 2, "%")) {
        return reader_refuse(reader, "%TYPE", error);
    }
    const Syntax *cast = read_expression(reader, "SELECT NULL::", stop, "a type", error);
    TRY(cast);
    TRY((cast->kind == SYNTAX_CAST && cast->arguments.items[0]->kind == SYNTAX_NULL) ||
        reader_fail(&start, "a type", error));
    if (tokens_match_any(start.tokens, start.next, pseudo_types)) {
        return reader_refuse(
            &start, arena_format(reader->scratch, "the type %s in a function", cast->type.name), error);
    }
    *type = cast->type;
    type->modifiers.count = 0; /* PostgreSQL ignores them in a function's signature */
    return true;
}

static MUST_USE bool skip_comment(Reader *reader, Error *error) {
    return !reader_accept(reader, "COMMENT") || reader_string(reader, error) != NULL;
}

typedef enum Mode {
    MODE_NONE,
    MODE_IN,
    MODE_OUT,
    MODE_INOUT,
    MODE_VARIADIC,
} Mode;

static Mode read_mode(Reader *reader) {
    if (reader_accept(reader, "INOUT") || reader_accept(reader, "IN OUT")) {
        return MODE_INOUT;
    }
    if (reader_accept(reader, "IN")) {
        return MODE_IN;
    }
    if (reader_accept(reader, "OUT")) {
        return MODE_OUT;
    }
    return reader_accept(reader, "VARIADIC") ? MODE_VARIADIC : MODE_NONE;
}

/* [mode] [name] [mode] type. A type may have several words, so there is a name only if it all is no type. */
static MUST_USE bool read_declaration(Reader *reader, SyntaxParameter *parameter, Mode *mode, Error *error) {
    static const char *const stops[] = {",", ")", "=", "default", "comment", NULL};
    *mode = read_mode(reader);
    size_t stop = find_stop(reader, stops);
    Reader attempt = *reader;
    if (read_type(&attempt, stop, &parameter->type, error)) {
        *reader = attempt;
        return true;
    }
    TRY(error_has_code(error, SQLSTATE_SYNTAX_ERROR) || stop > reader->next + 1);
    Name name;
    TRY(reader_name(reader, &name, error));
    parameter->name = name.text;
    *mode = *mode != MODE_NONE ? *mode : read_mode(reader);
    return read_type(reader, stop, &parameter->type, error);
}

static MUST_USE bool read_default(Reader *reader, SyntaxParameter *parameter, Error *error) {
    static const char *const stops[] = {",", ")", "comment", NULL};
    size_t first = reader->next;
    TRY(parameter->default_value =
            read_expression(reader, "SELECT ", find_stop(reader, stops), "an expression", error));
    parameter->default_text = reader_text_since(reader, first);
    return true;
}

static MUST_USE bool report_repeated_name(const char *name, Error *error) {
    FAIL(error, SQLSTATE_INVALID_FUNCTION_DEFINITION, "parameter name \"%s\" used more than once", name);
}

static MUST_USE bool add_input(Reader *reader, SyntaxFunction *function, SyntaxParameter parameter,
                               Error *error) {
    const char *code = SQLSTATE_INVALID_FUNCTION_DEFINITION;
    if (function->parameters.count == PARAMETER_LIMIT) {
        FAIL(error, SQLSTATE_TOO_MANY_ARGUMENTS, "functions cannot have more than %d arguments",
             PARAMETER_LIMIT);
    }
    if (parameter.is_variadic && !parameter.type.is_array) {
        FAIL(error, code, "VARIADIC parameter must be an array");
    }
    FOR_EACH (earlier, function->parameters) {
        if (earlier.is_variadic) {
            FAIL(error, code, "VARIADIC parameter must be the last input parameter");
        }
        if (earlier.default_value != NULL && parameter.default_value == NULL) {
            FAIL(error, code, "input parameters after one with a default value must also have defaults");
        }
        if (earlier.name != NULL && parameter.name != NULL && strcmp(earlier.name, parameter.name) == 0) {
            return report_repeated_name(parameter.name, error);
        }
    }
    ARRAY_PUSH(reader->arena, &function->parameters, parameter);
    return true;
}

static MUST_USE bool add_output(Reader *reader, SyntaxFunction *function, SyntaxParameter parameter,
                                Error *error) {
    SyntaxColumn column = {
        .name = parameter.name, .type = parameter.type, .position = parameter.type.position};
    if (column.name == NULL) {
        column.name = arena_format(reader->arena, "column%zu", function->columns.count + 1);
    }
    FOR_EACH (earlier, function->columns) {
        TRY(strcmp(earlier.name, column.name) != 0 || report_repeated_name(column.name, error));
    }
    ARRAY_PUSH(reader->arena, &function->columns, column);
    return true;
}

static MUST_USE bool read_parameter(Reader *reader, SyntaxFunction *function, Error *error) {
    SyntaxParameter parameter = {0};
    Mode mode;
    TRY(read_declaration(reader, &parameter, &mode, error));
    parameter.is_variadic = mode == MODE_VARIADIC;
    if (reader_accept(reader, "DEFAULT") || reader_accept(reader, "=")) {
        if (mode == MODE_OUT) {
            FAIL(error, SQLSTATE_INVALID_FUNCTION_DEFINITION,
                 "only input parameters can have default values");
        }
        TRY(read_default(reader, &parameter, error));
    }
    TRY(mode == MODE_OUT || add_input(reader, function, parameter, error));
    TRY((mode != MODE_OUT && mode != MODE_INOUT) || add_output(reader, function, parameter, error));
    return skip_comment(reader, error);
}

bool routine_read_parameters(Reader *reader, SyntaxFunction *function, Error *error) {
    TRY(reader_expect(reader, "(", error));
    if (reader_accept(reader, ")")) {
        return true;
    }
    do {
        TRY(read_parameter(reader, function, error));
    } while (reader_accept(reader, ","));
    return reader_expect(reader, ")", error);
}

static MUST_USE bool read_table_columns(Reader *reader, SyntaxFunction *function, Error *error) {
    static const char *const stops[] = {",", ")", "comment", NULL};
    do {
        Name name;
        TRY(reader_name(reader, &name, error));
        SyntaxParameter column = {.name = name.text};
        TRY(read_type(reader, find_stop(reader, stops), &column.type, error));
        TRY(add_output(reader, function, column, error) && skip_comment(reader, error));
    } while (reader_accept(reader, ","));
    return reader_expect(reader, ")", error);
}

/* With OUT parameters, RETURNS can only repeat what they say. */
static MUST_USE bool check_result_fits_outputs(SyntaxType result, SyntaxColumnList outputs, Error *error) {
    SyntaxType implied = outputs.count == 1 ? outputs.items[0].type : (SyntaxType){.name = "record"};
    if (strcmp(result.name, implied.name) != 0 || result.is_array != implied.is_array) {
        FAIL(error, SQLSTATE_INVALID_FUNCTION_DEFINITION,
             "function result type must be %s because of OUT parameters", implied.name);
    }
    return true;
}

static MUST_USE bool read_result(Reader *reader, SyntaxFunction *function, Error *error) {
    if (reader_accept(reader, "TABLE")) {
        if (function->columns.count > 0) {
            FAIL(error, SQLSTATE_SYNTAX_ERROR, "OUT and INOUT arguments aren't allowed in TABLE functions");
        }
        function->returns_set = true;
        return !reader_accept(reader, "(") || read_table_columns(reader, function, error);
    }
    function->returns_set = reader_accept(reader, "SETOF");
    SyntaxType result;
    TRY(read_type(reader, find_stop(reader, clause_words), &result, error));
    if (function->columns.count > 0) {
        return check_result_fits_outputs(result, function->columns, error);
    }
    function->result = result;
    return true;
}

static const SyntaxQuery *select_alone(Arena *arena, const Syntax *expression) {
    SyntaxQuery *query = NEW(arena, SyntaxQuery);
    ARRAY_PUSH(arena, &query->select.targets,
               (SyntaxTarget){.expression = expression, .position = expression->position});
    return query;
}

/* What follows RETURN. In a scalar function, a query there is a subquery: a second row is an error. */
static MUST_USE const SyntaxQuery *read_return(Reader *reader, const SyntaxFunction *function, size_t stop,
                                               Error *error) {
    static const char *const query_words[] = {"select", "with", "values", "table", NULL};
    size_t first_word = reader->next;
    while (function->returns_set && tokens_match(reader->tokens, first_word, "(")) {
        first_word++;
    }
    if (!tokens_match_any(reader->tokens, first_word, query_words)) {
        const Syntax *expression =
            read_expression(reader, "SELECT ", stop, "an expression or a query", error);
        return expression != NULL ? select_alone(reader->arena, expression) : NULL;
    }
    Syntax *subquery = NEW(reader->arena, Syntax);
    subquery->kind = SYNTAX_SCALAR_SUBQUERY;
    subquery->position = (int)tokens_get(reader->tokens, reader->next).offset + 1;
    TRY(subquery->query = reader_query(reader, "", stop, error));
    return function->returns_set ? subquery->query : select_alone(reader->arena, subquery);
}

static MUST_USE bool refuse_statement_count(const Reader *reader, Error *error) {
    return reader_refuse(reader, "a function whose body is not exactly one query", error);
}

static MUST_USE bool read_atomic_body(Reader *reader, SyntaxFunction *function, Error *error) {
    static const char *const semicolon[] = {";", NULL};
    TRY(!tokens_match(reader->tokens, reader->next, "END") || refuse_statement_count(reader, error));
    size_t stop = find_stop(reader, semicolon);
    TRY(function->body = reader_accept(reader, "RETURN") ? read_return(reader, function, stop, error)
                                                         : reader_query(reader, "", stop, error));
    TRY(reader_expect(reader, ";", error));
    if (reader_sees(reader, TOKEN_END)) {
        return reader_expect(reader, "END", error);
    }
    return reader_accept(reader, "END") || refuse_statement_count(reader, error);
}

/* The body is parsed from a copy that is padded to lie where the string's contents do, so that errors point
 * into the statement: exactly, unless the string has escapes. */
static MUST_USE bool read_string_body(Reader *reader, SyntaxFunction *function, Error *error) {
    Token token = tokens_get(reader->tokens, reader->next);
    const char *opening = reader->tokens->text + token.offset;
    const char *body = reader_string(reader, error);
    TRY(body);
    function->string_body = body;
    size_t start =
        token.offset + 1 + (*opening == '$' ? 1 + strcspn(opening + 1, "$") : strcspn(opening, "'"));
    const char *text = arena_format(reader->scratch, "%*s%s", (int)start, "", body);

    Tokens tokens = tokens_read_statement(text, start, reader->scratch);
    Tokens rest = tokens_read_statement(text, tokens.end.offset + tokens.end.length, reader->scratch);
    Reader inner = {.tokens = &tokens, .arena = reader->arena, .scratch = reader->scratch};
    TRY((tokens.list.count > 0 && rest.list.count == 0 && rest.end.length == 0) ||
        refuse_statement_count(&inner, error));
    function->body = reader_query(&inner, "", tokens.list.count, error);
    return function->body != NULL;
}

typedef enum ClauseKind {
    CLAUSE_VOLATILITY,
    CLAUSE_STRICTNESS,
    CLAUSE_SECURITY,
    CLAUSE_PARALLEL, /* these change no result, and an inlined body has no use for them */
    CLAUSE_LEAKPROOF,
    CLAUSE_DATA_ACCESS,
    CLAUSE_COST,
    CLAUSE_ROWS,
    CLAUSE_LANGUAGE,
    CLAUSE_COMMENT,
    CLAUSE_AS,
    CLAUSE_REFUSED,
} ClauseKind;

typedef struct Clause {
    const char *phrase;
    ClauseKind kind;
    int value;
} Clause;

static const Clause clauses[] = {
    {"IMMUTABLE", CLAUSE_VOLATILITY, VOLATILITY_IMMUTABLE},
    {"DETERMINISTIC", CLAUSE_VOLATILITY, VOLATILITY_IMMUTABLE},
    {"STABLE", CLAUSE_VOLATILITY, VOLATILITY_STABLE},
    {"VOLATILE", CLAUSE_VOLATILITY, VOLATILITY_VOLATILE},
    {"NOT DETERMINISTIC", CLAUSE_VOLATILITY, VOLATILITY_VOLATILE},
    {"STRICT", CLAUSE_STRICTNESS, true},
    {"RETURNS NULL ON NULL INPUT", CLAUSE_STRICTNESS, true},
    {"CALLED ON NULL INPUT", CLAUSE_STRICTNESS, false},
    {.phrase = "SECURITY DEFINER", .kind = CLAUSE_SECURITY},
    {.phrase = "EXTERNAL SECURITY DEFINER", .kind = CLAUSE_SECURITY},
    {.phrase = "PARALLEL SAFE", .kind = CLAUSE_PARALLEL},
    {.phrase = "PARALLEL RESTRICTED", .kind = CLAUSE_PARALLEL},
    {.phrase = "PARALLEL UNSAFE", .kind = CLAUSE_PARALLEL},
    {.phrase = "LEAKPROOF", .kind = CLAUSE_LEAKPROOF},
    {.phrase = "NOT LEAKPROOF", .kind = CLAUSE_LEAKPROOF},
    {.phrase = "CONTAINS SQL", .kind = CLAUSE_DATA_ACCESS},
    {.phrase = "READS SQL DATA", .kind = CLAUSE_DATA_ACCESS},
    {.phrase = "COST", .kind = CLAUSE_COST},
    {.phrase = "ROWS", .kind = CLAUSE_ROWS},
    {.phrase = "LANGUAGE", .kind = CLAUSE_LANGUAGE},
    {.phrase = "COMMENT", .kind = CLAUSE_COMMENT},
    {.phrase = "AS", .kind = CLAUSE_AS},
    {.phrase = "SECURITY INVOKER", .kind = CLAUSE_REFUSED},
    {.phrase = "EXTERNAL SECURITY INVOKER", .kind = CLAUSE_REFUSED},
    {.phrase = "SET", .kind = CLAUSE_REFUSED},
    {.phrase = "SUPPORT", .kind = CLAUSE_REFUSED},
    {.phrase = "TRANSFORM", .kind = CLAUSE_REFUSED},
    {.phrase = "WINDOW", .kind = CLAUSE_REFUSED},
};

typedef struct Routine {
    SyntaxFunction *function;
    const char *comment;
    bool has_clause[CLAUSE_REFUSED + 1];
    Reader at_string_body; /* which cannot be parsed until its language is known */
} Routine;

static const Clause *accept_clause(Reader *reader) {
    for (size_t at = 0; at < COUNT_OF(clauses); at++) {
        if (reader_accept(reader, clauses[at].phrase)) {
            return &clauses[at];
        }
    }
    return NULL;
}

static MUST_USE bool read_language(Reader *reader, Error *error) {
    Reader start = *reader;
    const char *language = reader_word(reader, error);
    TRY(language);
    return strcmp(language, "sql") == 0 ||
           reader_refuse(&start, arena_format(reader->scratch, "a function in language %s", language), error);
}

static MUST_USE bool read_clause(Reader *reader, const Clause *clause, Routine *routine, Error *error) {
    switch (clause->kind) {
    case CLAUSE_VOLATILITY:
        routine->function->volatility = (Volatility)clause->value;
        return true;
    case CLAUSE_STRICTNESS:
        routine->function->is_strict = clause->value;
        return true;
    case CLAUSE_COST:
    case CLAUSE_ROWS:
        TRY(reader_sees(reader, TOKEN_NUMBER) || reader_fail(reader, "a number", error));
        reader->next++;
        return true;
    case CLAUSE_LANGUAGE:
        return read_language(reader, error);
    case CLAUSE_COMMENT:
        routine->comment = reader_string(reader, error);
        return routine->comment != NULL;
    case CLAUSE_AS:
        routine->at_string_body = *reader;
        TRY(reader_string(reader, error));
        return !reader_accept(reader, ",") || reader_refuse(reader, "a function in a library", error);
    case CLAUSE_REFUSED:
        reader->next--;
        return reader_refuse(reader, arena_format(reader->scratch, "%s in CREATE FUNCTION", clause->phrase),
                             error);
    default:
        return true;
    }
}

static MUST_USE bool read_clauses(Reader *reader, Routine *routine, Error *error) {
    for (const Clause *clause = accept_clause(reader); clause != NULL; clause = accept_clause(reader)) {
        if (routine->has_clause[clause->kind]) {
            FAIL(error, SQLSTATE_SYNTAX_ERROR, "conflicting or redundant options");
        }
        routine->has_clause[clause->kind] = true;
        TRY(read_clause(reader, clause, routine, error));
    }
    return true;
}

static MUST_USE bool read_body(Reader *reader, Routine *routine, Error *error) {
    SyntaxFunction *function = routine->function;
    const char *code = SQLSTATE_INVALID_FUNCTION_DEFINITION;
    size_t first = reader->next;
    if (reader_accept(reader, "RETURN")) {
        TRY(function->body = read_return(reader, function, reader->tokens->list.count, error));
    } else if (function->result.name == NULL && function->columns.count == 0 && !function->returns_set) {
        TRY(reader_sees(reader, TOKEN_END) || tokens_match(reader->tokens, reader->next, "BEGIN") ||
            reader_fail(reader, "\"RETURN\"", error));
        FAIL(error, code, "function result type must be specified");
    } else if (reader_accept(reader, "BEGIN ATOMIC")) {
        TRY(read_atomic_body(reader, function, error));
    }
    TRY(reader_expect_end(reader, error));
    if (function->body != NULL) {
        if (routine->has_clause[CLAUSE_AS]) {
            FAIL(error, code, "duplicate function body specified");
        }
        function->sql_body = reader_text_since(reader, first);
        return true;
    }
    if (!routine->has_clause[CLAUSE_LANGUAGE]) {
        FAIL(error, code, "no language specified");
    }
    if (!routine->has_clause[CLAUSE_AS]) {
        FAIL(error, code, "no function body specified");
    }
    return read_string_body(&routine->at_string_body, function, error);
}

bool routine_read(Reader *reader, const char *name, CommandDefinition *definition, Error *error) {
    SyntaxFunction *function = NEW(reader->arena, SyntaxFunction);
    *function = (SyntaxFunction){.name = name, .volatility = VOLATILITY_VOLATILE};
    TRY(routine_read_parameters(reader, function, error));
    if (!tokens_match(reader->tokens, reader->next + 1, "NULL") && reader_accept(reader, "RETURNS")) {
        TRY(read_result(reader, function, error));
    }
    Routine routine = {.function = function};
    TRY(read_clauses(reader, &routine, error) && read_body(reader, &routine, error));
    function->expression = lone_expression(function->body);
    definition->function = function;
    definition->comment = routine.comment;
    definition->text = reader_text_since(reader, 0);
    return true;
}
