/* searching.c: the functions that compare an array's elements with something. */
#include "engine/functions/array/workspace.h"
#include "engine/vector/compare.h"

enum {
    /* Up to this many elements, looking at each of them is faster than hashing. */
    SHORT_ARRAY_ELEMENTS = 8
};

/* An array and a value to be found in it. Here a null matches a null. */
typedef struct Search {
    ArrayView array;
    const TypeInfo *type;
    bool keys_are_strings;
    Value key;
    Arena *arena;
} Search;

static MUST_USE bool search_start(const Call *call, const StringView *array, Search *search, Error *error) {
    search->array = array_view(array);
    search->type = type_info(search->array.element);
    search->keys_are_strings = type_key_layout(search->array.element) == LAYOUT_STRING;
    search->arena = search->type->key == NULL ? NULL : workspace_fresh_arena(call);
    return array_check_comparable(call, 0, "an equality operator", error);
}

static void search_aim(Search *search, const Value *wanted) {
    search->key = packed_key(search->type, wanted, search->arena);
}

static inline bool search_matches(const Search *search, size_t index) {
    Value element;
    array_load(&search->array, index, &element);
    if (element.is_null || search->key.is_null) {
        return element.is_null == search->key.is_null;
    }
    packed_make_key(search->type, &element, search->arena);
    return keys_equal(search->keys_are_strings, &element, &search->key);
}

/* The first match from `index` on; past the end if there is none. */
static size_t search_from(const Search *search, size_t index) {
    while (index < search->array.count && !search_matches(search, index)) {
        index++;
    }
    return index;
}

/* For the second argument in the first, which must be a list. */
static MUST_USE bool search_list(const Call *call, const Value *arguments, const char *purpose,
                                 Search *search, Error *error) {
    TRY(search_start(call, &arguments[0].string, search, error));
    if (search->array.shape.dimension_count > 1) {
        FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "%s multidimensional arrays is not supported", purpose);
    }
    search_aim(search, &arguments[1]);
    return true;
}

