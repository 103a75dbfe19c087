/* split.c: cutting text into an array or a set of pieces, at the matches of a regular expression. */
#include "engine/functions/text/regex/search.h"
#include "engine/functions/text/text.h"

/* An empty match does not count at either end of the text, or just after another match. */
static MUST_USE bool split(const Call *call, const Value *arguments, TextList *pieces, Error *error) {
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

static MUST_USE bool split_to_array(const Call *call, const Value *arguments, Value *result, Error *error) {
    TextList pieces = {0};
    TRY(split(call, arguments, &pieces, error));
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

#define TO_TABLE .name = "regexp_split_to_table", .result = TYPE_TEXT, .set = &pieces_methods

static const Function functions[] = {
    FUNCTION("regexp_split_to_array", ARRAY_OF(TYPE_TEXT), split_to_array_kernel, TYPE_TEXT, TYPE_TEXT),
    FUNCTION("regexp_split_to_array", ARRAY_OF(TYPE_TEXT), split_to_array_kernel, TYPE_TEXT, TYPE_TEXT,
             TYPE_TEXT),
    {TO_TABLE, .arguments = {TYPE_TEXT, TYPE_TEXT}},
    {TO_TABLE, .arguments = {TYPE_TEXT, TYPE_TEXT, TYPE_TEXT}},
};

const FunctionTable regex_split_functions = FUNCTION_TABLE(functions);
