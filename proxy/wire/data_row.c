#include "proxy/wire/data_row.h"

#include <pthread.h>

#include "proxy/copy/format.h"
#include "proxy/wire/cells.h"
#include "proxy/wire/message.h"

enum {
    ROW_HEADER_BYTES = MESSAGE_HEADER_BYTES + sizeof(uint16_t),
    DATA_ROW = 'D',
    COPY_DATA = 'd',
};

/* Cells, and how to lay them out. */
typedef struct Assembly {
    Grid grid;
    char type;
    char delimiter;       /* zero if each cell follows its length */
    bool has_copy_header; /* inside the first message */
} Assembly;

/* Fixed-size moves are inlined, and two that overlap cover most strings. */
static ALWAYS_INLINE void move_long_cell(char *place, const char *bytes, size_t length) {
    if (length <= 16) {
        memcpy(place, bytes, 8);
        memcpy(place + length - 8, bytes + length - 8, 8);
    } else if (length <= 32) {
        memcpy(place, bytes, 16);
        memcpy(place + length - 16, bytes + length - 16, 16);
    } else if (length <= 64) {
        memcpy(place, bytes, 32);
        memcpy(place + length - 32, bytes + length - 32, 32);
    } else {
        memcpy(place, bytes, length);
    }
}

static inline void store_header(char *start, char type, const char *end) {
    start[0] = type;
    store_big32(start + 1, (uint32_t)(end - start - 1));
}

/* A DataRow's body is also a row of COPY's binary format. */
static ALWAYS_INLINE char *assemble_counted(const Grid *grid, char type, size_t row, char *start) {
    char *place = start + ROW_HEADER_BYTES;
    for (size_t index = 0; index < grid->column_count; index++) {
        const StringView *cell = &grid->columns[index].views[row & grid->columns[index].row_mask];
        const int32_t length = (int32_t)cell->length;
        memcpy(place, cell, sizeof *cell);
        store_big32(place, (uint32_t)length);
        place += sizeof length;
        if (length > STRING_INLINE_BYTES) {
            move_long_cell(place, cell->pointer, (size_t)length);
        }
        place += GREATER(length, 0);
    }
    store_header(start, type, place);
    store_big16(start + MESSAGE_HEADER_BYTES, (uint16_t)grid->column_count);
    return place;
}

static ALWAYS_INLINE char *assemble_delimited(const Grid *grid, char delimiter, size_t row, char *start) {
    char *place = start + MESSAGE_HEADER_BYTES;
    for (size_t index = 0; index < grid->column_count; index++) {
        const StringView *cell = &grid->columns[index].views[row & grid->columns[index].row_mask];
        const size_t length = cell->length;
        if (length > STRING_INLINE_BYTES) {
            move_long_cell(place, cell->pointer, length);
        } else {
            memcpy(place, cell->inline_bytes, STRING_INLINE_BYTES);
        }
        place += length;
        *place++ = delimiter;
    }
    place += grid->column_count == 0;
    place[-1] = '\n';
    store_header(start, COPY_DATA, place);
    return place;
}

/* The message that was made COPY_HEADER_BYTES after `start` grows to begin there. */
static void insert_copy_header(char *start) {
    start[0] = COPY_DATA;
    store_big32(start + 1, load_big32(start + COPY_HEADER_BYTES + 1) + COPY_HEADER_BYTES);
    memset(start + MESSAGE_HEADER_BYTES, 0, COPY_HEADER_BYTES);
    memcpy(start + MESSAGE_HEADER_BYTES, COPY_SIGNATURE, COPY_SIGNATURE_BYTES);
}

static void assemble_rows(void *context, char *start) {
    const Assembly assembly = *(const Assembly *)context;
    const Grid *grid = &assembly.grid;
    char *place = start + (assembly.has_copy_header ? COPY_HEADER_BYTES : 0);
    if (assembly.delimiter != '\0') {
        FOR_EACH_LIVE_ROW(grid->live, row, place = assemble_delimited(grid, assembly.delimiter, row, place));
    } else {
        FOR_EACH_LIVE_ROW(grid->live, row, place = assemble_counted(grid, assembly.type, row, place));
    }
    if (assembly.has_copy_header) {
        insert_copy_header(start);
    }
}

static Flow assembly_send(Assembly *assembly, Outbox *outbox, Arena *scratch, Error *error) {
    size_t column_count = assembly->grid.column_count;
    size_t row_overhead = assembly->delimiter != '\0' ? MESSAGE_HEADER_BYTES + GREATER(column_count, 1)
                                                      : ROW_HEADER_BYTES + column_count * sizeof(int32_t);
    size_t length = grid_measure(&assembly->grid, row_overhead, scratch, error);
    TRY(length > 0 && outbox_fill(outbox, length + (assembly->has_copy_header ? COPY_HEADER_BYTES : 0),
                                  assemble_rows, assembly, error));
    return outbox_is_full(outbox) ? FLOW_PAUSE : FLOW_MORE;
}

