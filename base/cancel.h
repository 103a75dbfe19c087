/* cancel.h: tells everything that works for a statement to stop. Loops poll the token; code that
 * blocks listens to it. The first reason given stays. Thread-safe. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

typedef struct Cancel Cancel;

/* Storage for one subscription, owned by the subscriber. */
typedef struct CancelListener {
    void (*notify)(void *context);
    void *context;
    struct CancelListener *next;
} CancelListener;

Cancel *cancel_create(Arena *owner);
/* Never blocks for long, so an event loop may call it. */
void cancel_request(Cancel *cancel, const Error *reason);
bool cancel_is_requested(const Cancel *cancel);
/* Fails with the reason once cancellation has been requested. */
MUST_USE bool cancel_check(const Cancel *cancel, Error *error);

/* `notify` runs once, on the cancelling thread, or at once if that has already happened. It runs
 * under the token's lock: it must be quick, and must not listen, unlisten or request. After
 * cancel_unlisten returns it is not running and never will. */
void cancel_listen(Cancel *cancel, CancelListener *listener);
void cancel_unlisten(Cancel *cancel, CancelListener *listener);
