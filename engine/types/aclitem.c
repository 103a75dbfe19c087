/* aclitem.c: one grant, as in "reader=r*w/admin": who has it (nobody stands for PUBLIC), a letter for each
 * privilege with a star if it may be passed on, and who gave it. A value is that text, with the letters in
 * their usual order. */
#include <ctype.h>

#include "engine/types/builtin.h"

static const char privilege_letters[] = "arwdDxtXUCTcsA";

/* Returns the place after a role's name, which may be quoted or empty. */
static const char *skip_name(const char *text) {
    for (bool is_quoted = false; *text != '\0'; text++) {
        is_quoted ^= *text == '"';
        if (!is_quoted && !isalnum((unsigned char)*text) && *text != '_' && *text != '"' &&
            (*text & 0x80) == 0) {
            break;
        }
    }
    return text;
}

/* Copies the letters from `text` to `end` in order, and returns the place after the copy. */
static MUST_USE char *sort_privileges(const char *text, const char *end, char *place, Error *error) {
    for (const char *at = text; at < end; at++) {
        if (*at != '*' && strchr(privilege_letters, *at) == NULL) {
            FAIL(error, SQLSTATE_INVALID_TEXT_REPRESENTATION, "invalid mode character: must be one of \"%s\"",
                 privilege_letters);
        }
    }
    for (const char *letter = privilege_letters; *letter != '\0'; letter++) {
        const char starred[] = {*letter, '*'};
        if (memmem(text, (size_t)(end - text), starred, sizeof starred) != NULL) {
            place = mempcpy(place, starred, sizeof starred);
        } else if (memchr(text, *letter, (size_t)(end - text)) != NULL) {
            *place++ = *letter;
        }
    }
    return place;
}

static MUST_USE bool aclitem_read_text(const char *bytes, size_t length, const Environment *environment,
                                       Arena *arena, Value *value, Error *error) {
    reader_trim(&bytes, &length);
    const char *text = arena_copy_text(arena, bytes, length);
    const char *equals = skip_name(text);
    if (*equals != '=') {
        FAIL(error, SQLSTATE_INVALID_TEXT_REPRESENTATION, "missing \"=\" sign");
    }
    const char *slash = strchrnul(equals, '/');
    char *item = arena_alloc_raw(arena, length);
    char *end = sort_privileges(equals + 1, slash, mempcpy(item, text, (size_t)(equals + 1 - text)), error);
    TRY(end);
    if (*slash == '\0' || skip_name(slash + 1) == slash + 1) {
        FAIL(error, SQLSTATE_INVALID_TEXT_REPRESENTATION, "a name must follow the \"/\" sign");
    }
    if (*skip_name(slash + 1) != '\0') {
        FAIL(error, SQLSTATE_INVALID_TEXT_REPRESENTATION,
             "extra garbage at the end of the ACL specification");
    }
    end = mempcpy(end, slash, strlen(slash));
    *value = value_string(string_view(item, (size_t)(end - item)));
    return true;
}

static MUST_USE bool aclitem_read_binary(const char *bytes, size_t length, const Environment *environment,
                                         Arena *arena, Value *value, Error *error) {
    FAIL(error, SQLSTATE_UNDEFINED_FUNCTION, "no binary input function available for type aclitem");
}

const TypeInfo aclitem_type = {
    .name = "aclitem",
    .sql_name = "aclitem",
    .oid = 1033,
    .length = 12,
    .category = 'U',
    .layout = LAYOUT_STRING,
    .read_text = aclitem_read_text,
    .read_binary = aclitem_read_binary,
    .write_text = text_write,
    .write_binary = text_write,
};
