/* link_speed.h: how far away a source is and how fast its links carry bytes, learned from their use. A busy
 * machine makes a link look slower than it is, and nothing makes it look faster. So the round trip is the
 * quickest that any link has had, a scan counts as slow only if it took far longer than the source's own work
 * explains, and the throughput is the best of the latest few. Thread-safe. */
#pragma once

#include "connectors/fragment.h"

typedef struct LinkSpeed LinkSpeed;

LinkSpeed *link_speed_create(Arena *owner);
/* 0 is ignored. */
void link_speed_note_round_trip(LinkSpeed *link_speed, int64_t nanoseconds);
/* A fragment has run. `work_nanoseconds` is what the cost model gives the source for those rows. */
void link_speed_note_scan(LinkSpeed *link_speed, FetchProfile profile, double work_nanoseconds);
/* Adds what has been learned to the speed that a driver gave. */
RemoteSpeed link_speed_apply(LinkSpeed *link_speed, RemoteSpeed speed);
