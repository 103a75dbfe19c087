#include "engine/types/inet.h"

#include <arpa/inet.h>
#include <limits.h>

#include "engine/types/builtin.h"
#include "engine/types/digits.h"

/* The binary form is a family, the prefix, whether it is a cidr, the size and then the address. */
enum {
    BINARY_HEADER_BYTES = 4,
    FAMILY_VERSION4 = 2,
    FAMILY_VERSION6 = 3,
};

Inet inet_unpack(const StringView *string) {
    const char *bytes = string_data(string);
    Inet inet = {.prefix_bits = (uint8_t)bytes[0], .size = string->length - 1};
    memcpy(inet.address, bytes + 1, inet.size);
    return inet;
}

StringView inet_pack(const Inet *inet, Arena *arena) {
    char bytes[1 + INET_VERSION6_BYTES] = {(char)inet->prefix_bits};
    memcpy(bytes + 1, inet->address, inet->size);
    return string_view_copy(arena, bytes, 1 + inet->size);
}

Inet inet_keep_bits(Inet inet, unsigned bits) {
    for (size_t at = bits / CHAR_BIT; at < inet.size; at++) {
        inet.address[at] &= at == bits / CHAR_BIT ? (uint8_t)(0xFF00 >> bits % CHAR_BIT) : 0;
    }
    return inet;
}

static int address_family(const Inet *inet) {
    return inet->size == INET_VERSION4_BYTES ? AF_INET : AF_INET6;
}

void inet_write_address(const Inet *inet, Buffer *output) {
    char text[INET6_ADDRSTRLEN];
    buffer_append_string(output, inet_ntop(address_family(inet), inet->address, text, sizeof text));
}

/* Moves past a decimal number that is at most `maximum`. */
static bool take_number(const char **text, unsigned maximum, uint8_t *result) {
    unsigned number = 0;
    TRY(digit_is_decimal(**text));
    for (; digit_is_decimal(**text); ++*text) {
        number = number * 10 + (unsigned)(**text - '0');
        TRY(number <= maximum);
    }
    *result = (uint8_t)number;
    return true;
}

/* Bytes after the prefix may be left out, as in "10.1/16". */
static bool read_version4(const char *text, Inet *inet) {
    size_t count = 0;
    while (*text != '\0') {
        TRY(count < inet->size && take_number(&text, UINT8_MAX, &inet->address[count++]));
        TRY(*text == '\0' || *text++ == '.');
    }
    return count > 0 && count >= inet->prefix_bits / CHAR_BIT;
}

static bool read_inet(char *text, Inet *inet) {
    inet->size = strchr(text, ':') != NULL ? INET_VERSION6_BYTES : INET_VERSION4_BYTES;
    inet->prefix_bits = (uint8_t)(inet->size * CHAR_BIT);
    char *slash = strchr(text, '/');
    if (slash != NULL) {
        const char *prefix = slash + 1;
        TRY(take_number(&prefix, inet->prefix_bits, &inet->prefix_bits) && *prefix == '\0');
        *slash = '\0';
    }
    return inet->size == INET_VERSION4_BYTES ? read_version4(text, inet)
                                             : inet_pton(AF_INET6, text, inet->address) == 1;
}

static MUST_USE bool inet_read_text(const char *text, size_t length, const Environment *environment,
                                    Arena *arena, Value *value, Error *error) {
    Inet inet = {0};
    if (!read_inet(arena_copy_text(arena, text, length), &inet)) {
        return reader_reject(TYPE_INET, text, length, error);
    }
    *value = value_string(inet_pack(&inet, arena));
    return true;
}

static void inet_write_text(const Value *value, const Environment *environment, Buffer *output) {
    Inet inet = inet_unpack(&value->string);
    inet_write_address(&inet, output);
    if (inet.prefix_bits != inet.size * CHAR_BIT) {
        buffer_append_format(output, "/%u", inet.prefix_bits);
    }
}

static MUST_USE bool inet_read_binary(const char *bytes, size_t length, const Environment *environment,
                                      Arena *arena, Value *value, Error *error) {
    TRY(reader_check_length(LESSER(length, BINARY_HEADER_BYTES), BINARY_HEADER_BYTES, error));
    Inet inet = {.prefix_bits = (uint8_t)bytes[1],
                 .size = bytes[0] == FAMILY_VERSION4 ? INET_VERSION4_BYTES : INET_VERSION6_BYTES};
    const char *invalid = bytes[0] != FAMILY_VERSION4 && bytes[0] != FAMILY_VERSION6 ? "address family"
                          : inet.prefix_bits > inet.size * CHAR_BIT                  ? "bits"
                          : (size_t)bytes[3] != inet.size                            ? "length"
                                                                                     : NULL;
    if (invalid != NULL) {
        FAIL(error, SQLSTATE_INVALID_BINARY_REPRESENTATION, "invalid %s in external \"inet\" value", invalid);
    }
    TRY(reader_check_length(length, BINARY_HEADER_BYTES + inet.size, error));
    memcpy(inet.address, bytes + BINARY_HEADER_BYTES, inet.size);
    *value = value_string(inet_pack(&inet, arena));
    return true;
}

static void inet_write_binary(const Value *value, const Environment *environment, Buffer *output) {
    Inet inet = inet_unpack(&value->string);
    const uint8_t header[BINARY_HEADER_BYTES] = {inet.size == INET_VERSION4_BYTES ? FAMILY_VERSION4
                                                                                  : FAMILY_VERSION6,
                                                 inet.prefix_bits, false, (uint8_t)inet.size};
    buffer_append(output, header, sizeof header);
    buffer_append(output, inet.address, inet.size);
}

/* By version, then by network, with one before those inside it, and last by host. */
static Value inet_key(const Value *value, Arena *arena) {
    Inet inet = inet_unpack(&value->string);
    Inet network = inet_keep_bits(inet, inet.prefix_bits);
    char key[2 * (1 + INET_VERSION6_BYTES)] = {(char)inet.size};
    char *end = mempcpy(key + 1, network.address, inet.size);
    end = mempcpy(end, string_data(&value->string), value->string.length);
    return value_string(string_view_copy(arena, key, (size_t)(end - key)));
}

const TypeInfo inet_type = {
    .name = "inet",
    .sql_name = "inet",
    .oid = 869,
    .length = -1,
    .category = 'I',
    .is_preferred = true,
    .layout = LAYOUT_STRING,
    .read_text = inet_read_text,
    .read_binary = inet_read_binary,
    .write_text = inet_write_text,
    .write_binary = inet_write_binary,
    .key = inet_key,
    .key_layout = LAYOUT_STRING,
};
