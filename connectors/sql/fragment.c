/* The table that stands for a fragment in the plan, and the queries that an execution makes of it: the
 * fragment as it was planned, or restricted by the keys of joins, in batches of those or in slices. */
#include <math.h>

#include "connectors/sql/key_choice.h"
#include "connectors/sql/stream.h"
#include "connectors/sql/writer.h"
#include "engine/plan/remote_cost.h"

enum {
    SLICE_LIMIT = 16
};
/* Work that is worth a link of its own, and the least for a slice. */
static const double HEAVY_NANOSECONDS = 10e6;
static const double SLICE_NANOSECONDS = 20e6;

struct FragmentScan {
    Table table;
    const Query *query;
    const Plan *plan;
    ColumnList outputs;
    FragmentCost cost;
    bool is_ordered;
    bool keeps_order;
    bool is_held; /* until it is opened, as when it awaits keys */
    bool ignores_costs;
    KeyReportList keys;
    FetchStream *stream;
};

/* The queries that are to replace the planned one. */
typedef struct Rewrite {
    Arena *arena;
    ScanConditionList common; /* in each of them */
    KeyChoice leading;        /* has their batches, if there are any */
    double share;             /* of the rows, that all the keys keep */
    size_t key_count;
} Rewrite;

const ForeignTable *fragment_first_table(const Plan *fragment) {
    return CONTAINER_OF(fragment_first_scan(fragment)->scan.table, const ForeignTable, table);
}

/* `keys` may be a choice to send none. */
static bool is_heavy(FragmentCost cost, const KeyChoice *keys) {
    double work = keys->batches.count > 0 ? keys->saving.remaining : cost.reading + cost.sending;
    return cost.is_guess || work > HEAVY_NANOSECONDS;
}

static bool is_plain_scan(const Plan *plan) {
    while (plan->kind == PLAN_PROJECT || plan->kind == PLAN_FILTER) {
        plan = plan->inputs.items[0];
    }
    return plan->kind == PLAN_SCAN;
}

/* Whether each run of it gives the same rows. A limit or a window may break ties in another way. */
static bool is_repeatable(const Plan *plan) {
    bool is_so = plan->kind != PLAN_LIMIT && plan->kind != PLAN_WINDOW && plan->kind != PLAN_SHARED;
    FOR_EACH (input, plan->inputs) {
        is_so = is_so && is_repeatable(input);
    }
    return is_so;
}

static MUST_USE bool add_query(const FragmentScan *scan, const Plan *plan, const char *slice, Arena *arena,
                               StringList *queries) {
    WrittenQuery written = writer_write_fragment(scan->query, plan, scan->outputs, slice, arena);
    ARRAY_PUSH(arena, queries, written.fetch.sql);
    return written.refusal == NULL;
}

/* Slices pay where the source's time goes into sending rows, which its own parallel scans do not share. They
 * also read a whole table faster than those do, given as many processes. */
static size_t count_slices(const FragmentScan *scan, const Rewrite *rewrite) {
    double link_count = (double)fetch_stream_link_limit(scan->stream);
    if (scan->keeps_order || link_count == 1 || !is_plain_scan(scan->plan) ||
        rewrite->leading.saving.uses_index) {
        return 1;
    }
    const FragmentCost *cost = &scan->cost;
    double sending = cost->sending * rewrite->share;
    double count = 1;
    if (sending >= cost->reading / 2) {
        count = fmin(sending / SLICE_NANOSECONDS, rewrite->key_count > 0 ? link_count : SLICE_LIMIT);
    }
    if (!cost->uses_index && link_count >= cost->speed.scan_processes) {
        count = fmax(count, fmin((cost->reading + sending) / SLICE_NANOSECONDS, link_count));
    }
    return (size_t)fmax(fmin(count, (double)fragment_first_table(scan->plan)->definition->block_count), 1);
}

/* The first and the last are open-ended, since the table may have grown or shrunk. */
static MUST_USE bool add_slices(const FragmentScan *scan, const Plan *plan, size_t count, Arena *arena,
                                StringList *queries) {
    size_t blocks = fragment_first_table(plan)->definition->block_count;
    for (size_t index = 0; index < count; index++) {
        const char *from = arena_format(arena, "$.ctid >= '(%zu,0)'", blocks * index / count);
        const char *to = arena_format(arena, "$.ctid < '(%zu,0)'", blocks * (index + 1) / count);
        TRY(add_query(scan, plan, index + 1 == count ? from : arena_format(arena, "%s AND %s", from, to),
                      arena, queries));
    }
    return true;
}

