#include "connectors/mysql/schema.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "base/words.h"
#include "connectors/mysql/dialect.h"
#include "connectors/mysql/statistics.h"
#include "connectors/sql/search.h"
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
/* Adding zero instead would lose the sign of a negative one. */
static const ColumnForm float_form = {.exact = "($ * 1e0)", .nullness = "$"};
static const ColumnForm unsigned_integer_form = {.exact = "$",
                                                 .nullness = "$",
                                                 .equality = FIDELITY_EXACT,
                                                 .order = FIDELITY_EXACT,
                                                 .size = sizeof "4294967295" - 1};
/* Unsigned numbers of 64 bits are numerics to us, and must not overflow as integers do. */
static const ColumnForm wide_integer_form = {.exact = "$",
                                             .operand = "CAST($ AS DECIMAL(20))",
                                             .nullness = "$",
                                             .equality = FIDELITY_EXACT,
                                             .order = FIDELITY_EXACT};
static const ColumnForm wide_bits_form = {.exact = "CAST($ + 0 AS DECIMAL(20))", .nullness = "$"};
static const ColumnForm opaque_form = {.nullness = "$"};

typedef struct Mapping {
    const char *names;
    TypeId type;
    TypeId unsigned_type;   /* if it is another */
    const ColumnForm *form; /* NULL for text */
} Mapping;

#define GEOMETRY_TYPES                                                                              \
    "geometry point linestring polygon multipoint multilinestring multipolygon geometrycollection " \
    "geomcollection"

static const Mapping mappings[] = {
    {.names = "tinyint", .type = TYPE_SMALLINT, .form = &plain_column_form},
    {.names = "smallint", .type = TYPE_SMALLINT, .unsigned_type = TYPE_INTEGER, .form = &plain_column_form},
    {.names = "mediumint", .type = TYPE_INTEGER, .form = &plain_column_form},
    {.names = "int", .type = TYPE_INTEGER, .unsigned_type = TYPE_BIGINT, .form = &plain_column_form},
    {.names = "bigint", .type = TYPE_BIGINT, .unsigned_type = TYPE_NUMERIC, .form = &plain_column_form},
    {.names = "decimal", .type = TYPE_NUMERIC, .form = &plain_column_form},
    {.names = "float", .type = TYPE_REAL, .form = &float_form},
    {.names = "double", .type = TYPE_DOUBLE, .form = &float_form},
    {.names = "bit", .type = TYPE_BIGINT, .form = &number_form},
    {.names = "year", .type = TYPE_SMALLINT, .form = &number_form},
    {.names = "char", .type = TYPE_CHARACTER},
    {.names = "varchar", .type = TYPE_VARCHAR},
    {.names = "tinytext text mediumtext longtext enum set json uuid inet4 inet6", .type = TYPE_TEXT},
    {.names = "binary varbinary tinyblob blob mediumblob longblob",
     .type = TYPE_BYTEA,
     .form = &plain_column_form},
    {.names = GEOMETRY_TYPES, .type = TYPE_BYTEA, .form = &opaque_form},
    {.names = "date", .type = TYPE_DATE, .form = &date_form},
    {.names = "datetime", .type = TYPE_TIMESTAMP, .form = &date_form},
    {.names = "timestamp", .type = TYPE_TIMESTAMPTZ, .form = &timestamp_form},
    {.names = "time", .type = TYPE_INTERVAL, .form = &opaque_form},
};

enum {
    COLUMN_TYPE_NAME,
    COLUMN_DECLARATION,
    COLUMN_SIZE,
    COLUMN_SCALE,
    COLUMN_CHARACTER_SET,
    COLUMN_NAME = MYSQL_TYPE_FIELD_COUNT,
    COLUMN_COLLATION,
    COLUMN_IS_REQUIRED_KEY,
    COLUMN_FIELD_COUNT,
};

