/* text.h: steps that several functions of text have in common. */
#pragma once

#include "engine/functions/kernel.h"

/* An argument that stands for one space when the call leaves it out. */
Operand text_operand_or_space(const Call *call, size_t index);

/* The first place from `start` that holds `wanted`, or `end`. An empty string is found nowhere. */
const char *text_find(const char *start, const char *end, const StringView *wanted);
/* Occurrences that do not overlap. */
size_t text_count_occurrences(const StringView *string, const StringView *wanted);

typedef enum LetterCase {
    LOWER_CASE,
    UPPER_CASE,
} LetterCase;

/* Every character on its own, by Unicode's simple mappings: "ß" has no upper case. */
MUST_USE bool text_change_case(const Call *call, const Vector *strings, LetterCase wanted, Vector *result,
                               Error *error);
