/* log.h: one line per event on standard error, with the time. Never give it a secret. Thread-safe. */
#pragma once

#include "base/common.h"

void log_info(const char *format, ...) PRINTF_LIKE(1);
void log_warning(const char *format, ...) PRINTF_LIKE(1);
void log_error(const char *format, ...) PRINTF_LIKE(1);
