#include "proxy/wire/connection.h"

#include "base/clock.h"
#include "proxy/session/registry.h"
#include "proxy/wire/conversation.h"
#include "proxy/wire/intake.h"
#include "proxy/wire/transport.h"

/* Where a startup packet has its protocol version, these ask for something else. */
enum {
    CANCEL_REQUEST_CODE = 1234 << 16 | 5678,
    TLS_REQUEST_CODE = 1234 << 16 | 5679,
    GSS_REQUEST_CODE = 1234 << 16 | 5680,
};

enum {
    LINGER_MILLISECONDS = 1000,  /* for a client to take the last bytes */
    LONGEST_LINGER_SECONDS = 60, /* for one to finish sending what has been refused */
    LOGIN_MESSAGE_LIMIT_BYTES = 10000,
    FIRST_READ_BYTES = 8 * KIBIBYTE, /* most requests are small, and freeing a large buffer is slow */
    LATER_READ_BYTES = 64 * KIBIBYTE,
    CONNECTION_PARTS_BYTES = 384,      /* of its arena, for the outbox, the hosts and their cleanups */
    WRITE_TURN_BYTES = 256 * KIBIBYTE, /* after that much, the loop's other clients come first */
};

/* Waking a planning thread costs more than answering a small request. So after a turn that took less than
 * this, the next is run in the loop's lane. */
enum {
    QUICK_NANOSECONDS = 200000
};

static const Error server_is_stopping = {.sqlstate = SQLSTATE_ADMIN_SHUTDOWN,
                                         .message = "terminating connection due to administrator command"};
static const Error lobby_is_full = {.sqlstate = SQLSTATE_TOO_MANY_CONNECTIONS,
                                    .message = "too many clients are waiting to log in"};
static const Error smuggled_plaintext = {.sqlstate = SQLSTATE_PROTOCOL_VIOLATION,
                                         .message = "received unencrypted data after SSL request"};

typedef enum Turn {
    TURN_LOOP,
    TURN_CONVERSATION,
    TURN_LENDING, /* once the outbox is empty */
    TURN_LENT,
    TURN_OVER,
} Turn;

typedef enum Pause {
    PAUSE_NONE,
    PAUSE_UNTIL_DEADLINE,
    PAUSE_ENDED, /* and the conversation has yet to hear of that */
} Pause;

struct Connection {
    Arena *arena;
    Loop *loop;
    Peer peer;
    Outbox *outbox;
    Conversation *conversation;
    LobbyPlace place;

    /* The loop's alone. */
    LoopMember member;
    uv_poll_t poll;
    uv_timer_t timer;
    int polled_events;
    bool has_refused_gss;

    pthread_mutex_t lock; /* over all that follows; never held while anything blocks */
    Turn turn;
    Pause pause;
    Relay *borrower;
    Transport transport;
    Buffer input;
    size_t consumed_bytes;
    Intake intake;
    bool has_started; /* the startup packet has been taken, so messages have a type */
    bool is_muted;    /* the loop could do nothing with input, so it does not poll for any */
    bool was_quick;   /* in its last turn */
    uint32_t message_limit_bytes;
    int64_t turn_start;
    Session *session;
    const Error *closing_reason;
    /* When the client will have taken too long, or 0. Without a reason it is then treated as gone. */
    int64_t deadline;
    const Error *deadline_reason;
    /* When the timer rings, or 0. A deadline that moves later leaves it be, and so costs the loop nothing. */
    int64_t timer_deadline;
    int64_t linger_end; /* until when input is read and thrown away after the farewell, or 0 */
};

/* Everything from here to the loop's callbacks runs under the lock. */

static void connection_set_deadline(Connection *connection, int64_t milliseconds, const Error *reason) {
    connection->deadline = clock_nanoseconds() + milliseconds * NANOSECONDS_PER_MILLISECOND;
    connection->deadline_reason = reason;
}

static bool connection_needs_timer(const Connection *connection) {
    return connection->deadline != 0 &&
           (connection->timer_deadline == 0 || connection->deadline < connection->timer_deadline);
}

