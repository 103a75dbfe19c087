/* key_packer.h: turns several integer keys into one 64-bit word, as the digits of a number whose
 * every place has a base of its own. Two rows have equal words exactly when they have equal keys, and
 * small ranges give small words, which can index an array. Joins and groupings share it. */
#pragma once

#include "engine/vector/vector.h"

typedef struct PackedKey {
    Bounds range;
    bool has_null; /* which is the digit after the range's last */
    uint64_t factor;
} PackedKey;

typedef struct KeyPacker {
    PackedKey *keys;
    size_t key_count;
    uint64_t last_word;
} KeyPacker;

/* Works out the factors from the ranges. False if the words would need more than 64 bits. */
bool key_packer_plan(KeyPacker *packer);
/* A word per live row, from flat integer vectors whose live values lie within the ranges. */
uint64_t *key_packer_pack(const KeyPacker *packer, const Vector *keys, Selection live, Arena *scratch);

/* Whether the type's keys are integers, as a rule: a numeric of known scale can still be NaN. */
bool key_is_integer(Type type);
/* The keys of such a type as a flat vector. Returns the live rows that have one, which leaves out
 * nulls and the numerics that the scale cannot hold. */
Selection key_to_integers(const Vector *vector, Type type, Selection live, Arena *scratch, Vector *keys);
