/* local.c: the store of this machine's file system. Files are read, never mapped, so that one which
 * shrinks under a query gives an error rather than a signal. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/lookup.h"
#include "connectors/lake/store/barred.h"
#include "connectors/lake/store/glob.h"
#include "connectors/lake/store/listing_room.h"
#include "engine/types/digits.h"

/* File times advance by the kernel's tick, of at most 10 ms. */
#define SETTLING_NANOSECONDS (NANOSECONDS_PER_SECOND / 50)

/* A version is these in hexadecimal. */
typedef struct Stamp {
    uint64_t device;
    uint64_t inode;
    int64_t size;
    int64_t modified;
    int64_t changed; /* a copy that keeps its source's modification time still gets a new one of these */
} Stamp;

enum {
    VERSION_BYTES = 2 * sizeof(Stamp) + 1
};

static int64_t to_nanoseconds(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)time.tv_nsec);
}

static void format_version(const struct stat *status, char version[VERSION_BYTES]) {
    Stamp stamp = {.device = status->st_dev,
                   .inode = status->st_ino,
                   .size = status->st_size,
                   .modified = to_nanoseconds(status->st_mtim),
                   .changed = to_nanoseconds(status->st_ctim)};
    digits_write_hex(&stamp, sizeof stamp, version);
    version[VERSION_BYTES - 1] = '\0';
}

static bool is_settled(const struct stat *status, int64_t now) {
    int64_t age = now - to_nanoseconds(status->st_ctim);
    /* A time with no fraction suggests a file system that counts whole seconds, or pairs of them. */
    return age > (status->st_ctim.tv_nsec == 0 ? 2 * NANOSECONDS_PER_SECOND : SETTLING_NANOSECONDS);
}

/* Listing. */

typedef struct Walk {
    const Fence *fence;
    Cancel *cancel;
    Arena *arena;
    const Glob *glob;  /* NULL to take all that lies directly in one folder, */
    const char *after; /* if its name sorts after this */
    size_t root_length;
    int64_t started_at;
    StoreFileList *files;
} Walk;

typedef struct Subfolder {
    const char *path;
    GlobState state;
} Subfolder;
typedef ARRAY(Subfolder) SubfolderList;

static Walk start_walk(const Fence *fence, Cancel *cancel, Arena *arena, StoreFileList *files) {
    return (Walk){.fence = fence,
                  .cancel = cancel,
                  .arena = arena,
                  .started_at = clock_unix_microseconds() * 1000,
                  .files = files};
}

static StoreFile describe_file(const Walk *walk, const char *path, const struct stat *status) {
    char *version = arena_alloc_raw(walk->arena, VERSION_BYTES);
    format_version(status, version);
    return (StoreFile){
        .store = &local_store,
        .fence = walk->fence,
        .identity = {status->st_dev, status->st_ino},
        .path = path,
        .relative_path = path + walk->root_length,
        .size = (uint64_t)status->st_size,
        .modified_at = to_nanoseconds(status->st_mtim) / 1000,
        .version = version,
        .is_settled = is_settled(status, walk->started_at),
    };
}

static MUST_USE bool add_file(Walk *walk, const char *path, const struct stat *status, Error *error) {
    ARRAY_PUSH(walk->arena, walk->files, describe_file(walk, path, status));
    return true;
}

/* Only what is out of anyone's reach may be skipped: a lack of descriptors or of memory would hide files. */
static bool is_out_of_reach(const Error *failure) {
    return error_has_code(failure, SQLSTATE_UNDEFINED_FILE) ||
           error_has_code(failure, SQLSTATE_INSUFFICIENT_PRIVILEGE) ||
           error_has_code(failure, SQLSTATE_WRONG_OBJECT_TYPE);
}

static bool skips(const Walk *walk, const Error *failure) {
    return walk->fence->skips_failures && is_out_of_reach(failure);
}

/* With room for a slash after it. */
static char *join_path(const char *folder, const char *name, Arena *arena) {
    char *path = arena_alloc_raw(arena, strlen(folder) + strlen(name) + sizeof "/");
    stpcpy(stpcpy(path, folder), name);
    return path;
}

/* The folder was opened within the fence, so only a link can lead out of it. What has gone since it was
 * named, as a writer's temporary file may, gets no type. */
static MUST_USE bool stat_entry(const Walk *walk, DIR *stream, const char *name, const char *path,
                                struct stat *status, Error *error) {
    if (fstatat(dirfd(stream), name, status, AT_SYMLINK_NOFOLLOW) != 0) {
        status->st_mode = 0;
        error_set_from_errno(error, "could not stat file \"%s\"", path);
        return error_has_code(error, SQLSTATE_UNDEFINED_FILE);
    }
    return !S_ISLNK(status->st_mode) || fence_stat(walk->fence, path, status, "stat file", error) ||
           (walk->glob == NULL && error_has_code(error, SQLSTATE_UNDEFINED_FILE));
}