static void connection_begin_closing(Connection *connection, const Error *reason) {
    if (connection->closing_reason == NULL) {
        connection->closing_reason = reason;
        if (connection->session != NULL) {
            session_interrupt(connection->session, reason);
        }
    }
}

static bool connection_has_output(Connection *connection) {
    size_t length = 0;
    return !connection->transport.is_broken && outbox_peek(connection->outbox, &length) != NULL;
}

static void connection_write(Connection *connection) {
    for (size_t total = 0; total < WRITE_TURN_BYTES && !connection->transport.is_broken;) {
        size_t length = 0;
        const char *bytes = outbox_peek(connection->outbox, &length);
        size_t written =
            bytes == NULL ? 0
                          : transport_write(&connection->transport, bytes, LESSER(length, WRITE_TURN_BYTES));
        if (written == 0) {
            break;
        }
        if (outbox_take(connection->outbox, written) && connection->session != NULL) {
            session_resume_rows(connection->session);
        }
        total += written;
    }
    if (connection->transport.is_broken) {
        connection_begin_closing(connection, &session_client_has_gone);
    }
}

/* Finds the next message, if all of it has arrived, and gives the bytes that it takes up. */
static size_t connection_frame(Connection *connection, Message *message) {
    size_t type_bytes = connection->has_started ? 1 : 0;
    size_t available = connection->input.length - connection->consumed_bytes;
    if (available < type_bytes + MESSAGE_LENGTH_BYTES) {
        return 0;
    }
    const char *start = connection->input.data + connection->consumed_bytes;
    size_t length = load_big32(start + type_bytes);
    if (length < MESSAGE_LENGTH_BYTES || length > connection->message_limit_bytes) {
        connection_begin_closing(connection, message_refusal(connection->session != NULL ? length : 0));
        return 0;
    }
    *message = (Message){.type = connection->has_started ? *start : (char)MESSAGE_UNTYPED,
                         .data = start + type_bytes + MESSAGE_LENGTH_BYTES,
                         .length = length - MESSAGE_LENGTH_BYTES,
                         .refusal = connection->consumed_bytes == 0 ? connection->intake.refusal : NULL};
    return available < type_bytes + length ? 0 : type_bytes + length;
}

static void connection_screen(Connection *connection) {
    if (connection->session != NULL) {
        intake_screen(&connection->intake, connection->peer.server->budget, &connection->input,
                      &connection->consumed_bytes);
    }
}

static void connection_drop_consumed(Connection *connection) {
    if (UNLIKELY(connection->intake.arena != NULL) && connection->consumed_bytes > 0) {
        intake_finish(&connection->intake, &connection->input, &connection->consumed_bytes);
    }
    buffer_consume(&connection->input, connection->consumed_bytes);
    connection->consumed_bytes = 0;
    if (connection->input.length == 0) {
        buffer_free(&connection->input);
    }
}

static void connection_say_farewell(Connection *connection, const Error *farewell) {
    connection->turn = TURN_OVER;
    connection->pause = PAUSE_NONE;
    connection_set_deadline(connection, LINGER_MILLISECONDS, NULL);
    if (farewell != NULL && !transport_is_shaking_hands(&connection->transport)) {
        Buffer reply = {0};
        message_report(&reply, "FATAL", farewell, NULL, NULL);
        message_end(&reply);
        outbox_add(connection->outbox, reply.data, reply.length);
        buffer_free(&reply);
    }
}

/* Nothing has been written before, so the socket has room for the one byte. */
static void connection_answer(Connection *connection, char answer) {
    connection->transport.is_broken |= transport_write(&connection->transport, &answer, 1) == 0;
}

static void connection_start_tls(Connection *connection) {
    /* Bytes that are already here came in the clear, and must not pass for encrypted ones. */
    if (connection->input.length > 0) {
        connection_begin_closing(connection, &smuggled_plaintext);
        return;
    }
    connection_answer(connection, 'S');
    transport_start_tls(&connection->transport, connection->peer.tls);
    connection->peer.ends.is_encrypted = true;
}

