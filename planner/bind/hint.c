#include "planner/bind/hint.h"

#include "base/words.h"

enum {
    FARTHEST_GUESS = 3 /* in edits */
};

/* The fewest insertions, deletions and replacements of a byte that turn one into the other. */
static size_t edit_distance(const char *written, const char *candidate) {
    size_t length = LESSER(strlen(written), NAME_LIMIT_BYTES);
    size_t distances[NAME_LIMIT_BYTES + 1];
    for (size_t at = 0; at <= length; at++) {
        distances[at] = at;
    }
    for (; *candidate != '\0'; candidate++) {
        size_t diagonal = distances[0]++;
        for (size_t at = 1; at <= length; at++) {
            size_t replaced = diagonal + (written[at - 1] != *candidate);
            size_t skipped = LESSER(distances[at], distances[at - 1]) + 1;
            diagonal = distances[at];
            distances[at] = LESSER(replaced, skipped);
        }
    }
    return distances[length];
}

typedef struct Guess {
    const Range *range;
    const char *column;
    size_t distance;
} Guess;

static void improve_guess(Guess *guess, const Range *range, const char *name) {
    FOR_EACH (column, range->index.columns) {
        size_t distance = edit_distance(name, column.name);
        if (distance < guess->distance && column.forbidden_in == NULL) {
            *guess = (Guess){.range = range, .column = column.name, .distance = distance};
        }
    }
}

static const char *find_table_hint(const Range *range) {
    const Plan *plan = range->plan;
    return plan != NULL && plan->kind == PLAN_SCAN ? plan->scan.table->missing_column_hint : NULL;
}

void hint_report_missing_column(const Scope *scope, const Range *qualifier, const char *name, Error *error) {
    if (qualifier != NULL) {
        error_set(error, SQLSTATE_UNDEFINED_COLUMN, "column %s.%s does not exist", qualifier->name, name);
    } else {
        error_set(error, SQLSTATE_UNDEFINED_COLUMN, "column \"%s\" does not exist", name);
    }
    Guess guess = {.distance = LESSER(strlen(name) / 2, FARTHEST_GUESS) + 1};
    const char *table_hint = NULL;
    for (; scope != NULL; scope = scope->parent) {
        RangeList ranges = scope->level == NULL ? (RangeList){0} : scope->level->ranges;
        FOR_EACH (range, ranges) {
            if (range->name != NULL) {
                improve_guess(&guess, range, name);
            }
            if (table_hint == NULL && (qualifier == NULL || qualifier == range)) {
                table_hint = find_table_hint(range);
            }
        }
    }
    if (guess.range != NULL && guess.distance == 0 && qualifier == NULL) {
        error_set_hint(error,
                       "There is a column named \"%s\" in table \"%s\", but it cannot be referenced from "
                       "this part of the query.",
                       name, guess.range->name);
    } else if (guess.range != NULL) {
        error_set_hint(error, "Perhaps you meant to reference the column \"%s.%s\".", guess.range->name,
                       guess.column);
    } else if (table_hint != NULL) {
        error_set_hint(error, "%s", table_hint);
    }
}

static bool is_named(const char *candidate, const char *name) {
    return candidate != NULL && strcmp(candidate, name) == 0;
}

static const Range *find_hidden_range(const Scope *scope, const char *name) {
    for (; scope != NULL; scope = scope->parent) {
        RangeList ranges = scope->level == NULL ? (RangeList){0} : scope->level->ranges;
        FOR_EACH (range, ranges) {
            if (is_named(range->name, name) || is_named(range->table_name, name)) {
                return range;
            }
        }
    }
    return NULL;
}

void hint_report_missing_range(const Scope *scope, const char *name, Error *error) {
    const Range *hidden = find_hidden_range(scope, name);
    if (hidden == NULL) {
        error_set(error, SQLSTATE_UNDEFINED_TABLE, "missing FROM-clause entry for table \"%s\"", name);
        return;
    }
    error_set(error, SQLSTATE_UNDEFINED_TABLE, "invalid reference to FROM-clause entry for table \"%s\"",
              name);
    if (is_named(hidden->name, name)) {
        error_set_hint(error,
                       "There is an entry for table \"%s\", but it cannot be referenced from this part of "
                       "the query.",
                       name);
    } else {
        error_set_hint(error, "Perhaps you meant to reference the table alias \"%s\".", hidden->name);
    }
}

/* These classes are about the statement's lot, not its names: retries, resources, limits and cancelling. */
static bool names_nothing(const Error *error) {
    return words_contain(" 40 53 54 57 ", (char[]){error->sqlstate[0], error->sqlstate[1], '\0'});
}

static bool may_know_why(const Holder *asker, const Object *object) {
    Securable securable = {.object = object};
    return object->kind == OBJECT_TABLE
               ? standing_allows(holder_standing(asker, securable, NULL), PRIVILEGE_MANAGE)
               : holder_sees_text(asker, securable);
}

