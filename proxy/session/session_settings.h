/* session_settings.h: a session's settings, and where their values come from. Each of these overrides the
 * ones before it: the initial value, ALTER SYSTEM, ALTER ROLE, the client's startup packet, SET, and SET
 * LOCAL. RESET undoes the last two. */
#pragma once

#include "proxy/session/state.h"

/* Finds a setting, or a custom one: any with a dot in its name, once this session has set it. If it
 * `defines`, a new name becomes one. `name` is changed to its own spelling. Any thread may call it. */
MUST_USE bool session_find_setting(Session *session, const char **name, bool defines, SettingId *id,
                                   Error *error);

/* Fills in the defaults of a session that is opening. */
MUST_USE bool session_read_defaults(Session *session, const Object *user, OptionList settings, Arena *scratch,
                                    Error *error);
/* Takes up what ALTER SYSTEM has changed. Call it between transactions. */
void session_follow_system(Session *session);

/* Checks and applies the value, which must be the caller's own. */
MUST_USE bool session_set(Session *session, SettingId id, SettingValue *value, bool is_local, Error *error);
MUST_USE bool session_set_text(Session *session, SettingId id, const char *text, bool is_local, Error *error);
MUST_USE bool session_reset(Session *session, SettingId id, bool is_local, Error *error);
MUST_USE bool session_reset_all(Session *session, Error *error);
