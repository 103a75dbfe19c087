/* translate.c: the structure of a regular expression: options, alternatives, groups and quantifiers.
 *
 * In PostgreSQL a whole pattern wants either its longest match or its shortest: the longest if it has
 * alternatives, and otherwise as its first quantifier does. Backtracking comes upon that very match first
 * if every choice is how often to repeat one character, and all of them lean the same way. */
#include "engine/functions/text/regex/translate.h"

#include <ctype.h>
#include <stdlib.h>

#include "engine/functions/text/regex/characters.h"

#define BAD_OPERAND "quantifier operand invalid"
#define BAD_COUNT "invalid repetition count(s)"
#define UNBALANCED_PARENTHESES "parentheses () not balanced"

#define WORD_START(members) "(?<![" members "])(?=[" members "])"
#define WORD_END(members) "(?<=[" members "])(?![" members "])"
#define WORD_EDGE(members) WORD_START(members) "|" WORD_END(members)

enum {
    MAXIMUM_PATTERN_BYTES = 128 * KIBIBYTE, /* more than PCRE2 can compile */
    MAXIMUM_DEPTH = 200,
    MAXIMUM_COUNT = 255,
    UNBOUNDED = MAXIMUM_COUNT + 1,
};

typedef enum Preference {
    PREFERS_NEITHER,
    PREFERS_LONGEST,
    PREFERS_SHORTEST,
} Preference;

typedef struct Translator {
    PatternReader reader;
    size_t depth;
    size_t open_groups[MAXIMUM_DEPTH]; /* the number of each, or 0 if it captures nothing */
    bool is_in_lookaround;
    bool follows_anchor;    /* "^", after which the basic syntax has "*" for an ordinary character */
    size_t character_count; /* so far: of atoms that match one character */
    size_t structure_count; /* of groups, back references and quantifiers */
    size_t lazy_count;      /* of quantifiers that prefer the shortest */
    bool has_greedy;
    bool has_uneven_choice; /* alternatives, or a repeated group */
    bool has_back_references;
} Translator;

typedef struct Atom {
    enum {
        ATOM_CHARACTER,
        ATOM_GROUP, /* or a back reference to one */
        ATOM_CONSTRAINT,
    } kind;
    Preference preference;
} Atom;

typedef struct Quantifier {
    int least;
    int most;
    Preference preference;
} Quantifier;

bool regex_apply_option(RegexOptions *options, char letter) {
    if (letter == 'b' || letter == 'e' || letter == 'q') {
        options->syntax = letter == 'b' ? SYNTAX_BASIC : letter == 'e' ? SYNTAX_EXTENDED : SYNTAX_LITERAL;
    } else if (letter == 'c' || letter == 'i') {
        options->ignores_case = letter == 'i';
    } else if (letter == 't' || letter == 'x') {
        options->is_expanded = letter == 'x';
    } else {
        TRY(strchr("mnpsw", letter) != NULL);
        options->stops_at_newline = letter != 's' && letter != 'w';
        options->anchors_at_newline = letter != 's' && letter != 'p';
    }
    return true;
}

/* "***=" or "***:", and then options such as "(?i)". */
static MUST_USE bool read_prefixes(PatternReader *reader, Error *error) {
    RegexOptions *options = &reader->options;
    if (options->syntax == SYNTAX_LITERAL) {
        bool has_others = options->is_expanded || options->stops_at_newline || options->anchors_at_newline;
        return !has_others || regex_reject("invalid argument to regex function", error);
    }
    if (reader->end - reader->next > 3 && pattern_take(reader, "***")) {
        char mark = *reader->next++;
        if (mark != '=' && mark != ':') {
            return regex_reject(mark == '?' ? "invalid regexp (reg version 0.8)" : BAD_OPERAND, error);
        }
        options->syntax = mark == '=' ? SYNTAX_LITERAL : SYNTAX_ADVANCED;
    }
    if (options->syntax == SYNTAX_ADVANCED && reader->end - reader->next > 2 &&
        isalpha((unsigned char)reader->next[2]) && pattern_take(reader, "(?")) {
        while (isalpha(pattern_peek(reader)) && regex_apply_option(options, *reader->next)) {
            reader->next++;
        }
        return pattern_take(reader, ")") || regex_reject("invalid embedded option", error);
    }
    return true;
}

