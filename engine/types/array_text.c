/* array_text.c: the text form of arrays, such as [0:1][1:2]={{a,"b c"},{NULL,d}}. */
#include <stdlib.h>

#include "base/arena_meter.h"
#include "engine/types/array_forms.h"
#include "engine/types/builtin.h"
#include "engine/types/digits.h"

#define UNEXPECTED_END "Unexpected end of input."
#define UNEXPECTED_ELEMENT "Unexpected array element."
#define UNEVEN_ROWS "Multidimensional arrays must have sub-arrays with matching dimensions."

/* The braces are read twice: once for their shape, so that a fault of syntax is reported before any
 * element's, and once for the elements. */
typedef struct Scanner {
    const char *start; /* of what a message quotes */
    const char *next;
    const char *end;
    ArrayShape shape;
    Value *texts; /* where the next element goes; NULL the first time */
    Arena *arena;
} Scanner;

/* Text never holds a zero, so that stands for the end. */
static char peek(const Scanner *scanner) {
    return (char)(scanner->next < scanner->end ? *scanner->next : '\0');
}

static bool take(Scanner *scanner, char wanted) {
    TRY(peek(scanner) == wanted);
    scanner->next++;
    return true;
}

static void skip_spaces(Scanner *scanner) {
    while (reader_is_space(peek(scanner))) {
        scanner->next++;
    }
}

static MUST_USE bool reject(const Scanner *scanner, const char *detail, Error *error) {
    error_set(error, SQLSTATE_INVALID_TEXT_REPRESENTATION, "malformed array literal: \"%.*s\"",
              (int)(scanner->end - scanner->start), scanner->start);
    error_set_detail(error, "%s", detail);
    return false;
}

static MUST_USE bool reject_next(const Scanner *scanner, Error *error) {
    char byte = peek(scanner);
    if (byte == '\0' || strchr("{},\\", byte) == NULL) {
        return reject(scanner, byte == '\0' ? UNEXPECTED_END : UNEXPECTED_ELEMENT, error);
    }
    return reject(scanner, arena_format(scanner->arena, "Unexpected \"%c\" character.", byte), error);
}

/* Any run of digits and signs is a bound, of which only the leading number counts. */
static bool take_bound(Scanner *scanner, int32_t *bound) {
    const char *start = scanner->next;
    while (digit_is_decimal(peek(scanner)) || peek(scanner) == '+' || peek(scanner) == '-') {
        scanner->next++;
    }
    size_t length = (size_t)(scanner->next - start);
    *bound = (int32_t)strtoll(arena_copy_text(scanner->arena, start, length), NULL, 10);
    return length > 0;
}

static MUST_USE bool read_dimension(Scanner *scanner, ArrayShape *declared, Error *error) {
    TRY(array_check_dimension_count(declared->dimension_count + 1, error));
    int32_t lower = 1;
    int32_t upper = 0;
    if (!take_bound(scanner, &upper)) {
        return reject(scanner, "\"[\" must introduce explicitly-specified array dimensions.", error);
    }
    if (take(scanner, ':')) {
        lower = upper;
        TRY(take_bound(scanner, &upper) || reject(scanner, "Missing array dimension value.", error));
    }
    TRY(take(scanner, ']') || reject(scanner, "Missing \"]\" after array dimensions.", error));
    if (upper < lower) {
        FAIL(error, SQLSTATE_ARRAY_SUBSCRIPT_ERROR, "upper bound cannot be less than lower bound");
    }
    declared->lower_bounds[declared->dimension_count] = lower;
    declared->lengths[declared->dimension_count++] = (int32_t)((int64_t)upper - lower + 1);
    return true;
}

/* Everything before the first brace. */
static MUST_USE bool read_dimensions(Scanner *scanner, ArrayShape *declared, Error *error) {
    for (skip_spaces(scanner); take(scanner, '['); skip_spaces(scanner)) {
        TRY(read_dimension(scanner, declared, error));
    }
    if (declared->dimension_count == 0) {
        return peek(scanner) == '{' ||
               reject(scanner, "Array value must start with \"{\" or dimension information.", error);
    }
    TRY(take(scanner, '=') || reject(scanner, "Missing \"=\" after array dimensions.", error));
    skip_spaces(scanner);
    return peek(scanner) == '{' || reject(scanner, "Array contents must start with \"{\".", error);
}

static StringView unescape(const char *text, const char *end, Arena *arena) {
    char *copy = arena_alloc_raw(arena, (size_t)(end - text));
    size_t length = 0;
    for (; text < end; text++) {
        text += *text == '\\';
        copy[length++] = *text;
    }
    return string_view(copy, length);
}

static bool ends_element(char byte, bool is_quoted) {
    return byte == '\0' || byte == '"' || (!is_quoted && (byte == ',' || byte == '}' || byte == '{'));
}

