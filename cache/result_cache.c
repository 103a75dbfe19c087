#include <link.h>

#include "base/clock.h"
#include "base/thread_sparing.h"
#include "cache/result_state.h"

#define NO_PARTY UINT64_MAX /* of a result that is in memory only until it has been saved */
#define MOST_MEMORY_BYTES GIBIBYTE
#define MOST_RESULT_BYTES (16 * MEBIBYTE)
#define SAVING_DELAY_NANOSECONDS (100 * NANOSECONDS_PER_MILLISECOND)
#define SWEEP_NANOSECONDS (60 * NANOSECONDS_PER_SECOND)

enum {
    SHARE_OF_MEMORY = 16,
    LEAST_RESULT_COUNT = 4, /* that fit at once */
    MOST_RESULT_COUNT = 1 << 16,
    /* So many cheap results may be saved in a row, and after that one a second. */
    CHEAP_SAVING_ALLOWANCE = 1024,
};

int64_t result_clock_seconds(void) {
    return clock_unix_microseconds() / 1000000;
}

/* Memory. These run under the lock. */

static void cancel_saving(ResultCache *cache, Result *result) {
    if (result->is_unsaved) {
        TAILQ_REMOVE(&cache->unsaved, result, unsaved);
        result->is_unsaved = false;
    }
}

static void drop(ResultCache *cache, Result *result) {
    map_remove(cache->by_key, &result->label.key, sizeof(Digest));
    TAILQ_REMOVE(&cache->by_use, result, by_use);
    cancel_saving(cache, result);
    cache->used_bytes -= result_bytes(result);
    result_release(result);
}

static void put(ResultCache *cache, Result *result) {
    Result *namesake = map_get(cache->by_key, &result->label.key, sizeof(Digest));
    if (namesake != NULL) {
        drop(cache, namesake);
    }
    cache->used_bytes += result_bytes(result);
    while (cache->by_key->count >= MOST_RESULT_COUNT ||
           (cache->by_key->count > 0 && cache->used_bytes > cache->memory_limit_bytes)) {
        drop(cache, TAILQ_FIRST(&cache->by_use));
    }
    map_put(cache->by_key, &result->label.key, sizeof(Digest), result_retain(result));
    TAILQ_INSERT_TAIL(&cache->by_use, result, by_use);
}

static bool has_expired(const Result *result) {
    return result_sieve_takes((ResultSieve){.now = result_clock_seconds()}, &result->label);
}

Result *result_cache_get(ResultCache *cache, const Digest *key, uint64_t party) {
    Result *result = map_get(cache->by_key, key, sizeof *key);
    TRY(result != NULL && !has_expired(result));
    TAILQ_REMOVE(&cache->by_use, result, by_use);
    TAILQ_INSERT_TAIL(&cache->by_use, result, by_use);
    cache->figures.hits++;
    result->party = party;
    return result_retain(result);
}

/* The allowance is the seconds since `allowance_since`. */
static bool spend_allowance(ResultCache *cache, int64_t now) {
    cache->allowance_since = LESSER(GREATER(cache->allowance_since, now - CHEAP_SAVING_ALLOWANCE), now);
    TRY(cache->allowance_since < now);
    cache->allowance_since++;
    return true;
}

static void order_saving(ResultCache *cache, Result *result) {
    result->is_unsaved = true;
    TAILQ_INSERT_TAIL(&cache->unsaved, result, unsaved);
    if (cache->is_keeper_idle) {
        cache->is_keeper_idle = false;
        pthread_cond_signal(&cache->has_work);
    }
}

void result_cache_keep(ResultCache *cache, Result *result, bool is_cheap) {
    put(cache, result);
    if (cache->disk_limit_bytes > 0) {
        result->is_deferred = is_cheap && !spend_allowance(cache, result->label.made_at);
        if (!result->is_deferred) {
            order_saving(cache, result);
        }
    }
}

static void save_latest_deferred(ResultCache *cache) {
    Result *result = TAILQ_LAST(&cache->by_use, ResultList);
    for (int count = 0; result != NULL && count < CHEAP_SAVING_ALLOWANCE; count++) {
        if (result->is_deferred) {
            order_saving(cache, result);
        }
        result = TAILQ_PREV(result, ResultList, by_use);
    }
}

/* Finding and removing. */

static Result *load(ResultCache *cache, const Digest *key, uint64_t party) {
    Result *result = result_folder_read(cache->folder, key, cache->budget);
    if (result == NULL || has_expired(result)) {
        result_release(result);
        return NULL;
    }
    result->party = party;
    pthread_mutex_lock(&cache->lock);
    put(cache, result);
    cache->figures.hits++;
    pthread_mutex_unlock(&cache->lock);
    return result;
}

