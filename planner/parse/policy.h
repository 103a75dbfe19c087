/* policy.h: what a statement says of a row filter or a mask. Its table is the command's one name. */
#pragma once

#include "planner/parse/statement.h"

typedef struct PolicyArgument {
    Name column;
    const char *constant; /* as SQL, in place of a column; or NULL */
} PolicyArgument;

struct PolicyCommand {
    Name column;                     /* that is masked; its text is NULL for a row filter */
    QualifiedName function;          /* its name's text is NULL for DROP */
    ARRAY(PolicyArgument) arguments; /* a mask's own column is the first */
};
