/* privileges.c: has_table_privilege and its kin. Each takes a user, who may be left out, an object by its
 * name or OID, and a list of privileges, of which one is enough. An OID of nothing gives null. */
#include <ctype.h>
#include <strings.h>

#include "base/words.h"
#include "catalog/roles.h"
#include "connectors/system/builtin/routines.h"
#include "connectors/system/builtin/tables.h"
#include "connectors/system/builtin/types.h"
#include "connectors/system/functions/rights.h"

typedef struct Inquiry {
    const Call *call;
    const Value *arguments;
    size_t object; /* the index of that argument */
    Directory *directory;
    Holder holder;

    bool exists;
    Holding holding;
} Inquiry;

typedef struct Subject {
    Rights rights;
    size_t object_arguments;
    /* Sets the inquiry's last two fields, unless there is no such object. */
    MUST_USE bool (*inquire)(Inquiry *inquiry, Error *error);
    bool is_role; /* whose privileges are spelled differently */
} Subject;

static bool answer(Inquiry *inquiry, Holding holding) {
    inquiry->exists = !holding.is_untold;
    inquiry->holding = holding;
    return true;
}

static MUST_USE bool find_oid(const Inquiry *inquiry, DirectoryKind kind, uint32_t *oid, Error *error) {
    return argument_object(inquiry->call, inquiry->arguments, inquiry->object, kind, oid, error);
}

static MUST_USE bool find_root(const Inquiry *inquiry, ObjectKind kind, const Object **object, Error *error) {
    return argument_root_object(inquiry->call, inquiry->arguments, inquiry->object, kind, object, error);
}

/* NULL if the argument is not a name. */
static const char *given_name(const Inquiry *inquiry, size_t index) {
    TRY(type_is_string(inquiry->call->function->arguments[index]));
    return argument_text(inquiry->call, &inquiry->arguments[index]);
}

static MUST_USE bool find_relation(const Inquiry *inquiry, const DirectoryRelation **relation, Error *error) {
    uint32_t oid;
    TRY(find_oid(inquiry, DIRECTORY_RELATION, &oid, error));
    *relation = directory_get_relation(inquiry->directory, oid);
    return true;
}

static MUST_USE bool inquire_table(Inquiry *inquiry, Error *error) {
    const DirectoryRelation *relation;
    TRY(find_relation(inquiry, &relation, error));
    return relation == NULL ||
           answer(inquiry, rights_on_relation(inquiry->directory, &inquiry->holder, relation));
}

static MUST_USE bool inquire_any_column(Inquiry *inquiry, Error *error) {
    const DirectoryRelation *relation;
    TRY(find_relation(inquiry, &relation, error));
    return relation == NULL ||
           answer(inquiry, rights_on_column(inquiry->directory, &inquiry->holder, relation, NULL));
}

/* None for an index. */
static StringList list_column_names(const Inquiry *inquiry, const DirectoryRelation *relation) {
    if (relation->object != NULL && relation->kind == 'v') {
        return relation->object->view.column_names;
    }
    StringList names = {0};
    const ListedRelation *listed = directory_describe_table(inquiry->directory, relation);
    for (size_t at = 0; listed != NULL && at < listed->columns.count; at++) {
        ARRAY_PUSH(inquiry->call->scratch, &names, listed->columns.items[at].name);
    }
    return names;
}

static MUST_USE bool inquire_column(Inquiry *inquiry, Error *error) {
    const DirectoryRelation *relation;
    TRY(find_relation(inquiry, &relation, error));
    if (relation == NULL) {
        return true;
    }
    const char *name = given_name(inquiry, inquiry->object + 1);
    Int128 number = inquiry->arguments[inquiry->object + 1].integer;
    StringList names = list_column_names(inquiry, relation);
    /* The system's hidden columns are numbered below zero. */
    if (relation->kind == 'i' || (name == NULL && number < 0)) {
        return answer(inquiry, rights_on_relation(inquiry->directory, &inquiry->holder, relation));
    }
    if (name != NULL && !sight_shows_column(inquiry->directory, relation, name)) {
        return answer(inquiry, (Holding){0});
    }
    FOR_EACH (column, names) {
        if (name != NULL ? strcmp(column, name) == 0 : number == (Int128)column_at + 1) {
            return answer(inquiry, rights_on_column(inquiry->directory, &inquiry->holder, relation, column));
        }
    }
    if (name != NULL) {
        FAIL(error, SQLSTATE_UNDEFINED_COLUMN, "column \"%s\" of relation \"%s\" does not exist", name,
             relation->name);
    }
    return true;
}

