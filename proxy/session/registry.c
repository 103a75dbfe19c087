#include "proxy/session/registry.h"

#include "base/map.h"
#include "base/random.h"

struct Registry {
    pthread_mutex_t lock;
    Map *entries;
    uint32_t last_process_id;
};

typedef struct Entry {
    Registry *registry;
    Session *session;
    SessionKey key;
} Entry;

Registry *registry_create(Arena *owner) {
    Registry *registry = NEW(owner, Registry);
    pthread_mutex_init(&registry->lock, NULL);
    registry->entries = map_create(owner);
    return registry;
}

static Entry *registry_find(const Registry *registry, uint32_t process_id) {
    return map_get(registry->entries, &process_id, sizeof process_id);
}

static void registry_remove(void *resource) {
    Entry *entry = resource;
    pthread_mutex_lock(&entry->registry->lock);
    map_remove(entry->registry->entries, &entry->key.process_id, sizeof entry->key.process_id);
    pthread_mutex_unlock(&entry->registry->lock);
}

SessionKey registry_add(Registry *registry, Session *session, Arena *holder) {
    SessionKey key;
    random_fill(&key.secret, sizeof key.secret);
    Entry *entry = NEW(holder, Entry);
    pthread_mutex_lock(&registry->lock);
    do {
        registry->last_process_id = registry->last_process_id % INT32_MAX + 1;
    } while (registry_find(registry, registry->last_process_id) != NULL);
    key.process_id = registry->last_process_id;
    *entry = (Entry){.registry = registry, .session = session, .key = key};
    map_put(registry->entries, &key.process_id, sizeof key.process_id, entry);
    pthread_mutex_unlock(&registry->lock);
    arena_add_cleanup(holder, registry_remove, entry);
    return key;
}

void registry_cancel(Registry *registry, SessionKey key) {
    pthread_mutex_lock(&registry->lock);
    const Entry *entry = registry_find(registry, key.process_id);
    if (entry != NULL && entry->key.secret == key.secret) {
        session_interrupt(entry->session, &session_canceled_by_user);
    }
    pthread_mutex_unlock(&registry->lock);
}
