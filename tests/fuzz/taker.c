#include "tests/fuzz/taker.h"

#include <semaphore.h>

#include "base/utf8.h"
#include "proxy/wire/data_row.h"
#include "proxy/wire/message.h"
#include "tests/fuzz/require.h"

enum {
    MOST_ROWS = 5000 /* a small input can truly stand for billions */
};

struct Taker {
    Output output;
    const StatementContext *context;
    ResultShape shape;
    Outbox *outbox;
    sem_t has_finished;
    Outcome *outcome;
    Arena *arena; /* the outcome's */
};

void taker_cut_short(void *cancel) {
    static const Error too_long = {.sqlstate = SQLSTATE_QUERY_CANCELED, .message = "it is too long to fuzz"};
    cancel_request(cancel, &too_long);
}

/* The sample is the latest row whose number is a power of two, which tends to be in the middle of a file. */
static void check_row(Taker *taker, Message *rows) {
    Outcome *outcome = taker->outcome;
    bool is_sample = __builtin_popcountll(++outcome->row_count) == 1;
    outcome->sample.count = is_sample ? 0 : outcome->sample.count;
    (void)message_take_bytes(rows, MESSAGE_HEADER_BYTES);
    for (size_t left = message_take_int16(rows); left > 0; left--) {
        uint32_t length = message_take_int32(rows);
        const char *text = length == UINT32_MAX ? NULL : message_take_bytes(rows, length);
        REQUIRE(length == UINT32_MAX || (text != NULL && utf8_is_text(text, length)), "a value is not UTF-8");
        if (is_sample) {
            ARRAY_PUSH(taker->arena, &outcome->sample,
                       text == NULL ? NULL : arena_copy_text(taker->arena, text, length));
        }
    }
}

static Flow write_rows(Output *output, const Vector *columns, Selection live, Arena *scratch, Error *error) {
    Taker *taker = CONTAINER_OF(output, Taker, output);
    Rows rows = {&taker->shape, columns, live, &taker->context->environment, scratch};
    TRY(data_rows_send(taker->outbox, &rows, NULL, error));
    for (Message piece = {0}; (piece.data = outbox_peek(taker->outbox, &piece.length)) != NULL;) {
        size_t length = piece.length;
        while (piece.length > 0) {
            check_row(taker, &piece);
        }
        (void)outbox_take(taker->outbox, length);
    }
    if (taker->outcome->row_count > MOST_ROWS) {
        taker_cut_short(taker->context->cancel);
    }
    return FLOW_MORE;
}

static void finish(Output *output, const Error *error) {
    Taker *taker = CONTAINER_OF(output, Taker, output);
    if (error != NULL) {
        taker->outcome->error = *error;
    }
    sem_post(&taker->has_finished);
}

static void ignore_rows(void *context) {
}

Taker *taker_create(const Query *query, const StatementContext *context, Outcome *outcome, Arena *arena) {
    Taker *taker = NEW(query->arena, Taker);
    *taker = (Taker){.output = {.write = write_rows, .finish = finish},
                     .context = context,
                     .outbox = outbox_create(query->arena, context->budget, (Waker){.wake = ignore_rows}),
                     .outcome = outcome,
                     .arena = arena};
    sem_init(&taker->has_finished, 0, 0);
    FOR_EACH (column, query->results) {
        REQUIRE(utf8_is_text(column.name, strlen(column.name)), "the name of a column is not UTF-8");
        ARRAY_PUSH(query->arena, &taker->shape.fields, (Field){.name = column.name, .type = column.type});
        ARRAY_PUSH(arena, &outcome->names, arena_copy_string(arena, column.name));
    }
    return taker;
}

void taker_run(Taker *taker, Execution *execution) {
    execution_start(execution, &taker->output);
    while (sem_wait(&taker->has_finished) != 0) { /* libFuzzer's timer interrupts it */
    }
}
