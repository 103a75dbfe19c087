#include "connectors/writing/counters.h"

#include <pthread.h>
#include <stdatomic.h>

#include "connectors/lake/delta/members.h"
#include "connectors/lake/delta/schema.h"
#include "connectors/lake/delta/write/design.h"
#include "connectors/lake/delta/write/design_keys.h"

enum {
    COUNTER_ARENA_BYTES = 256
};

struct Counter {
    Arena *arena; /* holds the counter itself */
    const char *id;
    ObjectId table; /* the last to draw from it */
    atomic_size_t holder_count;
    Sequence *sequence;
    /* The highest that this server and that any other has committed. The table's commit lock guards them. */
    uint64_t own_mark;
    uint64_t foreign_mark;
};

struct Counters {
    pthread_mutex_t lock;
    Map *by_key;
};

/* With no catalog, none is kept. */
static bool keep_counter(void *value, void *catalog) {
    Counter *counter = value;
    if (catalog != NULL && (counter->holder_count > 0 || catalog_get(catalog, counter->table) != NULL)) {
        return true;
    }
    arena_destroy(counter->arena);
    return false;
}

static void destroy_counters(void *resource) {
    Counters *counters = resource;
    map_retain(counters->by_key, keep_counter, NULL);
}

Counters *counters_create(Arena *owner) {
    Counters *counters = NEW(owner, Counters);
    *counters = (Counters){.lock = PTHREAD_MUTEX_INITIALIZER, .by_key = map_create(owner)};
    arena_add_cleanup(owner, destroy_counters, counters);
    return counters;
}

void counters_forget_dropped(Counters *counters, const Snapshot *catalog) {
    pthread_mutex_lock(&counters->lock);
    map_retain(counters->by_key, keep_counter, (Snapshot *)catalog);
    pthread_mutex_unlock(&counters->lock);
}

static Counter *create_counter(const DefinedColumn *column) {
    Arena *arena = arena_create_small(COUNTER_ARENA_BYTES);
    Counter *counter = NEW(arena, Counter);
    *counter = (Counter){.arena = arena,
                         .id = arena_copy_string(arena, column->counter_id),
                         .sequence = sequence_create(column->sequence, arena)};
    return counter;
}

static void release_counter(void *resource) {
    Counter *counter = resource;
    counter->holder_count--;
}

static void hold_counter(Counter *counter, Arena *holder) {
    counter->holder_count++;
    arena_add_cleanup(holder, release_counter, counter);
}

static Counter *find_counter(Counters *counters, ObjectId table, const char *key, const DefinedColumn *column,
                             Arena *holder) {
    pthread_mutex_lock(&counters->lock);
    Counter *counter = map_get(counters->by_key, key, strlen(key));
    if (counter == NULL) {
        counter = create_counter(column);
        map_put(counters->by_key, key, strlen(key), counter);
    }
    counter->table = table;
    hold_counter(counter, holder);
    pthread_mutex_unlock(&counters->lock);
    return counter;
}

static uint64_t find_mark(const DeltaSnapshot *snapshot, const Counter *counter) {
    TRY(snapshot);
    FOR_EACH (mark, snapshot->marks) {
        if (strcmp(mark.id, counter->id) == 0) {
            return mark.count;
        }
    }
    return 0;
}

DrawList counters_begin_draws(Counters *counters, ObjectId table, const DeltaLog *log,
                              const DeltaSnapshot *snapshot, Arena *arena) {
    DrawList draws = {0};
    FOR_EACH (shape, snapshot->definition->schema->children) {
        if (delta_field_note(shape, SEQUENCE_ID_KEY) == NULL) {
            continue;
        }
        DefinedColumn column = delta_design_read_column(snapshot->definition, shape, arena);
        if (column.counter_id != NULL) {
            /* A copy of a table's folder has the same ids. */
            const char *key = arena_format(arena, "%s %s", column.counter_id, log->root);
            Counter *counter = find_counter(counters, table, key, &column, arena);
            uint64_t first = sequence_skip_to(counter->sequence, find_mark(snapshot, counter));
            ARRAY_PUSH(arena, &draws, (Draw){.position = shape_at, .counter = counter, .first = first});
        }
    }
    return draws;
}

void counters_add_draws(DeltaEdit *edit, DrawList draws) {
    FOR_EACH (draw, draws) {
        hold_counter(draw.counter, edit->arena);
        ARRAY_PUSH(edit->arena, &edit->draws, draw);
    }
}

const Function *counter_function(const Counter *counter) {
    return sequence_function(counter->sequence);
}

static MUST_USE bool check_draw(Draw draw, const DeltaSnapshot *latest, const char *table_name,
                                Error *error) {
    Counter *counter = draw.counter;
    uint64_t mark = find_mark(latest, counter);
    if (mark > counter->own_mark) {
        counter->foreign_mark = mark;
    }
    if (draw.first < counter->foreign_mark) {
        error_set(error, SQLSTATE_SERIALIZATION_FAILURE,
                  "could not serialize access: another server has numbered rows of table \"%s\" meanwhile",
                  table_name);
        error_set_hint(error, "The transaction might succeed if retried.");
        return false;
    }
    return true;
}

static void write_mark(const Counter *counter, uint64_t count, Arena *arena, Buffer *lines) {
    buffer_append_string(lines, "{\"txn\":{");
    member_write_text(lines, "appId", arena_format(arena, COUNTER_PREFIX "%s", counter->id));
    member_write_integer(lines, "version", (int64_t)count);
    buffer_append_string(lines, "}}\n");
}

const char *counters_format_marks(DeltaEditList edits, const DeltaSnapshot *latest, const char *table_name,
                                  Arena *arena, Error *error) {
    Buffer *lines = buffer_create(arena);
    Map *marked = map_create(arena);
    FOR_EACH (edit, edits) {
        FOR_EACH (draw, edit->draws) {
            Counter *counter = draw.counter;
            uint64_t count = sequence_given_count(counter->sequence);
            if (count == draw.first) {
                continue;
            }
            TRY(check_draw(draw, latest, table_name, error));
            if (map_put(marked, counter->id, strlen(counter->id), counter) == NULL) {
                write_mark(counter, count, arena, lines);
            }
        }
    }
    return buffer_string(lines);
}

void counters_note_commit(DeltaEditList edits, const DeltaSnapshot *before, const DeltaSnapshot *after) {
    FOR_EACH (edit, edits) {
        FOR_EACH (draw, edit->draws) {
            uint64_t mark = find_mark(after, draw.counter);
            if (mark > find_mark(before, draw.counter)) {
                draw.counter->own_mark = mark;
            }
        }
    }
}
