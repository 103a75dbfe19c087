/* wire.c: what a client sends, before and after its log-in, to a server with all its parts. */
#include "tests/fuzz/require.h"
#include "tests/fuzz/targets.h"

/* It has no privileges, so that no statement reaches a file. */
#define GUEST "guest"

enum {
    /* A client that leaves is part of the test, so these need only be enough for most inputs. */
    STARTUP_MILLISECONDS = 20,
    SESSION_MILLISECONDS = 500,
};

static Client *connect_guest(Fuzzer *fuzzer, Arena *arena) {
    if (fuzzer->host == NULL) {
        fuzzer->host = host_open(fuzzer->arena);
        Client *admin = client_connect(fuzzer->host, arena);
        client_log_in(admin, DEFAULT_USER);
        const char *failure = client_query(admin, "CREATE USER " GUEST " PASSWORD 'not checked at all'");
        REQUIRE(failure == NULL, "%s", failure);
    }
    return client_connect(fuzzer->host, arena);
}

/* No fuzzer would guess the server's nonce. So an input that begins with a comma, as no packet can, is the
 * rest of SCRAM's last message. */
void fuzz_startup(Fuzzer *fuzzer, Input input) {
    Client *client = connect_guest(fuzzer, input.arena);
    if (input.bytes[0] == ',') {
        Buffer *answer = buffer_create(input.arena);
        buffer_append_string(answer, client_begin_login(client, GUEST));
        buffer_append(answer, input.bytes, input.length);
        client_send_message(client, 'p', answer->data, answer->length);
    } else {
        client_send(client, input.bytes, input.length);
    }
    client_send_message(client, 'X', "", 0);
    client_drain(client, STARTUP_MILLISECONDS);
}

/* A message that claims more than the input has is cut to that, or the server would wait for the rest. */
void fuzz_messages(Fuzzer *fuzzer, Input input) {
    Client *client = connect_guest(fuzzer, input.arena);
    client_log_in(client, GUEST);
    Buffer *stream = buffer_create(input.arena);
    Message rest = {.data = input.bytes, .length = input.length};
    while (rest.length >= MESSAGE_HEADER_BYTES) {
        buffer_append_byte(stream, message_take_byte(&rest));
        size_t claimed = message_take_int32(&rest);
        size_t length = LESSER(claimed, MESSAGE_LENGTH_BYTES + rest.length);
        size_t body_length = GREATER(length, MESSAGE_LENGTH_BYTES) - MESSAGE_LENGTH_BYTES;
        buffer_append_big32(stream, (uint32_t)length);
        buffer_append(stream, message_take_bytes(&rest, body_length), body_length);
    }
    client_send(client, stream->data, stream->length);
    client_send_message(client, 'X', "", 0);
    client_drain(client, SESSION_MILLISECONDS);
}
