/* Where a client's message goes. A text has its route; a name goes to the side that has what it names. */
#include "base/arena_meter.h"
#include "proxy/passthrough/state.h"
#include "proxy/session/holdings.h"

static MUST_USE const char *take_string(Bytes *rest, Error *error) {
    const char *text = rest->data;
    const char *end = memchr(text, '\0', rest->length);
    if (end == NULL) {
        FAIL(error, SQLSTATE_PROTOCOL_VIOLATION, "invalid string in message");
    }
    *rest = (Bytes){end + 1, rest->length - (size_t)(end + 1 - text)};
    return text;
}

/* Names. */

static bool session_has_statement(Relay *relay, const char *name) {
    Error ignored;
    return relay->planned.has_visited && session_find_prepared(relay->session, name, &ignored) != NULL;
}

static bool session_has_portal(Relay *relay, const char *name) {
    Error ignored;
    return relay->planned.has_visited && session_find_portal(relay->session, name, &ignored) != NULL;
}

static bool is_planned(Relay *relay, const Routed *statement) {
    if (statement->is_planned || statement->names.count == 0) {
        return statement->is_planned;
    }
    switch (statement->effect) {
    case EFFECT_EXECUTE:
    case EFFECT_DEALLOCATE:
        return session_has_statement(relay, statement->names.items[0]);
    case EFFECT_FETCH:
    case EFFECT_CLOSE:
        return session_has_portal(relay, statement->names.items[0]);
    default:
        return false;
    }
}

static MUST_USE bool report_duplicate(const char *name, Error *error) {
    FAIL(error, SQLSTATE_DUPLICATE_PREPARED_STATEMENT, "prepared statement \"%s\" already exists", name);
}

/* The session's portal would hide the source's. */
static MUST_USE bool check_portal_name(Relay *relay, const Request *request, const char *name, Error *error) {
    if (!request->is_planned && *name != '\0' && session_has_portal(relay, name)) {
        FAIL(error, SQLSTATE_DUPLICATE_CURSOR, "cursor \"%s\" already exists", name);
    }
    return true;
}

/* Whether the relay can remember `added` more statements. The session counts those that are planned. */
static MUST_USE bool check_statement_room(const Relay *relay, size_t added, Error *error) {
    const SqlNames *kept = &relay->names.statements;
    return added == 0 || holdings_admit_statement(kept->map.count + added - 1, kept->bytes,
                                                  relay->dock->server->budget, error);
}

/* Portals that the source has yet to confirm are not counted, but only so many replies are ever awaited. */
static MUST_USE bool check_portal_room(const Relay *relay, const Request *request, Error *error) {
    const SqlNames *kept = &relay->names.portals;
    return request->is_planned || *request->portal == '\0' ||
           holdings_admit_portal(kept->map.count, kept->bytes, relay->dock->server->budget, error);
}

static size_t count_preparations(const Request *request) {
    size_t count = 0;
    for (size_t index = 0; sql_statement(request->sql, index) != NULL; index++) {
        const Routed *statement = sql_statement(request->sql, index);
        count += statement->effect == EFFECT_PREPARE && !statement->is_planned;
    }
    return count;
}

/* The side that a PREPARE or a DECLARE goes to knows only its own names. */
static MUST_USE bool check_new_name(Relay *relay, const Request *request, Error *error) {
    TRY(check_statement_room(relay, count_preparations(request), error));
    if (sql_effect(request->sql) == EFFECT_DECLARE) {
        return check_portal_name(relay, request, sql_statement(request->sql, 0)->names.items[0], error);
    }
    if (sql_effect(request->sql) != EFFECT_PREPARE) {
        return true;
    }
    const char *name = sql_statement(request->sql, 0)->names.items[0];
    bool is_taken = request->is_planned ? sql_names_find(&relay->names.statements, name) != NULL
                                        : session_has_statement(relay, name);
    return !is_taken || report_duplicate(name, error);
}

static MUST_USE bool find_statement(Relay *relay, Request *request, Error *error) {
    const char *name = request->statement;
    request->sql = *name == '\0' ? relay->names.unnamed : sql_names_find(&relay->names.statements, name);
    if (request->sql != NULL) {
        return true;
    }
    request->is_planned =
        *name == '\0' ? relay->planned.has_unnamed_statement : session_has_statement(relay, name);
    /* A DO block may have prepared it. */
    if (request->is_planned || request->frame.type == 'C' ||
        (*name != '\0' && (relay->tenure.ties & TIE_HIDDEN))) {
        return true;
    }
    if (*name == '\0') {
        FAIL(error, SQLSTATE_INVALID_SQL_STATEMENT_NAME, "unnamed prepared statement does not exist");
    }
    FAIL(error, SQLSTATE_INVALID_SQL_STATEMENT_NAME, "prepared statement \"%s\" does not exist", name);
}

