#include "proxy/wire/conversation.h"

#include "base/log.h"
#include "proxy/wire/data_row.h"

void conversation_send(Conversation *conversation) {
    message_end(conversation->reply);
    outbox_add(conversation->outbox, conversation->reply->data, conversation->reply->length);
}

void conversation_send_empty(Conversation *conversation, char type) {
    message_begin(conversation->reply, type);
    conversation_send(conversation);
}

/* Tells the client of the settings that have changed, or of all that it wants to know at the start. */
static void conversation_report_settings(Conversation *conversation) {
    const Settings *settings = session_settings(conversation->session);
    for (SettingId id = 0; id < SETTING_COUNT; id++) {
        const char *value = settings_get(settings, id)->text;
        const char *known =
            conversation->reported == NULL ? NULL : settings_get(conversation->reported, id)->text;
        if (value != known && setting_info(id)->is_reported && (known == NULL || strcmp(value, known) != 0)) {
            message_begin(conversation->reply, 'S');
            message_append_string(conversation->reply, setting_info(id)->name);
            message_append_string(conversation->reply, value);
            conversation_send(conversation);
        }
    }
    if (conversation->reported == NULL) {
        conversation->reported = settings_create(conversation->arena, NULL);
    }
    settings_copy(conversation->reported, settings);
}

static void conversation_say_ready(Conversation *conversation) {
    session_forget_interrupt(conversation->session);
    conversation_report_settings(conversation);
    message_begin(conversation->reply, 'Z');
    buffer_append_byte(conversation->reply, (char)session_transaction_status(conversation->session));
    conversation_send(conversation);
    conversation->must_flush = true;
}

static void conversation_welcome(Conversation *conversation) {
    connection_set_session(conversation->connection, conversation->session);
    conversation_report_settings(conversation);
    SessionKey key = session_key(conversation->session);
    message_begin(conversation->reply, 'K');
    buffer_append_big32(conversation->reply, key.process_id);
    buffer_append_big32(conversation->reply, key.secret);
    conversation_send(conversation);
    conversation_say_ready(conversation);
}

static void conversation_end(Conversation *conversation, const Error *farewell) {
    connection_set_session(conversation->connection, NULL);
    arena_reset(conversation->arena);
    if (conversation->session != NULL) {
        session_close(conversation->session);
    }
    connection_end(conversation->connection, farewell);
}

/* The messages that need no file of their own. */

static Progress handle_query(Conversation *conversation, Message *message, Error *error) {
    conversation->text = message_take_string(message);
    TRY(message_finish(message, error));
    return session_run_script(conversation->session, conversation->text, error);
}

static Progress handle_sync(Conversation *conversation, Message *message, Error *error) {
    TRY(message_finish(message, error) && session_sync(conversation->session, error));
    return PROGRESS_DONE;
}

static Progress handle_flush(Conversation *conversation, Message *message, Error *error) {
    TRY(message_finish(message, error));
    conversation->must_flush = true;
    return PROGRESS_DONE;
}

static Progress handle_function_call(Conversation *conversation, Message *message, Error *error) {
    FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "fast-path function calls are not supported");
}

/* The protocol lets a client go on sending for a COPY that has already failed. */
static Progress handle_stray_copy(Conversation *conversation, Message *message, Error *error) {
    return PROGRESS_DONE;
}

typedef struct Request {
    MUST_USE MessageHandler *handle;
    bool ends_with_ready; /* otherwise an error in it skips to the next Sync */
} Request;

enum {
    REQUEST_SYNC = 'S',
    REQUEST_TERMINATE = 'X',
};

static const Request requests[UINT8_MAX + 1] = {
    ['Q'] = {.handle = handle_query, .ends_with_ready = true},
    ['F'] = {.handle = handle_function_call, .ends_with_ready = true},
    ['S'] = {.handle = handle_sync, .ends_with_ready = true},
    ['H'] = {.handle = handle_flush},
    ['P'] = {.handle = extended_parse},
    ['B'] = {.handle = extended_bind},
    ['D'] = {.handle = extended_describe},
    ['E'] = {.handle = extended_execute},
    ['C'] = {.handle = extended_close},
    ['d'] = {.handle = handle_stray_copy},
    ['c'] = {.handle = handle_stray_copy},
    ['f'] = {.handle = handle_stray_copy},
};

