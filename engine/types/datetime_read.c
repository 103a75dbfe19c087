/* Tokens are read from left to right. Each claims one or more parts of the value, and what a bare
 * number means depends on which parts are still open. A part that is claimed twice is an error. */
#include "engine/types/datetime_read.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/lookup.h"
#include "engine/types/datetime.h"
#include "engine/types/datetime_tokens.h"
#include "engine/types/datetime_words.h"
#include "engine/types/present.h"

enum {
    PART_YEAR = 1 << 0,
    PART_MONTH = 1 << 1,
    PART_DAY = 1 << 2,
    PART_DATE = PART_YEAR | PART_MONTH | PART_DAY,
    PART_CLOCK = 1 << 3,
    PART_ZONE = 1 << 4,
    PART_MERIDIEM = 1 << 5,
    PART_ERA = 1 << 6,
    PART_WEEKDAY = 1 << 7,
};

enum {
    OFFSET_MAXIMUM_HOURS = 15,
    CENTURY_PIVOT = 70, /* a two-digit year below this is in the 2000s */
    HOURS_PER_HALF_DAY = 12,
};

typedef struct Reader {
    const Environment *environment;
    Arena *arena;
    DatetimeReading *reading;
    bool is_time;  /* the type is time, */
    bool is_dated; /* and the text may hold a date, which for any other type it must */
    uint32_t parts;

    CalendarDate date; /* as written, until finish_date */
    int day_of_year;   /* if it stands for the month and day */
    bool has_short_year;
    bool has_month_name;
    bool has_days; /* the reading's days are set, in place of `date` */
    bool is_before_christ;
    ClockReading clock;
    int half_day_start;
    const DatetimeWord *prefix; /* that says what the next token is */
    const char *unknown_zone;
    int zone_errno;   /* why it was not found */
    bool names_place; /* the zone is not an abbreviation */
} Reader;

static bool has_all(const Reader *reader, uint32_t parts) {
    return (reader->parts & parts) == parts;
}

static size_t count_digits(const char *text) {
    return strspn(text, "0123456789");
}

static int two_digits(const char *text) {
    return (text[0] - '0') * 10 + text[1] - '0';
}

/* Zones. */

static MUST_USE DatetimeFault set_offset(Reader *reader, int offset) {
    reader->reading->has_offset = true;
    reader->reading->offset = offset;
    return datetime_claim(&reader->parts, PART_ZONE);
}

DatetimeFault datetime_read_offset(const char *text, int *offset) {
    int64_t fields[3] = {0};
    size_t count = 0;
    const char *at = text;
    do {
        at++;
        if (datetime_read_digits(&at, INT32_MAX, &fields[count++]) != FAULT_NONE) {
            return FAULT_OFFSET;
        }
    } while (count < COUNT_OF(fields) && *at == ':');
    if (count == 1 && *at == '\0' && at - text > 3) {
        fields[1] = fields[0] % 100;
        fields[0] /= 100;
    }
    if (fields[0] > OFFSET_MAXIMUM_HOURS || fields[1] >= MINUTES_PER_HOUR ||
        fields[2] >= SECONDS_PER_MINUTE) {
        return FAULT_OFFSET;
    }
    int seconds = (int)(fields[0] * SECONDS_PER_HOUR + fields[1] * SECONDS_PER_MINUTE + fields[2]);
    *offset = *text == '-' ? -seconds : seconds;
    return *at == '\0' ? FAULT_NONE : FAULT_SYNTAX;
}

static MUST_USE DatetimeFault read_offset(Reader *reader, const char *text) {
    int offset = 0;
    PASS_FAULT(datetime_read_offset(text, &offset));
    return set_offset(reader, offset);
}

static MUST_USE DatetimeFault read_zone_name(Reader *reader, const char *name, DatetimeFault if_unknown) {
    const char *full_name = datetime_expand_zone_name(name);
    reader->reading->zone = time_zone_find(full_name, reader->arena);
    reader->zone_errno = reader->reading->zone == NULL ? errno : 0;
    reader->names_place = full_name == name;
    reader->unknown_zone = name;
    return reader->reading->zone == NULL ? if_unknown : datetime_claim(&reader->parts, PART_ZONE);
}

/* Numbers. */

static MUST_USE DatetimeFault set_year(Reader *reader, int64_t year, size_t digits) {
    reader->date.year = (int32_t)year;
    reader->has_short_year = digits <= 2;
    return datetime_claim(&reader->parts, PART_YEAR);
}

