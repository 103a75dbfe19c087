#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/random.h"
#include "base/thread_sparing.h"
#include "connectors/journal/state.h"
#include "engine/types/calendar.h"

enum {
    BLOCK_BYTES = MEBIBYTE, /* so many records are written without delay */
    CONGESTION_BYTES = 8 * MEBIBYTE,
    LIMIT_BYTES = 16 * MEBIBYTE,
    PREFETCHED_BYTES = 256,
    CACHE_LINE_BYTES = 64,
};

#define GATHERING_NANOSECONDS (200 * NANOSECONDS_PER_MILLISECOND)
#define PATIENCE_NANOSECONDS (5 * NANOSECONDS_PER_SECOND)
#define SWEEP_NANOSECONDS (3600 * NANOSECONDS_PER_SECOND)

int64_t journal_now(void) {
    return clock_unix_microseconds() + UNIX_EPOCH_TIMESTAMP;
}

static size_t unwritten_bytes(const Journal *journal) {
    return journal->taken->length - journal->taken_at + journal->appended->length;
}

/* Appending. */

static size_t measure_record(const JournalField *fields, size_t count) {
    size_t length = sizeof(RecordHeader);
    for (size_t number = 0; number < count; number++) {
        length += fields[number].bytes == NULL ? 0 : FIELD_HEADER_BYTES + fields[number].length;
    }
    return length;
}

static void put_record(Buffer *buffer, const JournalField *fields, size_t count, size_t length,
                       int64_t time) {
    RecordHeader header = {.length = (uint32_t)length, .time = time};
    char *at = mempcpy(buffer_reserve(buffer, length), &header, sizeof header);
    for (size_t number = 0; number < count; number++) {
        if (fields[number].bytes != NULL) {
            uint32_t field_length = (uint32_t)fields[number].length;
            *at++ = (char)number;
            at = mempcpy(at, &field_length, sizeof field_length);
            at = mempcpy(at, fields[number].bytes, field_length);
        }
    }
    buffer->length += length;
    /* The thread that writes blocks has had this memory since, so the next record would wait for it. */
    for (size_t ahead = 0; ahead < PREFETCHED_BYTES; ahead += CACHE_LINE_BYTES) {
        __builtin_prefetch(at + PREFETCHED_BYTES + ahead, 1);
    }
}

void journal_emit(JournalEmitter *emitter, const JournalField *fields, size_t count) {
    put_record(emitter->records, fields, count, measure_record(fields, count), emitter->time);
}

void journal_append(Journal *journal, const JournalField *fields, size_t count, JournalPriority priority) {
    size_t length = measure_record(fields, count);
    /* The expendable stop well short of congestion, so that they cannot cause it. */
    size_t limit = priority == JOURNAL_NEEDED ? LIMIT_BYTES : CONGESTION_BYTES / 2;
    pthread_mutex_lock(&journal->lock);
    size_t before = unwritten_bytes(journal);
    if (before + length > limit) {
        journal->lost_count++;
        journal->total_lost_count++;
    } else {
        put_record(journal->appended, fields, count, length, journal_now());
        journal->appended_count++;
    }
    if (unwritten_bytes(journal) >= CONGESTION_BYTES) {
        journal->is_congested = true;
    }
    if (before == 0 || (before < BLOCK_BYTES && before + length >= BLOCK_BYTES)) {
        pthread_cond_signal(&journal->has_work);
    }
    pthread_mutex_unlock(&journal->lock);
}

bool journal_figures(Journal *journal, JournalFigures *figures) {
    TRY(journal->folder);
    pthread_mutex_lock(&journal->lock);
    *figures = (JournalFigures){.table = journal->table.name,
                                .lost_count = journal->total_lost_count,
                                .unwritten_bytes = unwritten_bytes(journal),
                                .is_failing = journal->is_failing};
    pthread_mutex_unlock(&journal->lock);
    return true;
}

bool journal_is_congested(const Journal *journal) {
    return journal->is_congested;
}

static bool report_congestion(const Journal *journal, Error *error) {
    error_set(error, SQLSTATE_INSUFFICIENT_RESOURCES, "table %s cannot be written at the moment",
              journal->table.name);
    error_set_detail(error, "Statements are refused rather than left unrecorded.");
    error_set_hint(error, "The server's log has the cause. Its disk may be full.");
    return false;
}

