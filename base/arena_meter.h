/* arena_meter.h: arenas that count against a Budget, for memory that grows with a client's text rather than
 * with the data: messages, syntax trees, plans, and what sessions keep. Their allocations still cannot fail.
 * Instead, whoever fills one calls arena_check every so often, and gives up if it says so.
 *
 * A metered arena and its children share one tab. The first FREE_TAB_BYTES of that cost nothing and are never
 * refused, so small statements go on however full the server is. Beyond that a tab may hold three times what
 * it leaves free, as an operator that spills may, and caches give way to it. A refusal is final.
 *
 * So a loop whose memory can grow faster than its input needs a check, and scratch arenas should be children,
 * or made with arena_create_beside. */
#pragma once

#include "base/budget.h"
#include "base/cancel.h"

#define FREE_TAB_BYTES (256 * KIBIBYTE)

/* Gives the arena, and the children that it gets from now on, a tab of their own unless it has one. The root
 * of `budget` is charged, and must outlive the arena. */
void arena_meter(Arena *arena, Budget *budget);
/* The same with a larger free part, for buffers whose usual size is allowed for elsewhere. */
void arena_meter_beyond(Arena *arena, Budget *budget, size_t free_bytes);
/* For a metered arena that a session or a cache keeps. Its tab has no free part from now on, since there may
 * be any number of those. Any thread may call it, under any lock. */
void arena_mark_lasting(Arena *arena);
/* An arena on the same tab as `other`, if that has one, but with a lifetime of its own. */
Arena *arena_create_beside(const Arena *other) __attribute__((returns_nonnull));
/* NULL unless it is metered. */
Budget *arena_budget(const Arena *arena);
/* Lets this thread's reservations block for a few seconds while other statements hold the memory, or until
 * `cancel` is requested. NULL ends that. */
void arena_allow_waiting(const Cancel *cancel);

/* These succeed for an arena that is not metered. They may reclaim, so hold no lock of a cache's. */

/* Cheap unless the tab has grown since. Any thread may call it. */
MUST_USE bool arena_check(const Arena *arena, Error *error);
/* For a step that cannot fail, but may leave its work undone since a check follows. */
bool arena_is_overdrawn(const Arena *arena);
/* Before it is given that much at once. */
MUST_USE bool arena_check_room(const Arena *arena, size_t size, Error *error);
/* Counts memory that is about to be taken elsewhere, as by a library, until the arena is reset. */
MUST_USE bool arena_reserve(Arena *arena, size_t size, Error *error);

/* Whether a session that keeps `own_bytes` may keep more. What lasts has half of the budget, and a
 * session may keep as much as it leaves of that to the others, and a little in any case. */
MUST_USE bool budget_admit_keeping(Budget *budget, size_t own_bytes, Error *error);
