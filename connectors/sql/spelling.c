/* Names, constants and patterns in a dialect. All text that a user wrote passes through here. */
#include <math.h>

#include "base/utf8.h"
#include "connectors/sql/dialect.h"
#include "engine/types/calendar.h"
#include "engine/types/numeric.h"

enum {
    /* No source rounds a decimal literal of this many characters. */
    COMMON_DECIMAL_LENGTH = 32,
    /* SQLite refuses longer patterns. */
    PATTERN_MAXIMUM_BYTES = 10000,
};

static const Environment utc = {.extra_float_digits = 1};

void dialect_write_form(const char *form, const char *subject, Buffer *output) {
    for (; *form != '\0'; form++) {
        if (*form == '$') {
            buffer_append_string(output, subject);
        } else {
            buffer_append_byte(output, *form);
        }
    }
}

const char *dialect_apply_form(const char *form, const char *subject, Arena *arena) {
    Buffer *output = buffer_create(arena);
    dialect_write_form(form, subject, output);
    return buffer_string(output);
}

/* "character" alone would mean character(1). */
const char *dialect_type_name(Type type, Arena *arena) {
    return type.id == TYPE_CHARACTER && type.modifier == NO_MODIFIER ? "bpchar" : type_format(type, arena);
}

const char *dialect_write_cast(const char *subject, Type type, Arena *arena) {
    return arena_format(arena, "CAST(%s AS %s)", subject, dialect_type_name(type, arena));
}

const char *dialect_quote_name(const Dialect *dialect, const char *name, Arena *arena) {
    Buffer *output = buffer_create(arena);
    buffer_append_quoted(output, name, strlen(name), dialect->identifier_quote);
    return buffer_string(output);
}

static const char *quote_with_escapes(const char *text, Buffer *output) {
    buffer_append_byte(output, '\'');
    for (; *text != '\0'; text++) {
        if (strchr("\\'\n\r", *text) != NULL) {
            buffer_append_byte(output, '\\');
        }
        buffer_append(output, *text == '\n' ? "n" : *text == '\r' ? "r" : text, 1);
    }
    buffer_append_byte(output, '\'');
    return buffer_string(output);
}

const char *dialect_quote_string(const Dialect *dialect, const char *text, Arena *arena) {
    Buffer *output = buffer_create(arena);
    if (dialect->backslash == BACKSLASH_ONLY_ESCAPE) {
        return quote_with_escapes(text, output);
    }
    if (dialect->backslash == BACKSLASH_PLAIN || strchr(text, '\\') == NULL) {
        buffer_append_quoted(output, text, strlen(text), '\'');
        return buffer_string(output);
    }
    bool in_hexadecimal = dialect->backslash == BACKSLASH_HEXADECIMAL;
    buffer_append_string(output, in_hexadecimal ? "_utf8mb4 x'" : "E'");
    for (; *text != '\0'; text++) {
        if (in_hexadecimal) {
            buffer_append_format(output, "%02x", (unsigned char)*text);
            continue;
        }
        if (*text == '\\' || *text == '\'') {
            buffer_append_byte(output, *text);
        }
        buffer_append_byte(output, *text);
    }
    buffer_append_byte(output, '\'');
    return buffer_string(output);
}

static bool is_plain_string(const StringView *string) {
    const char *bytes = string_data(string);
    return string->length > 0 && utf8_is_ascii(bytes, string->length) &&
           memchr(bytes, '\\', string->length) == NULL;
}

static bool is_common_value(const Dialect *dialect, TypeId type, const Value *value, Arena *arena) {
    switch (type) {
    case TYPE_REAL:
    case TYPE_DOUBLE:
        return isfinite(value->real);
    case TYPE_NUMERIC:
        return numeric_scale(&value->string) != UNKNOWN_SCALE &&
               strlen(value_format(type, value, &utc, arena)) <= (dialect->decimal_literal_length > 0
                                                                      ? dialect->decimal_literal_length
                                                                      : COMMON_DECIMAL_LENGTH);
    case TYPE_DATE:
        return value->integer >= FIRST_COMMON_DAY && value->integer <= LAST_COMMON_DAY;
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return value->integer >= FIRST_COMMON_DAY * MICROSECONDS_PER_DAY &&
               value->integer < (LAST_COMMON_DAY + 1) * MICROSECONDS_PER_DAY;
    default:
        return true;
    }
}

