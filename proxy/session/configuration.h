/* configuration.h: the server-wide values of settings, which ALTER SYSTEM changes and the metastore keeps.
 * Thread-safe. */
#pragma once

#include "catalog/metastore.h"
#include "proxy/session/settings.h"

typedef struct Configuration Configuration;

/* A stored value that is no longer valid is left out, with a warning in the log. */
Configuration *configuration_load(Metastore *metastore, Arena *owner);

/* Copies the values, and gives a number that grows with each change. */
uint64_t configuration_read(Configuration *configuration, Settings *settings);
/* That number alone, without taking a lock. */
uint64_t configuration_version(const Configuration *configuration);
/* Waits for the disk. A `text` of NULL goes back to the initial value. */
MUST_USE bool configuration_change(Configuration *configuration, SettingId id, const char *text,
                                   Error *error);
