#include "connectors/mysql/result.h"

#include <errmsg.h>
#include <mysqld_error.h>

#include "base/utf8.h"
#include "connectors/sql/builder.h"
#include "connectors/sql/row_room.h"
#include "engine/types/calendar.h"

enum {
    BINARY_CHARACTER_SET = 63,
    FIRST_BUFFER_BYTES = 256,
    MARIADB_CONNECTION_KILLED = 1927,
    MARIADB_STATEMENT_TIMEOUT = 1969,
    MYSQL_STATEMENT_TIMEOUT = 3024,
    MYSQL_IDLE_TOO_LONG = 4031,
    MARIADB_READ_FAILED = 5013,
    MARIADB_WRITE_FAILED = 5014,
    UNSIGNED_BIGINT_DIGITS = 20,
};

/* A char in one client library and a bool in the other. */
typedef __typeof__(*((MYSQL_BIND *)NULL)->is_null) Flag;

/* How values arrive, which is all that reading them depends on. */
typedef enum Shape {
    SHAPE_INTEGER,
    SHAPE_BITS,
    SHAPE_FLOAT,
    SHAPE_DOUBLE,
    SHAPE_DECIMAL,
    SHAPE_DATE,
    SHAPE_DATETIME,
    SHAPE_TIMESTAMP,
    SHAPE_TIME,
    SHAPE_TEXT,
    SHAPE_BYTES,
    SHAPE_NULL,
} Shape;

#define TYPE_BIT(id) (1U << (id))
#define NUMBER_TYPES                                                                                     \
    (TYPE_BIT(TYPE_BOOLEAN) | TYPE_BIT(TYPE_SMALLINT) | TYPE_BIT(TYPE_INTEGER) | TYPE_BIT(TYPE_BIGINT) | \
     TYPE_BIT(TYPE_NUMERIC))
#define FLOAT_TYPES (TYPE_BIT(TYPE_REAL) | TYPE_BIT(TYPE_DOUBLE))
#define MOMENT_TYPES (TYPE_BIT(TYPE_TIMESTAMP) | TYPE_BIT(TYPE_TIMESTAMPTZ))
#define TEXT_TYPES (TYPE_BIT(TYPE_TEXT) | TYPE_BIT(TYPE_VARCHAR) | TYPE_BIT(TYPE_CHARACTER))

/* A computed column often arrives wider than our type for it, so it is each value that is checked. */
static const struct {
    enum enum_field_types buffer_type;
    TypeId type;    /* for a column of a user's query */
    unsigned types; /* all that it can be read as */
} shapes[] = {
    [SHAPE_INTEGER] = {MYSQL_TYPE_LONGLONG, TYPE_BIGINT, NUMBER_TYPES},
    [SHAPE_BITS] = {MYSQL_TYPE_BLOB, TYPE_BIGINT, NUMBER_TYPES},
    [SHAPE_FLOAT] = {MYSQL_TYPE_FLOAT, TYPE_REAL, FLOAT_TYPES},
    [SHAPE_DOUBLE] = {MYSQL_TYPE_DOUBLE, TYPE_DOUBLE, FLOAT_TYPES},
    [SHAPE_DECIMAL] = {MYSQL_TYPE_STRING, TYPE_NUMERIC, NUMBER_TYPES},
    [SHAPE_DATE] = {MYSQL_TYPE_DATE, TYPE_DATE, TYPE_BIT(TYPE_DATE) | MOMENT_TYPES},
    [SHAPE_DATETIME] = {MYSQL_TYPE_DATETIME, TYPE_TIMESTAMP, MOMENT_TYPES},
    [SHAPE_TIMESTAMP] = {MYSQL_TYPE_TIMESTAMP, TYPE_TIMESTAMPTZ, MOMENT_TYPES},
    [SHAPE_TIME] = {MYSQL_TYPE_TIME, TYPE_INTERVAL, TYPE_BIT(TYPE_INTERVAL)},
    [SHAPE_TEXT] = {MYSQL_TYPE_STRING, TYPE_TEXT, TEXT_TYPES | TYPE_BIT(TYPE_DATE) | MOMENT_TYPES},
    [SHAPE_BYTES] = {MYSQL_TYPE_BLOB, TYPE_BYTEA, TYPE_BIT(TYPE_BYTEA) | TEXT_TYPES},
    [SHAPE_NULL] = {MYSQL_TYPE_STRING, TYPE_TEXT, ~0U},
};

