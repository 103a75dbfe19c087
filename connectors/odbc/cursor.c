#include "connectors/odbc/cursor.h"

#include <ctype.h>
#include <unicode/ustring.h>

#include "base/utf8.h"
#include "base/words.h"
#include "connectors/odbc/mapping.h"
#include "connectors/odbc/sqlite.h"
#include "connectors/sql/builder.h"
#include "engine/types/calendar.h"

enum {
    BLOCK_ROWS = 256,
    SHORT_TEXT_BYTES = 128, /* holds any number, time or UUID */
    /* For a column of text or bytes in a block. */
    USUAL_CHARACTERS = 128,
    MOST_CHARACTERS = 512,
    CHARACTER_BYTES = 4,
    FIRST_PIECE_BYTES = 4096,
    NANOSECONDS_PER_MICROSECOND = 1000,
};

/* How one column is asked for, and where it arrives. */
typedef struct Slot {
    SQLSMALLINT c_type;
    size_t width;      /* 0 if its values are not to be bound */
    bool may_overflow; /* a value that is longer is asked for again, in pieces */
    char *block;       /* a value for each row of a block */
    SQLLEN *sizes;     /* likewise, or SQL_NULL_DATA */
} Slot;

struct Cursor {
    SQLHSTMT statement;
    const Fetch *fetch;
    Slot *slots;
    bool is_bound;
    bool has_blocks; /* and not just one bound row at a time */
    SQLULEN fetched_rows;
    SQLUSMALLINT statuses[BLOCK_ROWS];
    Buffer *piecewise;
};

static const char *translate_state(const char *state) {
    /* The second is how PostgreSQL ends a session. */
    if (strncmp(state, "08", 2) == 0 || strncmp(state, "57P", 3) == 0 || strcmp(state, "HYT01") == 0) {
        return SQLSTATE_CONNECTION_FAILURE;
    }
    /* The last is how MySQL stops a query. */
    if (words_contain("HYT00 HY008 70100", state)) {
        return SQLSTATE_QUERY_CANCELED;
    }
    /* These mean there what they mean here. Classes 21 and 22 are faults of the data; 53, deadlocks and locks
     * that were not got are troubles that pass, which must not be taken for a table that cannot be read. */
    static const char *const shared[] = {"21",
                                         "22",
                                         "53",
                                         "40001",
                                         "40P01",
                                         "55P03",
                                         SQLSTATE_FEATURE_NOT_SUPPORTED,
                                         SQLSTATE_READ_ONLY_SQL_TRANSACTION,
                                         SQLSTATE_QUERY_CANCELED};
    for (size_t index = 0; index < COUNT_OF(shared); index++) {
        if (strncmp(state, shared[index], strlen(shared[index])) == 0 && strlen(state) == SQL_SQLSTATE_SIZE) {
            return state;
        }
    }
    return SQLSTATE_FDW_ERROR;
}

bool odbc_check(SQLRETURN status, SQLSMALLINT handle_type, SQLHANDLE handle, Error *error) {
    if (SQL_SUCCEEDED(status)) {
        return true;
    }
    char state[SQL_SQLSTATE_SIZE + 1] = "HY000";
    char text[ODBC_NAME_BYTES] = "the driver gave no reason";
    SQLINTEGER number;
    SQLSMALLINT length;
    SQLGetDiagRec(handle_type, handle, 1, (SQLCHAR *)state, &number, (SQLCHAR *)text, sizeof text, &length);
    for (char *at = text; (at = strchr(at, '\n')) != NULL;) {
        *at = ' ';
    }
    FAIL(error, translate_state(state), "%s (ODBC state %s)",
         utf8_is_text(text, strlen(text)) ? text : "the driver's message is not in UTF-8", state);
}

static MUST_USE bool check(SQLHSTMT statement, SQLRETURN status, Error *error) {
    return odbc_check(status, SQL_HANDLE_STMT, statement, error);
}

