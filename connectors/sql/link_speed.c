#include "connectors/sql/link_speed.h"

#include <pthread.h>

#include "base/clock.h"

/* Until scans show worse, a source that is not next door is taken to send a few gigabits a second. */
#define NEAR_ROUND_TRIP_NANOSECONDS (2 * NANOSECONDS_PER_MILLISECOND)
#define FAR_BYTE_NANOSECONDS 2

/* The time of a smaller result is that of a few round trips. */
#define LARGE_SCAN_BYTES MEBIBYTE

enum {
    SAMPLE_LIMIT = 4,
    FEWEST_SAMPLES = 2,
    /* A source may be this many times slower than the cost model has it, and the link not be blamed. */
    WORK_TOLERANCE = 5,
};

struct LinkSpeed {
    pthread_mutex_t mutex;
    int64_t round_trip;           /* 0 before the first */
    double samples[SAMPLE_LIMIT]; /* a ring */
    size_t sample_count;          /* ever */
};

static void destroy_link_speed(void *link_speed) {
    pthread_mutex_destroy(&((LinkSpeed *)link_speed)->mutex);
}

LinkSpeed *link_speed_create(Arena *owner) {
    LinkSpeed *link_speed = NEW(owner, LinkSpeed);
    pthread_mutex_init(&link_speed->mutex, NULL);
    arena_add_cleanup(owner, destroy_link_speed, link_speed);
    return link_speed;
}

void link_speed_note_round_trip(LinkSpeed *link_speed, int64_t nanoseconds) {
    pthread_mutex_lock(&link_speed->mutex);
    if (link_speed->round_trip == 0 || (nanoseconds > 0 && nanoseconds < link_speed->round_trip)) {
        link_speed->round_trip = nanoseconds;
    }
    pthread_mutex_unlock(&link_speed->mutex);
}

void link_speed_note_scan(LinkSpeed *link_speed, FetchProfile profile, double work_nanoseconds) {
    if (profile.bytes < LARGE_SCAN_BYTES) {
        return;
    }
    /* Before its first rows a source may have planned, sorted or waited for a lock. */
    double flowing = (double)(profile.waiting_nanoseconds - profile.starting_nanoseconds);
    bool is_slow = flowing > WORK_TOLERANCE * work_nanoseconds;
    pthread_mutex_lock(&link_speed->mutex);
    link_speed->samples[link_speed->sample_count++ % SAMPLE_LIMIT] =
        is_slow ? (flowing - work_nanoseconds) / (double)profile.bytes : 0;
    pthread_mutex_unlock(&link_speed->mutex);
}

RemoteSpeed link_speed_apply(LinkSpeed *link_speed, RemoteSpeed speed) {
    pthread_mutex_lock(&link_speed->mutex);
    double best = link_speed->sample_count < FEWEST_SAMPLES ? 0 : link_speed->samples[0];
    for (size_t index = 1; index < LESSER(link_speed->sample_count, SAMPLE_LIMIT); index++) {
        best = LESSER(best, link_speed->samples[index]);
    }
    speed.round_trip = link_speed->round_trip > 0 ? (double)link_speed->round_trip : speed.round_trip;
    pthread_mutex_unlock(&link_speed->mutex);
    speed.byte_transfer +=
        GREATER(best, speed.round_trip > NEAR_ROUND_TRIP_NANOSECONDS ? FAR_BYTE_NANOSECONDS : 0);
    return speed;
}
