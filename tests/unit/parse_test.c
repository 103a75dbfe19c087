#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "base/thread.h"
#include "planner/parse/parse.h"
#include "planner/parse/redact.h"

static int create_arena(void **state) {
    *state = arena_create();
    return 0;
}

static int destroy_arena(void **state) {
    arena_destroy(*state);
    return 0;
}

static StatementList parse_all(Arena *arena, const char *text) {
    StatementList statements;
    Error error;
    if (!parse_statements(text, arena, &statements, &error)) {
        fail_msg("%.80s: %s", text, error.message);
    }
    return statements;
}

static const Statement *parse_one(Arena *arena, const char *text, StatementKind kind) {
    StatementList statements = parse_all(arena, text);
    assert_int_equal(statements.count, 1);
    assert_int_equal(statements.items[0]->kind, kind);
    return statements.items[0];
}

static Error parse_failure(Arena *arena, const char *text, const char *sqlstate) {
    StatementList statements;
    Error error;
    assert_false(parse_statements(text, arena, &statements, &error));
    assert_string_equal(error.sqlstate, sqlstate);
    return error;
}

static const Syntax *first_target(Arena *arena, const char *text) {
    return parse_one(arena, text, STATEMENT_QUERY)->query->select.targets.items[0].expression;
}

static int position_of(const char *text, const char *part) {
    return (int)(strstr(text, part) - text) + 1;
}

static void splits_only_at_real_semicolons(void **state) {
    const char *text = "; SELECT ';', \";\", $a$;$$;$a$, E'\\';'\n'\\';' /* ; /* ; */ ; */ -- ;\n;; SHOW x ";
    StatementList statements = parse_all(*state, text);
    assert_int_equal(statements.count, 2);
    assert_int_equal(statements.items[0]->query->select.targets.count, 4);
    assert_int_equal(statements.items[1]->offset + 1, position_of(text, "SHOW"));
    assert_int_equal(statements.items[1]->length, strlen("SHOW x"));
    assert_int_equal(parse_all(*state, " ; -- nothing").count, 0);
}

static void positions_are_bytes_of_the_whole_text(void **state) {
    const char *valid = "SELECT 'é'; SELECT 'ü' || name";
    const Syntax *joined = parse_all(*state, valid).items[1]->query->select.targets.items[0].expression;
    assert_int_equal(joined->position, position_of(valid, "||"));
    assert_int_equal(syntax_start(joined), position_of(valid, "'ü'"));

    const char *invalid = "SELECT 'é'; CREATE VIEW v AS SELECT 'üü' FROM FROM";
    assert_int_equal(parse_failure(*state, invalid, "42601").position, position_of(invalid, "M FROM") + 2);
}

static void names_know_their_quotes(void **state) {
    const SyntaxQuery *query =
        parse_one(*state, "SELECT T . \"id\" FROM \"lake\".Sales./* */\"a\"\"b\"", STATEMENT_QUERY)->query;
    NameList column = query->select.targets.items[0].expression->names;
    assert_string_equal(column.items[0].text, "t");
    assert_false(column.items[0].is_quoted);
    assert_true(column.items[1].is_quoted);

    QualifiedName table = query->select.from.items[0]->table;
    assert_true(table.catalog.is_quoted);
    assert_false(table.schema.is_quoted);
    assert_true(table.name.is_quoted);
    assert_string_equal(table.name.text, "a\"b");
}

static void negative_numbers_keep_their_sign(void **state) {
    assert_int_equal(first_target(*state, "SELECT -7")->integer, -7);
    assert_string_equal(first_target(*state, "SELECT -2147483648")->text, "-2147483648");
    assert_string_equal(parse_one(*state, "SET x = -7", STATEMENT_SET)->setting.values.items[0], "-7");
}

static void reads_transaction_modes(void **state) {
    OptionList modes = parse_one(*state, "BEGIN READ ONLY, ISOLATION LEVEL REPEATABLE READ", STATEMENT_BEGIN)
                           ->transaction.modes;
    assert_string_equal(option_find(modes, "transaction_read_only"), "on");
    assert_string_equal(option_find(modes, "transaction_isolation"), "repeatable read");
}

static void reads_a_connection(void **state) {
    const char *text = "create connection if not exists \"My\"\"Shop\" type PostgreSQL "
                       "options (port 5432, trustMe true, 'a b' $$it's$$, x.y E'\\n') comment 'o''k'";
    const Command *command = &parse_one(*state, text, STATEMENT_COMMAND)->command;
    assert_true(command->is_conditional);
    assert_string_equal(command->names.items[0].name.text, "My\"Shop");
    assert_string_equal(command->definition.type, "postgresql");
    assert_string_equal(command->definition.comment, "o'k");
    assert_string_equal(option_find(command->definition.options, "port"), "5432");
    assert_string_equal(option_find(command->definition.options, "trustMe"), "true");
    assert_string_equal(option_find(command->definition.options, "a b"), "it's");
    assert_string_equal(option_find(command->definition.options, "x.y"), "\n");
}

static void keeps_the_text_of_a_view(void **state) {
    const char *text = "CREATE OR REPLACE VIEW a.b.c (x) AS SELECT /* one */ 1 -- done\n;";
    const Command *command = &parse_one(*state, text, STATEMENT_COMMAND)->command;
    assert_string_equal(qualified_name_format(command->names.items[0], *state), "a.b.c");
    assert_string_equal(command->definition.text, "SELECT /* one */ 1");
}

