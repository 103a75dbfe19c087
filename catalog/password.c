#include "catalog/password.h"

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
#define CLIENT_KEY "Client Key"
#define SERVER_KEY "Server Key"

enum {
    /* Normalizing takes much memory, and for some texts a time that grows with the square of their length. */
    PASSWORD_LIMIT_BYTES = 8192,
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

bool password_sign(const unsigned char key[SCRAM_KEY_BYTES], const char *text, size_t length,
                   unsigned char signature[SCRAM_KEY_BYTES]) {
    return HMAC(EVP_sha256(), key, SCRAM_KEY_BYTES, (const unsigned char *)text, length, signature, NULL) !=
           NULL;
}

bool password_derive_keys(const char *password, ScramVerifier *verifier, Arena *scratch, Error *error) {
    if (strlen(password) > PASSWORD_LIMIT_BYTES) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "a password can have at most %d bytes",
             PASSWORD_LIMIT_BYTES);
    }
    unsigned char salted_password[SCRAM_KEY_BYTES];
    unsigned char client_key[SCRAM_KEY_BYTES];
    password = normalize(password, scratch);
    if (!PKCS5_PBKDF2_HMAC(password, (int)strlen(password), verifier->salt, (int)verifier->salt_length,
                           verifier->iterations, EVP_sha256(), SCRAM_KEY_BYTES, salted_password) ||
        !password_sign(salted_password, CLIENT_KEY, strlen(CLIENT_KEY), client_key) ||
        SHA256(client_key, SCRAM_KEY_BYTES, verifier->stored_key) == NULL ||
        !password_sign(salted_password, SERVER_KEY, strlen(SERVER_KEY), verifier->server_key)) {
        FAIL(error, SQLSTATE_INTERNAL_ERROR, "could not hash the password");
    }
    return true;
}

bool password_have_same_salt(const ScramVerifier *left, const ScramVerifier *right) {
    return left->iterations == right->iterations && left->salt_length == right->salt_length &&
           memcmp(left->salt, right->salt, left->salt_length) == 0;
}

const char *password_make_verifier(const char *password, Arena *arena, Error *error) {
    ScramVerifier verifier = {.iterations = SCRAM_ITERATIONS, .salt_length = SCRAM_SALT_BYTES};
    random_fill(verifier.salt, verifier.salt_length);
    TRY(password_derive_keys(password, &verifier, arena, error));
    return password_format_verifier(&verifier, arena);
}

const char *password_format_verifier(const ScramVerifier *verifier, Arena *arena) {
    Buffer *text = buffer_create(arena);
    buffer_append_format(text, VERIFIER_PREFIX "%d:", verifier->iterations);
    base64_append(text, verifier->salt, verifier->salt_length);
    buffer_append_byte(text, '$');
    base64_append(text, verifier->stored_key, SCRAM_KEY_BYTES);
    buffer_append_byte(text, ':');
    base64_append(text, verifier->server_key, SCRAM_KEY_BYTES);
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
    TRY(iterations > 0 && iterations <= SCRAM_ITERATION_LIMIT && *after_number == ':');
    verifier->iterations = (int)iterations;
    verifier->salt_length = base64_size(strcspn(after_number + 1, "=$"));
    TRY(verifier->salt_length > 0 && verifier->salt_length <= SCRAM_SALT_LIMIT_BYTES);
    TRY(text = read_field(after_number, ':', verifier->salt, verifier->salt_length));
    TRY(text = read_field(text, '$', verifier->stored_key, SCRAM_KEY_BYTES));
    TRY(text = read_field(text, ':', verifier->server_key, SCRAM_KEY_BYTES));
    return *text == '\0';
}
