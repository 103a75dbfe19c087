/* tls.h: the server's certificate and key, which are two files in the data folder. The first start
 * makes a key and signs a certificate with it; the user may put others in their place. */
#pragma once

#include <openssl/ssl.h>

#include "base/arena.h"
#include "base/error.h"

#define TLS_CERTIFICATE_FILE "server.crt"
#define TLS_KEY_FILE "server.key"

typedef struct Digest {
    unsigned char bytes[EVP_MAX_MD_SIZE];
    unsigned length;
} Digest;

typedef struct Tls {
    SSL_CTX *context;
    /* The certificate's hash for channel binding (RFC 5929). Empty if its signature names no hash. */
    Digest end_point;
    /* A hash of the private key: known to no client, and the same at every start. */
    Digest secret;
} Tls;

MUST_USE const Tls *tls_open(const char *directory, Arena *owner, Error *error);
