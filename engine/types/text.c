/* text.c: the string types text, varchar, character and name, and unknown, which is kept as one. */
#include "base/utf8.h"
#include "engine/types/builtin.h"

enum {
    MAXIMUM_DECLARED_LENGTH = 10 * 1024 * 1024
};

static MUST_USE bool text_read_text(const char *bytes, size_t length, const Environment *environment,
                                    Arena *arena, Value *value, Error *error) {
    *value = value_string(string_view_copy(arena, bytes, length));
    return true;
}

static MUST_USE bool text_read_binary(const char *bytes, size_t length, const Environment *environment,
                                      Arena *arena, Value *value, Error *error) {
    TRY(utf8_check_text(bytes, length, error));
    return text_read_text(bytes, length, environment, arena, value, error);
}

void text_write(const Value *value, const Environment *environment, Buffer *output) {
    buffer_append(output, string_data(&value->string), value->string.length);
}

static MUST_USE bool name_read_text(const char *bytes, size_t length, const Environment *environment,
                                    Arena *arena, Value *value, Error *error) {
    return text_read_text(bytes, utf8_clip(bytes, length, NAME_MAXIMUM_BYTES), environment, arena, value,
                          error);
}

static MUST_USE bool name_read_binary(const char *bytes, size_t length, const Environment *environment,
                                      Arena *arena, Value *value, Error *error) {
    if (length > NAME_MAXIMUM_BYTES) {
        FAIL(error, SQLSTATE_NAME_TOO_LONG, "identifier too long");
    }
    return text_read_binary(bytes, length, environment, arena, value, error);
}

static MUST_USE bool make_length_modifier(const char *type_name, const int32_t *numbers, size_t count,
                                          int32_t *modifier, Error *error) {
    if (count != 1) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid type modifier");
    }
    if (numbers[0] < 1) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "length for type %s must be at least 1", type_name);
    }
    if (numbers[0] > MAXIMUM_DECLARED_LENGTH) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "length for type %s cannot exceed %d", type_name,
             MAXIMUM_DECLARED_LENGTH);
    }
    *modifier = numbers[0] + MODIFIER_OFFSET;
    return true;
}

/* An explicit cast cuts off anything; an assignment only spaces. */
static MUST_USE bool cut_to_length(TypeId id, Value *value, int32_t modifier, bool is_explicit,
                                   Error *error) {
    int limit = modifier - MODIFIER_OFFSET;
    if (value->string.length <= (size_t)limit) {
        return true;
    }
    const char *text = string_data(&value->string);
    size_t kept = utf8_skip_characters(text, value->string.length, (size_t)limit);
    if (!is_explicit && string_without_padding(&value->string).length > kept) {
        FAIL(error, SQLSTATE_STRING_DATA_RIGHT_TRUNCATION, "value too long for type %s(%d)",
             type_info(id)->sql_name, limit);
    }
    value->string = string_view(text, kept);
    return true;
}

static MUST_USE bool varchar_make_modifier(const int32_t *numbers, size_t count, int32_t *modifier,
                                           Error *error) {
    return make_length_modifier("varchar", numbers, count, modifier, error);
}

static MUST_USE bool varchar_apply_modifier(Value *value, int32_t modifier, bool is_explicit, Arena *arena,
                                            Error *error) {
    return cut_to_length(TYPE_VARCHAR, value, modifier, is_explicit, error);
}

static MUST_USE bool character_make_modifier(const int32_t *numbers, size_t count, int32_t *modifier,
                                             Error *error) {
    return make_length_modifier("char", numbers, count, modifier, error);
}

static MUST_USE bool character_apply_modifier(Value *value, int32_t modifier, bool is_explicit, Arena *arena,
                                              Error *error) {
    TRY(cut_to_length(TYPE_CHARACTER, value, modifier, is_explicit, error));
    const char *text = string_data(&value->string);
    size_t length = value->string.length;
    size_t padding = (size_t)(modifier - MODIFIER_OFFSET) - utf8_count_characters(text, length);
    if (padding > 0) {
        char *padded = arena_alloc_raw(arena, length + padding);
        memset(mempcpy(padded, text, length), ' ', padding);
        value->string = string_view(padded, length + padding);
    }
    return true;
}

static Value character_key(const Value *value, Arena *arena) {
    return value_string(string_without_padding(&value->string));
}

#define STRING_FORMS .layout = LAYOUT_STRING, .write_text = text_write, .write_binary = text_write

const TypeInfo unknown_type = {
    .name = "unknown",
    .sql_name = "unknown",
    .oid = 705,
    .length = -2,
    .category = 'X',
    .read_text = text_read_text,
    .read_binary = text_read_binary,
    STRING_FORMS,
};

const TypeInfo text_type = {
    .name = "text",
    .sql_name = "text",
    .oid = 25,
    .length = -1,
    .category = 'S',
    .is_preferred = true,
    .read_text = text_read_text,
    .read_binary = text_read_binary,
    STRING_FORMS,
};

const TypeInfo varchar_type = {
    .name = "varchar",
    .sql_name = "character varying",
    .oid = 1043,
    .length = -1,
    .category = 'S',
    .read_text = text_read_text,
    .read_binary = text_read_binary,
    STRING_FORMS,
    .make_modifier = varchar_make_modifier,
    .apply_modifier = varchar_apply_modifier,
};

const TypeInfo character_type = {
    .name = "bpchar",
    .sql_name = "character",
    .oid = 1042,
    .length = -1,
    .category = 'S',
    .read_text = text_read_text,
    .read_binary = text_read_binary,
    STRING_FORMS,
    .make_modifier = character_make_modifier,
    .apply_modifier = character_apply_modifier,
    .key = character_key,
    .key_layout = LAYOUT_STRING,
};

const TypeInfo name_type = {
    .name = "name",
    .sql_name = "name",
    .oid = 19,
    .length = NAME_MAXIMUM_BYTES + 1,
    .category = 'S',
    .read_text = name_read_text,
    .read_binary = name_read_binary,
    STRING_FORMS,
};
