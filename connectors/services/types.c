/* The types and forms of the services' columns. */
#include "connectors/services/dialects.h"

enum {
    MICROSECOND_DIGITS = 6,
    /* The widest decimals that a dialect with short literals compares within its 38 digits. */
    COMPARED_WHOLE_DIGITS = 26,
    COMPARED_SCALE = 10,
    /* Oracle refuses longer literals. */
    LITERAL_MAXIMUM_BYTES = 4000,
};

#define FETCHED(expression) \
    { .fetched = (expression), .nullness = "$" }

const ServiceType sqlserver_types[] = {
    /* It counts in 1/300 s, which reads as whole milliseconds but does not compare as those. */
    {"datetime", TYPE_TIMESTAMP, {.nullness = "$", .encoding = ENCODING_NATIVE}},
    {"time", TYPE_TIME, FETCHED("CONVERT(varchar(16), $)")},
    {"datetimeoffset", TYPE_TIMESTAMPTZ, FETCHED("CONVERT(varchar(40), $, 127)")},
    /* Its sum has its own type, and soon overflows. */
    {"money", TYPE_NUMERIC, FETCHED("CAST($ AS decimal(19, 4))")},
    {"smallmoney", TYPE_NUMERIC, FETCHED("CAST($ AS decimal(10, 4))")},
    {"sql_variant", TYPE_TEXT, FETCHED("CAST($ AS nvarchar(max))")},
    {0},
};

#define ORACLE_INSTANT FETCHED("TO_CHAR(SYS_EXTRACT_UTC($), 'YYYY-MM-DD HH24:MI:SS.FF9')")

const ServiceType oracle_types[] = {
    {"timestamp with time zone", TYPE_TIMESTAMPTZ, ORACLE_INSTANT},
    {"timestamp with local time zone", TYPE_TIMESTAMPTZ, ORACLE_INSTANT},
    {0},
};

const ServiceType teradata_types[] = {
    {"timestamp with time zone", TYPE_TIMESTAMPTZ, FETCHED("CAST($ AS VARCHAR(32))")},
    {"time with time zone", TYPE_TEXT, FETCHED("CAST($ AS VARCHAR(21))")},
    {0},
};

const ServiceType redshift_types[] = {
    {"timestamptz", TYPE_TIMESTAMPTZ, FETCHED("TO_CHAR($ AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.US')")},
    {"timetz", TYPE_TEXT, FETCHED("CAST($ AS VARCHAR)")},
    {"super", TYPE_TEXT, {.fetched = "JSON_SERIALIZE($)"}},
    {0},
};

#define SNOWFLAKE_INSTANT FETCHED("TO_CHAR($, 'YYYY-MM-DD HH24:MI:SS.FF9 TZH:TZM')")

const ServiceType snowflake_types[] = {
    {"timestamp_ltz", TYPE_TIMESTAMPTZ, SNOWFLAKE_INSTANT},
    {"timestamp_tz", TYPE_TIMESTAMPTZ, SNOWFLAKE_INSTANT},
    {"time", TYPE_TIME, FETCHED("TO_CHAR($, 'HH24:MI:SS.FF9')")},
    {0},
};

const ServiceType bigquery_types[] = {
    {"timestamp", TYPE_TIMESTAMPTZ, FETCHED("CAST($ AS STRING)")},
    {"time", TYPE_TIME, FETCHED("CAST($ AS STRING)")},
    {"bignumeric", TYPE_NUMERIC, FETCHED("CAST($ AS STRING)")},
    {0},
};

const ServiceType databricks_types[] = {
    {"timestamp", TYPE_TIMESTAMPTZ, FETCHED("date_format($, 'yyyy-MM-dd HH:mm:ss.SSSSSSXXX')")},
    {0},
};

/* Databricks would replace "${name}", also within a string. */
static bool is_safe_literal(const Value *constant) {
    const StringView *string = &constant->string;
    return string->length <= LITERAL_MAXIMUM_BYTES &&
           memmem(string_data(string), string->length, "${", 2) == NULL;
}

static const ColumnForm exact_form = {.exact = "$",
                                      .nullness = "$",
                                      .equality = FIDELITY_EXACT,
                                      .order = FIDELITY_EXACT,
                                      .encoding = ENCODING_NATIVE};
static const ColumnForm string_form = {
    .nullness = "$", .equality = FIDELITY_SUPERSET, .admits = is_safe_literal, .encoding = ENCODING_NATIVE};
static const ColumnForm opaque_form = {.nullness = "$", .encoding = ENCODING_NATIVE};
static const ColumnForm text_form = {.encoding = ENCODING_TEXT};

static const ColumnForm *choose_numeric_form(const Dialect *dialect, const OdbcColumn *column, Type type) {
    bool is_narrow = type.modifier != NO_MODIFIER && column->scale <= COMPARED_SCALE &&
                     column->size - (size_t)column->scale <= COMPARED_WHOLE_DIGITS;
    return is_narrow || dialect->decimal_literal_length == 0 ? &exact_form : &opaque_form;
}

/* Drivers describe documents, arrays and large objects as strings too, so the name must agree. */
static bool is_comparable_string(const OdbcColumn *column, const ColumnForm *usual) {
    return usual->equality != FIDELITY_NONE || strcmp(column->type_name, "string") == 0;
}

static const ColumnForm *choose_form(const Dialect *dialect, const OdbcColumn *column, MappedColumn usual) {
    const ColumnForm *computed = dialect->computed[usual.type.id];
    switch (usual.type.id) {
    case TYPE_TEXT:
        return !is_comparable_string(column, usual.form) ? usual.form
               : computed != NULL                        ? computed
                                                         : &string_form;
    case TYPE_NUMERIC:
        return computed != NULL ? choose_numeric_form(dialect, column, usual.type) : usual.form;
    case TYPE_DATE:
    case TYPE_TIMESTAMP:
        /* Finer times are rounded as they are read. */
        return computed != NULL && column->scale <= MICROSECOND_DIGITS ? &exact_form : &opaque_form;
    default:
        return usual.form;
    }
}

MappedColumn service_map_column(const Service *service, const OdbcColumn *column, MappedColumn usual,
                                bool is_verbatim) {
    /* A NUMBER with no precision is a decimal, though Oracle's and Teradata's drivers call it a double. */
    if (usual.type.id == TYPE_DOUBLE && strcmp(column->type_name, "number") == 0) {
        return (MappedColumn){.type = type_plain(TYPE_NUMERIC), .form = &text_form};
    }
    if (is_verbatim) {
        return usual;
    }
    const ServiceType *special = service_find_type(service, column->type_name);
    if (special != NULL) {
        return (MappedColumn){.type = special->type == usual.type.id ? usual.type : type_plain(special->type),
                              .form = &special->form};
    }
    return (MappedColumn){.type = usual.type, .form = choose_form(service->dialect, column, usual)};
}