bool dialect_has_literal(const Dialect *dialect, const Expression *constant, Arena *arena) {
    TypeId type = constant->type.id;
    if (dialect->literals[type].form == NULL) {
        return false;
    }
    if (constant->value.is_null) {
        return true;
    }
    if (dialect->needs_plain_strings && type_info(type)->category == 'S') {
        return is_plain_string(&constant->value.string);
    }
    return dialect->has_postgres_values || is_common_value(dialect, type, &constant->value, arena);
}

/* The text of a value for a source that is not PostgreSQL. */
static const char *format_common_value(TypeId type, const Value *value, Arena *arena) {
    switch (type) {
    case TYPE_REAL:
    case TYPE_DOUBLE: {
        /* Without an exponent it would be a decimal. A real goes as the double that equals it. */
        const char *digits = value_format(TYPE_DOUBLE, value, &utc, arena);
        return strchr(digits, 'e') != NULL ? digits : arena_format(arena, "%se0", digits);
    }
    case TYPE_CHARACTER: {
        size_t length = value->string.length;
        while (length > 0 && string_data(&value->string)[length - 1] == ' ') {
            length--;
        }
        return arena_copy_text(arena, string_data(&value->string), length);
    }
    case TYPE_BYTEA:
        return value_format(type, value, &utc, arena) + strlen("\\x");
    case TYPE_TIMESTAMPTZ:
        /* The source's session is in UTC, and would ignore or refuse an offset. */
        return value_format(TYPE_TIMESTAMP, value, &utc, arena);
    default:
        return value_format(type, value, &utc, arena);
    }
}

const char *dialect_literal(const Dialect *dialect, const Expression *constant, Arena *arena) {
    TypeId type = constant->type.id;
    const Value *value = &constant->value;
    if (value->is_null) {
        return "NULL";
    }
    if (type == TYPE_BOOLEAN) {
        return value->integer ? "TRUE" : "FALSE";
    }
    const char *text = dialect->has_postgres_values ? value_format(type, value, &utc, arena)
                                                    : format_common_value(type, value, arena);
    LiteralForm literal = dialect->literals[type];
    Buffer *output = buffer_create(arena);
    dialect_write_form(literal.form, literal.is_quoted ? dialect_quote_string(dialect, text, arena) : text,
                       output);
    return buffer_string(output);
}

/* One byte that is to match only itself. */
static void append_pattern_byte(PatternSyntax syntax, char byte, Buffer *output) {
    if (syntax == PATTERN_GLOB && strchr("*?[", byte) != NULL) {
        buffer_append_format(output, "[%c]", byte);
    } else if (syntax == PATTERN_LIKE && strchr("%_!", byte) != NULL) {
        buffer_append_format(output, "!%c", byte);
    } else {
        buffer_append_byte(output, byte);
    }
}

const char *dialect_pattern(const Dialect *dialect, const StringView *pattern, Arena *arena) {
    PatternSyntax syntax = dialect->pattern_syntax;
    if (syntax == PATTERN_NONE || pattern->length > PATTERN_MAXIMUM_BYTES) {
        return NULL;
    }
    Buffer *output = buffer_create(arena);
    const char *bytes = string_data(pattern);
    for (size_t at = 0; at < pattern->length; at++) {
        if (bytes[at] == '%') {
            buffer_append_byte(output, syntax == PATTERN_GLOB ? '*' : '%');
        } else if (bytes[at] == '_') {
            buffer_append_byte(output, syntax == PATTERN_GLOB ? '?' : '_');
        } else if (bytes[at] == '\\' && ++at == pattern->length) {
            return NULL;
        } else {
            append_pattern_byte(syntax, bytes[at], output);
        }
    }
    const char *literal = dialect_quote_string(dialect, buffer_string(output), arena);
    return syntax == PATTERN_GLOB ? arena_format(arena, "GLOB %s", literal)
                                  : arena_format(arena, "LIKE %s ESCAPE '!'", literal);
}
