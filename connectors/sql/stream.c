#include "connectors/sql/stream.h"

#include <sys/queue.h>

#include "engine/execution/spool.h"
#include "engine/vector/serialize.h"

enum {
    QUEUE_BATCHES = 8,
    READER_LIMIT = 4,
    ROWS_PER_READER = 100000,
};
#define SPOOL_MEMORY_BYTES (8 * MEBIBYTE)

/* Rows with the memory that they lie in. Parcels go round: spare, filled, ready, read, spare. */
typedef struct Parcel {
    Rows rows;
    STAILQ_ENTRY(Parcel) entry;
} Parcel;
typedef STAILQ_HEAD(, Parcel) ParcelQueue;

typedef struct Reader {
    Waker waker;
    bool is_waiting;
    Parcel *parcel; /* behind the batch that it was last given */
} Reader;

struct FetchStream {
    Source source;
    LeaseJob job;
    Lease *lease;
    Fetch fetch;

    /* Only the I/O thread uses these, once the stream is made. */
    Arena *arena;
    Buffer *serialized;
    bool is_spooling;

    pthread_mutex_t mutex;
    pthread_cond_t has_room;
    Reader readers[READER_LIMIT];
    size_t reader_count;
    ParcelQueue ready;
    size_t ready_count;
    ParcelQueue spare;
    Spool *spool;
    size_t spooled_count;
    size_t next_spooled;
    bool is_stopped;
    bool has_ended;
    const Error *error; /* the lease's */
};

static Parcel *pop_parcel(ParcelQueue *queue) {
    Parcel *parcel = STAILQ_FIRST(queue);
    if (parcel != NULL) {
        STAILQ_REMOVE_HEAD(queue, entry);
    }
    return parcel;
}

/* The I/O thread's side. */

static void wake_readers(FetchStream *stream, size_t wanted) {
    for (size_t index = 0; index < stream->reader_count && wanted > 0 && !stream->is_stopped; index++) {
        Reader *reader = &stream->readers[index];
        if (reader->is_waiting) {
            reader->is_waiting = false;
            reader->waker.wake(reader->waker.context);
            wanted--;
        }
    }
}

static void wait_for_room(FetchStream *stream) {
    int64_t idle_at = clock_nanoseconds() + LEASE_IDLE_NANOSECONDS;
    while (stream->ready_count == QUEUE_BATCHES && !stream->is_stopped && !stream->is_spooling) {
        int64_t now = clock_nanoseconds();
        stream->is_spooling = now >= idle_at || lease_is_awaited(stream->lease);
        if (!stream->is_spooling) {
            clock_wait_until(&stream->has_room, &stream->mutex, now + LEASE_PATIENCE_NANOSECONDS);
        }
    }
}

/* An empty parcel, as soon as there is somewhere to put it; NULL once no more rows are wanted. */
static Parcel *take_empty_parcel(FetchStream *stream) {
    pthread_mutex_lock(&stream->mutex);
    wait_for_room(stream);
    bool is_stopped = stream->is_stopped;
    Parcel *parcel = pop_parcel(&stream->spare);
    pthread_mutex_unlock(&stream->mutex);
    if (is_stopped) {
        return NULL;
    }
    if (parcel == NULL) {
        parcel = NEW(stream->arena, Parcel);
        parcel->rows.arena = arena_create_child(stream->arena);
    }
    arena_reset(parcel->rows.arena);
    return parcel;
}

static MUST_USE bool deliver(FetchStream *stream, Parcel *parcel, Error *error) {
    Rows *rows = &parcel->rows;
    size_t column_count = stream->fetch.column_count;
    Selection live = selection_all(rows->count);
    for (size_t index = 0; index < column_count; index++) {
        rows->columns[index] = vector_narrow(&rows->columns[index], live, rows->arena);
    }
    if (stream->is_spooling) {
        stream->serialized->length = 0;
        batch_serialize(rows->columns, column_count, live, rows->arena, stream->serialized);
        TRY(spool_append(stream->spool, stream->serialized->data, stream->serialized->length, error));
    }

    pthread_mutex_lock(&stream->mutex);
    if (stream->is_spooling) {
        stream->spooled_count++;
        STAILQ_INSERT_HEAD(&stream->spare, parcel, entry);
    } else {
        stream->ready_count++;
        STAILQ_INSERT_TAIL(&stream->ready, parcel, entry);
    }
    /* The job's end wakes the readers for the last rows. Were they to stop the stream before that,
     * a link that is done would be interrupted and lost. */
    wake_readers(stream, rows->is_last ? 0 : 1);
    pthread_mutex_unlock(&stream->mutex);
    return true;
}

static bool run_stream(LeaseJob *job, Link *link, Error *error) {
    FetchStream *stream = CONTAINER_OF(job, FetchStream, job);
    stream->fetch.is_last = lease_is_on_last_job(stream->lease);
    TRY(link_start(link, &stream->fetch, error));
    while (link->fetch != NULL && lease_is_wanted(stream->lease)) {
        Parcel *parcel = take_empty_parcel(stream);
        if (parcel == NULL) {
            break;
        }
        TRY(link_read(link, &parcel->rows, error));
        TRY(parcel->rows.count == 0 || deliver(stream, parcel, error));
    }
    return true;
}

