#include "engine/operators/sort_keys.h"

#include "engine/vector/compare.h"

enum {
    WORD_BITS = 64,
    OVERRUN_BYTES = 16, /* a write may clear this much past its end, where the next record's header lies */
};

struct KeyCoding {
    SortKey order;
    bool has_null_bit;
    bool is_own_key; /* the stored integers will do, without the type's key function */
    bool is_string;
    bool is_text; /* a string without zero bytes */
    UInt128 base; /* integers: what is subtracted, and how many bits then remain */
    unsigned bits;
};

static KeyCoding code_key(const RowField *field, const FieldSummary *summary, SortKey order) {
    KeyCoding key = {.order = order,
                     .has_null_bit = summary->has_nulls,
                     .is_own_key = layout_is_integer(field->layout) && !summary->has_escapes,
                     .is_text = field->type.id == TYPE_TEXT || field->type.id == TYPE_VARCHAR};
    Layout layout = key.is_own_key ? field->layout : type_key_layout(field->type.id);
    key.is_string = layout == LAYOUT_STRING;
    if (!key.is_string) {
        Bounds bounds = key.is_own_key ? summary->bounds : layout_bounds(layout);
        key.base = (UInt128)bounds.minimum;
        UInt128 span = (UInt128)bounds.maximum - key.base;
        uint64_t high = (uint64_t)(span >> WORD_BITS);
        key.bits = high != 0 ? WORD_BITS + bit_width(high) : bit_width((uint64_t)span);
    }
    return key;
}

SortCoding sort_coding_create(Arena *arena, const RowStore *store, SortKeyList keys, size_t leading_count) {
    KeyCoding *coded = NEW_RAW_ARRAY(arena, KeyCoding, keys.count);
    SortCoding coding = {.keys = coded, .key_count = keys.count, .leading_count = leading_count};
    for (size_t index = 0; index < keys.count; index++) {
        coded[index] = code_key(&store->layout->fields[index], &store->summaries[index], keys.items[index]);
        size_t bits = coded[index].has_null_bit + coded[index].bits;
        coding.has_strings |= coded[index].is_string;
        coding.integer_bits += bits;
        coding.trailing_bits += index >= leading_count ? bits : 0;
    }
    coding.has_records = coding.has_strings || coding.integer_bits > WORD_BITS;
    return coding;
}

/* The keys of a batch are first cut into parts: words, into which integers and null bits are packed, and
 * strings. */

typedef struct Part {
    uint64_t *words;
    unsigned bits;
    const KeyCoding *key; /* or else these */
    Vector strings;
    Selection valid;
} Part;

typedef struct Cutter {
    Arena *scratch;
    Selection all;
    ARRAY(Part) parts;
    size_t closed_count; /* so many take no more bits */
} Cutter;

/* Words with room for the bits at their low end. */
static uint64_t *make_room(Cutter *cutter, unsigned bits) {
    if (cutter->parts.count == cutter->closed_count ||
        cutter->parts.items[cutter->parts.count - 1].bits + bits > WORD_BITS) {
        Part part = {.words = NEW_ARRAY(cutter->scratch, uint64_t, cutter->all.count), .bits = bits};
        ARRAY_PUSH(cutter->scratch, &cutter->parts, part);
        return part.words;
    }
    Part *part = &cutter->parts.items[cutter->parts.count - 1];
    uint64_t *words = part->words;
    FOR_EACH_LIVE_ROW(cutter->all, row, words[row] <<= bits);
    part->bits += bits;
    return words;
}

/* Adds those bits of each integer that lie from `shift` up. */
static void cut_integers(Cutter *cutter, const KeyCoding *key, const Vector *values, Selection valid,
                         unsigned shift) {
    unsigned bits = LESSER(key->bits - shift, WORD_BITS);
    uint64_t *words = make_room(cutter, bits);
    const uint64_t flip = key->order.is_descending ? UINT64_MAX >> (WORD_BITS - bits) : 0;
    const UInt128 base = key->base;
    if (values->layout == LAYOUT_INT128 || key->bits > WORD_BITS) {
        FOR_EACH_LIVE_ROW(valid, row,
                          words[row] |=
                          (uint64_t)(((UInt128)vector_integer(values, row) - base) >> shift) ^ flip);
        return;
    }
    const uint64_t *numbers = vector_resize(values, LAYOUT_INT64, valid, cutter->scratch).data;
    FOR_EACH_LIVE_ROW(valid, row, words[row] |= (numbers[row] - (uint64_t)base) ^ flip);
}

