/* The statements about users, groups and memberships, in PostgreSQL's spelling or Databricks'. */
#include "planner/parse/role.h"

#include <stdlib.h>

#include "planner/parse/convert.h"
#include "planner/parse/form.h"

static RoleCommand *begin(Reader *reader, Command *command) {
    RoleCommand *role = NEW(reader->arena, RoleCommand);
    command->role = role;
    return role;
}

static MUST_USE bool read_role(Reader *reader, StringList *roles, Error *error) {
    const char *name;
    TRY(command_read_role(reader, &name, error));
    ARRAY_PUSH(reader->arena, roles, name);
    return true;
}

static MUST_USE bool read_roles(Reader *reader, StringList *roles, Error *error) {
    do {
        TRY(read_role(reader, roles, error));
    } while (reader_accept(reader, ","));
    return true;
}

static MUST_USE const char *read_plain_name(Reader *reader, Error *error) {
    static const char *const specifiers[] = {"CURRENT_ROLE", "CURRENT_USER", "SESSION_USER"};
    for (size_t at = 0; at < COUNT_OF(specifiers); at++) {
        if (reader_accept(reader, specifiers[at])) {
            FAIL(error, SQLSTATE_RESERVED_NAME, "%s cannot be used as a role name here", specifiers[at]);
        }
    }
    Name name;
    TRY(reader_name(reader, &name, error));
    return name.text;
}

/* Options. */

static const struct {
    const char *word;
    const char *opposite;
    ObjectPart part;
    size_t offset;
} flags[] = {
    {"SUPERUSER", "NOSUPERUSER", OBJECT_PART_SUPERUSER, offsetof(Object, role.is_administrator)},
    {"CREATEDB", "NOCREATEDB", OBJECT_PART_CREATEDB, offsetof(Object, role.can_create_catalogs)},
    {"CREATEROLE", "NOCREATEROLE", OBJECT_PART_CREATEROLE, offsetof(Object, role.can_create_roles)},
    {"LOGIN", "NOLOGIN", OBJECT_PART_LOGIN, offsetof(Object, role.can_log_in)},
    {"INHERIT", "NOINHERIT", OBJECT_PART_INHERIT, offsetof(Object, role.inherits)},
};

static MUST_USE bool report_repetition(Error *error) {
    FAIL(error, SQLSTATE_SYNTAX_ERROR, "conflicting or redundant options");
}

static MUST_USE bool add_part(Reader *reader, RoleCommand *role, ObjectPart part, Error *error) {
    FOR_EACH (earlier, role->parts) {
        TRY(earlier != part || report_repetition(error));
    }
    ARRAY_PUSH(reader->arena, &role->parts, part);
    return true;
}

static MUST_USE bool read_listed_roles(Reader *reader, StringList *roles, Error *error) {
    return roles->count == 0 ? read_roles(reader, roles, error) : report_repetition(error);
}

static MUST_USE bool read_connection_limit(Reader *reader, RoleCommand *role, Error *error) {
    bool is_negative = !reader_accept(reader, "+") && reader_accept(reader, "-");
    char *end = NULL;
    long limit = 0;
    if (reader_sees(reader, TOKEN_NUMBER)) {
        reader->next++;
        limit = strtol(reader_text_since(reader, reader->next - 1), &end, 10);
        reader->next--;
    }
    TRY((end != NULL && *end == '\0' && limit <= INT32_MAX) || reader_fail(reader, "an integer", error));
    reader->next++;
    if (is_negative && limit > 1) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid connection limit: -%ld", limit);
    }
    role->wanted.role.connection_limit = (is_negative ? -limit : limit) + 1;
    return add_part(reader, role, OBJECT_PART_CONNECTION_LIMIT, error);
}

static MUST_USE bool report_unknown_option(Reader *reader, Error *error) {
    static const char *const unbuilt[] = {"REPLICATION", "BYPASSRLS", "SYSID", "UNENCRYPTED PASSWORD"};
    for (size_t at = 0; at < COUNT_OF(unbuilt); at++) {
        Reader ahead = *reader;
        TRY(!reader_accept(&ahead, unbuilt[at]) || reader_refuse(reader, unbuilt[at], error));
    }
    /* The word is not repeated, since it may be a piece of a badly quoted password. */
    return reader_fail(reader, "an option of a role, such as LOGIN or PASSWORD", error);
}

