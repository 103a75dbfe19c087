#include "engine/functions/text/regex/characters.h"

#include <ctype.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include "engine/types/digits.h"

#define BAD_ESCAPE "invalid escape \\ sequence"
#define BAD_RANGE "invalid character range"
#define UNCLOSED_BRACKET "brackets [] not balanced"

#define LETTER_MEMBERS "\\p{Alphabetic}"
#define SPACE_MEMBERS \
    "\\t-\\r \\x{1680}\\x{2000}-\\x{2006}\\x{2008}-\\x{200a}\\x{2028}\\x{2029}\\x{205f}\\x{3000}"
#define UNPRINTABLE_MEMBERS "\\p{Cc}\\p{Cn}\\x{2028}\\x{2029}"

enum {
    LARGEST_ESCAPE = 0x7FFFFFFE,
    LONGEST_NUMBER = 255,
    FIRST_SURROGATE = 0xD800,
    LAST_SURROGATE = 0xDFFF,
};

bool pattern_take(PatternReader *reader, const char *text) {
    size_t length = strlen(text);
    TRY((size_t)(reader->end - reader->next) >= length && memcmp(reader->next, text, length) == 0);
    reader->next += length;
    return true;
}

uint32_t pattern_read_character(PatternReader *reader) {
    size_t length = 0;
    UChar32 character = 0;
    U8_NEXT_UNSAFE(reader->next, length, character);
    reader->next += length;
    return (uint32_t)character;
}

bool pattern_is_space(const PatternReader *reader, uint32_t character) {
    return character <= INT8_MAX ? isspace((int)character)
                                 : !reader->options.knows_only_ascii && u_isWhitespace((UChar32)character);
}

/* Escapes. */

/* Tells how many digits it read. */
static int read_digits(PatternReader *reader, int base, int most, uint32_t *number) {
    int count = 0;
    for (*number = 0; count < most; count++, reader->next++) {
        int digit = digit_hex_value((char)pattern_peek(reader));
        if (digit < 0 || digit >= base) {
            break;
        }
        *number = *number * (uint32_t)base + (uint32_t)digit;
    }
    return count;
}

/* One digit is always a back reference. More are one if there is such a group, and else are octal. */
static bool read_numbered_escape(PatternReader *reader, Escape *escape) {
    const char *start = reader->next;
    int count = read_digits(reader, 10, LONGEST_NUMBER, &escape->value);
    if (*start != '0' && (count == 1 || (escape->value > 0 && escape->value <= reader->group_count))) {
        escape->kind = ESCAPE_BACK_REFERENCE;
        return true;
    }
    reader->next = start;
    TRY(read_digits(reader, 8, 3, &escape->value) > 0);
    if (escape->value > UINT8_MAX) {
        escape->value /= 8;
        reader->next--;
    }
    return true;
}

static bool read_lettered_escape(PatternReader *reader, char letter, Escape *escape) {
    static const char controls[INT8_MAX + 1] = {
        ['a'] = '\a', ['b'] = '\b', ['B'] = '\\', ['e'] = '\033', ['f'] = '\f',
        ['n'] = '\n', ['r'] = '\r', ['t'] = '\t', ['v'] = '\v'};
    if (controls[(int)letter] != 0) {
        escape->value = (uint32_t)controls[(int)letter];
    } else if (strchr("dDsSwW", letter) != NULL) {
        escape->kind = ESCAPE_CLASS;
    } else if (strchr("AZmMyY", letter) != NULL) {
        escape->kind = ESCAPE_CONSTRAINT;
    } else if (letter == 'c' && reader->next < reader->end) {
        escape->value = pattern_read_character(reader) % 32;
    } else {
        TRY(strchr("xuU", letter) != NULL);
        int least = letter == 'x' ? 1 : letter == 'u' ? 4 : 8;
        TRY(read_digits(reader, 16, letter == 'x' ? LONGEST_NUMBER : least, &escape->value) >= least);
    }
    return escape->value <= LARGEST_ESCAPE;
}

bool pattern_read_escape(PatternReader *reader, Escape *escape, Error *error) {
    unsigned char first = pattern_peek(reader);
    TRY(first != 0 || regex_reject(BAD_ESCAPE, error));
    *escape = (Escape){.kind = ESCAPE_CHARACTER};
    if (reader->options.syntax == SYNTAX_ADVANCED && isdigit(first)) {
        return read_numbered_escape(reader, escape) || regex_reject(BAD_ESCAPE, error);
    }
    escape->value = pattern_read_character(reader);
    if (reader->options.syntax == SYNTAX_ADVANCED && isalpha(first)) {
        return read_lettered_escape(reader, (char)first, escape) || regex_reject(BAD_ESCAPE, error);
    }
    if (reader->options.syntax == SYNTAX_BASIC && (first == '<' || first == '>')) {
        *escape = (Escape){.kind = ESCAPE_CONSTRAINT, .value = first == '<' ? 'm' : 'M'};
    } else if (reader->options.syntax == SYNTAX_BASIC && first >= '1' && first <= '9') {
        *escape = (Escape){.kind = ESCAPE_BACK_REFERENCE, .value = first - '0'};
    }
    return true;
}

