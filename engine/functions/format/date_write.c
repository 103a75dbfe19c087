/* to_char for timestamps and intervals, and timeofday. */
#include <ctype.h>
#include <stdlib.h>

#include "engine/functions/format/date_format.h"
#include "engine/functions/time/datetime.h"
#include "engine/types/digits.h"

/* A value taken apart. An interval's parts may be zero or negative. */
typedef struct Parts {
    bool is_interval;
    CalendarDate date;
    int32_t days;  /* the same date as a number */
    int64_t clock; /* microseconds */
    bool has_zone;
    const TimeZone *zone;
    int64_t moment;
    int64_t offset; /* seconds */
} Parts;

/* The fields that an interval lacks. */
enum {
    CALENDAR_FIELDS = 1 << FIELD_ERA | 1 << FIELD_MONTH_NAME | 1 << FIELD_WEEKDAY | 1 << FIELD_WEEKDAY_NAME |
                      1 << FIELD_ZONE_NAME | 1 << FIELD_ZONE_OFFSET | 1 << FIELD_ZONE_HOUR |
                      1 << FIELD_ZONE_MINUTE,
};

/* `width` counts a minus sign. */
static inline void write_number(int64_t number, int width, Buffer *output) {
    if (width == 2 && number >= 0 && number < 100) {
        buffer_append(output, (const char[]){(char)('0' + number / 10), (char)('0' + number % 10)}, 2);
        return;
    }
    if (number < 0) {
        buffer_append_byte(output, '-');
    }
    digits_append(integer_magnitude(number), (size_t)GREATER(width - (number < 0), 1), output);
}

static void write_letters(const DateStep *step, const char *word, size_t length, Buffer *output) {
    char *place = buffer_reserve(output, length);
    for (size_t at = 0; at < length; at++) {
        int letter = (unsigned char)word[at];
        place[at] = (char)(step->letters == LETTERS_UPPER   ? toupper(letter)
                           : step->letters == LETTERS_LOWER ? tolower(letter)
                                                            : letter);
    }
    output->length += length;
}

static void write_word(const DateStep *step, int value, Buffer *output) {
    const DatePattern *pattern = step->pattern;
    size_t length = strnlen(pattern->words[value], (size_t)pattern->width);
    write_letters(step, pattern->words[value], length, output);
    if (!step->is_unpadded && (!step->is_translated || pattern->field == FIELD_ROMAN_MONTH)) {
        template_append_repeated(' ', pattern->width - (int64_t)length, output);
    }
}

static void write_roman_month(const DateStep *step, CalendarDate date, Buffer *output) {
    if (date.month != 0) {
        write_word(step, date.month > 0 ? date.month - 1 : date.month + MONTHS_PER_YEAR, output);
    } else if (date.year != 0) {
        write_word(step, date.year > 0 ? MONTHS_PER_YEAR - 1 : 0, output);
    }
}

static void write_zone_name(const DateStep *step, const Parts *parts, Buffer *output) {
    if (parts->has_zone) {
        DateStep as_it_is = {.letters = step->letters == LETTERS_LOWER ? LETTERS_LOWER : LETTERS_CAPITALIZED};
        const char *name = time_zone_abbreviation_at(parts->zone, timestamp_unix_seconds(parts->moment));
        write_letters(&as_it_is, name, strlen(name), output);
    }
}

static void write_offset(const DateStep *step, int64_t offset, Buffer *output) {
    DateField field = step->pattern->field;
    int64_t seconds = llabs(offset);
    if (field != FIELD_ZONE_MINUTE) {
        buffer_append_byte(output, offset < 0 ? '-' : '+');
        write_number(seconds / SECONDS_PER_HOUR, field == FIELD_ZONE_OFFSET && step->is_unpadded ? 0 : 2,
                     output);
    }
    bool adds_minutes = field == FIELD_ZONE_OFFSET && seconds % SECONDS_PER_HOUR != 0;
    if (adds_minutes) {
        buffer_append_byte(output, ':');
    }
    if (adds_minutes || field == FIELD_ZONE_MINUTE) {
        write_number(seconds % SECONDS_PER_HOUR / SECONDS_PER_MINUTE, 2, output);
    }
}

/* A year before Christ shows as a positive number. */
static int64_t shown_year(const Parts *parts, bool is_iso) {
    int64_t year = is_iso ? calendar_from_days(calendar_iso_thursday(parts->days)).year : parts->date.year;
    return parts->is_interval || year > 0 ? year : 1 - year;
}

