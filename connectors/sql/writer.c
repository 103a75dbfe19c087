#include "connectors/sql/writer.h"

/* The clauses of one SELECT, gathered from the bottom of a fragment up. */
typedef struct Select {
    const char *from;
    ExpressionList conditions;
    const LimitPlan *limit;
} Select;

typedef struct Writer {
    Arena *arena;
    const Plan *fragment;
    const Dialect *dialect;
    ARRAY(const ScanPlan *) scans; /* the alias of each is its place here */
    Buffer *output;
} Writer;

static void write_text(Writer *writer, const char *text) {
    buffer_append_string(writer->output, text);
}

static RemoteColumn find_column(const Writer *writer, ColumnId id) {
    RemoteColumn column;
    if (!fragment_find_column(writer->fragment, id, &column)) {
        UNREACHABLE();
    }
    return column;
}

/* Always with its table's alias, without which SQLite takes an unknown name for a string. */
static void write_column(Writer *writer, RemoteColumn column, const char *form) {
    size_t index = 0;
    while (writer->scans.items[index] != column.scan) {
        index++;
    }
    const char *name = dialect_quote_name(writer->dialect, column.column->name, writer->arena);
    dialect_write_form(form, arena_format(writer->arena, "t%zu.%s", index + 1, name), writer->output);
}

static void write_operand(Writer *writer, const Expression *operand) {
    if (operand->kind == EXPRESSION_CONSTANT) {
        write_text(writer, dialect_literal(writer->dialect, operand, writer->arena));
    } else {
        RemoteColumn column = find_column(writer, operand->column);
        write_column(writer, column, column.form->exact);
    }
}

static ExpressionList other_operands(const Expression *test) {
    return (ExpressionList){.items = test->arguments.items + 1, .count = test->arguments.count - 1};
}

/* A comparison or IN, with its column in the given form. */
static void write_test(Writer *writer, const Expression *test, bool is_negated, const char *form) {
    bool is_distinct = test->kind == EXPRESSION_COMPARE && test->comparison == COMPARE_DISTINCT;
    write_text(writer, is_distinct ? "NOT (" : "");
    write_column(writer, find_column(writer, test->arguments.items[0]->column), form);
    if (test->kind == EXPRESSION_IN) {
        write_text(writer, is_negated ? " NOT IN (" : " IN (");
    } else if (is_distinct || test->comparison == COMPARE_NOT_DISTINCT) {
        buffer_append_format(writer->output, " %s ", writer->dialect->not_distinct);
    } else {
        buffer_append_format(writer->output, " %s ", comparison_symbol(test->comparison));
    }
    ExpressionList operands = other_operands(test);
    for (size_t index = 0; index < operands.count; index++) {
        write_text(writer, index > 0 ? ", " : "");
        write_operand(writer, operands.items[index]);
    }
    write_text(writer, is_distinct || test->kind == EXPRESSION_IN ? ")" : "");
}

/* Where the bare column gives a superset, it goes beside the exact form so that an index can serve. */
static void write_comparison(Writer *writer, const Expression *test, bool is_negated) {
    RemoteColumn column = find_column(writer, test->arguments.items[0]->column);
    Fidelity bare = remote_column_fidelity(column, test, is_negated);
    if (bare == FIDELITY_EXACT || column.form->exact == NULL) {
        write_test(writer, test, is_negated, "$");
    } else if (bare == FIDELITY_NONE) {
        write_test(writer, test, is_negated, column.form->exact);
    } else {
        write_text(writer, "(");
        write_test(writer, test, is_negated, "$");
        write_text(writer, " AND ");
        write_test(writer, test, is_negated, column.form->exact);
        write_text(writer, ")");
    }
}

static void write_condition(Writer *writer, const Expression *condition);

static void write_conditions(Writer *writer, ExpressionList conditions, const char *separator) {
    for (size_t index = 0; index < conditions.count; index++) {
        write_text(writer, index > 0 ? separator : "");
        write_condition(writer, conditions.items[index]);
    }
}

static void write_condition(Writer *writer, const Expression *condition) {
    bool is_negated = condition->kind == EXPRESSION_NOT;
    const Expression *test = is_negated ? condition->arguments.items[0] : condition;
    const Expression *const *arguments = test->arguments.items;
    switch (test->kind) {
    case EXPRESSION_AND:
    case EXPRESSION_OR:
        write_text(writer, "(");
        write_conditions(writer, test->arguments, test->kind == EXPRESSION_AND ? " AND " : " OR ");
        write_text(writer, ")");
        break;
    case EXPRESSION_IS_NULL: {
        RemoteColumn column = find_column(writer, arguments[0]->column);
        write_column(writer, column, column.form->nullness);
        write_text(writer, is_negated ? " IS NOT NULL" : " IS NULL");
        break;
    }
    case EXPRESSION_CALL:
        write_operand(writer, arguments[0]);
        write_text(writer, is_negated ? " NOT " : " ");
        write_text(writer, dialect_pattern(writer->dialect, &arguments[1]->value.string, writer->arena));
        break;
    default:
        write_comparison(writer, test, is_negated);
    }
}

