/* Prints a SELECT, and nests one in another. */
#include <inttypes.h>

#include "base/map.h"
#include "connectors/sql/select.h"

enum {
    NAME_MAXIMUM_BYTES = 30, /* Oracle's, the shortest */
    RUN_MAXIMUM_CONDITIONS = 50,
};

const char *writer_join_texts(const Writer *writer, StringList texts, const char *separator) {
    size_t length = 0;
    FOR_EACH (text, texts) {
        length += strlen(text) + strlen(separator);
    }
    char *joined = NEW_ARRAY(writer->arena, char, length + 1);
    char *end = joined;
    for (size_t index = 0; index < texts.count; index++) {
        end = stpcpy(stpcpy(end, index > 0 ? separator : ""), texts.items[index]);
    }
    return joined;
}

/* SQLite counts each AND of a run as a level of nesting, so a long run is cut into bracketed ones. */
const char *writer_join_conditions(const Writer *writer, StringList conditions) {
    if (conditions.count <= RUN_MAXIMUM_CONDITIONS) {
        return writer_join_texts(writer, conditions, " AND ");
    }
    StringList runs = {0};
    for (size_t at = 0; at < conditions.count; at += RUN_MAXIMUM_CONDITIONS) {
        StringList run = {.items = &conditions.items[at],
                          .count = LESSER(conditions.count - at, RUN_MAXIMUM_CONDITIONS)};
        ARRAY_PUSH(writer->arena, &runs,
                   arena_format(writer->arena, "(%s)", writer_join_conditions(writer, run)));
    }
    return writer_join_conditions(writer, runs);
}

const char *writer_next_alias(Writer *writer) {
    return arena_format(writer->arena, "t%zu", ++writer->alias_count);
}

/* Whether every source takes it for a name of its own, whatever it does about case and accents. */
static bool is_plain_name(const char *name) {
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz_0123456789");
    bool is_numbered = name[0] == 'c' && name[1 + strspn(name + 1, "0123456789")] == '\0';
    return name[0] >= 'a' && name[length] == '\0' && length <= NAME_MAXIMUM_BYTES && !is_numbered;
}

const char **writer_name_columns(const Writer *writer, const Field *fields, size_t count) {
    const char **names = NEW_ARRAY(writer->arena, const char *, count);
    Map taken = {0};
    for (size_t index = 0; index < count; index++) {
        const char *name = fields[index].value.name;
        bool keeps_name =
            name != NULL && is_plain_name(name) && map_put(&taken, name, strlen(name), names) == NULL;
        names[index] = keeps_name ? dialect_quote_name(writer->dialect, name, writer->arena)
                                  : arena_format(writer->arena, "c%zu", index + 1);
    }
    map_free(&taken);
    return names;
}

Field writer_outer_field(const Writer *writer, Field inner, const char *alias, const char *name) {
    Field outer = {.value = inner.value, .is_never_null = inner.is_never_null};
    outer.value.text = arena_format(writer->arena, "%s.%s", alias, name);
    outer.value.is_constant = false;
    outer.value.depth = 0;
    return outer;
}

static void add_clause(const Writer *writer, StringList *parts, const char *keyword, const char *text) {
    if (text[0] != '\0') {
        ARRAY_PUSH(writer->arena, parts, keyword);
        ARRAY_PUSH(writer->arena, parts, text);
    }
}

static void add_limit(const Writer *writer, const Select *select, StringList *parts) {
    Arena *arena = writer->arena;
    const Dialect *dialect = writer->dialect;
    bool has_count = select->limit != NO_ROW_LIMIT;
    switch (dialect->limit_syntax) {
    case LIMIT_SYNTAX_LIMIT:
        if (has_count || !dialect->has_postgres_clauses) {
            ARRAY_PUSH(arena, parts,
                       arena_format(arena, "LIMIT %" PRId64, has_count ? select->limit : INT64_MAX));
        }
        if (select->offset > 0) {
            ARRAY_PUSH(arena, parts, arena_format(arena, "OFFSET %" PRId64, select->offset));
        }
        break;
    case LIMIT_SYNTAX_FETCH:
        if (select->offset > 0) {
            ARRAY_PUSH(arena, parts, arena_format(arena, "OFFSET %" PRId64 " ROWS", select->offset));
        }
        if (has_count) {
            ARRAY_PUSH(arena, parts, arena_format(arena, "FETCH FIRST %" PRId64 " ROWS ONLY", select->limit));
        }
        break;
    case LIMIT_SYNTAX_TOP: /* it stands before the select list */
        break;
    }
}

