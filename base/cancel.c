#include "base/cancel.h"

#include <pthread.h>
#include <stdatomic.h>

struct Cancel {
    pthread_mutex_t mutex;
    atomic_bool is_requested; /* set after `reason`, which then never changes */
    Error reason;
    CancelListener *listeners;
};

static void destroy_cancel(void *resource) {
    Cancel *cancel = resource;
    /* A listener may have led straight to this call, while its requester still holds the lock. */
    pthread_mutex_lock(&cancel->mutex);
    pthread_mutex_unlock(&cancel->mutex);
    pthread_mutex_destroy(&cancel->mutex);
}

Cancel *cancel_create(Arena *owner) {
    Cancel *cancel = NEW(owner, Cancel);
    pthread_mutex_init(&cancel->mutex, NULL);
    arena_add_cleanup(owner, destroy_cancel, cancel);
    return cancel;
}

bool cancel_is_requested(const Cancel *cancel) {
    return atomic_load_explicit(&cancel->is_requested, memory_order_acquire);
}

bool cancel_check(const Cancel *cancel, Error *error) {
    if (UNLIKELY(cancel_is_requested(cancel))) {
        *error = cancel->reason;
        return false;
    }
    return true;
}

void cancel_request(Cancel *cancel, const Error *reason) {
    pthread_mutex_lock(&cancel->mutex);
    if (!cancel_is_requested(cancel)) {
        cancel->reason = *reason;
        atomic_store_explicit(&cancel->is_requested, true, memory_order_release);
        for (CancelListener *listener = cancel->listeners; listener != NULL; listener = listener->next) {
            listener->notify(listener->context);
        }
    }
    pthread_mutex_unlock(&cancel->mutex);
}

void cancel_listen(Cancel *cancel, CancelListener *listener) {
    pthread_mutex_lock(&cancel->mutex);
    listener->next = cancel->listeners;
    cancel->listeners = listener;
    if (cancel_is_requested(cancel)) {
        listener->notify(listener->context);
    }
    pthread_mutex_unlock(&cancel->mutex);
}

void cancel_unlisten(Cancel *cancel, CancelListener *listener) {
    pthread_mutex_lock(&cancel->mutex);
    for (CancelListener **link = &cancel->listeners; *link != NULL; link = &(*link)->next) {
        if (*link == listener) {
            *link = listener->next;
            break;
        }
    }
    pthread_mutex_unlock(&cancel->mutex);
}
