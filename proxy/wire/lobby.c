#include "proxy/wire/lobby.h"

#include <pthread.h>

struct Lobby {
    pthread_mutex_t lock;
    TAILQ_HEAD(, LobbyPlace) places; /* the oldest first */
    size_t count;
};

Lobby *lobby_create(Arena *owner) {
    Lobby *lobby = NEW(owner, Lobby);
    pthread_mutex_init(&lobby->lock, NULL);
    TAILQ_INIT(&lobby->places);
    return lobby;
}

static void lobby_remove(Lobby *lobby, LobbyPlace *place) {
    TAILQ_REMOVE(&lobby->places, place, in_lobby);
    place->is_taken = false;
    lobby->count--;
}

void lobby_enter(Lobby *lobby, LobbyPlace *place, size_t capacity) {
    pthread_mutex_lock(&lobby->lock);
    while (lobby->count >= capacity) {
        LobbyPlace *oldest = TAILQ_FIRST(&lobby->places);
        lobby_remove(lobby, oldest);
        oldest->evict(oldest);
    }
    TAILQ_INSERT_TAIL(&lobby->places, place, in_lobby);
    place->is_taken = true;
    lobby->count++;
    pthread_mutex_unlock(&lobby->lock);
}

void lobby_leave(Lobby *lobby, LobbyPlace *place) {
    pthread_mutex_lock(&lobby->lock);
    if (place->is_taken) {
        lobby_remove(lobby, place);
    }
    pthread_mutex_unlock(&lobby->lock);
}
