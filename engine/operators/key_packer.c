#include "engine/operators/key_packer.h"

#include "engine/vector/kernels.h"

bool key_packer_plan(KeyPacker *packer) {
    const UInt128 all_words = (UInt128)UINT64_MAX + 1;
    UInt128 word_count = 1;
    /* The first key gets the highest place, so that rows in key order get words in order. */
    for (size_t index = packer->key_count; index-- > 0;) {
        PackedKey *key = &packer->keys[index];
        UInt128 last_digit = (UInt128)key->range.maximum - (UInt128)key->range.minimum;
        TRY(last_digit < all_words);
        key->factor = (uint64_t)word_count;
        TRY(!__builtin_mul_overflow(word_count, last_digit + 1 + key->has_null, &word_count) &&
            word_count <= all_words);
    }
    packer->last_word = (uint64_t)(word_count - 1);
    return true;
}

uint64_t *key_packer_pack(const KeyPacker *packer, const Vector *keys, Selection live, Arena *scratch) {
    uint64_t *words = NEW_RAW_ARRAY(scratch, uint64_t, live.extent);
    Selection computed = selection_or_all(live);
    integer_kernels(LAYOUT_INT64)->fill(&(uint64_t){0}, computed, words);
    for (size_t index = 0; index < packer->key_count; index++) {
        const PackedKey *key = &packer->keys[index];
        const Vector *vector = &keys[index];
        Selection nulls = vector_null_rows(vector, live, scratch);
        Selection rows = nulls.count == 0 ? computed : vector_valid_rows(vector, live, scratch);
        integer_kernels(vector->layout)
            ->pack(vector->data, (uint64_t)key->range.minimum, key->factor, rows, words);

        uint64_t null_digit = (uint64_t)key->range.maximum - (uint64_t)key->range.minimum + 1;
        FOR_EACH_LIVE_ROW(nulls, row, words[row] += null_digit * key->factor);
    }
    return words;
}

bool key_is_integer(Type type) {
    return type.id == TYPE_NUMERIC ? type.scale != UNKNOWN_SCALE
                                   : layout_is_integer(type_key_layout(type.id));
}

Selection key_to_integers(const Vector *vector, Type type, Selection live, Arena *scratch, Vector *keys) {
    Vector integers;
    Selection present;
    if (type.id == TYPE_NUMERIC) {
        present = vector_to_scaled(vector, type.scale, live, scratch, &integers);
    } else {
        present = vector_valid_rows(vector, live, scratch);
        integers = vector_keys(vector, live, scratch);
    }
    *keys = vector_flatten(&integers, present, scratch);
    return present;
}
