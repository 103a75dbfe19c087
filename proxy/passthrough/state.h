/* state.h: the inside of a relay, for the files of this folder only.
 *
 * A relay never waits. relay_advance handles the client's frames in order until one cannot go on yet; that
 * stays in the input, and is handled again from the start after whatever happens next. So a function that
 * gives false here has set going whatever is needed, and has done nothing that could not be done twice. */
#pragma once

#include "proxy/audit/audit.h"
#include "proxy/passthrough/dock.h"
#include "proxy/wire/intake.h"

/* What other threads have to tell a relay, as bits. */
typedef enum Signal {
    SIGNAL_TURN = 1 << 0,
    SIGNAL_INTERRUPT = 1 << 1,
    SIGNAL_CLOSE = 1 << 2,
    SIGNAL_DRAIN = 8,
} Signal;

/* A request as a whole: a Query, or the messages up to a Sync. */
typedef struct RequestBatch {
    size_t pieces_left;  /* of a script, at the front of the input */
    bool is_open;        /* it has had a message, and not yet its Sync */
    bool has_bound;      /* so it has done more than prepare statements */
    bool names_in_doubt; /* it prepares or closes a named statement, and may yet fail to */
    bool has_failed;
    bool skips_to_sync;
    bool owes_ready;
} RequestBatch;

/* What has been done for the first frame of the input, and is not to be done again. */
typedef struct Head {
    Sql *sql;               /* once it has been routed */
    bool needs_backend;     /* it has asked for one */
    bool has_checked_shape; /* of the statement that it uses */
    bool has_provided_names;
} Head;

/* The hold on a backend: see tenure.c. */
typedef struct Tenure {
    uint32_t request_count;
    Ties ties;
    bool is_dressed;
    bool has_run; /* a statement */
    bool must_check_ties;
    bool is_pinned; /* as the figures count it */
} Tenure;

/* The client's settings: see outfit.c and parameters.c. */
typedef struct Outfit {
    Variables settings;
    uint64_t parsing_digest; /* of those that bear on what a text means */
    Variables startup;
    Variables changed;    /* names that the backend may have other values for */
    Variables to_restore; /* startup settings that it has reset to values of its own */
    Effect resetter;      /* of the statement that did so */
    bool has_committed_changes;
    bool has_undone;       /* something may have been rolled back since they were last read */
    bool has_own_settings; /* the backend's may not be as `settings` says */
    bool has_met_source;
    bool has_backslash_strings;
    Variables told;    /* the parameters as the client knows them */
    Variables settled; /* and as they were outside a transaction */
} Outfit;

/* The client's verbatim statements and portals: see statements.c and portals.c. */
typedef struct ClientNames {
    SqlNames statements;
    Sql *unnamed;
    uint32_t unnamed_parse_count; /* of those awaited */
    bool is_unnamed_in_batch;     /* the latest was sent since the last Sync */
    SqlNames portals;
    Sql *unnamed_portal;
} ClientNames;

/* How things stand with the session, on the planned path: see visit.c. */
typedef struct PlannedSide {
    bool has_visited;
    bool has_batch; /* it has had a message of the open one */
    bool has_unnamed_statement;
    bool has_unnamed_portal;
    bool mirrors_block;
    bool ends_block_early; /* just before the source is told to */
    bool is_profile_fresh;
    Variables profile; /* the backend's values of the settings that it mirrors */
    Mirror news;       /* only what it has yet to hear of */
    Visit *visit;      /* NULL unless one is under way */
    Arena *visit_arena;
    char visit_type; /* of its message, if it takes one */
} PlannedSide;

/* What pg_stat_activity was last told: see sighting.c. */
typedef struct LastSighting {
    const Sql *sql; /* only ever compared */
    bool was_active;
    bool was_waiting;
    bool has_transaction; /* the one that was seen has not ended */
    bool has_request;     /* no frame has been handled since */
} LastSighting;

struct Relay {
    Port port; /* open in the relay's turn */
    Dock *dock;
    Backend *backend;
    uint64_t number;
    ObjectId user;
    uint64_t rights_version; /* of the metastore, when the session was last found to pass through */
    int64_t wait_start;      /* by clock_nanoseconds; 0 unless it is in the queue */
    TAILQ_ENTRY(Relay) in_queue;

    /* The transaction, as far as the replies have come. */
    TransactionStatus status;
    bool is_in_block;    /* unlike the status, it follows each statement */
    bool has_own_block;  /* we began it, to hold together what PostgreSQL would run as one transaction */
    bool has_lost_begin; /* so a driver may think that there is no block to roll back, and begin another */

    /* What holds up the next frame. */
    bool awaits_quiet; /* nothing but a Sync or a Flush may be sent until every reply is in */
    bool awaits_copy;
    bool is_copying_in;
    bool is_cancelling;
    Error *refusal; /* what it is to fail with, or NULL */

    Intake intake;
    Head head;
    RequestBatch batch;
    Tenure tenure;
    LastSighting sighting;
    ClientNames names;
    Outfit outfit;
    PlannedSide planned;

