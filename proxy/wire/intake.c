#include "proxy/wire/intake.h"

#include "base/arena_meter.h"
#include "base/endian.h"
#include "proxy/wire/message.h"

enum {
    HEADER_BYTES = 1 + MESSAGE_LENGTH_BYTES,
    COPY_COUNT = 2, /* it is copied once, for the session or for a source, before anything else is charged */
};

void intake_reset(Intake *intake) {
    arena_destroy(intake->arena);
    *intake = (Intake){0};
}

/* A client that always has more to send would otherwise keep the large buffer for ever. */
void intake_finish(Intake *intake, Buffer *input, size_t *consumed_bytes) {
    Buffer rest = {0};
    if (input->length > *consumed_bytes) {
        buffer_append(&rest, input->data + *consumed_bytes, input->length - *consumed_bytes);
    }
    buffer_free(input);
    *input = rest;
    *consumed_bytes = 0;
    intake_reset(intake);
}

static void admit(Intake *intake, Budget *budget, uint32_t length) {
    *intake = (Intake){.arena = arena_create(), .length = length};
    arena_meter(intake->arena, budget);
    Error error;
    if (!arena_reserve(intake->arena, (size_t)COPY_COUNT * length, &error)) {
        error_set_detail(&error, "The server's %zu MB have no room for a message of %zu kB and a copy of it.",
                         budget_limit_bytes(budget) / MEBIBYTE, length / KIBIBYTE);
        intake->refusal = arena_copy(intake->arena, &error, sizeof error);
        intake->unwanted_bytes = length - MESSAGE_LENGTH_BYTES;
    }
}

/* Until the last byte has gone, the header still says that the message is incomplete. */
static void discard(Intake *intake, Buffer *input, size_t start) {
    char *body = input->data + start + HEADER_BYTES;
    size_t present = input->length - start - HEADER_BYTES;
    size_t dropped = LESSER(present, (size_t)intake->unwanted_bytes);
    memmove(body, body + dropped, present - dropped);
    input->length -= dropped;
    intake->unwanted_bytes -= (uint32_t)dropped;
    if (intake->unwanted_bytes == 0) {
        store_big32(body - MESSAGE_LENGTH_BYTES, MESSAGE_LENGTH_BYTES);
    }
}

void intake_screen(Intake *intake, Budget *budget, Buffer *input, size_t *consumed_bytes) {
    size_t available = input->length - *consumed_bytes;
    uint32_t length = available < HEADER_BYTES ? 0 : load_big32(input->data + *consumed_bytes + 1);
    if (intake->arena != NULL && intake->refusal == NULL && length != intake->length) {
        intake_finish(intake, input, consumed_bytes);
    }
    if (intake->arena == NULL && length >= FREE_TAB_BYTES && length <= MESSAGE_LIMIT_BYTES &&
        available <= length) {
        admit(intake, budget, length);
    }
    if (intake->unwanted_bytes > 0) {
        discard(intake, input, *consumed_bytes);
    }
}

bool intake_has_room(const Intake *intake, size_t body_bytes) {
    return intake->refusal == NULL && intake->length == body_bytes + MESSAGE_LENGTH_BYTES;
}
