/* A task's record is a file named by its id, with one line of numbers. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/lookup.h"
#include "proxy/schedule/task.h"

enum {
    NUMBER_COUNT = 7,
    LINE_BYTES = NUMBER_COUNT * sizeof "-9223372036854775808 ",
};

/* In microseconds since 1970. No time that was ever recorded is later. */
#define LATEST_TIME (INT64_C(1) << 56)

typedef struct RecordPath {
    char text[PATH_MAX];
} RecordPath;

static RecordPath record_path(const char *folder, ObjectId task) {
    RecordPath path;
    (void)snprintf(path.text, sizeof path.text, "%s/%u", folder, task);
    return path;
}

bool task_record_save(const char *folder, ObjectId task, const TaskRecord *record, Error *error) {
    if (mkdir(folder, S_IRWXU) == 0) {
        TRY(file_sync_name(folder, error));
    } else if (errno != EEXIST) {
        error_set_from_errno(error, "could not create the scheduler's folder");
        return false;
    }
    const RunFacts *latest = &record->latest;
    char line[LINE_BYTES];
    int length =
        snprintf(line, sizeof line, "%" PRId64 " %u %u %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n",
                 record->served, latest->status, latest->trigger, latest->attempt, latest->due, latest->start,
                 latest->end);
    return file_write_private(record_path(folder, task).text, line, (size_t)length, error);
}

/* The line is empty if the file is gone. */
static MUST_USE bool read_line(const char *path, char line[LINE_BYTES], Error *error) {
    memset(line, 0, LINE_BYTES);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    bool is_read = (descriptor >= 0 && read(descriptor, line, LINE_BYTES - 1) >= 0) ||
                   lookup_found_nothing("file", path, error);
    if (descriptor >= 0) {
        close(descriptor);
    }
    return is_read;
}

static bool read_numbers(char *rest, int64_t numbers[NUMBER_COUNT]) {
    for (size_t at = 0; at < NUMBER_COUNT; at++) {
        const char *start = rest;
        numbers[at] = strtoll(start, &rest, 10);
        TRY(rest != start && numbers[at] >= 0 && numbers[at] < LATEST_TIME);
    }
    return true;
}

bool task_record_load(const char *folder, ObjectId task, TaskRecord *record, Error *error) {
    char line[LINE_BYTES];
    TRY(read_line(record_path(folder, task).text, line, error));
    int64_t numbers[NUMBER_COUNT];
    if (!read_numbers(line, numbers) || numbers[1] >= RUN_STATUS_COUNT || numbers[2] >= TRIGGER_COUNT ||
        numbers[3] > INT32_MAX) {
        return true;
    }
    *record = (TaskRecord){.served = LESSER(numbers[0], schedule_now()),
                           .latest = {.status = (RunStatus)numbers[1],
                                      .trigger = (RunTrigger)numbers[2],
                                      .attempt = numbers[3],
                                      .due = numbers[4],
                                      .start = numbers[5],
                                      .end = numbers[6]}};
    return true;
}

void task_record_remove(const char *folder, ObjectId task) {
    unlink(record_path(folder, task).text);
}

bool task_records_list(const char *folder, Arena *arena, ObjectIdList *tasks, Error *error) {
    *tasks = (ObjectIdList){0};
    StringList names;
    TRY(lookup_names(folder, arena, &names, error) || lookup_found_nothing("directory", folder, error));
    FOR_EACH (name, names) {
        char *end = NULL;
        ObjectId id = (ObjectId)strtoul(name, &end, 10);
        if (id != NO_OBJECT && *end == '\0') {
            ARRAY_PUSH(arena, tasks, id);
        }
    }
    return true;
}