/* These functions are null for a null array, and look for a null in any other. */
#define DEFINE_SEARCH_KERNEL(kernel, function)                                                 \
    static MUST_USE bool kernel##_row(const Call *call, const Value *arguments, Value *result, \
                                      Error *error) {                                          \
        *result = value_null();                                                                \
        return arguments[0].is_null || function(call, arguments, result, error);               \
    }                                                                                          \
    DEFINE_VALUE_KERNEL(kernel, kernel##_row)

static MUST_USE bool find_position(const Call *call, const Value *arguments, Value *result, Error *error) {
    Search search;
    TRY(search_list(call, arguments, "searching for elements in", &search, error));
    if (search.array.count == 0 || (search.key.is_null && search.array.nulls == NULL)) {
        return true;
    }
    if (call->argument_count == 3 && arguments[2].is_null) {
        FAIL(error, SQLSTATE_NULL_VALUE_NOT_ALLOWED, "initial position must not be null");
    }
    Int128 lower = search.array.shape.lower_bounds[0];
    size_t index = search_from(
        &search, call->argument_count == 3 ? (size_t)GREATER(arguments[2].integer - lower, 0) : 0);
    *result = index < search.array.count ? value_integer(lower + index) : value_null();
    return true;
}
DEFINE_SEARCH_KERNEL(position_kernel, find_position)

static MUST_USE bool find_positions(const Call *call, const Value *arguments, Value *result, Error *error) {
    Search search;
    TRY(search_list(call, arguments, "searching for elements in", &search, error));
    Value *positions = workspace_values(call, search.array.count, error);
    TRY(positions);
    size_t count = 0;
    for (size_t index = 0; index < search.array.count; index++) {
        positions[count] = value_integer((Int128)search.array.shape.lower_bounds[0] + index);
        count += search_matches(&search, index);
    }
    ArrayShape shape = array_shape_list(count);
    return array_give(call, &shape, positions, result, error);
}
DEFINE_SEARCH_KERNEL(positions_kernel, find_positions)

static MUST_USE bool remove_matches(const Call *call, const Value *arguments, Value *result, Error *error) {
    Search search;
    TRY(search_list(call, arguments, "removing elements from", &search, error));
    Value *kept = workspace_values(call, search.array.count, error);
    TRY(kept);
    ArrayShape shape = search.array.shape;
    shape.lengths[0] = 0;
    for (size_t index = 0; index < search.array.count; index++) {
        array_load(&search.array, index, &kept[shape.lengths[0]]);
        shape.lengths[0] += !search_matches(&search, index);
    }
    return array_give(call, &shape, kept, result, error);
}
DEFINE_SEARCH_KERNEL(remove_kernel, remove_matches)

static MUST_USE bool replace_matches(const Call *call, const Value *arguments, Value *result, Error *error) {
    Search search;
    TRY(search_start(call, &arguments[0].string, &search, error));
    search_aim(&search, &arguments[1]);
    Value *elements = workspace_values(call, search.array.count, error);
    TRY(elements);
    array_unpack(&search.array, elements);
    for (size_t index = 0; index < search.array.count; index++) {
        if (search_matches(&search, index)) {
            elements[index] = arguments[2];
        }
    }
    return array_give(call, &search.array.shape, elements, result, error);
}
DEFINE_SEARCH_KERNEL(replace_kernel, replace_matches)

/* Whether some element of `wanted` is in `array`, if `is_present`, or else missing from it. Here a null
 * matches nothing. */
static MUST_USE bool find_any(const Call *call, const StringView *array, const StringView *wanted,
                              bool is_present, bool *found, Error *error) {
    Search search;
    TRY(search_start(call, array, &search, error));
    ArrayView others = array_view(wanted);
    bool is_hashed = others.count > SHORT_ARRAY_ELEMENTS && search.array.count > SHORT_ARRAY_ELEMENTS;
    KeySet set = {0};
    TRY(!is_hashed || workspace_key_set(call, &search.array, search.arena, &set, error));
    *found = false;
    for (size_t index = 0; index < others.count && !*found; index++) {
        array_load(&others, index, &search.key);
        packed_make_key(search.type, &search.key, search.arena);
        bool matches = !search.key.is_null && (is_hashed ? !key_set_slot(&set, &search.key)->is_null
                                                         : search_from(&search, 0) < search.array.count);
        *found = matches == is_present;
    }
    return true;
}

static MUST_USE bool contains(const Call *call, StringView whole, StringView part, bool *result,
                              Error *error) {
    TRY(find_any(call, &whole, &part, false, result, error));
    *result = !*result;
    return true;
}
DEFINE_BINARY_KERNEL(contains_kernel, contains, StringView, StringView, bool)

static MUST_USE bool is_contained(const Call *call, StringView part, StringView whole, bool *result,
                                  Error *error) {
    return contains(call, whole, part, result, error);
}
DEFINE_BINARY_KERNEL(is_contained_kernel, is_contained, StringView, StringView, bool)

static MUST_USE bool overlaps(const Call *call, StringView left, StringView right, bool *result,
                              Error *error) {
    return find_any(call, &left, &right, true, result, error);
}
DEFINE_BINARY_KERNEL(overlaps_kernel, overlaps, StringView, StringView, bool)

/* The number of thresholds, which are taken to be in order, that the value has reached. */
static MUST_USE bool find_bucket(const Call *call, const Value *arguments, Value *result, Error *error) {
    ArrayView thresholds = array_view(&arguments[1].string);
    if (thresholds.shape.dimension_count > 1) {
        FAIL(error, SQLSTATE_ARRAY_SUBSCRIPT_ERROR, "thresholds must be one-dimensional array");
    }
    if (thresholds.nulls != NULL) {
        FAIL(error, SQLSTATE_NULL_VALUE_NOT_ALLOWED, "thresholds array must not contain NULLs");
    }
    TRY(array_check_comparable(call, 1, "a comparison function", error));
    Arena *arena = workspace_fresh_arena(call);
    size_t low = 0;
    for (size_t high = thresholds.count; low < high;) {
        size_t middle = (low + high) / 2;
        Value threshold = array_element(&thresholds, middle);
        if (value_compare(thresholds.element, &arguments[0], &threshold, arena) < 0) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    *result = value_integer(low);
    return true;
}
DEFINE_VALUE_KERNEL(bucket_kernel, find_bucket)

#define ARRAY_AND_ELEMENT TYPE_ANYCOMPATIBLEARRAY, TYPE_ANYCOMPATIBLE

static const Function functions[] = {
    NULL_TAKING_FUNCTION("array_position", TYPE_INTEGER, position_kernel, ARRAY_AND_ELEMENT),
    NULL_TAKING_FUNCTION("array_position", TYPE_INTEGER, position_kernel, ARRAY_AND_ELEMENT, TYPE_INTEGER),
    NULL_TAKING_FUNCTION("array_positions", ARRAY_OF(TYPE_INTEGER), positions_kernel, ARRAY_AND_ELEMENT),
    NULL_TAKING_FUNCTION("array_remove", TYPE_ANYCOMPATIBLEARRAY, remove_kernel, ARRAY_AND_ELEMENT),
    NULL_TAKING_FUNCTION("array_replace", TYPE_ANYCOMPATIBLEARRAY, replace_kernel, ARRAY_AND_ELEMENT,
                         TYPE_ANYCOMPATIBLE),
    FUNCTION("@>", TYPE_BOOLEAN, contains_kernel, TYPE_ANYARRAY, TYPE_ANYARRAY),
    FUNCTION("<@", TYPE_BOOLEAN, is_contained_kernel, TYPE_ANYARRAY, TYPE_ANYARRAY),
    FUNCTION("&&", TYPE_BOOLEAN, overlaps_kernel, TYPE_ANYARRAY, TYPE_ANYARRAY),
    FUNCTION("width_bucket", TYPE_INTEGER, bucket_kernel, TYPE_ANYCOMPATIBLE, TYPE_ANYCOMPATIBLEARRAY),
};

const FunctionTable array_searching_functions = FUNCTION_TABLE(functions);