bool odbc_describe_column(SQLHSTMT statement, size_t index, OdbcColumn *column, Error *error) {
    SQLUSMALLINT number = (SQLUSMALLINT)(index + 1);
    SQLSMALLINT length, sql_type, scale, nullable;
    SQLULEN size;
    SQLLEN is_unsigned = 0;
    *column = (OdbcColumn){0};
    TRY(check(statement,
              SQLDescribeCol(statement, number, (SQLCHAR *)column->name, sizeof column->name, &length,
                             &sql_type, &size, &scale, &nullable),
              error));
    TRY(check(statement,
              SQLColAttribute(statement, number, SQL_DESC_TYPE_NAME, column->type_name,
                              sizeof column->type_name, &length, NULL),
              error));
    TRY(check(statement, SQLColAttribute(statement, number, SQL_DESC_UNSIGNED, NULL, 0, NULL, &is_unsigned),
              error));
    for (char *letter = column->type_name; *letter != '\0'; letter++) {
        *letter = (char)tolower((unsigned char)*letter);
    }
    column->sql_type = sql_type;
    column->size = size;
    column->scale = scale;
    column->is_unsigned = is_unsigned == SQL_TRUE;
    return utf8_check_text(column->name, strlen(column->name), error);
}

/* Only the drivers that are known to go back to a value of a block do without a declared length. */
static Slot choose_long_slot(SQLSMALLINT c_type, Product product, const OdbcColumn *described) {
    bool is_short = described->size > 0 && described->size <= MOST_CHARACTERS;
    Slot slot = {.c_type = c_type, .may_overflow = true};
    if (product == PRODUCT_POSTGRES || product == PRODUCT_SQLITE || (product == PRODUCT_MYSQL && is_short)) {
        bool is_declared = is_short && product != PRODUCT_SQLITE;
        slot.width = ((is_declared ? described->size : USUAL_CHARACTERS) + 1) * CHARACTER_BYTES;
    }
    return slot;
}

static Slot choose_slot(const FetchColumn *column, Product product, const OdbcColumn *described) {
    Type type = column->type;
    if (type_info(type.id)->layout == LAYOUT_STRING &&
        (type.id != TYPE_NUMERIC || type.modifier == NO_MODIFIER)) {
        bool is_wide = described->sql_type == SQL_WCHAR || described->sql_type == SQL_WVARCHAR ||
                       described->sql_type == SQL_WLONGVARCHAR;
        bool is_binary = type.id == TYPE_BYTEA && column->encoding == ENCODING_NATIVE;
        return choose_long_slot(is_binary ? SQL_C_BINARY
                                : is_wide ? SQL_C_WCHAR
                                          : SQL_C_CHAR,
                                product, described);
    }
    switch (column->encoding == ENCODING_NATIVE ? type.id : TYPE_NONE) {
    case TYPE_BOOLEAN:
        return (Slot){.c_type = SQL_C_BIT, .width = sizeof(SQLCHAR)};
    case TYPE_SMALLINT:
    case TYPE_INTEGER:
    case TYPE_BIGINT:
        return (Slot){.c_type = SQL_C_SBIGINT, .width = sizeof(SQLBIGINT)};
    case TYPE_REAL:
    case TYPE_DOUBLE:
        return (Slot){.c_type = SQL_C_DOUBLE, .width = sizeof(SQLDOUBLE)};
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return (Slot){.c_type = SQL_C_TYPE_TIMESTAMP, .width = sizeof(SQL_TIMESTAMP_STRUCT)};
    case TYPE_INTERVAL: {
        bool is_in_months = described->sql_type == SQL_INTERVAL_YEAR ||
                            described->sql_type == SQL_INTERVAL_MONTH ||
                            described->sql_type == SQL_INTERVAL_YEAR_TO_MONTH;
        return (Slot){.c_type = is_in_months ? SQL_C_INTERVAL_YEAR_TO_MONTH : SQL_C_INTERVAL_DAY_TO_SECOND,
                      .width = sizeof(SQL_INTERVAL_STRUCT)};
    }
    default:
        return (Slot){.c_type = SQL_C_CHAR, .width = SHORT_TEXT_BYTES};
    }
}