void hint_conceal_cause(const Binder *binder, const Object *object, Error *error) {
    Holder asker = holder_find(binder->request->snapshot, binder->request->user, binder->arena);
    if (object == NULL || names_nothing(error) || may_know_why(&asker, object)) {
        return;
    }
    const char *kind = object_kind_info(object->kind)->name;
    const char *name = object->kind == OBJECT_FUNCTION ? object->function.name : object->name;
    const char *subject = holder_standing(&asker, (Securable){.object = object}, NULL).is_seen
                              ? arena_format(binder->arena, "%s %s", kind, name)
                              : arena_format(binder->arena, "a %s that the statement needs", kind);
    const Error cause = *error;
    if (error_has_code(&cause, SQLSTATE_INSUFFICIENT_PRIVILEGE)) {
        error_set(error, cause.sqlstate, "permission denied for %s", subject);
        error_set_detail(error, "Its owner lacks a privilege that it needs.");
    } else {
        error_set(error, cause.sqlstate, "%s cannot be used", subject);
        error_set_detail(error, "Those who manage it are told why.");
    }
}

/* What PostgreSQL has and Headgate lacks. Each list has a space before and after every word. */
static const char postgres_functions[] =
    /* geometry */
    " area bound_box box center circle diagonal diameter height isclosed isopen line lseg npoints path"
    " pclose point polygon popen radius slope width"
    /* networks */
    " abbrev broadcast hostmask netmask network set_masklen"
    /* text search */
    " array_to_tsvector json_to_tsvector jsonb_to_tsvector numnode phraseto_tsquery plainto_tsquery"
    " querytree setweight strip to_tsquery to_tsvector tsquery_phrase websearch_to_tsquery"
    /* ranges */
    " daterange int4range int8range isempty lower_inc lower_inf multirange numrange range_agg"
    " range_intersect_agg range_merge tsrange tstzrange upper_inc upper_inf"
    /* the system */
    " col_description current_query current_setting currval format_type lastval nextval obj_description"
    " set_config setseed setval shobj_description ";
static const char *const postgres_function_prefixes[] = {
    "enum_", "has_", "inet_", "jsonb_path_", "lo_", "pg_", "to_reg", "ts_", "txid_", "xml", "xpath"};
static const char postgres_operators[] =
    " !! ## &< &<| &> *< *<= *<> *= *> *>= -|- <-> <<| <^ >^ ?# ?- ?-| ?|| @-@ @? @@ @@@ |&> |>>"
    " ~<=~ ~<~ ~= ~>=~ ~>~ ";
static const char postgres_types[] =
    " any anyarray anycompatible anycompatiblearray anyelement anynonarray bit box cidr circle cstring"
    " _cstring datemultirange daterange int4multirange int4range int8multirange int8range jsonpath line lseg"
    " macaddr macaddr8 money nummultirange numrange path point polygon regcollation regconfig regdictionary"
    " regoper regoperator trigger tsmultirange tsquery tsrange tstzmultirange tstzrange tsvector varbit xid8"
    " xml ";

/* Such as int4recv or anyarray_out. */
static bool is_function_of_type(const char *name) {
    static const char *const suffixes[] = {"typmodin", "typmodout", "in", "out", "recv", "send"};
    size_t length = strlen(name);
    for (size_t at = 0; at < COUNT_OF(suffixes); at++) {
        size_t end = length - strlen(suffixes[at]);
        if (length > strlen(suffixes[at]) && end <= NAME_LIMIT_BYTES &&
            strcmp(name + end, suffixes[at]) == 0) {
            char type[NAME_LIMIT_BYTES + 1] = {0};
            memcpy(type, name, end - (name[end - 1] == '_'));
            return type_find_by_name(type) != TYPE_NONE || hint_is_postgres_type(type) ||
                   words_contain("array event_trigger internal", type);
        }
    }
    return false;
}

bool hint_is_postgres_function(const char *name) {
    for (size_t at = 0; at < COUNT_OF(postgres_function_prefixes); at++) {
        if (strncmp(name, postgres_function_prefixes[at], strlen(postgres_function_prefixes[at])) == 0) {
            return true;
        }
    }
    return words_contain(postgres_functions, name) || is_function_of_type(name);
}

const char *hint_for_lake_function(const char *name) {
    if (words_contain("read_parquet read_csv read_csv_auto read_json read_json_auto read_ndjson parquet_scan "
                      "delta_scan",
                      name)) {
        return "Files of any format are read with read_files('path').";
    }
    return strcmp(name, "explode") == 0
               ? "Write unnest() for an array, and jsonb_array_elements() or jsonb_each() for jsonb."
               : NULL;
}

bool hint_is_postgres_operator(const char *symbol) {
    return words_contain(postgres_operators, symbol);
}

bool hint_is_postgres_type(const char *name) {
    return words_contain(postgres_types, name);
}
