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

bool run_comment(const Run *run, Error *error) {
    const char *column = run->command->column;
    const char *comment = run->command->definition.comment;
    const Object *object = run_find_object(run, 0, error);
    if (object == NULL && run->command->is_conditional) {
        run_add_notice(run, error);
        return true;
    }
    TRY(object != NULL && run_authorize(run, PRIVILEGE_MANAGE, object, error));
    TRY(column == NULL || check_column_exists(run, object, error));
    return catalog_comment(run->context->transaction, object, column,
                           comment != NULL && *comment != '\0' ? comment : NULL, error);
}
