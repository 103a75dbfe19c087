#include "proxy/fitting.h"

#include "base/address_space.h"
#include "base/log.h"

/* Each of --threads stands for three or more: a worker, its stand-in and a loop. */
#define CAP_BYTES_PER_THREAD (512 * MEBIBYTE)

size_t fitting_most_memory_bytes(void) {
    size_t cap = address_space_cap_bytes();
    return cap == NO_ADDRESS_CAP ? SIZE_MAX : address_space_data_bytes(GREATER(cap, LEAST_ADDRESS_CAP_BYTES));
}

static size_t most_threads(void) {
    size_t count = address_space_cap_bytes() / CAP_BYTES_PER_THREAD;
    return GREATER(count, 1);
}

size_t fitting_usual_thread_count(void) {
    size_t cores = thread_core_count();
    size_t most = most_threads();
    return LESSER(cores, most);
}

bool fitting_apply(ServerOptions *options, Error *error) {
    size_t cap = address_space_cap_bytes();
    if (cap == NO_ADDRESS_CAP) {
        return true;
    }
    if (cap < LEAST_ADDRESS_CAP_BYTES) {
        error_set(error, SQLSTATE_OUT_OF_MEMORY,
                  "ulimit -v or ulimit -d allows %zu MB of address space, and Headgate needs %zu MB",
                  cap / MEBIBYTE, LEAST_ADDRESS_CAP_BYTES / MEBIBYTE);
        error_set_hint(error, "Raise that limit. To use less memory, give --memory.");
        return false;
    }
    address_space_restrain_malloc(cap);
    if (options->memory_bytes > fitting_most_memory_bytes()) {
        options->memory_bytes = fitting_most_memory_bytes();
        log_warning("--memory is lowered to %zuMB, since ulimit allows %zu MB of address space",
                    options->memory_bytes / MEBIBYTE, cap / MEBIBYTE);
    }
    if (options->thread_count > most_threads()) {
        options->thread_count = most_threads();
        log_warning("--threads is lowered to %zu, since ulimit allows %zu MB of address space",
                    options->thread_count, cap / MEBIBYTE);
    }
    return true;
}
