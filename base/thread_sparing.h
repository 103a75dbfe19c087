/* thread_sparing.h: for where threads are scarce, as under `ulimit -v` (address_space.h) or a limit on tasks.
 * Under a cap on address space a pool has fewer threads than it asked for, and its jobs wait sooner. */
#pragma once

#include "base/thread.h"

/* As thread_start and thread_pool_create, with stacks of a few megabytes. Those are deep enough for any
 * value, but not for a syntax tree, an expression or a plan. */
MUST_USE bool thread_start_light(pthread_t *thread, const char *name, ThreadFunction *function,
                                 void *argument, Error *error);
MUST_USE ThreadPool *thread_pool_create_light(const char *name, size_t thread_limit, Error *error);

/* Sees that the pool has that many threads. For a job that is about to wait for later ones. */
MUST_USE bool thread_pool_ensure(ThreadPool *pool, size_t thread_count, Error *error);
