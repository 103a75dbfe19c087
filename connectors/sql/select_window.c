/* Window functions, and the limit for each partition that is written with one. */
#include <inttypes.h>

#include "connectors/sql/select.h"

/* What goes between the parentheses of OVER, up to the frame. */
static MUST_USE bool write_window(Writer *writer, ColumnList partition, SortKeyList order,
                                  const char **text) {
    const char *partition_keys;
    const char *sort_keys;
    TRY(writer_use_rule(writer, RULE_WINDOW) && writer_partition_keys(writer, partition, &partition_keys) &&
        writer_sort_keys(writer, order, &sort_keys));
    StringList parts = {0};
    if (partition_keys[0] != '\0') {
        ARRAY_PUSH(writer->arena, &parts, arena_format(writer->arena, "PARTITION BY %s", partition_keys));
    }
    if (sort_keys[0] != '\0') {
        ARRAY_PUSH(writer->arena, &parts, arena_format(writer->arena, "ORDER BY %s", sort_keys));
    }
    *text = writer_join_texts(writer, parts, " ");
    return true;
}

/* An offset that is negative or null is an error, which the engine words. */
static MUST_USE bool write_bound(Writer *writer, FrameBound bound, const char **text) {
    static const char *const words[] = {[BOUND_UNBOUNDED_PRECEDING] = "UNBOUNDED PRECEDING",
                                        [BOUND_PRECEDING] = "PRECEDING",
                                        [BOUND_CURRENT_ROW] = "CURRENT ROW",
                                        [BOUND_FOLLOWING] = "FOLLOWING",
                                        [BOUND_UNBOUNDED_FOLLOWING] = "UNBOUNDED FOLLOWING"};
    *text = words[bound.kind];
    const Expression *offset = bound.offset;
    if (offset == NULL) {
        return true;
    }
    if (offset->kind != EXPRESSION_CONSTANT || !type_is_integer(offset->type.id) || offset->value.is_null ||
        offset->value.integer < 0 || offset->value.integer > INT32_MAX) {
        return writer_refuse(writer, "only frames with small whole offsets are sent");
    }
    *text = arena_format(writer->arena, "%" PRId64 " %s", (int64_t)offset->value.integer, *text);
    return true;
}

static bool is_default_frame(WindowFrame frame) {
    return frame.mode == FRAME_RANGE && frame.start.kind == BOUND_UNBOUNDED_PRECEDING &&
           frame.end.kind == BOUND_CURRENT_ROW && frame.exclusion == EXCLUDE_NO_OTHERS;
}

/* Frames that can be empty are where sources differ, and a RANGE's offset needs a lone sort key. */
static bool is_common_frame(WindowFrame frame) {
    bool has_offset = frame.start.offset != NULL || frame.end.offset != NULL;
    return frame.exclusion == EXCLUDE_NO_OTHERS && frame.start.kind <= BOUND_CURRENT_ROW &&
           frame.end.kind >= BOUND_CURRENT_ROW &&
           (frame.mode == FRAME_ROWS || (frame.mode == FRAME_RANGE && !has_offset));
}

static bool reads_frame(WindowFunction function) {
    return function == WINDOW_AGGREGATE || function == WINDOW_FIRST_VALUE || function == WINDOW_LAST_VALUE ||
           function == WINDOW_NTH_VALUE;
}

