#include "planner/parse/redact.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/utf8.h"
#include "catalog/access_token.h"
#include "connectors/connector.h"
#include "planner/parse/token.h"

#define END_OF_TEXT SIZE_MAX

typedef struct Span {
    size_t start;
    size_t stop;
} Span;

typedef struct Hunt {
    const Tokens *tokens; /* of the statement at hand */
    Arena *scratch;
    ARRAY(Span) secrets; /* in order */
} Hunt;

/* Names and contents that give a secret away. */

typedef enum ClueKind {
    CLUE_ENDING, /* of the name of a secret: ldap_bind_password, PWD */
    CLUE_VERB,   /* of a statement that may carry one */
    CLUE_OTHER,
} ClueKind;

#define URL_MARK "://"

/* Nothing is redacted in a text that has none of these, in any case. Each has three bytes or more. */
static const struct {
    const char *text;
    ClueKind kind;
} clues[] = {
    {"password", CLUE_ENDING},
    {"passwd", CLUE_ENDING},
    {"pwd", CLUE_ENDING},
    {"passphrase", CLUE_ENDING},
    {"secret", CLUE_ENDING},
    {"token", CLUE_ENDING},
    {"secret_key", CLUE_ENDING},
    {"secret.key", CLUE_ENDING},
    {"access_key", CLUE_ENDING},
    {"access.key", CLUE_ENDING},
    {"private_key", CLUE_ENDING},
    {"api_key", CLUE_ENDING},
    {"apikey", CLUE_ENDING},
    {"accountkey", CLUE_ENDING},
    {"account_key", CLUE_ENDING},
    {"account.key", CLUE_ENDING},
    {"connection_string", CLUE_ENDING},
    {"create", CLUE_VERB},
    {"alter", CLUE_VERB},
    {"replace", CLUE_VERB},
    {URL_MARK, CLUE_OTHER},
    {ACCESS_TOKEN_PREFIX, CLUE_OTHER},
};

/* Whether the bytes before `stop` end as the name of a secret does. */
static bool ends_as_secret_name(const char *start, const char *stop) {
    for (size_t at = 0; at < COUNT_OF(clues); at++) {
        const char *ending = clues[at].text;
        size_t length = strlen(ending);
        if (clues[at].kind == CLUE_ENDING && (size_t)(stop - start) >= length &&
            ascii_lower(stop[-1]) == ending[length - 1] && strncasecmp(stop - length, ending, length) == 0) {
            return true;
        }
    }
    return false;
}

/* As in a connection string, PWD=x, or in SQL that is quoted or commented out: PASSWORD 'x', and likewise
 * before E'x', $$x$$ or the %L of format(). */
static bool assigns_secret(const char *start, const char *stop) {
    for (const char *at = start; at < stop; at++) {
        bool is_value = *at == '\'' || *at == '$' || *at == '%' || (ascii_lower(*at) == 'e' && at[1] == '\'');
        if (*at != '=' && !is_value) {
            continue;
        }
        const char *name_stop = at;
        while (name_stop > start && isspace((unsigned char)name_stop[-1])) {
            name_stop--;
        }
        if ((*at == '=' || name_stop < at) && ends_as_secret_name(start, name_stop)) {
            return true;
        }
    }
    return false;
}

static bool has_signature(const char *url, size_t length) {
    return memmem(url, length, "sig=", strlen("sig=")) != NULL ||
           memmem(url, length, "Signature=", strlen("Signature=")) != NULL;
}

/* In abfss://container@account, what comes before the sign is no user. */
static const char *skip_container(const char *start, const char *mark) {
    const char *authority = mark + strlen(URL_MARK);
    const char *scheme = mark - (mark > start && mark[-1] == 's') - strlen("abfs");
    bool is_azure = scheme >= start && (strncmp(scheme, "abfs", 4) == 0 || strncmp(scheme, "wasb", 4) == 0);
    size_t length = strspn(authority, "abcdefghijklmnopqrstuvwxyz0123456789-$");
    return is_azure && authority[length] == '@' ? authority + length + 1 : authority;
}

