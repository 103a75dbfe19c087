#include "connectors/sql/discovery.h"

#include <stdlib.h>

#include "base/clock.h"

/* How long those beyond PATIENT_ASKERS wait after the last answer. */
#define SILENCE_NANOSECONDS NANOSECONDS_PER_SECOND

#define NEAR_ROUND_TRIP_NANOSECONDS (2 * NANOSECONDS_PER_MILLISECOND)
#define FAR_BYTE_NANOSECONDS 3
/* A driver converts each value, and the child process passes it on. */
#define ODBC_BYTE_NANOSECONDS 30

typedef enum Topic {
    TOPIC_SCHEMAS,
    TOPIC_DEFAULT_SCHEMA,
    TOPIC_TABLES,
    TOPIC_DEFINITION,
    TOPIC_CHANGES, /* to any of the `presumed` definitions */
    TOPIC_QUERY,   /* its text stands for the name of a table */
} Topic;

typedef ARRAY(Definition *) DefinitionList;

typedef struct Question {
    LeaseJob job;
    Arena *arena; /* the I/O thread's, until the job ends */
    Topic topic;
    QueryDescriber *describer; /* for TOPIC_QUERY */
    Name schema;
    Name table;
    DefinitionList presumed;
    int64_t patience_nanoseconds;
    DefinitionCache *cache;

    bool has_schema;
    bool has_changed;
    StringList names;
    Definition *definition; /* NULL if there is no such table */

    pthread_mutex_t mutex;
    pthread_cond_t changed;
    int64_t deadline;
    bool is_cancelled;
    bool has_ended;
    const Error *error; /* the lease's */
} Question;

static size_t find_schema(Name schema, StringList schemas) {
    if (schema.text != NULL) {
        return name_find_folded(schema, schemas);
    }
    return schemas.count == 1 ? 0 : name_find_folded((Name){.text = DEFAULT_SCHEMA}, schemas);
}

static bool have_same_fingerprint(const Definition *remembered, const Definition *fresh) {
    const Buffer *now = fresh->fingerprint;
    return now->length > 0 && remembered->fingerprint->length == now->length &&
           memcmp(remembered->fingerprint->data, now->data, now->length) == 0;
}

/* The time that a result takes is mostly the source's own, so it does not tell the link's throughput. That is
 * inferred from the distance: a source that is not next door is taken to send a few gigabits a second. */
static void describe_link(const Link *link, RemoteSpeed *speed) {
    if (link->round_trip_nanoseconds > 0) {
        speed->round_trip = (double)link->round_trip_nanoseconds;
    }
    if (speed->round_trip > NEAR_ROUND_TRIP_NANOSECONDS) {
        speed->byte_transfer = FAR_BYTE_NANOSECONDS;
    }
    if (link->driver == &odbc_driver) {
        speed->byte_transfer += ODBC_BYTE_NANOSECONDS;
    }
}

static MUST_USE bool look_for_changes(Question *question, Link *link, Error *error) {
    Arena *arena = question->arena;
    DefinitionList fresh = {0};
    FOR_EACH (remembered, question->presumed) {
        ARRAY_PUSH(arena, &fresh, definition_create(remembered->schema, remembered->name, arena));
    }
    TRY(link_fingerprint_all(link, fresh.items, fresh.count, arena, error));
    for (size_t index = 0; index < fresh.count; index++) {
        question->has_changed |= !have_same_fingerprint(question->presumed.items[index], fresh.items[index]);
    }
    return true;
}

/* Sets the question's definition to the remembered one if the table has not changed since. Otherwise the
 * table is described anew if it is known to exist, and else the question stays open. */
static MUST_USE bool find_definition(Question *question, Link *link, const char *schema, const char *name,
                                     bool is_listed, Error *error) {
    Arena *arena = question->arena;
    Definition *remembered = definition_cache_find(question->cache, schema, name, arena);
    if (remembered == NULL && !is_listed) {
        return true;
    }
    Definition *fresh = definition_create(schema, name, arena);
    TRY(link->driver->fingerprint(link, fresh, arena, error));
    if (remembered != NULL && have_same_fingerprint(remembered, fresh)) {
        question->definition = remembered;
    } else if (is_listed) {
        TRY(link->driver->describe(link, fresh, arena, error));
        describe_link(link, &fresh->speed);
        definition_cache_add(question->cache, fresh);
        question->definition = fresh;
    }
    return true;
}

