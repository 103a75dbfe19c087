/* write.h: the statements that write rows, and those that define the temporary tables which hold them. */
#pragma once

#include "planner/parse/syntax.h"

typedef struct WriteStatement WriteStatement;
