#include "connectors/sql/definition.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/map.h"
#include "connectors/sql/driver.h"
#include "engine/plan/remote_cost.h"

#define DEFINITION_LIFE_NANOSECONDS (60 * NANOSECONDS_PER_SECOND)
/* For a table of which the source knows no more, such as a view. */
#define DEFAULT_ROW_ESTIMATE 10000

static void definition_release(void *resource) {
    Definition *definition = resource;
    if (atomic_fetch_sub(&definition->references, 1) == 1) {
        arena_destroy(definition->arena);
    }
}

Definition *definition_hold(Definition *definition, Arena *holder) {
    atomic_fetch_add(&definition->references, 1);
    arena_add_cleanup(holder, definition_release, definition);
    return definition;
}

Definition *definition_create(const char *schema, const char *name, Arena *holder) {
    Arena *arena = arena_create();
    Definition *definition = NEW(arena, Definition);
    definition->arena = arena;
    definition->expires_at = clock_nanoseconds() + DEFINITION_LIFE_NANOSECONDS;
    definition->fingerprint = buffer_create(arena);
    definition->schema = arena_copy_string(arena, schema);
    definition->name = arena_copy_string(arena, name);
    definition->row_estimate = DEFAULT_ROW_ESTIMATE;
    definition->speed = REMOTE_SPEED_UNMEASURED;
    return definition_hold(definition, holder);
}

Definition *definition_with_dialect(Definition *definition, const Dialect *dialect, Arena *holder) {
    Arena *arena = arena_create();
    Definition *copy = NEW(arena, Definition);
    /* What comes before this differs, and other threads may be changing it. */
    size_t same = offsetof(Definition, expires_at);
    memcpy((char *)copy + same, (char *)definition_hold(definition, arena) + same, sizeof *copy - same);
    copy->arena = arena;
    copy->dialect = arena_copy(arena, dialect, sizeof *dialect);
    return definition_hold(copy, holder);
}

void definition_extend_fingerprint(Definition *definition, const char *const *fields, size_t count) {
    for (size_t index = 0; index < count; index++) {
        buffer_append_string(definition->fingerprint, fields[index] != NULL ? fields[index] : "");
        buffer_append_byte(definition->fingerprint, '\0');
    }
}

StringList definition_split_fingerprint(const Definition *definition, Arena *arena) {
    const Buffer *bytes = definition->fingerprint;
    StringList fields = {0};
    for (size_t at = 0; at < bytes->length; at += strlen(bytes->data + at) + 1) {
        ARRAY_PUSH(arena, &fields, bytes->data + at);
    }
    return fields;
}

TableColumn *definition_add_column(Definition *definition, const char *name, Type type,
                                   const ColumnForm *form) {
    Arena *arena = definition->arena;
    ARRAY_PUSH(arena, &definition->columns,
               (TableColumn){.name = arena_copy_string(arena, name), .type = type});
    ARRAY_PUSH(arena, &definition->forms, form);
    return &definition->columns.items[definition->columns.count - 1];
}

const char *definition_quote_name(const Definition *definition, Arena *arena) {
    if (definition->query != NULL) {
        return arena_format(arena, "(%s)", definition->query);
    }
    const char *name = dialect_quote_name(definition->dialect, definition->name, arena);
    if (definition->is_unqualified) {
        return name;
    }
    return arena_format(arena, "%s.%s", dialect_quote_name(definition->dialect, definition->schema, arena),
                        name);
}

TableColumn *definition_find_column(Definition *definition, const char *name) {
    for (size_t index = 0; index < definition->columns.count; index++) {
        if (strcmp(definition->columns.items[index].name, name) == 0) {
            return &definition->columns.items[index];
        }
    }
    return NULL;
}

void definition_set_row_estimate(Definition *definition, const char *rows) {
    double estimate = rows == NULL ? 0 : strtod(rows, NULL);
    /* Zero more often means that nobody has counted yet. */
    if (estimate > 0) {
        definition->row_estimate = estimate;
        definition->has_row_estimate = true;
    }
}

void definition_widen_range(Definition *definition, TableColumn *column, const char *text, size_t length,
                            Arena *scratch) {
    TypeId id = column->type.id;
    bool has_range = (type_info(id)->category == 'N' || type_info(id)->category == 'D') && id != TYPE_TIMETZ;
    Value value;
    Error ignored;
    if (!has_range || !fetch_read_text(type_plain(id), text, length, scratch, &value, &ignored)) {
        return;
    }
    ColumnStatistics *statistics = &column->statistics;
    if (!statistics->has_range || value_compare(id, &value, &statistics->minimum, scratch) < 0) {
        statistics->minimum = value_copy(id, &value, definition->arena);
    }
    if (!statistics->has_range || value_compare(id, &value, &statistics->maximum, scratch) > 0) {
        statistics->maximum = value_copy(id, &value, definition->arena);
    }
    statistics->has_range = true;
}

