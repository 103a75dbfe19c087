#include "connectors/lake/shape_text.h"

#include <stdlib.h>
#include <strings.h>

#include "base/ascii.h"
#include "base/map.h"
#include "base/utf8.h"
#include "base/words.h"
#include "engine/types/type_names.h"

enum {
    MAXIMUM_NESTING = 100,
    MAXIMUM_NUMBER_DIGITS = 9,
    SHOWN_BYTES = 40,
};

/* The words that may follow a type's name, and so end it. N comes before a quote in T-SQL. */
#define WORDS_AFTER_TYPE "array not null comment collate n"

typedef struct Parser {
    const char *at; /* never at white space */
    int depth;
    Arena *arena;
    Error *error;
} Parser;

/* Tokens. */

static void advance(Parser *parser, size_t length) {
    parser->at += length;
    parser->at += strspn(parser->at, " \t\r\n");
}

static bool expected(const Parser *parser, const char *what) {
    int shown = (int)utf8_clip(parser->at, strlen(parser->at), SHOWN_BYTES);
    if (shown == 0) {
        error_set(parser->error, SQLSTATE_SYNTAX_ERROR, "invalid schema: expected %s at its end", what);
    } else {
        error_set(parser->error, SQLSTATE_SYNTAX_ERROR, "invalid schema: expected %s at \"%.*s\"", what,
                  shown, parser->at);
    }
    error_set_hint(parser->error, "A schema is like 'id INT, tags ARRAY<STRING>, at STRUCT<city: STRING>'.");
    return false;
}

static bool accept(Parser *parser, char symbol) {
    TRY(*parser->at == symbol);
    advance(parser, 1);
    return true;
}

static MUST_USE bool expect(Parser *parser, char symbol) {
    return accept(parser, symbol) || expected(parser, (char[]){'"', symbol, '"', '\0'});
}

static size_t word_length(const char *text) {
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '$' ||
           (unsigned char)text[length] >= 0x80) {
        length++;
    }
    return length;
}

static bool accept_word(Parser *parser, const char *word) {
    TRY(word_length(parser->at) == strlen(word) && strncasecmp(parser->at, word, strlen(word)) == 0);
    advance(parser, strlen(word));
    return true;
}

/* A closing quote that is doubled stands for itself. */
static MUST_USE const char *read_quoted(Parser *parser) {
    char closing = (char)(*parser->at == '[' ? ']' : *parser->at);
    const char *end = strchr(parser->at + 1, closing);
    while (end != NULL && end[1] == closing) {
        end = strchr(end + 2, closing);
    }
    TRY(end != NULL || expected(parser, "a quote to close the one"));
    char *text = arena_alloc(parser->arena, (size_t)(end - parser->at));
    size_t length = 0;
    for (const char *next = parser->at + 1; next < end; next += *next == closing ? 2 : 1) {
        text[length++] = *next;
    }
    advance(parser, (size_t)(end + 1 - parser->at));
    return text;
}

static MUST_USE const char *read_name(Parser *parser) {
    if (*parser->at == '"' || *parser->at == '`' || *parser->at == '[') {
        return read_quoted(parser);
    }
    size_t length = word_length(parser->at);
    TRY(length > 0 || expected(parser, "a name"));
    const char *name = arena_copy_text(parser->arena, parser->at, length);
    advance(parser, length);
    return name;
}

static MUST_USE bool read_number(Parser *parser, int32_t *number) {
    size_t sign = *parser->at == '-';
    size_t digits = strspn(parser->at + sign, "0123456789");
    TRY((digits > 0 && digits <= MAXIMUM_NUMBER_DIGITS) || expected(parser, "a number"));
    *number = (int32_t)strtol(parser->at, NULL, 10);
    advance(parser, sign + digits);
    return true;
}

/* Types. */

static MUST_USE bool read_numbers(Parser *parser, TypeNumbers *numbers) {
    if (!accept_word(parser, "max")) {
        do {
            int32_t number;
            TRY(read_number(parser, &number));
            ARRAY_PUSH(parser->arena, numbers, number);
        } while (accept(parser, ','));
    }
    return expect(parser, ')');
}

