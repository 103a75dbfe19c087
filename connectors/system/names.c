/* The Directory's names as text: how regclass and its like read and write them. */
#include "base/utf8.h"
#include "catalog/name_split.h"
#include "catalog/system_catalog.h"
#include "connectors/system/builtin/routines.h"
#include "connectors/system/builtin/types.h"
#include "connectors/system/state.h"
#include "engine/functions/text/quote.h"

static MUST_USE bool split_name(const char *text, size_t part_limit, Arena *arena, NameList *parts,
                                Error *error) {
    if (!name_split(text, '.', arena, parts) || parts->count == 0 || parts->count > part_limit) {
        FAIL(error, SQLSTATE_INVALID_NAME, "invalid name syntax");
    }
    return true;
}

bool directory_parse_name(const char *text, Arena *arena, QualifiedName *name, Error *error) {
    NameList parts = {0};
    TRY(split_name(text, SIZE_MAX, arena, &parts, error));
    *name = (QualifiedName){0};
    Name *places[] = {&name->name, &name->schema, &name->catalog};
    if (parts.count > COUNT_OF(places)) {
        FAIL(error, SQLSTATE_SYNTAX_ERROR, "improper relation name (too many dotted names): %s", text);
    }
    for (size_t at = 0; at < parts.count; at++) {
        *places[at] = parts.items[parts.count - 1 - at];
    }
    return true;
}

/* By its name in that catalog, which in a foreign one may be written in another case. */
static const DirectorySchema *find_schema_of(Directory *directory, const char *catalog, Name name) {
    const DirectorySchema *found = NULL;
    DirectorySchemaList schemas = directory_schemas(directory);
    FOR_EACH (schema, schemas) {
        if (schema->catalog == NULL || strcmp(schema->catalog->name, catalog) != 0) {
            continue;
        }
        const char *own = schema->object != NULL ? schema->object->name : schema->listed->name;
        if (strcmp(own, name.text) == 0) {
            return schema;
        }
        if (schema->kind == SCHEMA_FOREIGN && name_may_mean(name, own)) {
            found = schema;
        }
    }
    return found;
}

bool directory_resolve_schema(Directory *directory, QualifiedName name, Arena *scratch,
                              const DirectorySchema **schema, Error *error) {
    *schema = NULL;
    if (name.schema.text == NULL) {
        return true;
    }
    const DirectoryRequest *request = directory_request(directory);
    const char *catalog = name.catalog.text != NULL ? name.catalog.text : request->catalog;
    TRY(catalog_require(request->snapshot, OBJECT_CATALOG, NO_OBJECT, catalog, error));
    bool is_unlisted = strcmp(catalog, SYSTEM_CATALOG) == 0 && strcmp(catalog, request->catalog) != 0 &&
                       !system_is_schema(name.schema.text);
    *schema = directory_find_schema(directory, is_unlisted
                                                   ? arena_format(scratch, "%s.%s", catalog, name.schema.text)
                                                   : name.schema.text);
    if (!is_unlisted &&
        (*schema == NULL || ((*schema)->catalog != NULL && strcmp(catalog, request->catalog) != 0))) {
        *schema = find_schema_of(directory, catalog, name.schema);
    }
    if (*schema == NULL) {
        object_report_missing(OBJECT_SCHEMA, name.schema.text, error);
    }
    return *schema != NULL;
}

/* A source's name may be longer than an identifier, and is then cut as in the tables that list it. */
static void write_identifier(const char *name, Buffer *output) {
    char cut[NAME_LIMIT_BYTES + 1] = {0};
    memcpy(cut, name, utf8_clip(name, strlen(name), NAME_LIMIT_BYTES));
    quote_name_write(cut, output);
}

void directory_write_name(const DirectorySchema *schema, const char *name, Buffer *output) {
    if (schema != NULL) {
        write_identifier(schema->name, output);
        buffer_append_byte(output, '.');
    }
    write_identifier(name, output);
}

/* As a query would find it: in a foreign schema, a name may be written in another case. */
static const DirectoryRelation *find_relation_in(Directory *directory, const DirectorySchema *schema,
                                                 Name name, Arena *scratch) {
    const DirectoryRelation *exact = directory_find_relation(directory, schema, name.text);
    if (exact != NULL || schema->kind != SCHEMA_FOREIGN) {
        return exact;
    }
    StringList names = {0};
    FOR_EACH (relation, schema->relations) {
        ARRAY_PUSH(scratch, &names, relation.name);
    }
    size_t found = name_find_folded(name, names);
    return found != NAME_NOT_FOUND ? &schema->relations.items[found] : NULL;
}

