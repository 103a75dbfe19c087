/* io_threads.h: the threads that wait on sources. Any of them may be stuck for as long as a source is
 * frozen, so nothing ever joins one that is busy. Thread-safe. */
#pragma once

#include "base/alarm.h"
#include "base/thread.h"

typedef struct IoThreads IoThreads;

MUST_USE IoThreads *io_threads_create(Error *error);
void io_threads_submit(IoThreads *threads, ThreadFunction *function, void *argument);
/* For the deadlines of their jobs. */
AlarmClock *io_threads_alarm_clock(IoThreads *threads);
/* For the end of the process. If jobs still run after a moment, they are left to end with it. */
void io_threads_destroy(IoThreads *threads);
