#include "connectors/check/probes.h"

#include <ctype.h>

static const Sample samples[] = {
    {"id", "integer", {"1", "2", "3", "4", "5", "6", "7", "8", "9", "10"}},
    {"i", "integer", {"2000000000", "-7", "0", "7", "7", "2000000000", "2", "-1", NULL, NULL}},
    {"j", "integer", {"1000", "2", "0", "-2", "7", "3", NULL, "2", "7", NULL}},
    {"big",
     "bigint",
     {"9007199254740993", "9007199254740992", "0", "-1", "9223372036854775807", "7", "7",
      "-9223372036854775807", NULL, "2"}},
    {"n",
     "numeric(12,2)",
     {"9999999999.99", "-2.50", "0.00", "0.10", "2.50", "2.50", "0.30", "7.00", NULL, NULL}},
    {"m",
     "numeric(8,3)",
     {"12345.678", "2.500", "0.001", "0.100", "-0.005", "2.500", NULL, "7.000", "1.000", NULL}},
    {"f",
     "double precision",
     {"1e+100", "-2.5", "0", "0.1", "2.5", "2.5", "0.30000000000000004", "0.3", NULL, "1e-07"}},
    {"s", "text", {"it's 100% a\\b_c", "apple", "APPLE", "apple ", "äpple", "", "Zebra", "😀", NULL, "apple"}},
    {"u", "text", {"it's 100x a\\bxc", "APPLE", "APPLE", "apple", "apple", " ", NULL, "😁", "[a]", "p"}},
    {"d",
     "date",
     {"2024-02-29", "1999-12-31", "2000-01-01", "1969-07-20", "2024-02-29", "2021-01-03", "9999-12-01",
      "1900-03-01", NULL, "2024-03-01"}},
    {"ts",
     "timestamp",
     {"2024-02-29 23:59:59.999999", "2024-03-01 00:00:00", "1999-12-31 12:30:45.5", "1969-12-31 23:59:59",
      "2024-03-01 00:00:00", "2021-01-03 01:02:03", NULL, "2000-01-01 00:00:00.000001", NULL,
      "2000-01-01 00:00:00"}},
    {"b", "boolean", {"false", "true", "true", "false", NULL, "true", "false", NULL, "true", "false"}},
    {"padded", "character(5)", {"apple", "a", "A", " a", "", "äp"}},
    {"clock", "time", {"23:59:59.999999", "00:00:00", "12:30:45.5"}},
    {"instant",
     "timestamptz",
     {"2024-02-29 23:59:59.999999+00", "1969-12-31 23:59:59+00", "2021-01-03 01:02:03+05"}},
    {"span", "interval", {"1 year 2 months 3 days 04:05:06.7", "-1 day", "30 days", "1 month", "0"}},
    {"token", "uuid", {"ffffffff-0000-4000-8000-000000000001", "00000000-ffff-4000-8000-000000000002"}},
    {"document", "jsonb", {"{\"a\": 1, \"p\": [2, null]}", "[1, 2, \"p\"]", "\"p\"", "null"}},
    {"bytes",
     "bytea",
     {"\\x61ff0027", "\\x61", "\\x41", "\\x6100", "\\x", "\\x80", "\\x7f", "\\x61", NULL, "\\x6120"}},
};

#define WHERE(condition) "SELECT id FROM t WHERE " condition
#define VALUE(expression) "SELECT id, " expression " FROM t"
/* The source has a reason to compute the value even if it would not be sent for its own sake. */
#define USED(expression) VALUE(expression), WHERE("(" expression ") IS NOT NULL")
#define KEY(column) \
    "SELECT DISTINCT " column " FROM t", "SELECT x.id, y.id FROM t x JOIN t y ON x." column " = y." column
