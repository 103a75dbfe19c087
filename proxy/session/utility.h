/* utility.h: the statements that the engine does not run: those about settings, transactions and the
 * session, and Headgate's own commands. Their results, if they have any, are a few rows of text. */
#pragma once

#include "planner/planner.h"
#include "proxy/session/session.h"

typedef ARRAY(StringList) TextRows;

typedef struct Utility {
    Session *session;
    const Statement *statement;
    const BindRequest *request;
    Arena *arena; /* for what follows */
    const char *tag;
    TextRows rows;
} Utility;

/* The names of the result's columns; none if it returns no rows. */
MUST_USE bool utility_describe(const Statement *statement, Arena *arena, StringList *columns, Error *error);
MUST_USE bool utility_run(Utility *utility, Error *error);
