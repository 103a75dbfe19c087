#include "connectors/mysql/schema.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "connectors/mysql/statistics.h"
#include "engine/types/calendar.h"

enum {
    UNSIGNED_BIGINT_DIGITS = 20,
    /* Days from 2000-01-01 to dates just inside the range of TIMESTAMP, 1970 to 2038. */
    FIRST_TIMESTAMP_DAY = -10955,
    LAST_TIMESTAMP_DAY = 13880,
};

static bool is_ascii(const Value *constant) {
    return utf8_is_ascii(string_data(&constant->string), constant->string.length);
}

static bool fits_timestamp(const Value *constant) {
    return constant->integer >= FIRST_TIMESTAMP_DAY * MICROSECONDS_PER_DAY &&
           constant->integer <= LAST_TIMESTAMP_DAY * MICROSECONDS_PER_DAY;
}

/* A column's own collation may ignore case, accents and trailing spaces, so its "=" can match more
 * rows than ours, never fewer. A constant that its character set cannot hold is an error there. */
typedef struct TextForms {
    ColumnForm unicode;
    ColumnForm narrow;
    ColumnForm other; /* ENUM, SET, JSON, UUID and the like, as they print */
} TextForms;

#define AS_UTF8 "CONVERT($ USING utf8mb4)"
#define TEXT_FORMS(exact_form)                                                              \
    {                                                                                       \
        .unicode = {.exact = (exact_form), .nullness = "$", .equality = FIDELITY_SUPERSET}, \
        .narrow = {.exact = (exact_form),                                                   \
                   .nullness = "$",                                                         \
                   .equality = FIDELITY_SUPERSET,                                           \
                   .admits = is_ascii},                                                     \
        .other = {.fetched = AS_UTF8, .exact = (exact_form), .nullness = "$"},              \
    }

static const TextForms text_forms[FLAVOR_COUNT] = {
    [FLAVOR_MARIADB] = TEXT_FORMS(AS_UTF8 " COLLATE utf8mb4_nopad_bin"),
    [FLAVOR_MYSQL] = TEXT_FORMS(AS_UTF8 " COLLATE utf8mb4_0900_bin"),
    [FLAVOR_OLD_MYSQL] = TEXT_FORMS(NULL),
};

/* We read a zero or impossible date as null, while the source lets it pass comparisons. */
#define REAL_DATE \
    "CASE WHEN YEAR($) > 0 AND MONTH($) > 0 AND DAY($) BETWEEN 1 AND DAY(LAST_DAY($)) THEN $ END"

static const ColumnForm date_form = {
    .exact = REAL_DATE, .nullness = REAL_DATE, .equality = FIDELITY_SUPERSET, .order = FIDELITY_SUPERSET};
static const ColumnForm timestamp_form = {.exact = REAL_DATE,
                                          .nullness = REAL_DATE,
                                          .equality = FIDELITY_SUPERSET,
                                          .order = FIDELITY_SUPERSET,
                                          .admits = fits_timestamp};
/* Bare, a YEAR of 2024 equals 24, a BIT may compare as bytes, and FLOAT(m,d) only to d places. */
static const ColumnForm number_form = {.exact = "($ + 0)", .nullness = "$"};
static const ColumnForm float_form = {.exact = "($ + 0e0)", .nullness = "$"};
static const ColumnForm opaque_form = {.nullness = "$"};

typedef struct Mapping {
    const char *names; /* each with a space before and after it */
    TypeId type;
    TypeId unsigned_type;   /* if it is another */
    const ColumnForm *form; /* NULL for text */
} Mapping;

static const Mapping mappings[] = {
    {.names = " tinyint ", .type = TYPE_SMALLINT, .form = &plain_column_form},
    {.names = " smallint ", .type = TYPE_SMALLINT, .unsigned_type = TYPE_INTEGER, .form = &plain_column_form},
    {.names = " mediumint ", .type = TYPE_INTEGER, .form = &plain_column_form},
    {.names = " int ", .type = TYPE_INTEGER, .unsigned_type = TYPE_BIGINT, .form = &plain_column_form},
    {.names = " bigint ", .type = TYPE_BIGINT, .unsigned_type = TYPE_NUMERIC, .form = &plain_column_form},
    {.names = " decimal ", .type = TYPE_NUMERIC, .form = &plain_column_form},
    {.names = " float ", .type = TYPE_REAL, .form = &float_form},
    {.names = " double ", .type = TYPE_DOUBLE, .form = &float_form},
    {.names = " bit ", .type = TYPE_BIGINT, .form = &number_form},
    {.names = " year ", .type = TYPE_SMALLINT, .form = &number_form},
    {.names = " char ", .type = TYPE_CHARACTER},
    {.names = " varchar ", .type = TYPE_VARCHAR},
    {.names = " tinytext text mediumtext longtext enum set json uuid inet4 inet6 ", .type = TYPE_TEXT},
    {.names = " binary varbinary tinyblob blob mediumblob longblob ",
     .type = TYPE_BYTEA,
     .form = &plain_column_form},
    {.names = " geometry point linestring polygon multipoint multilinestring multipolygon geometrycollection"
              " geomcollection ",
     .type = TYPE_BYTEA,
     .form = &opaque_form},
    {.names = " date ", .type = TYPE_DATE, .form = &date_form},
    {.names = " datetime ", .type = TYPE_TIMESTAMP, .form = &date_form},
    {.names = " timestamp ", .type = TYPE_TIMESTAMPTZ, .form = &timestamp_form},
    {.names = " time ", .type = TYPE_INTERVAL, .form = &opaque_form},
};

