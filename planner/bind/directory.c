#include "planner/bind/directory.h"

#include "engine/types/directory.h"

static MUST_USE bool load(Binder *binder, DirectoryKind kind, Error *error) {
    Directory *directory = binder->request->context->environment.directory;
    binder->query->reads_directory = true;
    return directory == NULL || directory->methods->load(directory, kind, error);
}

static MUST_USE bool load_for(Binder *binder, TypeId type, Error *error) {
    TypeId id = type_is_array(type) ? type_element_id(type) : type;
    return !type_is_oid_alias(id) || load(binder, directory_kind_of(id), error);
}

/* A record inside a record was seen when it was bound. */
bool directory_prepare_type(Binder *binder, Type type, Error *error) {
    for (size_t at = 0; type.shape != NULL && at < type.shape->count; at++) {
        TRY(load_for(binder, type.shape->fields[at].type.id, error));
    }
    return load_for(binder, type.id, error);
}

bool directory_prepare_call(Binder *binder, const Function *function, Error *error) {
    return !function->reads_directory || load(binder, DIRECTORY_RELATION, error);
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
