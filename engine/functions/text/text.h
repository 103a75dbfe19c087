/* text.h: steps that several functions of text have in common. */
#pragma once

#include "base/collation.h"
#include "engine/functions/kernel.h"

/* An argument that stands for one space when the call leaves it out. */
Operand text_operand_or_space(const Call *call, size_t index);

/* An argument of any type, cast to text. */
MUST_USE bool text_cast_argument(const Call *call, size_t index, Vector *texts, Error *error);
/* What a client would see of a row that is not null. Unlike a cast, it makes "t" of true. It uses
 * kernel_buffer. */
MUST_USE bool text_form_of(const Call *call, const Vector *vector, size_t row, StringView *text,
                           Error *error);

/* The pieces of a string, in the memory of kernel_allocate_string. A zeroed list is empty. */
typedef ARRAY(Value) TextList;
MUST_USE bool text_list_add(const Call *call, TextList *list, Value piece, Error *error);
/* The `read` of SetMethods, for a set whose state is a list's items. */
MUST_USE bool text_list_read(const Call *call, const RowSet *set, uint64_t first, size_t count,
                             Vector *columns, size_t at, Error *error);
MUST_USE bool text_make_array(const Call *call, const Value *pieces, size_t count, StringView *array,
                              Error *error);

MUST_USE bool text_join(const Call *call, const StringView *parts, size_t count, const StringView *separator,
                        StringView *result, Error *error);

/* Without regard to the case of ASCII letters. */
bool text_is_word(const StringView *string, const char *word);

/* The first place from `start` that holds `wanted`, or `end`. An empty string is found nowhere. */
const char *text_find(const char *start, const char *end, const StringView *wanted);
/* Occurrences that do not overlap. */
size_t text_count_occurrences(const StringView *string, const StringView *wanted);

/* Makes `result` a vector of strings in the same form as `strings`, and returns the slots to be written. */
Selection text_allocate_like(const Call *call, const Vector *strings, Vector *result);

/* By the name of the function that gives it: upper, lower or initcap. */
static inline LetterCase text_case_named(const char *name) {
    return name[0] == 'u' ? UPPER_CASE : name[0] == 'l' ? LOWER_CASE : TITLE_CASE;
}

/* Every character on its own, by Unicode's simple mappings: "ß" has no upper case. */
MUST_USE bool text_change_case(const Call *call, const Vector *strings, LetterCase wanted, Vector *result,
                               Error *error);

/* LIKE, or NOT LIKE if the name of the call's function starts with "!". It uses the call's `state`. */
MUST_USE bool like_match_vectors(const Call *call, const Vector *texts, const Vector *patterns,
                                 Vector *result, Error *error);
/* By the length of what follows ESCAPE, here and in SIMILAR TO. */
MUST_USE bool like_check_escape(size_t characters, Error *error);
