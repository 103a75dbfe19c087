/* Reads a table of pg_catalog. Its rows are listed when the scan opens, by which time the joins above it
 * have their filters, and each column is made from them when something first asks for it. A listing that may
 * wait is done on a thread of its own while the reader is paused. */
#include "base/utf8.h"
#include "connectors/system/state.h"
#include "engine/execution/source.h"

typedef struct Scan Scan;

typedef struct ColumnReader {
    const Scan *scan;
    const SystemColumn *source;
    const TableColumn *column;
} ColumnReader;

struct Scan {
    Source source;
    SystemScan listing;
    const OpenTable *table;
    const ScanRequest *request;
    StatementContext context; /* the statement's, but with a Cancel that ending the scan also sets off */
    ColumnReader *readers;    /* one for each of the request's columns */
    ColumnRange *ranges;      /* likewise; all zero between calls of system_may_keep */
    Arena *scratch;
    ARRAY(const void *) rows;
    size_t batch_start;
    size_t batch_end;

    pthread_mutex_t mutex; /* guards these, and the listing thread has all of the above until `is_listed` */
    pthread_cond_t listed;
    bool is_started;
    bool is_listed;
    bool has_failed;
    Error failure;
    Waker waker;
};

/* What a table's `list` calls. */

static Scan *scan_of(const SystemScan *listing) {
    return CONTAINER_OF(listing, Scan, listing);
}

void system_add_row(SystemScan *scan, const void *row) {
    ARRAY_PUSH(scan->arena, &scan_of(scan)->rows, row);
}

static size_t find_read_column(const Scan *scan, const char *name) {
    for (size_t at = 0; at < scan->request->plan->columns.count; at++) {
        if (strcmp(scan->readers[at].column->name, name) == 0) {
            return at;
        }
    }
    return NAME_NOT_FOUND;
}

bool system_reads_column(const SystemScan *scan, const char *column) {
    return find_read_column(scan_of(scan), column) != NAME_NOT_FOUND;
}

bool system_may_keep(SystemScan *listing, const char *column, uint32_t oid) {
    Scan *scan = scan_of(listing);
    size_t at = find_read_column(scan, column);
    if (at == NAME_NOT_FOUND) {
        return true;
    }
    scan->ranges[at] = (ColumnRange){.has_minimum = true,
                                     .has_maximum = true,
                                     .has_no_nulls = true,
                                     .minimum = value_integer(oid),
                                     .maximum = value_integer(oid)};
    bool may_match = scan_may_match(scan->request, scan->ranges, scan->scratch);
    scan->ranges[at] = (ColumnRange){0};
    arena_reset(scan->scratch);
    return may_match;
}

const ListedRelation *system_describe(SystemScan *scan, const DirectoryRelation *relation, Error *error) {
    const OpenTable *table = scan_of(scan)->table;
    assert(table->layout->rows->describes);
    if (relation->object == NULL) {
        return relation->listed;
    }
    return describe_stored(scan->directory, scan->context, relation->object, table->describer, error);
}

Value system_text(const char *text) {
    return text != NULL ? value_string(string_view(text, strlen(text))) : value_null();
}

/* Columns. */

static MUST_USE bool read_text(const ColumnReader *reader, const char *text, Arena *scratch, Value *value,
                               Error *error) {
    Type type = reader->column->type;
    if (text == NULL || type_is_string(type.id) || type.id == TYPE_NODE_TREE) {
        *value = system_text(text);
        return true;
    }
    return value_read_text(type, text, strlen(text), &reader->scan->context.environment, scratch, value,
                           error);
}

static Value read_number(FieldKind kind, const void *field) {
    switch (kind) {
    case FIELD_BOOLEAN:
        return value_integer(*(const bool *)field);
    case FIELD_LETTER:
        return value_integer(*(const unsigned char *)field);
    case FIELD_INT16:
        return value_integer(*(const int16_t *)field);
    case FIELD_INT32:
        return value_integer(*(const int32_t *)field);
    case FIELD_UINT32:
        return value_integer(*(const uint32_t *)field);
    case FIELD_INT64:
        return value_integer(*(const int64_t *)field);
    default:
        return value_real(*(const double *)field);
    }
}

static MUST_USE bool read_value(const ColumnReader *reader, const void *row, Arena *scratch, Value *value,
                                Error *error) {
    const SystemColumn *source = reader->source;
    const void *field = (const char *)row + source->offset;
    if (source->kind == FIELD_TEXT) {
        return read_text(reader, *(const char *const *)field, scratch, value, error);
    }
    *value = source->compute != NULL ? source->compute(&reader->scan->listing, row, scratch)
                                     : read_number(source->kind, field);
    return true;
}

/* Kernels read past the end of a string, which is safe in an arena and not in a literal. */
static void pad_string(Type type, Arena *scratch, Value *value) {
    if (!value->is_null && type_info(type.id)->layout == LAYOUT_STRING) {
        value->string = string_view_copy(scratch, string_data(&value->string), value->string.length);
    }
}

