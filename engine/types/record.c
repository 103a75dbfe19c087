/* The bytes are the number of fields in 32 bits, a Slot for each, and then each one's name and value. */
#include "engine/types/record.h"

#include "base/endian.h"
#include "engine/types/builtin.h"
#include "engine/types/packed.h"

typedef struct Slot {
    uint32_t start; /* of the name, from the start of the record */
    uint16_t name_bytes;
    uint8_t type;
    bool is_null;
} Slot;

static size_t slot_offset(size_t index) {
    return sizeof(uint32_t) + index * sizeof(Slot);
}

static size_t name_bytes(const RecordField *field) {
    return strnlen(field->name, UINT16_MAX);
}

static size_t value_bytes(Layout layout, const Value *value) {
    return value->is_null ? 0 : layout == LAYOUT_STRING ? value->string.length : layout_bytes(layout);
}

size_t record_measure(const RecordShape *shape, const Value *fields) {
    size_t size = slot_offset(shape->count);
    for (size_t index = 0; index < shape->count; index++) {
        const RecordField *field = &shape->fields[index];
        size += name_bytes(field) + value_bytes(type_info(field->type.id)->layout, &fields[index]);
    }
    return size;
}

StringView record_store(char *place, const RecordShape *shape, const Value *fields) {
    memcpy(place, &(uint32_t){(uint32_t)shape->count}, sizeof(uint32_t));
    char *next = place + slot_offset(shape->count);
    for (size_t index = 0; index < shape->count; index++) {
        const RecordField *field = &shape->fields[index];
        const Value *value = &fields[index];
        Slot slot = {.start = (uint32_t)(next - place),
                     .name_bytes = (uint16_t)name_bytes(field),
                     .type = (uint8_t)field->type.id,
                     .is_null = value->is_null};
        memcpy(place + slot_offset(index), &slot, sizeof slot);
        next = mempcpy(next, field->name, slot.name_bytes);
        Layout layout = type_info(field->type.id)->layout;
        if (!value->is_null && layout == LAYOUT_STRING) {
            memcpy(next, string_data(&value->string), value->string.length);
        } else if (!value->is_null) {
            packed_store(layout, value, next);
        }
        next += value_bytes(layout, value);
    }
    return string_view(place, (size_t)(next - place));
}

Value record_make(const RecordShape *shape, const Value *fields, Arena *arena) {
    return value_string(record_store(arena_alloc_raw(arena, record_measure(shape, fields)), shape, fields));
}

size_t record_field_count(const StringView *record) {
    return load_little32(string_data(record));
}

RecordEntry record_entry(const StringView *record, size_t index) {
    const char *bytes = string_data(record);
    Slot slot;
    memcpy(&slot, bytes + slot_offset(index), sizeof slot);
    RecordEntry entry = {.name = string_view(bytes + slot.start, slot.name_bytes), .type = slot.type};
    size_t start = slot.start + slot.name_bytes;
    Layout layout = type_info(entry.type)->layout;
    if (slot.is_null) {
        entry.value = value_null();
    } else if (layout != LAYOUT_STRING) {
        packed_load_into(layout, bytes + start, &entry.value);
    } else {
        bool is_last = index + 1 == record_field_count(record);
        size_t end = is_last ? record->length : load_little32(bytes + slot_offset(index + 1));
        entry.value = value_string(string_view(bytes + start, end - start));
    }
    return entry;
}

/* Neither form says what types the fields have, and PostgreSQL does not guess. */
static MUST_USE bool record_read(const char *bytes, size_t length, const Environment *environment,
                                 Arena *arena, Value *value, Error *error) {
    FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "input of anonymous composite types is not implemented");
}

static void record_write_text(const Value *value, const Environment *environment, Buffer *output) {
    buffer_append_byte(output, '(');
    for (size_t index = 0; index < record_field_count(&value->string); index++) {
        if (index > 0) {
            buffer_append_byte(output, ',');
        }
        RecordEntry entry = record_entry(&value->string, index);
        if (!entry.value.is_null) {
            size_t start = output->length;
            type_info(entry.type)->write_text(&entry.value, environment, output);
            if (packed_needs_quotes(output, start, "(,)")) {
                packed_quote(output, start, '"');
            }
        }
    }
    buffer_append_byte(output, ')');
}

static void record_write_binary(const Value *value, const Environment *environment, Buffer *output) {
    size_t count = record_field_count(&value->string);
    buffer_append_big32(output, (uint32_t)count);
    for (size_t index = 0; index < count; index++) {
        RecordEntry entry = record_entry(&value->string, index);
        buffer_append_big32(output, type_info(entry.type)->oid);
        packed_write_binary(entry.type, &entry.value, environment, output);
    }
}

static Value record_key(const Value *value, Arena *arena) {
    size_t count = record_field_count(&value->string);
    RecordEntry *keys = NEW_RAW_ARRAY(arena, RecordEntry, count);
    size_t size = 1;
    for (size_t index = 0; index < count; index++) {
        keys[index] = record_entry(&value->string, index);
        const TypeInfo *type = type_info(keys[index].type);
        packed_make_key(type, &keys[index].value, arena);
        size += packed_key_bytes(type, &keys[index].value);
    }
    char *key = arena_alloc_raw(arena, size);
    char *next = key;
    for (size_t index = 0; index < count; index++) {
        next = packed_key_write(type_info(keys[index].type), &keys[index].value, next);
    }
    *next++ = PACKED_KEY_END;
    return value_string(string_view(key, (size_t)(next - key)));
}

const TypeInfo record_type = {
    .name = "record",
    .sql_name = "record",
    .oid = 2249,
    .length = -1,
    .category = 'P',
    .layout = LAYOUT_STRING,
    .read_text = record_read,
    .read_binary = record_read,
    .write_text = record_write_text,
    .write_binary = record_write_binary,
    .key = record_key,
    .key_layout = LAYOUT_STRING,
};
