#include "proxy/commands/run.h"

static MUST_USE bool check_column_exists(const Run *run, const Object *relation, Error *error) {
    const Table *table = run_describe_relation(run, relation, error);
    TRY(table);
    for (size_t at = 0; at < table->column_count; at++) {
        if (strcmp(table->columns[at].name, run->command->column) == 0) {
            return true;
        }
    }
    FAIL(error, SQLSTATE_UNDEFINED_COLUMN, "column \"%s\" of relation \"%s\" does not exist",
         run->command->column, relation->name);
}

static OptionList replace_column_comment(const Run *run, OptionList comments, const char *comment) {
    OptionList replaced = {0};
    FOR_EACH (old, comments) {
        if (strcmp(old.key, run->command->column) != 0) {
            ARRAY_PUSH(run->arena, &replaced, old);
        }
    }
    if (comment != NULL) {
        ARRAY_PUSH(run->arena, &replaced, (Option){.key = run->command->column, .value = comment});
    }
    return replaced;
}

bool run_comment(const Run *run, Error *error) {
    const Object *object = run_find_object(run, 0, error);
    TRY(object != NULL && run_authorize(run, PRIVILEGE_MANAGE, object, error));
    const char *comment = run->command->definition.comment;
    comment = comment != NULL && *comment != '\0' ? comment : NULL;

    Object changed = *object;
    if (run->command->column == NULL) {
        changed.comment = comment;
    } else {
        TRY(check_column_exists(run, object, error));
        changed.column_comments = replace_column_comment(run, object->column_comments, comment);
    }
    return catalog_replace(run->context->transaction, &changed, error);
}
