/* map.h: a hash map from byte strings to pointers. It copies its keys and never owns its values.
 * A zeroed Map is empty. One thread changes it at a time. */
#pragma once

#include "base/arena.h"

typedef struct MapEntry MapEntry;

typedef struct Map {
    MapEntry **buckets;
    size_t bucket_count;
    size_t count;
} Map;

/* A map that is freed with `arena`. */
Map *map_create(Arena *arena);
/* Frees the entries and leaves the map empty. */
void map_free(Map *map);

/* Each returns the value that the key had, or NULL. */
void *map_get(const Map *map, const void *key, size_t key_length);
void *map_put(Map *map, const void *key, size_t key_length, void *value);
void *map_remove(Map *map, const void *key, size_t key_length);

/* Calls `keep` on every value, in no order, and removes those for which it returns false. */
void map_retain(Map *map, bool (*keep)(void *value, void *context), void *context);
