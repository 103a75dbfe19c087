/* The metrics of the process, under the names that Prometheus' own libraries give them. */
#include <dirent.h>
#include <malloc.h>
#include <sys/resource.h>

#include "base/process_size.h"
#include "engine/types/calendar.h"
#include "proxy/http/metrics/scrape.h"

static double in_seconds(int64_t microseconds) {
    return (double)microseconds / (double)MICROSECONDS_PER_SECOND;
}

static void put_processor_time(Exposition *out) {
    struct rusage usage;
    if (getrusage(RUSAGE_SELF, &usage) == 0) {
        exposition_put_lone(out, "process_cpu_seconds_total", "Processor time, in the kernel too.",
                            (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                                in_seconds(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec));
    }
}

static void put_memory(Exposition *out) {
    ProcessSize size = process_size();
    if (size.resident_bytes > 0) {
        exposition_put_lone(out, "process_virtual_memory_bytes", "Address space.",
                            (double)size.virtual_bytes);
        exposition_put_lone(out, "process_resident_memory_bytes", "Memory that is resident.",
                            (double)size.resident_bytes);
    }
}

/* Unlike the resident memory, this falls again at each free, so that a slow leak shows in it. */
static void put_heap(Exposition *out) {
    struct mallinfo2 heap = mallinfo2();
    exposition_put_lone(out, "headgate_heap_used_bytes", "Memory that malloc has handed out.",
                        (double)(heap.uordblks + heap.hblkhd));
}

/* A family for the number of entries in a folder of /proc, unless that cannot be read. */
static void put_entry_count(Exposition *out, const char *path, const char *name, const char *help) {
    DIR *folder = opendir(path);
    if (folder == NULL) {
        return;
    }
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        count += entry->d_name[0] != '.';
    }
    closedir(folder);
    exposition_put_lone(out, name, help, (double)count);
}

void scrape_process(const Scrape *scrape) {
    Exposition *out = scrape->out;
    exposition_put_lone(out, "process_start_time_seconds", "When the server started, since 1970.",
                        in_seconds(scrape->call->server->start - UNIX_EPOCH_TIMESTAMP));
    put_processor_time(out);
    put_memory(out);
    put_heap(out);
    put_entry_count(out, "/proc/self/task", "process_threads", "Threads.");
    put_entry_count(out, "/proc/self/fd", "process_open_fds", "Open files and sockets.");
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        exposition_put_lone(out, "process_max_fds", "The most that may be open.", (double)files.rlim_cur);
    }
}