/* Links share a snapshot but no locks, so VACUUM FULL or TRUNCATE can come between two queries for parts of
 * one table. NULL where there is no such danger, or no storage to ask about. */
static const char *write_storage_query(const FragmentScan *scan, size_t query_count, Arena *arena) {
    const Definition *definition = fragment_first_table(scan->plan)->definition;
    TRY(query_count > 1 && fetch_stream_link_limit(scan->stream) > 1 && definition->block_count > 0);
    const char *name = definition_quote_name(definition, arena);
    return arena_format(arena,
                        "SELECT pg_catalog.pg_relation_filenode(%s) WHERE NOT EXISTS (TABLE %s LIMIT 0)",
                        dialect_quote_string(definition->dialect, name, arena), name);
}

/* False if it is too late for that, or the queries cannot be written. */
static bool replace_query(FragmentScan *scan, const Rewrite *rewrite) {
    Arena *arena = rewrite->arena;
    const KeyChoice *leading = &rewrite->leading;
    StringList queries = {0};
    size_t slice_count = leading->batches.count > 1 ? 1 : count_slices(scan, rewrite);
    for (size_t index = 0; index < GREATER(leading->batches.count, 1); index++) {
        ScanConditionList conditions = {0};
        ARRAY_EXTEND(arena, &conditions, rewrite->common);
        if (leading->batches.count > 0) {
            ARRAY_EXTEND(arena, &conditions, leading->batches.items[index]);
        }
        const Plan *plan = fragment_restrict(scan->plan, conditions, arena);
        TRY(slice_count > 1 ? add_slices(scan, plan, slice_count, arena, &queries)
                            : add_query(scan, plan, NULL, arena, &queries));
    }
    const char *storage_sql = write_storage_query(scan, queries.count, arena);
    return fetch_stream_replace(scan->stream, queries, storage_sql, is_heavy(scan->cost, leading));
}

static KeyReport *find_report(const FragmentScan *scan, ColumnId column) {
    for (size_t index = 0; index < scan->keys.count; index++) {
        if (scan->keys.items[index].column == column) {
            return &scan->keys.items[index];
        }
    }
    return NULL;
}

static KeyQuestion question_about(const FragmentScan *scan, ColumnId column, Arena *arena) {
    return (KeyQuestion){.fragment = scan->plan,
                         .cost = scan->cost,
                         .ignores_costs = scan->ignores_costs,
                         .targets = key_targets_find(scan->plan, column, arena),
                         .allows_batches = !scan->is_ordered && is_repeatable(scan->plan),
                         .link_count = scan->keeps_order ? 1 : fetch_stream_link_limit(scan->stream)};
}

static KeyChoice choose_for(const FragmentScan *scan, const RuntimeFilter *filter, Arena *arena) {
    if (find_report(scan, filter->column) == NULL) {
        return (KeyChoice){0};
    }
    if (filter->keys->kind == KEY_FILTER_EMPTY) {
        return (KeyChoice){.restriction.delivery = KEYS_NONE_FOUND};
    }
    KeyQuestion question = question_about(scan, filter->column, arena);
    question.filter = filter->keys;
    return question.targets.count == 0 ? (KeyChoice){0} : key_choice_make(question, arena);
}

/* Beside the keys that save the most go those of other columns, if they take one query and cost less than
 * they save of what is left. */
static bool adds_enough(const FragmentScan *scan, const Rewrite *rewrite, const KeyChoice *other) {
    double repeats = (double)rewrite->leading.batches.count;
    double price = restriction_cost_to_parse(scan->cost.speed, other->restriction);
    bool pays = repeats * price < rewrite->share * (1 - other->restriction.share) * scan->cost.sending;
    return other->batches.count == 1 && (pays || scan->ignores_costs);
}

static Rewrite combine_choices(const FragmentScan *scan, KeyChoice *choices, size_t count, Arena *arena) {
    const KeyChoice *best = NULL;
    for (const KeyChoice *choice = choices; choice < choices + count; choice++) {
        if (choice->batches.count > 0 &&
            (best == NULL || choice->saving.nanoseconds > best->saving.nanoseconds)) {
            best = choice;
        }
    }
    if (best == NULL) {
        return (Rewrite){0};
    }
    Rewrite rewrite = {
        .arena = arena, .leading = *best, .share = best->restriction.share, .key_count = best->key_count};
    for (KeyChoice *choice = choices; choice < choices + count; choice++) {
        if (choice != best && adds_enough(scan, &rewrite, choice)) {
            ARRAY_EXTEND(arena, &rewrite.common, choice->batches.items[0]);
            rewrite.share *= choice->restriction.share;
            rewrite.key_count += choice->key_count;
        } else if (choice != best) {
            choice->restriction.delivery = KEYS_NOT_SENT;
        }
    }
    return rewrite;
}

