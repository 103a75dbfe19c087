/* replace.c: regexp_replace. */
#include "engine/functions/text/builder.h"
#include "engine/functions/text/regex/search.h"
#include "engine/types/digits.h"

typedef struct Replacing {
    RegexFlags flags;
    int64_t start;
    int64_t ordinal; /* of the match to replace; 0 for all */
} Replacing;

/* After the replacement come where to start, which match, and flags, or the flags alone. */
static MUST_USE bool read_arguments(const Call *call, const Value *arguments, Replacing *replacing,
                                    Error *error) {
    static const RegexParameter ordinal_parameter = {.name = "n", .most = INT32_MAX};
    replacing->start = 1;
    if (call->function->arguments[3] != TYPE_TEXT) {
        TRY(regex_read_parameter(call, arguments, 3, &regex_start_parameter, &replacing->start, error));
        TRY(regex_read_parameter(call, arguments, 4, &ordinal_parameter, &replacing->ordinal, error));
        replacing->ordinal = call->argument_count > 4 ? replacing->ordinal : 1;
        return regex_read_flags(optional_argument(call, arguments, 5), &replacing->flags, error);
    }
    if (!regex_read_flags(&arguments[3], &replacing->flags, error)) {
        if (digit_is_decimal(arguments[3].string.prefix[0])) {
            error_set_hint(error, "If you meant to use regexp_replace() with a start parameter, cast the "
                                  "fourth argument to integer explicitly.");
        }
        return false;
    }
    replacing->ordinal = !replacing->flags.is_global;
    return true;
}

/* "\1" to "\9" are groups, "\&" is the match and "\\" a backslash. Any other backslash is itself. */
static MUST_USE bool append_replacement(Builder *output, const Search *search, const StringView *replacement,
                                        Error *error) {
    const char *next = string_data(replacement);
    const char *end = next + replacement->length;
    while (next < end) {
        int escaped = *next == '\\' && next + 1 < end ? next[1] : 0;
        if (escaped == '&' || (escaped >= '1' && escaped <= '9')) {
            size_t group = escaped == '&' ? 0 : (size_t)(escaped - '0');
            RegexSpan span =
                group <= regex_count_groups(search->regex) ? search->spans[group] : (RegexSpan){0};
            TRY(span.start == span.end ||
                builder_append(output, search->text + span.start, span.end - span.start, error));
            next += 2;
        } else {
            TRY(builder_append(output, next, 1, error));
            next += escaped == '\\' ? 2 : 1;
        }
    }
    return true;
}

static MUST_USE bool replace(const Call *call, const Value *arguments, Value *result, Error *error) {
    const StringView *replacement = &arguments[2].string;
    bool may_use_groups = memchr(string_data(replacement), '\\', replacement->length) != NULL;
    Replacing replacing;
    Search search;
    TRY(read_arguments(call, arguments, &replacing, error));
    TRY(search_open(call, arguments, replacing.flags.options, may_use_groups ? REGEX_GROUPS : REGEX_WHERE,
                    &search, error));
    search_skip(&search, (size_t)replacing.start - 1);
    TRY(search_advance(&search, replacing.ordinal, error));
    if (search.spans == NULL) {
        *result = arguments[0];
        return true;
    }
    Builder output = {.call = call};
    size_t copied = 0;
    while (search.spans != NULL) {
        TRY(builder_append(&output, search.text + copied, search.spans[0].start - copied, error));
        TRY(append_replacement(&output, &search, replacement, error));
        copied = search.spans[0].end;
        if (replacing.ordinal != 0) {
            break;
        }
        TRY(search_next(&search, error));
    }
    TRY(builder_append(&output, search.text + copied, search.length - copied, error));
    result->string = builder_string(&output);
    return true;
}
DEFINE_VALUE_KERNEL(replace_kernel, replace)

/* The arguments that follow the text, the pattern and the replacement. */
#define REPLACE(...) \
    FUNCTION("regexp_replace", TYPE_TEXT, replace_kernel, TYPE_TEXT, TYPE_TEXT, TYPE_TEXT, __VA_ARGS__)

static const Function functions[] = {
    REPLACE(TYPE_NONE),
    REPLACE(TYPE_TEXT),
    REPLACE(TYPE_INTEGER),
    REPLACE(TYPE_INTEGER, TYPE_INTEGER),
    REPLACE(TYPE_INTEGER, TYPE_INTEGER, TYPE_TEXT),
};

const FunctionTable regex_replace_functions = FUNCTION_TABLE(functions);
