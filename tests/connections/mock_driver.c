/* An ODBC driver that opens no socket and has one empty table, sales.orders. It appends each connection
 * string and statement, with a NUL after it, to the file that MOCK_DRIVER_LOG names. It refuses the user
 * "refused", with a message that repeats its password. */
#include <sqlext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Handle {
    int rows_left;
    char message[512];
} Handle;

static const struct {
    const char *name;
    const char *type_name;
    SQLULEN size;
    SQLSMALLINT sql_type;
    SQLSMALLINT scale;
} columns[] = {
    {"id", "int", 10, SQL_INTEGER, 0},
    {"customer", "bigint", 19, SQL_BIGINT, 0},
    {"price", "decimal", 12, SQL_DECIMAL, 2},
    {"wide", "decimal", 38, SQL_DECIMAL, 18},
    {"note", "varchar", 40, SQL_VARCHAR, 0},
    {"day", "date", 10, SQL_TYPE_DATE, 0},
    {"moment", "datetime2", 26, SQL_TYPE_TIMESTAMP, 6},
    {"fine", "datetime2", 27, SQL_TYPE_TIMESTAMP, 7},
    {"number", "NUMBER", 38, SQL_FLOAT, 0},
    {"datetime", "datetime", 23, SQL_TYPE_TIMESTAMP, 3},
    {"datetimeoffset", "datetimeoffset", 34, SQL_VARCHAR, 0},
    {"zoned", "TIMESTAMP(6) WITH TIME ZONE", 32, SQL_TYPE_TIMESTAMP, 6},
    {"timestamptz", "timestamptz", 32, SQL_TYPE_TIMESTAMP, 6},
    {"timestamp_tz", "TIMESTAMP_TZ", 32, SQL_TYPE_TIMESTAMP, 9},
    {"timestamp", "TIMESTAMP", 26, SQL_TYPE_TIMESTAMP, 6},
    {"time", "time", 16, SQL_TYPE_TIME, 6},
};

static SQLRETURN record(const SQLCHAR *text) {
    FILE *log = fopen(getenv("MOCK_DRIVER_LOG"), "a");
    fwrite(text, strlen((const char *)text) + 1, 1, log);
    fclose(log);
    return SQL_SUCCESS;
}

SQLRETURN SQLAllocHandle(SQLSMALLINT type, SQLHANDLE parent, SQLHANDLE *handle) {
    *handle = calloc(1, sizeof(Handle));
    return SQL_SUCCESS;
}

SQLRETURN SQLFreeHandle(SQLSMALLINT type, SQLHANDLE handle) {
    free(handle);
    return SQL_SUCCESS;
}

SQLRETURN SQLDriverConnect(SQLHDBC connection, SQLHWND window, SQLCHAR *string, SQLSMALLINT length,
                           SQLCHAR *completed, SQLSMALLINT room, SQLSMALLINT *completed_length,
                           SQLUSMALLINT prompting) {
    Handle *handle = connection;
    if (strstr((const char *)string, "UID=refused;") != NULL) {
        snprintf(handle->message, sizeof handle->message, "no login with %s",
                 strstr((const char *)string, "PWD="));
        return SQL_ERROR;
    }
    return record(string);
}

SQLRETURN SQLGetDiagRec(SQLSMALLINT type, SQLHANDLE handle, SQLSMALLINT number, SQLCHAR *state,
                        SQLINTEGER *native, SQLCHAR *text, SQLSMALLINT room, SQLSMALLINT *length) {
    const char *message = ((Handle *)handle)->message;
    if (number > 1 || *message == '\0') {
        return SQL_NO_DATA;
    }
    memcpy(state, "28000", sizeof "28000");
    *length = (SQLSMALLINT)snprintf((char *)text, (size_t)room, "%s", message);
    return SQL_SUCCESS;
}