/* Where the library puts one column of the current row. */
typedef struct Cell {
    Shape shape;
    bool is_unsigned;
    union {
        int64_t integer;
        float real;
        double double_precision;
        MYSQL_TIME time;
    };
    Buffer *bytes; /* instead, for the shapes that vary in length */
    unsigned long length;
    Flag is_null;
    Flag is_truncated;
} Cell;

struct MysqlResult {
    MYSQL_STMT *statement;
    const Link *link;
    const Fetch *fetch;
    MYSQL_BIND *bindings;
    Cell *cells;
    bool is_bound; /* the library knows where the buffers are now */
};

static bool report_error(unsigned number, const char *sqlstate, const char *message, Error *error) {
    const char *code = SQLSTATE_FDW_ERROR;
    if ((number >= CR_MIN_ERROR && number <= CR_MAX_ERROR) || number == MARIADB_READ_FAILED ||
        number == MARIADB_WRITE_FAILED || strncmp(sqlstate, "08", 2) == 0 ||
        number == MARIADB_CONNECTION_KILLED || number == MYSQL_IDLE_TOO_LONG) {
        code = SQLSTATE_CONNECTION_FAILURE;
    } else if (number == MARIADB_STATEMENT_TIMEOUT || number == MYSQL_STATEMENT_TIMEOUT) {
        code = SQLSTATE_QUERY_CANCELED;
    } else if (number == ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION) {
        code = SQLSTATE_READ_ONLY_SQL_TRANSACTION;
    } else if (number == ER_NO_SUCH_TABLE) {
        code = SQLSTATE_UNDEFINED_TABLE;
    } else if (number == ER_BAD_FIELD_ERROR) {
        code = SQLSTATE_UNDEFINED_COLUMN;
    } else if (number == ER_TABLEACCESS_DENIED_ERROR || number == ER_COLUMNACCESS_DENIED_ERROR) {
        code = SQLSTATE_INSUFFICIENT_PRIVILEGE;
    }
    FAIL(error, code, "%s (error %u)", utf8_is_text(message, strlen(message)) ? message : "failed", number);
}

bool mysql_report_error(MYSQL *connection, Error *error) {
    return report_error(mysql_errno(connection), mysql_sqlstate(connection), mysql_error(connection), error);
}

bool mysql_report_statement_error(MYSQL_STMT *statement, Error *error) {
    /* Connector/C records a failure between two rows only on the connection. */
    if (mysql_stmt_errno(statement) == 0 && statement->mysql != NULL) {
        return mysql_report_error(statement->mysql, error);
    }
    return report_error(mysql_stmt_errno(statement), mysql_stmt_sqlstate(statement),
                        mysql_stmt_error(statement), error);
}

static Shape find_shape(const MYSQL_FIELD *field) {
    switch (field->type) {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_LONGLONG:
    case MYSQL_TYPE_YEAR:
        return SHAPE_INTEGER;
    case MYSQL_TYPE_BIT:
        return SHAPE_BITS;
    case MYSQL_TYPE_FLOAT:
        return SHAPE_FLOAT;
    case MYSQL_TYPE_DOUBLE:
        return SHAPE_DOUBLE;
    case MYSQL_TYPE_DECIMAL:
    case MYSQL_TYPE_NEWDECIMAL:
        return SHAPE_DECIMAL;
    case MYSQL_TYPE_DATE:
        return SHAPE_DATE;
    case MYSQL_TYPE_DATETIME:
        return SHAPE_DATETIME;
    case MYSQL_TYPE_TIMESTAMP:
        return SHAPE_TIMESTAMP;
    case MYSQL_TYPE_TIME:
        return SHAPE_TIME;
    case MYSQL_TYPE_NULL:
        return SHAPE_NULL;
    case MYSQL_TYPE_JSON:
        return SHAPE_TEXT;
    default:
        /* The BINARY flag would not do: text with a binary collation has it too. */
        return field->charsetnr == BINARY_CHARACTER_SET ? SHAPE_BYTES : SHAPE_TEXT;
    }
}

static Type map_field(const MYSQL_FIELD *field) {
    bool is_unsigned = (field->flags & UNSIGNED_FLAG) != 0;
    if (field->type == MYSQL_TYPE_BIT ? field->length == 64
                                      : field->type == MYSQL_TYPE_LONGLONG && is_unsigned) {
        return type_numeric(UNSIGNED_BIGINT_DIGITS, 0);
    }
    switch (field->type) {
    case MYSQL_TYPE_BIT:
        return type_plain(field->length == 1 ? TYPE_BOOLEAN : TYPE_BIGINT);
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_YEAR:
        return type_plain(TYPE_SMALLINT);
    case MYSQL_TYPE_SHORT:
        return type_plain(is_unsigned ? TYPE_INTEGER : TYPE_SMALLINT);
    case MYSQL_TYPE_INT24:
        return type_plain(TYPE_INTEGER);
    case MYSQL_TYPE_LONG:
        return type_plain(is_unsigned ? TYPE_BIGINT : TYPE_INTEGER);
    default:
        return type_plain(shapes[find_shape(field)].type);
    }
}

