/* Looser tests for filters that the source cannot apply exactly. Each passes every row that ours does, and
 * spares most of the others their journey. */
#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/time_zone.h"
#include "base/words.h"
#include "connectors/sql/expression_parts.h"
#include "engine/types/calendar.h"
#include "engine/types/numeric.h"

enum {
    LIST_MAXIMUM_VALUES = 16,
    /* A cast moves a moment by its time of day and a zone's offset, each of which is less than a day. */
    CAST_SLACK_DAYS = 2,
    /* For rounding, and for a stored time of 24:00. */
    TEXT_SLACK_DAYS = 1,
};

/* Far more than a source's reading of a number may differ from ours. */
static const double RELATIVE_SLACK = 1e-9;
static const double LEAST_SLACK = 1e-300;

/* `subject` compared with a constant. A pattern counts as an equality. */
typedef struct Loose {
    Translation *translation;
    const Expression *subject;
    Comparison comparison;
    const Expression *constant;
    bool is_pattern;
    bool ignores_case;
} Loose;

static bool is_call_of(const Expression *expression, const char *names, size_t argument_count) {
    return expression->kind == EXPRESSION_CALL && expression->arguments.count == argument_count &&
           words_contain(names, expression->function->name);
}

static bool is_plain_cast(const Expression *expression) {
    return expression->kind == EXPRESSION_CALL && function_is_cast(expression->function) &&
           call_has_no_modifier(expression);
}

/* Text. */

/* Whether a byte of a constant can only have come from that character, in either case. I, K and S are
 * also the other case of characters outside ASCII, such as the Kelvin sign. */
static bool is_certain(char byte, bool changes_case, bool is_padded) {
    return isascii((unsigned char)byte) && strchr("%_\\", byte) == NULL && !(is_padded && byte == ' ') &&
           !(changes_case && strchr("iksIKS", byte) != NULL);
}

/* Has "%" for all that is not certain, and so needs no escape. NULL if nothing else is left. */
static const char *write_loose_pattern(const Loose *loose, bool changes_case, bool is_padded) {
    const StringView *given = &loose->constant->value.string;
    const char *bytes = string_data(given);
    TRY(!loose->is_pattern || given->length == 0 || bytes[given->length - 1] != '\\');
    Buffer *pattern = buffer_create(loose->translation->arena);
    bool is_open = false;
    for (size_t at = 0; at < given->length; at++) {
        at += loose->is_pattern && bytes[at] == '\\';
        bool was_open = is_open;
        is_open = !is_certain(bytes[at], changes_case, is_padded);
        if (!is_open || !was_open) {
            buffer_append(pattern, is_open ? "%" : &bytes[at], 1);
        }
    }
    buffer_append_string(pattern, is_padded && !is_open ? "%" : "");
    return strspn(buffer_string(pattern), "%") < pattern->length ? buffer_string(pattern) : NULL;
}

static const char *loosen_text(const Loose *loose) {
    Translation *translation = loose->translation;
    const Expression *subject = loose->subject;
    TRY(translation->dialect->case_blind_like != NULL && loose->comparison == COMPARE_EQUAL);
    bool changes_case = loose->ignores_case;
    bool is_padded = subject->type.id == TYPE_CHARACTER;
    while (is_plain_cast(subject) || is_call_of(subject, "lower upper", 1)) {
        TRY(subject->type.id != TYPE_NAME); /* which would cut it short */
        changes_case |= !function_is_cast(subject->function);
        subject = subject->arguments.items[0];
        TRY(type_is_string(subject->type.id));
        is_padded |= subject->type.id == TYPE_CHARACTER;
    }
    SqlValue value;
    TRY(translation_value(translation, subject, &value));
    TRY(value.form->exact != NULL || value.form->equality != FIDELITY_NONE);
    const char *pattern = write_loose_pattern(loose, changes_case, is_padded);
    TRY(pattern != NULL && translator_use_rule(translation->translator, RULE_LIKE));
    Arena *arena = translation->arena;
    return arena_format(arena, "%s %s",
                        dialect_apply_form(translation->dialect->case_blind_like, value.text, arena),
                        dialect_quote_string(translation->dialect, pattern, arena));
}

/* Ranges. */

