#include "base/cgroup.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"

typedef struct Hierarchy {
    const char *controllers; /* as /proc/self/cgroup has them, between a line's number and its group */
    const char *folder;
    const char *limit_file;
} Hierarchy;

static const Hierarchy hierarchies[] = {
    {.controllers = "::", .folder = "/sys/fs/cgroup", .limit_file = "memory.max"},
    {.controllers = ":memory:", .folder = "/sys/fs/cgroup/memory", .limit_file = "memory.limit_in_bytes"},
};

/* A group with no limit has the word "max" there, or no such file. */
static uint64_t read_limit(const char *path) {
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return UINT64_MAX;
    }
    char text[32];
    uint64_t limit = fgets(text, sizeof text, file) != NULL ? strtoull(text, NULL, 10) : 0;
    (void)fclose(file);
    return limit > 0 ? limit : UINT64_MAX;
}

/* A container may be told its group's full path, and yet find that group at the top. */
static uint64_t find_least_limit(const char *root, const Hierarchy *hierarchy, const char *group,
                                 Arena *scratch) {
    uint64_t least = UINT64_MAX;
    for (const char *end = group + strcspn(group, "\n"); end != NULL;
         end = memrchr(group, '/', (size_t)(end - group))) {
        uint64_t limit = read_limit(arena_format(scratch, "%s%s%.*s/%s", root, hierarchy->folder,
                                                 (int)(end - group), group, hierarchy->limit_file));
        least = LESSER(least, limit);
    }
    return least;
}

static uint64_t find_limit_of_line(const char *root, const char *line, Arena *scratch) {
    const char *rest = line + strcspn(line, ":");
    for (const Hierarchy *hierarchy = hierarchies; hierarchy < hierarchies + COUNT_OF(hierarchies);
         hierarchy++) {
        size_t length = strlen(hierarchy->controllers);
        if (strncmp(rest, hierarchy->controllers, length) == 0) {
            return find_least_limit(root, hierarchy, rest + length, scratch);
        }
    }
    return UINT64_MAX;
}

uint64_t cgroup_memory_limit_bytes(const char *root) {
    Arena *scratch = arena_create();
    uint64_t least = UINT64_MAX;
    FILE *groups = fopen(arena_format(scratch, "%s/proc/self/cgroup", root), "re");
    if (groups != NULL) {
        for (char line[PATH_MAX]; fgets(line, sizeof line, groups) != NULL;) {
            uint64_t limit = find_limit_of_line(root, line, scratch);
            least = LESSER(least, limit);
        }
        (void)fclose(groups);
    }
    arena_destroy(scratch);
    return least;
}