    /* The audit log. */
    bool is_audited;
    int64_t congestion_start;
    AuditEvent event;

    /* The history. */
    Sender sender;
    int64_t unrecorded_wait; /* in the queue */
    int64_t last_end;        /* of a statement, by clock_nanoseconds */

    /* Coming and going. */
    bool owes_greeting;
    bool has_tried_greeting;
    bool is_revoked;
    bool must_depart;
    size_t unheard_bytes; /* of answers that came after the client had closed its socket */
    Error *farewell;
    const Error *_Atomic drain_reason; /* see relay_drain */
    Arena *arena;
    Session *session;
    RelayHost *host;
    Transport *lent_transport;
    Buffer *lent_input;
    TAILQ_ENTRY(Relay) in_dock;
    LoopMember member;
    pthread_mutex_t lock; /* over the signals */
    Signal signals;
};

/* A client's message that has work for one side or the other. */
typedef struct Request {
    Frame frame;
    const char *statement; /* the names that it gives; NULL for one that it does not */
    const char *portal;
    Bytes rest; /* what follows them */
    Sql *sql;   /* NULL if that is not known */
    bool is_planned;
    bool is_in_doubt;  /* what it would run depends on replies that have yet to come */
    bool is_duplicate; /* a Parse under a name that is taken */
} Request;

/* For messages of our own. */
extern const Purpose purpose_part;   /* on a request's behalf: an error is that request's */
extern const Purpose purpose_errand; /* with a Sync of their own, ahead of a request */
extern const Purpose purpose_vital;

/* relay.c */

void relay_advance(Relay *relay);
/* The metastore has changed, or the audit log may have room. In either turn. */
void relay_review(Relay *relay);
/* Ends the turn. `visit` is NULL if it is for good. */
void relay_hand_back(Relay *relay, Visit *visit);
/* Ends the session. */
void relay_terminate(Relay *relay, const Error *reason);
void relay_keep_refusal(Relay *relay, const Error *error);
/* False if the client may not begin another request here. */
bool relay_check_rights(Relay *relay);
void relay_note_transaction_end(Relay *relay, bool has_committed);

static inline bool relay_is_quiet(const Relay *relay) {
    return relay->backend == NULL || backend_is_quiet(relay->backend);
}

/* Its block has failed, and there is no backend that knows of it. */
static inline bool relay_is_stranded(const Relay *relay) {
    return relay->status == TRANSACTION_STATUS_FAILED && relay->backend == NULL;
}

/* tenure.c: the hold on a backend. The first three are true once what they name is so. */

/* There is a backend, with the client's settings, that may be sent to. */
bool tenure_hold(Relay *relay);
/* Every reply is in. */
bool tenure_await_quiet(Relay *relay);
/* So too, and there has been a Sync, though the client's implicit transaction goes on. */
bool tenure_come_to_rest(Relay *relay);
void tenure_begin_own_block(Relay *relay);
/* Before a Query or a Bind. */
void tenure_guard_sequences(Relay *relay, const Sql *sql);
/* The text is being run. */
void tenure_note_run(Relay *relay, const Sql *sql);
/* For a quiet backend outside a transaction: releases it, unless it is pinned. False if it has asked the
 * source something first. */
bool tenure_let_go(Relay *relay);
/* Gives back a backend in whatever state. */
void tenure_abandon(Relay *relay, Condition condition);
/* The client has gone. */
void tenure_end(Relay *relay);

/* requests.c */

/* Handles the first frame of the input. False if there is none, or it must wait. */
bool requests_take(Relay *relay);
/* Whether more should be read from the client. */
bool requests_want_input(const Relay *relay);
/* The first frame has been consumed. */
void requests_finish_frame(Relay *relay);

/* endings.c: how requests end. */

void endings_tell_error(Relay *relay, const Error *error);
/* The client has been told that its message of that type failed. The backend must be quiet, and not lent. */
void endings_fail(Relay *relay, char type);
/* Both, once it is the message's turn. */
bool endings_refuse(Relay *relay, char type, const Error *error);
/* The same with the refusal that the relay has kept. */
bool endings_deliver_refusal(Relay *relay, const Request *request);
/* Has ReadyForQuery follow all that is awaited. */
void endings_sync(Relay *relay);
void endings_hear_ready(Relay *relay, TransactionStatus status, bool is_shown);
void endings_say_ready(Relay *relay);
/* When the backend is quiet: does all that is due before another frame is handled. */
bool endings_conclude(Relay *relay);

/* replies.c */

extern const Purpose purpose_client; /* for a message that changes nothing that we know of */
extern const Purpose purpose_run;    /* a Query or an Execute */
void replies_attend(Port *port);

/* loss.c */

/* The backend has failed. Answers all that it owed, and gives it back. */
void loss_answer(Relay *relay, const Error *cause);
/* The text's statements from that one on will never be answered. Sets the transaction's status to match. */
void loss_assume_run(Relay *relay, const Sql *sql, size_t first);
/* For a stranded relay: answers as a backend in a failed transaction would. */
bool loss_answer_alone(Relay *relay, const Request *request);

