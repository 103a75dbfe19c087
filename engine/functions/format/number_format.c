#include "engine/functions/format/number_format.h"

#define BIT(pattern) (UINT32_C(1) << NUMBER_##pattern)

/* A name comes before any that it starts with. */
static const struct {
    const char *name;
    NumberPattern pattern;
} spellings[] = {
    {"9", NUMBER_DIGIT},    {"0", NUMBER_ZERO},          {".", NUMBER_POINT},     {"D", NUMBER_POINT},
    {",", NUMBER_COMMA},    {"G", NUMBER_COMMA},         {"L", NUMBER_CURRENCY},  {"MI", NUMBER_MINUS},
    {"PL", NUMBER_PLUS},    {"SG", NUMBER_SIGN},         {"RN", NUMBER_ROMAN},    {"TH", NUMBER_ORDINAL},
    {"SP", NUMBER_IGNORED}, {"S", NUMBER_ANCHORED_SIGN}, {"PR", NUMBER_BRACKETS}, {"FM", NUMBER_UNPADDED},
    {"V", NUMBER_SHIFT},    {"EEEE", NUMBER_SCIENTIFIC}, {"B", NUMBER_BLANK},     {"C", NUMBER_IGNORED},
};

/* The patterns that must not come after certain others. */
static const struct {
    uint32_t later;
    uint32_t earlier;
    const char *message;
} conflicts[] = {
    {~BIT(SCIENTIFIC), BIT(SCIENTIFIC), "\"EEEE\" must be the last pattern used"},
    {BIT(DIGIT), BIT(BRACKETS), "\"9\" must be ahead of \"PR\""},
    {BIT(ZERO), BIT(BRACKETS), "\"0\" must be ahead of \"PR\""},
    {BIT(POINT), BIT(POINT), "multiple decimal points"},
    {BIT(POINT), BIT(SHIFT), "cannot use \"V\" and decimal point together"},
    {BIT(SHIFT), BIT(POINT), "cannot use \"V\" and decimal point together"},
    {BIT(ANCHORED_SIGN), BIT(ANCHORED_SIGN), "cannot use \"S\" twice"},
    {BIT(ANCHORED_SIGN), BIT(PLUS) | BIT(MINUS) | BIT(BRACKETS),
     "cannot use \"S\" and \"PL\"/\"MI\"/\"SG\"/\"PR\" together"},
    {BIT(MINUS), BIT(ANCHORED_SIGN), "cannot use \"S\" and \"MI\" together"},
    {BIT(PLUS), BIT(ANCHORED_SIGN), "cannot use \"S\" and \"PL\" together"},
    {BIT(SIGN), BIT(ANCHORED_SIGN), "cannot use \"S\" and \"SG\" together"},
    {BIT(BRACKETS), BIT(ANCHORED_SIGN) | BIT(PLUS) | BIT(MINUS),
     "cannot use \"PR\" and \"S\"/\"PL\"/\"MI\"/\"SG\" together"},
    {BIT(SCIENTIFIC), BIT(SCIENTIFIC), "cannot use \"EEEE\" twice"},
    {BIT(SCIENTIFIC),
     BIT(BLANK) | BIT(UNPADDED) | BIT(ANCHORED_SIGN) | BIT(BRACKETS) | BIT(MINUS) | BIT(PLUS) | BIT(ROMAN) |
         BIT(SHIFT),
     "\"EEEE\" is incompatible with other formats"},
};

static void count_digit(NumberFormat *format, NumberPattern pattern) {
    bool is_fraction = number_format_has(format, NUMBER_POINT);
    if (pattern == NUMBER_DIGIT && number_format_has(format, NUMBER_SHIFT)) {
        format->shift_digits++;
        return;
    }
    if (pattern == NUMBER_ZERO && !is_fraction && !format->pads_with_zeros) {
        format->pads_with_zeros = true;
        format->first_zero = format->whole_digits;
    }
    ++*(is_fraction ? &format->fraction_digits : &format->whole_digits);
    if (pattern == NUMBER_ZERO) {
        format->zeros_end = format->whole_digits + format->fraction_digits;
    }
}

static MUST_USE bool note_pattern(NumberFormat *format, NumberPattern pattern, Error *error) {
    for (size_t index = 0; index < COUNT_OF(conflicts); index++) {
        if ((conflicts[index].later >> pattern & 1) != 0 &&
            (conflicts[index].earlier & format->patterns) != 0) {
            FAIL(error, SQLSTATE_SYNTAX_ERROR, "%s", conflicts[index].message);
        }
    }
    if (pattern == NUMBER_DIGIT || pattern == NUMBER_ZERO) {
        count_digit(format, pattern);
    } else if (pattern == NUMBER_ANCHORED_SIGN) {
        format->has_leading_sign = !number_format_has(format, NUMBER_POINT);
        format->digits_before_sign = format->whole_digits;
    } else if (pattern == NUMBER_BLANK && format->whole_digits + format->fraction_digits > 0) {
        return true;
    }
    format->patterns |= UINT32_C(1) << pattern | (pattern == NUMBER_SIGN ? BIT(MINUS) | BIT(PLUS) : 0);
    return true;
}

static NumberStep take_step(const char **text, Arena *arena) {
    for (size_t index = 0; index < COUNT_OF(spellings); index++) {
        NumberStep step = {.pattern = spellings[index].pattern};
        if (template_starts_with(*text, spellings[index].name, &step.is_lower)) {
            *text += strlen(spellings[index].name);
            return step;
        }
    }
    return (NumberStep){.pattern = NUMBER_LITERAL, .text = template_take_literal(text, arena).text};
}

static const void *compile(const char *text, Arena *arena, Error *error) {
    TRY(template_check_length(text, error));
    NumberFormat *format = NEW(arena, NumberFormat);
    format->digits = buffer_create(arena);
    format->output = buffer_create(arena);
    while (*text != '\0') {
        NumberStep step = take_step(&text, arena);
        TRY(step.pattern == NUMBER_LITERAL || note_pattern(format, step.pattern, error));
        if (step.pattern < NUMBER_ANCHORED_SIGN) {
            ARRAY_PUSH(arena, &format->steps, step);
        }
    }
    return format;
}

const NumberFormat *number_format_of(const Call *call, const StringView *text, Error *error) {
    return remember(call, text, compile, error);
}
