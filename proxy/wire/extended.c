/* The messages of the extended query protocol: Parse, Bind, Describe, Execute and Close. */
#include "proxy/session/portal.h"
#include "proxy/wire/conversation.h"
#include "proxy/wire/transcode.h"

enum {
    FORMAT_TEXT = 0,
    FORMAT_BINARY = 1,
    /* What a Describe or a Close is about. */
    TARGET_STATEMENT = 'S',
    TARGET_PORTAL = 'P',
};

Progress extended_parse(Conversation *conversation, Message *message, Error *error) {
    const char *name = message_take_string(message);
    conversation->text = message_take_string(message);
    size_t count = message_take_int16(message);
    const char *oids = message_take_bytes(message, count * sizeof(uint32_t));
    TRY(message_finish(message, error));

    TypeIdList types = {0};
    for (size_t index = 0; index < count; index++) {
        uint32_t oid = load_big32(oids + index * sizeof oid);
        TypeId type = oid == 0 ? TYPE_UNKNOWN : type_find_by_oid(oid);
        if (type == TYPE_NONE) {
            FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                 "the type of parameter $%zu, with OID %u, is not supported", index + 1, oid);
        }
        ARRAY_PUSH(conversation->scratch, &types, type);
    }
    TRY(session_prepare(conversation->session, name, conversation->text, types, error));
    conversation_send_empty(conversation, '1');
    return PROGRESS_DONE;
}

/* Format codes as they come: none for all text, one for all, or one for each. */
typedef struct Formats {
    size_t count;
    const char *codes;
} Formats;

static Formats formats_take(Message *message) {
    Formats formats = {.count = message_take_int16(message)};
    formats.codes = message_take_bytes(message, formats.count * sizeof(uint16_t));
    return formats;
}

static bool formats_get(Formats formats, size_t index, bool *is_binary, Error *error) {
    size_t place = formats.count == 1 ? 0 : index;
    int16_t code =
        (int16_t)(formats.count == 0 ? FORMAT_TEXT : load_big16(formats.codes + place * sizeof code));
    if (code != FORMAT_TEXT && code != FORMAT_BINARY) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "unsupported format code: %d", code);
    }
    *is_binary = code == FORMAT_BINARY;
    return true;
}

typedef struct BindMessage {
    const char *portal;
    const char *statement;
    Formats argument_formats;
    Argument *arguments;
    size_t argument_count;
    Formats result_formats;
} BindMessage;

static bool bind_read(Message *message, Arena *arena, BindMessage *bind, Error *error) {
    bind->portal = message_take_string(message);
    bind->statement = message_take_string(message);
    bind->argument_formats = formats_take(message);
    bind->argument_count = message_take_int16(message);
    bind->arguments = NEW_ARRAY(arena, Argument, bind->argument_count);
    for (size_t index = 0; index < bind->argument_count; index++) {
        uint32_t length = message_take_int32(message);
        if (length != (uint32_t)NULL_VALUE_LENGTH) {
            bind->arguments[index] =
                (Argument){.bytes = message_take_bytes(message, length), .length = length};
        }
    }
    bind->result_formats = formats_take(message);
    return message_finish(message, error);
}

static bool bind_check_counts(const BindMessage *bind, const Prepared *prepared, Error *error) {
    if (bind->argument_formats.count > 1 && bind->argument_formats.count != bind->argument_count) {
        FAIL(error, SQLSTATE_PROTOCOL_VIOLATION, "bind message has %zu parameter formats but %zu parameters",
             bind->argument_formats.count, bind->argument_count);
    }
    if (bind->argument_count != prepared->parameters.count) {
        FAIL(error, SQLSTATE_PROTOCOL_VIOLATION,
             "bind message supplies %zu parameters, but prepared statement \"%s\" requires %zu",
             bind->argument_count, bind->statement, prepared->parameters.count);
    }
    size_t format_count = bind->result_formats.count;
    if (prepared->shape.has_rows && format_count > 1 && format_count != prepared->shape.fields.count) {
        FAIL(error, SQLSTATE_PROTOCOL_VIOLATION,
             "bind message has %zu result formats but query has %zu columns", format_count,
             prepared->shape.fields.count);
    }
    return true;
}