static const char fingerprint_query[] =
    "SELECT '%zu', CAST(ordinal_position AS CHAR), CAST(column_name AS CHAR), CAST(column_type AS CHAR),"
    " CAST(collation_name AS CHAR), CAST(is_nullable AS CHAR), CAST(column_key AS CHAR)"
    " FROM information_schema.columns WHERE %s";
enum {
    FINGERPRINT_FIELD_COUNT = 6
};

static const char search_query[] =
    "SELECT '%zu', CAST(schema_name AS CHAR), '', '', '', '', '' FROM information_schema.schemata WHERE %s"
    " UNION ALL SELECT '%zu', CAST(table_schema AS CHAR), CAST(table_name AS CHAR), '', '', '', ''"
    " FROM information_schema.tables WHERE %s AND %s";
static const char may_be_default[] =
    "%s" IS_SHOWN
    " AND (%s OR (SELECT count(*) FROM information_schema.schemata s WHERE s.schema_name" IS_SHOWN ") = 1)";

static const char column_fields[] =
    MYSQL_TYPE_FIELDS ", CAST(column_name AS CHAR), CAST(COALESCE(collation_name, '') AS CHAR),"
                      " IF(is_nullable = 'NO' AND column_key <> '', 'YES', 'NO')";

enum {
    SECTION_COLUMNS,
    SECTION_STATISTICS,
    SECTION_COUNT = SECTION_STATISTICS + MYSQL_STATISTICS_SECTIONS,
};

/* The plain test lets the server look at one table only; the other tells "T" from "t". */
static const char *match_name(const char *column, const char *name, Arena *arena) {
    const char *literal = dialect_quote_string(&mysql_dialect, name, arena);
    return arena_format(arena, "%s = %s AND CAST(%s AS BINARY) = %s", column, literal, column, literal);
}

