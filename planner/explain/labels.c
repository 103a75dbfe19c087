#include "planner/explain/labels.h"

typedef struct Labeller {
    const Query *query;
    Arena *arena;
    Labels labels;
    Map *column_names; /* each of these counts how often a name has been asked for */
    Map *relation_names;
    bool qualifies_columns;
} Labeller;

static const char *claim(Labeller *labeller, Map *names, const char *name) {
    size_t *uses = map_get(names, name, strlen(name));
    if (uses == NULL) {
        map_put(names, name, strlen(name), NEW(labeller->arena, size_t));
        return name;
    }
    return claim(labeller, names, arena_format(labeller->arena, "%s_%zu", name, ++*uses));
}

static void label_column(Labeller *labeller, ColumnId column, const char *relation) {
    const char *name = labeller->query->columns.items[column].name;
    if (name == NULL || strcmp(name, "?column?") == 0) {
        name = "column";
    }
    if (relation != NULL && labeller->qualifies_columns) {
        name = arena_format(labeller->arena, "%s.%s", relation, name);
    }
    labeller->labels.columns[column] = claim(labeller, labeller->column_names, name);
}

static void label_relation(Labeller *labeller, const Plan *plan, const char *name, ScanColumnList columns) {
    const char *label = claim(labeller, labeller->relation_names, name);
    map_put(labeller->labels.relations, &plan, sizeof(Plan *), (void *)label);
    FOR_EACH (scanned, columns) {
        label_column(labeller, scanned.column, label);
    }
}

static void label_listed(Labeller *labeller, ColumnList columns) {
    FOR_EACH (column, columns) {
        label_column(labeller, column, NULL);
    }
}

/* A column that only copies another, as a group's key often does, goes by that one's label. */
static void label_assigned(Labeller *labeller, AssignmentList assignments) {
    const char **labels = labeller->labels.columns;
    FOR_EACH (assignment, assignments) {
        if (assignment.expression->kind == EXPRESSION_COLUMN) {
            labels[assignment.column] = labels[assignment.expression->column];
        } else {
            label_column(labeller, assignment.column, NULL);
        }
    }
}

static void label_expanded(Labeller *labeller, const ExpandPlan *expand) {
    FOR_EACH (call, expand->calls) {
        label_listed(labeller, call.columns);
    }
    if (expand->has_ordinality) {
        label_column(labeller, expand->ordinality, NULL);
    }
}

static const char *name_relation(const Query *query, const ScanPlan *scan) {
    const char *qualifier =
        scan->columns.count > 0 ? query->columns.items[scan->columns.items[0].column].qualifier : NULL;
    return scan->alias != NULL ? scan->alias : qualifier != NULL ? qualifier : scan_name(scan);
}

static void label_plan(Labeller *labeller, const Plan *plan) {
    FOR_EACH (input, plan->inputs) {
        label_plan(labeller, input);
    }
    if (plan->kind == PLAN_SCAN) {
        label_relation(labeller, plan, name_relation(labeller->query, &plan->scan), plan->scan.columns);
    } else if (plan->kind == PLAN_SHARED) {
        label_relation(labeller, plan, plan->shared.source->name, plan->shared.columns);
    } else if (plan->kind == PLAN_VALUES) {
        label_listed(labeller, plan->values.columns);
    } else if (plan->kind == PLAN_UNION) {
        label_listed(labeller, plan->union_all.columns);
    } else if (plan->kind == PLAN_PROJECT) {
        label_assigned(labeller, plan->assignments);
    } else if (plan->kind == PLAN_AGGREGATE) {
        label_assigned(labeller, plan->aggregate.keys);
        label_assigned(labeller, plan->aggregate.aggregates);
    } else if (plan->kind == PLAN_JOIN && plan->join.kind == JOIN_MARK) {
        label_column(labeller, plan->join.mark, NULL);
    } else if (plan->kind == PLAN_WINDOW) {
        FOR_EACH (call, plan->window.calls) {
            label_column(labeller, call.column, NULL);
        }
    } else if (plan->kind == PLAN_EXPAND) {
        label_expanded(labeller, &plan->expand);
    } else if (plan->kind == PLAN_RECURSION) {
        label_listed(labeller, plan->recursion.columns);
    } else if (plan->kind == PLAN_WORK_TABLE) {
        label_relation(labeller, plan, "work", plan->work_table.columns);
    }
}

static bool has_one_leaf(const Plan *plan) {
    return plan->inputs.count == 0 || (plan->inputs.count == 1 && has_one_leaf(plan->inputs.items[0]));
}

Labels labels_create(const Query *query, Arena *arena) {
    Labeller labeller = {
        .query = query,
        .arena = arena,
        .labels = {.columns = NEW_ARRAY(arena, const char *, query->columns.count),
                   .relations = map_create(arena)},
        .column_names = map_create(arena),
        .relation_names = map_create(arena),
        .qualifies_columns = query->shared.count > 0 || !has_one_leaf(query->root),
    };
    FOR_EACH (shared, query->shared) {
        label_plan(&labeller, shared->plan);
    }
    label_plan(&labeller, query->root);
    return labeller.labels;
}

const char *labels_relation(const Labels *labels, const Plan *plan) {
    return map_get(labels->relations, &plan, sizeof(Plan *));
}
