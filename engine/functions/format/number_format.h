/* number_format.h: a format for numbers, such as 'FM9,999.00', compiled into steps that to_char writes and
 * to_number reads, and a summary of the number's shape. Symbols are those of the C locale. */
#pragma once

#include "engine/functions/format/template.h"

typedef enum NumberPattern {
    NUMBER_LITERAL,
    NUMBER_DIGIT,    /* 9 */
    NUMBER_ZERO,     /* 0 */
    NUMBER_POINT,    /* . or D */
    NUMBER_COMMA,    /* , or G */
    NUMBER_CURRENCY, /* L */
    NUMBER_MINUS,    /* MI */
    NUMBER_PLUS,     /* PL */
    NUMBER_SIGN,     /* SG */
    NUMBER_ROMAN,    /* RN */
    NUMBER_ORDINAL,  /* TH */
    /* The rest change how the digits are shown, and stand for nothing where they are. */
    NUMBER_ANCHORED_SIGN, /* S */
    NUMBER_BRACKETS,      /* PR */
    NUMBER_UNPADDED,      /* FM */
    NUMBER_SHIFT,         /* V */
    NUMBER_SCIENTIFIC,    /* EEEE */
    NUMBER_BLANK,         /* B */
    NUMBER_IGNORED,       /* C and SP */
} NumberPattern;

typedef struct NumberStep {
    NumberPattern pattern;
    bool is_lower;
    StringView text; /* of a literal */
} NumberStep;

typedef struct NumberFormat {
    ARRAY(NumberStep) steps;
    uint32_t patterns; /* a bit for each that it has; SG counts as MI and PL too */
    int whole_digits;
    int fraction_digits;
    int shift_digits; /* after V */
    bool pads_with_zeros;
    int first_zero; /* the places, among the digits, of the first 0 and of the one after the last */
    int zeros_end;
    bool has_leading_sign;  /* S comes before the point... */
    int digits_before_sign; /* ...and after this many digits */
    /* For whoever uses it. */
    Buffer *digits;
    Buffer *output;
} NumberFormat;

static inline bool number_format_has(const NumberFormat *format, NumberPattern pattern) {
    return (format->patterns >> pattern & 1) != 0;
}

MUST_USE const NumberFormat *number_format_of(const Call *call, const StringView *text, Error *error);