bool journal_check_hope(Journal *journal, int64_t waited_nanoseconds, Error *error) {
    pthread_mutex_lock(&journal->lock);
    bool has_hope = !journal->is_failing && waited_nanoseconds < PATIENCE_NANOSECONDS;
    pthread_mutex_unlock(&journal->lock);
    return has_hope || report_congestion(journal, error);
}

bool journal_await_room(Journal *journal, Error *error) {
    int64_t deadline = clock_nanoseconds() + PATIENCE_NANOSECONDS;
    pthread_mutex_lock(&journal->lock);
    while (journal->is_congested && !journal->is_failing &&
           clock_wait_until(&journal->has_tried, &journal->lock, deadline)) {
    }
    bool has_room = !journal->is_congested;
    pthread_mutex_unlock(&journal->lock);
    return has_room || report_congestion(journal, error);
}

bool journal_await_written(Journal *journal, Error *error) {
    pthread_mutex_lock(&journal->lock);
    uint64_t count = journal->awaited_count = journal->appended_count;
    pthread_cond_signal(&journal->has_work);
    while (journal->written_count < count && !journal->is_failing) {
        pthread_cond_wait(&journal->has_tried, &journal->lock);
    }
    bool is_written = journal->written_count >= count;
    pthread_mutex_unlock(&journal->lock);
    return is_written || report_congestion(journal, error);
}

/* Reading. */

RecordBlock journal_copy_unwritten(Journal *journal, Arena *arena) {
    Buffer *copy = buffer_create(arena);
    pthread_mutex_lock(&journal->lock);
    buffer_reserve(copy, unwritten_bytes(journal));
    if (journal->taken_at < journal->taken->length) {
        buffer_append(copy, journal->taken->data + journal->taken_at,
                      journal->taken->length - journal->taken_at);
    }
    buffer_append(copy, journal->appended->data, journal->appended->length);
    RecordBlock block = {journal->origin, journal->written_count, copy->data, copy->length};
    pthread_mutex_unlock(&journal->lock);
    return block;
}

/* Retention. */

static void delete_old_files(const Journal *journal) {
    int64_t seconds = journal->retention_seconds;
    if (seconds > 0) {
        shelf_delete_before(journal->shelf,
                            timestamp_date(journal_now() - seconds * MICROSECONDS_PER_SECOND));
    }
}

void journal_set_retention(Journal *journal, int64_t seconds) {
    journal->retention_seconds = seconds;
    delete_old_files(journal);
}

void journal_set_limit(Journal *journal, uint64_t bytes) {
    shelf_set_limit(journal->shelf, bytes);
}

/* The thread. These are called with the lock, and let go of it while they wait for the disk. */

static void note_attempt(Journal *journal, bool is_written, const Error *error) {
    if (!is_written && !journal->is_failing) {
        log_error("table %s is kept in memory until it can be written: %s", journal->table.name,
                  error->message);
    } else if (is_written && journal->is_failing) {
        log_info("table %s is being written again", journal->table.name);
    }
    journal->is_failing = !is_written;
    journal->is_congested = unwritten_bytes(journal) >= CONGESTION_BYTES;
    pthread_cond_broadcast(&journal->has_tried);
}

static void summarize(const JournalDefinition *definition, const char *record, Summary *summary) {
    const JournalRow row = {.record = record};
    int64_t time = record_header(record).time;
    int64_t start = definition->start.is_made ? journal_row_number(&row, definition->start.field) : time;
    /* The clock may have been set back meanwhile. */
    summary->earliest = LESSER(summary->earliest, LESSER(start, time));
    summary->latest = GREATER(summary->latest, GREATER(start, time));
    if (definition->user.is_made) {
        summary->parties |= party_bit(journal_row_number(&row, definition->user.field));
    }
    if (definition->warehouse.is_made) {
        summary->parties |= party_bit(journal_row_number(&row, definition->warehouse.field));
    }
}

/* The first of the taken records, as far as they are of one day. */
static MUST_USE bool write_block(Journal *journal) {
    RecordBlock block = {journal->origin, journal->written_count,
                         .records = journal->taken->data + journal->taken_at};
    size_t available = journal->taken->length - journal->taken_at;
    pthread_mutex_unlock(&journal->lock);
    int32_t day = timestamp_date(record_header(block.records).time);
    uint64_t count = 0;
    Summary summary = SUMMARY_OF_NOTHING;
    available = LESSER(available, shelf_file_bytes(journal->shelf));
    for (; block.length < available; count++) {
        RecordHeader header = record_header(block.records + block.length);
        if (timestamp_date(header.time) != day) {
            break;
        }
        if (journal->definition->is_indexed) {
            summarize(journal->definition, block.records + block.length, &summary);
        }
        block.length += header.length;
    }
    Error error;
    JournalFile file = shelf_make_room(journal->shelf, day, block.length, summary);
    bool is_written = block_write(journal->writer, &file, block, &error);
    if (is_written) {
        shelf_note(journal->shelf, file);
    }
    pthread_mutex_lock(&journal->lock);
    if (is_written) {
        journal->taken_at += block.length;
        journal->written_count += count;
    }
    note_attempt(journal, is_written, &error);
    return is_written;
}

