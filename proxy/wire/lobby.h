/* lobby.h: the connections that have yet to log in. When it is full, the one that has been there longest is
 * sent away. Turning newcomers away would let anyone close the server to all with silent sockets.
 * Thread-safe. */
#pragma once

#include <sys/queue.h>

#include "base/arena.h"

typedef struct Lobby Lobby;

/* Storage for one connection's place, owned by that. */
typedef struct LobbyPlace LobbyPlace;
struct LobbyPlace {
    /* Runs under the lobby's lock, so never enter or leave while holding a lock that this takes. */
    void (*evict)(LobbyPlace *place);
    bool is_taken;
    TAILQ_ENTRY(LobbyPlace) in_lobby;
};

Lobby *lobby_create(Arena *owner);
void lobby_enter(Lobby *lobby, LobbyPlace *place, size_t capacity);
/* Afterwards it is not being evicted and will not be. Harmless if it has been, or has left. */
void lobby_leave(Lobby *lobby, LobbyPlace *place);
