/* delimited.h: lines of fields with a delimiter between them, as PostgreSQL's COPY reads and writes them:
 * either CSV, or plain text in which a backslash escapes what would be special. Reading has two steps, so
 * that input may come in pieces: find where a line ends, then split that line. The text must be in an
 * encoding, such as UTF-8, where a byte below 128 is never part of another character. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef struct DelimitedFormat {
    bool is_csv;
    char delimiter;
    char quote;  /* both for CSV only */
    char escape; /* comes before a quote, or before itself, inside quotes */
    const char *null_text;
    size_t null_length;
    bool has_end_marker; /* a line that is only \. ends the data */
} DelimitedFormat;

/* Finding lines. */

typedef enum LineEnding {
    LINE_ENDING_UNKNOWN,
    LINE_ENDING_LF,
    LINE_ENDING_CR,
    LINE_ENDING_CRLF,
} LineEnding;

/* Starts zeroed but for its format. */
typedef struct LineFinder {
    const DelimitedFormat *format;
    LineEnding ending;     /* the first line's, which all must have */
    uint64_t inner_breaks; /* line breaks inside quotes, so far */
    /* How far it has got with a line whose end has not come. */
    size_t scanned;
    bool is_in_quotes;
} LineFinder;

typedef struct Line {
    bool is_whole; /* otherwise nothing else is set: call again with the same text and more after it */
    bool is_last;  /* the data ends after it, and it counts only if it is not empty */
    size_t length;
    size_t length_with_ending;
} Line;

/* The line at the start of `text`. `has_more` is whether any text may yet follow. */
MUST_USE bool delimited_find_line(LineFinder *finder, const char *text, size_t length, bool has_more,
                                  Line *line, Error *error);

/* Splitting one. */

typedef struct DelimitedField {
    const char *text; /* without quotes and escapes; a backslash escape may have made any byte */
    size_t length;
    bool is_null; /* it was written just as the format's null is */
} DelimitedField;

/* Counts all of the fields, of which there is always one, and stores the first `limit`. They point into the
 * line, or into `space`, which must be as long as that. */
MUST_USE size_t delimited_split_line(const DelimitedFormat *format, const char *line, size_t length,
                                     char *space, DelimitedField *fields, size_t limit, Error *error);

/* Writing a field that is not null. */

/* Whether it can be written as it is. `is_alone` is whether it is its line's only field. */
bool delimited_is_plain(const DelimitedFormat *format, const char *text, size_t length, bool is_alone);
/* Appends it with quotes or escapes. */
void delimited_append_escaped(const DelimitedFormat *format, const char *text, size_t length, Buffer *output);
