#include "planner/cache/plan_cache.h"

#include <ctype.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>
#include <xxhash.h>

#include "base/arena_meter.h"
#include "base/map.h"
#include "planner/cache/bound_query.h"
#include "planner/cache/clearing.h"
#include "planner/parse/fingerprint.h"
#include "planner/parse/parse.h"
#include "planner/parse/redact.h"

enum {
    LIMIT_BYTES = 64 * MEBIBYTE,
    SHARE_OF_MEMORY = 16,
    TEXT_LIMIT_BYTES = MEBIBYTE,
    BOUND_PER_TEXT = 8,
    SIGHTING_COUNT = 4096,
};

struct KnownText {
    Arena *arena; /* holds the struct itself */
    PlanCache *cache;
    const char *text;
    StatementList statements;
    uint64_t shape; /* of the first statement */
    bool has_secrets;
    atomic_size_t references; /* one per holder, and one while the cache lists it */

    /* Under the cache's lock. */
    BoundQuery *bound[BOUND_PER_TEXT]; /* newest first, up to a NULL */
    bool is_listed;
    size_t listed_bytes;
    TAILQ_ENTRY(KnownText) link;
};

struct PlanCache {
    Budget *budget;
    pthread_mutex_t lock;
    Map *by_text;
    TAILQ_HEAD(, KnownText) by_use; /* least recent first */
    size_t used_bytes;
    /* Hashes of recent texts. One is kept when it is seen again, so that those with ever new literals push
     * nothing out. */
    uint64_t sightings[SIGHTING_COUNT];
};

static void release_text(void *resource) {
    KnownText *known = resource;
    if (atomic_fetch_sub(&known->references, 1) == 1) {
        for (size_t at = 0; at < BOUND_PER_TEXT; at++) {
            bound_query_release(known->bound[at]);
        }
        arena_destroy(known->arena);
    }
}

void known_text_hold(KnownText *known, Arena *holder) {
    atomic_fetch_add(&known->references, 1);
    arena_add_cleanup(holder, release_text, known);
}

StatementList known_text_statements(const KnownText *known) {
    return known->statements;
}

const char *known_text_string(const KnownText *known) {
    return known->text;
}

size_t known_text_bytes(const KnownText *known) {
    return arena_bytes(known->arena);
}

void known_text_mark_lasting(KnownText *known) {
    arena_mark_lasting(known->arena);
}

static const Statement *find_outermost(const KnownText *known, const Statement *statement) {
    for (size_t at = 0; statement->length == 0 && at < known->statements.count; at++) {
        const Statement *outer = known->statements.items[at];
        if ((outer->kind == STATEMENT_PREPARE && outer->prepare.statement == statement) ||
            (outer->kind == STATEMENT_DECLARE && outer->declare.query == statement)) {
            return outer;
        }
    }
    return statement;
}

const char *known_text_redact(const KnownText *known, const Statement *statement, TextExtent extent,
                              Arena *arena, size_t *length) {
    statement = find_outermost(known, statement);
    const char *text = known->text + statement->offset;
    *length = statement->length;
    if (extent == TEXT_WITH_COMMENTS) {
        text -= statement->leading_bytes;
        *length += statement->leading_bytes + statement->trailing_bytes;
    }
    if (known->has_secrets) {
        text = redact_text(arena_copy_text(arena, text, *length), arena);
        *length = strlen(text);
    }
    return text;
}

uint64_t known_text_shape(const KnownText *known, const Statement *statement) {
    statement = find_outermost(known, statement);
    return statement == known->statements.items[0] ? known->shape
                                                   : fingerprint_text(known->text + statement->offset);
}

/* The list. These run under the lock. */

static void shrink(PlanCache *cache, size_t bytes) {
    while (cache->used_bytes > bytes) {
        KnownText *oldest = TAILQ_FIRST(&cache->by_use);
        map_remove(cache->by_text, oldest->text, strlen(oldest->text));
        TAILQ_REMOVE(&cache->by_use, oldest, link);
        cache->used_bytes -= oldest->listed_bytes;
        oldest->is_listed = false;
        release_text(oldest);
    }
}

static void recount(KnownText *known) {
    PlanCache *cache = known->cache;
    cache->used_bytes -= known->listed_bytes;
    known->listed_bytes = arena_bytes(known->arena) + strlen(known->text);
    for (size_t at = 0; at < BOUND_PER_TEXT && known->bound[at] != NULL; at++) {
        known->listed_bytes += bound_query_bytes(known->bound[at]);
    }
    cache->used_bytes += known->listed_bytes;
    shrink(cache, LESSER(budget_limit_bytes(cache->budget) / SHARE_OF_MEMORY, (size_t)LIMIT_BYTES));
}

static void destroy_cache(void *resource) {
    PlanCache *cache = resource;
    shrink(cache, 0);
    pthread_mutex_destroy(&cache->lock);
}

PlanCache *plan_cache_create(Budget *budget, Arena *owner) {
    PlanCache *cache = NEW(owner, PlanCache);
    cache->budget = budget;
    pthread_mutex_init(&cache->lock, NULL);
    cache->by_text = map_create(owner);
    TAILQ_INIT(&cache->by_use);
    arena_add_cleanup(owner, destroy_cache, cache);
    return cache;
}

