/* encodings.c: the numbers by which PostgreSQL knows character sets. */
#include "base/charset.h"
#include "connectors/system/functions/support.h"

typedef struct Encoding {
    const char *name;
    int character_bytes; /* at most */
} Encoding;

/* By number. */
static const Encoding encodings[] = {
    {"SQL_ASCII", 1},    {"EUC_JP", 3},         {"EUC_CN", 3},        {"EUC_KR", 3},     {"EUC_TW", 4},
    {"EUC_JIS_2004", 3}, {"UTF8", 4},           {"MULE_INTERNAL", 4}, {"LATIN1", 1},     {"LATIN2", 1},
    {"LATIN3", 1},       {"LATIN4", 1},         {"LATIN5", 1},        {"LATIN6", 1},     {"LATIN7", 1},
    {"LATIN8", 1},       {"LATIN9", 1},         {"LATIN10", 1},       {"WIN1256", 1},    {"WIN1258", 1},
    {"WIN866", 1},       {"WIN874", 1},         {"KOI8R", 1},         {"WIN1251", 1},    {"WIN1252", 1},
    {"ISO_8859_5", 1},   {"ISO_8859_6", 1},     {"ISO_8859_7", 1},    {"ISO_8859_8", 1}, {"WIN1250", 1},
    {"WIN1253", 1},      {"WIN1254", 1},        {"WIN1255", 1},       {"WIN1257", 1},    {"KOI8U", 1},
    {"SJIS", 2},         {"BIG5", 2},           {"GBK", 2},           {"UHC", 2},        {"GB18030", 4},
    {"JOHAB", 3},        {"SHIFT_JIS_2004", 2},
};

static const Encoding *find_encoding(const Value *number) {
    return number->integer >= 0 && number->integer < (Int128)COUNT_OF(encodings) ? &encodings[number->integer]
                                                                                 : NULL;
}

static MUST_USE bool name_encoding(const Call *call, const Value *arguments, Value *result, Error *error) {
    const Encoding *encoding = find_encoding(&arguments[0]);
    return give_text(encoding != NULL ? encoding->name : "", result);
}
DEFINE_CATALOG_KERNEL(name_kernel, name_encoding)

static MUST_USE bool measure_encoding(const Call *call, const Value *arguments, Value *result, Error *error) {
    const Encoding *encoding = find_encoding(&arguments[0]);
    return encoding != NULL ? give_integer(encoding->character_bytes, result) : give_null(result);
}
DEFINE_CATALOG_KERNEL(length_kernel, measure_encoding)

static MUST_USE bool number_encoding(const Call *call, const Value *arguments, Value *result, Error *error) {
    const Charset *charset = charset_find(string_data(&arguments[0].string), arguments[0].string.length);
    for (size_t number = 0; charset != NULL && number < COUNT_OF(encodings); number++) {
        if (strcmp(encodings[number].name, charset->name) == 0) {
            return give_integer(number, result);
        }
    }
    return give_integer(-1, result);
}
DEFINE_CATALOG_KERNEL(number_kernel, number_encoding)

static const Function functions[] = {
    CATALOG_FUNCTION("pg_encoding_to_char", TYPE_NAME, name_kernel, TYPE_INTEGER),
    CATALOG_FUNCTION("pg_char_to_encoding", TYPE_INTEGER, number_kernel, TYPE_NAME),
    INFALLIBLE_FUNCTION("pg_encoding_max_length", TYPE_INTEGER, length_kernel, TYPE_INTEGER),
};

const FunctionTable encoding_functions = FUNCTION_TABLE(functions);
