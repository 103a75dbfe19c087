/* pg_attribute and pg_attrdef. A column whose type Headgate cannot read is left out of its table, as if it
 * had been dropped, so that a tool which selects every listed column succeeds. */
#include <xxhash.h>

#include "base/map.h"
#include "connectors/system/builtin/numbering.h"
#include "connectors/system/builtin/types.h"
#include "connectors/system/objects/tables.h"

enum {
    GUESSED_COLUMNS = 10, /* of a relation that has not been described */
};

typedef struct AttributeRow {
    uint32_t relation_oid;
    int16_t number;
    const DirectoryRelation *relation;
    const ListedColumn *column;
} AttributeRow;

/* Defines the `compute` of a column as an integer that follows from the row's last two fields. */
#define ATTRIBUTE_COLUMN(function, expression)                                                             \
    static Value function(const SystemScan *scan, const void *row, Arena *scratch) {                       \
        const DirectoryRelation *relation __attribute__((unused)) = ((const AttributeRow *)row)->relation; \
        const ListedColumn *column = ((const AttributeRow *)row)->column;                                  \
        return value_integer(expression);                                                                  \
    }

static CatalogType type_of(const ListedColumn *column) {
    return catalog_type_of(objects_column_type(column));
}

static uint32_t find_collation(const DirectoryRelation *relation, const ListedColumn *column) {
    uint32_t collation = type_of(column).collation;
    return collation != 0 && relation->schema->kind == SCHEMA_SYSTEM ? OID_COLLATION_C : collation;
}

ATTRIBUTE_COLUMN(attribute_type, type_info(objects_column_type(column))->oid)
ATTRIBUTE_COLUMN(attribute_length, type_info(objects_column_type(column))->length)
ATTRIBUTE_COLUMN(attribute_dimensions, relation->kind == 'r' && type_is_array(objects_column_type(column)))
ATTRIBUTE_COLUMN(attribute_modifier, column->unreadable_type == NULL ? column->type.modifier : NO_MODIFIER)
ATTRIBUTE_COLUMN(attribute_is_by_value, type_of(column).is_by_value)
ATTRIBUTE_COLUMN(attribute_alignment, type_of(column).alignment)
ATTRIBUTE_COLUMN(attribute_storage, type_of(column).storage)
ATTRIBUTE_COLUMN(attribute_collation, find_collation(relation, column))
ATTRIBUTE_COLUMN(attribute_is_not_null, relation->kind == 'r' && column->is_not_null)
ATTRIBUTE_COLUMN(attribute_has_default, relation->kind != 'i' && column->default_text != NULL)
ATTRIBUTE_COLUMN(attribute_identity, relation->kind == 'r' ? column->identity : 0)
ATTRIBUTE_COLUMN(attribute_generated, relation->kind == 'r' && column->is_generated ? 's' : 0)

static Value attribute_name(const SystemScan *scan, const void *row, Arena *scratch) {
    return system_text(((const AttributeRow *)row)->column->name);
}

static void add_attribute(SystemScan *scan, const DirectoryRelation *relation, int number,
                          const ListedColumn *column) {
    SYSTEM_ADD_COPY(scan, (AttributeRow){relation->oid, (int16_t)number, relation, column});
}

static void add_hidden_attributes(SystemScan *scan, const DirectoryRelation *relation) {
    for (const HiddenColumn *hidden = hidden_columns; hidden->name != NULL; hidden++) {
        ListedColumn *column = NEW(scan->arena, ListedColumn);
        *column = (ListedColumn){.name = hidden->name, .type = type_plain(hidden->type), .is_not_null = true};
        add_attribute(scan, relation, hidden->number, column);
    }
}

static MUST_USE bool add_attributes(SystemScan *scan, const DirectoryRelation *relation, Error *error) {
    if (relation->index != NULL) {
        for (size_t at = 0; at < relation->index->columns.count; at++) {
            add_attribute(scan, relation, (int)at + 1, objects_index_column(relation->index, at));
        }
        return true;
    }
    const ListedRelation *listed = system_describe(scan, relation, error);
    TRY(listed);
    if (relation->schema->kind == SCHEMA_SYSTEM && relation->kind == 'r') {
        add_hidden_attributes(scan, relation);
    }
    for (size_t at = 0; at < LESSER(listed->columns.count, INT16_MAX); at++) {
        if (listed->columns.items[at].unreadable_type == NULL) {
            add_attribute(scan, relation, (int)at + 1, &listed->columns.items[at]);
        }
    }
    return true;
}

