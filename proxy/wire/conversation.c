#include "proxy/wire/conversation.h"

#include "base/log.h"
#include "proxy/session/registry.h"

void conversation_send(Conversation *conversation) {
    message_end(conversation->reply);
    outbox_add(conversation->outbox, conversation->reply->data, conversation->reply->length);
}

void conversation_send_empty(Conversation *conversation, char type) {
    message_begin(conversation->reply, type);
    conversation_send(conversation);
}

void conversation_report(Conversation *conversation, const char *severity, const Error *report) {
    message_report(conversation->reply, severity, report, conversation->text, conversation->charset);
    conversation_send(conversation);
}

void conversation_follow_encoding(Conversation *conversation) {
    static const Error missing = {.sqlstate = SQLSTATE_INTERNAL_ERROR,
                                  .message = "could not load the client's encoding"};
    const char *name = settings_get(session_settings(conversation->session), SETTING_CLIENT_ENCODING)->text;
    if (strcmp(name, conversation->encoding) == 0) {
        return;
    }
    const Charset *charset = charset_find(name, strlen(name));
    Error error;
    conversation->encoding = charset->name;
    conversation->charset = NULL;
    if (charset_has_table(charset) &&
        (conversation->charset = charset_cache_get(conversation->peer->charsets, charset, &error)) == NULL) {
        log_error("%s", error.message);
        connection_terminate(conversation->connection, &missing);
    }
}

/* A value that the client's character set cannot hold is left untold. */
static void conversation_report_setting(Conversation *conversation, const char *name, const char *value) {
    Error ignored;
    message_begin(conversation->reply, 'S');
    message_append_string(conversation->reply, name);
    if (message_append_text(conversation->reply, value, conversation->charset, &ignored)) {
        conversation_send(conversation);
    }
}

/* Tells the client of the settings that have changed, or of all that it wants to know at the start. */
static void conversation_report_settings(Conversation *conversation, bool is_first) {
    const Settings *settings = session_settings(conversation->session);
    if (!is_first && settings_are_same(conversation->reported, settings)) {
        return;
    }
    for (SettingId id = 0; id < SETTING_COUNT; id++) {
        const char *value = settings_get(settings, id)->text;
        const char *known = is_first ? NULL : settings_get(conversation->reported, id)->text;
        if (value != known && setting_info(id)->is_reported && (known == NULL || strcmp(value, known) != 0)) {
            conversation_report_setting(conversation, setting_info(id)->name, value);
        }
    }
    settings_copy(conversation->reported, settings);
}

static void conversation_say_ready(Conversation *conversation) {
    session_forget_interrupt(conversation->session);
    conversation_follow_encoding(conversation);
    conversation_report_settings(conversation, false);
    message_begin(conversation->reply, 'Z');
    buffer_append_byte(conversation->reply, (char)session_transaction_status(conversation->session));
    conversation_send(conversation);
    conversation->must_flush = true;
    conversation->is_at_rest = session_transaction_status(conversation->session) == TRANSACTION_STATUS_IDLE;

    const Error *reason = NULL;
    int64_t milliseconds = session_idle_limit(conversation->session, &reason);
    if (milliseconds > 0) {
        connection_limit_silence(conversation->connection, milliseconds, reason);
    }
}

static void conversation_welcome(Conversation *conversation) {
    connection_set_session(conversation->connection, conversation->session);
    if (hosting_begin(conversation)) {
        return;
    }
    conversation_follow_encoding(conversation);
    conversation_report_settings(conversation, true);
    SessionKey key = session_key(conversation->session);
    message_begin(conversation->reply, 'K');
    buffer_append_big32(conversation->reply, key.process_id);
    buffer_append_big32(conversation->reply, key.secret);
    conversation_send(conversation);
    conversation_say_ready(conversation);
}

