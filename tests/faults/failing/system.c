/* system.c: preloaded with files.c, it stands in front of the calls that give sockets, threads, processes and
 * large pieces of memory. */
#include <errno.h>
#include <netinet/in.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "tests/faults/failing/orders.h"

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORTED int socket(int family, int type, int protocol) {
    PASS_ON(orders_spoil("socket", "new"), -1, socket, family, type, protocol);
}

EXPORTED int socketpair(int family, int type, int protocol, int sockets[2]) {
    PASS_ON(orders_spoil("socket", "pair"), -1, socketpair, family, type, protocol, sockets);
}

EXPORTED int connect(int socket, __CONST_SOCKADDR_ARG address, socklen_t size) {
    char port[sizeof "65535"];
    (void)snprintf(port, sizeof port, "%u", ntohs(address.__sockaddr_in__->sin_port));
    PASS_ON(orders_spoil("connect", port), -1, connect, socket, address, size);
}

EXPORTED ssize_t send(int socket, const void *bytes, size_t length, int flags) {
    PASS_ON(orders_spoil_socket("send", socket), -1, send, socket, bytes, length, flags);
}

EXPORTED ssize_t recv(int socket, void *bytes, size_t length, int flags) {
    PASS_ON(orders_spoil_socket("receive", socket), -1, recv, socket, bytes, length, flags);
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                            void *argument) {
    PASS_ON(orders_spoil("start", "thread"), errno, pthread_create, thread, attributes, run, argument);
}

EXPORTED int posix_spawn(pid_t *process, const char *path, const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *attributes, char *const arguments[],
                         char *const environment[]) {
    PASS_ON(orders_spoil("start", "process"), errno, posix_spawn, process, path, actions, attributes,
            arguments, environment);
}

/* A Budget's small blocks come from the first, and the regions of its large ones from the second. */

EXPORTED void *aligned_alloc(size_t alignment, size_t size) {
    PASS_ON(orders_spoil("allocate", "block"), NULL, aligned_alloc, alignment, size);
}

EXPORTED void *mmap64(void *address, size_t length, int protection, int flags, int file, off64_t offset) {
    PASS_ON(orders_spoil("allocate", "region"), MAP_FAILED, mmap64, address, length, protection, flags, file,
            offset);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