/* Classes. */

typedef struct CharacterClass {
    const char *members;
    bool is_complement; /* it is everything but those */
} CharacterClass;

typedef struct NamedClass {
    const char *name; /* as in "[:alpha:]" */
    CharacterClass class;
    const char *ascii_members; /* NULL if they are the same */
} NamedClass;

static const NamedClass named_classes[] = {
    {"alnum", {.members = ALPHANUMERIC_MEMBERS}, .ascii_members = "0-9A-Za-z"},
    {"alpha", {.members = LETTER_MEMBERS}, .ascii_members = "A-Za-z"},
    {"ascii", .class = {.members = "\\x00-\\x7f"}},
    {"blank", .class = {.members = "\\t "}},
    {"cntrl", .class = {.members = "\\p{Cc}"}},
    {"digit", .class = {.members = "0-9"}},
    {"graph", {UNPRINTABLE_MEMBERS SPACE_MEMBERS, .is_complement = true}, .ascii_members = "!-~"},
    {"lower", {.members = "\\p{Lowercase}\\x{1c5}\\x{1c8}\\x{1cb}\\x{1f2}"}, .ascii_members = "a-z"},
    {"print", {UNPRINTABLE_MEMBERS, .is_complement = true}, .ascii_members = " -~"},
    {"punct",
     {UNPRINTABLE_MEMBERS SPACE_MEMBERS ALPHANUMERIC_MEMBERS, .is_complement = true},
     .ascii_members = "!-/:-@\\[-`{-~"},
    {"space", {.members = SPACE_MEMBERS}, .ascii_members = "\\t-\\r "},
    {"upper", {.members = "\\p{Uppercase}\\p{Lt}"}, .ascii_members = "A-Z"},
    {"word", {.members = WORD_MEMBERS}, .ascii_members = ASCII_WORD_MEMBERS},
    {"xdigit", .class = {.members = "0-9A-Fa-f"}},
};

/* It has no members if there is no such class. */
static CharacterClass class_named(const PatternReader *reader, const char *name, size_t length) {
    for (const NamedClass *named = named_classes; named < named_classes + COUNT_OF(named_classes); named++) {
        if (strlen(named->name) != length || memcmp(named->name, name, length) != 0) {
            continue;
        }
        if (reader->options.ignores_case &&
            (strcmp(named->name, "upper") == 0 || strcmp(named->name, "lower") == 0)) {
            return class_named(reader, "alpha", strlen("alpha"));
        }
        bool is_ascii = reader->options.knows_only_ascii && named->ascii_members != NULL;
        return is_ascii ? (CharacterClass){.members = named->ascii_members} : named->class;
    }
    return (CharacterClass){0};
}

static CharacterClass class_of_escape(const PatternReader *reader, uint32_t letter) {
    int lower = tolower((int)letter);
    const char *name = lower == 'd' ? "digit" : lower == 's' ? "space" : "word";
    return (CharacterClass){class_named(reader, name, strlen(name)).members,
                            .is_complement = isupper((int)letter)};
}

static void write_class(Buffer *output, CharacterClass class) {
    buffer_append_format(output, "[%s%s]", class.is_complement ? "^" : "", class.members);
}

void pattern_write_class_escape(const PatternReader *reader, uint32_t letter) {
    write_class(reader->output, class_of_escape(reader, letter));
}

/* Leaves out the numbers that are not characters, which PCRE2 would refuse. */
static void write_range(Buffer *members, uint32_t first, uint32_t last) {
    first = U_IS_SURROGATE(first) ? LAST_SURROGATE + 1 : first;
    last = U_IS_SURROGATE(last) ? FIRST_SURROGATE - 1 : LESSER(last, UCHAR_MAX_VALUE);
    if (first <= last) {
        buffer_append_format(members, first == last ? "\\x{%x}" : "\\x{%x}-\\x{%x}", first, last);
    }
}

/* PCRE2 would ignore the case of all of Unicode, so that of ASCII alone is spelled out. */
static bool spells_both_cases(const PatternReader *reader) {
    return reader->options.ignores_case && reader->options.knows_only_ascii;
}

static void write_other_case(Buffer *members, uint32_t first, uint32_t last) {
    enum {
        DISTANCE = 'a' - 'A'
    };
    if (first <= 'Z' && last >= 'A') {
        write_range(members, GREATER(first, 'A') + DISTANCE, LESSER(last, 'Z') + DISTANCE);
    }
    if (first <= 'z' && last >= 'a') {
        write_range(members, GREATER(first, 'a') - DISTANCE, LESSER(last, 'z') - DISTANCE);
    }
}

/* A class that holds nothing. */
#define NO_MEMBERS "\\P{Any}"

void pattern_write_character(const PatternReader *reader, uint32_t character) {
    Buffer *output = reader->output;
    if (character <= INT8_MAX && isalpha((int)character) && spells_both_cases(reader)) {
        buffer_append_format(output, "[%c%c]", tolower((int)character), toupper((int)character));
    } else if (character <= INT8_MAX && isalnum((int)character)) {
        buffer_append_byte(output, (char)character);
    } else if (U_IS_SURROGATE(character) || character > UCHAR_MAX_VALUE) {
        buffer_append_string(output, NO_MEMBERS);
    } else {
        write_range(output, character, character);
    }
}