static MUST_USE bool read_element(Scanner *scanner, Error *error) {
    bool is_quoted = take(scanner, '"');
    bool has_escapes = false;
    const char *start = scanner->next;
    const char *end = start;
    for (char byte; !ends_element(byte = peek(scanner), is_quoted);) {
        has_escapes |= byte == '\\';
        scanner->next += byte == '\\' && scanner->next + 1 < scanner->end ? 2 : 1;
        end = is_quoted || !reader_is_space(byte) ? scanner->next : end;
    }
    TRY((is_quoted ? take(scanner, '"') : end > start) || reject_next(scanner, error));
    if (scanner->texts != NULL) {
        size_t length = (size_t)(end - start);
        bool is_null = !is_quoted && reader_is_word(start, length, "null");
        *scanner->texts++ = is_null ? value_null()
                                    : value_string(has_escapes ? unescape(start, end, scanner->arena)
                                                               : string_view(start, length));
    }
    return true;
}

/* From after a brace to after its partner. The first element settles the number of dimensions, and the
 * first list to end at each depth that dimension's length. */
static MUST_USE bool read_list(Scanner *scanner, int depth, Error *error) {
    ArrayShape *shape = &scanner->shape;
    TRY(array_check_dimension_count(depth + 1, error));
    skip_spaces(scanner);
    if (depth == 0 && take(scanner, '}')) {
        return true;
    }
    bool holds_lists = peek(scanner) == '{';
    int32_t length = 0;
    do {
        skip_spaces(scanner);
        TRY(!holds_lists || take(scanner, '{') || reject_next(scanner, error));
        TRY(holds_lists ? read_list(scanner, depth + 1, error) : read_element(scanner, error));
        skip_spaces(scanner);
        length++;
    } while (take(scanner, ','));
    TRY(take(scanner, '}') || reject_next(scanner, error));
    if (shape->dimension_count == 0) {
        shape->dimension_count = depth + 1;
    }
    if (shape->lengths[depth] == 0) {
        shape->lengths[depth] = length;
        shape->lower_bounds[depth] = 1;
    }
    return (shape->lengths[depth] == length && (holds_lists || shape->dimension_count == depth + 1)) ||
           reject(scanner, UNEVEN_ROWS, error);
}

static MUST_USE bool read_contents(Scanner *scanner, Error *error) {
    scanner->start = scanner->next++;
    TRY(read_list(scanner, 0, error));
    skip_spaces(scanner);
    return scanner->next == scanner->end || reject(scanner, "Junk after closing right brace.", error);
}

/* Leaves the scanner at the first brace. */
static MUST_USE bool read_shape(Scanner *scanner, ArrayShape *shape, Error *error) {
    ArrayShape declared = {0};
    TRY(read_dimensions(scanner, &declared, error));
    Scanner contents = *scanner;
    TRY(read_contents(&contents, error));
    *shape = contents.shape;
    if (declared.dimension_count > 0) {
        memcpy(shape->lower_bounds, declared.lower_bounds, sizeof shape->lower_bounds);
        TRY(array_shape_equal(shape, &declared) ||
            reject(scanner, "Specified array dimensions do not match array contents.", error));
    }
    return array_shape_check(shape, error);
}

bool array_read_text(TypeId element, const char *text, size_t length, const Environment *environment,
                     Arena *arena, Value *value, Error *error) {
    Scanner scanner = {.start = text, .next = text, .end = text + length, .arena = arena};
    ArrayShape shape;
    TRY(read_shape(&scanner, &shape, error));
    size_t count = array_shape_count(&shape);
    TRY(arena_check_room(arena, 2 * count * sizeof(Value), error)); /* the elements, and then the array */
    Value *elements = scanner.texts = NEW_RAW_ARRAY(arena, Value, count);
    TRY(read_contents(&scanner, error));
    ValueReader *read = type_info(element)->read_text;
    for (size_t index = 0; index < count; index++) {
        const Value source = elements[index];
        TRY(source.is_null || read(string_data(&source.string), source.string.length, environment, arena,
                                   &elements[index], error));
    }
    *value = array_make(element, &shape, elements, arena);
    return true;
}

static void write_element(const ArrayView *array, size_t index, const Environment *environment,
                          Buffer *output) {
    Value element = array_element(array, index);
    if (element.is_null) {
        buffer_append_string(output, "NULL");
        return;
    }
    size_t start = output->length;
    type_info(array->element)->write_text(&element, environment, output);
    bool looks_null = reader_is_word(output->data + start, output->length - start, "null");
    if (looks_null || packed_needs_quotes(output, start, "{,}")) {
        packed_quote(output, start, '\\');
    }
}

/* Returns the index after the last element that it wrote. */
static size_t write_list(const ArrayView *array, int depth, size_t index, const Environment *environment,
                         Buffer *output) {
    buffer_append_byte(output, '{');
    for (int32_t at = 0; at < array->shape.lengths[depth]; at++) {
        if (at > 0) {
            buffer_append_byte(output, ',');
        }
        if (depth + 1 < array->shape.dimension_count) {
            index = write_list(array, depth + 1, index, environment, output);
        } else {
            write_element(array, index++, environment, output);
        }
    }
    buffer_append_byte(output, '}');
    return index;
}

void array_write_text(const Value *value, const Environment *environment, Buffer *output) {
    ArrayView array = array_view(&value->string);
    bool shows_bounds = false;
    for (int dimension = 0; dimension < array.shape.dimension_count; dimension++) {
        shows_bounds |= array.count > 0 && array.shape.lower_bounds[dimension] != 1;
    }
    if (shows_bounds) {
        array_shape_write(&array.shape, output);
        buffer_append_byte(output, '=');
    }
    write_list(&array, 0, 0, environment, output);
}
