#include "catalog/secret.h"

const char *secret_scope(const Object *secret, Arena *arena) {
    return arena_copy_text(arena, secret->name, strcspn(secret->name, "."));
}

const char *secret_key(const Object *secret) {
    return strchr(secret->name, '.') + 1;
}

OptionList secret_fill_options(const Object *secret, const Object *connection, Arena *arena) {
    OptionList filled = {0};
    FOR_EACH (option, connection->options) {
        const char *name = option_find(connection->connection.references, option.key);
        bool refers = name != NULL && strcmp(name, secret->name) == 0;
        ARRAY_PUSH(arena, &filled, (Option){option.key, refers ? secret->secret.value : option.value});
    }
    return filled;
}

ObjectList secret_list_referrers(const Snapshot *snapshot, Arena *arena) {
    ObjectList referrers = {0};
    FOR_EACH (object, snapshot->by_id) {
        if (object->connection.references.count > 0) {
            ARRAY_PUSH(arena, &referrers, object);
        }
    }
    return referrers;
}

void secret_spread_values(Snapshot *draft, Arena *scratch) {
    ObjectList changed = {0};
    ObjectList referrers = secret_list_referrers(draft, scratch);
    FOR_EACH (connection, referrers) {
        Object filled = *connection;
        FOR_EACH (id, connection->dependencies) {
            filled.options = secret_fill_options(catalog_get(draft, id), &filled, scratch);
        }
        if (!options_equal(filled.options, connection->options)) {
            ARRAY_PUSH(scratch, &changed, snapshot_share_object(&filled, scratch));
        }
    }
    FOR_EACH (connection, changed) {
        snapshot_put(draft, connection);
    }
}
