/* sql.h: a text that a client has sent in a Query or a Parse, with its route. It lasts while its replies are
 * awaited, and as a prepared statement for as long as the client keeps that. One loop uses it. */
#pragma once

#include "base/budget.h"
#include "base/map.h"
#include "planner/parse/route.h"

/* Bytes of a message, as they came. */
typedef struct Bytes {
    const char *data;
    size_t length;
} Bytes;

/* The end of a Parse that declares none. */
#define NO_PARAMETER_TYPES ((Bytes){"\0", sizeof(uint16_t)})

typedef struct Sql {
    Arena *arena;
    size_t references;
    size_t bytes; /* that it took when it was made, with a backend's copy of its key */
    const char *text;
    size_t length;
    Route route;
    Ties ties;           /* of all its statements */
    bool is_notable;     /* what follows it must wait to see how it went */
    bool is_fit_for_log; /* it is UTF-8, and has no secret */

    /* As a prepared statement. */
    const char *name;
    bool is_command; /* the text is a PREPARE, which is run in order to make it */
    /* What makes two clients' statements the same: room for a digest of the settings, the text, and the types
     * of the parameters as they were declared. A long one has a digest of those two instead. */
    char *key;
    size_t key_length;
    Bytes types;    /* their count and OIDs; as the source resolved them, once that is known */
    uint64_t shape; /* a digest of the types of its parameters and its result; 0 until that is known */
    bool is_parsed; /* a source has parsed it, or has been asked to */
} Sql;

/* The caller has the one reference. `types` is the end of a Parse, or empty. If its arena is overdrawn,
 * the route is incomplete. */
Sql *sql_create(const RouteContext *context, Budget *budget, const char *name, Bytes text, Bytes types);

/* These take NULL too. */

static inline Sql *sql_retain(Sql *sql) {
    if (sql != NULL) {
        sql->references++;
    }
    return sql;
}

static inline void sql_release(Sql *sql) {
    if (sql != NULL && --sql->references == 0) {
        arena_destroy(sql->arena);
    }
}

/* Makes `*place` a reference to `sql`, and drops the one that was there. */
static inline void sql_assign(Sql **place, Sql *sql) {
    Sql *former = *place;
    *place = sql_retain(sql);
    sql_release(former);
}

/* Its statement of that number, or NULL. */
static inline const Routed *sql_statement(const Sql *sql, size_t index) {
    return sql != NULL && index < sql->route.statements.count ? &sql->route.statements.items[index] : NULL;
}

/* That of its first statement. */
static inline Effect sql_effect(const Sql *sql) {
    return sql_statement(sql, 0) != NULL ? sql_statement(sql, 0)->effect : EFFECT_NONE;
}

static inline bool sql_ends_transaction(const Sql *sql) {
    return sql_effect(sql) == EFFECT_COMMIT || sql_effect(sql) == EFFECT_ROLLBACK;
}

/* Whether a block is open once its statements from that one on have run, given whether one is before them. */
bool sql_leaves_block(const Sql *sql, size_t first, bool is_in_block);

static inline bool statement_is_copy(const Routed *statement) {
    return statement->action[0] == 'C' && strcmp(statement->action, "COPY") == 0;
}

/* Sql by name, with a reference to each. A zeroed one is empty. */
typedef struct SqlNames {
    Map map;
    size_t bytes; /* of what they name */
} SqlNames;

Sql *sql_names_find(const SqlNames *names, const char *name);
/* NULL removes the name. */
void sql_names_put(SqlNames *names, const char *name, Sql *sql);
void sql_names_clear(SqlNames *names);
