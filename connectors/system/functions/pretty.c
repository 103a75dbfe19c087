#include "connectors/system/functions/pretty.h"

#include <ctype.h>
#include <strings.h>

/* How tightly an expression holds together, or how tightly its neighbor needs it to. */
typedef enum Binding {
    BINDING_LIST,  /* a row or a subquery, whose parentheses are part of it */
    BINDING_ALONE, /* ANY and ALL, which PostgreSQL encloses beside any operator */
    BINDING_OR,
    BINDING_AND,
    BINDING_NOT,
    BINDING_OTHER,
    BINDING_SUM,
    BINDING_PRODUCT,
    BINDING_ATOM,
    BINDING_CALL, /* the parentheses belong to the neighbor */
} Binding;

enum {
    DEPTH_LIMIT = 100 /* what lies deeper is copied as it is */
};

typedef struct Span {
    const char *start;
    const char *end;
} Span;

static bool is_name_part(char letter) {
    return isalnum((unsigned char)letter) || letter == '_' || letter == '$' || !isascii(letter);
}

static bool is_operator_part(char letter) {
    return letter != '\0' && strchr("+-*/%<>=~!@#^&|?:", letter) != NULL;
}

static bool is_quote(char letter) {
    return letter == '\'' || letter == '"' || letter == '`';
}

static const char *skip_quoted(const char *next, const char *end) {
    const char *closing = memchr(next + 1, *next, (size_t)(end - next - 1));
    return closing != NULL ? closing + 1 : end;
}

/* A word, an operator, a quoted text, all that is in a pair of brackets, or one other character. */
static Span read_token(const char *start, const char *end) {
    const char *next = start;
    if (is_name_part(*start) || is_operator_part(*start)) {
        while (next < end && (is_name_part(*start) ? is_name_part(*next) : is_operator_part(*next))) {
            next++;
        }
        return (Span){start, next};
    }
    int depth = 0;
    do {
        depth += (*next == '(' || *next == '[') - (*next == ')' || *next == ']');
        next = is_quote(*next) ? skip_quoted(next, end) : next + 1;
    } while (next < end && depth > 0);
    return (Span){start, next};
}

/* `words` has a space after each. */
static bool is_one_of(Span token, const char *words) {
    size_t length = (size_t)(token.end - token.start);
    for (; *words != '\0'; words = strchr(words, ' ') + 1) {
        if (strcspn(words, " ") == length && strncasecmp(words, token.start, length) == 0) {
            return true;
        }
    }
    return false;
}

/* That of the operation that the token stands for; BINDING_ATOM if it is an operand. */
static Binding binding_of_token(Span token) {
    static const struct {
        const char *words;
        Binding binding;
    } operations[] = {
        {", select ", BINDING_LIST},
        {"any all ", BINDING_ALONE},
        {"or xor ", BINDING_OR},
        {"and ", BINDING_AND},
        {"not ", BINDING_NOT},
        {"+ - ", BINDING_SUM},
        {"* / % ", BINDING_PRODUCT},
        {":: ", BINDING_ATOM},
        {"is in like ilike regexp between collate at div mod case ", BINDING_OTHER},
    };
    for (size_t at = 0; at < COUNT_OF(operations); at++) {
        if (is_one_of(token, operations[at].words)) {
            return operations[at].binding;
        }
    }
    return is_operator_part(*token.start) ? BINDING_OTHER : BINDING_ATOM;
}

static Binding binding_of_span(Span span) {
    Binding loosest = BINDING_ATOM;
    for (const char *next = span.start; next < span.end;) {
        Span token = read_token(next, span.end);
        Binding binding = binding_of_token(token);
        bool is_first = next == span.start;
        /* A sign, and the NOT of "IS NOT NULL". */
        if (is_first ? binding == BINDING_SUM : binding == BINDING_NOT) {
            binding = BINDING_OTHER;
        }
        loosest = LESSER(loosest, binding);
        next = token.end;
    }
    return span.start == span.end ? BINDING_LIST : loosest;
}

/* What the token asks of the parenthesized expression that comes after it. */
static Binding demand_of_left(Span token) {
    Binding binding = binding_of_token(token);
    if (is_one_of(token, ", when then else ")) {
        return BINDING_ALONE;
    }
    if (is_operator_part(*token.start)) {
        return binding == BINDING_SUM ? BINDING_PRODUCT : BINDING_ATOM;
    }
    if (binding == BINDING_NOT) {
        return BINDING_OTHER;
    }
    return binding == BINDING_OR || binding == BINDING_AND ? binding : BINDING_CALL;
}

/* And of one that comes before it. */
static Binding demand_of_right(Span token) {
    Binding binding = binding_of_token(token);
    if (is_one_of(token, ", when then else end ")) {
        return BINDING_ALONE;
    }
    if (*token.start == '[' || *token.start == '.') {
        return BINDING_CALL;
    }
    return binding == BINDING_OTHER || binding == BINDING_NOT ? BINDING_ATOM : binding;
}

static void write_span(Span span, Binding left, Binding right, int depth, Buffer *output);

static void write_brackets(Span token, Binding left, Binding right, int depth, Buffer *output) {
    Span inside = {token.start + 1, token.end - 1};
    if (*token.start == '(' && binding_of_span(inside) >= GREATER(left, right)) {
        write_span(inside, left, right, depth + 1, output);
        return;
    }
    buffer_append_byte(output, *token.start);
    write_span(inside, BINDING_ALONE, BINDING_ALONE, depth + 1, output);
    buffer_append_byte(output, token.end[-1]);
}

/* `left` and `right` are what the span's own neighbors ask. */
static void write_span(Span span, Binding left, Binding right, int depth, Buffer *output) {
    for (const char *next = span.start; next < span.end;) {
        Span token = read_token(next, span.end);
        next = token.end;
        bool is_closed = token.end - token.start > 1 && (token.end[-1] == ')' || token.end[-1] == ']');
        if ((*token.start == '(' || *token.start == '[') && is_closed && depth < DEPTH_LIMIT) {
            const char *after = next;
            while (after < span.end && isspace((unsigned char)*after)) {
                after++;
            }
            write_brackets(token, left,
                           after < span.end ? demand_of_right(read_token(after, span.end)) : right, depth,
                           output);
        } else {
            buffer_append(output, token.start, (size_t)(token.end - token.start));
        }
        if (token.start == span.start && is_operator_part(*token.start)) {
            left = BINDING_ATOM; /* a sign */
        } else if (!isspace((unsigned char)*token.start)) {
            left = demand_of_left(token);
        }
    }
}

void pretty_write(const char *expression, Buffer *output) {
    write_span((Span){expression, expression + strlen(expression)}, BINDING_ALONE, BINDING_ALONE, 0, output);
}
