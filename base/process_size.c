#include "base/process_size.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* The figures of /proc/self/statm, in pages. */
enum {
    FIELD_VIRTUAL = 0,
    FIELD_RESIDENT = 1,
    FIELD_DATA = 5,
    FIELD_COUNT,
};

ProcessSize process_size(void) {
    char text[256] = "";
    int descriptor = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return (ProcessSize){0};
    }
    ssize_t length = read(descriptor, text, sizeof text - 1);
    close(descriptor);

    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    size_t bytes[FIELD_COUNT] = {0};
    char *rest = text;
    for (size_t field = 0; field < FIELD_COUNT && length > 0; field++) {
        bytes[field] = strtoull(rest, &rest, 10) * page_bytes;
    }
    return (ProcessSize){.virtual_bytes = bytes[FIELD_VIRTUAL],
                         .resident_bytes = bytes[FIELD_RESIDENT],
                         .data_bytes = bytes[FIELD_DATA]};
}
