/* fragment.h: running a table from fragment_create_table. Lowering offers it the keys of joins and says
 * when it may start; EXPLAIN asks what became of that. A fragment that is only opened is fetched whole. */
#pragma once

#include "engine/execution/source.h"

typedef struct FragmentScan FragmentScan;

/* NULL if the table is not a fragment. */
FragmentScan *fragment_scan_of(const Table *table);
/* What the source computes. */
const Plan *fragment_scan_plan(const FragmentScan *scan);
bool fragment_scan_is_ordered(const FragmentScan *scan);

/* Before it is scheduled: makes the table's one column the source's own messages, which hold `columns` in the
 * given formats. False, with nothing changed, if the source is of another kind. */
bool fragment_scan_relay(FragmentScan *scan, ColumnList columns, const bool *binary_columns);

/* A join will give about that many keys for one of its columns, and it may send them to the source. If they
 * are likely to pay, it does not start without them. */
void fragment_scan_offer_keys(FragmentScan *scan, ColumnId column, double key_estimate, bool ignores_costs);
/* It may well not be needed, so it is not to start before it is opened. */
void fragment_scan_hold(FragmentScan *scan);
/* Called after the offers, for a statement's fragments in the order in which they will be read. Unless it
 * `keeps_order`, a large table may be read in slices, side by side. */
void fragment_scan_schedule(FragmentScan *scan, bool keeps_order);
/* The execution is starting; or this scan of it turns out not to be needed. Neither blocks. */
void fragment_scan_start(FragmentScan *scan);
void fragment_scan_forgo(FragmentScan *scan);

typedef struct FetchProfile {
    size_t query_count;
    uint64_t rows;
    uint64_t bytes;
    int64_t waiting_nanoseconds;  /* for the source's answers, summed over its queries */
    int64_t starting_nanoseconds; /* the part of that before their results began */
} FetchProfile;

typedef enum KeyDelivery {
    KEYS_NOT_SENT,
    KEYS_NONE_FOUND,
    KEYS_IN_LISTS,
    KEYS_IN_RANGES,
    KEYS_IN_BITMAP,
} KeyDelivery;

typedef struct KeyReport {
    ColumnId column;
    bool is_awaited;
    KeyDelivery delivery;
    size_t key_count;   /* in lists or a bitmap */
    size_t piece_count; /* the lists or the ranges */
} KeyReport;
typedef ARRAY(KeyReport) KeyReportList;

/* These are for before the execution or after it. The first has an entry for each column with an offer. */
KeyReportList fragment_scan_keys(const FragmentScan *scan);
FetchProfile fragment_scan_profile(const FragmentScan *scan);
