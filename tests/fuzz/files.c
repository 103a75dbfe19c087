/* files.c: the input becomes a file, which one query reads to the end and a second asks something about.
 * seeds.py makes the folder: a Delta table whose first commit adds no file, with the data files and deletion
 * vectors that the seeds name. */
#include <fcntl.h>
#include <libdeflate.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "connectors/lake/delta/roaring.h"
#include "tests/fuzz/require.h"
#include "tests/fuzz/targets.h"

#define SECOND_COMMIT "_delta_log/00000000000000000001.json"
#define FIRST_CHECKPOINT "_delta_log/00000000000000000000.checkpoint.parquet"
#define FOOTER_MARK "<FOOTER>" /* as in seeds */

enum {
    DELETIONS_MAGIC = 1681511377,
    DELETABLE_ROWS = 70000, /* as in seeds */
};

/* Each takes the files, a column, and a value that it has. Between them they bring in statistics, page
 * indexes, Bloom filters, columns that are read for some rows only, and keys packed by their bounds. */
static const char *const questions[] = {
    "SELECT * FROM %1$s WHERE %2$s = %3$s",
    "SELECT * FROM %1$s WHERE %2$s > %3$s",
    "SELECT * FROM %1$s WHERE %2$s IS NULL OR %2$s < %3$s",
    "SELECT count(*), count(%2$s), min(%2$s), max(%2$s) FROM %1$s",
    "SELECT %2$s, count(*) FROM %1$s GROUP BY 1",
    "SELECT * FROM %1$s ORDER BY %2$s DESC LIMIT 2",
    "SELECT * FROM %1$s WHERE %2$s IN (SELECT %2$s FROM %1$s LIMIT 2)",
};

/* These read other parts of a Delta log, or read it otherwise. */
static const char *const delta_options[] = {
    ", describe => 'history'",
    ", describe => 'detail'",
    ", schema => 'id double, key bigint, s struct<b: int>'",
    ", timestampAsOf => '2024-02-29'",
};

static const char *find_path(Fuzzer *fuzzer, const char *name, Arena *arena) {
    if (fuzzer->folder == NULL) {
        fuzzer->folder = realpath("folder", NULL);
        REQUIRE(fuzzer->folder != NULL, "there is no folder for the files: %m");
    }
    return arena_format(arena, "%s/%s", fuzzer->folder, name);
}

