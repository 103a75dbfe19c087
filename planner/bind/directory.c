#include "planner/bind/directory.h"

#include "engine/types/directory.h"

static MUST_USE bool load(Binder *binder, DirectoryKind kind, Error *error) {
    Directory *directory = binder->request->context->environment.directory;
    binder->query->reads_directory = true;
    return directory == NULL || directory->methods->load(directory, kind, error);
}

bool directory_prepare_type(Binder *binder, Type type, Error *error) {
    for (size_t at = 0; type.shape != NULL && at < type.shape->count; at++) {
        TRY(directory_prepare_type(binder, type.shape->fields[at].type, error));
    }
    TypeId id = type_is_array(type.id) ? type_element_id(type.id) : type.id;
    return !type_is_oid_alias(id) || load(binder, directory_kind_of(id), error);
}

bool directory_prepare_call(Binder *binder, const Function *function, Error *error) {
    for (DirectoryKind kind = 0; function->reads_directory && kind <= DIRECTORY_ROLE; kind++) {
        TRY(load(binder, kind, error));
    }
    return true;
}

bool directory_prepare_statement(Binder *binder, NamedColumnList results, Error *error) {
    FOR_EACH (parameter, binder->query->parameters) {
        TRY(directory_prepare_type(binder, parameter, error));
    }
    FOR_EACH (result, results) {
        TRY(directory_prepare_type(binder, result.value->type, error));
    }
    return true;
}