Result *result_cache_find(ResultCache *cache, const Digest *key, uint64_t party, bool *is_being_made) {
    pthread_mutex_lock(&cache->lock);
    Result *result = result_cache_get(cache, key, party);
    *is_being_made = result == NULL && fillings_find_leader(cache, key, party) != NULL;
    pthread_mutex_unlock(&cache->lock);
    return result != NULL ? result : load(cache, key, party);
}

static bool is_among(uint64_t party, PartyList parties) {
    FOR_EACH (other, parties) {
        if (other == party) {
            return true;
        }
    }
    return false;
}

void result_cache_keep_for(ResultCache *cache, PartyList parties) {
    pthread_mutex_lock(&cache->lock);
    for (Result *result = TAILQ_FIRST(&cache->by_use), *next; result != NULL; result = next) {
        next = TAILQ_NEXT(result, by_use);
        if (is_among(result->party, parties)) {
            continue;
        }
        if (result->is_unsaved) {
            result->party = NO_PARTY;
        } else {
            drop(cache, result);
        }
    }
    pthread_mutex_unlock(&cache->lock);
}

static void remove_results(ResultCache *cache, ResultSieve sieve) {
    sieve.now = result_clock_seconds();
    pthread_mutex_lock(&cache->saving);
    pthread_mutex_lock(&cache->lock);
    for (Result *result = TAILQ_FIRST(&cache->by_use), *next; result != NULL; result = next) {
        next = TAILQ_NEXT(result, by_use);
        if (result_sieve_takes(sieve, &result->label)) {
            drop(cache, result);
        }
    }
    fillings_spoil(cache, sieve);
    pthread_mutex_unlock(&cache->lock);
    result_folder_remove(cache->folder, sieve);
    pthread_mutex_unlock(&cache->saving);
}

void result_cache_clear(ResultCache *cache) {
    remove_results(cache, (ResultSieve){.has_tables = true});
}

void result_cache_forget(ResultCache *cache, const char *location) {
    remove_results(cache, (ResultSieve){.has_tables = true, .tables = table_marks_of(location)});
}

static size_t count_reclaimable(Reclaimer *reclaimer) {
    return budget_used_bytes(CONTAINER_OF(reclaimer, ResultCache, reclaimer)->budget);
}

static bool reclaim(Reclaimer *reclaimer) {
    ResultCache *cache = CONTAINER_OF(reclaimer, ResultCache, reclaimer);
    pthread_mutex_lock(&cache->lock);
    Result *oldest = TAILQ_FIRST(&cache->by_use);
    if (oldest != NULL) {
        drop(cache, oldest);
    }
    pthread_mutex_unlock(&cache->lock);
    return oldest != NULL;
}

/* The keeper. */

static bool save_next(ResultCache *cache) {
    pthread_mutex_lock(&cache->saving);
    pthread_mutex_lock(&cache->lock);
    Result *result = TAILQ_FIRST(&cache->unsaved);
    if (result != NULL) {
        cancel_saving(cache, result_retain(result));
        if (result->party == NO_PARTY) {
            drop(cache, result);
        }
    }
    pthread_mutex_unlock(&cache->lock);
    if (result != NULL) {
        result_folder_save(cache->folder, result);
        result_release(result);
    }
    pthread_mutex_unlock(&cache->saving);
    return result != NULL;
}

/* It lingers once it has been woken, so that few queries pay for waking it. False if the cache is closing. */
static bool await_work(ResultCache *cache, int64_t deadline) {
    pthread_mutex_lock(&cache->lock);
    if (!cache->is_closing && TAILQ_EMPTY(&cache->unsaved)) {
        cache->is_keeper_idle = true;
        clock_wait_until(&cache->has_work, &cache->lock, deadline);
        cache->is_keeper_idle = false;
    }
    if (!cache->is_closing) {
        clock_wait_until(&cache->has_work, &cache->lock, clock_nanoseconds() + SAVING_DELAY_NANOSECONDS);
    }
    bool is_open = !cache->is_closing;
    pthread_mutex_unlock(&cache->lock);
    return is_open;
}

static void keep_folder(void *argument) {
    ResultCache *cache = argument;
    int64_t next_sweep = clock_nanoseconds();
    for (bool is_open = true; is_open;) {
        is_open = await_work(cache, next_sweep);
        do {
            if (clock_nanoseconds() >= next_sweep) {
                remove_results(cache, (ResultSieve){0});
                next_sweep = clock_nanoseconds() + SWEEP_NANOSECONDS;
            }
        } while (save_next(cache));
    }
}