static void connection_relay_cancel(Connection *connection, Message *request) {
    SessionKey key;
    key.process_id = message_take_int32(request);
    key.secret = message_take_int32(request);
    Error ignored;
    if (message_finish(request, &ignored)) {
        registry_cancel(connection->peer.server->registry, key);
    }
    connection_say_farewell(connection, NULL);
}

/* Deals with the first packet, unless it is one for the conversation. A request that is repeated is one
 * of those, and is refused there as an unknown protocol. */
static bool connection_negotiate(Connection *connection) {
    Message packet;
    size_t length = connection->has_started ? 0 : connection_frame(connection, &packet);
    uint32_t code = length == 0 ? 0 : message_take_int32(&packet);
    if (code == CANCEL_REQUEST_CODE) {
        connection_relay_cancel(connection, &packet);
    } else if (code == TLS_REQUEST_CODE && !connection->peer.ends.is_encrypted) {
        buffer_consume(&connection->input, length);
        connection_start_tls(connection);
    } else if (code == GSS_REQUEST_CODE && !connection->peer.ends.is_encrypted &&
               !connection->has_refused_gss) {
        buffer_consume(&connection->input, length);
        connection->has_refused_gss = true;
        connection_answer(connection, 'N');
        return true;
    }
    return false;
}

static void connection_read(Connection *connection) {
    size_t wanted_bytes = connection->input.length > 0 ? LATER_READ_BYTES : FIRST_READ_BYTES;
    transport_read(&connection->transport, &connection->input, wanted_bytes);
    if (connection->session != NULL && connection->closing_reason == NULL) {
        session_forget_interrupt(connection->session);
    }
    while (connection_negotiate(connection)) {
    }
}

/* A client reads nothing until it has sent all of its message. Closing before that would reset the
 * connection, and it would report that in place of the farewell. */
static void connection_linger(Connection *connection) {
    connection->input.length = connection->consumed_bytes = 0;
    transport_read(&connection->transport, &connection->input, LATER_READ_BYTES);
    connection_set_deadline(connection, LINGER_MILLISECONDS, NULL);
    if (clock_nanoseconds() > connection->linger_end) {
        connection->linger_end = 0;
    }
}

/* A client that sends requests and reads no replies is made to wait. */
static bool connection_can_converse(Connection *connection, bool has_message) {
    return connection->pause == PAUSE_NONE ? has_message && !outbox_is_full(connection->outbox)
                                           : connection->pause == PAUSE_ENDED;
}

static bool connection_is_draining(const Connection *connection) {
    return registry_is_draining(connection->peer.server->registry);
}

static void connection_pass_turn(Connection *connection) {
    if (connection_is_draining(connection) && connection->conversation->is_at_rest &&
        !connection_has_output(connection)) {
        connection_begin_closing(connection, &server_is_stopping);
    }
    connection_screen(connection);
    Message message;
    bool has_message = connection_frame(connection, &message) > 0;
    bool is_closing = connection->closing_reason != NULL;
    if (is_closing && connection->session == NULL) {
        connection_say_farewell(connection, connection->closing_reason);
    } else if (is_closing || connection_can_converse(connection, has_message)) {
        connection->turn = TURN_CONVERSATION;
    } else {
        connection->is_muted = has_message;
    }
}

/* Input is polled for even in the conversation's turn, until some comes, which saves most queries the
 * system calls that change what is polled. */
static int connection_wanted_events(Connection *connection) {
    if (connection->turn == TURN_LENT || connection->transport.is_broken) {
        return 0;
    }
    bool reads = connection->turn == TURN_OVER ? connection->linger_end != 0 : !connection->is_muted;
    bool writes = connection_has_output(connection) || (reads && connection->transport.read_needs_room);
    return UV_DISCONNECT | (reads ? UV_READABLE : 0) | (writes ? UV_WRITABLE : 0);
}

