/* pg_description and pg_shdescription. */
#include "connectors/system/objects/tables.h"

typedef struct CommentRow {
    uint32_t object;
    uint32_t table; /* the one that lists the object */
    int32_t column; /* 0 for the object itself */
    const char *text;
} CommentRow;

static void add_comment(SystemScan *scan, CommentRow row) {
    if (row.text != NULL) {
        SYSTEM_ADD_COPY(scan, row);
    }
}

static void add_object_comments(SystemScan *scan, ObjectKind kind, uint32_t table) {
    ObjectList objects = directory_list_objects(scan->directory, kind, scan->arena);
    FOR_EACH (object, objects) {
        uint32_t oid = kind == OBJECT_ROLE ? directory_role_oid(scan->directory, object->id) : object->id;
        add_comment(scan, (CommentRow){oid, table, .text = object->comment});
    }
}

static void add_column_comments(SystemScan *scan, uint32_t oid, const ListedRelation *listed) {
    for (size_t at = 0; at < listed->columns.count; at++) {
        add_comment(scan,
                    (CommentRow){oid, OID_PG_CLASS, (int32_t)at + 1, listed->columns.items[at].comment});
    }
}

/* The metastore has comments by the column's name, and only describing tells its number. */
static bool needs_describing(SystemScan *scan, const DirectoryRelation *relation) {
    return relation->object != NULL && relation->object->column_comments.count > 0 &&
           system_may_keep(scan, "objoid", relation->oid);
}

static MUST_USE bool add_relation_comments(SystemScan *scan, const DirectoryRelation *relation,
                                           Error *error) {
    add_comment(scan, (CommentRow){relation->oid, OID_PG_CLASS, .text = relation->comment});
    const ListedRelation *listed = relation->listed;
    TRY(!needs_describing(scan, relation) || (listed = system_describe(scan, relation, error)));
    if (listed != NULL) {
        add_column_comments(scan, relation->oid, listed);
        FOR_EACH (key, listed->keys) {
            if (sight_shows_key(scan->directory, key)) {
                add_comment(scan, (CommentRow){key->oid, OID_PG_CONSTRAINT, .text = key->comment});
            }
        }
    }
    return true;
}

static MUST_USE bool list_comments(SystemScan *scan, Error *error) {
    DirectorySchemaList schemas = directory_schemas(scan->directory);
    FOR_EACH (schema, schemas) {
        add_comment(scan, (CommentRow){schema->oid, OID_PG_NAMESPACE, .text = schema->comment});
    }
    add_object_comments(scan, OBJECT_FUNCTION, OID_PG_PROC);
    add_object_comments(scan, OBJECT_CONNECTION, OID_PG_FOREIGN_SERVER);
    return objects_visit_relations(scan, NULL, add_relation_comments, error);
}

/* Whoever comments on a source's table tends to comment on its columns. */
static size_t guess_comment_count(const DirectoryRelation *relation) {
    if (relation->object != NULL) {
        return (relation->comment != NULL) + relation->object->column_comments.count;
    }
    return relation->comment == NULL ? 0
                                     : 1 + (relation->listed != NULL ? relation->listed->columns.count : 0);
}

static double estimate_comments(Directory *directory) {
    return objects_sum(directory, guess_comment_count);
}

static const SystemColumn comment_columns[] = {
    {"objoid", FIELD(CommentRow, object), .variety = VARIETY_RELATIONS},
    {"classoid", FIELD(CommentRow, table), .variety = VARIETY_FEW},
    {"objsubid", FIELD(CommentRow, column)},
    {"description", FIELD(CommentRow, text)},
    {0},
};

const SystemTable description_table = {
    "pg_description",  comment_columns,       list_comments,
    estimate_comments, .reads_sources = true, .describes = true,
};

static MUST_USE bool list_shared_comments(SystemScan *scan, Error *error) {
    add_object_comments(scan, OBJECT_CATALOG, OID_PG_DATABASE);
    add_object_comments(scan, OBJECT_ROLE, OID_PG_AUTHID);
    return true;
}

const SystemTable shared_description_table = {
    "pg_shdescription",
    (const SystemColumn[]){
        {"objoid", FIELD(CommentRow, object), .variety = VARIETY_ROWS},
        {"classoid", FIELD(CommentRow, table)},
        {"description", FIELD(CommentRow, text)},
        {0},
    },
    .list = list_shared_comments,
};