/* outfit.c: the client's settings. */

void outfit_init(Relay *relay);
/* Once the source's parameters are known. */
void outfit_meet_source(Relay *relay);
/* Sends what gives a new backend the client's settings, and none of another user's state. */
void outfit_dress(Relay *relay);
/* Whether the statement resets something that the startup packet set. */
bool outfit_would_restore(const Relay *relay, const Routed *statement);
/* The statement has succeeded. */
void outfit_note_statement(Relay *relay, const Routed *statement);
void outfit_note_change(Relay *relay, const char *name);
/* Both are false if they have sent something. */
bool outfit_restore(Relay *relay);
bool outfit_read_back(Relay *relay);
/* These are false too if they have. The second comes before a text is run on a backend behind a pooler. */
bool outfit_read_before_commit(Relay *relay);
bool outfit_outlast_pooler(Relay *relay, const Sql *sql);
/* Whether it has a role, or a search path or a custom setting that a policy or a view might go by. */
bool outfit_may_hide_rows(const Relay *relay);
/* The settings that planned statements follow. */
StringList outfit_list_mirrored(const Relay *relay, Arena *arena);
/* Asks for their values. */
void outfit_read_profile(Relay *relay);

/* parameters.c: what ParameterStatus tells. */

void parameters_hear(Backend *backend, Frame frame);
/* Before a ReadyForQuery. */
void parameters_tell(Relay *relay);
bool parameters_greet(Relay *relay);

/* statements.c */

/* Each sends a client's message, and whatever must come before it. */
bool statements_send_parse(Relay *relay, const Request *request);
bool statements_send_use(Relay *relay, const Request *request); /* a Bind, or a Describe of a statement */
void statements_send_close(Relay *relay, const Request *request);
/* Passes on an error about a copy, with the client's name for the statement in place of ours. */
void statements_show_error(Relay *relay, const Awaited *awaited, Frame error);
/* Gives the name to a statement that no source has seen, or with NULL frees it. */
void statements_assign(Relay *relay, const char *name, Sql *sql);

/* portals.c */

void portals_assign(Relay *relay, const char *name, Sql *sql);
/* The transaction is over. */
void portals_forget(Relay *relay);
/* The latest message sent makes, runs or closes that portal. */
void portals_note_sent(Relay *relay, const char *name);
void portals_note_done(Relay *relay, const Awaited *awaited);
/* Gives NULL for one that has run, or was not made by a Bind. False if that cannot be known yet. */
bool portals_find(Relay *relay, const char *name, Sql **sql);

/* named.c */

/* Whether the backend and the client differ about a statement that the text names. */
bool named_differ(Relay *relay, const Sql *sql);
/* Sends what makes them agree, ahead of a message of that type. */
void named_provide(Relay *relay, const Sql *sql, char type);
/* Makes the backend have a statement by that name, any at all, only if the client has one. */
void named_occupy(Relay *relay, const char *name);
/* That statement of the text has succeeded. */
void named_note_statement(Relay *relay, const Sql *sql, const Routed *statement);

/* routing.c */

/* Reads a message of type Q, F, P, B, D, E or C, and finds where it goes. */
MUST_USE bool routing_read(Relay *relay, Request *request, Error *error);
Sql *routing_create_sql(Relay *relay, const char *name, Bytes text, Bytes types);
/* Whether the statements of a Query must be run one by one. */
bool routing_must_split(Relay *relay, const Sql *sql);

/* script.c */

/* Puts a Query for each of its statements in the place of the first frame. */
void script_split(Relay *relay, const Request *query);
/* Before each of those. */
bool script_prepare_piece(Relay *relay, const Request *piece);
void script_abandon(Relay *relay);

/* visit.c */

/* Has the session handle the first frame. That takes the turn, so it always gives false. */
bool visit_with_message(Relay *relay, const Request *request);
/* Takes the turn, unless output must be sent first. The backend is at rest. */
void visit_begin(Relay *relay, Visit visit);
/* For a request that needs the backend while that is lent. It too always gives false. */
bool visit_recall_link(Relay *relay, const Request *request);
/* False if the session has news to hear. */
bool visit_catch_up(Relay *relay);
/* The turn has come back. */
void visit_end(Relay *relay);

/* sighting.c */

/* Brings the client's line in pg_stat_activity up to date. In either turn. */
void sighting_publish(Relay *relay);

/* record.c: the audit log and the history. */

void record_init(Relay *relay);
/* The session has had a turn, in which its tags may have changed. */
void record_follow_session(Relay *relay);
/* False while the log has no room for the text's events; or gives the relay a refusal. */
bool record_await_room(Relay *relay, const Sql *sql);

/* How a statement ended, as far as that is known. */
typedef struct Completion {
    int64_t start; /* as in Awaited */
    Frame tag;     /* its CommandComplete */
    const Error *failure;
} Completion;

/* `sql` may be NULL. */
void record_statement(Relay *relay, const Sql *sql, size_t index, Completion completion);
/* For all that the backend has been sent and will never answer. */
void record_unanswered(Relay *relay, const Error *failure);
