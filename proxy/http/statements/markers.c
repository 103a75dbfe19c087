#include "proxy/http/statements/markers.h"

#include <stdlib.h>

#include "base/map.h"
#include "engine/types/digits.h"
#include "engine/types/type_names.h"
#include "planner/parse/token.h"
#include "planner/parse/token_memory.h"

/* Types. */

/* Where Databricks means something else by a name than a query here does. A string is like a quoted literal,
 * since Databricks casts one to whatever it is compared with. */
static const struct {
    const char *name;
    TypeId id;
} own_types[] = {
    {"string", TYPE_ANY},   {"void", TYPE_ANY}, {"float", TYPE_REAL}, {"timestamp", TYPE_TIMESTAMPTZ},
    {"char", TYPE_VARCHAR}, {"null", TYPE_ANY},
};

static TypeId find_type(const char *words) {
    for (size_t at = 0; at < COUNT_OF(own_types); at++) {
        if (strcmp(own_types[at].name, words) == 0) {
            return own_types[at].id;
        }
    }
    const TypeSynonym *synonym = type_find_synonym(words);
    TypeId id = synonym != NULL ? synonym->id : type_find_by_words(words, 0);
    id = id != TYPE_NONE ? id : type_find_by_name(words);
    /* An interval's fields change what its text means. */
    bool has_fields = id == TYPE_INTERVAL && strchr(words, ' ') != NULL;
    return type_has_array(id) && id != TYPE_RECORD && !has_fields ? id : TYPE_NONE;
}

/* Words, and perhaps numbers in parentheses. */
static bool read_type_name(const char *text, Arena *arena, Buffer *words, TypeNumbers *numbers) {
    Tokens tokens = tokens_read_statement(text, 0, arena);
    size_t at = 0;
    for (TokenName word; tokens_get(&tokens, at).kind == TOKEN_WORD && tokens_read_name(&tokens, at, &word);
         at++) {
        buffer_append_format(words, "%s%s", at > 0 ? " " : "", word.text);
    }
    while (tokens_match(&tokens, at, numbers->count == 0 ? "(" : ",")) {
        Token number = tokens_get(&tokens, at + 1);
        char *end = NULL;
        long value = strtol(text + number.offset, &end, 10);
        TRY(number.kind == TOKEN_NUMBER && end == text + number.offset + number.length && value <= INT32_MAX);
        ARRAY_PUSH(arena, numbers, (int32_t)value);
        at += 2;
    }
    TRY(numbers->count == 0 || tokens_match(&tokens, at++, ")"));
    return at == tokens.list.count && tokens.end.length == 0;
}

static MUST_USE bool read_type(const NamedParameter *parameter, Arena *arena, Type *type, Error *error) {
    Buffer *words = buffer_create(arena);
    TypeNumbers numbers = {0};
    const char *name = parameter->type != NULL && *parameter->type != '\0' ? parameter->type : "string";
    TRY(tokens_reserve(name, strlen(name), arena, error));
    TypeId id = read_type_name(name, arena, words, &numbers) ? find_type(buffer_string(words)) : TYPE_NONE;
    if (id == TYPE_NONE || (id == TYPE_ANY && numbers.count > 0)) {
        error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "parameter :%s cannot be of type %s",
                  parameter->name, name);
        error_set_hint(error, "Use a type such as STRING, INT, DECIMAL(10,2), DATE or INTERVAL, or pass a "
                              "string and cast it in the statement.");
        return false;
    }
    *type = type_plain(id);
    /* A cast to a string of some length would cut the value. */
    return numbers.count == 0 || type_is_string(id) ||
           type_with_numbers(id, name, numbers.items, numbers.count, type, error);
}

