#include "engine/functions/text/regex/similar.h"

#include "base/utf8.h"
#include "engine/functions/text/text.h"

typedef struct Rewriter {
    char *output;
    int separator_count;
    int bracket_depth;
    int bracket_progress; /* how far into the brackets: a "]" that comes first, or after "^", is a member */
} Rewriter;

enum {
    AFTER_BRACKET = 1,
    AMONG_MEMBERS = 3,
};

static ALWAYS_INLINE void put(Rewriter *rewriter, const char *text) {
    rewriter->output = mempcpy(rewriter->output, text, strlen(text));
}

static void put_byte(Rewriter *rewriter, bool is_escaped, char byte) {
    *rewriter->output = '\\';
    rewriter->output += is_escaped;
    *rewriter->output++ = byte;
}

/* The part before the group matches as little as it can, and the group as much. */
static MUST_USE bool rewrite_escaped(Rewriter *rewriter, char byte, Error *error) {
    if (byte != '"' || rewriter->bracket_depth > 0) {
        put_byte(rewriter, true, byte);
        rewriter->bracket_progress = AMONG_MEMBERS;
        return true;
    }
    if (++rewriter->separator_count > 2) {
        FAIL(error, SQLSTATE_INVALID_USE_OF_ESCAPE_CHARACTER,
             "SQL regular expression may not contain more than two escape-double-quote separators");
    }
    put(rewriter, rewriter->separator_count == 1 ? "){1,1}?(" : "){1,1}(?:");
    return true;
}

static void rewrite_in_brackets(Rewriter *rewriter, char byte) {
    put_byte(rewriter, byte == '\\', byte);
    rewriter->bracket_depth += (byte == '[') - (byte == ']' && rewriter->bracket_progress >= AMONG_MEMBERS);
    rewriter->bracket_progress = byte == '^' ? rewriter->bracket_progress + 1 : AMONG_MEMBERS;
}

static void rewrite_plain(Rewriter *rewriter, char byte) {
    if (byte == '[') {
        rewriter->bracket_depth = 1;
        rewriter->bracket_progress = AFTER_BRACKET;
    }
    if (byte == '%') {
        put(rewriter, ".*");
    } else if (byte == '(') {
        put(rewriter, "(?:");
    } else {
        put_byte(rewriter, byte == '\\' || byte == '.' || byte == '^' || byte == '$',
                 (char)(byte == '_' ? '.' : byte));
    }
}

bool similar_to_regex(const Call *call, StringView pattern, StringView escape, StringView *regex,
                      Error *error) {
    TRY(like_check_escape(utf8_count_characters(string_data(&escape), escape.length), error));
    char *start =
        kernel_allocate_string(call, 3 * (size_t)pattern.length + sizeof "^(?:){1,1}?(){1,1}(?:)$", error);
    TRY(start);
    Rewriter rewriter = {.output = start};
    put(&rewriter, "^(?:");
    for (const char *next = string_data(&pattern), *end = next + pattern.length; next < end; next++) {
        if (*next == escape.prefix[0] && (size_t)(end - next) >= escape.length &&
            memcmp(next, string_data(&escape), escape.length) == 0) {
            next += escape.length;
            if (next == end) {
                break;
            }
            TRY(rewrite_escaped(&rewriter, *next, error));
        } else if (rewriter.bracket_depth > 0) {
            rewrite_in_brackets(&rewriter, *next);
        } else {
            rewrite_plain(&rewriter, *next);
        }
    }
    put(&rewriter, ")$");
    *regex = string_view_padded(start, (size_t)(rewriter.output - start));
    return true;
}
DEFINE_BINARY_KERNEL(with_escape_kernel, similar_to_regex, StringView, StringView, StringView)

static MUST_USE bool with_backslash(const Call *call, StringView pattern, StringView *regex, Error *error) {
    return similar_to_regex(call, pattern, string_view("\\", 1), regex, error);
}
DEFINE_UNARY_KERNEL(with_backslash_kernel, with_backslash, StringView, StringView)

static const Function functions[] = {
    FUNCTION("similar_to_escape", TYPE_TEXT, with_backslash_kernel, TYPE_TEXT),
    FUNCTION("similar_to_escape", TYPE_TEXT, with_escape_kernel, TYPE_TEXT, TYPE_TEXT),
};

const FunctionTable similar_functions = FUNCTION_TABLE(functions);
