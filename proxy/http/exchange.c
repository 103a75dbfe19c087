/* A request's way, in which a job is work on a planning thread:
 *
 *   head ─┬─ with a small body ─────────────────────▶ body ─▶ job: log in, handle ─▶ send
 *         └─ with a large one ─▶ job: log in ─┬─────▶ body ─▶ job: handle ─────────▶ send
 *                                             └─ refused ─▶ send, and close
 *
 * A small body is read even when the request has been refused, so that the connection can stay open. */
#include <stdlib.h>
#include <strings.h>

#include "base/arena_meter.h"
#include "base/document.h"
#include "base/json_memory.h"
#include "base/utf8.h"
#include "proxy/http/state.h"
#include "proxy/session/registry.h"

#define SMALL_BODY_BYTES (16 * KIBIBYTE)
#define BODY_LIMIT_BYTES (32 * MEBIBYTE)

enum {
    BODY_VALUE_LIMIT = 500000, /* a value takes far more room once it is parsed */
    CALL_LIMIT = 4096,
    HOST_LIMIT_BYTES = 260,
};

/* The head. */

static const char *find_header(const Client *client, const char *name) {
    return MHD_lookup_connection_value(client->connection, MHD_HEADER_KIND, name);
}

/* NULL unless it is text. */
static const char *decode(const char *escaped, size_t length, Arena *arena) {
    char *text = arena_copy_text(arena, escaped, length);
    return utf8_is_text(text, MHD_http_unescape(text)) ? text : NULL;
}

static bool split_path(const char *path, Arena *arena, StringList *segments) {
    while (*path == '/' && path[1] != '\0') {
        size_t length = strcspn(++path, "/");
        const char *segment = decode(path, length, arena);
        TRY(segment);
        ARRAY_PUSH(arena, segments, segment);
        path += length;
    }
    return true;
}

static enum MHD_Result add_argument(void *context, enum MHD_ValueKind kind, const char *key,
                                    const char *value) {
    ApiCall *call = context;
    Option argument = {decode(key, strlen(key), call->arena),
                       value == NULL ? "" : decode(value, strlen(value), call->arena)};
    if (argument.key != NULL && argument.value != NULL) {
        ARRAY_PUSH(call->arena, &call->arguments, argument);
    }
    return MHD_YES;
}

static bool read_arguments(Exchange *exchange) {
    int count = MHD_get_connection_values(exchange->client->connection, MHD_GET_ARGUMENT_KIND, add_argument,
                                          &exchange->call);
    return (size_t)count == exchange->call.arguments.count;
}

/* A proxy on this machine may have taken the TLS off. */
static const char *find_origin(const Client *client, Arena *arena) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:[]";
    const char *forwarded = find_header(client, "X-Forwarded-Proto");
    bool is_secure = client->peer.ends.is_encrypted || (forwarded != NULL && strcmp(forwarded, "https") == 0);
    const char *host = find_header(client, MHD_HTTP_HEADER_HOST);
    if (host == NULL || *host == '\0' || host[strspn(host, allowed)] != '\0' ||
        strlen(host) > HOST_LIMIT_BYTES) {
        Endpoint own = client->peer.ends.server;
        host = arena_format(arena, strchr(own.host, ':') != NULL ? "[%s]:%u" : "%s:%u", own.host, own.port);
    }
    return arena_format(arena, "%s://%s", is_secure ? "https" : "http", host);
}

static Exchange *exchange_create(Client *client) {
    Arena *arena = arena_create();
    Exchange *exchange = NEW(arena, Exchange);
    const char *agent = find_header(client, MHD_HTTP_HEADER_USER_AGENT);
    exchange->client = client;
    exchange->tally = &client->http->unrouted;
    exchange->authorization = find_header(client, MHD_HTTP_HEADER_AUTHORIZATION);
    exchange->body = block_create(arena);
    exchange->call = (ApiCall){.arena = arena,
                               .server = client->http->server,
                               .peer = client->peer.ends,
                               .sql_port = client->peer.sql_port,
                               .origin = find_origin(client, arena),
                               .agent = agent != NULL && utf8_is_valid(agent, strlen(agent)) ? agent : ""};
    client->exchange = exchange;
    return exchange;
}

