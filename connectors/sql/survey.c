#include "connectors/sql/survey.h"

#include <stdlib.h>
#include <strings.h>

#include "base/utf8.h"

typedef const char *const *TextRow;

Survey survey_start(Listing *listing, Arena *arena, Arena *scratch) {
    return (Survey){.listing = listing,
                    .arena = arena,
                    .scratch = scratch,
                    .schemas = map_create(scratch),
                    .relations = map_create(scratch),
                    .index_names = map_create(scratch)};
}

/* Sources give an empty text where they have none. */
static const char *keep_text(const Survey *survey, const char *text) {
    return text == NULL || *text == '\0' ? NULL : arena_copy_string(survey->arena, text);
}

static Buffer make_key(const char *schema, const char *name) {
    Buffer key = {0};
    buffer_append(&key, schema, strlen(schema) + 1);
    buffer_append_string(&key, name);
    return key;
}

static void *find_in_schema(const Map *map, const char *schema, const char *name) {
    TRY(schema != NULL && name != NULL);
    Buffer key = make_key(schema, name);
    void *found = map_get(map, key.data, key.length);
    buffer_free(&key);
    return found;
}

static void put_in_schema(Map *map, const char *schema, const char *name, void *value) {
    Buffer key = make_key(schema, name);
    map_put(map, key.data, key.length, value);
    buffer_free(&key);
}

static ListedRelation *find_subject(const Survey *survey, TextRow row) {
    return find_in_schema(survey->relations, row[SUBJECT_SCHEMA], row[SUBJECT_RELATION]);
}

void survey_add_schemas(Survey *survey, TextRows rows) {
    FOR_EACH (row, rows) {
        if (row[SCHEMA_NAME] == NULL || find_in_schema(survey->schemas, row[SCHEMA_NAME], "") != NULL) {
            continue;
        }
        ListedSchema *schema = NEW(survey->arena, ListedSchema);
        schema->name = arena_copy_string(survey->arena, row[SCHEMA_NAME]);
        schema->comment = keep_text(survey, row[SCHEMA_COMMENT]);
        put_in_schema(survey->schemas, schema->name, "", schema);
        ARRAY_PUSH(survey->arena, &survey->listing->schemas, schema);
    }
}

void survey_add_relations(Survey *survey, TextRows rows) {
    FOR_EACH (row, rows) {
        ListedSchema *schema = find_in_schema(survey->schemas, row[SUBJECT_SCHEMA], "");
        if (schema == NULL || row[SUBJECT_RELATION] == NULL || find_subject(survey, row) != NULL) {
            continue;
        }
        ListedRelation *relation = NEW(survey->arena, ListedRelation);
        *relation = (ListedRelation){
            .name = arena_copy_string(survey->arena, row[SUBJECT_RELATION]),
            .kind = (RelationKind)row[RELATION_KIND][0],
            .schema = schema,
            .row_estimate = row[RELATION_ROWS] == NULL ? -1 : strtod(row[RELATION_ROWS], NULL),
            .view_text = keep_text(survey, row[RELATION_VIEW_TEXT]),
            .pretty_view_text = keep_text(survey, row[RELATION_PRETTY_VIEW_TEXT]),
            .comment = keep_text(survey, row[RELATION_COMMENT]),
        };
        put_in_schema(survey->relations, schema->name, relation->name, relation);
        ARRAY_PUSH(survey->arena, &schema->relations, relation);
    }
}

ListedColumn *survey_add_column(Survey *survey, TextRow row) {
    ListedRelation *relation = find_subject(survey, row);
    TRY(relation != NULL && row[ATTRIBUTE_NAME] != NULL);
    ListedColumn column = {
        .name = arena_copy_string(survey->arena, row[ATTRIBUTE_NAME]),
        .is_not_null = row[ATTRIBUTE_IS_NOT_NULL] != NULL,
        .is_generated = row[ATTRIBUTE_IS_GENERATED] != NULL,
        .default_text = keep_text(survey, row[ATTRIBUTE_DEFAULT]),
        .comment = keep_text(survey, row[ATTRIBUTE_COMMENT]),
    };
    if (row[ATTRIBUTE_IDENTITY] != NULL) {
        column.identity = row[ATTRIBUTE_IDENTITY][0];
    }
    ARRAY_PUSH(survey->arena, &relation->columns, column);
    return &relation->columns.items[relation->columns.count - 1];
}