static void write_file(Fuzzer *fuzzer, const char *name, Input content) {
    int file = open(find_path(fuzzer, name, content.arena), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    REQUIRE(file >= 0 && write(file, content.bytes, content.length) == (ssize_t)content.length &&
                close(file) == 0,
            "could not write %s: %m", name);
}

static const char *name_files(Fuzzer *fuzzer, const char *name, const char *format, const char *options,
                              Arena *arena) {
    return arena_format(arena, "read_files(%s, format => '%s'%s)",
                        quoted(find_path(fuzzer, name, arena), '\'', arena), format, options);
}

/* One question for each input is enough, as each of its many mutations draws anew. */
static uint64_t draw(Input input) {
    return XXH3_64bits(input.bytes, input.length);
}

static const Outcome *read_all(Runner *runner, const char *files, Arena *arena) {
    return runner_run_text(runner, arena_format(arena, "SELECT * FROM %s", files), arena);
}

/* False if the files could not be opened. */
static bool examine(Runner *runner, const char *files, Input input) {
    Arena *arena = input.arena;
    const Outcome *all = read_all(runner, files, arena);
    TRY(all->names.count > 0 && !all->is_too_long);
    uint64_t drawn = draw(input);
    size_t column = drawn / COUNT_OF(questions) % all->names.count;
    const char *value = all->sample.count > 0 ? all->sample.items[column] : NULL;
    const char *sql =
        arena_format(arena, questions[drawn % COUNT_OF(questions)], files,
                     quoted(all->names.items[column], '"', arena), quoted(value ? value : "7", '\'', arena));
    (void)runner_run_text(runner, sql, arena);
    return true;
}

/* A Parquet file ends with its footer's length, so no insertion there would get past the first check. An
 * input may instead have a mark before the footer, and is then given the right ending. */
static Input frame_parquet(Input input) {
    const char *mark = memmem(input.bytes, input.length, FOOTER_MARK, strlen(FOOTER_MARK));
    if (mark == NULL) {
        return input;
    }
    size_t data_length = (size_t)(mark - input.bytes);
    uint32_t footer_length = (uint32_t)(input.length - data_length - strlen(FOOTER_MARK));
    Buffer *file = buffer_create(input.arena);
    buffer_append(file, input.bytes, data_length);
    buffer_append(file, mark + strlen(FOOTER_MARK), footer_length);
    buffer_append(file, &footer_length, sizeof footer_length);
    buffer_append_string(file, "PAR1");
    return (Input){file->data, file->length, input.arena};
}

void fuzz_parquet(Fuzzer *fuzzer, Input input) {
    write_file(fuzzer, "input", frame_parquet(input));
    const char *files = name_files(fuzzer, "input", "parquet", "", input.arena);
    (void)examine(fuzzer_runner(fuzzer, true, input.arena), files, input);
}

/* The input begins with lines of key=value, up to a zero byte. */
static void read_text_file(Fuzzer *fuzzer, const char *format, Input input) {
    Arena *arena = input.arena;
    Buffer *options = buffer_create(arena);
    char *lines = arena_copy_string(arena, input_take_text(&input));
    for (char *line; (line = strsep(&lines, "\n")) != NULL;) {
        const char *key = strsep(&line, "=");
        if (line != NULL) {
            buffer_append_format(options, ", %s => %s", quoted(key, '"', arena), quoted(line, '\'', arena));
        }
    }
    write_file(fuzzer, "input", input);
    const char *files = name_files(fuzzer, "input", format, buffer_string(options), arena);
    (void)examine(fuzzer_runner(fuzzer, true, arena), files, input);
}

void fuzz_csv(Fuzzer *fuzzer, Input input) {
    read_text_file(fuzzer, "csv", input);
}

void fuzz_json(Fuzzer *fuzzer, Input input) {
    read_text_file(fuzzer, "json", input);
}

static void read_table(Fuzzer *fuzzer, const char *name, Input content) {
    write_file(fuzzer, name, content);
    Arena *arena = content.arena;
    Runner *runner = fuzzer_runner(fuzzer, true, arena);
    size_t option = (draw(content) >> 32) % (2 * COUNT_OF(delta_options));
    if (examine(runner, name_files(fuzzer, "", "delta", "", arena), content) &&
        option < COUNT_OF(delta_options)) {
        (void)read_all(runner, name_files(fuzzer, "", "delta", delta_options[option], arena), arena);
    }
}

void fuzz_delta_log(Fuzzer *fuzzer, Input input) {
    read_table(fuzzer, SECOND_COMMIT, input);
}

void fuzz_delta_checkpoint(Fuzzer *fuzzer, Input input) {
    read_table(fuzzer, FIRST_CHECKPOINT, frame_parquet(input));
}

/* False if the table would only refuse it. */
static bool count_deleted_rows(Input bitmap, size_t *count) {
    const uint8_t *bytes = (const uint8_t *)bitmap.bytes;
    uint64_t limit = 0;
    TRY(roaring_measure(bytes, bitmap.length, &limit) && limit <= 16 * DELETABLE_ROWS);
    size_t word_count = (limit + 63) / 64;
    uint64_t *words = NEW_ARRAY(bitmap.arena, uint64_t, word_count);
    roaring_expand(bytes, bitmap.length, words);
    *count = 0;
    for (size_t at = 0; at < word_count; at++) {
        *count += (size_t)__builtin_popcountll(words[at]);
    }
    return limit <= DELETABLE_ROWS;
}

/* Gives the size of what is within the frame. */
static size_t write_deletions(Fuzzer *fuzzer, Input bitmap) {
    uint32_t magic = DELETIONS_MAGIC;
    size_t size = sizeof magic + bitmap.length;
    Buffer *file = buffer_create(bitmap.arena);
    buffer_append_byte(file, 1); /* the format's version */
    buffer_append_big32(file, (uint32_t)size);
    buffer_append(file, &magic, sizeof magic);
    buffer_append(file, bitmap.bytes, bitmap.length);
    buffer_append_big32(file, libdeflate_crc32(0, file->data + file->length - size, size));
    write_file(fuzzer, "deletions", (Input){file->data, file->length, bitmap.arena});
    return size;
}

/* The input gets the magic number, the frame, the checksum and the count that it needs to be believed. */
void fuzz_deletion_vector(Fuzzer *fuzzer, Input input) {
    Arena *arena = input.arena;
    size_t deleted_count = 0;
    if (!count_deleted_rows(input, &deleted_count)) {
        return;
    }
    struct stat rows;
    REQUIRE(stat(find_path(fuzzer, "rows.parquet", arena), &rows) == 0, "no rows.parquet: %m");
    const char *commit = arena_format(
        arena,
        "{\"add\": {\"path\": \"rows.parquet\", \"partitionValues\": {}, \"size\": %lld,"
        " \"modificationTime\": 1, \"dataChange\": true, \"stats\": \"{\\\"numRecords\\\": %d}\","
        " \"deletionVector\": {\"storageType\": \"p\", \"pathOrInlineDv\": \"deletions\", \"offset\": 1,"
        " \"sizeInBytes\": %zu, \"cardinality\": %zu}}}\n",
        (long long)rows.st_size, DELETABLE_ROWS, write_deletions(fuzzer, input), deleted_count);
    write_file(fuzzer, SECOND_COMMIT, (Input){commit, strlen(commit), arena});

    const char *sql = arena_format(arena, "SELECT coalesce(sum(id), 0) FROM %s", /* each id is 1 */
                                   name_files(fuzzer, "", "delta", "", arena));
    const Outcome *outcome = runner_run_text(fuzzer_runner(fuzzer, true, arena), sql, arena);
    const char *left = outcome->sample.count > 0 ? outcome->sample.items[0] : outcome->error.message;
    REQUIRE(outcome->is_too_long ||
                strcmp(left, arena_format(arena, "%zu", DELETABLE_ROWS - deleted_count)) == 0,
            "%zu of %d rows are deleted, and that leaves: %s", deleted_count, DELETABLE_ROWS, left);
}
