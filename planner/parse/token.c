#include "planner/parse/token.h"

#include "base/arena_meter.h"
#include "base/error.h"
#include "base/utf8.h"
#include "planner/parse/token_memory.h"

enum {
    TOKEN_LIMIT = 3000000,
    FIRST_TOKENS = 16,
    DOUBLED_TOKENS = 4096,
    COUNTED_WINDOW_TOKENS = 256,
    SHORT_TEXT_BYTES = 8 * KIBIBYTE,
    TEXT_COPIES = 4, /* that the grammar makes of a long string */
};

/* What a byte may be the start of. Those that a word can hold come last. */
typedef enum ByteClass {
    BYTE_PUNCTUATION,
    BYTE_SPACE,
    BYTE_OPERATOR,
    BYTE_QUOTE,
    BYTE_OTHER, /* the next byte says what it begins */
    BYTE_DOLLAR,
    BYTE_DIGIT,
    BYTE_LETTER,
} ByteClass;

/* clang-format off */
static const uint8_t byte_classes[256] = {
    ['\t' ... '\r'] = BYTE_SPACE, [' '] = BYTE_SPACE,
    ['+'] = BYTE_OPERATOR, ['*'] = BYTE_OPERATOR, ['<' ... '@'] = BYTE_OPERATOR, ['~'] = BYTE_OPERATOR,
    ['!'] = BYTE_OPERATOR, ['#'] = BYTE_OPERATOR, ['%'] = BYTE_OPERATOR, ['^'] = BYTE_OPERATOR,
    ['&'] = BYTE_OPERATOR, ['|'] = BYTE_OPERATOR,
    ['\''] = BYTE_QUOTE,
    ['"'] = BYTE_OTHER, ['`'] = BYTE_OTHER, ['-'] = BYTE_OTHER, ['/'] = BYTE_OTHER, ['.'] = BYTE_OTHER,
    [':'] = BYTE_OTHER,
    ['$'] = BYTE_DOLLAR,
    ['0' ... '9'] = BYTE_DIGIT,
    ['A' ... 'Z'] = BYTE_LETTER, ['a' ... 'z'] = BYTE_LETTER, ['_'] = BYTE_LETTER, [0x80 ... 0xFF] = BYTE_LETTER,
};
/* clang-format on */

static ByteClass class_of(char byte) {
    return byte_classes[(unsigned char)byte];
}

static bool continues_word(char byte) {
    return class_of(byte) >= BYTE_DOLLAR;
}

/* Each skip_ function takes the start of something and gives the first byte after it, or NULL if it
 * never ends. */

static const char *skip_class(const char *at, ByteClass class) {
    while (class_of(*at) == class) {
        at++;
    }
    return at;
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
    at = skip_class(at, BYTE_SPACE);
    while (starts_with(at, "--")) {
        at = skip_class(at + strcspn(at, "\n\r"), BYTE_SPACE);
    }
    return at;
}

