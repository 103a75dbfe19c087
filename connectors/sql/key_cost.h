/* key_cost.h: what a fragment costs its source, whole or restricted by the keys of a join, in the
 * nanoseconds of remote_cost.h. */
#pragma once

#include "connectors/fragment.h"
#include "connectors/sql/key_target.h"

typedef struct FragmentCost {
    RemoteSpeed speed;
    double reading; /* its tables */
    double sending; /* its result */
    bool is_guess;  /* one of its tables has no statistics */
    bool uses_index;
} FragmentCost;

/* `result` is the table that stands for it. */
FragmentCost fragment_cost(const Plan *fragment, const Table *result);

/* A condition on a column, as a source meets it. */
typedef struct Restriction {
    KeyDelivery delivery;
    double piece_count; /* values or ranges; a bitmap is one range */
    double query_count; /* among which those are shared out */
    double share;       /* of the rows, that it keeps */
    double bitmap_bytes;
    double bitmap_extent; /* the share of the rows that lie between its ends */
} Restriction;

typedef struct Saving {
    double nanoseconds; /* negative for a loss */
    double remaining;   /* of the reading and sending */
    bool uses_index;
} Saving;

double restriction_cost_to_parse(RemoteSpeed speed, Restriction restriction);
/* `is_whole` says that a target's scan is all that the source has to do. */
Saving restriction_saving(FragmentCost cost, KeyTargetList targets, bool is_whole, Restriction restriction);

/* How many integers of the range the targets may hold. */
double width_of_range(KeyTargetList targets, Bounds range);
/* The share of the targets' rows that so many keys match, and that which ranges do that take in so many
 * integers. */
double share_of_keys(KeyTargetList targets, double key_count);
double share_of_ranges(KeyTargetList targets, double width);
