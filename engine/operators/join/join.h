/* join.h: the hash join, for every kind and any condition. The right input is built into a table and
 * the left one probes it. Equalities between the two are its keys; the other conditions are tested on
 * each pair that the keys allow, so a join with no keys tries every pair. */
#pragma once

#include "engine/operators/key_filter.h"
#include "engine/operators/operators.h"

typedef struct Join Join;

/* `wanted` are the columns that are used above the join. */
Join *join_create(Workshop workshop, const Plan *plan, Bitset wanted);

/* The columns that it needs from its inputs. */
Bitset join_input_columns(const Join *join);
size_t join_key_count(const Join *join);
JoinKey join_key(const Join *join, size_t index);
/* What the left input may drop rows by, once the build sink is complete. `conditions_above` are those that
 * the join's rows have to pass next. Call it once. */
RuntimeFilterList join_left_filters(Join *join, const Plan *plan, ExpressionList conditions_above);

Sink *join_build_sink(Join *join);
Operator *join_probe_operator(Join *join);
/* Some kinds give right rows once all probing has ended. The inlet for those is NULL for the other kinds. */
bool join_kind_has_remainder(JoinKind kind);
Inlet *join_remainder_inlet(Join *join);
