/* foreign_name.h: the name of something in a foreign catalog. Most sources give their objects no numbers,
 * so an OID is tied to a name: a table that is dropped and made again has the same one. */
#pragma once

#include "base/map.h"
#include "catalog/object.h"

/* These letters are stored. */
typedef enum ForeignKind {
    FOREIGN_SCHEMA = 's',
    FOREIGN_RELATION = 'r',
    FOREIGN_KEY = 'k',
    FOREIGN_INDEX = 'i',
} ForeignKind;

typedef struct ForeignName {
    ForeignKind kind;
    const char *schema;
    const char *relation; /* NULL for a schema */
    const char *part;     /* a key's or an index's own name; else NULL */
    uint32_t *oid;        /* where its OID is kept */
} ForeignName;

typedef ARRAY(ForeignName) ForeignNameList;

/* Sets the name's OID to that in `oids`. False if it has none there. */
bool foreign_name_recall(const Map *oids, ObjectId catalog, ForeignName name);
void foreign_name_remember(Map *oids, ObjectId catalog, ForeignName name);