static MUST_USE bool bind_block(Cursor *cursor, Arena *arena, Error *error) {
    SQLHSTMT statement = cursor->statement;
    /* A driver may refuse blocks or choose smaller ones, so it is the count it reports that matters. */
    if (cursor->has_blocks) {
        SQLSetStmtAttr(statement, SQL_ATTR_ROW_ARRAY_SIZE, (SQLPOINTER)BLOCK_ROWS, 0);
    }
    TRY(check(statement, SQLSetStmtAttr(statement, SQL_ATTR_ROWS_FETCHED_PTR, &cursor->fetched_rows, 0),
              error));
    TRY(check(statement, SQLSetStmtAttr(statement, SQL_ATTR_ROW_STATUS_PTR, cursor->statuses, 0), error));
    for (size_t index = 0; index < cursor->fetch->column_count; index++) {
        Slot *slot = &cursor->slots[index];
        slot->block = arena_alloc(arena, BLOCK_ROWS * slot->width);
        slot->sizes = NEW_ARRAY(arena, SQLLEN, BLOCK_ROWS);
        TRY(check(statement,
                  SQLBindCol(statement, (SQLUSMALLINT)(index + 1), slot->c_type, slot->block,
                             (SQLLEN)slot->width, slot->sizes),
                  error));
    }
    return true;
}

static bool is_exact_number(TypeId id) {
    return type_is_integer(id) || id == TYPE_NUMERIC;
}

Cursor *cursor_open(SQLHSTMT statement, Product product, const Fetch *fetch, Arena *arena, Error *error) {
    Cursor *cursor = NEW(arena, Cursor);
    *cursor = (Cursor){.statement = statement,
                       .fetch = fetch,
                       .slots = NEW_ARRAY(arena, Slot, fetch->column_count),
                       .is_bound = fetch->column_count > 0,
                       .has_blocks = product != PRODUCT_SQLITE,
                       .fetched_rows = 1,
                       .piecewise = buffer_create(arena)};
    for (size_t index = 0; index < fetch->column_count; index++) {
        const FetchColumn *column = &fetch->columns[index];
        OdbcColumn described;
        TRY(odbc_describe_column(statement, index, &described, error));
        TypeId given = odbc_map_column(product, &described).type.id;
        bool is_other = column->encoding == ENCODING_NATIVE && given != column->type.id;
        TRY(!is_other || (is_exact_number(given) && is_exact_number(column->type.id)) ||
            fetch_report_changed_type(column, error));
        /* A driver would drop a decimal's fraction in making it an integer. */
        bool needs_text = is_other && given == TYPE_NUMERIC;
        cursor->slots[index] = needs_text ? (Slot){.c_type = SQL_C_CHAR, .width = SHORT_TEXT_BYTES}
                                          : choose_slot(column, product, &described);
        cursor->is_bound &= cursor->slots[index].width > 0;
    }
    TRY(!cursor->is_bound || bind_block(cursor, arena, error));
    return cursor;
}

static MUST_USE bool read_moment(const SQL_TIMESTAMP_STRUCT *moment, TypeId type, Value *value,
                                 Error *error) {
    CalendarDate date = {.year = moment->year, .month = moment->month, .day = moment->day};
    /* MySQL's dates that are none. */
    if (date.year == 0 || date.month == 0 || date.day == 0) {
        *value = value_null();
        return true;
    }
    if (!calendar_is_valid(date)) {
        FAIL(error, SQLSTATE_DATETIME_FIELD_OVERFLOW, "date out of range: %d-%02d-%02d", date.year,
             date.month, date.day);
    }
    int64_t days = calendar_to_days(date);
    int64_t time = moment->hour * MICROSECONDS_PER_HOUR + moment->minute * MICROSECONDS_PER_MINUTE +
                   moment->second * MICROSECONDS_PER_SECOND +
                   (moment->fraction + NANOSECONDS_PER_MICROSECOND / 2) / NANOSECONDS_PER_MICROSECOND;
    *value = value_integer(type == TYPE_DATE ? days : days * MICROSECONDS_PER_DAY + time);
    return true;
}

