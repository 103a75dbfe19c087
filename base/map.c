#include "base/map.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

struct MapEntry {
    MapEntry *next;
    uint64_t hash;
    void *value;
    size_t key_length;
    char key[];
};

static void free_in_arena(void *map) {
    map_free(map);
}

Map *map_create(Arena *arena) {
    Map *map = NEW(arena, Map);
    arena_add_cleanup(arena, free_in_arena, map);
    return map;
}

static bool keep_nothing(void *value, void *context) {
    return false;
}

void map_free(Map *map) {
    map_retain(map, keep_nothing, NULL);
    free(map->buckets);
    *map = (Map){0};
}

/* The link that points to the key's entry, or the empty one at the end of its bucket. */
static MapEntry **find_link(const Map *map, uint64_t hash, const void *key, size_t key_length) {
    MapEntry **link = &map->buckets[hash & (map->bucket_count - 1)];
    while (*link != NULL && ((*link)->hash != hash || (*link)->key_length != key_length ||
                             memcmp((*link)->key, key, key_length) != 0)) {
        link = &(*link)->next;
    }
    return link;
}

static void grow(Map *map) {
    size_t bucket_count = GREATER(2 * map->bucket_count, 8);
    MapEntry **buckets = memory_alloc(bucket_count * sizeof(MapEntry *));
    for (size_t index = 0; index < map->bucket_count; index++) {
        while (map->buckets[index] != NULL) {
            MapEntry *entry = map->buckets[index];
            map->buckets[index] = entry->next;
            entry->next = buckets[entry->hash & (bucket_count - 1)];
            buckets[entry->hash & (bucket_count - 1)] = entry;
        }
    }
    free(map->buckets);
    map->buckets = buckets;
    map->bucket_count = bucket_count;
}

void *map_get(const Map *map, const void *key, size_t key_length) {
    if (map->count == 0) {
        return NULL;
    }
    const MapEntry *entry = *find_link(map, XXH3_64bits(key, key_length), key, key_length);
    return entry == NULL ? NULL : entry->value;
}

void *map_put(Map *map, const void *key, size_t key_length, void *value) {
    if (map->count >= map->bucket_count) {
        grow(map);
    }
    uint64_t hash = XXH3_64bits(key, key_length);
    MapEntry **link = find_link(map, hash, key, key_length);
    if (*link == NULL) {
        *link = memory_alloc(sizeof(MapEntry) + key_length);
        (*link)->hash = hash;
        (*link)->key_length = key_length;
        memcpy((*link)->key, key, key_length);
        map->count++;
    }
    void *previous = (*link)->value;
    (*link)->value = value;
    return previous;
}

static void unlink_entry(Map *map, MapEntry **link) {
    MapEntry *entry = *link;
    *link = entry->next;
    free(entry);
    map->count--;
}

void *map_remove(Map *map, const void *key, size_t key_length) {
    if (map->count == 0) {
        return NULL;
    }
    MapEntry **link = find_link(map, XXH3_64bits(key, key_length), key, key_length);
    if (*link == NULL) {
        return NULL;
    }
    void *value = (*link)->value;
    unlink_entry(map, link);
    return value;
}

void map_retain(Map *map, bool (*keep)(void *value, void *context), void *context) {
    for (size_t index = 0; index < map->bucket_count; index++) {
        MapEntry **link = &map->buckets[index];
        while (*link != NULL) {
            if (keep((*link)->value, context)) {
                link = &(*link)->next;
            } else {
                unlink_entry(map, link);
            }
        }
    }
}
