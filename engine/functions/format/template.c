#include "engine/functions/format/template.h"

#include <ctype.h>

bool template_check_length(const char *text, Error *error) {
    if (strlen(text) > TEMPLATE_MAXIMUM_BYTES) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "a format cannot be longer than %d bytes",
             TEMPLATE_MAXIMUM_BYTES);
    }
    return true;
}

/* The place of the closing quote, or of the end. Copies what comes before it, if there is a `copy`. */
static const char *scan_quoted(const char *at, char *copy, size_t *length) {
    for (*length = 0; *at != '\0' && *at != '"'; at++, ++*length) {
        at += at[0] == '\\' && at[1] != '\0';
        if (copy != NULL) {
            copy[*length] = *at;
        }
    }
    return at;
}

Literal template_take_literal(const char **text, Arena *arena) {
    const char *at = *text;
    size_t length = 1;
    if (*at == '"') {
        const char *end = scan_quoted(at + 1, NULL, &length);
        char *copy = arena_alloc_raw(arena, length + 1);
        scan_quoted(at + 1, copy, &length);
        *text = end + (*end == '"');
        return (Literal){.text = string_view(copy, length), .is_quoted = true};
    }
    at += at[0] == '\\' && at[1] == '"';
    while (utf8_is_continuation(at[length])) {
        length++;
    }
    *text = at + length;
    return (Literal){.text = string_view(at, length)};
}

bool template_starts_with(const char *text, const char *name, bool *is_lower) {
    *is_lower = text[0] != name[0];
    for (; *name != '\0'; name++, text++) {
        if (*text != (*is_lower && *name >= 'A' && *name <= 'Z' ? *name - 'A' + 'a' : *name)) {
            return false;
        }
    }
    return true;
}

void template_append_ordinal(const char *digits, size_t length, bool is_lower, Buffer *output) {
    static const char *const suffixes[][2] = {{"TH", "th"}, {"ST", "st"}, {"ND", "nd"}, {"RD", "rd"}};
    int last = digits[length - 1] - '0';
    bool is_teen = length > 1 && digits[length - 2] == '1';
    buffer_append(output, suffixes[is_teen || last > 3 ? 0 : last][is_lower], 2);
}

size_t template_write_roman(int number, bool is_lower, char *text) {
    static const struct {
        int value;
        const char *letters;
    } numerals[] = {{1000, "M"}, {900, "CM"}, {500, "D"}, {400, "CD"}, {100, "C"}, {90, "XC"}, {50, "L"},
                    {40, "XL"},  {10, "X"},   {9, "IX"},  {5, "V"},    {4, "IV"},  {1, "I"}};
    size_t length = 0;
    for (size_t index = 0; number > 0; index++) {
        for (; number >= numerals[index].value; number -= numerals[index].value) {
            for (const char *letter = numerals[index].letters; *letter != '\0'; letter++) {
                text[length++] = (char)(is_lower ? tolower(*letter) : *letter);
            }
        }
    }
    return length;
}