/* A URL may have a password before its host, or a signature among its parameters. */
static bool has_url_with_credentials(const char *start, const char *stop) {
    const char *url = memmem(start, (size_t)(stop - start), URL_MARK, strlen(URL_MARK));
    TRY(url);
    size_t length = (size_t)(stop - url);
    /* Where the text may have been cut short, a password cannot be told from a port. */
    const char *authority = url + strlen(URL_MARK);
    bool is_cut_short = *stop == '\0' && stop[-1] != '\'' && authority[strcspn(authority, ":/")] == ':';
    const char *host = skip_container(start, url);
    return is_cut_short || (host < stop && memchr(host, '@', (size_t)(stop - host)) != NULL) ||
           has_signature(url, length);
}

static bool has_phrase(const char *start, const char *stop, const char *phrase) {
    size_t length = strlen(phrase);
    for (const char *at = start; (size_t)(stop - at) >= length; at++) {
        if (tolower((unsigned char)*at) == *phrase && strncasecmp(at, phrase, length) == 0) {
            return true;
        }
    }
    return false;
}

static bool holds_secret(const char *start, const char *stop) {
    return has_phrase(start, stop, "create secret") || has_phrase(start, stop, "replace secret") ||
           assigns_secret(start, stop) || has_url_with_credentials(start, stop) ||
           has_phrase(start, stop, ACCESS_TOKEN_PREFIX);
}

/* Tokens. */

static bool is(const Hunt *hunt, size_t index, const char *spelling) {
    return tokens_match(hunt->tokens, index, spelling);
}

static TokenKind kind_of(const Hunt *hunt, size_t index) {
    return tokens_get(hunt->tokens, index).kind;
}

static bool is_string(const Hunt *hunt, size_t index) {
    return kind_of(hunt, index) == TOKEN_STRING || kind_of(hunt, index) == TOKEN_UNTERMINATED;
}

static bool is_name(const Hunt *hunt, size_t index) {
    return kind_of(hunt, index) == TOKEN_WORD || kind_of(hunt, index) == TOKEN_QUOTED_NAME;
}

static bool names_secret(const Hunt *hunt, size_t index) {
    Token token = tokens_get(hunt->tokens, index);
    const char *start = hunt->tokens->text + token.offset;
    return (is_name(hunt, index) || token.kind == TOKEN_STRING) &&
           ends_as_secret_name(start, start + token.length - (token.kind != TOKEN_WORD));
}

static bool touches_next(const Hunt *hunt, size_t index) {
    Token token = tokens_get(hunt->tokens, index);
    return tokens_get(hunt->tokens, index + 1).offset == token.offset + token.length;
}

/* Whether it is followed by something that could be more of it, had a quote inside it not been doubled. */
static bool may_run_on(const Hunt *hunt, size_t index) {
    return is_string(hunt, index + 1) ||
           (touches_next(hunt, index) &&
            (is_name(hunt, index + 1) || kind_of(hunt, index + 1) == TOKEN_NUMBER));
}

/* Each hide_ function takes the index of a token, and gives that of the next one to deal with. */

static size_t hide_rest(Hunt *hunt, size_t index) {
    if (kind_of(hunt, index) != TOKEN_END) {
        ARRAY_PUSH(hunt->scratch, &hunt->secrets,
                   (Span){tokens_get(hunt->tokens, index).offset, END_OF_TEXT});
    }
    return hunt->tokens->list.count;
}

static size_t hide_value(Hunt *hunt, size_t index) {
    if (kind_of(hunt, index) != TOKEN_STRING || may_run_on(hunt, index)) {
        return hide_rest(hunt, index);
    }
    Token token = tokens_get(hunt->tokens, index);
    ARRAY_PUSH(hunt->scratch, &hunt->secrets, (Span){token.offset, token.offset + token.length});
    return index + 1;
}