#define ORDER(column) "SELECT id, " column " FROM t ORDER BY " column ", id LIMIT 8"
#define PROBES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A rule's probes lean on others as little as they can, and a test requires that every rule has some. */
static const char *const *const written[RULE_COUNT] = {
    [RULE_INTEGER_COMPARISON] = PROBES(WHERE("i = 7"), WHERE("i <> 7"), WHERE("i < -1"), WHERE("i >= j"),
                                       WHERE("NOT (i > 0 OR j <= 0)"), WHERE("big = 9007199254740993"),
                                       WHERE("big > 9007199254740992")),
    [RULE_NUMERIC_COMPARISON] = PROBES(WHERE("n = 2.5"), WHERE("n <> 0.1"), WHERE("n > 0.299"),
                                       WHERE("n <= m"), WHERE("n < 9999999999.99"), KEY("n"), ORDER("n")),
    [RULE_FLOAT_COMPARISON] = PROBES(WHERE("f = 0.3"), WHERE("f <> 0.1"), WHERE("f > 0.3"),
                                     WHERE("f <= 1e-7"), KEY("f"), ORDER("f")),
    [RULE_TEXT_EQUALITY] =
        PROBES("SELECT id, s FROM t WHERE s = 'apple'", WHERE("s <> 'apple'"), WHERE("s = ''"),
               WHERE("s = 'äpple'"), WHERE("s = '😀'"), WHERE("s = u"), WHERE("s <> u"),
               "SELECT id, s FROM t WHERE s = 'it''s 100% a\\b_c'", KEY("s")),
    [RULE_TEXT_ORDER] = PROBES(WHERE("s < 'a'"), WHERE("s > 'apple'"), WHERE("s <= u"), ORDER("s"),
                               "SELECT min(s), max(s) FROM t"),
    [RULE_TIME_COMPARISON] =
        PROBES(WHERE("d = '2024-02-29'"), WHERE("d < '2000-01-01'"), WHERE("ts >= '2024-03-01'"),
               WHERE("ts = '2000-01-01 00:00:00.000001'"), KEY("d"), ORDER("ts")),
    [RULE_OTHER_COMPARISON] = PROBES(WHERE("b > false"), WHERE("bytes = '\\x61'"), WHERE("bytes < '\\x80'"),
                                     KEY("b"), ORDER("bytes")),
    [RULE_NULL_TEST] = PROBES(WHERE("i IS NULL"), WHERE("j IS NOT NULL"), WHERE("s IS NULL"),
                              WHERE("s IS NOT NULL"), WHERE("d IS NULL")),
    [RULE_NOT_DISTINCT] = PROBES(WHERE("i IS NOT DISTINCT FROM j"), WHERE("i IS DISTINCT FROM j"),
                                 WHERE("s IS DISTINCT FROM u")),
    [RULE_IN_LIST] =
        PROBES(WHERE("i IN (7, -1, 3)"), WHERE("i NOT IN (7, -1, 3)"), WHERE("i IN (7, 2, NULL)"),
               WHERE("s IN ('apple', 'Zebra', 'z')"), WHERE("s NOT IN ('apple', 'zebra', 'z')")),
    [RULE_LIKE] = PROBES(WHERE("s LIKE 'a%e'"), WHERE("s NOT LIKE '%P%'"), WHERE("s LIKE '_pple'"),
                         WHERE("s LIKE '_'"), WHERE("u LIKE '%100\\%%'"), WHERE("s LIKE '%a\\\\b\\_c'"),
                         WHERE("u LIKE '[a]%'"), WHERE("s ILIKE 'aPP%'"), WHERE("lower(s) = 'äpple'")),

    [RULE_BOOLEAN_VALUE] = PROBES(USED("i > j"), WHERE("(i > j) IS NOT TRUE"), WHERE("b"), WHERE("NOT b"),
                                  "SELECT DISTINCT i > 0 FROM t"),
    [RULE_CASE] =
        PROBES(WHERE("CASE WHEN i > 0 THEN j WHEN i < 0 THEN 2 END = 2"), WHERE("coalesce(i, j, 7) = 7"),
               USED("CASE WHEN j > 2 THEN i ELSE j END"), WHERE("coalesce(s, u) = 'apple'")),
    [RULE_CAST] = PROBES(WHERE("i::bigint = big"), USED("i::numeric"), USED("j::text"), USED("n::bigint"),
                         USED("i::float8"), USED("ts::date"), USED("d::timestamp"), WHERE("j = n")),
    [RULE_INTEGER_ARITHMETIC] =
        PROBES(USED("i::bigint + j"), USED("i::bigint * j"), WHERE("i / 2 = -3"), WHERE("i % 4 = -3")),
    [RULE_NUMERIC_ARITHMETIC] =
        PROBES(USED("n * (1 - m)"), WHERE("n + 0.2 = 0.3"), USED("round(n)"), USED("round(m, 2)")),
    [RULE_FLOAT_ARITHMETIC] = PROBES(USED("f + 0.2"), USED("f * 3"), USED("abs(f)")),
    [RULE_TEXT_FUNCTION] =
        PROBES(USED("length(s)"), USED("s || u"), USED("substr(s, 2, 3)"), USED("substring(s FROM 1 FOR 2)")),
    [RULE_LETTER_CASE] =
        PROBES(USED("upper(s)"), USED("lower(s)"), WHERE("s ILIKE 'ÄP%'"), WHERE("s ILIKE 'ap%'")),
    [RULE_REGULAR_EXPRESSION] = PROBES(WHERE("s ~ '^a.+e$'"), WHERE("s !~ 'P'"), WHERE("s ~ '^.$'")),
    [RULE_TIME_FUNCTION] = PROBES(
        USED("extract(year FROM d)"), USED("extract(month FROM ts)"), USED("extract(day FROM d)"),
        USED("extract(dow FROM d)"), USED("extract(quarter FROM d)"), USED("extract(hour FROM ts)"),
        USED("date_trunc('month', ts)"), USED("date_trunc('year', ts)"), USED("d - DATE '2000-01-01'")),
    [RULE_OTHER_FUNCTION] =
        PROBES(USED("nullif(i, j)"), USED("greatest(i, j)"), USED("least(i, j)"), USED("md5(bytes)")),

    [RULE_COUNT_AGGREGATE] =
        PROBES("SELECT count(*) FROM t", "SELECT count(i), count(j) FROM t", "SELECT count(s) FROM t"),
    [RULE_SUM] = PROBES("SELECT sum(i) FROM t", "SELECT sum(big) FROM t", "SELECT sum(n) FROM t",
                        "SELECT sum(i) FROM t WHERE id > 10"),
    [RULE_MIN_MAX] = PROBES("SELECT min(i), max(big) FROM t", "SELECT min(n), max(n) FROM t",
                            "SELECT min(d), max(d) FROM t"),
    [RULE_OTHER_AGGREGATE] = PROBES("SELECT avg(i), avg(n) FROM t", "SELECT bool_and(b), bool_or(b) FROM t"),
    [RULE_DISTINCT_AGGREGATE] =
        PROBES("SELECT count(DISTINCT i), count(DISTINCT j), count(*) FROM t",
               "SELECT j, count(DISTINCT s), count(DISTINCT u), min(i) FROM t GROUP BY j",
               "SELECT string_agg(DISTINCT s, ',' ORDER BY s) FROM t", "SELECT sum(DISTINCT j) FROM t",
               "SELECT count(DISTINCT s) FROM t"),

    [RULE_DERIVED_TABLE] = PROBES("SELECT count(*) FROM (SELECT DISTINCT i FROM t) x",
                                  "SELECT max(id) FROM (SELECT id FROM t ORDER BY id LIMIT 3) x"),
    [RULE_INNER_JOIN] = PROBES("SELECT x.id, y.id FROM t x JOIN t y ON x.i = y.j",
                               "SELECT x.id, y.id, z.id FROM t x, t y, t z WHERE x.i = y.j AND y.id < z.j"),
    [RULE_LEFT_JOIN] = PROBES("SELECT x.id, y.id FROM t x LEFT JOIN t y ON x.i = y.j AND y.id > 2",
                              "SELECT x.id, y.id FROM t x RIGHT JOIN t y ON x.i = y.j"),
    [RULE_FULL_JOIN] = PROBES("SELECT x.id, y.id FROM t x FULL JOIN t y ON x.i = y.j"),
    [RULE_EXISTS] = PROBES("SELECT id FROM t x WHERE EXISTS (SELECT FROM t y WHERE x.i = y.j)",
                           "SELECT id FROM t x WHERE NOT EXISTS (SELECT FROM t y WHERE x.i = y.j)",
                           WHERE("i NOT IN (SELECT j FROM t)")),
    [RULE_GROUPING] = PROBES("SELECT DISTINCT i FROM t", "SELECT i, j, count(*) FROM t GROUP BY i, j",
                             "SELECT j FROM t GROUP BY j HAVING count(*) > 1"),
    [RULE_SORT] = PROBES(ORDER("i"), "SELECT id FROM t ORDER BY i DESC, id LIMIT 4",
                         "SELECT id FROM t ORDER BY j NULLS FIRST, id DESC LIMIT 5",
                         "SELECT id FROM t ORDER BY j DESC NULLS LAST, id"),
    [RULE_LIMIT] = PROBES("SELECT 1 FROM t LIMIT 3", "SELECT id FROM t ORDER BY id DESC LIMIT 2"),
    [RULE_OFFSET] =
        PROBES("SELECT 1 FROM t LIMIT 3 OFFSET 8", "SELECT id FROM t ORDER BY id LIMIT 2 OFFSET 3",
               "SELECT id FROM t ORDER BY id OFFSET 7"),
    [RULE_UNION] =
        PROBES("SELECT i FROM t UNION ALL SELECT j FROM t", "SELECT i FROM t UNION SELECT j FROM t"),
    [RULE_WINDOW] = PROBES(VALUE("row_number() OVER (PARTITION BY j ORDER BY id DESC)"),
                           VALUE("rank() OVER (ORDER BY i)"), VALUE("dense_rank() OVER (ORDER BY j DESC)"),
                           VALUE("count(*) OVER (ORDER BY j)"), VALUE("sum(j) OVER (PARTITION BY i)")),
    [RULE_WINDOW_FRAME] =
        PROBES(VALUE("sum(j) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 2 FOLLOWING)"),
               VALUE("count(i) OVER (ORDER BY j RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)")),
};

