#include "connectors/lake/store/fence.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/buffer.h"
#include "base/lookup.h"
#include "catalog/managed.h"
#include "connectors/lake/store/barred.h"

enum {
    LINK_LIMIT = 40, /* as the kernel's */
    OUTSIDE = EXDEV, /* as an errno */
};

bool fence_refuse(const Fence *fence, const char *path, Error *error) {
    error_set(error, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied for path \"%s\"", path);
    error_set_hint(
        error, "%s",
        fence->hint != NULL
            ? fence->hint
            : "Every file must be in an external location, and this takes the privilege READ FILES.");
    return false;
}

/* Whether the path is the first `length` bytes of `folder`, or lies below them. */
static bool is_within(const char *path, const char *folder, size_t length) {
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

bool fence_hides_managed(const Fence *fence, const char *path) {
    return fence->is_confined && !fence->is_for_managed_table && managed_holds_path(path);
}

static bool is_inside(const Fence *fence, const char *path) {
    TRY(!fence_hides_managed(fence, path));
    FOR_EACH (folder, fence->folders) {
        if (is_within(path, folder, strlen(folder) - 1)) {
            return true;
        }
    }
    return false;
}

static bool leads_to_any(const char *path, StringList folders) {
    FOR_EACH (folder, folders) {
        if (is_within(folder, path, strlen(path))) {
            return true;
        }
    }
    return false;
}

static void drop_last_name(Buffer *path) {
    const char *slash = strrchr(buffer_string(path), '/');
    path->length = slash != NULL ? (size_t)(slash - path->data) : 0;
}

/* Goes on from `reached` to a name in it. If that is a link, it stays and gives the `target`. The result is
 * an errno, or 0. */
static int step(const Fence *fence, Buffer *reached, const char *name, bool may_be_missing,
                char target[static PATH_MAX]) {
    *target = '\0';
    if (strcmp(name, "..") == 0) {
        drop_last_name(reached);
    }
    if (strcmp(name, "..") == 0 || strcmp(name, ".") == 0) {
        return 0;
    }
    buffer_append_format(reached, "/%s", name);
    const char *path = buffer_string(reached);
    if (!is_inside(fence, path) && !leads_to_any(path, fence->folders) &&
        !leads_to_any(path, fence->spellings)) {
        return OUTSIDE;
    }
    ssize_t length = readlink(path, target, PATH_MAX - 1);
    if (length < 0) {
        bool goes_on = errno == EINVAL || (errno == ENOENT && may_be_missing);
        return goes_on ? 0 : is_inside(fence, path) ? errno : OUTSIDE;
    }
    target[length] = '\0';
    drop_last_name(reached);
    reached->length = *target == '/' ? 0 : reached->length;
    return 0;
}

/* Puts in `reached` the same place without links. The result is an errno, or 0. */
static int follow(const Fence *fence, const char *path, bool may_be_missing, Buffer *reached,
                  Arena *scratch) {
    if (path[0] != '/' || strlen(path) >= PATH_MAX) {
        return OUTSIDE;
    }
    int link_count = 0;
    while (*(path += strspn(path, "/")) != '\0') {
        size_t length = strcspn(path, "/");
        char target[PATH_MAX];
        int failure = step(fence, reached, arena_copy_text(scratch, path, length), may_be_missing, target);
        if (failure != 0 || (*target != '\0' && ++link_count > LINK_LIMIT)) {
            return failure != 0 ? failure : ELOOP;
        }
        path = *target != '\0' ? arena_format(scratch, "%s%s", target, path + length) : path + length;
    }
    return is_inside(fence, buffer_string(reached)) ? 0 : OUTSIDE;
}

static int open_without_links(const char *path, int flags) {
    struct open_how how = {.flags = (uint64_t)(flags | O_CLOEXEC), .resolve = RESOLVE_NO_SYMLINKS};
    return (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how);
}

static int open_confined(const Fence *fence, const char *path, int flags) {
    /* Most paths need no following. */
    int descriptor =
        is_inside(fence, path) && strstr(path, "/..") == NULL ? open_without_links(path, flags) : -1;
    if (descriptor >= 0) {
        return descriptor;
    }
    Arena *scratch = arena_create();
    Buffer *reached = buffer_create(scratch);
    int failure = follow(fence, path, false, reached, scratch);
    if (failure == 0) {
        descriptor = open_without_links(buffer_string(reached), flags);
        failure = errno;
    }
    arena_destroy(scratch);
    errno = failure;
    return descriptor;
}

static int report_opening(int descriptor, const Fence *fence, const char *path, const char *action,
                          Error *error) {
    if (descriptor < 0 && errno == OUTSIDE) {
        fence_refuse(fence, path, error);
    } else if (descriptor < 0) {
        error_set_from_errno(error, "could not %s \"%s\"", action, path);
    }
    return descriptor;
}

int fence_open(const Fence *fence, const char *path, int flags, const char *action, Error *error) {
    int descriptor = fence->is_confined ? open_confined(fence, path, flags) : open(path, flags | O_CLOEXEC);
    return report_opening(descriptor, fence, path, action, error);
}

/* A confined path has been followed, so it has no links. A failure sets errno. */
static int make_folder(const Fence *fence, const char *path, Arena *scratch) {
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    int folder = fence->is_confined ? open_without_links(path, flags) : open(path, flags);
    const char *above = dirname(arena_copy_string(scratch, path));
    if (folder >= 0 || errno != ENOENT || strcmp(above, path) == 0) {
        return folder;
    }
    int parent = make_folder(fence, above, scratch);
    if (parent < 0) {
        return parent;
    }
    const char *name = basename(arena_copy_string(scratch, path));
    if ((mkdirat(parent, name, ACCESSPERMS) == 0 || errno == EEXIST) && fsync(parent) == 0) {
        folder = openat(parent, name, flags | O_NOFOLLOW);
    }
    int failure = errno;
    close(parent);
    errno = failure;
    return folder;
}

int fence_make_folder(const Fence *fence, const char *path, Error *error) {
    int folder = fence_open(fence, path, O_RDONLY | O_DIRECTORY, "open directory", error);
    if (folder >= 0) {
        return folder;
    }
    Arena *scratch = arena_create();
    Buffer *reached = buffer_create(scratch);
    errno = fence->is_confined ? follow(fence, path, true, reached, scratch) : 0;
    if (errno == 0) {
        folder = make_folder(fence, fence->is_confined ? buffer_string(reached) : path, scratch);
    }
    report_opening(folder, fence, path, "create directory", error);
    arena_destroy(scratch);
    return folder;
}

bool fence_stat(const Fence *fence, const char *path, struct stat *status, const char *action, Error *error) {
    int descriptor = fence->is_confined ? fence_open(fence, path, O_PATH, action, error) : AT_FDCWD;
    TRY(descriptor != -1);
    bool is_known = (fence->is_confined ? fstat(descriptor, status) : stat(path, status)) == 0;
    if (!is_known) {
        error_set_from_errno(error, "could not %s \"%s\"", action, path);
    }
    if (fence->is_confined) {
        close(descriptor);
    }
    return is_known;
}

bool fence_check_link(const Fence *fence, const char *folder, const char *path, Error *error) {
    struct stat status;
    Error failure;
    if (!fence->is_confined || fence_stat(fence, path, &status, "stat file", &failure)) {
        return true;
    }
    if (!error_has_code(&failure, SQLSTATE_INSUFFICIENT_PRIVILEGE)) {
        return lookup_found_nothing("file", path, error);
    }
    if (fence_stat(fence, folder, &status, "stat file", &failure)) {
        return fence_refuse(fence, path, error);
    }
    return error_has_code(&failure, SQLSTATE_INSUFFICIENT_PRIVILEGE) ||
           lookup_found_nothing("file", folder, error);
}

static bool holds_url(RemoteArea area, const Url *url) {
    return is_within(url->text, area.prefix, strlen(area.prefix) - 1);
}

bool fence_admit_url(const Fence *fence, const Url *url, const Credential **credential, Error *error) {
    *credential = NULL;
    TRY(!fence_hides_managed(fence, url->text) || fence_refuse(fence, url->text, error));
    FOR_EACH (area, fence->areas) {
        if (holds_url(area, url)) {
            *credential = area.credential;
            return area.credential == NULL || credential_check_url(area.credential, url, error);
        }
    }
    return !fence->is_confined || fence_refuse(fence, url->text, error);
}

static uint64_t sign_text(const char *text, uint64_t signature) {
    return XXH3_64bits_withSeed(text, strlen(text) + 1, signature);
}

static uint64_t sign_texts(StringList texts, uint64_t signature) {
    FOR_EACH (text, texts) {
        signature = sign_text(text, signature);
    }
    return sign_text("", signature);
}

void fence_close(Fence *fence, Cancel *cancel, Arena *arena) {
    uint64_t signature =
        sign_texts(fence->spellings,
                   sign_texts(fence->folders, (uint64_t)fence->is_confined + fence->is_for_managed_table));
    FOR_EACH (area, fence->areas) {
        signature = sign_text(area.prefix, signature);
        if (area.credential != NULL) {
            signature = XXH3_64bits_withSeed(area.credential->fingerprint,
                                             sizeof area.credential->fingerprint, signature);
        }
    }
    signature = sign_text("", signature);
    FOR_EACH (barred, fence->barred) {
        signature = sign_text(barred.location, signature);
    }
    fence->signature = signature;
    fence->memory = barred_create_memory(fence, cancel, arena);
}
