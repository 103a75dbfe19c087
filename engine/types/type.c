#include "base/utf8.h"
#include "engine/types/builtin.h"
#include "engine/types/numeric.h"

#define TYPE_ROW(id, row, depends_on_environment) [id] = &(row),
static const TypeInfo *const types[TYPE_FIRST_ARRAY] = {FOR_EACH_TYPE(TYPE_ROW)};

#define PSEUDO_TYPE(id, catalog_name, standard_name, type_oid) \
    [(id)-TYPE_ANY] = {.name = (catalog_name),                 \
                       .sql_name = (standard_name),            \
                       .oid = (type_oid),                      \
                       .length = 4,                            \
                       .category = 'P'}

/* No value has these types, but signatures and their messages name them. */
static const TypeInfo pseudo_types[] = {
    PSEUDO_TYPE(TYPE_ANY, "any", "\"any\"", 2276),
    PSEUDO_TYPE(TYPE_ANYELEMENT, "anyelement", "anyelement", 2283),
    PSEUDO_TYPE(TYPE_ANYNONARRAY, "anynonarray", "anynonarray", 2776),
    PSEUDO_TYPE(TYPE_ANYARRAY, "anyarray", "anyarray", 2277),
    PSEUDO_TYPE(TYPE_ANYCOMPATIBLE, "anycompatible", "anycompatible", 5077),
    PSEUDO_TYPE(TYPE_ANYCOMPATIBLEARRAY, "anycompatiblearray", "anycompatiblearray", 5078),
};

const TypeInfo *type_info(TypeId id) {
    assert(id != TYPE_NONE && id != TYPE_COUNT);
    if (id < TYPE_FIRST_ARRAY) {
        return types[id];
    }
    return id < TYPE_COUNT ? &array_types[id - TYPE_FIRST_ARRAY] : &pseudo_types[id - TYPE_ANY];
}

TypeId type_find_by_name(const char *name) {
    for (TypeId id = TYPE_UNKNOWN; id < TYPE_COUNT; id++) {
        if (strcmp(type_info(id)->name, name) == 0) {
            return id;
        }
    }
    return TYPE_NONE;
}

TypeId type_find_by_oid(uint32_t oid) {
    for (TypeId id = TYPE_UNKNOWN; id < TYPE_COUNT; id++) {
        if (type_info(id)->oid == oid) {
            return id;
        }
    }
    return TYPE_NONE;
}

Type type_with_modifier(TypeId id, int32_t modifier) {
    Type type = {.id = id, .modifier = modifier, .scale = UNKNOWN_SCALE};
    if (id == TYPE_NUMERIC && modifier != NO_MODIFIER) {
        int scale = numeric_modifier_scale(modifier);
        type.scale = GREATER(scale, 0);
    }
    return type;
}

Type type_numeric(int precision, int scale) {
    return type_with_modifier(TYPE_NUMERIC, numeric_modifier(precision, scale));
}

Type type_with_length(TypeId id, int length) {
    return type_with_modifier(id, length + MODIFIER_OFFSET);
}

int type_declared_size(Type type) {
    if (type.modifier == NO_MODIFIER) {
        return 0;
    }
    if (type.id == TYPE_NUMERIC) {
        return numeric_modifier_precision(type.modifier);
    }
    return type_is_string(type.id) ? type.modifier - MODIFIER_OFFSET : 0;
}

Type type_array_of(Type element) {
    Type array = element;
    array.scale = UNKNOWN_SCALE;
    if (!type_is_array(element.id)) {
        array.id = ARRAY_OF(type_has_array(element.id) ? element.id : TYPE_TEXT);
    }
    return array;
}

Type type_element_of(Type array) {
    Type element = array;
    element.id = type_element_id(array.id);
    element.scale = type_with_modifier(element.id, array.modifier).scale;
    return element;
}

bool type_has_order(Type type) {
    for (size_t at = 0; type.shape != NULL && at < type.shape->count; at++) {
        TRY(type_has_order(type.shape->fields[at].type));
    }
    return !type_info(type_is_array(type.id) ? type_element_id(type.id) : type.id)->lacks_order;
}

static bool shapes_equal(const RecordShape *left, const RecordShape *right) {
    TRY(left != NULL && right != NULL && left->count == right->count);
    for (size_t at = 0; at < left->count; at++) {
        TRY(strcmp(left->fields[at].name, right->fields[at].name) == 0);
        TRY(type_equal(left->fields[at].type, right->fields[at].type));
    }
    return true;
}

