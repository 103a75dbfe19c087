/* storage.h: storage credentials and the places of files, as users define them. Nothing here sends a request,
 * and no error shows a secret. */
#pragma once

#include "catalog/catalog.h"

/* Checks the options of a storage credential, and gives it the `connection.type` that they imply if it has
 * none. Their keys are in lower case. */
MUST_USE bool storage_check_credential(Object *credential, Arena *arena, Error *error);
/* Whether the value of a credential's option must never be shown. */
bool storage_option_is_secret(const char *key);
/* Those that may be shown. One that comes from a secret has that call as its value. */
OptionList storage_show_options(const Object *credential, Arena *arena);

/* A path, or a URL in its one spelling. */
typedef struct StoragePlace {
    const char *location;
    const char *query; /* what followed "?" in a URL, or NULL. It may be a signature */
    bool is_remote;
} StoragePlace;

/* `credential` may be NULL, and otherwise has to be of the URL's kind. */
MUST_USE bool storage_parse_place(const char *text, const Object *credential, Arena *arena,
                                  StoragePlace *place, Error *error);
/* Whether the URL names all of an Azure account, as that of a Synapse data source may. */
bool storage_is_account(const char *url, Arena *arena);
/* For an external location that is such an account and holds the place: a copy that is only the place's
 * container. Otherwise the location itself. */
const Object *storage_narrow_account(const Object *location, StoragePlace place, Arena *arena);
/* With a slash at the end. */
const char *storage_as_folder(const char *location, Arena *arena);
/* The same for an absolute path, which loses its links. Its last folders need not exist yet. */
MUST_USE const char *storage_resolve_folder(const char *path, Arena *arena, Error *error);
/* The same for a file or a folder anywhere, with no slash at the end. A path may be relative. */
MUST_USE const char *storage_resolve_place(StoragePlace place, Arena *arena, Error *error);
/* The same for a table's location, as far as its first wildcard. One that leads nowhere stays as it is. */
MUST_USE const char *storage_resolve_pattern(const char *location, Arena *arena, Error *error);
/* Whether the location is that folder or file, or lies below it. It compares their texts. */
bool storage_is_within(const char *location, const char *outer);