Flavor mysql_schema_flavor(const char *version) {
    if (strstr(version, "MariaDB") != NULL) {
        return FLAVOR_MARIADB;
    }
    return strverscmp(version, "8.0.17") >= 0 ? FLAVOR_MYSQL : FLAVOR_OLD_MYSQL;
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

static const Mapping *find_mapping(const char *const *column) {
    for (const Mapping *mapping = mappings; mapping < mappings + COUNT_OF(mappings); mapping++) {
        if (words_contain(mapping->names, column[COLUMN_TYPE_NAME])) {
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

/* Those of a language may move letters, or take two as one. */
static bool keeps_alphabet(const char *collation) {
    const char *rules = strchr(collation, '_');
    return strcmp(collation, "latin1_swedish_ci") == 0 ||
           (rules != NULL &&
            words_contain("bin general_ci unicode_ci unicode_520_ci 0900_ai_ci 0900_bin uca1400_ai_ci",
                          rules + 1));
}

/* A column's own collation may ignore case, accents and trailing spaces, so its "=" can match more
 * rows than ours, never fewer. A constant that its character set cannot hold is an error there. */
static const ColumnForm *create_text_form(const Definition *definition, const char *const *column) {
    const ColumnForm *computed = definition->dialect->computed[TYPE_TEXT];
    ColumnForm *form = NEW(definition->arena, ColumnForm);
    *form = (ColumnForm){.exact = computed != NULL ? computed->exact : NULL, .nullness = "$"};
    form->size = (int)LESSER(strtol(column[COLUMN_SIZE], NULL, 10), INT32_MAX);
    if (words_contain("enum set json uuid inet4 inet6", column[COLUMN_TYPE_NAME]) ||
        !words_contain("utf8mb4 ascii latin1 utf8 utf8mb3", column[COLUMN_CHARACTER_SET])) {
        form->fetched = MYSQL_AS_UTF8;
        return form;
    }
    form->equality = FIDELITY_SUPERSET;
    form->admits = strcmp(column[COLUMN_CHARACTER_SET], "utf8mb4") == 0 ? NULL : is_ascii;
    form->keeps_alphabet = keeps_alphabet(column[COLUMN_COLLATION]);
    form->collation = arena_copy_string(definition->arena, column[COLUMN_COLLATION]);
    return form;
}

static const ColumnForm *choose_form(const Definition *definition, Type type, const char *const *column) {
    const Mapping *mapping = find_mapping(column);
    if (mapping == NULL) {
        return &opaque_form;
    }
    if (type.id == TYPE_NUMERIC && mapping->type != TYPE_NUMERIC) {
        return mapping->form == &number_form ? &wide_bits_form : &wide_integer_form;
    }
    if (type.id == TYPE_BIGINT && mapping->type == TYPE_INTEGER) {
        return &unsigned_integer_form;
    }
    return mapping->form != NULL ? mapping->form : create_text_form(definition, column);
}

static void add_column(Definition *definition, const char *const *column) {
    const char *unreadable_type = NULL;
    Type type = mysql_schema_map_type(column, definition->arena, &unreadable_type);
    const ColumnForm *form = choose_form(definition, type, column);
    /* A zero date is null to us, whatever the column declares. */
    if (strcmp(column[COLUMN_IS_REQUIRED_KEY], "YES") == 0 && strcmp(form->nullness, "$") == 0) {
        bitset_add(definition->arena, &definition->never_null, definition->columns.count);
    }
    /* MySQL must fit these whole in its sort buffer. Other long values it leaves in the table. */
    if (words_contain("json " GEOMETRY_TYPES, column[COLUMN_TYPE_NAME])) {
        bitset_add(definition->arena, &definition->unsortable, definition->columns.count);
    }
    definition_add_column(definition, column[COLUMN_NAME], type, form)->unreadable_type = unreadable_type;
}

static const char *match_table(const Definition *definition, Arena *arena) {
    return arena_format(arena, "%s AND %s", match_name("table_schema", definition->schema, arena),
                        match_name("table_name", definition->name, arena));
}

static const char *match_searched_schema(const char *column, Name schema, Arena *arena) {
    if (schema.text != NULL) {
        return search_match(column, schema, &mysql_dialect, arena);
    }
    return arena_format(arena, may_be_default, column,
                        search_match(column, (Name){.text = DEFAULT_SCHEMA}, &mysql_dialect, arena));
}

bool mysql_schema_fingerprint(Link *link, DefinitionList definitions, Arena *scratch, Error *error) {
    Buffer *sql = buffer_create(scratch);
    for (size_t index = 0; index < definitions.count; index++) {
        const Search *search = definitions.items[index]->search;
        buffer_append_string(sql, index == 0 ? "" : " UNION ALL ");
        if (search == NULL) {
            buffer_append_format(sql, fingerprint_query, index,
                                 match_table(definitions.items[index], scratch));
        } else {
            buffer_append_format(sql, search_query, index,
                                 match_searched_schema("schema_name", search->schema, scratch), index,
                                 match_searched_schema("table_schema", search->schema, scratch),
                                 search_match("table_name", search->table, &mysql_dialect, scratch));
        }
    }
    return link_query_fingerprints(link, buffer_string(sql), FINGERPRINT_FIELD_COUNT, definitions, scratch,
                                   error);
}

bool mysql_schema_describe(Link *link, Flavor flavor, Definition *definition, Arena *scratch, Error *error) {
    const char *table = match_table(definition, scratch);
    definition->dialect = mysql_dialect_create(flavor, definition->arena);
    Section sections[SECTION_COUNT] = {
        [SECTION_COLUMNS] = {"CAST(LPAD(ordinal_position, 5, '0') AS CHAR)", column_fields,
                             COLUMN_FIELD_COUNT,
                             .source = arena_format(scratch, "information_schema.columns WHERE %s", table)}};
    mysql_statistics_ask(table, sections + SECTION_STATISTICS, scratch);
    TRY(questionnaire_ask(link, sections, SECTION_COUNT, scratch, error));
    FOR_EACH (column, sections[SECTION_COLUMNS].rows) {
        add_column(definition, column);
    }
    return mysql_statistics_add(link, flavor, definition, sections + SECTION_STATISTICS, scratch, error);
}
