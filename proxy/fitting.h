/* fitting.h: brings the server's options within a cap on its address space, if it has one. */
#pragma once

#include "proxy/server.h"

/* For defaults, which give way silently. */
size_t fitting_most_memory_bytes(void);
size_t fitting_usual_thread_count(void);
/* Lowers what was asked for and cannot be had, with a warning. Fails if the cap is too small to run under.
 * Call it before any thread is started. */
MUST_USE bool fitting_apply(ServerOptions *options, Error *error);
