#include "connectors/lake/store/upload.h"

#include <stdatomic.h>

#include "base/log.h"
#include "base/thread_sparing.h"
#include "base/uuid.h"
#include "connectors/lake/store/uploading.h"

#define PART_BYTES (8 * MEBIBYTE)
#define LARGEST_ALLOWANCE_BYTES (256 * MEBIBYTE)
/* A server that is stopping waits for this. */
#define UNDOING_TIMEOUT "3"

enum {
    BACKLOG_THREAD_LIMIT = 32
};

typedef struct Upload Upload;

typedef struct Part {
    Upload *upload;
    size_t number;
    Parcel parcel;
    const char *receipt;
} Part;

struct Upload {
    StoreWriter writer;
    Arena *arena; /* the producer's, until the last reference goes */
    atomic_size_t references;
    const Network *network;
    Fence fence;
    Credential *credential;
    Place place;
    SpillFile *spill; /* or NULL */
    Cancel *statement;
    CancelListener listener;
    Cancel *cancel; /* its reason is the first failure */

    ARRAY(Part *) parts; /* the last is being filled, until it is sealed */
    bool replaces;
    bool is_sealed;
    bool is_kept;
    atomic_size_t holds; /* one for each part under way, and the producer's. The last to go finishes it */

    pthread_mutex_t answer_lock; /* over these two; held while the multipart upload is begun */
    Arena *answers;
    Multipart multipart;
    bool may_exist;

    pthread_mutex_t lock;
    pthread_cond_t ended; /* it is stored, or has been cancelled */
    bool is_stored;
};

static void stop_backlog(void *threads) {
    thread_pool_destroy(threads);
}

Uploads *uploads_create(Budget *budget, Arena *owner, Error *error) {
    Uploads *uploads = NEW(owner, Uploads);
    size_t limit_bytes = LESSER(budget_limit_bytes(budget) / 16, LARGEST_ALLOWANCE_BYTES);
    *uploads = (Uploads){.allowance = {.budget = budget,
                                       .limit_bytes = limit_bytes,
                                       .lock = PTHREAD_MUTEX_INITIALIZER,
                                       .unloaded = PTHREAD_COND_INITIALIZER},
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .proven_buckets = map_create(owner)};
    TRY(uploads->backlog = thread_pool_create_light("upload", BACKLOG_THREAD_LIMIT, error));
    arena_add_cleanup(owner, stop_backlog, uploads->backlog);
    return uploads;
}

static const Uploading *uploading_of(const Upload *upload) {
    return place_protocol(&upload->place)->uploading;
}

static Call start_call(const Upload *upload) {
    return (Call){.place = &upload->place, .action = "write file", .cancel = upload->cancel};
}

/* The end of an upload. */

/* What is left of a replacement is whole, and the only file there is. */
static bool has_leavings(const Upload *upload) {
    return !upload->is_kept &&
           ((upload->multipart.id != NULL && !upload->is_stored) || (upload->may_exist && !upload->replaces));
}

static MUST_USE bool undo(Upload *upload, Error *error) {
    upload->credential->timeout = UNDOING_TIMEOUT;
    Call call = start_call(upload);
    call.cancel = cancel_create(upload->arena);
    if (upload->multipart.id != NULL && !upload->is_stored) {
        TRY(uploading_of(upload)->abort(call, &upload->multipart, upload->arena, error));
    }
    return !upload->may_exist || upload->replaces ||
           uploading_remove(&upload->place, call.cancel, upload->arena, error);
}

static void destroy_upload(void *argument) {
    Upload *upload = argument;
    FOR_EACH (part, upload->parts) {
        parcel_release(&part->parcel);
    }
    Error error;
    if (has_leavings(upload) && !undo(upload, &error)) {
        log_warning("an unfinished upload stays in the store: %s", error.message);
    }
    arena_destroy(upload->arena);
}

static void release_upload(Upload *upload) {
    if (--upload->references == 0) {
        destroy_upload(upload);
    }
}

static void pass_cancel_on(void *context) {
    Upload *upload = context;
    Error reason;
    if (!cancel_check(upload->statement, &reason)) {
        cancel_request(upload->cancel, &reason);
    }
}

