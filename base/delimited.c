#include "base/delimited.h"

#include <ctype.h>

#include "base/endian.h"

/* The control characters that plain text writes as a backslash and a letter, from \b to \r. */
static const char control_letters[] = "btnvfr";

/* Finding lines. */

/* Past the end of the text. */
enum {
    BYTE_NOT_YET = -1,
    BYTE_NONE = -2,
};

typedef struct Scan {
    LineFinder *finder;
    const char *text;
    size_t length;
    bool has_more;
    Line *line;
} Scan;

/* What a special byte turns out to mean. */
typedef enum Step {
    STEP_FAILED,
    STEP_ON,   /* the finder has moved past it */
    STEP_STOP, /* the line is whole, or else it cannot be told yet */
} Step;

static int scan_peek(const Scan *scan, size_t ahead) {
    size_t at = scan->finder->scanned + ahead;
    return at < scan->length ? (uint8_t)scan->text[at] : scan->has_more ? BYTE_NOT_YET : BYTE_NONE;
}

static Step scan_skip(const Scan *scan, size_t bytes) {
    scan->finder->scanned += bytes;
    return STEP_ON;
}

static Step scan_end_line(const Scan *scan, size_t ending_bytes, bool is_last) {
    size_t length = scan->finder->scanned;
    *scan->line = (Line){
        .is_whole = true, .is_last = is_last, .length = length, .length_with_ending = length + ending_bytes};
    scan->finder->scanned = 0;
    return STEP_STOP;
}

static Step scan_reject_break(const Scan *scan, const char *name, char letter, Error *error) {
    bool is_csv = scan->finder->format->is_csv;
    error_set(error, SQLSTATE_BAD_COPY_FILE_FORMAT, "%s %s found in data", is_csv ? "unquoted" : "literal",
              name);
    if (is_csv) {
        error_set_hint(error, "Use quoted CSV field to represent %s.", name);
    } else {
        error_set_hint(error, "Use \"\\%c\" to represent %s.", letter, name);
    }
    return STEP_FAILED;
}

static Step scan_line_break(const Scan *scan, Error *error) {
    LineEnding known = scan->finder->ending;
    LineEnding found = scan_peek(scan, 0) == '\n' ? LINE_ENDING_LF : LINE_ENDING_CR;
    if (found == LINE_ENDING_CR && (known == LINE_ENDING_UNKNOWN || known == LINE_ENDING_CRLF)) {
        int next = scan_peek(scan, 1);
        if (next == BYTE_NOT_YET) {
            return STEP_STOP;
        }
        found = next == '\n' ? LINE_ENDING_CRLF : found;
    }
    if (known != LINE_ENDING_UNKNOWN && known != found) {
        return found == LINE_ENDING_LF ? scan_reject_break(scan, "newline", 'n', error)
                                       : scan_reject_break(scan, "carriage return", 'r', error);
    }
    scan->finder->ending = found;
    return scan_end_line(scan, found == LINE_ENDING_CRLF ? 2 : 1, false);
}

/* At \. which in CSV is data unless a line break follows, and in plain text is then an error. */
static Step scan_end_marker(const Scan *scan, Error *error) {
    LineEnding ending = scan->finder->ending;
    size_t ahead = sizeof "\\." - 1;
    bool has_return = ending == LINE_ENDING_CRLF && scan_peek(scan, ahead) == '\r';
    ahead += has_return;
    int byte = scan_peek(scan, ahead);
    if (byte == BYTE_NOT_YET) {
        return STEP_STOP;
    }
    bool is_break = byte == '\n' || byte == '\r';
    bool lacks_return = ending == LINE_ENDING_CRLF && !has_return;
    if (scan->finder->format->is_csv && (!is_break || lacks_return)) {
        return STEP_ON;
    }
    if (!is_break) {
        FAIL(error, SQLSTATE_BAD_COPY_FILE_FORMAT, "end-of-copy marker corrupt");
    }
    if (lacks_return || (ending != LINE_ENDING_UNKNOWN && byte != (ending == LINE_ENDING_CR ? '\r' : '\n'))) {
        FAIL(error, SQLSTATE_BAD_COPY_FILE_FORMAT,
             "end-of-copy marker does not match previous newline style");
    }
    return scan_end_line(scan, ahead + 1, true);
}

static Step scan_text_byte(const Scan *scan, Error *error) {
    if (scan_peek(scan, 0) != '\\') {
        return scan_line_break(scan, error);
    }
    int next = scan_peek(scan, 1);
    if (next == '.' && scan->finder->format->has_end_marker) {
        return scan_end_marker(scan, error);
    }
    return next == BYTE_NOT_YET ? STEP_STOP : scan_skip(scan, next == BYTE_NONE ? 1 : 2);
}

