#include "base/alarm.h"

#include "base/clock.h"
#include "base/thread_sparing.h"

/* Nearly every alarm is cleared long before it is due, so they are kept in no order, and the thread
 * looks through them only when the earliest deadline that it knew of has come. */
struct AlarmClock {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    Alarm *alarms;
    int64_t next_look;
    bool is_stopping;
};

static void alarm_unlink(Alarm *alarm) {
    *alarm->link = alarm->next;
    if (alarm->next != NULL) {
        alarm->next->link = alarm->link;
    }
    alarm->link = NULL;
}

static void alarm_clock_ring_due(AlarmClock *clock) {
    int64_t now = clock_nanoseconds();
    clock->next_look = INT64_MAX;
    for (Alarm *alarm = clock->alarms; alarm != NULL; alarm = alarm->next) {
        if (alarm->deadline <= now) {
            alarm_unlink(alarm);
            alarm->ring(alarm->context);
        } else {
            clock->next_look = LESSER(clock->next_look, alarm->deadline);
        }
    }
}

static void alarm_clock_run(void *argument) {
    AlarmClock *clock = argument;
    pthread_mutex_lock(&clock->lock);
    while (!clock->is_stopping) {
        alarm_clock_ring_due(clock);
        clock_wait_until(&clock->changed, &clock->lock, clock->next_look);
    }
    pthread_mutex_unlock(&clock->lock);
}

static void alarm_clock_destroy(void *resource) {
    AlarmClock *clock = resource;
    pthread_mutex_lock(&clock->lock);
    clock->is_stopping = true;
    pthread_cond_signal(&clock->changed);
    pthread_mutex_unlock(&clock->lock);
    pthread_join(clock->thread, NULL);
    pthread_cond_destroy(&clock->changed);
    pthread_mutex_destroy(&clock->lock);
}

AlarmClock *alarm_clock_create(Arena *owner, Error *error) {
    AlarmClock *clock = NEW(owner, AlarmClock);
    pthread_mutex_init(&clock->lock, NULL);
    pthread_cond_init(&clock->changed, NULL);
    TRY(thread_start_light(&clock->thread, "alarms", alarm_clock_run, clock, error));
    arena_add_cleanup(owner, alarm_clock_destroy, clock);
    return clock;
}

void alarm_set(AlarmClock *clock, Alarm *alarm, int64_t deadline) {
    pthread_mutex_lock(&clock->lock);
    alarm->deadline = deadline;
    alarm->next = clock->alarms;
    alarm->link = &clock->alarms;
    if (alarm->next != NULL) {
        alarm->next->link = &alarm->next;
    }
    clock->alarms = alarm;
    if (deadline < clock->next_look) {
        clock->next_look = deadline;
        pthread_cond_signal(&clock->changed);
    }
    pthread_mutex_unlock(&clock->lock);
}

void alarm_clear(AlarmClock *clock, Alarm *alarm) {
    pthread_mutex_lock(&clock->lock);
    if (alarm->link != NULL) {
        alarm_unlink(alarm);
    }
    pthread_mutex_unlock(&clock->lock);
}
