/* similar.h: the patterns of SIMILAR TO, rewritten as the regular expressions that PostgreSQL makes of
 * them. What lies between two escaped double quotes becomes the only group. */
#pragma once

#include "engine/functions/kernel.h"

MUST_USE bool similar_to_regex(const Call *call, StringView pattern, StringView escape, StringView *regex,
                               Error *error);
