#include "proxy/shell/shell.h"

#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "proxy/copy/format.h"
#include "proxy/session/session.h"
#include "proxy/shell/printer.h"
#include "proxy/wire/data_row.h"

/* How the session's thread tells the main one, which waits for signals, that it has ended. */
#define SIGNAL_ENDED SIGUSR1

enum {
    /* A cancel takes far less, unless the thread is stuck writing to a pipe that nobody reads. */
    STOP_GRACE_SECONDS = 2,
    COPY_CHUNK_BYTES = 256 * KIBIBYTE,
};

/* Workers encode rows just as for a socket, and the session's thread prints them while it waits. */
typedef struct Shell {
    Receiver receiver;
    Session *session;
    const char *script;
    Outbox *outbox;
    Printer *printer;
    Arena *arena;
    CopyWriter *copy_writer; /* during a COPY TO */
    Buffer *copy_input;
    pthread_t main_thread;
    bool has_failed;
    Error output_error; /* why printing stopped, if it did */

    pthread_mutex_t lock; /* over the news that follows */
    pthread_cond_t has_news;
    bool has_rows;
    bool is_woken;
} Shell;

static Shell *shell_of(Receiver *receiver) {
    return CONTAINER_OF(receiver, Shell, receiver);
}

static void shell_check_output(Shell *shell, bool is_printed) {
    if (!is_printed) {
        shell->has_failed = true;
        session_interrupt(shell->session, &shell->output_error);
    }
}

static void shell_print_rows(Shell *shell) {
    size_t length = 0;
    for (const char *rows; (rows = outbox_peek(shell->outbox, &length)) != NULL;) {
        shell_check_output(shell, shell->has_failed ||
                                      printer_add_rows(shell->printer, rows, length, &shell->output_error));
        if (outbox_take(shell->outbox, length)) {
            session_resume_rows(shell->session);
        }
    }
}

static bool shell_describe(Receiver *receiver, const ResultShape *shape, Error *error) {
    printer_begin(shell_of(receiver)->printer, shape);
    return true;
}

static bool shell_begin_copy(Receiver *receiver, const ResultShape *shape, Error *error) {
    Shell *shell = shell_of(receiver);
    if (!shape->copy->is_from) {
        printer_begin_copy(shell->printer);
        TRY(shell->copy_writer = copy_writer_begin(shell->outbox, shape, shell->arena, error));
    }
    return true;
}

static bool shell_read_copy(Receiver *receiver, CopyChunk *chunk, Error *error) {
    char *bytes = buffer_reserve(shell_of(receiver)->copy_input, COPY_CHUNK_BYTES);
    ssize_t length = read(STDIN_FILENO, bytes, COPY_CHUNK_BYTES);
    if (length < 0) {
        error_set_from_errno(error, "could not read from standard input");
        return false;
    }
    *chunk = (CopyChunk){.bytes = bytes, .length = (size_t)length, .is_last = length == 0};
    return true;
}

static Flow shell_write(Receiver *receiver, const Rows *rows, Error *error) {
    Shell *shell = shell_of(receiver);
    return rows->shape->copy != NULL ? copy_writer_send(shell->copy_writer, rows, error)
                                     : data_rows_send(shell->outbox, rows, NULL, error);
}

static void shell_complete(Receiver *receiver, const char *tag) {
    Shell *shell = shell_of(receiver);
    if (shell->copy_writer != NULL) {
        copy_writer_end(shell->copy_writer);
        shell->copy_writer = NULL;
    }
    shell_print_rows(shell);
    shell_check_output(shell, shell->has_failed || printer_end(shell->printer, tag, &shell->output_error));
}

static void shell_notice(Receiver *receiver, const char *severity, const Error *notice) {
    printer_report(severity, notice, shell_of(receiver)->script);
}

static void shell_announce(Shell *shell, bool *news) {
    pthread_mutex_lock(&shell->lock);
    *news = true;
    pthread_cond_signal(&shell->has_news);
    pthread_mutex_unlock(&shell->lock);
}

static void shell_announce_rows(void *context) {
    Shell *shell = context;
    shell_announce(shell, &shell->has_rows);
}

static void shell_wake(Receiver *receiver) {
    shell_announce(shell_of(receiver), &shell_of(receiver)->is_woken);
}

static void shell_print_until_woken(Shell *shell) {
    for (bool is_woken = false; !is_woken; shell_print_rows(shell)) {
        pthread_mutex_lock(&shell->lock);
        while (!shell->has_rows && !shell->is_woken) {
            pthread_cond_wait(&shell->has_news, &shell->lock);
        }
        is_woken = shell->is_woken;
        shell->has_rows = shell->is_woken = false;
        pthread_mutex_unlock(&shell->lock);
    }
}

static void shell_drive_session(void *argument) {
    Shell *shell = argument;
    Error error;
    Progress progress = session_run_script(shell->session, shell->script, &error);
    while (progress == PROGRESS_WAITING || progress == PROGRESS_READING) {
        if (progress == PROGRESS_WAITING) {
            shell_print_until_woken(shell);
        }
        progress = session_continue(shell->session, &error);
    }
    if (progress == PROGRESS_FAILED || shell->has_failed) {
        printer_report("ERROR", shell->has_failed ? &shell->output_error : &error, shell->script);
        shell->has_failed = true;
    }
    pthread_kill(shell->main_thread, SIGNAL_ENDED);
}

/* Parsing needs a deeper stack than the main thread has, which leaves that one free for the signals. */
static bool shell_supervise(Shell *shell, Error *error) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGNAL_ENDED);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    pthread_t thread;
    shell->main_thread = pthread_self();
    TRY(thread_start(&thread, "session", shell_drive_session, shell, error));
    int received = 0;
    sigwait(&signals, &received);
    if (received == SIGNAL_ENDED) {
        return pthread_join(thread, NULL) == 0;
    }
    session_interrupt(shell->session, &session_canceled_by_user);
    if (pthread_timedjoin_np(thread, NULL, &(struct timespec){.tv_sec = time(NULL) + STOP_GRACE_SECONDS}) !=
        0) {
        _Exit(EXIT_FAILURE);
    }
    return true;
}

bool shell_run(Server *server, const char *script, bool is_csv) {
    Arena *arena = arena_create();
    Shell *shell = NEW(arena, Shell);
    shell->receiver = (Receiver){.describe = shell_describe,
                                 .begin_copy = shell_begin_copy,
                                 .read_copy = shell_read_copy,
                                 .write = shell_write,
                                 .complete = shell_complete,
                                 .notice = shell_notice,
                                 .wake = shell_wake};
    shell->script = script;
    shell->arena = arena_create_child(arena);
    shell->copy_input = buffer_create(arena);
    shell->outbox =
        outbox_create(arena, server->budget, (Waker){.wake = shell_announce_rows, .context = shell});
    shell->printer = printer_create(arena, server->budget, is_csv);
    pthread_mutex_init(&shell->lock, NULL);
    pthread_cond_init(&shell->has_news, NULL);

    Error error;
    SessionRequest request = {.user = DEFAULT_USER, .catalog = DEFAULT_CATALOG};
    shell->session = session_open(server, &request, &shell->receiver, &error);
    bool has_run = shell->session != NULL && shell_supervise(shell, &error);
    if (!has_run) {
        printer_report("FATAL", &error, script);
    }
    if (shell->session != NULL) {
        session_close(shell->session);
    }
    bool has_succeeded = has_run && !shell->has_failed;
    arena_destroy(arena);
    return has_succeeded;
}
