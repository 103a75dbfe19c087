#include "proxy/schedule/schedule.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/lookup.h"
#include "engine/types/calendar.h"
#include "planner/parse/task.h"

int64_t schedule_now(void) {
    return clock_unix_microseconds() / MICROSECONDS_PER_SECOND;
}

static MUST_USE bool find_next_by_cron(const Schedule *schedule, int64_t after, Arena *scratch, int64_t *next,
                                       Error *error) {
    const Cron *cron = cron_parse(schedule->cron, scratch, error);
    TRY(cron);
    const TimeZone *zone = NULL;
    if (schedule->time_zone != NULL && (zone = time_zone_find(schedule->time_zone, scratch)) == NULL) {
        TRY(lookup_found_nothing("time zone", schedule->time_zone, error));
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "time zone \"%s\" not recognized", schedule->time_zone);
    }
    *next = cron_next(cron, zone, after);
    return true;
}

bool schedule_check(const Schedule *schedule, Error *error) {
    if (schedule->cron == NULL) {
        return true;
    }
    Arena *scratch = arena_create();
    int64_t next = NEVER;
    bool is_read = find_next_by_cron(schedule, schedule_now(), scratch, &next, error);
    arena_destroy(scratch);
    if (is_read && next == NEVER) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "cron expression \"%s\" names no time in the future",
             schedule->cron);
    }
    return is_read;
}

int64_t schedule_next(const Schedule *schedule, int64_t last) {
    int64_t after = GREATER(last, schedule->since);
    if (schedule->is_paused || !schedule_is_set(schedule)) {
        return NEVER;
    }
    if (schedule->is_on_update) {
        return last < schedule->since ? schedule->since : last + schedule->seconds;
    }
    if (schedule->cron == NULL) {
        return after + schedule->seconds - (after - schedule->since) % schedule->seconds;
    }
    Arena *scratch = arena_create();
    int64_t next = NEVER;
    bool is_read = find_next_by_cron(schedule, after, scratch, &next, &(Error){0});
    arena_destroy(scratch);
    return is_read ? next : NEVER;
}

const char *schedule_format_duration(int64_t seconds, Arena *arena) {
    const TimeUnit *unit = time_units;
    while (seconds % unit->seconds != 0) {
        unit++;
    }
    return arena_format(arena, "%" PRId64 " %s%s", seconds / unit->seconds, unit->spellings[0],
                        seconds == unit->seconds ? "" : "S");
}

const char *schedule_format(const Schedule *schedule, Arena *arena) {
    TRY(schedule_is_set(schedule));
    if (schedule->cron == NULL) {
        return arena_format(arena, "%sEVERY %s", schedule->is_on_update ? "TRIGGER ON UPDATE AT MOST " : "",
                            schedule_format_duration(schedule->seconds, arena));
    }
    return arena_format(arena, "CRON '%s' AT TIME ZONE '%s'", schedule->cron,
                        schedule->time_zone != NULL ? schedule->time_zone : "UTC");
}
