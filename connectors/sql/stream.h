/* stream.h: a fragment's rows on their way from an I/O thread to the workers.
 *
 *   link ──> a few ready batches ──> readers
 *       └──> spool ─────────────────┘
 *
 * While the queue is full nothing is read, which holds the source back and keeps memory flat. But the
 * link is not held for a reader's sake: once someone else waits for it, or the readers have taken
 * nothing for a few seconds, all the remaining rows go to a spool, which is read after the queue. */
#pragma once

#include "connectors/sql/lease.h"
#include "engine/execution/source.h"

typedef struct StreamPlan {
    Lease *lease; /* which expects this job */
    Fetch fetch;
    double row_estimate;
    DefinitionCache *definitions; /* cleared if the fetch fails, in case a table has changed */
    Budget *spool_budget;         /* must outlive the I/O threads, so it is not the statement's */
} StreamPlan;

/* Starts the fetch, and does not wait for it. */
Source *stream_open(const StreamPlan *plan, const ScanRequest *request);