static MUST_USE bool load_column(void *context, Selection live, Arena *scratch, Vector *vector,
                                 Error *error) {
    const ColumnReader *reader = context;
    const Scan *scan = reader->scan;
    Type type = reader->column->type;
    Value value;
    if (reader->source->kind == FIELD_NONE && reader->source->compute == NULL) {
        TRY(read_text(reader, reader->source->constant, scratch, &value, error));
        pad_string(type, scratch, &value);
        *vector = value.is_null ? vector_null(type, scratch) : vector_constant(type, &value, scratch);
        return true;
    }
    *vector = vector_allocate(type, type_info(type.id)->layout, scan->batch_end - scan->batch_start, scratch);
    for (size_t at = 0; at < live.count; at++) {
        size_t row = selection_row(live, at);
        TRY(read_value(reader, scan->rows.items[scan->batch_start + row], scratch, &value, error));
        if (type.id == TYPE_NAME && !value.is_null && value.string.length > NAME_LIMIT_BYTES) {
            /* Files and sources allow longer names. Queries find them by as much as fits. */
            value.string.length =
                (uint32_t)utf8_clip(value.string.pointer, value.string.length, NAME_LIMIT_BYTES);
        }
        pad_string(type, scratch, &value);
        vector_set(vector, row, &value, scratch);
    }
    *vector = vector_narrow(vector, live, scratch);
    return true;
}

/* The source. */

static void list_rows(void *argument) {
    Scan *scan = argument;
    bool is_complete = scan->table->layout->rows->list(&scan->listing, &scan->failure);
    pthread_mutex_lock(&scan->mutex);
    scan->is_listed = true;
    scan->has_failed = !is_complete;
    if (scan->table->layout->rows->describes) {
        scan->waker.wake(scan->waker.context);
        pthread_cond_signal(&scan->listed);
    }
    pthread_mutex_unlock(&scan->mutex);
}

static void *create_reader(Source *source, Arena *arena, Waker waker) {
    CONTAINER_OF(source, Scan, source)->waker = waker;
    return NULL;
}

static void start_listing(Scan *scan) {
    scan->is_started = true;
    if (scan->table->layout->rows->describes) {
        thread_pool_submit(directory_request(scan->listing.directory)->system->describers, list_rows, scan);
    } else {
        list_rows(scan);
    }
}

static MUST_USE Poll next_batch(Source *source, void *reader, Batch *batch, Error *error) {
    Scan *scan = CONTAINER_OF(source, Scan, source);
    if (!scan->is_started) {
        start_listing(scan);
    }
    pthread_mutex_lock(&scan->mutex);
    bool is_listed = scan->is_listed;
    pthread_mutex_unlock(&scan->mutex);
    if (!is_listed) {
        return POLL_PENDING;
    }
    if (scan->has_failed) {
        *error = scan->failure;
        return POLL_FAILED;
    }
    if (scan->batch_end == scan->rows.count) {
        return POLL_END;
    }
    scan->batch_start = scan->batch_end;
    scan->batch_end = LESSER(scan->batch_start + BATCH_ROWS, scan->rows.count);
    batch->live = selection_all(scan->batch_end - scan->batch_start);
    for (size_t at = 0; at < scan->request->plan->columns.count; at++) {
        batch_set_lazy(batch, at, load_column, &scan->readers[at]);
    }
    return POLL_ROWS;
}

static void stop_listing(Source *source) {
    Error reason;
    error_set(&reason, SQLSTATE_QUERY_CANCELED, "the listing is no longer wanted");
    cancel_request(CONTAINER_OF(source, Scan, source)->context.cancel, &reason);
}

/* Whatever the thread waits for obeys the Cancel, so this is brief. */
static void wait_for_listing(void *resource) {
    Scan *scan = resource;
    stop_listing(&scan->source);
    pthread_mutex_lock(&scan->mutex);
    while (scan->is_started && !scan->is_listed) {
        pthread_cond_wait(&scan->listed, &scan->mutex);
    }
    pthread_mutex_unlock(&scan->mutex);
}

static const SourceMethods scan_methods = {
    .create_reader = create_reader, .next = next_batch, .stop = stop_listing};

Source *scan_open_system_table(const Table *table, const ScanRequest *request, Error *error) {
    const OpenTable *open = CONTAINER_OF(table, OpenTable, table);
    Arena *arena = request->arena;
    ScanColumnList columns = request->plan->columns;
    Scan *scan = NEW(arena, Scan);
    *scan = (Scan){
        .source = {.methods = &scan_methods, .reader_limit = 1},
        .listing = {open->directory, &scan->context, .arena = arena_create_child(arena)},
        .table = open,
        .request = request,
        .context = *request->context,
        .readers = NEW_ARRAY(arena, ColumnReader, columns.count),
        .ranges = NEW_ARRAY(arena, ColumnRange, columns.count),
        .scratch = arena_create_child(arena),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .listed = PTHREAD_COND_INITIALIZER,
    };
    scan->context.cancel = cancel_create(arena);
    for (size_t at = 0; at < columns.count; at++) {
        size_t position = columns.items[at].position;
        scan->readers[at] =
            (ColumnReader){scan, &open->layout->sources.items[position], &table->columns[position]};
    }
    arena_add_cleanup(arena, wait_for_listing, scan);
    return &scan->source;
}
