#include "proxy/shell/printer.h"

#include <stdio.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include "base/delimited.h"
#include "base/utf8.h"
#include "planner/parse/redact.h"
#include "proxy/wire/message.h"

enum {
    TAB_COLUMNS = 8,
    OUTPUT_BYTES = 64 * KIBIBYTE,
    /* How much of a statement is shown on each side of an error. */
    EXCERPT_CHARACTERS = 60,
};

typedef struct Text {
    const char *bytes; /* NULL for null */
    size_t length;
} Text;

struct Printer {
    bool is_csv;
    bool is_copying;
    Budget *budget;
    Buffer *output;
    Buffer *line;

    /* The result in progress. */
    Arena *arena;
    const ResultShape *shape; /* NULL if there is none */
    Text *cells;              /* of one row */
    size_t *widths;
    size_t row_count;
    ARRAY(Text) held_messages;
};

Printer *printer_create(Arena *owner, Budget *budget, bool is_csv) {
    Printer *printer = NEW(owner, Printer);
    *printer = (Printer){.is_csv = is_csv,
                         .budget = budget,
                         .output = buffer_create(owner),
                         .line = buffer_create(owner),
                         .arena = arena_create_child(owner)};
    return printer;
}

static bool printer_flush(Printer *printer, size_t threshold, Error *error) {
    Buffer *output = printer->output;
    if (output->length > threshold) {
        if (fwrite(output->data, 1, output->length, stdout) != output->length || fflush(stdout) != 0) {
            error_set_from_errno(error, "could not print the result");
            return false;
        }
        output->length = 0;
    }
    return true;
}

static void printer_load_names(Printer *printer) {
    for (size_t column = 0; column < printer->shape->fields.count; column++) {
        const char *name = printer->shape->fields.items[column].name;
        printer->cells[column] = (Text){.bytes = name, .length = strlen(name)};
    }
}

/* Takes the first row off the messages, which this process encoded and so need no checking. */
static void printer_load_row(Printer *printer, Text *messages) {
    const char *at = messages->bytes + MESSAGE_HEADER_BYTES + sizeof(uint16_t);
    for (size_t column = 0; column < printer->shape->fields.count; column++) {
        int32_t length = (int32_t)load_big32(at);
        at += sizeof length;
        printer->cells[column] = length < 0 ? (Text){0} : (Text){.bytes = at, .length = (size_t)length};
        at += printer->cells[column].length;
    }
    *messages = (Text){.bytes = at, .length = messages->length - (size_t)(at - messages->bytes)};
}

/* CSV. */

static void csv_print_cells(Printer *printer) {
    static const DelimitedFormat csv = {
        .is_csv = true, .delimiter = ',', .quote = '"', .escape = '"', .null_text = ""};
    for (size_t column = 0; column < printer->shape->fields.count; column++) {
        Text text = printer->cells[column];
        buffer_append(printer->output, ",", column > 0);
        if (text.bytes == NULL) {
            continue;
        }
        if (!delimited_is_plain(&csv, text.bytes, text.length, false)) {
            delimited_append_escaped(&csv, text.bytes, text.length, printer->output);
        } else {
            buffer_append(printer->output, text.bytes, text.length);
        }
    }
    buffer_append_byte(printer->output, '\n');
}

/* Tables. */

static void append_repeated(Buffer *output, char byte, size_t count) {
    memset(buffer_reserve(output, count), byte, count);
    output->length += count;
}

static size_t character_width(UChar32 character) {
    if (U_GET_GC_MASK(character) & (U_GC_MN_MASK | U_GC_ME_MASK | U_GC_CF_MASK)) {
        return 0;
    }
    int width = u_getIntPropertyValue(character, UCHAR_EAST_ASIAN_WIDTH);
    return width == U_EA_WIDE || width == U_EA_FULLWIDTH ? 2 : 1;
}

/* Takes the first line off `text`, and leaves it in `line` with its control characters spelled out.
 * Gives its width on a terminal. `text` becomes null if that was its last line. */