static MUST_USE bool list_attributes(SystemScan *scan, Error *error) {
    return objects_visit_relations(scan, "attrelid", add_attributes, error);
}

static size_t guess_column_count(const DirectoryRelation *relation) {
    return relation->listed != NULL  ? relation->listed->columns.count
           : relation->index != NULL ? relation->index->columns.count
                                     : GUESSED_COLUMNS;
}

static double estimate_attributes(Directory *directory) {
    return objects_sum(directory, guess_column_count);
}

const SystemTable attribute_table = {
    "pg_attribute",
    (const SystemColumn[]){
        {"attrelid", FIELD(AttributeRow, relation_oid), .variety = VARIETY_RELATIONS},
        {"attname", .compute = attribute_name},
        {"atttypid", .compute = attribute_type},
        {"attstattarget", .constant = "-1"},
        {"attlen", .compute = attribute_length},
        {"attnum", FIELD(AttributeRow, number)},
        {"attndims", .compute = attribute_dimensions},
        {"attcacheoff", .constant = "-1"},
        {"atttypmod", .compute = attribute_modifier},
        {"attbyval", .compute = attribute_is_by_value},
        {"attalign", .compute = attribute_alignment},
        {"attstorage", .compute = attribute_storage},
        {"attnotnull", .compute = attribute_is_not_null},
        {"atthasdef", .compute = attribute_has_default},
        {"attidentity", .compute = attribute_identity},
        {"attgenerated", .compute = attribute_generated},
        {"attislocal", .constant = "true"},
        {"attcollation", .compute = attribute_collation, .variety = VARIETY_FEW},
        {0},
    },
    list_attributes,
    estimate_attributes,
    .reads_sources = true,
    .describes = true,
};

typedef struct DefaultRow {
    uint32_t oid;
    uint32_t relation;
    int16_t number;
    const char *text;
} DefaultRow;

/* Defaults are numbered in the range that the row types of foreign relations would have. */
static uint32_t number_default(Map *taken, uint32_t relation, int16_t number) {
    uint32_t oid;
    uint32_t hash = XXH32(&number, sizeof number, relation);
    do {
        oid = OID_OFFSET_ROW_TYPE + FIRST_FOREIGN_OID + hash++ % (FIRST_TEMPORARY_OID - FIRST_FOREIGN_OID);
    } while (map_put(taken, &oid, sizeof oid, taken) != NULL);
    return oid;
}

static void add_defaults(SystemScan *scan, const ListedRelation *listed, Map *taken) {
    for (size_t at = 0; at < listed->columns.count; at++) {
        const ListedColumn *column = &listed->columns.items[at];
        if (column->default_text != NULL && column->unreadable_type == NULL) {
            DefaultRow row = {
                .relation = listed->oid, .number = (int16_t)(at + 1), .text = column->default_text};
            row.oid = taken != NULL ? number_default(taken, row.relation, row.number) : 0;
            SYSTEM_ADD_COPY(scan, row);
        }
    }
}

static MUST_USE bool list_defaults(SystemScan *scan, Error *error) {
    Map *taken = system_reads_column(scan, "oid") ? map_create(scan->arena) : NULL;
    DirectorySchemaList schemas = directory_schemas(scan->directory);
    FOR_EACH (schema, schemas) {
        for (size_t at = 0; schema->listed != NULL && at < schema->listed->relations.count; at++) {
            add_defaults(scan, schema->listed->relations.items[at], taken);
        }
    }
    return true;
}

static size_t guess_default_count(const DirectoryRelation *relation) {
    return relation->listed != NULL && relation->schema->kind != SCHEMA_SYSTEM;
}

static double estimate_defaults(Directory *directory) {
    return objects_sum(directory, guess_default_count);
}

const SystemTable attribute_default_table = {
    "pg_attrdef",
    (const SystemColumn[]){
        {"oid", FIELD(DefaultRow, oid), .variety = VARIETY_ROWS},
        {"adrelid", FIELD(DefaultRow, relation), .variety = VARIETY_RELATIONS},
        {"adnum", FIELD(DefaultRow, number)},
        {"adbin", FIELD(DefaultRow, text)},
        {0},
    },
    list_defaults,
    estimate_defaults,
    .reads_sources = true,
};
