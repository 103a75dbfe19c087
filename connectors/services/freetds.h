/* freetds.h: FreeTDS, the free driver for SQL Server. It checks a server's certificate only if its file of
 * settings says so, so each connection gets such a file, which exists only in memory. */
#pragma once

#include "base/error.h"
#include "catalog/option.h"

/* The section of that file, for the attribute Servername. */
#define FREETDS_SERVER_NAME "headgate_source"

/* By its name in odbcinst.ini, or its path. */
bool freetds_is_driver(const char *driver);
/* `options` are complete. */
const char *freetds_write_settings(OptionList options, Arena *arena);
/* For the process that is about to load the driver. */
MUST_USE bool freetds_use_settings(const char *settings, Error *error);