/* Databricks casts a string to BINARY by taking its bytes. */
static const char *spell_value(const NamedParameter *parameter, TypeId id, Arena *arena) {
    if (id != TYPE_BYTEA || parameter->value == NULL) {
        return parameter->value;
    }
    size_t length = strlen(parameter->value);
    char *text = arena_alloc(arena, 2 * length + sizeof "\\x");
    digits_write_hex(parameter->value, length, stpcpy(text, "\\x"));
    return text;
}

/* Markers. */

typedef struct Slot {
    NamedParameter parameter;
    const char *spellings[2]; /* NULL until it is used: in general, and before IS NULL */
} Slot;

typedef struct Numbering {
    Tokens tokens;
    Arena *arena;
    Map *slots;
    int open_brackets; /* square ones */
    NumberedStatement *numbered;
} Numbering;

static MUST_USE bool list_slots(Numbering *numbering, NamedParameters parameters, Error *error) {
    FOR_EACH (parameter, parameters) {
        Slot *slot = NEW(numbering->arena, Slot);
        slot->parameter = parameter;
        if (map_put(numbering->slots, parameter.name, strlen(parameter.name), slot) != NULL) {
            FAIL(error, SQLSTATE_AMBIGUOUS_PARAMETER, "parameter :%s is given twice", parameter.name);
        }
    }
    return true;
}

static bool are_joined(Token left, Token right) {
    return left.offset + left.length == right.offset;
}

/* The name after the colon at `index`, or NULL if that is no colon or has none. */
static const char *read_marker_name(const Numbering *numbering, size_t index) {
    const Tokens *tokens = &numbering->tokens;
    Token name = tokens_get(tokens, index + 1);
    TRY(tokens_match(tokens, index, ":") && are_joined(tokens_get(tokens, index), name));
    if (name.kind == TOKEN_QUOTED_NAME && tokens->text[name.offset] == '`') {
        return tokens_unquote(tokens, index + 1, numbering->arena);
    }
    return name.kind == TOKEN_WORD
               ? arena_copy_text(numbering->arena, tokens->text + name.offset, name.length)
               : NULL;
}

/* A colon also divides the bounds of a slice, as in a[1:n] and a[:n], and begins a path, as in j:name. */
static bool is_marker(const Numbering *numbering, size_t index, bool has_value) {
    const Tokens *tokens = &numbering->tokens;
    Token before = tokens_get(tokens, index - 1);
    bool follows_value = before.kind == TOKEN_NUMBER || before.kind == TOKEN_QUOTED_NAME ||
                         tokens_match(tokens, index - 1, ")") || tokens_match(tokens, index - 1, "]");
    if ((follows_value || before.kind == TOKEN_WORD) && are_joined(before, tokens_get(tokens, index))) {
        return false;
    }
    return numbering->open_brackets == 0 || (has_value && !follows_value);
}

/* What is only tested for null gets a number of its own, as that use says nothing of its type. */
static MUST_USE const char *spell_marker(Numbering *numbering, Slot *slot, size_t next, Error *error) {
    static const char *const tests[] = {"null", "not", NULL};
    const Tokens *tokens = &numbering->tokens;
    bool is_tested = tokens_match(tokens, next, "is") && tokens_match_any(tokens, next + 1, tests) &&
                     !tokens_match(tokens, next + 2, "distinct");
    const char **spelling = &slot->spellings[is_tested];
    if (*spelling != NULL) {
        return *spelling;
    }
    Arena *arena = numbering->arena;
    NumberedStatement *numbered = numbering->numbered;
    Type type;
    TRY(read_type(&slot->parameter, arena, &type, error));
    ARRAY_PUSH(arena, &numbered->types, type.id);
    ARRAY_PUSH(arena, &numbered->values, spell_value(&slot->parameter, type.id, arena));
    *spelling = type.modifier == NO_MODIFIER
                    ? arena_format(arena, "$%zu", numbered->types.count)
                    : arena_format(arena, "($%zu::%s)", numbered->types.count, type_format(type, arena));
    return *spelling;
}

