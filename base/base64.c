#include "base/base64.h"

#include <openssl/evp.h>

#include "base/error.h"

static size_t base64_length(size_t size) {
    return (size + 2) / 3 * 4;
}

void base64_append(Buffer *output, const void *bytes, size_t length) {
    unsigned char *text = (unsigned char *)buffer_reserve(output, base64_length(length) + 1);
    output->length += (size_t)EVP_EncodeBlock(text, bytes, (int)length);
}

bool base64_read_exactly(const char *text, size_t length, void *bytes, size_t size) {
    TRY(length == base64_length(size));
    Buffer decoded = {0};
    Buffer encoded = {0};
    unsigned char *place = (unsigned char *)buffer_reserve(&decoded, length);
    /* OpenSSL decodes padding as zeros and forgives white space, so encode again and compare. */
    bool is_exact = EVP_DecodeBlock(place, (const unsigned char *)text, (int)length) >= (int)size;
    if (is_exact) {
        memcpy(bytes, place, size);
        base64_append(&encoded, bytes, size);
        is_exact = memcmp(encoded.data, text, length) == 0;
    }
    buffer_free(&decoded);
    buffer_free(&encoded);
    return is_exact;
}

bool base64_read_url(const char *text, size_t length, Buffer *output) {
    size_t size = base64_size(length);
    TRY(size > 0 && strcspn(text, "+/=") >= length);
    Buffer standard = {0};
    for (size_t at = 0; at < round_up(length, 4); at++) {
        int digit = at >= length ? '=' : text[at];
        buffer_append_byte(&standard, (char)(digit == '-' ? '+' : digit == '_' ? '/' : digit));
    }
    bool is_read =
        base64_read_exactly(buffer_string(&standard), standard.length, buffer_reserve(output, size), size);
    output->length += is_read ? size : 0;
    buffer_free(&standard);
    return is_read;
}
