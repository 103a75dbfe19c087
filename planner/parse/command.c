#include "planner/parse/command.h"

#include "base/ascii.h"
#include "planner/parse/convert.h"

typedef bool CommandReader(Reader *reader, Command *command, Error *error);

struct CommandForm {
    const char *phrase;
    CommandKind kind;
    ObjectKind object_kind;
    MUST_USE CommandReader *read; /* NULL for a statement that is not built */
};

static const char *const query_openings[] = {"SELECT", "WITH", "VALUES", "TABLE", "(", NULL};

/* Reads the name of an object of `kind`, with as many of its qualifiers as are written. */
static MUST_USE bool read_qualified_name(Reader *reader, ObjectKind kind, QualifiedName *name, Error *error) {
    NameList parts = {0};
    TRY(reader_dotted_name(reader, (size_t)object_kind_info(kind)->name_parts, &parts, error));
    *name = (QualifiedName){.name = parts.items[--parts.count]};
    if (parts.count > 0 && kind != OBJECT_SCHEMA) {
        name->schema = parts.items[--parts.count];
    }
    if (parts.count > 0) {
        name->catalog = parts.items[--parts.count];
    }
    return true;
}

static MUST_USE bool read_subject(Reader *reader, Command *command, Error *error) {
    QualifiedName name;
    TRY(read_qualified_name(reader, command->object_kind, &name, error));
    ARRAY_PUSH(reader->arena, &command->names, name);
    return true;
}

static MUST_USE bool read_new_subject(Reader *reader, Command *command, Error *error) {
    command->is_conditional = !command->or_replace && reader_accept(reader, "IF NOT EXISTS");
    return read_subject(reader, command, error);
}

/* A word such as postgresql or parquet, in any case and with or without quotes. */
static MUST_USE const char *read_type(Reader *reader, Error *error) {
    Name name = {0};
    if (reader_sees(reader, TOKEN_STRING)) {
        TRY(name.text = reader_string(reader, error));
    } else {
        TRY(reader_name(reader, &name, error));
    }
    return ascii_lower_copy(name.text, reader->arena);
}

typedef enum Clause {
    CLAUSE_COMMENT = 1 << 0,
    CLAUSE_OPTIONS = 1 << 1,
    CLAUSE_LOCATION = 1 << 2,
} Clause;

/* Reads the `allowed` clauses, in any order and each at most once. */
static MUST_USE bool read_clauses(Reader *reader, unsigned allowed, CommandDefinition *definition,
                                  Error *error) {
    for (;;) {
        if ((allowed & CLAUSE_COMMENT) && reader_accept(reader, "COMMENT")) {
            allowed &= ~(unsigned)CLAUSE_COMMENT;
            TRY(definition->comment = reader_string(reader, error));
        } else if ((allowed & CLAUSE_OPTIONS) && reader_accept(reader, "OPTIONS")) {
            allowed &= ~(unsigned)CLAUSE_OPTIONS;
            TRY(reader_options(reader, &definition->options, error));
        } else if ((allowed & CLAUSE_LOCATION) && reader_accept(reader, "LOCATION")) {
            allowed &= ~(unsigned)CLAUSE_LOCATION;
            TRY(definition->location = reader_string(reader, error));
        } else {
            return true;
        }
    }
}

static MUST_USE bool read_create_connection(Reader *reader, Command *command, Error *error) {
    TRY(read_new_subject(reader, command, error));
    TRY(reader_expect(reader, "TYPE", error));
    TRY(command->definition.type = read_type(reader, error));
    return read_clauses(reader, CLAUSE_OPTIONS | CLAUSE_COMMENT, &command->definition, error);
}

static MUST_USE bool read_create_foreign_catalog(Reader *reader, Command *command, Error *error) {
    Name connection;
    TRY(read_new_subject(reader, command, error));
    TRY(reader_expect(reader, "USING CONNECTION", error));
    TRY(reader_name(reader, &connection, error));
    command->definition.connection = connection.text;
    return read_clauses(reader, CLAUSE_OPTIONS | CLAUSE_COMMENT, &command->definition, error);
}

/* A catalog or a schema. */
static MUST_USE bool read_create_container(Reader *reader, Command *command, Error *error) {
    TRY(read_new_subject(reader, command, error));
    return read_clauses(reader, CLAUSE_COMMENT, &command->definition, error);
}

/* Refuses the ways of defining a table that need Headgate to store its rows. */
static MUST_USE bool check_table_is_external(Reader *reader, Error *error) {
    if (tokens_match(reader->tokens, reader->next, "(")) {
        return reader_refuse(reader, "CREATE TABLE with a list of columns", error);
    }
    if (tokens_match(reader->tokens, reader->next, "AS")) {
        return reader_refuse(reader, "CREATE TABLE AS", error);
    }
    return true;
}