static void exchange_route(Exchange *exchange, const char *method, const char *path) {
    StringList segments = {0};
    bool is_path_known = false;
    if (!split_path(path, exchange->call.arena, &segments) || !read_arguments(exchange)) {
        exchange_refuse_as(exchange, HTTP_BAD_REQUEST, "BAD_REQUEST", "the URL is not text in UTF-8");
    } else if (routes_find(exchange, strcmp(method, "HEAD") == 0 ? "GET" : method, segments,
                           &is_path_known)) {
        return;
    } else if (is_path_known) {
        exchange_refuse_as(exchange, HTTP_METHOD_NOT_ALLOWED, "BAD_REQUEST",
                           "this path does not take that method");
    } else {
        exchange_refuse_as(exchange, HTTP_NOT_FOUND, "ENDPOINT_NOT_FOUND", "there is no API at this path");
    }
}

/* The body. */

static bool exchange_check_size(Exchange *exchange, size_t length) {
    size_t limit = exchange->route->is_public ? SMALL_BODY_BYTES : BODY_LIMIT_BYTES;
    if (length > limit) {
        exchange_refuse_as(
            exchange, HTTP_CONTENT_TOO_LARGE, "BAD_REQUEST",
            arena_format(exchange->call.arena, "the request's body is larger than %zu bytes", limit));
    }
    return length <= limit;
}

static void exchange_take_body(Exchange *exchange, const char *bytes, size_t length) {
    size_t total = exchange->body_length + length;
    if (exchange->response != NULL || !exchange_check_size(exchange, total)) {
        return;
    }
    Error error;
    Block *body = exchange->body;
    if (total > body->capacity &&
        !block_reserve(body, exchange->call.server->budget, GREATER(total, 2 * body->capacity),
                       exchange->body_length, &error)) {
        exchange_refuse(exchange, &error);
        return;
    }
    memcpy((char *)body->data + exchange->body_length, bytes, length);
    exchange->body_length = total;
}

static MUST_USE bool exchange_parse_body(Exchange *exchange, Error *error) {
    static const JsonNode empty = {.text = "{}", .length = 2, .span = 1, .kind = JSON_OBJECT};
    Buffer text = {.data = exchange->body->data, .length = exchange->body_length};
    if (text.length > BODY_VALUE_LIMIT && json_count_values(text.data, text.length) > BODY_VALUE_LIMIT) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "the request's body has more than %d values",
             BODY_VALUE_LIMIT);
    }
    /* For the parsed body, and for the strings that a route takes from it. */
    arena_meter(exchange->call.arena, exchange->call.server->budget);
    TRY(arena_reserve(exchange->call.arena, 2 * text.length, error));
    exchange->call.body = text.length == 0 ? &empty : document_parse(&text, exchange->call.arena);
    if (exchange->call.body == NULL) {
        error_set(error, SQLSTATE_PROTOCOL_VIOLATION, "the request's body is not a JSON object");
        error_set_hint(error, "It must be in UTF-8, and its strings cannot hold \\u0000.");
        return false;
    }
    return true;
}

/* Jobs. */

bool exchange_leave_lobby(Exchange *exchange, Error *error) {
    HttpServer *http = exchange->client->http;
    if (exchange->is_counted) {
        return true;
    }
    exchange->is_counted = true;
    if (++http->call_count > CALL_LIMIT) {
        FAIL(error, SQLSTATE_TOO_MANY_CONNECTIONS, "more than %d HTTP requests are under way", CALL_LIMIT);
    }
    lobby_leave(http->lobby, &exchange->client->place);
    return true;
}

