/* receiver.h: where a session sends what its statements produce: a client's socket, or a terminal.
 * Unless a method says otherwise, it is called on the thread that is driving the session. */
#pragma once

#include "base/array.h"
#include "engine/execution/execution.h"

/* A column of a result. */
typedef struct Field {
    const char *name;
    Type type;
    ColumnOrigin origin;
    bool is_binary; /* the form that the client asked for */
} Field;

typedef struct Copy Copy;

typedef struct ResultShape {
    bool has_rows; /* a query may have rows and yet no fields */
    ARRAY(Field) fields;
    Copy *copy; /* NULL unless the fields are those of a COPY, which has no rows to describe */
} ResultShape;

/* At least one row of a result. */
typedef struct Rows {
    const ResultShape *shape;
    const Vector *columns;
    Selection live;
    const Environment *environment;
    Arena *scratch;
} Rows;

/* How far a call got with running a statement. */
typedef enum Progress {
    PROGRESS_FAILED, /* the Error is filled */
    PROGRESS_DONE,
    PROGRESS_SUSPENDED, /* at its limit of rows */
    /* Workers carry on. The receiver will be woken, perhaps before the call has returned, so the caller
     * must touch nothing that the thread which continues may use. */
    PROGRESS_WAITING,
} Progress;

typedef struct Receiver Receiver;
struct Receiver {
    /* A statement of a script is about to give rows. */
    void (*describe)(Receiver *receiver, const ResultShape *shape);
    /* A COPY is about to run. `write` gets the rows of a COPY TO, and the receiver feeds a COPY FROM
     * while the session is waiting. It ends as any statement does. */
    MUST_USE bool (*begin_copy)(Receiver *receiver, const ResultShape *shape, Error *error);
    /* Called on any thread, by several at once, and must not block. After answering FLOW_PAUSE the
     * receiver calls session_resume_rows once it has room again. */
    MUST_USE Flow (*write)(Receiver *receiver, const Rows *rows, Error *error);
    /* A statement has ended well. The tag is NULL if there was no statement in the text. */
    void (*complete)(Receiver *receiver, const char *tag);
    /* The severity is "NOTICE" or "WARNING". */
    void (*notice)(Receiver *receiver, const char *severity, const Error *notice);
    /* Called on a worker, once for each PROGRESS_WAITING: it is time for session_continue. */
    void (*wake)(Receiver *receiver);
    /* Called on any thread while the session is open, and must not block: interrupts the session, closes it,
     * and tells the client why. `reason` must outlive the session. */
    void (*terminate)(Receiver *receiver, const Error *reason);
};