static size_t take_line(Text *text, Buffer *line) {
    size_t width = 0;
    line->length = 0;
    for (int32_t at = 0; (size_t)at < text->length;) {
        int32_t start = at;
        size_t length_before = line->length;
        UChar32 character = 0;
        U8_NEXT_OR_FFFD(text->bytes, at, (int32_t)text->length, character);
        if (character == '\n') {
            *text = (Text){.bytes = text->bytes + at, .length = text->length - (size_t)at};
            return width;
        }
        if (character == '\t') {
            append_repeated(line, ' ', TAB_COLUMNS - width % TAB_COLUMNS);
        } else if (character == '\r') {
            buffer_append_string(line, "\\r");
        } else if (u_charType(character) == U_CONTROL_CHAR) {
            buffer_append_format(line, character < 0x80 ? "\\x%02X" : "\\u%04X", (unsigned)character);
        } else {
            buffer_append(line, text->bytes + start, (size_t)(at - start));
            width += character_width(character);
            continue;
        }
        width += line->length - length_before;
    }
    *text = (Text){0};
    return width;
}

static void table_measure_cells(Printer *printer) {
    for (size_t column = 0; column < printer->shape->fields.count; column++) {
        for (Text text = printer->cells[column]; text.bytes != NULL;) {
            size_t width = take_line(&text, printer->line);
            printer->widths[column] = GREATER(printer->widths[column], width);
        }
    }
}

/* Prints the next line of a cell, with a plus after it if the cell has more. Names are centred and
 * numbers go to the right. */
static void table_print_line(Printer *printer, size_t column, bool is_header) {
    Text *text = &printer->cells[column];
    bool is_last = column + 1 == printer->shape->fields.count;
    bool is_number = type_info(printer->shape->fields.items[column].type.id)->category == 'N';
    bool was_exhausted = text->bytes == NULL;
    size_t slack = printer->widths[column] - take_line(text, printer->line);
    size_t indent = is_header ? slack / 2 : is_number && !was_exhausted ? slack : 0;

    buffer_append_string(printer->output, column == 0 ? " " : "| ");
    append_repeated(printer->output, ' ', indent);
    buffer_append(printer->output, printer->line->data, printer->line->length);
    if (is_header || !is_last || text->bytes != NULL) {
        append_repeated(printer->output, ' ', slack - indent);
        buffer_append_byte(printer->output, text->bytes != NULL ? '+' : ' ');
    }
}

static void table_print_cells(Printer *printer, bool is_header) {
    /* A null shows as the empty string: one line, with nothing in it. */
    for (Text *cell = printer->cells; cell < printer->cells + printer->shape->fields.count; cell++) {
        cell->bytes = cell->bytes == NULL ? "" : cell->bytes;
    }
    for (bool has_more = printer->shape->fields.count > 0; has_more;) {
        has_more = false;
        for (size_t column = 0; column < printer->shape->fields.count; column++) {
            table_print_line(printer, column, is_header);
            has_more |= printer->cells[column].bytes != NULL;
        }
        buffer_append_byte(printer->output, '\n');
    }
}

static void table_print_header(Printer *printer) {
    printer_load_names(printer);
    table_print_cells(printer, true);
    buffer_append_byte(printer->output, '-');
    for (size_t column = 0; column < printer->shape->fields.count; column++) {
        buffer_append_string(printer->output, column == 0 ? "" : "-+-");
        append_repeated(printer->output, '-', printer->widths[column]);
    }
    buffer_append_string(printer->output, "-\n");
}

static bool table_print(Printer *printer, Error *error) {
    table_print_header(printer);
    FOR_EACH (messages, printer->held_messages) {
        while (messages.length > 0) {
            printer_load_row(printer, &messages);
            table_print_cells(printer, false);
        }
        TRY(printer_flush(printer, OUTPUT_BYTES, error));
    }
    buffer_append_format(printer->output, "(%zu %s)\n\n", printer->row_count,
                         printer->row_count == 1 ? "row" : "rows");
    return true;
}

/* Either. */

void printer_begin(Printer *printer, const ResultShape *shape) {
    printer->shape = shape;
    printer->cells = NEW_ARRAY(printer->arena, Text, shape->fields.count);
    printer->widths = NEW_ARRAY(printer->arena, size_t, shape->fields.count);
    printer_load_names(printer);
    (printer->is_csv ? csv_print_cells : table_measure_cells)(printer);
}

