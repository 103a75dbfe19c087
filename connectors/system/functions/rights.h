/* rights.h: PostgreSQL's privileges, and which of them a user has in Headgate's terms. The answers come from
 * `authorize`, and from what can be done at all: only temporary tables can be written. */
#pragma once

#include "connectors/system/functions/support.h"
#include "connectors/system/sight.h"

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

/* What Headgate's privileges on a thing of that kind are called in PostgreSQL. */
Rights rights_from_privileges(Privileges held, ObjectKind kind);

typedef struct Holding {
    Rights rights;
    bool may_grant;
    bool is_untold; /* they are another's, on something that the session's user does not manage */
} Holding;

/* On what is built in. */
Holding rights_of_everyone(const Holder *holder, Rights rights);
Holding rights_on(Directory *directory, const Holder *holder, Securable securable);
Holding rights_on_schema(Directory *directory, const Holder *holder, const DirectorySchema *schema);
Holding rights_on_relation(Directory *directory, const Holder *holder, const DirectoryRelation *relation);
/* NULL is any column. */
Holding rights_on_column(Directory *directory, const Holder *holder, const DirectoryRelation *relation,
                         const char *column);
