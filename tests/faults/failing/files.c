/* files.c: preloaded into a server, it stands between the C library and every call on a file, those of SQLite
 * and other libraries included. The subject of each is the file's path. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "tests/faults/failing/orders.h"

/* The call is about `name` in a folder, or with NULL about the descriptor itself. */
static bool is_spoiled(const char *call, int descriptor, const char *name) {
    if (!orders_are_given() || descriptor == STDERR_FILENO || descriptor == STDOUT_FILENO) {
        return false;
    }
    char link[PATH_MAX], folder[PATH_MAX] = "", path[2 * PATH_MAX];
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (descriptor != AT_FDCWD && (readlink(link, folder, sizeof folder - 1) < 0 || *folder != '/')) {
        return false;
    }
    (void)snprintf(path, sizeof path, "%s%s%s", folder, name != NULL && *folder != '\0' ? "/" : "",
                   name != NULL ? name : "");
    return orders_spoil(call, path);
}

static bool is_opening_spoiled(int folder, const char *name, int flags) {
    return is_spoiled((flags & O_CREAT) != 0 ? "create" : "open", folder, name);
}

#define TAKE_MODE(flags)                                                 \
    ({                                                                   \
        va_list rest;                                                    \
        va_start(rest, flags);                                           \
        mode_t mode = ((flags)&O_CREAT) != 0 ? va_arg(rest, mode_t) : 0; \
        va_end(rest);                                                    \
        mode;                                                            \
    })

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

/* Opening. A spoiled one never takes effect. */

EXPORTED int open64(const char *path, int flags, ...) {
    return is_opening_spoiled(AT_FDCWD, path, flags) ? -1 : REAL(open64)(path, flags, TAKE_MODE(flags));
}

EXPORTED int openat64(int folder, const char *name, int flags, ...) {
    return is_opening_spoiled(folder, name, flags) ? -1
                                                   : REAL(openat64)(folder, name, flags, TAKE_MODE(flags));
}

