#include "proxy/history/sums.h"

#include <xxhash.h>

#include "base/clock_pair.h"
#include "base/map.h"
#include "base/random.h"
#include "base/utf8.h"
#include "engine/types/calendar.h"
#include "planner/parse/redact.h"
#include "proxy/history/message.h"
#include "proxy/history/query_history.h"
#include "proxy/history/tags.h"

enum {
    LIMIT_BYTES = 4 * MEBIBYTE, /* of sums that have yet to be recorded */
};

#define INTERVAL_NANOSECONDS (5 * NANOSECONDS_PER_SECOND)
#define SLOW_NANOSECONDS (100 * NANOSECONDS_PER_MILLISECOND)

typedef struct Sum {
    PassedStatement total; /* with the text of the first, and the end of the last */
    int64_t start;         /* by clock_nanoseconds */
    int64_t count;
    Sender sender; /* without an id once a second session has added to it */
} Sum;

struct Sums {
    QueryHistory *history;
    uint64_t entropy;
    Arena *arena; /* of the sums at hand */
    Map by_key;
    ARRAY(Sum *) sums;
    int64_t deadline; /* by clock_nanoseconds, for recording them */
    bool has_grown;   /* since the last tick */
};

void sender_follow(Sender *sender, const Settings *settings) {
    static const SettingId shared[] = {SETTING_SESSION_AUTHORIZATION, SETTING_ROLE, SETTING_CATALOG,
                                       SETTING_APPLICATION_NAME, SETTING_QUERY_TAGS};
    settings_copy(sender->settings, settings);
    sender->digest = (uint64_t)settings_get(settings, SETTING_SESSION_AUTHORIZATION)->number;
    for (size_t at = 0; at < COUNT_OF(shared); at++) {
        const char *text = settings_get(settings, shared[at])->text;
        sender->digest = XXH3_64bits_withSeed(text, strlen(text), sender->digest);
    }
}

/* Recording. */

static JournalField make_fit(JournalField text, Arena *arena) {
    if (text.bytes == NULL) {
        return text;
    }
    size_t length = utf8_clip(text.bytes, text.length, HISTORY_TEXT_LIMIT_BYTES);
    return journal_text(redact_raw_text(text.bytes, length, arena));
}

static int64_t find_start(const PassedStatement *statement) {
    return statement->end - statement->execution - statement->queueing;
}

/* The total's text has been made fit. */
static void record(Sums *sums, const Sum *sum, Outcome outcome, HistoryEnding ending, Arena *scratch) {
    const PassedStatement *total = &sum->total;
    ClockPair clocks = clock_read_pair();
    int64_t now = clocks.unix_microseconds + UNIX_EPOCH_TIMESTAMP;
    sums->entropy += STATEMENT_ID_STRIDE;
    Account account = {
        .shape = total->shape,
        .start = now - (clocks.nanoseconds - sum->start) / 1000,
        .tags = tags_of_settings(sum->sender.settings, scratch),
        .outcome = outcome,
        .durations = {.queueing = total->queueing, .execution = total->execution},
        .figures = {.produced_rows = total->produced_rows, .written_rows = total->written_rows},
    };
    account.id = statement_id_make(account.start, sums->entropy);
    HistoryEntry entry = history_entry_begin(&account, sum->sender.settings);
    entry.session_id = sum->sender.session_id;
    entry.action = total->action;
    entry.text = total->text;
    ending.passed_count = sum->count;
    ending.end = now - (clocks.nanoseconds - total->end) / 1000;
    query_history_record(sums->history, &entry, &ending, scratch);
}

static void record_alone(Sums *sums, const PassedStatement *statement, Outcome outcome, HistoryEnding ending,
                         Arena *scratch) {
    Sum sum = {.total = *statement, .start = find_start(statement), .count = 1, .sender = *statement->sender};
    sum.total.text = make_fit(statement->text, scratch);
    record(sums, &sum, outcome, ending, scratch);
}

static void flush(void *resource) {
    Sums *sums = resource;
    FOR_EACH (sum, sums->sums) {
        record(sums, sum, OUTCOME_FINISHED, (HistoryEnding){0}, sums->arena);
    }
    map_free(&sums->by_key);
    *sums = (Sums){.history = sums->history, .entropy = sums->entropy, .arena = sums->arena};
    arena_reset(sums->arena);
}

Sums *sums_create(QueryHistory *history, Arena *owner) {
    Sums *sums = NEW(owner, Sums);
    *sums = (Sums){.history = history, .arena = arena_create_child(owner)};
    random_fill(&sums->entropy, sizeof sums->entropy);
    arena_add_cleanup(owner, flush, sums);
    return sums;
}

void sums_tick(Sums *sums) {
    bool is_due = sums->sums.count > 0 && (!sums->has_grown || clock_nanoseconds() >= sums->deadline);
    sums->has_grown = false;
    if (is_due) {
        flush(sums);
    }
}

/* Adding. */

static Sum *begin_sum(Sums *sums, const PassedStatement *statement) {
    if (arena_bytes(sums->arena) > LIMIT_BYTES) {
        flush(sums);
    }
    Sum *sum = NEW(sums->arena, Sum);
    sum->total = (PassedStatement){.shape = statement->shape,
                                   .action = arena_copy_string(sums->arena, statement->action),
                                   .text = make_fit(statement->text, sums->arena)};
    sum->start = find_start(statement);
    sum->sender = (Sender){.settings = settings_create(sums->arena, statement->sender->settings),
                           .session_id = arena_copy_string(sums->arena, statement->sender->session_id)};
    if (sums->sums.count == 0) {
        sums->deadline = statement->end + INTERVAL_NANOSECONDS;
    }
    ARRAY_PUSH(sums->arena, &sums->sums, sum);
    return sum;
}

void sums_add(Sums *sums, const PassedStatement *statement) {
    if (UNLIKELY(statement->execution >= SLOW_NANOSECONDS)) {
        Arena *scratch = arena_create();
        record_alone(sums, statement, OUTCOME_FINISHED, (HistoryEnding){0}, scratch);
        arena_destroy(scratch);
        return;
    }
    const uint64_t key[] = {statement->sender->digest, statement->shape};
    Sum *sum = map_get(&sums->by_key, key, sizeof key);
    if (sum == NULL) {
        sum = begin_sum(sums, statement);
        map_put(&sums->by_key, key, sizeof key, sum);
    } else if (sum->sender.session_id != NULL &&
               strcmp(sum->sender.session_id, statement->sender->session_id) != 0) {
        sum->sender.session_id = NULL;
    }
    sum->count++;
    sum->total.queueing += statement->queueing;
    sum->total.execution += statement->execution;
    sum->total.end = statement->end;
    sum->total.produced_rows += statement->produced_rows;
    sum->total.written_rows += statement->written_rows;
    sums->has_grown = true;
}

void sums_add_failure(Sums *sums, const PassedStatement *statement, const char *script,
                      const Error *failure) {
    Arena *scratch = arena_create();
    const char *cut = message_without_lookup(failure, script, strlen(script), scratch);
    const char *message =
        cut != NULL ? cut : message_without_values(failure, redact_is_needed(script), scratch);
    HistoryEnding ending = {.sqlstate =
                                redact_raw_text(failure->sqlstate, strlen(failure->sqlstate), scratch),
                            .message = redact_raw_text(message, strlen(message), scratch)};
    record_alone(sums, statement, outcome_of_failure(failure), ending, scratch);
    arena_destroy(scratch);
}
