/* billing.c: opening and closing, the settings, and the thread that keeps the checkpoint. */
#include <stdlib.h>
#include <sys/sysinfo.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread_sparing.h"
#include "engine/types/calendar.h"
#include "proxy/billing/checkpoint.h"
#include "proxy/billing/events.h"
#include "proxy/billing/state.h"
#include "proxy/session/activity.h"
#include "proxy/session/configuration.h"

#define CHECKPOINT_NANOSECONDS NANOSECONDS_PER_SECOND

enum {
    MOST_CORE_SHEETS = 64
};

/* The checkpoint. */

/* NULL if the file is up to date. */
static const Buffer *take_checkpoint(Billing *billing, Arena *arena) {
    pthread_mutex_lock(&billing->lock);
    billing_gather(billing);
    const Buffer *json = NULL;
    if (billing->is_unsaved || billing->is_failing) {
        LimitReport report = billing_limits(billing);
        Checkpoint checkpoint = {.time = report.periods[PERIOD_DAY].start,
                                 .prices = billing->prices,
                                 .rows = usage_rows(&billing->open, &billing->prices, arena)};
        for (Period period = 0; period < PERIOD_COUNT; period++) {
            checkpoint.processed_bytes[period] = report.periods[period].used_bytes;
        }
        json = checkpoint_format(&checkpoint, arena);
        billing->is_unsaved = false;
    }
    pthread_mutex_unlock(&billing->lock);
    return json;
}

/* The old file must stay until the table's files have the rows that the new one lacks. */
static void save(Billing *billing) {
    Arena *scratch = arena_create();
    pthread_mutex_lock(&billing->saving);
    const Buffer *json = take_checkpoint(billing, scratch);
    Error error;
    bool is_saved = json == NULL || (journal_await_written(billing->usage, &error) &&
                                     checkpoint_store(billing->checkpoint_path, json, scratch, &error));
    if (!is_saved && !billing->is_failing) {
        log_error("usage and prices are kept in memory until they can be written: %s", error.message);
    }
    billing->is_failing = !is_saved;
    pthread_mutex_unlock(&billing->saving);
    arena_destroy(scratch);
}

static void release_checkpoint(void *billing) {
    pthread_mutex_unlock(&((Billing *)billing)->saving);
}

void billing_hold_checkpoint(Billing *billing, Arena *holder) {
    save(billing);
    pthread_mutex_lock(&billing->saving);
    arena_add_cleanup(holder, release_checkpoint, billing);
}

/* The totals of warehouses. */

static bool keep_if_defined(void *totals, void *context) {
    bool is_defined = context != NULL && catalog_get(context, ((WarehouseTotals *)totals)->warehouse) != NULL;
    if (!is_defined) {
        free(totals);
    }
    return is_defined;
}

static void forget_dropped_warehouses(Billing *billing) {
    Arena *scratch = arena_create();
    map_retain(billing->totals, keep_if_defined,
               (void *)metastore_snapshot(billing->server->metastore, scratch));
    arena_destroy(scratch);
}

const Totals *billing_totals(Billing *billing, ObjectList warehouses, Arena *arena) {
    Totals *totals = NEW_ARRAY(arena, Totals, warehouses.count);
    pthread_mutex_lock(&billing->lock);
    billing_gather(billing);
    FOR_EACH (warehouse, warehouses) {
        const WarehouseTotals *found = map_get(billing->totals, &warehouse->id, sizeof warehouse->id);
        if (found != NULL) {
            totals[warehouse_at] = found->totals;
        }
    }
    pthread_mutex_unlock(&billing->lock);
    return totals;
}

/* The thread. */

static void run_thread(void *argument) {
    Billing *billing = argument;
    pthread_mutex_lock(&billing->lock);
    while (!billing->is_closing) {
        clock_wait_until(&billing->is_to_close, &billing->lock, clock_nanoseconds() + CHECKPOINT_NANOSECONDS);
        forget_dropped_warehouses(billing);
        if (!billing->is_closing) {
            pthread_mutex_unlock(&billing->lock);
            save(billing);
            pthread_mutex_lock(&billing->lock);
        }
    }
    pthread_mutex_unlock(&billing->lock);
}

static void close_billing(void *resource) {
    Billing *billing = resource;
    pthread_mutex_lock(&billing->lock);
    billing->is_closing = true;
    pthread_cond_signal(&billing->is_to_close);
    pthread_mutex_unlock(&billing->lock);
    pthread_join(billing->thread, NULL);
    pthread_mutex_lock(&billing->lock);
    billing_settle(billing);
    pthread_mutex_unlock(&billing->lock);
    save(billing);
    map_retain(billing->totals, keep_if_defined, NULL);
}

/* Limits. */

static void hear_limit(void *context, LimitState state, const char *message, const Account *cause) {
    const Server *server = context;
    log_warning("%s", message);
    WarehouseEvent event = {.type = state == LIMIT_REACHED ? WAREHOUSE_EVENT_LIMIT_REACHED
                                                           : WAREHOUSE_EVENT_LIMIT_NEAR,
                            .reason = message};
    if (cause != NULL) {
        event.warehouse = cause->warehouse->id;
        event.warehouse_name = cause->warehouse->name;
        event.user = cause->user_name;
    }
    warehouse_events_append(server->warehouse_events, &event);
}

