/* common.h: the few spellings that every file uses. */
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MUST_USE __attribute__((warn_unused_result))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define UNREACHABLE() (assert(!"unreachable"), __builtin_trap())
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, Type, member) ((Type *)((char *)(pointer)-offsetof(Type, member)))

/* These evaluate an argument twice. */
#define LESSER(left, right) ((left) < (right) ? (left) : (right))
#define GREATER(left, right) ((left) > (right) ? (left) : (right))

#define KIBIBYTE ((size_t)1 << 10)
#define MEBIBYTE ((size_t)1 << 20)
#define GIBIBYTE ((size_t)1 << 30)

/* Memory from an arena or a budget is followed by this many readable bytes, so that a loop may
 * load a whole register at the end of its input. */
enum {
    TAIL_PADDING_BYTES = 64
};

typedef __int128 Int128;
typedef unsigned __int128 UInt128;
#define INT128_MAX ((Int128)(~(UInt128)0 >> 1))
#define INT128_MIN (-INT128_MAX - 1)

/* Tells a paused task that it can go on. Callable from any thread, any number of times. It takes
 * a short lock of the scheduler's and never calls back, so the caller may hold locks of its own. */
typedef struct Waker {
    void (*wake)(void *context);
    void *context;
} Waker;

static inline size_t round_up(size_t size, size_t multiple) {
    return (size + multiple - 1) / multiple * multiple;
}

/* The bits needed to write `value`; zero needs none. */
static inline unsigned bit_width(uint64_t value) {
    return value == 0 ? 0 : 64 - (unsigned)__builtin_clzll(value);
}
