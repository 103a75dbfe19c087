/* hash.h: hashes of keys. Values that are equal in SQL hash alike, whatever their vectors' forms and
 * widths, and every bit of a hash is as good as any other. */
#pragma once

#include "engine/vector/vector.h"

static inline uint64_t hash_mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word ^ (word >> 32)) * UINT64_C(0x9E3779B97F4A7C15);
    hash = (hash ^ (hash >> 32)) * UINT64_C(0xD6E8FEB86659FD93);
    return hash ^ (hash >> 32);
}

/* 64 bits that stand for the number in a hash: its own, if it has no more. */
static inline uint64_t hash_fold_integer(Int128 number) {
    uint64_t beyond_sign = (uint64_t)((number >> 64) - ((int64_t)number >> 63));
    return (uint64_t)number + beyond_sign * UINT64_C(0xC2B2AE3D27D4EB4F);
}

uint64_t hash_string(uint64_t hash, const StringView *string);

/* A hash for each live row, from one vector per key. `types` are those of the keys, not of the
 * vectors: whoever must agree on hashes must agree on the scales of numerics. */
uint64_t *vectors_hash(const Vector *keys, const Type *types, size_t key_count, Selection live, Arena *arena);
/* The hash_mix of 0 and each live row's word. */
uint64_t *words_hash(const uint64_t *words, Selection live, Arena *arena);
