/* The rules are PostgreSQL's down to the odd corners, since reports are often compared byte for byte. */
#include "engine/functions/format/number_layout.h"

#include "engine/types/digits.h"

typedef struct Layouter {
    const NumberFormat *format;
    Buffer *output;
    bool is_unpadded;
    bool is_negative;
    const char *digits;
    const char *next;       /* the next of them to write */
    const char *last_shown; /* with FM, the last that is not a dropped zero; else NULL */
    int blanks;             /* the places before the first digit */
    int place;              /* counts the 9s, 0s and points passed */
    int last_place;
    bool hides_leading_zero; /* 0.5 shows as .5 */
    bool has_brackets;
    bool has_trailing_sign;
    bool owes_sign;
    bool follows_digit;
    size_t cut; /* where the output ends, if the format had more places than there are digits */
} Layouter;

static void pad(const Layouter *layouter) {
    if (!layouter->is_unpadded) {
        buffer_append_byte(layouter->output, ' ');
    }
}

static char sign_of(const Layouter *layouter) {
    return layouter->is_negative ? '-' : '+';
}

static bool is_at_hidden_zero(const Layouter *layouter) {
    return layouter->hides_leading_zero && layouter->next == layouter->digits;
}

static bool shows_no_fraction(const Layouter *layouter) {
    return layouter->last_shown != NULL && *layouter->last_shown == '.';
}

static void write_leading_sign(Layouter *layouter) {
    if (layouter->has_trailing_sign) {
        return;
    }
    layouter->owes_sign = false;
    if (number_format_has(layouter->format, NUMBER_ANCHORED_SIGN)) {
        buffer_append_byte(layouter->output, sign_of(layouter));
    } else if (layouter->has_brackets) {
        buffer_append_byte(layouter->output, layouter->is_negative ? '<' : ' ');
    } else if (layouter->is_negative) {
        buffer_append_byte(layouter->output, '-');
    } else {
        pad(layouter);
    }
}

static void write_trailing_sign(const Layouter *layouter) {
    if (layouter->has_brackets && !layouter->owes_sign) {
        buffer_append_byte(layouter->output, layouter->is_negative ? '>' : ' ');
    } else if (layouter->has_trailing_sign) {
        buffer_append_byte(layouter->output, sign_of(layouter));
    }
}

static void write_next_digit(Layouter *layouter, NumberPattern pattern) {
    char digit = *layouter->next;
    bool is_dropped =
        layouter->last_shown != NULL && layouter->next > layouter->last_shown && pattern != NUMBER_ZERO;
    if (digit == '.' || (is_at_hidden_zero(layouter) && shows_no_fraction(layouter))) {
        buffer_append_byte(layouter->output, digit);
    } else if (is_at_hidden_zero(layouter)) {
        pad(layouter);
    } else if (!is_dropped) {
        layouter->cut = digit == '\0' ? LESSER(layouter->cut, layouter->output->length) : layouter->cut;
        buffer_append_byte(layouter->output, digit);
        layouter->follows_digit = true;
    }
    layouter->next += digit != '\0';
}

static void write_place(Layouter *layouter, NumberPattern pattern) {
    const NumberFormat *format = layouter->format;
    bool is_before_digits = layouter->place < layouter->blanks;
    bool is_zero_padded = format->pads_with_zeros && layouter->place >= format->first_zero;
    if (layouter->owes_sign && (!is_before_digits || is_zero_padded) &&
        (!is_at_hidden_zero(layouter) || shows_no_fraction(layouter))) {
        write_leading_sign(layouter);
    }
    layouter->follows_digit = is_before_digits && is_zero_padded;
    if (!is_before_digits) {
        write_next_digit(layouter, pattern);
    } else if (is_zero_padded) {
        buffer_append_byte(layouter->output, '0');
    } else {
        pad(layouter);
    }
    if (layouter->place++ == layouter->last_place && layouter->last_shown != layouter->next) {
        write_trailing_sign(layouter);
    }
}

static MUST_USE bool write_ordinal(const Layouter *layouter, bool is_lower, Error *error) {
    const char *digits = layouter->digits;
    if (layouter->is_negative || *digits == '#' || number_format_has(layouter->format, NUMBER_POINT)) {
        return true;
    }
    if (!digit_is_decimal(*digits)) {
        FAIL(error, SQLSTATE_INVALID_TEXT_REPRESENTATION, "\"%s\" is not a number", digits);
    }
    template_append_ordinal(digits, strlen(digits), is_lower, layouter->output);
    return true;
}

/* The steps that are not part of the digits. */
static void write_symbol(const Layouter *layouter, const NumberStep *step) {
    NumberPattern pattern = step->pattern;
    if (pattern == NUMBER_LITERAL) {
        buffer_append(layouter->output, string_data(&step->text), step->text.length);
    } else if (pattern == NUMBER_CURRENCY) {
        buffer_append_byte(layouter->output, ' ');
    } else if (pattern == NUMBER_COMMA && layouter->follows_digit) {
        buffer_append_byte(layouter->output, ',');
    } else if (pattern == NUMBER_SIGN || pattern == (layouter->is_negative ? NUMBER_MINUS : NUMBER_PLUS)) {
        buffer_append_byte(layouter->output, sign_of(layouter));
    } else {
        pad(layouter);
    }
}