/* On any thread, so it must not wait. */
static void leave_upload(void *resource) {
    Upload *upload = resource;
    cancel_unlisten(upload->statement, &upload->listener);
    Error reason;
    error_set(&reason, SQLSTATE_QUERY_CANCELED, "the file is not needed");
    cancel_request(upload->cancel, &reason);
    if (--upload->references > 0) {
        return;
    }
    if (has_leavings(upload)) {
        thread_pool_submit(upload->network->threads, destroy_upload, upload);
    } else {
        destroy_upload(upload);
    }
}

/* Sending. */

/* Makes the part the body of a call. */
static MUST_USE bool load_part(Part *part, Call *call, Error *error) {
    TRY(cancel_check(part->upload->cancel, error) && parcel_load(&part->parcel, error));
    call->body = part->parcel.block.data;
    call->body_length = part->parcel.length;
    return true;
}

static MUST_USE bool store_file(Upload *upload, Arena *scratch, Error *error) {
    Call call = start_call(upload);
    TRY(cancel_check(upload->cancel, error));
    upload->may_exist = true;
    if (upload->parts.count == 1) {
        HttpAnswer answer;
        bool is_put =
            load_part(upload->parts.items[0], &call, error) && uploading_put(call, scratch, &answer, error);
        parcel_release(&upload->parts.items[0]->parcel);
        return is_put;
    }
    StringList receipts = {0};
    FOR_EACH (part, upload->parts) {
        ARRAY_PUSH(scratch, &receipts, part->receipt);
    }
    return uploading_of(upload)->join(call, &upload->multipart, receipts, scratch, error);
}

static void release_hold(Upload *upload) {
    if (--upload->holds > 0) {
        return;
    }
    Arena *scratch = arena_create();
    Error failure;
    if (store_file(upload, scratch, &failure)) {
        pthread_mutex_lock(&upload->lock);
        upload->is_stored = true;
        pthread_cond_signal(&upload->ended);
        pthread_mutex_unlock(&upload->lock);
    } else {
        cancel_request(upload->cancel, &failure);
    }
    arena_destroy(scratch);
}

static MUST_USE bool put_part(Part *part, Arena *scratch, Error *error) {
    Upload *upload = part->upload;
    const Uploading *uploading = uploading_of(upload);
    Call call = start_call(upload);
    pthread_mutex_lock(&upload->answer_lock);
    if (uploading->begin != NULL && upload->multipart.id == NULL &&
        !uploading->begin(call, &upload->multipart, upload->answers, error)) {
        cancel_request(upload->cancel, error);
    }
    const Multipart multipart = upload->multipart;
    pthread_mutex_unlock(&upload->answer_lock);
    TRY(load_part(part, &call, error));
    const char *receipt = uploading->put_part(call, &multipart, part->number, scratch, error);
    TRY(receipt);
    pthread_mutex_lock(&upload->answer_lock);
    part->receipt = arena_copy_string(upload->answers, receipt);
    pthread_mutex_unlock(&upload->answer_lock);
    return true;
}

static void send_part(void *argument) {
    Part *part = argument;
    Upload *upload = part->upload;
    Arena *scratch = arena_create();
    Error failure;
    if (!put_part(part, scratch, &failure)) {
        cancel_request(upload->cancel, &failure);
    }
    arena_destroy(scratch);
    parcel_release(&part->parcel);
    release_hold(upload);
    release_upload(upload);
}

static void pass_hold_on(void *argument) {
    Upload *upload = ((Part *)argument)->upload;
    release_hold(upload);
    release_upload(upload);
}

static void submit(Part *part, ThreadFunction *function) {
    const Network *network = part->upload->network;
    part->upload->references++;
    thread_pool_submit(part->parcel.is_spilled ? network->uploads->backlog : network->threads, function,
                       part);
}

/* Producing. */

static Part *last_part(const Upload *upload) {
    return upload->parts.items[upload->parts.count - 1];
}

static void add_part(Upload *upload) {
    Part *part = NEW(upload->arena, Part);
    *part = (Part){.upload = upload,
                   .number = upload->parts.count,
                   .parcel = {.allowance = &upload->network->uploads->allowance,
                              .spill = upload->spill,
                              .largest_bytes = PART_BYTES}};
    ARRAY_PUSH(upload->arena, &upload->parts, part);
}

