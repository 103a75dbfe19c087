#include "base/process_size.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

ProcessSize process_size(void) {
    ProcessSize size = {0};
    FILE *file = fopen("/proc/self/statm", "re");
    if (file == NULL) {
        return size;
    }
    char pages[256];
    if (fgets(pages, sizeof pages, file) != NULL) {
        size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
        char *rest = NULL;
        size.virtual_bytes = strtoull(pages, &rest, 10) * page_bytes;
        size.resident_bytes = strtoull(rest, NULL, 10) * page_bytes;
    }
    fclose(file);
    return size;
}
