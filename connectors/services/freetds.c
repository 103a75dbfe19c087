#include "connectors/services/freetds.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "connectors/sql/options.h"

bool freetds_is_driver(const char *driver) {
    return strcasestr(driver, "freetds") != NULL || strcasestr(driver, "tdsodbc") != NULL;
}

const char *freetds_write_settings(OptionList options, Arena *arena) {
    const char *authorities = option_find(options, "sslrootcert");
    const char *verification = arena_format(arena, "ca file = %s\ncheck certificate hostname = yes\n",
                                            authorities != NULL ? authorities : "system");
    /* Longer values than the text size would be cut without a word. */
    return arena_format(arena,
                        "[" FREETDS_SERVER_NAME "]\nhost = %s\nport = %s\ntds version = 7.4\n"
                        "client charset = UTF-8\ntext size = 2147483647\nencryption = require\n%s",
                        options_text(options, "host"), options_text(options, "port"),
                        strcmp(options_text(options, "trustServerCertificate"), "true") == 0 ? ""
                                                                                             : verification);
}

bool freetds_use_settings(const char *settings, Error *error) {
    int file = memfd_create("freetds.conf", MFD_CLOEXEC);
    if (file < 0 || dprintf(file, "%s", settings) < 0) {
        error_set_from_errno(error, "could not write the settings of FreeTDS");
        return false;
    }
    char path[sizeof "/proc/self/fd/2147483647"];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    setenv("FREETDSCONF", path, 1);
    return true;
}
