/* error.h: how a failure reaches the client. A function that can fail is MUST_USE, takes an Error
 * last, and fills it before returning false or NULL. The code that finds the problem words it;
 * callers pass it up with TRY. An Error holds its own text, so it outlives any arena and reporting
 * one never allocates. Text that does not fit is cut between two characters. */
#pragma once

#include "base/common.h"
#include "base/sqlstate.h"

typedef struct Error {
    char sqlstate[6];
    char message[512];
    char detail[512];
    char hint[256];
    char context[256]; /* where it happened, such as the line of a COPY */
    /* The object that it concerns, which drivers give to programs. Each may be empty. */
    char schema[64];
    char table[64];
    char column[64];
    char constraint[64];
    const char *routine; /* NULL, or PostgreSQL's function of origin, where drivers tell an error by that */
    int position;        /* byte in the statement's text, from 1; 0 if there is none */
    /* 0, or the id of a connection whose host or login the text may give after its first prefix. */
    uint32_t connection;
} Error;

/* 0 is both false and NULL. */
#define TRY(call)      \
    do {               \
        if (!(call)) { \
            return 0;  \
        }              \
    } while (0)

/* Fills the error and leaves the function. */
#define FAIL(error, ...)               \
    do {                               \
        error_set(error, __VA_ARGS__); \
        return 0;                      \
    } while (0)

/* Clears every other field, so call it first. */
void error_set(Error *error, const char *sqlstate, const char *format, ...) PRINTF_LIKE(3);
/* Picks the code from errno and appends its description. */
void error_set_from_errno(Error *error, const char *format, ...) PRINTF_LIKE(2);
void error_set_detail(Error *error, const char *format, ...) PRINTF_LIKE(2);
void error_set_hint(Error *error, const char *format, ...) PRINTF_LIKE(2);
void error_set_context(Error *error, const char *format, ...) PRINTF_LIKE(2);
/* Each may be NULL. */
void error_set_object(Error *error, const char *schema, const char *table, const char *column,
                      const char *constraint);
/* Puts "<prefix>: " before the message, to name the file, column or source that it concerns. */
void error_add_prefix(Error *error, const char *format, ...) PRINTF_LIKE(2);
bool error_has_code(const Error *error, const char *sqlstate);