/* An interval's fraction has six digits unless the application asks for others. */
static Value read_interval(const SQL_INTERVAL_STRUCT *interval, SQLSMALLINT c_type) {
    int sign = interval->interval_sign == SQL_TRUE ? -1 : 1;
    if (c_type == SQL_C_INTERVAL_YEAR_TO_MONTH) {
        const SQL_YEAR_MONTH_STRUCT *span = &interval->intval.year_month;
        return (Value){.interval = {.months = sign * (int32_t)(span->year * MONTHS_PER_YEAR + span->month)}};
    }
    const SQL_DAY_SECOND_STRUCT *span = &interval->intval.day_second;
    int64_t time = span->hour * MICROSECONDS_PER_HOUR + span->minute * MICROSECONDS_PER_MINUTE +
                   span->second * MICROSECONDS_PER_SECOND + span->fraction;
    return (Value){.interval = {.days = sign * (int32_t)span->day, .microseconds = sign * time}};
}

static MUST_USE bool add_text(const FetchColumn *column, const char *text, size_t length,
                              ColumnBuilder *builder, size_t row, Error *error) {
    if (column->encoding == ENCODING_SQLITE_LITERAL || column->encoding == ENCODING_SQLITE_ANY_LITERAL) {
        return sqlite_add_literal(column, text, length, builder, row, error);
    }
    return builder_add_text(builder, row, text, length, error);
}

static MUST_USE bool add_wide_text(const FetchColumn *column, const UChar *units, size_t count,
                                   ColumnBuilder *builder, size_t row, Error *error) {
    size_t capacity = LESSER(3 * count, STRING_MAXIMUM_BYTES);
    char *text = arena_alloc_raw(builder->arena, capacity);
    int32_t length;
    UErrorCode status = U_ZERO_ERROR;
    u_strToUTF8(text, (int32_t)capacity, &length, units, (int32_t)count, &status);
    if (U_FAILURE(status)) {
        FAIL(error, SQLSTATE_CHARACTER_NOT_IN_REPERTOIRE, "the value is not valid UTF-16, or is too long");
    }
    return add_text(column, text, (size_t)length, builder, row, error);
}

static MUST_USE bool add_value(const FetchColumn *column, SQLSMALLINT c_type, const void *data, size_t size,
                               ColumnBuilder *builder, size_t row, Error *error) {
    Value value;
    switch (c_type) {
    case SQL_C_BIT:
        return builder_add_integer(builder, row, *(const SQLCHAR *)data, error);
    case SQL_C_SBIGINT:
        return builder_add_integer(builder, row, *(const SQLBIGINT *)data, error);
    case SQL_C_CHAR:
        return add_text(column, data, size, builder, row, error);
    case SQL_C_WCHAR:
        return add_wide_text(column, data, size / sizeof(UChar), builder, row, error);
    case SQL_C_DOUBLE:
        value =
            value_real(column->type.id == TYPE_REAL ? (float)*(const double *)data : *(const double *)data);
        break;
    case SQL_C_TYPE_TIMESTAMP:
        TRY(read_moment(data, column->type.id, &value, error));
        break;
    case SQL_C_BINARY:
        value = value_string(string_view_copy(builder->arena, data, size));
        break;
    default:
        value = read_interval(data, c_type);
    }
    builder_add_value(builder, row, &value);
    return true;
}

/* Gathers one value of the current row. Each piece of text ends in a terminator, which is dropped. */
static MUST_USE bool get_whole_value(Cursor *cursor, size_t index, SQLLEN *size, Error *error) {
    const Slot *slot = &cursor->slots[index];
    bool is_text = slot->c_type == SQL_C_CHAR || slot->c_type == SQL_C_WCHAR;
    size_t terminator = slot->c_type == SQL_C_WCHAR ? sizeof(SQLWCHAR) : is_text;
    Buffer *whole = cursor->piecewise;
    whole->length = 0;
    for (size_t room = FIRST_PIECE_BYTES; whole->length < STRING_MAXIMUM_BYTES; room *= 2) {
        SQLRETURN status =
            SQLGetData(cursor->statement, (SQLUSMALLINT)(index + 1), slot->c_type,
                       buffer_reserve(whole, room + terminator), (SQLLEN)(room + terminator), size);
        if (status == SQL_NO_DATA) {
            *size = 0;
        } else {
            TRY(check(cursor->statement, status, error));
        }
        if (*size == SQL_NULL_DATA) {
            return true;
        }
        if (*size != SQL_NO_TOTAL && (size_t)*size <= room) {
            *size += (SQLLEN)whole->length;
            return true;
        }
        whole->length += room;
    }
    FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "the value is longer than 1 GB");
}

