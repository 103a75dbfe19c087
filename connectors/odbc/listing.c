#include "connectors/odbc/listing.h"

#include <sqlext.h>
#include <stdlib.h>

#include "connectors/mysql/listing.h"
#include "connectors/odbc/sqlite.h"
#include "connectors/postgres/listing.h"
#include "connectors/sql/survey.h"

/* The columns that we use of each catalog function's result, counted from 0. */
enum {
    TABLES_CATALOG = 0,
    TABLES_SCHEMA = 1,
    TABLES_NAME = 2,
    TABLES_TYPE = 3,
    TABLES_REMARKS = 4,

    COLUMNS_NAME = 3,
    COLUMNS_NULLABLE = 10,
    COLUMNS_REMARKS = 11,
    COLUMNS_DEFAULT = 12,

    PRIMARY_COLUMN = 3,
    PRIMARY_NAME = 5,

    STATISTICS_NON_UNIQUE = 3,
    STATISTICS_INDEX = 5,
    STATISTICS_COLUMN = 8,
    STATISTICS_DIRECTION = 9,
    STATISTICS_PREDICATE = 12,

    FOREIGN_REFERENCED_TABLE = 2,
    FOREIGN_REFERENCED_COLUMN = 3,
    FOREIGN_COLUMN = 7,
    FOREIGN_PLACE = 8,
    FOREIGN_ON_UPDATE = 9,
    FOREIGN_ON_DELETE = 10,
    FOREIGN_NAME = 11,
};

/* What has been gathered so far, in the shapes of survey.h. */
typedef struct Gathering {
    Link *link;
    Survey *survey;
    Arena *scratch;
    TextRows indexes;
    TextRows keys;
    const char *schema; /* these two name the table at hand */
    const char *table;
} Gathering;

static bool are_equal(const char *left, const char *right) {
    return left != NULL && right != NULL && strcmp(left, right) == 0;
}

/* Every result starts with a catalog and a schema, one of which is a schema to us. */
static const char *read_schema(Link *link, const char *const *row) {
    Naming naming = odbc_link_system(link).naming;
    return naming == NAMING_NONE ? ONLY_SCHEMA
                                 : row[naming == NAMING_CATALOGS ? TABLES_CATALOG : TABLES_SCHEMA];
}

static bool is_system_schema(Link *link, const char *name) {
    static const char *const mysql_names[] = {"mysql", "performance_schema", "sys"};
    Product product = odbc_link_system(link).product;
    for (size_t index = 0; product == PRODUCT_MYSQL && index < COUNT_OF(mysql_names); index++) {
        if (strcmp(name, mysql_names[index]) == 0) {
            return true;
        }
    }
    return strcasecmp(name, "information_schema") == 0 ||
           (product == PRODUCT_POSTGRES && strncmp(name, "pg_", strlen("pg_")) == 0);
}

bool odbc_list_shown_schemas(Link *link, Arena *arena, StringList *schemas, Error *error) {
    StringList all = {0};
    TRY(link->driver->list_schemas(link, arena, &all, error));
    FOR_EACH (schema, all) {
        if (!is_system_schema(link, schema)) {
            ARRAY_PUSH(arena, schemas, schema);
        }
    }
    return true;
}

static const char **start_row(Gathering *gathering, size_t width) {
    const char **row = NEW_ARRAY(gathering->scratch, const char *, width);
    row[SUBJECT_SCHEMA] = gathering->schema;
    row[SUBJECT_RELATION] = gathering->table;
    return row;
}

/* After a refusal, which may have spoiled the transaction, the survey goes on without what it asked for. */
static MUST_USE bool get_over_refusal(Link *link, Error *error) {
    return error_has_code(error, SQLSTATE_FDW_ERROR) && link->driver->end_transaction(link, error);
}

/* A driver need not have every catalog function. */
static MUST_USE bool ask_about_table(Gathering *gathering, CatalogCall call, TextRows *rows, Error *error) {
    *rows = (TextRows){0};
    return odbc_link_call_catalog(gathering->link, call, gathering->schema, gathering->table,
                                  gathering->scratch, rows, error) ||
           get_over_refusal(gathering->link, error);
}

