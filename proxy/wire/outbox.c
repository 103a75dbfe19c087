#include "proxy/wire/outbox.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    PIECE_BYTES = 64 * KIBIBYTE,
    FIRST_PIECE_BYTES = 8 * KIBIBYTE, /* most replies are small, and freeing a large piece is slow */
    /* Anything smaller is copied to share a piece, and so a write, with its neighbours. */
    OWN_PIECE_BYTES = 16 * KIBIBYTE,
    PAUSE_BYTES = 2 * MEBIBYTE,
    RESUME_BYTES = 1 * MEBIBYTE,
};

typedef struct Piece {
    struct Piece *next;
    char *data; /* in `block`, or else right after this struct */
    Block block;
    size_t taken;
    size_t length;
    size_t capacity;
} Piece;

struct Outbox {
    Budget *budget;
    Waker writer;
    pthread_mutex_t lock;
    Piece *first;
    Piece *last;
    size_t queued_bytes;
    atomic_bool has_paused_producers; /* changes under the lock */
};

static Piece *piece_create(size_t capacity) {
    Piece *piece = memory_resize(NULL, sizeof *piece + capacity);
    *piece = (Piece){.data = (char *)(piece + 1), .capacity = capacity};
    return piece;
}

static void piece_free(Piece *piece) {
    block_release(&piece->block);
    free(piece);
}

static void outbox_drop_first(Outbox *outbox) {
    Piece *piece = outbox->first;
    outbox->first = piece->next;
    if (outbox->first == NULL) {
        outbox->last = NULL;
    }
    piece_free(piece);
}

static void outbox_destroy(void *resource) {
    Outbox *outbox = resource;
    while (outbox->first != NULL) {
        outbox_drop_first(outbox);
    }
    pthread_mutex_destroy(&outbox->lock);
}

Outbox *outbox_create(Arena *owner, Budget *budget, Waker writer) {
    Outbox *outbox = NEW(owner, Outbox);
    outbox->budget = budget;
    outbox->writer = writer;
    pthread_mutex_init(&outbox->lock, NULL);
    arena_add_cleanup(owner, outbox_destroy, outbox);
    return outbox;
}

static void outbox_link(Outbox *outbox, Piece *piece) {
    *(outbox->last == NULL ? &outbox->first : &outbox->last->next) = piece;
    outbox->last = piece;
}

static void outbox_count_and_unlock(Outbox *outbox, size_t added_bytes) {
    outbox->queued_bytes += added_bytes;
    if (outbox->queued_bytes >= PAUSE_BYTES) {
        outbox->has_paused_producers = true;
    }
    bool is_worth_writing = outbox->queued_bytes >= PIECE_BYTES;
    pthread_mutex_unlock(&outbox->lock);
    if (is_worth_writing) {
        outbox->writer.wake(outbox->writer.context);
    }
}

void outbox_add(Outbox *outbox, const char *bytes, size_t length) {
    pthread_mutex_lock(&outbox->lock);
    if (outbox->last == NULL || outbox->last->capacity - outbox->last->length < length) {
        size_t capacity = outbox->last == NULL ? FIRST_PIECE_BYTES : PIECE_BYTES;
        outbox_link(outbox, piece_create(GREATER(length, capacity)));
    }
    memcpy(outbox->last->data + outbox->last->length, bytes, length);
    outbox->last->length += length;
    outbox_count_and_unlock(outbox, length);
}

bool outbox_fill(Outbox *outbox, size_t length, OutboxFiller *fill, void *context, Error *error) {
    if (length < OWN_PIECE_BYTES) {
        char bytes[OWN_PIECE_BYTES + TAIL_PADDING_BYTES];
        fill(context, bytes);
        outbox_add(outbox, bytes, length);
        return true;
    }
    Block block = {0};
    TRY(block_reserve(&block, outbox->budget, length + TAIL_PADDING_BYTES, 0, error));
    fill(context, block.data);
    Piece *piece = piece_create(0);
    *piece = (Piece){.data = block.data, .block = block, .length = length, .capacity = length};

    pthread_mutex_lock(&outbox->lock);
    outbox_link(outbox, piece);
    outbox_count_and_unlock(outbox, length);
    return true;
}

bool outbox_is_full(Outbox *outbox) {
    return outbox->has_paused_producers;
}

const char *outbox_peek(Outbox *outbox, size_t *length) {
    pthread_mutex_lock(&outbox->lock);
    const Piece *piece = outbox->first;
    const char *bytes = piece == NULL ? NULL : piece->data + piece->taken;
    *length = piece == NULL ? 0 : piece->length - piece->taken;
    pthread_mutex_unlock(&outbox->lock);
    return bytes;
}

bool outbox_take(Outbox *outbox, size_t length) {
    pthread_mutex_lock(&outbox->lock);
    outbox->first->taken += length;
    if (outbox->first->taken == outbox->first->length) {
        outbox_drop_first(outbox);
    }
    outbox->queued_bytes -= length;
    bool has_room_again = outbox->has_paused_producers && outbox->queued_bytes <= RESUME_BYTES;
    if (has_room_again) {
        outbox->has_paused_producers = false;
    }
    pthread_mutex_unlock(&outbox->lock);
    return has_room_again;
}
