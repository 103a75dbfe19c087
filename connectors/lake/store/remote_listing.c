#include "connectors/lake/store/remote_listing.h"

#include "base/map.h"
#include "connectors/lake/store/errands.h"
#include "connectors/lake/store/listing_room.h"
#include "connectors/lake/store/remote_file.h"

/* Hadoop marks an empty folder with an empty file of this ending. */
#define FOLDER_MARK "_$folder$"

enum {
    FOLDER_WIDTH = 64,
    /* With this many in each, that many folders at a time give more keys than one page does. */
    LEAST_KEYS_PER_FOLDER = 40,
};

typedef struct Subfolder {
    const char *path;
    GlobState state;
} Subfolder;
typedef ARRAY(Subfolder) SubfolderList;

/* The listing of one prefix. */
typedef struct Listing {
    Place folder;
    PageQuery query;
    const Glob *glob; /* NULL to take every name */
    GlobState state;
    const char *after; /* without a glob, the name that those taken sort after */
    Cancel *cancel;
    Arena *arena;

    StoreFileList files;
    SubfolderList subfolders;
    size_t entry_count;
} Listing;

/* The state after the names of a path below the folder. It cuts the path up. */
static GlobState follow_names(const Listing *listing, char *names) {
    if (listing->glob == NULL) {
        return strcmp(names, listing->after) > 0;
    }
    GlobState state = listing->state;
    while (names != NULL && state != 0) {
        state = glob_step(listing->glob, state, strsep(&names, "/"));
    }
    return state;
}

static bool is_folder_mark(const PageEntry *entry) {
    size_t length = strlen(entry->key);
    return entry->size == 0 && length >= strlen(FOLDER_MARK) &&
           strcmp(entry->key + length - strlen(FOLDER_MARK), FOLDER_MARK) == 0;
}

static MUST_USE bool take_entry(Listing *listing, const PageEntry *entry, Map *folders, Arena *scratch,
                                Error *error) {
    const Url *url = &listing->folder.url;
    const char *rest = entry->key + strlen(url->key);
    size_t length = strlen(rest);
    bool is_folder = length > 0 && rest[length - 1] == '/';
    if (length == 0 || is_folder_mark(entry) || (is_folder && !listing->query.is_shallow)) {
        return true;
    }
    GlobState state = follow_names(listing, arena_copy_text(scratch, rest, length - is_folder));
    if (state == 0 || (!is_folder && listing->glob != NULL && !glob_takes(listing->glob, state))) {
        return true;
    }
    if (is_folder) {
        /* Azure may give one both as a prefix and as a blob. */
        if (map_put(folders, rest, length, folders) == NULL) {
            ARRAY_PUSH(listing->arena, &listing->subfolders,
                       (Subfolder){arena_format(listing->arena, "%s%s", url->text, rest), state});
        }
        return true;
    }
    Place place;
    TRY(place_admit_key(&listing->folder, entry->key, listing->arena, &place, error));
    StoreFile file = remote_file_describe(&place, entry, listing->arena);
    file.relative_path = file.path + strlen(listing->glob != NULL ? listing->glob->root : url->text);
    ARRAY_PUSH(listing->arena, &listing->files, file);
    return true;
}

static MUST_USE bool fetch_page(const Listing *listing, Arena *scratch, Page *page, Error *error) {
    const Protocol *protocol = place_protocol(&listing->folder);
    if (protocol->ask_for_page == NULL) {
        error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "listing \"%s\" is not supported",
                  listing->folder.url.text);
        error_set_hint(error, "A web server has no listings, so its URL has to name one file.");
        return false;
    }
    Call call = {.place = &listing->folder,
                 .action = "list",
                 .method = "GET",
                 .is_for_bucket = true,
                 .parameters = protocol->ask_for_page(&listing->query, scratch),
                 .cancel = listing->cancel};
    HttpAnswer answer;
    TRY(call_send(&call, scratch, &answer, error));
    *page = (Page){0};
    TRY(protocol->read_page(xml_root(answer.body), scratch, page) ||
        call_reject_answer(&call, "It is not a listing. The endpoint may be that of another service.",
                           error));
    const char *prefix = listing->query.prefix;
    FOR_EACH (entry, page->entries) {
        TRY(strncmp(entry.key, prefix, strlen(prefix)) == 0 ||
            call_reject_answer(&call, "It lists a key that was not asked for.", error));
    }
    const char *marker = listing->query.marker;
    return marker == NULL || page->marker == NULL || strcmp(marker, page->marker) != 0 ||
           call_reject_answer(&call, "It gives the same page again.", error);
}

/* Pages come one after another, but folders can be listed side by side. */
static bool has_large_subfolders(const Listing *listing, const Page *page) {
    size_t start = strlen(listing->folder.url.key);
    size_t count = 0;
    const char *previous = "";
    FOR_EACH (entry, page->entries) {
        const char *rest = entry.key + start;
        count += strncmp(rest, previous, strcspn(rest, "/") + 1) != 0;
        previous = rest;
    }
    return count > 0 && page->entries.count >= count * LEAST_KEYS_PER_FOLDER;
}

