#include "connectors/system/functions/rights.h"

#include "catalog/authorize.h"

const RightInfo *right_info(Right right) {
    static const RightInfo rights[RIGHT_COUNT] = {
        [RIGHT_INSERT] = {"INSERT", 'a'},
        [RIGHT_SELECT] = {"SELECT", 'r'},
        [RIGHT_UPDATE] = {"UPDATE", 'w'},
        [RIGHT_DELETE] = {"DELETE", 'd'},
        [RIGHT_TRUNCATE] = {"TRUNCATE", 'D'},
        [RIGHT_REFERENCES] = {"REFERENCES", 'x'},
        [RIGHT_TRIGGER] = {"TRIGGER", 't'},
        [RIGHT_EXECUTE] = {"EXECUTE", 'X'},
        [RIGHT_USAGE] = {"USAGE", 'U'},
        [RIGHT_CREATE] = {"CREATE", 'C'},
        [RIGHT_TEMPORARY] = {"TEMPORARY", 'T'},
        [RIGHT_CONNECT] = {"CONNECT", 'c'},
        [RIGHT_SET] = {"SET", 's'},
        [RIGHT_ALTER_SYSTEM] = {"ALTER SYSTEM", 'A'},
    };
    return &rights[right];
}

static bool may(Directory *directory, ObjectId user, Privilege privilege, const Object *object) {
    Error denial;
    return authorize(directory_request(directory)->snapshot, user, privilege, object, &denial);
}

static Holding hold_if(Directory *directory, ObjectId user, Privilege privilege, const Object *object,
                       Rights rights) {
    return (Holding){
        .rights = object == NULL || may(directory, user, privilege, object) ? rights : 0,
        .may_grant = may(directory, user, PRIVILEGE_MANAGE, object),
    };
}

static Holding hold_temporary(Directory *directory, ObjectId user, Rights rights) {
    bool is_own = user == directory_request(directory)->user;
    return (Holding){.rights = is_own ? rights : 0, .may_grant = is_own};
}

Holding rights_to_use(Directory *directory, ObjectId user, const Object *object, Rights rights) {
    return hold_if(directory, user,
                   object == NULL                      ? PRIVILEGE_EXECUTE
                   : object->kind == OBJECT_CATALOG    ? PRIVILEGE_USE_CATALOG
                   : object->kind == OBJECT_SCHEMA     ? PRIVILEGE_USE_SCHEMA
                   : object->kind == OBJECT_CONNECTION ? PRIVILEGE_USE_CONNECTION
                                                       : PRIVILEGE_EXECUTE,
                   object, rights);
}

Holding rights_on_relation(Directory *directory, ObjectId user, const DirectoryRelation *relation) {
    if (relation->schema->kind == SCHEMA_TEMPORARY) {
        return hold_temporary(directory, user, TABLE_RIGHTS);
    }
    const Object *guard = relation->object != NULL ? relation->object : relation->schema->catalog;
    return hold_if(directory, user, PRIVILEGE_SELECT, guard, RIGHT(SELECT));
}

Holding rights_on_schema(Directory *directory, ObjectId user, const DirectorySchema *schema) {
    if (schema->kind == SCHEMA_TEMPORARY) {
        return hold_temporary(directory, user, RIGHT(USAGE) | RIGHT(CREATE));
    }
    Holding holding = rights_to_use(directory, user,
                                    schema->object != NULL ? schema->object : schema->catalog, RIGHT(USAGE));
    if (schema->object != NULL && may(directory, user, PRIVILEGE_CREATE_TABLE, schema->object)) {
        holding.rights |= RIGHT(CREATE);
    }
    return holding;
}

Holding rights_on_catalog(Directory *directory, ObjectId user, const Object *catalog) {
    Holding holding = rights_to_use(directory, user, catalog, RIGHT(CONNECT) | RIGHT(TEMPORARY));
    if (!object_is_foreign_catalog(catalog) && may(directory, user, PRIVILEGE_CREATE_SCHEMA, catalog)) {
        holding.rights |= RIGHT(CREATE);
    }
    return holding;
}