static void skip_past(PatternReader *reader, char last) {
    const char *found = memchr(reader->next, last, (size_t)(reader->end - reader->next));
    reader->next = found == NULL ? reader->end : found + 1;
}

static void skip_expanded_space(PatternReader *reader) {
    while (reader->options.is_expanded && reader->next < reader->end) {
        const char *start = reader->next;
        uint32_t character = pattern_read_character(reader);
        if (character == '#') {
            skip_past(reader, '\n');
        } else if (!pattern_is_space(reader, character)) {
            reader->next = start;
            return;
        }
    }
}

static void skip_comments(PatternReader *reader) {
    skip_expanded_space(reader);
    while (reader->options.syntax == SYNTAX_ADVANCED && pattern_take(reader, "(?#")) {
        skip_past(reader, ')');
        skip_expanded_space(reader);
    }
}

/* The basic syntax has a backslash before parentheses and braces, and lacks "|", "+" and "?". */
static bool take_operator(PatternReader *reader, char symbol) {
    if (reader->options.syntax != SYNTAX_BASIC || symbol == '*') {
        return pattern_take(reader, (char[]){symbol, '\0'});
    }
    return strchr("(){}", symbol) != NULL && pattern_take(reader, (char[]){'\\', symbol, '\0'});
}

static bool is_at_operator(PatternReader reader, char symbol) {
    return take_operator(&reader, symbol);
}

/* A brace before anything but a digit is an ordinary character. */
static bool is_at_bound(PatternReader reader) {
    TRY(take_operator(&reader, '{'));
    skip_expanded_space(&reader);
    return reader.options.syntax == SYNTAX_BASIC || isdigit(pattern_peek(&reader));
}

static bool is_at_quantifier(const PatternReader *reader) {
    return is_at_operator(*reader, '*') || is_at_operator(*reader, '+') || is_at_operator(*reader, '?') ||
           is_at_bound(*reader);
}

/* Leaves `count` as it is if there are no digits. */
static MUST_USE bool read_count(PatternReader *reader, int *count) {
    skip_expanded_space(reader);
    for (int number = 0; isdigit(pattern_peek(reader)); skip_expanded_space(reader)) {
        *count = number = number * 10 + (*reader->next++ - '0');
        TRY(number <= MAXIMUM_COUNT);
    }
    return true;
}

/* From just after its brace. "{3}" has no preference of its own, but "{3,3}" has. */
static bool read_bound(PatternReader *reader, Quantifier *quantifier) {
    TRY(read_count(reader, &quantifier->least));
    if (pattern_take(reader, ",")) {
        TRY(read_count(reader, &quantifier->most));
    } else {
        quantifier->most = quantifier->least;
        quantifier->preference = PREFERS_NEITHER;
    }
    return quantifier->least <= quantifier->most && take_operator(reader, '}');
}

static MUST_USE bool read_quantifier(PatternReader *reader, Quantifier *quantifier, Error *error) {
    *quantifier = (Quantifier){.most = UNBOUNDED, .preference = PREFERS_LONGEST};
    if (take_operator(reader, '+')) {
        quantifier->least = 1;
    } else if (take_operator(reader, '?')) {
        quantifier->most = 1;
    } else if (!take_operator(reader, '*') && take_operator(reader, '{') && !read_bound(reader, quantifier)) {
        return regex_reject(reader->next == reader->end ? "braces {} not balanced" : BAD_COUNT, error);
    }
    if (reader->options.syntax == SYNTAX_ADVANCED && pattern_take(reader, "?") &&
        quantifier->preference != PREFERS_NEITHER) {
        quantifier->preference = PREFERS_SHORTEST;
    }
    return true;
}

static void write_quantifier(Buffer *output, Quantifier quantifier) {
    buffer_append_format(output, quantifier.most == UNBOUNDED ? "{%d,}" : "{%d,%d}", quantifier.least,
                         quantifier.most);
    buffer_append_string(output, quantifier.preference == PREFERS_SHORTEST ? "?" : "");
}

