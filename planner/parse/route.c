#include "planner/parse/route.h"

#include "base/arena_meter.h"
#include "planner/parse/fingerprint.h"
#include "planner/parse/redact.h"
#include "planner/parse/route_internal.h"

/* Leaves the window at the end of the statement. */
static void watch_all(Routing *routing, Scanner *scanner, Tokens *window) {
    Fingerprint fingerprint = {0};
    size_t first = 0;
    while (!scanner->has_ended) {
        size_t stop = window->list.count - ROUTE_SIGHT_TOKENS;
        route_watch(routing, first, stop);
        fingerprint_add(&fingerprint, window, first, stop);
        first = ROUTE_SIGHT_TOKENS;
        window->list.count = first + ROUTE_SIGHT_TOKENS;
        memcpy(window->list.items, window->list.items + stop - first, window->list.count * sizeof(Token));
        scanner_read(scanner, window);
    }
    route_watch(routing, first, window->list.count);
    fingerprint_add(&fingerprint, window, first, window->list.count);
    routing->routed->shape = fingerprint.hash;
}

static void settle_ties(const Routing *routing) {
    Routed *routed = routing->routed;
    if (routing->calls_nextval) {
        routed->ties &= ~TIE_SEQUENCE;
    }
    if ((routed->ties & TIE_VISIBLE) != 0) {
        routed->ties &= ~TIE_LOOSENED;
    }
    if (routed->is_planned) {
        routed->ties = 0; /* it leaves nothing at the source */
    }
}

static void route_statement(Routing *routing, Scanner *scanner, Tokens *window) {
    Routed *routed = routing->routed;
    const CommandForm *form = route_read_opening(routing) ? route_recognize_command(routing) : NULL;
    watch_all(routing, scanner, window);
    routed->length = (uint32_t)tokens_stop(window) - routed->offset;
    if (!routed->is_planned && (form != NULL || routing->is_in_doubt)) {
        routed->is_planned = route_settle_doubt(routing, form);
    }
    settle_ties(routing);
}

Route route_text(const RouteContext *context, const char *text, Arena *arena) {
    Route route = {0};
    Token room[ROUTE_WINDOW_TOKENS];
    size_t offset = 0;
    while (text[offset] != '\0' && (route.statements.count == 0 || !arena_is_overdrawn(arena))) {
        Scanner scanner = {.text = text,
                           .offset = offset,
                           .is_for_postgres = true,
                           .has_backslash_strings = context->has_backslash_strings};
        Tokens window = {.list = {.items = room, .capacity = COUNT_OF(room)}};
        scanner_read(&scanner, &window);
        if (window.list.count > 0) {
            ARRAY_PUSH(arena, &route.statements, (Routed){.offset = room[0].offset});
            Routing routing = {.context = context,
                               .arena = arena,
                               .window = &window,
                               .routed = &route.statements.items[route.statements.count - 1]};
            route_statement(&routing, &scanner, &window);
        }
        offset = window.end.offset + window.end.length;
    }
    route.may_hold_secret = text[offset] != '\0' || redact_may_be_needed(text, offset);
    return route;
}
