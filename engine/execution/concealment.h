/* concealment.h: the errors of a query that reads what its user may not see. A cast quotes the value that it
 * refuses, and a source or a damaged file may quote anything, so such an error keeps only its SQLSTATE unless
 * it is known to be harmless. */
#pragma once

#include "engine/execution/execution.h"

/* Before it starts: whatever error it ends with passes through concealment_apply. */
void execution_conceal_errors(Execution *execution);
/* For the error of an expression that the user wrote, which has met only values that they may see. */
void concealment_exempt(Error *error);
void concealment_apply(Error *error);
