/* command.h: the parser for Headgate's own statements. */
#pragma once

#include "planner/parse/reader.h"
#include "planner/parse/statement.h"

/* The leading keywords of one of them, and how to read the rest. */
typedef struct CommandForm CommandForm;

/* Steps over the keywords that make the statement one of Headgate's; NULL if there are none. */
const CommandForm *command_recognize(Reader *reader);
MUST_USE bool command_parse(Reader *reader, const CommandForm *form, Command *command, Error *error);
