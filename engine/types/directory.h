/* directory.h: how types such as regclass turn names into OIDs and back. The engine knows no catalog, so a
 * layer above it gives each statement a Directory, through the Environment. */
#pragma once

#include "engine/types/type.h"

typedef enum DirectoryKind {
    DIRECTORY_RELATION,  /* regclass */
    DIRECTORY_TYPE,      /* regtype */
    DIRECTORY_FUNCTION,  /* regproc: a name alone */
    DIRECTORY_SIGNATURE, /* regprocedure: a name and the types of the arguments */
    DIRECTORY_SCHEMA,    /* regnamespace */
    DIRECTORY_ROLE,      /* regrole */
} DirectoryKind;

typedef struct DirectoryMethods {
    /* Gets ready for the calls below. It may wait for sources, so it is called while planning, by whatever
     * will need that kind. Only the first call does any work. */
    MUST_USE bool (*load)(Directory *directory, DirectoryKind kind, Error *error);
    /* These two never wait, and any thread may call them. Names are written as in SQL, and are qualified
     * if the search path would not find them. */
    MUST_USE bool (*find)(Directory *directory, DirectoryKind kind, const char *name, Arena *scratch,
                          uint32_t *oid, Error *error);
    /* Writes nothing and gives false if there is no such object. */
    bool (*write_name)(Directory *directory, DirectoryKind kind, uint32_t oid, Buffer *output);
} DirectoryMethods;

struct Directory {
    const DirectoryMethods *methods;
};

/* Of regclass or another alias of oid. */
static inline DirectoryKind directory_kind_of(TypeId alias) {
    return (DirectoryKind)(alias - TYPE_REGCLASS);
}
