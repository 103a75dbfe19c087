#include "connectors/system/functions/support.h"

enum {
    RECALLED_ARGUMENTS = 4,
    RECALLED_ANSWERS = 61, /* a prime, so that OIDs in any progression spread out */
};

typedef struct Answer {
    bool is_known;
    Int128 arguments[RECALLED_ARGUMENTS]; /* a string's is its view, so equal ones are the same string */
    Value result;
} Answer;

typedef struct RecallingCall {
    Call call;
    ValueFunction *function;
    Answer *answers;
} RecallingCall;

static MUST_USE bool recall(const Call *call, const Value *arguments, Value *result, Error *error) {
    const RecallingCall *recalling = CONTAINER_OF(call, const RecallingCall, call);
    Int128 key[RECALLED_ARGUMENTS] = {0};
    uint64_t hash = 0;
    for (size_t index = 0; index < call->argument_count; index++) {
        key[index] = arguments[index].is_null ? INT128_MIN : arguments[index].integer;
        hash = hash * 31 + (uint64_t)key[index] + (uint64_t)(key[index] >> 64);
    }
    Answer *answer = &recalling->answers[hash % RECALLED_ANSWERS];
    if (!answer->is_known || memcmp(answer->arguments, key, sizeof key) != 0) {
        *answer = (Answer){.is_known = true};
        memcpy(answer->arguments, key, sizeof key);
        TRY(recalling->function(call, arguments, &answer->result, error));
    }
    *result = answer->result;
    return true;
}

bool kernel_map_recalling(const Call *call, ValueFunction *function, Vector *result, Error *error) {
    assert(call->argument_count <= RECALLED_ARGUMENTS);
    Answer answers[RECALLED_ANSWERS] = {0};
    RecallingCall recalling = {.call = *call, .function = function, .answers = answers};
    return kernel_map_values(&recalling.call, recall, result, error);
}

const char *argument_text(const Call *call, const Value *argument) {
    return arena_copy_text(call->scratch, string_data(&argument->string), argument->string.length);
}

bool argument_object(const Call *call, const Value *arguments, size_t index, DirectoryKind kind,
                     uint32_t *oid, Error *error) {
    if (!type_is_string(call->function->arguments[index])) {
        *oid = argument_oid(&arguments[index]);
        return true;
    }
    Directory *directory = call_directory(call);
    return directory->methods->find(directory, kind, argument_text(call, &arguments[index]), call->scratch,
                                    oid, error);
}

bool argument_root_object(const Call *call, const Value *arguments, size_t index, ObjectKind kind,
                          const Object **object, Error *error) {
    static const char *const kind_names[] = {
        [OBJECT_ROLE] = "role", [OBJECT_CONNECTION] = "server", [OBJECT_CATALOG] = "database"};
    Directory *directory = call_directory(call);
    if (!type_is_string(call->function->arguments[index])) {
        *object = directory_get_object(directory, kind, argument_oid(&arguments[index]));
        return true;
    }
    const char *name = argument_text(call, &arguments[index]);
    *object = catalog_find(directory_request(directory)->snapshot, kind, NO_OBJECT, name);
    if (*object == NULL) {
        FAIL(error, kind == OBJECT_CATALOG ? SQLSTATE_INVALID_CATALOG_NAME : SQLSTATE_UNDEFINED_OBJECT,
             "%s \"%s\" does not exist", kind_names[kind], name);
    }
    return true;
}

bool give_null(Value *result) {
    *result = value_null();
    return true;
}

bool give_integer(Int128 integer, Value *result) {
    *result = value_integer(integer);
    return true;
}

bool give_text(const char *text, Value *result) {
    *result = system_text(text);
    return true;
}

bool give_buffer(const Call *call, const Buffer *text, Value *result, Error *error) {
    return kernel_copy_string(call, text->data, text->length, &result->string, error);
}

typedef ARRAY(Value) ValueList;

static size_t count_columns(const Call *call) {
    const SetColumn *columns = call->function->set->columns;
    size_t count = 1;
    while (columns != NULL && columns[count].name != NULL) {
        count++;
    }
    return count;
}

void listed_set_add(const Call *call, RowSet *set, const Value *row) {
    if (set->count++ == 0) {
        set->state = NEW(call->scratch, ValueList);
    }
    for (size_t column = 0; column < count_columns(call); column++) {
        ARRAY_PUSH(call->scratch, (ValueList *)set->state, row[column]);
    }
}

bool listed_set_read(const Call *call, const RowSet *set, uint64_t first, size_t count, Vector *columns,
                     size_t at, Error *error) {
    const ValueList *values = set->state;
    size_t width = count_columns(call);
    for (size_t row = 0; row < count; row++) {
        for (size_t column = 0; column < width; column++) {
            vector_set(&columns[column], at + row, &values->items[(first + row) * width + column],
                       call->scratch);
        }
    }
    return true;
}
