/* The client's frames, one at a time. */
#include "proxy/passthrough/state.h"
#include "proxy/wire/message.h"

enum {
    /* PostgreSQL's own for the messages that hold no data, and the planned path's for the rest. */
    SMALL_MESSAGE_LIMIT_BYTES = 10000,
    LARGE_MESSAGE_LIMIT_BYTES = MESSAGE_LIMIT_BYTES,
    READ_AHEAD_BYTES = 256 * KIBIBYTE, /* of frames that cannot be handled yet */
    /* A pipeline that never pauses is made to after so many requests, if its backend is wanted. */
    REQUESTS_PER_TURN = 32,
    /* The backend's socket would take hundreds of thousands of short messages, and each is remembered. */
    AWAITED_LIMIT = 4096,
};

static const Error malformed = {.sqlstate = SQLSTATE_PROTOCOL_VIOLATION, .message = "invalid message format"};

/* Each is true once the frame has been dealt with. */
typedef bool FrameHandler(Relay *relay, Frame frame);

/* Sending to the backend. */

static void note_batch_end(Relay *relay) {
    relay->awaits_quiet |= relay->batch.names_in_doubt || relay->batch.pieces_left > 0 ||
                           relay->has_own_block || (relay->backend != NULL && relay->backend->is_dressing) ||
                           relay->planned.has_batch;
    /* A pooler may give the session to another at ReadyForQuery, whatever else it has been sent. */
    relay->awaits_quiet |= relay->backend != NULL && relay->backend->rental->is_behind_pooler;
    relay->batch.is_open = relay->batch.has_bound = relay->batch.names_in_doubt =
        relay->names.is_unnamed_in_batch = false;
}

static bool send_query(Relay *relay, const Request *request) {
    Backend *backend = relay->backend;
    /* An error in what came before without a Sync would make the source skip the Query. */
    TRY(!relay->batch.is_open || tenure_await_quiet(relay));
    if (!relay->head.has_provided_names && named_differ(relay, request->sql)) {
        TRY(tenure_come_to_rest(relay));
        named_provide(relay, request->sql, 'Q');
        backend_sync(backend, &purpose_errand);
        relay->head.has_provided_names = relay->awaits_quiet = true;
        return false;
    }
    tenure_guard_sequences(relay, request->sql);
    tenure_note_run(relay, request->sql);
    backend_forward(backend, request->frame, &purpose_run, request->sql);
    statements_assign(relay, "", NULL);
    sql_assign(&backend->unnamed, NULL);
    portals_note_sent(relay, "");
    return true;
}

static bool send_execute(Relay *relay, const Request *request) {
    tenure_note_run(relay, request->sql);
    backend_forward(relay->backend, request->frame, &purpose_run, request->sql);
    portals_note_sent(relay, request->portal);
    return true;
}

static bool send_request(Relay *relay, const Request *request) {
    bool runs_text = request->frame.type == 'Q' || request->frame.type == 'E';
    TRY(!runs_text || !relay->backend->rental->is_behind_pooler ||
        outfit_outlast_pooler(relay, request->sql));
    switch (request->frame.type) {
    case 'Q':
        return send_query(relay, request);
    case 'P':
        return statements_send_parse(relay, request);
    case 'E':
        return send_execute(relay, request);
    case 'F':
        relay->planned.is_profile_fresh = false;
        backend_forward(relay->backend, request->frame, &purpose_run, NULL);
        return true;
    case 'C':
        statements_send_close(relay, request);
        return true;
    default:
        if (request->statement != NULL) {
            return statements_send_use(relay, request);
        }
        backend_forward(relay->backend, request->frame, &purpose_client, NULL);
        return true;
    }
}

/* What needs no backend. */

/* A client may well wait for a Parse while it holds, on other connections, the very backends that would have
 * to come free. So when none is to be had, a Parse that asks nothing more is left for the first use to check.
 */
static bool may_defer_parse(Relay *relay, const Request *request) {
    static const char sync[] = {'S', 0, 0, 0, 4};
    const char *next = request->frame.body + request->frame.length;
    const char *end = port_unread(&relay->port) + port_unread_bytes(&relay->port);
    return request->frame.type == 'P' && relay->wait_start == 0 && end - next >= (ptrdiff_t)sizeof sync &&
           memcmp(next, sync, sizeof sync) == 0 && !queue_has_room(relay->dock);
}

static bool answer_without_backend(Relay *relay, const Request *request) {
    if (request->frame.type == 'C') {
        if (request->statement != NULL) {
            statements_assign(relay, request->statement, NULL);
        }
        port_put_frame(&relay->port, '3', NULL, 0);
        return true;
    }
    TRY(!request->is_duplicate && may_defer_parse(relay, request));
    statements_assign(relay, request->statement, request->sql);
    port_put_frame(&relay->port, '1', NULL, 0);
    return true;
}

