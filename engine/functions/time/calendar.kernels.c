#include "engine/functions/time/calendar_kernels.h"

#include "engine/types/calendar.h"

#define DEFINE_FIELD_LOOP(name, expression)                                                     \
    static void name(const int32_t *restrict dates, Selection live, int32_t *restrict fields) { \
        Selection rows = selection_is_dense(live) ? selection_all(live.extent) : live;          \
        FOR_EACH_LIVE_ROW(rows, row, {                                                          \
            CalendarDate date = calendar_from_days(dates[row]);                                 \
            fields[row] = (expression);                                                         \
        });                                                                                     \
    }

DEFINE_FIELD_LOOP(days_of_month, date.day)
DEFINE_FIELD_LOOP(months, date.month)
DEFINE_FIELD_LOOP(quarters, (date.month + 2) / 3)
DEFINE_FIELD_LOOP(years, date.year)

const CalendarKernels KERNEL_SYMBOL(calendar_kernels) = {
    .field =
        {[UNIT_DAY] = days_of_month, [UNIT_MONTH] = months, [UNIT_QUARTER] = quarters, [UNIT_YEAR] = years},
};
