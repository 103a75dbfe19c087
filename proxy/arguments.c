#include "proxy/arguments.h"

#include <stdlib.h>
#include <strings.h>
#include <uv.h>

#include "base/cgroup.h"
#include "base/log_setup.h"
#include "cache/disk_cache.h"
#include "engine/types/digits.h"
#include "proxy/fitting.h"

enum {
    DRAIN_LIMIT_SECONDS = 86400,
    THREAD_COUNT_LIMIT = 1024
};
#define SIZE_MINIMUM_BYTES (16 * MEBIBYTE)
/* The rest is for plans, connections, the libraries and the system's cache of files. */
#define MEMORY_SHARE 0.75

/* Returns what a valid value is like, or NULL if this one is valid. */
typedef const char *FlagReader(const char *text, Arena *arena, Arguments *arguments);

typedef struct Flag {
    const char *name;
    const char *placeholder; /* NULL if it takes no value on the command line */
    const char *variable;
    const char *fallback; /* the default as a user would write it, unless it depends on the machine */
    const char *help;
    unsigned actions; /* a bit for each Action that takes it */
    FlagReader *read;
} Flag;

static bool read_count(const char *text, unsigned long minimum, unsigned long maximum, size_t *count) {
    char *end = NULL;
    *count = strtoul(text, &end, 10);
    return digit_is_decimal(*text) && *end == '\0' && *count >= minimum && *count <= maximum;
}

static const char *read_port_number(const char *text, uint16_t *port) {
    size_t number = 0;
    bool is_valid = read_count(text, 0, UINT16_MAX, &number);
    *port = (uint16_t)number;
    return is_valid ? NULL : "a number from 0 to 65535";
}

static const char *read_data(const char *text, Arena *arena, Arguments *arguments) {
    arguments->server.metastore.directory = text;
    return *text != '\0' ? NULL : "the path of a folder";
}

static const char *read_listen(const char *text, Arena *arena, Arguments *arguments) {
    arguments->listener.address = text;
    return *text != '\0' ? NULL : "an address or a host name";
}

static const char *read_port(const char *text, Arena *arena, Arguments *arguments) {
    return read_port_number(text, &arguments->listener.port);
}

static const char *read_http_port(const char *text, Arena *arena, Arguments *arguments) {
    arguments->listener.is_http_required = true;
    return read_port_number(text, &arguments->listener.http_port);
}

static const char *read_drain_timeout(const char *text, Arena *arena, Arguments *arguments) {
    return read_count(text, 0, DRAIN_LIMIT_SECONDS, &arguments->listener.drain_seconds)
               ? NULL
               : "a number of seconds from 0 to 86400";
}

static const char *read_log_format(const char *text, Arena *arena, Arguments *arguments) {
    arguments->logs_json = strcmp(text, LOG_FORMAT_JSON) == 0;
    return arguments->logs_json || strcmp(text, LOG_FORMAT_TEXT) == 0 ? NULL : "text or json";
}

static const char *read_size(const char *text, size_t *size) {
    static const char prefixes[] = "kmgt";
    char *unit = NULL;
    double bytes = strtod(text, &unit);
    unit += *unit == ' ';
    const char *prefix = *unit == '\0' ? NULL : strchr(prefixes, *unit | ('a' - 'A'));
    if (prefix != NULL) {
        bytes *= (double)(KIBIBYTE << (10 * (prefix - prefixes)));
        unit += unit[1] == 'i' ? 2 : 1;
    }
    if (!(bytes >= SIZE_MINIMUM_BYTES && bytes < (double)INT64_MAX) ||
        (*unit != '\0' && strcasecmp(unit, "b") != 0)) {
        return "a size of at least 16MB, such as 512MB or 8GB";
    }
    *size = (size_t)bytes;
    return NULL;
}

static const char *read_memory(const char *text, Arena *arena, Arguments *arguments) {
    return read_size(text, &arguments->server.memory_bytes);
}

static const char *read_spill_limit(const char *text, Arena *arena, Arguments *arguments) {
    return read_size(text, &arguments->server.spill_limit_bytes);
}