static Step scan_csv_byte(const Scan *scan, Error *error) {
    LineFinder *finder = scan->finder;
    const DelimitedFormat *format = finder->format;
    char byte = scan->text[finder->scanned];
    if (byte == format->quote) {
        finder->is_in_quotes = !finder->is_in_quotes;
    } else if (byte == format->escape && finder->is_in_quotes) {
        int next = scan_peek(scan, 1);
        bool escapes = next == (uint8_t)format->quote || next == (uint8_t)format->escape;
        return next == BYTE_NOT_YET ? STEP_STOP : scan_skip(scan, 1 + (size_t)escapes);
    } else if (finder->is_in_quotes) {
        finder->inner_breaks += byte == (finder->ending == LINE_ENDING_LF ? '\n' : '\r');
    } else if (byte == '\n' || byte == '\r') {
        return scan_line_break(scan, error);
    }
    return scan_skip(scan, 1);
}

typedef char Lanes __attribute__((vector_size(16)));

/* The place of the first line break, `one` or `other`; or else `length`. */
static size_t find_special(const char *text, size_t at, size_t length, char one, char other) {
    for (; at + sizeof(Lanes) <= length; at += sizeof(Lanes)) {
        Lanes bytes;
        memcpy(&bytes, text + at, sizeof bytes);
        UInt128 found = (UInt128)((bytes == '\n') | (bytes == '\r') | (bytes == one) | (bytes == other));
        if (found != 0) {
            uint64_t lower = (uint64_t)found;
            return at + (size_t)(lower != 0 ? __builtin_ctzll(lower) : 64 + __builtin_ctzll(found >> 64)) / 8;
        }
    }
    while (at < length && text[at] != '\n' && text[at] != '\r' && text[at] != one && text[at] != other) {
        at++;
    }
    return at;
}

/* In CSV the marker counts only at the start of a line. */
static Step scan_csv_start(const Scan *scan, Error *error) {
    if (scan->finder->scanned > 0 || !scan->finder->format->has_end_marker || scan_peek(scan, 0) != '\\') {
        return STEP_ON;
    }
    int next = scan_peek(scan, 1);
    return next == BYTE_NOT_YET ? STEP_STOP : next == '.' ? scan_end_marker(scan, error) : STEP_ON;
}

bool delimited_find_line(LineFinder *finder, const char *text, size_t length, bool has_more, Line *line,
                         Error *error) {
    const DelimitedFormat *format = finder->format;
    const Scan scan = {.finder = finder, .text = text, .length = length, .has_more = has_more, .line = line};
    *line = (Line){0};
    Step step = format->is_csv ? scan_csv_start(&scan, error) : STEP_ON;
    while (step == STEP_ON) {
        finder->scanned = format->is_csv
                              ? find_special(text, finder->scanned, length, format->quote, format->escape)
                              : find_special(text, finder->scanned, length, '\\', '\\');
        if (finder->scanned == length) {
            step = has_more ? STEP_STOP : scan_end_line(&scan, 0, true);
        } else {
            step = format->is_csv ? scan_csv_byte(&scan, error) : scan_text_byte(&scan, error);
        }
    }
    return step != STEP_FAILED;
}

/* Splitting one. */

typedef struct Splitter {
    const char *next;
    const char *end;
    char *space;
} Splitter;

/* Up to `limit` digits, as one byte. */
static char take_digits(Splitter *splitter, unsigned base, size_t limit) {
    static const char digits[] = "0123456789abcdef";
    unsigned value = 0;
    for (; limit > 0 && splitter->next < splitter->end; limit--, splitter->next++) {
        const char *digit = memchr(digits, tolower((unsigned char)*splitter->next), base);
        if (digit == NULL) {
            break;
        }
        value = value * base + (unsigned)(digit - digits);
    }
    return (char)value;
}

/* What follows a backslash. */
static char take_escaped(Splitter *splitter) {
    char byte = *splitter->next;
    if (byte >= '0' && byte <= '7') {
        return take_digits(splitter, 8, 3);
    }
    splitter->next++;
    if (byte == 'x' && splitter->next < splitter->end && isxdigit((unsigned char)*splitter->next)) {
        return take_digits(splitter, 16, 2);
    }
    const char *letter = memchr(control_letters, byte, sizeof control_letters - 1);
    return (char)(letter == NULL ? byte : '\b' + (letter - control_letters));
}

/* Gives where the field's own bytes end, which is before a backslash that has nothing to escape. */
static const char *unescape_field(const DelimitedFormat *format, Splitter *splitter) {
    while (splitter->next < splitter->end && *splitter->next != format->delimiter) {
        char byte = *splitter->next++;
        if (byte == '\\' && splitter->next == splitter->end) {
            return splitter->next - 1;
        }
        *splitter->space++ = (char)(byte == '\\' ? take_escaped(splitter) : byte);
    }
    return splitter->next;
}

