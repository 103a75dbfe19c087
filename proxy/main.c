/* main.c: the headgate program. It exits with 0 on success, 1 on an error and 2 on a bad command line. */
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/log_setup.h"
#include "engine/vector/instruction_set.h"
#include "proxy/arguments.h"
#include "proxy/backup/backup.h"
#include "proxy/fitting.h"
#include "proxy/reset_admin.h"
#include "proxy/shell/shell.h"
#include "proxy/wire/listener.h"

enum {
    EXIT_USAGE = 2
};

static int report(const Error *error, int status) {
    (void)fprintf(stderr, "headgate: %s\n", error->message);
    const char *hint = status == EXIT_USAGE ? "Try \"headgate --help\"." : error->hint;
    (void)fprintf(stderr, "%s%s", error->detail, *error->detail == '\0' ? "" : "\n");
    (void)fprintf(stderr, "%s%s", hint, *hint == '\0' ? "" : "\n");
    return status;
}

static int report_to_log(const Error *error, int status) {
    log_error("%s%s%s%s%s", error->message, *error->detail != '\0' ? " DETAIL: " : "", error->detail,
              *error->hint != '\0' ? " HINT: " : "", error->hint);
    return status;
}

static MUST_USE Server *open_server(Arguments *arguments, Arena *arena, Error *error) {
    TRY(instruction_set_check(error) && fitting_apply(&arguments->server, error));
    return server_open(&arguments->server, arena, error);
}

static int serve(Arguments *arguments, Arena *arena) {
    log_capture_stderr();
    Error error;
    Server *server = open_server(arguments, arena, &error);
    return server != NULL && listener_run(server, &arguments->listener, &error)
               ? EXIT_SUCCESS
               : report_to_log(&error, EXIT_FAILURE);
}

static int restore(const Arguments *arguments) {
    Error error;
    BackupReport done;
    if (!backup_restore(arguments->backup, arguments->server.metastore.directory, arguments->is_standby,
                        &done, &error)) {
        return report(&error, EXIT_FAILURE);
    }
    printf("restored %" PRIu64 " files, of %" PRIu64 " bytes, to \"%s\"%s\n", done.file_count, done.bytes,
           done.folder, done.is_standby ? " as a standby" : "");
    return EXIT_SUCCESS;
}

static int run(char **words, size_t word_count, Arena *arena) {
    Error error;
    Arguments arguments;
    bool is_understood = arguments_read(words, word_count, arena, &arguments, &error);
    log_set_format(arguments.logs_json ? LOG_FORMAT_JSON : LOG_FORMAT_TEXT);
    if (!is_understood) {
        return arguments.logs_json ? report_to_log(&error, EXIT_USAGE) : report(&error, EXIT_USAGE);
    }
    if (arguments.action == ACTION_SERVE) {
        return serve(&arguments, arena);
    }
    if (arguments.action == ACTION_RESET_ADMIN) {
        return instruction_set_check(&error) && reset_admin_run(&arguments.server, arena, &error)
                   ? EXIT_SUCCESS
                   : report(&error, EXIT_FAILURE);
    }
    if (arguments.action == ACTION_HELP) {
        arguments_print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (arguments.action == ACTION_RESTORE) {
        return restore(&arguments);
    }
    if (arguments.action == ACTION_VERSION) {
        puts("headgate " HEADGATE_VERSION);
        return EXIT_SUCCESS;
    }
    Server *server = open_server(&arguments, arena, &error);
    if (server == NULL) {
        return report(&error, EXIT_FAILURE);
    }
    return shell_run(server, arguments.script, arguments.is_csv) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int count, char **words) {
    if (count == 2 && strcmp(words[1], CONNECTOR_CHILD_COMMAND) == 0) {
        return connector_child_main();
    }
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    Arena *arena = arena_create();
    int status = run(words + 1, (size_t)count - 1, arena);
    arena_destroy(arena);
    return status;
}
