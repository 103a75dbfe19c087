/* run.h: one command being run, and the look-ups that the kinds of command share. Only this folder
 * includes it. */
#pragma once

#include "proxy/commands/commands.h"

typedef struct Run {
    const Command *command;
    const CommandContext *context;
    const BindRequest *request; /* the context's */
    const Snapshot *snapshot;   /* the request's */
    Arena *arena;
    CommandResult *result;
} Run;

MUST_USE bool run_create(const Run *run, Error *error);
MUST_USE bool run_drop(const Run *run, Error *error);
MUST_USE bool run_use(const Run *run, Error *error);
MUST_USE bool run_list(const Run *run, Error *error);
MUST_USE bool run_describe(const Run *run, Error *error);

/* Fills in what a view is made of. `replaced` is the view whose place it takes, or NULL. */
MUST_USE bool run_define_view(const Run *run, const Object *replaced, Object *view, Error *error);

MUST_USE bool run_authorize(const Run *run, Privilege privilege, const Object *object, Error *error);
/* The catalog of that name, or the current one if its text is NULL. */
MUST_USE const Object *run_open_catalog(const Run *run, Name name, Error *error);
/* The same, for a command that would change what is in it, which a foreign catalog refuses. */
MUST_USE const Object *run_open_local_catalog(const Run *run, Name name, Error *error);
/* The schema of that name, or if its text is NULL the first on the search path that exists. */
MUST_USE const Object *run_open_schema(const Run *run, const Object *catalog, Name name, Error *error);
/* The same in any catalog, giving its name as the catalog spells it. */
MUST_USE const char *run_name_schema(const Run *run, const Object *catalog, Name name, Error *error);

/* Those that catalog_list gives and the user may use. */
ObjectList run_list_visible(const Run *run, ObjectKind kind, ObjectId parent);
/* Asks the source, if the catalog is foreign. */
MUST_USE bool run_list_schemas(const Run *run, const Object *catalog, StringList *names, Error *error);

void run_add_notice(const Run *run, const Error *notice);
/* Turns the reason why IF EXISTS or IF NOT EXISTS left something alone into a notice. */
void run_add_skip_notice(const Run *run, const char *sqlstate, const Error *reason);
