#include "connectors/lake/store/barred.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/lookup.h"
#include "base/map.h"
#include "base/thread.h"

#define WILDCARDS "*?[{"

struct FenceMemory {
    Cancel *cancel;
    pthread_mutex_t mutex;
    atomic_bool knows_private_files;
    FileIdentity *private_files; /* one for each of the fence's; zero if it does not exist */
    bool knows_barred_files;
    Map barred_files; /* by identity */
};

static void release_memory(void *resource) {
    FenceMemory *memory = resource;
    map_free(&memory->barred_files);
}

FenceMemory *barred_create_memory(const Fence *fence, Cancel *cancel, Arena *owner) {
    FenceMemory *memory = NEW(owner, FenceMemory);
    memory->cancel = cancel;
    memory->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    memory->private_files = NEW_ARRAY(owner, FileIdentity, fence->private_files.count);
    arena_add_cleanup(owner, release_memory, memory);
    return memory;
}

/* Private files. */

/* Zero if there is no such file. */
static MUST_USE bool identify(const char *path, FileIdentity *identity, Error *error) {
    struct stat status;
    bool is_there = stat(path, &status) == 0;
    *identity = is_there ? (FileIdentity){status.st_dev, status.st_ino} : (FileIdentity){0};
    return is_there || lookup_found_nothing("file", path, error);
}

static bool are_same(FileIdentity left, FileIdentity right) {
    return left.inode == right.inode && left.device == right.device;
}

static MUST_USE bool identify_private_files(const Fence *fence, Error *error) {
    FenceMemory *memory = fence->memory;
    bool is_known = true;
    if (!memory->knows_private_files) {
        pthread_mutex_lock(&memory->mutex);
        for (size_t at = 0; is_known && !memory->knows_private_files && at < fence->private_files.count;
             at++) {
            is_known = identify(fence->private_files.items[at], &memory->private_files[at], error);
        }
        memory->knows_private_files = is_known;
        pthread_mutex_unlock(&memory->mutex);
    }
    return is_known;
}

static bool refuse_private(const char *path, const char *verb, Error *error) {
    error_set(error, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied for path \"%s\"", path);
    error_set_detail(error, "No statement may %s the metastore, a key or a password file.", verb);
    return false;
}

bool barred_check_privacy(const Fence *fence, const char *path, FileIdentity identity, Error *error) {
    for (size_t at = 0; at < fence->private_files.count; at++) {
        TRY(identify_private_files(fence, error));
        if (are_same(fence->memory->private_files[at], identity)) {
            /* The metastore's journal comes and goes, and its inode may have passed to another file since. */
            FileIdentity present;
            TRY(identify(fence->private_files.items[at], &present, error));
            TRY(!are_same(present, identity) || refuse_private(path, "read", error));
        }
    }
    return true;
}

bool barred_check_name(const Fence *fence, const char *path, FileIdentity folder, Error *error) {
    FOR_EACH (private_path, fence->private_files) {
        const char *name = basename(private_path);
        char its_folder[PATH_MAX];
        if (strcmp(name, basename(path)) == 0) {
            (void)snprintf(its_folder, sizeof its_folder, "%.*s.", (int)(name - private_path), private_path);
            FileIdentity identity;
            TRY(identify(its_folder, &identity, error));
            TRY(!are_same(identity, folder) || refuse_private(path, "write", error));
        }
    }
    return true;
}

/* The local files of protected tables. */

typedef struct Gathering {
    const Fence *fence;
    Map *identities;
    Cancel *cancel;
    Arena *scratch;
} Gathering;

static void note_files(const Gathering *gathering, StoreFileList files) {
    FOR_EACH (file, files) {
        map_put(gathering->identities, &file.identity, sizeof file.identity, gathering->identities);
    }
}

/* Hidden files count too: a Delta log holds the least and the greatest value of each column. */
static MUST_USE bool gather_folder(const Gathering *gathering, const char *folder, Error *error) {
    StoreFolder found;
    TRY(local_store.list_folder(&local_store, folder, "", gathering->fence, gathering->cancel,
                                gathering->scratch, &found, error));
    note_files(gathering, found.files);
    FOR_EACH (name, found.folders) {
        TRY(gather_folder(gathering, arena_format(gathering->scratch, "%s%s/", folder, name), error));
    }
    return true;
}

static MUST_USE bool gather_location(const Gathering *gathering, const char *location, Error *error) {
    bool is_folder;
    TRY(local_store.find_folder(&local_store, location, gathering->fence, gathering->cancel, &is_folder,
                                error));
    if (is_folder) {
        return gather_folder(gathering, arena_format(gathering->scratch, "%s/", location), error);
    }
    StoreFileList files = {0};
    TRY(local_store.list(&local_store, location, gathering->fence, gathering->cancel, gathering->scratch,
                         &files, error));
    note_files(gathering, files);
    return true;
}

