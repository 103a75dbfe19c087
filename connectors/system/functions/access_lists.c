/* access_lists.c: aclitem, which is written "grantee=letters/grantor", and lists of options. */
#include "connectors/system/functions/access_lists.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "catalog/roles.h"
#include "connectors/system/functions/rights.h"

static void write_role(Directory *directory, uint32_t oid, Buffer *text) {
    const Object *role = directory_get_object(directory, OBJECT_ROLE, oid);
    if (role == NULL) {
        buffer_append_format(text, "%u", oid);
        return;
    }
    bool is_plain = true;
    for (const char *next = role->name; *next != '\0'; next++) {
        is_plain &= isalnum((unsigned char)*next) || *next == '_';
    }
    if (is_plain) {
        buffer_append_string(text, role->name);
    } else {
        buffer_append_quoted(text, role->name, strlen(role->name), '"');
    }
}

/* The grantee 0 is everyone. */
static void write_item(Directory *directory, uint32_t grantee, const char *letters, uint32_t grantor,
                       Buffer *text) {
    if (grantee != 0) {
        write_role(directory, grantee, text);
    }
    buffer_append_format(text, "=%s/", letters);
    write_role(directory, grantor, text);
}

/* The lists of objects. */

typedef struct Entry {
    uint32_t grantee; /* an OID */
    Rights rights;
    bool may_grant;
} Entry;

typedef ARRAY(Entry) EntryList;

static int compare_ages(const void *left, const void *right) {
    ObjectId first = (*(const Object *const *)left)->id;
    ObjectId second = (*(const Object *const *)right)->id;
    return (first > second) - (first < second);
}

/* Oldest first. Those on `column`, or if that is NULL those on the whole. */
static ObjectList find_shown_grants(Directory *directory, Securable securable, const char *column,
                                    Arena *arena) {
    const Holder *holder = sight_holder(directory);
    bool manages = standing_allows(sight_standing(directory, securable), PRIVILEGE_MANAGE);
    ObjectList shown = {0};
    do {
        ObjectList grants = securable_list_attachments(holder->snapshot, OBJECT_GRANT, securable);
        FOR_EACH (grant, grants) {
            const char *granted = grant->grant.column;
            if ((granted != NULL && column != NULL ? strcmp(granted, column) == 0 : granted == column) &&
                (manages || holder_is_grantee(holder, grant->grant.grantee))) {
                ARRAY_PUSH(arena, &shown, grant);
            }
        }
    } while (column == NULL && securable_step_outward(holder->snapshot, &securable));
    if (shown.count > 0) {
        qsort(shown.items, shown.count, sizeof(Object *), compare_ages);
    }
    return shown;
}

/* False if none of the grants gives a right on a thing of that kind. */
static bool add_entries(Directory *directory, EntryList *entries, ObjectList grants, ObjectKind kind,
                        Arena *arena) {
    Rights all = 0;
    FOR_EACH (grant, grants) {
        ObjectId role = grant->grant.grantee;
        uint32_t grantee = role != PUBLIC_ROLE ? directory_role_oid(directory, role) : 0;
        size_t at = 0;
        while (at < entries->count && entries->items[at].grantee != grantee) {
            at++;
        }
        if (at == entries->count) {
            ARRAY_PUSH(arena, entries, (Entry){.grantee = grantee});
        }
        Privileges privileges = grant_privileges(grant);
        Rights rights = rights_from_privileges(privileges, kind);
        all |= rights;
        entries->items[at].rights |= rights;
        entries->items[at].may_grant |= (privileges & PRIVILEGE_BIT(MANAGE)) != 0;
    }
    return all != 0;
}

static Value make_entry_item(Directory *directory, Entry entry, ObjectId owner, Arena *arena) {
    char letters[2 * RIGHT_COUNT + 1] = {0};
    size_t length = 0;
    for (Right right = 0; right < RIGHT_COUNT; right++) {
        if (entry.rights >> right & 1) {
            letters[length++] = right_info(right)->letter;
            if (entry.may_grant) {
                letters[length++] = '*';
            }
        }
    }
    Buffer *text = buffer_create(arena);
    write_item(directory, entry.grantee, letters, directory_role_oid(directory, owner), text);
    return system_text(buffer_string(text));
}

