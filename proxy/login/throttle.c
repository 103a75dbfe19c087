#include "proxy/login/throttle.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <string.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/random.h"
#include "catalog/access_token.h"

enum {
    /* Names that share a slot only slow each other, and the seed keeps anyone from choosing such names. */
    SLOT_COUNT = 16384,
    STEP_LIMIT = 15,
    FAILURES_PER_ADDRESS_STEP = 8, /* many users may share an address */
    /* A guesser need not wait for a refusal if a success comes at once. So from this many failures on,
     * successes wait too. A client that waits for its refusals never gets here. */
    SIEGE_FAILURES = 128,
    FAILURE_LIMIT = 160,
    NETWORK_BYTES = 8, /* of an IPv6 address; one machine can have all the rest */
};

typedef struct Slot {
    int64_t failures;
    int64_t counted_at; /* in milliseconds */
} Slot;

struct Throttle {
    uint64_t seed;
    pthread_mutex_t lock;
    Slot by_user[SLOT_COUNT];
    Slot by_address[SLOT_COUNT];
};

Throttle *throttle_create(Arena *owner) {
    Throttle *throttle = NEW(owner, Throttle);
    random_fill(&throttle->seed, sizeof throttle->seed);
    pthread_mutex_init(&throttle->lock, NULL);
    return throttle;
}

static size_t place_of(const Throttle *throttle, const void *key, size_t length) {
    return XXH3_64bits_withSeed(key, length, throttle->seed) % SLOT_COUNT;
}

static size_t place_of_host(const Throttle *throttle, const char *host) {
    struct in6_addr address;
    bool is_ipv6 = inet_pton(AF_INET6, host, &address) == 1 && !IN6_IS_ADDR_V4MAPPED(&address);
    return is_ipv6 ? place_of(throttle, &address, NETWORK_BYTES) : place_of(throttle, host, strlen(host));
}

/* A directory takes a name in any case. The name that all tokens share is nobody's, and one client's
 * failures under it must not slow the others. */
static size_t place_of_user(const Throttle *throttle, Attempt attempt) {
    if (strcmp(attempt.user, ACCESS_TOKEN_USER) == 0) {
        return place_of_host(throttle, attempt.host);
    }
    char folded[NAME_LIMIT_BYTES];
    size_t length = strnlen(attempt.user, sizeof folded);
    for (size_t at = 0; at < length; at++) {
        folded[at] = (char)tolower((unsigned char)attempt.user[at]);
    }
    return place_of(throttle, folded, length);
}

/* Forgives one failure for each `period` that has passed. */
static int64_t slot_count(Slot *slot, bool has_failed, int64_t period) {
    int64_t now = clock_nanoseconds() / NANOSECONDS_PER_MILLISECOND;
    int64_t forgiven = LESSER((now - slot->counted_at) / period, slot->failures);
    slot->failures -= forgiven;
    slot->counted_at = slot->failures == 0 ? now : slot->counted_at + forgiven * period;
    slot->failures += has_failed && slot->failures < FAILURE_LIMIT;
    return slot->failures;
}

int64_t throttle_count(Throttle *throttle, Attempt attempt, int64_t step) {
    if (step == 0) {
        return 0;
    }
    Slot *user_slot = &throttle->by_user[place_of_user(throttle, attempt)];
    Slot *address_slot = &throttle->by_address[place_of_host(throttle, attempt.host)];
    int64_t longest = STEP_LIMIT * step;
    pthread_mutex_lock(&throttle->lock);
    int64_t by_user = slot_count(user_slot, attempt.has_failed, longest);
    int64_t by_address = slot_count(address_slot, attempt.has_failed, longest);
    pthread_mutex_unlock(&throttle->lock);
    if (!attempt.has_failed && GREATER(by_user, by_address) < SIEGE_FAILURES) {
        return 0;
    }
    return LESSER(GREATER(by_user, by_address / FAILURES_PER_ADDRESS_STEP) * step, longest);
}
