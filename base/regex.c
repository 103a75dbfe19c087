#include "base/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    /* Making machine code costs as much as some dozens of searches without it. */
    SEARCHES_BEFORE_JIT = 16,
    BACKTRACKING_STEPS = 10 * 1000 * 1000,
    FIRST_STACK_BYTES = 32 * KIBIBYTE,
    BACKTRACKING_BYTES = 64 * MEBIBYTE,
    WORKSPACE_WORDS = 12000, /* six for each path that is followed at once */
};

#define ANY_END SIZE_MAX

struct RegexMatcher {
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
    size_t required_end;
    int *workspace;
};

struct Regex {
    RegexMatcher *matcher;
    pcre2_code *code;
    pcre2_match_data *match;
    RegexSpan *spans; /* within `match` */
    size_t group_count;
    RegexSource source; /* whose text is gone */
    bool has_machine_code;
    bool backtracks_too_much;
    size_t search_count;
};

bool regex_reject(const char *reason, Error *error) {
    FAIL(error, SQLSTATE_INVALID_REGULAR_EXPRESSION, "invalid regular expression: %s", reason);
}

/* Every pattern ends with a call of this, which sends the search back if it ended in the wrong place. */
static int check_end(pcre2_callout_block *block, void *context) {
    const RegexMatcher *matcher = context;
    return matcher->required_end != ANY_END && block->current_position != matcher->required_end;
}

static void regex_matcher_free(void *resource) {
    RegexMatcher *matcher = resource;
    pcre2_match_context_free(matcher->context);
    pcre2_jit_stack_free(matcher->stack);
}

RegexMatcher *regex_matcher_create(Arena *arena) {
    RegexMatcher *matcher = NEW(arena, RegexMatcher);
    matcher->required_end = ANY_END;
    matcher->workspace = NEW_RAW_ARRAY(arena, int, WORKSPACE_WORDS);
    arena_add_cleanup(arena, regex_matcher_free, matcher);
    return matcher;
}

static void regex_free(void *resource) {
    Regex *regex = resource;
    pcre2_match_data_free(regex->match);
    pcre2_code_free(regex->code);
}

static MUST_USE bool open_context(RegexMatcher *matcher) {
    if (matcher->context == NULL) {
        TRY(matcher->context = pcre2_match_context_create(NULL));
        pcre2_set_match_limit(matcher->context, BACKTRACKING_STEPS);
        pcre2_set_heap_limit(matcher->context, BACKTRACKING_BYTES / KIBIBYTE);
        pcre2_set_callout(matcher->context, check_end, matcher);
    }
    return true;
}

Regex *regex_compile(RegexMatcher *matcher, const RegexSource *source, Arena *arena, Error *error) {
    Regex *regex = NEW(arena, Regex);
    *regex = (Regex){.matcher = matcher, .source = *source};
    arena_add_cleanup(arena, regex_free, regex);
    /* Left to itself, PCRE2 would drop the ways back that only lead to another end. */
    uint32_t options = PCRE2_UTF | PCRE2_NO_UTF_CHECK | PCRE2_DOTALL |
                       (source->ignores_case ? PCRE2_CASELESS : 0) |
                       (source->first_is_chosen ? 0 : PCRE2_NO_AUTO_POSSESS);
    const char *text = arena_format(arena, "(?:%s)(?C)", source->text);
    int status = 0;
    size_t offset = 0;
    regex->code = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, options, &status, &offset, NULL);
    if (status == PCRE2_ERROR_LOOKBEHIND_NOT_FIXED_LENGTH) {
        FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
             "a lookbehind constraint of varying length is not supported");
    }
    TRY(regex->code != NULL || regex_reject(REGEX_TOO_COMPLEX, error));
    regex->match = pcre2_match_data_create_from_pattern(regex->code, NULL);
    if (regex->match == NULL || !open_context(matcher)) {
        FAIL(error, SQLSTATE_OUT_OF_MEMORY, "out of memory");
    }
    regex->spans = (RegexSpan *)pcre2_get_ovector_pointer(regex->match);
    regex->group_count = pcre2_get_ovector_count(regex->match) - 1;
    return regex;
}

