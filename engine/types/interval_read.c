/* Reads the text of an interval. Every form comes down to adding amounts of units to a sum. */
#include "engine/types/interval.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "engine/types/calendar.h"
#include "engine/types/datetime_tokens.h"

/* Both have the same sign. */
typedef struct Amount {
    int64_t whole;
    double fraction;
} Amount;

/* Wide enough that it needs checking only at the end. */
typedef struct Sum {
    Int128 years;
    Int128 months;
    Int128 days;
    Int128 microseconds;
    uint32_t units_seen;
} Sum;

/* The fraction of a unit is carried into shorter ones, but that of a year no further than months. */
static void add(Sum *sum, Amount amount, DatetimeUnit unit) {
    if (unit >= UNIT_YEAR) {
        int32_t years = unit_months(unit) / MONTHS_PER_YEAR;
        sum->years += (Int128)amount.whole * years;
        sum->months += lrint(amount.fraction * years * MONTHS_PER_YEAR);
        return;
    }
    if (unit > UNIT_DAY) {
        double days = amount.fraction * (unit == UNIT_WEEK ? DAYS_PER_WEEK : DAYS_PER_MONTH);
        sum->months += unit == UNIT_MONTH ? amount.whole : 0;
        sum->days += unit == UNIT_WEEK ? (Int128)amount.whole * DAYS_PER_WEEK : 0;
        amount = (Amount){.whole = (int64_t)days, .fraction = days - trunc(days)};
        unit = UNIT_DAY;
    }
    if (unit == UNIT_DAY) {
        sum->days += amount.whole;
    } else {
        sum->microseconds += (Int128)amount.whole * unit_microseconds(unit);
    }
    /* Halves go towards zero. */
    double microseconds = amount.fraction * (double)unit_microseconds(unit);
    double excess = microseconds - trunc(microseconds);
    sum->microseconds += (int64_t)microseconds + (excess > 0.5) - (excess < -0.5);
}

/* PostgreSQL's form and the standard's: "1 year 2 mons 3 days 04:05:06 ago", "1-2 3 4:05:06". */

static MUST_USE DatetimeFault read_clock(Sum *sum, const char *text, int32_t modifier) {
    bool prefers_seconds =
        interval_modifier_fields(modifier) == (INTERVAL_FIELD_MINUTE | INTERVAL_FIELD_SECOND);
    bool is_signed = !isdigit((unsigned char)*text);
    ClockReading clock;
    DatetimeFault fault = datetime_read_clock(text + is_signed, prefers_seconds, &clock);
    if (fault != FAULT_NONE) {
        return is_signed ? FAULT_SYNTAX : fault;
    }
    sum->microseconds +=
        *text == '-' ? -clock_reading_microseconds(&clock) : clock_reading_microseconds(&clock);
    return datetime_claim(&sum->units_seen, UNIT_RANGE(UNIT_MICROSECOND, UNIT_HOUR));
}

/* A number of `*unit`, or years and months as in "1-2", which makes the unit months. */
static MUST_USE DatetimeFault read_number(Sum *sum, const char *text, DatetimeUnit *unit) {
    int sign = *text == '-' ? -1 : 1;
    text += *text == '-' || *text == '+';
    Amount amount = {0};
    PASS_FAULT(datetime_read_digits(&text, INT64_MAX, &amount.whole));
    if (*text == '-') {
        int64_t months;
        text++;
        PASS_FAULT(datetime_read_digits(&text, MONTHS_PER_YEAR - 1, &months));
        sum->months += ((Int128)amount.whole * MONTHS_PER_YEAR + months) * sign;
        amount.whole = 0;
        *unit = UNIT_MONTH;
    } else {
        amount.fraction = datetime_read_fraction(&text);
    }
    if (*text != '\0' || *unit == UNIT_NONE || *unit == UNIT_QUARTER || *unit > UNIT_MILLENNIUM) {
        return FAULT_SYNTAX;
    }
    add(sum, (Amount){.whole = sign * amount.whole, .fraction = sign * amount.fraction}, *unit);
    bool has_subseconds = *unit == UNIT_SECOND && amount.fraction != 0;
    return datetime_claim(&sum->units_seen, UNIT_RANGE(has_subseconds ? UNIT_MICROSECOND : *unit, *unit));
}

