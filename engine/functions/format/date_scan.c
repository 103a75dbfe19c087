#include "engine/functions/format/date_scan.h"

#include <ctype.h>
#include <strings.h>

#include "engine/types/calendar.h"
#include "engine/types/digits.h"

typedef struct Scanner {
    Cursor text;
    const DateStep *step;
    const DateStep *end;
    bool is_exact;
    int skipped; /* characters passed over beyond those that the format had a place for */
    DateFields *fields;
    Error *error;
} Scanner;

static bool is_space(char byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static bool is_separator(char byte) {
    return byte > ' ' && byte < 0x7F && !isalnum((unsigned char)byte);
}

static int skip_spaces(Cursor *text) {
    const char *start = text->at;
    while (is_space(cursor_peek(text))) {
        text->at++;
    }
    return (int)(text->at - start);
}

/* The pattern as the format spells it, for messages. */
typedef struct PatternName {
    char text[8];
} PatternName;

static PatternName name_of(const DateStep *step) {
    PatternName name = {0};
    for (size_t at = 0; step->pattern->name[at] != '\0'; at++) {
        int letter = (unsigned char)step->pattern->name[at];
        name.text[at] = (char)(step->letters == LETTERS_LOWER ? tolower(letter) : letter);
    }
    return name;
}

static MUST_USE bool invalid_value(const Scanner *scanner, const char *start, size_t length) {
    size_t shown = utf8_clip(start, (size_t)(scanner->text.end - start), length);
    PatternName name = name_of(scanner->step);
    FAIL(scanner->error, SQLSTATE_INVALID_DATETIME_FORMAT, "invalid value \"%.*s\" for \"%s\"", (int)shown,
         start, name.text);
}

static MUST_USE bool store(Scanner *scanner, DateField field, int64_t value) {
    int64_t *place = &scanner->fields->values[field];
    if (*place != 0 && *place != value) {
        PatternName name = name_of(scanner->step);
        FAIL(scanner->error, SQLSTATE_INVALID_DATETIME_FORMAT,
             "conflicting values for \"%s\" field in formatting string", name.text);
    }
    *place = value;
    return true;
}

/* Numbers. */

/* An optional sign and digits, after any spaces. The cursor stays if there are none. Huge values saturate. */
static int64_t take_integer(Cursor *text) {
    Cursor rest = *text;
    skip_spaces(&rest);
    char sign = cursor_peek(&rest);
    rest.at += sign == '-' || sign == '+';
    int64_t number = 0;
    for (; digit_is_decimal(cursor_peek(&rest)); *text = rest) {
        number = number > UINT32_MAX ? number : number * 10 + (*rest.at - '0');
        rest.at++;
    }
    return sign == '-' ? -number : number;
}

/* If so, this number ends after its width and not at the first character that is no digit. */
static bool is_followed_by_digits(const Scanner *scanner) {
    const DateStep *next = scanner->step + 1;
    if (scanner->step->is_unpadded || scanner->step->is_ordinal || next == scanner->end) {
        return false;
    }
    if (next->pattern == NULL) {
        return digit_is_decimal(*string_data(&next->literal.text));
    }
    DateField field = next->pattern->field;
    return next->pattern->words == NULL && (field < FIELD_ZONE_NAME || field == FIELD_ZONE_MINUTE);
}

/* Stores it under `field`, and gives the characters that it took. */
static MUST_USE bool scan_number(Scanner *scanner, DateField field, int *length) {
    const DatePattern *pattern = scanner->step->pattern;
    size_t width = pattern->width > 0 ? (size_t)pattern->width : strlen(pattern->name);
    Cursor *text = &scanner->text;
    const char *start = text->at;
    Cursor digits = *text;
    skip_spaces(&digits);
    const char *first = digits.at;
    bool is_fixed = is_followed_by_digits(scanner);
    if (is_fixed && (size_t)(text->end - first) < width) {
        PatternName name = name_of(scanner->step);
        FAIL(scanner->error, SQLSTATE_INVALID_DATETIME_FORMAT,
             "source string too short for \"%s\" formatting field", name.text);
    }
    digits.end = is_fixed ? first + width : text->end;
    int64_t number = take_integer(&digits);
    if (digits.at == first ? !is_fixed || first == start : is_fixed && digits.at < digits.end) {
        return invalid_value(scanner, first, width);
    }
    if (number != (int32_t)number) {
        PatternName name = name_of(scanner->step);
        FAIL(scanner->error, SQLSTATE_DATETIME_FIELD_OVERFLOW,
             "value for \"%s\" in source string is out of range", name.text);
    }
    text->at = digits.at;
    *length = (int)(text->at - start);
    return store(scanner, field, number);
}

/* A year of fewer than four digits is the nearest to 2020 that ends in them. */
static int64_t complete_year(int64_t year) {
    return year + (year < 70 ? 2000 : year < 100 ? 1900 : year < 520 ? 2000 : year < 1000 ? 1000 : 0);
}

static MUST_USE bool scan_numeric_field(Scanner *scanner) {
    const DatePattern *pattern = scanner->step->pattern;
    DateFields *fields = scanner->fields;
    DateField field = pattern->field == FIELD_HOUR_12    ? FIELD_HOUR_24
                      : pattern->field == FIELD_FRACTION ? FIELD_MICROSECOND
                                                         : pattern->field;
    int length = 0;
    TRY(scan_number(scanner, field, &length));
    int64_t *value = &fields->values[field];
    fields->has_12_hour_clock |= pattern->field == FIELD_HOUR_12;
    fields->precision = pattern->field == FIELD_FRACTION ? pattern->width : fields->precision;
    if (field == FIELD_MILLISECOND || field == FIELD_MICROSECOND) {
        int missing = (field == FIELD_MILLISECOND ? 3 : SECOND_FRACTION_DIGITS) - length;
        *value *= (int64_t)power_of_ten(GREATER(missing, 0));
    } else if (field == FIELD_YEAR) {
        fields->year_digits = pattern->width;
        *value = pattern->width < 4 && length < 4 ? complete_year(*value) : *value;
    } else if (field == FIELD_WEEKDAY && pattern->convention == CONVENTION_ISO_WEEK) {
        *value = *value >= DAYS_PER_WEEK ? 1 : *value + 1;
    } else if (field == FIELD_QUARTER) {
        *value = 0; /* it cannot say which day is meant */
    }
    return true;
}

static MUST_USE bool scan_year_with_comma(Scanner *scanner) {
    Cursor *text = &scanner->text;
    const char *start = text->at;
    int64_t thousands = take_integer(text);
    if (text->at > start && cursor_peek(text) == ',') {
        text->at++;
        skip_spaces(text);
        Cursor digits = {.at = text->at, .end = text->at + LESSER(text->end - text->at, 3)};
        int64_t year = thousands * 1000 + take_integer(&digits);
        if (digits.at > text->at) {
            text->at = digits.at;
            scanner->fields->year_digits = 4;
            return store(scanner, FIELD_YEAR, year);
        }
    }
    FAIL(scanner->error, SQLSTATE_INVALID_DATETIME_FORMAT, "invalid input string for \"Y,YYY\"");
}

static MUST_USE bool scan_zone_hour(Scanner *scanner) {
    Cursor *text = &scanner->text;
    char sign = cursor_peek(text);
    if (sign == '+' || sign == '-' || sign == ' ') {
        text->at++;
    } else if (scanner->skipped > 0) {
        sign = text->at[-1]; /* it may have been taken for a separator */
    }
    scanner->fields->zone_sign = sign == '-' ? -1 : 1;
    return scan_numeric_field(scanner);
}

/* Words. The longest that matches is taken, so that "XII" is not read as "X". */
static MUST_USE bool scan_word(Scanner *scanner, DateField field, int first_value) {
    const DatePattern *pattern = scanner->step->pattern;
    Cursor *text = &scanner->text;
    size_t longest = 0;
    int found = 0;
    for (int value = 0; pattern->words[value] != NULL; value++) {
        const char *word = pattern->words[value];
        if ((cursor_peek(text) | ' ') != (word[0] | ' ')) {
            continue;
        }
        size_t length = strnlen(word, (size_t)pattern->width);
        if (length > longest && length <= (size_t)(text->end - text->at) &&
            strncasecmp(text->at, word, length) == 0) {
            longest = length;
            found = value;
        }
    }
    if (longest == 0) {
        size_t length = 0;
        while (text->at + length < text->end && !is_space(text->at[length])) {
            length++;
        }
        return invalid_value(scanner, text->at, length);
    }
    text->at += longest;
    return store(scanner, field, found + first_value);
}

static MUST_USE bool scan_field(Scanner *scanner) {
    DateFields *fields = scanner->fields;
    switch (scanner->step->pattern->field) {
    case FIELD_EXACT:
        scanner->is_exact = true;
        return true;
    case FIELD_MERIDIEM:
        fields->has_12_hour_clock = true;
        return scan_word(scanner, FIELD_MERIDIEM, 0);
    case FIELD_ERA:
        return scan_word(scanner, FIELD_ERA, 0);
    case FIELD_MONTH_NAME:
    case FIELD_ROMAN_MONTH:
        return scan_word(scanner, FIELD_MONTH, 1);
    case FIELD_WEEKDAY_NAME:
        TRY(scan_word(scanner, FIELD_WEEKDAY, 0));
        fields->values[FIELD_WEEKDAY]++;
        return true;
    case FIELD_ZONE_NAME:
    case FIELD_ZONE_OFFSET: {
        PatternName name = name_of(scanner->step);
        FAIL(scanner->error, SQLSTATE_FEATURE_NOT_SUPPORTED,
             "formatting field \"%s\" is only supported in to_char", name.text);
    }
    case FIELD_ZONE_HOUR:
        return scan_zone_hour(scanner);
    case FIELD_ZONE_MINUTE:
        fields->zone_sign = fields->zone_sign == 0 ? 1 : fields->zone_sign;
        return scan_numeric_field(scanner);
    default:
        TRY(scanner->step->pattern->field == FIELD_YEAR_WITH_COMMA ? scan_year_with_comma(scanner)
                                                                   : scan_numeric_field(scanner));
        for (int letter = 0; letter < 2 && scanner->step->is_ordinal; letter++) {
            cursor_skip_character(&scanner->text);
        }
        return true;
    }
}

static MUST_USE bool scan_pattern(Scanner *scanner) {
    DateConvention convention = scanner->step->pattern->convention;
    DateConvention *chosen = &scanner->fields->convention;
    if (convention != CONVENTION_NONE && *chosen != CONVENTION_NONE && *chosen != convention) {
        error_set(scanner->error, SQLSTATE_INVALID_DATETIME_FORMAT,
                  "invalid combination of date conventions");
        error_set_hint(scanner->error,
                       "Do not mix Gregorian and ISO week date conventions in a formatting template.");
        return false;
    }
    *chosen = convention == CONVENTION_NONE ? *chosen : convention;
    TRY(scan_field(scanner));
    if (!scanner->is_exact) {
        scanner->skipped = skip_spaces(&scanner->text);
    }
    return true;
}

/* A space or separator in the format takes one of either if it is there. Other text takes any characters. */
static void scan_literal(Scanner *scanner) {
    const Literal *literal = &scanner->step->literal;
    const char *bytes = string_data(&literal->text);
    if (!scanner->is_exact && !literal->is_quoted && (is_space(*bytes) || is_separator(*bytes))) {
        bool is_there = is_space(*scanner->text.at) || is_separator(*scanner->text.at);
        scanner->text.at += is_there;
        scanner->skipped -= !is_there;
        return;
    }
    for (size_t count = utf8_count_characters(bytes, literal->text.length); count > 0; count--) {
        if (!scanner->is_exact && scanner->skipped > 0) {
            scanner->skipped--;
        } else {
            cursor_skip_character(&scanner->text);
        }
    }
}

bool date_scan(const DateFormat *format, const StringView *text, DateFields *fields, Error *error) {
    *fields = (DateFields){0};
    Scanner scanner = {.text = cursor_over(text), .fields = fields, .error = error};
    for (size_t index = 0; index < format->steps.count && scanner.text.at < scanner.text.end; index++) {
        scanner.step = &format->steps.items[index];
        scanner.end = format->steps.items + format->steps.count;
        const DatePattern *pattern = scanner.step->pattern;
        if (!scanner.is_exact && (pattern != NULL ? pattern->field != FIELD_EXACT : index == 0)) {
            scanner.skipped += skip_spaces(&scanner.text);
        }
        if (pattern != NULL) {
            TRY(scan_pattern(&scanner));
        } else if (scanner.text.at < scanner.text.end) {
            scan_literal(&scanner);
        }
    }
    return true;
}
