#include "planner/bind/lookup.h"

#include "planner/bind/footprint.h"

typedef struct Lookup {
    Binder *binder;
    QualifiedName name;
    const Object *catalog;
    FoundRelation *found;
} Lookup;

static bool has_found(const Lookup *lookup) {
    const FoundRelation *found = lookup->found;
    return found->stored != NULL || found->foreign != NULL || found->temporary != NULL ||
           found->system != NULL;
}

/* A stored view or function outlives the session, and so sees none of its tables. */
static bool search_temporary(Lookup *lookup, Error *error) {
    Binder *binder = lookup->binder;
    const char *name = lookup->name.name.text;
    if (binder->request->temporary == NULL || binder->naming.view != NULL) {
        return true;
    }
    const TemporaryRelation *found = temporary_find(binder->request->temporary, name, binder->arena);
    const TemporaryRelation *view = binder->naming.temporary_view;
    lookup->found->temporary =
        found != NULL && (view == NULL || temporary_view_reads(view, found->oid)) ? found : NULL;
    if (lookup->found->temporary != NULL && binder->request->dependencies != NULL) {
        error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                  "using temporary relation \"%s\" in a stored view or function is not supported", name);
        error_set_hint(error, "A temporary view can read it.");
        return false;
    }
    return true;
}

static bool search_local(Lookup *lookup, SchemaPlace place, Error *error) {
    Binder *binder = lookup->binder;
    const Object *object = catalog_find_relation(binder->request->snapshot, place.catalog,
                                                 (StringList){.items = &place.schema.text, .count = 1},
                                                 lookup->name.name.text, binder->naming.view);
    lookup->found->stored = object;
    return object == NULL || binder_use_object(binder, object, PRIVILEGE_SELECT, error);
}

/* On the search path, "public" stands for the source's default schema, whatever that is called, and a catalog
 * that the user may not read, or that a view did not use when it was made, is passed over. */
static bool search_foreign(Lookup *lookup, SchemaPlace place, Error *error) {
    Binder *binder = lookup->binder;
    const Naming *naming = &binder->naming;
    bool is_on_path = lookup->name.schema.text == NULL;
    bool is_allowed =
        authorize(binder->request->snapshot, naming->user, PRIVILEGE_SELECT, place.catalog, error);
    if (is_on_path &&
        (!is_allowed || (naming->view && !object_depends_on(naming->view, place.catalog->id)))) {
        return true;
    }
    TRY(is_allowed);
    if (is_on_path && place.catalog == lookup->catalog && strcmp(place.schema.text, DEFAULT_SCHEMA) == 0) {
        place.schema.text = NULL;
    }
    TableQuest quest = {.catalog = place.catalog, .schema = place.schema, .name = lookup->name.name};
    lookup->found->foreign = footprint_open_table(binder->request, quest, binder->arena, error);
    if (lookup->found->foreign == NULL) {
        return is_on_path && error_has_code(error, SQLSTATE_UNDEFINED_TABLE);
    }
    lookup->found->foreign_catalog = place.catalog;
    return binder_use_object(binder, place.catalog, PRIVILEGE_SELECT, error);
}

bool lookup_locate_schema(Binder *binder, SchemaPlace *place, Error *error) {
    const BindRequest *request = binder->request;
    const Object *written = place->catalog;
    TRY(system_locate_schema(request->connectors, request->snapshot, binder->naming.user, place,
                             binder->arena, error));
    /* The source may yet get a schema of that name, of which the plan cache would not hear. */
    binder->query->reads_directory |= place->catalog != written && object_is_foreign_catalog(written);
    return true;
}

static bool search_schema(Lookup *lookup, Name schema, Error *error) {
    Binder *binder = lookup->binder;
    lookup->found->schema = schema.text;
    if (temporary_is_schema(schema.text)) {
        return search_temporary(lookup, error);
    }
    if (system_is_schema(schema.text)) {
        const Directory *directory = binder->request->context->environment.directory;
        lookup->found->system =
            directory != NULL ? system_find_relation(directory, schema.text, lookup->name.name.text) : NULL;
        return true;
    }
    SchemaPlace place = {lookup->catalog, schema};
    TRY(lookup_locate_schema(binder, &place, error));
    return object_is_foreign_catalog(place.catalog) ? search_foreign(lookup, place, error)
                                                    : search_local(lookup, place, error);
}

static bool search_path(Lookup *lookup, Error *error) {
    StringList path = lookup->binder->naming.search_path;
    bool names_temporary = false;
    bool names_system = false;
    FOR_EACH (entry, path) {
        names_temporary |= temporary_is_schema(entry);
        names_system |= strcmp(entry, PG_CATALOG) == 0;
    }
    TRY(names_temporary || search_schema(lookup, (Name){.text = TEMPORARY_SCHEMA_ALIAS}, error));
    TRY(names_system || has_found(lookup) || search_schema(lookup, (Name){.text = PG_CATALOG}, error));
    FOR_EACH (entry, path) {
        TRY(has_found(lookup) || search_schema(lookup, (Name){.text = entry}, error));
    }
    return true;
}

static void report_missing(Binder *binder, QualifiedName name, Error *error) {
    error_set(error, SQLSTATE_UNDEFINED_TABLE, "relation \"%s\" does not exist",
              qualified_name_format(name, binder->arena));
    if (name.catalog.text == NULL && name.schema.text != NULL &&
        catalog_find(binder->request->snapshot, OBJECT_CATALOG, NO_OBJECT, name.schema.text) != NULL) {
        error_set_hint(error, "\"%s\" is a catalog. Write its schema too: catalog.schema.table.",
                       name.schema.text);
    }
}

bool lookup_relation(Binder *binder, QualifiedName name, FoundRelation *found, Error *error) {
    *found =
        (FoundRelation){.catalog = name.catalog.text != NULL ? name.catalog.text : binder->naming.catalog};
    Lookup lookup = {binder, name, .found = found};
    TRY(lookup.catalog =
            catalog_require(binder->request->snapshot, OBJECT_CATALOG, NO_OBJECT, found->catalog, error));
    TRY(name.schema.text != NULL ? search_schema(&lookup, name.schema, error) : search_path(&lookup, error));
    if (!has_found(&lookup)) {
        report_missing(binder, name, error);
        return false;
    }
    found->oid = found->stored != NULL      ? found->stored->id
                 : found->foreign != NULL   ? connector_foreign_table_oid(found->foreign)
                 : found->temporary != NULL ? found->temporary->oid
                                            : found->system->oid;
    return true;
}
