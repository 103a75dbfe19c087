/* The listing of a SQLite database. Its pragmas tell most of it; the rest is only in the statements that
 * made each table, view and index, which it keeps as they were written. */
#include <ctype.h>
#include <strings.h>

#include "connectors/odbc/sqlite.h"
#include "connectors/sql/survey.h"

#define IS_SHOWN "m.type IN ('table', 'view') AND m.name NOT GLOB 'sqlite_*'"
/* Unlike a view or a virtual table, it cannot depend on something that is missing. */
#define IS_STORED IS_SHOWN " AND m.rootpage > 0"

static const char relations_query[] =
    "SELECT '" ONLY_SCHEMA "', m.name, CASE m.type WHEN 'view' THEN 'v' ELSE 'r' END, NULL, m.sql, NULL,"
    " NULL FROM sqlite_master m WHERE " IS_SHOWN;

static const char unstored_query[] =
    "SELECT m.name FROM sqlite_master m WHERE " IS_SHOWN " AND NOT coalesce(m.rootpage > 0, 0)";

/* A lone INTEGER PRIMARY KEY is the row's number. It has no index, and is never null. */
#define IS_ROW_NUMBER "c.pk > 0 AND NOT EXISTS (SELECT 1 FROM pragma_index_list(m.name) WHERE origin = 'pk')"

#define COLUMNS_QUERY(condition)                                                                           \
    "SELECT '" ONLY_SCHEMA "', m.name, c.name, CASE WHEN c.\"notnull\" OR " IS_ROW_NUMBER " THEN 'y' END," \
    " NULL, NULL, c.dflt_value, NULL, c.type FROM sqlite_master m, pragma_table_xinfo(m.name) c"           \
    " WHERE c.hidden <> 1 AND " condition " ORDER BY m.name, c.cid"

/* The predicate is the whole CREATE INDEX at first. */
static const char indexes_query[] =
    "SELECT '" ONLY_SCHEMA "', t, id, name, col, traits, NULL, NULL, options, NULL, sql, NULL FROM ("
    " SELECT m.name t, i.name id, CASE i.origin WHEN 'c' THEN i.name END name, c.name col,"
    "  CASE WHEN i.origin <> 'c' THEN substr(i.origin, 1, 1) WHEN i.\"unique\" THEN 'U' END traits,"
    "  3 * c.\"desc\" options, c.seqno place,"
    "  CASE WHEN i.partial THEN (SELECT sql FROM sqlite_master WHERE name = i.name) END sql"
    " FROM sqlite_master m, pragma_index_list(m.name) i, pragma_index_xinfo(i.name) c"
    " WHERE c.key AND " IS_STORED " UNION ALL"
    " SELECT m.name, '', NULL, c.name, 'p', 0, 0, NULL FROM sqlite_master m, pragma_table_info(m.name) c"
    " WHERE " IS_ROW_NUMBER " AND " IS_STORED ") ORDER BY t, id, place";

/* A key may name its table in any case, and leave out the columns if they are the primary key's. */
static const char foreign_keys_query[] =
    "SELECT '" ONLY_SCHEMA "', m.name, k.id, NULL, k.\"from\", NULL, NULL, NULL, '" ONLY_SCHEMA "', r.name,"
    " coalesce(k.\"to\", (SELECT name FROM pragma_table_info(r.name) WHERE pk = k.seq + 1)),"
    " k.on_update, k.on_delete FROM sqlite_master m CROSS JOIN pragma_foreign_key_list(m.name) k"
    " CROSS JOIN (SELECT DISTINCT name, lower(name) folded FROM sqlite_master WHERE rootpage > 0) r"
    " WHERE r.folded = lower(k.\"table\") AND " IS_STORED " ORDER BY m.name, k.id DESC, k.seq";

static bool is_word_byte(char byte) {
    return isalnum((unsigned char)byte) || byte == '_' || byte == '$' || (unsigned char)byte >= 0x80;
}

static const char *skip_past(const char *at, const char *ending) {
    const char *found = strstr(at, ending);
    return found == NULL ? at + strlen(at) : found + strlen(ending);
}

/* Steps over a word, a comment, something in quotes, or else one byte. */
static const char *skip_token(const char *at) {
    static const char *const pairs[][2] = {{"'", "'"}, {"\"", "\""}, {"`", "`"},
                                           {"[", "]"}, {"--", "\n"}, {"/*", "*/"}};
    for (size_t index = 0; index < COUNT_OF(pairs); index++) {
        if (strncmp(at, pairs[index][0], strlen(pairs[index][0])) == 0) {
            return skip_past(at + strlen(pairs[index][0]), pairs[index][1]);
        }
    }
    const char *end = at + 1;
    while (is_word_byte(*at) && is_word_byte(*end)) {
        end++;
    }
    return end;
}

