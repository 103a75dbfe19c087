/* time_zones.c: the zones that can be named, as they are when the transaction starts. */
#include "base/ascii.h"
#include "base/lookup.h"
#include "base/time_zone.h"
#include "connectors/system/functions/support.h"
#include "engine/types/calendar.h"
#include "engine/types/datetime_words.h"
#include "engine/types/present.h"

static MUST_USE bool open_zones(const Call *call, const Value *arguments, RowSet *set, Error *error) {
    int64_t now = timestamp_unix_seconds(environment_transaction_start(call->environment));
    StringList names = time_zone_list(call->scratch);
    TRY(names.count > 0 || lookup_found_nothing("file", "tzdata.zi", error));
    FOR_EACH (name, names) {
        const TimeZone *zone = time_zone_find(name, call->scratch);
        TRY(zone != NULL || lookup_found_nothing("time zone", name, error));
        if (zone != NULL) {
            Value row[] = {
                system_text(name),
                system_text(time_zone_abbreviation_at(zone, now)),
                {.interval.microseconds = time_zone_offset_at(zone, now) * MICROSECONDS_PER_SECOND},
                value_integer(time_zone_is_daylight_at(zone, now)),
            };
            listed_set_add(call, set, row);
        }
    }
    return true;
}

static const char daylight_abbreviations[] =
    " acdt acsst adt aedt aesst akdt almst awsst azost bdst brst bst cadt cdt cest cetdst chadt clst clt"
    " easst east edt eest eetdst egst fjst fnst idt kdt kgst lhdt mdt mest mesz metdst msd must ndt nzdt"
    " pdt pkst pmdt pyst sadt ulast uyst uzst wadt wdt wetdst wgst yekst ";

static MUST_USE bool open_abbreviations(const Call *call, const Value *arguments, RowSet *set, Error *error) {
    int64_t now = timestamp_unix_seconds(environment_transaction_start(call->environment));
    const char *word;
    for (size_t at = 0; (word = datetime_zone_abbreviation_at(at)) != NULL; at++) {
        int offset;
        if (!datetime_find_zone_abbreviation(word, &offset)) {
            const TimeZone *zone = time_zone_find(datetime_expand_zone_name(word), call->scratch);
            TRY(zone != NULL || lookup_found_nothing("time zone", word, error));
            offset = time_zone_offset_at(zone, now);
        }
        Value row[] = {
            system_text(ascii_upper_copy(word, call->scratch)),
            {.interval.microseconds = offset * MICROSECONDS_PER_SECOND},
            value_integer(strstr(daylight_abbreviations, arena_format(call->scratch, " %s ", word)) != NULL),
        };
        listed_set_add(call, set, row);
    }
    return true;
}

static const SetColumn zone_columns[] = {
    {"name", TYPE_TEXT}, {"abbrev", TYPE_TEXT}, {"utc_offset", TYPE_INTERVAL}, {"is_dst", TYPE_BOOLEAN}, {0},
};

static const Function functions[] = {
    LISTED_SET_FUNCTION("pg_timezone_names", TYPE_RECORD, open_zones, zone_columns, TYPE_NONE),
    LISTED_SET_FUNCTION("pg_timezone_abbrevs", TYPE_RECORD, open_abbreviations, zone_columns + 1, TYPE_NONE),
};

const FunctionTable time_zone_functions = FUNCTION_TABLE(functions);
