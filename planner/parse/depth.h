/* depth.h: refuses a statement whose tree would be too deep. This has to be judged from the tokens,
 * because libpg_query recurses without a limit while it hands a tree over. */
#pragma once

#include "base/error.h"
#include "planner/parse/token.h"

MUST_USE bool depth_check(const Tokens *tokens, Arena *scratch, Error *error);
/* Sets the error that depth_check fails with. */
void depth_report(Error *error);
