#include "connectors/odbc/attributes.h"

#include "base/ascii.h"

/* Returns the end of the value. */
static const char *read_value(const char *text, Buffer *value) {
    if (*text != '{') {
        size_t length = strcspn(text, ";");
        buffer_append(value, text, length);
        return text + length;
    }
    for (text++; *text != '\0' && (*text != '}' || text[1] == '}'); text += *text == '}' ? 2 : 1) {
        buffer_append_byte(value, *text);
    }
    return text + (*text == '}');
}

OptionList attributes_parse(const char *text, Arena *arena) {
    OptionList attributes = {0};
    for (const char *equals; (equals = strchr(text, '=')) != NULL;) {
        text += strspn(text, "; ");
        const char *key = ascii_lower_copy(arena_copy_text(arena, text, (size_t)(equals - text)), arena);
        Buffer *value = buffer_create(arena);
        text = read_value(equals + 1, value);
        ARRAY_PUSH(arena, &attributes, (Option){key, buffer_string(value)});
    }
    return attributes;
}

bool attributes_need_braces(const char *value) {
    if (*value == '\0') {
        return false;
    }
    return *value == '{' || strchr(value, ';') != NULL || isspace((unsigned char)*value) ||
           isspace((unsigned char)value[strlen(value) - 1]);
}

void attributes_append(Buffer *output, const char *key, const char *value) {
    buffer_append_format(output, "%s=", key);
    if (!attributes_need_braces(value)) {
        buffer_append_format(output, "%s;", value);
        return;
    }
    buffer_append_byte(output, '{');
    for (; *value != '\0'; value++) {
        buffer_append(output, *value == '}' ? "}}" : value, *value == '}' ? 2 : 1);
    }
    buffer_append_string(output, "};");
}

static bool is_secret(const char *key) {
    static const char *const words[] = {"pwd", "password", "secret", "token", "key"};
    for (size_t index = 0; index < COUNT_OF(words); index++) {
        if (strstr(key, words[index]) != NULL) {
            return true;
        }
    }
    return false;
}

void attributes_hide_secrets(const char *connection_string, char *message) {
    ascii_blank_out(message, connection_string);
    Arena *scratch = arena_create();
    OptionList attributes = attributes_parse(connection_string, scratch);
    FOR_EACH (attribute, attributes) {
        if (is_secret(attribute.key)) {
            Buffer *quoted = buffer_create(scratch);
            attributes_append(quoted, "", attribute.value);
            quoted->length--;
            ascii_blank_out(message, buffer_string(quoted) + 1);
            ascii_blank_out(message, attribute.value);
        }
    }
    arena_destroy(scratch);
}