static bool is_set(const char *flag) {
    return flag != NULL && strcmp(flag, "1") == 0;
}

static void note_leading_column(ColumnStatistics *statistics, const char *const *part) {
    statistics->leads_index = true;
    if (is_set(part[INDEX_PART_IS_CLUSTERED])) {
        statistics->clustering = 1;
    }
    if (part[INDEX_PART_DISTINCT] != NULL) {
        statistics->distinct_count =
            GREATER(statistics->distinct_count, strtod(part[INDEX_PART_DISTINCT], NULL));
    }
}

static void add_index(Definition *definition, const char **const *parts, size_t count) {
    TableKey key = {0};
    for (size_t index = 0; index < count; index++) {
        const char *name = parts[index][INDEX_PART_COLUMN];
        TableColumn *column = name == NULL ? NULL : definition_find_column(definition, name);
        if (column == NULL) {
            return;
        }
        if (index == 0) {
            note_leading_column(&column->statistics, parts[0]);
        }
        ARRAY_PUSH(definition->arena, &key, (size_t)(column - definition->columns.items));
    }
    if (is_set(parts[0][INDEX_PART_IS_UNIQUE])) {
        ARRAY_PUSH(definition->arena, &definition->unique_keys, key);
        if (key.count == 1) {
            definition->columns.items[key.items[0]].statistics.distinct_count = definition->row_estimate;
        }
    }
}

void definition_add_indexes(Definition *definition, const char **const *parts, size_t count) {
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(parts[end][INDEX_PART_INDEX], parts[first][INDEX_PART_INDEX]) == 0) {
            end++;
        }
        add_index(definition, parts + first, end - first);
    }
}

struct DefinitionCache {
    pthread_mutex_t mutex;
    Map *definitions;
};

static void definition_cache_destroy(void *resource) {
    DefinitionCache *cache = resource;
    definition_cache_clear(cache);
    pthread_mutex_destroy(&cache->mutex);
}

DefinitionCache *definition_cache_create(Arena *owner) {
    DefinitionCache *cache = NEW(owner, DefinitionCache);
    pthread_mutex_init(&cache->mutex, NULL);
    cache->definitions = map_create(owner);
    arena_add_cleanup(owner, definition_cache_destroy, cache);
    return cache;
}

static Buffer make_key(const char *schema, const char *name) {
    Buffer key = {0};
    buffer_append(&key, schema, strlen(schema) + 1);
    buffer_append_string(&key, name);
    return key;
}

Definition *definition_cache_find(DefinitionCache *cache, const char *schema, const char *name,
                                  Arena *holder) {
    Buffer key = make_key(schema, name);
    pthread_mutex_lock(&cache->mutex);
    Definition *found = map_get(cache->definitions, key.data, key.length);
    found = found != NULL && found->expires_at > clock_nanoseconds() ? definition_hold(found, holder) : NULL;
    pthread_mutex_unlock(&cache->mutex);
    buffer_free(&key);
    return found;
}

static bool keep_if_alive_at(void *value, void *context) {
    Definition *definition = value;
    bool is_alive = definition->expires_at > *(const int64_t *)context;
    if (!is_alive) {
        definition_release(definition);
    }
    return is_alive;
}

void definition_cache_add(DefinitionCache *cache, Definition *definition) {
    Buffer key = make_key(definition->schema, definition->name);
    atomic_fetch_add(&definition->references, 1);
    pthread_mutex_lock(&cache->mutex);
    map_retain(cache->definitions, keep_if_alive_at, &(int64_t){clock_nanoseconds()});
    Definition *replaced = map_put(cache->definitions, key.data, key.length, definition);
    pthread_mutex_unlock(&cache->mutex);
    if (replaced != NULL) {
        definition_release(replaced);
    }
    buffer_free(&key);
}

void definition_cache_remove(DefinitionCache *cache, const Definition *definition) {
    Buffer key = make_key(definition->schema, definition->name);
    pthread_mutex_lock(&cache->mutex);
    Definition *removed = map_remove(cache->definitions, key.data, key.length);
    pthread_mutex_unlock(&cache->mutex);
    if (removed != NULL) {
        definition_release(removed);
    }
    buffer_free(&key);
}

void definition_cache_clear(DefinitionCache *cache) {
    pthread_mutex_lock(&cache->mutex);
    map_retain(cache->definitions, keep_if_alive_at, &(int64_t){INT64_MAX});
    pthread_mutex_unlock(&cache->mutex);
}
