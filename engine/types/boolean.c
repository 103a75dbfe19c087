/* boolean.c: the type boolean. */
#include <strings.h>

#include "engine/types/builtin.h"

static MUST_USE bool boolean_read_text(const char *bytes, size_t length, const Environment *environment,
                                       Arena *arena, Value *value, Error *error) {
    /* A word may be cut short, as long as what is left is the start of no other. */
    static const struct {
        const char *word;
        size_t shortest;
        bool truth;
    } spellings[] = {
        {"true", 1, true}, {"false", 1, false}, {"yes", 1, true}, {"no", 1, false},
        {"on", 2, true},   {"off", 2, false},   {"1", 1, true},   {"0", 1, false},
    };
    const char *text = bytes;
    size_t text_length = length;
    reader_trim(&text, &text_length);
    for (size_t at = 0; at < COUNT_OF(spellings); at++) {
        if (text_length >= spellings[at].shortest &&
            strncasecmp(text, spellings[at].word, text_length) == 0) {
            *value = value_integer(spellings[at].truth);
            return true;
        }
    }
    return reader_reject(TYPE_BOOLEAN, bytes, length, error);
}

static MUST_USE bool boolean_read_binary(const char *bytes, size_t length, const Environment *environment,
                                         Arena *arena, Value *value, Error *error) {
    TRY(reader_check_length(length, 1, error));
    *value = value_integer(bytes[0] != 0);
    return true;
}

static void boolean_write_text(const Value *value, const Environment *environment, Buffer *output) {
    buffer_append_byte(output, value->integer != 0 ? 't' : 'f');
}

static void boolean_write_binary(const Value *value, const Environment *environment, Buffer *output) {
    buffer_append_byte(output, (char)value->integer);
}

const TypeInfo boolean_type = {
    .name = "bool",
    .sql_name = "boolean",
    .oid = 16,
    .length = 1,
    .category = 'B',
    .is_preferred = true,
    .layout = LAYOUT_INT8,
    .read_text = boolean_read_text,
    .read_binary = boolean_read_binary,
    .write_text = boolean_write_text,
    .write_binary = boolean_write_binary,
};
