/* definition.h: what is known about a table at a source, and the brief memory of it. A definition
 * never changes once its driver has filled it in, so any thread may read one that it holds. */
#pragma once

#include <stdatomic.h>

#include "connectors/sql/dialect.h"

typedef struct Search Search;

typedef struct Definition {
    Arena *arena;
    atomic_size_t references;
    int64_t expires_at;
    Buffer *fingerprint; /* what its driver gave just before it described the table */

    const char *schema; /* both as the source spells them */
    const char *name;
    bool is_unqualified;  /* the source has no schemas, and the one here is our own name */
    const char *query;    /* if not NULL, the table is the rows of this, and its names mean nothing */
    const Search *search; /* if not NULL, this is no table: see search.h */
    bool is_guardable;    /* its driver's write_guard can check it */
    bool is_lockable;     /* and can keep it from changing */
    const Dialect *dialect;
    ARRAY(TableColumn) columns;
    ARRAY(const ColumnForm *) forms; /* one for each column */
    Bitset never_null;               /* positions of columns that the fingerprint shows to have no nulls */
    Bitset unsortable; /* and of those with values so large that sorting rows that hold them may fail */
    double row_estimate;
    bool has_row_estimate; /* otherwise that is a mere default, as for a view */
    size_t block_count;    /* 0 unless it can be read in ranges of ctid */
    double byte_estimate;
    TableKeyList unique_keys;
    RemoteSpeed speed;
} Definition;
typedef ARRAY(Definition *) DefinitionList;

/* An empty definition, held until `holder` is destroyed. */
Definition *definition_create(const char *schema, const char *name, Arena *holder);
/* A fingerprint that is made of texts, in which NULL counts as "". The parts lie in the fingerprint. */
void definition_extend_fingerprint(Definition *definition, const char *const *fields, size_t count);
StringList definition_split_fingerprint(const Definition *definition, Arena *arena);
/* Returns the new column, which is valid until the next is added. */
TableColumn *definition_add_column(Definition *definition, const char *name, Type type,
                                   const ColumnForm *form);
/* The table's name in its dialect's SQL. */
const char *definition_quote_name(const Definition *definition, Arena *arena);
/* NULL if it has no column of exactly that name. */
TableColumn *definition_find_column(Definition *definition, const char *name);
/* `rows` is a number as text, or NULL if the source does not know. */
void definition_set_row_estimate(Definition *definition, const char *rows);
/* The same table with another dialect, held until `holder` is destroyed. */
Definition *definition_with_dialect(Definition *definition, const Dialect *dialect, Arena *holder);
/* Notes a value that the column has, if it is a number, a date or a time and the text reads as one. */
void definition_widen_range(Definition *definition, TableColumn *column, const char *text, size_t length,
                            Arena *scratch);
/* Takes in the rows of a query that lists the table's indexes: those of one index together and in order, with
 * these fields. The flags are "1" or "0". */
enum {
    INDEX_PART_INDEX,
    INDEX_PART_COLUMN, /* NULL for an expression */
    INDEX_PART_IS_UNIQUE,
    INDEX_PART_IS_CLUSTERED, /* the rows are stored in it */
    INDEX_PART_DISTINCT,     /* the different values up to this part, or NULL */
    INDEX_PART_FIELD_COUNT,
};
void definition_add_indexes(Definition *definition, const char **const *parts, size_t count);
/* Keeps the definition until `holder` is destroyed, and returns it. */
Definition *definition_hold(Definition *definition, Arena *holder);

/* The definitions of one source, by their exact names. One may be used again only if its table still has
 * the same fingerprint; it expires after a minute for the sake of its statistics. Thread-safe. */
typedef struct DefinitionCache DefinitionCache;

DefinitionCache *definition_cache_create(Arena *owner);
/* NULL, or a definition that is held until `holder` is destroyed. */
Definition *definition_cache_find(DefinitionCache *cache, const char *schema, const char *name,
                                  Arena *holder);
void definition_cache_add(DefinitionCache *cache, Definition *definition);
/* Forgets whichever has the names of this one. */
void definition_cache_remove(DefinitionCache *cache, const Definition *definition);
void definition_cache_clear(DefinitionCache *cache);
