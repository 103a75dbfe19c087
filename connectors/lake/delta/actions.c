#include "connectors/lake/delta/actions.h"

#include "base/arena_meter.h"
#include "base/json_memory.h"
#include "base/utf8.h"
#include "connectors/lake/delta/checkpoint.h"
#include "connectors/lake/delta/members.h"
#include "connectors/lake/delta/statistics.h"

#define LONG_LINE_BYTES (128 * KIBIBYTE)

enum {
    LINES_BETWEEN_CHECKS = 4096
};

static void destroy_parser(void *parser) {
    json_parser_destroy(parser);
}

ActionReader *action_reader_create(const DeltaLog *log, Heap kept, Arena *arena) {
    ActionReader *reader = NEW(arena, ActionReader);
    *reader = (ActionReader){.log = log,
                             .kept = kept,
                             .passing = {.budget = log->budget, .owner = arena},
                             .scratch = arena_create_child(arena),
                             .content = block_create(arena),
                             .parser = json_parser_create(),
                             .partitions = map_create(arena),
                             .text = buffer_create(arena),
                             .path = buffer_create(arena)};
    arena_add_cleanup(arena, destroy_parser, reader->parser);
    return reader;
}

static MUST_USE const char *keep_text(Heap *heap, const char *text, size_t length, Error *error) {
    char *copy = heap_take(heap, length + 1, error);
    TRY(copy);
    *(char *)mempcpy(copy, text, length) = '\0';
    return copy;
}

static int64_t to_microseconds(int64_t milliseconds) {
    int64_t microseconds;
    return __builtin_mul_overflow(milliseconds, 1000, &microseconds) ? 0 : microseconds;
}

/* Valid until the reader's `text` is next used. */
static MUST_USE const char *read_uri(ActionReader *reader, const JsonNode *action, const char *name,
                                     Error *error) {
    Buffer *text = reader->text;
    TRY((member_read_bytes(member_find(action, "path"), text) && strlen(text->data) == text->length) ||
        member_reject(name, "path", error));
    return text->data;
}

static MUST_USE const char *keep_path(ActionReader *reader, const char *folder, const char *uri, Heap *heap,
                                      Error *error) {
    if (*uri == '\0') {
        FAIL(error, SQLSTATE_DATA_CORRUPTED, "a file has an empty path");
    }
    reader->path->length = 0;
    delta_log_resolve(folder, uri, reader->path);
    return keep_text(heap, reader->path->data, reader->path->length, error);
}

static MUST_USE bool read_count(const JsonNode *object, const char *object_name, const char *name,
                                int64_t *count, Error *error) {
    return (member_read_integer(member_find(object, name), count) && *count >= 0) ||
           member_reject(object_name, name, error);
}

static MUST_USE const DeletionVector *read_deletion_vector(ActionReader *reader, const JsonNode *node,
                                                           Heap *heap, Error *error) {
    const char *name = "deletionVector";
    DeletionVector *vector = heap_take(heap, sizeof *vector, error);
    TRY(vector);
    const JsonNode *storage = member_of_kind(member_find(node, "storageType"), JSON_STRING);
    TRY((storage != NULL && storage->length == strlen("'u'")) || member_reject(name, "storageType", error));
    *vector = (DeletionVector){.storage = storage->text[1], .offset = -1};
    TRY(member_read_bytes(member_find(node, "pathOrInlineDv"), reader->path) ||
        member_reject(name, "pathOrInlineDv", error));
    TRY(vector->text = keep_text(heap, reader->path->data, reader->path->length, error));
    TRY(member_find(node, "offset") == NULL || read_count(node, name, "offset", &vector->offset, error));
    TRY(read_count(node, name, "sizeInBytes", &vector->size, error) &&
        read_count(node, name, "cardinality", &vector->cardinality, error));
    return vector;
}

/* With what tells it from any other file. */
static MUST_USE DeltaFile *start_file(ActionReader *reader, const char *uri, const JsonNode *deletion_vector,
                                      Heap *heap, Error *error) {
    DeltaFile *file = heap_take(heap, sizeof *file, error);
    TRY(file);
    *file = (DeltaFile){.file.path = keep_path(reader, reader->log->root, uri, heap, error)};
    TRY(file->file.path);
    TRY(deletion_vector == NULL ||
        (file->deletion_vector = read_deletion_vector(reader, deletion_vector, heap, error)));
    return file;
}

static MUST_USE const char *keep_logged_path(Heap *heap, const char *path, const char *uri, Error *error) {
    size_t length = strlen(uri);
    const char *tail = path + strlen(path) - LESSER(strlen(path), length);
    return strcmp(tail, uri) == 0 ? tail : keep_text(heap, uri, length, error);
}