size_t regex_count_groups(const Regex *regex) {
    return regex->group_count;
}

typedef struct Subject {
    PCRE2_SPTR text;
    size_t length;
} Subject;

/* These return PCRE2's status, which is negative unless there is a match. */

static int match_once(Regex *regex, Subject subject, size_t start) {
    return (regex->has_machine_code ? pcre2_jit_match
                                    : pcre2_match)(regex->code, subject.text, subject.length, start,
                                                   PCRE2_NO_UTF_CHECK, regex->match, regex->matcher->context);
}

static int backtrack(Regex *regex, Subject subject, size_t start) {
    if (++regex->search_count == SEARCHES_BEFORE_JIT) {
        regex->has_machine_code = pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE) == 0;
    }
    int status = match_once(regex, subject, start);
    /* A stack of its own takes much address space, and a statement may have thousands of matchers. */
    RegexMatcher *matcher = regex->matcher;
    if (status == PCRE2_ERROR_JIT_STACKLIMIT && matcher->stack == NULL) {
        matcher->stack = pcre2_jit_stack_create(FIRST_STACK_BYTES, BACKTRACKING_BYTES, NULL);
        pcre2_jit_stack_assign(matcher->context, NULL, matcher->stack);
        status = match_once(regex, subject, start);
    }
    /* Groups after the last that matched may be left as they were. */
    for (size_t group = (size_t)status; status > 0 && group <= regex->group_count; group++) {
        regex->spans[group] = (RegexSpan){REGEX_UNMATCHED, REGEX_UNMATCHED};
    }
    return status;
}

static int follow_every_path(Regex *regex, Subject subject, size_t start, uint32_t options) {
    options |= PCRE2_NO_UTF_CHECK | (regex->source.choice == REGEX_SHORTEST ? PCRE2_DFA_SHORTEST : 0);
    return pcre2_dfa_match(regex->code, subject.text, subject.length, start, options, regex->match,
                           regex->matcher->context, regex->matcher->workspace, WORKSPACE_WORDS);
}

static int find_groups(Regex *regex, Subject subject) {
    regex->matcher->required_end = regex->spans[0].end;
    int status = backtrack(regex, subject, regex->spans[0].start);
    regex->matcher->required_end = ANY_END;
    return status;
}

static int search(Regex *regex, Subject subject, size_t start, RegexDetail detail) {
    uint32_t options = 0;
    if (!regex->backtracks_too_much) {
        int status = backtrack(regex, subject, start);
        if (status == PCRE2_ERROR_NOMATCH || regex->source.has_back_references) {
            return status;
        }
        if (status < 0) {
            regex->backtracks_too_much = true;
        } else if (detail == REGEX_WHETHER || regex->source.first_is_chosen ||
                   regex->spans[0].end ==
                       (regex->source.choice == REGEX_LONGEST ? subject.length : regex->spans[0].start)) {
            return status;
        } else {
            start = regex->spans[0].start;
            options = PCRE2_ANCHORED;
        }
    }
    int status = follow_every_path(regex, subject, start, options);
    return status >= 0 && detail == REGEX_GROUPS && regex->group_count > 0 ? find_groups(regex, subject)
                                                                           : status;
}

bool regex_search(Regex *regex, const char *text, size_t length, size_t start, RegexDetail detail,
                  const RegexSpan **spans, Error *error) {
    int status = search(regex, (Subject){(PCRE2_SPTR)text, length}, start, detail);
    *spans = status >= 0 ? regex->spans : NULL;
    if (status < 0 && status != PCRE2_ERROR_NOMATCH) {
        FAIL(error, SQLSTATE_INVALID_REGULAR_EXPRESSION, "regular expression failed: %s", REGEX_TOO_COMPLEX);
    }
    return true;
}
