#include "engine/vector/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "engine/vector/kernels.h"
#include "engine/vector/prefetch.h"

#define NULL_WORD UINT64_C(0x6A09E667F3BCC908)

inline uint64_t hash_string(uint64_t hash, const StringView *string) {
    if (string->length <= STRING_INLINE_BYTES) {
        return hash_mix(hash_mix(hash, string->words[0]), string->words[1]);
    }
    return hash_mix(hash, XXH3_64bits(string->pointer, string->length));
}

static void mix_keys(const Vector *keys, Selection valid, Arena *arena, uint64_t *hashes) {
    Vector flat = vector_flatten(keys, valid, arena);
    if (flat.layout == LAYOUT_STRING) {
        const StringView *strings = flat.data;
        /* A pass of its own keeps more loads in flight than looking ahead would. */
        FOR_EACH_LIVE_ROW(valid, row, {
            string_prefetch(&strings[row]);
            __builtin_prefetch(string_data(&strings[row]) + strings[row].length / 2);
        });
        FOR_EACH_LIVE_ROW(valid, row, hashes[row] = hash_string(hashes[row], &strings[row]));
    } else {
        integer_kernels(flat.layout)->hash(flat.data, valid, hashes);
    }
}

static void mix_vector(const Vector *vector, Type type, Selection live, Arena *arena, uint64_t *hashes) {
    Selection valid = vector_valid_rows(vector, live, arena);
    Selection nulls = selection_without(live, valid, arena);
    FOR_EACH_LIVE_ROW(nulls, row, hashes[row] = hash_mix(hashes[row], NULL_WORD));

    if (type.id == TYPE_NUMERIC && type.scale != UNKNOWN_SCALE) {
        Vector scaled;
        Selection fitting = vector_to_scaled(vector, type.scale, valid, arena, &scaled);
        mix_keys(&scaled, fitting, arena, hashes);
        valid = selection_without(valid, fitting, arena);
    }
    if (valid.count > 0) {
        Vector keys = vector_keys(vector, valid, arena);
        mix_keys(&keys, valid, arena, hashes);
    }
}

uint64_t *vectors_hash(const Vector *keys, const Type *types, size_t key_count, Selection live,
                       Arena *arena) {
    uint64_t *hashes = NEW_RAW_ARRAY(arena, uint64_t, live.extent);
    integer_kernels(LAYOUT_INT64)->fill(&(uint64_t){0}, selection_or_all(live), hashes);
    for (size_t index = 0; index < key_count; index++) {
        mix_vector(&keys[index], types[index], live, arena, hashes);
    }
    return hashes;
}

uint64_t *words_hash(const uint64_t *words, Selection live, Arena *arena) {
    uint64_t *hashes = NEW_RAW_ARRAY(arena, uint64_t, live.extent);
    const IntegerKernels *kernels = integer_kernels(LAYOUT_INT64);
    kernels->fill(&(uint64_t){0}, selection_or_all(live), hashes);
    kernels->hash(words, selection_or_all(live), hashes);
    return hashes;
}
