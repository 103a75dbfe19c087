/* history.h: the rows that a cursor has read, kept so that it can give them again, in either direction.
 * All but the first few megabytes go to disk. One thread uses it at a time. */
#pragma once

#include "proxy/session/receiver.h"

typedef struct History History;

/* Rows are numbered from 1, and those up to `skipped_rows` are not kept. `context` must outlive it. */
History *history_create(const StatementContext *context, size_t column_count, uint64_t skipped_rows);
/* NULL is allowed. */
void history_destroy(History *history);

MUST_USE bool history_append(History *history, const Rows *rows, Error *error);
size_t history_bytes(const History *history);
/* Gives from 1 to `limit` rows: the one numbered `first` and those after it, or those before it in reverse
 * order. It sets the `columns`, `live` and `scratch` of `rows`, which last until the next call. */
MUST_USE bool history_read(History *history, uint64_t first, bool is_backward, uint64_t limit, Rows *rows,
                           Error *error);
