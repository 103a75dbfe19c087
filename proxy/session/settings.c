#include "proxy/session/settings.h"

#include <strings.h>

#include "base/buffer.h"
#include "catalog/catalog.h"
#include "engine/functions/function.h"
#include "proxy/session/setting_readers.h"

#define INITIALLY_ON .initial = {.text = "on", .number = 1}
#define INITIALLY_OFF .initial = {.text = "off"}

static const SettingChoice bytea_outputs[] = {
    {.word = "hex"}, {.word = "escape", .is_unsupported = true}, {0}};

static const SettingChoice message_levels[] = {
    {.word = "debug5"},
    {.word = "debug4"},
    {.word = "debug3"},
    {.word = "debug2"},
    {.word = "debug1"},
    {.word = "debug"},
    {.word = "log"},
    {.word = "info"},
    {.word = "notice"},
    {.word = "warning", .number = MESSAGE_LEVEL_WARNING},
    {.word = "error", .number = MESSAGE_LEVEL_ERROR},
    {0},
};

static const SettingChoice date_styles[] = {
    {.word = "iso"},
    {.word = "mdy"},
    {.word = "us"},
    {.word = "noneuro"},
    {.word = "noneuropean"},
    {.word = "default"},
    {.word = "sql", .is_unsupported = true},
    {.word = "postgres", .is_unsupported = true},
    {.word = "german", .is_unsupported = true},
    {.word = "dmy", .is_unsupported = true},
    {.word = "ymd", .is_unsupported = true},
    {.word = "euro", .is_unsupported = true},
    {.word = "european", .is_unsupported = true},
    {0},
};

static const SettingChoice interval_styles[] = {
    {.word = "postgres"},
    {.word = "postgres_verbose", .is_unsupported = true},
    {.word = "sql_standard", .is_unsupported = true},
    {.word = "iso_8601", .is_unsupported = true},
    {0},
};

/* Each statement takes its own look at files and sources, which is all that the lower levels promise. */
static const SettingChoice isolation_levels[] = {
    {.word = "read uncommitted"},
    {.word = "read committed"},
    {.word = "repeatable read", .is_unsupported = true},
    {.word = "serializable", .is_unsupported = true},
    {0},
};

static const char *const initial_search_path[] = {"$user", DEFAULT_SCHEMA};

