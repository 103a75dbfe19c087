#include "engine/types/jsonb_builder.h"

#include <stdlib.h>

#include "base/arena_meter.h"
#include "base/json_memory.h"
#include "engine/types/builtin.h"
#include "engine/types/numeric.h"

enum {
    /* Each level adds a tag, an offset and a count. */
    LEVEL_MINIMUM_BYTES = 3,
    INSERTION_SORT_MEMBERS = 12,
    SHORT_COPY_BYTES = 32,
};

void jsonb_builder_free(JsonbBuilder *builder) {
    buffer_free(&builder->bytes);
    buffer_free(&builder->ends);
    buffer_free(&builder->sorting);
}

void jsonb_builder_reset(JsonbBuilder *builder) {
    builder->bytes.length = 0;
    builder->ends.length = 0;
    builder->fraction_digits = 0;
}

static void end_item(JsonbBuilder *builder) {
    buffer_append(&builder->ends, &builder->bytes.length, sizeof(size_t));
}

void jsonb_add_scalar(JsonbBuilder *builder, JsonKind kind, const char *payload, size_t length) {
    jsonb_end_scalar(builder, mempcpy(jsonb_begin_scalar(builder, kind, length), payload, length));
}

void jsonb_add(JsonbBuilder *builder, Jsonb value) {
    buffer_append(&builder->bytes, value.bytes, value.length);
    end_item(builder);
}

void jsonb_add_items(JsonbBuilder *builder, const JsonbItems *items, size_t first, size_t end) {
    for (size_t index = first; index < end; index++) {
        jsonb_add(builder, jsonb_item(items, index));
    }
}

void jsonb_add_string(JsonbBuilder *builder, const StringView *text) {
    jsonb_add_scalar(builder, JSON_STRING, string_data(text), text->length);
}

/* Containers. */

JsonbMark jsonb_open(JsonbBuilder *builder, JsonKind kind) {
    buffer_append_byte(&builder->bytes, (char)kind);
    return (JsonbMark){.start = builder->bytes.length, .first_item = builder->ends.length / sizeof(size_t)};
}

static size_t count_items(const JsonbBuilder *builder, JsonbMark mark) {
    return builder->ends.length / sizeof(size_t) - mark.first_item;
}

static Jsonb open_item(const JsonbBuilder *builder, JsonbMark mark, size_t index) {
    const size_t *ends = (const size_t *)builder->ends.data + mark.first_item;
    size_t start = index == 0 ? mark.start : ends[index - 1];
    return (Jsonb){.bytes = builder->bytes.data + start, .length = ends[index] - start};
}

static inline int compare_keys(Jsonb left, Jsonb right) {
    if (left.length != right.length) {
        return left.length < right.length ? -1 : 1;
    }
    /* Past its tag, the first byte nearly always settles it. */
    if (left.length > 1 && left.bytes[1] != right.bytes[1]) {
        return (uint8_t)left.bytes[1] - (uint8_t)right.bytes[1];
    }
    return memcmp(left.bytes, right.bytes, left.length);
}

static bool has_sorted_keys(const JsonbBuilder *builder, JsonbMark mark) {
    for (size_t index = 2; index < count_items(builder, mark); index += 2) {
        TRY(compare_keys(open_item(builder, mark, index - 2), open_item(builder, mark, index)) < 0);
    }
    return true;
}

typedef struct Member {
    Jsonb key;
    size_t value_length; /* the value follows the key */
} Member;

/* Equal keys stay in the order that they came in. */
static int compare_members(const void *left_member, const void *right_member) {
    const Member *left = left_member;
    const Member *right = right_member;
    int order = compare_keys(left->key, right->key);
    return order != 0 ? order : left->key.bytes < right->key.bytes ? -1 : 1;
}

static void sort_members(Member *members, size_t count) {
    if (count > INSERTION_SORT_MEMBERS) {
        qsort(members, count, sizeof *members, compare_members);
        return;
    }
    for (size_t sorted = 1; sorted < count; sorted++) {
        Member next = members[sorted];
        size_t at = sorted;
        for (; at > 0 && compare_members(&members[at - 1], &next) > 0; at--) {
            members[at] = members[at - 1];
        }
        members[at] = next;
    }
}

/* Reads and writes up to SHORT_COPY_BYTES, however few are wanted. */
static inline void copy_with_slack(char *to, const char *from, size_t length) {
    if (length <= SHORT_COPY_BYTES) {
        memcpy(to, from, SHORT_COPY_BYTES);
    } else {
        memcpy(to, from, length);
    }
}