static Value make_list(Directory *directory, EntryList entries, ObjectId owner, Arena *arena) {
    ARRAY(Value) items = {0};
    FOR_EACH (entry, entries) {
        if (entry.rights != 0) {
            ARRAY_PUSH(arena, &items, make_entry_item(directory, entry, owner, arena));
        }
    }
    ArrayShape shape = array_shape_list(items.count);
    return array_make(TYPE_ACLITEM, &shape, items.items, arena);
}

Value access_list_of(Directory *directory, Securable securable, Arena *arena) {
    if (securable.object == NULL) {
        return value_null();
    }
    ObjectKind kind = securable_kind(securable);
    ObjectId owner = securable.object->owner;
    Rights of_everyone = kind == OBJECT_CATALOG ? RIGHT(TEMPORARY) : 0;
    Rights of_owner =
        kind == OBJECT_TABLE || kind == OBJECT_VIEW ? TABLE_RIGHTS : rights_from_privileges(UINT32_MAX, kind);
    EntryList entries = {0};
    if (of_everyone != 0) {
        ARRAY_PUSH(arena, &entries, (Entry){.rights = of_everyone});
    }
    ARRAY_PUSH(arena, &entries,
               (Entry){directory_role_oid(directory, owner), .rights = of_owner | of_everyone});
    bool is_granted =
        add_entries(directory, &entries, find_shown_grants(directory, securable, NULL, arena), kind, arena);
    return is_granted ? make_list(directory, entries, owner, arena) : value_null();
}

Value access_list_of_column(Directory *directory, Securable relation, const char *column, Arena *arena) {
    if (relation.object == NULL) {
        return value_null();
    }
    EntryList entries = {0};
    ObjectList grants = find_shown_grants(directory, relation, column, arena);
    return add_entries(directory, &entries, grants, OBJECT_TABLE, arena)
               ? make_list(directory, entries, relation.object->owner, arena)
               : value_null();
}

/* The functions. */

static MUST_USE bool make_item(const Call *call, uint32_t grantee, const char *letters, uint32_t grantor,
                               Value *item, Error *error) {
    Buffer *text = kernel_buffer(call);
    write_item(call_directory(call), grantee, letters, grantor, text);
    return give_buffer(call, text, item, error);
}

static MUST_USE bool make_default_list(const Call *call, const Value *arguments, Value *result,
                                       Error *error) {
    static const struct {
        char kind;
        const char *of_everyone;
        const char *of_owner;
    } defaults[] = {
        {'c', "", ""},   {'r', "", "arwdDxt"}, {'s', "", "rwU"}, {'d', "Tc", "CTc"}, {'f', "X", "X"},
        {'l', "U", "U"}, {'L', "", "rw"},      {'n', "", "UC"},  {'p', "", "sA"},    {'t', "", "C"},
        {'F', "", "U"},  {'S', "", "U"},       {'T', "U", "U"},
    };
    uint32_t owner = argument_oid(&arguments[1]);
    for (size_t at = 0; at < COUNT_OF(defaults); at++) {
        if (defaults[at].kind != arguments[0].integer) {
            continue;
        }
        Value items[2] = {0};
        size_t count = 0;
        TRY(*defaults[at].of_everyone == '\0' ||
            make_item(call, 0, defaults[at].of_everyone, owner, &items[count++], error));
        TRY(*defaults[at].of_owner == '\0' ||
            make_item(call, owner, defaults[at].of_owner, owner, &items[count++], error));
        ArrayShape shape = array_shape_list(count);
        return kernel_make_array(call, TYPE_ACLITEM, &shape, items, &result->string, error);
    }
    FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "unrecognized objtype abbreviation: %c",
         isascii((int)arguments[0].integer) ? (char)arguments[0].integer : '?');
}
DEFINE_CATALOG_KERNEL(default_list_kernel, make_default_list)

static MUST_USE bool make_single_item(const Call *call, const Value *arguments, Value *result, Error *error) {
    const char *name = argument_text(call, &arguments[2]);
    for (Right right = 0; right < RIGHT_COUNT; right++) {
        if (strcasecmp(name, right_info(right)->name) == 0) {
            char letters[] = {right_info(right)->letter, arguments[3].integer != 0 ? '*' : '\0', '\0'};
            return make_item(call, argument_oid(&arguments[0]), letters, argument_oid(&arguments[1]), result,
                             error);
        }
    }
    FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "unrecognized privilege type: \"%s\"", name);
}
DEFINE_CATALOG_KERNEL(single_item_kernel, make_single_item)

