/* comments.c: obj_description and its kin. */
#include "connectors/system/functions/support.h"

static const char *comment_on_relation(Directory *directory, uint32_t oid) {
    const DirectoryRelation *relation = directory_get_relation(directory, oid);
    return relation != NULL ? relation->comment : NULL;
}

static const char *comment_on_schema(Directory *directory, uint32_t oid) {
    const DirectorySchema *schema = directory_get_schema(directory, oid);
    return schema != NULL ? schema->comment : NULL;
}

static const char *comment_on_key(Directory *directory, uint32_t oid) {
    const ListedKey *key = directory_get_key(directory, oid);
    return key != NULL ? key->comment : NULL;
}

typedef struct CommentedKind {
    const char *catalog;
    const char *(*find)(Directory *directory, uint32_t oid); /* or else it is an object of `kind` */
    ObjectKind kind;
} CommentedKind;

/* Each list ends with one that has no catalog. */
static const CommentedKind kinds[] = {
    {"pg_class", .find = comment_on_relation},        {"pg_namespace", .find = comment_on_schema},
    {"pg_constraint", .find = comment_on_key},        {"pg_proc", .kind = OBJECT_FUNCTION},
    {"pg_foreign_server", .kind = OBJECT_CONNECTION}, {0},
};
static const CommentedKind shared_kinds[] = {
    {"pg_database", .kind = OBJECT_CATALOG},
    {"pg_authid", .kind = OBJECT_ROLE},
    {0},
};

static const char *find_comment(const Call *call, const Value *arguments, const CommentedKind *candidates) {
    Directory *directory = call_directory(call);
    uint32_t oid = argument_oid(&arguments[0]);
    const char *catalog = call->argument_count > 1 ? argument_text(call, &arguments[1]) : NULL;
    const char *comment = NULL;
    for (const CommentedKind *kind = candidates; kind->catalog != NULL && comment == NULL; kind++) {
        if (catalog != NULL && strcmp(catalog, kind->catalog) != 0) {
            continue;
        }
        const Object *object = kind->find == NULL ? directory_get_object(directory, kind->kind, oid) : NULL;
        comment = kind->find != NULL ? kind->find(directory, oid) : object != NULL ? object->comment : NULL;
    }
    return comment;
}

static MUST_USE bool describe_object(const Call *call, const Value *arguments, Value *result, Error *error) {
    return give_text(find_comment(call, arguments, kinds), result);
}
DEFINE_CATALOG_KERNEL(object_kernel, describe_object)

static MUST_USE bool describe_shared_object(const Call *call, const Value *arguments, Value *result,
                                            Error *error) {
    return give_text(find_comment(call, arguments, shared_kinds), result);
}
DEFINE_CATALOG_KERNEL(shared_object_kernel, describe_shared_object)

static MUST_USE bool describe_column(const Call *call, const Value *arguments, Value *result, Error *error) {
    Directory *directory = call_directory(call);
    const DirectoryRelation *relation = directory_get_relation(directory, argument_oid(&arguments[0]));
    int number = (int)arguments[1].integer;
    if (relation == NULL || number < 0) {
        return give_null(result);
    }
    return give_text(number == 0 ? relation->comment : directory_column_comment(directory, relation, number),
                     result);
}
DEFINE_CATALOG_KERNEL(column_kernel, describe_column)

static const Function functions[] = {
    SOURCE_FUNCTION("obj_description", TYPE_TEXT, object_kernel, TYPE_OID),
    SOURCE_FUNCTION("obj_description", TYPE_TEXT, object_kernel, TYPE_OID, TYPE_NAME),
    SOURCE_FUNCTION("col_description", TYPE_TEXT, column_kernel, TYPE_OID, TYPE_INTEGER),
    CATALOG_FUNCTION("shobj_description", TYPE_TEXT, shared_object_kernel, TYPE_OID, TYPE_NAME),
};

const FunctionTable comment_functions = FUNCTION_TABLE(functions);
