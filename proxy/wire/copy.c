/* The messages of COPY: those that begin one, and what the client sends during a COPY FROM. */
#include "proxy/copy/format.h"
#include "proxy/wire/conversation.h"

bool copy_begin_exchange(Receiver *receiver, const ResultShape *shape, Error *error) {
    Conversation *conversation = conversation_of(receiver);
    message_begin(conversation->reply, shape->copy->is_from ? 'G' : 'H');
    buffer_append_byte(conversation->reply, (char)shape->copy->is_binary);
    buffer_append_big16(conversation->reply, (uint16_t)shape->fields.count);
    for (size_t index = 0; index < shape->fields.count; index++) {
        buffer_append_big16(conversation->reply, shape->copy->is_binary);
    }
    conversation_send(conversation);
    if (shape->copy->is_from) {
        conversation->must_flush = true;
        return true;
    }
    conversation->copy_writer = copy_writer_begin(conversation->outbox, shape, conversation->scratch, error);
    return conversation->copy_writer != NULL;
}

bool copy_read_message(Receiver *receiver, CopyChunk *chunk, Error *error) {
    static const Error out_of_step = {.sqlstate = SQLSTATE_PROTOCOL_VIOLATION,
                                      .message =
                                          "terminating connection because protocol synchronization was lost"};
    Conversation *conversation = conversation_of(receiver);
    Message *message = conversation->copy_message;
    if (message == NULL) {
        *error = *connection_closing_reason(conversation->connection);
        return false;
    }
    if (message->refusal != NULL && message->type == 'd') {
        *error = *message->refusal;
        return false;
    }
    *chunk = (CopyChunk){.is_last = message->type == 'c'};
    switch (message->type) {
    case 'd':
        *chunk = (CopyChunk){.bytes = message->data, .length = message->length};
        return true;
    case 'c':
    case 'H': /* a driver sends these two after any Execute, before it knows that it was a COPY */
    case 'S':
        return true;
    case 'f': {
        const char *reason = message_take_string(message);
        TRY(message_finish(message, error));
        FAIL(error, SQLSTATE_QUERY_CANCELED, "COPY from stdin failed: %s", reason);
    }
    default:
        error_set(error, SQLSTATE_PROTOCOL_VIOLATION, "unexpected message type 0x%02X during COPY from stdin",
                  (uint8_t)message->type);
        conversation_report(conversation, "ERROR", error);
        connection_terminate(conversation->connection, &out_of_step);
        return false;
    }
}
