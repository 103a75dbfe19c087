#include "proxy/copy/feed.h"

#include <pthread.h>

enum {
    GUESSED_ROWS = 100000
};

struct Feed {
    Table table;
    Source source;
    Receiver *receiver;
    const ScanPlan *plan;

    pthread_mutex_t lock; /* over all that follows */
    Waker reader;         /* zeroed unless the source has one */
    FeedState state;
    const Vector *offered; /* NULL once the reader has them */
    size_t offered_rows;
    bool has_ended;
    bool is_awaited;
};

static void feed_unlock_in_state(Feed *feed, FeedState state) {
    bool wakes = feed->is_awaited && state != FEED_BUSY;
    feed->is_awaited &= !wakes;
    feed->state = state;
    pthread_mutex_unlock(&feed->lock);
    if (wakes) {
        feed->receiver->wake(feed->receiver);
    }
}

/* The execution's side. */

static void feed_set_reader(Feed *feed, Waker reader) {
    pthread_mutex_lock(&feed->lock);
    feed->reader = reader;
    pthread_mutex_unlock(&feed->lock);
}

static void *feed_create_reader(Source *source, Arena *arena, Waker waker) {
    feed_set_reader(CONTAINER_OF(source, Feed, source), waker);
    return NULL;
}

static void feed_forget_reader(void *feed) {
    feed_set_reader(feed, (Waker){0});
}

/* Asking again is how the reader shows that it has done with the last batch. */
static Poll feed_next(Source *source, void *reader, Batch *batch, Error *error) {
    Feed *feed = CONTAINER_OF(source, Feed, source);
    pthread_mutex_lock(&feed->lock);
    const Vector *columns = feed->offered;
    Selection live = selection_all(feed->offered_rows);
    Poll poll = columns != NULL ? POLL_ROWS : feed->has_ended ? POLL_END : POLL_PENDING;
    feed->offered = NULL;
    feed_unlock_in_state(feed, poll == POLL_PENDING ? FEED_HUNGRY : FEED_BUSY);
    if (poll == POLL_ROWS) {
        batch->live = live;
        for (size_t index = 0; index < feed->plan->columns.count; index++) {
            const Vector *column = &columns[feed->plan->columns.items[index].position];
            batch_set(batch, index, vector_narrow(column, live, batch->scratch));
        }
    }
    return poll;
}

static Source *feed_open(const Table *table, const ScanRequest *request, Error *error) {
    Feed *feed = CONTAINER_OF(table, Feed, table);
    feed->plan = request->plan;
    arena_add_cleanup(request->arena, feed_forget_reader, feed);
    return &feed->source;
}

static void feed_finish(void *context) {
    Feed *feed = context;
    pthread_mutex_lock(&feed->lock);
    feed_unlock_in_state(feed, FEED_FINISHED);
}

/* The session's side. */

Feed *feed_create(Arena *arena, Receiver *receiver) {
    static const SourceMethods methods = {.create_reader = feed_create_reader, .next = feed_next};
    Feed *feed = NEW(arena, Feed);
    *feed = (Feed){
        .table = {.name = "STDIN", .row_estimate = GUESSED_ROWS, .open = feed_open},
        .source = {.methods = &methods, .reader_limit = 1},
        .receiver = receiver,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .state = FEED_HUNGRY,
    };
    return feed;
}

Table *feed_table(Feed *feed) {
    return &feed->table;
}

Waker feed_finisher(Feed *feed) {
    return (Waker){.wake = feed_finish, .context = feed};
}

FeedState feed_poll(Feed *feed) {
    pthread_mutex_lock(&feed->lock);
    FeedState state = feed->state;
    feed->is_awaited = state == FEED_BUSY;
    pthread_mutex_unlock(&feed->lock);
    return state;
}

void feed_offer(Feed *feed, const Vector *columns, size_t row_count) {
    pthread_mutex_lock(&feed->lock);
    feed->offered = columns;
    feed->offered_rows = row_count;
    feed->has_ended = columns == NULL;
    feed->state = feed->state == FEED_FINISHED ? FEED_FINISHED : FEED_BUSY;
    if (feed->reader.wake != NULL) {
        feed->reader.wake(feed->reader.context);
    }
    pthread_mutex_unlock(&feed->lock);
}

void feed_end(Feed *feed) {
    feed_offer(feed, NULL, 0);
}