static MUST_USE bool take_entry(Walk *walk, DIR *stream, Subfolder folder, const struct dirent *entry,
                                SubfolderList *subfolders, Error *error) {
    const char *name = entry->d_name;
    GlobState state =
        walk->glob != NULL ? glob_step(walk->glob, folder.state, name) : strcmp(name, walk->after) > 0;
    bool takes_file = walk->glob == NULL || glob_takes(walk->glob, state);
    if (state == 0 || (entry->d_type == DT_REG && !takes_file) || strcmp(name, ".") == 0 ||
        strcmp(name, "..") == 0) {
        return true;
    }
    char *path = join_path(folder.path, name, walk->arena);
    struct stat status = {.st_mode = S_IFDIR};
    if (entry->d_type != DT_DIR && !stat_entry(walk, stream, name, path, &status, error)) {
        return skips(walk, error);
    }
    if (S_ISDIR(status.st_mode)) {
        memcpy(strchr(path, '\0'), "/", sizeof "/");
        ARRAY_PUSH(walk->arena, subfolders, (Subfolder){path, state});
    }
    return !S_ISREG(status.st_mode) || !takes_file || add_file(walk, path, &status, error);
}

static MUST_USE bool take_entries(Walk *walk, DIR *stream, Subfolder folder, SubfolderList *subfolders,
                                  Error *error) {
    errno = 0;
    for (const struct dirent *entry; (entry = readdir(stream)) != NULL; errno = 0) {
        TRY(cancel_check(walk->cancel, error) && take_entry(walk, stream, folder, entry, subfolders, error) &&
            listing_check_room(walk->arena, folder.path, error));
    }
    if (errno != 0) {
        error_set_from_errno(error, "could not read directory \"%s\"", folder.path);
        return false;
    }
    return true;
}

/* The folder's path is empty or ends in a slash. */
static MUST_USE bool read_folder(Walk *walk, Subfolder folder, SubfolderList *subfolders, Error *error) {
    int descriptor = fence_open(walk->fence, *folder.path == '\0' ? "." : folder.path, O_RDONLY | O_DIRECTORY,
                                "open directory", error);
    if (descriptor < 0) {
        return skips(walk, error) || (walk->glob == NULL && error_has_code(error, SQLSTATE_UNDEFINED_FILE));
    }
    DIR *stream = fdopendir(descriptor);
    if (stream == NULL) {
        error_set_from_errno(error, "could not open directory \"%s\"", folder.path);
        close(descriptor);
        return false;
    }
    bool is_read = take_entries(walk, stream, folder, subfolders, error);
    closedir(stream);
    return is_read;
}

/* Depth first, so that a loop of symbolic links soon makes a path that the system refuses. */
static MUST_USE bool walk_glob(Walk *walk, const Glob *glob, Error *error) {
    walk->glob = glob;
    walk->root_length = strlen(glob->root);
    SubfolderList waiting = {0};
    ARRAY_PUSH(walk->arena, &waiting, (Subfolder){glob->root, glob->start});
    while (waiting.count > 0) {
        TRY(read_folder(walk, waiting.items[--waiting.count], &waiting, error));
    }
    return true;
}

static MUST_USE bool local_find_folder(const Store *store, const char *path, const Fence *fence,
                                       Cancel *cancel, bool *exists, Error *error) {
    struct stat status;
    Error failure; /* a caller's may hold an earlier one */
    bool is_known = fence_stat(fence, path, &status, "stat file", &failure);
    *exists = is_known && S_ISDIR(status.st_mode);
    return is_known || is_out_of_reach(&failure) || lookup_found_nothing("directory", path, error);
}

/* People expect a path to mean what it does in their shell. */
static void explain_missing_path(const char *location, Error *error) {
    char directory[PATH_MAX];
    if (location[0] == '~' || strstr(location, "/~/") != NULL) {
        error_set_hint(error, "\"~\" does not stand for a home folder here. Write the whole path.");
    } else if (location[0] != '/' && getcwd(directory, sizeof directory) != NULL) {
        error_set_hint(error, "A relative path starts at Headgate's working directory, \"%s\".", directory);
    }
}

