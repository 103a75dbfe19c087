/* datetime_read.h: reads the text of a date, time or timestamp, in the many forms that PostgreSQL
 * takes. A date whose order is in doubt has that of DateStyle. Each type may be given the parts of the
 * others, and ignores them. */
#pragma once

#include "engine/types/datetime_tokens.h"
#include "engine/types/type.h"

typedef struct DatetimeReading {
    int infinity;         /* -1 or 1, and then nothing else is set; or 0 */
    int64_t days;         /* not yet checked against the type's range */
    int64_t microseconds; /* since midnight, up to a whole day */
    bool has_date;        /* of a time, which may go without */
    bool has_offset;
    int offset;           /* in seconds east of Greenwich */
    const TimeZone *zone; /* NULL unless the text named one */
} DatetimeReading;

MUST_USE bool datetime_read(TypeId id, const char *text, size_t length, const Environment *environment,
                            Arena *arena, DatetimeReading *reading, Error *error);
/* "+5", "+0530", "+05:30" or "+05:30:15", as seconds east of Greenwich. The text starts with its sign. */
MUST_USE DatetimeFault datetime_read_offset(const char *text, int *offset);
