#include "connectors/odbc/sqlite.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    NUMERIC_MAXIMUM_PRECISION = 1000
};

/* Text and blobs in an integer column sort above every number. The recheck is what reports them. */
static const ColumnForm integer_form = {.fetched = "quote($)",
                                        .nullness = "$",
                                        .equality = FIDELITY_EXACT,
                                        .order = FIDELITY_SUPERSET,
                                        .encoding = ENCODING_SQLITE_LITERAL};
/* In a database that is not in UTF-8, BINARY is another order than ours. */
static const ColumnForm recoded_text_form = {.fetched = SQLITE_TEXT_LITERAL,
                                             .nullness = "$",
                                             .equality = FIDELITY_SUPERSET,
                                             .encoding = ENCODING_SQLITE_LITERAL};
static const ColumnForm untyped_form = {
    .fetched = SQLITE_TEXT_LITERAL, .nullness = "$", .encoding = ENCODING_SQLITE_ANY_LITERAL};
static const ColumnForm other_form = {
    .fetched = "quote($)", .nullness = "$", .encoding = ENCODING_SQLITE_LITERAL};
static const ColumnForm number_form = {
    .fetched = "quote($)", .nullness = "$", .is_roughly_ordered = true, .encoding = ENCODING_SQLITE_LITERAL};
static const ColumnForm boolean_form = {.fetched = "quote($)",
                                        .nullness = "$",
                                        .is_roughly_ordered = true,
                                        .strays = "typeof($) = 'text'",
                                        .encoding = ENCODING_SQLITE_LITERAL};
/* We also read "2024-3-1", and years BC. */
static const ColumnForm moment_form = {
    .fetched = "quote($)",
    .nullness = "$",
    .is_roughly_ordered = true,
    .strays =
        "($ || ' ') NOT GLOB '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9][ T]*' OR $ GLOB '*[^0-9TZ:.+ -]*'",
    .encoding = ENCODING_SQLITE_LITERAL};

/* The first whose word is part of the declared name applies. */
static const struct {
    const char *word;
    TypeId type;
    const ColumnForm *form;
} mappings[] = {
    {.word = "INT", .type = TYPE_BIGINT, .form = &integer_form},
    {.word = "CHAR", .type = TYPE_TEXT, .form = &sqlite_text_form},
    {.word = "CLOB", .type = TYPE_TEXT, .form = &sqlite_text_form},
    {.word = "TEXT", .type = TYPE_TEXT, .form = &sqlite_text_form},
    {.word = "REAL", .type = TYPE_DOUBLE, .form = &number_form},
    {.word = "FLOA", .type = TYPE_DOUBLE, .form = &number_form},
    {.word = "DOUB", .type = TYPE_DOUBLE, .form = &number_form},
    {.word = "DECIMAL", .type = TYPE_NUMERIC, .form = &number_form},
    {.word = "NUMERIC", .type = TYPE_NUMERIC, .form = &number_form},
    {.word = "BOOL", .type = TYPE_BOOLEAN, .form = &boolean_form},
    {.word = "BLOB", .type = TYPE_BYTEA, .form = &other_form},
    {.word = "DATETIME", .type = TYPE_TIMESTAMP, .form = &moment_form},
    {.word = "TIMESTAMP", .type = TYPE_TIMESTAMP, .form = &moment_form},
    {.word = "DATE", .type = TYPE_DATE, .form = &moment_form},
    {.word = "", .type = TYPE_TEXT, .form = &untyped_form},
};

bool sqlite_list_tables(Link *link, const char *schema, Arena *arena, StringList *tables, Error *error) {
    return link_query_names(
        link, "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'",
        arena, tables, error);
}

static Type parse_numeric_type(const char *declared) {
    const char *arguments = strchr(declared, '(');
    if (arguments == NULL) {
        return type_plain(TYPE_NUMERIC);
    }
    const char *comma = strchr(arguments, ',');
    long precision = strtol(arguments + 1, NULL, 10);
    long scale = comma == NULL ? 0 : strtol(comma + 1, NULL, 10);
    bool is_valid =
        precision >= 1 && precision <= NUMERIC_MAXIMUM_PRECISION && scale >= 0 && scale <= precision;
    return is_valid ? type_numeric((int)precision, (int)scale) : type_plain(TYPE_NUMERIC);
}

