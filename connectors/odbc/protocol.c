#include "connectors/odbc/protocol.h"

#include <errno.h>
#include <sys/socket.h>

#include "connectors/sql/row_room.h"

/* A batch ends after a megabyte, but its last row may hold values of a gigabyte. */
#define MESSAGE_MAXIMUM_BYTES (2 * GIBIBYTE)

typedef struct Header {
    uint64_t kind;
    uint64_t length;
} Header;

static MUST_USE bool send_all(int socket, const char *bytes, size_t length) {
    while (length > 0) {
        ssize_t sent = send(socket, bytes, length, MSG_NOSIGNAL);
        TRY(sent >= 0 || errno == EINTR);
        bytes += GREATER(sent, 0);
        length -= (size_t)GREATER(sent, 0);
    }
    return true;
}

static MUST_USE bool receive_all(int socket, char *bytes, size_t length) {
    while (length > 0) {
        errno = 0;
        ssize_t received = recv(socket, bytes, length, MSG_WAITALL);
        TRY(received > 0 || errno == EINTR);
        bytes += GREATER(received, 0);
        length -= (size_t)GREATER(received, 0);
    }
    return true;
}

bool message_send(int socket, MessageKind kind, const void *body, size_t length) {
    Header header = {.kind = kind, .length = length};
    return send_all(socket, (const char *)&header, sizeof header) && send_all(socket, body, length);
}

static MUST_USE bool discard(int socket, size_t length) {
    char piece[64 * KIBIBYTE];
    for (; length > sizeof piece; length -= sizeof piece) {
        TRY(receive_all(socket, piece, sizeof piece));
    }
    return receive_all(socket, piece, length);
}

bool message_receive(int socket, Arena *arena, Message *message) {
    Header header;
    TRY(receive_all(socket, (char *)&header, sizeof header));
    TRY(header.kind <= REPLY_ERROR && header.length <= MESSAGE_MAXIMUM_BYTES);
    Error refusal;
    if (!row_make_room(arena, header.length, 0, &refusal)) {
        *message = (Message){.kind = REPLY_ERROR,
                             .body = arena_copy(arena, &refusal, sizeof refusal),
                             .length = sizeof refusal};
        return discard(socket, header.length);
    }
    *message = (Message){.kind = (MessageKind)header.kind,
                         .body = arena_alloc_raw(arena, header.length + 1),
                         .length = header.length};
    message->body[header.length] = '\0';
    return receive_all(socket, message->body, message->length);
}

void fetch_serialize(const Fetch *fetch, Buffer *output) {
    buffer_append(output, fetch, sizeof *fetch);
    buffer_append(output, fetch->columns, fetch->column_count * sizeof *fetch->columns);
    for (size_t index = 0; index < fetch->column_count; index++) {
        buffer_append(output, fetch->columns[index].name, strlen(fetch->columns[index].name) + 1);
    }
    buffer_append_string(output, fetch->sql);
}

const Fetch *fetch_deserialize(Message message) {
    Fetch *fetch = (Fetch *)message.body;
    FetchColumn *columns = (FetchColumn *)(fetch + 1);
    const char *text = (const char *)(columns + fetch->column_count);
    for (size_t index = 0; index < fetch->column_count; index++) {
        columns[index].name = text;
        text += strlen(text) + 1;
    }
    fetch->columns = columns;
    fetch->sql = text;
    return fetch;
}