/* The handlers. */

static bool pass_request(Relay *relay, const Request *request) {
    char type = request->frame.type;
    if (UNLIKELY(relay->has_lost_begin) && sql_effect(request->sql) == EFFECT_BEGIN) {
        endings_hear_ready(relay, TRANSACTION_STATUS_IDLE, false);
    }
    TRY(relay->backend == NULL || !relay->backend->is_lent || visit_recall_link(relay, request));
    if (relay->backend != NULL || !answer_without_backend(relay, request)) {
        if (UNLIKELY(relay_is_stranded(relay))) {
            return loss_answer_alone(relay, request);
        }
        TRY(tenure_hold(relay) && send_request(relay, request));
        relay->tenure.request_count += !relay->batch.is_open;
    }
    if (type_ends_with_ready(type)) {
        note_batch_end(relay);
    } else {
        relay->batch.is_open = true;
        relay->batch.has_bound |= type == 'B' || type == 'E';
    }
    return true;
}

static bool may_begin_request(Relay *relay) {
    TRY(relay_check_rights(relay));
    bool has_had_turn =
        !relay->batch.is_open && relay->tenure.request_count % REQUESTS_PER_TURN == REQUESTS_PER_TURN - 1;
    return !has_had_turn || relay_is_quiet(relay) || !queue_wants(relay->dock, relay->backend);
}

static bool take_request(Relay *relay, Frame frame) {
    TRY((!relay->awaits_quiet || tenure_await_quiet(relay)) && may_begin_request(relay));
    Request request = {.frame = frame};
    Error error;
    if (!routing_read(relay, &request, &error)) {
        return endings_refuse(relay, frame.type, &error);
    }
    TRY(!request.is_in_doubt || tenure_await_quiet(relay));
    if (frame.type == 'Q' && relay->batch.pieces_left == 0 && routing_must_split(relay, request.sql)) {
        if (tenure_come_to_rest(relay)) {
            script_split(relay, &request);
        }
        return false;
    }
    bool runs = frame.type == 'Q' || frame.type == 'E' || frame.type == 'F';
    TRY(!runs || request.is_planned || record_await_room(relay, request.sql));
    /* A client that rolls back need not hear what it has lost. */
    bool is_spared =
        frame.type == 'C' || (relay_is_stranded(relay) && sql_effect(request.sql) == EFFECT_ROLLBACK);
    if (UNLIKELY(relay->refusal != NULL) && !is_spared) {
        return endings_deliver_refusal(relay, &request);
    }
    TRY(relay->batch.pieces_left == 0 || script_prepare_piece(relay, &request));
    return request.is_planned ? visit_with_message(relay, &request) : pass_request(relay, &request);
}

static bool take_sync(Relay *relay, Frame frame) {
    TRY(relay->batch.is_open || !relay->awaits_quiet || tenure_await_quiet(relay));
    if (frame.length > 0) {
        if (relay->batch.skips_to_sync) {
            endings_tell_error(relay, &malformed);
        } else {
            TRY(endings_refuse(relay, 'H', &malformed));
        }
    }
    relay->batch.skips_to_sync = false;
    endings_sync(relay);
    note_batch_end(relay);
    return true;
}

static bool take_flush(Relay *relay, Frame frame) {
    if (frame.length > 0) {
        return endings_refuse(relay, frame.type, &malformed);
    }
    if (relay->planned.has_batch) {
        session_flush(relay->session);
    }
    tenure_await_quiet(relay);
    return true;
}

/* The protocol lets a client go on sending for a COPY that has already failed. */
static bool take_stray_copy(Relay *relay, Frame frame) {
    return true;
}

static bool take_terminate(Relay *relay, Frame frame) {
    static const Error goodbye = {.sqlstate = SQLSTATE_CONNECTION_FAILURE, .message = "the client has left"};
    TRY(tenure_await_quiet(relay) && port_drain(&relay->port));
    relay->port.transport.is_broken = true;
    relay_terminate(relay, &goodbye);
    return false;
}

static void end_copy(Relay *relay) {
    relay->is_copying_in = false;
    relay->backend->may_withhold = relay->backend->is_unsynced;
    port_end_streak(&relay->port);
}

/* The source may have failed the COPY FROM already, and would then answer a message that nobody awaits. So it
 * is sent only those that it never answers. Drivers send a Sync or a Flush before they know of the COPY, and
 * PostgreSQL ignores those; any other message ends the session, as it does there. */