/* In any statement: a string that holds a secret, or that is given for the name of one. */
static size_t hide_by_look(Hunt *hunt, size_t index) {
    Token token = tokens_get(hunt->tokens, index);
    const char *start = hunt->tokens->text + token.offset;
    if (is_string(hunt, index) && holds_secret(start, start + token.length)) {
        return is(hunt, index + 1, "|") ? hide_rest(hunt, index) : hide_value(hunt, index);
    }
    /* As in delta.`url`, which may have been cut short. */
    bool is_whole = token.kind == TOKEN_QUOTED_NAME;
    if (*start == '`' && holds_secret(start, start + (is_whole ? token.length : strlen(start)))) {
        ARRAY_PUSH(hunt->scratch, &hunt->secrets,
                   (Span){token.offset, is_whole ? token.offset + token.length : END_OF_TEXT});
    }
    if (!names_secret(hunt, index)) {
        return index + 1;
    }
    size_t value = index + 1;
    bool is_assigned = is(hunt, value, "=") || is(hunt, value, "to");
    value += is_assigned || (is(hunt, value, ",") && is(hunt, index - 2, "set_config"));
    value += is(hunt, value, ">");
    value += is(hunt, value, "n") && is_string(hunt, value + 1);
    /* A setting's value needs no quotes. */
    bool is_setting =
        is_assigned && (is(hunt, 0, "set") || is(hunt, 1, "system")) && !is(hunt, value, "default");
    return is_string(hunt, value) || is_setting ? hide_value(hunt, value) : index + 1;
}

/* Statements that carry secrets. In these, only what is known to be harmless stays. */

static size_t hide_in_role(Hunt *hunt, size_t index) {
    while (kind_of(hunt, index) != TOKEN_END && !is(hunt, index, "set")) {
        bool is_password = is(hunt, index - 1, "password") && !is(hunt, index, "null");
        bool is_secret = is_password || (is_string(hunt, index) && !is(hunt, index - 1, "until"));
        index = is_secret ? hide_value(hunt, index) : hide_by_look(hunt, index);
    }
    return index;
}

/* ('scope', 'key') */
static bool is_pair_of_strings(const Hunt *hunt, size_t index) {
    return is(hunt, index, "(") && kind_of(hunt, index + 1) == TOKEN_STRING && is(hunt, index + 2, ",") &&
           kind_of(hunt, index + 3) == TOKEN_STRING && is(hunt, index + 4, ")");
}

static size_t hide_in_secret(Hunt *hunt, size_t index) {
    static const char *const openings[] = {"value", "as", "=", NULL};
    index += is(hunt, index, "if") && is(hunt, index + 2, "exists") ? 3 : 0;
    if (is_pair_of_strings(hunt, index) && tokens_match_any(hunt->tokens, index + 5, openings)) {
        index += 5;
    } else if (is_name(hunt, index)) {
        index += is(hunt, index + 1, ".") && is_name(hunt, index + 2) ? 3 : 1;
        index += is(hunt, index, "in") && is(hunt, index + 1, "scope") && is_name(hunt, index + 2) ? 3 : 0;
    }
    if (is(hunt, index, "owner") || is(hunt, index + 1, "owner")) {
        return index;
    }
    index += tokens_match_any(hunt->tokens, index, openings);
    bool is_last = kind_of(hunt, index + 1) == TOKEN_END || is(hunt, index + 1, "comment");
    return is_last ? hide_value(hunt, index) : hide_rest(hunt, index);
}

static bool is_plain_option(const Hunt *hunt, size_t index) {
    Token key = tokens_get(hunt->tokens, index);
    return connector_option_is_plain(
        key.kind == TOKEN_WORD ? arena_copy_text(hunt->scratch, hunt->tokens->text + key.offset, key.length)
                               : tokens_unquote(hunt->tokens, index, hunt->scratch));
}

static size_t hide_in_option(Hunt *hunt, size_t key) {
    size_t value = key + 1 + is(hunt, key + 1, "=");
    if (!is_name(hunt, key) && kind_of(hunt, key) != TOKEN_STRING) {
        return hide_rest(hunt, key);
    }
    if (is(hunt, value, "secret") && is_pair_of_strings(hunt, value + 1)) {
        return value + 6;
    }
    if (!is(hunt, value + 1, ",") && !is(hunt, value + 1, ")")) {
        return hide_rest(hunt, is_name(hunt, key) && is_string(hunt, value) ? value : key);
    }
    return is_plain_option(hunt, key) ? hide_by_look(hunt, value) : hide_value(hunt, value);
}