static const Setting settings_table[SETTING_COUNT] = {
    [SETTING_APPLICATION_NAME] = {.name = "application_name",
                                  .description = "The name that the client gives itself.",
                                  .initial = {.text = ""},
                                  .read = setting_read_label,
                                  .is_reported = true},
    [SETTING_BYTEA_OUTPUT] = {.name = "bytea_output",
                              .description = "The text form of bytea values.",
                              .initial = {.text = "hex"},
                              .read = setting_read_choice,
                              .choices = bytea_outputs},
    [SETTING_BATCH_ROWS] = {.name = "batch_rows",
                            .description =
                                "If not zero, operators pass on no more rows at a time. For tests.",
                            .initial = {.text = "0"},
                            .read = setting_read_batch_rows},
    [SETTING_CATALOG] = {.name = "catalog",
                         .description = "The current catalog, which USE CATALOG changes.",
                         .initial = {.text = DEFAULT_CATALOG}},
    [SETTING_CLIENT_ENCODING] = {.name = "client_encoding",
                                 .description = "The client's character set.",
                                 .initial = {.text = "UTF8"},
                                 .read = setting_read_encoding,
                                 .is_reported = true},
    [SETTING_CLIENT_MIN_MESSAGES] = {.name = "client_min_messages",
                                     .description = "The least severe messages that the client is sent.",
                                     .initial = {.text = "notice"},
                                     .read = setting_read_choice,
                                     .choices = message_levels},
    [SETTING_DATE_STYLE] = {.name = "DateStyle",
                            .description = "The text form of dates and times.",
                            .initial = {.text = "ISO, MDY"},
                            .read = setting_read_date_style,
                            .choices = date_styles,
                            .is_list = true,
                            .is_reported = true},
    [SETTING_DEFAULT_TRANSACTION_DEFERRABLE] = {.name = "default_transaction_deferrable",
                                                .description = "Whether new transactions are deferrable.",
                                                INITIALLY_OFF,
                                                .read = setting_read_boolean},
    [SETTING_DEFAULT_TRANSACTION_ISOLATION] = {.name = "default_transaction_isolation",
                                               .description = "The isolation level of new transactions.",
                                               .initial = {.text = "read committed"},
                                               .read = setting_read_choice,
                                               .choices = isolation_levels},
    [SETTING_DEFAULT_TRANSACTION_READ_ONLY] = {.name = "default_transaction_read_only",
                                               .description = "Whether new transactions are read-only.",
                                               INITIALLY_OFF,
                                               .read = setting_read_boolean,
                                               .is_reported = true},
    [SETTING_EXTRA_FLOAT_DIGITS] = {.name = "extra_float_digits",
                                    .description = "Above zero, floats print exactly; else they are rounded.",
                                    .initial = {.text = "1", .number = 1},
                                    .read = setting_read_float_digits},
    [SETTING_IN_HOT_STANDBY] = {.name = "in_hot_standby",
                                .description = "Whether the server is a standby.",
                                INITIALLY_OFF,
                                .is_reported = true},
    [SETTING_INTEGER_DATETIMES] = {.name = "integer_datetimes",
                                   .description = "Whether times are integers in the binary form.",
                                   INITIALLY_ON,
                                   .is_reported = true},
    [SETTING_INTERVAL_STYLE] = {.name = "IntervalStyle",
                                .description = "The text form of intervals.",
                                .initial = {.text = "postgres"},
                                .read = setting_read_choice,
                                .choices = interval_styles,
                                .is_reported = true},
    [SETTING_IS_SUPERUSER] = {.name = "is_superuser",
                              .description = "Whether the user is an administrator.",
                              INITIALLY_OFF,
                              .is_reported = true},
    [SETTING_JIT] = {.name = "jit",
                     .description = "Whether queries may be compiled. None ever is.",
                     INITIALLY_OFF,
                     .read = setting_read_boolean},
    [SETTING_LC_COLLATE] = {.name = "lc_collate",
                            .description = "The order of text.",
                            .initial = {.text = "C"}},
    [SETTING_LC_CTYPE] = {.name = "lc_ctype",
                          .description = "The rules for upper and lower case.",
                          .initial = {.text = "C.UTF-8"}},
    [SETTING_LOCK_TIMEOUT] = {.name = "lock_timeout",
                              .description = "The longest wait for a lock. Headgate takes none of its own.",
                              .initial = {.text = "0"},
                              .read = setting_read_milliseconds},
    [SETTING_MAX_IDENTIFIER_LENGTH] = {.name = "max_identifier_length",
                                       .description = "The most bytes in a name.",
                                       .initial = {.text = "63"}},
    [SETTING_MAX_INDEX_KEYS] = {.name = "max_index_keys",
                                .description = "The most columns in a key.",
                                .initial = {.text = "32"}},
    [SETTING_OPTIMIZER] = {.name = "optimizer",
                           .description = "Whether to apply the rules that only make a query faster.",
                           INITIALLY_ON,
                           .read = setting_read_boolean},
    [SETTING_PUSHDOWN] = {.name = "pushdown",
                          .description = "Whether sources are sent more than lists of columns.",
                          INITIALLY_ON,
                          .read = setting_read_boolean},
    [SETTING_SEARCH_PATH] = {.name = "search_path",
                             .description = "The schemas in which unqualified names are looked up.",
                             .initial = {.text = "\"$user\", " DEFAULT_SCHEMA,
                                         .names = {.items = (const char **)initial_search_path,
                                                   .count = COUNT_OF(initial_search_path)}},
                             .read = setting_read_search_path,
                             .is_list = true},
    [SETTING_SERVER_ENCODING] = {.name = "server_encoding",
                                 .description = "The server's character set.",
                                 .initial = {.text = "UTF8"},
                                 .is_reported = true},
    [SETTING_SERVER_VERSION] = {.name = "server_version",
                                .description = "The PostgreSQL release that Headgate answers as.",
                                .initial = {.text = POSTGRESQL_VERSION " (Headgate " HEADGATE_VERSION ")"},
                                .is_reported = true},
    [SETTING_SERVER_VERSION_NUM] = {.name = "server_version_num",
                                    .description = "The same release as a number.",
                                    .initial = {.text = "150000"}},
    [SETTING_SESSION_AUTHORIZATION] = {.name = "session_authorization",
                                       .description = "The user who logged in.",
                                       .initial = {.text = DEFAULT_USER},
                                       .is_reported = true},
    [SETTING_STANDARD_CONFORMING_STRINGS] = {.name = "standard_conforming_strings",
                                             .description = "Whether a backslash in a string is literal.",
                                             INITIALLY_ON,
                                             .read = setting_read_only_on,
                                             .is_reported = true},
    [SETTING_STATEMENT_TIMEOUT] = {.name = "statement_timeout",
                                   .description = "The longest that a statement may take; 0 is no limit.",
                                   .initial = {.text = "0"},
                                   .read = setting_read_milliseconds},
    [SETTING_TIME_ZONE] = {.name = "TimeZone",
                           .description = "The zone in which timestamps are read and shown.",
                           .initial = {.text = "UTC"},
                           .read = setting_read_time_zone,
                           .is_reported = true},
    [SETTING_TRANSACTION_DEFERRABLE] = {.name = "transaction_deferrable",
                                        .description = "Whether this transaction is deferrable.",
                                        INITIALLY_OFF,
                                        .read = setting_read_boolean},
    [SETTING_TRANSACTION_ISOLATION] = {.name = "transaction_isolation",
                                       .description = "The isolation level of this transaction.",
                                       .initial = {.text = "read committed"},
                                       .read = setting_read_choice,
                                       .choices = isolation_levels},
    [SETTING_TRANSACTION_READ_ONLY] = {.name = "transaction_read_only",
                                       .description = "Whether this transaction is read-only.",
                                       INITIALLY_OFF,
                                       .read = setting_read_boolean},
    [SETTING_USE_CACHED_RESULT] = {.name = "use_cached_result",
                                   .description = "Whether a result may come from a cache.",
                                   INITIALLY_ON,
                                   .read = setting_read_boolean},
    [SETTING_USE_COLUMN_CACHE] = {.name = "use_column_cache",
                                  .description = "Whether the columns of files may come from a cache.",
                                  INITIALLY_ON,
                                  .read = setting_read_boolean},
};

