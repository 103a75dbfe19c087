/* aggregates.c: the state is the text of the items, each after its separator, so that two states can simply
 * be joined. Finishing drops the first separator and adds the brackets. */
#include "engine/functions/json/aggregates.h"

#include "engine/functions/aggregates/pile.h"
#include "engine/functions/json/document.h"
#include "engine/functions/json/encode.h"
#include "engine/vector/text_room.h"

static const char item_separator[] = ", ";
/* An array or a record starts a line of its own. */
static const char line_start[] = "\n ";

static MUST_USE bool add_elements(const AggregateCall *call, const Vector *arguments, const Groups *groups,
                                  Selection live, Error *error) {
    Buffer *text = buffer_create(call->scratch);
    TypeId type = arguments[0].type.id;
    for (size_t at = 0; at < live.count; at++) {
        size_t row = selection_row(live, at);
        Value value = vector_get(&arguments[0], row, call->scratch);
        text->length = 0;
        buffer_append_string(text, item_separator);
        if (json_type_has_items(type) && !value.is_null) {
            buffer_append_string(text, line_start);
        }
        TRY(value_check_json_room(type, &value, call->scratch, error));
        json_encode(type, &value, call->environment, text);
        TRY(pile_append(group_state(call, groups, row), text->data, text->length, call->heap, error));
    }
    return true;
}

static MUST_USE bool add_members(const AggregateCall *call, const Vector *arguments, const Groups *groups,
                                 Selection live, Error *error) {
    Buffer *text = buffer_create(call->scratch);
    for (size_t at = 0; at < live.count; at++) {
        size_t row = selection_row(live, at);
        Value key = vector_get(&arguments[0], row, call->scratch);
        Value value = vector_get(&arguments[1], row, call->scratch);
        if (key.is_null) {
            FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "field name must not be null");
        }
        text->length = 0;
        buffer_append_string(text, item_separator);
        TRY(json_encode_key(arguments[0].type.id, &key, call->environment, text, error));
        buffer_append_string(text, " : ");
        TRY(value_check_json_room(arguments[1].type.id, &value, call->scratch, error));
        json_encode(arguments[1].type.id, &value, call->environment, text);
        TRY(pile_append(group_state(call, groups, row), text->data, text->length, call->heap, error));
    }
    return true;
}

static MUST_USE bool enclose(const AggregateCall *call, const Pile *pile, const char *opening,
                             const char *closing, StringView *text, Error *error) {
    size_t skipped = strlen(item_separator);
    if (json_type_has_items(call->argument_type.id) && pile->bytes[skipped] == line_start[0]) {
        skipped += strlen(line_start);
    }
    size_t length = strlen(opening) + pile->length - skipped + strlen(closing);
    TRY(finish_check_length(length, error));
    char *bytes = finish_allocate(call, length + 1, error);
    TRY(bytes);
    stpcpy(mempcpy(stpcpy(bytes, opening), pile->bytes + skipped, pile->length - skipped), closing);
    *text = string_view(bytes, length);
    return true;
}

static MUST_USE bool make_binary(const AggregateCall *call, JsonTools *tools, StringView *value,
                                 Error *error) {
    Jsonb parsed;
    TRY(jsonb_parse(&tools->builder, tools->parser, string_data(value), value->length, call->scratch, &parsed,
                    error));
    char *bytes = finish_allocate(call, parsed.length, error);
    TRY(bytes);
    *value = string_view(memcpy(bytes, parsed.bytes, parsed.length), parsed.length);
    return true;
}

static MUST_USE bool finish_items(const AggregateCall *call, char *const *rows, size_t count,
                                  const char *opening, const char *closing, Vector *result, Error *error) {
    JsonTools *tools = call->result_type.id == TYPE_JSONB ? json_tools_create(call->scratch) : NULL;
    *result = vector_allocate(call->result_type, LAYOUT_STRING, count, call->scratch);
    StringView *values = result->data;
    for (size_t at = 0; at < count; at++) {
        const Pile *pile = stored_state(call, rows[at]);
        if (pile->length == 0) {
            vector_set_null(result, at, call->scratch);
            continue;
        }
        TRY(enclose(call, pile, opening, closing, &values[at], error));
        TRY(tools == NULL || make_binary(call, tools, &values[at], error));
    }
    return true;
}

static MUST_USE bool finish_arrays(const AggregateCall *call, char *const *rows, size_t count, Vector *result,
                                   Error *error) {
    return finish_items(call, rows, count, "[", "]", result, error);
}

static MUST_USE bool finish_objects(const AggregateCall *call, char *const *rows, size_t count,
                                    Vector *result, Error *error) {
    return finish_items(call, rows, count, "{ ", " }", result, error);
}

const AggregateMethods json_array_methods = {.state_bytes = sizeof(Pile),
                                             .depends_on_order = true,
                                             .update = add_elements,
                                             .combine = piles_combine,
                                             .finish = finish_arrays};

const AggregateMethods json_object_methods = {.state_bytes = sizeof(Pile),
                                              .depends_on_order = true,
                                              .update = add_members,
                                              .combine = piles_combine,
                                              .finish = finish_objects};