/* Bracket expressions. */

/* PCRE2's brackets cannot hold the complement of a class, so each of those becomes an alternative. */
typedef struct Bracket {
    Buffer members;
    Buffer complements; /* "|[^...]" for each */
} Bracket;

typedef struct Element {
    CharacterClass class; /* if it has members */
    uint32_t character;
    bool can_bound_range;
} Element;

/* "[:alpha:]", "[.x.]" or "[=x=]", from just after its first two characters. */
static MUST_USE bool read_named_element(PatternReader *reader, char mark, Element *element, Error *error) {
    PatternReader name = {.next = reader->next};
    name.end = memmem(reader->next, (size_t)(reader->end - reader->next), (char[]){mark, ']'}, 2);
    if (name.end == NULL || name.end + 2 == reader->end) {
        return regex_reject(UNCLOSED_BRACKET, error);
    }
    size_t length = (size_t)(name.end - name.next);
    reader->next = name.end + 2;
    element->can_bound_range = mark == '.';
    if (mark == ':') {
        element->class = class_named(reader, name.next, length);
        return element->class.members != NULL || regex_reject("invalid character class", error);
    }
    TRY(length > 0 || regex_reject("invalid collating element", error));
    element->character = pattern_read_character(&name);
    if (name.next != name.end) {
        FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
             "a collating element of more than one character is not supported");
    }
    return true;
}

static MUST_USE bool read_element(PatternReader *reader, Element *element, Error *error) {
    *element = (Element){.can_bound_range = true};
    TRY(reader->next < reader->end || regex_reject(UNCLOSED_BRACKET, error));
    if (pattern_take(reader, "[:") || pattern_take(reader, "[.") || pattern_take(reader, "[=")) {
        return read_named_element(reader, reader->next[-1], element, error);
    }
    if (reader->options.syntax != SYNTAX_ADVANCED || !pattern_take(reader, "\\")) {
        element->character = pattern_read_character(reader);
        return true;
    }
    Escape escape;
    TRY(pattern_read_escape(reader, &escape, error));
    element->character = escape.value;
    if (escape.kind == ESCAPE_CLASS) {
        *element = (Element){.class = class_of_escape(reader, escape.value)};
    }
    return escape.kind == ESCAPE_CHARACTER || escape.kind == ESCAPE_CLASS || regex_reject(BAD_ESCAPE, error);
}

/* A hyphen is itself at either end of the brackets. */
static bool is_at_range_mark(const PatternReader *reader) {
    return pattern_peek(reader) == '-' && (reader->next + 1 == reader->end || reader->next[1] != ']');
}

static MUST_USE bool read_range(PatternReader *reader, Bracket *bracket, Error *error) {
    Element first;
    TRY(read_element(reader, &first, error));
    Element last = first;
    if (first.can_bound_range && is_at_range_mark(reader)) {
        reader->next++;
        TRY(read_element(reader, &last, error));
        if (!last.can_bound_range || last.character < first.character) {
            return regex_reject(reader->next == reader->end ? UNCLOSED_BRACKET : BAD_RANGE, error);
        }
    }
    if (first.class.members == NULL) {
        write_range(&bracket->members, first.character, last.character);
        if (spells_both_cases(reader)) {
            write_other_case(&bracket->members, first.character, last.character);
        }
    } else if (first.class.is_complement) {
        buffer_append_byte(&bracket->complements, '|');
        write_class(&bracket->complements, first.class);
    } else {
        buffer_append_string(&bracket->members, first.class.members);
    }
    return !is_at_range_mark(reader) || regex_reject(BAD_RANGE, error);
}

static void write_bracket(Bracket *bracket, bool is_negated, Buffer *output) {
    bool has_members = bracket->members.length > 0;
    const char *members = has_members ? buffer_string(&bracket->members) : NO_MEMBERS;
    const char *complements = buffer_string(&bracket->complements);
    if (*complements == '\0') {
        write_class(output, (CharacterClass){.members = members, .is_complement = is_negated});
    } else if (is_negated) {
        buffer_append_format(output, "(?:(?![%s]%s).)", members, complements);
    } else if (!has_members && strchr(complements + 1, '|') == NULL) {
        buffer_append_string(output, complements + 1);
    } else {
        buffer_append_format(output, "(?>[%s]%s)", members, complements);
    }
}

bool pattern_translate_bracket(PatternReader *reader, Error *error) {
    Bracket bracket = {0};
    bool is_negated = pattern_take(reader, "^");
    if (is_negated && reader->options.stops_at_newline) {
        buffer_append_string(&bracket.members, "\\n");
    }
    bool is_valid = false;
    do {
        is_valid = read_range(reader, &bracket, error);
    } while (is_valid && !pattern_take(reader, "]"));
    write_bracket(&bracket, is_negated, reader->output);
    buffer_free(&bracket.members);
    buffer_free(&bracket.complements);
    return is_valid;
}
