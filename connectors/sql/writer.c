/* Walks a fragment, building a SELECT for each node from those of its inputs. The split's questions are
 * answered by the same walk. Its cost is bounded by the size of a fragment, not that of the plan. */
#include "connectors/sql/writer.h"

#include "connectors/sql/select.h"

/* Below what sources allow. MySQL joins 61 tables, and SQLite's parser has a short stack. */
enum {
    FRAGMENT_MAXIMUM_NODES = 256,
    FRAGMENT_MAXIMUM_TABLES = 60,
    SELECT_MAXIMUM_COLUMNS = 990,
    SELECT_MAXIMUM_DEPTH = 8,
    POSTGRES_MAXIMUM_DEPTH = 40,
};

static const char too_large[] = "the query would be too large for the source";

static const Definition *scan_definition(const Plan *scan) {
    return CONTAINER_OF(scan->scan.table, const ForeignTable, table)->definition;
}

/* Each is the `sent` of a verdict, so the split rechecks any that is not exact. */
static MUST_USE bool add_conditions(Writer *writer, ExpressionList conditions, Select *select) {
    StringList *texts = select->stage == STAGE_GROUPS ? &select->having : &select->where;
    FOR_EACH (condition, conditions) {
        TRY(writer_add_condition(writer, select->columns, condition, FIDELITY_SUPERSET, texts));
    }
    return true;
}

/* A column always has its table's alias, without which SQLite takes an unknown name for a string. */
static MUST_USE bool build_scan(Writer *writer, const Plan *plan, Select *select) {
    Arena *arena = writer->arena;
    const Definition *definition = scan_definition(plan);
    const char *alias = writer_next_alias(writer);
    *select = (Select){.from = arena_format(arena, "%s %s", definition_quote_name(definition, arena), alias)};
    writer->table_count++;
    FOR_EACH (scanned, plan->scan.columns) {
        const TableColumn *column = &definition->columns.items[scanned.position];
        const char *name = dialect_quote_name(writer->dialect, column->name, arena);
        if (bitset_contains(definition->unsortable, scanned.position)) {
            writer->unsortable_column = column->name;
        }
        SqlValue value = {.text = arena_format(arena, "%s.%s", alias, name),
                          .type = column->type,
                          .form = definition->forms.items[scanned.position],
                          .name = column->name};
        select_define(writer, select, scanned.column,
                      (Field){.value = value,
                              .is_never_null = bitset_contains(definition->never_null, scanned.position)});
    }
    /* They may hold long lists, and no question depends on their text. */
    TRY(writer->is_judging || add_conditions(writer, plan->scan.filters, select));
    if (writer->slice != NULL) {
        Buffer *slice = buffer_create(arena);
        dialect_write_form(writer->slice, alias, slice);
        ARRAY_PUSH(arena, &select->where, buffer_string(slice));
        writer->slice = NULL;
    }
    return true;
}

/* Sources do not always see that part of an expression is one of GROUP BY. */
static bool uses_computed_key(const Writer *writer, const Select *select, Bitset columns) {
    FOR_EACH_BIT (column, columns) {
        if (bitset_contains(select->columns, column) &&
            writer_field(writer, (ColumnId)column)->is_computed_key) {
            return true;
        }
    }
    return false;
}

/* Old versions of SQLite have no HAVING without GROUP BY. */
static MUST_USE bool prepare_filter(Writer *writer, Bitset tested, Bitset needed, Select *select) {
    bool fits_having =
        select->stage == STAGE_GROUPS && !select->is_one_group && !uses_computed_key(writer, select, tested);
    return fits_having || select_reach(writer, select, STAGE_ROWS, needed);
}

/* A source may compute its select list before it limits, and so fail on rows that we drop. And a list of
 * constants alone would not show that all the rows make one group. */
static bool fits_select_list(const Writer *writer, const Select *select, Assignment assignment) {
    const Field *field = writer_field(writer, assignment.column);
    const Expression *expression = assignment.expression;
    if (expression->kind == EXPRESSION_COLUMN) {
        return true;
    }
    TRY(!uses_computed_key(writer, select, expression_columns(writer->arena, expression)));
    TRY(select->stage != STAGE_LIMIT || !field->value.can_fail || !expression_can_fail(expression));
    return !select->is_one_group || field->is_aggregated;
}

static MUST_USE bool add_projection(Writer *writer, AssignmentList assignments, Bitset needed,
                                    Select *select) {
    FOR_EACH (assignment, assignments) {
        TRY(select_assign(writer, select, assignment));
        if (!fits_select_list(writer, select, assignment)) {
            bitset_remove(&select->columns, assignment.column);
            TRY(select_nest(writer, select, needed) && select_assign(writer, select, assignment));
        }
    }
    return true;
}

static MUST_USE bool build_operator(Writer *writer, const Plan *plan, Bitset needed_above, Select *select) {
    Bitset needed = bitset_union(writer->arena, needed_above, plan_used_columns(writer->arena, plan));
    TRY(writer_build(writer, plan->inputs.items[0], needed, select));
    switch (plan->kind) {
    case PLAN_FILTER:
        return prepare_filter(writer, plan_used_columns(writer->arena, plan), needed, select) &&
               add_conditions(writer, plan->conditions, select);
    case PLAN_PROJECT:
        return add_projection(writer, plan->assignments, needed, select);
    case PLAN_JOIN: {
        Select right;
        return writer_build(writer, plan->inputs.items[1], needed, &right) &&
               select_add_join(writer, &plan->join, needed_above, needed, select, &right);
    }
    case PLAN_AGGREGATE:
        return select_add_aggregate(writer, &plan->aggregate, needed, select);
    case PLAN_SORT:
        return select_add_sort(writer, plan->sort_keys, needed, select);
    case PLAN_LIMIT:
        return select_add_limit(writer, &plan->limit, needed, select);
    case PLAN_WINDOW:
        return select_add_window(writer, &plan->window, needed, select);
    default:
        UNREACHABLE();
    }
}

