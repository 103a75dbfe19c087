#include "proxy/commands/commands.h"

#include "proxy/commands/run.h"

typedef struct CommandInfo {
    const char *verb;
    bool writes;
    MUST_USE bool (*run)(const Run *run, Error *error);
} CommandInfo;

static const CommandInfo commands[] = {
    [COMMAND_CREATE] = {.verb = "CREATE", .writes = true, .run = run_create},
    [COMMAND_DROP] = {.verb = "DROP", .writes = true, .run = run_drop},
    [COMMAND_COMMENT] = {.verb = "COMMENT", .writes = true, .run = run_comment},
    [COMMAND_USE] = {.verb = "USE", .run = run_use},
    [COMMAND_LIST] = {.verb = "SHOW", .run = run_list},
    [COMMAND_LIST_COLUMNS] = {.verb = "SHOW", .run = run_describe_table},
    [COMMAND_DESCRIBE] = {.verb = "DESCRIBE", .run = run_describe},
    [COMMAND_DESCRIBE_QUERY] = {.verb = "DESCRIBE", .run = run_describe_query},
};

const char *command_tag(const Command *command, Arena *arena) {
    const char *verb = commands[command->kind].verb;
    if (command->kind != COMMAND_CREATE && command->kind != COMMAND_DROP) {
        return verb;
    }
    const char *qualifier = command->definition.connection != NULL ? "FOREIGN " : "";
    return arena_format(arena, "%s %s%s", verb, qualifier, object_kind_info(command->object_kind)->keyword);
}

bool command_writes(const Command *command) {
    return commands[command->kind].writes;
}

bool command_run(const Command *command, const CommandContext *context, Arena *arena, CommandResult *result,
                 Error *error) {
    *result = (CommandResult){.tag = command_tag(command, arena)};
    Run run = {
        .command = command,
        .context = context,
        .request = &context->request,
        .snapshot = context->request.snapshot,
        .arena = arena,
        .result = result,
    };
    return commands[command->kind].run(&run, error);
}
