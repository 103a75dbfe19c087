#include "proxy/session/session_settings.h"

#include <strings.h>

#include "base/arena_meter.h"
#include "base/log.h"
#include "proxy/session/configuration.h"
#include "proxy/session/identity.h"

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

static bool check_privilege(Session *session, const Settings *settings, SettingId id, Error *error) {
    if (setting_info(id)->is_privileged && !identity_is_administrator(session, settings)) {
        FAIL(error, SQLSTATE_INSUFFICIENT_PRIVILEGE, SETTING_REFUSAL, setting_info(id)->name);
    }
    return true;
}

/* A new session_user has no role yet, and is_superuser speaks of the current user. */
static bool session_follow_identity(Session *session, SettingId changed, SettingValue *role, bool is_local,
                                    Error *error) {
    Transaction *transaction = &session->transaction;
    TRY(changed == SETTING_ROLE || transaction_set(transaction, SETTING_ROLE, role, is_local, error));
    Arena *scratch = arena_create();
    bool is_set = transaction_set(
        transaction, SETTING_IS_SUPERUSER,
        setting_flag_create(identity_is_administrator(session, transaction->settings), scratch), is_local,
        error);
    arena_destroy(scratch);
    return is_set;
}

bool session_set(Session *session, SettingId id, SettingValue *value, bool is_local, Error *error) {
    bool is_identity = setting_info(id)->is_identity;
    TRY(check_privilege(session, session_settings(session), id, error));
    TRY(!is_identity || identity_resolve(session, session_settings(session), id, value, error));
    TRY(id != SETTING_WAREHOUSE || warehouse_choice_check(session, session_settings(session), value, error));
    TRY(transaction_set(&session->transaction, id, value, is_local, error));
    return !is_identity || session_follow_identity(session, id, NULL, is_local, error);
}

bool session_set_text(Session *session, SettingId id, const char *text, bool is_local, Error *error) {
    TRY(setting_check_changeable(id, error));
    Arena *scratch = arena_create();
    arena_meter(scratch, session->server->budget);
    SettingValue *value = setting_read(id, text, session_settings(session), scratch, error);
    bool is_set = value != NULL && session_set(session, id, value, is_local, error);
    arena_destroy(scratch);
    return is_set;
}

bool session_reset(Session *session, SettingId id, bool is_local, Error *error) {
    TRY(check_privilege(session, session_settings(session), id, error));
    TRY(transaction_set(&session->transaction, id, settings_find(session->defaults, id), is_local, error));
    return !setting_info(id)->is_identity ||
           session_follow_identity(session, id, settings_find(session->defaults, SETTING_ROLE), is_local,
                                   error);
}

bool session_reset_all(Session *session, Error *error) {
    pthread_mutex_lock(&session->lock);
    size_t count = setting_count() + session->custom_names.count;
    pthread_mutex_unlock(&session->lock);
    for (SettingId id = 0; id < count; id++) {
        const Setting *setting = setting_info(id);
        if (setting->scope == SETTING_SCOPE_SESSION && !setting->is_identity &&
            transaction_find_mode(id) == NULL) {
            TRY(transaction_set(&session->transaction, id, settings_find(session->defaults, id), false,
                                error));
        }
    }
    return true;
}

/* Defaults. */

static bool session_read_default(Session *session, Option setting, SettingSource source, Arena *scratch,
                                 Error *error) {
    SettingId id;
    TRY(session_find_setting(session, &setting.key, true, &id, error) && setting_check_changeable(id, error));
    /* ALTER ROLE has checked the privilege of whoever gave the role its default. */
    TRY(source == SETTING_SOURCE_ROLE || check_privilege(session, session->defaults, id, error));
    SettingValue *value = setting_read(id, setting.value, session->defaults, scratch, error);
    TRY(value);
    TRY(!setting_info(id)->is_identity || identity_resolve(session, session->defaults, id, value, error));
    value->source = source;
    settings_put(session->defaults, id, value);
    return true;
}

/* A pass-through client's settings are meant for the source, which will judge them. They say nothing of who
 * the user is here. */
static bool session_read_passed_default(Session *session, Option setting, Arena *scratch, Error *error) {
    SettingId id;
    if (setting_find(setting.key, &id, error) && setting_info(id)->is_identity) {
        return true;
    }
    return session_read_default(session, setting, SETTING_SOURCE_CLIENT, scratch, error) ||
           !setting_is_own(setting.key);
}

/* A default that has gone bad must not lock its user out. */
bool session_read_defaults(Session *session, const Object *user, OptionList settings, Arena *scratch,
                           Error *error) {
    FOR_EACH (setting, user->options) {
        if (!session_read_default(session, setting, SETTING_SOURCE_ROLE, scratch, error)) {
            log_warning("ignoring a default of role \"%s\": %s", user->name, error->message);
        }
    }
    bool is_passed = home_allows_passing(session, session->defaults);
    FOR_EACH (setting, settings) {
        TRY(is_passed ? session_read_passed_default(session, setting, scratch, error)
                      : session_read_default(session, setting, SETTING_SOURCE_CLIENT, scratch, error));
    }
    /* Last, as the client may have set a role too. A role's own default is left for its statements to fail
     * on. */
    const SettingValue *warehouse = settings_get(session->defaults, SETTING_WAREHOUSE);
    TRY(warehouse->source != SETTING_SOURCE_CLIENT ||
        warehouse_choice_check(session, session->defaults, warehouse, error));
    settings_put(session->defaults, SETTING_IS_SUPERUSER,
                 setting_flag_create(identity_is_administrator(session, session->defaults), scratch));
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
