/* stream.h: a fragment's rows on their way from I/O threads to the workers.
 *
 *   link ──> a few ready batches ──> readers
 *       └──> spool ─────────────────┘
 *
 * While the queue is full nothing is read, which holds the source back and keeps memory flat. But the
 * link is not held for a reader's sake: once someone else waits for it, or the readers have taken
 * nothing for a few seconds, all the remaining rows go to a spool, which is read after the queue. */
#pragma once

#include "connectors/fragment.h"
#include "connectors/sql/remote.h"
#include "engine/execution/source.h"

typedef struct FetchStream FetchStream;

/* Announces the fetch to the statement's lease on the source. The stream lasts as long as that. */
FetchStream *fetch_stream_create(const Remote *remote, Fetch fetch, double row_estimate);
/* Before it is scheduled: runs this fetch in place of the first, and relays its rows. */
void fetch_stream_relay(FetchStream *stream, Fetch fetch, const bool *binary_columns);
/* As lease_schedule and lease_link_limit. */
void fetch_stream_schedule(FetchStream *stream, JobTiming timing, bool is_heavy);
size_t fetch_stream_link_limit(const FetchStream *stream);
bool fetch_stream_has_begun(FetchStream *stream);
/* Makes its rows those of all the queries, in any order if there are several. They have the fetch's
 * columns. If they have a `storage_sql`, as in a Fetch, they fail unless all get one answer to
 * it. False, with nothing changed, if it has begun. */
bool fetch_stream_replace(FetchStream *stream, StringList queries, const char *storage_sql, bool is_heavy);
/* Lets the statement's early fetches begin, at every source. */
void fetch_stream_start(FetchStream *stream);
/* Starts the fetch, unless the lease already has, and does not wait for it. Called at most once. */
Source *fetch_stream_open(FetchStream *stream);
/* No rows are wanted, or no more. */
void fetch_stream_forgo(FetchStream *stream);
FetchProfile fetch_stream_profile(FetchStream *stream);
