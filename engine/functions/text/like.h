/* like.h: a LIKE pattern, compiled. Its percent signs cut it into segments, each of which matches a
 * fixed number of characters. The first must match at the start of the text and the last at its end;
 * each one between may as well match as early as it can, so nothing is ever tried twice:
 *
 *     'a_c%special%requests%'     "a_c" at the start, "special", "requests", "" at the end
 *
 * As "%_" means the same as "_%", underscores that follow a percent sign go to the segment before it.
 * Every segment that is searched for thus starts with a plain byte. */
#pragma once

#include "engine/vector/instruction_set.h"
#include "engine/vector/vector.h"

enum {
    /* Stands for an underscore among a segment's bytes. Text never holds it. */
    LIKE_ANY_CHARACTER = 0
};

typedef struct LikeSegment {
    const char *bytes; /* without escapes */
    size_t length;
    size_t plain_length; /* of the bytes before the first LIKE_ANY_CHARACTER */
} LikeSegment;

typedef struct LikePattern {
    const LikeSegment *segments;
    size_t count; /* one more than there are runs of percent signs */
} LikePattern;

typedef struct LikeKernels {
    /* Sets `matches[row]`, for each live row, to whether the text matches; or to the opposite, if negated. */
    void (*match)(const LikePattern *pattern, const StringView *texts, Selection live, bool is_negated,
                  bool *matches);
} LikeKernels;

DECLARE_KERNEL_TABLE(LikeKernels, like_kernels);
