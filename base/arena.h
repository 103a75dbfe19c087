/* arena.h: things that share a lifetime. Allocations cannot fail, since limits on statement size,
 * view expansion and batch size bound their total; whatever grows with the data comes from a
 * Budget instead. Destroying or resetting an arena runs its cleanups, newest first, and then drops
 * its memory. One thread uses an arena at a time. */
#pragma once

#include "base/common.h"

typedef struct Arena Arena;

Arena *arena_create(void) __attribute__((returns_nonnull));
/* For an arena that lives long and holds little: it begins with room for just `size` bytes. */
Arena *arena_create_small(size_t size) __attribute__((returns_nonnull));
/* An arena that dies with `parent`, typically for another thread's use. Never destroy it directly. */
Arena *arena_create_child(Arena *parent) __attribute__((returns_nonnull));
void arena_destroy(Arena *arena);
/* Empties the arena but keeps its memory for reuse. */
void arena_reset(Arena *arena);
/* The memory that it holds, without that of its children. */
size_t arena_bytes(const Arena *arena);
void arena_add_cleanup(Arena *arena, void (*cleanup)(void *), void *resource);

/* Zeroed, and aligned to 16 bytes. */
void *arena_alloc(Arena *arena, size_t size) __attribute__((returns_nonnull));
/* Not zeroed. Aligned to 16 bytes, or to a cache line from 256 bytes up. */
void *arena_alloc_raw(Arena *arena, size_t size) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *source, size_t size) __attribute__((returns_nonnull));

/* These return terminated strings. */
char *arena_copy_string(Arena *arena, const char *text) __attribute__((returns_nonnull));
char *arena_copy_text(Arena *arena, const char *text, size_t length) __attribute__((returns_nonnull));
char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2) __attribute__((returns_nonnull));

#define NEW(arena, Type) ((Type *)arena_alloc(arena, sizeof(Type)))
#define NEW_ARRAY(arena, Type, count) ((Type *)arena_alloc(arena, sizeof(Type) * (count)))
#define NEW_RAW_ARRAY(arena, Type, count) ((Type *)arena_alloc_raw(arena, sizeof(Type) * (count)))

/* The C library's allocator for small objects with lifetimes of their own; release them with
 * free. These end the process if the system has no memory left even for that. */
void *memory_alloc(size_t size) __attribute__((returns_nonnull)); /* zeroed */
void *memory_resize(void *memory, size_t size) __attribute__((returns_nonnull));