static void note_choice(FragmentScan *scan, ColumnId column, const KeyChoice *choice) {
    KeyReport *report = find_report(scan, column);
    if (choice->restriction.delivery != KEYS_NOT_SENT) {
        report->delivery = choice->restriction.delivery;
        report->key_count = choice->key_count;
        report->piece_count = choice->piece_count;
    }
}

static bool is_bare_range(const KeyFilter *keys) {
    return keys->kind == KEY_FILTER_RANGE && keys->values == NULL;
}

/* A column's lower and upper bounds, which come from two inequalities, are sent as one range. */
static RuntimeFilterList merge_bounds(RuntimeFilterList filters, Arena *arena) {
    RuntimeFilterList merged = {0};
    FOR_EACH (filter, filters) {
        KeyFilter *earlier = NULL;
        FOR_EACH (other, merged) {
            earlier = other->column == filter->column && is_bare_range(other->keys) ? other->keys : earlier;
        }
        if (earlier != NULL && is_bare_range(filter->keys)) {
            earlier->bounds = bounds_intersection(earlier->bounds, filter->keys->bounds);
        } else {
            RuntimeFilter copy = {.column = filter->column,
                                  .keys = arena_copy(arena, filter->keys, sizeof(KeyFilter))};
            ARRAY_PUSH(arena, &merged, arena_copy(arena, &copy, sizeof copy));
        }
    }
    return merged;
}

static void send_keys(FragmentScan *scan, RuntimeFilterList filters, Arena *arena) {
    KeyChoice *choices = NEW_ARRAY(arena, KeyChoice, filters.count);
    for (size_t index = 0; index < filters.count; index++) {
        choices[index] = choose_for(scan, filters.items[index], arena);
        if (choices[index].restriction.delivery == KEYS_NONE_FOUND) {
            if (fetch_stream_replace(scan->stream, (StringList){0}, NULL, false)) {
                note_choice(scan, filters.items[index]->column, &choices[index]);
            }
            return;
        }
    }
    Rewrite rewrite = combine_choices(scan, choices, filters.count, arena);
    if (rewrite.leading.batches.count > 0 && replace_query(scan, &rewrite)) {
        for (size_t index = 0; index < filters.count; index++) {
            note_choice(scan, filters.items[index]->column, &choices[index]);
        }
    }
}

static Source *open_fragment(const Table *table, const ScanRequest *request, Error *error) {
    FragmentScan *scan = CONTAINER_OF(table, FragmentScan, table);
    if (scan->keys.count > 0 && !fetch_stream_has_begun(scan->stream)) {
        Arena *scratch = arena_create();
        send_keys(scan, merge_bounds(request->runtime_filters, scratch), scratch);
        arena_destroy(scratch);
    }
    return fetch_stream_open(scan->stream);
}

static void note_text_work(const Expression **place, void *has_any) {
    FOR_EACH (argument, (*place)->arguments) {
        TypeId type = argument->type.id;
        *(bool *)has_any |= type_info(type)->layout == LAYOUT_STRING && type != TYPE_NUMERIC;
        note_text_work(&argument, has_any);
    }
}

/* Only of a plain scan is it known how much of the time is the source's own. Work on text, such as a regular
 * expression, may take any. */
static bool has_known_work(const Plan *plan) {
    bool has_text_work = false;
    plan_visit_expressions((Plan *)plan, note_text_work, &has_text_work);
    return !has_text_work && is_plain_scan(plan) &&
           (plan->kind == PLAN_SCAN || has_known_work(plan->inputs.items[0]));
}

static void report_throughput(void *resource) {
    FragmentScan *scan = resource;
    FetchProfile profile = fetch_stream_profile(scan->stream);
    RemoteSpeed speed = fragment_first_table(scan->plan)->definition->speed;
    double rows = (double)GREATER(profile.rows, 1);
    double sending =
        remote_cost_to_send(speed, rows, (double)scan->outputs.count, (double)profile.bytes / rows);
    link_speed_note_scan(pool_link_speed(scan->table.remote->pool), profile, scan->cost.reading + sending);
}

