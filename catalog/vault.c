#include "catalog/vault.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/random.h"

enum {
    KEY_BYTES = 32,
    KEY_DIGITS = 2 * KEY_BYTES,
    NONCE_BYTES = 12,
    TAG_BYTES = 16,
};

struct Vault {
    const char *key_path;
    bool has_key;
    unsigned char key[KEY_BYTES];
};

static void erase_key(void *resource) {
    Vault *vault = resource;
    OPENSSL_cleanse(vault->key, sizeof vault->key);
}

static MUST_USE bool set_key(Vault *vault, const char *text, Error *error) {
    size_t length = 0;
    if (!OPENSSL_hexstr2buf_ex(vault->key, KEY_BYTES, &length, text, '\0') || length != KEY_BYTES) {
        FAIL(error, SQLSTATE_CONFIG_FILE_ERROR, "the secret key must be %d hexadecimal digits", KEY_DIGITS);
    }
    vault->has_key = true;
    return true;
}

static MUST_USE bool read_key_file(Vault *vault, Error *error) {
    int descriptor = open(vault->key_path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 && errno == ENOENT) {
        return true;
    }
    char text[KEY_DIGITS + 2] = {0};
    bool is_read = descriptor >= 0 && read(descriptor, text, sizeof text - 1) >= 0;
    if (!is_read) {
        error_set_from_errno(error, "could not read file \"%s\"", vault->key_path);
    }
    if (descriptor >= 0) {
        close(descriptor);
    }
    TRY(is_read);
    text[strcspn(text, "\r\n")] = '\0';
    if (!set_key(vault, text, error)) {
        error_add_prefix(error, "file \"%s\"", vault->key_path);
        return false;
    }
    return true;
}

static MUST_USE bool create_key_file(Vault *vault, Error *error) {
    char text[KEY_DIGITS + 1];
    random_fill(vault->key, KEY_BYTES);
    OPENSSL_buf2hexstr_ex(text, sizeof text, NULL, vault->key, KEY_BYTES, '\0');
    text[KEY_DIGITS] = '\n';
    vault->has_key = file_write_private(vault->key_path, text, sizeof text, error);
    return vault->has_key;
}

Vault *vault_open(const char *key_text, const char *key_path, Arena *owner, Error *error) {
    Vault *vault = NEW(owner, Vault);
    vault->key_path = arena_copy_string(owner, key_path);
    arena_add_cleanup(owner, erase_key, vault);
    TRY(key_text != NULL ? set_key(vault, key_text, error) : read_key_file(vault, error));
    return vault;
}

static void free_cipher(void *cipher) {
    EVP_CIPHER_CTX_free(cipher);
}

/* NULL if OpenSSL fails. */
static EVP_CIPHER_CTX *start_cipher(const Vault *vault, const unsigned char *nonce, const char *label,
                                    bool encrypts, Arena *arena) {
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    TRY(cipher);
    arena_add_cleanup(arena, free_cipher, cipher);
    int ignored;
    TRY(EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), NULL, vault->key, nonce, encrypts));
    TRY(EVP_CipherUpdate(cipher, NULL, &ignored, (const unsigned char *)label, (int)strlen(label)));
    return cipher;
}

static MUST_USE bool run_cipher(EVP_CIPHER_CTX *cipher, const void *input, size_t length,
                                unsigned char *output) {
    int written;
    return EVP_CipherUpdate(cipher, output, &written, input, (int)length) &&
           EVP_CipherFinal_ex(cipher, output + written, &written);
}

bool vault_seal(Vault *vault, const char *label, const char *secret, Arena *arena, Sealed *sealed,
                Error *error) {
    TRY(vault->has_key || create_key_file(vault, error));
    size_t length = strlen(secret);
    unsigned char *bytes = arena_alloc(arena, NONCE_BYTES + length + TAG_BYTES);
    random_fill(bytes, NONCE_BYTES);
    EVP_CIPHER_CTX *cipher = start_cipher(vault, bytes, label, true, arena);
    if (cipher == NULL || !run_cipher(cipher, secret, length, bytes + NONCE_BYTES) ||
        EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG, TAG_BYTES, bytes + NONCE_BYTES + length) <= 0) {
        FAIL(error, SQLSTATE_INTERNAL_ERROR, "could not encrypt a secret");
    }
    *sealed = (Sealed){bytes, NONCE_BYTES + length + TAG_BYTES};
    return true;
}

static const char *decrypt(const Vault *vault, const char *label, Sealed sealed, Arena *arena) {
    TRY(sealed.length >= NONCE_BYTES + TAG_BYTES);
    size_t length = sealed.length - NONCE_BYTES - TAG_BYTES;
    void *tag = arena_copy(arena, sealed.bytes + NONCE_BYTES + length, TAG_BYTES);
    unsigned char *secret = arena_alloc(arena, length + 1);
    EVP_CIPHER_CTX *cipher = start_cipher(vault, sealed.bytes, label, false, arena);
    TRY(cipher != NULL && EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, TAG_BYTES, tag) > 0);
    TRY(run_cipher(cipher, sealed.bytes + NONCE_BYTES, length, secret));
    return (const char *)secret;
}

const char *vault_unseal(const Vault *vault, const char *label, Sealed sealed, Arena *arena, Error *error) {
    const char *secret = vault->has_key ? decrypt(vault, label, sealed, arena) : NULL;
    if (secret == NULL) {
        error_set(error, SQLSTATE_CONFIG_FILE_ERROR, "could not decrypt the metastore's secrets: %s",
                  vault->has_key ? "the key does not fit" : "the key is missing");
        error_set_hint(error, "Put the key that they were saved with in HEADGATE_SECRET_KEY or in \"%s\".",
                       vault->key_path);
    }
    return secret;
}
