#include "proxy/session/configuration.h"

#include <pthread.h>

#include "base/log.h"

struct Configuration {
    Metastore *metastore;
    pthread_mutex_t writing; /* keeps the stored values and these in step */
    pthread_mutex_t lock;
    Settings *settings;
    _Atomic uint64_t version;
};

static SettingValue *read_value(SettingId id, const char *text, Arena *holder, Error *error) {
    SettingValue *value = setting_read(id, text, &(Settings){0}, holder, error);
    TRY(value);
    value->source = SETTING_SOURCE_SYSTEM;
    return value;
}

static void configuration_put(Configuration *configuration, SettingId id, SettingValue *value) {
    pthread_mutex_lock(&configuration->lock);
    settings_put(configuration->settings, id, value);
    configuration->version++;
    pthread_mutex_unlock(&configuration->lock);
}

Configuration *configuration_load(Metastore *metastore, Arena *owner) {
    Configuration *configuration = NEW(owner, Configuration);
    configuration->metastore = metastore;
    configuration->settings = settings_create(owner, NULL);
    pthread_mutex_init(&configuration->writing, NULL);
    pthread_mutex_init(&configuration->lock, NULL);

    Arena *scratch = arena_create();
    OptionList stored = metastore_settings(metastore, scratch);
    FOR_EACH (option, stored) {
        SettingId id;
        Error error;
        SettingValue *value =
            setting_find(option.key, &id, &error) ? read_value(id, option.value, scratch, &error) : NULL;
        if (value == NULL) {
            log_warning("ignoring a stored setting: %s", error.message);
        } else {
            configuration_put(configuration, id, value);
        }
    }
    arena_destroy(scratch);
    return configuration;
}

uint64_t configuration_read(Configuration *configuration, Settings *settings) {
    pthread_mutex_lock(&configuration->lock);
    settings_copy(settings, configuration->settings);
    uint64_t version = configuration->version;
    pthread_mutex_unlock(&configuration->lock);
    return version;
}

uint64_t configuration_version(const Configuration *configuration) {
    return configuration->version;
}

static bool configuration_store(Configuration *configuration, SettingId id, SettingValue *value,
                                Error *error) {
    pthread_mutex_lock(&configuration->writing);
    bool is_stored = metastore_put_setting(configuration->metastore, setting_info(id)->name,
                                           value == NULL ? NULL : value->text, error);
    if (is_stored) {
        configuration_put(configuration, id, value);
    }
    pthread_mutex_unlock(&configuration->writing);
    return is_stored;
}

bool configuration_change(Configuration *configuration, SettingId id, const char *text, Error *error) {
    if (text == NULL) {
        return configuration_store(configuration, id, NULL, error);
    }
    Arena *scratch = arena_create();
    SettingValue *value = read_value(id, text, scratch, error);
    bool is_changed = value != NULL && configuration_store(configuration, id, value, error);
    arena_destroy(scratch);
    return is_changed;
}