/* Opening. */

typedef struct BuildSurvey {
    Digester digester;
    size_t object_count;
    bool knows_program;
} BuildSurvey;

/* The linker leaves a hash of each object in a note. The first object is the program. */
static int add_build_ids(struct dl_phdr_info *object, size_t size, void *context) {
    BuildSurvey *survey = context;
    for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum;
         segment++) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        const char *notes = (const char *)(object->dlpi_addr + segment->p_vaddr);
        for (size_t at = 0; segment->p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
            const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(notes + at);
            size_t alignment = GREATER(segment->p_align, 4);
            size_t start = round_up(at + sizeof *note + note->n_namesz, alignment);
            if (note->n_type == NT_GNU_BUILD_ID) {
                digester_add_bytes(&survey->digester, notes + start, note->n_descsz);
                survey->knows_program |= survey->object_count == 0;
            }
            at = round_up(start + note->n_descsz, alignment);
        }
    }
    survey->object_count++;
    return 0;
}

static bool identify_build(Digest *build) {
    BuildSurvey survey = {0};
    digester_start(&survey.digester);
    dl_iterate_phdr(add_build_ids, &survey);
    *build = digester_finish(&survey.digester);
    return survey.knows_program;
}

static void close_cache(void *resource) {
    ResultCache *cache = resource;
    pthread_mutex_lock(&cache->lock);
    cache->is_closing = true;
    save_latest_deferred(cache);
    pthread_cond_signal(&cache->has_work);
    pthread_mutex_unlock(&cache->lock);
    pthread_join(cache->keeper, NULL);
    while (reclaim(&cache->reclaimer)) {
    }
}

ResultCache *result_cache_open(const char *parent, size_t limit_bytes, Budget *budget, Arena *owner,
                               Error *error) {
    size_t share = LESSER(budget_limit_bytes(budget) / SHARE_OF_MEMORY, MOST_MEMORY_BYTES);
    size_t memory_bytes = LESSER(share, limit_bytes);
    ResultCache *cache = NEW(owner, ResultCache);
    *cache = (ResultCache){.memory_limit_bytes = memory_bytes,
                           .result_limit_bytes = LESSER(memory_bytes / LEAST_RESULT_COUNT, MOST_RESULT_BYTES),
                           .reclaimer = {.count = count_reclaimable, .reclaim = reclaim},
                           .habits = limit_bytes == 0 ? NULL : NEW(owner, ResultHabits),
                           .saving = PTHREAD_MUTEX_INITIALIZER,
                           .lock = BRIEF_MUTEX,
                           .by_key = map_create(owner),
                           .has_work = PTHREAD_COND_INITIALIZER,
                           .leaders = map_create(owner)};
    TAILQ_INIT(&cache->by_use);
    TAILQ_INIT(&cache->unsaved);
    cache->budget = budget_create_reclaimable(budget, &cache->reclaimer, owner);
    cache->disk_limit_bytes = identify_build(&cache->build) ? limit_bytes : 0;
    cache->folder = result_folder_open(arena_format(owner, "%s/" RESULT_CACHE_FOLDER, parent),
                                       cache->disk_limit_bytes, owner);
    if (cache->disk_limit_bytes == 0) {
        result_cache_clear(cache);
    }
    if (limit_bytes > 0) {
        TRY(thread_start_light(&cache->keeper, "results", keep_folder, cache, error));
        arena_add_cleanup(owner, close_cache, cache);
    }
    return cache;
}

bool result_cache_is_on(const ResultCache *cache) {
    return cache->memory_limit_bytes > 0;
}

ResultHabits *result_cache_habits(ResultCache *cache) {
    return cache->habits;
}

void result_cache_start_key(const ResultCache *cache, Digester *digester) {
    digester_start(digester);
    digester_add_bytes(digester, &cache->build, sizeof cache->build);
}

ResultCacheFigures result_cache_figures(ResultCache *cache) {
    pthread_mutex_lock(&cache->lock);
    ResultCacheFigures figures = cache->figures;
    figures.entries = cache->by_key->count;
    figures.memory_bytes = cache->used_bytes;
    pthread_mutex_unlock(&cache->lock);
    figures.memory_limit_bytes = cache->memory_limit_bytes;
    figures.disk_limit_bytes = cache->disk_limit_bytes;
    result_folder_measure(cache->folder, &figures.disk_entries, &figures.disk_bytes);
    return figures;
}
