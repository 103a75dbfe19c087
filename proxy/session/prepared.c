#include "proxy/session/prepared.h"

static bool prepared_parse(Prepared *prepared, PlanCache *plans, Error *error) {
    TRY(prepared->known = plan_cache_parse(plans, prepared->text, prepared->arena, error));
    StatementList statements = known_text_statements(prepared->known);
    if (statements.count > 1) {
        FAIL(error, SQLSTATE_SYNTAX_ERROR, "cannot insert multiple commands into a prepared statement");
    }
    prepared->statement = statements.count == 0 ? NULL : statements.items[0];
    return true;
}

static Prepared *prepared_allocate(const char *text, TypeIdList declared) {
    Arena *arena = arena_create();
    Prepared *prepared = NEW(arena, Prepared);
    *prepared = (Prepared){.arena = arena, .holder_count = 1, .text = arena_copy_string(arena, text)};
    ARRAY_EXTEND(arena, &prepared->parameters, declared);
    return prepared;
}

Prepared *prepared_create(PlanCache *plans, const char *text, TypeIdList declared, Error *error) {
    Prepared *prepared = prepared_allocate(text, declared);
    if (!prepared_parse(prepared, plans, error)) {
        prepared_release(prepared);
        return NULL;
    }
    return prepared;
}

Prepared *prepared_adopt(const Statement *statement, KnownText *known, const char *text,
                         TypeIdList declared) {
    Prepared *prepared = prepared_allocate(text, declared);
    known_text_hold(known, prepared->arena);
    prepared->known = known;
    prepared->statement = statement;
    prepared->is_from_sql = true;
    return prepared;
}

void prepared_release(Prepared *prepared) {
    if (--prepared->holder_count == 0) {
        arena_destroy(prepared->arena);
    }
}

static void prepared_let_go(void *prepared) {
    prepared_release(prepared);
}

void prepared_hold(Prepared *prepared, Arena *holder) {
    prepared->holder_count++;
    arena_add_cleanup(holder, prepared_let_go, prepared);
}