/* With the mutex held. */
static MUST_USE bool gather(const Fence *fence, Error *error) {
    Gathering gathering = {.identities = &fence->memory->barred_files,
                           .cancel = fence->memory->cancel,
                           .scratch = arena_create()};
    bool is_gathered = true;
    FOR_EACH (barred, fence->barred) {
        gathering.fence = barred.fence;
        is_gathered = is_gathered &&
                      (url_is_remote(barred.location) || gather_location(&gathering, barred.location, error));
    }
    arena_destroy(gathering.scratch);
    fence->memory->knows_barred_files = is_gathered;
    return is_gathered;
}

static bool refuse(const char *location, Error *error) {
    error_set(error, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied for path \"%s\"", location);
    error_set_detail(error, "It leads to files of a table that has a row filter or a mask.");
    return false;
}

static MUST_USE bool check_local_files(const Fence *fence, const char *location, StoreFileList files,
                                       bool gathers_anew, Error *error) {
    FenceMemory *memory = fence->memory;
    pthread_mutex_lock(&memory->mutex);
    bool is_allowed = (memory->knows_barred_files && !gathers_anew) || gather(fence, error);
    for (size_t at = 0; is_allowed && at < files.count; at++) {
        is_allowed =
            map_get(&memory->barred_files, &files.items[at].identity, sizeof(FileIdentity)) == NULL ||
            refuse(location, error);
    }
    pthread_mutex_unlock(&memory->mutex);
    return is_allowed;
}

/* The remote files of protected tables. */

static const char *skip_root(const char *root) {
    const char *end = strchrnul(root, '/');
    return end + (*end == '/');
}

/* An Azure container has a URL with its account and one without, so the account is left out of it. */
static bool skip_common_root(const char **location, const char **url) {
    const char *location_root = strstr(*location, "://") + strlen("://");
    const char *url_root = strstr(*url, "://") + strlen("://");
    size_t length = strcspn(location_root, "@/");
    TRY(**location == **url && length == strcspn(url_root, "@/") &&
        memcmp(location_root, url_root, length) == 0);
    *location = skip_root(location_root);
    *url = skip_root(url_root);
    return true;
}

/* A pattern bars all that starts as it does. */
static bool holds_key(const char *location, const char *url) {
    size_t length = strcspn(location, WILDCARDS);
    return strncmp(url, location, length) == 0 &&
           (length == 0 || location[length] != '\0' || location[length - 1] == '/' || url[length] == '/' ||
            url[length] == '\0');
}

static bool holds_url(const char *location, const char *url) {
    return url_is_remote(location) && skip_common_root(&location, &url) && holds_key(location, url);
}

bool barred_overlaps(const char *location, const char *path) {
    TRY(url_is_remote(location) == url_is_remote(path));
    TRY(!url_is_remote(path) || skip_common_root(&location, &path));
    return holds_key(location, path) || holds_key(path, location);
}

static MUST_USE bool check_remote_files(const Fence *fence, const char *location, StoreFileList files,
                                        Error *error) {
    FOR_EACH (barred, fence->barred) {
        for (size_t at = 0; at < files.count; at++) {
            TRY(!holds_url(barred.location, files.items[at].path) || refuse(location, error));
        }
    }
    return true;
}

static MUST_USE bool check_files(const Fence *fence, const char *location, StoreFileList files,
                                 bool is_listing, Error *error) {
    /* A remote listing goes below the URL that its fence has admitted. */
    for (size_t at = 0; at < files.count && files.items[at].store->is_remote; at++) {
        TRY(!fence_hides_managed(fence, files.items[at].path) || fence_refuse(fence, location, error));
    }
    if (fence->barred.count == 0 || files.count == 0) {
        return true;
    }
    /* The barred files are listed after the reader's, lest a new one be missed. A file that is asked for by
     * its path was named by one that has been listed. */
    return files.items[0].store->is_remote ? check_remote_files(fence, location, files, error)
                                           : check_local_files(fence, location, files, is_listing, error);
}

bool barred_check_listing(const Fence *fence, const char *location, StoreFileList files, Error *error) {
    return check_files(fence, location, files, true, error);
}

bool barred_check_file(const StoreFile *file, Error *error) {
    StoreFile copy = *file;
    return check_files(file->fence, file->path, (StoreFileList){.items = &copy, .count = 1}, false, error);
}
