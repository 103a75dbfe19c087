/* names.c: a session's prepared statements and portals, by name. SQL and the protocol share both sets of
 * names: a cursor is a portal. */
#include <stdlib.h>

#include "proxy/session/cursor.h"

/* SQL cuts a long name, so one from the protocol counts for no more. */
static size_t key_length(const char *name) {
    return strnlen(name, NAME_LIMIT_BYTES);
}

static void session_put_name(Session *session, Map *map, const char *name, void *value) {
    pthread_mutex_lock(&session->lock);
    map_put(map, name, key_length(name), value);
    pthread_mutex_unlock(&session->lock);
}

static void *session_remove_name(Session *session, Map *map, const char *name) {
    pthread_mutex_lock(&session->lock);
    void *value = map_remove(map, name, key_length(name));
    pthread_mutex_unlock(&session->lock);
    return value;
}

/* Prepared statements. */

bool session_check_prepared_name(Session *session, const char *name, Error *error) {
    if (map_get(session->prepared, name, key_length(name)) != NULL) {
        FAIL(error, SQLSTATE_DUPLICATE_PREPARED_STATEMENT, "prepared statement \"%s\" already exists", name);
    }
    size_t count = session->prepared->count - (map_get(session->prepared, "", 0) != NULL);
    return *name == '\0' ||
           holdings_admit_statement(count, session->holdings.bytes, session->server->budget, error);
}

void session_add_prepared(Session *session, const char *name, Prepared *prepared) {
    prepared->name = arena_copy_string(prepared->arena, name);
    prepared->prepare_time = activity_now();
    if (*name != '\0') {
        holdings_add(&session->holdings, session->server->budget, prepared->arena,
                     arena_bytes(prepared->arena), prepared->known);
    }
    session_put_name(session, session->prepared, name, prepared);
}

Prepared *session_find_prepared(Session *session, const char *name, Error *error) {
    Prepared *prepared = map_get(session->prepared, name, key_length(name));
    if (prepared == NULL && *name == '\0') {
        FAIL(error, SQLSTATE_INVALID_SQL_STATEMENT_NAME, "unnamed prepared statement does not exist");
    }
    if (prepared == NULL) {
        FAIL(error, SQLSTATE_INVALID_SQL_STATEMENT_NAME, "prepared statement \"%s\" does not exist", name);
    }
    fetch_refresh_shape(session, prepared);
    return prepared;
}

void session_close_prepared(Session *session, const char *name) {
    Prepared *prepared = session_remove_name(session, session->prepared, name);
    if (prepared != NULL) {
        prepared_release(prepared);
    }
}

static bool release_prepared(void *prepared, void *context) {
    prepared_release(prepared);
    return false;
}

void session_deallocate_all(Session *session) {
    pthread_mutex_lock(&session->lock);
    map_retain(session->prepared, release_prepared, NULL);
    pthread_mutex_unlock(&session->lock);
}

/* Portals. */

Portal *session_get_portal(Session *session, const char *name) {
    return map_get(session->portals, name, key_length(name));
}

bool session_check_portal_name(Session *session, const char *name, Error *error) {
    if (session_get_portal(session, name) != NULL) {
        FAIL(error, SQLSTATE_DUPLICATE_CURSOR, "cursor \"%s\" already exists", name);
    }
    size_t count = session->portals->count - (session_get_portal(session, "") != NULL);
    return *name == '\0' ||
           holdings_admit_portal(count, session->holdings.bytes, session->server->budget, error);
}

void session_add_portal(Session *session, const char *name, Portal *portal) {
    portal->name = arena_copy_string(portal->arena, name);
    if (*name != '\0') {
        size_t plan_bytes = portal->query_arena != NULL ? arena_bytes(portal->query_arena) : 0;
        holdings_add(&session->holdings, session->server->budget, portal->arena,
                     arena_bytes(portal->arena) + plan_bytes, portal->known);
    }
    session_put_name(session, session->portals, name, portal);
}

Portal *session_find_portal(Session *session, const char *name, Error *error) {
    Portal *portal = session_get_portal(session, name);
    if (portal == NULL) {
        FAIL(error, SQLSTATE_INVALID_CURSOR_NAME, "portal \"%s\" does not exist", name);
    }
    return portal;
}

void session_close_portal(Session *session, const char *name) {
    Portal *portal = session_remove_name(session, session->portals, name);
    if (portal != NULL) {
        portal_close(portal);
    }
}

typedef struct Closing {
    PortalTest *test;
    const void *context;
    Portal *removed; /* linked by `next_to_close` */
} Closing;

static bool keep_unless_closing(void *value, void *context) {
    Portal *portal = value;
    Closing *closing = context;
    if (!closing->test(portal, closing->context)) {
        return true;
    }
    portal->next_to_close = closing->removed;
    closing->removed = portal;
    return false;
}

/* Closing a portal waits for its workers, which may want the lock. */
void session_close_portals(Session *session, PortalTest *test, const void *context) {
    Closing closing = {.test = test, .context = context};
    pthread_mutex_lock(&session->lock);
    map_retain(session->portals, keep_unless_closing, &closing);
    pthread_mutex_unlock(&session->lock);
    while (closing.removed != NULL) {
        Portal *portal = closing.removed;
        closing.removed = portal->next_to_close;
        portal_close(portal);
    }
}

static bool is_any(const Portal *portal, const void *context) {
    return true;
}

void session_close_all_portals(Session *session) {
    session_close_portals(session, is_any, NULL);
}

static bool list_portal(void *portal, void *context) {
    PortalList *list = context;
    list->items[list->count++] = portal;
    return true;
}

static int compare_ages(const void *left, const void *right) {
    uint64_t first = (*(Portal *const *)left)->number;
    uint64_t second = (*(Portal *const *)right)->number;
    return (first > second) - (first < second);
}

PortalList session_list_portals(Session *session, Arena *arena) {
    PortalList list = {.items = NEW_ARRAY(arena, Portal *, session->portals->count)};
    map_retain(session->portals, list_portal, &list);
    qsort(list.items, list.count, sizeof(Portal *), compare_ages);
    return list;
}
