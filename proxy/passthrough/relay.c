/* A relay's life: its turns, its rights and its end. */
#include <stdlib.h>

#include "proxy/passthrough/state.h"

enum {
    KEPT_BYTES = 32 * KIBIBYTE,
    UNHEARD_LIMIT_BYTES = MEBIBYTE,
    RELAY_PARTS_BYTES = 256,
};

static const Error privilege_is_gone = {
    .sqlstate = SQLSTATE_INSUFFICIENT_PRIVILEGE,
    .message = "terminating connection because permission to pass through was withdrawn"};

void relay_terminate(Relay *relay, const Error *reason) {
    if (relay->farewell == NULL) {
        relay->farewell = arena_copy(relay->arena, reason, sizeof *reason);
        relay->host->terminate(relay->host, relay->farewell);
    }
    relay->must_depart = true;
}

void relay_keep_refusal(Relay *relay, const Error *error) {
    if (relay->refusal == NULL) {
        relay->refusal = memcpy(memory_resize(NULL, sizeof *error), error, sizeof *error);
        authorize_conceal_connection(relay->dock->routing.snapshot, relay->user, relay->refusal);
    }
}

/* Turns. */

static void swap_buffers(Buffer *left, Buffer *right) {
    Buffer former = *left;
    *left = *right;
    *right = former;
}

static void relay_count_received(Relay *relay) {
    figure_add(&relay->dock->figures->received_bytes, (int64_t)relay->port.received_bytes);
    relay->port.received_bytes = 0;
}

void relay_hand_back(Relay *relay, Visit *visit) {
    Port *port = &relay->port;
    queue_leave(relay->dock, relay);
    if (relay->backend != NULL && port_is_open(&relay->backend->port)) {
        port_close(&relay->backend->port);
    }
    port_close(port);
    relay->lent_transport->is_broken = port->transport.is_broken;
    buffer_consume(&port->input, port->consumed_bytes);
    port->consumed_bytes = 0;
    swap_buffers(&port->input, relay->lent_input);
    relay->host->take_back(relay->host, visit);
}

static void relay_begin_turn(Relay *relay) {
    swap_buffers(&relay->port.input, relay->lent_input);
    port_open(&relay->port, relay->dock->exchange, *relay->lent_transport);
    relay->rights_version = 0;
    Backend *backend = relay->backend;
    if (backend != NULL && !backend->is_lent) {
        backend_open_port(backend, relay->dock->exchange);
    }
    if (relay->planned.visit != NULL) {
        visit_end(relay);
        record_follow_session(relay);
    } else {
        /* Until now the session has answered for itself. */
        relay->planned.has_visited = relay->planned.has_unnamed_statement = !relay->owes_greeting;
        record_init(relay);
    }
}

/* Rights. */

static bool relay_has_state_at_source(const Relay *relay) {
    return relay->tenure.is_pinned || relay->status != TRANSACTION_STATUS_IDLE || relay->batch.is_open;
}

/* Its statements are to be planned from here on. A pinned backend waits for its return. */
static void relay_dismiss(Relay *relay) {
    relay->head.needs_backend = false;
    sql_assign(&relay->head.sql, NULL);
    sql_assign(&relay->names.unnamed, NULL);
    if ((relay->backend == NULL || tenure_let_go(relay)) && port_drain(&relay->port)) {
        intake_reset(&relay->intake);
        relay_hand_back(relay, NULL);
    }
}

bool relay_check_rights(Relay *relay) {
    if (relay->is_revoked && relay_has_state_at_source(relay)) {
        relay_terminate(relay, &privilege_is_gone);
        return false;
    }
    uint64_t version = metastore_version(relay->dock->server->metastore) + 1;
    if (relay->rights_version == version || relay->batch.is_open || relay->batch.pieces_left > 0) {
        return true;
    }
    TRY(tenure_await_quiet(relay));
    if (relay->status != TRANSACTION_STATUS_IDLE) {
        return true;
    }
    relay->is_revoked = false;
    if (session_passes_through(relay->session)) {
        relay->rights_version = version;
        relay->is_audited = settings_is_on(session_settings(relay->session), SETTING_AUDIT_STATEMENTS);
        return true;
    }
    if (relay->tenure.is_pinned && !dock_admits(relay->dock, relay->user)) {
        relay_terminate(relay, &privilege_is_gone);
    } else {
        relay_dismiss(relay);
    }
    return false;
}

