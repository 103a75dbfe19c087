#include "proxy/session/setting_readers.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/utf8.h"
#include "catalog/name.h"
#include "engine/types/calendar.h"
#include "engine/types/type.h"
#include "engine/vector/selection.h"

#define WHITE_SPACE " \t\n\r\f"

enum {
    FLOAT_DIGITS_MINIMUM = -15,
    FLOAT_DIGITS_MAXIMUM = 3,
    ZONE_OFFSET_LIMIT_HOURS = 168,
};

static bool reject_invalid(const Setting *setting, const char *text, Error *error) {
    FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid value for parameter \"%s\": \"%s\"", setting->name,
         text);
}

static bool reject_unsupported(const Setting *setting, const char *text, const char *supported,
                               Error *error) {
    error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "value \"%s\" for parameter \"%s\" is not supported",
              text, setting->name);
    error_set_hint(error, "Use \"%s\".", supported);
    return false;
}

bool setting_read_boolean(const Setting *setting, const char *text, Arena *arena, SettingValue *value,
                          Error *error) {
    Value truth;
    if (!value_read_text(type_plain(TYPE_BOOLEAN), text, strlen(text), &(Environment){0}, arena, &truth,
                         error)) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "parameter \"%s\" requires a Boolean value",
             setting->name);
    }
    *value = (SettingValue){.text = truth.integer ? "on" : "off", .number = (int64_t)truth.integer};
    return true;
}

bool setting_read_only_on(const Setting *setting, const char *text, Arena *arena, SettingValue *value,
                          Error *error) {
    TRY(setting_read_boolean(setting, text, arena, value, error));
    return value->number != 0 || reject_unsupported(setting, text, "on", error);
}

bool setting_read_choice(const Setting *setting, const char *text, Arena *arena, SettingValue *value,
                         Error *error) {
    for (const SettingChoice *choice = setting->choices; choice->word != NULL; choice++) {
        if (strcasecmp(choice->word, text) == 0) {
            *value = (SettingValue){.text = choice->word, .number = choice->number};
            return !choice->is_unsupported || reject_unsupported(setting, text, setting->initial.text, error);
        }
    }
    return reject_invalid(setting, text, error);
}

/* Text that may end up in logs: short, and printable ASCII. */
bool setting_read_label(const Setting *setting, const char *text, Arena *arena, SettingValue *value,
                        Error *error) {
    char *label = arena_copy_text(arena, text, utf8_clip(text, strlen(text), NAME_LIMIT_BYTES));
    for (char *at = label; *at != '\0'; at++) {
        *at = *at >= ' ' && *at <= '~' ? *at : (char)'?';
    }
    value->text = label;
    return true;
}

/* Gives what follows the number and any spaces, or NULL if the text does not start with one. */
static const char *read_number(const char *text, double *number) {
    char *end = NULL;
    *number = strtod(text, &end);
    return end == text || !isfinite(*number) ? NULL : end + strspn(end, WHITE_SPACE);
}

static bool round_into_range(const Setting *setting, double number, const char *unit, int minimum,
                             int maximum, SettingValue *value, Error *error) {
    number = rint(number);
    if (number < minimum || number > maximum) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE,
             "%.0f%s is outside the valid range for parameter \"%s\" (%d .. %d)", number, unit, setting->name,
             minimum, maximum);
    }
    value->number = (int64_t)number;
    return true;
}

static bool read_integer(const Setting *setting, const char *text, int minimum, int maximum, Arena *arena,
                         SettingValue *value, Error *error) {
    double number = 0;
    const char *rest = read_number(text, &number);
    TRY((rest != NULL && *rest == '\0') || reject_invalid(setting, text, error));
    TRY(round_into_range(setting, number, "", minimum, maximum, value, error));
    value->text = arena_format(arena, "%d", (int)value->number);
    return true;
}

bool setting_read_float_digits(const Setting *setting, const char *text, Arena *arena, SettingValue *value,
                               Error *error) {
    return read_integer(setting, text, FLOAT_DIGITS_MINIMUM, FLOAT_DIGITS_MAXIMUM, arena, value, error);
}

bool setting_read_batch_rows(const Setting *setting, const char *text, Arena *arena, SettingValue *value,
                             Error *error) {
    return read_integer(setting, text, 0, BATCH_ROWS, arena, value, error);
}

typedef struct TimeUnit {
    const char *name;
    double milliseconds;
} TimeUnit;

static const TimeUnit time_units[] = {
    {.name = "d", .milliseconds = 86400000}, {.name = "h", .milliseconds = 3600000},
    {.name = "min", .milliseconds = 60000},  {.name = "s", .milliseconds = 1000},
    {.name = "ms", .milliseconds = 1},       {.name = "us", .milliseconds = 0.001},
    {.name = "", .milliseconds = 1},
};

/* In the largest unit that holds it exactly. */
static const char *format_milliseconds(int64_t milliseconds, Arena *arena) {
    const TimeUnit *unit = time_units;
    while (milliseconds % (int64_t)unit->milliseconds != 0) {
        unit++;
    }
    return arena_format(arena, "%d%s", (int)(milliseconds / (int64_t)unit->milliseconds),
                        milliseconds == 0 ? "" : unit->name);
}

