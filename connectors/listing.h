/* listing.h: what a database says about itself: its schemas, relations, columns, keys and indexes, in
 * terms that are the same for every kind of database. Its maker fills in the lists and calls
 * listing_finish. After that it never changes, so any thread may read it. A text that is not known, or
 * does not apply, is NULL. */
#pragma once

#include "base/array.h"
#include "catalog/oid.h"
#include "engine/types/type.h"

typedef struct ListedSchema ListedSchema;
typedef struct ListedRelation ListedRelation;

/* Columns by their numbers, which start at 1. */
typedef ARRAY(int16_t) ColumnNumbers;

/* The values of these three are the letters that pg_catalog uses. */

typedef enum RelationKind {
    RELATION_TABLE = 'r',
    RELATION_PARTITIONED_TABLE = 'p',
    RELATION_FOREIGN_TABLE = 'f',
    RELATION_VIEW = 'v',
    RELATION_MATERIALIZED_VIEW = 'm',
} RelationKind;

typedef enum KeyKind {
    KEY_PRIMARY = 'p',
    KEY_UNIQUE = 'u',
    KEY_FOREIGN = 'f',
    KEY_CHECK = 'c',
} KeyKind;

typedef enum KeyAction {
    KEY_ACTION_NONE = 'a',
    KEY_ACTION_RESTRICT = 'r',
    KEY_ACTION_CASCADE = 'c',
    KEY_ACTION_SET_NULL = 'n',
    KEY_ACTION_SET_DEFAULT = 'd',
} KeyAction;

typedef struct ListedColumn {
    const char *name;
    Type type;
    const char *unreadable_type; /* as in TableColumn */
    bool is_not_null;
    char identity;            /* 'a' for always, 'd' for by default, or 0 */
    bool is_generated;        /* `default_text` is then what it is computed from */
    const char *default_text; /* an expression in the source's own dialect */
    const char *comment;
} ListedColumn;

typedef struct ListedIndex {
    uint32_t oid;
    const char *name; /* unlike that of any other index or relation of its schema */
    const ListedRelation *relation;
    bool is_unique;
    bool is_primary;
    ColumnNumbers columns;  /* 0 stands for an expression */
    size_t key_count;       /* the columns after this many are only included */
    ColumnNumbers options;  /* for each key, as pg_index.indoption: 1 is DESC and 2 is NULLS FIRST */
    StringList expressions; /* one for each 0 in `columns` */
    const char *method;     /* "btree" */
    const char *predicate;  /* of a partial index */
    const char *comment;
} ListedIndex;

typedef struct ListedKey {
    uint32_t oid;
    const char *name;
    KeyKind kind;
    const ListedRelation *relation;
    ColumnNumbers columns; /* a check has those that it reads, if the source says */
    /* What enforces a primary or unique key. For a foreign key, that of the key it refers to, or NULL. */
    const ListedIndex *index;
    bool is_deferrable;
    bool is_deferred;
    bool is_unvalidated;
    const char *check_text; /* the condition: "(price > 0)" */
    const char *comment;

    /* Of a foreign key. One that refers to a relation outside the listing is left out. */
    const ListedRelation *referenced;
    ColumnNumbers referenced_columns;
    KeyAction on_update;
    KeyAction on_delete;
    bool matches_fully; /* MATCH FULL */
} ListedKey;

struct ListedRelation {
    uint32_t oid;
    const char *name;
    RelationKind kind;
    const ListedSchema *schema;
    double row_estimate; /* -1 if there is none */
    const char *view_text;
    const char *pretty_view_text; /* where the source has a second form, for people */
    const char *comment;
    ARRAY(ListedColumn) columns; /* those of the Table that a query opens, in the same order */
    ARRAY(ListedKey *) keys;
    ARRAY(ListedIndex *) indexes;
    bool is_referenced; /* by a foreign key; set by listing_finish */
};

struct ListedSchema {
    uint32_t oid;
    const char *name;
    const char *comment;
    ARRAY(ListedRelation *) relations;
    ARRAY(const ListedIndex *) indexes; /* of all its relations; set by listing_finish */
};

/* Whatever has a given OID. One of the pointers is set. */
typedef struct ListedObject {
    uint32_t oid;
    const ListedSchema *schema;
    const ListedRelation *relation;
    const ListedKey *key;
    const ListedIndex *index;
} ListedObject;

typedef struct Listing {
    ARRAY(ListedSchema *) schemas;
    ARRAY(ListedObject) objects; /* in order of OID; set by listing_finish */
} Listing;

/* Sorts schemas, relations, keys and indexes by name, and points each at what holds it. */
void listing_finish(Listing *listing, Arena *arena);

/* These compare names exactly, and give NULL if there is no such thing. */
const ListedObject *listing_find_oid(const Listing *listing, uint32_t oid);
const ListedSchema *listing_find_schema(const Listing *listing, const char *name);
const ListedRelation *listing_find_relation(const ListedSchema *schema, const char *name);
const ListedIndex *listing_find_index(const ListedSchema *schema, const char *name);