static bool answer_question(LeaseJob *job, Link *link, Error *error) {
    Question *question = CONTAINER_OF(job, Question, job);
    pthread_mutex_lock(&question->mutex);
    question->deadline = clock_nanoseconds() + question->patience_nanoseconds;
    pthread_cond_signal(&question->changed);
    pthread_mutex_unlock(&question->mutex);

    if (question->topic == TOPIC_CHANGES) {
        return look_for_changes(question, link, error);
    }
    if (question->topic == TOPIC_QUERY) {
        question->definition = definition_create("", "", question->arena);
        return question->describer(link, question->table.text, question->definition, question->arena, error);
    }
    /* An exact name needs no list to settle it, so the usual case is one round trip. */
    if (question->topic == TOPIC_DEFINITION && question->schema.text != NULL) {
        TRY(find_definition(question, link, question->schema.text, question->table.text, false, error));
        if (question->definition != NULL) {
            return true;
        }
    }
    StringList schemas = {0};
    bool wants_default = question->topic != TOPIC_SCHEMAS && question->schema.text == NULL;
    TRY((wants_default ? link->driver->list_shown_schemas : link->driver->list_schemas)(link, question->arena,
                                                                                        &schemas, error));
    if (question->topic == TOPIC_SCHEMAS) {
        question->names = schemas;
        return true;
    }
    size_t schema = find_schema(question->schema, schemas);
    question->has_schema = schema != NAME_NOT_FOUND;
    if (!question->has_schema) {
        return true;
    }
    if (question->topic == TOPIC_DEFAULT_SCHEMA) {
        ARRAY_PUSH(question->arena, &question->names, schemas.items[schema]);
        return true;
    }
    TRY(link->driver->list_tables(link, schemas.items[schema], question->arena, &question->names, error));
    size_t table =
        question->topic == TOPIC_TABLES ? NAME_NOT_FOUND : name_find_folded(question->table, question->names);
    return table == NAME_NOT_FOUND ||
           find_definition(question, link, schemas.items[schema], question->names.items[table], true, error);
}

static void end_question(LeaseJob *job, const Error *error) {
    Question *question = CONTAINER_OF(job, Question, job);
    if (error != NULL) {
        definition_cache_clear(question->cache);
    }
    pthread_mutex_lock(&question->mutex);
    question->has_ended = true;
    question->error = error;
    pthread_cond_signal(&question->changed);
    pthread_mutex_unlock(&question->mutex);
}

static void cancel_question(void *context) {
    Question *question = context;
    pthread_mutex_lock(&question->mutex);
    question->is_cancelled = true;
    pthread_cond_signal(&question->changed);
    pthread_mutex_unlock(&question->mutex);
}

static void destroy_question(void *resource) {
    Question *question = resource;
    pthread_cond_destroy(&question->changed);
    pthread_mutex_destroy(&question->mutex);
}

static Name copy_name(Name name, Arena *arena) {
    name.text = name.text == NULL ? NULL : arena_copy_string(arena, name.text);
    return name;
}

typedef enum Wait {
    WAIT_ENDED,
    WAIT_RAN_OUT, /* or was cancelled */
    WAIT_CROWDED_OUT,
} Wait;

static Wait wait_for_end(Question *question, Askers *askers, Cancel *cancel) {
    CancelListener listener = {.notify = cancel_question, .context = question};
    cancel_listen(cancel, &listener);
    bool is_patient = atomic_fetch_add(&askers->count, 1) < PATIENT_ASKERS;
    int64_t started = clock_nanoseconds();
    Wait wait = WAIT_RAN_OUT;
    pthread_mutex_lock(&question->mutex);
    while (!question->has_ended && !question->is_cancelled && clock_nanoseconds() < question->deadline) {
        int64_t last_answer = askers->last_answer;
        int64_t silence_ends = is_patient ? INT64_MAX : GREATER(started, last_answer) + SILENCE_NANOSECONDS;
        if (clock_nanoseconds() >= silence_ends) {
            wait = WAIT_CROWDED_OUT;
            break;
        }
        clock_wait_until(&question->changed, &question->mutex, LESSER(question->deadline, silence_ends));
    }
    if (question->has_ended) {
        wait = WAIT_ENDED;
        askers->last_answer = question->error == NULL ? clock_nanoseconds() : askers->last_answer;
    }
    pthread_mutex_unlock(&question->mutex);
    askers->count--;
    cancel_unlisten(cancel, &listener);
    return wait;
}

/* Returns a copy of `wording`, which lasts as long as `scratch`. Destroying that also calls off a question
 * that was not answered. */
