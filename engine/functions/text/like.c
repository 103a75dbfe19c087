/* like.c: the operators behind LIKE and ILIKE, and the function behind their ESCAPE clause. */
#include "engine/functions/text/like.h"

#include <unicode/utf8.h>

#include "base/utf8.h"
#include "engine/functions/text/text.h"
#include "engine/functions/text/text_kernels.h"
#include "engine/vector/prefetch.h"

/* The pattern last compiled at one place in a plan. */
typedef struct Compiled {
    LikePattern pattern;
    StringView source;
    bool ends_in_escape;
    Block *storage; /* the segments, their bytes, and those of `source` */
} Compiled;

typedef struct SegmentWriter {
    LikeSegment *segment; /* the one being written */
    char *end;            /* of its bytes */
    bool after_percent;
} SegmentWriter;

static void start_segment(SegmentWriter *writer) {
    *++writer->segment = (LikeSegment){.bytes = writer->end};
    writer->after_percent = false;
}

static void add_byte(SegmentWriter *writer, char byte) {
    if (writer->after_percent && byte != LIKE_ANY_CHARACTER) {
        start_segment(writer);
    }
    LikeSegment *segment = writer->segment;
    segment->plain_length += segment->plain_length == segment->length && byte != LIKE_ANY_CHARACTER;
    segment->length++;
    *writer->end++ = byte;
}

/* PostgreSQL objects to an escape at the pattern's end only if a text gets that far and has more to it.
 * Compiled as "_%", the escape makes those the texts that match. */
static void write_segments(const char *source, size_t length, SegmentWriter *writer, bool *ends_in_escape) {
    *ends_in_escape = false;
    for (size_t at = 0; at < length; at++) {
        if (source[at] == '%') {
            writer->after_percent = true;
        } else if (source[at] == '_') {
            add_byte(writer, LIKE_ANY_CHARACTER);
        } else if (source[at] != '\\' || at + 1 < length) {
            at += source[at] == '\\';
            add_byte(writer, source[at]);
        } else {
            add_byte(writer, LIKE_ANY_CHARACTER);
            writer->after_percent = *ends_in_escape = true;
        }
    }
    if (writer->after_percent) {
        start_segment(writer);
    }
}

static MUST_USE const Compiled *compile(const Call *call, const StringView *source, Error *error) {
    Compiled *compiled = *call->state;
    if (compiled == NULL) {
        compiled = *call->state = NEW(call->state_arena, Compiled);
        compiled->storage = block_create(call->state_arena);
    } else if (compiled->pattern.count > 0 && string_equal(&compiled->source, source)) {
        return compiled;
    }
    /* Room for an escape's segment too. */
    size_t room = 2 + text_count_occurrences(source, &(StringView){.inline_length = 1, .inline_bytes = "%"});
    compiled->pattern.count = 0;
    TRY(block_reserve(compiled->storage, call->budget,
                      room * sizeof(LikeSegment) + 2 * (size_t)source->length, 0, error));
    LikeSegment *segments = compiled->storage->data;
    char *copy = memcpy(segments + room, string_data(source), source->length);
    SegmentWriter writer = {.segment = segments, .end = copy + source->length};
    segments[0] = (LikeSegment){.bytes = writer.end};
    write_segments(copy, source->length, &writer, &compiled->ends_in_escape);
    compiled->source = string_view(copy, source->length);
    compiled->pattern = (LikePattern){.segments = segments, .count = (size_t)(writer.segment - segments) + 1};
    return compiled;
}

static MUST_USE bool match_rows(const Call *call, const StringView *pattern, const StringView *texts,
                                Selection rows, bool *matches, Error *error) {
    const Compiled *compiled = compile(call, pattern, error);
    TRY(compiled);
    bool is_negated = call->function->name[0] == '!';
    KERNEL_TABLE(like_kernels)->match(&compiled->pattern, texts, rows, is_negated, matches);
    for (size_t at = 0; compiled->ends_in_escape && at < rows.count; at++) {
        if (matches[selection_row(rows, at)] != is_negated) {
            FAIL(error, SQLSTATE_INVALID_ESCAPE_SEQUENCE, "LIKE pattern must not end with escape character");
        }
    }
    return true;
}

bool like_match_vectors(const Call *call, const Vector *texts, const Vector *patterns, Vector *result,
                        Error *error) {
    bool *matches = kernel_allocate_result(call, LAYOUT_INT8, result);
    if (patterns->form == FORM_CONSTANT && texts->form == FORM_FLAT) {
        return match_rows(call, patterns->data, texts->data, call->live, matches, error);
    }
    FOR_EACH_LIVE_ROW(call->live, row,
                      TRY(match_rows(call, vector_string(patterns, row), vector_string(texts, row),
                                     selection_all(1), &matches[row], error)));
    return true;
}

static MUST_USE bool like_kernel(const Call *call, Vector *result, Error *error) {
    return like_match_vectors(call, &call->arguments[0], &call->arguments[1], result, error);
}

/* Enough to match an ASCII pattern: other letters may stay as they are. */
static MUST_USE bool lower_for_ascii(const Call *call, const Vector *strings, Vector *result, Error *error) {
    Selection slots = text_allocate_like(call, strings, result);
    for (size_t at = 0; at < slots.count; at++) {
        strings_prefetch_ahead(strings->data, slots, at);
        size_t row = selection_row(slots, at);
        const StringView *string = vector_string(strings, row);
        char *output = kernel_allocate_string(call, string->length + TAIL_PADDING_BYTES, error);
        TRY(output);
        if (!KERNEL_TABLE(text_kernels)->lower_ascii(string_data(string), string->length, output)) {
            return text_change_case(call, strings, LOWER_CASE, result, error);
        }
        ((StringView *)result->data)[row] = string_view_padded(output, string->length);
    }
    return true;
}

