#include "proxy/wire/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread_sparing.h"
#include "proxy/http/server.h"
#include "proxy/schedule/timetable.h"
#include "proxy/session/configuration.h"
#include "proxy/session/registry.h"
#include "proxy/supervisor.h"
#include "proxy/wire/connection.h"
#include "proxy/wire/transport.h"

enum {
    /* How long to leave clients in the backlog when there are no descriptors or memory for them. */
    RETRY_MILLISECONDS = 250,
    DRAIN_CHECK_MILLISECONDS = 10,
    KEEPALIVE_IDLE_SECONDS = 120,
};

typedef struct Listener {
    Peer shared; /* what is the same for every client */
    int socket;
    int http_socket; /* -1 without HTTP */
    HttpServer *http;
    int signal_pipe[2];
    pthread_t signal_relay;
    Loop **loops;
    size_t accepted_count;
} Listener;

static void close_descriptor(void *descriptor) {
    close(*(int *)descriptor);
}

static void free_addresses(void *addresses) {
    freeaddrinfo(addresses);
}

static int set_option(int socket, int level, int name, int value) {
    return setsockopt(socket, level, name, &value, sizeof value);
}

static Endpoint endpoint_from_address(const struct sockaddr_storage *address, Arena *arena) {
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";
    getnameinfo((const struct sockaddr *)address, sizeof *address, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    return (Endpoint){.host = arena_copy_string(arena, host), .port = (uint16_t)strtoul(port, NULL, 10)};
}

static Endpoint endpoint_of_socket(int socket, Arena *arena) {
    struct sockaddr_storage address = {0};
    getsockname(socket, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    return endpoint_from_address(&address, arena);
}

static bool listen_on(int *listening, const char *host, uint16_t port, Arena *arena, Error *error) {
    struct addrinfo *address = NULL;
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int status = getaddrinfo(host, arena_format(arena, "%u", port), &hints, &address);
    if (status != 0) {
        FAIL(error, SQLSTATE_SYSTEM_ERROR, "could not resolve \"%s\": %s", host, gai_strerror(status));
    }
    arena_add_cleanup(arena, free_addresses, address);
    *listening = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    arena_add_cleanup(arena, close_descriptor, listening);
    /* Accepted sockets inherit the options. */
    if (*listening < 0 || set_option(*listening, SOL_SOCKET, SO_REUSEADDR, true) != 0 ||
        set_option(*listening, IPPROTO_TCP, TCP_NODELAY, true) != 0 ||
        set_option(*listening, SOL_SOCKET, SO_KEEPALIVE, true) != 0 ||
        set_option(*listening, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_SECONDS) != 0 ||
        bind(*listening, address->ai_addr, address->ai_addrlen) != 0 || listen(*listening, SOMAXCONN) != 0) {
        error_set_from_errno(error, "could not listen on port %u of %s", port, host);
        return false;
    }
    return true;
}

static sigset_t caught_signals(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    return signals;
}

/* A signalfd would wake the listener for every signal to any thread, and workers get thousands a second. */
static void relay_signals(void *argument) {
    const Listener *listener = argument;
    sigset_t signals = caught_signals();
    int received = SIGHUP;
    while (received != SIGINT && sigwait(&signals, &received) == 0 &&
           write(listener->signal_pipe[1], &received, sizeof received) == sizeof received) {
    }
}

static void stop_relaying_signals(void *resource) {
    const Listener *listener = resource;
    pthread_kill(listener->signal_relay, SIGINT);
    pthread_join(listener->signal_relay, NULL);
}

static bool listener_catch_signals(Listener *listener, Arena *arena, Error *error) {
    sigset_t signals = caught_signals();
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    if (pipe2(listener->signal_pipe, O_CLOEXEC) != 0) {
        error_set_from_errno(error, "could not catch signals");
        return false;
    }
    arena_add_cleanup(arena, close_descriptor, &listener->signal_pipe[0]);
    arena_add_cleanup(arena, close_descriptor, &listener->signal_pipe[1]);
    TRY(thread_start_light(&listener->signal_relay, "signals", relay_signals, listener, error));
    arena_add_cleanup(arena, stop_relaying_signals, listener);
    return true;
}

/* The usual soft limit, 1,024, is for programs that still use select. */
static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static LoginLimits read_login_limits(const Server *server, Arena *scratch) {
    Settings *settings = settings_create(scratch, NULL);
    configuration_read(server->configuration, settings);
    return (LoginLimits){
        .seconds = (int32_t)settings_get(settings, SETTING_AUTHENTICATION_TIMEOUT)->number,
        .delay_milliseconds = (int32_t)settings_get(settings, SETTING_FAILED_LOGIN_DELAY)->number,
        .lobby_capacity = (int32_t)settings_get(settings, SETTING_MAX_PENDING_LOGINS)->number,
    };
}

/* False if the process has run out of something that a connection needs. */
static bool listener_accept(Listener *listener, int listening, Arena *scratch) {
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    int socket = accept4(listening, (struct sockaddr *)&address, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket < 0) {
        return errno != EMFILE && errno != ENFILE && errno != ENOBUFS && errno != ENOMEM;
    }
    Peer peer = listener->shared;
    peer.ends = (SessionPeer){.client = endpoint_from_address(&address, scratch),
                              .server = endpoint_of_socket(socket, scratch)};
    peer.limits = read_login_limits(peer.server, scratch);
    peer.is_loopback = address_is_loopback(&address);
    if (listening == listener->http_socket) {
        http_server_adopt(listener->http, socket, &peer);
    } else {
        assert(peer.server->thread_count > 0);
        connection_open(listener->loops[listener->accepted_count++ % peer.server->thread_count], socket,
                        &peer);
    }
    return true;
}

/* Gives the signal if it says to stop, or else 0. */
static int listener_obey_signal(Listener *listener) {
    int received = 0;
    if (read(listener->signal_pipe[0], &received, sizeof received) != sizeof received) {
        return SIGINT;
    }
    if (received != SIGHUP) {
        return received;
    }
    Error error;
    if (tls_reload(listener->shared.tls, &error)) {
        log_info("reloaded the certificate and key");
    } else {
        log_error("keeping the old certificate and key: %s", error.message);
    }
    return 0;
}

/* Waits up to that long, or for -1 without end, for clients or a signal. Gives what listener_obey_signal
 * does. */
static int listener_attend(Listener *listener, int milliseconds, Arena *scratch) {
    struct pollfd watched[] = {{.fd = listener->signal_pipe[0], .events = POLLIN},
                               {.fd = listener->socket, .events = POLLIN},
                               {.fd = listener->http_socket, .events = POLLIN}};
    if (poll(watched, COUNT_OF(watched), milliseconds) <= 0) {
        return 0;
    }
    if (watched[0].revents != 0) {
        return listener_obey_signal(listener);
    }
    arena_reset(scratch);
    for (size_t at = 1; at < COUNT_OF(watched); at++) {
        if (watched[at].revents != 0 && !listener_accept(listener, watched[at].fd, scratch)) {
            log_warning("could not accept a connection: %m");
            poll(watched, 1, RETRY_MILLISECONDS);
        }
    }
    return 0;
}

/* A call may leave a session behind, and a session a run, so they are looked at in that order. */
static bool listener_is_busy(const Listener *listener) {
    const Server *server = listener->shared.server;
    return http_server_is_busy(listener->http) || registry_count(server->registry) > 0 ||
           timetable_is_busy(server->timetable);
}

/* The ports stay open, for cancel requests and health checks, and to tell new clients why they are refused.
 */
static void listener_drain(Listener *listener, size_t seconds, Arena *scratch) {
    const Server *server = listener->shared.server;
    int64_t deadline = clock_nanoseconds() + (int64_t)seconds * NANOSECONDS_PER_SECOND;
    registry_begin_draining(server->registry);
    for (size_t index = 0; index < server->thread_count; index++) {
        loop_post_all(listener->loops[index]);
    }
    log_info("draining for up to %zu s", seconds);
    while (listener_is_busy(listener)) {
        if (clock_nanoseconds() >= deadline ||
            listener_attend(listener, DRAIN_CHECK_MILLISECONDS, scratch) != 0) {
            log_warning("canceling what is still under way; open sessions: %zu",
                        registry_count(server->registry));
            return;
        }
    }
}

static void listener_accept_until_stopped(Listener *listener, size_t drain_seconds, Arena *scratch) {
    supervisor_notify("READY=1");
    int received = 0;
    while (received == 0) {
        received = listener_attend(listener, -1, scratch);
    }
    supervisor_notify("STOPPING=1");
    if (received == SIGTERM && drain_seconds > 0) {
        listener_drain(listener, drain_seconds, scratch);
    }
}

static void announce(const char *what, int socket, Arena *arena) {
    Endpoint own = endpoint_of_socket(socket, arena);
    log_info(strchr(own.host, ':') != NULL ? "%s on [%s]:%u" : "%s on %s:%u", what, own.host, own.port);
}

static bool listener_bind(Listener *listener, const ListenerOptions *options, Arena *arena, Error *error) {
    TRY(listen_on(&listener->socket, options->address, options->port, arena, error));
    listener->shared.sql_port = endpoint_of_socket(listener->socket, arena).port;
    if (listen_on(&listener->http_socket, options->address, options->http_port, arena, error)) {
        announce("serving HTTP", listener->http_socket, arena);
        return true;
    }
    TRY(!options->is_http_required);
    log_warning("serving without HTTP: %s; choose another with --http-port", error->message);
    close(listener->http_socket);
    listener->http_socket = -1;
    return true;
}

static bool listener_serve(Server *server, const ListenerOptions *options, Arena *arena, Error *error) {
    Listener *listener = NEW(arena, Listener);
    listener->shared = (Peer){.server = server,
                              .lobby = lobby_create(arena),
                              .throttle = throttle_create(arena),
                              .charsets = charset_cache_create(arena)};
    TRY(listener_catch_signals(listener, arena, error));
    TRY(listener->shared.tls = tls_open(server->data_directory, arena, error));
    TRY(listener->shared.authenticator = authenticator_open(server, arena, error));
    /* Before the loops, so that their clients have left it when it ends. */
    listener->shared.passthrough = passthrough_create(server, arena);
    listener->loops = NEW_ARRAY(arena, Loop *, server->thread_count);
    for (size_t index = 0; index < server->thread_count; index++) {
        TRY(listener->loops[index] = loop_start(NULL, server->planners, arena, error));
    }
    TRY(listener->http = http_server_open(server, listener->shared.tls, arena, error));
    /* Last, so that the ports close first. */
    TRY(listener_bind(listener, options, arena, error));
    Arena *schedules = arena_create_child(arena);
    TRY(timetable_start(server->timetable, schedules, error));
    const char *password_path = arena_format(arena, "%s/%s", server->data_directory, ADMIN_PASSWORD_FILE);
    if (access(password_path, F_OK) == 0) {
        log_info("the generated password of user %s is in %s", DEFAULT_USER, password_path);
    }
    announce("listening", listener->socket, arena);

    listener_accept_until_stopped(listener, options->drain_seconds, arena_create_child(arena));
    log_info("stopping");
    arena_reset(schedules);
    for (size_t index = 0; index < server->thread_count; index++) {
        loop_stop(listener->loops[index]);
    }
    return true;
}

bool listener_run(Server *server, const ListenerOptions *options, Error *error) {
    raise_descriptor_limit();
    Arena *arena = arena_create();
    bool has_served = listener_serve(server, options, arena, error);
    arena_destroy(arena);
    return has_served;
}
