#include "planner/parse/redact.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/buffer.h"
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

/* Whether the bytes before `stop` end as the name of a secret does: ldap_bind_password, PWD. */
static bool ends_as_secret_name(const char *start, const char *stop) {
    static const char *const endings[] = {
        "password",    "passwd",     "pwd",        "passphrase", "secret",
        "token",       "secret_key", "secret.key", "access_key", "access.key",
        "private_key", "api_key",    "apikey",     "accountkey", "connection_string",
    };
    for (size_t at = 0; at < COUNT_OF(endings); at++) {
        size_t length = strlen(endings[at]);
        if ((size_t)(stop - start) >= length && tolower((unsigned char)stop[-1]) == endings[at][length - 1] &&
            strncasecmp(stop - length, endings[at], length) == 0) {
            return true;
        }
    }
    return false;
}

/* As in a connection string, PWD=x, or in SQL that is quoted or commented out, PASSWORD 'x'. */
static bool assigns_secret(const char *start, const char *stop) {
    for (const char *at = start; at < stop; at++) {
        if (*at != '=' && *at != '\'') {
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

/* A URL may have a password before its host, or a signature among its parameters. */
static bool has_url_with_credentials(const char *start, const char *stop) {
    const char *url = memmem(start, (size_t)(stop - start), "://", strlen("://"));
    TRY(url);
    size_t length = (size_t)(stop - url);
    /* Where the text may have been cut short, a password cannot be told from a port. */
    const char *authority = url + strlen("://");
    bool is_cut_short = *stop == '\0' && stop[-1] != '\'' && authority[strcspn(authority, ":/")] == ':';
    return is_cut_short || memchr(url, '@', length) != NULL || memmem(url, length, "sig=", 4) != NULL ||
           memmem(url, length, "Signature=", strlen("Signature=")) != NULL;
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
        return hide_value(hunt, index);
    }
    if (!names_secret(hunt, index)) {
        return index + 1;
    }
    size_t value = index + 1;
    bool is_assigned = is(hunt, value, "=") || is(hunt, value, "to");
    value += is_assigned || (is(hunt, value, ",") && is(hunt, index - 2, "set_config"));
    value += is(hunt, value, ">");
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

typedef size_t Hider(Hunt *hunt, size_t index);

/* The two words are looked for anywhere, since they may come after EXPLAIN or a missing semicolon. */
static Hider *find_hider(const Hunt *hunt, size_t index) {
    static const char *const verbs[] = {"create", "alter", "replace", NULL};
    static const struct {
        const char *noun;
        Hider *hider;
    } carriers[] = {
        {"user", hide_in_role},         {"role", hide_in_role},        {"group", hide_in_role},
        {"storage", hide_in_role},      {"secret", hide_in_secret},    {"connection", hide_in_connection},
        {"server", hide_in_connection}, {"login", hide_in_connection},
    };
    TRY(kind_of(hunt, index) == TOKEN_WORD && tokens_match_any(hunt->tokens, index, verbs));
    for (size_t at = 0; at < COUNT_OF(carriers); at++) {
        if (is(hunt, index + 1, carriers[at].noun)) {
            return carriers[at].hider;
        }
    }
    return NULL;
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
    for (size_t offset = 0; text[offset] != '\0';) {
        Tokens tokens = tokens_read_statement(text, offset, scratch);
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
