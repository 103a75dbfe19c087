#include "cache/column_cache.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "base/map.h"

/* What an entry's arena takes, which no budget counts. */
#define ENTRY_OVERHEAD_BYTES (8 * KIBIBYTE)
#define CHUNK_ITSELF UINT64_MAX

typedef struct Key {
    ChunkPlace place;
    uint64_t segment; /* or CHUNK_ITSELF */
} Key;

/* A segment, or a chunk. It is freed when the cache has dropped it and nobody borrows it. */
typedef struct Entry {
    Arena *arena; /* holds the entry itself */
    CachedFile *file;
    Key key;
    atomic_size_t references;
    uint64_t last_use; /* by the cache's clock */
    bool is_listed;
    TAILQ_ENTRY(Entry) by_use;
    TAILQ_ENTRY(Entry) in_file;

    const Segment *segment; /* NULL while it is being filled */
    _Atomic(const Dictionary *) dictionary;
    Arena *dictionary_arena;
} Entry;

struct ColumnCache {
    Reclaimer reclaimer;
    Budget *budget;
    size_t limit_bytes;
    pthread_mutex_t lock;       /* over the lists, the maps and what follows */
    TAILQ_HEAD(, Entry) by_use; /* least recent first */
    size_t entry_count;
    uint64_t clock;
};

struct CachedFile {
    ColumnCache *cache;
    Map by_key;
    TAILQ_HEAD(, Entry) entries;
};

struct CachedChunk {
    Entry *entry;
    uint64_t previous_use; /* 0 if there was none */
};

static void release_entry(void *resource) {
    Entry *entry = resource;
    if (atomic_fetch_sub(&entry->references, 1) == 1) {
        arena_destroy(entry->dictionary_arena);
        arena_destroy(entry->arena);
    }
}

static void lend_entry(Entry *entry, Arena *borrower) {
    atomic_fetch_add(&entry->references, 1);
    arena_add_cleanup(borrower, release_entry, entry);
}

/* These run under the lock. */

static void drop_entry(ColumnCache *cache, Entry *entry) {
    map_remove(&entry->file->by_key, &entry->key, sizeof entry->key);
    TAILQ_REMOVE(&entry->file->entries, entry, in_file);
    TAILQ_REMOVE(&cache->by_use, entry, by_use);
    entry->is_listed = false;
    cache->entry_count--;
    release_entry(entry);
}

static Entry *add_entry(CachedFile *file, Key key) {
    Arena *arena = arena_create();
    Entry *entry = NEW(arena, Entry);
    *entry = (Entry){.arena = arena, .file = file, .key = key, .references = 1, .is_listed = true};
    map_put(&file->by_key, &key, sizeof key, entry);
    TAILQ_INSERT_TAIL(&file->entries, entry, in_file);
    TAILQ_INSERT_TAIL(&file->cache->by_use, entry, by_use);
    file->cache->entry_count++;
    return entry;
}

static void use_entry(ColumnCache *cache, Entry *entry, Arena *borrower) {
    entry->last_use = ++cache->clock;
    TAILQ_REMOVE(&cache->by_use, entry, by_use);
    TAILQ_INSERT_TAIL(&cache->by_use, entry, by_use);
    lend_entry(entry, borrower);
}

static size_t held_bytes(const ColumnCache *cache) {
    return budget_used_bytes(cache->budget) + cache->entry_count * ENTRY_OVERHEAD_BYTES;
}

/* Drops entries that were last used before `moment`. Says whether that was enough. */
static bool shrink(ColumnCache *cache, size_t bytes, uint64_t moment) {
    while (held_bytes(cache) > bytes) {
        Entry *oldest = TAILQ_FIRST(&cache->by_use);
        TRY(oldest != NULL && oldest->last_use < moment);
        drop_entry(cache, oldest);
    }
    return true;
}

/* The cache and its files. */

static size_t count_reclaimable(Reclaimer *reclaimer) {
    return budget_used_bytes(CONTAINER_OF(reclaimer, ColumnCache, reclaimer)->budget);
}

static bool reclaim(Reclaimer *reclaimer) {
    ColumnCache *cache = CONTAINER_OF(reclaimer, ColumnCache, reclaimer);
    pthread_mutex_lock(&cache->lock);
    Entry *oldest = TAILQ_FIRST(&cache->by_use);
    if (oldest != NULL) {
        drop_entry(cache, oldest);
    }
    pthread_mutex_unlock(&cache->lock);
    return oldest != NULL;
}

static void destroy_cache(void *resource) {
    ColumnCache *cache = resource;
    assert(cache->entry_count == 0);
    pthread_mutex_destroy(&cache->lock);
}

ColumnCache *column_cache_create(Budget *budget, Arena *owner) {
    ColumnCache *cache = NEW(owner, ColumnCache);
    cache->reclaimer = (Reclaimer){.count = count_reclaimable, .reclaim = reclaim};
    cache->budget = budget_create_reclaimable(budget, &cache->reclaimer, owner);
    cache->limit_bytes = budget_limit_bytes(budget) / 2;
    pthread_mutex_init(&cache->lock, NULL);
    TAILQ_INIT(&cache->by_use);
    arena_add_cleanup(owner, destroy_cache, cache);
    return cache;
}

static void forget_file(void *resource) {
    CachedFile *file = resource;
    pthread_mutex_lock(&file->cache->lock);
    while (!TAILQ_EMPTY(&file->entries)) {
        drop_entry(file->cache, TAILQ_FIRST(&file->entries));
    }
    pthread_mutex_unlock(&file->cache->lock);
    map_free(&file->by_key);
}

