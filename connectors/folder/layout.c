#include "connectors/folder/layout.h"

#include <stdlib.h>
#include <strings.h>

#include "base/ascii.h"
#include "base/lookup.h"
#include "base/words.h"
#include "connectors/lake/formats.h"

#define DIGITS "0123456789"
#define HEXADECIMAL_DIGITS DIGITS "abcdefABCDEF"
#define NOTES "readme license licence notice changelog notes"
#define PART_WORDS "part data chunk file batch"

enum {
    SHORTEST_RANDOM_NAME = 8,
    COMPARED_FILE_LIMIT = 4,
};

bool layout_is_own_fault(const Error *failure) {
    return !words_contain("08 28 53 57", (char[]){failure->sqlstate[0], failure->sqlstate[1], '\0'});
}

/* Names. */

const char *layout_stem(const char *name, Arena *arena) {
    size_t length;
    return formats_find_by_extension(name, &length) != NULL ? arena_copy_text(arena, name, length) : name;
}

static const LakeFormat *find_format(const StoreFile *file) {
    return formats_find_by_extension(file->relative_path, &(size_t){0});
}

static bool has_random_part(const char *name) {
    for (; *name != '\0'; name++) {
        size_t length = strspn(name, HEXADECIMAL_DIGITS);
        /* Digits alone are more likely a date, as in orders_20240131. */
        if (length >= SHORTEST_RANDOM_NAME && strcspn(name, DIGITS) < length &&
            strspn(name, DIGITS) < length) {
            return true;
        }
    }
    return false;
}

/* As writers name the pieces of a table: part-00000, data_0, 000000_0, or a UUID. */
static bool names_part(const char *name, Arena *arena) {
    const char *stem = ascii_lower_copy(layout_stem(name, arena), arena);
    size_t letters = strspn(stem, "abcdefghijklmnopqrstuvwxyz");
    const char *rest = stem + letters + strspn(stem + letters, "-_.");
    bool is_numbered = *rest == '\0' || isdigit((unsigned char)*rest);
    return (letters == 0 && rest[strspn(rest, DIGITS "-_.")] == '\0') || has_random_part(stem) ||
           (is_numbered && words_contain(PART_WORDS, arena_copy_text(arena, stem, letters)));
}

static bool is_hidden(const char *name) {
    return *name == '_' || *name == '.';
}

/* Hive's Parquet files have no extension. */
static bool is_data(const StoreFile *file, Arena *arena) {
    const char *name = file->relative_path;
    if (find_format(file) == NULL) {
        return strchr(name, '.') == NULL && names_part(name, arena);
    }
    return !words_contain(NOTES, ascii_lower_copy(layout_stem(name, arena), arena));
}

/* Entries. */

static int compare_files(const void *left, const void *right) {
    return strcmp(((const StoreFile *)left)->path, ((const StoreFile *)right)->path);
}

