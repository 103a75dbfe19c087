/* http.h: fetches small documents over HTTPS, with the server's certificate verified. It follows no
 * redirection. It blocks, so never call it on an event loop. Thread-safe. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef struct HttpRequest {
    const char *url;
    const char *authorities; /* a PEM file of the only ones to trust */
    int limit_seconds;
    size_t limit_bytes;
} HttpRequest;

/* Appends the body of the answer. Any status but 200 is a failure. */
MUST_USE bool http_get(const HttpRequest *request, Buffer *body, Error *error);
