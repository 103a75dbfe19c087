#include "proxy/session/demand.h"

#include "catalog/system_catalog.h"
#include "planner/parse/copy.h"
#include "planner/parse/write.h"
#include "proxy/session/portal_state.h"

enum {
    FILTERED_SHARE = 16,
    UNKNOWN_ROWS = 1 << 16,
};

/* A catalog with a dot in its own name may begin the same way, but its tables' names have more parts. */
static bool is_system_name(const char *name) {
    size_t length = strlen(SYSTEM_CATALOG ".");
    return strncmp(name, SYSTEM_CATALOG ".", length) == 0 &&
           strchr(name + length, '.') == strrchr(name + length, '.');
}

/* pg_catalog's and information_schema's tables are not among the names. */
static bool uses_data(const Query *query) {
    UsedNames read = query->usage.names[USAGE_TABLES_READ];
    for (size_t at = 0; at < read.length; at += strlen(read.bytes + at) + 1) {
        if (!is_system_name(read.bytes + at)) {
            return true;
        }
    }
    return false;
}

bool demand_has_data(const Portal *portal) {
    return portal->query == NULL || portal->statement->kind != STATEMENT_QUERY || uses_data(portal->query);
}

typedef struct Calls {
    bool concern_sessions;
    bool pass_time;
} Calls;

static void note_calls(const Expression **place, void *context) {
    Calls *calls = context;
    const Expression *expression = *place;
    if (expression->kind == EXPRESSION_CALL) {
        const Function *function = expression->function;
        calls->concern_sessions |= function->acts_as_session || function->uses_settings;
        calls->pass_time |= function->sleeps && strncmp(function->name, "pg_sleep", strlen("pg_sleep")) == 0;
    }
    FOR_EACH (argument, expression->arguments) {
        note_calls(&argument, calls);
    }
}

static void note_plan_calls(Plan *plan, Calls *calls) {
    plan_visit_expressions(plan, note_calls, calls);
    FOR_EACH (input, plan->inputs) {
        note_plan_calls(input, calls);
    }
}

static bool query_needs_warehouse(const Query *query) {
    if (uses_data(query)) {
        return true;
    }
    bool reads_system_tables = query->reads_directory || query->usage.names[USAGE_TABLES_READ].length > 0;
    TRY(!reads_system_tables || query->sleeps);
    Calls calls = {0};
    note_plan_calls(query->root, &calls);
    FOR_EACH (shared, query->shared) {
        note_plan_calls(shared->plan, &calls);
    }
    return calls.pass_time || !(reads_system_tables || calls.concern_sessions);
}

static bool write_needs_warehouse(const WriteStatement *write) {
    return write->kind != WRITE_CREATE_TABLE && write->kind != WRITE_CREATE_VIEW &&
           write->kind != WRITE_DROP_INDEX && write->kind != WRITE_COMMENT_ON_INDEX;
}

static bool command_needs_warehouse(const Command *command) {
    return command->upkeep != NULL || command->kind == COMMAND_MATERIALIZE ||
           command->kind == COMMAND_REFRESH_VIEW || command->kind == COMMAND_CACHE_SELECT ||
           command->kind == COMMAND_CHECK || (command->kind == COMMAND_ANALYZE && !command->skips_scan);
}

bool demand_needs_warehouse(const Portal *portal) {
    const Statement *statement = portal->statement;
    TRY(statement);
    switch (statement->kind) {
    case STATEMENT_QUERY:
        return query_needs_warehouse(portal->query);
    case STATEMENT_EXPLAIN:
        return explain_executes(portal);
    case STATEMENT_WRITE:
        return write_needs_warehouse(statement->write);
    case STATEMENT_COMMAND:
        return command_needs_warehouse(&statement->command);
    default:
        return statement->kind == STATEMENT_COPY;
    }
}

/* For a plan that is only bound, and so has no estimates but those of its tables. */
static double count_scanned_rows(const Plan *plan) {
    double rows = plan->kind == PLAN_SCAN ? plan->scan.table->row_estimate : 0;
    FOR_EACH (input, plan->inputs) {
        rows += count_scanned_rows(input);
    }
    return plan->kind == PLAN_FILTER ? rows / FILTERED_SHARE : rows;
}

static bool holds_rows(const Plan *plan) {
    bool holds = plan->kind == PLAN_JOIN || plan->kind == PLAN_SORT || plan->kind == PLAN_WINDOW ||
                 (plan->kind == PLAN_AGGREGATE && plan->aggregate.keys.count > 0);
    FOR_EACH (input, plan->inputs) {
        holds = holds || holds_rows(input);
    }
    return holds;
}

/* How many a function gives is not known, but a plan that holds them needs some memory. */
static double guess_function_rows(const Query *query) {
    return query != NULL && !query->reads_foreign_rows && !query->sleeps &&
           (query->shared.count > 0 || holds_rows(query->root));
}

double demand_expected_rows(const Portal *portal) {
    const Query *query = portal->query;
    if (portal->execution != NULL) {
        double rows = execution_expected_rows(portal->execution);
        return rows > 0 ? rows : guess_function_rows(query);
    }
    if (query == NULL) {
        const Statement *statement = portal->statement;
        bool reads_client =
            statement->kind == STATEMENT_COPY && statement->copy->is_from && statement->copy->path == NULL;
        return reads_client ? 0 : UNKNOWN_ROWS;
    }
    if (query->reads_foreign_rows || query->sleeps) {
        return 0;
    }
    double rows = count_scanned_rows(query->root);
    FOR_EACH (shared, query->shared) {
        rows += count_scanned_rows(shared->plan);
    }
    return rows;
}
