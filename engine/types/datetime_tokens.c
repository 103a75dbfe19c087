#include "engine/types/datetime_tokens.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine/types/calendar.h"
#include "engine/types/datetime_words.h"

typedef struct Scanner {
    const char *at;
    const char *end;
    char *output;
    char *output_end; /* if the output gets here, the text is too long */
} Scanner;

static int peek(const Scanner *scanner) {
    return scanner->at < scanner->end ? (unsigned char)*scanner->at : '\0';
}

static void take(Scanner *scanner) {
    if (scanner->output < scanner->output_end) {
        *scanner->output++ = (char)tolower(peek(scanner));
    }
    scanner->at++;
}

/* Takes the characters of a class, and those in `others`. */
static void take_all(Scanner *scanner, int (*is_in_class)(int), const char *others) {
    for (int next; (next = peek(scanner)) != '\0' && (is_in_class(next) || strchr(others, next) != NULL);) {
        take(scanner);
    }
}

static bool is_date_separator(int character) {
    return character == '-' || character == '/' || character == '.';
}

static DatetimeTokenKind scan_from_digit(Scanner *scanner) {
    take_all(scanner, isdigit, "");
    if (peek(scanner) == ':') {
        take_all(scanner, isdigit, ":.");
        return DATETIME_TOKEN_CLOCK;
    }
    const char separator[] = {(char)peek(scanner), '\0'};
    if (!is_date_separator(*separator)) {
        return DATETIME_TOKEN_NUMBER;
    }
    take(scanner);
    if (!isdigit(peek(scanner))) {
        take_all(scanner, isalnum, separator);
        return DATETIME_TOKEN_COMPOUND;
    }
    take_all(scanner, isdigit, "");
    if (peek(scanner) != *separator) {
        return *separator == '.' ? DATETIME_TOKEN_NUMBER : DATETIME_TOKEN_COMPOUND;
    }
    take_all(scanner, isdigit, separator);
    return DATETIME_TOKEN_COMPOUND;
}

static DatetimeTokenKind scan_from_letter(Scanner *scanner) {
    const char *word = scanner->output;
    take_all(scanner, isalpha, "");
    *scanner->output = '\0';
    /* "utc+3" is the name of a zone, but "t0405" is a word and a number. */
    int next = peek(scanner);
    if (is_date_separator(next) || ((next == '+' || isdigit(next)) && datetime_find_word(word) == NULL)) {
        take_all(scanner, isalnum, "+-/_.:");
        return DATETIME_TOKEN_COMPOUND;
    }
    return DATETIME_TOKEN_WORD;
}

static MUST_USE bool scan_from_sign(Scanner *scanner, DatetimeTokenKind *kind) {
    take(scanner);
    while (isspace(peek(scanner))) {
        scanner->at++;
    }
    int first = peek(scanner);
    if (isdigit(first)) {
        *kind = DATETIME_TOKEN_SIGNED;
        take_all(scanner, isdigit, ":.-");
    } else {
        *kind = DATETIME_TOKEN_WORD;
        take_all(scanner, isalpha, "");
    }
    return isalnum(first) != 0;
}

static MUST_USE bool scan_token(Scanner *scanner, DatetimeToken *token) {
    int first = peek(scanner);
    token->text = scanner->output;
    if (isdigit(first)) {
        token->kind = scan_from_digit(scanner);
    } else if (isalpha(first)) {
        token->kind = scan_from_letter(scanner);
    } else if (first == '.') {
        token->kind = DATETIME_TOKEN_NUMBER;
        take(scanner);
        take_all(scanner, isdigit, "");
    } else {
        TRY((first == '+' || first == '-') && scan_from_sign(scanner, &token->kind));
    }
    TRY(scanner->output < scanner->output_end);
    *scanner->output++ = '\0';
    return true;
}

DatetimeFault datetime_tokenize(const char *text, size_t length, DatetimeTokens *tokens) {
    Scanner scanner = {
        .at = text,
        .end = text + length,
        .output = tokens->storage,
        .output_end = tokens->storage + sizeof tokens->storage - 1,
    };
    tokens->count = 0;
    while (scanner.at < scanner.end) {
        int next = peek(&scanner);
        if (isspace(next) || (ispunct(next) && strchr("+-.", next) == NULL)) {
            scanner.at++;
        } else if (tokens->count == DATETIME_MAXIMUM_TOKENS ||
                   !scan_token(&scanner, &tokens->items[tokens->count++])) {
            return FAULT_SYNTAX;
        }
    }
    return FAULT_NONE;
}

DatetimeFault datetime_read_digits(const char **text, int64_t limit, int64_t *number) {
    Int128 sum = 0;
    for (; isdigit((unsigned char)**text); (*text)++) {
        sum = sum * 10 + (**text - '0');
        if (sum > limit) {
            return FAULT_RANGE;
        }
    }
    *number = (int64_t)sum;
    return FAULT_NONE;
}

double datetime_read_fraction(const char **text) {
    const char *point = *text;
    if (*point != '.') {
        return 0;
    }
    *text += 1 + strspn(point + 1, "0123456789");
    return strtod(point, NULL);
}

DatetimeFault datetime_read_clock(const char *text, bool prefers_seconds, ClockReading *clock) {
    int64_t fields[3] = {0};
    size_t count = 0;
    do {
        text += count > 0;
        PASS_FAULT(datetime_read_digits(&text, INT64_MAX, &fields[count++]));
    } while (count < COUNT_OF(fields) && *text == ':');

    if (count == 2 && (prefers_seconds || *text == '.')) {
        *clock = (ClockReading){.minutes = fields[0], .seconds = fields[1]};
    } else {
        *clock = (ClockReading){.hours = fields[0], .minutes = fields[1], .seconds = fields[2]};
    }
    clock->microseconds = llrint(datetime_read_fraction(&text) * MICROSECONDS_PER_SECOND);
    if (count == 1 || *text != '\0') {
        return FAULT_SYNTAX;
    }
    return clock->minutes >= MINUTES_PER_HOUR || clock->seconds > SECONDS_PER_MINUTE ? FAULT_RANGE
                                                                                     : FAULT_NONE;
}

Int128 clock_reading_microseconds(const ClockReading *clock) {
    Int128 seconds = ((Int128)clock->hours * MINUTES_PER_HOUR + clock->minutes) * SECONDS_PER_MINUTE;
    return (seconds + clock->seconds) * MICROSECONDS_PER_SECOND + clock->microseconds;
}