/* A relay does not write to a connection that is closing, so what is left can wait. */
static void connection_lend_if_ready(Connection *connection) {
    if (connection->turn == TURN_LENDING &&
        (!connection_has_output(connection) || connection->closing_reason != NULL)) {
        connection->turn = TURN_LENT;
        relay_take_turn(connection->borrower, &connection->transport, &connection->input);
    }
}

static void connection_drain_borrower(Connection *connection) {
    if (connection->turn == TURN_LENT && connection_is_draining(connection)) {
        relay_drain(connection->borrower, &server_is_stopping);
    }
}

static void connection_handle_events(Connection *connection, int events) {
    if (loop_is_stopping(connection->loop)) {
        connection_begin_closing(connection, &server_is_stopping);
        connection->linger_end = 0;
    }
    if (connection->turn == TURN_LENT) {
        connection_drain_borrower(connection);
        return;
    }
    bool has_input =
        (events & UV_READABLE) || ((events & UV_WRITABLE) && connection->transport.read_needs_room);
    if (has_input && connection->turn == TURN_LOOP && !connection->is_muted) {
        connection_read(connection);
    } else if (has_input && connection->linger_end != 0) {
        connection_linger(connection);
    } else {
        connection->is_muted |= has_input;
        connection->transport.is_broken |= (events & UV_DISCONNECT) != 0;
    }
    connection_write(connection);
    connection_lend_if_ready(connection);
    connection_drain_borrower(connection);
}

/* The loop's callbacks. */

static void connection_free(uv_handle_t *timer) {
    Connection *connection = CONTAINER_OF(timer, Connection, timer);
    transport_close(&connection->transport);
    buffer_free(&connection->input);
    intake_reset(&connection->intake);
    pthread_mutex_destroy(&connection->lock);
    arena_destroy(connection->arena);
}

static void connection_close_timer(uv_handle_t *poll) {
    uv_close((uv_handle_t *)&CONTAINER_OF(poll, Connection, poll)->timer, connection_free);
}

static void connection_serve(Connection *connection, int events);

static void connection_on_socket(uv_poll_t *poll, int status, int events) {
    connection_serve(CONTAINER_OF(poll, Connection, poll), status < 0 ? UV_DISCONNECT : events);
}

static void connection_on_time(uv_timer_t *timer) {
    Connection *connection = CONTAINER_OF(timer, Connection, timer);
    pthread_mutex_lock(&connection->lock);
    const Error *reason = connection->deadline_reason;
    /* A client that has yet to take all of its last reply is not idle. */
    if (connection->deadline != 0 && reason != NULL && connection_has_output(connection)) {
        connection->deadline = GREATER(
            connection->deadline, clock_nanoseconds() + LINGER_MILLISECONDS * NANOSECONDS_PER_MILLISECOND);
    }
    bool is_late = connection->deadline != 0 && connection->deadline <= clock_nanoseconds();
    connection->timer_deadline = 0;
    if (is_late) {
        connection->deadline = 0;
    }
    if (is_late && connection->pause == PAUSE_UNTIL_DEADLINE) {
        connection->pause = PAUSE_ENDED;
        is_late = false;
    }
    if (is_late && reason != NULL) {
        connection_begin_closing(connection, reason);
    }
    pthread_mutex_unlock(&connection->lock);
    connection_serve(connection, is_late && reason == NULL ? UV_DISCONNECT : 0);
}

static void connection_start_timer(Connection *connection) {
    int64_t left = GREATER(connection->deadline - clock_nanoseconds(), 0);
    connection->timer_deadline = connection->deadline;
    uv_timer_start(&connection->timer, connection_on_time, (uint64_t)(left / NANOSECONDS_PER_MILLISECOND) + 1,
                   0);
}

static void connection_converse(void *argument) {
    Connection *connection = argument;
    connection->turn_start = clock_nanoseconds();
    conversation_run(connection->conversation);
}

static void connection_hand_over(Connection *connection) {
    if (connection->was_quick) {
        lane_submit(loop_lane(connection->loop), connection_converse, connection);
    } else {
        thread_pool_submit(connection->peer.server->planners, connection_converse, connection);
    }
}

