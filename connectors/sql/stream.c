#include "connectors/sql/stream.h"

#include <inttypes.h>
#include <sys/queue.h>

#include "connectors/sql/row_room.h"
#include "engine/execution/spool.h"
#include "engine/vector/serialize.h"

enum {
    QUEUE_BATCHES = 8,
    READER_LIMIT = 4,
    ROWS_PER_READER = 100000,
};
#define QUEUE_BYTES (16 * MEBIBYTE) /* which only huge rows reach */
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

/* One query at the source. Only the I/O thread that runs it changes it. */
typedef struct Part {
    LeaseJob job;
    FetchStream *stream;
    Fetch fetch;
    int64_t spools_at; /* from then on its rows do not wait for room */
    bool is_spooling;
} Part;

struct FetchStream {
    Source source;
    Lease *lease;
    Fetch pattern; /* what its queries have in common */
    Part whole;
    bool leads_with_tag;
    uint64_t row_cap;
    Budget *budget;

    pthread_mutex_t mutex;
    pthread_cond_t has_room;
    Arena *arena;
    size_t unfinished_parts;
    FetchProfile profile;
    uint64_t storage;   /* as its first query found it */
    int64_t full_since; /* 0 if a reader has taken rows since the queue was last found full */
    Reader readers[READER_LIMIT];
    size_t reader_count;
    ParcelQueue ready;
    size_t ready_count;
    size_t ready_bytes;
    ParcelQueue spare;
    Spool *spool;
    size_t spooled_count;
    size_t next_spooled;
    bool is_stopped;
    const Error *error; /* the lease's */
};

static Parcel *pop_parcel(ParcelQueue *queue) {
    Parcel *parcel = STAILQ_FIRST(queue);
    if (parcel != NULL) {
        STAILQ_REMOVE_HEAD(queue, entry);
    }
    return parcel;
}

/* The I/O threads' side. */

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

static bool is_full(const FetchStream *stream) {
    return stream->ready_count >= QUEUE_BATCHES || stream->ready_bytes >= QUEUE_BYTES;
}

static void wait_for_room(Part *part) {
    FetchStream *stream = part->stream;
    while (is_full(stream) && !stream->is_stopped && !part->is_spooling) {
        int64_t now = clock_nanoseconds();
        stream->full_since = stream->full_since == 0 ? now : stream->full_since;
        part->is_spooling = now - stream->full_since >= LEASE_IDLE_NANOSECONDS || now >= part->spools_at ||
                            lease_job_is_awaited(&part->job);
        if (!part->is_spooling) {
            clock_wait_until(&stream->has_room, &stream->mutex, now + LEASE_PATIENCE_NANOSECONDS);
        }
    }
}

/* An empty parcel, as soon as there is somewhere to put it; NULL once no more rows are wanted. */
static Parcel *take_empty_parcel(Part *part) {
    FetchStream *stream = part->stream;
    pthread_mutex_lock(&stream->mutex);
    wait_for_room(part);
    Parcel *parcel = stream->is_stopped ? NULL : pop_parcel(&stream->spare);
    if (parcel == NULL && !stream->is_stopped) {
        parcel = NEW(stream->arena, Parcel);
        parcel->rows.arena = arena_create_child(stream->arena);
        arena_meter_beyond(parcel->rows.arena, stream->budget, USUAL_ROWS_BYTES);
    }
    pthread_mutex_unlock(&stream->mutex);
    if (parcel != NULL) {
        arena_reset(parcel->rows.arena);
    }
    return parcel;
}

static MUST_USE bool deliver(Part *part, Parcel *parcel, Error *error) {
    FetchStream *stream = part->stream;
    Rows *rows = &parcel->rows;
    size_t column_count = fetch_vector_count(&part->fetch);
    Selection live = selection_all(rows->count);
    for (size_t index = 0; index < column_count; index++) {
        rows->columns[index] = vector_narrow(&rows->columns[index], live, rows->arena);
    }
    if (part->is_spooling) {
        TRY(row_make_room(rows->arena, rows->received_bytes, 0, error));
        Buffer *serialized = buffer_create(rows->arena);
        batch_serialize(rows->columns, column_count, live, rows->arena, serialized);
        TRY(spool_append(stream->spool, serialized->data, serialized->length, error));
    }

    pthread_mutex_lock(&stream->mutex);
    if (part->is_spooling) {
        stream->spooled_count++;
        STAILQ_INSERT_HEAD(&stream->spare, parcel, entry);
    } else {
        stream->ready_count++;
        stream->ready_bytes += rows->received_bytes;
        STAILQ_INSERT_TAIL(&stream->ready, parcel, entry);
    }
    /* The job's end wakes the readers for the last rows. Were they to stop the stream before that,
     * a link that is done would be interrupted and lost. */
    wake_readers(stream, rows->is_last ? 0 : 1);
    pthread_mutex_unlock(&stream->mutex);
    return true;
}

