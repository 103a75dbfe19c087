/* settings.h: what SET, RESET and SHOW work on. Each setting is one row of a table, with the function
 * that checks its values. A value never changes, and is shared by every Settings that has it, so that
 * keeping the settings as they were when a transaction or a statement began costs next to nothing. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/time_zone.h"

/* In order of name, as SHOW ALL lists them. */
typedef enum SettingId {
    SETTING_APPLICATION_NAME,
    SETTING_BYTEA_OUTPUT,
    SETTING_BATCH_ROWS,
    SETTING_CATALOG,
    SETTING_CLIENT_ENCODING,
    SETTING_CLIENT_MIN_MESSAGES,
    SETTING_DATE_STYLE,
    SETTING_DEFAULT_TRANSACTION_DEFERRABLE,
    SETTING_DEFAULT_TRANSACTION_ISOLATION,
    SETTING_DEFAULT_TRANSACTION_READ_ONLY,
    SETTING_EXTRA_FLOAT_DIGITS,
    SETTING_IN_HOT_STANDBY,
    SETTING_INTEGER_DATETIMES,
    SETTING_INTERVAL_STYLE,
    SETTING_IS_SUPERUSER,
    SETTING_JIT,
    SETTING_LC_COLLATE,
    SETTING_LC_CTYPE,
    SETTING_LOCK_TIMEOUT,
    SETTING_MAX_IDENTIFIER_LENGTH,
    SETTING_MAX_INDEX_KEYS,
    SETTING_OPTIMIZER,
    SETTING_PUSHDOWN,
    SETTING_SEARCH_PATH,
    SETTING_SERVER_ENCODING,
    SETTING_SERVER_VERSION,
    SETTING_SERVER_VERSION_NUM,
    SETTING_SESSION_AUTHORIZATION,
    SETTING_STANDARD_CONFORMING_STRINGS,
    SETTING_STATEMENT_TIMEOUT,
    SETTING_TIME_ZONE,
    SETTING_TRANSACTION_DEFERRABLE,
    SETTING_TRANSACTION_ISOLATION,
    SETTING_TRANSACTION_READ_ONLY,
    SETTING_USE_CACHED_RESULT,
    SETTING_USE_COLUMN_CACHE,
    SETTING_COUNT,
} SettingId;

/* The numbers of client_min_messages. */
typedef enum MessageLevel {
    MESSAGE_LEVEL_NOTICE,
    MESSAGE_LEVEL_WARNING,
    MESSAGE_LEVEL_ERROR,
} MessageLevel;

typedef struct SettingValue {
    const char *text;     /* as SHOW prints it */
    int64_t number;       /* a boolean's 0 or 1, an integer, or milliseconds */
    const TimeZone *zone; /* of TimeZone */
    StringList names;     /* of search_path */
    Arena *arena;         /* NULL, or the value's own, destroyed when no Settings has it any more */
    size_t holder_count;
} SettingValue;

/* One of the words that a setting takes. */
typedef struct SettingChoice {
    const char *word;
    int64_t number;
    bool is_unsupported;
} SettingChoice;

typedef struct Setting Setting;
/* Fills `value` from `arena`, or fails if the text is invalid or asks for what Headgate cannot do. */
typedef bool SettingReader(const Setting *setting, const char *text, Arena *arena, SettingValue *value,
                           Error *error);

struct Setting {
    const char *name;
    const char *description;
    SettingValue initial;
    MUST_USE SettingReader *read; /* NULL if users cannot change it */
    const SettingChoice *choices; /* for readers that want them; they end at one with no word */
    bool is_list;                 /* SET takes several values, and joins them with commas */
    bool is_reported;             /* clients are told its value, and each change */
};

const Setting *setting_info(SettingId id);
/* The name may be in any case. */
MUST_USE bool setting_find(const char *name, SettingId *id, Error *error);
MUST_USE bool setting_check_changeable(SettingId id, Error *error);
/* Reads a value as a startup packet spells it, into `arena`. */
MUST_USE SettingValue *setting_read(SettingId id, const char *text, Arena *arena, Error *error);
/* Reads the values of a SET statement. The result has an arena of its own, so put it in a Settings. */
MUST_USE SettingValue *setting_read_statement(SettingId id, StringList values, Error *error);
/* The same, but unchecked, for the settings that only the server changes. */
SettingValue *setting_value_create(const char *text);

/* A value for each setting; NULL stands for the initial one. One thread uses a family of them at a time. */
typedef struct Settings {
    SettingValue *values[SETTING_COUNT];
} Settings;

/* A copy of `source`, or else the initial values, held until `owner` is destroyed. */
Settings *settings_create(Arena *owner, const Settings *source);
void settings_copy(Settings *settings, const Settings *source);
void settings_put(Settings *settings, SettingId id, SettingValue *value);
const SettingValue *settings_get(const Settings *settings, SettingId id);

static inline bool settings_is_on(const Settings *settings, SettingId id) {
    return settings_get(settings, id)->number != 0;
}
