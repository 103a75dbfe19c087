#include "connectors/lake/lake.h"

#include <xxhash.h>

#include "connectors/lake/clearing.h"
#include "connectors/lake/delta/claims.h"
#include "connectors/lake/delta/snapshot_cache.h"
#include "connectors/lake/file_table.h"
#include "connectors/lake/formats.h"
#include "connectors/lake/scan/footer_cache.h"
#include "connectors/lake/shape_text.h"
#include "connectors/lake/store/upload.h"
#include "connectors/lake/text/sample.h"

#define FOOTER_CACHE_BYTES (256 * MEBIBYTE)

enum {
    /* They mostly wait, and a store with 30 ms of delay gives each only some thirty answers a second. */
    ERRAND_THREAD_LIMIT = 128
};

static void stop_threads(void *threads) {
    thread_pool_destroy(threads);
}

Lake *lake_create(Budget *budget, DiskCache *disk, Arena *owner, Error *error) {
    Lake *lake = NEW(owner, Lake);
    lake->columns = column_cache_create(budget, owner);
    lake->footers = footer_cache_create(lake->columns, owner,
                                        LESSER(budget_limit_bytes(budget) / 16, FOOTER_CACHE_BYTES));
    lake->samples = text_memory_create(owner);
    lake->snapshots = snapshot_cache_create(budget, owner);
    lake->claims = claims_create(owner);
    TRY(lake->threads = thread_pool_create("lake", ERRAND_THREAD_LIMIT, error));
    Network *network = network_create(lake->threads, budget, disk, owner);
    network->uploads = uploads_create(budget, owner, error);
    lake->network = network;
    arena_add_cleanup(owner, stop_threads, lake->threads);
    TRY(network->uploads);
    return lake;
}

void lake_clear_caches(Lake *lake) {
    column_cache_clear(lake->columns);
    footer_cache_clear(lake->footers);
    snapshot_cache_clear(lake->snapshots);
    text_memory_clear(lake->samples);
}

ColumnCache *lake_column_cache(const Lake *lake) {
    return lake->columns;
}

const Network *lake_network(const Lake *lake) {
    return lake->network;
}

bool lake_option_boolean(const LakeRequest *request, const char *key, bool *value, Error *error) {
    const char *text = option_find(request->options, key);
    if (text == NULL) {
        return true;
    }
    Value read;
    if (!value_read_text(type_plain(TYPE_BOOLEAN), text, strlen(text), &request->context->environment,
                         request->arena, &read, error)) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "option \"%s\" must be true or false, not \"%s\"", key,
             text);
    }
    *value = read.integer != 0;
    return true;
}

const Table *lake_open_table(Lake *lake, const char *location, OptionList options, const Fence *fence,
                             const StatementContext *context, Arena *arena, Error *error) {
    location = arena_copy_string(arena, location);
    LakeRequest *request = NEW(arena, LakeRequest);
    *request = (LakeRequest){.lake = lake,
                             .threads = lake->threads,
                             .location = location,
                             .shown_location = location,
                             .fence = fence,
                             .context = context,
                             .arena = arena};
    const LakeFormat *format = formats_choose(request, options, error);
    TRY(format);
    const char *schema = option_find(request->options, "schema");
    if (schema != NULL && !(request->schema = shape_parse_columns(schema, arena, error))) {
        error_add_prefix(error, "invalid value for option \"schema\"");
        return NULL;
    }
    const Table *table = format->open(request, error);
    if (table == NULL && error_has_code(error, SQLSTATE_DATA_CORRUPTED) &&
        strcmp(format->name, "parquet") == 0 && option_find(request->options, "format") == NULL) {
        error_set_hint(
            error, "A file is taken for Parquet unless its extension or the option format says otherwise.");
    }
    return table;
}

uint64_t lake_table_version(const Table *table) {
    return CONTAINER_OF(table, const FileTable, table)->manifest->version;
}

StringList lake_list_partitions(const Table *table, Arena *arena) {
    StringList names = {0};
    FOR_EACH (partition, CONTAINER_OF(table, const FileTable, table)->manifest->partitions) {
        ARRAY_PUSH(arena, &names, partition->name);
    }
    return names;
}

const char *lake_column_identity(const Table *table, const char *column) {
    const Shape *schema = CONTAINER_OF(table, const FileTable, table)->manifest->schema;
    for (size_t at = 0; schema != NULL && at < schema->children.count; at++) {
        const Shape *field = schema->children.items[at];
        if (field->stored_name != NULL && strcmp(field->name, column) == 0) {
            return field->stored_name;
        }
    }
    return column;
}

uint64_t lake_hash_column_identities(const Table *table) {
    const Shape *schema = CONTAINER_OF(table, const FileTable, table)->manifest->schema;
    uint64_t hash = 0;
    for (size_t at = 0; schema != NULL && at < schema->children.count; at++) {
        const char *name = schema->children.items[at]->stored_name;
        hash = name != NULL ? XXH3_64bits_withSeed(name, strlen(name), hash) : hash;
    }
    return hash;
}
