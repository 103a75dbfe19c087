/* datetime_tokens.h: the first step in reading a date, a time or an interval. It cuts the text into
 * tokens by their shape alone, and reads the numbers and clocks that all of these are made of. */
#pragma once

#include "base/error.h"

/* Why a text was refused. The caller words the message, since that quotes the whole text. */
typedef enum DatetimeFault {
    FAULT_NONE,
    FAULT_SYNTAX,
    FAULT_RANGE,
    FAULT_MONTH_OR_DAY, /* out of range, which may mean that they were written in another order */
    FAULT_OFFSET,
    FAULT_UNKNOWN_ZONE,
} DatetimeFault;

#define PASS_FAULT(call)                    \
    do {                                    \
        DatetimeFault fault_found = (call); \
        if (fault_found != FAULT_NONE) {    \
            return fault_found;             \
        }                                   \
    } while (0)

/* Adds to the set of parts that a text has given, none of which it may give twice. */
static inline MUST_USE DatetimeFault datetime_claim(uint32_t *given, uint32_t parts) {
    bool were_open = (*given & parts) == 0;
    *given |= parts;
    return were_open ? FAULT_NONE : FAULT_SYNTAX;
}

typedef enum DatetimeTokenKind {
    DATETIME_TOKEN_NUMBER,   /* 19990108, 1.5, .5 */
    DATETIME_TOKEN_SIGNED,   /* +05:30, -1.5, -1-2 */
    DATETIME_TOKEN_CLOCK,    /* 04:05:06.789 */
    DATETIME_TOKEN_COMPOUND, /* 1999-01-08, jan-8-1999, europe/paris, 040506-08 */
    DATETIME_TOKEN_WORD,     /* january, -infinity */
} DatetimeTokenKind;

typedef struct DatetimeToken {
    DatetimeTokenKind kind;
    char *text; /* terminated, in lower case */
} DatetimeToken;

enum {
    DATETIME_MAXIMUM_TOKENS = 25,
    DATETIME_MAXIMUM_BYTES = 256,
};

typedef struct DatetimeTokens {
    DatetimeToken items[DATETIME_MAXIMUM_TOKENS];
    size_t count;
    char storage[DATETIME_MAXIMUM_BYTES];
} DatetimeTokens;

MUST_USE DatetimeFault datetime_tokenize(const char *text, size_t length, DatetimeTokens *tokens);

/* These two advance `*text`. The first reads no digits as zero; the second reads ".5", or nothing. */
MUST_USE DatetimeFault datetime_read_digits(const char **text, int64_t limit, int64_t *number);
double datetime_read_fraction(const char **text);

typedef struct ClockReading {
    int64_t hours;
    int64_t minutes;
    int64_t seconds; /* up to 60 */
    int64_t microseconds;
} ClockReading;

/* Two fields are hours and minutes, unless the second has a fraction or `prefers_seconds` is set. */
MUST_USE DatetimeFault datetime_read_clock(const char *text, bool prefers_seconds, ClockReading *clock);
Int128 clock_reading_microseconds(const ClockReading *clock);
