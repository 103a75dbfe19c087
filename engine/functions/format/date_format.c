#include "engine/functions/format/date_format.h"

#include "engine/types/datetime_words.h"

static const char *const roman_months[] = {"I",    "Ii", "Iii", "Iv", "V",   "Vi", "Vii",
                                           "Viii", "Ix", "X",   "Xi", "Xii", NULL};
static const char *const halves[] = {"am", "pm", NULL};
static const char *const dotted_halves[] = {"a.m.", "p.m.", NULL};
static const char *const eras[] = {"ad", "bc", NULL};
static const char *const dotted_eras[] = {"a.d.", "b.c.", NULL};

#define NUMBER(text, which, digits, kind) \
    { .name = (text), .field = (which), .width = (digits), .convention = CONVENTION_##kind }
#define WORD(text, which, letters, kind, list) \
    { .name = (text), .field = (which), .width = (letters), .convention = CONVENTION_##kind, .words = (list) }

/* A name comes before any that it starts with. */
static const DatePattern patterns[] = {
    NUMBER("HH24", FIELD_HOUR_24, 2, NONE),
    NUMBER("HH12", FIELD_HOUR_12, 2, NONE),
    NUMBER("HH", FIELD_HOUR_12, 2, NONE),
    NUMBER("MI", FIELD_MINUTE, 2, NONE),
    NUMBER("SSSSS", FIELD_SECOND_OF_DAY, 0, NONE),
    NUMBER("SSSS", FIELD_SECOND_OF_DAY, 0, NONE),
    NUMBER("SS", FIELD_SECOND, 2, NONE),
    NUMBER("MS", FIELD_MILLISECOND, 3, NONE),
    NUMBER("US", FIELD_MICROSECOND, 6, NONE),
    NUMBER("FF1", FIELD_FRACTION, 1, NONE),
    NUMBER("FF2", FIELD_FRACTION, 2, NONE),
    NUMBER("FF3", FIELD_FRACTION, 3, NONE),
    NUMBER("FF4", FIELD_FRACTION, 4, NONE),
    NUMBER("FF5", FIELD_FRACTION, 5, NONE),
    NUMBER("FF6", FIELD_FRACTION, 6, NONE),
    WORD("AM", FIELD_MERIDIEM, 2, NONE, halves),
    WORD("PM", FIELD_MERIDIEM, 2, NONE, halves),
    WORD("A.M.", FIELD_MERIDIEM, 4, NONE, dotted_halves),
    WORD("P.M.", FIELD_MERIDIEM, 4, NONE, dotted_halves),
    WORD("AD", FIELD_ERA, 2, NONE, eras),
    WORD("BC", FIELD_ERA, 2, NONE, eras),
    WORD("A.D.", FIELD_ERA, 4, NONE, dotted_eras),
    WORD("B.C.", FIELD_ERA, 4, NONE, dotted_eras),
    NUMBER("CC", FIELD_CENTURY, 2, NONE),
    NUMBER("Y,YYY", FIELD_YEAR_WITH_COMMA, 3, GREGORIAN),
    NUMBER("YYYY", FIELD_YEAR, 4, GREGORIAN),
    NUMBER("YYY", FIELD_YEAR, 3, GREGORIAN),
    NUMBER("YY", FIELD_YEAR, 2, GREGORIAN),
    NUMBER("Y", FIELD_YEAR, 1, GREGORIAN),
    NUMBER("Q", FIELD_QUARTER, 0, NONE),
    NUMBER("MM", FIELD_MONTH, 2, GREGORIAN),
    WORD("MONTH", FIELD_MONTH_NAME, 9, GREGORIAN, datetime_month_names),
    WORD("Month", FIELD_MONTH_NAME, 9, GREGORIAN, datetime_month_names),
    WORD("MON", FIELD_MONTH_NAME, 3, GREGORIAN, datetime_month_names),
    WORD("Mon", FIELD_MONTH_NAME, 3, GREGORIAN, datetime_month_names),
    WORD("RM", FIELD_ROMAN_MONTH, 4, GREGORIAN, roman_months),
    NUMBER("WW", FIELD_WEEK, 2, GREGORIAN),
    NUMBER("W", FIELD_WEEK_OF_MONTH, 0, GREGORIAN),
    WORD("DAY", FIELD_WEEKDAY_NAME, 9, NONE, datetime_weekday_names),
    WORD("Day", FIELD_WEEKDAY_NAME, 9, NONE, datetime_weekday_names),
    WORD("DY", FIELD_WEEKDAY_NAME, 3, NONE, datetime_weekday_names),
    WORD("Dy", FIELD_WEEKDAY_NAME, 3, NONE, datetime_weekday_names),
    NUMBER("DDD", FIELD_DAY_OF_YEAR, 3, GREGORIAN),
    NUMBER("DD", FIELD_DAY, 2, GREGORIAN),
    NUMBER("D", FIELD_WEEKDAY, 1, GREGORIAN),
    NUMBER("IDDD", FIELD_DAY_OF_YEAR, 3, ISO_WEEK),
    NUMBER("ID", FIELD_WEEKDAY, 1, ISO_WEEK),
    NUMBER("IW", FIELD_WEEK, 2, ISO_WEEK),
    NUMBER("IYYY", FIELD_YEAR, 4, ISO_WEEK),
    NUMBER("IYY", FIELD_YEAR, 3, ISO_WEEK),
    NUMBER("IY", FIELD_YEAR, 2, ISO_WEEK),
    NUMBER("I", FIELD_YEAR, 1, ISO_WEEK),
    NUMBER("J", FIELD_JULIAN, 0, NONE),
    NUMBER("TZH", FIELD_ZONE_HOUR, 2, NONE),
    NUMBER("TZM", FIELD_ZONE_MINUTE, 2, NONE),
    NUMBER("TZ", FIELD_ZONE_NAME, 0, NONE),
    NUMBER("OF", FIELD_ZONE_OFFSET, 2, NONE),
    NUMBER("FX", FIELD_EXACT, 0, NONE),
};

static bool take(const char **text, const char *name, bool *is_lower) {
    bool is_there = template_starts_with(*text, name, is_lower);
    *text += is_there ? strlen(name) : 0;
    return is_there;
}

static bool take_pattern(const char **text, DateStep *step) {
    bool is_lower = false;
    for (const DatePattern *pattern = patterns; pattern < patterns + COUNT_OF(patterns); pattern++) {
        if ((**text | ' ') == (pattern->name[0] | ' ') && take(text, pattern->name, &is_lower)) {
            step->pattern = pattern;
            step->letters = is_lower                  ? LETTERS_LOWER
                            : pattern->name[1] >= 'a' ? LETTERS_CAPITALIZED
                                                      : LETTERS_UPPER;
            step->is_ordinal = take(text, "TH", &step->has_lower_ordinal);
            /* SP would spell the number out, but PostgreSQL accepts and ignores it. */
            *text += !step->is_ordinal && strncmp(*text, "SP", 2) == 0 ? 2 : 0;
            return true;
        }
    }
    return false;
}

static const void *compile(const char *text, Arena *arena, Error *error) {
    TRY(template_check_length(text, error));
    DateFormat *format = NEW(arena, DateFormat);
    format->output = buffer_create(arena);
    while (*text != '\0') {
        DateStep step = {0};
        bool is_lower = false;
        step.is_unpadded = take(&text, "FM", &is_lower);
        step.is_translated = !step.is_unpadded && take(&text, "TM", &is_lower);
        if (*text == '\0') {
            break;
        }
        if (!take_pattern(&text, &step)) {
            step.literal = template_take_literal(&text, arena);
        }
        if (step.pattern != NULL || step.literal.text.length > 0) {
            ARRAY_PUSH(arena, &format->steps, step);
        }
    }
    return format;
}

const DateFormat *date_format_of(const Call *call, const StringView *text, Error *error) {
    return remember(call, text, compile, error);
}