static MUST_USE bool read_attribute(Reader *reader, RoleCommand *role, Error *error) {
    for (size_t at = 0; at < COUNT_OF(flags); at++) {
        bool is_on = reader_accept(reader, flags[at].word);
        if (is_on || reader_accept(reader, flags[at].opposite)) {
            *(bool *)((char *)&role->wanted + flags[at].offset) = is_on;
            return add_part(reader, role, flags[at].part, error);
        }
    }
    if (reader_accept(reader, "PASSWORD") || reader_accept(reader, "ENCRYPTED PASSWORD")) {
        TRY(reader_accept(reader, "NULL") || (role->password = reader_string(reader, error)) != NULL);
        return add_part(reader, role, OBJECT_PART_PASSWORD, error);
    }
    if (reader_accept(reader, "VALID UNTIL")) {
        TRY(role->valid_until = reader_string(reader, error));
        return add_part(reader, role, OBJECT_PART_VALID_UNTIL, error);
    }
    if (reader_accept(reader, "CONNECTION LIMIT")) {
        return read_connection_limit(reader, role, error);
    }
    return reader_accept(reader, "NOREPLICATION") || reader_accept(reader, "NOBYPASSRLS") ||
           report_unknown_option(reader, error);
}

static MUST_USE bool read_creation_option(Reader *reader, RoleCommand *role, Error *error) {
    if (reader_accept(reader, "IN ROLE") || reader_accept(reader, "IN GROUP")) {
        return read_listed_roles(reader, &role->parents, error);
    }
    if (reader_accept(reader, "ROLE") || reader_accept(reader, "USER")) {
        return read_listed_roles(reader, &role->members, error);
    }
    if (reader_accept(reader, "GROUP")) {
        return read_roles(reader, &role->members, error);
    }
    return reader_accept(reader, "ADMIN") ? read_listed_roles(reader, &role->admins, error)
                                          : read_attribute(reader, role, error);
}

/* CREATE, ALTER and DROP. */

static MUST_USE bool read_create(Reader *reader, Command *command, Error *error) {
    RoleCommand *role = begin(reader, command);
    role->wanted.role.inherits = true;
    role->wanted.role.can_log_in = tokens_match(reader->tokens, 1, "USER");
    command->is_conditional = reader_accept(reader, "IF NOT EXISTS");
    const char *name = read_plain_name(reader, error);
    TRY(name);
    ARRAY_PUSH(reader->arena, &role->subjects, name);
    reader_accept(reader, "WITH");
    while (!reader_sees(reader, TOKEN_END)) {
        TRY(read_creation_option(reader, role, error));
    }
    return true;
}

/* From SET or RESET on, it is a statement of its own to PostgreSQL's grammar. */
static MUST_USE bool read_default(Reader *reader, RoleCommand *role, Error *error) {
    Tokens tokens = tokens_slice(reader->tokens, reader->next, reader->tokens->list.count);
    Converter converter = {.arena = reader->arena};
    const PgQuery__Node *node = grammar_parse(&tokens, "", reader->scratch, &converter.source, error);
    Statement statement = {0};
    TRY(node != NULL && convert_statement(&converter, node, &statement, error));
    if ((statement.kind != STATEMENT_SET && statement.kind != STATEMENT_RESET) ||
        statement.setting.is_local) {
        return reader_fail(reader, "a setting", error);
    }
    role->setting = statement.setting;
    reader->next = reader->tokens->list.count;
    return true;
}

static MUST_USE bool read_group_members(Reader *reader, RoleCommand *role, Error *error) {
    do {
        TRY(reader_accept(reader, "GROUP") || reader_expect(reader, "USER", error));
        TRY(read_roles(reader, &role->members, error));
    } while (!reader_sees(reader, TOKEN_END));
    return true;
}

static MUST_USE bool read_alter(Reader *reader, Command *command, Error *error) {
    static const char *const setting_verbs[] = {"SET", "RESET", NULL};
    RoleCommand *role = begin(reader, command);
    TRY(!reader_accept(reader, "ALL") || reader_refuse(reader, "ALTER ROLE ALL", error));
    command->is_conditional = reader_accept(reader, "IF EXISTS");
    TRY(read_role(reader, &role->subjects, error));
    TRY(!reader_accept(reader, "IN DATABASE") || reader_refuse(reader, "ALTER ROLE IN DATABASE", error));
    if (tokens_match_any(reader->tokens, reader->next, setting_verbs)) {
        command->part = OBJECT_PART_OPTIONS;
        return read_default(reader, role, error);
    }
    if (reader_accept(reader, "RENAME TO")) {
        return (command->new_name = read_plain_name(reader, error)) != NULL;
    }
    role->removes_members = reader_accept(reader, "DROP") || reader_accept(reader, "REMOVE");
    if (role->removes_members || reader_accept(reader, "ADD")) {
        return read_group_members(reader, role, error);
    }
    reader_accept(reader, "WITH");
    while (!reader_sees(reader, TOKEN_END)) {
        TRY(read_attribute(reader, role, error));
    }
    return true;
}

static MUST_USE bool read_drop(Reader *reader, Command *command, Error *error) {
    command->is_conditional = reader_accept(reader, "IF EXISTS");
    return read_roles(reader, &begin(reader, command)->subjects, error);
}

