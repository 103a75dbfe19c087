#include "connectors/services/service.h"

#include <stdlib.h>

#include "base/ascii.h"
#include "base/json.h"
#include "base/utf8.h"
#include "connectors/odbc/attributes.h"
#include "connectors/services/freetds.h"

#define KEY_FILE_OPTION "GoogleServiceAccountKeyJson"

const Service *service_find(const char *type) {
    for (const Service *service = services; type != NULL && service->type != NULL; service++) {
        if (strcmp(service->type, type) == 0) {
            return service;
        }
    }
    return NULL;
}

/* A Google key names its project and its account, which the driver wants apart. They become the options
 * "key.project_id" and so on. False unless it is a JSON object. */
static bool add_key_members(const char *key, OptionList *options, Arena *arena) {
    JsonParser *parser = json_parser_create();
    Error ignored; /* it may quote the key */
    const JsonNode *object = json_parse(parser, key, strlen(key), JSON_TEXT_ESCAPES, &ignored);
    bool is_object = object != NULL && object->kind == JSON_OBJECT;
    for (size_t at = 1; is_object && at < object->span; at += 1 + object[at + 1].span) {
        if (object[at + 1].kind == JSON_STRING) {
            Buffer *name = buffer_create(arena), *value = buffer_create(arena);
            buffer_append_string(name, "key.");
            json_unescape(&object[at], name);
            json_unescape(&object[at + 1], value);
            ARRAY_PUSH(arena, options, (Option){buffer_string(name), buffer_string(value)});
        }
    }
    json_parser_destroy(parser);
    return is_object;
}

static bool is_key_file(const char *key) {
    Arena *scratch = arena_create();
    bool is_object = add_key_members(key, &(OptionList){0}, scratch);
    arena_destroy(scratch);
    return is_object;
}

static bool uses_freetds(const Service *service, OptionList options) {
    const char *driver = option_find(options, "driver");
    return service->may_use_freetds && (driver == NULL || freetds_is_driver(driver));
}

/* Releases of FreeTDS differ on whether a closing brace is doubled, and it reads a login as Latin-1. */
static bool can_pass_on(const Service *service, OptionList options, Option option) {
    bool is_freetds = uses_freetds(service, options);
    bool is_login = strcmp(option.key, "user") == 0 || strcmp(option.key, "password") == 0;
    TRY(!is_freetds || !is_login || utf8_is_ascii(option.value, strlen(option.value)));
    return !(service->refuses_closing_brace || is_freetds) || strcmp(option.key, "driver_options") == 0 ||
           !attributes_need_braces(option.value) || strchr(option.value, '}') == NULL;
}

bool service_check_options(const Service *service, OptionList options, Error *error) {
    /* These go into addresses and files of settings, where nothing can be quoted. */
    static const Option forbidden[] = {{"host", ";#{}()[]<>=?&/,@\"' \t\r\n"},
                                       {"service_name", ";{}()?&/,@\"' \t\r\n"},
                                       {"sslrootcert", ";#\r\n"},
                                       {"driver", "{}"}};
    FOR_EACH (option, options) {
        const char *characters =
            option_find((OptionList){.items = (Option *)forbidden, .count = COUNT_OF(forbidden)}, option.key);
        if ((characters != NULL && strpbrk(option.value, characters) != NULL) ||
            !can_pass_on(service, options, option)) {
            FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE,
                 "option \"%s\" has a character that the driver cannot be given", option.key);
        }
        if (strcmp(option.key, KEY_FILE_OPTION) == 0 && !is_key_file(option.value)) {
            FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "option \"%s\" must be a JSON object", option.key);
        }
    }
    /* Microsoft's driver can be given a server's own certificate, but no authorities. */
    if (service->may_use_freetds && !uses_freetds(service, options) &&
        option_find(options, "sslrootcert") != NULL) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "option \"sslrootcert\" is for FreeTDS only");
    }
    return true;
}

/* NULL if the attribute does not apply. */
static const char *fill_in(const AttributeForm *attribute, OptionList options, Arena *arena) {
    if (attribute->condition.key != NULL) {
        const char *actual = option_find(options, attribute->condition.key);
        TRY(actual != NULL && strcmp(actual, attribute->condition.value) == 0);
    }
    Buffer *value = buffer_create(arena);
    for (const char *at = attribute->form; *at != '\0'; at++) {
        if (*at != '<') {
            buffer_append_byte(value, *at);
            continue;
        }
        size_t length = strcspn(++at, ">");
        const char *option = option_find(options, arena_copy_text(arena, at, length));
        TRY(option);
        buffer_append_string(value, option);
        at += length;
    }
    return buffer_string(value);
}

/* Drivers differ on which of two attributes with one key counts, so none is written twice. */
static const char *write_connection_string(const AttributeForm *attributes, OptionList options,
                                           Arena *arena) {
    const char *added = option_find(options, "driver_options");
    added = added != NULL ? added : "";
    OptionList written = attributes_parse(added, arena);
    Buffer *string = buffer_create(arena);
    buffer_append_format(string, "Driver={%s};", options_text(options, "driver"));
    for (; attributes->key != NULL; attributes++) {
        Option attribute = {ascii_lower_copy(attributes->key, arena), fill_in(attributes, options, arena)};
        if (attribute.value != NULL && option_find(written, attribute.key) == NULL) {
            attributes_append(string, attributes->key, attribute.value);
            ARRAY_PUSH(arena, &written, attribute);
        }
    }
    buffer_append_string(string, added);
    return buffer_string(string);
}

void service_add_driver_options(const Service *service, OptionList *options, Arena *arena) {
    static const AttributeForm freetds_attributes[] = {
        {.key = "Servername", .form = FREETDS_SERVER_NAME},
        {.key = "Database", .form = "<database>"},
        {.key = "UID", .form = "<user>"},
        {.key = "PWD", .form = "<password>"},
        {.key = "ApplicationIntent", .form = "<applicationIntent>"},
        {.key = "APP", .form = "headgate"},
        {0},
    };
    const char *key = option_find(*options, KEY_FILE_OPTION);
    if (key != NULL) {
        add_key_members(key, options, arena);
    }
    const char *settings = uses_freetds(service, *options) ? freetds_write_settings(*options, arena) : NULL;
    const char *string =
        write_connection_string(settings != NULL ? freetds_attributes : service->attributes, *options, arena);
    ARRAY_PUSH(arena, options, (Option){"connection_string", string});
    ARRAY_PUSH(arena, options, (Option){OPTION_SERVICE, service->type});
    ARRAY_PUSH(arena, options, (Option){OPTION_FREETDS_SETTINGS, settings != NULL ? settings : ""});
}

/* "timestamp(6) with time zone" is "timestamp with time zone". */
static bool is_named(const char *actual, const char *name) {
    for (; *actual != '\0'; actual++) {
        if (*actual == '(' && strchr(actual, ')') != NULL) {
            actual = strchr(actual, ')');
        } else if (*actual != *name++) {
            return false;
        }
    }
    return *name == '\0';
}

const ServiceType *service_find_type(const Service *service, const char *name) {
    for (const ServiceType *type = service->types; type != NULL && type->name != NULL; type++) {
        if (is_named(name, type->name)) {
            return type;
        }
    }
    return NULL;
}

bool service_prepare_process(const Service *service, const char *freetds_settings, Error *error) {
    if (service->variable.key != NULL) {
        setenv(service->variable.key, service->variable.value, 1);
    }
    return *freetds_settings == '\0' || freetds_use_settings(freetds_settings, error);
}