static MUST_USE bool inquire_sequence(Inquiry *inquiry, Error *error) {
    const DirectoryRelation *relation;
    TRY(find_relation(inquiry, &relation, error));
    if (relation != NULL) {
        FAIL(error, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is not a sequence", relation->name);
    }
    return true;
}

static MUST_USE bool inquire_schema(Inquiry *inquiry, Error *error) {
    const char *name = given_name(inquiry, inquiry->object);
    const DirectorySchema *schema =
        name != NULL
            ? directory_find_schema(inquiry->directory, name)
            : directory_get_schema(inquiry->directory, argument_oid(&inquiry->arguments[inquiry->object]));
    if (schema == NULL && name != NULL) {
        object_report_missing(OBJECT_SCHEMA, name, error);
        return false;
    }
    return schema == NULL || answer(inquiry, rights_on_schema(inquiry->directory, &inquiry->holder, schema));
}

/* NULL is something built in, on which everyone has `rights`. */
static bool answer_for_object(Inquiry *inquiry, const Object *object, Rights rights) {
    return answer(inquiry, object != NULL ? rights_on(inquiry->directory, &inquiry->holder,
                                                      (Securable){.object = object})
                                          : rights_of_everyone(&inquiry->holder, rights));
}

static MUST_USE bool inquire_database(Inquiry *inquiry, Error *error) {
    const Object *catalog;
    TRY(find_root(inquiry, OBJECT_CATALOG, &catalog, error));
    return catalog == NULL || answer_for_object(inquiry, catalog, 0);
}

static MUST_USE bool inquire_server(Inquiry *inquiry, Error *error) {
    const Object *connection;
    TRY(find_root(inquiry, OBJECT_CONNECTION, &connection, error));
    return connection == NULL || answer_for_object(inquiry, connection, 0);
}

static MUST_USE bool inquire_function(Inquiry *inquiry, Error *error) {
    uint32_t oid;
    TRY(find_oid(inquiry, DIRECTORY_SIGNATURE, &oid, error));
    const CatalogRoutine *routine = catalog_routine_get(inquiry->directory, oid, inquiry->call->scratch);
    return routine == NULL || answer_for_object(inquiry, routine->object, RIGHT(EXECUTE));
}

static MUST_USE bool inquire_type(Inquiry *inquiry, Error *error) {
    uint32_t oid;
    CatalogType type;
    TRY(find_oid(inquiry, DIRECTORY_TYPE, &oid, error));
    return !catalog_type_get(inquiry->directory, oid, inquiry->call->scratch, &type) ||
           answer_for_object(inquiry, NULL, RIGHT(USAGE));
}

static MUST_USE bool inquire_fixed(Inquiry *inquiry, const FixedRow *rows, const char *kind, Rights rights,
                                   Error *error) {
    const char *name = given_name(inquiry, inquiry->object);
    for (; rows->name != NULL; rows++) {
        if (name != NULL ? strcmp(rows->name, name) == 0
                         : rows->oid == inquiry->arguments[inquiry->object].integer) {
            return answer_for_object(inquiry, NULL, rights);
        }
    }
    if (name != NULL) {
        FAIL(error, SQLSTATE_UNDEFINED_OBJECT, "%s \"%s\" does not exist", kind, name);
    }
    return true;
}

static MUST_USE bool inquire_language(Inquiry *inquiry, Error *error) {
    return inquire_fixed(inquiry, builtin_languages, "language", RIGHT(USAGE), error);
}

static MUST_USE bool inquire_tablespace(Inquiry *inquiry, Error *error) {
    return inquire_fixed(inquiry, builtin_tablespaces, "tablespace", RIGHT(CREATE), error);
}

/* psql and other tools ask about these. Here they have no members. */
static const char postgres_roles[] =
    "pg_checkpoint pg_database_owner pg_execute_server_program pg_monitor pg_read_all_data "
    "pg_read_all_settings pg_read_all_stats pg_read_server_files pg_signal_backend pg_stat_scan_tables "
    "pg_write_all_data pg_write_server_files";

/* MEMBER goes as the right SET. Administrators count as members of every role. */
static MUST_USE bool inquire_role(Inquiry *inquiry, Error *error) {
    const char *name = given_name(inquiry, inquiry->object);
    const Object *role = NULL;
    TRY((name != NULL && words_contain(postgres_roles, name)) ||
        find_root(inquiry, OBJECT_ROLE, &role, error));
    const Holder *holder = &inquiry->holder;
    if (holder_is_administrator(holder)) {
        return answer(inquiry, rights_of_everyone(holder, RIGHT(USAGE) | RIGHT(SET)));
    }
    Holding holding = {0};
    if (role != NULL && holder->account != NULL) {
        ObjectId user = holder->account->id;
        holding.rights = (holder_is_grantee(holder, role->id) ? RIGHT(USAGE) : 0) |
                         (role_belongs_to(holder->snapshot, user, role->id, BELONGING_ANY) ? RIGHT(SET) : 0);
        holding.may_grant = role_administers(holder->snapshot, user, role->id);
    }
    return answer(inquiry, holding);
}

/* Privileges as text. */

typedef struct Words {
    const char *text;
    size_t length;
} Words;

static Words trim(const char *start, const char *end) {
    while (start < end && isspace((unsigned char)*start)) {
        start++;
    }
    while (end > start && isspace((unsigned char)end[-1])) {
        end--;
    }
    return (Words){start, (size_t)(end - start)};
}

static bool spells(Words words, const char *text) {
    return words.length == strlen(text) && strncasecmp(words.text, text, words.length) == 0;
}

static bool drop_suffix(Words *words, const char *suffix) {
    size_t length = strlen(suffix);
    TRY(words->length > length && spells((Words){words->text + words->length - length, length}, suffix));
    words->length -= length;
    return true;
}

static Rights find_right(Words words, const Subject *subject) {
    if (subject->is_role && spells(words, "MEMBER")) {
        return RIGHT(SET);
    }
    for (Right right = 0; right < RIGHT_COUNT; right++) {
        if (spells(words, right_info(right)->name) || (right == RIGHT_TEMPORARY && spells(words, "TEMP"))) {
            return subject->rights & (Rights)1 << right;
        }
    }
    return 0;
}

static MUST_USE bool holds_any(Holding holding, const StringView *list, const Subject *subject, bool *holds,
                               Error *error) {
    const char *end = string_data(list) + list->length;
    for (const char *start = string_data(list); start <= end;) {
        const char *comma = memchr(start, ',', (size_t)(end - start));
        const char *stop = comma != NULL ? comma : end;
        const Words whole = trim(start, stop);
        Words words = whole;
        bool must_grant = drop_suffix(&words, " WITH GRANT OPTION") ||
                          (subject->is_role && drop_suffix(&words, " WITH ADMIN OPTION"));
        Rights right = find_right(words, subject);
        if (right == 0) {
            FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "unrecognized privilege type: \"%.*s\"",
                 (int)whole.length, whole.text);
        }
        *holds |= must_grant ? holding.may_grant && (subject->is_role || (holding.rights & right) != 0)
                             : (holding.rights & right) != 0;
        start = stop + 1;
    }
    return true;
}

