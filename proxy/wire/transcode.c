#include "proxy/wire/transcode.h"

#include "base/endian.h"

enum {
    WORD_BYTES = sizeof(uint32_t),
    ARRAY_HEADER_BYTES = 3 * WORD_BYTES, /* dimensions, flags and the elements' type */
    DIMENSION_BYTES = 2 * WORD_BYTES,
};

typedef struct Transcoder {
    CharsetConversion *convert;
    const CharsetTable *table;
    const char *next;
    const char *end;
    Buffer *output;
} Transcoder;

/* The version that a jsonb begins with is the same in every set. */
static bool is_all_text(TypeId id) {
    return type_is_string(id) || id == TYPE_UNKNOWN || id == TYPE_JSON || id == TYPE_JSONB ||
           id == TYPE_NODE_TREE;
}

bool transcode_has_text(TypeId id) {
    TypeId element = type_is_array(id) ? type_element_id(id) : id;
    return is_all_text(element) || element == TYPE_RECORD;
}

static size_t transcoder_left(const Transcoder *transcoder) {
    return (size_t)(transcoder->end - transcoder->next);
}

/* As many of the bytes as there are. */
static void transcoder_pass(Transcoder *transcoder, size_t length) {
    length = LESSER(length, transcoder_left(transcoder));
    buffer_append(transcoder->output, transcoder->next, length);
    transcoder->next += length;
}

static uint32_t transcoder_peek(const Transcoder *transcoder) {
    return transcoder_left(transcoder) < WORD_BYTES ? 0 : load_big32(transcoder->next);
}

/* A length and that many bytes. A null's length is larger than what is left. */
static bool transcode_member(Transcoder *transcoder, TypeId id, Error *error) {
    size_t length = transcoder_peek(transcoder);
    transcoder_pass(transcoder, WORD_BYTES);
    if (length == 0 || length > transcoder_left(transcoder)) {
        return true;
    }
    Buffer *output = transcoder->output;
    size_t start = output->length;
    TRY(transcode_binary(transcoder->convert, transcoder->table, id, transcoder->next, length, output,
                         error));
    store_big32(output->data + start - WORD_BYTES, (uint32_t)(output->length - start));
    transcoder->next += length;
    return true;
}

bool transcode_binary(CharsetConversion *convert, const CharsetTable *table, TypeId id, const char *bytes,
                      size_t length, Buffer *output, Error *error) {
    if (is_all_text(id)) {
        return charset_append(convert, table, bytes, length, output, error);
    }
    Transcoder transcoder = {
        .convert = convert, .table = table, .next = bytes, .end = bytes + length, .output = output};
    /* No record can be read, so only the server's own are looked into, and a client cannot nest them deep. */
    if (!transcode_has_text(id) || (id == TYPE_RECORD && convert == charset_decode)) {
        transcoder_pass(&transcoder, length);
        return true;
    }
    size_t dimension_count = transcoder_peek(&transcoder);
    transcoder_pass(&transcoder,
                    id == TYPE_RECORD ? WORD_BYTES : ARRAY_HEADER_BYTES + dimension_count * DIMENSION_BYTES);
    while (transcoder_left(&transcoder) > 0) {
        TypeId member = type_element_id(id);
        if (id == TYPE_RECORD) {
            member = type_find_by_oid(transcoder_peek(&transcoder));
            transcoder_pass(&transcoder, WORD_BYTES);
        }
        TRY(transcode_member(&transcoder, member, error));
    }
    return true;
}
