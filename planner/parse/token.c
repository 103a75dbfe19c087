#include "planner/parse/token.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* Each skip_ function takes the start of something and gives the first byte after it, or NULL if it
 * never ends. */

static bool starts_word(char byte) {
    return isalpha((unsigned char)byte) || byte == '_' || (unsigned char)byte >= 0x80;
}

static bool continues_word(char byte) {
    return starts_word(byte) || isdigit((unsigned char)byte) || byte == '$';
}

static bool starts_with(const char *at, const char pair[static 2]) {
    return at[0] == pair[0] && at[1] == pair[1];
}

static const char *skip_block_comment(const char *at) {
    size_t depth = 0;
    do {
        if (*at == '\0') {
            return NULL;
        }
        if (starts_with(at, "/*")) {
            depth++;
            at += 2;
        } else if (starts_with(at, "*/")) {
            depth--;
            at += 2;
        } else {
            at++;
        }
    } while (depth > 0);
    return at;
}

static const char *skip_spaces_and_line_comments(const char *at) {
    at += strspn(at, " \t\n\r\f");
    while (starts_with(at, "--")) {
        at += strcspn(at, "\n\r");
        at += strspn(at, " \t\n\r\f");
    }
    return at;
}

/* Stops at a comment that never ends. */
static const char *skip_blanks(const char *at) {
    for (;;) {
        at = skip_spaces_and_line_comments(at);
        const char *after = starts_with(at, "/*") ? skip_block_comment(at) : NULL;
        if (after == NULL) {
            return at;
        }
        at = after;
    }
}

static const char *skip_quoted(const char *at, bool has_escapes) {
    char quote = *at++;
    for (; *at != '\0'; at++) {
        if (*at == quote && at[1] != quote) {
            return at + 1;
        }
        if (*at == quote || (has_escapes && *at == '\\' && at[1] != '\0')) {
            at++;
        }
    }
    return NULL;
}

/* Two quoted pieces with a line break between them are one string. */
static const char *skip_string(const char *at, bool has_escapes) {
    for (;;) {
        const char *after = skip_quoted(at, has_escapes);
        if (after == NULL) {
            return NULL;
        }
        at = skip_spaces_and_line_comments(after);
        size_t gap = (size_t)(at - after);
        if (*at != '\'' || (memchr(after, '\n', gap) == NULL && memchr(after, '\r', gap) == NULL)) {
            return after;
        }
    }
}

/* The length of the $tag$ that starts here, or 0 if none does. */
static size_t dollar_tag_length(const char *at) {
    if (at[0] != '$' || isdigit((unsigned char)at[1])) {
        return 0;
    }
    size_t length = 1;
    while (at[length] != '$' && continues_word(at[length])) {
        length++;
    }
    return at[length] == '$' ? length + 1 : 0;
}

static const char *skip_dollar_string(const char *at) {
    size_t tag_length = dollar_tag_length(at);
    for (const char *close = strchr(at + tag_length, '$'); close != NULL; close = strchr(close + 1, '$')) {
        if (strncmp(close, at, tag_length) == 0) {
            return close + tag_length;
        }
    }
    return NULL;
}

static const char *skip_number(const char *at) {
    static const char digits[] = "0123456789";
    at += strspn(at, digits);
    if (*at == '.') {
        at += 1 + strspn(at + 1, digits);
    }
    if (*at != 'e' && *at != 'E') {
        return at;
    }
    const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
    return isdigit((unsigned char)*exponent) ? exponent + strspn(exponent, digits) : at;
}

static const char *skip_word(const char *at) {
    while (continues_word(*at)) {
        at++;
    }
    return at;
}

