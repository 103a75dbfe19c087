#include "proxy/reset_admin.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "catalog/admin_password.h"
#include "catalog/data_folder.h"
#include "catalog/password.h"
#include "proxy/audit/audit.h"
#include "proxy/audit/changes.h"

/* A mistyped path must not make a new folder. */
static MUST_USE bool check_folder(const char *directory, Arena *arena, Error *error) {
    if (access(arena_format(arena, "%s/" STORE_FILE, directory), F_OK) != 0) {
        error_set_from_errno(error, "could not find a metastore in \"%s\"", directory);
        error_set_hint(error, "Name the server's data folder with --data, and run this as its owner.");
        return false;
    }
    return true;
}

/* SQL cannot drop or rename admin, nor take SUPERUSER or LOGIN from it, so only these can lock it out. */
static MUST_USE bool stage_reset(CatalogTransaction *transaction, const Snapshot *snapshot,
                                 const char *password, Arena *arena, Error *error) {
    const Object *admin = catalog_require(snapshot, OBJECT_ROLE, NO_OBJECT, DEFAULT_USER, error);
    TRY(admin);
    Object reset = *admin;
    reset.role.valid_until = reset.role.connection_limit = 0;
    TRY(reset.role.verifier = password_make_verifier(password, arena, error));
    return catalog_alter(transaction, &reset, OBJECT_PART_PASSWORD, error) &&
           catalog_alter(transaction, &reset, OBJECT_PART_VALID_UNTIL, error) &&
           catalog_alter(transaction, &reset, OBJECT_PART_CONNECTION_LIMIT, error);
}

static MUST_USE bool reset_password(Server *server, const char *password, Arena *arena, Error *error) {
    CatalogTransaction *transaction = catalog_transaction_create(server->metastore, arena);
    const Snapshot *before = metastore_snapshot(server->metastore, arena);
    TRY(stage_reset(transaction, before, password, arena, error));
    AuditEvent event = {0};
    audit_set(&event, AUDIT_ACTION, "reset-admin");
    audit_set(&event, AUDIT_USER, DEFAULT_USER);
    return audit_commit_changes(server->audit, &event, transaction, before, error);
}

bool reset_admin_run(const ServerOptions *options, Arena *arena, Error *error) {
    const MetastoreSettings *settings = &options->metastore;
    TRY(check_folder(settings->directory, arena, error));
    Server *server = server_open(options, arena, error);
    if (server == NULL) {
        if (error_has_code(error, SQLSTATE_OBJECT_IN_USE)) {
            error_set_hint(error, "Stop the server, reset the password, and start it again.");
        }
        return false;
    }
    const char *password = admin_password_choose(settings, arena, error);
    TRY(password != NULL && reset_password(server, password, arena, error));

    const char *path = arena_format(arena, "%s/%s", settings->directory, ADMIN_PASSWORD_FILE);
    bool is_given = settings->admin_password != NULL;
    (void)printf("The new password of user %s is in %s\n", DEFAULT_USER,
                 is_given ? "HEADGATE_ADMIN_PASSWORD" : path);
    if (is_given && unlink(path) != 0 && errno != ENOENT) {
        error_set_from_errno(error, "could not remove the old password in \"%s\"", path);
        return false;
    }
    return true;
}
