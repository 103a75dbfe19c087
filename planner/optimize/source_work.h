/* source_work.h: a guess at how a source will run a fragment, and how long that will take it. */
#pragma once

#include "planner/optimize/expected_keys.h"

typedef struct SourceWork {
    double cost; /* in nanoseconds, without sending the rows */
    double rows;
} SourceWork;

/* `keys` are on the fragment's own columns, and are sent with it. */
SourceWork source_work_estimate(Estimator *estimator, RemoteSpeed speed, const Plan *fragment,
                                ExpectedKeysList keys);
/* To pair rows by keys. A `look_up` is the cost of finding one key in that side's index, or 0 without one. */
double source_work_to_match(RemoteSpeed speed, double left_rows, double left_look_up, double right_rows,
                            double right_look_up);
