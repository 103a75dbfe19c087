/* message.h: reading and writing the messages of PostgreSQL's protocol, version 3. A message is a type
 * byte, a big-endian length that counts itself, and a body; only a connection's first has no type. */
#pragma once

#include "base/charset.h"
#include "base/endian.h"
#include "base/error.h"
#include "proxy/session/receiver.h"

enum {
    MESSAGE_LENGTH_BYTES = 4,
    MESSAGE_HEADER_BYTES = 1 + MESSAGE_LENGTH_BYTES,
    MESSAGE_UNTYPED = 0,
    NULL_VALUE_LENGTH = -1,
    MESSAGE_LIMIT_BYTES = 256 * MEBIBYTE, /* from a client that has logged in */
};

/* Why a message of that length is not taken: it is over our limit, or no client could have meant it. */
const Error *message_refusal(size_t length);

/* What is left to read of a client's message. Reading never fails on the spot: past a fault it gives
 * zeros and empty strings, and message_finish reports the first. So read every field, then finish,
 * and only then act. */
typedef struct Message {
    char type;
    const char *data;
    size_t length;
    const Error *refusal; /* NULL unless its body was thrown away: see intake.h */
    const char *fault;
    const char *invalid_text;
    const CharsetTable *charset; /* that its strings are in; NULL for UTF-8 */
    Arena *arena;                /* for those that are converted */
} Message;

char message_take_byte(Message *message);
uint16_t message_take_int16(Message *message);
uint32_t message_take_int32(Message *message);
/* NULL if there are not that many. */
const char *message_take_bytes(Message *message, size_t length);
/* Terminated, and valid UTF-8. */
const char *message_take_string(Message *message);
/* Also fails if anything is left. */
MUST_USE bool message_finish(const Message *message, Error *error);

/* Makes `output` an empty message, to which the body is then appended. */
void message_begin(Buffer *output, char type);
void message_append_string(Buffer *output, const char *text);
/* The same, in the client's character set. */
MUST_USE bool message_append_text(Buffer *output, const char *text, const CharsetTable *charset,
                                  Error *error);
/* Fills in the length. */
void message_end(Buffer *output);

/* These make `output` one message, not yet ended. */

/* An ErrorResponse for the severities "ERROR" and "FATAL", and otherwise a NoticeResponse. `text` is the one
 * that the error's position refers to, or NULL. If `charset` lacks a character of it, that is reported
 * instead. */
void message_report(Buffer *output, const char *severity, const Error *error, const char *text,
                    const CharsetTable *charset);
/* A RowDescription, or NoData. */
MUST_USE bool message_describe_rows(Buffer *output, const ResultShape *shape, const CharsetTable *charset,
                                    Error *error);