static size_t find_mapping(const char *declared) {
    size_t index = 0;
    while (strcasestr(declared, mappings[index].word) == NULL) {
        index++;
    }
    return index;
}

Type sqlite_map_type(const char *declared) {
    TypeId id = mappings[find_mapping(declared)].type;
    return id == TYPE_NUMERIC ? parse_numeric_type(declared) : type_plain(id);
}

enum {
    COLUMN_NAME,
    COLUMN_DECLARED,
    COLUMN_ENCODING,
    COLUMN_IS_ROW_ID,
    COLUMN_FIELD_COUNT,
};

/* An INTEGER PRIMARY KEY that needs no index is the row's own number, and can hold nothing else. */
static const char columns_query[] =
    "SELECT c.name, c.type, e.encoding, c.pk AND upper(c.type) = 'INTEGER'"
    " AND NOT EXISTS (SELECT 1 FROM pragma_index_list(t.name) WHERE origin = 'pk')"
    " AND EXISTS (SELECT 1 FROM sqlite_master m WHERE m.name = t.name AND m.rootpage > 0)"
    " FROM (SELECT %s AS name) t, pragma_table_xinfo(t.name) c, pragma_encoding e"
    " WHERE c.hidden <> 1 ORDER BY c.cid";

static void add_column(Definition *definition, const char *const *column, bool is_utf8) {
    const ColumnForm *form = mappings[find_mapping(column[COLUMN_DECLARED])].form;
    if (strcmp(column[COLUMN_IS_ROW_ID], "1") == 0) {
        form = sqlite_dialect.computed[TYPE_BIGINT];
    } else if (form == &sqlite_text_form && !is_utf8) {
        form = &recoded_text_form;
    }
    definition_add_column(definition, column[COLUMN_NAME], sqlite_map_type(column[COLUMN_DECLARED]), form);
}

static const char *write_columns_query(const Definition *definition, Arena *arena) {
    return arena_format(arena, columns_query, dialect_quote_string(&sqlite_dialect, definition->name, arena));
}

bool sqlite_fingerprint(Link *link, Definition *definition, Arena *scratch, Error *error) {
    return link_query_bytes(link, write_columns_query(definition, scratch), COLUMN_FIELD_COUNT, scratch,
                            definition->fingerprint, error);
}

bool sqlite_describe(Link *link, Definition *definition, Arena *scratch, Error *error) {
    TextRows rows;
    TRY(link_query_text(link, write_columns_query(definition, scratch), COLUMN_FIELD_COUNT, scratch, &rows,
                        error));
    bool is_utf8 = rows.count > 0 && strcmp(rows.items[0][COLUMN_ENCODING], "UTF-8") == 0;
    Dialect *dialect = arena_copy(definition->arena, &sqlite_dialect, sizeof *dialect);
    if (!is_utf8) {
        dialect->computed[TYPE_TEXT] = dialect->computed[TYPE_VARCHAR] = NULL;
    }
    definition->dialect = dialect;
    FOR_EACH (column, rows) {
        add_column(definition, column, is_utf8);
    }
    return sqlite_statistics_add(link, definition, scratch, error);
}

static bool report_wrong_class(const char *what, Type type, Error *error) {
    FAIL(error, SQLSTATE_INVALID_TEXT_REPRESENTATION, "%s cannot be read as type %s", what,
         type_info(type.id)->sql_name);
}

static MUST_USE bool read_string(Type type, const char *literal, size_t length, Arena *arena, Value *value,
                                 Error *error) {
    char *text = arena_alloc_raw(arena, length);
    size_t text_length = 0;
    for (size_t at = 1; at + 1 < length; at += literal[at] == '\'' ? 2 : 1) {
        text[text_length++] = literal[at];
    }
    /* PostgreSQL's other spellings, such as "now", are not what anyone stored. */
    bool is_iso = text_length > 4 && isdigit((unsigned char)text[0]) && text[4] == '-';
    bool suits = type.id == TYPE_DATE || type.id == TYPE_TIMESTAMP
                     ? is_iso
                     : type_is_string(type.id) || type.id == TYPE_BOOLEAN;
    return suits ? fetch_read_text(type, text, text_length, arena, value, error)
                 : report_wrong_class("a stored string", type, error);
}