/* Memberships. */

static MUST_USE bool read_principals(Reader *reader, StringList *roles, Error *error) {
    do {
        const char *name;
        TRY(command_read_principal(reader, &name, error));
        ARRAY_PUSH(reader->arena, roles, name);
    } while (reader_accept(reader, ","));
    return true;
}

static MUST_USE bool read_grantor(Reader *reader, RoleCommand *role, Error *error) {
    return !reader_accept(reader, "GRANTED BY") || read_role(reader, &role->grantors, error);
}

static MUST_USE bool read_grant(Reader *reader, Command *command, Error *error) {
    RoleCommand *role = begin(reader, command);
    StringList grantees = {0};
    TRY(read_principals(reader, &role->subjects, error) && reader_expect(reader, "TO", error) &&
        read_principals(reader, &grantees, error));
    *(reader_accept(reader, "WITH ADMIN OPTION") ? &role->admins : &role->members) = grantees;
    return read_grantor(reader, role, error);
}

static void read_drop_behavior(Reader *reader, Command *command) {
    command->cascades = !reader_accept(reader, "RESTRICT") && reader_accept(reader, "CASCADE");
}

static MUST_USE bool read_revoke(Reader *reader, Command *command, Error *error) {
    RoleCommand *role = begin(reader, command);
    role->removes_members = true;
    StringList *grantees = reader_accept(reader, "ADMIN OPTION FOR") ? &role->admins : &role->members;
    TRY(read_principals(reader, &role->subjects, error) && reader_expect(reader, "FROM", error) &&
        read_principals(reader, grantees, error) && read_grantor(reader, role, error));
    read_drop_behavior(reader, command);
    return true;
}

/* What roles own, and listings. */

static MUST_USE bool read_reassign_owned(Reader *reader, Command *command, Error *error) {
    return read_roles(reader, &begin(reader, command)->subjects, error) &&
           reader_expect(reader, "TO", error) && command_read_role(reader, &command->new_name, error);
}

static MUST_USE bool read_drop_owned(Reader *reader, Command *command, Error *error) {
    TRY(read_roles(reader, &begin(reader, command)->subjects, error));
    read_drop_behavior(reader, command);
    return true;
}

static MUST_USE bool read_listing(Reader *reader, Command *command, Error *error) {
    RoleCommand *role = begin(reader, command);
    if (command->kind == COMMAND_SHOW_GROUPS &&
        (reader_accept(reader, "WITH USER") || reader_accept(reader, "WITH GROUP"))) {
        TRY(read_role(reader, &role->members, error));
    }
    if (reader_accept(reader, "LIKE") || reader_sees(reader, TOKEN_STRING)) {
        TRY(command->pattern = reader_string(reader, error));
    }
    return true;
}

const CommandForm role_forms[] = {
    {.phrase = "CREATE USER MAPPING ... SERVER"},
    {.phrase = "ALTER USER MAPPING ... SERVER"},
    {.phrase = "DROP USER MAPPING ... SERVER"},

    {"CREATE USER", COMMAND_CREATE_ROLE, OBJECT_ROLE, read_create},
    {"CREATE ROLE", COMMAND_CREATE_ROLE, OBJECT_ROLE, read_create},
    {"CREATE GROUP", COMMAND_CREATE_ROLE, OBJECT_ROLE, read_create},
    {"ALTER USER", COMMAND_ALTER_ROLE, OBJECT_ROLE, read_alter},
    {"ALTER ROLE", COMMAND_ALTER_ROLE, OBJECT_ROLE, read_alter},
    {"ALTER GROUP", COMMAND_ALTER_ROLE, OBJECT_ROLE, read_alter},
    {"DROP USER", COMMAND_DROP_ROLE, OBJECT_ROLE, read_drop},
    {"DROP ROLE", COMMAND_DROP_ROLE, OBJECT_ROLE, read_drop},
    {"DROP GROUP", COMMAND_DROP_ROLE, OBJECT_ROLE, read_drop},

    /* Those with ON are about privileges, and have been recognized before. */
    {"GRANT", COMMAND_GRANT_ROLE, OBJECT_ROLE, read_grant},
    {"REVOKE", COMMAND_REVOKE_ROLE, OBJECT_ROLE, read_revoke},

    {"REASSIGN OWNED BY", COMMAND_REASSIGN_OWNED, OBJECT_ROLE, read_reassign_owned},
    {"DROP OWNED BY", COMMAND_DROP_OWNED, OBJECT_ROLE, read_drop_owned},
    {"SHOW USERS", COMMAND_SHOW_USERS, OBJECT_ROLE, read_listing},
    {"SHOW GROUPS", COMMAND_SHOW_GROUPS, OBJECT_ROLE, read_listing},
    {0},
};
