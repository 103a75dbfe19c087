#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/sanitizer.h"
#include "base/slab.h"
#include "base/tab.h"

enum {
    LARGEST_SLAB_BYTES = 256 << 10,
    /* A huge arena goes on in slabs that malloc maps one by one. In a thread's heap, any small object after
     * them would keep their address space in use. */
    HUGE_ARENA_BYTES = 16 << 20,
    HUGE_SLAB_BYTES = 4 << 20,
    ALIGNMENT = 16,
    CACHE_LINE_BYTES = 64,
    CACHE_ALIGNED_FROM_BYTES = 256,
};

typedef struct Cleanup {
    struct Cleanup *next;
    void (*run)(void *);
    void *resource;
} Cleanup;

struct Arena {
    char *next;
    char *end;
    Slab *used;  /* newest first; `next` points into the first */
    Slab *spare; /* left by a reset, in the order in which they were first used */
    size_t slab_bytes;
    Cleanup *cleanups;
    Tab *tab;          /* NULL unless it is metered */
    size_t held_bytes; /* with its spare slabs */
};

typedef struct Reservation {
    Tab *tab;
    size_t size;
} Reservation;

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
    Arena *arena = memory_resize(NULL, sizeof *arena); /* calloc has no quick path */
    *arena = (Arena){.slab_bytes = SMALLEST_SLAB_BYTES, .held_bytes = sizeof *arena};
    return arena;
}

Arena *arena_create_small(size_t size) {
    Arena *arena = memory_resize(NULL, sizeof *arena + size + TAIL_PADDING_BYTES);
    char *room = (char *)(arena + 1);
    *arena = (Arena){.next = room,
                     .end = room + size,
                     .slab_bytes = SMALLEST_SLAB_BYTES,
                     .held_bytes = sizeof *arena + size};
    return arena;
}

Arena *arena_create_beside(const Arena *other) {
    Arena *arena = arena_create();
    if (other->tab != NULL) {
        arena->tab = tab_retain(other->tab);
        tab_add(arena->tab, arena->held_bytes);
    }
    return arena;
}

static void destroy_child(void *child) {
    arena_destroy(child);
}

Arena *arena_create_child(Arena *parent) {
    Arena *child = arena_create_beside(parent);
    arena_add_cleanup(parent, destroy_child, child);
    return child;
}

size_t arena_bytes(const Arena *arena) {
    size_t bytes = sizeof *arena;
    for (const Slab *slab = arena->used; slab != NULL; slab = slab->next) {
        bytes += sizeof *slab + slab->capacity;
    }
    return bytes;
}

void arena_add_cleanup(Arena *arena, void (*cleanup)(void *), void *resource) {
    Cleanup *entry = arena_alloc_raw(arena, sizeof *entry);
    *entry = (Cleanup){.next = arena->cleanups, .run = cleanup, .resource = resource};
    arena->cleanups = entry;
}

static Slab *create_slab(Arena *arena, size_t size) {
    Slab *slab = slab_create(size);
    arena->held_bytes += slab->capacity;
    if (arena->tab != NULL) {
        tab_add(arena->tab, slab->capacity);
    }
    return slab;
}

static void free_slab(Arena *arena, Slab *slab) {
    size_t capacity = slab->capacity;
    slab_free(slab);
    arena->held_bytes -= capacity;
    if (arena->tab != NULL) {
        tab_subtract(arena->tab, capacity);
    }
}

