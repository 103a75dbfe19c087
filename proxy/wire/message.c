#include "proxy/wire/message.h"

#include "base/utf8.h"

static void message_reject(Message *message, const char *fault) {
    if (message->fault == NULL) {
        message->fault = fault;
    }
    message->length = 0;
}

const char *message_take_bytes(Message *message, size_t length) {
    if (length > message->length) {
        message_reject(message, "insufficient data left in message");
        return NULL;
    }
    const char *bytes = message->data;
    message->data += length;
    message->length -= length;
    return bytes;
}

char message_take_byte(Message *message) {
    const char *bytes = message_take_bytes(message, 1);
    return bytes == NULL ? (char)0 : *bytes;
}

uint16_t message_take_int16(Message *message) {
    const char *bytes = message_take_bytes(message, sizeof(uint16_t));
    return bytes == NULL ? 0 : load_big16(bytes);
}

uint32_t message_take_int32(Message *message) {
    const char *bytes = message_take_bytes(message, sizeof(uint32_t));
    return bytes == NULL ? 0 : load_big32(bytes);
}

const char *message_take_string(Message *message) {
    size_t length = strnlen(message->data, message->length);
    if (length == message->length) {
        message_reject(message, "invalid string in message");
        return "";
    }
    const char *text = message_take_bytes(message, length + 1);
    if (!utf8_is_text(text, length)) {
        message->invalid_text = text;
        message->length = 0;
        return "";
    }
    return text;
}

bool message_finish(const Message *message, Error *error) {
    if (message->invalid_text != NULL) {
        return utf8_check_text(message->invalid_text, strlen(message->invalid_text), error);
    }
    if (message->fault != NULL) {
        FAIL(error, SQLSTATE_PROTOCOL_VIOLATION, "%s", message->fault);
    }
    if (message->length > 0) {
        FAIL(error, SQLSTATE_PROTOCOL_VIOLATION, "invalid message format");
    }
    return true;
}

void message_begin(Buffer *output, char type) {
    output->length = 0;
    buffer_append_byte(output, type);
    buffer_append_big32(output, 0);
}

void message_append_string(Buffer *output, const char *text) {
    buffer_append(output, text, strlen(text) + 1);
}

void message_end(Buffer *output) {
    store_big32(output->data + 1, (uint32_t)(output->length - 1));
}

static void message_append_field(Buffer *output, char code, const char *text) {
    if (*text != '\0') {
        buffer_append_byte(output, code);
        message_append_string(output, text);
    }
}

void message_report(Buffer *output, const char *severity, const Error *error, const char *text) {
    bool is_error = strcmp(severity, "ERROR") == 0 || strcmp(severity, "FATAL") == 0;
    message_begin(output, is_error ? 'E' : 'N');
    message_append_field(output, 'S', severity);
    message_append_field(output, 'V', severity);
    message_append_field(output, 'C', error->sqlstate);
    message_append_field(output, 'M', error->message);
    message_append_field(output, 'D', error->detail);
    message_append_field(output, 'H', error->hint);
    if (text != NULL && error->position > 0) {
        size_t bytes_before = strnlen(text, (size_t)error->position - 1);
        buffer_append_format(output, "P%zu", utf8_count_characters(text, bytes_before) + 1);
        buffer_append_byte(output, '\0');
    }
    buffer_append_byte(output, '\0');
}

void message_describe_rows(Buffer *output, const ResultShape *shape) {
    if (!shape->has_rows) {
        message_begin(output, 'n');
        return;
    }
    message_begin(output, 'T');
    buffer_append_big16(output, (uint16_t)shape->fields.count);
    FOR_EACH (field, shape->fields) {
        const TypeInfo *type = type_info(field.type.id);
        message_append_string(output, field.name);
        buffer_append_big32(output, 0); /* the table that it comes from, */
        buffer_append_big16(output, 0); /* and its place there */
        buffer_append_big32(output, type->oid);
        buffer_append_big16(output, (uint16_t)type->length);
        buffer_append_big32(output, (uint32_t)field.type.modifier);
        buffer_append_big16(output, field.is_binary);
    }
}