bool actions_add(ActionReader *reader, const Addition *addition, Actions *actions, Error *error) {
    Heap *heap = &reader->kept;
    DeltaFile *file = start_file(reader, addition->uri, addition->deletion_vector, heap, error);
    TRY(file && (file->logged_path = keep_logged_path(heap, file->file.path, addition->uri, error)));
    const char *statistics =
        keep_text(heap, string_data(&addition->statistics), addition->statistics.length, error);
    TRY(statistics);
    file->statistics = string_view(statistics, addition->statistics.length);
    file->partition = addition->partition;
    file->file.size = (uint64_t)addition->size;
    file->file.modified_at = to_microseconds(addition->modified_at);
    file->file.row_count = delta_statistics_count_rows(file);
    file->file.has_deletions = file->deletion_vector != NULL;
    file->next = actions->added;
    actions->added = file;
    actions->added_count++;
    return true;
}

DeltaPartition *actions_share_partition(ActionReader *reader, const char *text, size_t length, Error *error) {
    DeltaPartition *partition = map_get(reader->partitions, text, length);
    if (partition == NULL) {
        TRY(partition = heap_take(&reader->kept, sizeof *partition, error));
        *partition = (DeltaPartition){.text = keep_text(&reader->kept, text, length, error)};
        TRY(partition->text);
        map_put(reader->partitions, text, length, partition);
    }
    return partition;
}

static bool only_rearranges(const JsonNode *action) {
    const JsonNode *changes_data = member_of_kind(member_find(action, "dataChange"), JSON_BOOLEAN);
    return changes_data != NULL && changes_data->text[0] == 'f';
}

static MUST_USE bool take_add(ActionReader *reader, const JsonNode *add, Actions *actions, Error *error) {
    Addition addition = {.uri = read_uri(reader, add, "add", error),
                         .deletion_vector = member_find(add, "deletionVector")};
    TRY(addition.uri && read_count(add, "add", "size", &addition.size, error));
    addition.uri = arena_copy_string(reader->scratch, addition.uri);
    if (!member_read_integer(member_find(add, "modificationTime"), &addition.modified_at)) {
        addition.modified_at = 0;
    }
    const JsonNode *values = member_find(add, "partitionValues");
    TRY(addition.partition = values == NULL
                                 ? actions_share_partition(reader, "{}", 2, error)
                                 : actions_share_partition(reader, values->text, values->length, error));
    if (member_read_bytes(member_find(add, "stats"), reader->text)) {
        addition.statistics = string_view(reader->text->data, reader->text->length);
    }
    TRY(actions_add(reader, &addition, actions, error));
    actions->added->is_rearranged = only_rearranges(add);
    return true;
}

static MUST_USE bool take_remove(ActionReader *reader, const JsonNode *remove, Actions *actions,
                                 Error *error) {
    const char *uri = read_uri(reader, remove, "remove", error);
    TRY(uri);
    DeltaFile *file = start_file(reader, uri, member_find(remove, "deletionVector"), &reader->passing, error);
    TRY(file);
    file->is_rearranged = only_rearranges(remove);
    file->next = actions->removed;
    actions->removed = file;
    actions->removed_count++;
    return true;
}

static MUST_USE bool take_sidecar(ActionReader *reader, const JsonNode *node, Actions *actions,
                                  Error *error) {
    const char *uri = read_uri(reader, node, "sidecar", error);
    const char *folder = arena_format(reader->scratch, "%s_sidecars/", reader->log->folder);
    Sidecar sidecar;
    TRY(uri && (sidecar.path = keep_path(reader, folder, uri, &reader->passing, error)));
    TRY(read_count(node, "sidecar", "sizeInBytes", &sidecar.size, error) &&
        read_count(node, "sidecar", "modificationTime", &sidecar.modified_at, error));
    sidecar.modified_at = to_microseconds(sidecar.modified_at);
    ARRAY_PUSH(reader->passing.owner, &actions->sidecars, sidecar);
    return true;
}

bool actions_find_sidecars(const DeltaLog *log, const Actions *actions, Arena *arena, StoreFileList *files,
                           Error *error) {
    FOR_EACH (sidecar, actions->sidecars) {
        const Store *store = delta_log_find_store(&sidecar.path, arena, error);
        StoreFile file;
        TRY(store != NULL && store->presume(store, sidecar.path, (uint64_t)sidecar.size, sidecar.modified_at,
                                            log->fence, arena, &file, error));
        ARRAY_PUSH(arena, files, file);
    }
    return true;
}

static MUST_USE bool take_transaction(ActionReader *reader, const JsonNode *node, Actions *actions,
                                      Error *error) {
    const Buffer *id = reader->text;
    size_t skipped = strlen(COUNTER_PREFIX);
    if (!member_read_bytes(member_find(node, "appId"), reader->text) ||
        strncmp(id->data, COUNTER_PREFIX, skipped) != 0) {
        return true;
    }
    int64_t count;
    const char *kept = keep_text(&reader->kept, id->data + skipped, id->length - skipped, error);
    TRY(kept && read_count(node, "txn", "version", &count, error));
    ARRAY_PUSH(reader->passing.owner, &actions->marks, (CounterMark){kept, (uint64_t)count});
    return true;
}

