#include "connectors/postgres/frames.h"

#include <errno.h>
#include <openssl/err.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/utf8.h"
#include "connectors/postgres/huge_rows.h"
#include "connectors/sql/row_room.h"

#define RECEIVE_BYTES (256 * KIBIBYTE)
/* PostgreSQL sends no larger message. */
#define FRAME_MAXIMUM_BYTES GIBIBYTE

void channel_free(Channel *channel) {
    buffer_free(&channel->input);
    buffer_free(&channel->output);
}

bool frame_report_malformed(Error *error) {
    FAIL(error, SQLSTATE_PROTOCOL_VIOLATION, "the source sent a malformed message");
}

/* What one attempt to move bytes came to: some were moved, or it must wait, or the connection is gone. */
typedef struct Transfer {
    size_t bytes;
    short awaited_event;
} Transfer;

static Transfer transfer(Channel *channel, char *bytes, size_t length, short direction) {
    if (channel->tls == NULL) {
        ssize_t moved = direction == POLLIN ? recv(channel->socket, bytes, length, 0)
                                            : send(channel->socket, bytes, length, MSG_NOSIGNAL);
        if (moved < 0 && (errno == EAGAIN || errno == EINTR)) {
            return (Transfer){.awaited_event = direction};
        }
        return (Transfer){.bytes = (size_t)GREATER(moved, 0)};
    }
    ERR_clear_error();
    size_t moved = 0;
    int status = direction == POLLIN ? SSL_read_ex(channel->tls, bytes, length, &moved)
                                     : SSL_write_ex(channel->tls, bytes, length, &moved);
    switch (SSL_get_error(channel->tls, status)) {
    case SSL_ERROR_WANT_READ:
        return (Transfer){.awaited_event = POLLIN};
    case SSL_ERROR_WANT_WRITE:
        return (Transfer){.awaited_event = POLLOUT};
    default:
        return (Transfer){.bytes = moved};
    }
}

/* Moves at least one byte, unless the time runs out. */
static MUST_USE bool move_bytes(Channel *channel, char *bytes, size_t length, short direction,
                                int milliseconds, size_t *moved, Error *error) {
    for (;;) {
        Transfer attempt = transfer(channel, bytes, length, direction);
        *moved = attempt.bytes;
        if (attempt.bytes > 0) {
            return true;
        }
        struct pollfd awaited = {.fd = channel->socket, .events = attempt.awaited_event | POLLRDHUP};
        if (attempt.awaited_event != 0 && poll(&awaited, 1, milliseconds) == 0) {
            return true;
        }
        if (attempt.awaited_event == 0 ||
            (awaited.revents & (attempt.awaited_event | POLLRDHUP)) == POLLRDHUP) {
            FAIL(error, SQLSTATE_CONNECTION_FAILURE, "the source closed the connection unexpectedly");
        }
    }
}

bool channel_receive(Channel *channel, int milliseconds, bool *timed_out, Error *error) {
    Buffer *input = &channel->input;
    if (input->length - channel->unread >= FRAME_HEADER_BYTES &&
        (uint32_t)(load_big32(input->data + channel->unread + 1) - sizeof(uint32_t)) > FRAME_MAXIMUM_BYTES) {
        return frame_report_malformed(error);
    }
    if (channel->kept > 0) {
        buffer_consume(input, channel->kept);
        channel->unread -= channel->kept;
        channel->kept = 0;
    }
    size_t moved;
    TRY(move_bytes(channel, buffer_reserve(input, RECEIVE_BYTES), RECEIVE_BYTES, POLLIN, milliseconds, &moved,
                   error));
    input->length += moved;
    *timed_out = moved == 0;
    return true;
}

bool channel_next(Channel *channel, Frame *frame, Error *error) {
    channel_release(channel);
    for (bool timed_out; !channel_take(channel, frame);) {
        TRY(channel_receive(channel, -1, &timed_out, error));
    }
    return true;
}

size_t channel_huge_row_bytes(const Channel *channel) {
    TRY(channel->input.length - channel->unread >= FRAME_HEADER_BYTES);
    const char *header = channel->input.data + channel->unread;
    size_t size = 1 + (size_t)load_big32(header + 1);
    return header[0] == 'D' && size > USUAL_ROWS_BYTES && size <= FRAME_MAXIMUM_BYTES ? size : 0;
}

bool channel_admit_huge_row(Channel *channel, Arena *arena, Error *error) {
    size_t size = channel_huge_row_bytes(channel);
    TRY(row_make_room(arena, size, 1, error));
    /* At once, or doubling would take up to twice that. */
    buffer_reserve(&channel->input, channel->unread + size + RECEIVE_BYTES - channel->input.length);
    return true;
}

/* The row is the last frame of which anything has arrived. */
static MUST_USE bool discard_huge_row(Channel *channel, Error *error) {
    size_t left = channel_huge_row_bytes(channel) - (channel->input.length - channel->unread);
    channel->input.length = channel->kept = channel->unread = 0;
    char *room = buffer_reserve(&channel->input, RECEIVE_BYTES);
    for (size_t moved; left > 0; left -= moved) {
        TRY(move_bytes(channel, room, LESSER(left, RECEIVE_BYTES), POLLIN, -1, &moved, error));
    }
    return true;
}

bool channel_next_without_huge_rows(Channel *channel, Frame *frame, Error *error) {
    channel_release(channel);
    for (bool timed_out; !channel_take(channel, frame);) {
        TRY(channel_huge_row_bytes(channel) > 0 ? discard_huge_row(channel, error)
                                                : channel_receive(channel, -1, &timed_out, error));
    }
    return true;
}

void channel_queue(Channel *channel, char type, const char *body, size_t length) {
    buffer_append_byte(&channel->output, type);
    buffer_append_big32(&channel->output, (uint32_t)(length + sizeof(uint32_t)));
    buffer_append(&channel->output, body, length);
}

bool channel_flush(Channel *channel, Error *error) {
    Buffer *output = &channel->output;
    for (size_t sent = 0, moved; sent < output->length; sent += moved) {
        TRY(move_bytes(channel, output->data + sent, output->length - sent, POLLOUT, -1, &moved, error));
    }
    output->length = 0;
    return true;
}

/* The field with that code, or "". A source that has not yet agreed on UTF-8 may send other text. */
static const char *find_error_field(Frame frame, char code) {
    for (size_t at = 0; at < frame.length && frame.body[at] != '\0';) {
        const char *field = frame.body + at + 1;
        size_t length = strnlen(field, frame.length - at - 1);
        at += length + 2;
        if (at <= frame.length && field[-1] == code && utf8_is_text(field, length)) {
            return field;
        }
    }
    return "";
}

bool frame_ends_session(Frame frame) {
    return strcmp(find_error_field(frame, 'V'), "ERROR") != 0;
}

void frame_read_error(Frame frame, Error *error) {
    const char *code = find_error_field(frame, 'C');
    /* Passed on as it is, a code for the end of a session would tell our client that its own had ended. */
    bool ends_session = frame_ends_session(frame) || strlen(code) != 5;
    error_set(error, ends_session ? SQLSTATE_CONNECTION_FAILURE : code, "%s", find_error_field(frame, 'M'));
    error_set_detail(error, "%s", find_error_field(frame, 'D'));
    error_set_hint(error, "%s", find_error_field(frame, 'H'));
    error->routine = strcmp(find_error_field(frame, 'R'), ROUTINE_OF_RAISE) == 0 ? ROUTINE_OF_RAISE : NULL;
}