enum {
    COLUMN_TYPE_NAME,
    COLUMN_DECLARATION,
    COLUMN_SIZE,
    COLUMN_SCALE,
    COLUMN_CHARACTER_SET,
    COLUMN_NAME = MYSQL_TYPE_FIELD_COUNT,
    COLUMN_FIELD_COUNT,
};

static const char columns_query[] =
    "SELECT " MYSQL_TYPE_FIELDS
    ", column_name FROM information_schema.columns WHERE %s ORDER BY ordinal_position";

/* The plain test lets the server look at one table only; the other tells "T" from "t". */
static const char *match_name(const char *column, const char *name, Arena *arena) {
    const char *literal = dialect_quote_string(&mysql_dialect, name, arena);
    return arena_format(arena, "%s = %s AND CAST(%s AS BINARY) = %s", column, literal, column, literal);
}

bool mysql_schema_list(Link *link, Arena *arena, StringList *schemas, Error *error) {
    return link_query_names(link, "SELECT schema_name FROM information_schema.schemata", arena, schemas,
                            error);
}

bool mysql_schema_list_tables(Link *link, const char *schema, Arena *arena, StringList *tables,
                              Error *error) {
    const char *sql = arena_format(arena, "SELECT table_name FROM information_schema.tables WHERE %s",
                                   match_name("table_schema", schema, arena));
    return link_query_names(link, sql, arena, tables, error);
}

static bool is_listed(const char *names, const char *name) {
    for (const char *at = names; *name != '\0' && (at = strstr(at + 1, name)) != NULL;) {
        if (at[-1] == ' ' && at[strlen(name)] == ' ') {
            return true;
        }
    }
    return false;
}

static const Mapping *find_mapping(const char *const *column) {
    for (const Mapping *mapping = mappings; mapping < mappings + COUNT_OF(mappings); mapping++) {
        if (is_listed(mapping->names, column[COLUMN_TYPE_NAME])) {
            return mapping;
        }
    }
    return NULL;
}

Type mysql_schema_map_type(const char *const *column, Arena *arena, const char **unreadable_type) {
    const Mapping *mapping = find_mapping(column);
    if (mapping == NULL) {
        *unreadable_type = arena_copy_string(arena, column[COLUMN_TYPE_NAME]);
        return type_plain(TYPE_TEXT);
    }
    int size = (int)strtol(column[COLUMN_SIZE], NULL, 10);
    bool is_unsigned = mapping->unsigned_type != TYPE_NONE && strstr(column[COLUMN_DECLARATION], " unsigned");
    bool is_bit = strcmp(column[COLUMN_TYPE_NAME], "bit") == 0;
    TypeId id = is_unsigned ? mapping->unsigned_type : mapping->type;
    if (is_bit && size == 1) {
        return type_plain(TYPE_BOOLEAN);
    }
    if ((is_bit && size == 64) || (is_unsigned && id == TYPE_NUMERIC)) {
        return type_numeric(UNSIGNED_BIGINT_DIGITS, 0);
    }
    if (id == TYPE_NUMERIC) {
        return type_numeric(size, (int)strtol(column[COLUMN_SCALE], NULL, 10));
    }
    return (id == TYPE_CHARACTER || id == TYPE_VARCHAR) && size > 0 ? type_with_length(id, size)
                                                                    : type_plain(id);
}

static const ColumnForm *choose_text_form(const TextForms *forms, const char *const *column) {
    if (is_listed(" enum set json uuid inet4 inet6 ", column[COLUMN_TYPE_NAME])) {
        return &forms->other;
    }
    if (strcmp(column[COLUMN_CHARACTER_SET], "utf8mb4") == 0) {
        return &forms->unicode;
    }
    bool holds_ascii = is_listed(" ascii latin1 utf8 utf8mb3 ", column[COLUMN_CHARACTER_SET]);
    return holds_ascii ? &forms->narrow : &forms->other;
}

static void add_column(Definition *definition, Flavor flavor, const char *const *column) {
    const Mapping *mapping = find_mapping(column);
    const ColumnForm *form = mapping == NULL         ? &opaque_form
                             : mapping->form != NULL ? mapping->form
                                                     : choose_text_form(&text_forms[flavor], column);
    const char *unreadable_type = NULL;
    Type type = mysql_schema_map_type(column, definition->arena, &unreadable_type);
    definition_add_column(definition, column[COLUMN_NAME], type, form)->unreadable_type = unreadable_type;
}

static const char *match_table(const Definition *definition, Arena *arena) {
    return arena_format(arena, "%s AND %s", match_name("table_schema", definition->schema, arena),
                        match_name("table_name", definition->name, arena));
}

bool mysql_schema_fingerprint(Link *link, Definition *definition, Arena *scratch, Error *error) {
    const char *sql = arena_format(scratch, columns_query, match_table(definition, scratch));
    return link_query_bytes(link, sql, COLUMN_FIELD_COUNT, scratch, definition->fingerprint, error);
}

bool mysql_schema_describe(Link *link, Flavor flavor, Definition *definition, Arena *scratch, Error *error) {
    const char *table = match_table(definition, scratch);
    definition->dialect = &mysql_dialect;

    TextRows rows;
    TRY(link_query_text(link, arena_format(scratch, columns_query, table), COLUMN_FIELD_COUNT, scratch, &rows,
                        error));
    FOR_EACH (column, rows) {
        add_column(definition, flavor, column);
    }
    return mysql_statistics_add(link, flavor, definition, table, scratch, error);
}
