/* texts.c: the small languages that lie within strings. An input is the name of a parser and two texts, with
 * zero bytes between them. */
#include "base/document.h"
#include "base/utf8.h"
#include "connectors/odbc/attributes.h"
#include "proxy/http/statements/request.h"
#include "proxy/login/signed_token.h"
#include "proxy/schedule/cron.h"
#include "proxy/session/settings.h"
#include "tests/fuzz/lake_texts.h"
#include "tests/fuzz/require.h"
#include "tests/fuzz/targets.h"

enum {
    SOME_MOMENT = 1711843200 /* just before Europe's clocks change */
};

static const JsonNode *parse_document(const char *text, Arena *arena) {
    return document_parse(&(Buffer){.data = (char *)text, .length = strlen(text)}, arena);
}

static void parse_cron(const char *text, const char *zone, Arena *arena, Error *error) {
    const Cron *cron = cron_parse(text, arena, error);
    REQUIRE(cron == NULL || cron_next(cron, time_zone_find(zone, arena), SOME_MOMENT) > SOME_MOMENT,
            "a schedule's next time is not later");
}

static void parse_connection(const char *text, const char *type, Arena *arena, Error *error) {
    attributes_hide_secrets(text, arena_copy_string(arena, text));
    Object connection = {.connection.type = type, .options = attributes_parse(text, arena)};
    if (connector_check_connection(type, connection.options, error)) {
        (void)connector_find_privileged_part(&connection);
        (void)connector_format_address(&connection, arena);
        (void)connector_show_options(&connection, arena);
    }
}

static void parse_setting(const char *text, const char *name, Arena *arena, Error *error) {
    SettingId id;
    if (setting_find(name, &id, error) && setting_info(id)->scope != SETTING_SCOPE_FIXED) {
        const SettingValue *value = setting_read(id, text, settings_create(arena, NULL), arena, error);
        REQUIRE(value == NULL || utf8_is_text(value->text, strlen(value->text)), "a setting is not UTF-8");
    }
}

static void parse_token(const char *text, const char *key_text, Arena *arena, Error *error) {
    SignedToken token;
    const JsonNode *key = parse_document(key_text, arena);
    if (signed_token_read(text, arena, &token, error) && key != NULL &&
        signed_token_names_key(&token, key, arena)) {
        REQUIRE(!signed_token_is_signed_by(&token, key, arena), "a forged token is believed");
    }
}

static void parse_request(const char *text, const char *unused, Arena *arena, Error *error) {
    const JsonNode *body = parse_document(text, arena);
    StatementRequest request;
    NumberedStatement numbered;
    if (body != NULL && statement_request_read(body, arena, &request, error) &&
        markers_number(request.text, request.parameters, arena, &numbered, error)) {
        REQUIRE(numbered.types.count == numbered.values.count, "a parameter has no type");
    }
}

/* Each is a function, or else a query that takes the two texts. */
static const struct {
    const char *name;
    Parser *parse;
    const char *query;
} parsers[] = {
    {"cron", .parse = parse_cron},
    {"xml", .parse = parse_xml},
    {"url", .parse = parse_url},
    {"path", .parse = parse_path},
    {"schema", .parse = parse_schema},
    {"property", .parse = parse_property},
    {"connection", .parse = parse_connection},
    {"setting", .parse = parse_setting},
    {"token", .parse = parse_token},
    {"request", .parse = parse_request},
    {"regexp_replace", .query = "SELECT regexp_replace(%1$s, %2$s, %1$s, 'g')"},
    {"regexp_match", .query = "SELECT regexp_match(%s, %s, 'i')"},
    {"similar", .query = "SELECT %1$s SIMILAR TO %2$s, substring(%1$s SIMILAR %2$s ESCAPE '#')"},
    {"like", .query = "SELECT %1$s LIKE %2$s, %1$s ILIKE %2$s"},
    {"to_timestamp", .query = "SELECT to_timestamp(%s, %s)"},
    {"to_number", .query = "SELECT to_number(%s, %s)"},
    {"time_to_char", .query = "SELECT to_char(%s::timestamptz, %s)"},
    {"interval_to_char", .query = "SELECT to_char(%s::interval, %s)"},
    {"number_to_char", .query = "SELECT to_char(%1$s::numeric, %2$s), to_char(%1$s::float8, %2$s)"},
    {"format", .query = "SELECT format(%2$s, %1$s, -7, NULL)"},
    {"json_path", .query = "SELECT json_value(%1$s, %2$s), json_query(%1$s, %2$s)"},
    {"decode", .query = "SELECT decode(%s, %s)"},
    {"convert_from", .query = "SELECT convert_from(%s::bytea, %s)"},
    {"unistr", .query = "SELECT unistr(%s), parse_ident(%s)"},
    {"regtype", .query = "SELECT to_regtype(%s), to_regprocedure(%s)"},
};

void fuzz_texts(Fuzzer *fuzzer, Input input) {
    Arena *arena = input.arena;
    const char *name = input_take_text(&input);
    const char *first = arena_copy_string(arena, input_take_text(&input));
    const char *second = input_take_text(&input);
    /* XML alone comes from a server, which can send any bytes. */
    bool is_text = utf8_is_text(first, strlen(first)) && utf8_is_text(second, strlen(second));
    for (size_t at = 0; at < COUNT_OF(parsers); at++) {
        if (strcmp(parsers[at].name, name) != 0 || (!is_text && parsers[at].parse != parse_xml)) {
            continue;
        }
        if (parsers[at].parse != NULL) {
            parsers[at].parse(first, second, arena, &(Error){0});
        } else {
            const char *sql = arena_format(arena, parsers[at].query, quoted(first, '\'', arena),
                                           quoted(second, '\'', arena));
            (void)runner_run_text(fuzzer_runner(fuzzer, false, arena), sql, arena);
        }
    }
}
