#include "engine/types/datetime_words.h"

#include <stdlib.h>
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

/* The abbreviations of time zones that PostgreSQL knows by default. Both tables are sorted. */
typedef struct FixedAbbreviation {
    char text[8];
    int minutes;
} FixedAbbreviation;

static const FixedAbbreviation fixed_abbreviations[] = {
    {"acdt", 630},   {"acsst", 630},  {"acst", 570},  {"act", -300},   {"acwst", 525}, {"adt", -180},
    {"aedt", 660},   {"aesst", 660},  {"aest", 600},  {"aft", 270},    {"akdt", -480}, {"akst", -540},
    {"almst", 420},  {"almt", 360},   {"amt", -240},  {"ast", -240},   {"awsst", 540}, {"awst", 480},
    {"azost", 0},    {"azot", -60},   {"bdst", 120},  {"bdt", 360},    {"bnt", 480},   {"bort", 480},
    {"bot", -240},   {"bra", -180},   {"brst", -120}, {"brt", -180},   {"bst", 60},    {"btt", 360},
    {"cadt", 630},   {"cast", 570},   {"cct", 480},   {"cdt", -300},   {"cest", 120},  {"cet", 60},
    {"cetdst", 120}, {"chadt", 825},  {"chast", 765}, {"chut", 600},   {"clst", -180}, {"cot", -300},
    {"cst", -360},   {"cxt", 420},    {"ddut", 600},  {"eat", 180},    {"edt", -240},  {"eest", 180},
    {"eet", 120},    {"eetdst", 180}, {"egst", 0},    {"egt", -60},    {"est", -300},  {"fet", 180},
    {"fjst", 780},   {"fjt", 720},    {"fnst", -60},  {"fnt", -120},   {"galt", -360}, {"gamt", -540},
    {"gft", -180},   {"gilt", 720},   {"gmt", 0},     {"hkt", 480},    {"hst", -600},  {"ict", 420},
    {"idt", 180},    {"irt", 210},    {"ist", 120},   {"jayt", 540},   {"jst", 540},   {"kdt", 600},
    {"kgst", 360},   {"kst", 540},    {"lhst", 630},  {"ligt", 600},   {"mart", -570}, {"mdt", -360},
    {"mest", 120},   {"mesz", 120},   {"met", 60},    {"metdst", 120}, {"mez", 60},    {"mht", 720},
    {"mmt", 390},    {"mpt", 600},    {"msd", 240},   {"mst", -420},   {"must", 300},  {"mut", 240},
    {"mvt", 300},    {"myt", 480},    {"ndt", -150},  {"nft", -210},   {"npt", 345},   {"nst", -210},
    {"nzdt", 780},   {"nzst", 720},   {"nzt", 720},   {"pdt", -420},   {"pet", -300},  {"pgt", 600},
    {"pht", 480},    {"pkst", 360},   {"pkt", 300},   {"pmdt", -120},  {"pmst", -180}, {"pont", 660},
    {"pst", -480},   {"pwt", 540},    {"pyst", -180}, {"ret", 240},    {"sadt", 630},  {"sast", 120},
    {"sct", 240},    {"taht", -600},  {"tft", 300},   {"tjt", 300},    {"tot", 780},   {"trut", 600},
    {"tvt", 720},    {"uct", 0},      {"ulast", 540}, {"ut", 0},       {"utc", 0},     {"uyst", -120},
    {"uyt", -180},   {"uzst", 360},   {"uzt", 300},   {"vut", 660},    {"wadt", 480},  {"wakt", 720},
    {"wast", 420},   {"wat", 60},     {"wdt", 540},   {"wet", 0},      {"wetdst", 60}, {"wft", 720},
    {"wgst", -120},  {"wgt", -180},   {"xjt", 360},   {"yapt", 600},   {"yekst", 360}, {"z", 0},
    {"zulu", 0},
};

typedef struct ZoneAbbreviation {
    char text[8];
    const char *zone;
} ZoneAbbreviation;

