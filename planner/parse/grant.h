/* grant.h: what GRANT, REVOKE and SHOW GRANTS say beside their objects, which are the command's `names`. */
#pragma once

#include "catalog/privilege.h"

typedef struct NamedPrivilege {
    Privilege privilege;
    NameList columns; /* none for the whole object */
} NamedPrivilege;

struct GrantCommand {
    ARRAY(NamedPrivilege) privileges;
    StringList principals; /* NULL stands for the current user */
    bool is_on_metastore;
    /* ON ALL TABLES or ALL FUNCTIONS IN SCHEMA: the names are of schemas, and this is the kind that is meant.
     */
    bool is_on_members;
    ObjectKind member_kind;
};
