#include "engine/types/datetime_words.h"

#include <string.h>

#include "engine/types/calendar.h"

enum {
    UNIT_SIGNIFICANT_LETTERS = 10 /* PostgreSQL looks no further */
};

static const struct {
    const char *names[8];
    int64_t microseconds;
    int32_t months;
} units[UNIT_COUNT] = {
    [UNIT_MICROSECOND] = {{"microseconds", "us", "usec", "usecs", "usecond", "useconds"}, .microseconds = 1},
    [UNIT_MILLISECOND] = {{"milliseconds", "ms", "msec", "msecs", "msecond", "mseconds"},
                          .microseconds = 1000},
    [UNIT_SECOND] = {{"second", "seconds", "s", "sec", "secs"}, .microseconds = MICROSECONDS_PER_SECOND},
    [UNIT_MINUTE] = {{"minute", "minutes", "m", "min", "mins"}, .microseconds = MICROSECONDS_PER_MINUTE},
    [UNIT_HOUR] = {{"hour", "hours", "h", "hr", "hrs"}, .microseconds = MICROSECONDS_PER_HOUR},
    [UNIT_DAY] = {{"day", "days", "d"}, .microseconds = MICROSECONDS_PER_DAY},
    [UNIT_WEEK] = {{"week", "weeks", "w"}, .microseconds = DAYS_PER_WEEK * MICROSECONDS_PER_DAY},
    [UNIT_MONTH] = {{"month", "months", "mon", "mons"}, .months = 1},
    [UNIT_QUARTER] = {{"quarter", "qtr"}, .months = 3},
    [UNIT_YEAR] = {{"year", "years", "y", "yr", "yrs"}, .months = MONTHS_PER_YEAR},
    [UNIT_DECADE] = {{"decade", "decades", "dec", "decs"}, .months = 10 * MONTHS_PER_YEAR},
    [UNIT_CENTURY] = {{"century", "centuries", "c", "cent"}, .months = 100 * MONTHS_PER_YEAR},
    [UNIT_MILLENNIUM] = {{"millennium", "millennia", "mil", "mils"}, .months = 1000 * MONTHS_PER_YEAR},
    [UNIT_TIMEZONE] = {.names = {"timezone"}},
    [UNIT_TIMEZONE_HOUR] = {.names = {"timezone_hour"}},
    [UNIT_TIMEZONE_MINUTE] = {.names = {"timezone_minute"}},
    [UNIT_DAY_OF_WEEK] = {.names = {"dow"}},
    [UNIT_ISO_DAY_OF_WEEK] = {.names = {"isodow"}},
    [UNIT_DAY_OF_YEAR] = {.names = {"doy"}},
    [UNIT_ISO_YEAR] = {.names = {"isoyear"}},
    [UNIT_JULIAN] = {.names = {"julian", "j", "jd"}},
    [UNIT_EPOCH] = {.names = {"epoch"}},
};

DatetimeUnit datetime_find_unit(const char *word) {
    for (DatetimeUnit unit = UNIT_NONE; unit < UNIT_COUNT; unit++) {
        for (const char *const *name = units[unit].names; *name != NULL; name++) {
            if (**name == *word && strncmp(*name, word, UNIT_SIGNIFICANT_LETTERS) == 0) {
                return unit;
            }
        }
    }
    return UNIT_NONE;
}

int64_t unit_microseconds(DatetimeUnit unit) {
    return units[unit].microseconds;
}

int32_t unit_months(DatetimeUnit unit) {
    return units[unit].months;
}

