/* registry.h: the open sessions, by the number that clients know as a process id. Thread-safe, and
 * quick enough for an event loop. */
#pragma once

#include "proxy/session/session.h"

Registry *registry_create(Arena *owner);

/* Lists the session until `holder` is destroyed, under a new key. */
SessionKey registry_add(Registry *registry, Session *session, Arena *holder);
/* Cancels what the session with that key is doing. A wrong key does nothing. */
void registry_cancel(Registry *registry, SessionKey key);
