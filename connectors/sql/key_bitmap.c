#include "connectors/sql/key_bitmap.h"

enum {
    BITMAP_BYTES_LIMIT = 1024 * 1024
};

/* The value, the least and the greatest key, and the bits, of which a byte's lowest comes first. */
static const Function is_in_bitmap = {.name = "is_in_bitmap",
                                      .arguments = {TYPE_BIGINT, TYPE_BIGINT, TYPE_BIGINT, TYPE_BYTEA},
                                      .result = TYPE_BOOLEAN,
                                      .never_fails = true};

size_t key_bitmap_bytes(const KeyFilter *filter) {
    size_t bytes = filter->word_count * sizeof *filter->words;
    bool fits =
        filter->kind == KEY_FILTER_BITMAP && type_is_integer(filter->type.id) && bytes <= BITMAP_BYTES_LIMIT;
    return fits ? bytes : 0;
}

const Expression *key_bitmap_test(const KeyFilter *filter, const Expression *column, Arena *arena) {
    static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the filter's words are sent as bytes");
    StringView bits = string_view((const char *)filter->words, key_bitmap_bytes(filter));
    Type bigint = type_plain(TYPE_BIGINT);
    const Expression *arguments[] = {
        column, expression_constant(arena, bigint, value_integer(filter->bounds.minimum)),
        expression_constant(arena, bigint, value_integer(filter->bounds.maximum)),
        expression_constant(arena, type_plain(TYPE_BYTEA), value_string(bits))};
    return expression_call(arena, &is_in_bitmap,
                           (ExpressionList){.items = arguments, .count = COUNT_OF(arguments)});
}
