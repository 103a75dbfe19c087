#include "proxy/wire/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <pthread.h>
#include <unistd.h>

#include "base/file.h"
#include "base/lookup.h"
#include "catalog/metastore.h"

enum {
    CERTIFICATE_DAYS = 3650,
    SERIAL_NUMBER_BITS = 127,
};

struct Tls {
    const char *key_path;
    const char *certificate_path;
    pthread_mutex_t lock;
    SSL_CTX *context; /* each channel holds a reference to the one that it was made from */
    _Atomic uint64_t generation;
};

static bool tls_fail(Error *error, const char *action, const char *path) {
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    if (ERR_SYSTEM_ERROR(ERR_peek_error())) {
        reason = strerror(ERR_GET_REASON(ERR_peek_error()));
    }
    ERR_clear_error();
    FAIL(error, SQLSTATE_CONFIG_FILE_ERROR, "could not %s \"%s\": %s", action, path,
         reason == NULL ? "unknown TLS error" : reason);
}

/* Saves what was written to `pem`, if `is_written`, and frees it. */
static bool tls_save(BIO *pem, bool is_written, const char *path, Error *error) {
    char *bytes = NULL;
    long length = is_written ? BIO_get_mem_data(pem, &bytes) : 0;
    bool is_saved =
        is_written ? file_write_private(path, bytes, (size_t)length, error) : tls_fail(error, "make", path);
    BIO_free(pem);
    return is_saved;
}

/* An elliptic curve, because an RSA key can take a second to find. */
static bool tls_make_key(const char *path, Error *error) {
    EVP_PKEY *key = EVP_EC_gen("P-256");
    BIO *pem = BIO_new(BIO_s_mem());
    bool is_written =
        key != NULL && pem != NULL && PEM_write_bio_PrivateKey(pem, key, NULL, NULL, 0, NULL, NULL);
    EVP_PKEY_free(key);
    return tls_save(pem, is_written, path, error);
}

static bool tls_sign_for_localhost(X509 *certificate, EVP_PKEY *key) {
    X509_NAME *name = X509_get_subject_name(certificate);
    BIGNUM *serial = BN_new();
    X509_EXTENSION *hosts =
        X509V3_EXT_conf_nid(NULL, NULL, NID_subject_alt_name, "DNS:localhost,IP:127.0.0.1,IP:::1");
    bool is_signed =
        serial != NULL && hosts != NULL && X509_set_version(certificate, X509_VERSION_3) &&
        BN_rand(serial, SERIAL_NUMBER_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
        BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate)) &&
        X509_time_adj_ex(X509_getm_notBefore(certificate), -1, 0, NULL) &&
        X509_time_adj_ex(X509_getm_notAfter(certificate), CERTIFICATE_DAYS, 0, NULL) &&
        X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const unsigned char *)"Headgate", -1, -1, 0) &&
        X509_set_issuer_name(certificate, name) && X509_add_ext(certificate, hosts, -1) &&
        X509_set_pubkey(certificate, key) && X509_sign(certificate, key, EVP_sha256());
    X509_EXTENSION_free(hosts);
    BN_free(serial);
    return is_signed;
}

static bool tls_make_certificate(EVP_PKEY *key, const char *path, Error *error) {
    X509 *certificate = X509_new();
    BIO *pem = BIO_new(BIO_s_mem());
    bool is_written = certificate != NULL && pem != NULL && tls_sign_for_localhost(certificate, key) &&
                      PEM_write_bio_X509(pem, certificate);
    X509_free(certificate);
    return tls_save(pem, is_written, path, error);
}

static bool tls_load(SSL_CTX *context, const char *key_path, const char *certificate_path,
                     bool makes_certificate, Error *error) {
    if (makes_certificate) {
        bool has_key;
        TRY(lookup_exists(AT_FDCWD, key_path, &has_key, error) && (has_key || tls_make_key(key_path, error)));
    }
    /* An empty passphrase, or OpenSSL would ask the terminal for an encrypted key's. */
    SSL_CTX_set_default_passwd_cb_userdata(context, "");
    if (!SSL_CTX_use_PrivateKey_file(context, key_path, SSL_FILETYPE_PEM)) {
        return tls_fail(error, "load private key file", key_path);
    }
    if (makes_certificate) {
        TRY(tls_make_certificate(SSL_CTX_get0_privatekey(context), certificate_path, error));
    }
    if (!SSL_CTX_use_certificate_chain_file(context, certificate_path)) {
        return tls_fail(error, "load server certificate file", certificate_path);
    }
    if (!SSL_CTX_check_private_key(context)) {
        ERR_clear_error();
        FAIL(error, SQLSTATE_CONFIG_FILE_ERROR, "private key \"%s\" does not belong to certificate \"%s\"",
             key_path, certificate_path);
    }
    return true;
}