/* NULL if either end is. */
static const char *write_range(const Loose *loose, SqlValue value, const char *least, const char *greatest) {
    Translation *translation = loose->translation;
    Arena *arena = translation->arena;
    Comparison comparison = loose->comparison;
    bool has_least = comparison != COMPARE_LESS && comparison != COMPARE_LESS_OR_EQUAL;
    bool has_greatest = comparison != COMPARE_GREATER && comparison != COMPARE_GREATER_OR_EQUAL;
    TRY(least != NULL && greatest != NULL);
    TRY(translator_use_rule(translation->translator, comparison_rule(value.type.id, true)));
    const char *range = has_least && has_greatest
                            ? arena_format(arena, "%s BETWEEN %s AND %s", value.text, least, greatest)
                        : has_least ? arena_format(arena, "%s >= %s", value.text, least)
                                    : arena_format(arena, "%s <= %s", value.text, greatest);
    return value.form->strays == NULL
               ? range
               : arena_format(arena, "(%s OR %s)", range,
                              dialect_apply_form(value.form->strays, value.text, arena));
}

static const char *loosen_boolean(const Loose *loose) {
    SqlValue value;
    TRY(translation_value(loose->translation, loose->subject, &value) && value.form->is_roughly_ordered);
    const char *digit = loose->constant->value.integer ? "1" : "0";
    return write_range(loose, value, digit, digit);
}

/* Whether the source orders it as we do, and it has a double precision value near it. */
static bool is_ordinary_number(Translation *translation, SqlValue value) {
    bool is_bounded = value.type.id == TYPE_NUMERIC && value.type.scale != UNKNOWN_SCALE &&
                      value.type.scale + sql_value_size(value) <= DBL_MAX_10_EXP;
    return (type_is_integer(value.type.id) || is_bounded) && value.form->order != FIDELITY_NONE &&
           translator_use_rule(translation->translator, RULE_CAST);
}

static const char *loosen_number(const Loose *loose) {
    Translation *translation = loose->translation;
    const Expression *subject = loose->subject;
    const Value *constant = &loose->constant->value;
    double number = subject->type.id == TYPE_NUMERIC ? numeric_to_double(&constant->string) : constant->real;
    if (is_plain_cast(subject)) {
        subject = subject->arguments.items[0];
        TRY(subject->type.id == TYPE_NUMERIC || type_is_integer(subject->type.id));
    }
    SqlValue value;
    TRY(translation_value(translation, subject, &value));
    TRY(value.form->is_roughly_ordered || is_ordinary_number(translation, value));
    /* We round a stored number to the column's scale. */
    bool is_rounded = value.form->is_roughly_ordered && subject->type.modifier != NO_MODIFIER;
    double slack = fabs(number) * RELATIVE_SLACK +
                   (is_rounded ? pow(10, -numeric_modifier_scale(subject->type.modifier)) : LEAST_SLACK);
    TRY(isfinite(fabs(number) + slack));
    return write_range(loose, value, arena_format(translation->arena, "%.15g", number - slack),
                       arena_format(translation->arena, "%.15g", number + slack));
}

static const char *write_day(const Translation *translation, SqlValue value, int64_t day) {
    static const Environment iso = {0};
    Arena *arena = translation->arena;
    TRY(day >= FIRST_COMMON_DAY && day <= LAST_COMMON_DAY);
    Value start = value_integer(value.type.id == TYPE_DATE ? day : day * MICROSECONDS_PER_DAY);
    if (value.form->is_roughly_ordered) {
        Value date = value_integer(day);
        return dialect_quote_string(translation->dialect, value_format(TYPE_DATE, &date, &iso, arena), arena);
    }
    const Expression *constant = expression_constant(arena, type_plain(value.type.id), start);
    TRY(value.form->order != FIDELITY_NONE && dialect_has_literal(translation->dialect, constant, arena));
    TRY(value.form->admits == NULL || value.form->admits(&start));
    return dialect_literal(translation->dialect, constant, arena);
}

/* The most days that date_trunc takes off, or 0 if the expression is no such call. */
static int measure_truncation(const Expression *expression, Arena *arena) {
    static const struct {
        const char *units;
        int days;
    } spans[] = {{"second minute hour day", 1}, {"week", 7}, {"month", 31}, {"quarter", 92}, {"year", 366}};
    for (size_t index = 0; index < COUNT_OF(spans) && is_call_of(expression, "date_trunc", 2); index++) {
        if (words_contain(spans[index].units, call_unit(expression->arguments, arena))) {
            return spans[index].days;
        }
    }
    return 0;
}

static bool has_ordinary_time_zone(const Translation *translation) {
    const Environment *environment = translation->translator->environment;
    return environment != NULL && abs(time_zone_offset_at(environment->time_zone, 0)) < SECONDS_PER_DAY;
}

