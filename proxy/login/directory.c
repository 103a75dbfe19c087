#include "proxy/login/directory.h"

#include <fcntl.h>
#include <ldap.h>
#include <pthread.h>
#include <strings.h>

#include "base/ascii.h"
#include "base/buffer.h"

typedef struct Directory {
    LDAP *handle;
    const Object *provider;
    Arena *arena;
} Directory;

static MUST_USE bool check(int status, const char *action, Error *error) {
    if (status != LDAP_SUCCESS) {
        FAIL(error, SQLSTATE_CONNECTION_FAILURE, "could not %s: %s", action, ldap_err2string(status));
    }
    return true;
}

/* Connecting. */

/* libldap sets up its global state, and then that of its TLS, at first use and with no lock. */
static void prepare_library(void) {
    LDAP *handle;
    if (ldap_initialize(&handle, NULL) == LDAP_SUCCESS) {
        ldap_set_option(handle, LDAP_OPT_X_TLS_NEWCTX, &(int){false});
        ldap_unbind_ext_s(handle, NULL, NULL);
    }
}

static void close_handle(void *handle) {
    ldap_unbind_ext_s(handle, NULL, NULL);
}

/* The same host and port as an ldap:// URL, so that connecting does not begin the handshake. */
static const char *make_plain_url(const char *url, Arena *arena) {
    LDAPURLDesc *parts;
    TRY(ldap_url_parse(url, &parts) == LDAP_URL_SUCCESS);
    const char *host = parts->lud_host != NULL ? parts->lud_host : "";
    const char *plain = arena_format(arena, strchr(host, ':') != NULL ? "ldap://[%s]:%d" : "ldap://%s:%d",
                                     host, parts->lud_port);
    ldap_free_urldesc(parts);
    return plain;
}

static MUST_USE bool create_handle(Directory *directory, Error *error) {
    const struct timeval patience = {.tv_sec = PROVIDER_PATIENCE_SECONDS};
    const struct {
        int name;
        const void *value;
    } options[] = {
        {LDAP_OPT_PROTOCOL_VERSION, &(int){LDAP_VERSION3}},
        {LDAP_OPT_REFERRALS, LDAP_OPT_OFF}, /* one could lead to a server without TLS */
        {LDAP_OPT_NETWORK_TIMEOUT, &patience},
        {LDAP_OPT_TIMEOUT, &patience},
        {LDAP_OPT_X_TLS_REQUIRE_CERT, &(int){LDAP_OPT_X_TLS_HARD}},
        {LDAP_OPT_X_TLS_CACERTFILE, provider_option(directory->provider, "ca_file")},
        {LDAP_OPT_X_TLS_NEWCTX, &(int){false}}, /* makes those before it count */
    };
    const char *url = make_plain_url(provider_option(directory->provider, "url"), directory->arena);
    TRY(check(url != NULL ? ldap_initialize(&directory->handle, url) : LDAP_PARAM_ERROR,
              "use the directory's URL", error));
    arena_add_cleanup(directory->arena, close_handle, directory->handle);
    for (size_t at = 0; at < COUNT_OF(options); at++) {
        TRY(check(ldap_set_option(directory->handle, options[at].name, options[at].value),
                  "set up TLS for the directory", error));
    }
    return true;
}

static MUST_USE bool bind_as(const Directory *directory, const char *name, const char *password,
                             const char *action, Error *error) {
    struct berval credentials = {.bv_len = strlen(password), .bv_val = (char *)password};
    return check(ldap_sasl_bind_s(directory->handle, name, LDAP_SASL_SIMPLE, &credentials, NULL, NULL, NULL),
                 action, error);
}

/* libldap limits the time of a handshake only in its asynchronous mode, in which it would not have waited
 * for the connection. So that mode begins here. */
static int start_tls(const Directory *directory) {
    int socket = -1;
    ldap_get_option(directory->handle, LDAP_OPT_DESC, &socket);
    if (fcntl(socket, F_SETFL, O_NONBLOCK) != 0 ||
        ldap_set_option(directory->handle, LDAP_OPT_CONNECT_ASYNC, LDAP_OPT_ON) != LDAP_SUCCESS) {
        return LDAP_LOCAL_ERROR;
    }
    return ldap_is_ldaps_url(provider_option(directory->provider, "url"))
               ? ldap_install_tls(directory->handle)
               : ldap_start_tls_s(directory->handle, NULL, NULL);
}

/* With GnuTLS, libldap ignores its option for this, and leaks any list of ciphers that it is given. */
static MUST_USE bool check_tls_version(const Directory *directory, Error *error) {
    char *version = NULL;
    ldap_get_option(directory->handle, LDAP_OPT_X_TLS_VERSION, &version);
    arena_add_cleanup(directory->arena, ldap_memfree, version);
    if (version == NULL || strcmp(version, "TLS1.2") < 0) {
        FAIL(error, SQLSTATE_CONNECTION_FAILURE, "the directory does not offer TLS 1.2 or later");
    }
    return true;
}

static MUST_USE bool directory_connect(Directory *directory, Error *error) {
    static pthread_once_t preparation = PTHREAD_ONCE_INIT;
    pthread_once(&preparation, prepare_library);
    TRY(create_handle(directory, error) &&
        check(ldap_connect(directory->handle), "connect to the directory", error));
    TRY(check(start_tls(directory), "start TLS with the directory, or verify its certificate", error));
    TRY(check_tls_version(directory, error));

    const Object *provider = directory->provider;
    const char *name = provider_option(provider, "bind_dn");
    return name == NULL || bind_as(directory, name, provider_option(provider, PROVIDER_PASSWORD_OPTION),
                                   "bind to the directory as bind_dn", error);
}