static MUST_USE bool like_any_case_kernel(const Call *call, Vector *result, Error *error) {
    Vector texts;
    Vector patterns;
    TRY(text_change_case(call, &call->arguments[1], LOWER_CASE, &patterns, error));
    const StringView *pattern = patterns.data;
    bool is_ascii = patterns.form == FORM_CONSTANT && utf8_is_ascii(string_data(pattern), pattern->length);
    TRY(is_ascii ? lower_for_ascii(call, &call->arguments[0], &texts, error)
                 : text_change_case(call, &call->arguments[0], LOWER_CASE, &texts, error));
    return like_match_vectors(call, &texts, &patterns, result, error);
}

/* Makes a character of each byte, so that the same matching serves. ASCII stays what it is, but for NUL. */
static MUST_USE bool widen_bytes(const Call *call, const Vector *strings, Vector *result, Error *error) {
    Selection slots = text_allocate_like(call, strings, result);
    for (size_t at = 0; at < slots.count; at++) {
        size_t row = selection_row(slots, at);
        const StringView *string = vector_string(strings, row);
        if (utf8_is_ascii(string_data(string), string->length)) {
            ((StringView *)result->data)[row] = *string;
            continue;
        }
        const uint8_t *bytes = (const uint8_t *)string_data(string);
        char *text = kernel_allocate_string(call, 2 * (size_t)string->length, error);
        TRY(text);
        size_t length = 0;
        for (size_t index = 0; index < string->length; index++) {
            U8_APPEND_UNSAFE(text, length, bytes[index] == 0 ? UINT8_MAX + 1 : bytes[index]);
        }
        ((StringView *)result->data)[row] = string_view_padded(text, length);
    }
    return true;
}

static MUST_USE bool like_bytes_kernel(const Call *call, Vector *result, Error *error) {
    Vector texts;
    Vector patterns;
    TRY(widen_bytes(call, &call->arguments[0], &texts, error));
    TRY(widen_bytes(call, &call->arguments[1], &patterns, error));
    return like_match_vectors(call, &texts, &patterns, result, error);
}

bool like_check_escape(size_t characters, Error *error) {
    if (characters > 1) {
        error_set(error, SQLSTATE_INVALID_ESCAPE_SEQUENCE, "invalid escape string");
        error_set_hint(error, "Escape string must be empty or one character.");
        return false;
    }
    return true;
}

/* Rewrites a pattern that has another escape character, or none, to have the backslash. */
static MUST_USE bool change_escape(const Call *call, StringView pattern, StringView escape,
                                   StringView *result, Error *error) {
    bool is_bytea = call->result_type.id == TYPE_BYTEA;
    TRY(like_check_escape(
        is_bytea ? escape.length : utf8_count_characters(string_data(&escape), escape.length), error));
    const char *source = string_data(&pattern);
    char *text = kernel_allocate_string(call, 2 * (size_t)pattern.length, error);
    TRY(text);
    size_t length = 0;
    bool is_escaped = false;
    for (size_t at = 0; at < pattern.length;) {
        if (!is_escaped && escape.length > 0 && pattern.length - at >= escape.length &&
            memcmp(source + at, string_data(&escape), escape.length) == 0) {
            text[length++] = '\\';
            at += escape.length;
            is_escaped = true;
            continue;
        }
        if (!is_escaped && source[at] == '\\') {
            text[length++] = '\\';
        }
        text[length++] = source[at++];
        is_escaped = false;
    }
    *result = string_view(text, length);
    return true;
}
DEFINE_BINARY_KERNEL(change_escape_kernel, change_escape, StringView, StringView, StringView)

/* clang-format off */
/* A pattern that ends in an escape is a mistake in the statement and not in a row, so no filter is
 * expected to guard against it. A character(n) is matched with its padding. */
#define MATCHING_OF(type)                                                             \
    INFALLIBLE_FUNCTION("~~", TYPE_BOOLEAN, like_kernel, type, TYPE_TEXT),            \
    INFALLIBLE_FUNCTION("!~~", TYPE_BOOLEAN, like_kernel, type, TYPE_TEXT),           \
    INFALLIBLE_FUNCTION("~~*", TYPE_BOOLEAN, like_any_case_kernel, type, TYPE_TEXT),  \
    INFALLIBLE_FUNCTION("!~~*", TYPE_BOOLEAN, like_any_case_kernel, type, TYPE_TEXT)
/* clang-format on */

static const Function functions[] = {
    MATCHING_OF(TYPE_TEXT),
    MATCHING_OF(TYPE_CHARACTER),
    MATCHING_OF(TYPE_NAME),
    FUNCTION("like_escape", TYPE_TEXT, change_escape_kernel, TYPE_TEXT, TYPE_TEXT),
    INFALLIBLE_FUNCTION("~~", TYPE_BOOLEAN, like_bytes_kernel, TYPE_BYTEA, TYPE_BYTEA),
    INFALLIBLE_FUNCTION("!~~", TYPE_BOOLEAN, like_bytes_kernel, TYPE_BYTEA, TYPE_BYTEA),
    FUNCTION("like_escape", TYPE_BYTEA, change_escape_kernel, TYPE_BYTEA, TYPE_BYTEA),
};

const FunctionTable like_functions = FUNCTION_TABLE(functions);