/* To the driver our names were patterns, which may have matched others too. */
static const char *const *find_column_facts(const Gathering *gathering, TextRows facts, const char *name) {
    FOR_EACH (row, facts) {
        if (are_equal(row[COLUMNS_NAME], name) && are_equal(row[TABLES_NAME], gathering->table) &&
            are_equal(read_schema(gathering->link, row), gathering->schema)) {
            return row;
        }
    }
    return NULL;
}

static MUST_USE bool add_columns(Gathering *gathering, const Definition *definition, Error *error) {
    TextRows all_facts;
    TRY(ask_about_table(gathering, CALL_COLUMNS, &all_facts, error));
    FOR_EACH (column, definition->columns) {
        const char **row = start_row(gathering, ATTRIBUTE_FIELD_COUNT);
        const char *const *facts = find_column_facts(gathering, all_facts, column.name);
        row[ATTRIBUTE_NAME] = column.name;
        if (facts != NULL) {
            row[ATTRIBUTE_IS_NOT_NULL] = are_equal(facts[COLUMNS_NULLABLE], "0") ? "y" : NULL;
            row[ATTRIBUTE_DEFAULT] =
                are_equal(facts[COLUMNS_DEFAULT], "NULL") ? NULL : facts[COLUMNS_DEFAULT];
            row[ATTRIBUTE_COMMENT] = facts[COLUMNS_REMARKS];
        }
        survey_add_column(gathering->survey, row)->type = column.type;
    }
    return true;
}

static const char **add_index_row(Gathering *gathering, const char *name, const char *column,
                                  const char *traits) {
    const char **row = start_row(gathering, INDEX_FIELD_COUNT);
    row[PART_ID] = name != NULL ? name : "";
    row[PART_NAME] = are_equal(name, "PRIMARY") ? NULL : name;
    row[PART_COLUMN] = column;
    row[PART_TRAITS] = traits;
    row[INDEX_OPTIONS] = "0";
    ARRAY_PUSH(gathering->scratch, &gathering->indexes, row);
    return row;
}

/* A primary key is read from its index if that is told too, since some drivers misnumber a key's columns. */
static MUST_USE bool gather_indexes(Gathering *gathering, Error *error) {
    TextRows primary, indexes;
    TRY(ask_about_table(gathering, CALL_PRIMARY_KEYS, &primary, error));
    TRY(ask_about_table(gathering, CALL_STATISTICS, &indexes, error));
    const char *primary_name = primary.count > 0 ? primary.items[0][PRIMARY_NAME] : NULL;
    FOR_EACH (part, indexes) {
        const char *name = part[STATISTICS_INDEX];
        if (name == NULL) { /* a row about the table itself */
            continue;
        }
        /* ODBC does not tell a unique key from a unique index. */
        const char *traits = are_equal(part[STATISTICS_NON_UNIQUE], "0") ? "U" : NULL;
        if (are_equal(name, primary_name)) {
            traits = "p";
            primary.count = 0;
        }
        const char **row = add_index_row(gathering, name, part[STATISTICS_COLUMN], traits);
        row[INDEX_OPTIONS] = are_equal(part[STATISTICS_DIRECTION], "D") ? "3" : "0";
        row[INDEX_PREDICATE] = part[STATISTICS_PREDICATE];
    }
    FOR_EACH (part, primary) {
        add_index_row(gathering, primary_name, part[PRIMARY_COLUMN], "p");
    }
    return true;
}

static const char *spell_action(const char *number) {
    static const char *const words[] = {[SQL_CASCADE] = "CASCADE",
                                        [SQL_RESTRICT] = "RESTRICT",
                                        [SQL_SET_NULL] = "SET NULL",
                                        [SQL_SET_DEFAULT] = "SET DEFAULT"};
    size_t action = number == NULL ? SQL_NO_ACTION : strtoul(number, NULL, 10);
    return action < COUNT_OF(words) ? words[action] : NULL;
}

/* What tells a key from the table's others: its name, if the source has names for them. */
static const char *identify_key(const char *const *part) {
    const char *id = part[FOREIGN_NAME] != NULL ? part[FOREIGN_NAME] : part[FOREIGN_REFERENCED_TABLE];
    return id != NULL ? id : "";
}