static const char *read_cache_size(const char *text, size_t *size) {
    *size = 0;
    return strcmp(text, "0") == 0 || read_size(text, size) == NULL
               ? NULL
               : "0, or a size of at least 16MB, such as 50GB";
}

static const char *read_disk_cache(const char *text, Arena *arena, Arguments *arguments) {
    return read_cache_size(text, &arguments->server.disk_cache_bytes);
}

static const char *read_result_cache(const char *text, Arena *arena, Arguments *arguments) {
    return read_cache_size(text, &arguments->server.result_cache_bytes);
}

static const char *read_threads(const char *text, Arena *arena, Arguments *arguments) {
    return read_count(text, 1, THREAD_COUNT_LIMIT, &arguments->server.thread_count)
               ? NULL
               : "a number from 1 to 1024";
}

static const char *read_truth(const char *text, Arena *arena, bool *is_true) {
    Value truth = {0};
    Error ignored;
    bool is_valid = value_read_text(type_plain(TYPE_BOOLEAN), text, strlen(text), &(Environment){0}, arena,
                                    &truth, &ignored);
    *is_true = truth.integer != 0;
    return is_valid ? NULL : "true or false";
}

static const char *read_csv(const char *text, Arena *arena, Arguments *arguments) {
    return read_truth(text, arena, &arguments->is_csv);
}

static const char *read_standby(const char *text, Arena *arena, Arguments *arguments) {
    return read_truth(text, arena, &arguments->is_standby);
}

enum {
    FOR_SERVE = 1 << ACTION_SERVE,
    FOR_SQL = 1 << ACTION_SQL,
    FOR_RESTORE = 1 << ACTION_RESTORE,
    FOR_RESET_ADMIN = 1 << ACTION_RESET_ADMIN,
};

static const Flag flags[] = {
    /* First, so that it applies to the errors in the others. */
    {.name = "--log-format",
     .placeholder = "FORM",
     .variable = LOG_FORMAT_VARIABLE,
     .fallback = LOG_FORMAT_TEXT,
     .help = "text or json, for the log on standard error",
     .actions = FOR_SERVE,
     .read = read_log_format},
    {.name = "--data",
     .placeholder = "DIR",
     .variable = "HEADGATE_DATA",
     .fallback = "./headgate-data",
     .help = "the data folder, created if it is missing",
     .actions = FOR_SERVE | FOR_SQL | FOR_RESTORE | FOR_RESET_ADMIN,
     .read = read_data},
    {.name = "--listen",
     .placeholder = "ADDR",
     .variable = "HEADGATE_LISTEN",
     .fallback = "127.0.0.1",
     .help = "the address to listen on; other machines must use TLS",
     .actions = FOR_SERVE,
     .read = read_listen},
    {.name = "--port",
     .placeholder = "PORT",
     .variable = "HEADGATE_PORT",
     .fallback = "5544",
     .help = "the port for PostgreSQL clients; 0 takes a free one",
     .actions = FOR_SERVE,
     .read = read_port},
    {.name = "--http-port",
     .placeholder = "PORT",
     .variable = "HEADGATE_HTTP_PORT",
     .help = "the port for HTTP; 0 takes a free one; by default 5545, if that is free",
     .actions = FOR_SERVE,
     .read = read_http_port},
    {.name = "--drain-timeout",
     .placeholder = "SECS",
     .variable = "HEADGATE_DRAIN_TIMEOUT",
     .fallback = "30",
     .help = "how long statements and transactions may go on after SIGTERM",
     .actions = FOR_SERVE,
     .read = read_drain_timeout},
    {.name = "--memory",
     .placeholder = "SIZE",
     .variable = "HEADGATE_MEMORY",
     .help = "memory for queries, such as 8GB; by default 75% of the machine's or cgroup's",
     .actions = FOR_SERVE | FOR_SQL,
     .read = read_memory},
    {.name = "--spill-limit",
     .placeholder = "SIZE",
     .variable = "HEADGATE_SPILL_LIMIT",
     .help = "disk for what does not fit in memory; by default 90% of what is free at the start",
     .actions = FOR_SERVE | FOR_SQL,
     .read = read_spill_limit},
    {.name = "--disk-cache",
     .placeholder = "SIZE",
     .variable = "HEADGATE_DISK_CACHE",
     .help = "disk for copies of remote files, or 0; by default 10GB, or a tenth of a smaller disk",
     .actions = FOR_SERVE | FOR_SQL,
     .read = read_disk_cache},
    {.name = "--result-cache",
     .placeholder = "SIZE",
     .variable = "HEADGATE_RESULT_CACHE",
     .fallback = "1GB",
     .help = "disk for the results of queries; with 0 none is kept, in memory either",
     .actions = FOR_SERVE | FOR_SQL,
     .read = read_result_cache},
    {.name = "--threads",
     .placeholder = "N",
     .variable = "HEADGATE_THREADS",
     .help = "the threads that run queries; by default one for each core",
     .actions = FOR_SERVE | FOR_SQL,
     .read = read_threads},
    {.name = "--csv",
     .variable = "HEADGATE_CSV",
     .help = "print CSV with a header, in place of an aligned table",
     .actions = FOR_SQL,
     .read = read_csv},
    {.name = "--standby",
     .variable = "HEADGATE_STANDBY",
     .help = "make a standby, which runs no schedules and writes no tables outside its data folder",
     .actions = FOR_RESTORE,
     .read = read_standby},
};

