/* connection.h: one client's socket, from accept to close. An event loop and the conversation, which
 * runs on planning threads, take turns with it:
 *
 *                    a whole message, or a reason to close
 *   accepted ──▶ LOOP ───────────────────────────────────▶ CONVERSATION ──────────▶ OVER ──▶ closed
 *                  ▲    connection_next has nothing more        │   connection_end     the last bytes
 *                  └────────────────────────────────────────────┘                      are written
 *
 * Only the side whose turn it is touches the input, so messages are read where they arrived. The loop
 * writes the outbox out and watches for a hang-up in every turn. It also answers by itself the packets
 * that come before a log-in: the requests for encryption, and CancelRequest. A conversation writes its
 * last reply itself if the socket has room, and quick turns are taken in the loop's lane, so a run of
 * small queries costs no hand-off between threads.
 *
 * A conversation may also lend the socket to a relay, which then has every turn until it gives one back. */
#pragma once

#include "proxy/login/authenticate.h"
#include "proxy/login/throttle.h"
#include "proxy/passthrough/passthrough.h"
#include "proxy/wire/lobby.h"
#include "proxy/wire/loop.h"
#include "proxy/wire/message.h"
#include "proxy/wire/outbox.h"
#include "proxy/wire/tls.h"

typedef struct Connection Connection;

/* The server's settings as they were when the client came. */
typedef struct LoginLimits {
    int32_t seconds;
    int32_t delay_milliseconds;
    int32_t lobby_capacity;
} LoginLimits;

/* Who is at the other end, and what it has reached. */
typedef struct Peer {
    Server *server;
    Tls *tls;
    Lobby *lobby;
    Authenticator *authenticator;
    Throttle *throttle;
    CharsetCache *charsets;
    Passthrough *passthrough;
    SessionPeer ends;
    LoginLimits limits;
    bool is_loopback;
    uint16_t sql_port; /* where PostgreSQL's clients come */
} Peer;

/* Takes over the socket, which must not block, and copies `peer`. Callable from any thread. */
void connection_open(Loop *loop, int socket, const Peer *peer);

/* Interrupts the session, and has the conversation end with `reason`, which must outlive that. Callable from
 * any thread while the session is open. */
void connection_terminate(Connection *connection, const Error *reason);

/* For the relay: ends its turn, and begins one of the conversation's with that job. */
void connection_take_back(Connection *connection, ThreadFunction *job, void *argument);

/* The rest is for the conversation, in its turn. */

typedef enum Next {
    NEXT_MESSAGE, /* it is valid until the next call */
    NEXT_NOTHING, /* the turn is over: touch nothing more */
    NEXT_CLOSING, /* tell the client the closing reason, and call connection_end */
} Next;

/* Writes out what is in the outbox if `flushes`, or if there is no message. */
Next connection_next(Connection *connection, bool flushes, Message *message);
/* Ends the turn. The relay gets the next, once the outbox has been written out. Touch nothing more. */
void connection_lend(Connection *connection, Relay *borrower);
/* NULL unless the connection has to close. */
const Error *connection_closing_reason(Connection *connection);
/* Tells the connection whom to interrupt and resume, and lifts the limits that hold before a log-in.
 * Take the session back with NULL before closing it. */
void connection_set_session(Connection *connection, Session *session);
/* Terminates it unless the next message has come in that time. */
void connection_limit_silence(Connection *connection, int64_t milliseconds, const Error *reason);
/* Before a log-in: gives no message until clock_nanoseconds reaches `until`, and then an empty one with no
 * type. That takes the place of the time limit. */
void connection_pause(Connection *connection, int64_t until);
/* Before a log-in. */
void connection_limit_messages(Connection *connection, uint32_t bytes);
/* See tls_hash_end_point. Empty in the clear. */
Digest connection_end_point(Connection *connection);
/* Closes it once the outbox has been written out. If the client `was_refused` a message, which it may
 * still be sending, that waits until it falls silent. Touch nothing more. */
void connection_end(Connection *connection, bool was_refused);
