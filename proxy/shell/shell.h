/* shell.h: `headgate sql`: one script, run as admin in a session like any client's, with its results on
 * standard output and its notices and error on standard error. */
#pragma once

#include "proxy/server.h"

/* False if a statement failed or was stopped by SIGINT or SIGTERM. Call it on the main thread. */
MUST_USE bool shell_run(Server *server, const char *script, bool is_csv);
