/* What has been learned from samples, by the files and the options that it was learned for. */
#include <sys/queue.h>

#include "base/map.h"
#include "connectors/lake/text/sample.h"

#define MEMORY_BYTES (16 * MEBIBYTE)

typedef struct Lesson {
    Arena *arena; /* holds the lesson itself */
    const char *key;
    const void *learned;
    size_t bytes;
    atomic_size_t references; /* one per request, and one while the memory lists it */
    TAILQ_ENTRY(Lesson) link;
} Lesson;

struct TextMemory {
    pthread_mutex_t lock;
    Map *by_key;
    TAILQ_HEAD(, Lesson) by_use; /* least recent first */
    size_t bytes;
};

static void release_lesson(void *resource) {
    Lesson *lesson = resource;
    if (atomic_fetch_sub(&lesson->references, 1) == 1) {
        arena_destroy(lesson->arena);
    }
}

static void forget_down_to(TextMemory *memory, size_t bytes) {
    while (memory->bytes > bytes) {
        Lesson *lesson = TAILQ_FIRST(&memory->by_use);
        map_remove(memory->by_key, lesson->key, strlen(lesson->key));
        TAILQ_REMOVE(&memory->by_use, lesson, link);
        memory->bytes -= lesson->bytes;
        release_lesson(lesson);
    }
}

static void destroy_memory(void *resource) {
    TextMemory *memory = resource;
    forget_down_to(memory, 0);
    pthread_mutex_destroy(&memory->lock);
}

TextMemory *text_memory_create(Arena *owner) {
    TextMemory *memory = NEW(owner, TextMemory);
    *memory = (TextMemory){.lock = PTHREAD_MUTEX_INITIALIZER, .by_key = map_create(owner)};
    TAILQ_INIT(&memory->by_use);
    arena_add_cleanup(owner, destroy_memory, memory);
    return memory;
}

void text_memory_clear(TextMemory *memory) {
    pthread_mutex_lock(&memory->lock);
    forget_down_to(memory, 0);
    pthread_mutex_unlock(&memory->lock);
}

static Lesson *borrow(TextMemory *memory, const char *key) {
    pthread_mutex_lock(&memory->lock);
    Lesson *lesson = map_get(memory->by_key, key, strlen(key));
    if (lesson != NULL) {
        atomic_fetch_add(&lesson->references, 1);
        TAILQ_REMOVE(&memory->by_use, lesson, link);
        TAILQ_INSERT_TAIL(&memory->by_use, lesson, link);
    }
    pthread_mutex_unlock(&memory->lock);
    return lesson;
}

static void remember(TextMemory *memory, Lesson *lesson) {
    pthread_mutex_lock(&memory->lock);
    if (lesson->bytes <= MEMORY_BYTES && map_get(memory->by_key, lesson->key, strlen(lesson->key)) == NULL) {
        forget_down_to(memory, MEMORY_BYTES - lesson->bytes);
        atomic_fetch_add(&lesson->references, 1);
        map_put(memory->by_key, lesson->key, strlen(lesson->key), lesson);
        TAILQ_INSERT_TAIL(&memory->by_use, lesson, link);
        memory->bytes += lesson->bytes;
    }
    pthread_mutex_unlock(&memory->lock);
}

static const char *make_key(const TextTable *table, const LakeRequest *request) {
    Buffer *key = buffer_create(request->arena);
    buffer_append_format(key, "%p %jx %d ", (const void *)table->format, (uintmax_t)table->manifest->version,
                         request->schema != NULL);
    buffer_append_quoted(key, request->shown_location, strlen(request->shown_location), '"');
    FOR_EACH (option, request->options) {
        buffer_append_string(key, option.key);
        buffer_append_quoted(key, option.value, strlen(option.value), '"');
    }
    return buffer_string(key);
}

/* Whether the manifest's version is sure to change when a file does. */
static bool is_settled(const Manifest *manifest, Arena *arena) {
    for (size_t at = 0; at < manifest->file_count; at++) {
        StoreFile located;
        Error ignored;
        TRY(manifest->locate(manifest, manifest->files[at], arena, &located, &ignored) && located.is_settled);
    }
    return true;
}

const void *text_recall(TextTable *table, const LakeRequest *request, TextLearner *learn, Error *error) {
    const char *key = make_key(table, request);
    Lesson *lesson = borrow(request->lake->samples, key);
    if (lesson != NULL) {
        arena_add_cleanup(request->arena, release_lesson, lesson);
        return lesson->learned;
    }
    Arena *arena = arena_create();
    lesson = NEW(arena, Lesson);
    *lesson = (Lesson){.arena = arena, .key = arena_copy_string(arena, key), .references = 1};
    arena_add_cleanup(request->arena, release_lesson, lesson);
    TRY(lesson->learned = learn(table, request, arena, error));
    lesson->bytes = arena_bytes(arena);
    if (is_settled(table->manifest, request->arena)) {
        remember(request->lake->samples, lesson);
    }
    return lesson->learned;
}