/* Turns round the quantifiers that were written from `start` on. */
static void make_lazy(Buffer *output, size_t start) {
    static const char opening[] = "(?U:";
    buffer_reserve(output, strlen(opening));
    memmove(output->data + start + strlen(opening), output->data + start, output->length - start);
    memcpy(output->data + start, opening, sizeof opening - 1);
    output->length += strlen(opening);
    buffer_append_byte(output, ')');
}

static MUST_USE bool translate_alternatives(Translator *translator, Preference *preference, Error *error);

/* From just after its parenthesis. */
static MUST_USE bool translate_group(Translator *translator, Atom *atom, Error *error) {
    PatternReader *reader = &translator->reader;
    const char *opening = reader->next;
    atom->kind = ATOM_GROUP;
    size_t number = 0;
    if (reader->options.syntax == SYNTAX_ADVANCED && pattern_take(reader, "?")) {
        if (pattern_take(reader, "=") || pattern_take(reader, "!") || pattern_take(reader, "<=") ||
            pattern_take(reader, "<!")) {
            atom->kind = ATOM_CONSTRAINT;
        } else if (!pattern_take(reader, ":")) {
            return regex_reject(BAD_OPERAND, error);
        }
        buffer_append_format(reader->output, "(%.*s", (int)(reader->next - opening), opening);
    } else {
        number = translator->is_in_lookaround ? 0 : ++reader->group_count;
        buffer_append_string(reader->output, number == 0 ? "(?:" : "(");
    }
    TRY(translator->depth < MAXIMUM_DEPTH || regex_reject(REGEX_TOO_COMPLEX, error));
    bool was_in_lookaround = translator->is_in_lookaround;
    translator->is_in_lookaround |= atom->kind == ATOM_CONSTRAINT;
    translator->open_groups[translator->depth++] = number;
    TRY(translate_alternatives(translator, &atom->preference, error));
    translator->depth--;
    translator->is_in_lookaround = was_in_lookaround;
    buffer_append_byte(reader->output, ')');
    return take_operator(reader, ')') || regex_reject(UNBALANCED_PARENTHESES, error);
}

static MUST_USE bool write_back_reference(Translator *translator, size_t number, Error *error) {
    bool is_closed = number <= translator->reader.group_count && !translator->is_in_lookaround;
    for (size_t level = 0; level < translator->depth; level++) {
        is_closed &= translator->open_groups[level] != number;
    }
    translator->has_back_references = true;
    buffer_append_format(translator->reader.output,
                         translator->reader.options.ignores_case ? "(?i:\\g{%zu})" : "\\g{%zu}", number);
    return is_closed || regex_reject("invalid backreference number", error);
}

/* By the letter of its escape, or its symbol. */
static const char *spell_constraint(const RegexOptions *options, uint32_t letter) {
    bool is_ascii = options->knows_only_ascii;
    switch (letter) {
    case '^':
        return options->anchors_at_newline ? "(?<![^\\n])" : "\\A";
    case '$':
        return options->anchors_at_newline ? "(?![^\\n])" : "\\z";
    case 'A':
        return "\\A";
    case 'Z':
        return "\\z";
    case 'm':
        return is_ascii ? WORD_START(ASCII_WORD_MEMBERS) : WORD_START(WORD_MEMBERS);
    case 'M':
        return is_ascii ? WORD_END(ASCII_WORD_MEMBERS) : WORD_END(WORD_MEMBERS);
    case 'y':
        return is_ascii ? "(?:" WORD_EDGE(ASCII_WORD_MEMBERS) ")" : "(?:" WORD_EDGE(WORD_MEMBERS) ")";
    default:
        return is_ascii ? "(?!" WORD_EDGE(ASCII_WORD_MEMBERS) ")" : "(?!" WORD_EDGE(WORD_MEMBERS) ")";
    }
}

/* In the basic syntax, "^" and "$" are anchors only at the ends of a pattern or group. */
static bool is_anchor(PatternReader after, uint32_t character, bool starts_branch) {
    TRY(character == '^' || character == '$');
    skip_expanded_space(&after);
    return after.options.syntax != SYNTAX_BASIC ||
           (character == '^' ? starts_branch : after.next == after.end || is_at_operator(after, ')'));
}