void survey_drop_columnless(Survey *survey) {
    FOR_EACH (schema, survey->listing->schemas) {
        size_t kept = 0;
        FOR_EACH (relation, schema->relations) {
            if (relation->columns.count > 0) {
                schema->relations.items[kept++] = relation;
            } else {
                put_in_schema(survey->relations, schema->name, relation->name, NULL);
            }
        }
        schema->relations.count = kept;
    }
}

/* 0 if there is no such column. A key may spell one in another case, where the source allows that. */
static int16_t find_column(const ListedRelation *relation, const char *name) {
    int16_t found = 0;
    for (size_t index = 0; name != NULL && index < relation->columns.count; index++) {
        const char *candidate = relation->columns.items[index].name;
        if (strcmp(candidate, name) == 0 || (found == 0 && strcasecmp(candidate, name) == 0)) {
            found = (int16_t)(index + 1);
        }
    }
    return found;
}

static MUST_USE bool find_columns(const Survey *survey, const ListedRelation *relation, TextRows rows,
                                  size_t field, ColumnNumbers *numbers) {
    FOR_EACH (row, rows) {
        int16_t number = find_column(relation, row[field]);
        TRY(number != 0);
        ARRAY_PUSH(survey->arena, numbers, number);
    }
    return true;
}

static bool has_trait(TextRow row, char trait) {
    return row[PART_TRAITS] != NULL && strchr(row[PART_TRAITS], trait) != NULL;
}

/* Names. */

typedef bool NameTest(const Survey *survey, const ListedRelation *relation, const char *name);

static bool is_index_name_taken(const Survey *survey, const ListedRelation *relation, const char *name) {
    return find_in_schema(survey->relations, relation->schema->name, name) != NULL ||
           find_in_schema(survey->index_names, relation->schema->name, name) != NULL;
}

static bool is_key_name_taken(const Survey *survey, const ListedRelation *relation, const char *name) {
    FOR_EACH (key, relation->keys) {
        if (strcmp(key->name, name) == 0) {
            return true;
        }
    }
    return false;
}

/* What follows the table's name in one that we make up. */
static const char *describe_part(const Survey *survey, TextRows rows) {
    const char *words = "";
    if (rows.items[0][PART_NAME] != NULL) {
        return arena_format(survey->scratch, "_%s", rows.items[0][PART_NAME]);
    }
    FOR_EACH (row, rows) {
        if (row[PART_COLUMN] != NULL && !has_trait(row, TRAIT_PRIMARY_KEY)) {
            words = arena_format(survey->scratch, "%s_%s", words, row[PART_COLUMN]);
        }
    }
    return words;
}

/* The source's own name if it has one that is free: in MySQL, two tables may have indexes of one name. */
static const char *choose_name(const Survey *survey, const ListedRelation *relation, TextRows rows,
                               const char *suffix, NameTest *is_taken) {
    const char *own = rows.items[0][PART_NAME];
    if (own != NULL && !is_taken(survey, relation, own)) {
        return arena_copy_string(survey->arena, own);
    }
    const char *stem = arena_format(survey->scratch, "%s%s", relation->name, describe_part(survey, rows));
    suffix = own != NULL ? "" : suffix;
    for (int attempt = 0;; attempt++) {
        const char *ending = attempt == 0 ? suffix : arena_format(survey->scratch, "%s%d", suffix, attempt);
        size_t length = utf8_clip(stem, strlen(stem), NAME_LIMIT_BYTES - strlen(ending));
        const char *name = arena_format(survey->scratch, "%.*s%s", (int)length, stem, ending);
        if (!is_taken(survey, relation, name)) {
            return arena_copy_string(survey->arena, name);
        }
    }
}

