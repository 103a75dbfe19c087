#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "base/clock.h"

static void write_line(const char *level, const char *format, va_list arguments) {
    char text[2048];
    (void)vsnprintf(text, sizeof text, format, arguments);
    /* Messages quote what clients sent, which must not be able to start a line of its own. */
    for (char *at = text; *at != '\0'; at++) {
        if ((unsigned char)*at < ' ') {
            *at = ' ';
        }
    }

    int64_t now = clock_unix_microseconds();
    time_t seconds = now / 1000000;
    struct tm fields;
    char stamp[32];
    (void)strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &fields));
    (void)fprintf(stderr, "%s.%03dZ %s: %s\n", stamp, (int)(now / 1000 % 1000), level, text);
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