/* A client that chains its transactions is never idle, and so is checked here. */
void relay_note_transaction_end(Relay *relay, bool has_committed) {
    relay->sighting.has_transaction = false;
    if (relay->planned.mirrors_block) {
        relay->planned.mirrors_block = false;
        relay->planned.news.has_committed = has_committed;
        relay->planned.news.has_rolled_back = !has_committed;
    }
    if (relay->rights_version != metastore_version(relay->dock->server->metastore) + 1) {
        relay->is_revoked = !dock_admits(relay->dock, relay->user);
    }
}

void relay_review(Relay *relay) {
    bool is_idle = relay->status == TRANSACTION_STATUS_IDLE && relay_is_quiet(relay) && !relay->batch.is_open;
    bool is_here = port_is_open(&relay->port);
    if (is_here && relay->tenure.is_pinned && is_idle && !dock_admits(relay->dock, relay->user)) {
        relay_terminate(relay, &privilege_is_gone);
    } else if (is_here && (relay->wait_start != 0 || relay->congestion_start != 0)) {
        port_wake(&relay->port);
    }
}

/* Going on. */

/* PostgreSQL runs what it was sent before a Terminate, whether or not anyone waits for the answers,
 * until it notices that they cannot be delivered. The same bytes in an unfinished message do not count. */
static bool relay_has_heard_goodbye(const Relay *relay) {
    static const char terminate[] = {'X', 0, 0, 0, 4};
    const Port *port = &relay->port;
    Frame first;
    return relay->unheard_bytes < UNHEARD_LIMIT_BYTES && port_peek(port, &first) &&
           memcmp(port->input.data + port->input.length - sizeof terminate, terminate, sizeof terminate) == 0;
}

static void relay_check_socket(Relay *relay) {
    if (UNLIKELY(relay->port.transport.is_broken) && !relay_has_heard_goodbye(relay)) {
        relay_terminate(relay, &session_client_has_gone);
    }
}

static bool relay_is_at_rest(const Relay *relay) {
    return relay->status == TRANSACTION_STATUS_IDLE && relay_is_quiet(relay) && !relay->batch.is_open &&
           relay->batch.pieces_left == 0 && relay->head.sql == NULL && !relay->head.needs_backend;
}

static bool relay_step(Relay *relay) {
    relay_check_socket(relay);
    TRY(!relay->must_depart);
    if (UNLIKELY(relay->is_cancelling)) {
        relay->is_cancelling =
            relay->backend != NULL && rental_cancelling(relay->backend->rental) == CANCELLING_UNDER_WAY;
        TRY(!relay->is_cancelling);
    }
    TRY(!relay->owes_greeting || parameters_greet(relay));
    TRY(!relay_is_quiet(relay) || endings_conclude(relay));
    if (UNLIKELY(relay->drain_reason != NULL) && relay_is_at_rest(relay)) {
        if (port_drain(&relay->port)) {
            relay_terminate(relay, relay->drain_reason);
        }
        return false;
    }
    return !relay->port.is_stalled && requests_take(relay);
}

void relay_advance(Relay *relay) {
    Port *port = &relay->port;
    while (relay_step(relay)) {
    }
    if (!port_is_open(port)) {
        return;
    }
    relay_check_socket(relay); /* the last step may have passed on rows of a COPY */
    Backend *backend = relay->backend;
    if (relay->must_depart) {
        /* A farewell cannot go into the middle of a row. */
        port->transport.is_broken |= backend != NULL && backend->passing_bytes > 0;
        relay_hand_back(relay, NULL);
        return;
    }
    port_listen(port, requests_want_input(relay));
    if (backend != NULL && port_is_open(&backend->port)) {
        port_listen(&backend->port, !port->is_stalled);
    }
}

static void relay_attend(Port *port) {
    Relay *relay = CONTAINER_OF(port, Relay, port);
    relay_count_received(relay);
    relay_advance(relay);
}

