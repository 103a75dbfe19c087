/* statements.c: SQL text, through everything that reads it. Its queries are then bound and run. */
#include "catalog/snapshot.h"
#include "planner/parse/fingerprint.h"
#include "planner/parse/parse.h"
#include "planner/parse/redact.h"
#include "proxy/session/settings.h"
#include "tests/fuzz/require.h"
#include "tests/fuzz/targets.h"

/* `app` is passed through, and a statement that names `main` is Headgate's. */
static RouteContext make_routing(Arena *arena) {
    Option database = {"database", "shop"};
    Object catalogs[] = {
        {.id = 1, .kind = OBJECT_CATALOG, .name = "app", .options = {.items = &database, .count = 1}},
        {.id = 2, .kind = OBJECT_CATALOG, .name = DEFAULT_CATALOG}};
    Snapshot *snapshot = snapshot_copy(NULL, 0);
    for (size_t at = 0; at < COUNT_OF(catalogs); at++) {
        snapshot_put(snapshot, snapshot_share_object(&catalogs[at], arena));
    }
    return (RouteContext){.snapshot = snapshot,
                          .catalog = catalog_find(snapshot, OBJECT_CATALOG, NO_OBJECT, "app"),
                          .is_own_setting = setting_is_own};
}

static void check_route(const RouteContext *routing, const char *text, bool has_secret, Arena *arena) {
    Route route = route_text(routing, text, arena);
    REQUIRE(route.may_hold_secret || !has_secret, "the router misses a secret");
    size_t length = strlen(text);
    size_t end = 0;
    for (size_t at = 0; at < route.statements.count; at++) {
        const Routed *routed = &route.statements.items[at];
        REQUIRE(routed->offset >= end, "routed statements overlap");
        end = (size_t)routed->offset + routed->length;
        REQUIRE(end <= length, "a routed statement ends past the text");
    }
}

static void run_queries(Fuzzer *fuzzer, StatementList statements, Arena *arena) {
    Runner *runner = fuzzer_runner(fuzzer, false, arena);
    FOR_EACH (statement, statements) {
        if (statement->kind == STATEMENT_QUERY && runner_run(runner, statement->query, arena)->is_too_long) {
            break;
        }
    }
}

void fuzz_statements(Fuzzer *fuzzer, Input input) {
    if (fuzzer->routing.snapshot == NULL) {
        fuzzer->routing = make_routing(fuzzer->arena);
    }
    const char *text = input.bytes;
    StatementList statements = {0};
    Error error;
    if (!parse_statements(text, input.arena, &statements, &error)) {
        REQUIRE(error.message[0] != '\0', "an error has no message");
    } else {
        run_queries(fuzzer, statements, input.arena);
    }
    (void)fingerprint_text(text);
    (void)redact_raw_text(input.bytes, input.length, input.arena);

    bool has_secret = redact_text(text, input.arena) != text;
    REQUIRE(redact_is_needed(text) == has_secret, "redact_is_needed disagrees with redact_text");
    REQUIRE(redact_may_be_needed(text, strlen(text)) || !has_secret, "redact_may_be_needed misses a secret");

    RouteContext routing = fuzzer->routing;
    check_route(&routing, text, has_secret, input.arena);
    routing.has_backslash_strings = true;
    check_route(&routing, text, has_secret, input.arena);
}
