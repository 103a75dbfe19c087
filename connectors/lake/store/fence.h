/* fence.h: which of this machine's files a reader may reach. A confined reader's path is followed one name at
 * a time, and no name is looked up that is neither in one of its folders nor on the way to one. So whatever
 * lies outside, or does not, the refusal is the same. The path that results is opened with links forbidden,
 * so that one made in between leads nowhere. */
#pragma once

#include <sys/stat.h>

#include "base/array.h"
#include "base/error.h"

typedef struct Fence Fence;

/* The same under each of a file's names. */
typedef struct FileIdentity {
    uint64_t device;
    uint64_t inode;
} FileIdentity;

/* The files of a table that may be read only through that table. */
typedef struct BarredFiles {
    const char *location;
    const Fence *fence;
} BarredFiles;

struct Fence {
    StringList private_files; /* these are refused to everyone, under any name */
    bool is_confined;
    StringList folders;   /* each with no links, and a slash at the end */
    StringList spellings; /* other paths to them, whose links may be followed */
    ARRAY(BarredFiles) barred;
    bool skips_failures; /* a listing leaves out what it cannot reach */
};

/* As open, but fills the error. `action` is such as "open file". */
MUST_USE int fence_open(const Fence *fence, const char *path, int flags, const char *action, Error *error);
MUST_USE bool fence_stat(const Fence *fence, const char *path, struct stat *status, const char *action,
                         Error *error);
/* Refuses a private file. */
MUST_USE bool fence_check_privacy(const Fence *fence, const char *path, FileIdentity identity, Error *error);