/* Searching. */

/* RFC 4515, section 3. */
static void append_escaped(Buffer *filter, const char *value) {
    for (const char *at = value; *at != '\0'; at++) {
        buffer_append_format(filter, strchr("*()\\", *at) != NULL ? "\\%02x" : "%c", *at);
    }
}

static const char *fill_filter(const char *pattern, OptionList values, Arena *arena) {
    Buffer *filter = buffer_create(arena);
    while (*pattern != '\0') {
        const char *before = pattern;
        FOR_EACH (value, values) {
            if (strncmp(pattern, value.key, strlen(value.key)) == 0) {
                append_escaped(filter, value.value);
                pattern += strlen(value.key);
            }
        }
        if (pattern == before) {
            buffer_append_byte(filter, *pattern++);
        }
    }
    return buffer_string(filter);
}

static void free_message(void *message) {
    ldap_msgfree(message);
}

static MUST_USE LDAPMessage *search(const Directory *directory, const char *base, const char *filter,
                                    const char *attribute, Error *error) {
    LDAPMessage *found = NULL;
    int status = ldap_search_ext_s(
        directory->handle, base, LDAP_SCOPE_SUBTREE, filter, (char *[]){(char *)attribute, NULL}, false, NULL,
        NULL, &(struct timeval){.tv_sec = PROVIDER_PATIENCE_SECONDS}, LDAP_NO_LIMIT, &found);
    arena_add_cleanup(directory->arena, free_message, found);
    TRY(check(status, "search the directory", error));
    return found;
}

static void add_values(const Directory *directory, LDAPMessage *entry, const char *attribute,
                       StringList *texts) {
    struct berval **values = ldap_get_values_len(directory->handle, entry, attribute);
    for (int at = 0; at < ldap_count_values_len(values); at++) {
        const char *text = arena_copy_text(directory->arena, values[at]->bv_val, values[at]->bv_len);
        if (strlen(text) == values[at]->bv_len) {
            ARRAY_PUSH(directory->arena, texts, text);
        }
    }
    ldap_value_free_len(values);
}

/* A directory ignores spaces and more when it compares, and an entry may have several names. Each would
 * get its own role, so only the first in order counts, as it is spelled. */
static bool is_spelled_so(const Directory *directory, LDAPMessage *entry, const char *attribute,
                          const char *user) {
    StringList names = {0};
    add_values(directory, entry, attribute, &names);
    const char *first = NULL;
    FOR_EACH (name, names) {
        first = first == NULL || strcasecmp(name, first) < 0 ? name : first;
    }
    return first != NULL && strcasecmp(first, user) == 0;
}

/* Gives the entry's distinguished name. */
static MUST_USE const char *find_user(const Directory *directory, const char *user, Error *error) {
    const Object *provider = directory->provider;
    const char *attribute = provider_option(provider, "user_attribute");
    Buffer *filter = buffer_create(directory->arena);
    buffer_append_format(filter, "(&%s(%s=", provider_option(provider, "user_filter"), attribute);
    append_escaped(filter, user);
    buffer_append_string(filter, "))");
    LDAPMessage *found =
        search(directory, provider_option(provider, "user_base"), buffer_string(filter), attribute, error);
    TRY(found);
    if (ldap_count_entries(directory->handle, found) > 1) {
        FAIL(error, SQLSTATE_INVALID_PASSWORD, "the directory has several users of that name");
    }
    LDAPMessage *entry = ldap_first_entry(directory->handle, found);
    char *name = entry != NULL && is_spelled_so(directory, entry, attribute, user)
                     ? ldap_get_dn(directory->handle, entry)
                     : NULL;
    arena_add_cleanup(directory->arena, ldap_memfree, name);
    if (name == NULL || *name == '\0') {
        FAIL(error, SQLSTATE_INVALID_PASSWORD, "the directory has no such user");
    }
    return name;
}

static MUST_USE bool find_groups(const Directory *directory, const char *entry_name, Testimony *testimony,
                                 Error *error) {
    const Object *provider = directory->provider;
    const char *base = provider_option(provider, "group_base");
    if (base == NULL) {
        return true;
    }
    Option values[] = {{"{dn}", entry_name}, {"{user}", testimony->name}};
    const char *filter =
        fill_filter(provider_option(provider, "group_filter"),
                    (OptionList){.items = values, .count = COUNT_OF(values)}, directory->arena);
    const char *attribute = provider_option(provider, "group_attribute");
    LDAPMessage *found = search(directory, base, filter, attribute, error);
    TRY(found);
    for (LDAPMessage *entry = ldap_first_entry(directory->handle, found); entry != NULL;
         entry = ldap_next_entry(directory->handle, entry)) {
        add_values(directory, entry, attribute, &testimony->groups);
    }
    return true;
}

bool directory_vouch(const Object *provider, const char *user, const char *password, Arena *arena,
                     Testimony *testimony, Error *error) {
    Directory directory = {.provider = provider, .arena = arena};
    *testimony = (Testimony){.name = ascii_lower_copy(user, arena)};
    TRY(directory_connect(&directory, error));
    const char *entry_name = find_user(&directory, user, error);
    TRY(entry_name != NULL && find_groups(&directory, entry_name, testimony, error));
    /* A bind without a password is an anonymous one, which many directories let succeed. */
    if (password == NULL || *password == '\0') {
        FAIL(error, SQLSTATE_INVALID_PASSWORD, "the password is empty");
    }
    return bind_as(&directory, entry_name, password, "bind to the directory as the user", error);
}
