#include "proxy/session/holdings.h"

#include <stdlib.h>

#include "base/arena_meter.h"

typedef struct HeldText {
    uintptr_t address;
    size_t bytes;
    size_t holder_count;
} HeldText;

typedef struct Holding {
    Holdings *holdings;
    size_t bytes;
    HeldText *text; /* or NULL */
} Holding;

static HeldText *hold_text(Holdings *holdings, KnownText *known) {
    uintptr_t address = (uintptr_t)known;
    HeldText *text = map_get(&holdings->texts, &address, sizeof address);
    if (text == NULL) {
        text = memory_alloc(sizeof *text);
        *text = (HeldText){.address = address, .bytes = known_text_bytes(known)};
        map_put(&holdings->texts, &address, sizeof address, text);
        holdings->bytes += text->bytes;
        known_text_mark_lasting(known);
    }
    text->holder_count++;
    return text;
}

static void release_holding(void *resource) {
    const Holding *holding = resource;
    Holdings *holdings = holding->holdings;
    HeldText *text = holding->text;
    holdings->bytes -= holding->bytes;
    if (text != NULL && --text->holder_count == 0) {
        holdings->bytes -= text->bytes;
        map_remove(&holdings->texts, &text->address, sizeof text->address);
        free(text);
    }
    if (holdings->texts.count == 0) {
        map_free(&holdings->texts);
    }
}

void holdings_add(Holdings *holdings, Budget *budget, Arena *holder, size_t bytes, KnownText *known) {
    arena_meter(holder, budget);
    arena_mark_lasting(holder);
    Holding *holding = NEW(holder, Holding);
    *holding = (Holding){holdings, bytes, known != NULL ? hold_text(holdings, known) : NULL};
    holdings->bytes += bytes;
    arena_add_cleanup(holder, release_holding, holding);
}

static MUST_USE bool admit(const char *things, size_t count, size_t limit, size_t bytes, Budget *budget,
                           Error *error) {
    if (count >= limit) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "a session can have at most %zu %s", limit, things);
    }
    if (bytes >= HOLDINGS_LIMIT_BYTES) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
             "a session's prepared statements and cursors can take at most %zu MB",
             HOLDINGS_LIMIT_BYTES / MEBIBYTE);
    }
    return budget_admit_keeping(budget, bytes, error);
}

bool holdings_admit_statement(size_t count, size_t bytes, Budget *budget, Error *error) {
    return admit("prepared statements", count, PREPARED_STATEMENT_LIMIT, bytes, budget, error);
}

bool holdings_admit_portal(size_t count, size_t bytes, Budget *budget, Error *error) {
    return admit("open cursors and portals", count, PORTAL_LIMIT, bytes, budget, error);
}
