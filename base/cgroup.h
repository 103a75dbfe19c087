/* cgroup.h: what Linux's control groups allow this process, as in a container or under systemd's MemoryMax.
 * libuv's own answer knows only the first version of them, and only the group at the top. */
#pragma once

#include "base/common.h"

/* The least limit of the process's group and those above it, or UINT64_MAX if there is none. `root` comes
 * before /proc and /sys, and is empty but for tests. */
uint64_t cgroup_memory_limit_bytes(const char *root);