const Table *fragment_create_table(const Query *query, const Plan *fragment, ColumnList outputs,
                                   Error *error) {
    Arena *arena = query->arena;
    WrittenQuery written = writer_write_fragment(query, fragment, outputs, NULL, arena);
    if (written.refusal != NULL) {
        error_set(error, SQLSTATE_INTERNAL_ERROR, "could not write a query for a source: %s",
                  written.refusal);
        error_set_hint(error, "SET pushdown = off avoids this.");
        return NULL;
    }
    TableColumn *columns = NEW_ARRAY(arena, TableColumn, outputs.count);
    for (size_t index = 0; index < outputs.count; index++) {
        const FetchColumn *fetched = &written.fetch.columns[index];
        columns[index] = (TableColumn){.name = fetched->name, .type = fetched->type};
    }

    const Table *first = &fragment_first_table(fragment)->table;
    FragmentScan *scan = NEW(arena, FragmentScan);
    *scan = (FragmentScan){
        .query = query, .plan = fragment, .outputs = outputs, .is_ordered = written.is_ordered};
    scan->table = (Table){.name = first->name,
                          .columns = columns,
                          .column_count = outputs.count,
                          .row_estimate = fragment->row_estimate,
                          .remote = first->remote,
                          .remote_name = first->remote_name,
                          .remote_sql = written.fetch.sql,
                          .remote_speed = first->remote_speed,
                          .open = open_fragment};
    scan->cost = fragment_cost(fragment, &scan->table);
    scan->stream =
        fetch_stream_create(first->remote, written.fetch, written.is_ordered ? 0 : fragment->row_estimate);
    if (!scan->cost.is_guess && has_known_work(fragment)) {
        arena_add_cleanup(arena, report_throughput, scan);
    }
    return &scan->table;
}

FragmentScan *fragment_scan_of(const Table *table) {
    return table->open == open_fragment ? CONTAINER_OF(table, FragmentScan, table) : NULL;
}

const Plan *fragment_scan_plan(const FragmentScan *scan) {
    return scan->plan;
}

bool fragment_scan_is_ordered(const FragmentScan *scan) {
    return scan->is_ordered;
}

bool fragment_scan_relay(FragmentScan *scan, ColumnList columns, const bool *binary_columns) {
    Arena *arena = scan->query->arena;
    TRY(pool_driver(scan->table.remote->pool)->can_relay);
    WrittenQuery written = writer_write_fragment(scan->query, scan->plan, columns, NULL, arena);
    TRY(written.refusal == NULL && !written.fetch.is_verbatim);
    fetch_stream_relay(scan->stream, written.fetch, binary_columns);
    TableColumn message = {.name = "message", .type = type_plain(TYPE_BYTEA)};
    scan->outputs = columns;
    scan->table.columns = arena_copy(arena, &message, sizeof message);
    scan->table.column_count = 1;
    return true;
}

void fragment_scan_offer_keys(FragmentScan *scan, ColumnId column, double key_estimate, bool ignores_costs) {
    scan->ignores_costs = ignores_costs;
    Arena *arena = scan->query->arena;
    if (find_report(scan, column) == NULL) {
        ARRAY_PUSH(arena, &scan->keys, (KeyReport){.column = column});
    }
    KeyQuestion question = question_about(scan, column, arena);
    if (question.targets.count > 0 && key_choice_is_promising(question, key_estimate)) {
        scan->is_held = find_report(scan, column)->is_awaited = true;
    }
}

void fragment_scan_hold(FragmentScan *scan) {
    scan->is_held = true;
}

void fragment_scan_schedule(FragmentScan *scan, bool keeps_order) {
    scan->keeps_order = keeps_order;
    Rewrite sliced = {.arena = scan->query->arena, .share = 1};
    fetch_stream_schedule(scan->stream, scan->is_held ? JOB_AWAITS_KEYS : JOB_EARLY,
                          is_heavy(scan->cost, &sliced.leading));
    if (count_slices(scan, &sliced) > 1) {
        replace_query(scan, &sliced);
    }
}

void fragment_scan_start(FragmentScan *scan) {
    if (!scan->is_held) {
        fetch_stream_start(scan->stream);
    }
}

void fragment_scan_forgo(FragmentScan *scan) {
    fetch_stream_forgo(scan->stream);
}

KeyReportList fragment_scan_keys(const FragmentScan *scan) {
    return scan->keys;
}

FetchProfile fragment_scan_profile(const FragmentScan *scan) {
    return fetch_stream_profile(scan->stream);
}