bool setting_read_milliseconds(const Setting *setting, const char *text, Arena *arena, SettingValue *value,
                               Error *error) {
    double number = 0;
    const char *unit = read_number(text, &number);
    for (size_t index = 0; unit != NULL && index < COUNT_OF(time_units); index++) {
        if (strcmp(unit, time_units[index].name) == 0) {
            number *= time_units[index].milliseconds;
            TRY(round_into_range(setting, number, " ms", 0, INT32_MAX, value, error));
            value->text = format_milliseconds(value->number, arena);
            return true;
        }
    }
    return reject_invalid(setting, text, error);
}

/* Only letters and digits count, since drivers write such things as 'utf-8' with the quotes. To a client
 * in SQL_ASCII, PostgreSQL too passes text as it is, and checks that what it gets is UTF-8. */
bool setting_read_encoding(const Setting *setting, const char *text, Arena *arena, SettingValue *value,
                           Error *error) {
    Buffer *letters = buffer_create(arena);
    for (const char *at = text; *at != '\0'; at++) {
        if (isalnum((unsigned char)*at)) {
            buffer_append_byte(letters, *at);
        }
    }
    const char *name = buffer_string(letters);
    bool is_unicode = strcasecmp(name, "utf8") == 0 || strcasecmp(name, "unicode") == 0;
    value->text = is_unicode ? "UTF8" : "SQL_ASCII";
    return is_unicode || strcasecmp(name, "sqlascii") == 0 ||
           reject_unsupported(setting, text, "UTF8", error);
}

/* Takes one identifier, quoted or not, off the front of `*rest`; NULL if there is none. */
static const char *take_identifier(const char **rest, Arena *arena) {
    const char *at = *rest;
    char *name = arena_alloc(arena, NAME_LIMIT_BYTES + 2);
    size_t length = 0;
    bool is_quoted = *at == '"';
    for (at += is_quoted; is_quoted ? *at != '"' || at[1] == '"' : !strchr("," WHITE_SPACE, *at); at++) {
        TRY(*at != '\0');
        at += is_quoted && *at == '"';
        if (length <= NAME_LIMIT_BYTES) {
            name[length++] = is_quoted ? *at : (char)tolower((unsigned char)*at);
        }
    }
    name[utf8_clip(name, length, NAME_LIMIT_BYTES)] = '\0';
    *rest = at + is_quoted;
    return is_quoted || length > 0 ? name : NULL;
}

static bool split_identifiers(const char *text, Arena *arena, StringList *names) {
    text += strspn(text, WHITE_SPACE);
    for (bool has_more = *text != '\0'; has_more;) {
        const char *name = take_identifier(&text, arena);
        TRY(name);
        ARRAY_PUSH(arena, names, name);
        text += strspn(text, WHITE_SPACE);
        has_more = *text == ',';
        text += has_more;
        text += strspn(text, WHITE_SPACE);
    }
    return *text == '\0';
}

bool setting_read_date_style(const Setting *setting, const char *text, Arena *arena, SettingValue *value,
                             Error *error) {
    StringList words = {0};
    TRY(split_identifiers(text, arena, &words) || reject_invalid(setting, text, error));
    FOR_EACH (word, words) {
        TRY(setting_read_choice(setting, word, arena, value, error));
    }
    *value = setting->initial;
    return true;
}

bool setting_read_search_path(const Setting *setting, const char *text, Arena *arena, SettingValue *value,
                              Error *error) {
    value->text = arena_copy_string(arena, text);
    return split_identifiers(text, arena, &value->names) || reject_invalid(setting, text, error);
}

/* A number of hours, or INTERVAL '+05:30'. Both count eastwards, unlike the offsets in zones' names. */
static bool read_zone_offset(const char *text, Arena *arena, double *seconds) {
    const char *rest = read_number(text, seconds);
    if (rest != NULL && *rest == '\0') {
        *seconds *= SECONDS_PER_HOUR;
        return true;
    }
    const char *opening = strchr(text, '\'');
    const char *closing = strrchr(text, '\'');
    TRY(strncasecmp(text, "interval", strlen("interval")) == 0 && opening != closing && closing[1] == '\0');
    Value offset;
    Error ignored;
    TRY(value_read_text(type_plain(TYPE_INTERVAL), opening + 1, (size_t)(closing - opening - 1),
                        &(Environment){0}, arena, &offset, &ignored));
    *seconds = (double)offset.interval.microseconds / MICROSECONDS_PER_SECOND;
    return offset.interval.months == 0 && offset.interval.days == 0;
}

bool setting_read_time_zone(const Setting *setting, const char *text, Arena *arena, SettingValue *value,
                            Error *error) {
    double seconds = 0;
    if (!read_zone_offset(text, arena, &seconds)) {
        value->zone = time_zone_find(text, arena);
    } else if (fabs(seconds) < ZONE_OFFSET_LIMIT_HOURS * SECONDS_PER_HOUR) {
        value->zone = time_zone_from_offset((int)seconds, arena);
    }
    TRY(value->zone != NULL || reject_invalid(setting, text, error));
    value->text = time_zone_name(value->zone);
    return true;
}
