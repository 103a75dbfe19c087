/* rules.h: the optimizer's rules, each in the file of its name. Those that
 * take a plan rewrite the whole of one tree and return its new root. README.md argues them. */
#pragma once

#include "engine/execution/context.h"
#include "planner/optimize/estimate.h"
#include "planner/optimize/rewrite.h"

/* Puts each parameter's value in its place. */
void parameters_replace(Query *query, const Value *values);
/* Reads the fields of structs as columns of their own. It takes the query as the binder left it. */
void struct_fields_scan(Query *query);
/* Folds constants and puts expressions into the forms that the other rules look for. */
void simplify_query(Query *query, const StatementContext *context);

/* Turns every subquery into a join, which is lateral if it is correlated, and every limit's bounds
 * into constants. Leaves no grouping sets, no JOIN_RIGHT, and no AND at the top of a condition. */
MUST_USE Plan *subqueries_to_joins(Query *query, const StatementContext *context, Plan *plan, Error *error);
/* Turns one aggregate that has grouping sets, and no subquery in or under it, into plain ones. */
Rule grouping_sets_expand;
/* Turns lateral joins into ordinary ones. */
Rule decorrelate_joins;

/* Inlines shared plans that are read once or only scan a file, drops unread ones, and lists each after those
 * it reads. */
void shared_plans_arrange(Query *query);
/* Inlines those that are about as large as the files that they are computed from. */
void shared_plans_inline_large(Estimator *estimator);
/* Drops the columns that nothing uses, and the joins and shared plans that give nothing else. The
 * shared plans must be in order. */
void prune_columns(Query *query);
/* Replaces columns that only copy another with that one. */
void projections_remove_copies(Query *query);
/* All three of those. */
void optimize_tidy(Query *query);

/* Weakens outer joins whose null-extended rows a condition higher up would reject. */
Rule outer_joins_reduce;
/* Turns a left join that is only asked for its unmatched rows into an anti join. */
Rule outer_joins_make_anti;
/* Moves each condition as far down as it can go. It leaves a lateral join's right input alone. */
Rule push_down_conditions;
/* Removes the barriers that nothing above them threatens. The shared plans must be in order. */
void barriers_remove(Query *query);
/* Gives each shared plan the conditions that all its readers agree on. The shared plans must be in order. */
void shared_filters_add(Query *query);
/* Moves limits below projections and outer joins, and drops sorts whose order is lost. */
Rule limits_push_down;
/* Copies bounds on a column to the scans of the columns that joins equate with it. */
Rule implied_filters_add;
/* Gives a join on OVERLAPS the inequalities that follow from it, so that it can sort and search. */
Rule overlap_bounds_add;
/* Removes what an empty or trivial relation makes needless. */
Rule empty_relations_propagate;
/* Moves projections above joins, where they hinder no reordering, and merges neighbours. */
Rule projections_lift;

/* Chooses the order of joins and the side that each builds, and then which aggregates start below them. */
void join_order_choose(Estimator *estimator);
void early_aggregates_add(Estimator *estimator);
/* Computes once the groupings that differ only in their aggregates. The joins must have been ordered. */
void twin_groupings_share(Estimator *estimator);
/* Splits a mark join that would try every pair of rows into ones that hash. */
Rule mark_joins_split;
/* Filters the large build side of a single or mark join by the few keys that will be looked up. */
Rule build_reductions_add;

/* Cuts a tall stack of windows into short ones, and joins those. */
Rule many_windows_cut;
/* Turns a window whose aggregates all cover whole partitions into a grouping and a join. */
void whole_partitions_group(Estimator *estimator);

/* Turns DISTINCT aggregates into groupings of their own, where that gives the same. */
Rule distinct_aggregates_expand;
/* Takes out of groupings the keys that follow from the others. */
Rule derived_keys_remove;
/* Computes exact variances and deviations from sums. */
Rule spreads_split;
/* Finds the least and greatest values of whole columns of files by top-N. */
Rule extremes_seek;
/* Computes many sums of `x + constant` or `x * constant` from one sum and count. */
Rule shifted_sums_share;
/* Computes once what the aggregates of one node have in common. */
Rule aggregates_share_work;
/* Groups by the codes of strings, where a lexicon has them all. */
Rule coded_keys_use;

/* Tries the rules of reshape.h, and says whether any changed the query. */
bool reshape_for_sources(Estimator *estimator);