static void find_portal(Relay *relay, Request *request) {
    const char *name = request->portal;
    request->is_planned = *name == '\0' ? relay->planned.has_unnamed_portal : session_has_portal(relay, name);
    request->is_in_doubt = !portals_find(relay, name, &request->sql) && request->frame.type == 'E';
}

/* Texts. */

Sql *routing_create_sql(Relay *relay, const char *name, Bytes text, Bytes types) {
    dock_follow(relay->dock);
    RouteContext context = relay->dock->routing;
    context.has_backslash_strings = relay->outfit.has_backslash_strings;
    return sql_create(&context, relay->dock->server->budget, name, text, types);
}

static MUST_USE bool read_text(Relay *relay, Request *request, Error *error) {
    const char *text = take_string(&request->rest, error);
    TRY(text);
    if (relay->head.sql == NULL) {
        relay->head.sql =
            routing_create_sql(relay, request->statement != NULL ? request->statement : "",
                               (Bytes){text, (size_t)(request->rest.data - text) - 1}, request->rest);
    }
    TRY(arena_check(relay->head.sql->arena, error));
    request->sql = relay->head.sql;
    const Routed *first = sql_statement(request->sql, 0);
    request->is_planned = first != NULL && is_planned(relay, first);
    return true;
}

static MUST_USE bool read_query(Relay *relay, Request *request, Error *error) {
    TRY(read_text(relay, request, error));
    if (request->rest.length > 0) {
        FAIL(error, SQLSTATE_PROTOCOL_VIOLATION, "invalid message format");
    }
    return check_new_name(relay, request, error);
}

static MUST_USE bool read_parse(Relay *relay, Request *request, Error *error) {
    TRY(request->statement = take_string(&request->rest, error));
    TRY(read_text(relay, request, error));
    const char *name = request->statement;
    request->is_duplicate = *name != '\0' && sql_names_find(&relay->names.statements, name) != NULL;
    bool is_taken =
        request->is_planned ? request->is_duplicate : *name != '\0' && session_has_statement(relay, name);
    TRY(!is_taken || report_duplicate(name, error));
    return check_statement_room(relay, *name != '\0' && !request->is_planned && !request->is_duplicate,
                                error);
}

static MUST_USE bool read_target(Relay *relay, Request *request, Error *error) {
    if (request->rest.length == 0) {
        FAIL(error, SQLSTATE_PROTOCOL_VIOLATION, "no data left in message");
    }
    char target = *request->rest.data;
    request->rest = (Bytes){request->rest.data + 1, request->rest.length - 1};
    const char *name = take_string(&request->rest, error);
    TRY(name);
    if (request->rest.length > 0) {
        FAIL(error, SQLSTATE_PROTOCOL_VIOLATION, "invalid message format");
    }
    if (target == 'S') {
        request->statement = name;
        return find_statement(relay, request, error);
    }
    if (target != 'P') {
        FAIL(error, SQLSTATE_PROTOCOL_VIOLATION, "invalid %s message subtype %d",
             request->frame.type == 'C' ? "CLOSE" : "DESCRIBE", (uint8_t)target);
    }
    request->portal = name;
    find_portal(relay, request);
    return true;
}

bool routing_read(Relay *relay, Request *request, Error *error) {
    request->rest = (Bytes){request->frame.body, request->frame.length};
    switch (request->frame.type) {
    case 'Q':
        return read_query(relay, request, error);
    case 'P':
        return read_parse(relay, request, error);
    case 'B':
        TRY(request->portal = take_string(&request->rest, error));
        TRY(request->statement = take_string(&request->rest, error));
        return find_statement(relay, request, error) &&
               check_portal_name(relay, request, request->portal, error) &&
               check_portal_room(relay, request, error);
    case 'E':
        TRY(request->portal = take_string(&request->rest, error));
        find_portal(relay, request);
        return check_new_name(relay, request, error);
    case 'D':
    case 'C':
        return read_target(relay, request, error);
    default:
        return true;
    }
}

bool routing_must_split(Relay *relay, const Sql *sql) {
    size_t count = sql->route.statements.count;
    TRY(count > 1);
    size_t planned_count = 0;
    bool resets_early = false;
    for (size_t index = 0; index < count; index++) {
        const Routed *statement = sql_statement(sql, index);
        planned_count += is_planned(relay, statement);
        resets_early |= index + 1 < count && outfit_would_restore(relay, statement);
    }
    /* Only a statement of its own gives the relay the chance to act between two: to restore what a RESET
     * should have returned to, or to prepare something once a failed transaction is over. */
    bool must_act_between = resets_early || relay_is_stranded(relay) ||
                            (sql->is_notable && relay->status == TRANSACTION_STATUS_FAILED);
    return planned_count < count && (planned_count > 0 || must_act_between);
}
