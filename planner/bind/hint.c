#include "planner/bind/hint.h"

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
        if (distance < guess->distance) {
            *guess = (Guess){.range = range, .column = column.name, .distance = distance};
        }
    }
}

void hint_report_missing_column(const Scope *scope, const Range *qualifier, const char *name, Error *error) {
    if (qualifier != NULL) {
        error_set(error, SQLSTATE_UNDEFINED_COLUMN, "column %s.%s does not exist", qualifier->name, name);
    } else {
        error_set(error, SQLSTATE_UNDEFINED_COLUMN, "column \"%s\" does not exist", name);
    }
    Guess guess = {.distance = LESSER(strlen(name) / 2, FARTHEST_GUESS) + 1};
    for (; scope != NULL; scope = scope->parent) {
        RangeList ranges = scope->level == NULL ? (RangeList){0} : scope->level->ranges;
        FOR_EACH (range, ranges) {
            if (range->name != NULL) {
                improve_guess(&guess, range, name);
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

/* Each list has a space before and after every word. */
static const char postgres_functions[] =
    /* mathematics */
    " abs acos acosd acosh asin asind asinh atan atan2 atan2d atand atanh cbrt ceil ceiling cos cosd cosh"
    " cot cotd degrees div exp factorial floor gcd lcm ln log log10 min_scale mod pi pow power radians"
    " random round scale setseed sign sin sind sinh sqrt tan tand tanh trim_scale trunc width_bucket"
    /* strings */
    " ascii bit_count bit_length btrim char_length character_length chr concat concat_ws convert"
    " convert_from convert_to decode encode format get_bit get_byte initcap is_normalized left length"
    " lower lpad ltrim md5 normalize octet_length overlay parse_ident position quote_ident quote_literal"
    " quote_nullable regexp_count regexp_instr regexp_like regexp_match regexp_matches regexp_replace"
    " regexp_split_to_array regexp_split_to_table regexp_substr repeat replace reverse right rpad rtrim"
    " set_bit set_byte sha224 sha256 sha384 sha512 similar_to_escape split_part starts_with"
    " string_to_array string_to_table strpos substr substring to_ascii to_hex translate unistr upper"
    /* dates, times and formatting */
    " age clock_timestamp current_time date_bin date_part date_trunc extract isfinite justify_days"
    " justify_hours justify_interval make_date make_interval make_time make_timestamp make_timestamptz"
    " overlaps pg_sleep timeofday timezone to_char to_date to_number to_timestamp"
    /* arrays, sets and JSON */
    " array_append array_cat array_dims array_fill array_length array_lower array_ndims array_position"
    " array_positions array_prepend array_remove array_replace array_to_json array_to_string array_upper"
    " cardinality generate_series generate_subscripts row_to_json to_json to_jsonb trim_array unnest"
    /* aggregates */
    " array_agg bit_and bit_or bit_xor bool_and bool_or corr covar_pop covar_samp every mode"
    " percentile_cont percentile_disc stddev stddev_pop stddev_samp string_agg var_pop var_samp variance"
    /* others */
    " col_description current_schemas current_setting format_type gen_random_uuid num_nonnulls num_nulls"
    " obj_description set_config to_regclass to_tsquery to_tsvector ";
static const char *const postgres_function_prefixes[] = {"has_", "json_", "jsonb_", "pg_", "regr_"};
static const char postgres_operators[] =
    " !~ !~* # #- #> #>> & && -> ->> << <-> <@ >> ? ?& ?| @ @> @@ ^ ^@ | |/ ||/ ~ ~* ";
static const char postgres_types[] =
    " bit box char cidr circle daterange inet int4range int8range json jsonb jsonpath line lseg macaddr"
    " money numrange oid path pg_lsn point polygon record regclass regnamespace regoper regproc"
    " regprocedure regrole regtype timetz tsquery tsrange tstzrange tsvector varbit xid xml ";
static const char postgres_relations[] =
    " pg_attribute pg_class pg_constraint pg_database pg_description pg_index pg_indexes pg_namespace"
    " pg_proc pg_roles pg_settings pg_stat_activity pg_tables pg_type pg_user pg_views ";

static bool has_word(const char *list, const char *word) {
    size_t length = strlen(word);
    for (const char *space = list; space[1] != '\0'; space = strchr(space + 1, ' ')) {
        if (strncmp(space + 1, word, length) == 0 && space[1 + length] == ' ') {
            return true;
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
    return has_word(postgres_functions, name);
}

bool hint_is_postgres_operator(const char *symbol) {
    return has_word(postgres_operators, symbol);
}

bool hint_is_postgres_type(const char *name) {
    return has_word(postgres_types, name);
}

bool hint_is_postgres_relation(QualifiedName name) {
    return name.schema.text == NULL ? has_word(postgres_relations, name.name.text)
                                    : has_word(" information_schema pg_catalog ", name.schema.text);
}