/* Gathers a value that did not fit its place in the block, where it was said to have `*size` bytes. */
static MUST_USE bool get_overflowed_value(Cursor *cursor, size_t index, size_t row, SQLLEN *size,
                                          Error *error) {
    SQLHSTMT statement = cursor->statement;
    SQLLEN announced = *size;
    TRY(!cursor->has_blocks ||
        check(statement, SQLSetPos(statement, row + 1, SQL_POSITION, SQL_LOCK_NO_CHANGE), error));
    TRY(get_whole_value(cursor, index, size, error));
    if (announced != SQL_NO_TOTAL && *size != announced) {
        FAIL(error, SQLSTATE_STRING_DATA_RIGHT_TRUNCATION, "the driver did not give the whole value");
    }
    return true;
}

/* `row` is of the driver's block, and becomes the next of `rows`. */
static MUST_USE bool add_cell(Cursor *cursor, size_t index, size_t row, ColumnBuilder *builder, Rows *rows,
                              Error *error) {
    const Slot *slot = &cursor->slots[index];
    SQLLEN size;
    const char *data;
    if (cursor->is_bound) {
        size = slot->sizes[row];
        data = slot->block + row * slot->width;
        bool is_full = size != SQL_NULL_DATA && (size_t)size > slot->width - sizeof(SQLWCHAR);
        if (is_full && slot->may_overflow) {
            TRY(get_overflowed_value(cursor, index, row, &size, error));
            data = cursor->piecewise->data;
        } else if (is_full && slot->c_type == SQL_C_CHAR) {
            FAIL(error, SQLSTATE_STRING_DATA_RIGHT_TRUNCATION, "the value is too long for its type");
        }
    } else {
        TRY(get_whole_value(cursor, index, &size, error));
        data = cursor->piecewise->data;
    }
    if (size == SQL_NULL_DATA) {
        builder_add_null(builder, rows->count);
        return true;
    }
    rows->received_bytes += (size_t)size;
    return add_value(&cursor->fetch->columns[index], slot->c_type, data, (size_t)size, builder, rows->count,
                     error);
}

static MUST_USE bool add_block(Cursor *cursor, ColumnBuilder *builders, Rows *rows, Error *error) {
    const Fetch *fetch = cursor->fetch;
    for (size_t row = 0; row < cursor->fetched_rows; row++, rows->count++) {
        TRY(cursor->statuses[row] != SQL_ROW_ERROR || check(cursor->statement, SQL_ERROR, error));
        for (size_t index = 0; index < fetch->column_count; index++) {
            TRY(add_cell(cursor, index, row, &builders[index], rows, error) ||
                fetch_blame_column(&fetch->columns[index], error));
        }
    }
    return true;
}

static SQLRETURN fetch_block(Cursor *cursor) {
    /* MariaDB's driver leaves the size of a bit as it finds it, unless the bit is null. */
    for (size_t index = 0; cursor->is_bound && index < cursor->fetch->column_count; index++) {
        memset(cursor->slots[index].sizes, 0, cursor->fetched_rows * sizeof(SQLLEN));
    }
    return SQLFetch(cursor->statement);
}

bool cursor_read(Cursor *cursor, Rows *rows, Error *error) {
    ColumnBuilder *builders = builders_create(cursor->fetch, rows->arena);
    size_t step = cursor->is_bound && cursor->has_blocks ? BLOCK_ROWS : 1;
    while (!rows->is_last && rows->count + step <= BATCH_ROWS && rows->received_bytes < ROWS_TARGET_BYTES) {
        SQLRETURN status = fetch_block(cursor);
        rows->is_last = status == SQL_NO_DATA;
        TRY(rows->is_last ||
            (check(cursor->statement, status, error) && add_block(cursor, builders, rows, error)));
    }
    builders_finish(builders, cursor->fetch, rows);
    return true;
}
