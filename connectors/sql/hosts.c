#include "connectors/sql/hosts.h"

#include "base/clock.h"
#include "base/words.h"

enum {
    HOST_LIMIT = 32,
    /* A host that did not answer goes last for this many times as long as it was waited for. */
    SHUNNING_FACTOR = 10,
};

typedef struct Host {
    const char *address; /* or NULL */
    _Atomic int64_t shunned_until;
} Host;

typedef struct Attempt {
    Host *host;
    OptionList options;
} Attempt;

struct Hosts {
    const Driver *driver;
    int64_t patience_nanoseconds;
    ARRAY(Attempt) attempts;
    const char *_Atomic last_address;
};

static StringList list_values(const OptionRule *rules, OptionList options, const char *key, Arena *arena) {
    const OptionRule *rule = options_find_rule(rules, key);
    const char *value = option_find(options, key);
    return rule != NULL && value != NULL ? options_split(rule, value, arena) : (StringList){0};
}

static MUST_USE bool check_lists(StringList names, StringList ports, Error *error) {
    if (names.count > HOST_LIMIT) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "option \"host\" may list at most %d hosts",
             HOST_LIMIT);
    }
    if (words_list_has(names, "")) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "option \"host\" has an empty name");
    }
    if (ports.count > 1 && ports.count != names.count) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "could not match %zu port numbers to %zu hosts",
             ports.count, names.count);
    }
    return true;
}

bool hosts_check(const OptionRule *rules, OptionList options, Error *error) {
    Arena *scratch = arena_create();
    bool is_valid = check_lists(list_values(rules, options, "host", scratch),
                                list_values(rules, options, "port", scratch), error);
    arena_destroy(scratch);
    return is_valid;
}

static const char *find_port(StringList ports, size_t index) {
    assert(ports.count > 0); /* every type that has a host has a default port */
    return ports.items[index < ports.count ? index : 0];
}

static const char *format_address(const char *name, const char *port, Arena *arena) {
    return arena_format(arena, strchr(name, ':') != NULL ? "[%s]:%s" : "%s:%s", name, port);
}

const char *hosts_format(const OptionRule *rules, OptionList options, Arena *arena) {
    StringList ports = list_values(rules, options, "port", arena);
    StringList names = list_values(rules, options, "host", arena);
    Buffer *text = buffer_create(arena);
    for (size_t index = 0; index < names.count; index++) {
        const char *address = format_address(names.items[index], find_port(ports, index), arena);
        buffer_append_format(text, "%s%s", index > 0 ? "," : "", address);
    }
    return names.count > 0 ? buffer_string(text) : NULL;
}

/* Puts `value` in the place of the option's own. A part of a secret is as secret as the whole. */
static OptionList narrow_option(OptionList options, const char *key, const char *value, Arena *arena) {
    OptionList narrowed = {0};
    FOR_EACH (option, options) {
        ARRAY_PUSH(arena, &narrowed, strcmp(option.key, key) == 0 ? (Option){key, value} : option);
    }
    if (options_is_hidden(options, key)) {
        ARRAY_PUSH(arena, &narrowed, (Option){OPTION_HIDDEN, value});
    }
    return narrowed;
}

/* Every host is asked whether it is a standby before any is taken as it is. */
static void prefer_standbys(Hosts *hosts, Arena *arena) {
    for (size_t index = 0, count = hosts->attempts.count; index < count; index++) {
        Attempt attempt = hosts->attempts.items[index];
        hosts->attempts.items[index].options =
            narrow_option(attempt.options, OPTION_TARGET, "standby", arena);
        attempt.options = narrow_option(attempt.options, OPTION_TARGET, "any", arena);
        ARRAY_PUSH(arena, &hosts->attempts, attempt);
    }
}

Hosts *hosts_create(const Driver *driver, OptionList options, Arena *arena) {
    Hosts *hosts = NEW(arena, Hosts);
    hosts->driver = driver;
    hosts->patience_nanoseconds = options_number(options, "connect_timeout") * NANOSECONDS_PER_SECOND;
    StringList names = list_values(driver->connection_options, options, "host", arena);
    StringList ports = list_values(driver->connection_options, options, "port", arena);
    bool is_secret = options_is_hidden(options, "host") || options_is_hidden(options, "port");
    for (size_t index = 0; index < LESSER(names.count, HOST_LIMIT); index++) {
        const char *name = names.items[index], *port = find_port(ports, index);
        Attempt attempt = {
            .host = NEW(arena, Host),
            .options = narrow_option(narrow_option(options, "host", name, arena), "port", port, arena)};
        attempt.host->address = is_secret ? NULL : format_address(name, port, arena);
        ARRAY_PUSH(arena, &hosts->attempts, attempt);
    }
    if (names.count == 0) {
        ARRAY_PUSH(arena, &hosts->attempts, (Attempt){.host = NEW(arena, Host), .options = options});
    }
    if (options_has_value(options, OPTION_TARGET, "prefer-standby")) {
        prefer_standbys(hosts, arena);
    }
    return hosts;
}

static MUST_USE Link *try_host(Hosts *hosts, Attempt attempt, Error *error) {
    int64_t started = clock_nanoseconds();
    Link *link = hosts->driver->connect(attempt.options, error);
    int64_t now = clock_nanoseconds();
    bool was_silent = link == NULL && now - started >= hosts->patience_nanoseconds;
    attempt.host->shunned_until = was_silent ? now + SHUNNING_FACTOR * hosts->patience_nanoseconds : 0;
    if (link != NULL) {
        hosts->last_address = attempt.host->address;
    } else {
        options_hide_values(attempt.options, error);
    }
    return link;
}

/* Returns how many there are. */
static size_t order_attempts(const Hosts *hosts, Attempt *ordered) {
    Attempt shunned[2 * HOST_LIMIT];
    size_t count = 0, shunned_count = 0;
    int64_t now = clock_nanoseconds();
    FOR_EACH (attempt, hosts->attempts) {
        if (attempt.host->shunned_until > now) {
            shunned[shunned_count++] = attempt;
        } else {
            ordered[count++] = attempt;
        }
    }
    memcpy(ordered + count, shunned, shunned_count * sizeof *shunned);
    return count + shunned_count;
}

/* The message is about the last attempt, and the detail about those before it. */
static void add_failure(Error *error, const Error *failure, bool is_first) {
    const Error earlier = *error;
    *error = *failure;
    if (!is_first && strcmp(earlier.message, failure->message) != 0) {
        error_set_detail(error, "%s%sBefore that, %s.", earlier.detail, earlier.detail[0] != '\0' ? " " : "",
                         earlier.message);
    }
}

Link *hosts_connect(Hosts *hosts, Error *error) {
    Attempt attempts[2 * HOST_LIMIT];
    size_t count = order_attempts(hosts, attempts);
    int64_t started = clock_nanoseconds();
    for (size_t index = 0; index < count; index++) {
        int64_t silent_at =
            attempts[index].host->shunned_until - SHUNNING_FACTOR * hosts->patience_nanoseconds;
        if (index > 0 && silent_at > started) {
            continue; /* once is enough */
        }
        Error failure;
        Link *link = try_host(hosts, attempts[index], &failure);
        if (link != NULL) {
            return link;
        }
        add_failure(error, &failure, index == 0);
        TRY(!error_has_routine(error, ROUTINE_LOGIN_REFUSED));
    }
    return NULL;
}

size_t hosts_count_attempts(const Hosts *hosts) {
    return hosts->attempts.count;
}

const char *hosts_last_address(const Hosts *hosts) {
    return hosts->last_address;
}