static MUST_USE DatetimeFault set_days(Reader *reader, int64_t days) {
    reader->has_days = true;
    reader->reading->days = days;
    return datetime_claim(&reader->parts, PART_DATE);
}

/* "19990108" or "990108". */
static MUST_USE DatetimeFault read_packed_date(Reader *reader, const char *text) {
    size_t year_digits = count_digits(text) - strlen("0108");
    int64_t number;
    PASS_FAULT(datetime_read_digits(&text, (int64_t)INT32_MAX * 10000, &number));
    reader->date.month = (int32_t)(number / 100 % 100);
    reader->date.day = (int32_t)(number % 100);
    PASS_FAULT(set_year(reader, number / 10000, year_digits));
    return datetime_claim(&reader->parts, PART_MONTH | PART_DAY);
}

/* "0405", "040506" or "040506.789". */
static MUST_USE DatetimeFault read_packed_clock(Reader *reader, const char *text) {
    size_t digits = count_digits(text);
    if (digits != 4 && digits != 6) {
        return FAULT_SYNTAX;
    }
    const char *fraction = text + digits;
    reader->clock = (ClockReading){
        .hours = two_digits(text),
        .minutes = two_digits(text + 2),
        .seconds = digits == 6 ? two_digits(text + 4) : 0,
        .microseconds = llrint(datetime_read_fraction(&fraction) * MICROSECONDS_PER_SECOND),
    };
    return datetime_claim(&reader->parts, PART_CLOCK);
}

/* One of the three numbers of a date. */
static MUST_USE DatetimeFault read_date_number(Reader *reader, const char *text) {
    size_t digits = count_digits(text);
    int64_t number;
    PASS_FAULT(datetime_read_digits(&text, INT32_MAX, &number));
    uint32_t known = reader->parts & PART_DATE;
    DateOrder order = reader->environment->date_order;
    bool looks_like_year = digits >= 3 || order == DATE_ORDER_YMD;

    if (known == PART_YEAR && digits == 3 && number >= 1 && number <= 366) {
        reader->day_of_year = (int)number;
        return datetime_claim(&reader->parts, PART_MONTH | PART_DAY);
    }
    if (known == (PART_MONTH | PART_DAY) ||
        (looks_like_year && (known == 0 || (known == PART_MONTH && reader->has_month_name)))) {
        return set_year(reader, number, digits);
    }
    if (known == (PART_YEAR | PART_MONTH) && reader->has_month_name && reader->has_short_year &&
        digits >= 3) {
        /* In "8 January 1999", the 8 was taken for the year. */
        reader->date.day = reader->date.year;
        reader->parts ^= PART_YEAR | PART_DAY;
        return set_year(reader, number, digits);
    }
    if ((known & PART_MONTH) == 0 && (known != 0 || order != DATE_ORDER_DMY)) {
        reader->date.month = (int32_t)number;
        return datetime_claim(&reader->parts, PART_MONTH);
    }
    reader->date.day = (int32_t)number;
    return datetime_claim(&reader->parts, PART_DAY);
}

/* "1999-01-08", "8/jan/99" or "1999.008". A month's name is taken first, wherever it stands. */
static MUST_USE DatetimeFault read_date(Reader *reader, const char *text) {
    for (const char *at = text; *at != '\0'; at++) {
        if (isalpha((unsigned char)*at) && (at == text || !isalpha((unsigned char)at[-1]))) {
            size_t length = strspn(at, "abcdefghijklmnopqrstuvwxyz");
            const DatetimeWord *word = datetime_find_word(arena_copy_text(reader->arena, at, length));
            if (word == NULL || word->kind != WORD_MONTH) {
                return FAULT_SYNTAX;
            }
            reader->date.month = word->value;
            reader->has_month_name = true;
            PASS_FAULT(datetime_claim(&reader->parts, PART_MONTH));
        }
    }
    for (const char *at = text; *(at += strcspn(at, "0123456789")) != '\0'; at += count_digits(at)) {
        PASS_FAULT(read_date_number(reader, at));
    }
    return (reader->parts & ~PART_ZONE) == PART_DATE ? FAULT_NONE : FAULT_SYNTAX;
}

/* "2451187", "2451187.5" or "2451187-08", after a J. */
static MUST_USE DatetimeFault read_julian_day(Reader *reader, const char *text) {
    int64_t day;
    PASS_FAULT(datetime_read_digits(&text, INT32_MAX, &day));
    if (*text == '.') {
        reader->clock.microseconds = (int64_t)(datetime_read_fraction(&text) * MICROSECONDS_PER_DAY);
        PASS_FAULT(datetime_claim(&reader->parts, PART_CLOCK));
    }
    if (*text != '\0') {
        PASS_FAULT(*text == '-' ? read_offset(reader, text) : FAULT_SYNTAX);
    }
    return set_days(reader, DATE_MINIMUM + day);
}