static void make_room(Cell *cell, MYSQL_BIND *binding, size_t size) {
    binding->buffer = buffer_reserve(cell->bytes, size);
    binding->buffer_length = cell->bytes->capacity;
}

static void bind_cell(Cell *cell, MYSQL_BIND *binding, const MYSQL_FIELD *field, Arena *arena) {
    cell->shape = find_shape(field);
    cell->is_unsigned = (field->flags & UNSIGNED_FLAG) != 0;
    *binding = (MYSQL_BIND){.buffer_type = shapes[cell->shape].buffer_type,
                            .buffer = &cell->time,
                            .length = &cell->length,
                            .is_null = &cell->is_null,
                            .error = &cell->is_truncated,
                            .is_unsigned = cell->is_unsigned};
    if (binding->buffer_type == MYSQL_TYPE_STRING || binding->buffer_type == MYSQL_TYPE_BLOB) {
        cell->bytes = buffer_create(arena);
        make_room(cell, binding, FIRST_BUFFER_BYTES);
    }
}

static void free_metadata(void *metadata) {
    mysql_free_result(metadata);
}

bool mysql_result_describe(MYSQL_STMT *statement, Definition *definition, Arena *scratch, Error *error) {
    static const ColumnForm form = {0};
    if (mysql_stmt_param_count(statement) > 0) {
        FAIL(error, SQLSTATE_UNDEFINED_PARAMETER, "the query must have no parameters");
    }
    MYSQL_RES *metadata = mysql_stmt_result_metadata(statement);
    TRY(metadata != NULL || fetch_report_no_result(error));
    arena_add_cleanup(scratch, free_metadata, metadata);
    for (size_t index = 0; index < mysql_num_fields(metadata); index++) {
        const MYSQL_FIELD *field = &mysql_fetch_fields(metadata)[index];
        TRY(utf8_check_text(field->name, strlen(field->name), error));
        definition_add_column(definition, field->name, map_field(field), &form);
    }
    return true;
}

MysqlResult *mysql_result_open(MYSQL_STMT *statement, const Link *link, Arena *arena, Error *error) {
    const Fetch *fetch = link->fetch;
    MYSQL_RES *metadata = mysql_stmt_result_metadata(statement);
    TRY(metadata != NULL || mysql_report_statement_error(statement, error));
    arena_add_cleanup(arena, free_metadata, metadata);
    size_t count = mysql_num_fields(metadata);
    if (count < fetch->column_count) {
        FAIL(error, SQLSTATE_PROTOCOL_VIOLATION, "the source sent too few columns");
    }
    MysqlResult *result = NEW(arena, MysqlResult);
    *result = (MysqlResult){.statement = statement,
                            .link = link,
                            .fetch = fetch,
                            .bindings = NEW_ARRAY(arena, MYSQL_BIND, count),
                            .cells = NEW_ARRAY(arena, Cell, count)};
    for (size_t index = 0; index < count; index++) {
        bind_cell(&result->cells[index], &result->bindings[index], &mysql_fetch_fields(metadata)[index],
                  arena);
    }
    for (size_t index = 0; index < fetch->column_count; index++) {
        const FetchColumn *column = &fetch->columns[index];
        TRY((shapes[result->cells[index].shape].types & TYPE_BIT(column->type.id)) != 0 ||
            fetch_report_changed_type(column, error));
    }
    return result;
}

/* Reads again, into larger buffers, the values of the current row that did not fit. */
static MUST_USE bool complete_long_values(MysqlResult *result, Arena *arena, Error *error) {
    MYSQL_STMT *statement = result->statement;
    for (unsigned index = 0; index < result->fetch->column_count; index++) {
        Cell *cell = &result->cells[index];
        MYSQL_BIND *binding = &result->bindings[index];
        if (cell->is_null || !cell->is_truncated) {
            continue;
        }
        if (cell->bytes == NULL) {
            return fetch_report_changed_type(&result->fetch->columns[index], error);
        }
        TRY(row_make_room(arena, cell->length, 2, error)); /* the library has it too */
        make_room(cell, binding, cell->length + 1);
        result->is_bound = false;
        TRY(mysql_stmt_fetch_column(statement, binding, index, 0) == 0 ||
            mysql_report_statement_error(statement, error));
    }
    return true;
}