static size_t hide_in_connection(Hunt *hunt, size_t index) {
    while (kind_of(hunt, index) != TOKEN_END && !is(hunt, index, "(")) {
        index = hide_by_look(hunt, index);
    }
    while (is(hunt, index, ",") || (is(hunt, index, "(") && !is(hunt, index + 1, ")"))) {
        index = hide_in_option(hunt, index + 1);
    }
    return index;
}

static bool is_verb(const Hunt *hunt, size_t index) {
    for (size_t at = 0; at < COUNT_OF(clues); at++) {
        if (clues[at].kind == CLUE_VERB && is(hunt, index, clues[at].text)) {
            return true;
        }
    }
    return false;
}

typedef size_t Hider(Hunt *hunt, size_t index);

/* The two words are looked for anywhere, since they may come after EXPLAIN or a missing semicolon. */
static Hider *find_hider(const Hunt *hunt, size_t index) {
    static const struct {
        const char *noun;
        Hider *hider;
    } carriers[] = {
        {"user", hide_in_role},         {"role", hide_in_role},        {"group", hide_in_role},
        {"storage", hide_in_role},      {"secret", hide_in_secret},    {"connection", hide_in_connection},
        {"server", hide_in_connection}, {"login", hide_in_connection},
    };
    TRY(kind_of(hunt, index) == TOKEN_WORD && is_verb(hunt, index));
    for (size_t at = 0; at < COUNT_OF(carriers); at++) {
        if (is(hunt, index + 1, carriers[at].noun)) {
            return carriers[at].hider;
        }
    }
    return NULL;
}

/* Ruling a text out. Sixteen places at a time are compared with the first bytes of every clue. */

typedef uint8_t Bytes __attribute__((vector_size(16)));

enum {
    CLUE_START_BYTES = 3,
    CASE_BIT = 0x20,
};

static bool starts_clue(const char *at) {
#pragma GCC unroll 32
    for (size_t index = 0; index < COUNT_OF(clues); index++) {
        const char *clue = clues[index].text;
        size_t length = 0;
        while (clue[length] != '\0' && ascii_lower(at[length]) == clue[length]) {
            length++;
        }
        if (clue[length] == '\0' && (clues[index].kind != CLUE_VERB || !isalpha((unsigned char)at[length]))) {
            return true;
        }
    }
    return false;
}

/* `block` is a copy of the text from `at` on, or that itself if enough of it is left. */
static bool has_clue_in_block(const char *block, const char *at) {
    Bytes shifted[CLUE_START_BYTES];
#pragma GCC unroll 32
    for (size_t shift = 0; shift < CLUE_START_BYTES; shift++) {
        memcpy(&shifted[shift], block + shift, sizeof(Bytes));
        shifted[shift] |= CASE_BIT;
    }
    Bytes hits = {0};
#pragma GCC unroll 32
    for (size_t index = 0; index < COUNT_OF(clues); index++) {
        const uint8_t *clue = (const uint8_t *)clues[index].text;
        hits |=
            (Bytes)(shifted[0] == clue[0]) & (Bytes)(shifted[1] == clue[1]) & (Bytes)(shifted[2] == clue[2]);
    }
    uint64_t halves[2];
    memcpy(halves, &hits, sizeof halves);
    for (size_t half = 0; half < COUNT_OF(halves); half++) {
        for (uint64_t rest = halves[half] & UINT64_C(0x0101010101010101); rest != 0; rest &= rest - 1) {
            if (starts_clue(at + half * sizeof rest + (size_t)__builtin_ctzll(rest) / CHAR_BIT)) {
                return true;
            }
        }
    }
    return false;
}

bool redact_may_be_needed(const char *text, size_t length) {
    enum {
        BLOCK_BYTES = sizeof(Bytes) + CLUE_START_BYTES - 1
    };
    if (length < BLOCK_BYTES) {
        char padded[BLOCK_BYTES] = {0};
        return has_clue_in_block(memcpy(padded, text, length), text);
    }
    const char *last = text + length - BLOCK_BYTES;
    for (const char *at = text; at < last; at += sizeof(Bytes)) {
        if (has_clue_in_block(at, at)) {
            return true;
        }
    }
    return has_clue_in_block(last, last);
}

/* Whole texts. */

