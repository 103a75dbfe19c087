#include "base/lookup.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool lookup_found_nothing(const char *kind, const char *name, Error *error) {
    if (errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG || errno == ELOOP || errno == EACCES ||
        errno == EPERM) {
        return true;
    }
    error_set_from_errno(error, "could not access %s \"%s\"", kind, name);
    return false;
}

bool lookup_exists(int folder, const char *path, bool *exists, Error *error) {
    *exists = faccessat(folder, path, F_OK, 0) == 0;
    if (!*exists && errno != ENOENT) {
        error_set_from_errno(error, "could not access file \"%s\"", path);
        return false;
    }
    return true;
}

bool lookup_resolve(const char *path, Arena *arena, const char **resolved, Error *error) {
    char real[PATH_MAX];
    *resolved = realpath(path, real) != NULL ? arena_copy_string(arena, real) : NULL;
    return *resolved != NULL || lookup_found_nothing("file", path, error);
}

bool lookup_names(const char *path, Arena *arena, StringList *names, Error *error) {
    *names = (StringList){0};
    DIR *listing = opendir(path);
    for (const struct dirent *entry; listing != NULL && (errno = 0, entry = readdir(listing)) != NULL;) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            ARRAY_PUSH(arena, names, arena_copy_string(arena, entry->d_name));
        }
    }
    int cause = errno;
    if (listing != NULL) {
        closedir(listing);
    }
    errno = cause;
    if (cause != 0 && cause != ENOENT) {
        error_set_from_errno(error, "could not read directory \"%s\"", path);
        return false;
    }
    return true;
}
