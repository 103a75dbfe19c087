/* outbox.h: messages on their way from the threads that make them to the one that writes them out.
 * Adding never waits: the outbox says when it is full, and it is for the producers to pause. An empty
 * one holds no memory. Any number of threads may add at once, while one at a time takes. */
#pragma once

#include "base/budget.h"

typedef struct Outbox Outbox;

/* `writer` is woken whenever enough has gathered to be worth a write; less than that waits until the
 * writer looks for reasons of its own. Large pieces are charged to `budget`. */
Outbox *outbox_create(Arena *owner, Budget *budget, Waker writer);

/* Copies whole messages in. */
void outbox_add(Outbox *outbox, const char *bytes, size_t length);

/* Writes `length` bytes of whole messages, and may scribble on TAIL_PADDING_BYTES after them. */
typedef void OutboxFiller(void *context, char *bytes);
/* As outbox_add, but has large messages made in place. */
MUST_USE bool outbox_fill(Outbox *outbox, size_t length, OutboxFiller *fill, void *context, Error *error);

/* Whether producers should pause. If so, a later outbox_take says when they may go on. */
bool outbox_is_full(Outbox *outbox);
/* The oldest bytes, which stay where they are until taken; NULL if there are none. They end where a
 * message does. */
const char *outbox_peek(Outbox *outbox, size_t *length);
/* Drops that many of the bytes last peeked at. True if paused producers should now go on. */
bool outbox_take(Outbox *outbox, size_t length);