static MUST_USE bool take_action(ActionReader *reader, const JsonNode *key, Actions *actions, Error *error) {
    const JsonNode *action = key + 1;
    if (reader->visitor != NULL && !member_is(key, "sidecar")) {
        return reader->visitor->visit(reader->visitor, key, error);
    }
    if (member_is(key, "txn")) {
        return take_transaction(reader, action, actions, error);
    }
    if (member_is(key, "add")) {
        return take_add(reader, action, actions, error);
    }
    if (member_is(key, "remove")) {
        return take_remove(reader, action, actions, error);
    }
    if (member_is(key, "sidecar")) {
        return take_sidecar(reader, action, actions, error);
    }
    if (member_is(key, "commitInfo")) {
        const JsonNode *is_blind = member_of_kind(member_find(action, "isBlindAppend"), JSON_BOOLEAN);
        actions->is_blind_append = is_blind != NULL && is_blind->text[0] == 't';
        return true;
    }
    const JsonNode *domain = member_is(key, "domainMetadata") ? member_find(action, "domain") : NULL;
    const char **text = member_is(key, "protocol")                                ? &actions->protocol
                        : member_is(key, "metaData")                              ? &actions->metadata
                        : domain != NULL && member_is(domain, "delta.clustering") ? &actions->clustering
                                                                                  : NULL;
    return text == NULL || (*text = keep_text(&reader->passing, action->text, action->length, error)) != NULL;
}

static MUST_USE bool take_line(ActionReader *reader, const char *line, size_t length, Actions *actions,
                               Error *error) {
    const JsonNode *root = json_parse(reader->parser, line, length, JSON_ANY_ESCAPES, error);
    if (root == NULL || root->kind != JSON_OBJECT) {
        TRY(root != NULL || !error_has_code(error, SQLSTATE_OUT_OF_MEMORY));
        FAIL(error, SQLSTATE_DATA_CORRUPTED, "the action is not a JSON object");
    }
    FOR_EACH_KEY(key, root) {
        TRY(key[1].kind == JSON_NULL || take_action(reader, key, actions, error));
    }
    return true;
}

/* A schema and statistics are JSON within a string. */
bool actions_take_line(ActionReader *reader, const char *line, size_t length, Actions *actions,
                       Error *error) {
    if (length < LONG_LINE_BYTES) {
        return take_line(reader, line, length, actions, error);
    }
    Arena *reservation = arena_create();
    arena_meter(reservation, reader->log->budget);
    bool has_room = json_reserve_with_strings(reservation, line, length, error);
    if (!has_room) {
        error_set(error, SQLSTATE_OUT_OF_MEMORY, "out of memory for a line of %zu kB", length / KIBIBYTE);
        error_set_hint(error, "Raise the limit with --memory.");
    }
    bool is_taken = has_room && take_line(reader, line, length, actions, error);
    arena_destroy(reservation);
    return is_taken;
}

bool actions_next_line(const char **rest, const char *end, const char **line, size_t *length) {
    while (*rest < end && (**rest == '\n' || **rest == '\r' || **rest == ' ' || **rest == '\t')) {
        ++*rest;
    }
    TRY(*rest < end);
    const char *newline = memchr(*rest, '\n', (size_t)(end - *rest));
    *line = *rest;
    *rest = newline == NULL ? end : newline;
    *length = (size_t)(*rest - *line);
    return true;
}

static MUST_USE bool take_lines(ActionReader *reader, size_t size, Actions *actions, Error *error) {
    const char *rest = reader->content->data;
    const char *end = rest + size;
    if (!utf8_is_valid(rest, size)) {
        FAIL(error, SQLSTATE_DATA_CORRUPTED, "it is not UTF-8 text");
    }
    const char *line;
    size_t length;
    for (size_t number = 1; actions_next_line(&rest, end, &line, &length); number++) {
        TRY(number % LINES_BETWEEN_CHECKS != 0 || cancel_check(reader->log->cancel, error));
        arena_reset(reader->scratch);
        if (!actions_take_line(reader, line, length, actions, error)) {
            error_add_prefix(error, "action %zu", number);
            return false;
        }
    }
    return true;
}

static bool is_json(const StoreFile *file) {
    const char *extension = strrchr(file->path, '.');
    return extension != NULL && strcmp(extension, ".json") == 0;
}

bool actions_read_in_place(const StoreFile *file) {
    return !file->store->is_remote && file->is_settled && !is_json(file);
}

bool actions_read(ActionReader *reader, const LogPiece *piece, Actions *actions, Error *error) {
    const StoreFile *file = &piece->file;
    bool is_at_hand =
        actions_read_in_place(file) || delta_log_read(reader->log, file, reader->content, error);
    if (is_at_hand && (is_json(file) ? take_lines(reader, file->size, actions, error)
                                     : delta_checkpoint_read(reader, piece, actions, error))) {
        return true;
    }
    /* A remote store's own errors name the file. */
    if ((is_at_hand || !file->store->is_remote) && cancel_check(reader->log->cancel, error)) {
        error_add_prefix(error, "could not read Delta log file \"%s\"", file->path);
    }
    return false;
}