static MUST_USE bool translate_simple_atom(Translator *translator, bool starts_branch, Atom *atom,
                                           Error *error) {
    PatternReader *reader = &translator->reader;
    Escape meaning = {.kind = ESCAPE_CHARACTER};
    if (pattern_take(reader, "[[:<:]]") || pattern_take(reader, "[[:>:]]")) {
        meaning = (Escape){.kind = ESCAPE_CONSTRAINT, .value = reader->next[-4] == '<' ? 'm' : 'M'};
    } else if (pattern_take(reader, "[")) {
        return pattern_translate_bracket(reader, error);
    } else if (pattern_take(reader, ".")) {
        buffer_append_string(reader->output, reader->options.stops_at_newline ? "[^\\n]" : ".");
        return true;
    } else if (pattern_take(reader, "\\")) {
        TRY(pattern_read_escape(reader, &meaning, error));
    } else {
        meaning.value = pattern_read_character(reader);
        meaning.kind =
            is_anchor(*reader, meaning.value, starts_branch) ? ESCAPE_CONSTRAINT : ESCAPE_CHARACTER;
    }
    if (meaning.kind == ESCAPE_BACK_REFERENCE) {
        atom->kind = ATOM_GROUP;
        return write_back_reference(translator, meaning.value, error);
    }
    if (meaning.kind == ESCAPE_CONSTRAINT) {
        atom->kind = ATOM_CONSTRAINT;
        buffer_append_string(reader->output, spell_constraint(&reader->options, meaning.value));
    } else {
        (meaning.kind == ESCAPE_CLASS ? pattern_write_class_escape : pattern_write_character)(reader,
                                                                                              meaning.value);
    }
    return true;
}

static MUST_USE bool translate_atom(Translator *translator, bool starts_branch, Atom *atom, Error *error) {
    PatternReader *reader = &translator->reader;
    *atom = (Atom){.kind = ATOM_CHARACTER};
    bool is_plain_star = reader->options.syntax == SYNTAX_BASIC && pattern_peek(reader) == '*' &&
                         (starts_branch || translator->follows_anchor);
    if (is_at_quantifier(reader) && !is_plain_star) {
        return regex_reject(BAD_OPERAND, error);
    }
    if (is_at_operator(*reader, ')') && reader->options.syntax != SYNTAX_EXTENDED) {
        return regex_reject(UNBALANCED_PARENTHESES, error);
    }
    bool is_caret = pattern_peek(reader) == '^';
    TRY(take_operator(reader, '(') ? translate_group(translator, atom, error)
                                   : translate_simple_atom(translator, starts_branch, atom, error));
    translator->follows_anchor = is_caret && atom->kind == ATOM_CONSTRAINT;
    return true;
}

/* An atom, and its quantifier if it has one. */
static MUST_USE bool translate_piece(Translator *translator, bool starts_branch, Preference *preference,
                                     Error *error) {
    PatternReader *reader = &translator->reader;
    size_t start = reader->output->length;
    size_t lazy_count = translator->lazy_count;
    Atom atom;
    TRY(translate_atom(translator, starts_branch, &atom, error));
    *preference = atom.kind == ATOM_CONSTRAINT ? PREFERS_NEITHER : atom.preference;
    translator->character_count += atom.kind == ATOM_CHARACTER && !translator->is_in_lookaround;
    translator->structure_count += atom.kind == ATOM_GROUP;
    skip_comments(reader);
    if (atom.kind == ATOM_CONSTRAINT || !is_at_quantifier(reader)) {
        return true;
    }
    Quantifier quantifier;
    TRY(read_quantifier(reader, &quantifier, error));
    /* "{1,1}?" is the way to ask for a group's shortest match. */
    if (quantifier.least == quantifier.most && quantifier.preference == PREFERS_SHORTEST &&
        translator->lazy_count == lazy_count) {
        make_lazy(reader->output, start);
    }
    write_quantifier(reader->output, quantifier);
    translator->structure_count++;
    translator->lazy_count += quantifier.preference == PREFERS_SHORTEST;
    translator->has_greedy |= quantifier.preference == PREFERS_LONGEST;
    translator->has_uneven_choice |= atom.kind == ATOM_GROUP && quantifier.least != quantifier.most;
    if (quantifier.most == 0 || quantifier.preference != PREFERS_NEITHER) {
        *preference = quantifier.most == 0 ? PREFERS_NEITHER : quantifier.preference;
    }
    return true;
}

