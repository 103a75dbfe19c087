/* search.h: the matches of a regular expression in one text, one after another. Patterns are compiled when
 * first met, and a few dozen of them are kept in the call's `state`. */
#pragma once

#include "engine/functions/kernel.h"
#include "engine/functions/text/regex/translate.h"

/* NULL if this overload does not have it. */
static inline const Value *optional_argument(const Call *call, const Value *arguments, size_t index) {
    return call->function->arguments[index] == TYPE_NONE ? NULL : &arguments[index];
}

/* An integer argument, which has its least value where it is left out. */
typedef struct RegexParameter {
    const char *name;
    int32_t least;
    int32_t most;
} RegexParameter;

extern const RegexParameter regex_start_parameter;

MUST_USE bool regex_read_parameter(const Call *call, const Value *arguments, size_t index,
                                   const RegexParameter *parameter, int64_t *value, Error *error);

/* The last argument of most functions: the letters of options, and "g" for every match. */
typedef struct RegexFlags {
    RegexOptions options;
    bool is_global;
} RegexFlags;

/* `letters` is NULL if the call leaves them out. */
MUST_USE bool regex_read_flags(const Value *letters, RegexFlags *flags, Error *error);
/* The same, for the functions that have no use for "g". */
MUST_USE bool regex_read_options(const Call *call, const Value *letters, RegexOptions *options, Error *error);

/* Valid until the call next asks for one. */
MUST_USE Regex *regex_prepare(const Call *call, const StringView *pattern, RegexOptions options,
                              Error *error);

typedef struct Search {
    Regex *regex;
    RegexDetail detail;
    const char *text;
    size_t length;
    size_t next;            /* where it goes on; beyond the length once nothing is left */
    const RegexSpan *spans; /* of the latest match and its groups; NULL if there was none */
} Search;

/* The first two arguments are the text and the pattern. */
MUST_USE bool search_open(const Call *call, const Value *arguments, RegexOptions options, RegexDetail detail,
                          Search *search, Error *error);
/* Before the first match: passes over so many characters. */
void search_skip(Search *search, size_t characters);
MUST_USE bool search_next(Search *search, Error *error);
/* Goes on by so many matches, at least one. */
MUST_USE bool search_advance(Search *search, int64_t count, Error *error);

/* Null if it is unmatched. */
Value regex_span_text(const char *text, RegexSpan span);
