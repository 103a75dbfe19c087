/* survey.h: makes a Listing from rows of text. Every kind of source answers in the shapes below, so a
 * driver is mostly queries. A row about something that earlier rows did not bring is ignored: it is hidden
 * from our login, or was made meanwhile. A flag is set if it is not null. */
#pragma once

#include "base/map.h"
#include "connectors/listing.h"
#include "connectors/sql/driver.h"

struct Survey {
    Listing *listing;
    Arena *arena; /* the listing's */
    Arena *scratch;
    Map *schemas;
    Map *relations;   /* by schema and name */
    Map *index_names; /* likewise */
};

Survey survey_start(Listing *listing, Arena *arena, Arena *scratch);

enum {
    SCHEMA_NAME,
    SCHEMA_COMMENT,
    SCHEMA_FIELD_COUNT,
};

/* Every other row starts with these. */
enum {
    SUBJECT_SCHEMA,
    SUBJECT_RELATION,
    SUBJECT_FIELD_COUNT,
};

enum {
    RELATION_KIND = SUBJECT_FIELD_COUNT,
    RELATION_ROWS,
    RELATION_VIEW_TEXT,
    RELATION_COMMENT,
    RELATION_PRETTY_VIEW_TEXT,
    RELATION_FIELD_COUNT,
};

/* A relation's come in their order. A driver adds fields of its own, which tell the type. */
enum {
    ATTRIBUTE_NAME = SUBJECT_FIELD_COUNT,
    ATTRIBUTE_IS_NOT_NULL,
    ATTRIBUTE_IDENTITY,
    ATTRIBUTE_IS_GENERATED,
    ATTRIBUTE_DEFAULT,
    ATTRIBUTE_COMMENT,
    ATTRIBUTE_FIELD_COUNT,
};

/* An index or a key has a row for each of its columns. They come together and in order, starting so. */
enum {
    PART_ID = SUBJECT_FIELD_COUNT, /* tells it from the relation's others */
    PART_NAME,                     /* null for the name that PostgreSQL would choose */
    PART_COLUMN,
    PART_TRAITS, /* any of the letters below */
    PART_COMMENT,
    PART_FIELD_COUNT,
};

enum {
    TRAIT_UNIQUE = 'U',
    TRAIT_PRIMARY_KEY = 'p', /* these two make a key of the same name for an index */
    TRAIT_UNIQUE_KEY = 'u',
    TRAIT_DEFERRABLE = 'd',
    TRAIT_DEFERRED = 'D',
    TRAIT_UNVALIDATED = 'v',
    TRAIT_MATCHES_FULLY = 'f',
};

enum {
    INDEX_EXPRESSION = PART_FIELD_COUNT, /* instead of a column; with neither, the index is left out */
    INDEX_OPTIONS,                       /* null for a column that is only included */
    INDEX_METHOD,
    INDEX_PREDICATE,
    INDEX_KEY_COMMENT,
    INDEX_FIELD_COUNT,
};

/* Foreign keys and checks. */
enum {
    KEY_CHECK_TEXT = PART_FIELD_COUNT,
    KEY_REFERENCED_SCHEMA,
    KEY_REFERENCED_RELATION,
    KEY_REFERENCED_COLUMN,
    KEY_ON_UPDATE, /* as SQL spells it, "SET NULL", or a KeyAction's letter */
    KEY_ON_DELETE,
    KEY_FIELD_COUNT,
};

/* Call them in this order. */
void survey_add_schemas(Survey *survey, TextRows rows);
void survey_add_relations(Survey *survey, TextRows rows);
/* The caller sets the type. NULL if the row is ignored. */
ListedColumn *survey_add_column(Survey *survey, const char *const *row);
void survey_add_indexes(Survey *survey, TextRows rows);
void survey_add_keys(Survey *survey, TextRows rows);
/* For a driver that learns only from a lack of columns that a relation cannot be read. Call it before any
 * keys are added. */
void survey_drop_columnless(Survey *survey);

typedef struct SurveyQueries {
    const char *schemas;
    const char *relations;
    const char *columns;
    const char *indexes;
    const char *keys;
    bool drops_columnless;
    size_t type_field_count;
    /* Given the fields that a row of `columns` has beyond the usual. */
    void (*set_type)(ListedColumn *column, const char *const *fields, Arena *arena);
} SurveyQueries;

/* The whole survey of a source whose queries give just these shapes. */
MUST_USE bool survey_by_queries(Survey *survey, Link *link, const SurveyQueries *queries, Error *error);