/* Up to a "|", or the end of the pattern or of the group that is open. */
static MUST_USE bool translate_branch(Translator *translator, Preference *preference, Error *error) {
    PatternReader *reader = &translator->reader;
    *preference = PREFERS_NEITHER;
    for (bool starts_branch = true;; starts_branch = false) {
        skip_comments(reader);
        if (reader->next == reader->end || is_at_operator(*reader, '|') ||
            (translator->depth > 0 && is_at_operator(*reader, ')'))) {
            return true;
        }
        Preference own = PREFERS_NEITHER;
        TRY(translate_piece(translator, starts_branch, &own, error));
        *preference = *preference == PREFERS_NEITHER ? own : *preference;
    }
}

/* An alternative, and where it is in the output. */
typedef struct Branch {
    size_t start;
    size_t length;
    size_t character_count;
} Branch;

static int compare_branches(const void *left, const void *right) {
    size_t left_count = ((const Branch *)left)->character_count;
    size_t right_count = ((const Branch *)right)->character_count;
    return (left_count < right_count) - (left_count > right_count);
}

/* With the longest tried first, "(http|https)(.*)" shares out its match as PostgreSQL does. */
static void sort_branches(Buffer *output, Branch *branches, size_t count) {
    Buffer sorted = {0};
    size_t start = branches[0].start;
    qsort(branches, count, sizeof *branches, compare_branches);
    for (size_t index = 0; index < count; index++) {
        buffer_append(&sorted, "|", index > 0);
        buffer_append(&sorted, output->data + branches[index].start, branches[index].length);
    }
    output->length = start;
    buffer_append(output, sorted.data, sorted.length);
    buffer_free(&sorted);
}

static bool translate_alternatives(Translator *translator, Preference *preference, Error *error) {
    Buffer *output = translator->reader.output;
    __attribute__((cleanup(buffer_free))) Buffer branches = {0};
    size_t structure_count = translator->structure_count;
    size_t count = 0;
    do {
        buffer_append(output, "|", count > 0);
        size_t start = output->length;
        size_t character_count = translator->character_count;
        TRY(translate_branch(translator, preference, error));
        Branch branch = {start, output->length - start, translator->character_count - character_count};
        buffer_append(&branches, &branch, sizeof branch);
        count++;
    } while (take_operator(&translator->reader, '|'));
    if (count == 1) {
        return true;
    }
    *preference = PREFERS_LONGEST;
    translator->has_uneven_choice = true;
    if (translator->structure_count == structure_count) {
        sort_branches(output, (Branch *)branches.data, count);
    }
    return true;
}

bool regex_translate(const char *pattern, size_t length, RegexOptions options, Buffer *output,
                     RegexSource *source, Error *error) {
    TRY(length <= MAXIMUM_PATTERN_BYTES || regex_reject(REGEX_TOO_COMPLEX, error));
    Translator translator = {
        .reader = {.next = pattern, .end = pattern + length, .options = options, .output = output}};
    PatternReader *reader = &translator.reader;
    TRY(read_prefixes(reader, error));
    while (reader->options.syntax == SYNTAX_LITERAL && reader->next < reader->end) {
        pattern_write_character(reader, pattern_read_character(reader));
    }
    Preference preference = PREFERS_NEITHER;
    TRY(translate_alternatives(&translator, &preference, error));
    *source = (RegexSource){
        .text = buffer_string(output),
        .ignores_case = reader->options.ignores_case && !reader->options.knows_only_ascii,
        .has_back_references = translator.has_back_references,
        .choice = preference == PREFERS_SHORTEST ? REGEX_SHORTEST : REGEX_LONGEST,
        .first_is_chosen =
            !translator.has_uneven_choice && !(translator.has_greedy && translator.lazy_count > 0),
    };
    return true;
}
