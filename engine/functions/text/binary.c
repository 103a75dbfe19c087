/* binary.c: the bits and bytes of a bytea, and hashes of it. */
#include <openssl/evp.h>

#include "engine/functions/kernel.h"
#include "engine/types/digits.h"

static MUST_USE bool check_index(int64_t index, int64_t count, Error *error) {
    if (index < 0 || index >= count) {
        FAIL(error, SQLSTATE_ARRAY_SUBSCRIPT_ERROR, "index %lld out of valid range, 0..%lld",
             (long long)index, (long long)count - 1);
    }
    return true;
}

static MUST_USE bool get_byte(const Call *call, StringView bytes, int64_t index, int32_t *byte,
                              Error *error) {
    TRY(check_index(index, bytes.length, error));
    *byte = (uint8_t)string_data(&bytes)[index];
    return true;
}
DEFINE_BINARY_KERNEL(get_byte_kernel, get_byte, StringView, int64_t, int32_t)

/* Bits count from the lowest of the first byte. */
static MUST_USE bool get_bit(const Call *call, StringView bytes, int64_t index, int32_t *bit, Error *error) {
    TRY(check_index(index, 8 * (int64_t)bytes.length, error));
    *bit = (uint8_t)string_data(&bytes)[index / 8] >> (index % 8) & 1;
    return true;
}
DEFINE_BINARY_KERNEL(get_bit_kernel, get_bit, StringView, int64_t, int32_t)

static MUST_USE bool set_byte(const Call *call, StringView bytes, int64_t index, int32_t byte,
                              StringView *result, Error *error) {
    TRY(check_index(index, bytes.length, error));
    char *copy = kernel_allocate_string(call, bytes.length, error);
    TRY(copy);
    memcpy(copy, string_data(&bytes), bytes.length);
    copy[index] = (char)byte;
    *result = string_view_padded(copy, bytes.length);
    return true;
}
DEFINE_TERNARY_KERNEL(set_byte_kernel, set_byte, StringView, int64_t, int32_t, StringView)

static MUST_USE bool set_bit(const Call *call, StringView bytes, int64_t index, int32_t bit,
                             StringView *result, Error *error) {
    TRY(check_index(index, 8 * (int64_t)bytes.length, error));
    if (bit != 0 && bit != 1) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "new bit must be 0 or 1");
    }
    int32_t others = (uint8_t)string_data(&bytes)[index / 8] & ~(1 << (index % 8));
    return set_byte(call, bytes, index / 8, others | bit << (index % 8), result, error);
}
DEFINE_TERNARY_KERNEL(set_bit_kernel, set_bit, StringView, int64_t, int32_t, StringView)

static bool count_set_bits(const Call *call, StringView bytes, int64_t *count, Error *error) {
    *count = 0;
    for (size_t at = 0; at < bytes.length; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, string_data(&bytes) + at, LESSER(sizeof word, bytes.length - at));
        *count += __builtin_popcountll(word);
    }
    return true;
}
DEFINE_UNARY_KERNEL(count_set_bits_kernel, count_set_bits, StringView, int64_t)

typedef struct Hasher {
    EVP_MD *algorithm;
    EVP_MD_CTX *context;
} Hasher;

static void free_hasher(void *resource) {
    Hasher *hasher = resource;
    EVP_MD_CTX_free(hasher->context);
    EVP_MD_free(hasher->algorithm);
}

/* OpenSSL knows each algorithm by the name of its function. A result of type text is in hexadecimal. */
static MUST_USE bool hash(const Call *call, StringView bytes, StringView *result, Error *error) {
    Hasher *hasher = *call->state;
    if (hasher == NULL) {
        hasher = *call->state = NEW(call->state_arena, Hasher);
        *hasher = (Hasher){EVP_MD_fetch(NULL, call->function->name, NULL), EVP_MD_CTX_new()};
        arena_add_cleanup(call->state_arena, free_hasher, hasher);
    }
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned length = 0;
    if (hasher->context == NULL || EVP_DigestInit_ex2(hasher->context, hasher->algorithm, NULL) != 1 ||
        EVP_DigestUpdate(hasher->context, string_data(&bytes), bytes.length) != 1 ||
        EVP_DigestFinal_ex(hasher->context, digest, &length) != 1) {
        FAIL(error, SQLSTATE_INTERNAL_ERROR, "could not compute %s hash", call->function->name);
    }
    if (call->result_type.id == TYPE_BYTEA) {
        return kernel_copy_string(call, (const char *)digest, length, result, error);
    }
    char text[2 * EVP_MAX_MD_SIZE];
    digits_write_hex(digest, length, text);
    return kernel_copy_string(call, text, 2 * (size_t)length, result, error);
}
DEFINE_UNARY_KERNEL(hash_kernel, hash, StringView, StringView)

static const Function functions[] = {
    FUNCTION("get_byte", TYPE_INTEGER, get_byte_kernel, TYPE_BYTEA, TYPE_INTEGER),
    FUNCTION("get_bit", TYPE_INTEGER, get_bit_kernel, TYPE_BYTEA, TYPE_BIGINT),
    FUNCTION("set_byte", TYPE_BYTEA, set_byte_kernel, TYPE_BYTEA, TYPE_INTEGER, TYPE_INTEGER),
    FUNCTION("set_bit", TYPE_BYTEA, set_bit_kernel, TYPE_BYTEA, TYPE_BIGINT, TYPE_INTEGER),
    INFALLIBLE_FUNCTION("bit_count", TYPE_BIGINT, count_set_bits_kernel, TYPE_BYTEA),
    INFALLIBLE_FUNCTION("md5", TYPE_TEXT, hash_kernel, TYPE_TEXT),
    INFALLIBLE_FUNCTION("md5", TYPE_TEXT, hash_kernel, TYPE_BYTEA),
    INFALLIBLE_FUNCTION("sha224", TYPE_BYTEA, hash_kernel, TYPE_BYTEA),
    INFALLIBLE_FUNCTION("sha256", TYPE_BYTEA, hash_kernel, TYPE_BYTEA),
    INFALLIBLE_FUNCTION("sha384", TYPE_BYTEA, hash_kernel, TYPE_BYTEA),
    INFALLIBLE_FUNCTION("sha512", TYPE_BYTEA, hash_kernel, TYPE_BYTEA),
};

const FunctionTable binary_functions = FUNCTION_TABLE(functions);