Digest tls_hash_end_point(const SSL *channel) {
    X509 *certificate = SSL_get_certificate(channel);
    Digest digest = {0};
    int hash = NID_undef;
    X509_get_signature_info(certificate, &hash, NULL, NULL, NULL);
    const EVP_MD *method = hash == NID_md5 || hash == NID_sha1 ? EVP_sha256() : EVP_get_digestbynid(hash);
    if (method != NULL) {
        X509_digest(certificate, method, digest.bytes, &digest.length);
    }
    return digest;
}

static void tls_configure(SSL_CTX *context) {
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    /* For TLS 1.2. Only those with forward secrecy, and few, since each connection has a copy of the list. */
    SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
    SSL_CTX_set_options(context,
                        SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET | SSL_OP_CIPHER_SERVER_PREFERENCE);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_read_ahead(context, 1);
}

static bool tls_replace_context(Tls *tls, bool makes_certificate, Error *error) {
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    if (context == NULL) {
        FAIL(error, SQLSTATE_SYSTEM_ERROR, "could not set up TLS");
    }
    tls_configure(context);
    if (!tls_load(context, tls->key_path, tls->certificate_path, makes_certificate, error)) {
        SSL_CTX_free(context);
        return false;
    }
    pthread_mutex_lock(&tls->lock);
    SSL_CTX *replaced = tls->context;
    tls->context = context;
    tls->generation++;
    pthread_mutex_unlock(&tls->lock);
    SSL_CTX_free(replaced);
    return true;
}

static void tls_close(void *tls) {
    SSL_CTX_free(((Tls *)tls)->context);
}

Tls *tls_open(const char *directory, Arena *owner, Error *error) {
    Tls *tls = NEW(owner, Tls);
    *tls = (Tls){.key_path = arena_format(owner, "%s/%s", directory, TLS_KEY_FILE),
                 .certificate_path = arena_format(owner, "%s/%s", directory, TLS_CERTIFICATE_FILE),
                 .lock = PTHREAD_MUTEX_INITIALIZER};
    arena_add_cleanup(owner, tls_close, tls);
    bool has_certificate;
    TRY(lookup_exists(AT_FDCWD, tls->certificate_path, &has_certificate, error));
    TRY(tls_replace_context(tls, !has_certificate, error));
    return tls;
}

bool tls_reload(Tls *tls, Error *error) {
    return tls_replace_context(tls, false, error);
}

uint64_t tls_generation(const Tls *tls) {
    return tls->generation;
}

/* Moves what was written to `pem`. */
static bool tls_drain(BIO *pem, Buffer *output) {
    char *bytes = NULL;
    long length = BIO_get_mem_data(pem, &bytes);
    buffer_append(output, bytes, (size_t)length);
    return BIO_reset(pem) == 1;
}

static bool tls_write_context(SSL_CTX *context, BIO *pem, Buffer *key, Buffer *chain) {
    STACK_OF(X509) *issuers = NULL;
    TRY(PEM_write_bio_PrivateKey(pem, SSL_CTX_get0_privatekey(context), NULL, NULL, 0, NULL, NULL) &&
        tls_drain(pem, key) && PEM_write_bio_X509(pem, SSL_CTX_get0_certificate(context)) &&
        SSL_CTX_get0_chain_certs(context, &issuers));
    for (int index = 0; index < sk_X509_num(issuers); index++) {
        TRY(PEM_write_bio_X509(pem, sk_X509_value(issuers, index)));
    }
    return tls_drain(pem, chain);
}

bool tls_export(Tls *tls, Buffer *key, Buffer *chain) {
    BIO *pem = BIO_new(BIO_s_mem());
    pthread_mutex_lock(&tls->lock);
    bool is_written = pem != NULL && tls_write_context(tls->context, pem, key, chain);
    pthread_mutex_unlock(&tls->lock);
    BIO_free(pem);
    return is_written;
}

SSL *tls_create_channel(Tls *tls) {
    pthread_mutex_lock(&tls->lock);
    SSL *channel = SSL_new(tls->context);
    pthread_mutex_unlock(&tls->lock);
    return channel;
}
