/* regex.h: regular expressions in PCRE2's syntax, matched against valid UTF-8. PCRE2 backtracks, and takes
 * the first match that it comes upon. It also has a slower matcher that follows every path at once, but
 * knows nothing of groups or back references. That one serves here to find the longest or shortest match,
 * and to take over when backtracking reaches its limit. One thread uses a matcher and its patterns. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Which of the matches that start first is wanted. */
typedef enum RegexChoice {
    REGEX_LONGEST,
    REGEX_SHORTEST,
} RegexChoice;

typedef struct RegexSource {
    const char *text;
    bool ignores_case;
    bool has_back_references;
    RegexChoice choice;   /* with back references, it is the first instead */
    bool first_is_chosen; /* the first is known to be that one */
} RegexSource;

/* Bytes from the start of the text. Both are REGEX_UNMATCHED for a group that took no part. */
typedef struct RegexSpan {
    size_t start;
    size_t end;
} RegexSpan;

#define REGEX_UNMATCHED SIZE_MAX

/* How much the caller wants to know. */
typedef enum RegexDetail {
    REGEX_WHETHER,
    REGEX_WHERE,
    REGEX_GROUPS,
} RegexDetail;

typedef struct RegexMatcher RegexMatcher; /* working memory, which many patterns can share */
typedef struct Regex Regex;

RegexMatcher *regex_matcher_create(Arena *arena);
MUST_USE Regex *regex_compile(RegexMatcher *matcher, const RegexSource *source, Arena *arena, Error *error);
size_t regex_count_groups(const Regex *regex);

/* Searches from `start` on. `spans` is then NULL, or the match followed by its groups, until the next search.
 */
MUST_USE bool regex_search(Regex *regex, const char *text, size_t length, size_t start, RegexDetail detail,
                           const RegexSpan **spans, Error *error);

/* Sets "invalid regular expression: <reason>", and returns false. */
MUST_USE bool regex_reject(const char *reason, Error *error);
#define REGEX_TOO_COMPLEX "regular expression is too complex"
