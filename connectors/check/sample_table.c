#include "connectors/check/sample_table.h"

#include "connectors/access.h"
#include "connectors/odbc/link.h"
#include "connectors/sql/discovery.h"

static const char *write_from_clause(const CheckedSource *source, Arena *arena) {
    const Service *service = service_find(source->connection->connection.type);
    return service != NULL && service->one_row != NULL ? arena_format(arena, " FROM %s", service->one_row)
                                                       : "";
}

static Product find_product(Link *link) {
    if (link->driver != &odbc_driver) {
        return link->driver == &postgres_driver ? PRODUCT_POSTGRES : PRODUCT_MYSQL;
    }
    return odbc_link_service(link) != NULL ? PRODUCT_OTHER : odbc_link_system(link).product;
}

/* Where a dialect depends on the server, it is found out as a table is described. Each has one of these. */
static MUST_USE bool describe_any_table(Link *link, const char *sql, Definition *definition, Arena *scratch,
                                        Error *error) {
    static const struct {
        const char *schema;
        const char *name;
    } tables[PRODUCT_COUNT] = {
        [PRODUCT_SQLITE] = {ONLY_SCHEMA, "sqlite_master"},
        [PRODUCT_POSTGRES] = {"pg_catalog", "pg_am"},
        [PRODUCT_MYSQL] = {"information_schema", "SCHEMATA"},
    };
    Product product = find_product(link);
    if (tables[product].name == NULL) {
        return link->driver->describe_query(link, sql, definition, scratch, error);
    }
    definition->schema = tables[product].schema;
    definition->name = tables[product].name;
    return link_fingerprint(link, definition, scratch, error) &&
           link->driver->describe(link, definition, scratch, error);
}

bool checked_source_find_dialect(CheckedSource *source, ConnectorAccess *access, Error *error) {
    const Remote *remote = access_find_connection(access, source->connection, source->place, error);
    TRY(remote);
    const char *sql =
        arena_format(access->arena, "SELECT 1 AS one%s", write_from_clause(source, access->arena));
    const Definition *definition = discovery_describe_query(remote, describe_any_table, sql,
                                                            access->context->cancel, access->arena, error);
    TRY(definition);
    source->dialect = definition->dialect;
    return true;
}

const char *sample_table_declare(const char *probe, SampleList samples, Arena *arena) {
    Buffer *names = buffer_create(arena);
    Buffer *nulls = buffer_create(arena);
    FOR_EACH (sample, samples) {
        const char *separator = names->length > 0 ? ", " : "";
        buffer_append_format(names, "%s%s", separator, sample->name);
        buffer_append_format(nulls, "%sNULL::%s", separator, sample->type);
    }
    return arena_format(arena, "WITH t (%s) AS NOT MATERIALIZED (VALUES (%s), (%s)) %s", buffer_string(names),
                        buffer_string(nulls), buffer_string(nulls), probe);
}

static Plan *find_rows(const Query *query) {
    Plan *plan = query->shared.items[0]->plan;
    while (plan->kind != PLAN_VALUES) {
        plan = plan->inputs.items[0];
    }
    return plan;
}

bool sample_table_fill(Query *query, SampleList samples, const Dialect *dialect, Error *error) {
    Arena *arena = query->arena;
    ValuesPlan *values = &find_rows(query)->values;
    values->rows.count = 0;
    for (size_t row = 0; row < SAMPLE_ROWS; row++) {
        ExpressionList cells = {0};
        for (size_t column = 0; column < samples.count; column++) {
            Type type = query_column_type(query, values->columns.items[column]);
            const char *text = samples.items[column]->values[row];
            Value value = value_null();
            TRY(text == NULL || fetch_read_text(type, text, strlen(text), arena, &value, error));
            const Expression *cell = expression_constant(arena, type, value);
            bool is_written = text != NULL && dialect_has_literal(dialect, cell, arena);
            ARRAY_PUSH(arena, &cells, is_written ? cell : expression_constant(arena, type, value_null()));
        }
        ARRAY_PUSH(arena, &values->rows, cells);
    }
    return true;
}

/* PostgreSQL is asked for columns of exactly the type that we expect. */
static const char *write_cell(const Dialect *dialect, const Expression *cell, Arena *arena) {
    const char *literal = dialect_literal(dialect, cell, arena);
    return dialect->has_postgres_values ? dialect_write_cast(literal, cell->type, arena) : literal;
}

static const char *write_rows(const ValuesPlan *values, SampleList samples, const CheckedSource *source,
                              Arena *arena) {
    const Dialect *dialect = source->dialect;
    Buffer *sql = buffer_create(arena);
    FOR_EACH (row, values->rows) {
        buffer_append_string(sql, sql->length > 0 ? " UNION ALL SELECT " : "SELECT ");
        for (size_t column = 0; column < samples.count; column++) {
            const Expression *cell = row.items[column];
            buffer_append_format(sql, "%s%s AS %s", column > 0 ? ", " : "", write_cell(dialect, cell, arena),
                                 dialect_quote_name(dialect, samples.items[column]->name, arena));
        }
        buffer_append_string(sql, write_from_clause(source, arena));
    }
    return buffer_string(sql);
}

/* Any source compares its integer columns, and finds a string equal to itself, even if it computes neither.
 */
static const ColumnForm *choose_form(const Dialect *dialect, TypeId type) {
    static const ColumnForm string_form = {.equality = FIDELITY_SUPERSET};
    if (dialect->computed[type] != NULL) {
        return dialect->computed[type];
    }
    return type_is_integer(type) ? &plain_column_form : type == TYPE_TEXT ? &string_form : NULL;
}

bool sample_table_send(Query *query, SampleList samples, const CheckedSource *source, RuleSet rules,
                       ConnectorAccess *access, Error *error) {
    Plan *plan = find_rows(query);
    Definition *definition = definition_create("", "t", query->arena);
    definition->dialect = source->dialect;
    definition->row_estimate = SAMPLE_ROWS;
    definition->query = write_rows(&plan->values, samples, source, definition->arena);
    ScanPlan scan = {0};
    for (size_t at = 0; at < samples.count; at++) {
        ColumnId column = plan->values.columns.items[at];
        Type type = query_column_type(query, column);
        const ColumnForm *form = choose_form(source->dialect, type.id);
        if (form == NULL || source->dialect->literals[type.id].form == NULL) {
            FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "the source is sent no constants of type %s",
                 samples.items[at]->type);
        }
        definition_add_column(definition, samples.items[at]->name, type, form);
        ARRAY_PUSH(query->arena, &scan.columns, (ScanColumn){.column = column, .position = at});
    }
    Remote *remote = access_find_connection(access, source->connection, source->place, error);
    TRY(remote);
    scan.table = &access_create_table(access, remote, "t", definition, rules)->table;
    *plan = (Plan){.kind = PLAN_SCAN, .scan = scan};
    query->reads_foreign_rows = true;
    return true;
}