static const char *skip_quoted(const char *at, bool has_escapes) {
    char quote = *at++;
    for (;; at += 2) {
        at = has_escapes ? at + strcspn(at, "'\\") : strchrnul(at, quote);
        if (*at == quote && at[1] != quote) {
            return at + 1;
        }
        TRY(at[0] != '\0' && at[1] != '\0');
    }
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
    if (at[0] != '$' || class_of(at[1]) == BYTE_DIGIT) {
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
    at = skip_class(at, BYTE_DIGIT);
    if (*at == '.') {
        at = skip_class(at + 1, BYTE_DIGIT);
    }
    if (*at != 'e' && *at != 'E') {
        return at;
    }
    const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
    return class_of(*exponent) == BYTE_DIGIT ? skip_class(exponent, BYTE_DIGIT) : at;
}

/* Tokens. */

/* TOKEN_END stands for a comment here. */
typedef struct Piece {
    TokenKind kind;
    const char *after; /* NULL if it never ends */
} Piece;

/* A word, or a string or a quoted name with a prefix. */
static Piece read_word(const char *at) {
    const char *after = at + 1;
    while (continues_word(*after)) {
        after++;
    }
    if (after == at + 1 && ascii_lower(*at) == 'e' && *after == '\'') {
        return (Piece){TOKEN_STRING, skip_string(after, true)};
    }
    if (after == at + 1 && ascii_lower(*at) == 'u' && starts_with(after, "&'")) {
        return (Piece){TOKEN_STRING, skip_string(after + 1, false)};
    }
    if (after == at + 1 && ascii_lower(*at) == 'u' && starts_with(after, "&\"")) {
        return (Piece){TOKEN_QUOTED_NAME, skip_quoted(after + 1, false)};
    }
    return (Piece){TOKEN_WORD, after};
}

static Piece read_backquote(const Scanner *scanner, const char *at) {
    const char *after = skip_quoted(at, false);
    for (const char *inside = at; scanner->is_for_postgres && after != NULL && inside < after; inside++) {
        if (strchr(";'\"$()", *inside) != NULL || starts_with(inside, "--") || starts_with(inside, "/*")) {
            after = NULL;
        }
    }
    return after != NULL ? (Piece){TOKEN_QUOTED_NAME, after} : (Piece){TOKEN_OPERATOR, at + 1};
}

static Piece read_other(const Scanner *scanner, const char *at) {
    switch (*at) {
    case '"':
        return (Piece){TOKEN_QUOTED_NAME, skip_quoted(at, false)};
    case '`':
        return read_backquote(scanner, at);
    case '-':
        return at[1] == '-' ? (Piece){TOKEN_END, skip_spaces_and_line_comments(at)}
                            : (Piece){TOKEN_OPERATOR, at + 1};
    case '/':
        return at[1] == '*' ? (Piece){TOKEN_END, skip_block_comment(at)} : (Piece){TOKEN_OPERATOR, at + 1};
    case '.':
        return class_of(at[1]) == BYTE_DIGIT ? (Piece){TOKEN_NUMBER, skip_number(at)}
                                             : (Piece){TOKEN_PUNCTUATION, at + 1};
    case ':':
        return at[1] == ':' ? (Piece){TOKEN_OPERATOR, at + 2} : (Piece){TOKEN_PUNCTUATION, at + 1};
    default:
        return dollar_tag_length(at) > 0 ? (Piece){TOKEN_STRING, skip_dollar_string(at)}
                                         : (Piece){TOKEN_PUNCTUATION, at + 1};
    }
}

static Piece read_piece(Scanner *scanner, const char *at) {
    switch (class_of(*at)) {
    case BYTE_LETTER:
        return read_word(at);
    case BYTE_DIGIT:
        return (Piece){TOKEN_NUMBER, skip_number(at)};
    case BYTE_QUOTE:
        return (Piece){TOKEN_STRING, skip_string(at, scanner->has_backslash_strings)};
    case BYTE_OPERATOR:
        return (Piece){TOKEN_OPERATOR, at + 1};
    case BYTE_OTHER:
    case BYTE_DOLLAR:
        return read_other(scanner, at);
    default:
        scanner->open_brackets += (*at == '(') - (*at == ')');
        return (Piece){TOKEN_PUNCTUATION, at + 1};
    }
}

/* Statements. */

/* The statements in the body of a function all end with a semicolon. */
static void follow_bodies(Scanner *scanner, Token token) {
    const char *text = scanner->text;
    bool opens = scanner->is_routine && scanner->open_brackets == 0 && token_is(text, token, "atomic") &&
                 token_is(text, scanner->previous, "begin");
    scanner->open_bodies += opens - (scanner->may_close_body && token_is(text, token, "end"));
    scanner->may_close_body = opens || token_is(text, token, ";");
    scanner->is_routine |= (token_is(text, token, "function") || token_is(text, token, "procedure"));
    scanner->previous = token;
}

static bool ends_statement(const Scanner *scanner, char byte) {
    return byte == '\0' || (byte == ';' && scanner->open_brackets <= 0 && scanner->open_bodies <= 0);
}

void scanner_read(Scanner *scanner, Tokens *tokens) {
    const char *text = scanner->text;
    const char *at = skip_class(text + scanner->offset, BYTE_SPACE);
    Token *list = tokens->list.items;
    size_t count = tokens->list.count;
    size_t capacity = tokens->list.capacity;
    while (count < capacity && !ends_statement(scanner, *at)) {
        Piece piece = read_piece(scanner, at);
        if (piece.after == NULL) {
            piece = (Piece){TOKEN_UNTERMINATED, at + strlen(at)};
        }
        if (piece.kind != TOKEN_END) {
            Token token = {piece.kind, (uint32_t)(at - text), (uint32_t)(piece.after - at)};
            list[count++] = token;
            if (!scanner->has_begun) {
                scanner->has_begun = true;
                scanner->is_creating = token_is(text, token, "create");
            } else if (scanner->is_creating) {
                follow_bodies(scanner, token);
            }
        }
        at = skip_class(piece.after, BYTE_SPACE);
    }
    scanner->offset = (size_t)(at - text);
    scanner->has_ended = ends_statement(scanner, *at);
    tokens->text = text;
    tokens->list.count = count;
    tokens->end = (Token){TOKEN_END, (uint32_t)scanner->offset, scanner->has_ended && *at == ';'};
}

/* Those that the scanner has yet to read. `end` is set as by scanner_read. */
static size_t count_tokens(Scanner scanner, Token *end) {
    Token window[COUNTED_WINDOW_TOKENS];
    size_t count = 0;
    while (!scanner.has_ended) {
        Tokens tokens = {.list = {.items = window, .capacity = COUNT_OF(window)}};
        scanner_read(&scanner, &tokens);
        count += tokens.list.count;
        *end = tokens.end;
    }
    return count;
}

bool tokens_reserve(const char *text, size_t length, Arena *arena, Error *error) {
    size_t most_bytes = 0;
    for (size_t offset = 0; length >= SHORT_TEXT_BYTES && text[offset] != '\0';) {
        Token end;
        size_t count = count_tokens((Scanner){.text = text, .offset = offset}, &end);
        if (count > TOKEN_LIMIT) {
            FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "statement has more than %d tokens", TOKEN_LIMIT);
        }
        most_bytes = GREATER(most_bytes, count * sizeof(Token) + (end.offset - offset) * TEXT_COPIES);
        offset = end.offset + end.length;
    }
    return most_bytes == 0 || arena_reserve(arena, most_bytes, error);
}

