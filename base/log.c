/* A line is made on the stack, since a lack of memory is logged too, and is written in one call. Nothing here
 * calls C++, as utf8_is_valid does: a library may print at the exit, after static objects have been
 * destroyed. */
#include "base/log.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unicode/utf8.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log_setup.h"

enum {
    LINE_BYTES = PIPE_BUF, /* a pipe keeps a write of this size apart from those of other threads */
    ENDING_BYTES = 16,     /* room for one more character, and for what closes the line */
};

typedef struct Line {
    char bytes[LINE_BYTES];
    size_t length;
    bool is_json;
} Line;

static PRINTF_LIKE(2) void line_append(Line *line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    line->length +=
        (size_t)vsnprintf(line->bytes + line->length, LINE_BYTES - line->length, format, arguments);
    va_end(arguments);
}

/* Whether some reader takes it for a line's end or a terminal's command. */
static bool is_control(UChar32 character) {
    return character < ' ' || (character >= 0x7F && character < 0xA0) || character == 0x2028 ||
           character == 0x2029;
}

/* Messages quote what clients sent, which must not be able to start a line or a field of its own. */
static void line_append_escaped(Line *line, const char *text) {
    while (*text != '\0' && line->length < LINE_BYTES - ENDING_BYTES) {
        int32_t length = 0;
        UChar32 character = 0;
        U8_NEXT(text, length, (int32_t)strnlen(text, U8_MAX_LENGTH), character);
        if (character < 0) {
            line_append(line, "\uFFFD");
        } else if (character == '\n') {
            line_append(line, "\\n");
        } else if (is_control(character)) {
            line_append(line, "\\u%04x", character);
        } else {
            bool needs_backslash = line->is_json && (character == '"' || character == '\\');
            line_append(line, "%s%.*s", needs_backslash ? "\\" : "", length, text);
        }
        text += length;
    }
    line_append(line, "%s", *text != '\0' ? "..." : "");
}

static void line_begin(Line *line, const char *level) {
    int64_t now = clock_unix_microseconds();
    time_t seconds = now / 1000000;
    struct tm fields;
    char stamp[32];
    (void)strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &fields));
    line_append(line,
                line->is_json ? "{\"time\":\"%s.%03dZ\",\"level\":\"%s\",\"message\":\"" : "%s.%03dZ %s: ",
                stamp, (int)(now / 1000 % 1000), level);
}

static void write_line(const char *level, const char *format, va_list arguments) {
    char text[LINE_BYTES];
    (void)vsnprintf(text, sizeof text, format, arguments);
    const char *chosen = getenv(LOG_FORMAT_VARIABLE);
    Line line = {.is_json = chosen != NULL && strcmp(chosen, LOG_FORMAT_JSON) == 0};
    line_begin(&line, level);
    line_append_escaped(&line, text);
    line_append(&line, "%s\n", line.is_json ? "\"}" : "");
    while (write(STDERR_FILENO, line.bytes, line.length) < 0 && errno == EINTR) {
    }
}

#define DEFINE_LEVEL(level)                     \
    void log_##level(const char *format, ...) { \
        va_list arguments;                      \
        va_start(arguments, format);            \
        write_line(#level, format, arguments);  \
        va_end(arguments);                      \
    }

DEFINE_LEVEL(info)
DEFINE_LEVEL(warning)
DEFINE_LEVEL(error)

void log_set_format(const char *format) {
    setenv(LOG_FORMAT_VARIABLE, format, true);
}

static ssize_t log_printed_lines(void *context, const char *bytes, size_t length) {
    for (const char *start = bytes, *end = bytes + length; start < end;) {
        const char *stop = start;
        while (stop < end && *stop != '\n' && *stop != '\0') {
            stop++;
        }
        if (stop > start) {
            log_warning("library: %.*s", (int)LESSER(stop - start, LINE_BYTES), start);
        }
        start = stop < end ? stop + 1 : end;
    }
    return (ssize_t)length;
}

void log_capture_stderr(void) {
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = log_printed_lines});
    if (stream != NULL) {
        (void)setvbuf(stream, NULL, _IOLBF, 0);
        stderr = stream;
    }
}
