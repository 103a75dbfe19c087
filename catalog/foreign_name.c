#include "catalog/foreign_name.h"

#include "base/buffer.h"

static Buffer make_key(ObjectId catalog, ForeignName name) {
    Buffer key = {0};
    buffer_append(&key, &catalog, sizeof catalog);
    buffer_append_byte(&key, (char)name.kind);
    const char *texts[] = {name.schema, name.relation, name.part};
    for (size_t index = 0; index < COUNT_OF(texts) && texts[index] != NULL; index++) {
        buffer_append(&key, texts[index], strlen(texts[index]) + 1);
    }
    return key;
}

bool foreign_name_recall(const Map *oids, ObjectId catalog, ForeignName name) {
    Buffer key = make_key(catalog, name);
    *name.oid = (uint32_t)(uintptr_t)map_get(oids, key.data, key.length);
    buffer_free(&key);
    return *name.oid != 0;
}

void foreign_name_remember(Map *oids, ObjectId catalog, ForeignName name) {
    Buffer key = make_key(catalog, name);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the value is only ever read back as a number. */
    map_put(oids, key.data, key.length, (void *)(uintptr_t)*name.oid);
    buffer_free(&key);
}
