/* printer.h: results for people and for scripts, on standard output. A table is laid out as psql does it,
 * and so is held back until its last row. CSV follows RFC 4180 and is printed as it comes: null is
 * nothing at all, the empty string is "", and statements that give no rows print nothing. */
#pragma once

#include "proxy/session/receiver.h"

typedef struct Printer Printer;

/* The rows of a table are charged to `budget` while they wait. */
Printer *printer_create(Arena *owner, Budget *budget, bool is_csv);

/* `shape` must last until the result ends. */
void printer_begin(Printer *printer, const ResultShape *shape);
/* What follows is the data of a COPY, which is printed as it is, with no tag after it. */
void printer_begin_copy(Printer *printer);
/* Takes whole DataRow messages in the text format, or CopyData messages. */
MUST_USE bool printer_add_rows(Printer *printer, const char *messages, size_t length, Error *error);
/* Ends a statement, whether or not it began a result. The tag may be NULL. */
MUST_USE bool printer_end(Printer *printer, const char *tag, Error *error);

/* Prints an error or a notice on standard error, pointing at its position in `script`. */
void printer_report(const char *severity, const Error *error, const char *script);