/* For a letter of a FunctionForm's `arguments`: its type, a value for the first argument, and two for the
 * later ones, of which the second is a constant, since many forms admit only those there. */
typedef struct Operands {
    char letter;
    const char *type;
    const char *first;
    const char *later[2];
} Operands;

static const Operands operands[] = {
    {'i', "bigint", "j", {"id", "2"}},
    {'n', "numeric", "n", {"m", "1.5"}},
    {'f', "float8", "f", {"f", "0.5::float8"}},
    {'s', "text", "s", {"u", "'p'::text"}},
    {'c', "bpchar", "padded", {"padded", "'p'::bpchar"}},
    {'b', "boolean", "b", {"b", "true"}},
    {'y', "bytea", "bytes", {"bytes", "'a'::bytea"}},
    {'d', "date", "d", {"d", "DATE '2000-01-01'"}},
    {'h', "time", "clock", {"clock", "TIME '01:02:03'"}},
    {'t', "timestamp", "ts", {"ts", "TIMESTAMP '2000-01-01'"}},
    {'z', "timestamptz", "instant", {"instant", "TIMESTAMPTZ '2000-01-01 00:00+00'"}},
    {'v', "interval", "span", {"span", "INTERVAL '1 month 1 day'"}},
    {'u', "uuid", "token", {"token", "token"}},
    {'j', "jsonb", "document", {"document", "'{\"a\": 1}'::jsonb"}},
};