void arguments_print_help(FILE *file) {
    (void)fputs(
        "Headgate queries Parquet files and other databases through the PostgreSQL protocol.\n\n"
        "Usage:\n"
        "  headgate serve [FLAGS]        start the server\n"
        "  headgate sql [FLAGS] 'SQL'    run statements in this process, as admin\n"
        "  headgate restore [FLAGS] DIR  fill an empty data folder from a backup that BACKUP TO made\n"
        "  headgate reset-admin [FLAGS]  give admin a new password, as at the first start\n"
        "  headgate --help | --version\n\n"
        "Flags, and the variables that stand in for them:\n",
        file);
    for (const Flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
        const char *only = flag->actions == FOR_SERVE     ? ", serve only"
                           : flag->actions == FOR_SQL     ? ", sql only"
                           : flag->actions == FOR_RESTORE ? ", restore only"
                                                          : "";
        (void)fprintf(file, "  %-15s %-5s %s%s%s%s\n      %s\n", flag->name,
                      flag->placeholder == NULL ? "" : flag->placeholder, flag->variable, only,
                      flag->fallback == NULL ? "" : ", default ",
                      flag->fallback == NULL ? "" : flag->fallback, flag->help);
    }
    (void)fputs(
        "\nThe first start gives the user admin the password in HEADGATE_ADMIN_PASSWORD, or else a random\n"
        "one, saved in the data folder as " ADMIN_PASSWORD_FILE ".\n",
        file);
}

static bool flag_applies(const Flag *flag, Action action) {
    return (flag->actions & 1U << action) != 0;
}

/* An empty variable counts as unset. */
static const char *variable_value(const char *name) {
    const char *value = getenv(name);
    return value != NULL && *value != '\0' ? value : NULL;
}

static bool flag_read(const Flag *flag, const char *given, Arena *arena, Arguments *arguments, Error *error) {
    const char *text = given != NULL ? given : variable_value(flag->variable);
    text = text != NULL ? text : flag->fallback;
    const char *expected = text == NULL ? NULL : flag->read(text, arena, arguments);
    if (expected != NULL) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid value \"%s\" for %s: expected %s", text,
             given != NULL ? flag->name : flag->variable, expected);
    }
    return true;
}

/* Takes "--name value" or "--name=value" off the front of the words, into the flag's place in `given`. */
static bool flag_take(char ***words, char **end, Action action, const char **given, Error *error) {
    const char *word = *(*words)++;
    size_t length = strcspn(word, "=");
    for (size_t index = 0; index < COUNT_OF(flags); index++) {
        const Flag *flag = &flags[index];
        if (!flag_applies(flag, action) || strlen(flag->name) != length ||
            memcmp(flag->name, word, length) != 0) {
            continue;
        }
        if (word[length] != '=' && flag->placeholder != NULL && *words == end) {
            FAIL(error, SQLSTATE_SYNTAX_ERROR, "%s needs a value", flag->name);
        }
        given[index] = word[length] == '='         ? word + length + 1
                       : flag->placeholder == NULL ? "true"
                                                   : *(*words)++;
        return true;
    }
    FAIL(error, SQLSTATE_SYNTAX_ERROR, "unknown flag \"%.*s\"", (int)length, word);
}

