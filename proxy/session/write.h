/* write.h: one run of a statement that writes rows or defines a temporary table.
 *
 *     write_bind ──▶ write_begin ──▶ the execution of its query, if it has one ──▶ write_finish
 *
 * The rows of RETURNING are kept until the write is known to have succeeded, and are then the result of a
 * second query. A failure at any step must be followed by a rollback, at least to a savepoint. */
#pragma once

#include "planner/parse/write.h"
#include "planner/planner.h"
#include "proxy/session/receiver.h"

typedef struct Write Write;

/* Changes nothing, so it also serves Describe and EXPLAIN. The write sees the temporary tables as they are
 * now: if temporary_change_stamp has moved by the time it is to begin, bind it again. */
MUST_USE Write *write_bind(const WriteStatement *statement, const BindRequest *request, Arena *arena,
                           Error *error);
/* What gives the rows to write, or NULL if there are none. Its `parameters` are the statement's, but its
 * `results` are not for the client. The caller plans and prepares it like any query. */
Query *write_query(const Write *write);
/* What the client gets: the columns of RETURNING. */
const ResultColumn *write_returning(const Write *write, size_t *count);
/* For EXPLAIN, the node above the query's plan: "Insert on t". */
const char *write_label(const Write *write);

typedef struct WriteOptions {
    bool is_read_only; /* the transaction */
    bool is_in_block;  /* the same */
    void (*notify)(void *context, bool is_warning, const Error *notice);
    void *context;
} WriteOptions;

/* A statement without a query does all its work here. */
MUST_USE bool write_begin(Write *write, WriteOptions options, Error *error);
/* What to start the query's execution with. `next` is given no rows, only the call of `finish`. */
Output *write_output(Write *write, Output *next);
/* After the execution has succeeded. Its work may grow with the data, and obeys the context's Cancel. */
MUST_USE bool write_finish(Write *write, Error *error);

/* Once finished: the command tag, which lives in the write's arena, and a query that gives the rows of
 * RETURNING, to be prepared and run like any other. That is NULL if there is no RETURNING. */
const char *write_tag(const Write *write);
Query *write_returned_rows(const Write *write);

/* COPY FROM is an INSERT of the rows of `input`, and runs like one, but for its tag. This fills in the
 * columns of `input` with those that `columns` names, or with all if it is empty; the others get their
 * defaults. `where` may be NULL. */
MUST_USE Write *write_bind_copy(QualifiedName table, NameList columns, const Syntax *where, Table *input,
                                const BindRequest *request, Arena *arena, Error *error);