static bool is_in_identifier_clause(const Tokens *tokens, size_t colon) {
    return colon >= 2 && tokens_match(tokens, colon - 2, "identifier") &&
           tokens_match(tokens, colon - 1, "(") && tokens_match(tokens, colon + 2, ")");
}

/* Every part is quoted, so the value is a name whatever it holds. Backquotes leave case as loose as it was.
 */
static MUST_USE const char *spell_identifier(const NamedParameter *parameter, Arena *arena, Error *error) {
    const char *text = parameter->value != NULL ? parameter->value : "";
    TRY(tokens_reserve(text, strlen(text), arena, error));
    Tokens parts = tokens_read_statement(text, 0, arena);
    Buffer *spelling = buffer_create(arena);
    bool is_name = parts.list.count % 2 == 1 && parts.end.length == 0;
    for (size_t at = 0; is_name && at < parts.list.count; at += 2) {
        TokenName name;
        is_name = tokens_read_name(&parts, at, &name) && (at == 0 || tokens_match(&parts, at - 1, "."));
        if (is_name) {
            buffer_append_byte(spelling, at == 0 ? ' ' : '.');
            buffer_append_quoted(spelling, name.text, strlen(name.text),
                                 tokens_is_double_quoted(&parts, at) ? '"' : '`');
        }
    }
    if (!is_name) {
        FAIL(error, SQLSTATE_INVALID_NAME, "parameter :%s of IDENTIFIER is not a name", parameter->name);
    }
    buffer_append_byte(spelling, ' ');
    return buffer_string(spelling);
}

static MUST_USE bool refuse_mixing(const Tokens *tokens, Error *error) {
    FOR_EACH (token, tokens->list) {
        if (tokens->text[token.offset] == '$' && digit_is_decimal(tokens->text[token.offset + 1])) {
            FAIL(error, SQLSTATE_SYNTAX_ERROR, "a statement with named parameters cannot have numbered ones");
        }
    }
    return true;
}

bool markers_number(const char *text, NamedParameters parameters, Arena *arena, NumberedStatement *numbered,
                    Error *error) {
    *numbered = (NumberedStatement){.text = text};
    if (strchr(text, ':') == NULL) {
        return true;
    }
    TRY(tokens_reserve(text, strlen(text), arena, error));
    Numbering numbering = {.tokens = tokens_read_statement(text, 0, arena),
                           .arena = arena,
                           .slots = map_create(arena),
                           .numbered = numbered};
    TRY(list_slots(&numbering, parameters, error));
    const Tokens *tokens = &numbering.tokens;
    Buffer *output = buffer_create(arena);
    size_t copied = 0;
    FOR_EACH (token, tokens->list) {
        numbering.open_brackets += token_is(text, token, "[") - token_is(text, token, "]");
        const char *name = read_marker_name(&numbering, token_at);
        Slot *slot = name != NULL ? map_get(numbering.slots, name, strlen(name)) : NULL;
        if (name == NULL || !is_marker(&numbering, token_at, slot != NULL)) {
            continue;
        }
        if (slot == NULL) {
            FAIL(error, SQLSTATE_UNDEFINED_PARAMETER, "no value was given for parameter :%s", name);
        }
        bool is_identifier = is_in_identifier_clause(tokens, token_at);
        const char *spelling = is_identifier ? spell_identifier(&slot->parameter, arena, error)
                                             : spell_marker(&numbering, slot, token_at + 2, error);
        TRY(spelling);
        Token first = is_identifier ? tokens_get(tokens, token_at - 2) : token;
        Token last = tokens_get(tokens, token_at + (is_identifier ? 2 : 1));
        buffer_append(output, text + copied, first.offset - copied);
        buffer_append_string(output, spelling);
        copied = last.offset + last.length;
    }
    buffer_append_string(output, text + copied);
    numbered->text = buffer_string(output);
    return numbered->types.count == 0 || refuse_mixing(tokens, error);
}