static long read_place(const char *const *part) {
    return part[FOREIGN_PLACE] == NULL ? 0 : strtol(part[FOREIGN_PLACE], NULL, 10);
}

static int compare_key_parts(const void *left, const void *right) {
    const char *const *first = *(const char *const *const *)left;
    const char *const *second = *(const char *const *const *)right;
    int order = strcmp(identify_key(first), identify_key(second));
    return order != 0 ? order : (int)(read_place(first) - read_place(second));
}

static MUST_USE bool gather_foreign_keys(Gathering *gathering, Error *error) {
    TextRows parts;
    TRY(ask_about_table(gathering, CALL_FOREIGN_KEYS, &parts, error));
    /* ODBC's own order mixes the columns of two keys that refer to one table. */
    if (parts.count > 0) {
        qsort(parts.items, parts.count, sizeof *parts.items, compare_key_parts);
    }
    FOR_EACH (part, parts) {
        const char **row = start_row(gathering, KEY_FIELD_COUNT);
        row[PART_ID] = identify_key(part);
        row[PART_NAME] = part[FOREIGN_NAME];
        row[PART_COLUMN] = part[FOREIGN_COLUMN];
        row[KEY_REFERENCED_SCHEMA] = read_schema(gathering->link, part);
        row[KEY_REFERENCED_RELATION] = part[FOREIGN_REFERENCED_TABLE];
        row[KEY_REFERENCED_COLUMN] = part[FOREIGN_REFERENCED_COLUMN];
        row[KEY_ON_UPDATE] = spell_action(part[FOREIGN_ON_UPDATE]);
        row[KEY_ON_DELETE] = spell_action(part[FOREIGN_ON_DELETE]);
        ARRAY_PUSH(gathering->scratch, &gathering->keys, row);
    }
    return true;
}

/* The table is opened as a query would open it. That gives the same columns, or shows that we may not. */
static MUST_USE bool add_relation(Gathering *gathering, const char *const *table, Arena *holder,
                                  Error *error) {
    Link *link = gathering->link;
    Definition *definition = definition_create(gathering->schema, gathering->table, holder);
    if (!link_fingerprint(link, definition, holder, error) ||
        !link->driver->describe(link, definition, holder, error)) {
        return get_over_refusal(link, error);
    }

    bool is_view = table[TABLES_TYPE] != NULL && strstr(table[TABLES_TYPE], "VIEW") != NULL;
    const char **row = start_row(gathering, RELATION_FIELD_COUNT);
    row[RELATION_KIND] = is_view ? "v" : "r";
    row[RELATION_COMMENT] =
        is_view && are_equal(table[TABLES_REMARKS], "VIEW") ? NULL : table[TABLES_REMARKS];
    survey_add_relations(gathering->survey, (TextRows){.items = &row, .count = 1});
    TRY(add_columns(gathering, definition, error));
    TRY(is_view || (gather_indexes(gathering, error) && gather_foreign_keys(gathering, error)));
    return link->driver->end_transaction(link, error); /* or it would hold a lock on every table */
}

static MUST_USE bool add_schema(Gathering *gathering, Error *error) {
    const char **schema = (const char *[SCHEMA_FIELD_COUNT]){gathering->schema};
    survey_add_schemas(gathering->survey, (TextRows){.items = &schema, .count = 1});
    TextRows tables = {0};
    /* This refusal cannot be got over, since the schema would seem empty. */
    TRY(odbc_link_call_catalog(gathering->link, CALL_TABLES, gathering->schema, NULL, gathering->scratch,
                               &tables, error));
    Arena *holder = arena_create_child(gathering->scratch);
    FOR_EACH (table, tables) {
        gathering->table = table[TABLES_NAME];
        if (gathering->table != NULL && are_equal(read_schema(gathering->link, table), gathering->schema)) {
            TRY(add_relation(gathering, table, holder, error));
            arena_reset(holder);
        }
    }
    return true;
}