static MUST_USE bool append_frame(Writer *writer, WindowFrame frame, const char **text) {
    static const char *const modes[] = {
        [FRAME_ROWS] = "ROWS", [FRAME_RANGE] = "RANGE", [FRAME_GROUPS] = "GROUPS"};
    static const char *const exclusions[] = {[EXCLUDE_NO_OTHERS] = "",
                                             [EXCLUDE_CURRENT_ROW] = " EXCLUDE CURRENT ROW",
                                             [EXCLUDE_GROUP] = " EXCLUDE GROUP",
                                             [EXCLUDE_TIES] = " EXCLUDE TIES"};
    if (!writer->dialect->has_postgres_clauses && !is_common_frame(frame)) {
        return writer_refuse(writer, "the source may not have this kind of frame");
    }
    const char *start;
    const char *end;
    TRY(writer_use_rule(writer, RULE_WINDOW_FRAME) && write_bound(writer, frame.start, &start) &&
        write_bound(writer, frame.end, &end));
    *text = arena_format(writer->arena, "%s%s%s BETWEEN %s AND %s%s", *text, (*text)[0] != '\0' ? " " : "",
                         modes[frame.mode], start, end, exclusions[frame.exclusion]);
    return true;
}

/* Whether the order of rows that tie can change its result. */
static bool tells_peers_apart(WindowCall call) {
    const Aggregate *function = call.call->aggregate.function;
    switch (function->window_function) {
    case WINDOW_AGGREGATE:
        return call.frame.mode == FRAME_ROWS || function->methods->depends_on_order;
    case WINDOW_RANK:
    case WINDOW_DENSE_RANK:
    case WINDOW_PERCENT_RANK:
    case WINDOW_CUME_DIST:
        return false;
    default:
        return true;
    }
}

static MUST_USE bool add_call(Writer *writer, const WindowPlan *window, WindowCall call, const char *over,
                              Select *select) {
    WindowFunction function = call.call->aggregate.function->window_function;
    bool has_frame = reads_frame(function) && !is_default_frame(call.frame);
    if (window->order.count == 0 && !writer->dialect->has_postgres_clauses &&
        (has_frame || function != WINDOW_AGGREGATE)) {
        return writer_refuse(writer, "the source needs an ORDER BY in this window");
    }
    if (tells_peers_apart(call) && select->order.count > 0) {
        return writer_refuse(writer, "the source may not give the window its rows in their order");
    }
    SqlValue value;
    TRY((!has_frame || append_frame(writer, call.frame, &over)) &&
        translate_window_call(writer_translator(writer, select->columns), call.call, over, &value));
    value.is_constant = false;
    select_define(writer, select, call.column, writer_derive_field(writer, call.call, value));
    return true;
}

/* A constant is left out of ORDER BY, which some calls and frames cannot do without. */
static bool has_constant_key(const Writer *writer, SortKeyList keys) {
    FOR_EACH (key, keys) {
        if (writer_field(writer, key.column)->value.is_constant) {
            return true;
        }
    }
    return false;
}

bool select_add_window(Writer *writer, const WindowPlan *window, Bitset needed, Select *select) {
    bool is_sorted = window->partition.count > 0 || window->order.count > 0;
    if (select->stage > STAGE_ROWS || has_constant_key(writer, window->order)) {
        TRY(select_nest(writer, select, needed));
    }
    const char *over;
    TRY(write_window(writer, window->partition, window->order, &over));
    FOR_EACH (call, window->calls) {
        TRY(add_call(writer, window, call, over, select));
    }
    select->stage = STAGE_WINDOWS;
    if (is_sorted) {
        select->order = (SortKeyList){0};
        select->has_window_order = true;
    }
    return true;
}

bool select_limit_partitions(Writer *writer, ColumnList partition, int64_t offset, int64_t count,
                             Bitset needed, Select *select) {
    Arena *arena = writer->arena;
    const char *over;
    TRY(select_reach(writer, select, STAGE_ROWS, needed) &&
        write_window(writer, partition, select->order, &over));
    const char *place = arena_format(arena, "row_number() OVER (%s)", over);
    TRY(select_nest_with(writer, select, needed, &place));
    if (offset > 0) {
        ARRAY_PUSH(arena, &select->where, arena_format(arena, "%s > %" PRId64, place, offset));
    }
    if (count != NO_ROW_LIMIT) {
        ARRAY_PUSH(arena, &select->where, arena_format(arena, "%s <= %" PRId64, place, offset + count));
    }
    return true;
}
