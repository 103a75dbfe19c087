#include "tests/faults/failing/orders.h"

#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PATTERN_BYTES = 256,
    THREAD_NAME_BYTES = 16,
    FRAME_LIMIT = 32,
    LINE_BYTES = 3 * PATH_MAX,
    PROGRAM_BYTES = 1 << 28, /* no library is mapped this near to the program */
};

/* Calls are counted from 1. */
typedef struct Orders {
    _Atomic int64_t call_count;
    int64_t first_spoiled;
    int64_t last_spoiled;
    int64_t error_number; /* 0 ends the process */
    int64_t takes_effect;
    int64_t counts_background;
    char pattern[PATTERN_BYTES]; /* only a "call subject" that matches it counts; none if it is empty */
} Orders;

static Orders *orders;
static int trace;
static uintptr_t program_start;

static int open_named(const char *variable, int flags) {
    const char *path = getenv(variable);
    return path != NULL ? (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC) : -1;
}

__attribute__((constructor)) static void attach(void) {
    void *frame;
    backtrace(&frame, 1); /* its first call loads a library */
    Dl_info program;
    int descriptor = open_named("FAILING_CALLS_ORDERS", O_RDWR);
    trace = open_named("FAILING_CALLS_TRACE", O_WRONLY | O_APPEND);
    Orders *mapped = mmap(NULL, sizeof *orders, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (trace < 0 || mapped == MAP_FAILED || !dladdr((void *)getauxval(AT_ENTRY), &program)) {
        abort();
    }
    program_start = (uintptr_t)program.dli_fbase;
    orders = mapped;
}

/* The logs and the meter are written at moments of their own, so their calls would make the count differ from
 * run to run. */
static bool is_background_thread(void) {
    char name[THREAD_NAME_BYTES] = "";
    prctl(PR_GET_NAME, name);
    return strcmp(name, "journal") == 0 || strcmp(name, "billing") == 0;
}

/* Adds a tab and the places in the program from which the call came, as addr2line takes them. */
static void write_trace(char line[LINE_BYTES]) {
    void *frames[FRAME_LIMIT];
    int count = backtrace(frames, FRAME_LIMIT);
    char *end = stpcpy(strchr(line, '\0'), "\t");
    for (int at = 0; at < count; at++) {
        uintptr_t offset = (uintptr_t)frames[at] - program_start - 1;
        end += offset < PROGRAM_BYTES ? sprintf(end, "%jx ", (uintmax_t)offset) : 0;
    }
    end = stpcpy(end, "\n");
    syscall(SYS_write, trace, line, end - line);
}

bool orders_are_given(void) {
    return orders != NULL && *orders->pattern != '\0';
}

bool orders_spoil(const char *call, const char *subject) {
    if (!orders_are_given() || (!orders->counts_background && is_background_thread())) {
        return false;
    }
    char line[LINE_BYTES];
    (void)snprintf(line, LINE_BYTES - PATH_MAX, "%s %s", call, subject);
    if (fnmatch(orders->pattern, line, FNM_EXTMATCH) != 0) {
        return false;
    }
    write_trace(line);
    int64_t number = ++orders->call_count;
    if (number < orders->first_spoiled || number > orders->last_spoiled) {
        return false;
    }
    if (orders->error_number == 0) {
        kill(getpid(), SIGKILL);
    }
    orders_set_errno();
    return true;
}

/* The subject is the other end's port, or "pair" for a socket between two processes. */
bool orders_spoil_socket(const char *call, int socket) {
    struct sockaddr_in peer = {0};
    socklen_t size = sizeof peer;
    int earlier_errno = errno;
    bool is_connected = orders_are_given() && getpeername(socket, (struct sockaddr *)&peer, &size) == 0;
    errno = earlier_errno;
    char port[sizeof "65535"];
    (void)snprintf(port, sizeof port, "%u", ntohs(peer.sin_port));
    if (!is_connected || !orders_spoil(call, peer.sin_family == AF_UNIX ? "pair" : port)) {
        return false;
    }
    shutdown(socket, SHUT_RDWR);
    orders_set_errno();
    return true;
}

bool orders_let_take_effect(void) {
    return orders->takes_effect;
}

void orders_set_errno(void) {
    errno = (int)orders->error_number;
}
