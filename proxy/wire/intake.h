/* intake.h: charges the budget for a large message while it arrives and is handled. One for which there is no
 * room is thrown away as it comes, and an empty one of its type is left in its place, to be answered with an
 * error. So the client stays in step, and its session goes on. */
#pragma once

#include "base/budget.h"
#include "base/buffer.h"

/* For the message at the head of an input. A zeroed one is idle. */
typedef struct Intake {
    Arena *arena;         /* NULL while it is idle */
    const Error *refusal; /* NULL unless the message is refused */
    uint32_t length;      /* as its header gave it */
    uint32_t unwanted_bytes;
} Intake;

/* Call it whenever input has come, or a message has been consumed. The first `*consumed_bytes` of the input
 * are done with, and may be dropped. A message that is over the limit is left alone. */
void intake_screen(Intake *intake, Budget *budget, Buffer *input, size_t *consumed_bytes);
/* Whether the message at the head, whose body has that length, may be read to its end. */
bool intake_has_room(const Intake *intake, size_t body_bytes);
/* These make it idle, which only they do after a refusal. The first also drops what has been consumed. */
void intake_finish(Intake *intake, Buffer *input, size_t *consumed_bytes);
void intake_reset(Intake *intake);
