/* throughput.h: how fast the link to a source carries bytes, learned from the scans that ran over it. A busy
 * source makes a link look slower than it is, and nothing makes it look faster. So a scan counts as slow only
 * if it took far longer than the source's own work explains, and the figure is the best of the latest few.
 * Thread-safe. */
#pragma once

#include "connectors/fragment.h"

typedef struct Throughput Throughput;

Throughput *throughput_create(Arena *owner);
/* A fragment has run. `work_nanoseconds` is what the cost model gives the source for those rows. */
void throughput_note_scan(Throughput *throughput, FetchProfile profile, double work_nanoseconds);
/* Nanoseconds for each byte, or 0 unless the link has proved to be what scans wait for. */
double throughput_byte_transfer(Throughput *throughput);