static void connection_serve(Connection *connection, int events) {
    pthread_mutex_lock(&connection->lock);
    connection_handle_events(connection, events);
    bool had_turn = connection->turn == TURN_LOOP;
    if (had_turn) {
        connection_pass_turn(connection);
    }
    bool hands_over = had_turn && connection->turn == TURN_CONVERSATION;
    int wanted = connection_wanted_events(connection);
    bool is_over = connection->turn == TURN_OVER;
    if (connection_needs_timer(connection)) {
        connection_start_timer(connection);
    }
    pthread_mutex_unlock(&connection->lock);

    if (hands_over) {
        connection_hand_over(connection);
    }
    if (is_over && !(wanted & (UV_READABLE | UV_WRITABLE))) {
        lobby_leave(connection->peer.lobby, &connection->place);
        loop_remove(connection->loop, &connection->member);
        uv_timer_stop(&connection->timer);
        uv_close((uv_handle_t *)&connection->poll, connection_close_timer);
        return;
    }
    if (wanted != connection->polled_events) {
        connection->polled_events = wanted;
        uv_poll_start(&connection->poll, wanted, connection_on_socket);
    }
}

static void connection_on_post(LoopMember *member) {
    connection_serve(CONTAINER_OF(member, Connection, member), 0);
}

static void connection_on_eviction(LobbyPlace *place) {
    connection_terminate(CONTAINER_OF(place, Connection, place), &lobby_is_full);
}

static void connection_on_arrival(LoopMember *member) {
    Connection *connection = CONTAINER_OF(member, Connection, member);
    uv_loop_t *events = loop_events(connection->loop);
    uv_timer_init(events, &connection->timer);
    if (uv_poll_init(events, &connection->poll, connection->transport.socket) != 0) {
        loop_remove(connection->loop, member);
        uv_close((uv_handle_t *)&connection->timer, connection_free);
        return;
    }
    member->attend = connection_on_post;
    lobby_enter(connection->peer.lobby, &connection->place, (size_t)connection->peer.limits.lobby_capacity);
    connection_serve(connection, UV_READABLE);
}

/* Other threads. */

static void connection_post(void *context) {
    Connection *connection = context;
    loop_post(connection->loop, &connection->member);
}

void connection_open(Loop *loop, int socket, const Peer *peer) {
    Arena *arena = arena_create_small(sizeof(Connection) + sizeof(Conversation) + CONNECTION_PARTS_BYTES);
    Connection *connection = NEW(arena, Connection);
    connection->arena = arena;
    connection->loop = loop;
    connection->peer = *peer;
    connection->peer.ends.client.host = arena_copy_string(arena, peer->ends.client.host);
    connection->peer.ends.server.host = arena_copy_string(arena, peer->ends.server.host);
    connection->outbox =
        outbox_create(arena, peer->server->budget, (Waker){.wake = connection_post, .context = connection});
    connection->conversation = conversation_create(arena, connection, &connection->peer, connection->outbox);
    connection->member.attend = connection_on_arrival;
    connection->transport.socket = socket;
    connection->place.evict = connection_on_eviction;
    connection->message_limit_bytes = LOGIN_MESSAGE_LIMIT_BYTES;
    connection_set_deadline(
        connection, peer->limits.seconds * (NANOSECONDS_PER_SECOND / NANOSECONDS_PER_MILLISECOND), NULL);
    pthread_mutex_init(&connection->lock, NULL);
    loop_add(loop, &connection->member);
}

void connection_terminate(Connection *connection, const Error *reason) {
    pthread_mutex_lock(&connection->lock);
    connection_begin_closing(connection, reason);
    connection_post(connection);
    pthread_mutex_unlock(&connection->lock);
}

