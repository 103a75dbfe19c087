#include "catalog/password.h"

#include <limits.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <unicode/usprep.h>
#include <unicode/ustring.h>

#include "base/base64.h"
#include "base/random.h"
#include "base/utf8.h"

#define VERIFIER_PREFIX "SCRAM-SHA-256$"

enum {
    /* Normalization turns one character into at most this many. */
    EXPANSION_LIMIT = 18,
    UTF8_BYTES_PER_UNIT = 3,
};

/* SASLprep (RFC 4013), as clients apply it: a password that it rejects is used as it is. */
static const char *normalize(const char *password, Arena *arena) {
    size_t length = strlen(password);
    if (utf8_is_ascii(password, length)) {
        return password;
    }
    int32_t capacity = (int32_t)length * EXPANSION_LIMIT + 1;
    UChar *given = NEW_ARRAY(arena, UChar, (size_t)capacity);
    UChar *prepared = NEW_ARRAY(arena, UChar, (size_t)capacity);
    char *result = arena_alloc(arena, (size_t)capacity * UTF8_BYTES_PER_UNIT);

    /* Each of ICU's calls does nothing once `status` holds a failure. */
    UErrorCode status = U_ZERO_ERROR;
    UStringPrepProfile *profile = usprep_openByType(USPREP_RFC4013_SASLPREP, &status);
    u_strFromUTF8(given, capacity, NULL, password, -1, &status);
    usprep_prepare(profile, given, -1, prepared, capacity, USPREP_DEFAULT, NULL, &status);
    u_strToUTF8(result, capacity * UTF8_BYTES_PER_UNIT, NULL, prepared, -1, &status);
    usprep_close(profile);
    return U_SUCCESS(status) && result[0] != '\0' ? result : password;
}

static MUST_USE bool derive_key(const unsigned char *salted_password, const char *purpose,
                                unsigned char key[SCRAM_KEY_BYTES]) {
    return HMAC(EVP_sha256(), salted_password, SCRAM_KEY_BYTES, (const unsigned char *)purpose,
                strlen(purpose), key, NULL) != NULL;
}

static MUST_USE bool derive_keys(const char *password, ScramVerifier *verifier) {
    unsigned char salted_password[SCRAM_KEY_BYTES];
    unsigned char client_key[SCRAM_KEY_BYTES];
    return PKCS5_PBKDF2_HMAC(password, (int)strlen(password), verifier->salt, SCRAM_SALT_BYTES,
                             verifier->iterations, EVP_sha256(), SCRAM_KEY_BYTES, salted_password) &&
           derive_key(salted_password, "Client Key", client_key) &&
           SHA256(client_key, SCRAM_KEY_BYTES, verifier->stored_key) != NULL &&
           derive_key(salted_password, "Server Key", verifier->server_key);
}

const char *password_make_verifier(const char *password, Arena *arena, Error *error) {
    ScramVerifier verifier = {.iterations = SCRAM_ITERATIONS};
    random_fill(verifier.salt, SCRAM_SALT_BYTES);
    if (!derive_keys(normalize(password, arena), &verifier)) {
        FAIL(error, SQLSTATE_INTERNAL_ERROR, "could not hash the password");
    }
    Buffer *text = buffer_create(arena);
    buffer_append_format(text, VERIFIER_PREFIX "%d:", verifier.iterations);
    base64_append(text, verifier.salt, SCRAM_SALT_BYTES);
    buffer_append_byte(text, '$');
    base64_append(text, verifier.stored_key, SCRAM_KEY_BYTES);
    buffer_append_byte(text, ':');
    base64_append(text, verifier.server_key, SCRAM_KEY_BYTES);
    return buffer_string(text);
}

/* Reads `separator` and then a field in base64. Gives what follows, or NULL. */
static const char *read_field(const char *text, char separator, void *bytes, size_t size) {
    TRY(*text++ == separator);
    size_t length = strcspn(text, "$:");
    TRY(base64_read_exactly(text, length, bytes, size));
    return text + length;
}

bool password_read_verifier(const char *text, ScramVerifier *verifier) {
    TRY(strncmp(text, VERIFIER_PREFIX, strlen(VERIFIER_PREFIX)) == 0);
    char *after_number;
    long iterations = strtol(text + strlen(VERIFIER_PREFIX), &after_number, 10);
    TRY(iterations > 0 && iterations <= INT_MAX);
    verifier->iterations = (int)iterations;
    TRY(text = read_field(after_number, ':', verifier->salt, SCRAM_SALT_BYTES));
    TRY(text = read_field(text, '$', verifier->stored_key, SCRAM_KEY_BYTES));
    TRY(text = read_field(text, ':', verifier->server_key, SCRAM_KEY_BYTES));
    return *text == '\0';
}
