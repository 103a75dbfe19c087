#include "base/address_space.h"

#include <malloc.h>
#include <sys/resource.h>

#include "base/process_size.h"

#define PROGRAM_BYTES (128 * MEBIBYTE)      /* with its libraries */
#define FIRST_STACKS_BYTES (256 * MEBIBYTE) /* of the threads that every server has */
#define HEAP_BYTES (64 * MEBIBYTE)          /* malloc maps one for each thread, unless told otherwise */

/* Each has so many to the cap. */
enum {
    STACKS_DIVISOR = 4,
    HEAPS_DIVISOR = 16,
    SPARE_DIVISOR = 16,
};

static size_t read_limit(int resource) {
    struct rlimit limit;
    bool is_set = getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    return is_set ? (size_t)limit.rlim_cur : NO_ADDRESS_CAP;
}

size_t address_space_cap_bytes(void) {
    size_t all = read_limit(RLIMIT_AS);
    size_t data = read_limit(RLIMIT_DATA);
    return LESSER(all, data);
}

size_t address_space_data_bytes(size_t cap_bytes) {
    assert(cap_bytes >= LEAST_ADDRESS_CAP_BYTES);
    return cap_bytes - PROGRAM_BYTES - FIRST_STACKS_BYTES - cap_bytes / STACKS_DIVISOR -
           cap_bytes / HEAPS_DIVISOR;
}

/* The main thread's heap is one more, but grows by what it needs. */
void address_space_restrain_malloc(size_t cap_bytes) {
    mallopt(M_ARENA_MAX, 1 + (int)LESSER(cap_bytes / HEAPS_DIVISOR / HEAP_BYTES, UINT8_MAX));
}

static bool fits(size_t bytes, size_t limit_bytes) {
    return bytes <= limit_bytes - limit_bytes / SPARE_DIVISOR;
}

bool address_space_has_room(size_t size) {
    if (address_space_cap_bytes() == NO_ADDRESS_CAP) {
        return true;
    }
    ProcessSize now = process_size();
    return fits(now.virtual_bytes + size, read_limit(RLIMIT_AS)) &&
           fits(now.data_bytes + size, read_limit(RLIMIT_DATA));
}
