/* reader.c: what the readers of text and binary forms have in common. */
#include <strings.h>

#include "engine/types/builtin.h"

void reader_trim(const char **text, size_t *length) {
    while (*length > 0 && reader_is_space(**text)) {
        ++*text;
        --*length;
    }
    while (*length > 0 && reader_is_space((*text)[*length - 1])) {
        --*length;
    }
}

bool reader_take_sign(const char **text, size_t *length) {
    if (*length == 0 || (**text != '+' && **text != '-')) {
        return false;
    }
    --*length;
    return *(*text)++ == '-';
}

bool reader_is_word(const char *text, size_t length, const char *word) {
    return length == strlen(word) && strncasecmp(text, word, length) == 0;
}

bool reader_reject(TypeId id, const char *text, size_t length, Error *error) {
    FAIL(error, SQLSTATE_INVALID_TEXT_REPRESENTATION, "invalid input syntax for type %s: \"%.*s\"",
         type_info(id)->sql_name, (int)length, text);
}

bool reader_check_length(size_t length, size_t expected, Error *error) {
    if (length < expected) {
        FAIL(error, SQLSTATE_PROTOCOL_VIOLATION, "insufficient data left in message");
    }
    if (length > expected) {
        FAIL(error, SQLSTATE_INVALID_BINARY_REPRESENTATION, "incorrect binary data format");
    }
    return true;
}
