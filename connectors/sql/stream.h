/* stream.h: a fragment's rows on their way from an I/O thread to the workers.
 *
 *   link ──> a few ready batches ──> readers
 *       └──> spool ─────────────────┘
 *
 * While the queue is full nothing is read, which holds the source back and keeps memory flat. But the
 * link is not held for a reader's sake: once someone else waits for it, or the readers have taken
 * nothing for a few seconds, all the remaining rows go to a spool, which is read after the queue. */
#pragma once

#include "connectors/sql/remote.h"
#include "engine/execution/source.h"

typedef struct FetchStream FetchStream;

/* Announces the fetch to the statement's lease on the source. The stream lasts as long as that. */
FetchStream *fetch_stream_create(const Remote *remote, Fetch fetch, double row_estimate);
/* Starts the fetch, unless the lease already has, and does not wait for it. Called at most once. */
Source *fetch_stream_open(FetchStream *stream);