static void hunt_statement(Hunt *hunt) {
    for (size_t index = 0; index < hunt->tokens->list.count;) {
        Hider *hider = find_hider(hunt, index);
        index = hider != NULL ? hider(hunt, index + 2) : hide_by_look(hunt, index);
    }
}

/* Statements get commented out. The spans are of all that lies between two tokens. */
static void hunt_comments(Hunt *hunt, size_t start) {
    const char *text = hunt->tokens->text;
    for (size_t index = 0; index <= hunt->tokens->list.count; index++) {
        Token token = tokens_get(hunt->tokens, index);
        size_t length = token.offset - start;
        if (length > strlen("--") && holds_secret(text + start, text + token.offset)) {
            ARRAY_PUSH(hunt->scratch, &hunt->secrets, (Span){start, token.offset});
        }
        start = token.offset + token.length;
    }
}

static int compare_spans(const void *left, const void *right) {
    size_t left_start = ((const Span *)left)->start;
    size_t right_start = ((const Span *)right)->start;
    return (left_start > right_start) - (left_start < right_start);
}

static Hunt hunt_text(const char *text, Arena *scratch) {
    Hunt hunt = {.scratch = scratch};
    bool is_unterminated = false;
    Arena *lists = arena_create_child(scratch);
    for (size_t offset = 0; text[offset] != '\0'; arena_reset(lists)) {
        Tokens tokens = tokens_read_statement(text, offset, lists);
        hunt.tokens = &tokens;
        hunt_statement(&hunt);
        hunt_comments(&hunt, offset);
        is_unterminated = kind_of(&hunt, tokens.list.count - 1) == TOKEN_UNTERMINATED;
        offset = tokens.end.offset + tokens.end.length;
    }
    hunt.tokens = NULL;
    if (hunt.secrets.count > 0) {
        qsort(hunt.secrets.items, hunt.secrets.count, sizeof(Span), compare_spans);
        /* The quote that is left over may be one inside any of the secrets. */
        hunt.secrets.items[0].stop = is_unterminated ? END_OF_TEXT : hunt.secrets.items[0].stop;
    }
    return hunt;
}

const char *redact_text(const char *text, Arena *arena) {
    Arena *scratch = arena_create();
    Hunt hunt = hunt_text(text, scratch);
    if (hunt.secrets.count > 0) {
        Buffer *redacted = buffer_create(scratch);
        size_t length = strlen(text);
        size_t done = 0;
        FOR_EACH (secret, hunt.secrets) {
            if (secret.start >= done) {
                buffer_append(redacted, text + done, secret.start - done);
                buffer_append_string(redacted, REDACTION_MARKER);
                done = LESSER(secret.stop, length);
            }
        }
        buffer_append_string(redacted, text + done);
        text = arena_copy_string(arena, buffer_string(redacted));
    }
    arena_destroy(scratch);
    return text;
}

bool redact_url_is_signed(const char *url) {
    const char *query = strchr(url, '?');
    return query != NULL && strstr(url, URL_MARK) != NULL &&
           (has_signature(query, strlen(query)) || assigns_secret(query, strchr(query, '\0')));
}

const char *redact_raw_text(const char *bytes, size_t length, Arena *arena) {
    char *copy = arena_copy_text(arena, bytes, length);
    bool is_text = utf8_is_text(copy, length);
    for (size_t at = 0; !is_text && at < length; at++) {
        copy[at] = (unsigned char)copy[at] < 0x80 ? copy[at] : (char)'?';
    }
    return redact_text(copy, arena);
}

bool redact_is_needed(const char *text) {
    Arena *scratch = arena_create();
    bool is_needed = hunt_text(text, scratch).secrets.count > 0;
    arena_destroy(scratch);
    return is_needed;
}

void redact_error(const char *text, Error *error) {
    Arena *scratch = arena_create();
    Hunt hunt = hunt_text(text, scratch);
    if (hunt.secrets.count > 0 &&
        (error->position == 0 || (size_t)error->position > hunt.secrets.items[0].start)) {
        char *quotation = strstr(error->message, " at or near ");
        quotation = quotation != NULL ? quotation : strstr(error->message, " \"");
        if (quotation != NULL) {
            *quotation = '\0';
        }
    }
    arena_destroy(scratch);
}