static int64_t day_of_year(const Parts *parts, bool is_iso) {
    if (is_iso) {
        return parts->days -
               calendar_iso_year_start(calendar_from_days(calendar_iso_thursday(parts->days)).year) + 1;
    }
    return parts->is_interval ? (calendar_to_months(parts->date) + 1) * DAYS_PER_MONTH + parts->date.day
                              : calendar_day_of_year(parts->days);
}

/* The number for a field. If the part that it comes from is negative, its sign does not count in the width.
 */
static int64_t number_of(const DatePattern *pattern, const Parts *parts, bool *has_room_for_sign) {
    bool is_iso = pattern->convention == CONVENTION_ISO_WEEK;
    CalendarDate date = parts->date;
    int64_t number = 0;
    switch (pattern->field) {
    case FIELD_HOUR_12:
        number = parts->clock / MICROSECONDS_PER_HOUR;
        *has_room_for_sign = number < 0;
        return number % 12 == 0 ? 12 : number % 12;
    case FIELD_YEAR:
        number = shown_year(parts, is_iso);
        *has_room_for_sign = shown_year(parts, false) < 0 && pattern->width > 1;
        return pattern->width == 4 ? number : number % (int64_t)power_of_ten(pattern->width);
    case FIELD_HOUR_24:
        number = parts->clock / MICROSECONDS_PER_HOUR;
        break;
    case FIELD_MINUTE:
        number = parts->clock / MICROSECONDS_PER_MINUTE % MINUTES_PER_HOUR;
        break;
    case FIELD_SECOND:
        number = parts->clock / MICROSECONDS_PER_SECOND % SECONDS_PER_MINUTE;
        break;
    case FIELD_MONTH:
        number = date.month;
        break;
    case FIELD_CENTURY:
        number = parts->is_interval ? date.year / 100
                 : date.year > 0    ? (date.year - 1) / 100 + 1
                                    : date.year / 100 - 1;
        break;
    case FIELD_SECOND_OF_DAY:
        return parts->clock / MICROSECONDS_PER_SECOND;
    case FIELD_QUARTER:
        return (date.month - 1) / 3 + 1;
    case FIELD_WEEK:
        return (day_of_year(parts, is_iso) - 1) / DAYS_PER_WEEK + 1;
    case FIELD_WEEK_OF_MONTH:
        return ((int64_t)date.day - 1) / DAYS_PER_WEEK + 1;
    case FIELD_DAY:
        return date.day;
    case FIELD_DAY_OF_YEAR:
        return day_of_year(parts, is_iso);
    case FIELD_WEEKDAY:
        return calendar_weekday((int64_t)parts->days - is_iso) + 1;
    case FIELD_JULIAN:
        return parts->days - DATE_MINIMUM;
    default:
        UNREACHABLE();
    }
    *has_room_for_sign = number < 0;
    return number;
}

static void write_numeric_field(const DateStep *step, const Parts *parts, Buffer *output) {
    const DatePattern *pattern = step->pattern;
    size_t start = output->length;
    if (pattern->field >= FIELD_MILLISECOND && pattern->field <= FIELD_FRACTION) {
        int64_t unit = (int64_t)power_of_ten(SECOND_FRACTION_DIGITS - pattern->width);
        write_number(parts->clock % MICROSECONDS_PER_SECOND / unit, pattern->width, output);
    } else if (pattern->field == FIELD_YEAR_WITH_COMMA) {
        write_number(shown_year(parts, false) / 1000, 0, output);
        buffer_append_byte(output, ',');
        write_number(shown_year(parts, false) % 1000, pattern->width, output);
    } else if (pattern->field != FIELD_QUARTER || parts->date.month != 0) {
        bool has_room_for_sign = false;
        int64_t number = number_of(pattern, parts, &has_room_for_sign);
        write_number(number, step->is_unpadded ? 0 : pattern->width + has_room_for_sign, output);
    }
    if (step->is_ordinal && output->length > start) {
        template_append_ordinal(output->data + start, output->length - start, step->has_lower_ordinal,
                                output);
    }
}

