#include "connectors/listing.h"

#include <stdlib.h>

/* Defines how an array of pointers to `Thing` is put in order of name. */
#define DEFINE_NAME_ORDER(function, Thing)                                                        \
    static int function(const void *left, const void *right) {                                    \
        return strcmp((*(const Thing *const *)left)->name, (*(const Thing *const *)right)->name); \
    }
DEFINE_NAME_ORDER(compare_schemas, ListedSchema)
DEFINE_NAME_ORDER(compare_relations, ListedRelation)
DEFINE_NAME_ORDER(compare_keys, ListedKey)
DEFINE_NAME_ORDER(compare_indexes, ListedIndex)

static int compare_objects(const void *left, const void *right) {
    uint32_t first = ((const ListedObject *)left)->oid;
    uint32_t second = ((const ListedObject *)right)->oid;
    return (first > second) - (first < second);
}

/* The C library's own functions must not be given the null pointer of an empty array. */
#define SORT(array, compare) \
    ((array).count == 0 ? (void)0 : qsort((array).items, (array).count, sizeof *(array).items, compare))
#define SEARCH(array, wanted, compare) \
    ((array).count == 0 ? NULL         \
                        : bsearch(wanted, (array).items, (array).count, sizeof *(array).items, compare))

static void finish_relation(Listing *listing, ListedSchema *schema, ListedRelation *relation, Arena *arena) {
    relation->schema = schema;
    ARRAY_PUSH(arena, &listing->objects, (ListedObject){.oid = relation->oid, .relation = relation});
    SORT(relation->keys, compare_keys);
    FOR_EACH (key, relation->keys) {
        key->relation = relation;
        if (key->referenced != NULL) {
            ((ListedRelation *)key->referenced)->is_referenced = true;
        }
        ARRAY_PUSH(arena, &listing->objects, (ListedObject){.oid = key->oid, .key = key});
    }
    SORT(relation->indexes, compare_indexes);
    FOR_EACH (index, relation->indexes) {
        index->relation = relation;
        ARRAY_PUSH(arena, &schema->indexes, index);
        ARRAY_PUSH(arena, &listing->objects, (ListedObject){.oid = index->oid, .index = index});
    }
}

void listing_finish(Listing *listing, Arena *arena) {
    SORT(listing->schemas, compare_schemas);
    FOR_EACH (schema, listing->schemas) {
        ARRAY_PUSH(arena, &listing->objects, (ListedObject){.oid = schema->oid, .schema = schema});
        SORT(schema->relations, compare_relations);
        FOR_EACH (relation, schema->relations) {
            finish_relation(listing, schema, relation, arena);
        }
        SORT(schema->indexes, compare_indexes);
    }
    SORT(listing->objects, compare_objects);
}

const ListedObject *listing_find_oid(const Listing *listing, uint32_t oid) {
    return SEARCH(listing->objects, &(ListedObject){.oid = oid}, compare_objects);
}

const ListedSchema *listing_find_schema(const Listing *listing, const char *name) {
    const ListedSchema *wanted = &(ListedSchema){.name = name};
    const ListedSchema *const *found = SEARCH(listing->schemas, &wanted, compare_schemas);
    return found == NULL ? NULL : *found;
}

const ListedRelation *listing_find_relation(const ListedSchema *schema, const char *name) {
    const ListedRelation *wanted = &(ListedRelation){.name = name};
    const ListedRelation *const *found = SEARCH(schema->relations, &wanted, compare_relations);
    return found == NULL ? NULL : *found;
}

const ListedIndex *listing_find_index(const ListedSchema *schema, const char *name) {
    const ListedIndex *wanted = &(ListedIndex){.name = name};
    const ListedIndex *const *found = SEARCH(schema->indexes, &wanted, compare_indexes);
    return found == NULL ? NULL : *found;
}
