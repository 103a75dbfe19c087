#include "engine/vector/code_map.h"

enum {
    /* Clearing a place for each entry of a dictionary pays only if some rows come for them. */
    ENTRIES_PER_ROW_AT_MOST = 64
};

struct CodeMap {
    Numberer *numberer;
    void *context;
    Budget *budget;
    uint64_t identity; /* of the dictionary */
    size_t rows_seen;
    Block *by_code;
    size_t size;
};

CodeMap *code_map_create(Numberer *numberer, void *context, Budget *budget, Arena *arena) {
    CodeMap *map = NEW(arena, CodeMap);
    *map =
        (CodeMap){.numberer = numberer, .context = context, .budget = budget, .by_code = block_create(arena)};
    return map;
}

/* False if it is better to do without, or there is no room. */
static bool cover(CodeMap *map, const Dictionary *dictionary, size_t row_count) {
    if (map->identity != dictionary->identity) {
        map->identity = dictionary->identity;
        map->rows_seen = map->size = 0;
    }
    map->rows_seen += row_count;
    if (dictionary->size > map->size) {
        size_t size = GREATER(dictionary->size, 2 * map->size);
        Error no_room;
        TRY(map->rows_seen * ENTRIES_PER_ROW_AT_MOST >= dictionary->size &&
            block_reserve(map->by_code, map->budget, size * sizeof(uint32_t), map->size * sizeof(uint32_t),
                          &no_room));
        memset((uint32_t *)map->by_code->data + map->size, 0xFF, (size - map->size) * sizeof(uint32_t));
        map->size = size;
    }
    return map->size > 0;
}

uint32_t *code_map_number(CodeMap *map, const Vector *vector, Selection valid, Arena *scratch, Error *error) {
    if (vector->form != FORM_DICTIONARY || !cover(map, vector->dictionary, valid.count)) {
        return map->numberer(map->context, vector, valid, scratch, error);
    }
    uint32_t *by_code = map->by_code->data;
    const uint32_t *codes = vector->data;
    uint32_t *numbers = NEW_RAW_ARRAY(scratch, uint32_t, valid.extent);
    uint32_t greatest = 0;
    FOR_EACH_LIVE_ROW(valid, row, {
        numbers[row] = by_code[codes[row]];
        greatest = GREATER(greatest, numbers[row]);
    });
    if (greatest != NO_CODE) {
        return numbers;
    }
    uint16_t *rows = selection_allocate(scratch, valid.count);
    size_t count = 0;
    FOR_EACH_LIVE_ROW(valid, row, {
        rows[count] = (uint16_t)row;
        count += numbers[row] == NO_CODE;
    });
    Selection unknown = selection_of(valid, rows, count);
    const uint32_t *found = map->numberer(map->context, vector, unknown, scratch, error);
    TRY(found);
    FOR_EACH_LIVE_ROW(unknown, row, numbers[row] = by_code[codes[row]] = found[row]);
    return numbers;
}