static const DatetimeWord words[] = {
    {"t", WORD_TIME_PREFIX, 0},
    {"j", WORD_JULIAN_PREFIX, 0},
    {"jd", WORD_JULIAN_PREFIX, 0},
    {"julian", WORD_JULIAN_PREFIX, 0},
    {"am", WORD_MERIDIEM, 0},
    {"pm", WORD_MERIDIEM, 12},
    {"ad", WORD_ERA, false},
    {"bc", WORD_ERA, true},
    {"infinity", WORD_INFINITY, 1},
    {"-infinity", WORD_INFINITY, -1},
    {"epoch", WORD_EPOCH, 0},
    {"now", WORD_NOW, 0},
    {"yesterday", WORD_NEARBY_DAY, -1},
    {"today", WORD_NEARBY_DAY, 0},
    {"tomorrow", WORD_NEARBY_DAY, 1},
    {"allballs", WORD_MIDNIGHT, 0},
    {"january", WORD_MONTH, 1},
    {"jan", WORD_MONTH, 1},
    {"february", WORD_MONTH, 2},
    {"feb", WORD_MONTH, 2},
    {"march", WORD_MONTH, 3},
    {"mar", WORD_MONTH, 3},
    {"april", WORD_MONTH, 4},
    {"apr", WORD_MONTH, 4},
    {"may", WORD_MONTH, 5},
    {"june", WORD_MONTH, 6},
    {"jun", WORD_MONTH, 6},
    {"july", WORD_MONTH, 7},
    {"jul", WORD_MONTH, 7},
    {"august", WORD_MONTH, 8},
    {"aug", WORD_MONTH, 8},
    {"september", WORD_MONTH, 9},
    {"sept", WORD_MONTH, 9},
    {"sep", WORD_MONTH, 9},
    {"october", WORD_MONTH, 10},
    {"oct", WORD_MONTH, 10},
    {"november", WORD_MONTH, 11},
    {"nov", WORD_MONTH, 11},
    {"december", WORD_MONTH, 12},
    {"dec", WORD_MONTH, 12},
    {"sunday", WORD_WEEKDAY, 0},
    {"sun", WORD_WEEKDAY, 0},
    {"monday", WORD_WEEKDAY, 0},
    {"mon", WORD_WEEKDAY, 0},
    {"tuesday", WORD_WEEKDAY, 0},
    {"tues", WORD_WEEKDAY, 0},
    {"tue", WORD_WEEKDAY, 0},
    {"wednesday", WORD_WEEKDAY, 0},
    {"weds", WORD_WEEKDAY, 0},
    {"wed", WORD_WEEKDAY, 0},
    {"thursday", WORD_WEEKDAY, 0},
    {"thurs", WORD_WEEKDAY, 0},
    {"thur", WORD_WEEKDAY, 0},
    {"thu", WORD_WEEKDAY, 0},
    {"friday", WORD_WEEKDAY, 0},
    {"fri", WORD_WEEKDAY, 0},
    {"saturday", WORD_WEEKDAY, 0},
    {"sat", WORD_WEEKDAY, 0},
    {"at", WORD_FILLER, 0},
    {"on", WORD_FILLER, 0},
    {"y", WORD_UNIT, 0},
    {"d", WORD_UNIT, 0},
    {"h", WORD_UNIT, 0},
    {"m", WORD_UNIT, 0},
    {"s", WORD_UNIT, 0},
};

const DatetimeWord *datetime_find_word(const char *word) {
    for (const DatetimeWord *entry = words; entry < words + COUNT_OF(words); entry++) {
        if (entry->text[0] == word[0] && strcmp(entry->text, word) == 0) {
            return entry;
        }
    }
    return NULL;
}

/* Those in wide use that have always meant one offset, as PostgreSQL's default set reads them. */
static const struct {
    const char *text;
    int minutes;
} abbreviations[] = {
    {"z", 0},       {"utc", 0},     {"gmt", 0},     {"ut", 0},     {"uct", 0},    {"zulu", 0},
    {"hst", -600},  {"akst", -540}, {"akdt", -480}, {"pst", -480}, {"pdt", -420}, {"mst", -420},
    {"mdt", -360},  {"cst", -360},  {"cdt", -300},  {"est", -300}, {"edt", -240}, {"ast", -240},
    {"adt", -180},  {"nst", -210},  {"ndt", -150},  {"cot", -300}, {"pet", -300}, {"brt", -180},
    {"brst", -120}, {"wet", 0},     {"bst", 60},    {"cet", 60},   {"cest", 120}, {"met", 60},
    {"mest", 120},  {"mez", 60},    {"mesz", 120},  {"eet", 120},  {"eest", 180}, {"wat", 60},
    {"sast", 120},  {"eat", 180},   {"ist", 120},   {"idt", 180},  {"pkt", 300},  {"npt", 345},
    {"ict", 420},   {"hkt", 480},   {"myt", 480},   {"pht", 480},  {"jst", 540},  {"kst", 540},
    {"awst", 480},  {"acst", 570},  {"acdt", 630},  {"aest", 600}, {"aedt", 660}, {"nzst", 720},
    {"nzdt", 780},
};

bool datetime_find_zone_abbreviation(const char *word, int *offset) {
    for (size_t at = 0; at < COUNT_OF(abbreviations); at++) {
        if (abbreviations[at].text[0] == word[0] && strcmp(abbreviations[at].text, word) == 0) {
            *offset = abbreviations[at].minutes * SECONDS_PER_MINUTE;
            return true;
        }
    }
    return false;
}
