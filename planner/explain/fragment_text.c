#include "planner/explain/fragment_text.h"

#include <inttypes.h>

#include "base/clock.h"
#include "connectors/connector.h"

typedef struct SourceTotal {
    const Table *first;
    FetchProfile profile;
} SourceTotal;
typedef ARRAY(SourceTotal) SourceTotalList;

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

static const char *delivery_text(KeyReport report, Arena *arena) {
    switch (report.delivery) {
    case KEYS_NOT_SENT:
        return "not sent";
    case KEYS_NONE_FOUND:
        return "none found";
    case KEYS_IN_LISTS:
        return arena_format(arena, "%zu key%s in %zu list%s", report.key_count, plural(report.key_count),
                            report.piece_count, plural(report.piece_count));
    case KEYS_IN_BITMAP:
        return arena_format(arena, "%zu keys in a bitmap", report.key_count);
    case KEYS_IN_RANGES:
        return arena_format(arena, "%zu range%s", report.piece_count, plural(report.piece_count));
    }
    UNREACHABLE();
}

static const char *profile_text(FetchProfile profile, ExplainStyle style, Arena *arena) {
    const char *counts = arena_format(arena, "queries=%zu rows=%" PRIu64 " bytes=%" PRIu64,
                                      profile.query_count, profile.rows, profile.bytes);
    double waiting = (double)profile.waiting_nanoseconds / NANOSECONDS_PER_MILLISECOND;
    return style.has_times ? arena_format(arena, "%s waiting=%.3f ms", counts, waiting) : counts;
}

StringList fragment_text_of_scan(const Table *table, const Labels *labels, bool has_run, ExplainStyle style,
                                 Arena *arena) {
    StringList lines = {0};
    const FragmentScan *fragment = fragment_scan_of(table);
    if (fragment == NULL) {
        return lines;
    }
    KeyReportList reports = fragment_scan_keys(fragment);
    FOR_EACH (report, reports) {
        if (report.is_awaited || report.delivery != KEYS_NOT_SENT) {
            const char *outcome = has_run ? arena_format(arena, " (%s)", delivery_text(report, arena)) : "";
            ARRAY_PUSH(arena, &lines,
                       arena_format(arena, "Remote Keys: %s%s", labels->columns[report.column], outcome));
        }
    }
    FetchProfile profile = fragment_scan_profile(fragment);
    if (has_run || profile.query_count > 0) {
        ARRAY_PUSH(arena, &lines, arena_format(arena, "Fetched: %s", profile_text(profile, style, arena)));
    }
    return lines;
}

static FetchProfile *find_total(SourceTotalList *totals, const Table *table, Arena *arena) {
    size_t index = 0;
    while (index < totals->count && totals->items[index].first->remote != table->remote) {
        index++;
    }
    if (index == totals->count) {
        ARRAY_PUSH(arena, totals, (SourceTotal){.first = table});
    }
    return &totals->items[index].profile;
}

static void add_totals(SourceTotalList *totals, const Plan *plan, Arena *arena) {
    const FragmentScan *fragment = plan->kind == PLAN_SCAN ? fragment_scan_of(plan->scan.table) : NULL;
    if (fragment != NULL) {
        FetchProfile profile = fragment_scan_profile(fragment);
        FetchProfile *total = find_total(totals, plan->scan.table, arena);
        total->query_count += profile.query_count;
        total->rows += profile.rows;
        total->bytes += profile.bytes;
        total->waiting_nanoseconds += profile.waiting_nanoseconds;
    }
    FOR_EACH (input, plan->inputs) {
        add_totals(totals, input, arena);
    }
}

StringList fragment_text_of_sources(const Query *query, ExplainStyle style, Arena *arena) {
    SourceTotalList totals = {0};
    add_totals(&totals, query->root, arena);
    FOR_EACH (shared, query->shared) {
        add_totals(&totals, shared->plan, arena);
    }
    StringList lines = {0};
    FOR_EACH (total, totals) {
        ARRAY_PUSH(arena, &lines,
                   arena_format(arena, "Source %s: %s", total.first->remote_name,
                                profile_text(total.profile, style, arena)));
    }
    return lines;
}
