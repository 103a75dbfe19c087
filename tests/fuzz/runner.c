#include "tests/fuzz/runner.h"

#include "base/alarm.h"
#include "base/clock.h"
#include "connectors/access.h"
#include "connectors/lake/delta/snapshot_cache.h"
#include "connectors/lake/scan/footer_cache.h"
#include "connectors/lake/text/sample.h"
#include "connectors/system/functions/functions.h"
#include "engine/execution/memo_table.h"
#include "planner/parse/parse.h"
#include "tests/fuzz/require.h"

/* A small input can truly stand for a large value, or for endless work. */
#define MEMORY_BYTES (64 * MEBIBYTE)
#define LONGEST_NANOSECONDS (NANOSECONDS_PER_SECOND / 2)
#define UNKNOWN_USER ((ObjectId)INT32_MAX)

struct Runner {
    Budget *budget;
    const Snapshot *snapshot;
    ObjectId user;
    FunctionList functions;
    SpillSpace *spill_space;
    Connectors *connectors;
    SystemCatalogs *system;
    AlarmClock *alarms;
    Scheduler *scheduler;
    bool is_verbose;
};

/* The linker puts this in place of thread_core_count. Threads that helped to read a log would free their
 * memory after the input's end, which libFuzzer takes for a leak. */
size_t count_one_core(void) __asm__("__wrap_thread_core_count");

size_t count_one_core(void) {
    return 1;
}

static int compare_functions(const void *left, const void *right) {
    return strcmp((*(const Function *const *)left)->name, (*(const Function *const *)right)->name);
}

static bool runner_start(Runner *runner, Arena *owner, Error *error) {
    runner->budget = budget_create(owner, MEMORY_BYTES);
    system_functions_list(&runner->functions, owner);
    qsort(runner->functions.items, runner->functions.count, sizeof(const Function *), compare_functions);
    Metastore *metastore = metastore_open(&(MetastoreSettings){.directory = "data"}, owner, error);
    TRY(metastore);
    runner->snapshot = metastore_snapshot(metastore, owner);
    TRY(runner->spill_space = spill_space_create(owner, "data/spill", MEMORY_BYTES, error));
    TRY(runner->connectors = connectors_create(runner->budget, NULL, metastore, error));
    TRY(runner->system = system_catalogs_create(runner->functions, error));
    TRY(runner->alarms = alarm_clock_create(owner, error));
    TRY(runner->scheduler = scheduler_create(1, error));
    return true;
}

Runner *runner_open(bool is_administrator, Arena *owner) {
    Runner *runner = NEW(owner, Runner);
    Error error;
    REQUIRE(runner_start(runner, owner, &error), "could not start: %s", error.message);
    const Object *administrator = catalog_find(runner->snapshot, OBJECT_ROLE, NO_OBJECT, DEFAULT_USER);
    runner->user = is_administrator ? administrator->id : UNKNOWN_USER;
    runner->is_verbose = getenv("HEADGATE_FUZZ_VERBOSE") != NULL;
    return runner;
}

static void check_refund(void *budget) {
    REQUIRE(budget_used_bytes(budget) == 0, "%zu bytes of the budget were not given back",
            budget_used_bytes(budget));
}

void runner_begin_input(Runner *runner, Arena *arena) {
    arena_add_cleanup(arena, check_refund, runner->budget);
    Lake *lake = connectors_lake(runner->connectors);
    lake->columns = column_cache_create(runner->budget, arena);
    lake->footers = footer_cache_create(lake->columns, arena, MEMORY_BYTES);
    lake->samples = text_memory_create(arena);
    lake->snapshots = snapshot_cache_create(runner->budget, arena);
}

static void ignore_warning(void *context, const Error *warning) {
}

static const BindRequest *make_request(const Runner *runner, Arena *arena) {
    StatementContext *context = NEW(arena, StatementContext);
    *context = (StatementContext){.environment = {.user = DEFAULT_USER, .catalog = DEFAULT_CATALOG},
                                  .budget = budget_create_child(runner->budget, arena),
                                  .cancel = cancel_create(arena),
                                  .spill_space = runner->spill_space,
                                  .memos = memo_shelf_create(arena),
                                  .added_functions = runner->functions,
                                  .uses_column_cache = true};
    DirectoryRequest directory = {.system = runner->system,
                                  .connectors = runner->connectors,
                                  .context = context,
                                  .snapshot = runner->snapshot,
                                  .user = runner->user,
                                  .catalog = DEFAULT_CATALOG,
                                  .warn = ignore_warning};
    context->environment.directory = directory_create(&directory, arena);
    BindRequest *request = NEW(arena, BindRequest);
    *request = (BindRequest){.snapshot = runner->snapshot,
                             .user = runner->user,
                             .catalog = DEFAULT_CATALOG,
                             .temporary = temporary_create(arena, runner->budget, runner->spill_space),
                             .connectors = connector_access_create(runner->connectors, context, arena),
                             .context = context};
    return request;
}

static bool execute(const Runner *runner, const SyntaxQuery *syntax, const BindRequest *request,
                    Arena *query_arena, Outcome *outcome, Arena *arena, Error *error) {
    Query *query = planner_bind(syntax, request, query_arena, error);
    TRY(query);
    Taker *taker = taker_create(query, request->context, outcome, arena);
    PrepareOptions options = {.optimizer = true, .scheduler = runner->scheduler};
    Execution *execution = planner_prepare(query, request->context, options, error);
    TRY(execution);
    taker_run(taker, execution);
    return true;
}

const Outcome *runner_run(Runner *runner, const SyntaxQuery *syntax, Arena *arena) {
    Outcome *outcome = NEW(arena, Outcome);
    Arena *query_arena = arena_create();
    const BindRequest *request = make_request(runner, query_arena);
    Alarm alarm = {.ring = taker_cut_short, .context = request->context->cancel};
    alarm_set(runner->alarms, &alarm, clock_nanoseconds() + LONGEST_NANOSECONDS);
    Error error = {0};
    if (!execute(runner, syntax, request, query_arena, outcome, arena, &error)) {
        REQUIRE(error.message[0] != '\0', "an error has no message");
        outcome->error = error;
    }
    alarm_clear(runner->alarms, &alarm);
    outcome->is_too_long = cancel_is_requested(request->context->cancel);
    arena_destroy(query_arena);
    if (runner->is_verbose) {
        log_info("outcome: %zu rows %s %s", outcome->row_count, outcome->error.sqlstate,
                 outcome->error.message);
    }
    return outcome;
}

const Outcome *runner_run_text(Runner *runner, const char *sql, Arena *arena) {
    if (runner->is_verbose) {
        log_info("query: %s", sql);
    }
    Outcome *refused = NEW(arena, Outcome);
    const SyntaxQuery *syntax = parse_query(sql, arena, &refused->error);
    return syntax == NULL ? refused : runner_run(runner, syntax, arena);
}

const char *quoted(const char *text, char quote, Arena *arena) {
    Buffer *output = buffer_create(arena);
    buffer_append_quoted(output, text, strlen(text), quote);
    return buffer_string(output);
}
