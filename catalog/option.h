/* option.h: the keys and values of an OPTIONS clause, or the named arguments of read_files. */
#pragma once

#include <string.h>

#include "base/array.h"

typedef struct Option {
    const char *key;
    const char *value;
} Option;

typedef ARRAY(Option) OptionList;

/* The key's value, or NULL. */
static inline const char *option_find(OptionList options, const char *key) {
    FOR_EACH (option, options) {
        if (strcmp(option.key, key) == 0) {
            return option.value;
        }
    }
    return NULL;
}

/* In any order. */
static inline bool options_equal(OptionList left, OptionList right) {
    FOR_EACH (option, left) {
        const char *other = option_find(right, option.key);
        if (other == NULL || strcmp(other, option.value) != 0) {
            return false;
        }
    }
    return left.count == right.count;
}