static void exchange_log_in(Exchange *exchange) {
    Error error;
    exchange->is_admitted = exchange_admit(exchange, &error);
    if (!exchange->is_admitted) {
        exchange_refuse(exchange, &error);
    }
}

static void exchange_vet(void *context) {
    Exchange *exchange = context;
    exchange_log_in(exchange);
    client_give_back(exchange->client, exchange->delay_end);
}

/* The call has been counted by now, so a drain either waits for it or is seen here. */
static MUST_USE bool exchange_check_drain(const Exchange *exchange, Error *error) {
    if (!exchange->route->outlasts_drain && registry_is_draining(exchange->call.server->registry)) {
        *error = api_server_is_stopping;
        return false;
    }
    return true;
}

static void exchange_handle(void *context) {
    Exchange *exchange = context;
    if (!exchange->is_admitted) {
        exchange_log_in(exchange);
        if (!exchange->is_admitted || exchange->delay_end != 0) {
            client_give_back(exchange->client, exchange->delay_end);
            return;
        }
    }
    Error error;
    if (!cancel_check(exchange->client->http->stopping, &error) ||
        !(exchange->route->is_public || exchange_leave_lobby(exchange, &error)) ||
        !exchange_check_drain(exchange, &error) || !exchange_parse_body(exchange, &error) ||
        !exchange->route->handle(&exchange->call, &error)) {
        api_fail(&exchange->call, &error);
    }
}

/* The daemon's calls. */

static enum MHD_Result exchange_send(Exchange *exchange) {
    exchange->tally->by_class[exchange->status / 100]++;
    if (exchange->is_counted) {
        client_lift_deadline(exchange->client);
    }
    return MHD_queue_response(exchange->client->connection, exchange->status, exchange->response);
}

static enum MHD_Result exchange_begin(Exchange *exchange, const char *method, const char *path) {
    const char *declared = find_header(exchange->client, MHD_HTTP_HEADER_CONTENT_LENGTH);
    size_t length = declared == NULL ? 0 : strtoull(declared, NULL, 10);
    exchange_route(exchange, method, path);
    if (length <= SMALL_BODY_BYTES &&
        find_header(exchange->client, MHD_HTTP_HEADER_TRANSFER_ENCODING) == NULL) {
        exchange->stage = STAGE_BODY;
        return MHD_YES;
    }
    if (exchange->response != NULL || !exchange_check_size(exchange, length)) {
        return exchange_send(exchange);
    }
    client_hand_off(exchange->client, exchange_vet, exchange);
    return MHD_YES;
}

enum MHD_Result exchange_advance(void *http, struct MHD_Connection *connection, const char *path,
                                 const char *method, const char *version, const char *upload,
                                 size_t *upload_length, void **context) {
    Client *client = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (client->is_dismissed) {
        return MHD_NO;
    }
    if (*context == NULL) {
        *context = exchange_create(client);
        return exchange_begin(*context, method, path);
    }
    Exchange *exchange = *context;
    if (exchange->stage == STAGE_VETTING && exchange->response == NULL) {
        exchange->stage = STAGE_BODY;
    } else if (*upload_length > 0) {
        exchange_take_body(exchange, upload, *upload_length);
        *upload_length = 0;
    } else if (exchange->response != NULL) {
        return exchange_send(exchange);
    } else {
        client_hand_off(client, exchange_handle, exchange);
    }
    return MHD_YES;
}

void exchange_end(void *http, struct MHD_Connection *connection, void **context,
                  enum MHD_RequestTerminationCode code) {
    Exchange *exchange = *context;
    if (exchange == NULL) {
        return;
    }
    Client *client = exchange->client;
    client->http->call_count -= exchange->is_counted;
    client->exchange = *context = NULL;
    if (exchange->response != NULL) {
        MHD_destroy_response(exchange->response);
    }
    arena_destroy(exchange->call.arena);
    client_await_request(client);
}