/* Doubling a long list would take up to four times its size. */
Tokens tokens_read_statement(const char *text, size_t offset, Arena *arena) {
    Scanner scanner = {.text = text, .offset = offset};
    Tokens tokens = {0};
    while (!scanner.has_ended) {
        size_t count = tokens.list.count;
        size_t more =
            count < DOUBLED_TOKENS ? GREATER(count, FIRST_TOKENS) : count_tokens(scanner, &tokens.end) + 1;
        Token *grown = NEW_RAW_ARRAY(arena, Token, count + more);
        tokens.list.items = count == 0 ? grown : memcpy(grown, tokens.list.items, count * sizeof(Token));
        tokens.list.capacity = count + more;
        scanner_read(&scanner, &tokens);
    }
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

size_t tokens_find_outside(const Tokens *tokens, size_t first, const char *spelling) {
    int depth = 0;
    size_t at = first;
    for (; at < tokens->list.count && (depth > 0 || !tokens_match(tokens, at, spelling)); at++) {
        depth += tokens_match(tokens, at, "(") || tokens_match(tokens, at, "[");
        depth -= tokens_match(tokens, at, ")") || tokens_match(tokens, at, "]");
        if (depth < 0) {
            break;
        }
    }
    return LESSER(at, tokens->list.count);
}

bool tokens_match_any(const Tokens *tokens, size_t index, const char *const *spellings) {
    for (; *spellings != NULL; spellings++) {
        if (tokens_match(tokens, index, *spellings)) {
            return true;
        }
    }
    return false;
}

/* Copies at most `limit` bytes of what is between the quotes, and gives their number. */
static size_t unquote(const char *written, size_t written_length, char *text, size_t limit) {
    size_t length = 0;
    for (size_t at = 1; at < written_length - 1 && length < limit; at++) {
        text[length++] = written[at];
        at += written[at] == written[0];
    }
    return length;
}

bool tokens_read_name(const Tokens *tokens, size_t index, TokenName *name) {
    Token token = tokens_get(tokens, index);
    const char *written = tokens->text + token.offset;
    size_t limit = NAME_LIMIT_BYTES + 1; /* the byte after the cut shows whether that splits a character */
    size_t length = 0;
    if (token.kind == TOKEN_WORD) {
        for (; length < LESSER(token.length, limit); length++) {
            name->text[length] = ascii_lower(written[length]);
        }
    } else if (token.kind == TOKEN_QUOTED_NAME && class_of(*written) != BYTE_LETTER) {
        length = unquote(written, token.length, name->text, limit);
    }
    name->text[utf8_clip(name->text, length, NAME_LIMIT_BYTES)] = '\0';
    return length > 0;
}

char *tokens_unquote(const Tokens *tokens, size_t index, Arena *arena) {
    Token token = tokens_get(tokens, index);
    char *text = arena_alloc(arena, token.length);
    unquote(tokens->text + token.offset, token.length, text, token.length);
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