/* Indexes and keys. */

static void add_key(Survey *survey, ListedRelation *relation, ListedKey key, TextRow row) {
    key.is_deferrable = has_trait(row, TRAIT_DEFERRABLE);
    key.is_deferred = has_trait(row, TRAIT_DEFERRED);
    key.is_unvalidated = has_trait(row, TRAIT_UNVALIDATED);
    key.matches_fully = has_trait(row, TRAIT_MATCHES_FULLY);
    ARRAY_PUSH(survey->arena, &relation->keys, arena_copy(survey->arena, &key, sizeof key));
}

static MUST_USE bool read_index_columns(Survey *survey, const ListedRelation *relation, TextRows rows,
                                        ListedIndex *index) {
    FOR_EACH (row, rows) {
        int16_t number = find_column(relation, row[PART_COLUMN]);
        if (number == 0) {
            TRY(row[INDEX_EXPRESSION] != NULL);
            ARRAY_PUSH(survey->arena, &index->expressions,
                       arena_copy_string(survey->arena, row[INDEX_EXPRESSION]));
        }
        ARRAY_PUSH(survey->arena, &index->columns, number);
        if (row[INDEX_OPTIONS] != NULL) {
            ARRAY_PUSH(survey->arena, &index->options, (int16_t)strtol(row[INDEX_OPTIONS], NULL, 10));
        }
    }
    index->key_count = index->options.count;
    return true;
}

static void add_index(Survey *survey, ListedRelation *relation, TextRows rows) {
    TextRow first = rows.items[0];
    ListedIndex *index = NEW(survey->arena, ListedIndex);
    if (!read_index_columns(survey, relation, rows, index)) {
        return;
    }
    index->is_primary = has_trait(first, TRAIT_PRIMARY_KEY);
    bool is_key = index->is_primary || has_trait(first, TRAIT_UNIQUE_KEY);
    const char *suffix = index->is_primary ? "_pkey" : is_key ? "_key" : "_idx";
    index->name = choose_name(survey, relation, rows, suffix, is_index_name_taken);
    index->is_unique = is_key || has_trait(first, TRAIT_UNIQUE);
    index->method = first[INDEX_METHOD] == NULL ? "btree" : keep_text(survey, first[INDEX_METHOD]);
    index->predicate = keep_text(survey, first[INDEX_PREDICATE]);
    index->comment = keep_text(survey, first[PART_COMMENT]);
    put_in_schema(survey->index_names, relation->schema->name, index->name, index);
    ARRAY_PUSH(survey->arena, &relation->indexes, index);
    if (is_key) {
        ListedKey key = {.name = index->name,
                         .kind = index->is_primary ? KEY_PRIMARY : KEY_UNIQUE,
                         .columns = {.items = index->columns.items, .count = index->key_count},
                         .index = index,
                         .comment = keep_text(survey, first[INDEX_KEY_COMMENT])};
        add_key(survey, relation, key, first);
    }
}

static KeyAction read_action(const char *words) {
    static const struct {
        const char *words;
        KeyAction action;
    } actions[] = {{"RESTRICT", KEY_ACTION_RESTRICT},
                   {"CASCADE", KEY_ACTION_CASCADE},
                   {"SET NULL", KEY_ACTION_SET_NULL},
                   {"SET DEFAULT", KEY_ACTION_SET_DEFAULT}};
    for (size_t index = 0; words != NULL && index < COUNT_OF(actions); index++) {
        if (strcmp(words, actions[index].words) == 0 || words[0] == (char)actions[index].action) {
            return actions[index].action;
        }
    }
    return KEY_ACTION_NONE;
}

static bool makes_unique(const ListedIndex *index, ColumnNumbers columns) {
    size_t shared = 0;
    for (size_t at = 0; at < index->key_count; at++) {
        FOR_EACH (column, columns) {
            shared += column == index->columns.items[at];
        }
    }
    return index->is_unique && index->predicate == NULL && shared == columns.count &&
           shared == index->key_count;
}