/* FM drops the zeros that end a fraction, except where the format has a 0. */
static const char *find_last_shown(const Layouter *layouter) {
    const char *point = strchr(layouter->digits, '.');
    if (!layouter->is_unpadded || point == NULL || !number_format_has(layouter->format, NUMBER_POINT)) {
        return NULL;
    }
    const char *last = point + strlen(point) - 1;
    while (*last == '0' && last - layouter->digits > layouter->format->zeros_end - layouter->blanks) {
        last--;
    }
    return last;
}

static void plan_signs(Layouter *layouter, int whole_digits) {
    const NumberFormat *format = layouter->format;
    bool is_anchored = number_format_has(format, NUMBER_ANCHORED_SIGN);
    bool shows_nothing = layouter->is_unpadded && !layouter->is_negative;
    bool has_own_place = number_format_has(format, NUMBER_PLUS);
    layouter->has_brackets = number_format_has(format, NUMBER_BRACKETS) &&
                             (!shows_nothing || has_own_place || number_format_has(format, NUMBER_MINUS));
    layouter->has_trailing_sign =
        is_anchored && (!format->has_leading_sign || format->digits_before_sign == whole_digits);
    layouter->owes_sign =
        !number_format_has(format, NUMBER_MINUS) && (has_own_place || is_anchored || !shows_nothing);
}

/* A number with too many digits shows as ###.## instead. */
static const char *overflow_marks(const NumberFormat *format, int whole_digits, int fraction_digits) {
    Buffer *marks = format->digits;
    marks->length = 0;
    template_append_repeated('#', whole_digits, marks);
    buffer_append_byte(marks, '.');
    template_append_repeated('#', fraction_digits, marks);
    return buffer_string(marks);
}

bool number_lay_out(const NumberFormat *format, const char *text, int fraction_digits, Error *error) {
    int whole_digits = format->whole_digits + format->shift_digits;
    Layouter layouter = {.format = format,
                         .output = format->output,
                         .is_unpadded = number_format_has(format, NUMBER_UNPADDED),
                         .is_negative = *text == '-',
                         .cut = SIZE_MAX};
    text += layouter.is_negative;
    int length = (int)strcspn(text, ".");
    layouter.digits = layouter.next =
        length > whole_digits ? overflow_marks(format, whole_digits, fraction_digits) : text;
    layouter.blanks = GREATER(whole_digits - length, 0);
    layouter.last_shown = find_last_shown(&layouter);
    layouter.hides_leading_zero = !format->pads_with_zeros && *layouter.digits == '0' && fraction_digits > 0;
    plan_signs(&layouter, whole_digits);
    layouter.last_place = whole_digits + fraction_digits + number_format_has(format, NUMBER_POINT) - 1 -
                          (!layouter.owes_sign && layouter.blanks == 0);
    for (const NumberStep *step = format->steps.items; step < format->steps.items + format->steps.count;
         step++) {
        if (step->pattern >= NUMBER_DIGIT && step->pattern <= NUMBER_POINT) {
            write_place(&layouter, step->pattern);
        } else if (step->pattern == NUMBER_ORDINAL) {
            TRY(write_ordinal(&layouter, step->is_lower, error));
        } else {
            write_symbol(&layouter, step);
        }
    }
    format->output->length = LESSER(format->output->length, layouter.cut);
    return true;
}

void number_lay_out_roman(const NumberFormat *format, double whole_number) {
    Layouter layouter = {.format = format,
                         .output = format->output,
                         .is_unpadded = number_format_has(format, NUMBER_UNPADDED)};
    FOR_EACH (step, format->steps) {
        if (step.pattern == NUMBER_ROMAN) {
            char letters[ROMAN_MAXIMUM_BYTES];
            memset(letters, '#', sizeof letters);
            size_t length = whole_number >= 1 && whole_number <= 3999
                                ? template_write_roman((int)whole_number, step.is_lower, letters)
                                : sizeof letters;
            template_append_repeated(' ', layouter.is_unpadded ? 0 : (int64_t)(sizeof letters - length),
                                     format->output);
            buffer_append(format->output, letters, length);
        } else if (step.pattern == NUMBER_SIGN) {
            return; /* a Roman numeral has no sign, and PostgreSQL's text ends there */
        } else if (step.pattern == NUMBER_PLUS) {
            pad(&layouter);
        } else if (step.pattern == NUMBER_LITERAL ||
                   (step.pattern >= NUMBER_COMMA && step.pattern <= NUMBER_MINUS)) {
            write_symbol(&layouter, &step);
        }
    }
}