static MUST_USE bool read_create_table(Reader *reader, Command *command, Error *error) {
    CommandDefinition *definition = &command->definition;
    TRY(read_new_subject(reader, command, error));
    TRY(check_table_is_external(reader, error));
    if (tokens_match(reader->tokens, reader->next, "LOCATION")) {
        TRY(reader_refuse(reader, "CREATE TABLE without USING parquet", error));
    }
    TRY(reader_expect(reader, "USING", error));
    TRY(definition->type = read_type(reader, error));
    TRY(read_clauses(reader, CLAUSE_LOCATION | CLAUSE_OPTIONS | CLAUSE_COMMENT, definition, error));
    TRY(check_table_is_external(reader, error));
    return definition->location != NULL || reader_fail(reader, "\"LOCATION\"", error);
}

static MUST_USE bool read_column_names(Reader *reader, StringList *names, Error *error) {
    do {
        Name name;
        TRY(reader_name(reader, &name, error));
        ARRAY_PUSH(reader->arena, names, name.text);
    } while (reader_accept(reader, ","));
    return reader_expect(reader, ")", error);
}

/* The rest of the statement, which PostgreSQL's grammar reads. */
static MUST_USE bool read_view_query(Reader *reader, CommandDefinition *definition, Error *error) {
    const Tokens *tokens = reader->tokens;
    TRY(tokens_match_any(tokens, reader->next, query_openings) || reader_fail(reader, "a query", error));
    const PgQuery__Node *node = grammar_parse(tokens, reader->next, reader->scratch, error);
    TRY(node);
    Converter converter = {.tokens = tokens, .first_token = reader->next, .arena = reader->arena};
    TRY(definition->query = convert_query(&converter, node, error));

    size_t start = tokens_get(tokens, reader->next).offset;
    definition->query_text =
        arena_copy_text(reader->arena, tokens->text + start, tokens_stop(tokens) - start);
    reader->next = tokens->list.count;
    return true;
}

static MUST_USE bool read_create_view(Reader *reader, Command *command, Error *error) {
    TRY(read_new_subject(reader, command, error));
    if (reader_accept(reader, "(")) {
        TRY(read_column_names(reader, &command->definition.column_names, error));
    }
    TRY(read_clauses(reader, CLAUSE_COMMENT, &command->definition, error));
    TRY(reader_expect(reader, "AS", error));
    return read_view_query(reader, &command->definition, error);
}

static MUST_USE bool read_replace_view(Reader *reader, Command *command, Error *error) {
    command->or_replace = true;
    return read_create_view(reader, command, error);
}

static MUST_USE bool read_drop(Reader *reader, Command *command, Error *error) {
    command->is_conditional = reader_accept(reader, "IF EXISTS");
    do {
        TRY(read_subject(reader, command, error));
    } while (reader_accept(reader, ","));
    command->cascades = !reader_accept(reader, "RESTRICT") && reader_accept(reader, "CASCADE");
    return true;
}

static MUST_USE bool read_use_catalog(Reader *reader, Command *command, Error *error) {
    if (!reader_sees(reader, TOKEN_STRING)) {
        return read_subject(reader, command, error);
    }
    QualifiedName name = {.name = {.text = reader_string(reader, error), .is_quoted = true}};
    TRY(name.name.text);
    ARRAY_PUSH(reader->arena, &command->names, name);
    return true;
}

static MUST_USE bool read_listing(Reader *reader, Command *command, Error *error) {
    QualifiedName place = {0};
    bool has_place = object_kind_info(command->object_kind)->name_parts > 1;
    if (has_place && (reader_accept(reader, "FROM") || reader_accept(reader, "IN"))) {
        if (command->object_kind == OBJECT_SCHEMA) {
            TRY(reader_name(reader, &place.catalog, error));
        } else {
            TRY(read_qualified_name(reader, OBJECT_SCHEMA, &place, error));
            place = (QualifiedName){.catalog = place.catalog, .schema = place.name};
        }
    }
    ARRAY_PUSH(reader->arena, &command->names, place);
    if (reader_accept(reader, "LIKE") || reader_sees(reader, TOKEN_STRING)) {
        TRY(command->pattern = reader_string(reader, error));
    }
    return true;
}

static MUST_USE bool read_describe(Reader *reader, Command *command, Error *error) {
    static const char *const other_forms[] = {"CATALOG",  "CONNECTION", "DATABASE", "DETAIL", "EXTENDED",
                                              "FUNCTION", "HISTORY",    "QUERY",    "SCHEMA", NULL};
    reader_accept(reader, "TABLE");
    /* One of those words is the table's name unless another name follows it. */
    TokenKind following = tokens_get(reader->tokens, reader->next + 1).kind;
    bool is_other_form = tokens_match_any(reader->tokens, reader->next, other_forms) &&
                         (following == TOKEN_WORD || following == TOKEN_QUOTED_NAME);
    bool is_call = tokens_match(reader->tokens, reader->next + 1, "(");
    if (is_other_form || is_call || tokens_match_any(reader->tokens, reader->next, query_openings)) {
        return reader_refuse(reader, "DESCRIBE of anything but a table's columns", error);
    }
    return read_subject(reader, command, error);
}

