#include "engine/execution/concealment.h"

/* Where PostgreSQL evaluates expressions. An error is known by this address. */
static const char evaluation_routine[] = "ExecInterpExpr";

/* The SQLSTATEs, and whole classes of them, whose messages hold no value from a table. */
static const char *const harmless_codes[] = {
    "0A",    /* not supported */
    "21",    /* more than one row */
    "22012", /* division by zero */
    "23",    /* a constraint of the user's own temporary table */
    "25",    /* the state of a transaction */
    "40",    /* serialization */
    "53",    /* out of memory or disk */
    "57",    /* cancelled */
};

void concealment_exempt(Error *error) {
    error->routine = evaluation_routine;
}

void concealment_apply(Error *error) {
    bool is_harmless = error->routine == evaluation_routine;
    for (size_t at = 0; at < COUNT_OF(harmless_codes); at++) {
        is_harmless |= strncmp(error->sqlstate, harmless_codes[at], strlen(harmless_codes[at])) == 0;
    }
    if (is_harmless) {
        return;
    }
    Error cause = *error;
    error_set(error, cause.sqlstate, "could not read protected data");
    error_set_detail(error,
                     "The cause is withheld, since it may quote what a row filter, a mask or a view hides.");
    error_set_hint(error, "An administrator who runs the query is told it.");
}
