#include "connectors/temporary/contents.h"

#include <stdlib.h>

/* Copying more than this for the sake of a fuller chunk is not worth it. */
#define MERGE_LIMIT_BYTES (4 * MEBIBYTE)

enum {
    TOLERATED_HOLES = 32
};

static void drop_trailing_holes(ChunkList *list) {
    while (list->count > 0 && list->items[list->count - 1] == NULL) {
        list->count--;
    }
}

ChunkList chunk_list_take_run(ChunkList *list, Chunk *last, Arena *scratch) {
    drop_trailing_holes(list);
    size_t first = list->count;
    size_t row_count = last->live.count;
    size_t bytes = last->bytes;
    for (size_t at = list->count; at-- > 0;) {
        const Chunk *chunk = list->items[at];
        if (chunk == NULL) {
            continue;
        }
        if (chunk->live.count >= 2 * row_count || chunk->live.count + row_count > BATCH_ROWS ||
            chunk->bytes + bytes > MERGE_LIMIT_BYTES) {
            break;
        }
        row_count += chunk->live.count;
        bytes += chunk->bytes;
        first = at;
    }
    ChunkList run = {0};
    for (size_t at = first; at < list->count; at++) {
        if (list->items[at] != NULL) {
            ARRAY_PUSH(scratch, &run, list->items[at]);
        }
    }
    if (run.count > 0) {
        ARRAY_PUSH(scratch, &run, last);
    }
    list->count = first;
    drop_trailing_holes(list);
    return run;
}

Chunk *chunk_list_merge(ChunkList run, Arena *scratch, Error *error) {
    Chunk *merged = chunk_merge(run.items, run.count, scratch, error);
    chunk_list_release(&run);
    return merged;
}

void chunk_list_release(ChunkList *list) {
    FOR_EACH (chunk, *list) {
        chunk_release(chunk);
    }
    list->count = 0;
}

/* The next version's list, while it is being made. */
typedef struct Revision {
    ChunkList list;
    const Cancel *cancel;
    Arena *arena;
    Arena *scratch; /* reset for each chunk */
} Revision;

/* Once half of a chunk's rows are gone, the rest are copied, which frees the room of the others. */
static MUST_USE bool carry_over(Revision *revision, Chunk *chunk, const uint64_t *removed, Error *error) {
    Chunk *kept = NULL;
    if (removed == NULL) {
        kept = chunk_hold(chunk);
    } else {
        arena_reset(revision->scratch);
        TRY(cancel_check(revision->cancel, error));
        Selection live = selection_where_clear(chunk->live, removed, revision->scratch);
        kept = live.count > 0 ? chunk_narrow(chunk, live) : NULL;
        if (kept != NULL && 2 * live.count < live.extent) {
            TRY(kept = chunk_list_merge((ChunkList){.items = &kept, .count = 1}, revision->scratch, error));
        }
    }
    ARRAY_PUSH(revision->arena, &revision->list, kept);
    return true;
}

static MUST_USE bool append_chunks(Revision *revision, ChunkList chunks, Error *error) {
    FOR_EACH (chunk, chunks) {
        if (chunk == NULL) {
            continue;
        }
        arena_reset(revision->scratch);
        TRY(cancel_check(revision->cancel, error));
        ChunkList run = chunk_list_take_run(&revision->list, chunk_hold(chunk), revision->scratch);
        Chunk *last = run.count > 0 ? chunk_list_merge(run, revision->scratch, error) : chunk;
        TRY(last);
        ARRAY_PUSH(revision->arena, &revision->list, last);
    }
    return true;
}

/* Closes the holes, and merges the chunks that deletions have left small. */
static MUST_USE bool pack(Revision *revision, Error *error) {
    ChunkList loose = revision->list;
    revision->list = (ChunkList){0};
    bool is_packed = append_chunks(revision, loose, error);
    chunk_list_release(&loose);
    return is_packed;
}

static Contents *allocate_contents(size_t column_count, size_t chunk_count) {
    Contents *contents = memory_alloc(sizeof *contents);
    *contents = (Contents){.holder_count = 1,
                           .chunks = memory_alloc((chunk_count + 1) * sizeof(Chunk *)),
                           .chunk_count = chunk_count,
                           .facts = memory_alloc((column_count + 1) * sizeof(ColumnFacts)),
                           .column_count = column_count};
    return contents;
}

Contents *contents_create_empty(size_t column_count) {
    return allocate_contents(column_count, 0);
}

static MUST_USE Contents *revise(Revision *revision, const Contents *old, Changes changes, Error *error) {
    for (size_t place = 0; place < old->chunk_count; place++) {
        TRY(carry_over(revision, old->chunks[place], changes.removed ? changes.removed[place] : NULL, error));
    }
    drop_trailing_holes(&revision->list);
    bool keeps_rows = revision->list.count > 0;
    TRY(append_chunks(revision, changes.added, error));
    /* Packing moves rows, which the keys must follow, so it waits until the list has doubled. */
    bool packs = revision->list.count > 2 * old->packed_count + TOLERATED_HOLES;
    TRY(!packs || pack(revision, error));

    Contents *contents = allocate_contents(old->column_count, revision->list.count);
    contents->packed_count = packs ? contents->chunk_count : LESSER(old->packed_count, contents->chunk_count);
    FOR_EACH (chunk, revision->list) {
        contents->chunks[chunk_at] = chunk;
        contents->row_count += chunk != NULL ? chunk->live.count : 0;
    }
    revision->list.count = 0;
    for (size_t column = 0; column < old->column_count; column++) {
        contents->facts[column] = keeps_rows ? old->facts[column] : (ColumnFacts){0};
        FOR_EACH (chunk, changes.added) {
            column_facts_add(&contents->facts[column], chunk_facts(chunk, column));
        }
    }
    return contents;
}

Contents *contents_change(const Contents *old, Changes changes, const Cancel *cancel, Error *error) {
    Arena *arena = arena_create();
    Revision revision = {.cancel = cancel, .arena = arena, .scratch = arena_create_child(arena)};
    Contents *contents = revise(&revision, old, changes, error);
    chunk_list_release(&revision.list);
    arena_destroy(arena);
    return contents;
}

Contents *contents_hold(Contents *contents) {
    contents->holder_count++;
    return contents;
}

void contents_release(void *contents) {
    Contents *released = contents;
    if (--released->holder_count == 0) {
        chunk_list_release(&(ChunkList){.items = released->chunks, .count = released->chunk_count});
        free(released->chunks);
        free(released->facts);
        free(released);
    }
}