static MUST_USE bool fetch_row(MysqlResult *result, Arena *arena, bool *has_ended, Error *error) {
    MYSQL_STMT *statement = result->statement;
    /* Only between rows: some versions of Connector/C clear the cells' lengths when they bind. */
    TRY(result->is_bound || mysql_stmt_bind_result(statement, result->bindings) == 0 ||
        mysql_report_statement_error(statement, error));
    result->is_bound = true;
    int status = mysql_stmt_fetch(statement);
    *has_ended = status == MYSQL_NO_DATA;
    if (status == MYSQL_DATA_TRUNCATED) {
        return complete_long_values(result, arena, error);
    }
    return status == 0 || *has_ended || mysql_report_statement_error(statement, error);
}

static int64_t time_of_day(const MYSQL_TIME *time) {
    return time->hour * MICROSECONDS_PER_HOUR + time->minute * MICROSECONDS_PER_MINUTE +
           time->second * MICROSECONDS_PER_SECOND + (int64_t)time->second_part;
}

static Value read_moment(const MYSQL_TIME *time, TypeId type) {
    CalendarDate date = {
        .year = (int32_t)time->year, .month = (int32_t)time->month, .day = (int32_t)time->day};
    if (date.year == 0 || !calendar_is_valid(date)) {
        return value_null();
    }
    int64_t days = calendar_to_days(date);
    return value_integer(type == TYPE_DATE ? days : days * MICROSECONDS_PER_DAY + time_of_day(time));
}

static uint64_t read_bits(const Cell *cell) {
    uint64_t bits = 0;
    for (size_t at = 0; at < cell->length; at++) {
        bits = bits << 8 | (unsigned char)cell->bytes->data[at];
    }
    return bits;
}

static MUST_USE bool add_cell(const Cell *cell, ColumnBuilder *builder, size_t row, Error *error) {
    TypeId type = builder->type.id;
    Value value;
    switch (cell->shape) {
    case SHAPE_INTEGER:
        return builder_add_integer(
            builder, row, cell->is_unsigned ? (Int128)(uint64_t)cell->integer : cell->integer, error);
    case SHAPE_BITS:
        return builder_add_integer(builder, row, read_bits(cell), error);
    case SHAPE_FLOAT:
        value = value_real(cell->real);
        break;
    case SHAPE_DOUBLE:
        if (type == TYPE_REAL && (float)cell->double_precision != cell->double_precision) {
            FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "value has more digits than type real");
        }
        value = value_real(cell->double_precision);
        break;
    case SHAPE_DATE:
    case SHAPE_DATETIME:
    case SHAPE_TIMESTAMP:
        value = read_moment(&cell->time, type);
        break;
    case SHAPE_TIME: {
        int64_t span = cell->time.day * MICROSECONDS_PER_DAY + time_of_day(&cell->time);
        value = (Value){.interval = {.microseconds = cell->time.neg ? -span : span}};
        break;
    }
    default:
        if (type != TYPE_BYTEA) {
            return builder_add_text(builder, row, cell->bytes->data, cell->length, error);
        }
        value = value_string(string_view_copy(builder->arena, cell->bytes->data, cell->length));
    }
    builder_add_value(builder, row, &value);
    return true;
}

static MUST_USE bool add_row(const MysqlResult *result, ColumnBuilder *builders, Rows *rows, Error *error) {
    const Fetch *fetch = result->fetch;
    for (size_t index = 0; index < fetch->column_count; index++) {
        const Cell *cell = &result->cells[index];
        if (cell->is_null) {
            builder_add_null(&builders[index], rows->count);
            continue;
        }
        TRY(add_cell(cell, &builders[index], rows->count, error) ||
            fetch_blame_column(&fetch->columns[index], error));
        rows->received_bytes += cell->bytes != NULL ? cell->length + 1 : sizeof(int64_t);
    }
    rows->count++;
    return true;
}

bool mysql_result_read(MysqlResult *result, Rows *rows, Error *error) {
    ColumnBuilder *builders = builders_create(result->fetch, rows->arena);
    size_t gathered_bytes = 0;
    while (!rows->is_last && rows->count < BATCH_ROWS && rows->received_bytes < ROWS_TARGET_BYTES) {
        if (rows->received_bytes >= gathered_bytes) {
            link_let_rows_gather(result->link);
            gathered_bytes = rows->received_bytes + ROWS_GATHERED_BYTES;
        }
        TRY(fetch_row(result, rows->arena, &rows->is_last, error));
        TRY(rows->is_last || add_row(result, builders, rows, error));
    }
    builders_finish(builders, result->fetch, rows);
    return true;
}