static MUST_USE bool build_node(Writer *writer, const Plan *plan, Bitset needed, Select *select) {
    switch (plan->kind) {
    case PLAN_SCAN:
        return build_scan(writer, plan, select);
    case PLAN_VALUES:
        return select_from_values(writer, &plan->values, select);
    case PLAN_UNION:
        return select_from_union(writer, plan, select);
    case PLAN_EXPAND:
        return writer_refuse(writer, "functions that return sets are not sent to sources");
    case PLAN_RECURSION:
    case PLAN_WORK_TABLE:
        return writer_refuse(writer, "recursive queries are not sent to sources");
    default:
        return build_operator(writer, plan, needed, select);
    }
}

bool writer_build(Writer *writer, const Plan *plan, Bitset needed, Select *select) {
    *select = (Select){0};
    if (writer->is_judging && ++writer->node_count > FRAGMENT_MAXIMUM_NODES) {
        return writer_refuse(writer, too_large);
    }
    TRY(build_node(writer, plan, needed, select));
    bool is_too_wide = plan->kind != PLAN_SCAN && bitset_count(select->columns) > SELECT_MAXIMUM_COLUMNS;
    return !writer->is_judging || !is_too_wide || writer_refuse(writer, too_large);
}

const Plan *fragment_first_scan(const Plan *fragment) {
    if (fragment->kind == PLAN_SCAN) {
        return fragment;
    }
    FOR_EACH (input, fragment->inputs) {
        const Plan *scan = fragment_first_scan(input);
        if (scan != NULL) {
            return scan;
        }
    }
    return NULL;
}

static Writer *create_writer(const Plan *fragment, Arena *arena) {
    const Plan *scan = fragment_first_scan(fragment);
    const Dialect *dialect = scan_definition(scan)->dialect;
    Writer *writer = NEW(arena, Writer);
    *writer = (Writer){.arena = arena,
                       .dialect = dialect,
                       .translator = {.arena = arena,
                                      .dialect = dialect,
                                      .find_column = writer_find_column,
                                      .context = writer,
                                      .environment = &scan->scan.table->remote->environment,
                                      .allows_failure = true}};
    return writer;
}

/* With every column in use, since what is computed may need a derived table that the rest would not. */
static MUST_USE bool judge_fragment(Writer *writer, const Plan *fragment, Select *select) {
    writer->is_judging = true;
    TRY(writer_build(writer, fragment, plan_output_columns(writer->arena, fragment), select));
    size_t depth_limit =
        writer->dialect->has_postgres_clauses ? POSTGRES_MAXIMUM_DEPTH : SELECT_MAXIMUM_DEPTH;
    return (writer->table_count <= FRAGMENT_MAXIMUM_TABLES && select->depth <= depth_limit) ||
           writer_refuse(writer, too_large);
}

/* The split asks about every node, so the text that is made on the way is not kept. */
const char *fragment_refuse_operator(const Plan *node, Arena *arena) {
    Writer *writer = create_writer(node, arena_create());
    Select select;
    const char *reason =
        judge_fragment(writer, node, &select) ? NULL : arena_copy_string(arena, writer->translator.reason);
    arena_destroy(writer->arena);
    return reason;
}

Verdict fragment_judge_condition(const Plan *fragment, const Expression *condition, Arena *arena) {
    Writer *writer = create_writer(fragment, arena_create());
    Bitset tested = expression_columns(writer->arena, condition);
    Select select;
    Verdict verdict = {.fidelity = FIDELITY_NONE};
    if (judge_fragment(writer, fragment, &select) && prepare_filter(writer, tested, tested, &select)) {
        writer->translator.arena = arena;
        verdict = translate_condition(writer_translator(writer, select.columns), condition).verdict;
    } else {
        verdict.reason = arena_copy_string(arena, writer->translator.reason);
    }
    arena_destroy(writer->arena);
    return verdict;
}

static MUST_USE bool write_query(Writer *writer, const Query *query, const Plan *fragment, ColumnList outputs,
                                 WrittenQuery *written) {
    Arena *arena = writer->arena;
    Bitset needed = column_set(arena, outputs);
    Select select;
    TRY(writer_build(writer, fragment, needed, &select));
    FetchColumn *columns = NEW_ARRAY(arena, FetchColumn, outputs.count);
    StringList items = {0};
    for (size_t index = 0; index < outputs.count; index++) {
        const ColumnInfo *info = &query->columns.items[outputs.items[index]];
        SqlValue value = writer_field(writer, outputs.items[index])->value;
        ARRAY_PUSH(arena, &items, sql_value_fetched(value, arena));
        columns[index] = (FetchColumn){.name = value.name != NULL ? value.name : info->name,
                                       .type = info->type,
                                       .encoding = value.form->encoding};
    }
    written->fetch = (Fetch){.columns = columns, .column_count = outputs.count};
    written->is_ordered = select.order.count > 0 || select.has_window_order;
    return select_write_outermost(writer, &select, items, &written->fetch.sql);
}

WrittenQuery writer_write_fragment(const Query *query, const Plan *fragment, ColumnList outputs,
                                   const char *slice, Arena *arena) {
    Writer *writer = create_writer(fragment, arena);
    writer->slice = slice;
    WrittenQuery written = {0};
    if (!write_query(writer, query, fragment, outputs, &written)) {
        return (WrittenQuery){.refusal = writer->translator.reason};
    }
    written.used_rules = writer->translator.used_rules;
    return written;
}
