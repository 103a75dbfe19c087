#include "proxy/wire/startup.h"

#include <ctype.h>

#define PROTOCOL_OPTION_PREFIX "_pq_."

bool startup_read(Message *packet, Arena *arena, Startup *startup, Error *error) {
    *startup = (Startup){.user = "", .catalog = "", .options = "", .replication = "off"};
    for (const char *key; *(key = message_take_string(packet)) != '\0';) {
        Option option = {.key = arena_copy_string(arena, key),
                         .value = arena_copy_string(arena, message_take_string(packet))};
        if (strcmp(key, "user") == 0) {
            startup->user = option.value;
        } else if (strcmp(key, "database") == 0) {
            startup->catalog = option.value;
        } else if (strcmp(key, "options") == 0) {
            startup->options = option.value;
        } else if (strcmp(key, "replication") == 0) {
            startup->replication = option.value;
        } else if (strncmp(key, PROTOCOL_OPTION_PREFIX, strlen(PROTOCOL_OPTION_PREFIX)) == 0) {
            ARRAY_PUSH(arena, &startup->unknown_protocol_options, option.key);
        } else {
            ARRAY_PUSH(arena, &startup->settings, option);
        }
    }
    TRY(message_finish(packet, error));
    if (*startup->user == '\0') {
        FAIL(error, SQLSTATE_INVALID_AUTHORIZATION_SPECIFICATION, "no user name specified in startup packet");
    }
    return true;
}

/* Takes the next word off `*rest`, in which a backslash escapes any character. NULL if there is none. */
static char *take_word(const char **rest, Arena *arena) {
    const char *at = *rest;
    while (isspace((unsigned char)*at)) {
        at++;
    }
    TRY(*at != '\0');
    Buffer *word = buffer_create(arena);
    for (; *at != '\0' && !isspace((unsigned char)*at); at++) {
        at += *at == '\\' && at[1] != '\0';
        buffer_append_byte(word, *at);
    }
    *rest = at;
    return arena_copy_string(arena, buffer_string(word));
}

/* "-c name=value", "-cname=value" and "--name=value", where a name may have hyphens for underscores. */
static bool read_options(const char *options, Arena *arena, OptionList *settings, Error *error) {
    for (char *word; (word = take_word(&options, arena)) != NULL;) {
        bool is_setting = word[0] == '-' && (word[1] == 'c' || word[1] == '-');
        char *name = !is_setting ? NULL : word[2] == '\0' ? take_word(&options, arena) : word + 2;
        char *value = name == NULL ? NULL : strchr(name, '=');
        if (value == NULL) {
            FAIL(error, SQLSTATE_SYNTAX_ERROR, "invalid command-line argument for server process: %s", word);
        }
        *value++ = '\0';
        for (char *hyphen; (hyphen = strchr(name, '-')) != NULL;) {
            *hyphen = '_';
        }
        ARRAY_PUSH(arena, settings, (Option){.key = name, .value = value});
    }
    return true;
}

bool startup_fill_request(const Startup *startup, Arena *arena, SessionRequest *request, Error *error) {
    Value replicates;
    if (!value_read_text(type_plain(TYPE_BOOLEAN), startup->replication, strlen(startup->replication),
                         &(Environment){0}, arena, &replicates, error) ||
        replicates.integer) {
        FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "replication connections are not supported");
    }
    request->catalog = *startup->catalog != '\0' ? startup->catalog : DEFAULT_CATALOG;
    TRY(read_options(startup->options, arena, &request->settings, error));
    ARRAY_EXTEND(arena, &request->settings, startup->settings);
    return true;
}