static MUST_USE DatetimeFault read_number(Reader *reader, const char *text) {
    size_t digits = count_digits(text);
    bool has_fraction = text[digits] == '.';
    if (has_fraction && reader->is_dated && (reader->parts & PART_DATE) == 0) {
        return read_date(reader, text);
    }
    if (has_fraction || !reader->is_dated || has_all(reader, PART_DATE)) {
        return read_packed_clock(reader, text);
    }
    bool is_last_part = (reader->parts & PART_DATE) != 0 && has_all(reader, PART_CLOCK);
    return digits >= 6 && !is_last_part ? read_packed_date(reader, text) : read_date_number(reader, text);
}

static MUST_USE DatetimeFault read_compound(Reader *reader, const char *text, bool follows_prefix) {
    if (reader->is_dated && !follows_prefix && !has_all(reader, PART_MONTH | PART_DAY)) {
        return read_date(reader, text);
    }
    if (!isdigit((unsigned char)*text)) {
        return read_zone_name(reader, text, FAULT_UNKNOWN_ZONE);
    }
    const char *offset = strchr(text, '-');
    if (offset == NULL || has_all(reader, PART_CLOCK)) {
        return FAULT_SYNTAX;
    }
    PASS_FAULT(read_offset(reader, offset));
    return read_packed_clock(reader, text);
}

/* Words. */

static MUST_USE DatetimeFault read_month_name(Reader *reader, int month) {
    /* In "8 January", the 8 was taken for the month. */
    int earlier = reader->date.month;
    bool was_day = !reader->has_month_name && (reader->parts & (PART_MONTH | PART_DAY)) == PART_MONTH &&
                   earlier >= 1 && earlier <= 31;
    reader->date.day = was_day ? earlier : reader->date.day;
    reader->date.month = month;
    reader->has_month_name = true;
    return datetime_claim(&reader->parts, was_day ? PART_DAY : PART_MONTH);
}

static int64_t local_now(const Reader *reader) {
    return moment_to_local(environment_transaction_start(reader->environment),
                           reader->environment->time_zone);
}

static MUST_USE DatetimeFault set_moment(Reader *reader, int64_t moment, int64_t local) {
    reader->clock.microseconds = timestamp_time(local);
    PASS_FAULT(datetime_claim(&reader->parts, PART_CLOCK | PART_MERIDIEM | PART_ERA));
    PASS_FAULT(set_days(reader, timestamp_date(local)));
    return set_offset(reader, (int)((local - moment) / MICROSECONDS_PER_SECOND));
}

static MUST_USE DatetimeFault read_date_word(Reader *reader, const DatetimeWord *word) {
    switch (word->kind) {
    case WORD_MONTH:
        return read_month_name(reader, word->value);
    case WORD_WEEKDAY:
        return datetime_claim(&reader->parts, PART_WEEKDAY);
    case WORD_NEARBY_DAY:
        return set_days(reader, timestamp_date(local_now(reader)) + word->value);
    case WORD_EPOCH:
        return set_moment(reader, UNIX_EPOCH_TIMESTAMP, UNIX_EPOCH_TIMESTAMP);
    case WORD_INFINITY:
        reader->reading->infinity = word->value;
        return set_moment(reader, 0, 0);
    default:
        return FAULT_SYNTAX;
    }
}

static MUST_USE DatetimeFault read_word(Reader *reader, const char *text) {
    const DatetimeWord *word = datetime_find_word(text);
    int offset;
    if (word == NULL) {
        return datetime_find_zone_abbreviation(text, &offset) ? set_offset(reader, offset)
                                                              : read_zone_name(reader, text, FAULT_SYNTAX);
    }
    switch (word->kind) {
    case WORD_FILLER:
        return FAULT_NONE;
    case WORD_MERIDIEM:
        reader->half_day_start = word->value;
        return datetime_claim(&reader->parts, PART_MERIDIEM);
    case WORD_ERA:
        reader->is_before_christ = word->value;
        return datetime_claim(&reader->parts, PART_ERA);
    case WORD_NOW:
        return set_moment(reader, environment_transaction_start(reader->environment), local_now(reader));
    case WORD_MIDNIGHT:
        PASS_FAULT(datetime_claim(&reader->parts, PART_CLOCK));
        return set_offset(reader, 0);
    case WORD_TIME_PREFIX:
        reader->prefix = word;
        return reader->is_time || has_all(reader, PART_DATE) ? FAULT_NONE : FAULT_SYNTAX;
    case WORD_JULIAN_PREFIX:
        reader->prefix = word;
        return FAULT_NONE;
    default:
        return reader->is_time ? FAULT_SYNTAX : read_date_word(reader, word);
    }
}

