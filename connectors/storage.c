#include "connectors/storage.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/lookup.h"
#include "catalog/location.h"
#include "connectors/lake/store/credential.h"

bool storage_check_credential(Object *credential, Arena *arena, Error *error) {
    const Credential *checked =
        credential_create(credential->connection.type, credential->options, arena, error);
    TRY(checked);
    credential->connection.type = credential_type(checked);
    return true;
}

bool storage_option_is_secret(const char *key) {
    return credential_option_is_secret(key);
}

OptionList storage_show_options(const Object *credential, Arena *arena) {
    OptionList shown = {0};
    FOR_EACH (option, credential->options) {
        const char *secret = option_find(credential->connection.references, option.key);
        if (secret != NULL) {
            ARRAY_PUSH(arena, &shown, (Option){option.key, arena_format(arena, "secret(%s)", secret)});
        } else if (!credential_option_is_secret(option.key)) {
            ARRAY_PUSH(arena, &shown, option);
        }
    }
    return shown;
}

bool storage_parse_place(const char *text, const Object *credential, Arena *arena, StoragePlace *place,
                         Error *error) {
    *place = (StoragePlace){.location = location_strip_scheme(text)};
    place->is_remote = url_is_remote(place->location);
    if (!place->is_remote) {
        if (credential != NULL) {
            FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "a local path takes no storage credential");
        }
        return true;
    }
    Url url;
    TRY(url_parse(place->location, arena, &url, error));
    place->location = url.text;
    place->query = url.query;
    if (credential == NULL) {
        return true;
    }
    const Credential *made =
        credential_create(credential->connection.type, credential->options, arena, error);
    return made != NULL && credential_check_url(made, &url, error);
}

static bool parse_container(const char *account, const char *container, Arena *arena, Url *url) {
    const char *text = arena_format(arena, "%s%s", storage_as_folder(account, arena), container);
    return url_parse(text, arena, url, &(Error){0}) && url->service == SERVICE_AZURE && url->host != NULL &&
           url->query == NULL && *url->key == '\0';
}

bool storage_is_account(const char *url, Arena *arena) {
    return parse_container(url, "any", arena, &(Url){0});
}

const Object *storage_narrow_account(const Object *location, StoragePlace place, Arena *arena) {
    Url file;
    Url container;
    if (!url_parse_path(place.location, arena, &file, &(Error){0}) || file.service != SERVICE_AZURE ||
        !parse_container(location->location.url, file.bucket, arena, &container) ||
        !storage_is_within(place.location, container.text)) {
        return location;
    }
    Object *narrowed = arena_copy(arena, location, sizeof *location);
    narrowed->location.path = container.text;
    return narrowed;
}

static size_t length_without_slash(const char *location) {
    size_t length = strlen(location);
    while (length > 0 && location[length - 1] == '/') {
        length--;
    }
    return length;
}

const char *storage_as_folder(const char *location, Arena *arena) {
    return arena_format(arena, "%.*s/", (int)length_without_slash(location), location);
}

const char *storage_resolve_folder(const char *path, Arena *arena, Error *error) {
    char resolved[PATH_MAX];
    if (realpath(arena_format(arena, "%s/", path), resolved) != NULL) {
        return storage_as_folder(resolved, arena);
    }
    const char *name = strrchr(path, '/') + 1;
    int cause = errno;
    struct stat status;
    if (cause != ENOENT || strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
        (*name != '\0' && lstat(path, &status) == 0)) {
        errno = cause;
        error_set_from_errno(error, "could not open directory \"%s\"", path);
        return NULL;
    }
    const char *parent =
        storage_resolve_folder(arena_copy_text(arena, path, (size_t)(name - path) - 1), arena, error);
    TRY(parent);
    return *name == '\0' ? parent : arena_format(arena, "%s%s/", parent, name);
}

const char *storage_resolve_place(StoragePlace place, Arena *arena, Error *error) {
    const char *location = place.location;
    const char *resolved = NULL;
    TRY(place.is_remote || lookup_resolve(location, arena, &resolved, error));
    if (resolved != NULL) {
        return resolved;
    }
    if (!place.is_remote) {
        location = *location == '/' ? location : arena_format(arena, "./%s", location);
        TRY(location = storage_resolve_folder(location, arena, error));
    }
    return arena_copy_text(arena, location, length_without_slash(location));
}

const char *storage_resolve_pattern(const char *location, Arena *arena, Error *error) {
    const char *end = location + strcspn(location, "*?[{");
    while (*end != '\0' && *end != '/' && end > location) {
        end--;
    }
    StoragePlace fixed = {.location = arena_copy_text(arena, location, (size_t)(end - location)),
                          .is_remote = url_is_remote(location)};
    if (end == location) {
        return location;
    }
    const char *resolved = storage_resolve_place(fixed, arena, error);
    TRY(resolved != NULL || lookup_found_nothing("file", location, error));
    return resolved != NULL ? arena_format(arena, "%s%s", resolved, end) : location;
}

bool storage_is_within(const char *location, const char *outer) {
    size_t length = length_without_slash(outer);
    return strncmp(location, outer, length) == 0 && (location[length] == '/' || location[length] == '\0');
}