void plan_cache_clear(PlanCache *cache) {
    pthread_mutex_lock(&cache->lock);
    shrink(cache, 0);
    pthread_mutex_unlock(&cache->lock);
}

/* Parsing. */

static KnownText *find_text(PlanCache *cache, const char *text, size_t length, Arena *holder) {
    pthread_mutex_lock(&cache->lock);
    KnownText *known = map_get(cache->by_text, text, length);
    if (known != NULL) {
        known_text_hold(known, holder);
        TAILQ_REMOVE(&cache->by_use, known, link);
        TAILQ_INSERT_TAIL(&cache->by_use, known, link);
    }
    pthread_mutex_unlock(&cache->lock);
    return known;
}

/* Without a string, a comment or a path in backticks, a query has no place for a secret. */
static bool is_bare_query(const KnownText *known) {
    TRY(known->statements.count == 1 && known->statements.items[0]->kind == STATEMENT_QUERY);
    for (const char *at = known->text; (at = strpbrk(at, "'`$-/")) != NULL; at++) {
        TRY(*at == '$' ? isdigit((unsigned char)at[1])
                       : *at != '\'' && *at != '`' && at[1] != '-' && at[1] != '*');
    }
    return true;
}

/* Commands are seldom repeated. */
static bool is_worth_keeping(const KnownText *known) {
    FOR_EACH (statement, known->statements) {
        TRY(statement->kind != STATEMENT_COMMAND && statement->kind != STATEMENT_REFUSED);
    }
    return arena_bytes(known->arena) <= TEXT_LIMIT_BYTES && !known->has_secrets;
}

static void offer_text(PlanCache *cache, KnownText *known, size_t length) {
    uint64_t hash = XXH3_64bits(known->text, length);
    pthread_mutex_lock(&cache->lock);
    uint64_t *sighting = &cache->sightings[hash % SIGHTING_COUNT];
    if (*sighting == hash && map_get(cache->by_text, known->text, length) == NULL) {
        atomic_fetch_add(&known->references, 1);
        map_put(cache->by_text, known->text, length, known);
        TAILQ_INSERT_TAIL(&cache->by_use, known, link);
        known->is_listed = true;
        arena_mark_lasting(known->arena);
        recount(known);
    }
    *sighting = hash;
    pthread_mutex_unlock(&cache->lock);
}

KnownText *plan_cache_parse(PlanCache *cache, const char *text, Arena *holder, Error *error) {
    size_t length = strlen(text);
    KnownText *known = find_text(cache, text, length, holder);
    if (known != NULL) {
        return known;
    }
    TRY(parse_check_length(length, error));
    Arena *arena = arena_create();
    arena_meter(arena, cache->budget);
    known = NEW(arena, KnownText);
    *known = (KnownText){.arena = arena, .cache = cache};
    known_text_hold(known, holder);
    TRY(arena_check_room(arena, length, error));
    known->text = arena_copy_text(arena, text, length);
    TRY(parse_statements(text, arena, &known->statements, error));
    if (known->statements.count > 0) {
        known->shape = fingerprint_text(text + known->statements.items[0]->offset);
    }
    known->has_secrets = !is_bare_query(known) && redact_is_needed(text);
    if (is_worth_keeping(known)) {
        offer_text(cache, known, length);
    }
    return known;
}

/* Binding. */

static BoundQuery *find_bound(KnownText *known, const SyntaxQuery *syntax, const BindRequest *request,
                              Arena *holder) {
    BoundQuery *found = NULL;
    pthread_mutex_lock(&known->cache->lock);
    for (size_t at = 0; found == NULL && at < BOUND_PER_TEXT && known->bound[at] != NULL; at++) {
        found = bound_query_suits(known->bound[at], syntax, request) ? known->bound[at] : NULL;
    }
    if (found != NULL) {
        bound_query_hold(found, holder);
    }
    pthread_mutex_unlock(&known->cache->lock);
    return found;
}

/* In place of `outdated`, if that is there, or else of the oldest. */
static void keep_bound(KnownText *known, BoundQuery *bound, const BoundQuery *outdated) {
    pthread_mutex_lock(&known->cache->lock);
    size_t place = 0;
    while (place + 1 < BOUND_PER_TEXT && known->bound[place] != outdated && known->bound[place] != NULL) {
        place++;
    }
    BoundQuery *replaced = known->bound[place];
    memmove(known->bound + 1, known->bound, place * sizeof(BoundQuery *));
    known->bound[0] = bound_query_retain(bound);
    if (known->is_listed) {
        recount(known);
    }
    pthread_mutex_unlock(&known->cache->lock);
    bound_query_release(replaced);
}

Query *plan_cache_bind(KnownText *known, const SyntaxQuery *syntax, const BindRequest *request, Arena *arena,
                       Error *error) {
    Query *query = NULL;
    BoundQuery *found = find_bound(known, syntax, request, arena);
    TRY(found == NULL || bound_query_reuse(found, request, arena, &query, error));
    if (query == NULL) {
        BoundQuery *bound = NULL;
        TRY(query = bound_query_create(syntax, request, arena, &bound, error));
        if (bound != NULL) {
            keep_bound(known, bound, found);
        }
    }
    return query;
}