static Question *submit(const Remote *remote, Question wording, Arena *scratch) {
    OptionList options = pool_options(remote->pool);
    int seconds = options_number(options, "connect_timeout");
    Lease *lease =
        lease_create_for_question(remote->threads, remote->pool, remote->pin, remote->label, scratch);
    Arena *arena = lease_create_arena(lease);
    Question *question = NEW(arena, Question);
    *question = (Question){.job = {.run = answer_question, .end = end_question},
                           .arena = arena,
                           .cache = pool_definitions(remote->pool),
                           .topic = wording.topic,
                           .describer = wording.describer,
                           .schema = copy_name(wording.schema, arena),
                           .table = copy_name(wording.table, arena),
                           .patience_nanoseconds = seconds * NANOSECONDS_PER_SECOND};
    FOR_EACH (definition, wording.presumed) {
        ARRAY_PUSH(arena, &question->presumed, definition_hold(definition, arena));
    }
    /* Waiting for a slot and connecting have limits of their own, but looking up a host's name has none. */
    question->deadline = clock_nanoseconds() + 2 * question->patience_nanoseconds +
                         options_number(options, "pool_timeout") * NANOSECONDS_PER_SECOND;
    pthread_mutex_init(&question->mutex, NULL);
    pthread_cond_init(&question->changed, NULL);
    arena_add_cleanup(arena, destroy_question, question);
    lease_announce(lease, &question->job);
    lease_submit(lease, &question->job);
    return question;
}

static MUST_USE bool await_answer(const Remote *remote, Question *question, Cancel *cancel, Error *error) {
    int seconds = options_number(pool_options(remote->pool), "connect_timeout");
    Wait wait = wait_for_end(question, pool_askers(remote->pool), cancel);
    if (wait == WAIT_CROWDED_OUT) {
        FAIL(error, SQLSTATE_TOO_MANY_CONNECTIONS,
             "%s: the source is not answering, and %d statements already wait for it", remote->label,
             PATIENT_ASKERS);
    }
    if (wait == WAIT_RAN_OUT) {
        TRY(cancel_check(cancel, error));
        error_set(error, SQLSTATE_CONNECTION_FAILURE, "%s: the source did not answer within %d s",
                  remote->label, seconds);
        error_set_hint(error, "See the connection's option connect_timeout.");
        return false;
    }
    if (question->error != NULL) {
        *error = *question->error;
        return false;
    }
    return true;
}

static MUST_USE Question *ask(const Remote *remote, Question wording, Cancel *cancel, Arena *scratch,
                              Error *error) {
    Question *question = submit(remote, wording, scratch);
    return await_answer(remote, question, cancel, error) ? question : NULL;
}