/* Sends what follows a request. False if this thread has no more part in the conversation. */
static bool conversation_conclude(Conversation *conversation, Progress progress, const Error *error) {
    TRY(progress != PROGRESS_WAITING);
    bool ends_with_ready = requests[(uint8_t)conversation->request].ends_with_ready;
    if (progress == PROGRESS_FAILED && connection_closing_reason(conversation->connection) != NULL) {
        /* The farewell will say why, and closing the session will clear up. */
        return true;
    }
    if (progress == PROGRESS_FAILED) {
        message_report(conversation->reply, "ERROR", error, conversation->text);
        conversation_send(conversation);
        session_abort(conversation->session);
        conversation->skips_to_sync = !ends_with_ready;
        conversation->must_flush = true;
    } else if (progress == PROGRESS_SUSPENDED) {
        conversation_send_empty(conversation, 's');
    }
    if (ends_with_ready) {
        conversation_say_ready(conversation);
    }
    return true;
}

static bool conversation_log_in(Conversation *conversation, Message *message) {
    Error error;
    if (!login_advance(conversation, message, &error)) {
        log_warning("refused %s: %s", conversation->peer->address, error.message);
        conversation_end(conversation, &error);
        return false;
    }
    if (conversation->session != NULL) {
        conversation_welcome(conversation);
    }
    return true;
}

/* False if this thread has no more part in the conversation. */
static bool conversation_handle(Conversation *conversation, Message *message) {
    Error error;
    const Request *request = &requests[(uint8_t)message->type];
    if (message->type == REQUEST_TERMINATE) {
        conversation_end(conversation, NULL);
        return false;
    }
    if (conversation->session == NULL) {
        return conversation_log_in(conversation, message);
    }
    if (request->handle == NULL) {
        error_set(&error, SQLSTATE_PROTOCOL_VIOLATION, "invalid frontend message type %d",
                  (uint8_t)message->type);
        conversation_end(conversation, &error);
        return false;
    }
    conversation->skips_to_sync &= message->type != REQUEST_SYNC;
    conversation->request = message->type;
    conversation->text = NULL;
    return conversation->skips_to_sync ||
           conversation_conclude(conversation, request->handle(conversation, message, &error), &error);
}

void conversation_run(void *argument) {
    Conversation *conversation = argument;
    Next next;
    Message message;
    do {
        bool flushes = conversation->must_flush;
        conversation->must_flush = false;
        arena_reset(conversation->scratch);
        next = connection_next(conversation->connection, flushes, &message);
    } while (next == NEXT_MESSAGE && conversation_handle(conversation, &message));
    if (next == NEXT_CLOSING) {
        conversation_end(conversation, connection_closing_reason(conversation->connection));
    }
}

static void conversation_continue(void *argument) {
    Conversation *conversation = argument;
    Error error;
    if (conversation_conclude(conversation, session_continue(conversation->session, &error), &error)) {
        conversation_run(conversation);
    }
}

/* The session's receiver. */

static Conversation *conversation_of(Receiver *receiver) {
    return CONTAINER_OF(receiver, Conversation, receiver);
}

static void conversation_describe(Receiver *receiver, const ResultShape *shape) {
    message_describe_rows(conversation_of(receiver)->reply, shape);
    conversation_send(conversation_of(receiver));
}

static Flow conversation_write(Receiver *receiver, const Rows *rows, Error *error) {
    return data_rows_send(conversation_of(receiver)->outbox, rows, error);
}

static void conversation_complete(Receiver *receiver, const char *tag) {
    Conversation *conversation = conversation_of(receiver);
    message_begin(conversation->reply, tag == NULL ? 'I' : 'C');
    if (tag != NULL) {
        message_append_string(conversation->reply, tag);
    }
    conversation_send(conversation);
}

static void conversation_notice(Receiver *receiver, const char *severity, const Error *notice) {
    Conversation *conversation = conversation_of(receiver);
    message_report(conversation->reply, severity, notice, conversation->text);
    conversation_send(conversation);
}

static void conversation_wake(Receiver *receiver) {
    Conversation *conversation = conversation_of(receiver);
    thread_pool_submit(conversation->peer->server->planners, conversation_continue, conversation);
}

Conversation *conversation_create(Arena *owner, Connection *connection, const Peer *peer, Outbox *outbox) {
    Conversation *conversation = NEW(owner, Conversation);
    *conversation = (Conversation){
        .receiver = {.describe = conversation_describe,
                     .write = conversation_write,
                     .complete = conversation_complete,
                     .notice = conversation_notice,
                     .wake = conversation_wake},
        .connection = connection,
        .peer = peer,
        .outbox = outbox,
        .reply = buffer_create(owner),
        .scratch = arena_create_child(owner),
        .arena = arena_create_child(owner),
    };
    return conversation;
}
