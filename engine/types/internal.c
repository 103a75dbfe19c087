/* internal.c: the small types that PostgreSQL has for its own use, and that its catalogs show: "char", xid,
 * cid, tid, pg_lsn, pg_node_tree and void. */
#include <stdlib.h>

#include "base/endian.h"
#include "engine/types/builtin.h"
#include "engine/types/digits.h"

/* "char". A byte that is no character by itself is written in octal, as \303. */

static bool is_octal_escape(const char *text, size_t length) {
    TRY(length == 4 && text[0] == '\\');
    for (size_t at = 1; at < length; at++) {
        TRY(text[at] >= '0' && text[at] <= '7');
    }
    return true;
}

static bool char_read_text(const char *text, size_t length, const Environment *environment, Arena *arena,
                           Value *value, Error *error) {
    int byte = length == 0 ? 0 : *text;
    if (is_octal_escape(text, length)) {
        byte = (text[1] - '0') << 6 | (text[2] - '0') << 3 | (text[3] - '0');
    }
    *value = value_integer((uint8_t)byte);
    return true;
}

static void char_write_text(const Value *value, const Environment *environment, Buffer *output) {
    if (value->integer > INT8_MAX) {
        buffer_append_format(output, "\\%03o", (unsigned)value->integer);
    } else if (value->integer != 0) {
        buffer_append_byte(output, (char)value->integer);
    }
}

static MUST_USE bool char_read_binary(const char *bytes, size_t length, const Environment *environment,
                                      Arena *arena, Value *value, Error *error) {
    TRY(reader_check_length(length, 1, error));
    *value = value_integer((uint8_t)*bytes);
    return true;
}

static void char_write_binary(const Value *value, const Environment *environment, Buffer *output) {
    buffer_append_byte(output, (char)value->integer);
}

const TypeInfo char_type = {
    .name = "char",
    .sql_name = "\"char\"",
    .oid = 18,
    .length = 1,
    .category = 'Z',
    .layout = LAYOUT_INT16,
    .read_text = char_read_text,
    .read_binary = char_read_binary,
    .write_text = char_write_text,
    .write_binary = char_write_binary,
};

/* xid and cid. PostgreSQL takes whatever number the text starts with, and refuses nothing. */

static bool counter_read_text(const char *text, size_t length, const Environment *environment, Arena *arena,
                              Value *value, Error *error) {
    *value = value_integer((uint32_t)strtoull(arena_copy_text(arena, text, length), NULL, 0));
    return true;
}

#define COUNTER_FORMS                                                                                    \
    .length = sizeof(uint32_t), .category = 'U', .layout = LAYOUT_INT64, .read_text = counter_read_text, \
    .read_binary = oid_read_binary, .write_text = integer_write_text, .write_binary = oid_write_binary

const TypeInfo xid_type = {.name = "xid", .sql_name = "xid", .oid = 28, COUNTER_FORMS};
const TypeInfo cid_type = {.name = "cid", .sql_name = "cid", .oid = 29, COUNTER_FORMS};

/* tid: "(block,offset)". */

enum {
    TID_OFFSET_BITS = 16,
    TID_BYTES = 6,
};

static MUST_USE bool tid_read_text(const char *text, size_t length, const Environment *environment,
                                   Arena *arena, Value *value, Error *error) {
    const char *opening = strpbrk(arena_copy_text(arena, text, length), "(,)");
    char *end = NULL;
    long long block = opening == NULL || *opening != '(' ? 0 : strtoll(opening + 1, &end, 10);
    long long offset = end == NULL || *end != ',' ? -1 : strtoll(end + 1, &end, 10);
    if (offset < 0 || offset > UINT16_MAX || *end != ')' || block < INT32_MIN || block > UINT32_MAX) {
        return reader_reject(TYPE_TID, text, length, error);
    }
    *value = value_integer((int64_t)(uint32_t)block << TID_OFFSET_BITS | offset);
    return true;
}

static void tid_write_text(const Value *value, const Environment *environment, Buffer *output) {
    buffer_append_format(output, "(%u,%u)", (uint32_t)(value->integer >> TID_OFFSET_BITS),
                         (uint16_t)value->integer);
}

