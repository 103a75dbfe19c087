#include "proxy/session/setting_readers.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/ascii.h"
#include "base/charset.h"
#include "base/lookup.h"
#include "base/utf8.h"
#include "catalog/name_split.h"
#include "engine/types/calendar.h"
#include "engine/types/type.h"
#include "proxy/billing/prices.h"

#define WHITE_SPACE " \t\n\r\f"

enum {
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

static bool setting_read_boolean(const Setting *setting, const char *text, Arena *arena, SettingValue *value,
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

static const SettingChoice *find_choice(const SettingChoice *choices, const char *text) {
    while (choices->word != NULL && strcasecmp(choices->word, text) != 0) {
        choices++;
    }
    return choices->word != NULL ? choices : NULL;
}

static bool setting_read_choice(const Setting *setting, const char *text, Arena *arena, SettingValue *value,
                                Error *error) {
    const SettingChoice *found = find_choice(setting->choices, text);
    if (found != NULL) {
        *value = (SettingValue){.text = found->meaning != NULL ? found->meaning : found->word,
                                .number = found->number};
        return true;
    }
    Buffer *words = buffer_create(arena);
    for (const SettingChoice *choice = setting->choices; choice->word != NULL; choice++) {
        if (choice->meaning == NULL) {
            buffer_append_string(words, words->length == 0 ? "" : ", ");
            buffer_append_string(words, choice->word);
        }
    }
    reject_invalid(setting, text, error);
    error_set_hint(error, "Available values: %s.", buffer_string(words));
    return false;
}

static bool setting_read_string(const Setting *setting, const char *text, Arena *arena, SettingValue *value,
                                Error *error) {
    value->text = arena_copy_string(arena, text);
    return true;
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

/* A word that may follow a number, and its size in the smallest such. */
typedef struct Measure {
    const char *name;
    double size;
} Measure;

/* The largest comes first, and a NULL name last. */
static const Measure time_measures[] = {{"d", 864e8}, {"h", 36e8}, {"min", 6e7}, {"s", 1e6},
                                        {"ms", 1e3},  {"us", 1},   {0}};
static const Measure memory_measures[] = {{"TB", 0x1p40}, {"GB", 0x1p30}, {"MB", 0x1p20},
                                          {"kB", 0x1p10}, {"B", 1},       {0}};

typedef struct Unit {
    Measure base;
    const Measure *measures;
} Unit;

static const Unit units[] = {
    [SETTING_UNIT_NONE] = {.base = {NULL, 1}, .measures = (const Measure[]){{0}}},
    [SETTING_UNIT_MILLISECONDS] = {.base = {"ms", 1e3}, .measures = time_measures},
    [SETTING_UNIT_SECONDS] = {.base = {"s", 1e6}, .measures = time_measures},
    [SETTING_UNIT_BYTES] = {.base = {"B", 1}, .measures = memory_measures},
    [SETTING_UNIT_KILOBYTES] = {.base = {"kB", 0x1p10}, .measures = memory_measures},
    [SETTING_UNIT_PAGES] = {.base = {"8kB", 0x1p13}, .measures = memory_measures},
};

const char *setting_unit_name(SettingUnit unit) {
    return units[unit].base.name;
}

/* In the unit's base. */
static bool read_quantity(const Unit *unit, const char *text, double *number) {
    const char *rest = read_number(text, number);
    TRY(rest);
    size_t length = strcspn(rest, WHITE_SPACE);
    TRY(rest[length + strspn(rest + length, WHITE_SPACE)] == '\0');
    for (const Measure *measure = unit->measures; measure->name != NULL; measure++) {
        if (strlen(measure->name) == length && memcmp(measure->name, rest, length) == 0) {
            *number = *number * measure->size / unit->base.size;
            return true;
        }
    }
    return length == 0;
}

/* In the largest measure that holds it exactly. */
static const char *format_quantity(const Unit *unit, double number, Arena *arena) {
    for (const Measure *measure = unit->measures; number > 0 && measure->name != NULL; measure++) {
        if (fmod(number * unit->base.size, measure->size) == 0) {
            return arena_format(arena, "%.0f%s", number * unit->base.size / measure->size, measure->name);
        }
    }
    return arena_format(arena, "%d", (int)number);
}

static bool setting_read_number(const Setting *setting, const char *text, Arena *arena, SettingValue *value,
                                Error *error) {
    const Unit *unit = &units[setting->unit];
    bool is_integer = setting->type == SETTING_INTEGER;
    double number = 0;
    TRY(read_quantity(unit, text, &number) || reject_invalid(setting, text, error));
    number = is_integer ? rint(number) : number;
    TRY(!is_integer || fabs(number) <= fmax(INT32_MAX, setting->maximum) ||
        reject_invalid(setting, text, error));
    if (number < setting->minimum || number > setting->maximum) {
        int digits = is_integer ? 10 : 6;
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE,
             "%.*g%s is outside the valid range for parameter \"%s\" (%.*g .. %.*g)", digits, number,
             unit->base.name == NULL ? "" : arena_format(arena, " %s", unit->base.name), setting->name,
             digits, setting->minimum, digits, setting->maximum);
    }
    value->number = is_integer ? (int64_t)number : 0;
    value->text = is_integer ? format_quantity(unit, number, arena) : arena_format(arena, "%g", number);
    return true;
}

bool setting_read_value(const Setting *setting, const char *text, Arena *arena, SettingValue *value,
                        Error *error) {
    static SettingReader *const readers[] = {
        [SETTING_STRING] = setting_read_string,  [SETTING_BOOLEAN] = setting_read_boolean,
        [SETTING_INTEGER] = setting_read_number, [SETTING_REAL] = setting_read_number,
        [SETTING_CHOICE] = setting_read_choice,
    };
    TRY((setting->read != NULL ? setting->read : readers[setting->type])(setting, text, arena, value, error));
    return !setting->is_pinned || strcmp(value->text, setting->initial.text) == 0 ||
           reject_unsupported(setting, text, setting->initial.text, error);
}

bool setting_read_encoding(const Setting *setting, const char *text, Arena *arena, SettingValue *value,
                           Error *error) {
    const Charset *charset = charset_find(text, strlen(text));
    TRY(charset != NULL || reject_invalid(setting, text, error));
    value->text = charset->name;
    return charset->kind != CHARSET_UNSUPPORTED || reject_unsupported(setting, text, "UTF8", error);
}

bool setting_read_price(const Setting *setting, const char *text, Arena *arena, SettingValue *value,
                        Error *error) {
    value->text = price_read_amount(text, arena);
    if (value->text == NULL) {
        reject_invalid(setting, text, error);
        error_set_hint(error,
                       "A price is not negative, and has up to 12 digits on either side of the point.");
    }
    return value->text != NULL;
}

bool setting_read_currency(const Setting *setting, const char *text, Arena *arena, SettingValue *value,
                           Error *error) {
    value->text = ascii_upper_copy(text, arena);
    if (!price_is_currency(value->text)) {
        reject_invalid(setting, text, error);
        error_set_hint(error, "A currency is three letters, such as EUR.");
        return false;
    }
    return true;
}

static bool split_identifiers(const char *text, Arena *arena, StringList *texts) {
    NameList names = {0};
    TRY(name_split(text, ',', arena, &names));
    FOR_EACH (name, names) {
        ARRAY_PUSH(arena, texts, name.text);
    }
    return true;
}

/* The first word for each number is how it is shown. */
static const SettingChoice date_styles[] = {{.word = "ISO", .number = DATE_STYLE_ISO},
                                            {.word = "SQL", .number = DATE_STYLE_SQL},
                                            {.word = "Postgres", .number = DATE_STYLE_POSTGRES},
                                            {.word = "German", .number = DATE_STYLE_GERMAN},
                                            {0}};
static const SettingChoice date_orders[] = {{.word = "MDY", .number = DATE_ORDER_MDY},
                                            {.word = "DMY", .number = DATE_ORDER_DMY},
                                            {.word = "YMD", .number = DATE_ORDER_YMD},
                                            {.word = "US", .number = DATE_ORDER_MDY},
                                            {.word = "NonEuro", .number = DATE_ORDER_MDY},
                                            {.word = "NonEuropean", .number = DATE_ORDER_MDY},
                                            {.word = "Euro", .number = DATE_ORDER_DMY},
                                            {.word = "European", .number = DATE_ORDER_DMY},
                                            {0}};

/* False if the word is none of the choices, or contradicts an earlier one. */
static bool choose_once(const SettingChoice *choices, const char *word, const SettingChoice **chosen) {
    const SettingChoice *found = find_choice(choices, word);
    TRY(found != NULL && (*chosen == NULL || (*chosen)->number == found->number));
    *chosen = found;
    return true;
}

/* The half that is not given stays as it is, except that German brings its order with it. */
bool setting_read_date_style(const Setting *setting, const char *text, Arena *arena, SettingValue *value,
                             Error *error) {
    StringList words = {0};
    const SettingChoice *style = NULL;
    const SettingChoice *order = NULL;
    TRY(split_identifiers(text, arena, &words) || reject_invalid(setting, text, error));
    FOR_EACH (word, words) {
        if (strcmp(word, "default") == 0) {
            value->number = setting->initial.number;
        } else if (!choose_once(date_styles, word, &style) && !choose_once(date_orders, word, &order)) {
            return reject_invalid(setting, text, error);
        }
    }
    if (order == NULL) {
        bool is_german = style != NULL && style->number == DATE_STYLE_GERMAN;
        order = &date_orders[is_german ? DATE_ORDER_DMY : value->number % DATE_STYLE_FACTOR];
    }
    style = style != NULL ? style : &date_styles[value->number / DATE_STYLE_FACTOR];
    value->number = style->number * DATE_STYLE_FACTOR + order->number;
    value->text = arena_format(arena, "%s, %s", style->word, date_orders[order->number].word);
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
        TRY(value->zone != NULL || lookup_found_nothing("time zone", text, error));
    } else if (fabs(seconds) < ZONE_OFFSET_LIMIT_HOURS * SECONDS_PER_HOUR) {
        value->zone = time_zone_from_offset((int)seconds, arena);
    }
    TRY(value->zone != NULL || reject_invalid(setting, text, error));
    value->text = time_zone_name(value->zone);
    return true;
}
