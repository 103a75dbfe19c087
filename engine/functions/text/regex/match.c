/* match.c: the operators and functions that tell whether, where and what a regular expression matches. */
#include "base/utf8.h"
#include "engine/functions/text/regex/search.h"
#include "engine/functions/text/regex/similar.h"
#include "engine/functions/text/text.h"

static MUST_USE bool test_row(const Call *call, RegexOptions options, bool is_negated, const StringView *text,
                              const StringView *pattern, bool *result, Error *error) {
    Regex *regex = regex_prepare(call, pattern, options, error);
    const RegexSpan *spans = NULL;
    TRY(regex && regex_search(regex, string_data(text), text->length, 0, REGEX_WHETHER, &spans, error));
    *result = (spans != NULL) != is_negated;
    return true;
}

/* "~", "~*", "!~" and "!~*". */
static MUST_USE bool operator_kernel(const Call *call, Vector *result, Error *error) {
    const RegexOptions options = {.ignores_case = strchr(call->function->name, '*') != NULL};
    const bool is_negated = call->function->name[0] == '!';
    KERNEL_LOOP(test_row, bool, options, is_negated, vector_string(&call->arguments[0], row),
                vector_string(&call->arguments[1], row));
}

static MUST_USE bool test_with_flags(const Call *call, StringView text, StringView pattern, StringView flags,
                                     bool *result, Error *error) {
    RegexOptions options;
    TRY(regex_read_options(call, &(Value){.string = flags}, &options, error));
    return test_row(call, options, false, &text, &pattern, result, error);
}
DEFINE_TERNARY_KERNEL(test_with_flags_kernel, test_with_flags, StringView, StringView, StringView, bool)

/* The text, the pattern, where to start, and flags. */
static MUST_USE bool count_matches(const Call *call, const Value *arguments, Value *result, Error *error) {
    int64_t start = 0;
    RegexOptions options;
    Search search;
    TRY(regex_read_parameter(call, arguments, 2, &regex_start_parameter, &start, error));
    TRY(regex_read_options(call, optional_argument(call, arguments, 3), &options, error));
    TRY(search_open(call, arguments, options, REGEX_WHERE, &search, error));
    search_skip(&search, (size_t)start - 1);
    for (;; result->integer++) {
        TRY(search_next(&search, error));
        if (search.spans == NULL) {
            return true;
        }
    }
}
DEFINE_VALUE_KERNEL(count_matches_kernel, count_matches)

/* For regexp_instr and regexp_substr, whose third and fourth arguments say where to start and which match is
 * wanted, and whose last two are flags and a group. The span is unmatched if there is no such thing. */
static MUST_USE bool find_span(const Call *call, const Value *arguments, size_t flags_index, RegexSpan *span,
                               Error *error) {
    static const RegexParameter ordinal_parameter = {.name = "n", .least = 1, .most = INT32_MAX};
    static const RegexParameter group_parameter = {.name = "subexpr", .most = INT32_MAX};
    int64_t start = 0;
    int64_t ordinal = 0;
    int64_t group = 0;
    RegexOptions options;
    Search search;
    TRY(regex_read_parameter(call, arguments, 2, &regex_start_parameter, &start, error));
    TRY(regex_read_parameter(call, arguments, 3, &ordinal_parameter, &ordinal, error));
    TRY(regex_read_parameter(call, arguments, flags_index + 1, &group_parameter, &group, error));
    TRY(regex_read_options(call, optional_argument(call, arguments, flags_index), &options, error));
    TRY(search_open(call, arguments, options, group > 0 ? REGEX_GROUPS : REGEX_WHERE, &search, error));
    search_skip(&search, (size_t)start - 1);
    TRY(search_advance(&search, ordinal, error));
    /* A pattern without groups counts as its own first. */
    size_t group_count = regex_count_groups(search.regex);
    size_t index = group_count == 0 && group == 1 ? 0 : (size_t)group;
    *span = search.spans != NULL && index <= group_count ? search.spans[index]
                                                         : (RegexSpan){REGEX_UNMATCHED, REGEX_UNMATCHED};
    return true;
}