static MUST_USE bool read_reference(Survey *survey, TextRows rows, ListedKey *key) {
    TextRow first = rows.items[0];
    TRY(key->referenced =
            find_in_schema(survey->relations, first[KEY_REFERENCED_SCHEMA], first[KEY_REFERENCED_RELATION]));
    TRY(find_columns(survey, key->referenced, rows, KEY_REFERENCED_COLUMN, &key->referenced_columns));
    key->on_update = read_action(first[KEY_ON_UPDATE]);
    key->on_delete = read_action(first[KEY_ON_DELETE]);
    FOR_EACH (index, key->referenced->indexes) {
        if (makes_unique(index, key->referenced_columns) && (key->index == NULL || index->is_primary)) {
            key->index = index;
        }
    }
    return true;
}

static void add_check_or_foreign_key(Survey *survey, ListedRelation *relation, TextRows rows) {
    TextRow first = rows.items[0];
    ListedKey key = {.check_text = keep_text(survey, first[KEY_CHECK_TEXT]),
                     .comment = keep_text(survey, first[PART_COMMENT])};
    bool is_check = key.check_text != NULL;
    bool has_columns = find_columns(survey, relation, rows, PART_COLUMN, &key.columns);
    if (is_check || (has_columns && read_reference(survey, rows, &key))) {
        key.kind = is_check ? KEY_CHECK : KEY_FOREIGN;
        key.name = choose_name(survey, relation, rows, is_check ? "_check" : "_fkey", is_key_name_taken);
        add_key(survey, relation, key, first);
    }
}

static bool are_of_one_part(TextRow left, TextRow right) {
    for (size_t field = 0; field <= PART_ID; field++) {
        TRY(left[field] != NULL && right[field] != NULL && strcmp(left[field], right[field]) == 0);
    }
    return true;
}

static void add_parts(Survey *survey, TextRows rows, void (*add)(Survey *, ListedRelation *, TextRows)) {
    for (size_t start = 0, end = 1; start < rows.count; start = end++) {
        while (end < rows.count && are_of_one_part(rows.items[start], rows.items[end])) {
            end++;
        }
        ListedRelation *relation = find_subject(survey, rows.items[start]);
        if (relation != NULL) {
            add(survey, relation, (TextRows){.items = rows.items + start, .count = end - start});
        }
    }
}

void survey_add_indexes(Survey *survey, TextRows rows) {
    add_parts(survey, rows, add_index);
}

void survey_add_keys(Survey *survey, TextRows rows) {
    add_parts(survey, rows, add_check_or_foreign_key);
}

bool survey_by_queries(Survey *survey, Link *link, const SurveyQueries *queries, Error *error) {
    Arena *scratch = survey->scratch;
    TextRows rows;
    TRY(link_query_text(link, queries->schemas, SCHEMA_FIELD_COUNT, scratch, &rows, error));
    survey_add_schemas(survey, rows);
    TRY(link_query_text(link, queries->relations, RELATION_FIELD_COUNT, scratch, &rows, error));
    survey_add_relations(survey, rows);
    size_t width = ATTRIBUTE_FIELD_COUNT + queries->type_field_count;
    TRY(link_query_text(link, queries->columns, width, scratch, &rows, error));
    FOR_EACH (row, rows) {
        ListedColumn *column = survey_add_column(survey, row);
        if (column != NULL) {
            queries->set_type(column, row + ATTRIBUTE_FIELD_COUNT, survey->arena);
        }
    }
    if (queries->drops_columnless) {
        survey_drop_columnless(survey);
    }
    TRY(link_query_text(link, queries->indexes, INDEX_FIELD_COUNT, scratch, &rows, error));
    survey_add_indexes(survey, rows);
    TRY(link_query_text(link, queries->keys, KEY_FIELD_COUNT, scratch, &rows, error));
    survey_add_keys(survey, rows);
    return true;
}
