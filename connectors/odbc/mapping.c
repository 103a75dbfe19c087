#include "connectors/odbc/mapping.h"

#include <sqlext.h>

enum {
    UNSIGNED_BIGINT_DIGITS = 20,
    /* Drivers report more for numbers that have no fixed precision. */
    NUMERIC_MAXIMUM_DIGITS = 65,
    CHARACTER_MAXIMUM_LENGTH = 10485760,
};

static const ColumnForm native_form = {.encoding = ENCODING_NATIVE};
static const ColumnForm integer_form = {.exact = "$",
                                        .nullness = "$",
                                        .equality = FIDELITY_EXACT,
                                        .order = FIDELITY_EXACT,
                                        .encoding = ENCODING_NATIVE};
/* Whatever the collation, a string equals itself. */
static const ColumnForm string_form = {.equality = FIDELITY_SUPERSET, .encoding = ENCODING_NATIVE};
static const ColumnForm postgres_text_form = {.fetched = "CAST($ AS text)"};
static const ColumnForm mysql_text_form = {.fetched = "CAST($ AS CHAR)"};
static const ColumnForm mysql_float_form = {.fetched = "CAST($ + 0e0 AS CHAR)"};

/* Types that a driver describes wrongly, or whose values do not all fit ODBC's C types. */
static const struct {
    Product product;
    TypeId type;
    const char *type_name;
    const ColumnForm *form;
} exceptions[] = {
    {.product = PRODUCT_POSTGRES, .type_name = "bool", .type = TYPE_BOOLEAN, .form = &postgres_text_form},
    {.product = PRODUCT_POSTGRES, .type_name = "numeric", .type = TYPE_NUMERIC, .form = &postgres_text_form},
    {.product = PRODUCT_POSTGRES, .type_name = "date", .type = TYPE_DATE, .form = &postgres_text_form},
    {.product = PRODUCT_POSTGRES, .type_name = "time", .type = TYPE_TIME, .form = &postgres_text_form},
    {.product = PRODUCT_POSTGRES,
     .type_name = "timestamp",
     .type = TYPE_TIMESTAMP,
     .form = &postgres_text_form},
    {.product = PRODUCT_POSTGRES,
     .type_name = "timestamp without time zone",
     .type = TYPE_TIMESTAMP,
     .form = &postgres_text_form},
    {.product = PRODUCT_POSTGRES,
     .type_name = "timestamptz",
     .type = TYPE_TIMESTAMPTZ,
     .form = &postgres_text_form},
    {.product = PRODUCT_POSTGRES,
     .type_name = "interval",
     .type = TYPE_INTERVAL,
     .form = &postgres_text_form},
    {.product = PRODUCT_POSTGRES, .type_name = "money", .type = TYPE_TEXT, .form = &postgres_text_form},
    {.product = PRODUCT_MYSQL, .type_name = "float", .type = TYPE_REAL, .form = &mysql_float_form},
    {.product = PRODUCT_MYSQL, .type_name = "time", .type = TYPE_INTERVAL, .form = &mysql_text_form},
    {.product = PRODUCT_MYSQL, .type_name = "timestamp", .type = TYPE_TIMESTAMPTZ, .form = &native_form},
};

static Type map_numeric(const OdbcColumn *column) {
    bool is_usable = column->size >= 1 && column->size <= NUMERIC_MAXIMUM_DIGITS && column->scale >= 0 &&
                     (size_t)column->scale <= column->size;
    return is_usable ? type_numeric((int)column->size, column->scale) : type_plain(TYPE_NUMERIC);
}

static Type map_type(const OdbcColumn *column) {
    switch (column->sql_type) {
    case SQL_BIT:
        return type_plain(TYPE_BOOLEAN);
    case SQL_TINYINT:
        return type_plain(TYPE_SMALLINT);
    case SQL_SMALLINT:
        return type_plain(column->is_unsigned ? TYPE_INTEGER : TYPE_SMALLINT);
    case SQL_INTEGER:
        return type_plain(column->is_unsigned ? TYPE_BIGINT : TYPE_INTEGER);
    case SQL_BIGINT:
        return column->is_unsigned ? type_numeric(UNSIGNED_BIGINT_DIGITS, 0) : type_plain(TYPE_BIGINT);
    case SQL_DECIMAL:
    case SQL_NUMERIC:
        return map_numeric(column);
    case SQL_REAL:
        return type_plain(TYPE_REAL);
    case SQL_FLOAT:
    case SQL_DOUBLE:
        return type_plain(TYPE_DOUBLE);
    case SQL_CHAR:
    case SQL_WCHAR:
        return column->size >= 1 && column->size <= CHARACTER_MAXIMUM_LENGTH
                   ? type_with_length(TYPE_CHARACTER, (int)column->size)
                   : type_plain(TYPE_TEXT);
    case SQL_BINARY:
    case SQL_VARBINARY:
    case SQL_LONGVARBINARY:
        return type_plain(TYPE_BYTEA);
    case SQL_TYPE_DATE:
        return type_plain(TYPE_DATE);
    case SQL_TYPE_TIME:
        return type_plain(TYPE_TIME);
    case SQL_TYPE_TIMESTAMP:
        return type_plain(TYPE_TIMESTAMP);
    case SQL_GUID:
        return type_plain(TYPE_UUID);
    default:
        return type_plain(column->sql_type >= SQL_INTERVAL_YEAR &&
                                  column->sql_type <= SQL_INTERVAL_MINUTE_TO_SECOND
                              ? TYPE_INTERVAL
                              : TYPE_TEXT);
    }
}

/* Drivers also describe years as integers, and enums and documents as strings, so the name must agree. */
static const ColumnForm *choose_form(Type type, const OdbcColumn *column) {
    if (type_is_integer(type.id) &&
        (strstr(column->type_name, "int") || strstr(column->type_name, "serial"))) {
        return &integer_form;
    }
    bool is_short_string = column->sql_type == SQL_VARCHAR || column->sql_type == SQL_WVARCHAR;
    return is_short_string && strstr(column->type_name, "char") ? &string_form : &native_form;
}

MappedColumn odbc_map_column(Product product, const OdbcColumn *column) {
    for (size_t index = 0; index < COUNT_OF(exceptions); index++) {
        if (exceptions[index].product == product &&
            strcmp(exceptions[index].type_name, column->type_name) == 0) {
            return (MappedColumn){.type = type_plain(exceptions[index].type), .form = exceptions[index].form};
        }
    }
    Type type = map_type(column);
    return (MappedColumn){.type = type, .form = choose_form(type, column)};
}