/* One call that a FunctionForm covers. */
typedef struct Overload {
    const char *name;
    const char *letters;
    const char *unit; /* or NULL */
    size_t variant;   /* in `later` */
} Overload;

/* What stands for any type is an integer. */
static const Operands *find_operands(char letter) {
    for (size_t index = 0; index < COUNT_OF(operands); index++) {
        if (operands[index].letter == letter) {
            return &operands[index];
        }
    }
    return &operands[0];
}

static const char *write_call(Overload call, Arena *arena) {
    bool is_operator = !isalpha((unsigned char)*call.name);
    size_t count = strcspn(call.letters, "+>");
    const char *separator = is_operator ? arena_format(arena, " %s ", call.name) : ", ";
    Buffer *arguments = buffer_create(arena);
    for (size_t at = 0; at < count; at++) {
        const Operands *choice = find_operands(call.letters[at]);
        if (at == 0 && call.unit != NULL) {
            buffer_append_format(arguments, "'%s'", call.unit);
        } else {
            buffer_append_format(arguments, "%s%s", at > 0 ? separator : "",
                                 at > 0 ? choice->later[call.variant] : choice->first);
        }
    }
    const char *list = buffer_string(arguments);
    if (strcmp(call.name, "cast") == 0) {
        return arena_format(arena, "CAST(%s AS %s)", list,
                            find_operands(call.letters[strlen(call.letters) - 1])->type);
    }
    return is_operator ? arena_format(arena, "(%s %s)", count == 1 ? call.name : "", list)
                       : arena_format(arena, "\"%s\"(%s)", call.name, list);
}