static void cut_key(Cutter *cutter, const KeyCoding *key, const Vector *vector) {
    Selection valid = vector_valid_rows(vector, cutter->all, cutter->scratch);
    if (key->has_null_bit) {
        uint64_t *words = make_room(cutter, 1);
        Selection later =
            key->order.nulls_first ? valid : selection_without(cutter->all, valid, cutter->scratch);
        FOR_EACH_LIVE_ROW(later, row, words[row] |= 1);
    }
    Vector values = key->is_own_key ? *vector : vector_keys(vector, cutter->all, cutter->scratch);
    if (key->is_string) {
        ARRAY_PUSH(cutter->scratch, &cutter->parts, (Part){.key = key, .strings = values, .valid = valid});
        cutter->closed_count = cutter->parts.count;
    }
    if (key->bits > WORD_BITS) {
        cut_integers(cutter, key, &values, valid, WORD_BITS);
    }
    if (key->bits > 0) {
        cut_integers(cutter, key, &values, valid, 0);
    }
}

/* Records. Text ends with a zero byte. In other strings a zero is written as 0, 1 and the end as 0, 0, which
 * sorts before both that and any other byte. */

static size_t escaped_length(const StringView *string) {
    const char *bytes = string_data(string);
    size_t length = string->length + 2;
    for (size_t at = 0; at < string->length; at++) {
        length += bytes[at] == 0;
    }
    return length;
}

static uint8_t *write_escaped(uint8_t *place, const StringView *string) {
    const char *bytes = string_data(string);
    for (size_t at = 0, length = string->length; at < length; at++) {
        place[0] = (uint8_t)bytes[at];
        place[1] = 1;
        place += 1 + (bytes[at] == 0);
    }
    return mempcpy(place, "\0\0", 2);
}

static inline uint8_t *write_text(uint8_t *place, const StringView *string) {
    if (string->length <= STRING_INLINE_BYTES) {
        memcpy(place, string->inline_bytes, STRING_INLINE_BYTES);
    } else {
        memcpy(place, string->pointer, string->length);
    }
    place[string->length] = 0;
    return place + string->length + 1;
}

static size_t word_bytes(const Part *part) {
    return (part->bits + 7) / 8;
}

static void add_lengths(const Part *part, Selection all, size_t *lengths) {
    const StringView *strings = part->strings.data;
    if (part->words != NULL) {
        const size_t bytes = word_bytes(part);
        FOR_EACH_LIVE_ROW(all, row, lengths[row] += bytes);
    } else if (part->key->is_text) {
        FOR_EACH_LIVE_ROW(part->valid, row, lengths[row] += strings[row].length + 1);
    } else {
        FOR_EACH_LIVE_ROW(part->valid, row, lengths[row] += escaped_length(&strings[row]));
    }
}

static void write_part(const Part *part, Selection all, uint8_t **places) {
    if (part->words != NULL) {
        const uint64_t *words = part->words;
        const unsigned shift = WORD_BITS - part->bits;
        const size_t bytes = word_bytes(part);
        FOR_EACH_LIVE_ROW(all, row, store_big64(places[row], words[row] << shift), places[row] += bytes);
        return;
    }
    const StringView *strings = part->strings.data;
    const bool is_text = part->key->is_text;
    const bool is_descending = part->key->order.is_descending;
    FOR_EACH_LIVE_ROW(part->valid, row, {
        uint8_t *start = places[row];
        uint8_t *end = is_text ? write_text(start, &strings[row]) : write_escaped(start, &strings[row]);
        for (uint8_t *at = start; is_descending && at < end; at++) {
            *at = ~*at;
        }
        places[row] = end;
    });
}

