/* time_zone.h: the offsets from UTC that a place has kept, from the system's time zone files, which
 * are the ones that PostgreSQL reads. A TimeZone never changes, so threads may share one. Wherever
 * one is taken, NULL stands for UTC. Offsets are seconds east of Greenwich. */
#pragma once

#include "base/array.h"

typedef struct TimeZone TimeZone;

/* A zone of the database, in any letter case ("europe/paris"), or a POSIX name with one offset, which
 * counts westwards ("UTC+3", "GMT-05:30", "<+03>-3"). May read files. NULL sets errno: ENOENT if neither. */
const TimeZone *time_zone_find(const char *name, Arena *arena);
/* Named as by SET TIME ZONE with a number of hours: "<+05:30>-05:30". */
const TimeZone *time_zone_from_offset(int offset, Arena *arena);

/* The names of all the zones of the database. Reads a file; if that fails, gives none and sets errno. */
StringList time_zone_list(Arena *arena);

/* In its proper letter case. */
const char *time_zone_name(const TimeZone *zone);
/* Whether it has always had the same offset. */
bool time_zone_is_fixed(const TimeZone *zone);

/* The offset at a moment, given in seconds from 1970-01-01 00:00 UTC. */
int time_zone_offset_at(const TimeZone *zone, int64_t unix_seconds);
/* The offset when the zone's clocks show a time, given in seconds from when they showed 1970-01-01
 * 00:00. A time that they skipped takes the offset before the change, and one that they showed twice
 * takes the offset after it. */
int time_zone_offset_of_local(const TimeZone *zone, int64_t local_seconds);
bool time_zone_is_daylight_at(const TimeZone *zone, int64_t unix_seconds);
/* What the zone's time is called at a moment: "CEST", or "+04". */
const char *time_zone_abbreviation_at(const TimeZone *zone, int64_t unix_seconds);