CachedFile *column_cache_add_file(ColumnCache *cache, Arena *owner) {
    CachedFile *file = NEW(owner, CachedFile);
    file->cache = cache;
    TAILQ_INIT(&file->entries);
    arena_add_cleanup(owner, forget_file, file);
    return file;
}

const Segment *cached_file_find(CachedFile *file, ChunkPlace place, size_t segment, Arena *borrower) {
    Key key = {.place = place, .segment = segment};
    pthread_mutex_lock(&file->cache->lock);
    Entry *entry = map_get(&file->by_key, &key, sizeof key);
    const Segment *found = entry != NULL ? entry->segment : NULL;
    if (found != NULL) {
        use_entry(file->cache, entry, borrower);
    }
    pthread_mutex_unlock(&file->cache->lock);
    return found;
}

/* Filling. */

CachedChunk *cached_file_open_chunk(CachedFile *file, ChunkPlace place, Arena *borrower) {
    ColumnCache *cache = file->cache;
    Key key = {.place = place, .segment = CHUNK_ITSELF};
    CachedChunk *chunk = NEW(borrower, CachedChunk);
    pthread_mutex_lock(&cache->lock);
    /* Segments leave some room, so that remembering a miss does not at once push one of them out. */
    shrink(cache, cache->limit_bytes, UINT64_MAX);
    chunk->entry = map_get(&file->by_key, &key, sizeof key);
    chunk->entry = chunk->entry != NULL ? chunk->entry : add_entry(file, key);
    chunk->previous_use = chunk->entry->last_use;
    use_entry(cache, chunk->entry, borrower);
    pthread_mutex_unlock(&cache->lock);
    return chunk;
}

bool cached_chunk_was_wanted(const CachedChunk *chunk) {
    return chunk->previous_use != 0;
}

/* An entry for the caller alone to fill, or NULL. */
static Entry *claim_segment(CachedChunk *chunk, size_t segment, Arena *borrower) {
    CachedFile *file = chunk->entry->file;
    ColumnCache *cache = file->cache;
    Key key = {.place = chunk->entry->key.place, .segment = segment};
    Entry *entry = NULL;
    pthread_mutex_lock(&cache->lock);
    if (map_get(&file->by_key, &key, sizeof key) == NULL &&
        shrink(cache, cache->limit_bytes - cache->limit_bytes / 8, chunk->previous_use)) {
        entry = add_entry(file, key);
        use_entry(cache, entry, borrower);
        lend_entry(chunk->entry, entry->arena);
    }
    pthread_mutex_unlock(&cache->lock);
    return entry;
}

/* One dictionary serves all of a chunk's segments, so that work done per entry is done once. */
static MUST_USE const Dictionary *keep_dictionary(Entry *chunk, const Dictionary *dictionary, Error *error) {
    const Dictionary *kept = chunk->dictionary;
    if (kept != NULL) {
        return kept;
    }
    Arena *arena = arena_create();
    const Dictionary *copy = segment_copy_dictionary(dictionary, chunk->file->cache->budget, arena, error);
    if (copy != NULL && atomic_compare_exchange_strong(&chunk->dictionary, &kept, copy)) {
        chunk->dictionary_arena = arena;
        return copy;
    }
    arena_destroy(arena);
    return kept;
}

static MUST_USE const Segment *decode_segment(Entry *chunk, Entry *entry, size_t row_count,
                                              BatchDecoder *decoder, Arena *scratch, Error *error) {
    size_t batch_count = (row_count + BATCH_ROWS - 1) / BATCH_ROWS;
    Segment *segment = segment_create(batch_count, chunk->file->cache->budget, entry->arena);
    for (size_t row = 0; row < row_count; row += BATCH_ROWS) {
        Selection all = selection_all(LESSER(row_count - row, BATCH_ROWS));
        Vector vector;
        arena_reset(scratch);
        TRY(decoder->decode(decoder, entry->key.segment * SEGMENT_ROWS + row, all, scratch, &vector, error));
        if (vector.form == FORM_DICTIONARY) {
            /* Codes from a file that has been overwritten could lie beyond the kept dictionary's end. */
            TRY(decoder->confirm(decoder, error));
            TRY(vector.dictionary = keep_dictionary(chunk, vector.dictionary, error));
        }
        TRY(segment_append(segment, &vector, all.count, scratch, error));
    }
    TRY(decoder->confirm(decoder, error));
    return segment;
}

const Segment *cached_chunk_fill(CachedChunk *chunk, size_t segment, size_t row_count, BatchDecoder *decoder,
                                 Arena *borrower) {
    ColumnCache *cache = chunk->entry->file->cache;
    Arena *scratch = arena_create();
    Entry *entry = claim_segment(chunk, segment, scratch);
    const Segment *filled = NULL;
    if (entry != NULL) {
        Error ignored;
        filled =
            decode_segment(chunk->entry, entry, row_count, decoder, arena_create_child(scratch), &ignored);
        pthread_mutex_lock(&cache->lock);
        entry->segment = filled;
        if (filled != NULL) {
            lend_entry(entry, borrower);
        } else if (entry->is_listed) {
            drop_entry(cache, entry);
        }
        pthread_mutex_unlock(&cache->lock);
    }
    arena_destroy(scratch);
    return filled;
}