/* The whole. */

static MUST_USE DatetimeFault read_token(Reader *reader, DatetimeToken token) {
    const DatetimeWord *prefix = reader->prefix;
    reader->prefix = NULL;
    if (prefix != NULL && !isdigit((unsigned char)*token.text)) {
        return FAULT_SYNTAX;
    }
    if (prefix != NULL && prefix->kind == WORD_JULIAN_PREFIX) {
        return read_julian_day(reader, token.text);
    }
    switch (token.kind) {
    case DATETIME_TOKEN_NUMBER:
        return read_number(reader, token.text);
    case DATETIME_TOKEN_SIGNED:
        return read_offset(reader, token.text);
    case DATETIME_TOKEN_CLOCK:
        PASS_FAULT(datetime_read_clock(token.text, false, &reader->clock));
        return datetime_claim(&reader->parts, PART_CLOCK);
    case DATETIME_TOKEN_COMPOUND:
        return read_compound(reader, token.text, prefix != NULL);
    case DATETIME_TOKEN_WORD:
        return read_word(reader, token.text);
    }
    UNREACHABLE();
}

static MUST_USE DatetimeFault finish_date(Reader *reader) {
    CalendarDate date = reader->date;
    if (reader->has_short_year && !reader->is_before_christ) {
        date.year += date.year < CENTURY_PIVOT ? 2000 : 1900;
    } else if (has_all(reader, PART_YEAR) && date.year == 0) {
        return FAULT_RANGE;
    }
    date.year = reader->is_before_christ ? 1 - date.year : date.year;
    if (reader->day_of_year != 0) {
        date.month = date.day = 1;
    }
    if ((has_all(reader, PART_MONTH) && (date.month < 1 || date.month > MONTHS_PER_YEAR)) ||
        (has_all(reader, PART_DAY) && (date.day < 1 || date.day > 31))) {
        return FAULT_MONTH_OR_DAY;
    }
    if (!has_all(reader, PART_DATE)) {
        return FAULT_SYNTAX;
    }
    reader->reading->days = calendar_to_days(date) + GREATER(reader->day_of_year - 1, 0);
    return calendar_is_valid(date) ? FAULT_NONE : FAULT_RANGE;
}

static MUST_USE DatetimeFault finish_clock(Reader *reader) {
    ClockReading clock = reader->clock;
    if (has_all(reader, PART_MERIDIEM)) {
        if (clock.hours > HOURS_PER_HALF_DAY) {
            return FAULT_RANGE;
        }
        clock.hours = clock.hours % HOURS_PER_HALF_DAY + reader->half_day_start;
    }
    Int128 microseconds = clock_reading_microseconds(&clock);
    if (microseconds > MICROSECONDS_PER_DAY || clock.minutes >= MINUTES_PER_HOUR ||
        clock.seconds > SECONDS_PER_MINUTE) {
        return FAULT_RANGE;
    }
    reader->reading->microseconds = (int64_t)microseconds;
    return FAULT_NONE;
}

static bool begins_with_date(const DatetimeTokens *tokens) {
    return tokens->count >= 2 && tokens->items[0].kind == DATETIME_TOKEN_COMPOUND &&
           (tokens->items[1].kind == DATETIME_TOKEN_CLOCK ||
            tokens->items[tokens->count - 1].kind == DATETIME_TOKEN_COMPOUND);
}

static MUST_USE DatetimeFault read_tokens(Reader *reader, const DatetimeTokens *tokens) {
    reader->is_dated = !reader->is_time || begins_with_date(tokens);
    for (size_t at = 0; at < tokens->count; at++) {
        PASS_FAULT(read_token(reader, tokens->items[at]));
    }
    PASS_FAULT(finish_clock(reader));
    reader->reading->has_date = has_all(reader, PART_DATE);
    if (reader->is_dated && !reader->has_days) {
        PASS_FAULT(finish_date(reader));
    }
    /* Only with a date does the name of a place say what its offset is. */
    bool lacks_date =
        !has_all(reader, PART_DATE) && reader->names_place && !time_zone_is_fixed(reader->reading->zone);
    bool lacks_clock = reader->is_time && !has_all(reader, PART_CLOCK);
    return lacks_date || lacks_clock || reader->prefix != NULL ? FAULT_SYNTAX : FAULT_NONE;
}

