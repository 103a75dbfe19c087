#include "proxy/login/provider.h"

#include <unistd.h>

#include "base/words.h"

#define SYSTEM_AUTHORITIES "/etc/ssl/certs/ca-certificates.crt"

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* An "@" could follow a password, which would then be shown. */
static bool is_url(const char *value, const char *scheme) {
    return starts_with(value, scheme) && value[strlen(scheme)] != '\0' && strpbrk(value, "@ ,") == NULL;
}

static bool is_ldap_url(const char *value) {
    return is_url(value, "ldaps://") || is_url(value, "ldap://");
}

static bool is_https_url(const char *value) {
    return is_url(value, "https://");
}

static bool is_filter(const char *value) {
    return value[0] == '(' && value[strlen(value) - 1] == ')';
}

static bool is_file(const char *value) {
    return value[0] == '/' && access(value, R_OK) == 0;
}

static bool is_boolean(const char *value) {
    return words_contain("true false", value);
}

static bool is_count(const char *value) {
    return value[strspn(value, "0123456789")] == '\0' && strlen(value) <= strlen("86400") && value[0] != '0';
}

typedef struct ValueRule {
    bool (*admits)(const char *value);
    const char *description;
} ValueRule;

static const ValueRule ldap_url = {is_ldap_url,
                                   "one URL that begins with ldaps:// or, for StartTLS, ldap://"};
static const ValueRule https_url = {is_https_url, "a URL that begins with https://"};
static const ValueRule filter = {is_filter, "an LDAP filter in parentheses"};
static const ValueRule file = {is_file, "the absolute path of a file that the server can read"};
static const ValueRule boolean = {is_boolean, "true or false"};
static const ValueRule count = {is_count, "a whole number from 1 to 99999"};

typedef struct ProviderOption {
    const char *providers; /* those that take it */
    const char *key;
    const ValueRule *rule; /* NULL for any text */
    const char *initial;
    bool is_required;
} ProviderOption;

#define BOTH PROVIDER_LDAP " " PROVIDER_OPENID

static const ProviderOption known_options[] = {
    {PROVIDER_LDAP, "url", .rule = &ldap_url, .is_required = true},
    {PROVIDER_LDAP, "bind_dn", .rule = NULL},
    {PROVIDER_LDAP, PROVIDER_PASSWORD_OPTION, .rule = NULL},
    {PROVIDER_LDAP, "user_base", .is_required = true},
    {PROVIDER_LDAP, "user_attribute", .initial = "uid"},
    {PROVIDER_LDAP, "user_filter", .rule = &filter, .initial = "(objectClass=*)"},
    {PROVIDER_LDAP, "group_base", .rule = NULL},
    {PROVIDER_LDAP, "group_attribute", .initial = "cn"},
    {PROVIDER_LDAP, "group_filter", .rule = &filter,
     .initial = "(|(member={dn})(uniqueMember={dn})(memberUid={user}))"},

    {PROVIDER_OPENID, "issuer", .rule = &https_url, .is_required = true},
    {PROVIDER_OPENID, "audience", .is_required = true},
    {PROVIDER_OPENID, "jwks_url", .rule = &https_url},
    {PROVIDER_OPENID, "user_claim", .initial = "sub"},
    {PROVIDER_OPENID, "groups_claim", .initial = "groups"},
    {PROVIDER_OPENID, "key_refresh_seconds", .rule = &count, .initial = "30"},

    {BOTH, "ca_file", .rule = &file, .initial = SYSTEM_AUTHORITIES},
    {BOTH, "allow_administrators", .rule = &boolean, .initial = "false"},
};

static const ProviderOption *find_known(const Object *provider, const char *key) {
    for (size_t at = 0; at < COUNT_OF(known_options); at++) {
        if (words_contain(known_options[at].providers, provider->name) &&
            strcmp(known_options[at].key, key) == 0) {
            return &known_options[at];
        }
    }
    return NULL;
}

const char *provider_option(const Object *provider, const char *key) {
    const char *value = option_find(provider->options, key);
    return value != NULL ? value : find_known(provider, key)->initial;
}

static MUST_USE bool check_option(const Object *provider, Option option, Error *error) {
    const ProviderOption *known = find_known(provider, option.key);
    if (known == NULL && !starts_with(option.key, PROVIDER_GROUP_PREFIX)) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "login provider %s has no option \"%s\"",
             provider->name, option.key);
    }
    if (*option.value == '\0') {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "option \"%s\" must not be empty", option.key);
    }
    if (known != NULL && known->rule != NULL && !known->rule->admits(option.value)) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "option \"%s\" must be %s", option.key,
             known->rule->description);
    }
    bool maps_group = known == NULL;
    if (maps_group && strcmp(provider->name, PROVIDER_LDAP) == 0 &&
        provider_option(provider, "group_base") == NULL) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "option \"%s\" needs option \"group_base\"",
             option.key);
    }
    return true;
}

bool provider_check(const Object *provider, Error *error) {
    if (!words_contain(BOTH, provider->name)) {
        error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "login provider \"%s\" is not supported",
                  provider->name);
        error_set_hint(error, "The providers are " PROVIDER_LDAP " and " PROVIDER_OPENID ".");
        return false;
    }
    /* A secret may be given another value later, which nothing would check. */
    FOR_EACH (reference, provider->connection.references) {
        if (strcmp(reference.key, PROVIDER_PASSWORD_OPTION) != 0) {
            FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "option \"%s\" cannot be a secret", reference.key);
        }
    }
    FOR_EACH (option, provider->options) {
        TRY(check_option(provider, option, error));
    }
    for (size_t at = 0; at < COUNT_OF(known_options); at++) {
        const ProviderOption *known = &known_options[at];
        if (known->is_required && words_contain(known->providers, provider->name) &&
            option_find(provider->options, known->key) == NULL) {
            FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "login provider %s needs option \"%s\"",
                 provider->name, known->key);
        }
    }
    if ((option_find(provider->options, "bind_dn") == NULL) !=
        (option_find(provider->options, PROVIDER_PASSWORD_OPTION) == NULL)) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE,
             "options \"bind_dn\" and \"bind_password\" go together");
    }
    return true;
}