static CellStyle style_of_field(const ResultShape *shape, size_t index, const CharsetTable *charset) {
    const CopyFormat *copy = shape->copy;
    if (copy == NULL) {
        return (CellStyle){.is_binary = shape->fields.items[index].is_binary, .charset = charset};
    }
    return (CellStyle){.is_binary = copy->is_binary,
                       .charset = charset,
                       .delimited = copy->is_binary ? NULL : &copy->text,
                       .forces_quotes = copy->forced[COPY_FORCE_QUOTE][index],
                       .is_alone = shape->fields.count == 1};
}

static bool grid_encode(const Rows *rows, const CharsetTable *charset, Grid *grid, Error *error) {
    size_t count = rows->shape->fields.count;
    Cells *columns = NEW_RAW_ARRAY(rows->scratch, Cells, count);
    for (size_t index = 0; index < count; index++) {
        TRY(cells_encode(rows, index, style_of_field(rows->shape, index, charset), &columns[index], error));
    }
    *grid = (Grid){.columns = columns, .column_count = count, .live = rows->live};
    return true;
}

Flow data_rows_send(Outbox *outbox, const Rows *rows, const CharsetTable *charset, Error *error) {
    Assembly assembly = {.type = DATA_ROW};
    TRY(grid_encode(rows, charset, &assembly.grid, error));
    return assembly_send(&assembly, outbox, rows->scratch, error);
}

/* COPY TO. */

struct CopyWriter {
    Outbox *outbox;
    const CopyFormat *format;
    pthread_mutex_t lock; /* held by whoever sends the header, so that no other rows overtake it */
    bool owes_header;
};

static bool copy_writer_send_names(CopyWriter *writer, const ResultShape *shape, Arena *arena, Error *error) {
    CopyFormat format = *writer->format;
    format.forced[COPY_FORCE_QUOTE] = NEW_ARRAY(arena, bool, shape->fields.count);
    ResultShape line = {.fields = shape->fields, .copy = &format};
    Vector *columns = NEW_ARRAY(arena, Vector, shape->fields.count);
    for (size_t index = 0; index < shape->fields.count; index++) {
        const char *name = shape->fields.items[index].name;
        Value value = value_string(string_view_copy(arena, name, strlen(name)));
        columns[index] = vector_constant(type_plain(TYPE_TEXT), &value, arena);
    }
    Rows rows = {.shape = &line, .columns = columns, .live = selection_all(1), .scratch = arena};
    return copy_writer_send(writer, &rows, error) != FLOW_FAILED;
}

CopyWriter *copy_writer_begin(Outbox *outbox, const ResultShape *shape, Arena *arena, Error *error) {
    CopyWriter *writer = NEW(arena, CopyWriter);
    *writer = (CopyWriter){.outbox = outbox,
                           .format = shape->copy,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .owes_header = shape->copy->is_binary};
    TRY(shape->copy->header == COPY_HEADER_NONE || copy_writer_send_names(writer, shape, arena, error));
    return writer;
}

Flow copy_writer_send(CopyWriter *writer, const Rows *rows, Error *error) {
    const CopyFormat *format = writer->format;
    Assembly assembly = {.type = COPY_DATA,
                         .delimiter = (char)(format->is_binary ? '\0' : format->text.delimiter)};
    TRY(grid_encode(rows, format->charset, &assembly.grid, error));
    pthread_mutex_lock(&writer->lock);
    if (!writer->owes_header) {
        pthread_mutex_unlock(&writer->lock);
        return assembly_send(&assembly, writer->outbox, rows->scratch, error);
    }
    assembly.has_copy_header = true;
    Flow flow = assembly_send(&assembly, writer->outbox, rows->scratch, error);
    writer->owes_header = flow == FLOW_FAILED;
    pthread_mutex_unlock(&writer->lock);
    return flow;
}

void copy_writer_end(CopyWriter *writer) {
    if (!writer->format->is_binary) {
        return;
    }
    char bytes[COPY_HEADER_BYTES + ROW_HEADER_BYTES];
    char *trailer = bytes + (writer->owes_header ? COPY_HEADER_BYTES : 0);
    store_header(trailer, COPY_DATA, trailer + ROW_HEADER_BYTES);
    store_big16(trailer + MESSAGE_HEADER_BYTES, (uint16_t)COPY_TRAILER);
    if (writer->owes_header) {
        insert_copy_header(bytes);
    }
    outbox_add(writer->outbox, bytes, (size_t)(trailer + ROW_HEADER_BYTES - bytes));
}