/* Adds to the profile what came of a wait that began then. */
static MUST_USE bool account_for(FetchStream *stream, const Rows *rows, int64_t asked_at, Error *error) {
    pthread_mutex_lock(&stream->mutex);
    stream->profile.waiting_nanoseconds += clock_nanoseconds() - asked_at;
    stream->profile.bytes += rows->received_bytes;
    uint64_t total = stream->profile.rows += rows->count;
    pthread_mutex_unlock(&stream->mutex);
    if (total > stream->row_cap) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
             "a query gave more than the %" PRIu64 " rows that the option %s allows", stream->row_cap,
             OPTION_MAX_ROWS);
    }
    return true;
}

static bool report_moved_rows(Error *error) {
    error_set(error, SQLSTATE_SERIALIZATION_FAILURE, "a table was rewritten while it was being read");
    error_set_hint(error, "The statement might succeed if retried.");
    return false;
}

static MUST_USE bool start_part(Part *part, Link *link, Error *error) {
    FetchStream *stream = part->stream;
    int64_t asked_at = clock_nanoseconds();
    /* A slow reader must not be what makes the query run out of time. */
    part->spools_at = asked_at + part->fetch.time_limit_seconds * NANOSECONDS_PER_SECOND / 2;
    part->fetch.is_last = lease_job_is_last(&part->job);
    TRY(link_start(link, &part->fetch, error));
    pthread_mutex_lock(&stream->mutex);
    if (stream->profile.query_count++ == 0) {
        stream->storage = link->storage;
    }
    bool has_moved = part->fetch.storage_sql != NULL && link->storage != stream->storage;
    int64_t waited = clock_nanoseconds() - asked_at;
    stream->profile.waiting_nanoseconds += waited;
    stream->profile.starting_nanoseconds += waited;
    pthread_mutex_unlock(&stream->mutex);
    return !has_moved || report_moved_rows(error);
}

static bool run_part(LeaseJob *job, Link *link, Error *error) {
    Part *part = CONTAINER_OF(job, Part, job);
    TRY(start_part(part, link, error));
    while (link->fetch != NULL && lease_job_is_wanted(job)) {
        Parcel *parcel = take_empty_parcel(part);
        if (parcel == NULL) {
            break;
        }
        int64_t asked_at = clock_nanoseconds();
        TRY(link_read(link, &parcel->rows, error) &&
            account_for(part->stream, &parcel->rows, asked_at, error));
        TRY(parcel->rows.count == 0 || deliver(part, parcel, error));
    }
    return true;
}

static void end_part(LeaseJob *job, const Error *error) {
    FetchStream *stream = CONTAINER_OF(job, Part, job)->stream;
    pthread_mutex_lock(&stream->mutex);
    stream->unfinished_parts--;
    stream->error = stream->error != NULL ? stream->error : error;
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
        stream->ready_bytes -= reader->parcel->rows.received_bytes;
        stream->full_since = 0;
        pthread_cond_signal(&stream->has_room);
        return POLL_ROWS;
    }
    if (stream->next_spooled < stream->spooled_count) {
        *spooled = stream->next_spooled++;
        return POLL_ROWS;
    }
    reader->is_waiting = stream->unfinished_parts > 0;
    return reader->is_waiting ? POLL_PENDING : POLL_END;
}

static Poll next_batch(Source *source, void *state, Batch *batch, Error *error) {
    FetchStream *stream = CONTAINER_OF(source, FetchStream, source);
    Reader *reader = state;
    size_t spooled = 0;
    if (reader->parcel != NULL && reader->parcel->rows.received_bytes > USUAL_ROWS_BYTES) {
        arena_reset(reader->parcel->rows.arena); /* it may be spare for a long time */
    }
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
    for (size_t index = 0; index < fetch_vector_count(&stream->pattern); index++) {
        batch_set(batch, index, reader->parcel->rows.columns[index]);
    }
    return POLL_ROWS;
}

void fetch_stream_forgo(FetchStream *stream) {
    lease_withdraw(stream->lease, &stream->whole.job);
    pthread_mutex_lock(&stream->mutex);
    stream->is_stopped = true;
    pthread_cond_broadcast(&stream->has_room);
    pthread_mutex_unlock(&stream->mutex);
}

static void stop_stream(Source *source) {
    fetch_stream_forgo(CONTAINER_OF(source, FetchStream, source));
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
    return fetch;
}

/* The tag comes first where it can, since a source shows only the start of a long query. ODBC drivers
 * go by the first word. */
