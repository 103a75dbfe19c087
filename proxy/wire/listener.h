/* listener.h: `headgate serve`: the port on which PostgreSQL clients connect. The main thread accepts
 * them and deals them out to the event loops. */
#pragma once

#include "proxy/server.h"

/* Serves until SIGINT or SIGTERM, and returns once every client has been told and every session closed.
 * SIGHUP reloads the certificate. Port 0 is any free one. Fails only if it cannot start. */
MUST_USE bool listener_run(Server *server, const char *address, uint16_t port, Error *error);