/* From right to left, so that a unit is known before its number. Whatever stands before hours is days. */
static MUST_USE DatetimeFault read_tokens(Sum *sum, const DatetimeTokens *tokens, int32_t modifier,
                                          bool is_negated) {
    DatetimeUnit unit = interval_modifier_last_unit(modifier);
    bool is_ago = false;
    for (size_t at = tokens->count; at-- > 0;) {
        DatetimeToken token = tokens->items[at];
        if (token.kind == DATETIME_TOKEN_WORD) {
            bool says_ago = strcmp(token.text, "ago") == 0;
            is_ago |= says_ago;
            unit = datetime_find_unit(token.text);
            PASS_FAULT(says_ago || unit != UNIT_NONE ? FAULT_NONE : FAULT_SYNTAX);
        } else if (token.kind != DATETIME_TOKEN_COMPOUND && strchr(token.text, ':') != NULL) {
            PASS_FAULT(read_clock(sum, token.text, modifier));
            unit = UNIT_DAY;
        } else {
            PASS_FAULT(read_number(sum, token.text, &unit));
            unit = unit == UNIT_HOUR ? UNIT_DAY : unit;
        }
    }
    if (is_ago != is_negated) {
        *sum = (Sum){-sum->years, -sum->months, -sum->days, -sum->microseconds, sum->units_seen};
    }
    return sum->units_seen != 0 ? FAULT_NONE : FAULT_SYNTAX;
}

/* In the standard, a minus before the first field is that of all, if no other has a sign. */
static bool has_one_sign(const DatetimeTokens *tokens) {
    TRY(tokens->count > 0 && *tokens->items[0].text == '-');
    for (size_t at = 1; at < tokens->count; at++) {
        TRY(*tokens->items[at].text != '-' && *tokens->items[at].text != '+');
    }
    return true;
}

/* ISO 8601: "P1Y2M3DT4H5M6S", "P0001-02-03T04:05:06", "P00010203T040506". */

/* The part before the T, or the part after it. */
typedef struct IsoPart {
    const char *designators;
    DatetimeUnit units[4]; /* one for each designator; the first three are also those of the other forms */
    char separator;
    size_t packed_digits;
} IsoPart;

static const IsoPart iso_date = {.designators = "YMDW",
                                 .units = {UNIT_YEAR, UNIT_MONTH, UNIT_DAY, UNIT_WEEK},
                                 .separator = '-',
                                 .packed_digits = 8};
static const IsoPart iso_time = {.designators = "HMS",
                                 .units = {UNIT_HOUR, UNIT_MINUTE, UNIT_SECOND},
                                 .separator = ':',
                                 .packed_digits = 6};

static MUST_USE DatetimeFault read_iso_number(const char **text, Amount *amount) {
    char *end;
    double number = strtod(*text, &end);
    if (end == *text || !(isdigit((unsigned char)**text) || **text == '-' || **text == '.')) {
        return FAULT_SYNTAX;
    }
    if (!(fabs(number) <= 1e15)) {
        return FAULT_RANGE;
    }
    *text = end;
    *amount = (Amount){.whole = (int64_t)number, .fraction = number - trunc(number)};
    return FAULT_NONE;
}

static bool ends_iso_part(char character) {
    return character == '\0' || character == 'T';
}