/* A double that needs more than 15 digits comes with 21, of which most are noise to a decimal. */
static MUST_USE bool read_number(Type type, const char *literal, size_t length, Arena *arena, Value *value,
                                 Error *error) {
    static const Environment shortest = {.extra_float_digits = 1};
    if (type.id != TYPE_BIGINT && memchr(literal, 'e', length) != NULL) {
        TRY(fetch_read_text(type_plain(TYPE_DOUBLE), literal, length, arena, value, error));
        literal = value_format(TYPE_DOUBLE, value, &shortest, arena);
        length = strlen(literal);
    }
    return value_read_text(type, literal, length, &shortest, arena, value, error);
}

static MUST_USE bool read_literal(const FetchColumn *column, const char *literal, size_t length, Arena *arena,
                                  Value *value, Error *error) {
    Type type = column->type;
    if (length == 0 || literal[0] == 'N') {
        *value = value_null();
        return true;
    }
    if (literal[0] == '\'') {
        return read_string(type, literal, length, arena, value, error);
    }
    if (literal[0] == 'X') {
        TRY(type.id == TYPE_BYTEA || report_wrong_class("a stored blob, or text with a NUL,", type, error));
        const char *text =
            arena_format(arena, "\\x%.*s", (int)(length - strlen("X''")), literal + strlen("X'"));
        return fetch_read_text(type, text, strlen(text), arena, value, error);
    }
    bool suits = type_info(type.id)->category == 'N' || type.id == TYPE_BOOLEAN ||
                 column->encoding == ENCODING_SQLITE_ANY_LITERAL;
    return suits ? read_number(type, literal, length, arena, value, error)
                 : report_wrong_class("a stored number", type, error);
}

/* Whether the literal is a number that reads as it is written: one that needs no rounding. */
static bool is_plain_number(Type type, const char *literal, size_t length) {
    TRY(type.id == TYPE_BIGINT || type.id == TYPE_NUMERIC);
    TRY(length > 0 && (isdigit((unsigned char)literal[0]) || literal[0] == '-'));
    const char *point = memchr(literal, '.', length);
    return point == NULL ||
           (memchr(literal, 'e', length) == NULL && literal + length - point - 1 <= type.scale);
}

bool sqlite_add_literal(const FetchColumn *column, const char *literal, size_t length, ColumnBuilder *builder,
                        size_t row, Error *error) {
    if (is_plain_number(column->type, literal, length)) {
        return builder_add_text(builder, row, literal, length, error);
    }
    if (column->type.id == TYPE_TEXT && length >= 2 && literal[0] == '\'' &&
        memchr(literal + 1, '\'', length - 2) == NULL) {
        return builder_add_text(builder, row, literal + 1, length - 2, error);
    }
    Value value;
    TRY(read_literal(column, literal, length, builder->arena, &value, error));
    builder_add_value(builder, row, &value);
    return true;
}

void sqlite_add_query_column(Definition *definition, const char *name, const char *declared) {
    /* The driver calls every computed column a varchar, though it may hold numbers. */
    Type type = sqlite_map_type(declared);
    definition_add_column(definition, name, type, type.id == TYPE_TEXT ? &untyped_form : &other_form);
}

const char *sqlite_wrap_query(const Fetch *fetch, Arena *arena) {
    Buffer *names = buffer_create(arena);
    Buffer *literals = buffer_create(arena);
    for (size_t index = 0; index < fetch->column_count; index++) {
        const char *name = arena_format(arena, "c%zu", index);
        const ColumnForm *form = fetch->columns[index].type.id == TYPE_TEXT ? &untyped_form : &other_form;
        buffer_append_format(names, "%s%s", index == 0 ? "" : ", ", name);
        buffer_append_string(literals, index == 0 ? "" : ", ");
        dialect_write_form(form->fetched, name, literals);
    }
    return arena_format(arena, "WITH headgate_query (%s) AS (%.*s\n) SELECT %s FROM headgate_query",
                        buffer_string(names), (int)strcspn(fetch->sql, ";"), fetch->sql,
                        buffer_string(literals));
}