static MUST_USE bool tid_read_binary(const char *bytes, size_t length, const Environment *environment,
                                     Arena *arena, Value *value, Error *error) {
    TRY(reader_check_length(length, TID_BYTES, error));
    *value =
        value_integer((int64_t)load_big32(bytes) << TID_OFFSET_BITS | load_big16(bytes + sizeof(uint32_t)));
    return true;
}

static void tid_write_binary(const Value *value, const Environment *environment, Buffer *output) {
    buffer_append_big32(output, (uint32_t)(value->integer >> TID_OFFSET_BITS));
    buffer_append_big16(output, (uint16_t)value->integer);
}

const TypeInfo tid_type = {
    .name = "tid",
    .sql_name = "tid",
    .oid = 27,
    .length = TID_BYTES,
    .category = 'U',
    .layout = LAYOUT_INT64,
    .read_text = tid_read_text,
    .read_binary = tid_read_binary,
    .write_text = tid_write_text,
    .write_binary = tid_write_binary,
};

/* pg_lsn: "16/B374D848", two halves in hexadecimal. */

static bool read_half(const char *text, const char *end, uint32_t *half) {
    TRY(end > text && (size_t)(end - text) <= 2 * sizeof *half);
    for (*half = 0; text < end; text++) {
        TRY(digit_hex_value(*text) >= 0);
        *half = *half << 4 | (uint32_t)digit_hex_value(*text);
    }
    return true;
}

static MUST_USE bool lsn_read_text(const char *text, size_t length, const Environment *environment,
                                   Arena *arena, Value *value, Error *error) {
    const char *slash = memchr(text, '/', length);
    uint32_t high;
    uint32_t low;
    if (slash == NULL || !read_half(text, slash, &high) || !read_half(slash + 1, text + length, &low)) {
        return reader_reject(TYPE_LSN, text, length, error);
    }
    *value = value_integer((uint64_t)high << 32 | low);
    return true;
}

static void lsn_write_text(const Value *value, const Environment *environment, Buffer *output) {
    buffer_append_format(output, "%X/%X", (uint32_t)(value->integer >> 32), (uint32_t)value->integer);
}

static MUST_USE bool lsn_read_binary(const char *bytes, size_t length, const Environment *environment,
                                     Arena *arena, Value *value, Error *error) {
    TRY(reader_check_length(length, sizeof(uint64_t), error));
    *value = value_integer(load_big64(bytes));
    return true;
}

static void lsn_write_binary(const Value *value, const Environment *environment, Buffer *output) {
    buffer_append_big64(output, (uint64_t)value->integer);
}

const TypeInfo lsn_type = {
    .name = "pg_lsn",
    .sql_name = "pg_lsn",
    .oid = 3220,
    .length = sizeof(uint64_t),
    .category = 'U',
    .layout = LAYOUT_INT128,
    .read_text = lsn_read_text,
    .read_binary = lsn_read_binary,
    .write_text = lsn_write_text,
    .write_binary = lsn_write_binary,
};

/* pg_node_tree: only a catalog can make one. */

static MUST_USE bool node_tree_read(const char *bytes, size_t length, const Environment *environment,
                                    Arena *arena, Value *value, Error *error) {
    FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "cannot accept a value of type pg_node_tree");
}

const TypeInfo node_tree_type = {
    .name = "pg_node_tree",
    .sql_name = "pg_node_tree",
    .oid = 194,
    .length = -1,
    .category = 'Z',
    .layout = LAYOUT_STRING,
    .read_text = node_tree_read,
    .read_binary = node_tree_read,
    .write_text = text_write,
    .write_binary = text_write,
};

/* void: the result of a function that has none. */

static bool void_read(const char *bytes, size_t length, const Environment *environment, Arena *arena,
                      Value *value, Error *error) {
    *value = value_string(string_view("", 0));
    return true;
}

const TypeInfo void_type = {
    .name = "void",
    .sql_name = "void",
    .oid = 2278,
    .length = 4,
    .category = 'P',
    .lacks_order = true,
    .layout = LAYOUT_STRING,
    .read_text = void_read,
    .read_binary = void_read,
    .write_text = text_write,
    .write_binary = text_write,
};
