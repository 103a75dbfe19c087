#include "catalog/name_split.h"

#include <ctype.h>
#include <string.h>

#include "base/error.h"
#include "base/utf8.h"

#define WHITE_SPACE " \t\n\r\f"

static bool ends_plain_name(char byte, char separator) {
    return byte == separator || strchr(WHITE_SPACE, byte) != NULL;
}

/* Takes one name off the front of `*rest`. */
static bool take_name(const char **rest, char separator, Arena *arena, Name *name) {
    const char *at = *rest;
    char *text = arena_alloc(arena, NAME_LIMIT_BYTES + 2);
    size_t length = 0;
    bool is_quoted = *at == '"';
    for (at += is_quoted; is_quoted ? *at != '"' || at[1] == '"' : !ends_plain_name(*at, separator); at++) {
        TRY(*at != '\0');
        at += is_quoted && *at == '"';
        if (length <= NAME_LIMIT_BYTES) {
            text[length++] = is_quoted ? *at : (char)tolower((unsigned char)*at);
        }
    }
    text[utf8_clip(text, length, NAME_LIMIT_BYTES)] = '\0';
    *rest = at + is_quoted;
    *name = (Name){.text = text, .is_quoted = is_quoted};
    return is_quoted || length > 0;
}

bool name_split(const char *text, char separator, Arena *arena, NameList *names) {
    text += strspn(text, WHITE_SPACE);
    for (bool has_more = *text != '\0'; has_more;) {
        Name name;
        TRY(take_name(&text, separator, arena, &name));
        ARRAY_PUSH(arena, names, name);
        text += strspn(text, WHITE_SPACE);
        has_more = *text == separator;
        text += has_more;
        text += strspn(text, WHITE_SPACE);
    }
    return *text == '\0';
}