/* A table that cannot be opened, as when it has just been dropped, keeps the types that its server gave. */
static MUST_USE bool take_driver_types(Link *link, ListedRelation *relation, Arena *holder, Error *error) {
    Definition *definition = definition_create(relation->schema->name, relation->name, holder);
    if (!odbc_link_add_columns(link, definition, holder, error)) {
        return get_over_refusal(link, error);
    }
    for (size_t index = 0; index < relation->columns.count; index++) {
        ListedColumn *column = &relation->columns.items[index];
        const TableColumn *described = definition_find_column(definition, column->name);
        if (described != NULL) {
            column->type = odbc_choose_type(column->type, described->type);
            column->unreadable_type = NULL;
        }
    }
    return link->driver->end_transaction(link, error);
}

/* MariaDB's driver looks through every database for each catalog call, so by those a survey takes a time that
 * grows with the square of their number. */
static MUST_USE bool survey_mysql(Link *link, Flavor flavor, Survey *survey, Error *error) {
    TRY(mysql_listing_survey(link, flavor, survey, error));
    Arena *holder = arena_create_child(survey->scratch);
    FOR_EACH (schema, survey->listing->schemas) {
        FOR_EACH (relation, schema->relations) {
            TRY(take_driver_types(link, relation, holder, error));
            arena_reset(holder);
        }
    }
    return true;
}

bool odbc_survey(Link *link, Survey *survey, Error *error) {
    if (odbc_link_system(link).product == PRODUCT_SQLITE) {
        return sqlite_survey(link, survey, error);
    }
    const NativeServer *native = odbc_link_identify(link, survey->scratch, error);
    TRY(native);
    if (native->product == PRODUCT_MYSQL) {
        return survey_mysql(link, native->flavor, survey, error);
    }
    Gathering gathering = {.link = link, .survey = survey, .scratch = survey->scratch};
    StringList schemas = {0};
    TRY(odbc_list_shown_schemas(link, survey->scratch, &schemas, error));
    FOR_EACH (schema, schemas) {
        gathering.schema = schema;
        TRY(add_schema(&gathering, error));
    }
    survey_add_indexes(survey, gathering.indexes);
    survey_add_keys(survey, gathering.keys);
    return true;
}

static MUST_USE bool stamp_columns(Link *link, const char *schema, Arena *scratch, Stamp *stamp,
                                   Error *error) {
    TextRows columns = {0};
    TRY(odbc_link_call_catalog(link, CALL_COLUMNS, schema, NULL, scratch, &columns, error) ||
        get_over_refusal(link, error));
    stamp_add(stamp, schema, strlen(schema));
    FOR_EACH (column, columns) {
        for (size_t field = 0; field < CATALOG_RESULT_WIDTH; field++) {
            const char *text = column[field] != NULL ? column[field] : "";
            stamp_add(stamp, text, strlen(text));
        }
    }
    return true;
}

/* ODBC has nothing that tells of a change, but all the columns of a schema come in one call. Keys and
 * indexes do not, hence the doubt. The quick stamp only shows that the source is there. */
static MUST_USE bool stamp_unknown_source(Link *link, StampDepth depth, Arena *scratch, Stamp *stamp,
                                          Error *error) {
    StringList schemas = {0};
    TRY(odbc_list_shown_schemas(link, scratch, &schemas, error));
    stamp->is_doubtful = true;
    FOR_EACH (schema, schemas) {
        TRY(depth == STAMP_QUICK || stamp_columns(link, schema, scratch, stamp, error));
    }
    return true;
}

bool odbc_stamp(Link *link, StampDepth depth, Arena *scratch, Stamp *stamp, Error *error) {
    static StampMethod *const known_methods[PRODUCT_COUNT] = {
        [PRODUCT_SQLITE] = sqlite_stamp,
        [PRODUCT_POSTGRES] = postgres_stamp,
        [PRODUCT_MYSQL] = mysql_listing_stamp,
    };
    StampMethod *method = known_methods[odbc_link_system(link).product];
    if (method != NULL) {
        if (method(link, depth, scratch, stamp, error)) {
            return link->driver->end_transaction(link, error);
        }
        /* Some sources only pass for one of those. */
        TRY(get_over_refusal(link, error));
        link->fetch = NULL;
    }
    return stamp_unknown_source(link, depth, scratch, stamp, error) &&
           link->driver->end_transaction(link, error);
}