static bool unquote_field(const DelimitedFormat *format, Splitter *splitter, Error *error) {
    bool is_in_quotes = false;
    while (splitter->next < splitter->end && (is_in_quotes || *splitter->next != format->delimiter)) {
        char byte = *splitter->next++;
        if (is_in_quotes && byte == format->escape && splitter->next < splitter->end &&
            (*splitter->next == format->quote || *splitter->next == format->escape)) {
            *splitter->space++ = *splitter->next++;
        } else if (byte == format->quote) {
            is_in_quotes = !is_in_quotes;
        } else {
            *splitter->space++ = byte;
        }
    }
    if (is_in_quotes) {
        FAIL(error, SQLSTATE_BAD_COPY_FILE_FORMAT, "unterminated CSV quoted field");
    }
    return true;
}

static bool is_null_text(const DelimitedFormat *format, const char *text, size_t length) {
    return length == format->null_length && memcmp(text, format->null_text, length) == 0;
}

/* Stops at the delimiter. Most fields have nothing to undo, and stay where they are. */
static bool take_field(const DelimitedFormat *format, Splitter *splitter, DelimitedField *field,
                       Error *error) {
    const char special = (char)(format->is_csv ? format->quote : '\\');
    const char *start = splitter->next;
    const char *stop = start;
    while (stop < splitter->end && *stop != format->delimiter && *stop != special) {
        stop++;
    }
    if (stop == splitter->end || *stop == format->delimiter) {
        size_t length = (size_t)(stop - start);
        *field =
            (DelimitedField){.text = start, .length = length, .is_null = is_null_text(format, start, length)};
        splitter->next = stop;
        return true;
    }
    *field = (DelimitedField){.text = splitter->space};
    if (format->is_csv) {
        TRY(unquote_field(format, splitter, error));
    } else {
        field->is_null = is_null_text(format, start, (size_t)(unescape_field(format, splitter) - start));
    }
    field->length = (size_t)(splitter->space - field->text);
    return true;
}

size_t delimited_split_line(const DelimitedFormat *format, const char *line, size_t length, char *space,
                            DelimitedField *fields, size_t limit, Error *error) {
    Splitter splitter = {.next = line, .end = line + length, .space = space};
    for (size_t count = 0;; splitter.next++) {
        DelimitedField extra;
        TRY(take_field(format, &splitter, count < limit ? &fields[count] : &extra, error));
        count++;
        if (splitter.next == splitter.end) {
            return count;
        }
    }
}

/* Writing. */

static bool is_lettered_control(char byte) {
    return byte >= '\b' && byte <= '\r';
}

static bool has_special_lane(const DelimitedFormat *format, Lanes bytes) {
    Lanes special = format->is_csv ? (bytes == format->quote) | (bytes == '\n') | (bytes == '\r')
                                   : (bytes == '\\') | ((bytes >= '\b') & (bytes <= '\r'));
    return (UInt128)(special | (bytes == format->delimiter)) != 0;
}

/* The bytes of a text that is shorter than the lanes, some of them twice, and zeros. */
static Lanes load_short(const char *text, size_t length) {
    if (length >= sizeof(uint64_t)) {
        return (Lanes)(load_little64(text) | (UInt128)load_little64(text + length - sizeof(uint64_t)) << 64);
    }
    if (length >= sizeof(uint32_t)) {
        return (Lanes)(load_little32(text) | (UInt128)load_little32(text + length - sizeof(uint32_t)) << 64);
    }
    return length == 0 ? (Lanes){0} : (Lanes){text[0], text[length / 2], text[length - 1]};
}

bool delimited_is_plain(const DelimitedFormat *format, const char *text, size_t length, bool is_alone) {
    if (format->is_csv &&
        (is_null_text(format, text, length) || (is_alone && length == 2 && memcmp(text, "\\.", 2) == 0))) {
        return false;
    }
    if (length < sizeof(Lanes)) {
        return !has_special_lane(format, load_short(text, length));
    }
    for (size_t at = 0; at < length; at += sizeof(Lanes)) {
        Lanes bytes;
        memcpy(&bytes, text + LESSER(at, length - sizeof bytes), sizeof bytes);
        TRY(!has_special_lane(format, bytes));
    }
    return true;
}

static char *write_quoted(const DelimitedFormat format, const char *text, size_t length, char *place) {
    *place++ = format.quote;
    for (size_t at = 0; at < length; at++) {
        *place = format.escape;
        place += text[at] == format.quote || text[at] == format.escape;
        *place++ = text[at];
    }
    *place++ = format.quote;
    return place;
}

static char *write_backslashed(char delimiter, const char *text, size_t length, char *place) {
    for (size_t at = 0; at < length; at++) {
        char byte = text[at];
        *place = '\\';
        place += byte == '\\' || byte == delimiter || is_lettered_control(byte);
        *place++ = (char)(is_lettered_control(byte) ? control_letters[byte - '\b'] : byte);
    }
    return place;
}

void delimited_append_escaped(const DelimitedFormat *format, const char *text, size_t length,
                              Buffer *output) {
    char *start = buffer_reserve(output, 2 * length + 2);
    const char *end = format->is_csv ? write_quoted(*format, text, length, start)
                                     : write_backslashed(format->delimiter, text, length, start);
    output->length += (size_t)(end - start);
}
