/* codec.h: undoes the compression of pages. */
#pragma once

#include "base/arena.h"
#include "connectors/lake/parquet/format.h"

/* The state that some codecs keep between pages. One thread uses it at a time. */
typedef struct Decompressor Decompressor;

Decompressor *decompressor_create(Arena *owner);
/* The input must yield exactly `output_length` bytes. Both lengths are under 2^31. */
MUST_USE bool decompress(Decompressor *decompressor, ParquetCodec codec, const uint8_t *input,
                         size_t input_length, uint8_t *output, size_t output_length, Error *error);
