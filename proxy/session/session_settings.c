#include "proxy/session/session_settings.h"

#include <strings.h>

#include "proxy/session/configuration.h"

enum {
    CUSTOM_SETTING_LIMIT = 1000,
};

/* Custom settings. */

static bool session_define_custom(Session *session, const char *name, Error *error) {
    TRY(setting_check_custom_name(name, error));
    if (session->custom_names.count == CUSTOM_SETTING_LIMIT) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "a session can have at most %d custom settings",
             CUSTOM_SETTING_LIMIT);
    }
    if (session->custom_arena == NULL) {
        session->custom_arena = arena_create();
    }
    ARRAY_PUSH(session->custom_arena, &session->custom_names, arena_copy_string(session->custom_arena, name));
    return true;
}

bool session_find_setting(Session *session, const char **name, bool defines, SettingId *id, Error *error) {
    if (setting_find(*name, id, error)) {
        *name = setting_info(*id)->name;
        return true;
    }
    TRY(strchr(*name, '.'));
    pthread_mutex_lock(&session->lock);
    const StringList *names = &session->custom_names;
    size_t index = 0;
    while (index < names->count && strcasecmp(names->items[index], *name) != 0) {
        index++;
    }
    bool is_found = index < names->count || (defines && session_define_custom(session, *name, error));
    if (is_found) {
        *name = names->items[index];
        *id = (SettingId)(setting_count() + index);
    }
    pthread_mutex_unlock(&session->lock);
    return is_found;
}

/* Changing values. */

/* A session is always the user who logged in, so these two settings can name no other. */
static bool session_check_identity(Session *session, SettingId id, const char *name, Error *error) {
    const char *user = settings_get(session->defaults, SETTING_SESSION_AUTHORIZATION)->text;
    if (!setting_info(id)->is_identity || strcmp(name, user) == 0 ||
        (id == SETTING_ROLE && strcmp(name, "none") == 0)) {
        return true;
    }
    Arena *scratch = arena_create();
    bool exists = catalog_find(metastore_snapshot(session->server->metastore, scratch), OBJECT_ROLE,
                               NO_OBJECT, name) != NULL;
    arena_destroy(scratch);
    if (!exists) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "role \"%s\" does not exist", name);
    }
    FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "acting as another user is not supported");
}

bool session_set(Session *session, SettingId id, SettingValue *value, bool is_local, Error *error) {
    TRY(session_check_identity(session, id, value->text, error));
    return transaction_set(&session->transaction, id, value, is_local, error);
}

bool session_set_text(Session *session, SettingId id, const char *text, bool is_local, Error *error) {
    TRY(setting_check_changeable(id, error));
    Arena *scratch = arena_create();
    SettingValue *value = setting_read(id, text, session_settings(session), scratch, error);
    bool is_set = value != NULL && session_set(session, id, value, is_local, error);
    arena_destroy(scratch);
    return is_set;
}

bool session_reset(Session *session, SettingId id, bool is_local, Error *error) {
    return transaction_set(&session->transaction, id, settings_find(session->defaults, id), is_local, error);
}

bool session_reset_all(Session *session, Error *error) {
    pthread_mutex_lock(&session->lock);
    size_t count = setting_count() + session->custom_names.count;
    pthread_mutex_unlock(&session->lock);
    for (SettingId id = 0; id < count; id++) {
        const Setting *setting = setting_info(id);
        if (setting->scope == SETTING_SCOPE_SESSION && !setting->is_identity &&
            transaction_find_mode(id) == NULL) {
            TRY(session_reset(session, id, false, error));
        }
    }
    return true;
}

/* Defaults. */

bool session_read_defaults(Session *session, OptionList settings, Arena *scratch, Error *error) {
    FOR_EACH (setting, settings) {
        SettingId id;
        TRY(session_find_setting(session, &setting.key, true, &id, error) &&
            setting_check_changeable(id, error));
        SettingValue *value = setting_read(id, setting.value, session->defaults, scratch, error);
        TRY(value != NULL && session_check_identity(session, id, value->text, error));
        value->source = SETTING_SOURCE_CLIENT;
        settings_put(session->defaults, id, value);
    }
    return true;
}

/* Where `settings` still have the values of `old`, gives them those of `new`. */
static void settings_follow(Settings *settings, const Settings *old, const Settings *new) {
    for (SettingId id = 0; id < setting_count(); id++) {
        if (settings_find(settings, id) == settings_find(old, id)) {
            settings_put(settings, id, settings_find(new, id));
        }
    }
}

void session_follow_system(Session *session) {
    Configuration *configuration = session->server->configuration;
    if (configuration_version(configuration) == session->system_version) {
        return;
    }
    Arena *scratch = arena_create();
    const Settings *old = settings_create(scratch, session->system);
    session->system_version = configuration_read(configuration, session->system);
    pthread_mutex_lock(&session->lock);
    settings_follow(session->defaults, old, session->system);
    pthread_mutex_unlock(&session->lock);
    Settings *settings = settings_create(scratch, session_settings(session));
    settings_follow(settings, old, session->system);
    transaction_adopt_settings(&session->transaction, settings);
    arena_destroy(scratch);
}
