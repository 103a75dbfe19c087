/* system.h: pg_catalog and information_schema, as the server, a session and the binder see them. They are
 * ordinary tables and views, whose rows come from the statement's Directory (directory.h). */
#pragma once

#include "catalog/catalog.h"
#include "connectors/listing.h"
#include "engine/execution/context.h"
#include "engine/types/directory.h"

typedef struct Connectors Connectors;

/* What all statements share: the definitions of the two schemas, and the threads that describe tables and
 * views for pg_attribute. Thread-safe. */
typedef struct SystemCatalogs SystemCatalogs;

MUST_USE SystemCatalogs *system_catalogs_create(Error *error);
/* Every Directory must be gone. */
void system_catalogs_destroy(SystemCatalogs *system);

/* All that it points to lives at least as long as the Directory, and does not change meanwhile. */
typedef struct DirectoryRequest {
    SystemCatalogs *system;
    Connectors *connectors;
    const StatementContext *context; /* not read until the Directory is first used */
    const Snapshot *snapshot;
    ObjectId user;
    const char *catalog;      /* the current one */
    StringList search_path;   /* as in BindRequest */
    const Listing *temporary; /* the session's temporary schema, or NULL */
    /* Tells the client of something that a listing leaves out. Called while the statement is planned, and
     * from another thread while it runs, but never by two at once. */
    void (*warn)(void *context, const Error *warning);
    void *warning_context;
} DirectoryRequest;

/* For one statement's Environment. It reads nothing until it is used. */
Directory *directory_create(const DirectoryRequest *request, Arena *arena);
/* Whether anything has looked into it, so that what was planned holds for this statement only. */
bool directory_was_used(const Directory *directory);
