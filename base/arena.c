#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"

enum {
    FIRST_CHUNK_BYTES = 2 << 10,
    LARGEST_CHUNK_BYTES = 256 << 10,
    ALIGNMENT = 16,
    CACHE_LINE_BYTES = 64,
    CACHE_ALIGNED_FROM_BYTES = 256,
};

typedef struct Chunk {
    struct Chunk *next;
    size_t capacity;
    char bytes[];
} Chunk;

typedef struct Cleanup {
    struct Cleanup *next;
    void (*run)(void *);
    void *resource;
} Cleanup;

struct Arena {
    char *next;
    char *end;
    Chunk *used;  /* newest first; `next` points into the first */
    Chunk *spare; /* left by a reset, in the order in which they were first used */
    size_t chunk_bytes;
    Cleanup *cleanups;
};

static void *require_memory(void *memory, size_t size) {
    if (memory == NULL) {
        log_error("the system has no memory left for %zu bytes", size);
        abort();
    }
    return memory;
}

void *memory_alloc(size_t size) {
    return require_memory(calloc(1, GREATER(size, 1)), size);
}

void *memory_resize(void *memory, size_t size) {
    return require_memory(realloc(memory, GREATER(size, 1)), size);
}

Arena *arena_create(void) {
    Arena *arena = memory_alloc(sizeof *arena);
    arena->chunk_bytes = FIRST_CHUNK_BYTES;
    return arena;
}

static void destroy_child(void *child) {
    arena_destroy(child);
}

Arena *arena_create_child(Arena *parent) {
    Arena *child = arena_create();
    arena_add_cleanup(parent, destroy_child, child);
    return child;
}

size_t arena_bytes(const Arena *arena) {
    size_t bytes = sizeof *arena;
    for (const Chunk *chunk = arena->used; chunk != NULL; chunk = chunk->next) {
        bytes += sizeof *chunk + chunk->capacity;
    }
    return bytes;
}

void arena_add_cleanup(Arena *arena, void (*cleanup)(void *), void *resource) {
    Cleanup *entry = arena_alloc_raw(arena, sizeof *entry);
    *entry = (Cleanup){.next = arena->cleanups, .run = cleanup, .resource = resource};
    arena->cleanups = entry;
}

void arena_reset(Arena *arena) {
    while (arena->cleanups != NULL) {
        Cleanup *cleanup = arena->cleanups;
        arena->cleanups = cleanup->next;
        cleanup->run(cleanup->resource);
    }
    while (arena->used != NULL) {
        Chunk *chunk = arena->used;
        arena->used = chunk->next;
        if (chunk->capacity > LARGEST_CHUNK_BYTES) {
            free(chunk);
        } else {
            chunk->next = arena->spare;
            arena->spare = chunk;
        }
    }
    arena->next = arena->end = NULL;
}

void arena_destroy(Arena *arena) {
    if (arena == NULL) {
        return;
    }
    arena_reset(arena);
    while (arena->spare != NULL) {
        Chunk *chunk = arena->spare;
        arena->spare = chunk->next;
        free(chunk);
    }
    free(arena);
}

/* Spare chunks that are too small are freed, so an arena that is reset often settles on a few large ones. */
static Chunk *take_chunk(Arena *arena, size_t size) {
    while (arena->spare != NULL && size <= LARGEST_CHUNK_BYTES) {
        Chunk *chunk = arena->spare;
        arena->spare = chunk->next;
        if (chunk->capacity >= size) {
            return chunk;
        }
        free(chunk);
    }
    size_t capacity = GREATER(size, arena->chunk_bytes);
    arena->chunk_bytes = LESSER(2 * capacity, LARGEST_CHUNK_BYTES);
    Chunk *chunk = memory_resize(NULL, sizeof *chunk + capacity + TAIL_PADDING_BYTES);
    chunk->capacity = capacity;
    return chunk;
}

static void *allocate(Arena *arena, size_t size, size_t alignment) {
    size_t skip = -(uintptr_t)arena->next & (alignment - 1);
    if (UNLIKELY(skip + size >= (size_t)(arena->end - arena->next))) {
        Chunk *chunk = take_chunk(arena, size + alignment);
        chunk->next = arena->used;
        arena->used = chunk;
        arena->next = chunk->bytes;
        arena->end = chunk->bytes + chunk->capacity;
        skip = -(uintptr_t)arena->next & (alignment - 1);
    }
    char *memory = arena->next + skip;
    arena->next = memory + size;
    return memory;
}

void *arena_alloc_raw(Arena *arena, size_t size) {
    return allocate(arena, size, size >= CACHE_ALIGNED_FROM_BYTES ? CACHE_LINE_BYTES : ALIGNMENT);
}

void *arena_alloc(Arena *arena, size_t size) {
    return memset(allocate(arena, size, ALIGNMENT), 0, size);
}

void *arena_copy(Arena *arena, const void *source, size_t size) {
    void *copy = allocate(arena, size, ALIGNMENT);
    return size == 0 ? copy : memcpy(copy, source, size);
}

char *arena_copy_text(Arena *arena, const char *text, size_t length) {
    char *copy = allocate(arena, length + 1, 1);
    if (length > 0) {
        memcpy(copy, text, length);
    }
    copy[length] = '\0';
    return copy;
}

char *arena_copy_string(Arena *arena, const char *text) {
    return arena_copy_text(arena, text, strlen(text));
}

char *arena_format(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);

    char *text = allocate(arena, size, 1);
    va_start(arguments, format);
    (void)vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}