SQLRETURN SQLGetInfo(SQLHDBC connection, SQLUSMALLINT topic, SQLPOINTER value, SQLSMALLINT room,
                     SQLSMALLINT *length) {
    if (topic == SQL_SCHEMA_USAGE) {
        *(SQLUINTEGER *)value = SQL_SU_DML_STATEMENTS;
    } else if (topic == SQL_DRIVER_ODBC_VER) {
        snprintf(value, (size_t)room, "03.00");
    }
    return SQL_SUCCESS;
}

SQLRETURN SQLExecDirect(SQLHSTMT statement, SQLCHAR *sql, SQLINTEGER length) {
    return record(sql);
}

SQLRETURN SQLPrepare(SQLHSTMT statement, SQLCHAR *sql, SQLINTEGER length) {
    return record(sql);
}

SQLRETURN SQLNumResultCols(SQLHSTMT statement, SQLSMALLINT *count) {
    *count = sizeof columns / sizeof *columns;
    return SQL_SUCCESS;
}

SQLRETURN SQLDescribeCol(SQLHSTMT statement, SQLUSMALLINT number, SQLCHAR *name, SQLSMALLINT room,
                         SQLSMALLINT *length, SQLSMALLINT *sql_type, SQLULEN *size, SQLSMALLINT *scale,
                         SQLSMALLINT *nullable) {
    *length = (SQLSMALLINT)snprintf((char *)name, (size_t)room, "%s", columns[number - 1].name);
    *sql_type = columns[number - 1].sql_type;
    *size = columns[number - 1].size;
    *scale = columns[number - 1].scale;
    *nullable = SQL_NULLABLE;
    return SQL_SUCCESS;
}

SQLRETURN SQLColAttribute(SQLHSTMT statement, SQLUSMALLINT number, SQLUSMALLINT field, SQLPOINTER text,
                          SQLSMALLINT room, SQLSMALLINT *length, SQLLEN *value) {
    if (field == SQL_DESC_TYPE_NAME) {
        *length = (SQLSMALLINT)snprintf(text, (size_t)room, "%s", columns[number - 1].type_name);
    }
    return SQL_SUCCESS;
}

SQLRETURN SQLTables(SQLHSTMT statement, SQLCHAR *catalog, SQLSMALLINT catalog_length, SQLCHAR *schema,
                    SQLSMALLINT schema_length, SQLCHAR *table, SQLSMALLINT table_length, SQLCHAR *kinds,
                    SQLSMALLINT kinds_length) {
    ((Handle *)statement)->rows_left = 1;
    return SQL_SUCCESS;
}

SQLRETURN SQLFetch(SQLHSTMT statement) {
    return ((Handle *)statement)->rows_left-- > 0 ? SQL_SUCCESS : SQL_NO_DATA;
}

SQLRETURN SQLGetData(SQLHSTMT statement, SQLUSMALLINT number, SQLSMALLINT c_type, SQLPOINTER value,
                     SQLLEN room, SQLLEN *length) {
    *length = snprintf(value, (size_t)room, "%s", number == 2 ? "sales" : "orders");
    return SQL_SUCCESS;
}

#define DO_NOTHING(name, ...)     \
    SQLRETURN name(__VA_ARGS__) { \
        return SQL_SUCCESS;       \
    }

DO_NOTHING(SQLSetEnvAttr, SQLHENV environment, SQLINTEGER name, SQLPOINTER value, SQLINTEGER length)
DO_NOTHING(SQLSetConnectAttr, SQLHDBC connection, SQLINTEGER name, SQLPOINTER value, SQLINTEGER length)
DO_NOTHING(SQLSetStmtAttr, SQLHSTMT statement, SQLINTEGER name, SQLPOINTER value, SQLINTEGER length)
DO_NOTHING(SQLBindCol, SQLHSTMT statement, SQLUSMALLINT number, SQLSMALLINT c_type, SQLPOINTER value,
           SQLLEN room, SQLLEN *length)
DO_NOTHING(SQLEndTran, SQLSMALLINT type, SQLHANDLE handle, SQLSMALLINT completion)
DO_NOTHING(SQLDisconnect, SQLHDBC connection)