bool type_equal(Type left, Type right) {
    return left.id == right.id && left.modifier == right.modifier && left.scale == right.scale &&

           (left.shape == right.shape || shapes_equal(left.shape, right.shape));
}

/* An interval's modifier has a bit for each of its fields in the upper half, and its precision in
 * the lower. All ones in either half means that it was left out. */
static const char *format_interval(int32_t modifier, Arena *arena) {
    static const struct {
        const char *name;
        int bit;
    } fields[] = {{"year", 2}, {"month", 1}, {"day", 3}, {"hour", 10}, {"minute", 11}, {"second", 12}};
    const char *first = NULL;
    const char *last = NULL;
    int range = modifier >> 16;
    for (size_t at = 0; at < COUNT_OF(fields) && range != INT16_MAX; at++) {
        if ((range >> fields[at].bit) & 1) {
            last = fields[at].name;
            first = first == NULL ? last : first;
        }
    }
    const char *name = first == NULL   ? "interval"
                       : first == last ? arena_format(arena, "interval %s", first)
                                       : arena_format(arena, "interval %s to %s", first, last);
    int precision = modifier & UINT16_MAX;
    return precision == UINT16_MAX ? name : arena_format(arena, "%s(%d)", name, precision);
}

const char *type_format(Type type, Arena *arena) {
    const char *name = type_info(type.id)->sql_name;
    if (type.modifier == NO_MODIFIER) {
        return name;
    }
    if (type_is_array(type.id)) {
        return arena_format(arena, "%s[]", type_format(type_element_of(type), arena));
    }
    switch (type.id) {
    case TYPE_NUMERIC:
        return arena_format(arena, "%s(%d,%d)", name, type_declared_size(type),
                            numeric_modifier_scale(type.modifier));
    case TYPE_VARCHAR:
    case TYPE_CHARACTER:
        return arena_format(arena, "%s(%d)", name, type_declared_size(type));
    case TYPE_INTERVAL:
        return format_interval(type.modifier, arena);
    default: {
        /* After the first word: "time(3) without time zone". */
        int word = (int)strcspn(name, " ");
        return arena_format(arena, "%.*s(%d)%s", word, name, type.modifier, name + word);
    }
    }
}

static MUST_USE bool apply_modifier(Type type, Value *value, Arena *arena, Error *error) {
    const TypeInfo *info = type_info(type.id);
    return type.modifier == NO_MODIFIER || info->apply_modifier == NULL ||
           info->apply_modifier(value, type.modifier, false, arena, error);
}

bool value_read_text(Type type, const char *text, size_t length, const Environment *environment, Arena *arena,
                     Value *value, Error *error) {
    *value = (Value){0};
    TRY(utf8_check_text(text, length, error));
    const TypeInfo *info = type_info(type.id);
    TRY(info->read_text_for_modifier != NULL
            ? info->read_text_for_modifier(text, length, type.modifier, environment, value, error)
            : info->read_text(text, length, environment, arena, value, error));
    return apply_modifier(type, value, arena, error);
}

bool value_read_binary(Type type, const char *bytes, size_t length, const Environment *environment,
                       Arena *arena, Value *value, Error *error) {
    *value = (Value){0};
    TRY(type_info(type.id)->read_binary(bytes, length, environment, arena, value, error));
    return apply_modifier(type, value, arena, error);
}

const char *value_format(TypeId id, const Value *value, const Environment *environment, Arena *arena) {
    Buffer buffer = {0};
    type_info(id)->write_text(value, environment, &buffer);
    const char *text = arena_copy_string(arena, buffer_string(&buffer));
    buffer_free(&buffer);
    return text;
}

static int compare_keys(Layout layout, const Value *left, const Value *right) {
    if (layout == LAYOUT_STRING) {
        return string_compare(&left->string, &right->string);
    }
    return (left->integer > right->integer) - (left->integer < right->integer);
}

int value_compare(TypeId id, const Value *left, const Value *right, Arena *scratch) {
    const TypeInfo *info = type_info(id);
    if (info->key == NULL) {
        return compare_keys(info->layout, left, right);
    }
    int order = info->early_order == NULL ? 0 : info->early_order(left, right, scratch);
    if (order != 0) {
        return order;
    }
    Value left_key = info->key(left, scratch);
    Value right_key = info->key(right, scratch);
    return compare_keys(info->key_layout, &left_key, &right_key);
}

Value value_copy(TypeId id, const Value *value, Arena *arena) {
    if (value->is_null || type_info(id)->layout != LAYOUT_STRING) {
        return *value;
    }
    return value_string(string_view_copy(arena, string_data(&value->string), value->string.length));
}