LimitReport billing_limits(Billing *billing) {
    return quota_report(billing->quota, activity_now());
}

/* Settings. */

static const Settings *read_settings(const Server *server, Arena *arena) {
    Settings *settings = settings_create(arena, NULL);
    configuration_read(server->configuration, settings);
    return settings;
}

static int64_t read_limit(const Settings *settings, Period period) {
    static const SettingId ids[PERIOD_COUNT] = {[PERIOD_DAY] = SETTING_DAILY_DATA_LIMIT,
                                                [PERIOD_WEEK] = SETTING_WEEKLY_DATA_LIMIT,
                                                [PERIOD_MONTH] = SETTING_MONTHLY_DATA_LIMIT};
    return settings_get(settings, ids[period])->number;
}

/* Called with the lock. Gives whether any has changed. */
static bool follow_prices(Billing *billing, const Settings *settings) {
    static const SettingId ids[SKU_COUNT] = {
        [SKU_COMPUTE] = SETTING_PRICE_PER_WORKER_SECOND, [SKU_DATA_PROCESSED] = SETTING_PRICE_PER_TERABYTE};
    const char *currency = settings_get(settings, SETTING_PRICE_CURRENCY)->text;
    int64_t start = 0;
    for (Sku sku = 0; sku < SKU_COUNT; sku++) {
        const char *amount = settings_get(settings, ids[sku])->text;
        const Price *current = price_list_current(&billing->prices, sku);
        if (strcmp(current->amount, amount) == 0 && strcmp(current->currency, currency) == 0) {
            continue;
        }
        if (start == 0) {
            billing_settle(billing);
            int64_t now = activity_now();
            start = GREATER(now, price_list_last_change(&billing->prices)) + 1;
        }
        price_list_add(&billing->prices, price_make(sku, start, amount, currency));
        billing->is_unsaved = true;
    }
    return start != 0;
}

/* The settings are read under the lock, so that of two changes at once the later prevails. */
void billing_follow_settings(Billing *billing) {
    Arena *scratch = arena_create();
    pthread_mutex_lock(&billing->lock);
    const Settings *settings = read_settings(billing->server, scratch);
    int64_t limit_bytes[PERIOD_COUNT];
    for (Period period = 0; period < PERIOD_COUNT; period++) {
        limit_bytes[period] = read_limit(settings, period);
    }
    quota_set_limits(billing->quota, limit_bytes, activity_now());
    bool has_new_price = follow_prices(billing, settings);
    pthread_mutex_unlock(&billing->lock);
    arena_destroy(scratch);
    if (has_new_price) {
        save(billing);
    }
}

/* Opening. */

static MUST_USE bool restore(Billing *billing, Arena *owner, Arena *scratch, Error *error) {
    Checkpoint checkpoint;
    TRY(checkpoint_load(billing->checkpoint_path, scratch, &checkpoint, error));
    TRY(usage_recover(billing->usage, checkpoint.rows, timestamp_date(checkpoint.time), scratch, error));
    billing->is_unsaved = checkpoint.rows.count > 0;
    billing->prices.arena = arena_create_child(owner);
    ARRAY_EXTEND(billing->prices.arena, &billing->prices.prices, checkpoint.prices.prices);

    const Settings *settings = read_settings(billing->server, scratch);
    LimitReport earlier = {0};
    for (Period period = 0; period < PERIOD_COUNT; period++) {
        earlier.periods[period].used_bytes = checkpoint.processed_bytes[period];
        earlier.periods[period].limit_bytes = read_limit(settings, period);
    }
    billing->quota =
        quota_create(&earlier, checkpoint.time, (LimitListener){hear_limit, billing->server}, owner);
    return true;
}

/* Each has memory of its own, so that no two share a cache line. */
static void add_core_sheets(Billing *billing, Arena *owner) {
    int count = get_nprocs_conf();
    for (int at = 0; at < LESSER(count, MOST_CORE_SHEETS); at++) {
        Arena *arena = arena_create_child(owner);
        CoreSheet *core = NEW(arena, CoreSheet);
        *core = (CoreSheet){.lock = BRIEF_MUTEX, .sheet = tally_sheet_create(arena)};
        ARRAY_PUSH(owner, &billing->cores, core);
    }
}

Billing *billing_open(Server *server, Arena *owner, Error *error) {
    Billing *billing = NEW(owner, Billing);
    *billing = (Billing){.server = server,
                         .checkpoint_path =
                             arena_format(owner, "%s/" BILLING_CHECKPOINT_FILE, server->data_directory),
                         .saving = PTHREAD_MUTEX_INITIALIZER,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .open = tally_sheet_create(owner),
                         .totals = map_create(owner),
                         .is_to_close = PTHREAD_COND_INITIALIZER};
    billing->tag_sets = tag_census_create(owner);
    add_core_sheets(billing, owner);
    TRY(billing->usage = usage_open(server, owner, error));
    Arena *scratch = arena_create();
    bool is_restored = restore(billing, owner, scratch, error);
    arena_destroy(scratch);
    TRY(is_restored && billing_add_tables(billing, owner, error));
    journal_set_holder(billing->usage, &billing->lock, billing_list_open, billing);
    billing_follow_settings(billing);
    TRY(thread_start_light(&billing->thread, "billing", run_thread, billing, error));
    arena_add_cleanup(owner, close_billing, billing);
    return billing;
}
