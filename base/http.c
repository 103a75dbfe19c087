#include "base/http.h"

#include <curl/curl.h>

enum {
    STATUS_OK = 200
};

typedef struct Download {
    Buffer *body;
    size_t room;
} Download;

static size_t take_bytes(char *bytes, size_t size, size_t count, void *context) {
    Download *download = context;
    size_t length = size * count;
    if (length > download->room) {
        return 0;
    }
    buffer_append(download->body, bytes, length);
    download->room -= length;
    return length;
}

static MUST_USE bool set_options(CURL *handle, const HttpRequest *request, Download *download) {
    return curl_easy_setopt(handle, CURLOPT_URL, request->url) == CURLE_OK &&
           curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "https") == CURLE_OK &&
           curl_easy_setopt(handle, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2) == CURLE_OK &&
           curl_easy_setopt(handle, CURLOPT_CAINFO, request->authorities) == CURLE_OK &&
           curl_easy_setopt(handle, CURLOPT_CAPATH, NULL) == CURLE_OK &&
           curl_easy_setopt(handle, CURLOPT_TIMEOUT, (long)request->limit_seconds) == CURLE_OK &&
           curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L) == CURLE_OK &&
           curl_easy_setopt(handle, CURLOPT_USERAGENT, "Headgate/" HEADGATE_VERSION) == CURLE_OK &&
           curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_bytes) == CURLE_OK &&
           curl_easy_setopt(handle, CURLOPT_WRITEDATA, download) == CURLE_OK;
}

bool http_get(const HttpRequest *request, Buffer *body, Error *error) {
    Download download = {.body = body, .room = request->limit_bytes};
    CURL *handle = curl_easy_init();
    CURLcode outcome = handle != NULL && set_options(handle, request, &download) ? curl_easy_perform(handle)
                                                                                 : CURLE_FAILED_INIT;
    long status = 0;
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(handle);
    if (outcome != CURLE_OK) {
        FAIL(error, SQLSTATE_CONNECTION_FAILURE, "could not fetch \"%s\": %s", request->url,
             outcome == CURLE_WRITE_ERROR ? "the answer is too long" : curl_easy_strerror(outcome));
    }
    if (status != STATUS_OK) {
        FAIL(error, SQLSTATE_CONNECTION_FAILURE, "could not fetch \"%s\": HTTP status %ld", request->url,
             status);
    }
    return true;
}