static MUST_USE bool place_records(const size_t *lengths, size_t count, Heap *heap, SortEntry *entries,
                                   uint8_t **places, Error *error) {
    size_t total = OVERRUN_BYTES;
    for (size_t row = 0; row < count; row++) {
        if (UNLIKELY(lengths[row] > INT32_MAX)) {
            FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "the sort keys of one row cannot exceed 2 GB");
        }
        total += sizeof(SortRecord) + round_up(lengths[row], 8);
    }
    char *next = heap_take(heap, total, error);
    TRY(next);
    for (size_t row = 0; row < count; row++) {
        entries[row].record = (SortRecord *)next;
        places[row] = ((SortRecord *)next)->bytes;
        next += sizeof(SortRecord) + round_up(lengths[row], 8);
    }
    return true;
}

static MUST_USE bool write_records(const Cutter *cutter, size_t leading_parts, char *const *rows, Heap *heap,
                                   SortEntry *entries, Error *error) {
    size_t count = cutter->all.count;
    size_t *lengths = NEW_ARRAY(cutter->scratch, size_t, count);
    const size_t *leading_lengths = NULL;
    FOR_EACH (part, cutter->parts) {
        add_lengths(&part, cutter->all, lengths);
        if (part_at + 1 == leading_parts) {
            leading_lengths = arena_copy(cutter->scratch, lengths, count * sizeof *lengths);
        }
    }
    uint8_t **places = NEW_RAW_ARRAY(cutter->scratch, uint8_t *, count);
    TRY(place_records(lengths, count, heap, entries, places, error));
    FOR_EACH (part, cutter->parts) {
        write_part(&part, cutter->all, places);
    }
    for (size_t row = 0; row < count; row++) {
        SortRecord *record = (SortRecord *)entries[row].record;
        memset(places[row], 0, 8);
        *record =
            (SortRecord){.row = rows == NULL ? NULL : rows[row],
                         .length = (uint32_t)lengths[row],
                         .leading_length = leading_lengths == NULL ? 0 : (uint32_t)leading_lengths[row]};
        entries[row].word = sort_record_word(record, 0);
    }
    return true;
}

static MUST_USE bool encode(const SortCoding *coding, const Vector *keys, char *const *rows, size_t count,
                            Heap *heap, Arena *scratch, SortEntry *entries, Error *error) {
    Cutter cutter = {.scratch = scratch, .all = selection_all(count)};
    size_t leading_parts = 0;
    for (size_t index = 0; index < coding->key_count; index++) {
        cut_key(&cutter, &coding->keys[index], &keys[index]);
        if (coding->has_records && index + 1 == coding->leading_count) {
            leading_parts = cutter.closed_count = cutter.parts.count;
        }
    }
    if (coding->has_records) {
        return write_records(&cutter, leading_parts, rows, heap, entries, error);
    }
    const uint64_t *words = cutter.parts.count > 0 ? cutter.parts.items[0].words : make_room(&cutter, 0);
    for (size_t row = 0; row < count; row++) {
        entries[row] = (SortEntry){.word = words[row], .row = rows == NULL ? NULL : rows[row]};
    }
    return true;
}

bool sort_keys_encode(const SortCoding *coding, RowRefs refs, Heap *heap, Arena *scratch, SortEntry *entries,
                      Error *error) {
    const Vector *keys = rows_read_fields(refs, coding->key_count, scratch);
    return encode(coding, keys, refs.rows, refs.live.count, heap, scratch, entries, error);
}

bool sort_keys_encode_vectors(const SortCoding *coding, const Vector *keys, size_t count, Heap *heap,
                              Arena *scratch, SortEntry *entries, Error *error) {
    return encode(coding, keys, NULL, count, heap, scratch, entries, error);
}

SortMark sort_entry_mark(const SortCoding *coding, SortEntry before, SortEntry entry) {
    if (!coding->has_records) {
        uint64_t differences = before.word ^ entry.word;
        return (SortMark)((differences != 0) + (bit_width(differences) > coding->trailing_bits));
    }
    size_t depth = sort_records_agree(entry.record, before.record, 0);
    if (depth >= entry.record->length) {
        return MARK_EQUAL;
    }
    uint64_t differences = sort_record_word(entry.record, depth) ^ sort_record_word(before.record, depth);
    depth += (size_t)__builtin_clzll(differences) / 8;
    return depth < entry.record->leading_length ? MARK_LEADING_KEY : MARK_TRAILING_KEY;
}