static void end_stream(LeaseJob *job, const Error *error) {
    FetchStream *stream = CONTAINER_OF(job, FetchStream, job);
    pthread_mutex_lock(&stream->mutex);
    stream->has_ended = true;
    stream->error = error;
    wake_readers(stream, READER_LIMIT);
    pthread_mutex_unlock(&stream->mutex);
}

/* The workers' side. */

static void *create_reader(Source *source, Arena *arena, Waker waker) {
    FetchStream *stream = CONTAINER_OF(source, FetchStream, source);
    pthread_mutex_lock(&stream->mutex);
    assert(stream->reader_count < READER_LIMIT);
    Reader *reader = &stream->readers[stream->reader_count++];
    reader->waker = waker;
    pthread_mutex_unlock(&stream->mutex);
    return reader;
}

/* With POLL_ROWS, the reader has a parcel, or else `*spooled` is the number of its batch in the spool. */
static Poll claim_rows(FetchStream *stream, Reader *reader, size_t *spooled, Error *error) {
    if (reader->parcel != NULL) {
        STAILQ_INSERT_HEAD(&stream->spare, reader->parcel, entry);
        reader->parcel = NULL;
    }
    if (stream->error != NULL) {
        *error = *stream->error;
        return POLL_FAILED;
    }
    reader->parcel = pop_parcel(&stream->ready);
    if (reader->parcel != NULL) {
        stream->ready_count--;
        pthread_cond_signal(&stream->has_room);
        return POLL_ROWS;
    }
    if (stream->next_spooled < stream->spooled_count) {
        *spooled = stream->next_spooled++;
        return POLL_ROWS;
    }
    reader->is_waiting = !stream->has_ended;
    return stream->has_ended ? POLL_END : POLL_PENDING;
}

static Poll next_batch(Source *source, void *state, Batch *batch, Error *error) {
    FetchStream *stream = CONTAINER_OF(source, FetchStream, source);
    Reader *reader = state;
    size_t spooled = 0;
    pthread_mutex_lock(&stream->mutex);
    Poll poll = claim_rows(stream, reader, &spooled, error);
    pthread_mutex_unlock(&stream->mutex);
    if (poll != POLL_ROWS) {
        return poll;
    }
    if (reader->parcel == NULL) {
        return spool_read(stream->spool, spooled, batch, error) ? POLL_ROWS : POLL_FAILED;
    }
    batch->live = selection_all(reader->parcel->rows.count);
    for (size_t index = 0; index < stream->fetch.column_count; index++) {
        batch_set(batch, index, reader->parcel->rows.columns[index]);
    }
    return POLL_ROWS;
}

static void stop_stream(Source *source) {
    FetchStream *stream = CONTAINER_OF(source, FetchStream, source);
    lease_withdraw(stream->lease, &stream->job);
    pthread_mutex_lock(&stream->mutex);
    stream->is_stopped = true;
    pthread_cond_signal(&stream->has_room);
    pthread_mutex_unlock(&stream->mutex);
}

static const SourceMethods stream_methods = {
    .create_reader = create_reader, .next = next_batch, .stop = stop_stream};

static void destroy_stream(void *resource) {
    FetchStream *stream = resource;
    pthread_cond_destroy(&stream->has_room);
    pthread_mutex_destroy(&stream->mutex);
}

static Fetch copy_fetch(Fetch fetch, Arena *arena) {
    FetchColumn *columns = arena_copy(arena, fetch.columns, fetch.column_count * sizeof *columns);
    for (size_t index = 0; index < fetch.column_count; index++) {
        columns[index].name = arena_copy_string(arena, columns[index].name);
    }
    fetch.columns = columns;
    fetch.sql = arena_copy_string(arena, fetch.sql);
    return fetch;
}

FetchStream *fetch_stream_create(const Remote *remote, Fetch fetch, double row_estimate) {
    Lease *lease = lease_set_find(remote->leases, remote->pool, remote->pin, remote->label);
    Arena *arena = lease_create_arena(lease);
    FetchStream *stream = NEW(arena, FetchStream);
    stream->source.methods = &stream_methods;
    stream->source.reader_limit = (size_t)LESSER(1 + row_estimate / ROWS_PER_READER, READER_LIMIT);
    stream->job = (LeaseJob){.run = run_stream, .end = end_stream};
    stream->lease = lease;
    stream->fetch = copy_fetch(fetch, arena);
    stream->arena = arena;
    stream->serialized = buffer_create(arena);
    pthread_mutex_init(&stream->mutex, NULL);
    pthread_cond_init(&stream->has_room, NULL);
    arena_add_cleanup(arena, destroy_stream, stream);
    STAILQ_INIT(&stream->ready);
    STAILQ_INIT(&stream->spare);
    stream->spool = spool_create(arena, SPOOL_READ_ONCE, remote->process_budget, SPOOL_MEMORY_BYTES,
                                 arena_copy_string(arena, remote->spill_directory));
    lease_announce(lease, &stream->job);
    return stream;
}

Source *fetch_stream_open(FetchStream *stream) {
    lease_submit(stream->lease, &stream->job);
    return &stream->source;
}
