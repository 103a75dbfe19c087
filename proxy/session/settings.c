#include "proxy/session/settings.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/arena_meter.h"
#include "base/buffer.h"
#include "proxy/session/setting_readers.h"

enum {
    CUSTOM_NAME_LIMIT_BYTES = 1000,
    SHORT_VALUE_BYTES = 256,
    VALUE_LIMIT_BYTES = MEBIBYTE,
    VALUE_ARENA_BYTES = 256 /* enough for a time zone, which many clients set and then keep while idle */
};

struct SettingValues {
    _Atomic size_t holder_count;
    size_t count; /* later settings have their initial values */
    SettingValue *values[];
};

bool setting_find(const char *name, SettingId *id, Error *error) {
    if (strcasecmp(name, "spark.databricks.delta.retentionDurationCheck.enabled") == 0) {
        name = setting_info(SETTING_RETENTION_CHECK)->name;
    }
    for (*id = 0; *id < setting_count(); (*id)++) {
        if (strcasecmp(setting_info(*id)->name, name) == 0) {
            return true;
        }
    }
    FAIL(error, SQLSTATE_UNDEFINED_OBJECT, "unrecognized configuration parameter \"%s\"", name);
}

bool setting_is_own(const char *name) {
    for (SettingId id = 0; id < SETTING_COUNT; id++) {
        if (setting_info(id)->is_own && strcasecmp(setting_info(id)->name, name) == 0) {
            return true;
        }
    }
    return false;
}

/* Two or more simple identifiers, with dots between them. */
static bool is_custom_name(const char *name) {
    bool is_at_start = true;
    for (const unsigned char *at = (const unsigned char *)name; *at != '\0'; at++) {
        bool is_letter = isalpha(*at) || *at == '_' || !isascii(*at);
        TRY(is_letter || (!is_at_start && (isdigit(*at) || *at == '$' || *at == '.')));
        is_at_start = *at == '.';
    }
    return !is_at_start && strlen(name) <= CUSTOM_NAME_LIMIT_BYTES;
}

bool setting_check_custom_name(const char *name, Error *error) {
    if (!is_custom_name(name)) {
        error_set(error, SQLSTATE_INVALID_NAME, "invalid configuration parameter name \"%s\"", name);
        error_set_detail(error,
                         "Custom parameter names must be two or more simple identifiers separated by dots.");
        return false;
    }
    return true;
}

bool setting_find_for_role(const char *name, SettingId *id, Error *error) {
    if (!setting_find(name, id, error)) {
        return strchr(name, '.') != NULL && setting_check_custom_name(name, error);
    }
    if (*id == SETTING_SESSION_AUTHORIZATION || *id == SETTING_TRANSACTION_DEFERRABLE ||
        *id == SETTING_TRANSACTION_ISOLATION || *id == SETTING_TRANSACTION_READ_ONLY) {
        FAIL(error, SQLSTATE_CANT_CHANGE_RUNTIME_PARAM, "parameter \"%s\" cannot be set for a role", name);
    }
    return setting_check_changeable(*id, error);
}

static int compare_names(const void *left, const void *right) {
    return strcasecmp(setting_info(*(const SettingId *)left)->name,
                      setting_info(*(const SettingId *)right)->name);
}

SettingId *setting_list(Arena *arena, size_t *count) {
    SettingId *ids = NEW_ARRAY(arena, SettingId, setting_count());
    *count = 0;
    for (SettingId id = 0; id < setting_count(); id++) {
        if (!setting_info(id)->is_identity) {
            ids[(*count)++] = id;
        }
    }
    qsort(ids, *count, sizeof *ids, compare_names);
    return ids;
}

bool setting_check_changeable(SettingId id, Error *error) {
    const Setting *setting = setting_info(id);
    if (setting->scope == SETTING_SCOPE_SESSION) {
        return true;
    }
    error_set(error, SQLSTATE_CANT_CHANGE_RUNTIME_PARAM, "parameter \"%s\" cannot be changed", setting->name);
    if (setting->scope == SETTING_SCOPE_SERVER) {
        error_set_hint(error, "An administrator changes it for the whole server with ALTER SYSTEM.");
    }
    return false;
}

static bool is_plain_identifier(const char *text) {
    return *text != '\0' && text[strspn(text, "abcdefghijklmnopqrstuvwxyz_0123456789")] == '\0';
}

const char *setting_join_values(SettingId id, const char *name, StringList values, Arena *arena,
                                Error *error) {
    if (values.count > 1 && !setting_info(id)->is_list) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "SET %s takes only one argument", name);
    }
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