/* The forms without designators. `first` is the number that `*text` has just passed. */
static MUST_USE DatetimeFault read_iso_positions(Sum *sum, const char **text, const IsoPart *part,
                                                 Amount first, size_t digits) {
    if (digits == part->packed_digits && ends_iso_part(**text)) {
        add(sum, (Amount){.whole = first.whole / 10000}, part->units[0]);
        add(sum, (Amount){.whole = first.whole / 100 % 100}, part->units[1]);
        add(sum, (Amount){.whole = first.whole % 100, .fraction = first.fraction}, part->units[2]);
        return FAULT_NONE;
    }
    add(sum, first, part->units[0]);
    for (size_t position = 1; position < 3 && **text == part->separator; position++) {
        Amount amount;
        (*text)++;
        PASS_FAULT(read_iso_number(text, &amount));
        add(sum, amount, part->units[position]);
    }
    return ends_iso_part(**text) ? FAULT_NONE : FAULT_SYNTAX;
}

static MUST_USE DatetimeFault read_iso_part(Sum *sum, const char **text, const IsoPart *part) {
    for (bool is_first = true; !ends_iso_part(**text); is_first = false) {
        size_t digits = strspn(*text + (**text == '-'), "0123456789");
        Amount amount;
        PASS_FAULT(read_iso_number(text, &amount));
        const char *designator = **text == '\0' ? NULL : strchr(part->designators, **text);
        if (designator == NULL) {
            return is_first ? read_iso_positions(sum, text, part, amount, digits) : FAULT_SYNTAX;
        }
        add(sum, amount, part->units[designator - part->designators]);
        (*text)++;
    }
    return FAULT_NONE;
}

static MUST_USE DatetimeFault read_iso(Sum *sum, const char *text, size_t length) {
    char terminated[DATETIME_MAXIMUM_BYTES] = {0};
    if (length < 2 || length >= sizeof terminated) {
        return FAULT_SYNTAX;
    }
    const char *at = memcpy(terminated, text + 1, length - 1);
    PASS_FAULT(read_iso_part(sum, &at, &iso_date));
    if (*at == 'T') {
        at++;
        PASS_FAULT(read_iso_part(sum, &at, &iso_time));
    }
    return *at == '\0' ? FAULT_NONE : FAULT_SYNTAX;
}

static MUST_USE DatetimeFault read_any_form(Sum *sum, const char *text, size_t length, int32_t modifier,
                                            IntervalStyle style) {
    if (length > 0 && *text == 'P') {
        PASS_FAULT(read_iso(sum, text, length));
    } else {
        DatetimeTokens tokens;
        PASS_FAULT(datetime_tokenize(text, length, &tokens));
        bool is_negated = style == INTERVAL_STYLE_SQL_STANDARD && has_one_sign(&tokens);
        if (is_negated) {
            tokens.items[0].text++;
        }
        PASS_FAULT(read_tokens(sum, &tokens, modifier, is_negated));
    }
    bool fits = sum->years == (int32_t)sum->years && sum->months == (int32_t)sum->months &&
                sum->days == (int32_t)sum->days && sum->microseconds == (int64_t)sum->microseconds;
    return fits ? FAULT_NONE : FAULT_RANGE;
}

bool interval_read_text(const char *text, size_t length, int32_t modifier, const Environment *environment,
                        Value *value, Error *error) {
    Sum sum = {0};
    DatetimeFault fault = read_any_form(&sum, text, length, modifier, environment->interval_style);
    if (fault == FAULT_SYNTAX) {
        FAIL(error, SQLSTATE_INVALID_DATETIME_FORMAT, "invalid input syntax for type interval: \"%.*s\"",
             (int)length, text);
    }
    if (fault != FAULT_NONE) {
        FAIL(error, SQLSTATE_INTERVAL_FIELD_OVERFLOW, "interval field value out of range: \"%.*s\"",
             (int)length, text);
    }
    value->is_null = false;
    return interval_store(sum.years * MONTHS_PER_YEAR + sum.months, sum.days, sum.microseconds,
                          &value->interval, error);
}