/* Whether the text begins with `shape`, in which a 9 is any digit. */
static bool has_shape(const char *text, size_t length, const char *shape) {
    for (size_t at = 0; shape[at] != '\0'; at++) {
        TRY(at < length && (shape[at] == '9' ? text[at] >= '0' && text[at] <= '9' : text[at] == shape[at]));
    }
    return true;
}

/* A shortcut for the form that sources send by the million: "1999-01-08[ 04:05:06[.789][+01]]". It
 * leaves anything else, and anything wrong, to the general reader. */
static bool read_plain_iso(const char *text, size_t length, DatetimeReading *reading) {
    const char *end = text + length;
    TRY(has_shape(text, length, "9999-99-99"));
    CalendarDate date = {two_digits(text) * 100 + two_digits(text + 2), two_digits(text + 5),
                         two_digits(text + 8)};
    TRY(date.year > 0 && calendar_is_valid(date));
    *reading = (DatetimeReading){.days = calendar_to_days(date)};
    text += strlen("9999-99-99");
    if (!has_shape(text, (size_t)(end - text), " 99:99:99")) {
        return text == end;
    }
    ClockReading clock = {two_digits(text + 1), two_digits(text + 4), two_digits(text + 7), 0};
    TRY(clock.hours < HOURS_PER_DAY && clock.minutes < MINUTES_PER_HOUR &&
        clock.seconds < SECONDS_PER_MINUTE);
    text += strlen(" 99:99:99");
    if (has_shape(text, (size_t)(end - text), ".9")) {
        text++;
        for (int64_t place = 100000; place > 0 && has_shape(text, (size_t)(end - text), "9"); place /= 10) {
            clock.microseconds += place * (*text++ - '0');
        }
    }
    reading->microseconds = (int64_t)clock_reading_microseconds(&clock);
    if (end - text == 3 && has_shape(text, 3, "+99") && two_digits(text + 1) <= OFFSET_MAXIMUM_HOURS) {
        reading->has_offset = true;
        reading->offset = two_digits(text + 1) * SECONDS_PER_HOUR;
        return true;
    }
    return text == end;
}

static void report(DatetimeFault fault, TypeId id, const char *text, int length, Error *error) {
    if (fault == FAULT_SYNTAX) {
        const TypeInfo *info = type_info(id);
        error_set(error, SQLSTATE_INVALID_DATETIME_FORMAT, "invalid input syntax for type %s: \"%.*s\"",
                  id == TYPE_TIMESTAMPTZ || id == TYPE_TIMETZ ? info->sql_name : info->name, length, text);
    } else if (fault == FAULT_OFFSET) {
        error_set(error, SQLSTATE_INVALID_TIME_ZONE_DISPLACEMENT_VALUE,
                  "time zone displacement out of range: \"%.*s\"", length, text);
    } else {
        error_set(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "date/time field value out of range: \"%.*s\"",
                  length, text);
    }
    if (fault == FAULT_MONTH_OR_DAY) {
        error_set_hint(error, "Perhaps you need a different \"datestyle\" setting.");
    }
}

bool datetime_read(TypeId id, const char *text, size_t length, const Environment *environment, Arena *arena,
                   DatetimeReading *reading, Error *error) {
    bool is_time = id == TYPE_TIME || id == TYPE_TIMETZ;
    if (!is_time && read_plain_iso(text, length, reading)) {
        return true;
    }
    *reading = (DatetimeReading){0};
    Reader reader = {.environment = environment, .arena = arena, .reading = reading, .is_time = is_time};
    DatetimeTokens tokens;
    DatetimeFault fault = datetime_tokenize(text, length, &tokens);
    fault = fault == FAULT_NONE ? read_tokens(&reader, &tokens) : fault;
    if (reader.zone_errno != 0) {
        errno = reader.zone_errno;
        TRY(lookup_found_nothing("time zone", reader.unknown_zone, error));
    }
    if (fault == FAULT_UNKNOWN_ZONE) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "time zone \"%s\" not recognized", reader.unknown_zone);
    }
    if (fault != FAULT_NONE) {
        report(fault, id, text, (int)length, error);
    }
    return fault == FAULT_NONE;
}
