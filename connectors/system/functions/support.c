#include "connectors/system/functions/support.h"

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
        [OBJECT_USER] = "role", [OBJECT_CONNECTION] = "server", [OBJECT_CATALOG] = "database"};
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