const Setting *setting_info(SettingId id) {
    return &settings_table[id];
}

bool setting_find(const char *name, SettingId *id, Error *error) {
    for (*id = 0; *id < SETTING_COUNT; (*id)++) {
        if (strcasecmp(settings_table[*id].name, name) == 0) {
            return true;
        }
    }
    FAIL(error, SQLSTATE_UNDEFINED_OBJECT, "unrecognized configuration parameter \"%s\"", name);
}

SettingValue *setting_read(SettingId id, const char *text, Arena *arena, Error *error) {
    const Setting *setting = setting_info(id);
    TRY(setting_check_changeable(id, error));
    SettingValue *value = NEW(arena, SettingValue);
    TRY(setting->read(setting, text, arena, value, error));
    return value;
}

bool setting_check_changeable(SettingId id, Error *error) {
    if (settings_table[id].read == NULL) {
        FAIL(error, SQLSTATE_CANT_CHANGE_RUNTIME_PARAM, "parameter \"%s\" cannot be changed",
             settings_table[id].name);
    }
    return true;
}

static bool is_plain_identifier(const char *text) {
    return *text != '\0' && text[strspn(text, "abcdefghijklmnopqrstuvwxyz_0123456789")] == '\0';
}

static const char *setting_join_values(SettingId id, StringList values, Arena *arena) {
    Buffer *text = buffer_create(arena);
    FOR_EACH (value, values) {
        buffer_append_string(text, text->length == 0 ? "" : ", ");
        if (id == SETTING_SEARCH_PATH && !is_plain_identifier(value)) {
            buffer_append_quoted(text, value, strlen(value), '"');
        } else {
            buffer_append_string(text, value);
        }
    }
    return buffer_string(text);
}

SettingValue *setting_read_statement(SettingId id, StringList values, Error *error) {
    if (values.count > 1 && !settings_table[id].is_list) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "SET %s takes only one argument",
             settings_table[id].name);
    }
    Arena *arena = arena_create();
    SettingValue *value = setting_read(id, setting_join_values(id, values, arena), arena, error);
    if (value == NULL) {
        arena_destroy(arena);
        return NULL;
    }
    value->arena = arena;
    return value;
}

SettingValue *setting_value_create(const char *text) {
    Arena *arena = arena_create();
    SettingValue *value = NEW(arena, SettingValue);
    *value = (SettingValue){.text = arena_copy_string(arena, text), .arena = arena};
    return value;
}

void settings_put(Settings *settings, SettingId id, SettingValue *value) {
    SettingValue *replaced = settings->values[id];
    settings->values[id] = value;
    if (value != NULL) {
        value->holder_count++;
    }
    if (replaced != NULL && --replaced->holder_count == 0) {
        arena_destroy(replaced->arena);
    }
}

void settings_copy(Settings *settings, const Settings *source) {
    for (SettingId id = 0; id < SETTING_COUNT; id++) {
        settings_put(settings, id, source == NULL ? NULL : source->values[id]);
    }
}

static void settings_release(void *settings) {
    settings_copy(settings, NULL);
}

Settings *settings_create(Arena *owner, const Settings *source) {
    Settings *settings = NEW(owner, Settings);
    settings_copy(settings, source);
    arena_add_cleanup(owner, settings_release, settings);
    return settings;
}

const SettingValue *settings_get(const Settings *settings, SettingId id) {
    return settings->values[id] != NULL ? settings->values[id] : &settings_table[id].initial;
}