Next connection_next(Connection *connection, bool flushes, Message *message) {
    pthread_mutex_lock(&connection->lock);
    size_t length = connection_frame(connection, message);
    bool yields = !connection_can_converse(connection, length > 0);
    bool needs_loop = yields && (length > 0 || connection->is_muted || connection_is_draining(connection));
    bool was_quick = yields && clock_nanoseconds() - connection->turn_start < QUICK_NANOSECONDS;
    if (flushes || yields) {
        connection_write(connection);
        needs_loop |= connection_has_output(connection);
    }
    Next next = connection->closing_reason != NULL ? NEXT_CLOSING : yields ? NEXT_NOTHING : NEXT_MESSAGE;
    if (next == NEXT_MESSAGE && connection->pause == PAUSE_ENDED) {
        connection->pause = PAUSE_NONE;
        *message = (Message){.type = MESSAGE_UNTYPED};
    } else if (next == NEXT_MESSAGE) {
        connection->consumed_bytes += length;
        connection->has_started = true;
        connection->deadline = connection->session == NULL ? connection->deadline : 0;
    } else if (next == NEXT_NOTHING) {
        connection->was_quick = connection->session != NULL && was_quick;
        connection_drop_consumed(connection);
        connection->turn = TURN_LOOP;
    }
    if (needs_loop) {
        connection_post(connection);
    }
    pthread_mutex_unlock(&connection->lock);
    return next;
}

void connection_lend(Connection *connection, Relay *borrower) {
    pthread_mutex_lock(&connection->lock);
    connection_drop_consumed(connection);
    intake_reset(&connection->intake);
    connection->turn = TURN_LENDING;
    connection->borrower = borrower;
    connection->deadline = 0;
    connection_write(connection);
    connection_lend_if_ready(connection);
    connection_post(connection);
    pthread_mutex_unlock(&connection->lock);
}

void connection_take_back(Connection *connection, ThreadFunction *job, void *argument) {
    pthread_mutex_lock(&connection->lock);
    connection->turn = TURN_CONVERSATION;
    connection->is_muted = true;
    connection->turn_start = clock_nanoseconds();
    connection_post(connection);
    thread_pool_submit(connection->peer.server->planners, job, argument);
    pthread_mutex_unlock(&connection->lock);
}

const Error *connection_closing_reason(Connection *connection) {
    pthread_mutex_lock(&connection->lock);
    const Error *reason = connection->closing_reason;
    pthread_mutex_unlock(&connection->lock);
    return reason;
}

void connection_set_session(Connection *connection, Session *session) {
    lobby_leave(connection->peer.lobby, &connection->place);
    pthread_mutex_lock(&connection->lock);
    connection->session = session;
    connection->message_limit_bytes = MESSAGE_LIMIT_BYTES;
    connection->deadline = 0;
    pthread_mutex_unlock(&connection->lock);
}

void connection_limit_silence(Connection *connection, int64_t milliseconds, const Error *reason) {
    pthread_mutex_lock(&connection->lock);
    connection_set_deadline(connection, milliseconds, reason);
    if (connection_needs_timer(connection)) {
        connection_post(connection);
    }
    pthread_mutex_unlock(&connection->lock);
}

void connection_pause(Connection *connection, int64_t until) {
    pthread_mutex_lock(&connection->lock);
    connection->pause = PAUSE_UNTIL_DEADLINE;
    connection->deadline = until;
    connection_post(connection);
    pthread_mutex_unlock(&connection->lock);
}

void connection_limit_messages(Connection *connection, uint32_t bytes) {
    pthread_mutex_lock(&connection->lock);
    connection->message_limit_bytes = bytes;
    pthread_mutex_unlock(&connection->lock);
}

Digest connection_end_point(Connection *connection) {
    pthread_mutex_lock(&connection->lock);
    const SSL *channel = connection->transport.tls;
    Digest end_point = channel != NULL ? tls_hash_end_point(channel) : (Digest){0};
    pthread_mutex_unlock(&connection->lock);
    return end_point;
}

void connection_end(Connection *connection, bool was_refused) {
    pthread_mutex_lock(&connection->lock);
    connection_say_farewell(connection, NULL);
    connection->linger_end =
        was_refused ? clock_nanoseconds() + LONGEST_LINGER_SECONDS * NANOSECONDS_PER_SECOND : 0;
    connection_post(connection);
    pthread_mutex_unlock(&connection->lock);
}
