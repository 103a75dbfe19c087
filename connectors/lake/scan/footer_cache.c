#include "connectors/lake/scan/footer_cache.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "base/arena_meter.h"
#include "base/map.h"

/* What an entry takes beyond its arena's slabs: itself, its names, and its place in the map. */
#define ENTRY_OVERHEAD_BYTES KIBIBYTE

enum {
    ARENA_SLACK_BYTES = 32
};

typedef struct Entry {
    Arena *arena; /* holds the entry itself */
    const char *path;
    const char *version;
    ParquetOutline outline;
    const ParquetFooter *footer; /* or NULL */
    CachedFile *cached;          /* NULL if the entry is not remembered */
    size_t bytes;
    atomic_size_t references; /* one per borrower, and one while the cache lists it */
    TAILQ_ENTRY(Entry) link;
} Entry;

struct FooterCache {
    pthread_mutex_t lock;
    ColumnCache *columns;
    Map *by_path;
    TAILQ_HEAD(, Entry) by_use; /* least recent first */
    size_t used_bytes;
    size_t limit_bytes;
};

static void release_entry(void *resource) {
    Entry *entry = resource;
    if (atomic_fetch_sub(&entry->references, 1) == 1) {
        arena_destroy(entry->arena);
    }
}

static void forget(FooterCache *cache, Entry *entry) {
    map_remove(cache->by_path, entry->path, strlen(entry->path));
    TAILQ_REMOVE(&cache->by_use, entry, link);
    cache->used_bytes -= entry->bytes;
    release_entry(entry);
}

static void shrink(FooterCache *cache, size_t bytes) {
    while (cache->used_bytes > bytes) {
        forget(cache, TAILQ_FIRST(&cache->by_use));
    }
}

static void destroy_cache(void *resource) {
    FooterCache *cache = resource;
    shrink(cache, 0);
    pthread_mutex_destroy(&cache->lock);
}

FooterCache *footer_cache_create(ColumnCache *columns, Arena *owner, size_t limit_bytes) {
    FooterCache *cache = NEW(owner, FooterCache);
    pthread_mutex_init(&cache->lock, NULL);
    cache->columns = columns;
    cache->by_path = map_create(owner);
    TAILQ_INIT(&cache->by_use);
    cache->limit_bytes = limit_bytes;
    arena_add_cleanup(owner, destroy_cache, cache);
    return cache;
}

void footer_cache_clear(FooterCache *cache) {
    pthread_mutex_lock(&cache->lock);
    shrink(cache, 0);
    pthread_mutex_unlock(&cache->lock);
}

/* The file's entry, with a reference for the caller; or NULL. */
static Entry *borrow(FooterCache *cache, const StoreFile *file) {
    pthread_mutex_lock(&cache->lock);
    Entry *entry = map_get(cache->by_path, file->path, strlen(file->path));
    if (entry != NULL && strcmp(entry->version, file->version) != 0) {
        forget(cache, entry);
        entry = NULL;
    }
    if (entry != NULL) {
        atomic_fetch_add(&entry->references, 1);
        TAILQ_REMOVE(&cache->by_use, entry, link);
        TAILQ_INSERT_TAIL(&cache->by_use, entry, link);
    }
    pthread_mutex_unlock(&cache->lock);
    return entry;
}

static void remember(FooterCache *cache, Entry *entry) {
    pthread_mutex_lock(&cache->lock);
    Entry *rival = map_get(cache->by_path, entry->path, strlen(entry->path));
    if (rival != NULL) {
        forget(cache, rival);
    }
    shrink(cache, cache->limit_bytes - entry->bytes);
    atomic_fetch_add(&entry->references, 1);
    map_put(cache->by_path, entry->path, strlen(entry->path), entry);
    TAILQ_INSERT_TAIL(&cache->by_use, entry, link);
    cache->used_bytes += entry->bytes;
    pthread_mutex_unlock(&cache->lock);
}

static Entry *create_entry(const StoreFile *file) {
    Arena *arena =
        arena_create_small(sizeof(Entry) + strlen(file->path) + strlen(file->version) + ARENA_SLACK_BYTES);
    Entry *entry = NEW(arena, Entry);
    *entry = (Entry){.arena = arena,
                     .path = arena_copy_string(arena, file->path),
                     .version = arena_copy_string(arena, file->version),
                     .references = 1};
    return entry;
}

static void offer(FooterCache *cache, Entry *entry, const StoreFile *file) {
    entry->bytes = arena_bytes(entry->arena) + ENTRY_OVERHEAD_BYTES;
    if (file->is_settled && entry->bytes <= cache->limit_bytes) {
        entry->cached = entry->footer == NULL ? NULL : column_cache_add_file(cache->columns, entry->arena);
        remember(cache, entry);
    }
}

static void lend(Entry *entry, LakeFile *file, Arena *borrower) {
    arena_add_cleanup(borrower, release_entry, entry);
    file->outline = entry->outline;
    file->footer = entry->footer;
    file->cached = entry->cached;
}

void footer_cache_find(FooterCache *cache, LakeFile *file, Arena *borrower) {
    Entry *entry = borrow(cache, &file->location);
    if (entry != NULL) {
        lend(entry, file, borrower);
    }
}

/* A footer is charged for as long as the cache or any statement has it. */
static MUST_USE const ParquetFooter *read_charged(const StoreFile *file, Cancel *cancel, Budget *budget,
                                                  Arena *arena, Error *error) {
    arena_meter(arena, budget);
    const ParquetFooter *footer = parquet_read_footer(file, cancel, budget, arena, error);
    arena_mark_lasting(arena);
    if (footer != NULL && arena_reserve(arena, ENTRY_OVERHEAD_BYTES, error)) {
        return footer;
    }
    if (arena_is_overdrawn(arena)) {
        error_set(error, SQLSTATE_OUT_OF_MEMORY, "out of memory for the footer of Parquet file \"%s\"",
                  file->path);
        error_set_hint(error, "Write the file with fewer row groups, or raise the limit with --memory.");
    }
    return NULL;
}

bool footer_cache_get(FooterCache *cache, LakeFile *file, Cancel *cancel, Budget *budget, Arena *borrower,
                      Error *error) {
    footer_cache_find(cache, file, borrower);
    if (file->footer != NULL) {
        return true;
    }
    Entry *entry = create_entry(&file->location);
    entry->footer = read_charged(&file->location, cancel, budget, entry->arena, error);
    if (entry->footer != NULL) {
        entry->outline = entry->footer->outline;
        offer(cache, entry, &file->location);
    }
    lend(entry, file, borrower);
    return file->footer != NULL;
}

bool footer_cache_outline(FooterCache *cache, LakeFile *file, Cancel *cancel, Budget *budget, Error *error) {
    TRY(parquet_read_outline(&file->location, cancel, budget, &file->outline, error));
    Entry *entry = create_entry(&file->location);
    entry->outline = file->outline;
    offer(cache, entry, &file->location);
    release_entry(entry);
    return true;
}