/* The functions. */

static MUST_USE bool find_user(Inquiry *inquiry, Error *error) {
    const char *name = given_name(inquiry, 0);
    const Object *user = NULL;
    TRY((name != NULL && strcmp(name, "public") == 0) ||
        argument_root_object(inquiry->call, inquiry->arguments, 0, OBJECT_ROLE, &user, error));
    inquiry->holder =
        holder_find(inquiry->holder.snapshot, user != NULL ? user->id : PUBLIC_ROLE, inquiry->call->scratch);
    inquiry->holder.is_of_public = true;
    return true;
}

/* A name that the session cannot find may be that of something hidden from it. The answer is the same. */
static bool answer_for_hidden(Inquiry *inquiry, const Error *error) {
    TRY(!holder_is_administrator(sight_holder(inquiry->directory)));
    TRY(error_has_code(error, SQLSTATE_UNDEFINED_TABLE) ||
        error_has_code(error, SQLSTATE_INVALID_SCHEMA_NAME) ||
        error_has_code(error, SQLSTATE_UNDEFINED_FUNCTION));
    return answer(inquiry, (Holding){.is_untold = inquiry->holder.account !=
                                                  sight_holder(inquiry->directory)->account});
}

static MUST_USE bool has_privilege(const Call *call, const Value *arguments, const Subject *subject,
                                   Value *result, Error *error) {
    size_t last = call->argument_count - 1;
    Inquiry inquiry = {
        .call = call,
        .arguments = arguments,
        .object = last - subject->object_arguments,
        .directory = call_directory(call),
        .holder = *sight_holder(call_directory(call)),
    };
    bool holds = false;
    TRY(inquiry.object == 0 || find_user(&inquiry, error));
    TRY(subject->inquire(&inquiry, error) || answer_for_hidden(&inquiry, error));
    TRY(holds_any(inquiry.holding, &arguments[last].string, subject, &holds, error));
    return inquiry.exists ? give_integer(holds, result) : give_null(result);
}