/* Moves the members aside, and adds them again in order. */
static void sort_object(JsonbBuilder *builder, JsonbMark mark) {
    size_t count = count_items(builder, mark) / 2;
    buffer_reserve(&builder->bytes, SHORT_COPY_BYTES);
    const char *original = builder->bytes.data + mark.start;
    size_t length = builder->bytes.length - mark.start;
    Member *members = (Member *)buffer_reserve(&builder->sorting, count * sizeof(Member) + length);
    const char *copy = memcpy(members + count, original, length);
    for (size_t at = 0; at < count; at++) {
        Jsonb key = open_item(builder, mark, 2 * at);
        key.bytes = copy + (key.bytes - original);
        members[at] = (Member){.key = key, .value_length = open_item(builder, mark, 2 * at + 1).length};
    }
    sort_members(members, count);

    size_t *ends = (size_t *)builder->ends.data + mark.first_item;
    size_t end = mark.start;
    for (size_t at = 0; at < count; at++) {
        Jsonb key = members[at].key;
        if (at + 1 == count || compare_keys(key, members[at + 1].key) != 0) {
            copy_with_slack(builder->bytes.data + end, key.bytes, key.length + members[at].value_length);
            *ends++ = end += key.length;
            *ends++ = end += members[at].value_length;
        }
    }
    builder->bytes.length = end;
    builder->ends.length = (size_t)((char *)ends - builder->ends.data);
}

void jsonb_close(JsonbBuilder *builder, JsonbMark mark) {
    if (builder->bytes.data[mark.start - 1] == JSON_OBJECT && !has_sorted_keys(builder, mark)) {
        sort_object(builder, mark);
    }
    size_t length = builder->bytes.length - mark.start;
    size_t width = length <= UINT8_MAX ? 1 : length <= UINT16_MAX ? 2 : 4;
    size_t count = count_items(builder, mark);
    char *table = buffer_reserve(&builder->bytes, count * width + sizeof(uint32_t));
    for (size_t index = 0; index <= count; index++) {
        /* All four bytes are stored, and the next entry overwrites those beyond the width. */
        uint32_t entry =
            (uint32_t)(index < count
                           ? ((const size_t *)builder->ends.data)[mark.first_item + index] - mark.start
                           : count);
        memcpy(table + index * width, &entry, sizeof entry);
    }
    builder->bytes.length += (count + 1) * width;
    ((uint8_t *)builder->bytes.data)[mark.start - 1] |= width << JSONB_KIND_BITS;
    builder->ends.length = mark.first_item * sizeof(size_t);
    end_item(builder);
}

/* Limits. */

bool jsonb_builder_check_size(const JsonbBuilder *builder, Error *error) {
    if (builder->bytes.length + builder->fraction_digits > JSONB_MAXIMUM_BYTES) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
             "total size of jsonb value exceeds the maximum of %d bytes", JSONB_MAXIMUM_BYTES);
    }
    return true;
}

static bool fits_depth(Jsonb value, size_t levels) {
    if (value.length < levels * LEVEL_MINIMUM_BYTES || !json_is_container(jsonb_kind(value))) {
        return true;
    }
    TRY(levels > 0);
    JsonbItems items = jsonb_items(value);
    for (size_t index = 0; index < items.count; index++) {
        TRY(fits_depth(jsonb_item(&items, index), levels - 1));
    }
    return true;
}

bool jsonb_builder_finish(const JsonbBuilder *builder, Jsonb *value, Error *error) {
    TRY(jsonb_builder_check_size(builder, error));
    *value = (Jsonb){.bytes = builder->bytes.data, .length = builder->bytes.length};
    return fits_depth(*value, JSON_MAXIMUM_DEPTH) || json_reject_depth(error);
}

/* From text. */

static MUST_USE bool add_parsed_number(JsonbBuilder *builder, const JsonNode *node, Arena *scratch,
                                       Error *error) {
    Value number;
    TRY(numeric_type.read_text(node->text, node->length, NULL, scratch, &number, error));
    jsonb_add_scalar(builder, JSON_NUMBER, string_data(&number.string), number.string.length);
    builder->fraction_digits += (size_t)numeric_scale(&number.string);
    /* With an exponent, a few bytes of text make thousands, once here and once in `scratch`. */
    return jsonb_builder_check_size(builder, error) &&
           (number.string.length <= STRING_INLINE_BYTES || arena_check(scratch, error));
}

bool jsonb_add_parsed(JsonbBuilder *builder, const JsonNode *node, Arena *scratch, Error *error) {
    switch (node->kind) {
    case JSON_NULL:
        jsonb_add_scalar(builder, JSON_NULL, "", 0);
        return true;
    case JSON_BOOLEAN:
        jsonb_add_scalar(builder, JSON_BOOLEAN, &(char){(char)(node->text[0] == 't')}, 1);
        return true;
    case JSON_NUMBER:
        return add_parsed_number(builder, node, scratch, error);
    case JSON_STRING:
        buffer_append_byte(&builder->bytes, JSON_STRING);
        json_unescape(node, &builder->bytes);
        end_item(builder);
        return true;
    default:
        break;
    }
    JsonbMark mark = jsonb_open(builder, node->kind);
    for (const JsonNode *item = node + 1; item < node + node->span; item += item->span) {
        TRY(jsonb_add_parsed(builder, item, scratch, error));
    }
    jsonb_close(builder, mark);
    return true;
}

bool jsonb_parse(JsonbBuilder *builder, JsonParser *parser, const char *text, size_t length, Arena *scratch,
                 Jsonb *value, Error *error) {
    const JsonNode *root = json_parse_within(scratch, parser, text, length, JSON_TEXT_ESCAPES, error);
    jsonb_builder_reset(builder);
    return root != NULL && jsonb_add_parsed(builder, root, scratch, error) &&
           jsonb_builder_finish(builder, value, error);
}