/* A cancel that finds the client asking for nothing is not meant for its next request. */
static void relay_cancel(Relay *relay) {
    Backend *backend = relay->backend;
    if (relay->owes_greeting) {
        return;
    }
    if (relay->wait_start != 0 || relay->congestion_start != 0) {
        queue_leave(relay->dock, relay);
        relay_keep_refusal(relay, &session_canceled_by_user);
    } else if (!relay_is_quiet(relay) &&
               (backend_owes_client(backend) || port_unread_bytes(&relay->port) > 0)) {
        relay->is_cancelling = backend->was_cancelled = true;
        tenancy_cancel(relay->dock->tenancy, backend->rental);
    }
}

/* Opening and closing. */

static void relay_destroy(Relay *relay) {
    if (relay->backend != NULL) {
        record_unanswered(relay, &session_client_has_gone);
    }
    tenure_end(relay);
    loop_remove(relay->dock->loop, &relay->member);
    dock_leave(relay->dock, relay);
    port_free(&relay->port);
    intake_reset(&relay->intake);
    Variables *const sets[] = {&relay->outfit.settings,   &relay->outfit.startup, &relay->outfit.changed,
                               &relay->outfit.to_restore, &relay->outfit.told,    &relay->outfit.settled,
                               &relay->planned.profile};
    for (size_t index = 0; index < COUNT_OF(sets); index++) {
        variables_free(sets[index]);
    }
    sql_names_clear(&relay->names.statements);
    sql_names_clear(&relay->names.portals);
    sql_release(relay->head.sql);
    sql_release(relay->names.unnamed);
    sql_release(relay->names.unnamed_portal);
    free(relay->refusal);
    arena_destroy(relay->planned.visit_arena);
    pthread_mutex_destroy(&relay->lock);
    arena_destroy(relay->arena);
}

static void relay_on_post(LoopMember *member) {
    Relay *relay = CONTAINER_OF(member, Relay, member);
    if (relay->number == 0) {
        dock_enter(relay->dock, relay);
    }
    pthread_mutex_lock(&relay->lock);
    Signal signals = relay->signals;
    relay->signals = 0;
    pthread_mutex_unlock(&relay->lock);
    if (signals & SIGNAL_CLOSE) {
        relay_destroy(relay);
        return;
    }
    if (signals & SIGNAL_TURN) {
        relay_begin_turn(relay);
    }
    if (signals == 0 || !port_is_open(&relay->port)) {
        return;
    }
    relay->must_depart |= relay->host->is_closing(relay->host);
    if ((signals & ~SIGNAL_DRAIN) == SIGNAL_INTERRUPT && !relay->must_depart) {
        relay_cancel(relay);
    }
    relay_advance(relay);
}

/* It posts under the lock, or the loop might see the last signal first and free the relay. */
static void relay_signal(Relay *relay, Signal signal) {
    pthread_mutex_lock(&relay->lock);
    relay->signals |= signal;
    loop_post(relay->dock->loop, &relay->member);
    pthread_mutex_unlock(&relay->lock);
}

Relay *relay_create(Passthrough *passthrough, Session *session, RelayHost *host, bool greets, Error *error) {
    Dock *dock = dock_join(passthrough, session_home_catalog(session), error);
    TRY(dock);
    Arena *arena = arena_create_small(sizeof(Relay) + RELAY_PARTS_BYTES);
    Relay *relay = NEW(arena, Relay);
    *relay = (Relay){.port = {.attend = relay_attend, .kept_bytes = KEPT_BYTES},
                     .dock = dock,
                     .status = TRANSACTION_STATUS_IDLE,
                     .owes_greeting = greets,
                     .arena = arena,
                     .session = session,
                     .host = host,
                     .member.attend = relay_on_post,
                     .lock = PTHREAD_MUTEX_INITIALIZER};
    outfit_init(relay);
    loop_add(dock->loop, &relay->member);
    return relay;
}

void relay_take_turn(Relay *relay, Transport *transport, Buffer *input) {
    relay->lent_transport = transport;
    relay->lent_input = input;
    relay_signal(relay, SIGNAL_TURN);
}

void relay_interrupt(Relay *relay) {
    relay_signal(relay, SIGNAL_INTERRUPT);
}

void relay_drain(Relay *relay, const Error *reason) {
    relay->drain_reason = reason;
    relay_signal(relay, SIGNAL_DRAIN);
}

void relay_close(Relay *relay) {
    relay_signal(relay, SIGNAL_CLOSE);
}