void printer_begin_copy(Printer *printer) {
    printer->is_copying = true;
}

static bool copy_print(Printer *printer, const char *messages, size_t length, Error *error) {
    for (size_t at = 0, size = 0; at < length; at += MESSAGE_HEADER_BYTES + size) {
        size = load_big32(messages + at + 1) - MESSAGE_LENGTH_BYTES;
        buffer_append(printer->output, messages + at + MESSAGE_HEADER_BYTES, size);
    }
    return printer_flush(printer, 0, error);
}

bool printer_add_rows(Printer *printer, const char *messages, size_t length, Error *error) {
    if (printer->is_copying) {
        return copy_print(printer, messages, length, error);
    }
    for (Text rest = {.bytes = messages, .length = length}; rest.length > 0; printer->row_count++) {
        printer_load_row(printer, &rest);
        (printer->is_csv ? csv_print_cells : table_measure_cells)(printer);
    }
    if (printer->is_csv) {
        return printer_flush(printer, 0, error);
    }
    char *held = budget_alloc(printer->budget, printer->arena, length, error);
    if (held == NULL) {
        error_set_hint(error, "With --csv, a result of any size is printed as it comes.");
        return false;
    }
    ARRAY_PUSH(printer->arena, &printer->held_messages,
               (Text){.bytes = memcpy(held, messages, length), .length = length});
    return true;
}

bool printer_end(Printer *printer, const char *tag, Error *error) {
    if (!printer->is_csv && printer->shape != NULL) {
        TRY(table_print(printer, error));
    } else if (!printer->is_csv && !printer->is_copying && tag != NULL) {
        buffer_append_format(printer->output, "%s\n", tag);
    }
    arena_reset(printer->arena);
    printer->shape = NULL;
    printer->is_copying = false;
    printer->row_count = 0;
    memset(&printer->held_messages, 0, sizeof printer->held_messages);
    return printer_flush(printer, 0, error);
}

/* Errors. */

/* Shows the line of the script that holds the byte at `offset`, with a caret under that. */
static void report_position(const char *script, size_t offset) {
    size_t line_number = 1;
    const char *start = script;
    for (const char *at = script; at < script + offset; at++) {
        line_number += *at == '\n';
        start = *at == '\n' ? at + 1 : start;
    }
    Text before = {.bytes = start, .length = (size_t)(script + offset - start)};
    size_t characters = utf8_count_characters(before.bytes, before.length);
    if (redact_is_needed(script)) {
        (void)fprintf(stderr, "LINE %zu, column %zu (not shown, as it may hold a password)\n", line_number,
                      characters + 1);
        return;
    }
    size_t cut =
        utf8_skip_characters(start, before.length, characters - LESSER(characters, EXCERPT_CHARACTERS));
    before = (Text){.bytes = start + cut, .length = before.length - cut};
    size_t rest = strcspn(script + offset, "\r\n");
    size_t shown = utf8_skip_characters(script + offset, rest, EXCERPT_CHARACTERS);
    Text whole = {.bytes = before.bytes, .length = before.length + shown};

    Buffer line = {0};
    int indent = fprintf(stderr, "LINE %zu: %s", line_number, cut > 0 ? "..." : "");
    indent += (int)take_line(&before, &line);
    take_line(&whole, &line);
    (void)fprintf(stderr, "%s%s\n%*s^\n", buffer_string(&line), shown < rest ? "..." : "", indent, "");
    buffer_free(&line);
}

void printer_report(const char *severity, const Error *error, const char *script) {
    (void)fprintf(stderr, "%s:  %s\n", severity, error->message);
    if (error->position > 0) {
        report_position(script, strnlen(script, (size_t)error->position - 1));
    }
    if (*error->detail != '\0') {
        (void)fprintf(stderr, "DETAIL:  %s\n", error->detail);
    }
    if (*error->hint != '\0') {
        (void)fprintf(stderr, "HINT:  %s\n", error->hint);
    }
    if (*error->context != '\0') {
        (void)fprintf(stderr, "CONTEXT:  %s\n", error->context);
    }
    if (strcmp(severity, "ERROR") == 0) {
        (void)fprintf(stderr, "SQLSTATE:  %s\n", error->sqlstate);
    }
}