/* A script may open with a comment, and so with two hyphens; but a flag's name has no spaces. */
static bool is_flag(const char *word) {
    return word[0] == '-' && strchr(word, '\n') == NULL && strcspn(word, " ") >= strcspn(word, "=");
}

static bool arguments_read_flags(char **words, char **end, Arena *arena, Arguments *arguments, Error *error) {
    const char *given[COUNT_OF(flags)] = {0};
    while (words < end) {
        if (strcmp(*words, "--") == 0) {
            words++;
        } else if (is_flag(*words)) {
            TRY(flag_take(&words, end, arguments->action, given, error));
        } else if (arguments->action == ACTION_SQL && arguments->script == NULL) {
            arguments->script = *words++;
        } else if (arguments->action == ACTION_RESTORE && arguments->backup == NULL) {
            arguments->backup = *words++;
        } else {
            FAIL(error, SQLSTATE_SYNTAX_ERROR, "unexpected argument \"%s\"", *words);
        }
    }
    if (arguments->action == ACTION_SQL && arguments->script == NULL) {
        FAIL(error, SQLSTATE_SYNTAX_ERROR, "sql needs the statements to run, as one argument");
    }
    if (arguments->action == ACTION_RESTORE && (arguments->backup == NULL || *arguments->backup == '\0')) {
        FAIL(error, SQLSTATE_SYNTAX_ERROR, "restore needs the folder of a backup");
    }
    for (size_t index = 0; index < COUNT_OF(flags); index++) {
        TRY(!flag_applies(&flags[index], arguments->action) ||
            flag_read(&flags[index], given[index], arena, arguments, error));
    }
    return true;
}

static ServerOptions server_options_by_default(void) {
    uint64_t machine = uv_get_total_memory();
    uint64_t cgroup = cgroup_memory_limit_bytes("");
    uint64_t mappable = fitting_most_memory_bytes();
    return (ServerOptions){
        .metastore = {.admin_password = variable_value("HEADGATE_ADMIN_PASSWORD"),
                      .secret_key = variable_value("HEADGATE_SECRET_KEY"),
                      .previous_secret_key = variable_value("HEADGATE_PREVIOUS_SECRET_KEY")},
        .memory_bytes = (size_t)(MEMORY_SHARE * (double)LESSER(LESSER(machine, cgroup), mappable)),
        .disk_cache_bytes = DISK_CACHE_USUAL_LIMIT,
        .thread_count = fitting_usual_thread_count(),
    };
}

bool arguments_read(char **words, size_t word_count, Arena *arena, Arguments *arguments, Error *error) {
    *arguments =
        (Arguments){.server = server_options_by_default(), .listener = {.http_port = USUAL_HTTP_PORT}};
    for (size_t index = 0; index < word_count; index++) {
        bool asks_for_help = strcmp(words[index], "--help") == 0 || strcmp(words[index], "-h") == 0;
        if (asks_for_help || strcmp(words[index], "--version") == 0) {
            arguments->action = asks_for_help ? ACTION_HELP : ACTION_VERSION;
            return true;
        }
    }
    if (word_count == 0) {
        FAIL(error, SQLSTATE_SYNTAX_ERROR, "expected a command: serve, sql, restore or reset-admin");
    }
    static const char *const commands[] = {[ACTION_SERVE] = "serve",
                                           [ACTION_SQL] = "sql",
                                           [ACTION_RESTORE] = "restore",
                                           [ACTION_RESET_ADMIN] = "reset-admin"};
    for (Action action = 0; action < COUNT_OF(commands); action++) {
        if (strcmp(words[0], commands[action]) == 0) {
            arguments->action = action;
            return arguments_read_flags(words + 1, words + word_count, arena, arguments, error);
        }
    }
    FAIL(error, SQLSTATE_SYNTAX_ERROR, "unknown command \"%s\"", words[0]);
}
