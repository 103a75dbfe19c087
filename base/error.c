#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/utf8.h"

enum {
    TEXT_CAPACITY = 1024
};

static void copy_field(char *field, size_t capacity, const char *text) {
    size_t length = utf8_clip(text, strlen(text), capacity - 1);
    memcpy(field, text, length);
    field[length] = '\0';
}

/* Formats into a larger buffer first, so that the arguments may point into `field` itself. */
static void format_field(char *field, size_t capacity, const char *format, va_list arguments) {
    char text[TEXT_CAPACITY];
    (void)vsnprintf(text, sizeof text, format, arguments);
    copy_field(field, capacity, text);
}

#define FORMAT_FIELD(field, format)                            \
    do {                                                       \
        va_list arguments;                                     \
        va_start(arguments, format);                           \
        format_field(field, sizeof(field), format, arguments); \
        va_end(arguments);                                     \
    } while (0)

static PRINTF_LIKE(2) void set_message(Error *error, const char *format, ...) {
    FORMAT_FIELD(error->message, format);
}

void error_set(Error *error, const char *sqlstate, const char *format, ...) {
    FORMAT_FIELD(error->message, format);
    memmove(error->sqlstate, sqlstate, sizeof error->sqlstate - 1);
    error->sqlstate[sizeof error->sqlstate - 1] = '\0';
    error->detail[0] = '\0';
    error->hint[0] = '\0';
    error->context[0] = '\0';
    error_set_object(error, NULL, NULL, NULL, NULL);
    error->routine = NULL;
    error->position = 0;
    error->connection = 0;
}

void error_set_context(Error *error, const char *format, ...) {
    FORMAT_FIELD(error->context, format);
}

void error_set_object(Error *error, const char *schema, const char *table, const char *column,
                      const char *constraint) {
    copy_field(error->schema, sizeof error->schema, schema != NULL ? schema : "");
    copy_field(error->table, sizeof error->table, table != NULL ? table : "");
    copy_field(error->column, sizeof error->column, column != NULL ? column : "");
    copy_field(error->constraint, sizeof error->constraint, constraint != NULL ? constraint : "");
}

static const char *sqlstate_for_errno(int number) {
    switch (number) {
    case EPERM:
    case EACCES:
    case EROFS:
        return SQLSTATE_INSUFFICIENT_PRIVILEGE;
    case ENOENT:
        return SQLSTATE_UNDEFINED_FILE;
    case ENOTDIR:
    case EISDIR:
        return SQLSTATE_WRONG_OBJECT_TYPE;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return SQLSTATE_DISK_FULL;
    case ENOMEM:
        return SQLSTATE_OUT_OF_MEMORY;
    case EMFILE:
    case ENFILE:
    case EAGAIN:
        return SQLSTATE_INSUFFICIENT_RESOURCES;
    default:
        return SQLSTATE_IO_ERROR;
    }
}

void error_set_from_errno(Error *error, const char *format, ...) {
    int number = errno;
    char action[sizeof error->message];
    FORMAT_FIELD(action, format);
    char description[128];
    error_set(error, sqlstate_for_errno(number), "%s: %s", action,
              strerror_r(number, description, sizeof description));
    errno = number;
}

void error_set_detail(Error *error, const char *format, ...) {
    FORMAT_FIELD(error->detail, format);
}

void error_set_hint(Error *error, const char *format, ...) {
    FORMAT_FIELD(error->hint, format);
}

void error_add_prefix(Error *error, const char *format, ...) {
    char prefix[sizeof error->message];
    FORMAT_FIELD(prefix, format);
    set_message(error, "%s: %s", prefix, error->message);
}

bool error_has_code(const Error *error, const char *sqlstate) {
    return strcmp(error->sqlstate, sqlstate) == 0;
}