/* Values. */

static SettingValue *value_read(SettingId id, const char *text, const Settings *current, Arena *arena,
                                Error *error) {
    SettingValue *value = NEW(arena, SettingValue);
    value->number = settings_get(current, id)->number;
    TRY(setting_read_value(setting_info(id), text, arena, value, error));
    value->source = SETTING_SOURCE_SESSION;
    return value;
}

static SettingValue *value_hold(SettingValue *value) {
    if (value != NULL) {
        value->holder_count++;
    }
    return value;
}

static void value_release(void *resource) {
    SettingValue *value = resource;
    if (value != NULL && --value->holder_count == 0) {
        void *memory = value->memory;
        arena_destroy(value->arena);
        free(memory);
    }
}

static SettingValue *value_share(SettingValue *value, Arena *holder) {
    arena_add_cleanup(holder, value_release, value_hold(value));
    return value;
}

/* An arena would be many times the size, and thousands of idle sessions each have a few of these. */
static SettingValue *value_create_small(const char *text, int64_t number) {
    size_t size = strlen(text) + 1;
    SettingValue *value = memory_alloc(sizeof *value + size);
    value->text = memcpy(value + 1, text, size);
    value->number = number;
    value->memory = value;
    value->source = SETTING_SOURCE_SESSION;
    return value;
}

/* A session may keep a thousand values, and as many more for each savepoint. */
static MUST_USE bool value_charge(size_t length, const Arena *holder, Arena *arena, Error *error) {
    if (length > VALUE_LIMIT_BYTES) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "a setting's value can have at most %zu kB",
             VALUE_LIMIT_BYTES / KIBIBYTE);
    }
    Budget *budget = arena_budget(holder);
    if (budget != NULL) {
        TRY(budget_admit_keeping(budget, FREE_TAB_BYTES, error));
        arena_meter(arena, budget);
        arena_mark_lasting(arena);
    }
    return true;
}

SettingValue *setting_read(SettingId id, const char *text, const Settings *current, Arena *holder,
                           Error *error) {
    Arena *arena = arena_create_small(VALUE_ARENA_BYTES);
    size_t length = strlen(text);
    bool is_long = length > SHORT_VALUE_BYTES;
    bool has_room = !is_long || value_charge(length, holder, arena, error);
    SettingValue *value = has_room ? value_read(id, text, current, arena, error) : NULL;
    if (value != NULL && (is_long || value->zone != NULL || value->names.count > 0)) {
        value->arena = arena;
        return value_share(value, holder);
    }
    SettingValue *small =
        value == NULL ? NULL : value_share(value_create_small(value->text, value->number), holder);
    arena_destroy(arena);
    return small;
}

SettingValue *setting_value_create(const char *text, Arena *holder) {
    return value_share(value_create_small(text, 0), holder);
}

SettingValue *setting_flag_create(bool is_on, Arena *holder) {
    return value_share(value_create_small(is_on ? "on" : "off", is_on), holder);
}

/* Sets of values. */

static void values_release(SettingValues *shared) {
    if (shared != NULL && --shared->holder_count == 0) {
        for (size_t id = 0; id < shared->count; id++) {
            value_release(shared->values[id]);
        }
        free(shared);
    }
}

SettingValue *settings_find(const Settings *settings, SettingId id) {
    const SettingValues *shared = settings->shared;
    return shared != NULL && id < shared->count ? shared->values[id] : NULL;
}

void settings_put(Settings *settings, SettingId id, SettingValue *value) {
    if (settings_find(settings, id) == value) {
        return;
    }
    size_t count = GREATER(settings->shared == NULL ? 0 : settings->shared->count, (size_t)id + 1);
    SettingValues *changed = memory_alloc(sizeof *changed + count * sizeof(SettingValue *));
    changed->holder_count = 1;
    changed->count = count;
    for (SettingId each = 0; each < count; each++) {
        changed->values[each] = value_hold(each == id ? value : settings_find(settings, each));
    }
    values_release(settings->shared);
    settings->shared = changed;
}

void settings_copy(Settings *settings, const Settings *source) {
    SettingValues *shared = source == NULL ? NULL : source->shared;
    if (shared == settings->shared) {
        return;
    }
    if (shared != NULL) {
        shared->holder_count++;
    }
    values_release(settings->shared);
    settings->shared = shared;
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
    const SettingValue *value = settings_find(settings, id);
    return value != NULL ? value : &setting_info(id)->initial;
}
