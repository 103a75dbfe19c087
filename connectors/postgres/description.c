#include "connectors/postgres/description.h"

#include "base/utf8.h"
#include "connectors/postgres/schema.h"

/* After each name: table, column, type, length, modifier and format. */
enum {
    FIELD_TYPE_AT = 6,
    FIELD_MODIFIER_AT = 12,
    FIELD_BYTES = 18,
};

typedef struct Described {
    const char *name;
    uint32_t oid;
    int32_t modifier;
} Described;

/* Takes the column at the front of `rest`. */
static MUST_USE bool take_column(Frame *rest, Described *column, Error *error) {
    size_t name_bytes = strnlen(rest->body, rest->length) + 1;
    if (name_bytes + FIELD_BYTES > rest->length) {
        frame_report_malformed(error);
        return false;
    }
    const char *field = rest->body + name_bytes;
    *column = (Described){.name = rest->body,
                          .oid = load_big32(field + FIELD_TYPE_AT),
                          .modifier = (int32_t)load_big32(field + FIELD_MODIFIER_AT)};
    rest->body += name_bytes + FIELD_BYTES;
    rest->length -= name_bytes + FIELD_BYTES;
    return true;
}

static Frame skip_count(Frame frame) {
    size_t skipped = LESSER(sizeof(uint16_t), frame.length);
    return (Frame){.body = frame.body + skipped, .length = frame.length - skipped};
}

static bool is_varying_text(uint32_t oid) {
    return oid == type_info(TYPE_TEXT)->oid || oid == type_info(TYPE_VARCHAR)->oid;
}

static bool is_readable_as(Described column, Type type) {
    uint32_t oid = type_info(type.id)->oid;
    if (type.modifier != NO_MODIFIER) {
        return column.oid == oid && column.modifier == type.modifier;
    }
    return column.oid == oid || (is_varying_text(column.oid) && is_varying_text(oid));
}

bool description_check(Frame frame, const Fetch *fetch, Error *error) {
    Frame rest = skip_count(frame);
    for (size_t index = 0; index < fetch->column_count; index++) {
        const FetchColumn *expected = &fetch->columns[index];
        Described column;
        TRY(rest.length > 0 || fetch_report_changed_type(expected, error));
        TRY(take_column(&rest, &column, error));
        TRY(expected->encoding == POSTGRES_PRINTED || is_readable_as(column, expected->type) ||
            fetch_report_changed_type(expected, error));
    }
    return true;
}

bool description_add_columns(Frame frame, Definition *definition, Error *error) {
    static const ColumnForm binary_form = {.encoding = POSTGRES_BINARY};
    static const ColumnForm printed_form = {.encoding = POSTGRES_PRINTED};
    Arena *arena = definition->arena;
    for (Frame rest = skip_count(frame); rest.length > 0;) {
        Described column;
        TRY(take_column(&rest, &column, error) && utf8_check_text(column.name, strlen(column.name), error));
        Type type = postgres_map_type(arena_format(arena, "%u", column.oid),
                                      arena_format(arena, "%d", column.modifier));
        definition_add_column(definition, column.name, type,
                              type_info(type.id)->oid == column.oid ? &binary_form : &printed_form);
    }
    return true;
}
