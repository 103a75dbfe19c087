/* state.h: the inside of a session, for the files of this folder only. */
#pragma once

#include "base/map.h"
#include "proxy/session/session.h"
#include "proxy/session/transaction.h"

/* A text of several statements, part of the way through. */
typedef struct Script {
    Arena *arena; /* NULL when none is running */
    KnownText *known;
    StatementList statements;
    size_t next;
    Portal *portal;
} Script;

/* What other threads may do to a session, and so all that they may touch. */
typedef struct Activity {
    pthread_mutex_t lock;
    Cancel *cancel;         /* of the portal that is being worked on, or NULL */
    Execution *execution;   /* of the same, once it runs */
    const Error *interrupt; /* or NULL */
} Activity;

struct Session {
    Arena *arena;
    Server *server;
    Receiver *receiver;
    ObjectId user;
    SessionKey key;
    Settings *defaults; /* what RESET returns to */
    Transaction transaction;
    Map *prepared; /* both by name */
    Map *portals;
    Script script;
    Portal *executing; /* what session_continue goes on with, outside a script */
    Activity activity;
    Alarm timeout;
    bool is_timeout_set;
    int64_t work_start;
    /* On the statement so far. Time spent waiting for the client's next message does not count. */
    int64_t worked_nanoseconds;
};

/* Between these two, interrupts and the statement's timeout reach `cancel`. */
void session_begin_work(Session *session, Cancel *cancel);
void session_end_work(Session *session);
/* Until the work ends, session_resume_rows reaches `execution`. */
void session_watch_execution(Session *session, Execution *execution);

/* Sends the notice, unless client_min_messages forbids it. */
void session_notify(Session *session, MessageLevel level, const Error *notice);
void session_deallocate_all(Session *session);