/* Reads up to `stop`, and steps over it. No name is everyone, and a role that has gone is its number. */
static MUST_USE bool read_role(const Call *call, const char **next, char stop, uint32_t *oid, Error *error) {
    char *name = arena_alloc(call->scratch, strlen(*next) + 1);
    size_t length = 0;
    for (bool is_quoted = false; **next != '\0' && (is_quoted || **next != stop); ++*next) {
        if (**next != '"') {
            name[length++] = **next;
        } else if (is_quoted && (*next)[1] == '"') {
            name[length++] = *++*next;
        } else {
            is_quoted = !is_quoted;
        }
    }
    *next += **next != '\0';
    Directory *directory = call_directory(call);
    const Object *role = catalog_find(directory_request(directory)->snapshot, OBJECT_ROLE, NO_OBJECT, name);
    if (role == NULL && strspn(name, "0123456789") != length) {
        FAIL(error, SQLSTATE_UNDEFINED_OBJECT, "role \"%s\" does not exist", name);
    }
    *oid = role != NULL ? directory_role_oid(directory, role->id) : (uint32_t)strtoul(name, NULL, 10);
    return true;
}

static MUST_USE bool explode_item(const Call *call, const char *item, RowSet *set, Error *error) {
    uint32_t grantee;
    uint32_t grantor;
    TRY(read_role(call, &item, '=', &grantee, error));
    const char *letters = item;
    size_t length = strcspn(letters, "/");
    item += length + (letters[length] != '\0');
    TRY(read_role(call, &item, '\0', &grantor, error));
    for (Right right = 0; right < RIGHT_COUNT; right++) {
        const char *letter = memchr(letters, right_info(right)->letter, length);
        if (letter != NULL) {
            Value row[] = {value_integer(grantor), value_integer(grantee),
                           system_text(right_info(right)->name), value_integer(letter[1] == '*')};
            listed_set_add(call, set, row);
        }
    }
    return true;
}

static MUST_USE bool open_access_list(const Call *call, const Value *arguments, RowSet *set, Error *error) {
    ArrayView items = array_view(&arguments[0].string);
    if (items.nulls != NULL) {
        FAIL(error, SQLSTATE_NULL_VALUE_NOT_ALLOWED, "ACL arrays must not contain null values");
    }
    for (size_t at = 0; at < items.count; at++) {
        Value item = array_element(&items, at);
        TRY(explode_item(call, argument_text(call, &item), set, error));
    }
    return true;
}

static MUST_USE bool open_options(const Call *call, const Value *arguments, RowSet *set, Error *error) {
    ArrayView options = array_view(&arguments[0].string);
    if (options.nulls != NULL) {
        FAIL(error, SQLSTATE_NULL_VALUE_NOT_ALLOWED, "null array element not allowed in this context");
    }
    for (size_t at = 0; at < options.count; at++) {
        Value option = array_element(&options, at);
        const char *text = argument_text(call, &option);
        const char *sign = strchrnul(text, '=');
        Value row[] = {value_string(string_view(text, (size_t)(sign - text))),
                       system_text(*sign != '\0' ? sign + 1 : NULL)};
        listed_set_add(call, set, row);
    }
    return true;
}

static const SetColumn grant_columns[] = {
    {"grantor", TYPE_OID},
    {"grantee", TYPE_OID},
    {"privilege_type", TYPE_TEXT},
    {"is_grantable", TYPE_BOOLEAN},
    {0},
};
static const SetColumn option_columns[] = {{"option_name", TYPE_TEXT}, {"option_value", TYPE_TEXT}, {0}};

static const Function functions[] = {
    STABLE_FUNCTION("acldefault", ARRAY_OF(TYPE_ACLITEM), default_list_kernel, TYPE_CHAR, TYPE_OID),
    STABLE_FUNCTION("makeaclitem", TYPE_ACLITEM, single_item_kernel, TYPE_OID, TYPE_OID, TYPE_TEXT,
                    TYPE_BOOLEAN),
    LISTED_SET_FUNCTION("aclexplode", TYPE_RECORD, open_access_list, grant_columns, ARRAY_OF(TYPE_ACLITEM)),
    LISTED_SET_FUNCTION("pg_options_to_table", TYPE_RECORD, open_options, option_columns,
                        ARRAY_OF(TYPE_TEXT)),
};

const FunctionTable access_list_functions = FUNCTION_TABLE(functions);
