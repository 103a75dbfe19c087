#include "proxy/passthrough/sql.h"

#include "base/arena_meter.h"
#include "base/digest.h"
#include "base/utf8.h"

enum {
    ROUTE_BYTES = 384, /* enough for that of most texts */
    LONGEST_KEY_BYTES = KIBIBYTE,
};

static bool is_notable(const Routed *statement) {
    switch (statement->effect) {
    case EFFECT_SET:
    case EFFECT_RESET:
    case EFFECT_DISCARD_ALL:
    case EFFECT_PREPARE:
    case EFFECT_EXECUTE:
    case EFFECT_DEALLOCATE:
    case EFFECT_CLOSE:
        return true;
    case EFFECT_SET_LOCAL:
        return statement->names.count > 0;
    default:
        return statement_is_copy(statement);
    }
}

/* Each backend keeps the key for longer than the client keeps the statement, and nothing is charged for that.
 */
static void shorten_key(Sql *sql) {
    Digester digester;
    digester_start(&digester);
    digester_add_bytes(&digester, sql->text, sql->key_length - sizeof(uint64_t));
    Digest digest = digester_finish(&digester);
    /* The padding makes it longer than any key that is not a digest, so that none can pass for it. */
    sql->key_length = LONGEST_KEY_BYTES + 1;
    sql->key = arena_alloc(sql->arena, sql->key_length);
    memcpy(sql->key + sizeof(uint64_t), &digest, sizeof digest);
}

Sql *sql_create(const RouteContext *context, Budget *budget, const char *name, Bytes text, Bytes types) {
    size_t key_length = sizeof(uint64_t) + text.length + 1 + types.length;
    size_t room_bytes = sizeof(Sql) + key_length + ROUTE_BYTES;
    Arena *arena = arena_create_small(room_bytes);
    arena_meter(arena, budget);
    Sql *sql = arena_alloc_raw(arena, sizeof *sql);
    char *key = arena_alloc_raw(arena, key_length);
    char *terminator = mempcpy(key + sizeof(uint64_t), text.data, text.length);
    *terminator = '\0';
    if (types.length > 0) {
        memcpy(terminator + 1, types.data, types.length);
    }
    *sql = (Sql){.arena = arena,
                 .references = 1,
                 .text = key + sizeof(uint64_t),
                 .length = text.length,
                 .name = *name == '\0' ? "" : arena_copy_string(arena, name),
                 .key = key,
                 .key_length = key_length,
                 .types = {terminator + 1, types.length}};
    if (*name != '\0' && key_length > LONGEST_KEY_BYTES) {
        shorten_key(sql);
    }
    sql->route = route_text(context, sql->text, arena);
    sql->is_fit_for_log = !sql->route.may_hold_secret && utf8_is_text(sql->text, sql->length);
    for (size_t index = 0; index < sql->route.statements.count; index++) {
        sql->ties |= sql_statement(sql, index)->ties;
        sql->is_notable |= is_notable(sql_statement(sql, index));
    }
    sql->bytes = arena_bytes(arena) + room_bytes + sql->key_length;
    return sql;
}

bool sql_leaves_block(const Sql *sql, size_t first, bool is_in_block) {
    for (const Routed *statement; (statement = sql_statement(sql, first)) != NULL; first++) {
        bool ends = statement->effect == EFFECT_COMMIT || statement->effect == EFFECT_ROLLBACK;
        is_in_block = statement->effect == EFFECT_BEGIN || (is_in_block && (!ends || statement->is_chained));
    }
    return is_in_block;
}

Sql *sql_names_find(const SqlNames *names, const char *name) {
    return map_get(&names->map, name, strnlen(name, NAME_LIMIT_BYTES));
}

void sql_names_put(SqlNames *names, const char *name, Sql *sql) {
    size_t length = strnlen(name, NAME_LIMIT_BYTES);
    Sql *former = sql != NULL ? map_put(&names->map, name, length, sql_retain(sql))
                              : map_remove(&names->map, name, length);
    if (sql != NULL) {
        names->bytes += sql->bytes;
        arena_mark_lasting(sql->arena);
    }
    names->bytes -= former != NULL ? former->bytes : 0;
    sql_release(former);
}

static bool release_value(void *sql, void *context) {
    sql_release(sql);
    return false;
}

void sql_names_clear(SqlNames *names) {
    map_retain(&names->map, release_value, NULL);
    map_free(&names->map);
    names->bytes = 0;
}