static const ZoneAbbreviation zone_abbreviations[] = {
    {"amst", "Asia/Yerevan"},
    {"anast", "Asia/Anadyr"},
    {"anat", "Asia/Anadyr"},
    {"arst", "America/Argentina/Buenos_Aires"},
    {"art", "America/Argentina/Buenos_Aires"},
    {"azst", "Asia/Baku"},
    {"azt", "Asia/Baku"},
    {"ckt", "Pacific/Rarotonga"},
    {"clt", "America/Santiago"},
    {"davt", "Antarctica/Davis"},
    {"easst", "Pacific/Easter"},
    {"east", "Pacific/Easter"},
    {"fkst", "Atlantic/Stanley"},
    {"fkt", "Atlantic/Stanley"},
    {"gest", "Asia/Tbilisi"},
    {"get", "Asia/Tbilisi"},
    {"gyt", "America/Guyana"},
    {"iot", "Indian/Chagos"},
    {"irkst", "Asia/Irkutsk"},
    {"irkt", "Asia/Irkutsk"},
    {"kgt", "Asia/Bishkek"},
    {"kost", "Pacific/Kosrae"},
    {"krast", "Asia/Krasnoyarsk"},
    {"krat", "Asia/Krasnoyarsk"},
    {"lhdt", "Australia/Lord_Howe"},
    {"lint", "Pacific/Kiritimati"},
    {"lkt", "Asia/Colombo"},
    {"magst", "Asia/Magadan"},
    {"magt", "Asia/Magadan"},
    {"mawt", "Antarctica/Mawson"},
    {"novst", "Asia/Novosibirsk"},
    {"novt", "Asia/Novosibirsk"},
    {"nut", "Pacific/Niue"},
    {"omsst", "Asia/Omsk"},
    {"omst", "Asia/Omsk"},
    {"petst", "Asia/Kamchatka"},
    {"pett", "Asia/Kamchatka"},
    {"pyt", "America/Asuncion"},
    {"sgt", "Asia/Singapore"},
    {"tkt", "Pacific/Fakaofo"},
    {"tmt", "Asia/Ashgabat"},
    {"ulat", "Asia/Ulaanbaatar"},
    {"vet", "America/Caracas"},
    {"vlast", "Asia/Vladivostok"},
    {"vlat", "Asia/Vladivostok"},
    {"volt", "Europe/Volgograd"},
    {"yakst", "Asia/Yakutsk"},
    {"yakt", "Asia/Yakutsk"},
    {"yekt", "Asia/Yekaterinburg"},
};

/* An entry of either table starts with its text. */
static int compare_with_entry(const void *word, const void *entry) {
    return strcmp(word, entry);
}

bool datetime_find_zone_abbreviation(const char *word, int *offset) {
    const FixedAbbreviation *found =
        bsearch(word, fixed_abbreviations, COUNT_OF(fixed_abbreviations), sizeof *found, compare_with_entry);
    *offset = found == NULL ? 0 : found->minutes * SECONDS_PER_MINUTE;
    return found != NULL;
}

const char *datetime_expand_zone_name(const char *word) {
    const ZoneAbbreviation *found =
        bsearch(word, zone_abbreviations, COUNT_OF(zone_abbreviations), sizeof *found, compare_with_entry);
    return found == NULL ? word : found->zone;
}

const char *const datetime_month_names[] = {"January",  "February", "March",  "April",     "May",
                                            "June",     "July",     "August", "September", "October",
                                            "November", "December", NULL};
const char *const datetime_weekday_names[] = {"Sunday",   "Monday", "Tuesday",  "Wednesday",
                                              "Thursday", "Friday", "Saturday", NULL};

const char *datetime_zone_abbreviation_at(size_t index) {
    if (index < COUNT_OF(fixed_abbreviations)) {
        return fixed_abbreviations[index].text;
    }
    index -= COUNT_OF(fixed_abbreviations);
    return index < COUNT_OF(zone_abbreviations) ? zone_abbreviations[index].text : NULL;
}
