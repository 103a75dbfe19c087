#include "connectors/sql/throughput.h"

#include <pthread.h>

/* The time of a smaller result is that of a few round trips. */
#define LARGE_SCAN_BYTES MEBIBYTE

enum {
    SAMPLE_LIMIT = 4,
    FEWEST_SAMPLES = 2,
    /* A source may be this many times slower than the cost model has it, and the link not be blamed. */
    WORK_TOLERANCE = 5,
};

struct Throughput {
    pthread_mutex_t mutex;
    double samples[SAMPLE_LIMIT]; /* a ring */
    size_t sample_count;          /* ever */
};

static void destroy_throughput(void *throughput) {
    pthread_mutex_destroy(&((Throughput *)throughput)->mutex);
}

Throughput *throughput_create(Arena *owner) {
    Throughput *throughput = NEW(owner, Throughput);
    pthread_mutex_init(&throughput->mutex, NULL);
    arena_add_cleanup(owner, destroy_throughput, throughput);
    return throughput;
}

void throughput_note_scan(Throughput *throughput, FetchProfile profile, double work_nanoseconds) {
    if (profile.bytes < LARGE_SCAN_BYTES) {
        return;
    }
    /* Before its first rows a source may have planned, sorted or waited for a lock. */
    double flowing = (double)(profile.waiting_nanoseconds - profile.starting_nanoseconds);
    bool is_slow = flowing > WORK_TOLERANCE * work_nanoseconds;
    pthread_mutex_lock(&throughput->mutex);
    throughput->samples[throughput->sample_count++ % SAMPLE_LIMIT] =
        is_slow ? (flowing - work_nanoseconds) / (double)profile.bytes : 0;
    pthread_mutex_unlock(&throughput->mutex);
}

double throughput_byte_transfer(Throughput *throughput) {
    pthread_mutex_lock(&throughput->mutex);
    double best = throughput->sample_count < FEWEST_SAMPLES ? 0 : throughput->samples[0];
    for (size_t index = 1; index < LESSER(throughput->sample_count, SAMPLE_LIMIT); index++) {
        best = LESSER(best, throughput->samples[index]);
    }
    pthread_mutex_unlock(&throughput->mutex);
    return best;
}