static Select gather_clauses(Writer *writer, const Plan *node) {
    if (node->kind == PLAN_LIMIT) {
        Select select = gather_clauses(writer, node->inputs.items[0]);
        select.limit = &node->limit;
        return select;
    }
    assert(node->kind == PLAN_SCAN);
    const Definition *definition = fragment_first_table(node)->definition;
    ARRAY_PUSH(writer->arena, &writer->scans, &node->scan);
    return (Select){
        .from = arena_format(writer->arena, "%s t%zu", definition_quote_name(definition, writer->arena),
                             writer->scans.count),
        .conditions = node->scan.filters,
    };
}

static void write_outputs(Writer *writer, ColumnList outputs) {
    if (outputs.count == 0) {
        write_text(writer, "1");
    }
    for (size_t index = 0; index < outputs.count; index++) {
        RemoteColumn column = find_column(writer, outputs.items[index]);
        write_text(writer, index > 0 ? ", " : "");
        write_column(writer, column, column.form->fetched != NULL ? column.form->fetched : "$");
    }
}

static void write_limit(Writer *writer, const char *keyword, const Expression *count) {
    if (count != NULL && !count->value.is_null) {
        write_text(writer, keyword);
        write_operand(writer, count);
    }
}

const char *writer_write_query(const Plan *fragment, ColumnList outputs, Arena *arena) {
    Writer writer = {.arena = arena,
                     .fragment = fragment,
                     .dialect = fragment_first_table(fragment)->definition->dialect,
                     .output = buffer_create(arena)};
    Select select = gather_clauses(&writer, fragment);
    write_text(&writer, "SELECT ");
    write_outputs(&writer, outputs);
    buffer_append_format(writer.output, " FROM %s", select.from);
    if (select.conditions.count > 0) {
        write_text(&writer, " WHERE ");
        write_conditions(&writer, select.conditions, " AND ");
    }
    if (select.limit != NULL) {
        write_limit(&writer, " LIMIT ", select.limit->count);
        write_limit(&writer, " OFFSET ", select.limit->offset);
    }
    return buffer_string(writer.output);
}

WrittenQuery writer_write_fragment(const Query *query, const Plan *fragment, ColumnList outputs,
                                   const char *slice, Arena *arena) {
    FetchColumn *columns = NEW_ARRAY(arena, FetchColumn, outputs.count);
    for (size_t index = 0; index < outputs.count; index++) {
        RemoteColumn found;
        if (!fragment_find_column(fragment, outputs.items[index], &found)) {
            UNREACHABLE();
        }
        columns[index] = (FetchColumn){
            .name = found.column->name, .type = found.column->type, .encoding = found.form->encoding};
    }
    const char *sql = writer_write_query(fragment, outputs, arena);
    if (slice != NULL) {
        Buffer *sliced = buffer_create(arena);
        buffer_append_format(sliced, "%s %s ", sql, fragment->scan.filters.count > 0 ? "AND" : "WHERE");
        dialect_write_form(slice, "t1", sliced);
        sql = buffer_string(sliced);
    }
    return (WrittenQuery){.fetch = {.sql = sql, .columns = columns, .column_count = outputs.count}};
}

static bool is_row_count(const Expression *count) {
    return count != NULL && count->kind == EXPRESSION_CONSTANT && !count->value.is_null &&
           count->value.integer >= 0;
}

static const char *refuse_limit(const Plan *node) {
    const LimitPlan *limit = &node->limit;
    if (!fragment_first_table(node)->definition->dialect->has_limit) {
        return "the source's way to limit rows is not known";
    }
    bool is_plain = is_row_count(limit->count) && (limit->offset == NULL || is_row_count(limit->offset)) &&
                    limit->partition.count == 0 && node->inputs.items[0]->kind == PLAN_SCAN;
    return is_plain ? NULL : "only a plain limit on a table is sent";
}

const char *fragment_refuse_operator(const Plan *node) {
    switch (node->kind) {
    case PLAN_LIMIT:
        return refuse_limit(node);
    case PLAN_FILTER:
        return "only filters on a table are sent";
    case PLAN_PROJECT:
        return "expressions are not sent to sources";
    case PLAN_JOIN:
        return "joins are not sent to sources";
    case PLAN_AGGREGATE:
        return "aggregates are not sent to sources";
    case PLAN_SORT:
        return "sorts are not sent to sources";
    default:
        return "set operations are not sent to sources";
    }
}