static const char *tag_query(FetchStream *stream, const char *sql) {
    const char *tag = lease_tag(stream->lease);
    if (tag == NULL || (!stream->leads_with_tag && stream->pattern.is_verbatim)) {
        return arena_copy_string(stream->arena, sql);
    }
    return stream->leads_with_tag ? arena_format(stream->arena, "%s %s", tag, sql)
                                  : arena_format(stream->arena, "%s %s", sql, tag);
}

static Part make_part(FetchStream *stream, const char *sql) {
    Fetch fetch = stream->pattern;
    fetch.sql = tag_query(stream, sql);
    return (Part){.job = {.run = run_part, .end = end_part, .time_limit_seconds = fetch.time_limit_seconds},
                  .stream = stream,
                  .fetch = fetch};
}

FetchStream *fetch_stream_create(const Remote *remote, Fetch fetch, double row_estimate) {
    Lease *lease = lease_set_find(remote->leases, remote->pool, remote->pin, remote->label);
    lease_add_rights(lease, (SlotRights){.holds_link = remote->holds_link});
    Arena *arena = lease_create_arena(lease);
    FetchStream *stream = NEW(arena, FetchStream);
    stream->source.methods = &stream_methods;
    stream->source.reader_limit = (size_t)LESSER(1 + row_estimate / ROWS_PER_READER, READER_LIMIT);
    stream->lease = lease;
    stream->arena = arena;
    stream->budget = remote->process_budget;
    stream->leads_with_tag = pool_driver(remote->pool) != &odbc_driver;
    stream->row_cap = options_row_cap(pool_options(remote->pool));
    stream->pattern = copy_fetch(fetch, arena);
    stream->pattern.time_limit_seconds = options_number(pool_options(remote->pool), OPTION_STATEMENT_TIMEOUT);
    if (remote->time_zone != NULL) {
        stream->pattern.time_zone = arena_copy_string(arena, remote->time_zone);
    }
    stream->whole = make_part(stream, fetch.sql);
    stream->unfinished_parts = 1;
    pthread_mutex_init(&stream->mutex, NULL);
    pthread_cond_init(&stream->has_room, NULL);
    arena_add_cleanup(arena, destroy_stream, stream);
    STAILQ_INIT(&stream->ready);
    STAILQ_INIT(&stream->spare);
    stream->spool = spool_create(arena, SPOOL_READ_ONCE, remote->process_budget, SPOOL_MEMORY_BYTES,
                                 spill_file_create(arena, remote->spill_space, NULL));
    lease_announce(lease, &stream->whole.job);
    return stream;
}

void fetch_stream_relay(FetchStream *stream, Fetch fetch, const bool *binary_columns) {
    fetch.time_limit_seconds = stream->pattern.time_limit_seconds;
    fetch.time_zone = stream->pattern.time_zone;
    fetch.relayed_binary_columns =
        arena_copy(stream->arena, binary_columns, fetch.column_count * sizeof(bool));
    stream->pattern = copy_fetch(fetch, stream->arena);
    stream->whole.fetch = make_part(stream, fetch.sql).fetch;
}

void fetch_stream_schedule(FetchStream *stream, JobTiming timing, bool is_heavy) {
    lease_schedule(stream->lease, &stream->whole.job, timing, is_heavy);
}

size_t fetch_stream_link_limit(const FetchStream *stream) {
    return lease_link_limit(stream->lease);
}

bool fetch_stream_has_begun(FetchStream *stream) {
    return lease_has_begun(stream->lease, &stream->whole.job);
}

bool fetch_stream_replace(FetchStream *stream, StringList queries, const char *storage_sql, bool is_heavy) {
    pthread_mutex_lock(&stream->mutex);
    storage_sql = storage_sql != NULL ? arena_copy_string(stream->arena, storage_sql) : NULL;
    LeaseJob **jobs = NEW_ARRAY(stream->arena, LeaseJob *, queries.count);
    for (size_t index = 0; index < queries.count; index++) {
        Part *part = NEW(stream->arena, Part);
        *part = make_part(stream, queries.items[index]);
        part->fetch.storage_sql = storage_sql;
        jobs[index] = &part->job;
    }
    bool is_in_time = lease_replace(stream->lease, &stream->whole.job, jobs, queries.count, is_heavy);
    if (is_in_time) {
        stream->unfinished_parts = queries.count;
    }
    pthread_mutex_unlock(&stream->mutex);
    return is_in_time;
}

void fetch_stream_start(FetchStream *stream) {
    lease_start(stream->lease);
}

Source *fetch_stream_open(FetchStream *stream) {
    lease_submit(stream->lease, &stream->whole.job);
    return &stream->source;
}

FetchProfile fetch_stream_profile(FetchStream *stream) {
    pthread_mutex_lock(&stream->mutex);
    FetchProfile profile = stream->profile;
    pthread_mutex_unlock(&stream->mutex);
    return profile;
}
