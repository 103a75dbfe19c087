/* routine.h: reads the definition of a SQL function, in PostgreSQL's form or Databricks', or a mixture.
 * Types, defaults and bodies are passed to PostgreSQL's grammar piece by piece. */
#pragma once

#include "planner/parse/reader.h"
#include "planner/parse/statement.h"

/* From the parenthesis after the function's name to its partner. */
MUST_USE bool routine_read_parameters(Reader *reader, SyntaxFunction *function, Error *error);
/* From the same place to the end of the statement. */
MUST_USE bool routine_read(Reader *reader, const char *name, CommandDefinition *definition, Error *error);
