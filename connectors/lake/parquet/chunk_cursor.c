#include "connectors/lake/parquet/chunk_cursor.h"

ChunkCursor *chunk_cursor_create(Decompressor *decompressor, Budget *budget, Arena *arena) {
    ChunkCursor *cursor = NEW(arena, ChunkCursor);
    *cursor = (ChunkCursor){
        .values = page_values_create(budget, arena),
        .dictionary = page_values_create(budget, arena),
        .pages = {.budget = budget, .decompressor = decompressor, .window = block_create(arena)},
        .dictionary_room = block_create(arena),
        .page_room = block_create(arena),
        .presence_room = block_create(arena),
    };
    return cursor;
}

void chunk_cursor_start(ChunkCursor *cursor, StoreReader *file, const ParquetColumn *column,
                        const ParquetChunk *chunk, uint64_t row_count) {
    cursor->first_row = 0;
    cursor->row_limit = 0;
    cursor->row_count = row_count;
    cursor->column = column;
    cursor->values.column = column;
    cursor->dictionary.column = column;
    cursor->dictionary.count = 0;
    cursor->dictionary_page.body_offset = 0;
    cursor->is_dictionary_loaded = false;
    page_reader_start(&cursor->pages, file, chunk);
}

static MUST_USE bool load_dictionary(ChunkCursor *cursor, Error *error) {
    const ParquetPage *page = &cursor->dictionary_page;
    if (cursor->is_dictionary_loaded || page->body_offset == 0) {
        return true;
    }
    PageBytes bytes;
    TRY(page_reader_load_dictionary(&cursor->pages, page, cursor->dictionary_room, &bytes, error));
    ParquetEncoding encoding =
        encoding_uses_dictionary(page->header.encoding) ? ENCODING_PLAIN : page->header.encoding;
    TRY(page_values_open(&cursor->dictionary, encoding, bytes, page->header.value_count, error));
    cursor->is_dictionary_loaded = true;
    return true;
}

/* A flat column's definition level is 1 for a value and 0 for a null. Counts the values. */
static MUST_USE bool read_presence(ChunkCursor *cursor, PageBytes levels, size_t *count, Error *error) {
    size_t rows = *count;
    Runs runs = runs_begin(levels.data, levels.length, 1);
    Runs first = runs;
    if (runs_seek(&first, 0) && first.packed == NULL && first.repeated == 1 && first.limit >= rows) {
        return true;
    }
    size_t words = bitmap_words(rows) + 1;
    TRY(block_reserve(cursor->presence_room, cursor->pages.budget,
                      words * (sizeof(uint64_t) + sizeof(uint32_t)), 0, error));
    uint64_t *bits = cursor->presence_room->data;
    uint32_t *ranks = (uint32_t *)(bits + words);
    if (!decode_kernels()->read_bits(&runs, rows, bits)) {
        FAIL_CORRUPT(error, "a page ends before its definition levels do");
    }
    decode_kernels()->rank_words(bits, words, ranks);
    Presence presence = {.bits = bits, .ranks = ranks};
    *count = presence_rank(presence, rows);
    if (*count < rows) {
        cursor->presence = presence;
    }
    return true;
}

static MUST_USE bool open_page(ChunkCursor *cursor, const ParquetPage *page, Error *error) {
    cursor->has_codes = encoding_uses_dictionary(page->header.encoding);
    TRY(!cursor->has_codes || load_dictionary(cursor, error));
    bool has_levels = cursor->column->is_optional;
    PageBytes levels;
    PageBytes values;
    TRY(page_reader_load_data(&cursor->pages, page, has_levels, cursor->page_room, &levels, &values, error));
    size_t count = page->header.value_count;
    cursor->presence = (Presence){0};
    TRY(!has_levels || read_presence(cursor, levels, &count, error));
    if (!cursor->has_codes || count == 0) {
        return page_values_open(&cursor->values, page->header.encoding, values, count, error);
    }
    if (values.length == 0 || values.data[0] > RUNS_MAXIMUM_WIDTH) {
        FAIL_CORRUPT(error, "a page's dictionary codes have no valid width");
    }
    cursor->codes = runs_begin(values.data + 1, values.length - 1, values.data[0]);
    return true;
}

bool chunk_cursor_advance(ChunkCursor *cursor, uint64_t row, Error *error) {
    assert(row >= cursor->row_limit && row < cursor->row_count);
    ParquetPage page;
    while (row >= cursor->row_limit) {
        TRY(page_reader_next(&cursor->pages, &page, error));
        if (page.header.kind == PAGE_DICTIONARY) {
            if (cursor->dictionary_page.body_offset != 0) {
                FAIL_CORRUPT(error, "a column chunk has two dictionaries");
            }
            cursor->dictionary_page = page;
        } else if (page.header.kind == PAGE_DATA || page.header.kind == PAGE_DATA_V2) {
            if (page.header.value_count > cursor->row_count - cursor->row_limit) {
                FAIL_CORRUPT(error, "its pages hold more rows than their row group");
            }
            cursor->first_row = cursor->row_limit;
            cursor->row_limit += page.header.value_count;
        }
    }
    return open_page(cursor, &page, error);
}
