/* key_choice.h: how the keys of one join are best told to a source, now that they are known: as lists of
 * values, as a few ranges, as a bitmap, or not at all. The local join still does the matching, so the source
 * may give more rows than match. But it must not give a row twice, so keys are shared out among several
 * queries only where the source compares them exactly. */
#pragma once

#include "connectors/sql/key_cost.h"
#include "engine/operators/key_filter.h"

typedef struct KeyQuestion {
    const Plan *fragment;
    FragmentCost cost;
    KeyTargetList targets; /* at least one */
    const KeyFilter *filter;
    bool allows_batches;
    bool ignores_costs; /* keys are sent whenever they can be */
    size_t link_count;  /* on which batches could run side by side */
} KeyQuestion;

typedef struct KeyChoice {
    size_t key_count;
    size_t piece_count;
    Restriction restriction;
    Saving saving;
    ARRAY(ScanConditionList) batches; /* what each query adds to the fragment */
} KeyChoice;

KeyChoice key_choice_make(KeyQuestion question, Arena *arena);
/* Whether about so many keys would save more than it costs to wait for them. Needs no filter. */
bool key_choice_is_promising(KeyQuestion question, double key_estimate);
