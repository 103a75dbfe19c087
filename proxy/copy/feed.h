/* feed.h: a table whose rows a session's thread hands to an execution, a batch at a time. That thread never
 * waits for it: when it has to, it is told to leave, and its receiver is woken later. */
#pragma once

#include "engine/execution/source.h"
#include "proxy/session/receiver.h"

typedef struct Feed Feed;

/* `arena` must outlive the execution. */
Feed *feed_create(Arena *arena, Receiver *receiver);
/* Its columns are for the binder to fill in. It can be scanned once. */
Table *feed_table(Feed *feed);
/* Must be called when the execution is about to finish, for whatever reason. */
Waker feed_finisher(Feed *feed);

typedef enum FeedState {
    FEED_BUSY,     /* with the last batch: the receiver will be woken, as after PROGRESS_WAITING */
    FEED_HUNGRY,   /* for another */
    FEED_FINISHED, /* the execution has failed, or has had all the rows that it wanted */
} FeedState;

FeedState feed_poll(Feed *feed);
/* Only while it is not busy. The vectors must last for as long as it then is. */
void feed_offer(Feed *feed, const Vector *columns, size_t row_count);
/* The same; it is then busy until it has finished. */
void feed_end(Feed *feed);