static int compare_names(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* What a folder holds, apart from its data. */
typedef struct Marks {
    bool has_success; /* a job wrote it as one whole */
    bool has_strays;
    bool is_hudi;
} Marks;

static Marks keep_data(StoreFolder found, StoreFolder *kept, Arena *arena) {
    Marks marks = {.is_hudi = words_list_has(found.folders, ".hoodie")};
    FOR_EACH (file, found.files) {
        marks.has_success |= strcmp(file.relative_path, "_SUCCESS") == 0;
        if (!is_hidden(file.relative_path) && is_data(&file, arena)) {
            ARRAY_PUSH(arena, &kept->files, file);
        } else {
            marks.has_strays |= !is_hidden(file.relative_path);
        }
    }
    FOR_EACH (name, found.folders) {
        if (!is_hidden(name)) {
            ARRAY_PUSH(arena, &kept->folders, name);
        }
    }
    if (kept->files.count > 1) {
        qsort(kept->files.items, kept->files.count, sizeof(StoreFile), compare_files);
    }
    if (kept->folders.count > 1) {
        qsort(kept->folders.items, kept->folders.count, sizeof(const char *), compare_names);
    }
    return marks;
}

/* One link that leads astray should not hide what lies beside it. */
static MUST_USE bool list_entries(const Explorer *explorer, const char *folder, Arena *arena,
                                  StoreFolder *found, const Error **problem, Error *error) {
    const Store *store = explorer->store;
    Cancel *cancel = explorer->context->cancel;
    if (store->list_folder(store, folder, "", explorer->fence, cancel, arena, found, error)) {
        return true;
    }
    TRY(layout_is_own_fault(error));
    *problem = arena_copy(arena, error, sizeof *error);
    if (store->is_remote ||
        !store->list_folder(store, folder, "", explorer->lenient_fence, cancel, arena, found, error)) {
        /* A loop of links is the folder's own fault. A failing disk would make its tables seem dropped. */
        TRY(layout_is_own_fault(error));
        TRY(store->is_remote || !error_has_code(error, SQLSTATE_IO_ERROR) ||
            lookup_found_nothing("directory", folder, error));
        *found = (StoreFolder){0};
    }
    return cancel_check(cancel, error);
}

/* Files. */

static bool has_columns_of(const Table *table, const Table *other) {
    size_t found = 0;
    for (size_t wanted = 0; wanted < other->column_count; wanted++) {
        for (size_t at = 0; at < table->column_count && found == wanted; at++) {
            found += strcasecmp(table->columns[at].name, other->columns[wanted].name) == 0;
        }
    }
    return found == other->column_count;
}

/* A later file may have gained a column or two, but a table of just ids is not a part of every other. */
static bool are_alike(const Table *left, const Table *right) {
    bool is_left_wider = left->column_count > right->column_count;
    const Table *wide = is_left_wider ? left : right;
    const Table *narrow = is_left_wider ? right : left;
    return 2 * narrow->column_count > wide->column_count && has_columns_of(wide, narrow);
}

/* Opens a few, from the first to the last. One that is damaged says nothing. */
static MUST_USE bool compare_columns(const Explorer *explorer, StoreFileList files, Arena *scratch,
                                     bool *agree, Error *error) {
    size_t count = LESSER(files.count, COMPARED_FILE_LIMIT);
    const Table *first = NULL;
    *agree = false;
    for (size_t at = 0; at < count; at++) {
        const char *path = files.items[at * (files.count - 1) / (count - 1)].path;
        const Table *table = lake_open_table(explorer->lake, path, (OptionList){0}, explorer->fence,
                                             explorer->context, scratch, error);
        TRY(table != NULL || layout_is_own_fault(error));
        if (table != NULL && first != NULL && !(*agree = are_alike(first, table))) {
            break;
        }
        first = first != NULL ? first : table;
    }
    return true;
}

static bool have_one_format(StoreFileList files) {
    FOR_EACH (file, files) {
        TRY(formats_guess(file.path) == formats_guess(files.items[0].path));
    }
    return true;
}

static bool are_parts(StoreFileList files, Arena *arena) {
    FOR_EACH (file, files) {
        TRY(names_part(file.relative_path, arena));
    }
    return true;
}

/* As orders/orders.csv, or orders/orders_2024.csv. */
static bool is_named_after_folder(const StoreFile *file, Arena *arena) {
    const char *folder = arena_copy_text(arena, file->path, (size_t)(file->relative_path - file->path) - 1);
    const char *name = layout_stem(strrchr(folder, '/') != NULL ? strrchr(folder, '/') + 1 : folder, arena);
    const char *stem = layout_stem(file->relative_path, arena);
    size_t length = strlen(name);
    return strncasecmp(stem, name, length) == 0 && stem[length + strspn(stem + length, DIGITS "-_.")] == '\0';
}

static MUST_USE bool judge_files(const Explorer *explorer, StoreFileList files, Arena *arena, bool *is_table,
                                 Error *error) {
    *is_table = files.count > 0 && have_one_format(files);
    if (!*is_table || are_parts(files, arena)) {
        return true;
    }
    if (files.count == 1) {
        *is_table = is_named_after_folder(&files.items[0], arena);
        return true;
    }
    Arena *scratch = arena_create();
    bool is_judged = compare_columns(explorer, files, scratch, is_table, error);
    arena_destroy(scratch);
    return is_judged;
}

/* Folders. */

static bool is_partition(const char *name) {
    return strchr(name + 1, '=') != NULL;
}

static bool is_period(const char *name) {
    return name[strspn(name, DIGITS "-_")] == '\0';
}

static bool are_all(StringList names, bool (*holds)(const char *name)) {
    FOR_EACH (name, names) {
        TRY(holds(name));
    }
    return names.count > 0;
}

static MUST_USE bool has_folder(const Explorer *explorer, const char *folder, const char *name, Arena *arena,
                                bool *exists, Error *error) {
    *exists = false;
    return explorer->store->find_folder(explorer->store, arena_format(arena, "%s%s", folder, name),
                                        explorer->fence, explorer->context->cancel, exists, error) ||
           (layout_is_own_fault(error) && !error_has_code(error, SQLSTATE_IO_ERROR));
}

/* Folders named key=value are parts of one table, unless they are Delta tables. Those named as 2024 or 01-31
 * are if the first and the last would be tables of files themselves. */
static MUST_USE bool judge_folders(const Explorer *explorer, const char *folder, StringList names,
                                   Arena *arena, bool *is_table, Error *error) {
    if (are_all(names, is_partition)) {
        bool has_log;
        TRY(has_folder(explorer, folder, arena_format(arena, "%s/_delta_log", names.items[0]), arena,
                       &has_log, error));
        *is_table = !has_log;
        return true;
    }
    *is_table = are_all(names, is_period);
    for (size_t at = 0; *is_table && at < LESSER(names.count, 2); at++) {
        FolderLayout inner;
        const char *name = names.items[at * (names.count - 1)];
        TRY(layout_find(explorer, arena_format(arena, "%s%s/", folder, name), arena, &inner, error));
        *is_table = inner.kind == FOLDER_FILES;
    }
    return true;
}

/* Their data is Parquet, but not all of it is still in the table. */
static MUST_USE bool find_other_format(const Explorer *explorer, const char *folder,
                                       const FolderLayout *layout, Arena *arena, const char **format,
                                       Error *error) {
    StoreFolder found = {0};
    TRY(!words_list_has(layout->entries.folders, "metadata") ||
        list_entries(explorer, arena_format(arena, "%smetadata/", folder), arena, &found, &(const Error *){0},
                     error));
    FOR_EACH (file, found.files) {
        *format = strstr(file.relative_path, ".metadata.json") != NULL ? "Iceberg" : *format;
    }
    return true;
}

static MUST_USE bool judge(const Explorer *explorer, const char *folder, Marks marks, Arena *arena,
                           FolderLayout *layout, Error *error) {
    StoreFolder entries = layout->entries;
    bool is_table = marks.has_success;
    if (!is_table && entries.folders.count > 0) {
        TRY(!are_parts(entries.files, arena) ||
            judge_folders(explorer, folder, entries.folders, arena, &is_table, error));
    } else if (!is_table && strcmp(folder, explorer->root) != 0) {
        TRY(judge_files(explorer, entries.files, arena, &is_table, error));
    }
    /* What could not be listed may be a part of the table, or its log. */
    layout->kind = !is_table ? FOLDER_OF_TABLES : layout->problem != NULL ? FOLDER_UNREADABLE : FOLDER_FILES;
    return true;
}

/* In a table of partitions, the first of them shows what its files are called. */
static MUST_USE bool find_name_pattern(const Explorer *explorer, const char *folder, StoreFolder entries,
                                       Arena *arena, const char **pattern, Error *error) {
    if (entries.files.count == 0 && entries.folders.count > 0) {
        FolderLayout inner;
        folder = arena_format(arena, "%s%s/", folder, entries.folders.items[0]);
        return layout_find(explorer, folder, arena, &inner, error) &&
               find_name_pattern(explorer, folder, inner.entries, arena, pattern, error);
    }
    if (entries.files.count > 0 && have_one_format(entries.files) &&
        find_format(&entries.files.items[0]) != NULL) {
        const char *name = entries.files.items[0].relative_path;
        const char *extension = name + strlen(layout_stem(name, arena));
        *pattern = arena_format(arena, "*%.*s*", (int)strcspn(extension + 1, ".") + 1, extension);
    }
    return true;
}

bool layout_find(const Explorer *explorer, const char *folder, Arena *arena, FolderLayout *layout,
                 Error *error) {
    *layout = (FolderLayout){.kind = FOLDER_DELTA};
    /* A Delta table may have too many files to list for nothing. */
    bool has_log;
    TRY(has_folder(explorer, folder, "_delta_log", arena, &has_log, error));
    if (has_log) {
        return true;
    }
    StoreFolder found;
    TRY(list_entries(explorer, folder, arena, &found, &layout->problem, error));
    Marks marks = keep_data(found, &layout->entries, arena);
    const char *other_format = marks.is_hudi ? "Hudi" : NULL;
    TRY(find_other_format(explorer, folder, layout, arena, &other_format, error));
    if (other_format != NULL) {
        Error *problem = NEW(arena, Error);
        error_set(problem, SQLSTATE_FEATURE_NOT_SUPPORTED, "%s tables are not supported", other_format);
        layout->problem = problem;
    }
    if (other_format != NULL || (layout->problem != NULL && found.files.count + found.folders.count == 0)) {
        layout->kind = FOLDER_UNREADABLE;
        return true;
    }
    TRY(judge(explorer, folder, marks, arena, layout, error));
    return layout->kind != FOLDER_FILES || !marks.has_strays ||
           find_name_pattern(explorer, folder, layout->entries, arena, &layout->name_pattern, error);
}