static void conversation_end(Conversation *conversation, const Error *farewell) {
    bool was_refused = farewell != NULL && error_has_code(farewell, SQLSTATE_PROGRAM_LIMIT_EXCEEDED);
    if (farewell != NULL) {
        conversation->text = NULL;
        conversation_report(conversation, "FATAL", farewell);
    }
    connection_set_session(conversation->connection, NULL);
    if (conversation->session != NULL) {
        session_close(conversation->session);
    }
    if (conversation->relay != NULL) {
        relay_close(conversation->relay);
    }
    connection_end(conversation->connection, was_refused);
}

/* The messages that need no file of their own. */

static Progress handle_query(Conversation *conversation, Message *message, Error *error) {
    /* The message itself makes way for the data of a COPY. */
    conversation->text = arena_copy_string(conversation->scratch, message_take_string(message));
    TRY(message_finish(message, error));
    return session_run_script(conversation->session, conversation->text, error);
}

static Progress handle_sync(Conversation *conversation, Message *message, Error *error) {
    TRY(message_finish(message, error) && session_sync(conversation->session, error));
    return PROGRESS_DONE;
}

static Progress handle_flush(Conversation *conversation, Message *message, Error *error) {
    TRY(message_finish(message, error));
    session_flush(conversation->session);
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

void conversation_fail(Conversation *conversation, const Error *error) {
    Error told = *error;
    session_conceal(conversation->session, &told);
    session_explain_planning(conversation->session, &told);
    conversation_report(conversation, "ERROR", &told);
    session_abort(conversation->session);
    conversation_follow_encoding(conversation);
    conversation->must_flush = true;
    if (conversation->visit != NULL) {
        conversation->visit->has_failed = true;
    }
}

/* Sends what follows a request. False if this thread has no more part in the conversation. */
static bool conversation_conclude(Conversation *conversation, Progress progress, const Error *error) {
    TRY(progress != PROGRESS_WAITING);
    conversation->copy_writer = NULL;
    conversation->is_reading_copy = progress == PROGRESS_READING;
    if (conversation->is_reading_copy) {
        return true;
    }
    bool ends_with_ready = requests[(uint8_t)conversation->request].ends_with_ready;
    if (progress == PROGRESS_FAILED && connection_closing_reason(conversation->connection) != NULL) {
        /* The farewell will say why, and closing the session will clear up. */
        return true;
    }
    if (progress == PROGRESS_FAILED) {
        conversation_fail(conversation, error);
        conversation->skips_to_sync = !ends_with_ready && conversation->visit == NULL;
    } else if (progress == PROGRESS_SUSPENDED) {
        conversation_send_empty(conversation, 's');
    }
    if (ends_with_ready && conversation->visit == NULL) {
        conversation_say_ready(conversation);
    }
    return true;
}

static bool conversation_log_in(Conversation *conversation, Message *message) {
    static const Error draining = {.sqlstate = SQLSTATE_CANNOT_CONNECT_NOW,
                                   .message = "the database system is shutting down"};
    if (registry_is_draining(conversation->peer->server->registry)) {
        conversation_end(conversation, &draining);
        return false;
    }
    Error error;
    if (!login_advance(conversation, message, &error)) {
        conversation_end(conversation, &error);
        return false;
    }
    if (conversation->session != NULL) {
        conversation_welcome(conversation);
    }
    return true;
}

/* This and the next are false if this thread has no more part in the conversation. */
static bool conversation_resume(Conversation *conversation) {
    Error error;
    return conversation_conclude(conversation, session_continue(conversation->session, &error), &error);
}

static bool conversation_handle(Conversation *conversation, Message *message) {
    message->charset = conversation->charset;
    message->arena = conversation->scratch;
    conversation->is_at_rest = false;
    if (conversation->is_reading_copy) {
        conversation->copy_message = message;
        return conversation_resume(conversation);
    }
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
    if (conversation->visit != NULL) {
        conversation->visit->takes_message = false;
        if (conversation->is_mirror_broken) {
            return conversation_conclude(conversation, PROGRESS_FAILED, &conversation->visit->error);
        }
    }
    if (message->refusal != NULL && request->handle != handle_stray_copy && !conversation->skips_to_sync) {
        return conversation_conclude(conversation, PROGRESS_FAILED, message->refusal);
    }
    return conversation->skips_to_sync ||
           conversation_conclude(conversation, request->handle(conversation, message, &error), &error);
}

void conversation_prepare(Conversation *conversation) {
    if (conversation->scratch == NULL) {
        conversation->scratch = arena_create();
        conversation->reply = buffer_create(conversation->scratch);
    }
}

void conversation_run(void *argument) {
    Conversation *conversation = argument;
    Next next;
    Message message;
    do {
        if (hosting_lend(conversation)) {
            return;
        }
        bool flushes = conversation->must_flush;
        conversation->must_flush = false;
        if (!conversation->is_reading_copy) {
            arena_destroy(conversation->scratch);
            conversation->scratch = NULL;
        }
        next = connection_next(conversation->connection, flushes, &message);
        if (next != NEXT_NOTHING) {
            conversation_prepare(conversation);
        }
    } while (next == NEXT_MESSAGE && conversation_handle(conversation, &message));
    if (next != NEXT_CLOSING) {
        return;
    }
    conversation->copy_message = NULL;
    if (!conversation->is_reading_copy || conversation_resume(conversation)) {
        conversation_end(conversation, connection_closing_reason(conversation->connection));
    }
}

static void conversation_continue(void *argument) {
    if (conversation_resume(argument)) {
        conversation_run(argument);
    }
}

/* The session's receiver. */

bool conversation_describe(Receiver *receiver, const ResultShape *shape, Error *error) {
    Conversation *conversation = conversation_of(receiver);
    TRY(message_describe_rows(conversation->reply, shape, conversation->charset, error));
    conversation_send(conversation);
    return true;
}

static Flow conversation_write(Receiver *receiver, const Rows *rows, Error *error) {
    const Conversation *conversation = conversation_of(receiver);
    return rows->shape->copy != NULL
               ? copy_writer_send(conversation->copy_writer, rows, error)
               : data_rows_send(conversation->outbox, rows, conversation->charset, error);
}

static void conversation_complete(Receiver *receiver, const char *tag) {
    Conversation *conversation = conversation_of(receiver);
    if (conversation->copy_writer != NULL) {
        copy_writer_end(conversation->copy_writer);
        conversation->copy_writer = NULL;
        conversation_send_empty(conversation, 'c');
    }
    conversation_follow_encoding(conversation);
    message_begin(conversation->reply, tag == NULL ? 'I' : 'C');
    if (tag != NULL) {
        message_append_string(conversation->reply, tag);
    }
    conversation_send(conversation);
}

static void conversation_notice(Receiver *receiver, const char *severity, const Error *notice) {
    conversation_report(conversation_of(receiver), severity, notice);
}

static void conversation_terminate(Receiver *receiver, const Error *reason) {
    connection_terminate(conversation_of(receiver)->connection, reason);
}

static void conversation_wake(Receiver *receiver) {
    Conversation *conversation = conversation_of(receiver);
    thread_pool_submit(conversation->peer->server->planners, conversation_continue, conversation);
}

static void conversation_destroy(void *resource) {
    Conversation *conversation = resource;
    arena_destroy(conversation->scratch);
    arena_destroy(conversation->login_arena);
}

Conversation *conversation_create(Arena *owner, Connection *connection, const Peer *peer, Outbox *outbox) {
    Conversation *conversation = NEW(owner, Conversation);
    *conversation = (Conversation){
        .receiver = {.takes_relayed_rows = true,
                     .describe = conversation_describe,
                     .begin_copy = copy_begin_exchange,
                     .read_copy = copy_read_message,
                     .write = conversation_write,
                     .complete = conversation_complete,
                     .notice = conversation_notice,
                     .wake = conversation_wake,
                     .terminate = conversation_terminate},
        .connection = connection,
        .peer = peer,
        .outbox = outbox,
        .reported = settings_create(owner, NULL),
        .encoding = "UTF8",
    };
    hosting_init(conversation);
    arena_add_cleanup(owner, conversation_destroy, conversation);
    return conversation;
}