/* The C library has no function for openat2. */
EXPORTED long syscall(long number, ...) {
    long words[6];
    va_list rest;
    va_start(rest, number);
    for (size_t at = 0; at < sizeof words / sizeof *words; at++) {
        words[at] = va_arg(rest, long);
    }
    va_end(rest);
    if (number == SYS_openat2 && is_spoiled("open", (int)words[0], (const char *)words[1])) {
        return -1;
    }
    return REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

EXPORTED int mkostemp64(char *path, int flags) {
    return is_spoiled("create", AT_FDCWD, path) ? -1 : REAL(mkostemp64)(path, flags);
}

EXPORTED FILE *fopen64(const char *path, const char *mode) {
    return is_opening_spoiled(AT_FDCWD, path, *mode == 'r' ? 0 : O_CREAT) ? NULL : REAL(fopen64)(path, mode);
}

EXPORTED FILE *fopen(const char *path, const char *mode) {
    return fopen64(path, mode);
}

EXPORTED DIR *opendir(const char *path) {
    return is_spoiled("open", AT_FDCWD, path) ? NULL : REAL(opendir)(path);
}

/* Reading. TLS reads and writes its sockets as files. */

EXPORTED ssize_t read(int descriptor, void *bytes, size_t length) {
    PASS_ON(is_spoiled("read", descriptor, NULL) || orders_spoil_socket("receive", descriptor), -1, read,
            descriptor, bytes, length);
}

EXPORTED ssize_t pread64(int descriptor, void *bytes, size_t length, off64_t offset) {
    PASS_ON(is_spoiled("read", descriptor, NULL), -1, pread64, descriptor, bytes, length, offset);
}

EXPORTED ssize_t readv(int descriptor, const struct iovec *parts, int count) {
    PASS_ON(is_spoiled("read", descriptor, NULL), -1, readv, descriptor, parts, count);
}

EXPORTED struct dirent64 *readdir64(DIR *listing) {
    PASS_ON(is_spoiled("list", dirfd(listing), NULL), NULL, readdir64, listing);
}

EXPORTED int stat64(const char *path, struct stat64 *status) {
    PASS_ON(is_spoiled("stat", AT_FDCWD, path), -1, stat64, path, status);
}

EXPORTED int lstat64(const char *path, struct stat64 *status) {
    PASS_ON(is_spoiled("stat", AT_FDCWD, path), -1, lstat64, path, status);
}

EXPORTED int fstat64(int descriptor, struct stat64 *status) {
    PASS_ON(is_spoiled("stat", descriptor, NULL), -1, fstat64, descriptor, status);
}

EXPORTED int fstatat64(int folder, const char *name, struct stat64 *status, int flags) {
    PASS_ON(is_spoiled("stat", folder, name), -1, fstatat64, folder, name, status, flags);
}

EXPORTED int statvfs64(const char *path, struct statvfs64 *status) {
    PASS_ON(is_spoiled("stat", AT_FDCWD, path), -1, statvfs64, path, status);
}

EXPORTED int access(const char *path, int mode) {
    PASS_ON(is_spoiled("stat", AT_FDCWD, path), -1, access, path, mode);
}

EXPORTED int faccessat(int folder, const char *name, int mode, int flags) {
    PASS_ON(is_spoiled("stat", folder, name), -1, faccessat, folder, name, mode, flags);
}

EXPORTED char *realpath(const char *path, char *resolved) {
    PASS_ON(is_spoiled("stat", AT_FDCWD, path), NULL, realpath, path, resolved);
}

/* Changing. */

EXPORTED ssize_t write(int descriptor, const void *bytes, size_t length) {
    PASS_ON(is_spoiled("write", descriptor, NULL) || orders_spoil_socket("send", descriptor), -1, write,
            descriptor, bytes, length);
}

EXPORTED ssize_t pwrite64(int descriptor, const void *bytes, size_t length, off64_t offset) {
    PASS_ON(is_spoiled("write", descriptor, NULL), -1, pwrite64, descriptor, bytes, length, offset);
}

EXPORTED ssize_t writev(int descriptor, const struct iovec *parts, int count) {
    PASS_ON(is_spoiled("write", descriptor, NULL), -1, writev, descriptor, parts, count);
}

EXPORTED int fsync(int descriptor) {
    PASS_ON(is_spoiled("sync", descriptor, NULL), -1, fsync, descriptor);
}

EXPORTED int fdatasync(int descriptor) {
    PASS_ON(is_spoiled("sync", descriptor, NULL), -1, fdatasync, descriptor);
}

EXPORTED int linkat(int old_folder, const char *old_name, int folder, const char *name, int flags) {
    PASS_ON(is_spoiled("link", folder, name), -1, linkat, old_folder, old_name, folder, name, flags);
}

EXPORTED int rename(const char *old_path, const char *path) {
    PASS_ON(is_spoiled("rename", AT_FDCWD, path), -1, rename, old_path, path);
}

EXPORTED int renameat(int old_folder, const char *old_name, int folder, const char *name) {
    PASS_ON(is_spoiled("rename", folder, name), -1, renameat, old_folder, old_name, folder, name);
}

EXPORTED int unlink(const char *path) {
    PASS_ON(is_spoiled("unlink", AT_FDCWD, path), -1, unlink, path);
}

EXPORTED int unlinkat(int folder, const char *name, int flags) {
    PASS_ON(is_spoiled("unlink", folder, name), -1, unlinkat, folder, name, flags);
}

EXPORTED int mkdir(const char *path, mode_t mode) {
    PASS_ON(is_spoiled("mkdir", AT_FDCWD, path), -1, mkdir, path, mode);
}

EXPORTED int mkdirat(int folder, const char *name, mode_t mode) {
    PASS_ON(is_spoiled("mkdir", folder, name), -1, mkdirat, folder, name, mode);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