/* What follows the first `word` of the text, which must be a reserved one or a symbol; or NULL. */
static const char *find_after(const char *at, const char *word) {
    for (const char *end; *at != '\0'; at = end) {
        end = skip_token(at);
        if ((size_t)(end - at) == strlen(word) && strncasecmp(at, word, strlen(word)) == 0) {
            return end + strspn(end, " \t\r\n");
        }
    }
    return NULL;
}

/* The text from `at` to the end of the first brackets there. */
static const char *copy_bracketed(const char *at, Arena *arena) {
    const char *end = at;
    for (int depth = 0; *end != '\0' && !(*end == ')' && depth == 1); end = skip_token(end)) {
        depth += (*end == '(') - (*end == ')');
    }
    return arena_format(arena, "%.*s)", (int)(end - at), at);
}

static void gather_checks(const char *const *table, Arena *arena, TextRows *checks) {
    for (const char *at = table[RELATION_VIEW_TEXT]; (at = find_after(at, "CHECK")) != NULL;) {
        const char **check = NEW_ARRAY(arena, const char *, KEY_FIELD_COUNT);
        check[SUBJECT_SCHEMA] = table[SUBJECT_SCHEMA];
        check[SUBJECT_RELATION] = table[SUBJECT_RELATION];
        check[KEY_CHECK_TEXT] = copy_bracketed(at, arena);
        ARRAY_PUSH(arena, checks, check);
    }
}

static MUST_USE bool add_relations(Link *link, Survey *survey, TextRows *checks, Error *error) {
    TextRows rows;
    TRY(link_query_text(link, relations_query, RELATION_FIELD_COUNT, survey->scratch, &rows, error));
    FOR_EACH (row, rows) {
        bool is_view = row[RELATION_KIND][0] == RELATION_VIEW;
        if (!is_view) {
            gather_checks(row, survey->scratch, checks);
        }
        row[RELATION_VIEW_TEXT] = is_view ? find_after(row[RELATION_VIEW_TEXT], "AS") : NULL;
    }
    survey_add_relations(survey, rows);
    return true;
}

static MUST_USE bool add_columns(Link *link, Survey *survey, const char *sql, Error *error) {
    TextRows rows;
    TRY(link_query_text(link, sql, ATTRIBUTE_FIELD_COUNT + 1, survey->scratch, &rows, error));
    FOR_EACH (row, rows) {
        ListedColumn *column = survey_add_column(survey, row);
        if (column != NULL) {
            column->type = sqlite_map_type(row[ATTRIBUTE_FIELD_COUNT]);
        }
    }
    return true;
}

/* One by one, so that a view of a table that is gone does not hide all the rest. */
static MUST_USE bool add_unstored_columns(Link *link, Survey *survey, Error *error) {
    StringList names = {0};
    TRY(link_query_names(link, unstored_query, survey->scratch, &names, error));
    FOR_EACH (name, names) {
        const char *sql = arena_format(survey->scratch, COLUMNS_QUERY(IS_SHOWN " AND m.name = %s"),
                                       dialect_quote_string(&sqlite_dialect, name, survey->scratch));
        TRY(add_columns(link, survey, sql, error) || error_has_code(error, SQLSTATE_FDW_ERROR));
        link->fetch = NULL;
    }
    return true;
}

bool sqlite_stamp(Link *link, StampDepth depth, Arena *scratch, Stamp *stamp, Error *error) {
    return depth != STAMP_QUICK || link_query_stamp(link, "PRAGMA schema_version", scratch, stamp, error);
}

bool sqlite_survey(Link *link, Survey *survey, Error *error) {
    const char **schema = (const char *[SCHEMA_FIELD_COUNT]){ONLY_SCHEMA};
    survey_add_schemas(survey, (TextRows){.items = &schema, .count = 1});
    TextRows checks = {0};
    TRY(add_relations(link, survey, &checks, error));
    TRY(add_columns(link, survey, COLUMNS_QUERY(IS_STORED), error));
    TRY(add_unstored_columns(link, survey, error));
    survey_drop_columnless(survey);

    TextRows rows;
    TRY(link_query_text(link, indexes_query, INDEX_FIELD_COUNT, survey->scratch, &rows, error));
    FOR_EACH (row, rows) {
        if (row[INDEX_PREDICATE] != NULL) {
            row[INDEX_PREDICATE] = find_after(row[INDEX_PREDICATE], "WHERE");
        }
    }
    survey_add_indexes(survey, rows);
    TRY(link_query_text(link, foreign_keys_query, KEY_FIELD_COUNT, survey->scratch, &rows, error));
    survey_add_keys(survey, rows);
    survey_add_keys(survey, checks);
    return true;
}