void arena_reset(Arena *arena) {
    while (arena->cleanups != NULL) {
        Cleanup *cleanup = arena->cleanups;
        arena->cleanups = cleanup->next;
        cleanup->run(cleanup->resource);
    }
    while (arena->used != NULL) {
        Slab *slab = arena->used;
        arena->used = slab->next;
        if (slab->capacity > LARGEST_SLAB_BYTES || HAS_ADDRESS_SANITIZER) {
            free_slab(arena, slab);
        } else {
            slab->next = arena->spare;
            arena->spare = slab;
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
        Slab *slab = arena->spare;
        arena->spare = slab->next;
        slab_free(slab);
    }
    if (arena->tab != NULL) {
        tab_subtract(arena->tab, arena->held_bytes);
        tab_release(arena->tab);
    }
    free(arena);
}

/* Spare slabs that are too small are freed, so an arena that is reset often settles on a few large ones. */
static Slab *take_slab(Arena *arena, size_t size) {
    while (arena->spare != NULL && size <= LARGEST_SLAB_BYTES) {
        Slab *slab = arena->spare;
        arena->spare = slab->next;
        if (slab->capacity >= size) {
            return slab;
        }
        free_slab(arena, slab);
    }
    size_t least = arena->held_bytes < HUGE_ARENA_BYTES ? arena->slab_bytes : HUGE_SLAB_BYTES;
    Slab *slab = create_slab(arena, GREATER(size, least));
    arena->slab_bytes = LESSER(2 * slab->capacity, LARGEST_SLAB_BYTES);
    return slab;
}

__attribute__((noinline)) static void grow(Arena *arena, size_t size) {
    Slab *slab = take_slab(arena, size);
    slab->next = arena->used;
    arena->used = slab;
    arena->next = slab->bytes;
    arena->end = slab->bytes + slab->capacity;
}

/* A slab to itself, so that the sanitizer knows where the memory ends, and who made and freed it. */
static void *allocate_apart(Arena *arena, size_t size, size_t alignment) {
    Slab *slab = create_slab(arena, size + (alignment > ALIGNMENT ? alignment : 0));
    slab->next = arena->used;
    arena->used = slab;
    return slab->bytes + (-(uintptr_t)slab->bytes & (alignment - 1));
}

static inline void *allocate(Arena *arena, size_t size, size_t alignment) {
    if (HAS_ADDRESS_SANITIZER) {
        return allocate_apart(arena, size, alignment);
    }
    size_t skip = -(uintptr_t)arena->next & (alignment - 1);
    if (UNLIKELY(skip + size >= (size_t)(arena->end - arena->next))) {
        grow(arena, size + alignment);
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
    char short_text[128];
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(short_text, sizeof short_text, format, arguments) + 1;
    va_end(arguments);

    char *text = allocate(arena, size, 1);
    if (size <= sizeof short_text) {
        return memcpy(text, short_text, size);
    }
    va_start(arguments, format);
    (void)vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

/* Metering. */

void arena_meter(Arena *arena, Budget *budget) {
    arena_meter_beyond(arena, budget, FREE_TAB_BYTES);
}

void arena_meter_beyond(Arena *arena, Budget *budget, size_t free_bytes) {
    if (arena->tab == NULL) {
        arena->tab = tab_open(budget, free_bytes);
        tab_add(arena->tab, arena->held_bytes);
    }
}

void arena_mark_lasting(Arena *arena) {
    tab_mark_lasting(arena->tab);
}

Budget *arena_budget(const Arena *arena) {
    return arena->tab != NULL ? tab_budget(arena->tab) : NULL;
}

bool arena_check(const Arena *arena, Error *error) {
    return arena->tab == NULL || tab_check(arena->tab, error);
}

bool arena_is_overdrawn(const Arena *arena) {
    Error ignored;
    return !arena_check(arena, &ignored);
}

bool arena_check_room(const Arena *arena, size_t size, Error *error) {
    if (arena->tab != NULL && size > FREE_TAB_BYTES) {
        TRY(tab_reserve(arena->tab, size, error));
        tab_subtract(arena->tab, size);
    }
    return arena_check(arena, error);
}

static void end_reservation(void *resource) {
    const Reservation *reservation = resource;
    tab_subtract(reservation->tab, reservation->size);
}

bool arena_reserve(Arena *arena, size_t size, Error *error) {
    if (arena->tab != NULL) {
        TRY(tab_reserve(arena->tab, size, error));
        Reservation reservation = {arena->tab, size};
        arena_add_cleanup(arena, end_reservation, arena_copy(arena, &reservation, sizeof reservation));
    }
    return true;
}
