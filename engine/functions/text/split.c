/* split.c: cutting text into an array or a set of pieces, at a separator or at a regular expression. */
#include "base/utf8.h"
#include "engine/functions/text/regex/search.h"
#include "engine/functions/text/text.h"

/* A null separator makes a piece of each character. Pieces equal to the third argument become null. */
static MUST_USE bool split_at_separator(const Call *call, const Value *arguments, TextList *pieces,
                                        Error *error) {
    if (arguments[0].is_null || arguments[0].string.length == 0) {
        return true;
    }
    const Value *separator = &arguments[1];
    const Value *null_text = optional_argument(call, arguments, 2);
    const char *next = string_data(&arguments[0].string);
    const char *end = next + arguments[0].string.length;
    for (;;) {
        const char *stop = separator->is_null ? next + utf8_skip_characters(next, (size_t)(end - next), 1)
                                              : text_find(next, end, &separator->string);
        Value piece = value_string(string_view(next, (size_t)(stop - next)));
        piece.is_null =
            null_text != NULL && !null_text->is_null && string_equal(&piece.string, &null_text->string);
        TRY(text_list_add(call, pieces, piece, error));
        if (stop == end) {
            return true;
        }
        next = stop + (separator->is_null ? 0 : separator->string.length);
    }
}

/* An empty match does not count at either end of the text, or just after another match. */
static MUST_USE bool split_at_matches(const Call *call, const Value *arguments, TextList *pieces,
                                      Error *error) {
    RegexOptions options;
    Search search;
    TRY(regex_read_options(call, optional_argument(call, arguments, 2), &options, error));
    TRY(search_open(call, arguments, options, REGEX_WHERE, &search, error));
    RegexSpan piece = {0};
    for (;;) {
        TRY(search_next(&search, error));
        if (search.spans == NULL || search.spans[0].start == search.length) {
            piece.end = search.length;
            return text_list_add(call, pieces, regex_span_text(search.text, piece), error);
        }
        if (search.spans[0].end > piece.start) {
            piece.end = search.spans[0].start;
            TRY(text_list_add(call, pieces, regex_span_text(search.text, piece), error));
            piece.start = search.spans[0].end;
        }
    }
}

static MUST_USE bool split(const Call *call, const Value *arguments, TextList *pieces, Error *error) {
    bool has_pattern = strncmp(call->function->name, "regexp", strlen("regexp")) == 0;
    return (has_pattern ? split_at_matches : split_at_separator)(call, arguments, pieces, error);
}

static MUST_USE bool split_to_array(const Call *call, const Value *arguments, Value *result, Error *error) {
    TextList pieces = {0};
    TRY(split(call, arguments, &pieces, error));
    result->is_null = arguments[0].is_null;
    return text_make_array(call, pieces.items, pieces.count, &result->string, error);
}
DEFINE_VALUE_KERNEL(split_to_array_kernel, split_to_array)

static MUST_USE bool open_pieces(const Call *call, const Value *arguments, RowSet *set, Error *error) {
    TextList pieces = {0};
    TRY(split(call, arguments, &pieces, error));
    *set = (RowSet){.count = pieces.count, .state = pieces.items};
    return true;
}

static const SetMethods pieces_methods = {.open = open_pieces, .read = text_list_read};

#define TWO_TEXTS .arguments = {TYPE_TEXT, TYPE_TEXT}
#define THREE_TEXTS .arguments = {TYPE_TEXT, TYPE_TEXT, TYPE_TEXT}
#define TO_ARRAY .result = ARRAY_OF(TYPE_TEXT), .kernel = split_to_array_kernel
#define TO_TABLE .result = TYPE_TEXT, .set = &pieces_methods
#define AT_SEPARATOR .accepts_nulls = true, .never_fails = true

static const Function functions[] = {
    {.name = "string_to_array", TWO_TEXTS, TO_ARRAY, AT_SEPARATOR},
    {.name = "string_to_array", THREE_TEXTS, TO_ARRAY, AT_SEPARATOR},
    {.name = "string_to_table", TWO_TEXTS, TO_TABLE, AT_SEPARATOR},
    {.name = "string_to_table", THREE_TEXTS, TO_TABLE, AT_SEPARATOR},
    {.name = "regexp_split_to_array", TWO_TEXTS, TO_ARRAY},
    {.name = "regexp_split_to_array", THREE_TEXTS, TO_ARRAY},
    {.name = "regexp_split_to_table", TWO_TEXTS, TO_TABLE},
    {.name = "regexp_split_to_table", THREE_TEXTS, TO_TABLE},
};

const FunctionTable split_functions = FUNCTION_TABLE(functions);