static void errors_never_quote_a_password(void **state) {
    static const char *const texts[] = {
        "CREATE CONNECTION c TYPE mysql OPTIONS (password hunter2)",
        "CREATE CONNECTION c TYPE mysql OPTIONS (password \"hunter2\")",
        "CREATE CONNECTION c TYPE mysql OPTIONS (password 'a'hunter2')",
        "CREATE CONNECTION c TYPE mysql OPTIONS (password 'a' 'hunter2')",
        "CREATE CONNECTION c TYPE mysql OPTIONS (password E'hunter2\\u00')",
        "CREATE CONNECTION c TYPE odbc OPTIONS (connection_string 'PWD=hunter2)",
        "CREATE USER u PASSWORD hunter2",
    };
    for (size_t at = 0; at < COUNT_OF(texts); at++) {
        assert_null(strstr(redact_text(arena_format(*state, "SELECT 1; %s", texts[at]), *state), "hunter2"));
        Error error = parse_failure(*state, texts[at], "42601");
        assert_null(
            strstr(arena_format(*state, "%s%s%s", error.message, error.detail, error.hint), "hunter2"));
    }
    assert_false(redact_is_needed("SELECT password FROM users; CREATE SCHEMA s"));
}

static void a_refusal_waits_for_its_turn(void **state) {
    const char *text = "SELECT 1; SELECT a FROM t FOR UPDATE; SELECT 2";
    StatementList statements = parse_all(*state, text);
    assert_int_equal(statements.count, 3);
    assert_int_equal(statements.items[1]->kind, STATEMENT_REFUSED);
    assert_string_equal(statements.items[1]->refusal->sqlstate, "0A000");
    assert_int_equal(statements.items[1]->refusal->position, position_of(text, "FOR"));
}

/* head, then `opening` many times, then core, then `closing` as many times. */
typedef struct Shape {
    const char *head;
    const char *opening;
    const char *core;
    const char *closing;
} Shape;

static const char *repeat(Arena *arena, Shape shape, size_t count) {
    Buffer *text = buffer_create(arena);
    buffer_append_string(text, shape.head);
    for (size_t at = 0; at < count; at++) {
        buffer_append_string(text, shape.opening);
    }
    buffer_append_string(text, shape.core);
    for (size_t at = 0; at < count; at++) {
        buffer_append_string(text, shape.closing);
    }
    return buffer_string(text);
}

static const Shape deep_shapes[] = {
    {"SELECT ", "1+", "1", ""},
    {"SELECT ", "t.and + ", "1", ""},
    {"SELECT ", "", "1", "::int"},
    {"SELECT ", "", "(x)", ".a"},
    {"SELECT ", "NOT ", "true", ""},
    {"SELECT ", "", "1", " BETWEEN 1 AND 2 IS NULL"},
    {"SELECT ", "CASE WHEN a THEN 1 END + ", "1", ""},
    {"SELECT ", "CASE WHEN a THEN ", "1", " END"},
    {"SELECT ", "f(", "1", ")"},
    {"SELECT ", "(SELECT a OR b AND ", "1", ")"},
    {"", "SELECT 1, 2 UNION ALL ", "SELECT 1, 2", ""},
    {"SELECT FROM t", "", "", " JOIN t ON a AND b"},
    {"CREATE VIEW v AS SELECT ", "1+", "1", ""},
};

/* Closing in on the limit from both sides shows that the deepest statement let through fits the stack. */
static void depth_is_limited(void **state) {
    for (size_t at = 0; at < COUNT_OF(deep_shapes); at++) {
        parse_failure(*state, repeat(*state, deep_shapes[at], 100000), "54001");
        size_t accepted = 0;
        size_t refused = PARSE_DEPTH_LIMIT + 1;
        while (refused - accepted > 20) {
            size_t count = (accepted + refused) / 2;
            StatementList statements;
            Error error;
            bool is_parsed =
                parse_statements(repeat(*state, deep_shapes[at], count), *state, &statements, &error);
            assert_true(is_parsed || error_has_code(&error, "54001"));
            *(is_parsed ? &accepted : &refused) = count;
            arena_reset(*state);
        }
        assert_in_range(accepted, 1000, PARSE_DEPTH_LIMIT);
    }
}

static void long_lists_are_not_deep(void **state) {
    static const Shape shapes[] = {
        {"SELECT a IN (", "-1, ", "1)", ""},
        {"VALUES ", "(1 + 1), ", "(1)", ""},
        {"SELECT ", "a = 1 OR b BETWEEN 1 AND 2 AND ", "true", ""},
        {"SELECT CASE ", "WHEN a = 1 THEN 2 ", "END", ""},
    };
    for (size_t at = 0; at < COUNT_OF(shapes); at++) {
        parse_one(*state, repeat(*state, shapes[at], (size_t)2 * PARSE_DEPTH_LIMIT), STATEMENT_QUERY);
    }
}

static void run_on_thread(void *failures) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splits_only_at_real_semicolons),
        cmocka_unit_test(positions_are_bytes_of_the_whole_text),
        cmocka_unit_test(names_know_their_quotes),
        cmocka_unit_test(negative_numbers_keep_their_sign),
        cmocka_unit_test(reads_transaction_modes),
        cmocka_unit_test(reads_a_connection),
        cmocka_unit_test(keeps_the_text_of_a_view),
        cmocka_unit_test(errors_never_quote_a_password),
        cmocka_unit_test(a_refusal_waits_for_its_turn),
        cmocka_unit_test(depth_is_limited),
        cmocka_unit_test(long_lists_are_not_deep),
    };
    *(int *)failures = cmocka_run_group_tests(tests, create_arena, destroy_arena);
}

/* The parser needs the stack that the server's threads have. */
int main(void) {
    int failures = 1;
    pthread_t thread;
    Error error;
    if (thread_start(&thread, "tests", run_on_thread, &failures, &error)) {
        pthread_join(thread, NULL);
    }
    return failures;
}
