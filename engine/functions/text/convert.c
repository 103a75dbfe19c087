/* convert.c: text in other character sets. Headgate's own is always UTF-8, and every conversion is to or
 * from that. */
#include "base/charset.h"
#include "base/map.h"
#include "engine/functions/kernel.h"

enum {
    REMEMBERED_NAMES = 256
};

static const StringView utf8_name = {.inline_length = 4, .inline_bytes = "UTF8"};

typedef struct Encoding {
    const Charset *charset;
    const CharsetTable *table; /* NULL unless it has one */
} Encoding;

/* The call's state maps the names that it has met to their encodings. */
static MUST_USE const Encoding *find_encoding(const Call *call, const StringView *name, const char *role,
                                              Error *error) {
    if (*call->state == NULL) {
        *call->state = map_create(call->state_arena);
    }
    Encoding *encoding = map_get(*call->state, string_data(name), name->length);
    if (encoding != NULL) {
        return encoding;
    }
    const Charset *charset = charset_find(string_data(name), name->length);
    if (charset == NULL) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid %sencoding name \"%.*s\"", role,
             (int)name->length, string_data(name));
    }
    if (charset->kind == CHARSET_UNSUPPORTED) {
        FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "encoding \"%s\" is not supported", charset->name);
    }
    encoding = map_get(*call->state, charset->name, strlen(charset->name));
    if (encoding == NULL) {
        encoding = NEW(call->state_arena, Encoding);
        encoding->charset = charset;
        if (charset_has_table(charset)) {
            TRY(encoding->table = charset_load_table(charset, call->state_arena, error));
        }
        map_put(*call->state, charset->name, strlen(charset->name), encoding);
    }
    if (((Map *)*call->state)->count < REMEMBERED_NAMES) {
        map_put(*call->state, string_data(name), name->length, encoding);
    }
    return encoding;
}

static MUST_USE bool check_bytes(const Charset *charset, const StringView *bytes, Error *error) {
    size_t count = 0;
    return charset_count_characters(charset, string_data(bytes), bytes->length, &count, error);
}

static MUST_USE bool convert(const Call *call, StringView bytes, StringView from_name, StringView to_name,
                             StringView *result, Error *error) {
    const Encoding *from = find_encoding(call, &from_name, "source ", error);
    TRY(from);
    const Encoding *to = find_encoding(call, &to_name, "destination ", error);
    TRY(to && check_bytes(from->charset, &bytes, error));
    *result = bytes;
    if (from == to || to->charset->kind == CHARSET_RAW || bytes.length == 0) {
        return true;
    }
    if (from->charset->kind == CHARSET_RAW) {
        return check_bytes(to->charset, &bytes, error);
    }
    if (from->table != NULL && to->table != NULL) {
        error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "conversion from \"%s\" to \"%s\" is not supported",
                  from->charset->name, to->charset->name);
        error_set_hint(error, "Convert to UTF8 first.");
        return false;
    }
    char *start = kernel_allocate_string(call, (from->table != NULL ? 3 : 1) * (size_t)bytes.length, error);
    TRY(start);
    const char *end = from->table != NULL
                          ? charset_decode(from->table, string_data(&bytes), bytes.length, start, error)
                          : charset_encode(to->table, string_data(&bytes), bytes.length, start, error);
    TRY(end);
    *result = string_view_padded(start, (size_t)(end - start));
    return true;
}
DEFINE_TERNARY_KERNEL(convert_kernel, convert, StringView, StringView, StringView, StringView)

static MUST_USE bool convert_from(const Call *call, StringView bytes, StringView name, StringView *text,
                                  Error *error) {
    return convert(call, bytes, name, utf8_name, text, error);
}
DEFINE_BINARY_KERNEL(convert_from_kernel, convert_from, StringView, StringView, StringView)

static MUST_USE bool convert_to(const Call *call, StringView text, StringView name, StringView *bytes,
                                Error *error) {
    return convert(call, text, utf8_name, name, bytes, error);
}
DEFINE_BINARY_KERNEL(convert_to_kernel, convert_to, StringView, StringView, StringView)

static MUST_USE bool count_characters(const Call *call, StringView bytes, StringView name, int32_t *count,
                                      Error *error) {
    const Encoding *encoding = find_encoding(call, &name, "", error);
    size_t characters = 0;
    TRY(encoding &&
        charset_count_characters(encoding->charset, string_data(&bytes), bytes.length, &characters, error));
    *count = (int32_t)characters;
    return true;
}
DEFINE_BINARY_KERNEL(count_characters_kernel, count_characters, StringView, StringView, int32_t)

static MUST_USE bool encoding_name_kernel(const Call *call, Vector *result, Error *error) {
    *result = vector_constant(call->result_type, &(Value){.string = utf8_name}, call->scratch);
    return true;
}

/* PostgreSQL has it only for databases in a few other character sets. */
static MUST_USE bool to_ascii_kernel(const Call *call, Vector *result, Error *error) {
    FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "encoding conversion from UTF8 to ASCII not supported");
}

static const Function functions[] = {
    STABLE_FUNCTION("convert", TYPE_BYTEA, convert_kernel, TYPE_BYTEA, TYPE_NAME, TYPE_NAME),
    STABLE_FUNCTION("convert_from", TYPE_TEXT, convert_from_kernel, TYPE_BYTEA, TYPE_NAME),
    STABLE_FUNCTION("convert_to", TYPE_BYTEA, convert_to_kernel, TYPE_TEXT, TYPE_NAME),
    STABLE_FUNCTION("length", TYPE_INTEGER, count_characters_kernel, TYPE_BYTEA, TYPE_NAME),
    STABLE_FUNCTION("getdatabaseencoding", TYPE_NAME, encoding_name_kernel, TYPE_NONE),
    FUNCTION("to_ascii", TYPE_TEXT, to_ascii_kernel, TYPE_TEXT),
    FUNCTION("to_ascii", TYPE_TEXT, unsupported_kernel, TYPE_TEXT, TYPE_NAME),
    FUNCTION("to_ascii", TYPE_TEXT, unsupported_kernel, TYPE_TEXT, TYPE_INTEGER),
};

const FunctionTable convert_functions = FUNCTION_TABLE(functions);
