/* usage.h: what a statement reads and writes, by name, for the audit log. It is worked out once, when the
 * query is bound, and in the form in which the log keeps it. */
#pragma once

#include "base/common.h"

typedef enum UsageKind {
    USAGE_TABLES_READ, /* views too, and what they read */
    USAGE_COLUMNS_READ,
    USAGE_TABLES_WRITTEN,
    USAGE_COLUMNS_WRITTEN,
    USAGE_FUNCTIONS, /* those that users made */
    USAGE_KIND_COUNT,
} UsageKind;

/* Full names, one after another, each with its terminator. */
typedef struct UsedNames {
    const char *bytes;
    size_t length;
} UsedNames;

typedef struct Usage {
    UsedNames names[USAGE_KIND_COUNT];
} Usage;
