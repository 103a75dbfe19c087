#include "connectors/lake/text/codecs.h"

#define ZSTD_STATIC_LINKING_ONLY /* for an allocator of our own */

#include <brotli/decode.h>
#include <bzlib.h>
#include <isa-l/igzip_lib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zstd.h>

enum {
    /* Each allocation follows its own Block, and stays aligned. */
    BLOCK_HEADER_BYTES = 64,
    /* As `zstd --long=31` writes. The budget decides whether such a window can be had. */
    GREATEST_ZSTD_WINDOW_BITS = 31,
};

static void *allocate(void *context, size_t size) {
    CodecMemory *memory = context;
    Block block = {0};
    if (!block_reserve(&block, memory->budget, BLOCK_HEADER_BYTES + size, 0, &memory->failure)) {
        memory->has_failed = true;
        return NULL;
    }
    *(Block *)block.data = block;
    return (char *)block.data + BLOCK_HEADER_BYTES;
}

static void release(void *context, void *address) {
    if (address != NULL) {
        Block block = *(Block *)((char *)address - BLOCK_HEADER_BYTES);
        block_release(&block);
    }
}

/* gzip and zlib. ISA-L inflates a stream two or three times as fast as zlib does, and libdeflate needs all of
 * it in memory. */

typedef struct Inflation {
    struct inflate_state state;
    bool is_in_gzip_header;
    /* Left to itself, the library forgets this between two parts of a header. */
    struct isal_gzip_header header;
} Inflation;

static Inflation *start_inflation(CodecMemory *memory, uint32_t wrapper) {
    Inflation *inflation = allocate(memory, sizeof *inflation);
    TRY(inflation);
    isal_inflate_init(&inflation->state);
    inflation->state.crc_flag = wrapper;
    inflation->is_in_gzip_header = wrapper == ISAL_GZIP_NO_HDR_VER;
    inflation->header = (struct isal_gzip_header){0};
    return inflation;
}

static void *start_gzip(CodecMemory *memory) {
    return start_inflation(memory, ISAL_GZIP_NO_HDR_VER);
}

static void *start_zlib(CodecMemory *memory) {
    return start_inflation(memory, ISAL_ZLIB);
}

static CodecStep step_inflation(void *context, Flow *flow) {
    Inflation *inflation = context;
    struct inflate_state *state = &inflation->state;
    state->next_in = (uint8_t *)flow->input;
    state->avail_in = (uint32_t)flow->input_length;
    state->next_out = (uint8_t *)flow->output;
    state->avail_out = (uint32_t)flow->output_room;
    int status = ISAL_DECOMP_OK;
    if (inflation->is_in_gzip_header) {
        status = isal_read_gzip_header(state, &inflation->header);
        inflation->is_in_gzip_header = status != ISAL_DECOMP_OK;
    }
    if (!inflation->is_in_gzip_header) {
        status = isal_inflate(state);
    }
    /* After a failure, the library may claim to have more input left than it was given. */
    TRY(status == ISAL_DECOMP_OK || status == ISAL_END_INPUT);
    flow_advance(flow, flow->input_length - state->avail_in, flow->output_room - state->avail_out);
    return state->block_state == ISAL_BLOCK_FINISH ? CODEC_ENDED : CODEC_ON;
}

static void stop_inflation(void *state) {
    release(NULL, state);
}

const Codec gzip_codec = {.start = start_gzip, .step = step_inflation, .stop = stop_inflation};
const Codec zlib_codec = {.start = start_zlib, .step = step_inflation, .stop = stop_inflation};

/* Zstandard. */

static void *start_zstd(CodecMemory *memory) {
    ZSTD_DCtx *state = ZSTD_createDCtx_advanced((ZSTD_customMem){allocate, release, memory});
    TRY(state);
    ZSTD_DCtx_setParameter(state, ZSTD_d_windowLogMax, GREATEST_ZSTD_WINDOW_BITS);
    return state;
}

static CodecStep step_zstd(void *state, Flow *flow) {
    ZSTD_inBuffer input = {.src = flow->input, .size = flow->input_length};
    ZSTD_outBuffer output = {.dst = flow->output, .size = flow->output_room};
    size_t status = ZSTD_decompressStream(state, &output, &input);
    TRY(!ZSTD_isError(status));
    flow_advance(flow, input.pos, output.pos);
    return status == 0 ? CODEC_ENDED : CODEC_ON;
}

static void stop_zstd(void *state) {
    ZSTD_freeDCtx(state);
}

const Codec zstd_codec = {.start = start_zstd, .step = step_zstd, .stop = stop_zstd};

/* LZ4 frames, whose blocks are of 4 MiB at most. */

