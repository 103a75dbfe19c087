/* rights.h: PostgreSQL's privileges, and which of them a user has in Headgate's terms. The answers come from
 * `authorize`, and from what can be done at all: only temporary tables can be written. */
#pragma once

#include "connectors/system/functions/support.h"

/* In the order of an aclitem's letters. */
typedef enum Right {
    RIGHT_INSERT,
    RIGHT_SELECT,
    RIGHT_UPDATE,
    RIGHT_DELETE,
    RIGHT_TRUNCATE,
    RIGHT_REFERENCES,
    RIGHT_TRIGGER,
    RIGHT_EXECUTE,
    RIGHT_USAGE,
    RIGHT_CREATE,
    RIGHT_TEMPORARY,
    RIGHT_CONNECT,
    RIGHT_SET,
    RIGHT_ALTER_SYSTEM,
    RIGHT_COUNT,
} Right;

typedef struct RightInfo {
    const char *name;
    char letter;
} RightInfo;

const RightInfo *right_info(Right right);

/* A set with a bit for each right. */
typedef uint32_t Rights;

#define RIGHT(name) ((Rights)1 << RIGHT_##name)
#define COLUMN_RIGHTS (RIGHT(INSERT) | RIGHT(SELECT) | RIGHT(UPDATE) | RIGHT(REFERENCES))
#define TABLE_RIGHTS (COLUMN_RIGHTS | RIGHT(DELETE) | RIGHT(TRUNCATE) | RIGHT(TRIGGER))

typedef struct Holding {
    Rights rights;
    bool may_grant;
} Holding;

/* The user NO_OBJECT is PUBLIC. */
Holding rights_on_relation(Directory *directory, ObjectId user, const DirectoryRelation *relation);
Holding rights_on_schema(Directory *directory, ObjectId user, const DirectorySchema *schema);
Holding rights_on_catalog(Directory *directory, ObjectId user, const Object *catalog);
/* `rights` if the user may use the object. NULL is one that is built in, which everyone may use. */
Holding rights_to_use(Directory *directory, ObjectId user, const Object *object, Rights rights);