#define DEFINE_INQUIRY(kind, ...)                                                               \
    static MUST_USE bool has_on_##kind(const Call *call, const Value *arguments, Value *result, \
                                       Error *error) {                                          \
        static const Subject subject = {__VA_ARGS__};                                           \
        return has_privilege(call, arguments, &subject, result, error);                         \
    }                                                                                           \
    DEFINE_CATALOG_KERNEL(kind##_kernel, has_on_##kind)

DEFINE_INQUIRY(table, TABLE_RIGHTS, 1, .inquire = inquire_table)
DEFINE_INQUIRY(any_column, COLUMN_RIGHTS, 1, .inquire = inquire_any_column)
DEFINE_INQUIRY(column, COLUMN_RIGHTS, 2, .inquire = inquire_column)
DEFINE_INQUIRY(sequence, RIGHT(USAGE) | RIGHT(SELECT) | RIGHT(UPDATE), 1, .inquire = inquire_sequence)
DEFINE_INQUIRY(schema, RIGHT(USAGE) | RIGHT(CREATE), 1, .inquire = inquire_schema)
DEFINE_INQUIRY(database, RIGHT(CREATE) | RIGHT(TEMPORARY) | RIGHT(CONNECT), 1, .inquire = inquire_database)
DEFINE_INQUIRY(server, RIGHT(USAGE), 1, .inquire = inquire_server)
DEFINE_INQUIRY(function, RIGHT(EXECUTE), 1, .inquire = inquire_function)
DEFINE_INQUIRY(type, RIGHT(USAGE), 1, .inquire = inquire_type)
DEFINE_INQUIRY(language, RIGHT(USAGE), 1, .inquire = inquire_language)
DEFINE_INQUIRY(tablespace, RIGHT(CREATE), 1, .inquire = inquire_tablespace)
DEFINE_INQUIRY(role, RIGHT(USAGE), 1, .inquire = inquire_role, .is_role = true)

/* Whether rows can be added, changed and removed, as PostgreSQL's three bits for those commands. */
static MUST_USE bool find_updates(const Call *call, const Value *arguments, Value *result, Error *error) {
    enum {
        EVERY_WRITE = 28
    };
    const DirectoryRelation *relation =
        directory_get_relation(call_directory(call), argument_oid(&arguments[0]));
    bool is_writable =
        relation != NULL && relation->schema->kind == SCHEMA_TEMPORARY && relation->kind == 'r';
    if (call->result_type.id == TYPE_BOOLEAN) {
        return give_integer(is_writable && arguments[1].integer > 0, result);
    }
    return give_integer(is_writable ? EVERY_WRITE : 0, result);
}
DEFINE_CATALOG_KERNEL(updates_kernel, find_updates)

static MUST_USE bool is_filtered(const Call *call, const Value *arguments, Value *result, Error *error) {
    uint32_t oid;
    TRY(argument_object(call, arguments, 0, DIRECTORY_RELATION, &oid, error));
    const DirectoryRelation *relation = directory_get_relation(call_directory(call), oid);
    return give_integer(relation != NULL &&
                            sight_find_row_filter(call_directory(call), relation, call->scratch) != NULL,
                        result);
}
DEFINE_CATALOG_KERNEL(filtered_kernel, is_filtered)

/* `ROW` makes a row, and the last arguments are the types that give the object. */
#define FOR_ANY_USER(ROW, function_name, kernel, ...)                                \
    ROW(function_name, TYPE_BOOLEAN, kernel, __VA_ARGS__, TYPE_TEXT),                \
        ROW(function_name, TYPE_BOOLEAN, kernel, TYPE_NAME, __VA_ARGS__, TYPE_TEXT), \
        ROW(function_name, TYPE_BOOLEAN, kernel, TYPE_OID, __VA_ARGS__, TYPE_TEXT)

#define INQUIRIES(ROW, kind)                                                \
    FOR_ANY_USER(ROW, "has_" #kind "_privilege", kind##_kernel, TYPE_TEXT), \
        FOR_ANY_USER(ROW, "has_" #kind "_privilege", kind##_kernel, TYPE_OID)

#define COLUMN_INQUIRIES(table)                                                                      \
    FOR_ANY_USER(FALLIBLE_SOURCE_FUNCTION, "has_column_privilege", column_kernel, table, TYPE_TEXT), \
        FOR_ANY_USER(FALLIBLE_SOURCE_FUNCTION, "has_column_privilege", column_kernel, table, TYPE_SMALLINT)

static const Function functions[] = {
    INQUIRIES(FALLIBLE_SOURCE_FUNCTION, table),
    INQUIRIES(FALLIBLE_SOURCE_FUNCTION, any_column),
    INQUIRIES(FALLIBLE_SOURCE_FUNCTION, sequence),
    INQUIRIES(FALLIBLE_SOURCE_FUNCTION, schema),
    INQUIRIES(STABLE_FUNCTION, database),
    INQUIRIES(STABLE_FUNCTION, server),
    INQUIRIES(STABLE_FUNCTION, function),
    INQUIRIES(STABLE_FUNCTION, type),
    INQUIRIES(STABLE_FUNCTION, language),
    INQUIRIES(STABLE_FUNCTION, tablespace),
    COLUMN_INQUIRIES(TYPE_TEXT),
    COLUMN_INQUIRIES(TYPE_OID),
    FOR_ANY_USER(STABLE_FUNCTION, "pg_has_role", role_kernel, TYPE_NAME),
    FOR_ANY_USER(STABLE_FUNCTION, "pg_has_role", role_kernel, TYPE_OID),
    SOURCE_FUNCTION("row_security_active", TYPE_BOOLEAN, filtered_kernel, TYPE_OID),
    FALLIBLE_SOURCE_FUNCTION("row_security_active", TYPE_BOOLEAN, filtered_kernel, TYPE_TEXT),
    CATALOG_FUNCTION("pg_relation_is_updatable", TYPE_INTEGER, updates_kernel, TYPE_REGCLASS, TYPE_BOOLEAN),
    CATALOG_FUNCTION("pg_column_is_updatable", TYPE_BOOLEAN, updates_kernel, TYPE_REGCLASS, TYPE_SMALLINT,
                     TYPE_BOOLEAN),
};

const FunctionTable privilege_functions = FUNCTION_TABLE(functions);