static void *start_lz4(CodecMemory *memory) {
    LZ4F_dctx *state = NULL;
    return LZ4F_isError(LZ4F_createDecompressionContext(&state, LZ4F_VERSION)) ? NULL : state;
}

static CodecStep step_lz4(void *state, Flow *flow) {
    size_t taken = flow->input_length;
    size_t given = flow->output_room;
    size_t status = LZ4F_decompress(state, flow->output, &given, flow->input, &taken, NULL);
    TRY(!LZ4F_isError(status));
    flow_advance(flow, taken, given);
    return status == 0 ? CODEC_ENDED : CODEC_ON;
}

static void stop_lz4(void *state) {
    LZ4F_freeDecompressionContext(state);
}

const Codec lz4_codec = {.start = start_lz4, .step = step_lz4, .stop = stop_lz4};

/* Brotli. */

static void *start_brotli(CodecMemory *memory) {
    return BrotliDecoderCreateInstance(allocate, release, memory);
}

static CodecStep step_brotli(void *state, Flow *flow) {
    BrotliDecoderResult result =
        BrotliDecoderDecompressStream(state, &flow->input_length, (const uint8_t **)&flow->input,
                                      &flow->output_room, (uint8_t **)&flow->output, NULL);
    TRY(result != BROTLI_DECODER_RESULT_ERROR);
    return result == BROTLI_DECODER_RESULT_SUCCESS ? CODEC_ENDED : CODEC_ON;
}

static void stop_brotli(void *state) {
    BrotliDecoderDestroyInstance(state);
}

const Codec brotli_codec = {.start = start_brotli, .step = step_brotli, .stop = stop_brotli};

/* bzip2. */

static void *allocate_for_bzip2(void *context, int count, int size) {
    return allocate(context, (size_t)count * (size_t)size);
}

static void *start_bzip2(CodecMemory *memory) {
    bz_stream *stream = allocate(memory, sizeof *stream);
    TRY(stream);
    *stream = (bz_stream){.bzalloc = allocate_for_bzip2, .bzfree = release, .opaque = memory};
    if (BZ2_bzDecompressInit(stream, 0, 0) != BZ_OK) {
        release(memory, stream);
        return NULL;
    }
    return stream;
}

static CodecStep step_bzip2(void *state, Flow *flow) {
    bz_stream *stream = state;
    stream->next_in = (char *)flow->input;
    stream->avail_in = (unsigned)flow->input_length;
    stream->next_out = flow->output;
    stream->avail_out = (unsigned)flow->output_room;
    int status = BZ2_bzDecompress(stream);
    TRY(status == BZ_OK || status == BZ_STREAM_END);
    flow_advance(flow, flow->input_length - stream->avail_in, flow->output_room - stream->avail_out);
    return status == BZ_STREAM_END ? CODEC_ENDED : CODEC_ON;
}

static void stop_bzip2(void *state) {
    BZ2_bzDecompressEnd(state);
    release(NULL, state);
}

const Codec bzip2_codec = {.start = start_bzip2, .step = step_bzip2, .stop = stop_bzip2};

/* xz. */

typedef struct Xz {
    lzma_stream stream;
    lzma_allocator allocator;
} Xz;

static void *allocate_for_xz(void *context, size_t count, size_t size) {
    return allocate(context, count * size);
}

static void stop_xz(void *state) {
    lzma_end(&((Xz *)state)->stream);
    release(NULL, state);
}

static void *start_xz(CodecMemory *memory) {
    Xz *xz = allocate(memory, sizeof *xz);
    TRY(xz);
    *xz = (Xz){.stream.allocator = &xz->allocator, .allocator = {allocate_for_xz, release, memory}};
    if (lzma_stream_decoder(&xz->stream, UINT64_MAX, 0) != LZMA_OK) {
        stop_xz(xz);
        return NULL;
    }
    return xz;
}

static CodecStep step_xz(void *state, Flow *flow) {
    lzma_stream *stream = &((Xz *)state)->stream;
    stream->next_in = (const uint8_t *)flow->input;
    stream->avail_in = flow->input_length;
    stream->next_out = (uint8_t *)flow->output;
    stream->avail_out = flow->output_room;
    lzma_ret status = lzma_code(stream, LZMA_RUN);
    TRY(status == LZMA_OK || status == LZMA_BUF_ERROR || status == LZMA_STREAM_END);
    flow_advance(flow, flow->input_length - stream->avail_in, flow->output_room - stream->avail_out);
    return status == LZMA_STREAM_END ? CODEC_ENDED : CODEC_ON;
}

const Codec xz_codec = {.start = start_xz, .step = step_xz, .stop = stop_xz};
