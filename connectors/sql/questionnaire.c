#include "connectors/sql/questionnaire.h"

#include <stdlib.h>

enum {
    ANSWER_SECTION,
    ANSWER_RANK,
    ANSWER_FIELDS,
};

static const char *write_union(const Section *sections, size_t count, size_t width, Arena *arena) {
    Buffer *sql = buffer_create(arena);
    for (size_t index = 0; index < count; index++) {
        const Section *section = &sections[index];
        buffer_append_format(sql, "%sSELECT '%zu', %s, %s", index == 0 ? "" : " UNION ALL ", index,
                             section->rank, section->fields);
        for (size_t field = section->field_count; field < width; field++) {
            buffer_append_string(sql, ", NULL");
        }
        buffer_append_format(sql, " FROM %s", section->source);
    }
    return buffer_string(sql);
}

static int compare_ranks(const void *left, const void *right) {
    return strcmp((*(const char *const *const *)left)[ANSWER_RANK],
                  (*(const char *const *const *)right)[ANSWER_RANK]);
}

bool questionnaire_ask(Link *link, Section *sections, size_t count, Arena *scratch, Error *error) {
    size_t width = 0;
    for (size_t index = 0; index < count; index++) {
        width = GREATER(width, sections[index].field_count);
    }
    TextRows rows;
    TRY(link_query_text(link, write_union(sections, count, width, scratch), ANSWER_FIELDS + width, scratch,
                        &rows, error));
    FOR_EACH (row, rows) {
        if (row[ANSWER_SECTION] == NULL || row[ANSWER_RANK] == NULL ||
            strtoul(row[ANSWER_SECTION], NULL, 10) >= count) {
            FAIL(error, SQLSTATE_PROTOCOL_VIOLATION, "the source gave a malformed description of a table");
        }
    }
    if (rows.count > 0) {
        qsort(rows.items, rows.count, sizeof *rows.items, compare_ranks);
    }
    FOR_EACH (row, rows) {
        ARRAY_PUSH(scratch, &sections[strtoul(row[ANSWER_SECTION], NULL, 10)].rows, row + ANSWER_FIELDS);
    }
    return true;
}
