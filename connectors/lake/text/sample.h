/* sample.h: reads the beginnings of a table's files while it is opened, to learn what they hold, and
 * remembers what was learned for as long as the files and the options stay the same. */
#pragma once

#include "connectors/lake/text/text_table.h"

typedef struct TextSamples {
    FileNumbers files; /* ascending, and spread over the whole table */
    uint64_t bytes;    /* of text from each; more is read to finish a first record */
} TextSamples;

/* By the options mergeSchema (true: every file; false: the first) and sampleBytes (a number, or 'all'). A
 * declared schema changes nothing, since the sample also shows how values are spelled. */
MUST_USE bool text_choose_samples(const TextTable *table, const LakeRequest *request, TextSamples *samples,
                                  Error *error);

/* Is given the pieces of file `samples.files.items[sample]` in order, and adds the rows that it sees to
 * `row_count`. `arena` is the calling thread's own. */
typedef bool TextSampler(void *context, size_t sample, const TextPiece *piece, Arena *arena,
                         uint64_t *row_count, Error *error);

/* Files are taken one at a time until one has given rows, and the others side by side. What the sampler puts
 * in its arenas lives as long as `arena`. The estimate is of the whole table's rows. */
MUST_USE bool text_sample(const TextTable *table, const LakeRequest *request, TextSamples samples,
                          TextSampler *sampler, void *context, Arena *arena, double *row_estimate,
                          Error *error);

/* All that the result points to must be in `arena` itself, which may outlive the request. Sample in another.
 */
typedef const void *TextLearner(TextTable *table, const LakeRequest *request, Arena *arena, Error *error);

/* What `learn` gives, or gave for the same files and options. It lives as long as the request's arena. */
MUST_USE const void *text_recall(TextTable *table, const LakeRequest *request, TextLearner *learn,
                                 Error *error);

/* It lives as long as `owner`, which outlives every request. Thread-safe. */
TextMemory *text_memory_create(Arena *owner);
void text_memory_clear(TextMemory *memory);
