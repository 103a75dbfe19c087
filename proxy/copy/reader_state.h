/* reader_state.h: the inside of a CopyReader, shared by the files that read one format each. */
#pragma once

#include "proxy/copy/reader.h"

/* Where a row came from. */
typedef struct RowPlace {
    uint64_t line_number;
    const char *line; /* as much as an error shows and one more byte; NULL in the binary format */
    size_t length;
} RowPlace;

enum {
    SHOWN_BYTES = 100
};

struct CopyReader {
    const char *table_name;
    const CopyFormat *format;
    const Field *fields;
    size_t field_count;
    const StatementContext *context;

    /* What has come and is not yet read. Text is already in UTF-8, but not yet checked. */
    Block *input;
    size_t start;
    size_t end;
    bool has_more;
    char lead_byte; /* of a character that a chunk ended in; else zero */
    /* If it has a code, the input ends where it could not be decoded. */
    Error decoding_failure;

    bool has_read_header;
    bool has_ended; /* at a marker in the data */
    uint64_t line_number;
    LineFinder finder;
    DelimitedField *split;
    size_t skipped_bytes; /* what is left of the binary header's extension */
    size_t next_field;    /* of a binary row; 0 before its count, 1 before its first field */
    Buffer *staging;

    Arena *batch_arena;
    Vector *columns;
    RowPlace *places;
    size_t row_count;
    size_t batch_bytes;
    bool has_given_batch;
    Error failure; /* if it has a code, it follows the batch */
};

/* Each puts one more row in the columns, at `row_count`, and says where it came from. */
MUST_USE Poll copy_read_text_row(CopyReader *reader, Error *error);
MUST_USE Poll copy_read_binary_row(CopyReader *reader, Error *error);

static inline const char *copy_reader_input(const CopyReader *reader) {
    return (const char *)reader->input->data + reader->start;
}

static inline size_t copy_reader_available(const CopyReader *reader) {
    return reader->end - reader->start;
}

static inline void copy_reader_consume(CopyReader *reader, size_t length) {
    reader->start += length;
    reader->batch_bytes += length;
}

/* Gives the error its context, and returns POLL_FAILED. The column and the place's line may be NULL. */
Poll copy_reader_blame(const CopyReader *reader, const char *column, RowPlace place, Error *error);
