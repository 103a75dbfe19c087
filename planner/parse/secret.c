/* CREATE SECRET, and the rotation of the key that secrets are sealed under. */
#include "planner/parse/form.h"

static MUST_USE bool read_create_secret(Reader *reader, Command *command, Error *error) {
    command->is_conditional = !command->or_replace && reader_accept(reader, "IF NOT EXISTS");
    TRY(command_read_subject(reader, command, error));
    TRY(reader_accept(reader, "AS") || reader_accept(reader, "=") || reader_expect(reader, "VALUE", error));
    TRY(command->definition.secret = reader_string(reader, error));
    return !reader_accept(reader, "COMMENT") ||
           (command->definition.comment = reader_string(reader, error)) != NULL;
}

static MUST_USE bool read_rotate_key(Reader *reader, Command *command, Error *error) {
    return reader_accept(reader, "SECRET KEY") || reader_accept(reader, "ENCRYPTION KEY") ||
           reader_accept(reader, "MASTER KEY") || reader_expect(reader, "KEY", error);
}

const CommandForm secret_forms[] = {
    {"CREATE SECRET", COMMAND_CREATE, OBJECT_SECRET, read_create_secret},
    {"CREATE OR REPLACE SECRET", COMMAND_CREATE, OBJECT_SECRET, read_create_secret},
    {"ALTER SYSTEM ROTATE", COMMAND_ROTATE_KEY, OBJECT_SECRET, read_rotate_key},
    {"ROTATE", COMMAND_ROTATE_KEY, OBJECT_SECRET, read_rotate_key},
    {0},
};
