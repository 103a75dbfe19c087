/* file.h: small files that are written whole. */
#pragma once

#include "base/error.h"

/* Creates or replaces a file that only its owner can read. After a crash it is either all there or
 * as it was before. Waits for the disk. */
MUST_USE bool file_write_private(const char *path, const void *bytes, size_t length, Error *error);
/* Waits until the folder that holds the file is on the disk, so that a power cut cannot undo its naming. */
MUST_USE bool file_sync_name(const char *path, Error *error);