static bool take_during_copy(Relay *relay, Frame frame) {
    Backend *backend = relay->backend;
    TRY(!backend->port.is_stalled);
    if (relay->intake.refusal != NULL) {
        /* The rest of the rows must not be taken for all of them. */
        const char *reason = relay->intake.refusal->message;
        port_put_frame(&backend->port, 'f', reason, strlen(reason) + 1);
        end_copy(relay);
    } else if (frame.type == 'c' || frame.type == 'f') {
        port_forward(&backend->port, frame);
        end_copy(relay);
    } else if (frame.type != 'S' && frame.type != 'H') {
        Error error;
        error_set(&error, SQLSTATE_PROTOCOL_VIOLATION,
                  "unexpected message type 0x%02X during COPY from stdin", (uint8_t)frame.type);
        relay_terminate(relay, &error);
    }
    return true;
}

typedef struct FrameKind {
    FrameHandler *handle;
    size_t limit_bytes;
} FrameKind;

static const FrameKind frame_kinds[UINT8_MAX + 1] = {
    ['Q'] = {take_request, LARGE_MESSAGE_LIMIT_BYTES},
    ['F'] = {take_request, LARGE_MESSAGE_LIMIT_BYTES},
    ['P'] = {take_request, LARGE_MESSAGE_LIMIT_BYTES},
    ['B'] = {take_request, LARGE_MESSAGE_LIMIT_BYTES},
    ['D'] = {take_request, SMALL_MESSAGE_LIMIT_BYTES},
    ['E'] = {take_request, SMALL_MESSAGE_LIMIT_BYTES},
    ['C'] = {take_request, SMALL_MESSAGE_LIMIT_BYTES},
    ['S'] = {take_sync, SMALL_MESSAGE_LIMIT_BYTES},
    ['H'] = {take_flush, SMALL_MESSAGE_LIMIT_BYTES},
    ['X'] = {take_terminate, SMALL_MESSAGE_LIMIT_BYTES},
    ['d'] = {take_stray_copy, LARGE_MESSAGE_LIMIT_BYTES},
    ['c'] = {take_stray_copy, SMALL_MESSAGE_LIMIT_BYTES},
    ['f'] = {take_stray_copy, SMALL_MESSAGE_LIMIT_BYTES},
};

static bool is_within_limit(Frame frame) {
    return frame.length + sizeof(uint32_t) <= frame_kinds[(uint8_t)frame.type].limit_bytes;
}

static bool reject_frame(Relay *relay, Frame frame) {
    TRY(relay->is_copying_in || tenure_await_quiet(relay));
    Error error;
    if (frame_kinds[(uint8_t)frame.type].handle == NULL) {
        error_set(&error, SQLSTATE_PROTOCOL_VIOLATION, "invalid frontend message type %d",
                  (uint8_t)frame.type);
    } else {
        error = *message_refusal(frame.length + sizeof(uint32_t));
    }
    relay_terminate(relay, &error);
    return false;
}

static bool handle_frame(Relay *relay, Frame frame) {
    if (UNLIKELY(relay->awaits_copy)) {
        return relay->is_copying_in ? take_during_copy(relay, frame) : tenure_await_quiet(relay);
    }
    if (UNLIKELY(relay->batch.skips_to_sync) && frame.type != 'S' && frame.type != 'X') {
        return true;
    }
    if (UNLIKELY(relay->intake.refusal != NULL) && frame.type != 'd') {
        return endings_refuse(relay, frame.type, relay->intake.refusal);
    }
    Backend *backend = relay->backend;
    if (UNLIKELY(backend != NULL && backend->awaited_end - backend->first_awaited >= AWAITED_LIMIT)) {
        return tenure_await_quiet(relay);
    }
    return frame_kinds[(uint8_t)frame.type].handle(relay, frame);
}

void requests_finish_frame(Relay *relay) {
    sql_assign(&relay->head.sql, NULL);
    relay->batch.pieces_left -= relay->batch.pieces_left > 0;
    relay->head.needs_backend = relay->head.has_checked_shape = relay->head.has_provided_names = false;
    relay->sighting.has_request = false;
    if (UNLIKELY(relay->intake.refusal != NULL)) {
        intake_reset(&relay->intake);
    }
}

bool requests_want_input(const Relay *relay) {
    Frame first;
    return port_unread_bytes(&relay->port) < READ_AHEAD_BYTES ||
           (!port_peek(&relay->port, &first) && intake_has_room(&relay->intake, first.length));
}

bool requests_take(Relay *relay) {
    Port *port = &relay->port;
    if (UNLIKELY(relay->is_copying_in) && !relay->backend->port.is_stalled && relay->intake.refusal == NULL) {
        port_pass_run(port, &relay->backend->port, 'd');
    }
    intake_screen(&relay->intake, relay->dock->server->budget, &port->input, &port->consumed_bytes);
    TRY(port_unread_bytes(port) >= FRAME_HEADER_BYTES);
    Frame frame;
    bool is_whole = port_peek(port, &frame);
    if (!is_within_limit(frame)) {
        return reject_frame(relay, frame);
    }
    TRY(is_whole && handle_frame(relay, frame));
    port_consume(port, frame);
    requests_finish_frame(relay);
    return true;
}
