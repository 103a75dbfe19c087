#include "planner/parse/rewrite.h"

#include "base/buffer.h"

static size_t offset_after(const Edit *edit) {
    return edit->offset + edit->length;
}

static size_t location_after(const Edit *edit) {
    return edit->location + edit->text_length;
}

Rewrite rewrite_create(const Tokens *tokens, const char *prefix, Arena *arena) {
    Rewrite rewrite = {.tokens = tokens, .arena = arena};
    Edit first = {.offset = tokens_get(tokens, 0).offset, .text = prefix, .text_length = strlen(prefix)};
    ARRAY_PUSH(arena, &rewrite.edits, first);
    return rewrite;
}

void rewrite_replace(Rewrite *rewrite, size_t first, size_t count, const char *text, Marker marker) {
    Edit edit = {.offset = tokens_get(rewrite->tokens, first).offset, .marker = marker};
    if (count > 0) {
        Token last = tokens_get(rewrite->tokens, first + count - 1);
        edit.length = last.offset + last.length - edit.offset;
    }
    /* These keep the text apart from its neighbours, of which the one before may be a line comment. */
    edit.text = arena_format(rewrite->arena, "\n%s ", text);
    edit.text_length = strlen(edit.text);
    const Edit *previous = &rewrite->edits.items[rewrite->edits.count - 1];
    assert(edit.offset >= offset_after(previous));
    edit.location = location_after(previous) + edit.offset - offset_after(previous);
    ARRAY_PUSH(rewrite->arena, &rewrite->edits, edit);
}

const char *rewrite_text(const Rewrite *rewrite) {
    const Tokens *tokens = rewrite->tokens;
    Buffer *text = buffer_create(rewrite->arena);
    size_t copied = rewrite->edits.items[0].offset;
    FOR_EACH (edit, rewrite->edits) {
        buffer_append(text, tokens->text + copied, edit.offset - copied);
        buffer_append(text, edit.text, edit.text_length);
        copied = offset_after(&edit);
    }
    /* The semicolon goes along, since PostgreSQL's message for a statement cut short quotes it. */
    buffer_append(text, tokens->text + copied, tokens->end.offset + tokens->end.length - copied);
    return buffer_string(text);
}

/* The last edit that starts at or before the location. */
static const Edit *nearest_edit(const Rewrite *rewrite, size_t location) {
    size_t low = 0;
    size_t high = rewrite->edits.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (rewrite->edits.items[middle].location <= location) {
            low = middle;
        } else {
            high = middle;
        }
    }
    return &rewrite->edits.items[low];
}

const Edit *rewrite_find_edit(const Rewrite *rewrite, size_t location) {
    const Edit *edit = nearest_edit(rewrite, location);
    return location < location_after(edit) ? edit : NULL;
}

size_t rewrite_offset(const Rewrite *rewrite, size_t location) {
    const Edit *edit = nearest_edit(rewrite, location);
    return location < location_after(edit) ? edit->offset
                                           : offset_after(edit) + location - location_after(edit);
}

size_t rewrite_location(const Rewrite *rewrite, size_t offset) {
    const Edit *edit = &rewrite->edits.items[rewrite->edits.count - 1];
    while (edit > rewrite->edits.items && offset_after(edit) > offset) {
        edit--;
    }
    return location_after(edit) + offset - offset_after(edit);
}