/* A page may be empty though more follow. */
static MUST_USE bool take_pages(Listing *listing, Arena *scratch, Error *error) {
    Map *folders = map_create(scratch);
    Arena *page_arena = arena_create_child(scratch);
    Page page;
    do {
        arena_reset(page_arena);
        TRY(fetch_page(listing, page_arena, &page, error));
        if (page.marker != NULL && listing->query.marker == NULL && !listing->query.is_shallow &&
            has_large_subfolders(listing, &page)) {
            listing->query.is_shallow = true;
            continue;
        }
        listing->entry_count += page.entries.count;
        for (size_t at = 0; !listing->query.wants_one && at < page.entries.count; at++) {
            TRY(take_entry(listing, &page.entries.items[at], folders, page_arena, error));
        }
        TRY(listing->arena == NULL || listing_check_room(listing->arena, listing->folder.url.text, error));
        listing->query.marker = page.marker != NULL ? arena_copy_string(scratch, page.marker) : NULL;
    } while (page.marker != NULL && !(listing->query.wants_one && listing->entry_count > 0));
    return true;
}

static MUST_USE bool run_listing(Listing *listing, Error *error) {
    Arena *scratch = arena_create();
    bool is_listed = take_pages(listing, scratch, error);
    arena_destroy(scratch);
    return is_listed;
}

bool remote_listing_has_keys(const Place *folder, Cancel *cancel, bool *has_keys, Error *error) {
    Listing listing = {
        .folder = *folder, .query = {.prefix = folder->url.key, .wants_one = true}, .cancel = cancel};
    TRY(run_listing(&listing, error));
    *has_keys = listing.entry_count > 0;
    return true;
}

bool remote_listing_read_folder(const Place *folder, const char *after, Cancel *cancel, Arena *arena,
                                StoreFolder *found, Error *error) {
    Listing listing = {.folder = *folder,
                       .query = {.prefix = folder->url.key, .is_shallow = true},
                       .after = after,
                       .cancel = cancel,
                       .arena = arena};
    /* Amazon's directory buckets are not sorted, and refuse to start anywhere. */
    if (*after != '\0' && folder->url.bucket != NULL && strstr(folder->url.bucket, "--x-s3") == NULL) {
        listing.query.after = arena_format(arena, "%s%s", folder->url.key, after);
    }
    TRY(run_listing(&listing, error));
    *found = (StoreFolder){.files = listing.files};
    FOR_EACH (subfolder, listing.subfolders) {
        const char *name = subfolder.path + strlen(folder->url.text);
        ARRAY_PUSH(arena, &found->folders, arena_copy_text(arena, name, strlen(name) - 1));
    }
    return true;
}

/* Globs. */

/* The folders of one depth, which are listed side by side. */
typedef struct Level {
    const Glob *glob;
    Place root;
    SubfolderList folders;
    Listing *listings;
} Level;

/* A folder is listed with all that is below it, unless the pattern would rule most of that out. */
static MUST_USE bool list_subfolder(void *context, size_t number, Cancel *cancel, Arena *arena,
                                    Error *error) {
    const Level *level = context;
    const Glob *glob = level->glob;
    Subfolder folder = level->folders.items[number];
    for (const char *name; (name = glob_next_folder(glob, folder.state)) != NULL;) {
        folder =
            (Subfolder){arena_format(arena, "%s%s/", folder.path, name), glob_step(glob, folder.state, name)};
        if (folder.state == 0) {
            return true;
        }
    }
    Listing *listing = &level->listings[number];
    *listing = (Listing){.glob = glob, .state = folder.state, .cancel = cancel, .arena = arena};
    TRY(place_admit_key(&level->root, folder.path + (level->root.url.key - level->root.url.text), arena,
                        &listing->folder, error));
    listing->query = (PageQuery){.prefix = arena_format(arena, "%s%s", listing->folder.url.key,
                                                        glob_next_prefix(glob, folder.state, arena)),
                                 .is_shallow = glob_is_selective(glob, folder.state)};
    return run_listing(listing, error);
}

bool remote_listing_walk(const Glob *glob, const Fence *fence, Cancel *cancel, Arena *arena,
                         StoreFileList *files, Error *error) {
    Place root = {.fence = fence};
    TRY(url_parse_path(glob->root, arena, &root.url, error));
    SubfolderList next = {0};
    ARRAY_PUSH(arena, &next, (Subfolder){glob->root, glob->start});
    while (next.count > 0) {
        Level level = {glob, root, next, NEW_ARRAY(arena, Listing, next.count)};
        TRY(errands_run_all(fence->network->threads, list_subfolder, &level, next.count, FOLDER_WIDTH, cancel,
                            arena, error));
        next = (SubfolderList){0};
        for (size_t at = 0; at < level.folders.count; at++) {
            ARRAY_EXTEND(arena, files, level.listings[at].files);
            ARRAY_EXTEND(arena, &next, level.listings[at].subfolders);
        }
    }
    return true;
}