/* The numbers may come between the words, as in "timestamp(3) with time zone". */
static MUST_USE const char *read_type_words(Parser *parser, TypeNumbers *numbers) {
    Buffer *words = buffer_create(parser->arena);
    for (size_t length; (length = word_length(parser->at)) > 0 && !isdigit((unsigned char)*parser->at);) {
        const char *word =
            ascii_lower_copy(arena_copy_text(parser->arena, parser->at, length), parser->arena);
        if (words_contain(WORDS_AFTER_TYPE, word)) {
            break;
        }
        buffer_append_format(words, "%s%s", words->length > 0 ? " " : "", word);
        advance(parser, length);
        TRY(numbers->count > 0 || !accept(parser, '(') || read_numbers(parser, numbers));
    }
    TRY(words->length > 0 || expected(parser, "a type"));
    return buffer_string(words);
}

static MUST_USE bool read_scalar_type(Parser *parser, Type *type) {
    TypeNumbers numbers = {0};
    const char *words = read_type_words(parser, &numbers);
    TRY(words);
    const TypeSynonym *synonym = type_find_synonym(words);
    TypeId id = type_find_by_words(words, numbers.count > 0 ? numbers.items[0] : 0);
    if (synonym != NULL) {
        id = synonym->id;
        numbers = type_synonym_numbers(synonym, numbers, parser->arena);
    } else if (id == TYPE_NONE) {
        id = type_find_by_name(words);
    } else if (strcmp(words, "float") == 0) {
        numbers.count = 0;
    } else if (id == TYPE_CHARACTER && numbers.count == 0) {
        ARRAY_PUSH(parser->arena, &numbers, 1);
    }
    if (!type_has_array(id) || id == TYPE_RECORD) {
        FAIL(parser->error, SQLSTATE_UNDEFINED_OBJECT, "type \"%s\" does not exist", words);
    }
    return type_with_numbers(id, words, numbers.items, numbers.count, type, parser->error);
}

static Shape *read_type(Parser *parser, const char *name);
static bool read_fields(Parser *parser, Shape *shape);

static MUST_USE bool read_child(Parser *parser, Shape *container, const char *name) {
    const Shape *child = read_type(parser, name);
    TRY(child);
    ARRAY_PUSH(parser->arena, &container->children, child);
    return true;
}

/* What is between the angle brackets. */
static MUST_USE bool read_children(Parser *parser, Shape *shape) {
    switch (shape->kind) {
    case SHAPE_LIST:
        return read_child(parser, shape, "element");
    case SHAPE_MAP:
        return read_child(parser, shape, "key") && expect(parser, ',') && read_child(parser, shape, "value");
    default:
        return *parser->at == '>' || read_fields(parser, shape);
    }
}

/* As in PostgreSQL, neither the bounds nor their count are part of the type. */
static MUST_USE bool read_bounds(Parser *parser, bool *is_array) {
    *is_array = accept_word(parser, "array");
    while (accept(parser, '[')) {
        advance(parser, strspn(parser->at, "0123456789"));
        TRY(expect(parser, ']'));
        *is_array = true;
    }
    return true;
}

static Shape *read_type(Parser *parser, const char *name) {
    Shape *shape = NEW(parser->arena, Shape);
    shape->name = name;
    shape->type = type_plain(TYPE_TEXT);
    shape->kind = accept_word(parser, "array")    ? SHAPE_LIST
                  : accept_word(parser, "map")    ? SHAPE_MAP
                  : accept_word(parser, "struct") ? SHAPE_STRUCT
                  : accept_word(parser, "void")   ? SHAPE_VOID
                                                  : SHAPE_SCALAR;
    if (shape->kind == SHAPE_SCALAR) {
        TRY(read_scalar_type(parser, &shape->type));
    } else if (shape->kind != SHAPE_VOID) {
        if (++parser->depth > MAXIMUM_NESTING) {
            FAIL(parser->error, SQLSTATE_STATEMENT_TOO_COMPLEX, "a type may be nested at most %d levels deep",
                 MAXIMUM_NESTING);
        }
        TRY(expect(parser, '<') && read_children(parser, shape) && expect(parser, '>'));
        parser->depth--;
        shape->type = shape_container_type(shape->kind, shape->children);
    }
    bool is_array;
    TRY(read_bounds(parser, &is_array));
    if (!is_array) {
        return shape;
    }
    Shape *list = NEW(parser->arena, Shape);
    *list = (Shape){.kind = SHAPE_LIST, .name = name};
    shape->name = "element";
    ARRAY_PUSH(parser->arena, &list->children, shape);
    list->type = shape_container_type(SHAPE_LIST, list->children);
    return list;
}

