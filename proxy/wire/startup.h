/* startup.h: what a client's startup packet says. */
#pragma once

#include "proxy/session/session.h"
#include "proxy/wire/message.h"

typedef struct Startup {
    const char *user;
    const char *catalog;
    const char *options; /* settings, spelled as a command line */
    const char *replication;
    OptionList settings;
    StringList unknown_protocol_options;
} Startup;

/* Reads what follows the protocol's version, and checks no more than its form. */
MUST_USE bool startup_read(Message *packet, Arena *arena, Startup *startup, Error *error);
/* Fills in the catalog and the settings. */
MUST_USE bool startup_fill_request(const Startup *startup, Arena *arena, SessionRequest *request,
                                   Error *error);
