#include "connectors/read_view.h"

#include "base/map.h"

struct ReadView {
    Arena *arena;
    Map *pools;    /* by the key that Connectors has for each */
    Map *pins;     /* by the address of the pool */
    Map *versions; /* by location */
};

ReadView *read_view_create(Arena *owner) {
    Arena *arena = arena_create_child(owner);
    ReadView *view = NEW(arena, ReadView);
    *view = (ReadView){
        .arena = arena, .pools = map_create(arena), .pins = map_create(arena), .versions = map_create(arena)};
    return view;
}

Pool *read_view_find_pool(const ReadView *view, const Buffer *key) {
    return map_get(view->pools, key->data, key->length);
}

void read_view_keep_pool(ReadView *view, const Buffer *key, Pool *pool) {
    if (read_view_find_pool(view, key) == NULL) {
        map_put(view->pools, key->data, key->length, pool_hold(pool, view->arena));
    }
}

static void release_pin(void *pin) {
    pin_release(pin);
}

Pin *read_view_find_pin(ReadView *view, Pool *pool, IoThreads *threads) {
    uintptr_t address = (uintptr_t)pool;
    Pin *pin = map_get(view->pins, &address, sizeof address);
    if (pin == NULL) {
        pin = pin_create(pool, threads);
        arena_add_cleanup(view->arena, release_pin, pin);
        map_put(view->pins, &address, sizeof address, pin);
    }
    return pin;
}

bool read_view_check_files(ReadView *view, const char *location, uint64_t version, Error *error) {
    const uint64_t *first = map_get(view->versions, location, strlen(location));
    if (first == NULL) {
        map_put(view->versions, location, strlen(location),
                arena_copy(view->arena, &version, sizeof version));
    } else if (*first != version) {
        error_set(error, SQLSTATE_SERIALIZATION_FAILURE,
                  "could not serialize access due to concurrent update");
        error_set_detail(error, "The files of a table have changed since this transaction first read them.");
        error_set_hint(error, "The transaction might succeed if retried.");
        return false;
    }
    return true;
}
