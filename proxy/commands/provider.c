/* CREATE LOGIN PROVIDER, DROP LOGIN PROVIDER and SHOW LOGIN PROVIDERS. */
#include "proxy/login/provider.h"

#include "proxy/commands/run.h"

static const char *provider_name(const Run *run) {
    return run->command->names.items[0].name.text;
}

bool run_create_provider(const Run *run, Error *error) {
    TRY(run_authorize(run, PRIVILEGE_ADMINISTER, NULL, error));
    TRY(credential_refuse_token(run->context->credential, "create a login provider", error));
    Object provider = {.kind = OBJECT_PROVIDER, .name = provider_name(run)};
    TRY(run_take_options(run, &provider, error) && provider_check(&provider, error));
    const Object *replaced = catalog_find(run->snapshot, OBJECT_PROVIDER, NO_OBJECT, provider.name);
    TRY(replaced == NULL || !run->command->or_replace || run_drop_attachment(run, replaced, error));
    return catalog_create(run->context->transaction, &provider, error);
}

bool run_drop_provider(const Run *run, Error *error) {
    TRY(run_authorize(run, PRIVILEGE_ADMINISTER, NULL, error));
    const Object *provider =
        catalog_require(run->snapshot, OBJECT_PROVIDER, NO_OBJECT, provider_name(run), error);
    return run_drop_attachment(run, provider, error);
}

bool run_show_providers(const Run *run, Error *error) {
    TRY(run_authorize(run, PRIVILEGE_ADMINISTER, NULL, error));
    ObjectList providers = catalog_list(run->snapshot, OBJECT_PROVIDER, NO_OBJECT);
    FOR_EACH (provider, providers) {
        FOR_EACH (option, provider->options) {
            bool is_secret = strcmp(option.key, PROVIDER_PASSWORD_OPTION) == 0;
            run_add_row(run, (Row){{provider->name, option.key, is_secret ? NULL : option.value}});
        }
    }
    return true;
}