static bool argument_decode(Conversation *conversation, TypeId type, Argument *argument, Error *error) {
    if (conversation->charset == NULL || argument->bytes == NULL) {
        return true;
    }
    Buffer *decoded = buffer_create(conversation->scratch);
    TRY(transcode_binary(charset_decode, conversation->charset, argument->is_binary ? type : TYPE_TEXT,
                         argument->bytes, argument->length, decoded, error));
    argument->bytes = buffer_string(decoded);
    argument->length = decoded->length;
    return true;
}

Progress extended_bind(Conversation *conversation, Message *message, Error *error) {
    BindMessage bind;
    TRY(bind_read(message, conversation->scratch, &bind, error));
    Prepared *prepared = session_find_prepared(conversation->session, bind.statement, error);
    TRY(prepared != NULL && bind_check_counts(&bind, prepared, error));

    for (size_t index = 0; index < bind.argument_count; index++) {
        TRY(formats_get(bind.argument_formats, index, &bind.arguments[index].is_binary, error));
        TRY(argument_decode(conversation, prepared->parameters.items[index], &bind.arguments[index], error));
    }
    bool *binary_fields = NEW_ARRAY(conversation->scratch, bool, prepared->shape.fields.count);
    for (size_t index = 0; index < prepared->shape.fields.count; index++) {
        TRY(formats_get(bind.result_formats, index, &binary_fields[index], error));
    }
    conversation->text = prepared->text;
    Binding binding = {.arguments = bind.arguments, .binary_fields = binary_fields};
    TRY(session_bind(conversation->session, bind.portal, prepared, &binding, error));
    conversation_send_empty(conversation, '2');
    return PROGRESS_DONE;
}

static bool target_read(Message *message, const char *verb, char *target, const char **name, Error *error) {
    *target = message_take_byte(message);
    *name = message_take_string(message);
    TRY(message_finish(message, error));
    if (*target != TARGET_STATEMENT && *target != TARGET_PORTAL) {
        FAIL(error, SQLSTATE_PROTOCOL_VIOLATION, "invalid %s message subtype %d", verb, *target);
    }
    return true;
}

static void describe_parameters(Conversation *conversation, TypeIdList parameters) {
    message_begin(conversation->reply, 't');
    buffer_append_big16(conversation->reply, (uint16_t)parameters.count);
    FOR_EACH (type, parameters) {
        buffer_append_big32(conversation->reply, type_info(type)->oid);
    }
    conversation_send(conversation);
}

Progress extended_describe(Conversation *conversation, Message *message, Error *error) {
    char target = 0;
    const char *name = NULL;
    TRY(target_read(message, "DESCRIBE", &target, &name, error));
    const Prepared *prepared = NULL;
    const Portal *portal = NULL;
    TRY(target == TARGET_STATEMENT
            ? (prepared = session_find_prepared(conversation->session, name, error)) != NULL
            : (portal = session_find_portal(conversation->session, name, error)) != NULL);
    const ResultShape *shape = prepared != NULL ? &prepared->shape : portal_shape(portal);
    if (shape->has_rows && session_transaction_status(conversation->session) == TRANSACTION_STATUS_FAILED) {
        FAIL(error, SQLSTATE_IN_FAILED_SQL_TRANSACTION,
             "current transaction is aborted, commands ignored until end of transaction block");
    }
    if (prepared != NULL) {
        describe_parameters(conversation, prepared->parameters);
    }
    TRY(conversation_describe(&conversation->receiver, shape, error));
    return PROGRESS_DONE;
}

Progress extended_execute(Conversation *conversation, Message *message, Error *error) {
    const char *name = message_take_string(message);
    int32_t row_limit = (int32_t)message_take_int32(message);
    TRY(message_finish(message, error));
    Portal *portal = session_find_portal(conversation->session, name, error);
    TRY(portal);
    conversation->text = portal_text(portal);
    return session_execute(conversation->session, portal, (uint64_t)GREATER(row_limit, 0), error);
}

Progress extended_close(Conversation *conversation, Message *message, Error *error) {
    char target = 0;
    const char *name = NULL;
    TRY(target_read(message, "CLOSE", &target, &name, error));
    (target == TARGET_STATEMENT ? session_close_prepared : session_close_portal)(conversation->session, name);
    conversation_send_empty(conversation, '3');
    return PROGRESS_DONE;
}
