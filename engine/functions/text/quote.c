/* quote.c: the quoting functions, and parse_ident, which undoes the quoting of names. */
#include "engine/functions/text/quote.h"

#include <ctype.h>

#include "engine/functions/text/keywords.h"
#include "engine/functions/text/text.h"

static bool is_plain_name(const StringView *name) {
    const unsigned char *text = (const unsigned char *)string_data(name);
    for (size_t at = 0; at < name->length; at++) {
        TRY(islower(text[at]) || text[at] == '_' || (at > 0 && isdigit(text[at])));
    }
    return name->length > 0 && !keyword_is_reserved(name);
}

void quote_name_write(const char *name, Buffer *output) {
    StringView view = string_view(name, strlen(name));
    if (is_plain_name(&view)) {
        buffer_append_string(output, name);
    } else {
        buffer_append_quoted(output, name, view.length, '"');
    }
}

/* Backslashes are doubled only in an escape string. */
static MUST_USE bool enclose(const Call *call, const StringView *string, char quote, bool is_escape_string,
                             StringView *result, Error *error) {
    char *start = kernel_allocate_string(call, 2 * (size_t)string->length + sizeof "E''", error);
    TRY(start);
    char *place = mempcpy(start, "E", is_escape_string);
    *place++ = quote;
    for (const char *text = string_data(string), *end = text + string->length; text < end; text++) {
        if (*text == quote || (is_escape_string && *text == '\\')) {
            *place++ = *text;
        }
        *place++ = *text;
    }
    *place++ = quote;
    *result = string_view_padded(start, (size_t)(place - start));
    return true;
}

bool quote_identifier(const Call *call, StringView name, StringView *result, Error *error) {
    *result = name;
    return is_plain_name(&name) || enclose(call, &name, '"', false, result, error);
}
DEFINE_UNARY_KERNEL(quote_identifier_kernel, quote_identifier, StringView, StringView)

bool quote_literal(const Call *call, StringView text, StringView *result, Error *error) {
    return enclose(call, &text, '\'', memchr(string_data(&text), '\\', text.length) != NULL, result, error);
}

/* Also quote_nullable, which alone is given nulls. */
static MUST_USE bool quote_literal_kernel(const Call *call, Vector *result, Error *error) {
    StringView *quoted = kernel_allocate_result(call, LAYOUT_STRING, result);
    FOR_EACH_LIVE_ROW(call->live, row, quoted[row] = string_view("NULL", 4));
    Call valid = *call;
    valid.live = vector_valid_rows(&call->arguments[0], call->live, call->scratch);
    if (valid.live.count == 0) {
        return true;
    }
    Vector texts;
    TRY(text_cast_argument(&valid, 0, &texts, error));
    FOR_EACH_LIVE_ROW(valid.live, row,
                      TRY(quote_literal(call, *vector_string(&texts, row), &quoted[row], error)));
    return true;
}

typedef struct NameReader {
    const StringView *whole;
    const char *next;
    const char *end;
    char *output; /* where the next name goes */
} NameReader;

static MUST_USE bool reject_name(const NameReader *reader, const char *detail, Error *error) {
    error_set(error, SQLSTATE_INVALID_PARAMETER_VALUE, "string is not a valid identifier: \"%.*s\"",
              (int)reader->whole->length, string_data(reader->whole));
    error_set_detail(error, "%s", detail);
    return false;
}

/* Zero at the end. */
static unsigned char peek(const NameReader *reader) {
    return reader->next < reader->end ? (unsigned char)*reader->next : 0;
}

static bool take(NameReader *reader, unsigned char wanted) {
    bool is_there = peek(reader) == wanted;
    reader->next += is_there;
    return is_there;
}

static void skip_spaces(NameReader *reader) {
    while (isspace(peek(reader)) && peek(reader) != '\v') {
        reader->next++;
    }
}

static MUST_USE bool read_quoted_name(NameReader *reader, Error *error) {
    const char *start = reader->output;
    while (!take(reader, '"') || peek(reader) == '"') {
        if (reader->next == reader->end) {
            return reject_name(reader, "String has unclosed double quotes.", error);
        }
        *reader->output++ = *reader->next++;
    }
    return reader->output > start || reject_name(reader, "Quoted identifier must not be empty.", error);
}

static bool can_start_name(unsigned char byte) {
    return isalpha(byte) || byte == '_' || byte > INT8_MAX;
}

static MUST_USE bool read_name(NameReader *reader, bool is_first, Error *error) {
    if (take(reader, '"')) {
        return read_quoted_name(reader, error);
    }
    if (!can_start_name(peek(reader))) {
        return reject_name(reader,
                           peek(reader) == '.' ? "No valid identifier before \".\"."
                           : is_first          ? ""
                                               : "No valid identifier after \".\".",
                           error);
    }
    for (; can_start_name(peek(reader)) || isdigit(peek(reader)) || peek(reader) == '$'; reader->next++) {
        *reader->output++ = (char)tolower(peek(reader));
    }
    return true;
}

static MUST_USE bool parse_identifier(const Call *call, StringView text, bool is_strict, StringView *result,
                                      Error *error) {
    NameReader reader = {.whole = &text, .next = string_data(&text), .end = string_data(&text) + text.length};
    TRY(reader.output = kernel_allocate_string(call, text.length, error));
    TextList names = {0};
    do {
        const char *name = reader.output;
        skip_spaces(&reader);
        TRY(read_name(&reader, names.count == 0, error));
        TRY(text_list_add(call, &names, value_string(string_view(name, (size_t)(reader.output - name))),
                          error));
        skip_spaces(&reader);
    } while (take(&reader, '.'));
    if (is_strict && reader.next != reader.end) {
        return reject_name(&reader, "", error);
    }
    return text_make_array(call, names.items, names.count, result, error);
}
DEFINE_BINARY_KERNEL(parse_identifier_kernel, parse_identifier, StringView, bool, StringView)

static const FunctionParameter parse_parameters[] = {{.name = "str"},
                                                     {.name = "strict", .default_text = "true"}};

#define QUOTES_LITERAL .result = TYPE_TEXT, .never_fails = true, .kernel = quote_literal_kernel

static const Function functions[] = {
    INFALLIBLE_FUNCTION("quote_ident", TYPE_TEXT, quote_identifier_kernel, TYPE_TEXT),
    {.name = "quote_literal", .arguments = {TYPE_TEXT}, QUOTES_LITERAL},
    {.name = "quote_literal",
     .arguments = {TYPE_ANYELEMENT},
     .volatility = VOLATILITY_STABLE,
     QUOTES_LITERAL},
    {.name = "quote_nullable", .arguments = {TYPE_TEXT}, .accepts_nulls = true, QUOTES_LITERAL},
    {.name = "quote_nullable",
     .arguments = {TYPE_ANYELEMENT},
     .accepts_nulls = true,
     .volatility = VOLATILITY_STABLE,
     QUOTES_LITERAL},
    {.name = "parse_ident",
     .arguments = {TYPE_TEXT, TYPE_BOOLEAN},
     .result = ARRAY_OF(TYPE_TEXT),
     .parameters = parse_parameters,
     .kernel = parse_identifier_kernel},
};

const FunctionTable quote_functions = FUNCTION_TABLE(functions);
