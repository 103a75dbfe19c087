/* admission.h: keeps large executions waiting while as many are running as the memory has room for. Each
 * needs buffers for its scans that cannot spill, and a few with large shares finish sooner than many with
 * small ones. Executions wait in lanes by size, so one is never behind another that is far larger, and the
 * smallest never wait. Nothing here blocks. Thread-safe. */
#pragma once

#include "engine/execution/scheduler.h"

typedef struct AdmissionLane AdmissionLane;

/* Zeroed at first. */
typedef struct Ticket {
    AdmissionLane *lane; /* NULL for an execution that needs no seat */
    TaskQueue *queue;
    bool is_waiting;
    bool is_seated;
    bool is_excused;
    TAILQ_ENTRY(Ticket) link;
} Ticket;

Admission *admission_create(Arena *owner, size_t memory_bytes);
/* Before the ticket is shared. `rows` is about how many the execution will work on. */
void admission_choose_lane(Admission *admission, Ticket *ticket, double rows);
/* Says whether it may run now. If not, its queue, which is held, is released when its turn comes. */
bool admission_enter(Ticket *ticket, TaskQueue *queue);
/* Lets an execution that has no seat yet go on without, as one that is cancelled must. */
void admission_excuse(Ticket *ticket);
/* Gives up its seat, if it has one. */
void admission_leave(Ticket *ticket);