static MUST_USE bool find_position(const Call *call, const Value *arguments, Value *result, Error *error) {
    static const RegexParameter end_parameter = {.name = "endoption", .most = 1};
    int64_t wants_end = 0;
    RegexSpan span;
    TRY(regex_read_parameter(call, arguments, 4, &end_parameter, &wants_end, error));
    TRY(find_span(call, arguments, 5, &span, error));
    if (span.start != REGEX_UNMATCHED) {
        result->integer =
            1 + utf8_count_characters(string_data(&arguments[0].string), wants_end ? span.end : span.start);
    }
    return true;
}
DEFINE_VALUE_KERNEL(find_position_kernel, find_position)

static MUST_USE bool find_text(const Call *call, const Value *arguments, Value *result, Error *error) {
    RegexSpan span;
    TRY(find_span(call, arguments, 4, &span, error));
    *result = regex_span_text(string_data(&arguments[0].string), span);
    return true;
}
DEFINE_VALUE_KERNEL(find_text_kernel, find_text)

/* The first group if there is one, and else the whole match. */
static MUST_USE bool substring(const Call *call, const Value *arguments, Value *result, Error *error) {
    Search search;
    TRY(search_open(call, arguments, (RegexOptions){0}, REGEX_GROUPS, &search, error) &&
        search_next(&search, error));
    *result = search.spans == NULL
                  ? value_null()
                  : regex_span_text(search.text, search.spans[regex_count_groups(search.regex) > 0]);
    return true;
}
DEFINE_VALUE_KERNEL(substring_kernel, substring)

static MUST_USE bool similar_substring(const Call *call, const Value *arguments, Value *result,
                                       Error *error) {
    Value rewritten[2] = {arguments[0]};
    TRY(similar_to_regex(call, arguments[1].string, arguments[2].string, &rewritten[1].string, error));
    return substring(call, rewritten, result, error);
}
DEFINE_VALUE_KERNEL(similar_substring_kernel, similar_substring)

/* An array of the latest match's groups, or of the match itself if the pattern has none. */
static MUST_USE bool collect_groups(const Call *call, const Search *search, Value *array, Error *error) {
    size_t count = regex_count_groups(search->regex);
    TextList groups = {0};
    for (size_t group = count > 0; group <= count; group++) {
        TRY(text_list_add(call, &groups, regex_span_text(search->text, search->spans[group]), error));
    }
    *array = (Value){0};
    return text_make_array(call, groups.items, groups.count, &array->string, error);
}

static MUST_USE bool first_match(const Call *call, const Value *arguments, Value *result, Error *error) {
    RegexOptions options;
    Search search;
    TRY(regex_read_options(call, optional_argument(call, arguments, 2), &options, error));
    TRY(search_open(call, arguments, options, REGEX_GROUPS, &search, error) && search_next(&search, error));
    *result = value_null();
    return search.spans == NULL || collect_groups(call, &search, result, error);
}
DEFINE_VALUE_KERNEL(first_match_kernel, first_match)

static MUST_USE bool open_matches(const Call *call, const Value *arguments, RowSet *set, Error *error) {
    RegexFlags flags;
    Search search;
    TRY(regex_read_flags(optional_argument(call, arguments, 2), &flags, error));
    TRY(search_open(call, arguments, flags.options, REGEX_GROUPS, &search, error));
    TextList matches = {0};
    do {
        Value array;
        TRY(search_next(&search, error));
        TRY(search.spans == NULL ||
            (collect_groups(call, &search, &array, error) && text_list_add(call, &matches, array, error)));
    } while (flags.is_global && search.spans != NULL);
    *set = (RowSet){.count = matches.count, .state = matches.items};
    return true;
}

static const SetMethods matches_methods = {.open = open_matches, .read = text_list_read};