static MUST_USE bool local_list(const Store *store, const char *location, const Fence *fence, Cancel *cancel,
                                Arena *arena, StoreFileList *files, Error *error) {
    Walk walk = start_walk(fence, cancel, arena, files);
    Glob glob;
    struct stat status;
    if (!fence_stat(fence, location, &status, "open file", error)) {
        TRY(is_out_of_reach(error) || lookup_found_nothing("file", location, error));
        if (strpbrk(location, GLOB_WILDCARDS) != NULL &&
            glob_parse(store, location, fence, cancel, arena, &glob, error) &&
            walk_glob(&walk, &glob, error)) {
            return true;
        }
        if (error_has_code(error, SQLSTATE_UNDEFINED_FILE)) {
            explain_missing_path(location, error);
        }
        return skips(&walk, error);
    }
    if (S_ISDIR(status.st_mode)) {
        glob = glob_of_folder(location, arena);
        return walk_glob(&walk, &glob, error);
    }
    if (!S_ISREG(status.st_mode)) {
        error_set(error, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is not a regular file or a directory", location);
        return skips(&walk, error);
    }
    walk.root_length = glob_folder_length(location, strlen(location));
    return add_file(&walk, arena_copy_string(arena, location), &status, error);
}

static MUST_USE bool local_list_folder(const Store *store, const char *folder, const char *after,
                                       const Fence *fence, Cancel *cancel, Arena *arena, StoreFolder *found,
                                       Error *error) {
    *found = (StoreFolder){0};
    Walk walk = start_walk(fence, cancel, arena, &found->files);
    walk.after = after;
    walk.root_length = strlen(folder);
    SubfolderList subfolders = {0};
    TRY(read_folder(&walk, (Subfolder){.path = folder}, &subfolders, error));
    FOR_EACH (subfolder, subfolders) {
        const char *name = subfolder.path + walk.root_length;
        ARRAY_PUSH(arena, &found->folders, arena_copy_text(arena, name, strlen(name) - 1));
    }
    return barred_check_listing(fence, folder, found->files, error);
}

static MUST_USE bool local_find(const Store *store, const char *path, const Fence *fence, Cancel *cancel,
                                Arena *arena, StoreFile *file, Error *error) {
    Walk walk = start_walk(fence, cancel, arena, NULL);
    struct stat status;
    TRY(fence_stat(fence, path, &status, "open file", error));
    if (!S_ISREG(status.st_mode)) {
        FAIL(error, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is not a regular file", path);
    }
    walk.root_length = glob_folder_length(path, strlen(path));
    *file = describe_file(&walk, arena_copy_string(arena, path), &status);
    return barred_check_file(file, error);
}

static MUST_USE bool local_presume(const Store *store, const char *path, uint64_t size, int64_t modified_at,
                                   const Fence *fence, Arena *arena, StoreFile *file, Error *error) {
    TRY(local_find(store, path, fence, NULL, arena, file, error));
    /* One that is not as it was said to be may still be on its way here. */
    file->is_settled |= file->size == size;
    return true;
}

/* Reading. */

typedef struct LocalReader {
    StoreReader reader;
    int descriptor;
} LocalReader;

static void close_reader(void *resource) {
    close(((LocalReader *)resource)->descriptor);
}

/* The change time is not compared: renaming or unlinking a file moves it, and harms no reader. */
static MUST_USE bool local_check_unchanged(StoreReader *reader, Error *error) {
    struct stat status;
    if (fstat(CONTAINER_OF(reader, LocalReader, reader)->descriptor, &status) != 0) {
        error_set_from_errno(error, "could not stat file \"%s\"", reader->file->path);
        return false;
    }
    char version[VERSION_BYTES];
    format_version(&status, version);
    return memcmp(reader->file->version, version, 2 * offsetof(Stamp, changed)) == 0 ||
           store_report_change(reader->file, error);
}

static MUST_USE StoreReader *local_open(const StoreFile *file, Cancel *cancel, Arena *arena, Error *error) {
    LocalReader *local = NEW(arena, LocalReader);
    local->reader.file = file;
    local->descriptor = fence_open(file->fence, file->path, O_RDONLY | O_NONBLOCK, "open file", error);
    TRY(local->descriptor >= 0);
    arena_add_cleanup(arena, close_reader, local);
    TRY(local_check_unchanged(&local->reader, error));
    TRY(barred_check_privacy(file->fence, file->path, file->identity, error));
    return &local->reader;
}

static MUST_USE bool local_read(StoreReader *reader, uint64_t offset, size_t length, void *bytes,
                                Error *error) {
    int descriptor = CONTAINER_OF(reader, LocalReader, reader)->descriptor;
    for (size_t done = 0; done < length;) {
        ssize_t count = pread(descriptor, (char *)bytes + done, length - done, (off_t)(offset + done));
        if (count > 0) {
            done += (size_t)count;
        } else if (count == 0) {
            return store_report_change(reader->file, error);
        } else if (errno != EINTR) {
            error_set_from_errno(error, "could not read at offset %ju", (uintmax_t)(offset + done));
            return false;
        }
    }
    return true;
}

const Store local_store = {
    .list = local_list,
    .list_folder = local_list_folder,
    .find = local_find,
    .presume = local_presume,
    .find_folder = local_find_folder,
    .open = local_open,
    .read = local_read,
    .check_unchanged = local_check_unchanged,
};