/* Whatever the time zone, casts and date_trunc leave a moment near where it was. */
static const char *loosen_moment(const Loose *loose) {
    Translation *translation = loose->translation;
    const Expression *subject = loose->subject;
    int64_t given = loose->constant->value.integer;
    int64_t first = subject->type.id == TYPE_DATE ? given : floor_divide(given, MICROSECONDS_PER_DAY);
    int64_t last = first + 1;
    while (subject->kind == EXPRESSION_CALL) {
        int truncated = measure_truncation(subject, translation->arena);
        TRY((truncated > 0 || is_plain_cast(subject)) && has_ordinary_time_zone(translation));
        subject = subject->arguments.items[truncated > 0];
        TRY(type_is_moment(subject->type.id));
        first -= CAST_SLACK_DAYS;
        last += CAST_SLACK_DAYS + truncated;
    }
    SqlValue value;
    TRY(translation_value(translation, subject, &value));
    int slack = value.form->is_roughly_ordered ? TEXT_SLACK_DAYS : 0;
    return write_range(loose, value, write_day(translation, value, first - slack),
                       write_day(translation, value, last + slack));
}

static const char *loosen_comparison(const Loose *loose) {
    TypeId type = loose->subject->type.id;
    Comparison comparison = loose->comparison;
    TRY(loose->constant->kind == EXPRESSION_CONSTANT && !loose->constant->value.is_null);
    TRY(comparison == COMPARE_EQUAL || comparison_mirror(comparison) != comparison);
    if (type_is_string(type)) {
        return loosen_text(loose);
    }
    if (type_is_moment(type)) {
        return loosen_moment(loose);
    }
    if (type == TYPE_BOOLEAN) {
        return loosen_boolean(loose);
    }
    return type == TYPE_NUMERIC || type == TYPE_DOUBLE ? loosen_number(loose) : NULL;
}

static const char *loosen_list(Loose loose, ExpressionList arguments) {
    TRY(arguments.count - 1 <= LIST_MAXIMUM_VALUES);
    Buffer *output = buffer_create(loose.translation->arena);
    for (size_t index = 1; index < arguments.count; index++) {
        loose.constant = arguments.items[index];
        const char *test = loosen_comparison(&loose);
        TRY(test);
        buffer_append_format(output, "%s%s", index == 1 ? "(" : " OR ", test);
    }
    buffer_append_byte(output, ')');
    return buffer_string(output);
}

const char *translation_loosen(Translation *translation, const Expression *condition, bool is_negated) {
    Loose loose = {.translation = translation, .subject = condition, .comparison = COMPARE_EQUAL};
    if (condition->kind == EXPRESSION_COLUMN) {
        loose.constant = expression_boolean(translation->arena, !is_negated);
        return loosen_comparison(&loose);
    }
    loose.is_pattern = is_call_of(condition, "~~ ~~*", 2);
    TRY(condition->kind == EXPRESSION_COMPARE ||
        (!is_negated && (loose.is_pattern || condition->kind == EXPRESSION_IN)));
    loose.subject = condition->arguments.items[0];
    loose.constant = condition->arguments.items[1];
    if (condition->kind == EXPRESSION_IN) {
        return loosen_list(loose, condition->arguments);
    }
    if (loose.is_pattern) {
        loose.ignores_case = is_call_of(condition, "~~*", 2);
    } else {
        loose.comparison = is_negated ? comparison_negate(condition->comparison) : condition->comparison;
    }
    if (!loose.is_pattern && loose.subject->kind == EXPRESSION_CONSTANT) {
        loose.constant = loose.subject;
        loose.subject = condition->arguments.items[1];
        loose.comparison = comparison_mirror(loose.comparison);
    }
    return loosen_comparison(&loose);
}

/* Prefixes. */

/* The prefix up to its last letter or digit that has a neighbour in that direction, changed to the
 * neighbour. NULL if it has none. */
static const char *step_prefix(const char *prefix, size_t length, int direction, Arena *arena) {
    while (length > 0 && !(isalnum((unsigned char)prefix[length - 1]) &&
                           isalnum((unsigned char)prefix[length - 1] + direction))) {
        length--;
    }
    TRY(length > 0);
    char *stepped = arena_copy_text(arena, prefix, length);
    stepped[length - 1] = (char)(stepped[length - 1] + direction);
    return stepped;
}

/* A source's own LIKE can use an index too, but under some collations then misses rows. */
const char *translation_add_prefix_range(const Translation *translation, SqlValue value,
                                         const StringView *pattern, const char *test) {
    Arena *arena = translation->arena;
    const char *bytes = string_data(pattern);
    size_t length = 0;
    while (length < pattern->length && is_certain(bytes[length], false, false) &&
           isprint((unsigned char)bytes[length])) {
        length++;
    }
    for (int direction = 1; value.form->keeps_alphabet && direction >= -1; direction -= 2) {
        const char *end = step_prefix(bytes, length, direction, arena);
        if (end != NULL) {
            test = arena_format(arena, "(%s %s %s AND %s)", value.text, direction > 0 ? "<" : ">",
                                dialect_quote_string(translation->dialect, end, arena), test);
        }
    }
    return test;
}