static void send_last_part(Upload *upload) {
    upload->holds++;
    submit(last_part(upload), send_part);
}

StoreWriter *upload_create(const StoreAccess *access, const char *path, bool replaces, Arena *arena,
                           Error *error) {
    Place place;
    TRY(uploading_admit(path, access->fence, arena, &place, error));
    Arena *own = arena_create_small(4 * KIBIBYTE);
    Upload *upload = NEW(own, Upload);
    *upload = (Upload){
        .writer = {&remote_writing},
        .arena = own,
        .references = 1,
        .network = access->fence->network,
        .fence = {.network = access->fence->network},
        .credential = credential_copy(place.credential, own),
        .spill = access->spill_space != NULL ? spill_file_create(own, access->spill_space, NULL) : NULL,
        .statement = access->cancel,
        .listener = {.notify = pass_cancel_on, .context = upload},
        .cancel = cancel_create(own),
        .replaces = replaces,
        .holds = 1,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .answer_lock = PTHREAD_MUTEX_INITIALIZER,
        .ended = PTHREAD_COND_INITIALIZER,
        .multipart = {.mark = uuid_make_text(own)},
    };
    upload->place = (Place){.fence = &upload->fence, .credential = upload->credential};
    add_part(upload);
    cancel_listen(upload->statement, &upload->listener);
    arena_add_cleanup(arena, leave_upload, upload);
    TRY(url_parse_path(arena_copy_string(own, place.url.text), own, &upload->place.url, error));
    return &upload->writer;
}

static MUST_USE bool start_next_part(Upload *upload, Error *error) {
    size_t limit = uploading_of(upload)->part_limit;
    if (upload->parts.count == limit) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "file \"%s\" would be larger than %zu MB",
             upload->place.url.text, limit * PART_BYTES / MEBIBYTE);
    }
    if (upload->answers == NULL) {
        upload->answers = arena_create_child(upload->arena);
    }
    send_last_part(upload);
    add_part(upload);
    return true;
}

bool upload_append(StoreWriter *writer, const char *bytes, size_t length, Error *error) {
    Upload *upload = CONTAINER_OF(writer, Upload, writer);
    while (length > 0) {
        TRY(cancel_check(upload->cancel, error));
        TRY(last_part(upload)->parcel.length < PART_BYTES || start_next_part(upload, error));
        size_t piece = LESSER(length, PART_BYTES - last_part(upload)->parcel.length);
        TRY(parcel_append(&last_part(upload)->parcel, bytes, piece, error));
        bytes += piece;
        length -= piece;
    }
    return true;
}

void upload_seal(StoreWriter *writer) {
    Upload *upload = CONTAINER_OF(writer, Upload, writer);
    upload->is_sealed = true;
    if (upload->parts.count > 1) {
        send_last_part(upload);
    }
    if (!upload->replaces) {
        submit(last_part(upload), pass_hold_on);
    }
}

static void wake_producer(void *context) {
    Upload *upload = context;
    pthread_mutex_lock(&upload->lock);
    pthread_cond_signal(&upload->ended);
    pthread_mutex_unlock(&upload->lock);
}

bool upload_await(StoreWriter *writer, Error *error) {
    Upload *upload = CONTAINER_OF(writer, Upload, writer);
    if (!upload->is_sealed) {
        upload_seal(writer);
    }
    if (upload->replaces && !upload->is_kept) {
        release_hold(upload);
    }
    /* Its parts may be queued behind those of other statements, for which a cancellation does not wait. */
    CancelListener listener = {.notify = wake_producer, .context = upload};
    cancel_listen(upload->cancel, &listener);
    pthread_mutex_lock(&upload->lock);
    while (!upload->is_stored && !cancel_is_requested(upload->cancel)) {
        pthread_cond_wait(&upload->ended, &upload->lock);
    }
    upload->is_kept = upload->is_stored;
    pthread_mutex_unlock(&upload->lock);
    cancel_unlisten(upload->cancel, &listener);
    return upload->is_kept || cancel_check(upload->cancel, error);
}