static MUST_USE bool find_relation(Directory *directory, const char *text, Arena *scratch, uint32_t *oid,
                                   Error *error) {
    QualifiedName name;
    const DirectorySchema *named;
    TRY(directory_parse_name(text, scratch, &name, error));
    TRY(directory_resolve_schema(directory, name, scratch, &named, error));
    DirectorySchemaList schemas = named != NULL ? (DirectorySchemaList){.items = &named, .count = 1}
                                                : directory_search_path(directory, true);
    FOR_EACH (schema, schemas) {
        const DirectoryRelation *relation = find_relation_in(directory, schema, name.name, scratch);
        if (relation != NULL) {
            *oid = relation->oid;
            return true;
        }
    }
    FAIL(error, SQLSTATE_UNDEFINED_TABLE, "relation \"%s\" does not exist",
         qualified_name_format(name, scratch));
}

static MUST_USE bool find_schema(Directory *directory, const char *text, Arena *scratch, uint32_t *oid,
                                 Error *error) {
    NameList parts = {0};
    const DirectorySchema *schema;
    TRY(split_name(text, 1, scratch, &parts, error));
    TRY(directory_resolve_schema(directory, (QualifiedName){.schema = parts.items[0]}, scratch, &schema,
                                 error));
    assert(schema != NULL);
    *oid = schema->oid;
    return true;
}

static MUST_USE bool find_role(Directory *directory, const char *text, Arena *scratch, uint32_t *oid,
                               Error *error) {
    NameList parts = {0};
    TRY(split_name(text, 1, scratch, &parts, error));
    ObjectList roles = directory_list_objects(directory, OBJECT_ROLE, scratch);
    FOR_EACH (role, roles) {
        if (strcmp(role->name, parts.items[0].text) == 0) {
            *oid = directory_role_oid(directory, role->id);
            return true;
        }
    }
    FAIL(error, SQLSTATE_UNDEFINED_OBJECT, "role \"%s\" does not exist", parts.items[0].text);
}

static bool write_relation(Directory *directory, uint32_t oid, Buffer *output) {
    const DirectoryRelation *relation = directory_get_relation(directory, oid);
    TRY(relation);
    directory_write_name(directory_is_visible(directory, relation) ? NULL : relation->schema, relation->name,
                         output);
    return true;
}

static bool write_schema(Directory *directory, uint32_t oid, Buffer *output) {
    const DirectorySchema *schema = directory_get_schema(directory, oid);
    TRY(schema);
    write_identifier(schema->name, output);
    return true;
}

static bool write_role(Directory *directory, uint32_t oid, Buffer *output) {
    const Object *role = directory_get_object(directory, OBJECT_ROLE, oid);
    TRY(role);
    quote_name_write(role->name, output);
    return true;
}

static MUST_USE bool load_kind(Directory *directory, DirectoryKind kind, Error *error) {
    bool reads_sources = kind == DIRECTORY_RELATION || kind == DIRECTORY_SCHEMA;
    return !reads_sources || directory_load_sources(directory, error);
}

static MUST_USE bool find_of_kind(Directory *directory, DirectoryKind kind, const char *name, Arena *scratch,
                                  uint32_t *oid, Error *error) {
    switch (kind) {
    case DIRECTORY_RELATION:
        return find_relation(directory, name, scratch, oid, error);
    case DIRECTORY_TYPE:
        return catalog_type_find(directory, name, scratch, oid, error);
    case DIRECTORY_FUNCTION:
    case DIRECTORY_SIGNATURE:
        return catalog_routine_find(directory, kind, name, scratch, oid, error);
    case DIRECTORY_SCHEMA:
        return find_schema(directory, name, scratch, oid, error);
    case DIRECTORY_ROLE:
        return find_role(directory, name, scratch, oid, error);
    }
    UNREACHABLE();
}

static bool write_of_kind(Directory *directory, DirectoryKind kind, uint32_t oid, Buffer *output) {
    switch (kind) {
    case DIRECTORY_RELATION:
        return write_relation(directory, oid, output);
    case DIRECTORY_TYPE:
        return catalog_type_write_name(directory, oid, output);
    case DIRECTORY_FUNCTION:
    case DIRECTORY_SIGNATURE:
        return catalog_routine_write_name(directory, kind, oid, output);
    case DIRECTORY_SCHEMA:
        return write_schema(directory, oid, output);
    case DIRECTORY_ROLE:
        return write_role(directory, oid, output);
    }
    UNREACHABLE();
}

const DirectoryMethods directory_methods = {
    .load = load_kind, .find = find_of_kind, .write_name = write_of_kind};