/* Fields. */

static MUST_USE bool read_path(Parser *parser, StringList *keys) {
    const char *text = read_quoted(parser);
    TRY(text);
    Parser path = {.at = text, .arena = parser->arena, .error = parser->error};
    advance(&path, 0);
    accept_word(&path, "lax");
    bool is_valid = accept(&path, '$');
    while (is_valid && accept(&path, '.')) {
        if (keys->count == MAXIMUM_NESTING) {
            FAIL(parser->error, SQLSTATE_STATEMENT_TOO_COMPLEX, "a column path may have at most %d keys",
                 MAXIMUM_NESTING);
        }
        const char *key = read_name(&path);
        is_valid = key != NULL;
        ARRAY_PUSH(parser->arena, keys, key);
    }
    if (!is_valid || *path.at != '\0' || keys->count == 0) {
        error_set(parser->error, SQLSTATE_FEATURE_NOT_SUPPORTED, "the column path '%s' is not supported",
                  text);
        error_set_hint(parser->error, "A path is a series of keys, such as '$.address.\"zip code\"'.");
        return false;
    }
    return true;
}

/* Text is compared by its bytes, so a collation that does otherwise cannot be honoured. */
static MUST_USE bool read_collation(Parser *parser) {
    const char *name = read_name(parser);
    TRY(name);
    if (strcasestr(name, "_bin2") == NULL &&
        !words_contain("c posix default ucs_basic utf8_binary", ascii_lower_copy(name, parser->arena))) {
        error_set(parser->error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                  "collation \"%s\" is not supported for a column of a file", name);
        error_set_hint(parser->error, "Use \"C\" or Latin1_General_100_BIN2_UTF8.");
        return false;
    }
    return true;
}

/* NOT NULL is a claim about files that others write, so nothing relies on it. */
static MUST_USE bool read_attribute(Parser *parser, Shape *field) {
    if (accept_word(parser, "not")) {
        return accept_word(parser, "null") || expected(parser, "NULL");
    }
    if (accept_word(parser, "comment")) {
        return *parser->at == '\'' || *parser->at == '"' ? read_quoted(parser) != NULL
                                                         : expected(parser, "a comment in quotes");
    }
    if (accept_word(parser, "collate")) {
        return read_collation(parser);
    }
    bool may_be_placed = parser->depth == 0 && field->ordinal == 0 && field->path.count == 0;
    if (may_be_placed && (accept_word(parser, "n") || *parser->at == '\'')) {
        return *parser->at == '\'' ? read_path(parser, &field->path) : expected(parser, "a path in quotes");
    }
    if (may_be_placed && *parser->at >= '1' && *parser->at <= '9') {
        int32_t ordinal;
        TRY(read_number(parser, &ordinal));
        field->ordinal = (size_t)ordinal;
        return true;
    }
    return accept_word(parser, "null") || expected(parser, "a comma");
}

static bool read_fields(Parser *parser, Shape *shape) {
    Map *names = map_create(parser->arena);
    do {
        const char *name = read_name(parser);
        TRY(name);
        if (map_put(names, name, strlen(name), shape) != NULL) {
            FAIL(parser->error, SQLSTATE_DUPLICATE_COLUMN, "column \"%s\" specified more than once", name);
        }
        accept(parser, ':');
        Shape *field = read_type(parser, name);
        TRY(field);
        while (*parser->at != '\0' && *parser->at != ',' && *parser->at != '>') {
            TRY(read_attribute(parser, field));
        }
        ARRAY_PUSH(parser->arena, &shape->children, field);
    } while (accept(parser, ','));
    return true;
}

const Shape *shape_parse_columns(const char *text, Arena *arena, Error *error) {
    Parser parser = {.at = text, .arena = arena, .error = error};
    Shape *root = NEW(arena, Shape);
    *root = (Shape){.kind = SHAPE_STRUCT, .name = "", .type = type_plain(TYPE_JSONB)};
    advance(&parser, 0);
    TRY(read_fields(&parser, root));
    TRY(*parser.at == '\0' || expected(&parser, "a comma"));
    return root;
}
