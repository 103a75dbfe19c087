/* key_set.h: a set of keys (see TypeInfo.key), open-addressed in memory that its user provides. It shares
 * the bytes of string keys. */
#pragma once

#include "engine/vector/hash.h"

typedef struct KeySet {
    bool holds_strings;
    Value *slots; /* an empty slot is null */
    size_t slot_mask;
} KeySet;

static inline size_t key_set_slot_count(size_t key_count) {
    return (size_t)2 << bit_width(key_count);
}

/* Empty, with key_set_slot_count(key_count) slots. */
static inline KeySet key_set_start(Value *slots, size_t key_count, bool holds_strings) {
    size_t slot_count = key_set_slot_count(key_count);
    for (size_t index = 0; index < slot_count; index++) {
        slots[index].is_null = true;
    }
    return (KeySet){.holds_strings = holds_strings, .slots = slots, .slot_mask = slot_count - 1};
}

/* Neither is null. */
static inline bool keys_equal(bool are_strings, const Value *left, const Value *right) {
    return are_strings ? string_equal(&left->string, &right->string) : left->integer == right->integer;
}

/* The slot that holds the key, or else the empty one to which it may be written. */
static inline Value *key_set_slot(const KeySet *set, const Value *key) {
    uint64_t hash =
        set->holds_strings ? hash_string(0, &key->string) : hash_mix(0, hash_fold_integer(key->integer));
    for (;; hash++) {
        Value *slot = &set->slots[hash & set->slot_mask];
        if (slot->is_null || keys_equal(set->holds_strings, slot, key)) {
            return slot;
        }
    }
}
