#include "catalog/system_catalog.h"

/* Moves `*id` from the object's parent to the object. */
static MUST_USE bool provide(CatalogTransaction *transaction, Object object, Arena *scratch, ObjectId *id,
                             Error *error) {
    object.parent = *id;
    for (;;) {
        const Snapshot *snapshot = catalog_transaction_snapshot(transaction, scratch);
        const Object *found = catalog_find(snapshot, object.kind, object.parent, object.name);
        if (found != NULL) {
            *id = found->id;
            return true;
        }
        TRY(catalog_create(transaction, &object, error));
    }
}

bool system_catalog_provide(Metastore *metastore, const char *schema, const char *table, const char *comment,
                            ObjectId *id, Error *error) {
    Arena *scratch = arena_create();
    const Object path[] = {
        {.kind = OBJECT_CATALOG, .name = SYSTEM_CATALOG, .comment = "What the server records about itself."},
        {.kind = OBJECT_SCHEMA, .name = schema},
        {.kind = OBJECT_TABLE, .name = table, .comment = comment, .table.format = SYSTEM_TABLE_FORMAT},
    };
    CatalogTransaction *transaction = catalog_transaction_create(metastore, scratch);
    *id = NO_OBJECT;
    bool is_there = true;
    for (size_t at = 0; is_there && at < COUNT_OF(path); at++) {
        is_there = provide(transaction, path[at], scratch, id, error);
    }
    is_there = is_there && catalog_transaction_commit(transaction, error);
    arena_destroy(scratch);
    return is_there;
}