static void write_field(const DateStep *step, const Parts *parts, Buffer *output) {
    switch (step->pattern->field) {
    case FIELD_MERIDIEM:
        write_word(step, parts->clock / MICROSECONDS_PER_HOUR % HOURS_PER_DAY >= 12, output);
        break;
    case FIELD_ERA:
        write_word(step, parts->date.year <= 0, output);
        break;
    case FIELD_MONTH_NAME:
        write_word(step, parts->date.month - 1, output);
        break;
    case FIELD_WEEKDAY_NAME:
        write_word(step, calendar_weekday(parts->days), output);
        break;
    case FIELD_ROMAN_MONTH:
        write_roman_month(step, parts->date, output);
        break;
    case FIELD_ZONE_NAME:
        write_zone_name(step, parts, output);
        break;
    case FIELD_ZONE_OFFSET:
    case FIELD_ZONE_HOUR:
    case FIELD_ZONE_MINUTE:
        write_offset(step, parts->offset, output);
        break;
    case FIELD_EXACT:
        break;
    default:
        write_numeric_field(step, parts, output);
    }
}

static MUST_USE bool write_parts(const Call *call, const Parts *parts, const StringView *format_text,
                                 StringView *result, Error *error) {
    const DateFormat *format = date_format_of(call, format_text, error);
    TRY(format);
    Buffer *output = format->output;
    output->length = 0;
    for (const DateStep *step = format->steps.items; step < format->steps.items + format->steps.count;
         step++) {
        if (step->pattern == NULL) {
            buffer_append(output, string_data(&step->literal.text), step->literal.text.length);
        } else if (parts->is_interval && (CALENDAR_FIELDS >> step->pattern->field & 1)) {
            error_set(error, SQLSTATE_INVALID_DATETIME_FORMAT,
                      "invalid format specification for an interval value");
            error_set_hint(error, "Intervals are not tied to specific calendar dates.");
            return false;
        } else {
            write_field(step, parts, output);
        }
    }
    return kernel_copy_string(call, output->data, output->length, result, error);
}

static Parts timestamp_parts(int64_t moment, bool has_zone, const TimeZone *zone) {
    int64_t local = moment_to_local(moment, zone);
    return (Parts){.date = calendar_from_days(timestamp_date(local)),
                   .days = timestamp_date(local),
                   .clock = timestamp_time(local),
                   .has_zone = has_zone,
                   .zone = zone,
                   .moment = moment,
                   .offset = (local - moment) / MICROSECONDS_PER_SECOND};
}

static Parts interval_parts(Interval span) {
    /* The few patterns that need a real date get the one that the parts would add up to. */
    int64_t days = calendar_to_days(calendar_from_months((int64_t)span.months - 1)) + span.days - 1;
    return (Parts){.is_interval = true,
                   .date = {span.months / MONTHS_PER_YEAR, span.months % MONTHS_PER_YEAR, span.days},
                   .days = (int32_t)LESSER(GREATER(days, DATE_MINIMUM), DATE_MAXIMUM),
                   .clock = span.microseconds};
}

static bool to_char(const Call *call, const Value *arguments, Value *result, Error *error) {
    Type type = call->arguments[0].type;
    int64_t moment = (int64_t)arguments[0].integer;
    if (arguments[1].string.length == 0 || (type.id != TYPE_INTERVAL && timestamp_is_infinite(moment))) {
        *result = value_null();
        return true;
    }
    Parts parts = type.id == TYPE_INTERVAL
                      ? interval_parts(arguments[0].interval)
                      : timestamp_parts(moment, type.id == TYPE_TIMESTAMPTZ, datetime_zone_of(call, type));
    return write_parts(call, &parts, &arguments[1].string, &result->string, error);
}
DEFINE_VALUE_KERNEL(to_char_kernel, to_char)

static bool time_of_day(const Call *call, const Value *arguments, Value *result, Error *error) {
    static const char text[] = "Dy Mon DD HH24:MI:SS.US YYYY TZ";
    StringView format = string_view(text, strlen(text));
    Parts parts = timestamp_parts(datetime_present(), true, call->environment->time_zone);
    return write_parts(call, &parts, &format, &result->string, error);
}
DEFINE_VALUE_KERNEL(time_of_day_kernel, time_of_day)

static const Function rows[] = {
    STABLE_FUNCTION("to_char", TYPE_TEXT, to_char_kernel, TYPE_TIMESTAMP, TYPE_TEXT),
    STABLE_FUNCTION("to_char", TYPE_TEXT, to_char_kernel, TYPE_TIMESTAMPTZ, TYPE_TEXT),
    STABLE_FUNCTION("to_char", TYPE_TEXT, to_char_kernel, TYPE_INTERVAL, TYPE_TEXT),
    {.name = "timeofday",
     .result = TYPE_TEXT,
     .volatility = VOLATILITY_VOLATILE,
     .kernel = time_of_day_kernel},
};

const FunctionTable date_writing_functions = FUNCTION_TABLE(rows);
