#include "engine/functions/text/text.h"

#include <strings.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include "base/endian.h"
#include "engine/vector/text_room.h"

Operand text_operand_or_space(const Call *call, size_t index) {
    static const StringView space = {.inline_length = 1, .inline_bytes = " "};
    return index < call->argument_count ? kernel_operand(call, index, LAYOUT_STRING)
                                        : (Operand){.values = &space};
}

bool text_cast_argument(const Call *call, size_t index, Vector *texts, Error *error) {
    Call cast = *call;
    cast.function = cast_find(call->arguments[index].type.id, TYPE_TEXT, CAST_EXPLICIT);
    cast.arguments = &call->arguments[index];
    cast.argument_count = 1;
    return cast.function->kernel(&cast, texts, error);
}

bool text_form_of(const Call *call, const Vector *vector, size_t row, StringView *text, Error *error) {
    if (type_is_string(vector->type.id)) {
        *text = *vector_string(vector, row);
        return true;
    }
    Buffer *buffer = kernel_buffer(call);
    TRY(vector_check_text_room(vector, row, call->scratch, error));
    vector_write_text(vector, row, call->environment, buffer);
    return kernel_copy_string(call, buffer->data, buffer->length, text, error);
}

bool text_list_add(const Call *call, TextList *list, Value piece, Error *error) {
    if (list->count == list->capacity) {
        list->capacity = 2 * list->count + 4;
        char *room = kernel_allocate_string(call, list->capacity * sizeof piece, error);
        TRY(room);
        list->items =
            list->count == 0 ? (Value *)room : memcpy(room, list->items, list->count * sizeof piece);
    }
    list->items[list->count++] = piece;
    return true;
}

bool text_list_read(const Call *call, const RowSet *set, uint64_t first, size_t count, Vector *columns,
                    size_t at, Error *error) {
    const Value *pieces = set->state;
    for (size_t index = 0; index < count; index++) {
        vector_set(columns, at + index, &pieces[first + index], call->scratch);
    }
    return true;
}

bool text_make_array(const Call *call, const Value *pieces, size_t count, StringView *array, Error *error) {
    ArrayShape shape = array_shape_list(count);
    return kernel_make_array(call, TYPE_TEXT, &shape, pieces, array, error);
}

bool text_is_word(const StringView *string, const char *word) {
    return string->length == strlen(word) && strncasecmp(string_data(string), word, string->length) == 0;
}

const char *text_find(const char *start, const char *end, const StringView *wanted) {
    const char *found = memmem(start, (size_t)(end - start), string_data(wanted), wanted->length);
    return found == NULL || wanted->length == 0 ? end : found;
}

size_t text_count_occurrences(const StringView *string, const StringView *wanted) {
    const char *next = string_data(string);
    const char *end = next + string->length;
    size_t count = 0;
    for (; (next = text_find(next, end, wanted)) != end; next += wanted->length) {
        count++;
    }
    return count;
}

Selection text_allocate_like(const Call *call, const Vector *strings, Vector *result) {
    Selection slots = strings->form == FORM_CONSTANT ? selection_all(1) : call->live;
    *result = vector_allocate(strings->type, LAYOUT_STRING, slots.extent, call->scratch);
    result->form = strings->form;
    return slots;
}

#define EACH_BYTE(byte) (0x0101010101010101 * (uint64_t)(byte))

/* Eight ASCII characters at once. Each sum sets a byte's top bit if it has reached some letter, and
 * cannot carry into the next byte. */
static uint64_t change_ascii_case(uint64_t word, LetterCase wanted) {
    int first = wanted == UPPER_CASE ? 'a' : 'A';
    uint64_t from_first = word + EACH_BYTE(0x80 - first);
    uint64_t past_last = word + EACH_BYTE(0x80 - first - 26);
    return word ^ ((from_first & ~past_last & EACH_BYTE(0x80)) >> 2);
}

/* The text is followed by padding, and the output has room for a word more than it needs. */
static size_t change_case(const char *text, size_t length, LetterCase wanted, char *output) {
    size_t at = 0;
    size_t written = 0;
    while (at < length) {
        size_t step = LESSER(length - at, sizeof(uint64_t));
        uint64_t word = load_little64(text + at) & (UINT64_MAX >> (64 - 8 * step));
        uint64_t high_bits = word & EACH_BYTE(0x80);
        word = change_ascii_case(word & ~high_bits, wanted);
        memcpy(output + written, &word, sizeof word);
        step = high_bits == 0 ? step : (size_t)__builtin_ctzll(high_bits) / 8;
        at += step;
        written += step;
        while (high_bits != 0 && at < length && (signed char)text[at] < 0) {
            UChar32 character = 0;
            U8_NEXT_UNSAFE(text, at, character);
            character = wanted == UPPER_CASE ? u_toupper(character) : u_tolower(character);
            U8_APPEND_UNSAFE(output, written, character);
        }
    }
    return written;
}

/* A word is a run of letters and digits. */
static size_t capitalize(const char *text, size_t length, char *output) {
    size_t written = 0;
    bool is_in_word = false;
    for (size_t at = 0; at < length;) {
        UChar32 character = 0;
        U8_NEXT_UNSAFE(text, at, character);
        if (character < 0x80) {
            bool is_letter = (unsigned)((character | 0x20) - 'a') < 26;
            character = !is_letter ? character : is_in_word ? character | 0x20 : character & ~0x20;
            is_in_word = is_letter || (unsigned)(character - '0') < 10;
        } else {
            character = is_in_word ? u_tolower(character) : u_toupper(character);
            is_in_word = u_isUAlphabetic(character) || u_isdigit(character);
        }
        U8_APPEND_UNSAFE(output, written, character);
    }
    return written;
}

bool text_change_case(const Call *call, const Vector *strings, LetterCase wanted, Vector *result,
                      Error *error) {
    Selection slots = text_allocate_like(call, strings, result);
    for (size_t at = 0; at < slots.count; at++) {
        size_t row = selection_row(slots, at);
        const StringView *string = vector_string(strings, row);
        /* At worst, characters of two bytes become ones of three. */
        char *output =
            kernel_allocate_string(call, string->length + string->length / 2 + sizeof(uint64_t), error);
        TRY(output);
        size_t length = wanted == TITLE_CASE
                            ? capitalize(string_data(string), string->length, output)
                            : change_case(string_data(string), string->length, wanted, output);
        ((StringView *)result->data)[row] = string_view_padded(output, length);
    }
    return true;
}
