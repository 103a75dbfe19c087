/* random.h: unpredictable bytes from the kernel, fit for keys, salts and nonces. Thread-safe. */
#pragma once

#include "base/common.h"

/* At most 256 bytes. Ends the process if the kernel has none to give. */
void random_fill(void *bytes, size_t length);