static const char *skip_token(const char *at, TokenKind *kind) {
    const char *quote = starts_with(at, "U&") || starts_with(at, "u&") ? at + 2 : at;
    if (*quote == '"') {
        *kind = TOKEN_QUOTED_NAME;
        return skip_quoted(quote, false);
    }
    if (*at == '`' && skip_quoted(at, false) != NULL) {
        *kind = TOKEN_QUOTED_NAME;
        return skip_quoted(at, false);
    }
    *kind = TOKEN_STRING;
    if (*quote == '\'') {
        return skip_string(quote, false);
    }
    if (starts_with(at, "E'") || starts_with(at, "e'")) {
        return skip_string(at + 1, true);
    }
    if (dollar_tag_length(at) > 0) {
        return skip_dollar_string(at);
    }
    if (starts_word(*at)) {
        *kind = TOKEN_WORD;
        return skip_word(at);
    }
    if (isdigit((unsigned char)at[*at == '.'])) {
        *kind = TOKEN_NUMBER;
        return skip_number(at);
    }
    if (starts_with(at, "/*")) {
        return NULL; /* skip_blanks passes every comment that ends */
    }
    if (starts_with(at, "::")) {
        *kind = TOKEN_OPERATOR;
        return at + 2;
    }
    *kind = strchr("+-*/<>=~!@#%^&|`?", *at) != NULL ? TOKEN_OPERATOR : TOKEN_PUNCTUATION;
    return at + 1;
}

/* Whether the tokens so far end inside the body of a function, whose statements all end with a semicolon. */
static bool follow_atomic_body(const Tokens *tokens, bool is_inside) {
    size_t last = tokens->list.count - 1;
    if (is_inside) {
        return !tokens_match(tokens, last, "end") ||
               !(tokens_match(tokens, last - 1, ";") || tokens_match(tokens, last - 2, "begin"));
    }
    return tokens_match(tokens, last, "atomic") && tokens_match(tokens, last - 1, "begin");
}

Tokens tokens_read_statement(const char *text, size_t offset, Arena *arena) {
    Tokens tokens = {.text = text};
    int open_brackets = 0;
    bool is_in_body = false;
    const char *at = skip_blanks(text + offset);
    while (*at != '\0' && (*at != ';' || open_brackets > 0 || is_in_body)) {
        TokenKind kind;
        const char *after = skip_token(at, &kind);
        if (after == NULL) {
            kind = TOKEN_UNTERMINATED;
            after = at + strlen(at);
        }
        open_brackets += (*at == '(') - (*at == ')');
        ARRAY_PUSH(arena, &tokens.list, (Token){kind, (uint32_t)(at - text), (uint32_t)(after - at)});
        is_in_body = tokens_match(&tokens, 0, "create") && follow_atomic_body(&tokens, is_in_body);
        at = skip_blanks(after);
    }
    tokens.end = (Token){TOKEN_END, (uint32_t)(at - text), *at == ';'};
    return tokens;
}

Tokens tokens_slice(const Tokens *tokens, size_t first, size_t stop) {
    Tokens slice = {.text = tokens->text, .end = tokens->end};
    slice.list.items = tokens->list.items + first;
    slice.list.count = stop - first;
    if (stop < tokens->list.count) {
        slice.end = (Token){.kind = TOKEN_END, .offset = tokens->list.items[stop].offset};
    }
    return slice;
}

Token tokens_get(const Tokens *tokens, size_t index) {
    return index < tokens->list.count ? tokens->list.items[index] : tokens->end;
}

bool tokens_match(const Tokens *tokens, size_t index, const char *spelling) {
    Token token = tokens_get(tokens, index);
    return token.length == strlen(spelling) &&
           strncasecmp(tokens->text + token.offset, spelling, token.length) == 0;
}

bool tokens_match_any(const Tokens *tokens, size_t index, const char *const *spellings) {
    for (; *spellings != NULL; spellings++) {
        if (tokens_match(tokens, index, *spellings)) {
            return true;
        }
    }
    return false;
}

char *tokens_unquote(const Tokens *tokens, size_t index, Arena *arena) {
    Token token = tokens_get(tokens, index);
    const char *written = tokens->text + token.offset;
    char *text = arena_alloc(arena, token.length);
    size_t length = 0;
    for (size_t at = 1; at < token.length - 1; at++) {
        text[length++] = written[at];
        at += written[at] == written[0];
    }
    return text;
}

bool tokens_is_double_quoted(const Tokens *tokens, size_t index) {
    Token token = tokens_get(tokens, index);
    return token.kind == TOKEN_QUOTED_NAME && tokens->text[token.offset] != '`';
}

size_t tokens_find(const Tokens *tokens, size_t offset) {
    size_t low = 0;
    size_t high = tokens->list.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (tokens->list.items[middle].offset < offset) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

size_t tokens_stop(const Tokens *tokens) {
    Token last = tokens->list.items[tokens->list.count - 1];
    return last.offset + last.length;
}