static int compare_names(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static MUST_USE bool list_names(const Remote *remote, Question wording, Cancel *cancel, Arena *arena,
                                StringList *names, Error *error) {
    Arena *scratch = arena_create();
    const Question *answer = ask(remote, wording, cancel, scratch, error);
    if (answer != NULL && wording.topic == TOPIC_TABLES && !answer->has_schema) {
        error_set(error, SQLSTATE_INVALID_SCHEMA_NAME, "schema \"%s\" does not exist",
                  wording.schema.text != NULL ? wording.schema.text : DEFAULT_SCHEMA);
        answer = NULL;
    }
    *names = (StringList){0};
    if (answer != NULL && answer->names.count > 0) {
        FOR_EACH (name, answer->names) {
            ARRAY_PUSH(arena, names, arena_copy_string(arena, name));
        }
        qsort(names->items, names->count, sizeof *names->items, compare_names);
    }
    arena_destroy(scratch);
    return answer != NULL;
}

bool discovery_list_schemas(const Remote *remote, Cancel *cancel, Arena *arena, StringList *schemas,
                            Error *error) {
    return list_names(remote, (Question){.topic = TOPIC_SCHEMAS}, cancel, arena, schemas, error);
}

bool discovery_find_default_schema(const Remote *remote, Cancel *cancel, Arena *arena, const char **schema,
                                   Error *error) {
    StringList names;
    TRY(list_names(remote, (Question){.topic = TOPIC_DEFAULT_SCHEMA}, cancel, arena, &names, error));
    *schema = names.count > 0 ? names.items[0] : NULL;
    return true;
}

bool discovery_list_tables(const Remote *remote, Name schema, Cancel *cancel, Arena *arena,
                           StringList *tables, Error *error) {
    return list_names(remote, (Question){.topic = TOPIC_TABLES, .schema = schema}, cancel, arena, tables,
                      error);
}

static void report_missing_table(const Remote *remote, const Question *answer, Error *error) {
    Name table = answer->table;
    FOR_EACH (name, answer->names) {
        if (name_find_folded(table, (StringList){.items = &name, .count = 1}) != NAME_NOT_FOUND) {
            error_set(error, SQLSTATE_AMBIGUOUS_ALIAS, "table reference \"%s\" is ambiguous", table.text);
            error_set_hint(error, "Several tables have that name in another case. Quote one, such as \"%s\".",
                           name);
            return;
        }
    }
    if (answer->schema.text == NULL) {
        error_set(error, SQLSTATE_UNDEFINED_TABLE, "relation \"%s\" does not exist", table.text);
    } else {
        error_set(error, SQLSTATE_UNDEFINED_TABLE, "relation \"%s.%s.%s\" does not exist", remote->name,
                  answer->schema.text, table.text);
    }
}

Definition *discovery_describe(const Remote *remote, Name schema, Name table, Cancel *cancel, Arena *arena,
                               Error *error) {
    Arena *scratch = arena_create();
    Question wording = {.topic = TOPIC_DEFINITION, .schema = schema, .table = table};
    const Question *answer = ask(remote, wording, cancel, scratch, error);
    /* Some drivers fail on the fingerprint of a table that is gone. That made the source's cache forget it.
     */
    if (answer == NULL && error_has_code(error, SQLSTATE_FDW_ERROR)) {
        answer = ask(remote, wording, cancel, scratch, error);
    }
    Definition *definition = NULL;
    if (answer != NULL && answer->definition != NULL) {
        definition = definition_hold(answer->definition, arena);
    } else if (answer != NULL) {
        report_missing_table(remote, answer, error);
    }
    arena_destroy(scratch);
    return definition;
}

Definition *discovery_describe_query(const Remote *remote, QueryDescriber *describer, const char *sql,
                                     Cancel *cancel, Arena *arena, Error *error) {
    Arena *scratch = arena_create();
    const Question *answer =
        ask(remote, (Question){.topic = TOPIC_QUERY, .describer = describer, .table = {.text = sql}}, cancel,
            scratch, error);
    Definition *definition = answer != NULL ? definition_hold(answer->definition, arena) : NULL;
    arena_destroy(scratch);
    return definition;
}

Definition *discovery_presume(const Remote *remote, Name schema, Name table, Arena *arena,
                              PresumptionList *presumed) {
    TRY(schema.text != NULL);
    Definition *definition =
        definition_cache_find(pool_definitions(remote->pool), schema.text, table.text, arena);
    TRY(definition);
    FOR_EACH (earlier, *presumed) {
        if (earlier.definition == definition && earlier.remote == remote) {
            return definition;
        }
    }
    ARRAY_PUSH(arena, presumed, (Presumption){.remote = remote, .definition = definition});
    return definition;
}

/* Asks about all that was presumed of the source of entry `first`; NULL if an earlier entry has that source.
 */
static Question *submit_presumed(PresumptionList presumed, size_t first, Arena *scratch) {
    const Remote *remote = presumed.items[first].remote;
    Question wording = {.topic = TOPIC_CHANGES};
    for (size_t index = 0; index < presumed.count; index++) {
        if (presumed.items[index].remote == remote) {
            TRY(index >= first);
            ARRAY_PUSH(scratch, &wording.presumed, presumed.items[index].definition);
        }
    }
    return submit(remote, wording, scratch);
}

bool discovery_confirm(PresumptionList presumed, Cancel *cancel, bool *has_changed, Error *error) {
    Arena *scratch = arena_create();
    Question **questions = NEW_ARRAY(scratch, Question *, presumed.count);
    for (size_t index = 0; index < presumed.count; index++) {
        questions[index] = submit_presumed(presumed, index, scratch);
    }
    bool is_answered = true;
    *has_changed = false;
    for (size_t index = 0; index < presumed.count && is_answered; index++) {
        if (questions[index] == NULL) {
            continue;
        }
        Error failure;
        if (await_answer(presumed.items[index].remote, questions[index], cancel, &failure)) {
            *has_changed |= questions[index]->has_changed;
        } else if (error_has_code(&failure, SQLSTATE_FDW_ERROR)) {
            *has_changed = true; /* as in discovery_describe */
        } else {
            *error = failure;
            is_answered = false;
        }
    }
    arena_destroy(scratch);
    return is_answered;
}
