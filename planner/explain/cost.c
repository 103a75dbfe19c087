#include "planner/explain/cost.h"

/* PostgreSQL's default for one operation on one row, and its guess at the size of a value that varies. */
#define ROW_COST 0.0025
#define VARYING_WIDTH 32

static double rows_handled(const Plan *plan) {
    double rows = plan->kind == PLAN_SCAN ? plan->scan.table->row_estimate : plan->row_estimate;
    FOR_EACH (input, plan->inputs) {
        rows += rows_handled(input);
    }
    return rows;
}

double cost_of_query(const Query *query) {
    double rows = rows_handled(query->root);
    FOR_EACH (shared, query->shared) {
        rows += rows_handled(shared->plan);
    }
    return rows * ROW_COST;
}

int cost_row_width(const Query *query) {
    int width = 0;
    FOR_EACH (result, query->results) {
        int length = type_info(result.type.id)->length;
        width += length > 0 ? length : VARYING_WIDTH;
    }
    return width;
}