/* clang-format off */
/* A character(n) is matched with its padding. */
#define OPERATORS_OF(type)                                          \
    FUNCTION("~", TYPE_BOOLEAN, operator_kernel, type, TYPE_TEXT),  \
    FUNCTION("!~", TYPE_BOOLEAN, operator_kernel, type, TYPE_TEXT), \
    FUNCTION("~*", TYPE_BOOLEAN, operator_kernel, type, TYPE_TEXT), \
    FUNCTION("!~*", TYPE_BOOLEAN, operator_kernel, type, TYPE_TEXT)
/* clang-format on */

/* The arguments that follow the text and the pattern. */
#define COUNT(...) \
    FUNCTION("regexp_count", TYPE_INTEGER, count_matches_kernel, TYPE_TEXT, TYPE_TEXT, __VA_ARGS__)
#define POSITION(...) \
    FUNCTION("regexp_instr", TYPE_INTEGER, find_position_kernel, TYPE_TEXT, TYPE_TEXT, __VA_ARGS__)
#define SUBSTRING(...) \
    FUNCTION("regexp_substr", TYPE_TEXT, find_text_kernel, TYPE_TEXT, TYPE_TEXT, __VA_ARGS__)
#define MATCHES(...)                                                                \
    {                                                                               \
        .name = "regexp_matches", .arguments = {TYPE_TEXT, TYPE_TEXT, __VA_ARGS__}, \
        .result = ARRAY_OF(TYPE_TEXT), .set = &matches_methods                      \
    }

static const Function functions[] = {
    OPERATORS_OF(TYPE_TEXT),
    OPERATORS_OF(TYPE_CHARACTER),
    OPERATORS_OF(TYPE_NAME),
    FUNCTION("regexp_like", TYPE_BOOLEAN, operator_kernel, TYPE_TEXT, TYPE_TEXT),
    FUNCTION("regexp_like", TYPE_BOOLEAN, test_with_flags_kernel, TYPE_TEXT, TYPE_TEXT, TYPE_TEXT),
    COUNT(TYPE_NONE),
    COUNT(TYPE_INTEGER),
    COUNT(TYPE_INTEGER, TYPE_TEXT),
    POSITION(TYPE_NONE),
    POSITION(TYPE_INTEGER),
    POSITION(TYPE_INTEGER, TYPE_INTEGER),
    POSITION(TYPE_INTEGER, TYPE_INTEGER, TYPE_INTEGER),
    POSITION(TYPE_INTEGER, TYPE_INTEGER, TYPE_INTEGER, TYPE_TEXT),
    POSITION(TYPE_INTEGER, TYPE_INTEGER, TYPE_INTEGER, TYPE_TEXT, TYPE_INTEGER),
    SUBSTRING(TYPE_NONE),
    SUBSTRING(TYPE_INTEGER),
    SUBSTRING(TYPE_INTEGER, TYPE_INTEGER),
    SUBSTRING(TYPE_INTEGER, TYPE_INTEGER, TYPE_TEXT),
    SUBSTRING(TYPE_INTEGER, TYPE_INTEGER, TYPE_TEXT, TYPE_INTEGER),
    FUNCTION("substring", TYPE_TEXT, substring_kernel, TYPE_TEXT, TYPE_TEXT),
    FUNCTION("substring", TYPE_TEXT, similar_substring_kernel, TYPE_TEXT, TYPE_TEXT, TYPE_TEXT),
    FUNCTION("regexp_match", ARRAY_OF(TYPE_TEXT), first_match_kernel, TYPE_TEXT, TYPE_TEXT),
    FUNCTION("regexp_match", ARRAY_OF(TYPE_TEXT), first_match_kernel, TYPE_TEXT, TYPE_TEXT, TYPE_TEXT),
    MATCHES(TYPE_NONE),
    MATCHES(TYPE_TEXT),
};

const FunctionTable regex_match_functions = FUNCTION_TABLE(functions);
