/* The statements about access tokens and login providers. */
#include "planner/parse/login.h"

#include "planner/parse/form.h"

/* Tokens. */

static MUST_USE const char *read_token_name(Reader *reader, Error *error) {
    if (reader_sees(reader, TOKEN_STRING)) {
        return reader_string(reader, error);
    }
    Name name;
    TRY(reader_name(reader, &name, error));
    return name.text;
}

static bool accept_user_clause(Reader *reader, TokenCommand *token) {
    token->names_user = reader_accept(reader, "FOR USER") || reader_accept(reader, "FOR ROLE") ||
                        reader_accept(reader, "FOR") || reader_accept(reader, "FROM");
    return token->names_user;
}

/* A string with or without INTERVAL, or a number; either may have its unit after it. */
static MUST_USE const char *read_lifetime(Reader *reader, Error *error) {
    static const char *const units[] = {"second", "seconds", "minute", "minutes", "hour",
                                        "hours",  "day",     "days",   "week",    "weeks",
                                        "month",  "months",  "year",   "years",   NULL};
    reader_accept(reader, "=");
    reader_accept(reader, "INTERVAL");
    const char *amount;
    if (reader_sees(reader, TOKEN_NUMBER)) {
        amount = reader_text_since(reader, reader->next++);
    } else {
        TRY(amount = reader_string(reader, error));
    }
    if (!tokens_match_any(reader->tokens, reader->next, units)) {
        return amount;
    }
    const char *unit = reader_text_since(reader, reader->next++);
    return arena_format(reader->arena, "%s %s", amount, unit);
}

/* Each clause may come once, in any order. */
static MUST_USE bool read_token_clause(Reader *reader, Command *command, TokenCommand *token, Error *error) {
    bool may_expire = token->lifetime == NULL && token->valid_until == NULL;
    reader_accept(reader, "WITH");
    if (!token->names_user && accept_user_clause(reader, token)) {
        return command_read_role(reader, &token->user, error);
    }
    if (may_expire && (reader_accept(reader, "VALID UNTIL") || reader_accept(reader, "EXPIRES AT"))) {
        return (token->valid_until = reader_string(reader, error)) != NULL;
    }
    if (may_expire && (reader_accept(reader, "EXPIRES IN") || reader_accept(reader, "EXPIRES AFTER") ||
                       reader_accept(reader, "VALID FOR") || reader_accept(reader, "LIFETIME"))) {
        return (token->lifetime = read_lifetime(reader, error)) != NULL;
    }
    if (command->definition.comment == NULL && reader_accept(reader, "COMMENT")) {
        reader_accept(reader, "=");
        return (command->definition.comment = reader_string(reader, error)) != NULL;
    }
    return reader_fail(reader, "FOR, COMMENT, or one of EXPIRES IN, VALID UNTIL and LIFETIME", error);
}

static MUST_USE bool read_create_token(Reader *reader, Command *command, Error *error) {
    static const char *const clauses[] = {"FOR", "WITH", "VALID", "EXPIRES", "LIFETIME", "COMMENT", NULL};
    TokenCommand *token = NEW(reader->arena, TokenCommand);
    command->token = token;
    if (!reader_sees(reader, TOKEN_END) && !tokens_match_any(reader->tokens, reader->next, clauses)) {
        TRY(token->name = read_token_name(reader, error));
    }
    while (!reader_sees(reader, TOKEN_END)) {
        TRY(read_token_clause(reader, command, token, error));
    }
    return true;
}

static MUST_USE bool read_drop_token(Reader *reader, Command *command, Error *error) {
    TokenCommand *token = NEW(reader->arena, TokenCommand);
    command->token = token;
    command->is_conditional = reader_accept(reader, "IF EXISTS");
    TRY(token->name = read_token_name(reader, error));
    return !accept_user_clause(reader, token) || command_read_role(reader, &token->user, error);
}

static MUST_USE bool read_show_tokens(Reader *reader, Command *command, Error *error) {
    TokenCommand *token = NEW(reader->arena, TokenCommand);
    command->token = token;
    return !accept_user_clause(reader, token) || command_read_role(reader, &token->user, error);
}

/* Providers. */

static MUST_USE bool read_create_provider(Reader *reader, Command *command, Error *error) {
    return command_read_subject(reader, command, error) && reader_expect(reader, "OPTIONS", error) &&
           reader_options(reader, &command->definition.options, &command->definition.references, error);
}

static MUST_USE bool read_drop_provider(Reader *reader, Command *command, Error *error) {
    command->is_conditional = reader_accept(reader, "IF EXISTS");
    return command_read_subject(reader, command, error);
}

static MUST_USE bool read_show_providers(Reader *reader, Command *command, Error *error) {
    return true;
}

const CommandForm login_forms[] = {
    {"CREATE TOKEN", COMMAND_CREATE_TOKEN, OBJECT_TOKEN, read_create_token},
    {"DROP TOKEN", COMMAND_DROP_TOKEN, OBJECT_TOKEN, read_drop_token},
    {"REVOKE TOKEN", COMMAND_DROP_TOKEN, OBJECT_TOKEN, read_drop_token},
    {"SHOW TOKENS", COMMAND_SHOW_TOKENS, OBJECT_TOKEN, read_show_tokens},

    {"CREATE LOGIN PROVIDER", COMMAND_CREATE_PROVIDER, OBJECT_PROVIDER, read_create_provider},
    {"CREATE OR REPLACE LOGIN PROVIDER", COMMAND_CREATE_PROVIDER, OBJECT_PROVIDER, read_create_provider},
    {"DROP LOGIN PROVIDER", COMMAND_DROP_PROVIDER, OBJECT_PROVIDER, read_drop_provider},
    {"SHOW LOGIN PROVIDERS", COMMAND_SHOW_PROVIDERS, OBJECT_PROVIDER, read_show_providers},
    {0},
};