/* Empty text, and NULL, are one word. */
static StringList split_words(const char *words, Arena *arena) {
    StringList list = {0};
    for (const char *word = words; list.count == 0 || *word++ == ' ';) {
        if (word == NULL) {
            ARRAY_PUSH(arena, &list, NULL);
            break;
        }
        ARRAY_PUSH(arena, &list, arena_copy_text(arena, word, strcspn(word, " ")));
        word += strcspn(word, " ");
    }
    return list;
}

/* In `shape`, "$" stands for the call. */
static void add_calls(const FunctionForm *form, const char *shape, Arena *arena, StringList *probes) {
    StringList names = split_words(form->names, arena);
    StringList overloads = split_words(form->arguments, arena);
    StringList units = split_words(form->units, arena);
    FOR_EACH (name, names) {
        FOR_EACH (letters, overloads) {
            size_t variants = strcspn(letters, "+>") > 1 && form->units == NULL ? 2 : 1;
            for (size_t at = 0; at < variants * units.count; at++) {
                Overload call = {name, letters, units.items[at / variants], at % variants};
                ARRAY_PUSH(arena, probes, dialect_apply_form(shape, write_call(call, arena), arena));
            }
        }
    }
}

static void add_table(const FunctionForm *table, Rule rule, const char *shape, Arena *arena,
                      StringList *probes) {
    for (const FunctionForm *form = table; form != NULL && form->names != NULL; form++) {
        if (form->rule == rule) {
            add_calls(form, shape, arena, probes);
        }
    }
}

StringList probes_list(const Dialect *dialect, Rule rule, Arena *arena) {
    StringList probes = {0};
    for (const char *const *probe = written[rule]; probe != NULL && *probe != NULL; probe++) {
        ARRAY_PUSH(arena, &probes, *probe);
    }
    add_table(dialect->functions, rule, VALUE("$"), arena, &probes);
    add_table(dialect->aggregates, rule,
              rule == RULE_WINDOW ? VALUE("$ OVER (ORDER BY id)") : "SELECT $ FROM t", arena, &probes);
    return probes;
}

static bool has_word(const char *text, const char *word) {
    size_t length = strlen(word);
    for (const char *at = text; (at = strstr(at, word)) != NULL; at++) {
        if (at > text && strchr(" (.", at[-1]) != NULL && !isalnum((unsigned char)at[length]) &&
            at[length] != '_') {
            return true;
        }
    }
    return false;
}

SampleList probes_find_samples(const char *probe, Arena *arena) {
    SampleList named = {0};
    for (size_t index = 0; index < COUNT_OF(samples); index++) {
        if (index == 0 || has_word(probe, samples[index].name)) {
            ARRAY_PUSH(arena, &named, &samples[index]);
        }
    }
    return named;
}