static void report_loss(Journal *journal) {
    uint64_t count = journal->lost_count;
    journal->lost_count = 0;
    pthread_mutex_unlock(&journal->lock);
    log_error("table %s had no room for %" PRIu64 " records", journal->table.name, count);
    if (journal->definition->report_loss != NULL) {
        journal->definition->report_loss(journal, count);
    }
    pthread_mutex_lock(&journal->lock);
}

static MUST_USE bool write_batch(Journal *journal) {
    if (journal->taken->length == 0) {
        Buffer *emptied = journal->taken;
        journal->taken = journal->appended;
        journal->appended = emptied;
    }
    while (journal->taken_at < journal->taken->length) {
        TRY(write_block(journal));
    }
    journal->taken->length = journal->taken_at = 0;
    if (journal->taken->capacity > (size_t)BLOCK_BYTES * 2) {
        buffer_free(journal->taken);
    }
    if (journal->lost_count > 0) {
        report_loss(journal);
    }
    return true;
}

static bool has_work(const Journal *journal) {
    return unwritten_bytes(journal) > 0 || journal->lost_count > 0;
}

static bool is_in_haste(const Journal *journal) {
    return unwritten_bytes(journal) >= BLOCK_BYTES || journal->written_count < journal->awaited_count;
}

/* Lets records gather, or a disk that has failed recover. */
static void pause_writing(Journal *journal) {
    int64_t deadline = clock_nanoseconds() + GATHERING_NANOSECONDS;
    while (!journal->is_closing && (journal->is_failing || !is_in_haste(journal)) &&
           clock_wait_until(&journal->has_work, &journal->lock, deadline)) {
    }
}

static void run_thread(void *argument) {
    Journal *journal = argument;
    int64_t next_sweep = clock_nanoseconds() + SWEEP_NANOSECONDS;
    pthread_mutex_lock(&journal->lock);
    while (!journal->is_closing) {
        if (clock_nanoseconds() >= next_sweep) {
            pthread_mutex_unlock(&journal->lock);
            delete_old_files(journal);
            next_sweep = clock_nanoseconds() + SWEEP_NANOSECONDS;
            pthread_mutex_lock(&journal->lock);
        } else if (has_work(journal)) {
            pause_writing(journal);
            (void)!write_batch(journal); /* the next round tries again */
        } else {
            clock_wait_until(&journal->has_work, &journal->lock, next_sweep);
        }
    }
    while (has_work(journal) && write_batch(journal)) {
    }
    if (has_work(journal)) {
        log_error("table %s loses %zu bytes that could not be written, and had no room for %" PRIu64
                  " records",
                  journal->table.name, unwritten_bytes(journal), journal->lost_count);
    }
    pthread_mutex_unlock(&journal->lock);
}

/* Opening and closing. */

static void close_journal(void *resource) {
    Journal *journal = resource;
    pthread_mutex_lock(&journal->lock);
    journal->is_closing = true;
    pthread_cond_signal(&journal->has_work);
    pthread_mutex_unlock(&journal->lock);
    pthread_join(journal->thread, NULL);
}

Journal *journal_open(const JournalDefinition *definition, const char *data_directory, Arena *owner,
                      Error *error) {
    Journal *journal = journal_create(definition, owner);
    journal->folder = arena_format(owner, "%s/%s", data_directory, journal->table.name);
    journal->has_work = journal->has_tried = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    journal->taken = buffer_create(owner);
    journal->appended = buffer_create(owner);
    TRY(journal->shelf = shelf_open(journal->folder, definition->is_indexed, owner, error));
    journal->writer = block_writer_create(journal->folder, owner);
    random_fill(&journal->origin, sizeof journal->origin);
    TRY(thread_start_light(&journal->thread, "journal", run_thread, journal, error));
    arena_add_cleanup(owner, close_journal, journal);
    return journal;
}