/* The first match wins. */
static const CommandForm forms[] = {
    {"CREATE CONNECTION", COMMAND_CREATE, OBJECT_CONNECTION, read_create_connection},
    {"CREATE SERVER", COMMAND_CREATE, OBJECT_CONNECTION, read_create_connection},
    {"CREATE FOREIGN CATALOG", COMMAND_CREATE, OBJECT_CATALOG, read_create_foreign_catalog},
    {"CREATE CATALOG", COMMAND_CREATE, OBJECT_CATALOG, read_create_container},
    {"CREATE SCHEMA", COMMAND_CREATE, OBJECT_SCHEMA, read_create_container},
    {"CREATE TABLE", COMMAND_CREATE, OBJECT_TABLE, read_create_table},
    {"CREATE EXTERNAL TABLE", COMMAND_CREATE, OBJECT_TABLE, read_create_table},
    {"CREATE VIEW", COMMAND_CREATE, OBJECT_VIEW, read_create_view},
    {"CREATE OR REPLACE VIEW", COMMAND_CREATE, OBJECT_VIEW, read_replace_view},

    {"DROP CONNECTION", COMMAND_DROP, OBJECT_CONNECTION, read_drop},
    {"DROP SERVER", COMMAND_DROP, OBJECT_CONNECTION, read_drop},
    {"DROP FOREIGN CATALOG", COMMAND_DROP, OBJECT_CATALOG, read_drop},
    {"DROP CATALOG", COMMAND_DROP, OBJECT_CATALOG, read_drop},
    {"DROP SCHEMA", COMMAND_DROP, OBJECT_SCHEMA, read_drop},
    {"DROP TABLE", COMMAND_DROP, OBJECT_TABLE, read_drop},
    {"DROP VIEW", COMMAND_DROP, OBJECT_VIEW, read_drop},

    {"USE CATALOG", COMMAND_USE, OBJECT_CATALOG, read_use_catalog},
    {"USE SCHEMA", COMMAND_USE, OBJECT_SCHEMA, read_subject},
    {"USE DATABASE", COMMAND_USE, OBJECT_SCHEMA, read_subject},
    {"USE", COMMAND_USE, OBJECT_SCHEMA, read_subject},

    {"SHOW CONNECTIONS", COMMAND_LIST, OBJECT_CONNECTION, read_listing},
    {"SHOW SERVERS", COMMAND_LIST, OBJECT_CONNECTION, read_listing},
    {"SHOW CATALOGS", COMMAND_LIST, OBJECT_CATALOG, read_listing},
    {"SHOW SCHEMAS", COMMAND_LIST, OBJECT_SCHEMA, read_listing},
    {"SHOW DATABASES", COMMAND_LIST, OBJECT_SCHEMA, read_listing},
    {"SHOW TABLES", COMMAND_LIST, OBJECT_TABLE, read_listing},
    {"SHOW VIEWS", COMMAND_LIST, OBJECT_VIEW, read_listing},

    {"DESCRIBE", COMMAND_DESCRIBE, OBJECT_TABLE, read_describe},
    {"DESC", COMMAND_DESCRIBE, OBJECT_TABLE, read_describe},

    {.phrase = "ALTER CATALOG"},
    {.phrase = "ALTER CONNECTION"},
    {.phrase = "CREATE OR REPLACE TABLE"},
    {.phrase = "REFRESH FOREIGN"},
    {.phrase = "SHOW COLUMNS"},
    {.phrase = "SHOW CREATE TABLE"},
    {.phrase = "SHOW FUNCTIONS"},
    {.phrase = "SHOW GRANTS"},
};

const CommandForm *command_recognize(Reader *reader) {
    for (size_t at = 0; at < COUNT_OF(forms); at++) {
        if (reader_accept(reader, forms[at].phrase)) {
            return &forms[at];
        }
    }
    return NULL;
}

bool command_parse(Reader *reader, const CommandForm *form, Command *command, Error *error) {
    if (form->read == NULL) {
        reader->next = 0;
        return reader_refuse(reader, form->phrase, error);
    }
    *command = (Command){.kind = form->kind, .object_kind = form->object_kind};
    if (form->read(reader, command, error) && reader_expect_end(reader, error)) {
        return true;
    }
    /* PostgreSQL has more ways to create a schema, a table or a view, and those are no syntax errors. */
    Error ignored;
    if (form->kind == COMMAND_CREATE && error_has_code(error, SQLSTATE_SYNTAX_ERROR) &&
        grammar_parse(reader->tokens, 0, reader->scratch, &ignored) != NULL) {
        return reader_refuse(reader, arena_format(reader->scratch, "this form of %s", form->phrase), error);
    }
    return false;
}