static MUST_USE bool write_select(Writer *writer, const Select *select, StringList items, bool shows_order,
                                  const char **sql) {
    Arena *arena = writer->arena;
    StringList parts = {0};
    bool has_top = select->stage == STAGE_LIMIT && writer->dialect->limit_syntax == LIMIT_SYNTAX_TOP;
    const char *opening = has_top ? arena_format(arena, "SELECT TOP %" PRId64, select->limit) : "SELECT";
    add_clause(writer, &parts, opening, writer_join_texts(writer, items, ", "));
    if (select->from != NULL) {
        ARRAY_PUSH(arena, &parts, "FROM");
        ARRAY_PUSH(arena, &parts, select->from);
    }
    add_clause(writer, &parts, "WHERE", writer_join_conditions(writer, select->where));
    add_clause(writer, &parts, "GROUP BY", writer_join_texts(writer, select->group_by, ", "));
    add_clause(writer, &parts, "HAVING", writer_join_conditions(writer, select->having));
    const char *order = "";
    TRY(!shows_order || writer_sort_keys(writer, select->order, &order));
    add_clause(writer, &parts, "ORDER BY", order);
    if (select->stage == STAGE_LIMIT) {
        add_limit(writer, select, &parts);
    }
    *sql = writer_join_texts(writer, parts, " ");
    return true;
}

/* Without GROUP BY, it is only an aggregate in the list that makes one row of many. */
static const char *write_no_columns(const Select *select) {
    return select->is_one_group ? "count(*)" : "1";
}

static const char *write_named(const Writer *writer, const Field *field, const char *name) {
    const char *text = field->value.text;
    const char *dot = strchr(text, '.');
    bool has_name = !field->is_computed && dot != NULL && strcmp(dot + 1, name) == 0;
    return has_name ? text : arena_format(writer->arena, "%s AS %s", text, name);
}

bool select_write_inner(Writer *writer, const Select *select, const Field *fields, const char *const *names,
                        size_t count, const char **sql) {
    bool is_limited = select->stage == STAGE_LIMIT;
    if (is_limited && writer->dialect->limit_syntax == LIMIT_SYNTAX_TOP) {
        return writer_refuse(writer, "the source limits only the rows of a whole query");
    }
    StringList items = {0};
    for (size_t index = 0; index < count; index++) {
        ARRAY_PUSH(writer->arena, &items, write_named(writer, &fields[index], names[index]));
    }
    if (count == 0) {
        ARRAY_PUSH(writer->arena, &items, arena_format(writer->arena, "%s AS c1", write_no_columns(select)));
    }
    return write_select(writer, select, items, is_limited, sql);
}

bool select_write_outermost(Writer *writer, const Select *select, StringList items, const char **sql) {
    if (items.count == 0) {
        ARRAY_PUSH(writer->arena, &items, write_no_columns(select));
    }
    return write_select(writer, select, items, true, sql);
}

bool select_nest_with(Writer *writer, Select *select, Bitset needed, const char **extra) {
    TRY(writer_use_rule(writer, RULE_DERIVED_TABLE));
    Arena *arena = writer->arena;
    Bitset kept = bitset_intersection(arena, select->columns, needed);
    FOR_EACH (key, select->order) {
        bitset_add(arena, &kept, key.column);
    }
    ColumnList columns = column_list(arena, kept);
    size_t count = columns.count + (extra != NULL);
    Field *fields = NEW_ARRAY(arena, Field, count);
    for (size_t index = 0; index < columns.count; index++) {
        fields[index] = *writer_field(writer, columns.items[index]);
    }
    if (extra != NULL) {
        fields[columns.count] = (Field){.value = {.text = *extra}, .is_computed = true};
    }
    const char **names = writer_name_columns(writer, fields, count);
    const char *sql = NULL;
    TRY(select_write_inner(writer, select, fields, names, count, &sql));

    const char *alias = writer_next_alias(writer);
    Select outer = {.from = arena_format(arena, "(%s) %s", sql, alias),
                    .order = select->order,
                    .has_window_order = select->has_window_order,
                    .depth = select->depth + 1};
    for (size_t index = 0; index < columns.count; index++) {
        Field field = writer_outer_field(writer, fields[index], alias, names[index]);
        field.value.can_fail &= select->stage != STAGE_LIMIT;
        select_define(writer, &outer, columns.items[index], field);
    }
    if (extra != NULL) {
        *extra = arena_format(arena, "%s.%s", alias, names[columns.count]);
    }
    *select = outer;
    return true;
}

bool select_nest(Writer *writer, Select *select, Bitset needed) {
    return select_nest_with(writer, select, needed, NULL);
}

bool select_reach(Writer *writer, Select *select, Stage stage, Bitset needed) {
    return select->stage <= stage || select_nest(writer, select, needed);
}
