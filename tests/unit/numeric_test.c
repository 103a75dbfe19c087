/* What the engine relies on in numerics and SQL cannot show: the scaled form's edges, the room that
 * everyday values take, and binary input that no server would send. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "engine/types/numeric.h"

static const Environment environment = {0};

static int create_arena(void **state) {
    *state = arena_create();
    return 0;
}

static int destroy_arena(void **state) {
    arena_destroy(*state);
    return 0;
}

static Value parse(Arena *arena, const char *text) {
    Value value;
    Error error;
    assert_true(
        value_read_text(type_plain(TYPE_NUMERIC), text, strlen(text), &environment, arena, &value, &error));
    return value;
}

static void scaling_floors_or_tells_the_side(void **state) {
    static const struct {
        const char *text;
        int scale;
        ScaledFit fit;
        int scaled;
    } cases[] = {
        {"1.5", 3, SCALED_EXACT, 1500},    {"-1.500", 1, SCALED_EXACT, -15},  {"1.59", 1, SCALED_FLOORED, 15},
        {"-1.51", 1, SCALED_FLOORED, -16}, {"-1e-60", 2, SCALED_FLOORED, -1}, {"0", 100, SCALED_EXACT, 0},
        {"1e36", 2, SCALED_TOO_HIGH, 0},   {"-1e36", 2, SCALED_TOO_LOW, 0},   {"NaN", 0, SCALED_TOO_HIGH, 0},
        {"inf", 2, SCALED_TOO_HIGH, 0},    {"-inf", 2, SCALED_TOO_LOW, 0},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        Value number = parse(*state, cases[at].text);
        Int128 scaled = 0;
        assert_int_equal(numeric_to_scaled(&number.string, cases[at].scale, &scaled), cases[at].fit);
        assert_true(scaled == cases[at].scaled);
    }
}

static void any_int128_can_be_a_numeric(void **state) {
    Value lowest = value_string(numeric_from_scaled(INT128_MIN, 2, *state));
    assert_string_equal(value_format(TYPE_NUMERIC, &lowest, &environment, *state),
                        "-1701411834604692317316873037158841057.28");
}

static void everyday_values_and_their_keys_are_inline(void **state) {
    Value average = parse(*state, "-38273.1297346216742035");
    assert_in_range(average.string.length, 1, STRING_INLINE_BYTES);
    Value price = parse(*state, "-9999999999999.99");
    assert_in_range(type_info(TYPE_NUMERIC)->key(&price, *state).string.length, 1, STRING_INLINE_BYTES);
}

static void malformed_binary_is_refused(void **state) {
    static const struct {
        const char *bytes;
        size_t length;
        const char *sqlstate;
    } cases[] = {
        {"\0\0\0\0", 4, SQLSTATE_PROTOCOL_VIOLATION},                             /* half a header */
        {"\xFF\xFF\0\0\0\0\0\0\0\1", 10, SQLSTATE_PROTOCOL_VIOLATION},            /* too few groups */
        {"\0\0\0\0\0\0\0\0\0\1", 10, SQLSTATE_INVALID_BINARY_REPRESENTATION},     /* too many */
        {"\0\1\0\0\x12\0\0\0\0\1", 10, SQLSTATE_INVALID_BINARY_REPRESENTATION},   /* no such sign */
        {"\0\1\0\0\0\0\x40\0\0\1", 10, SQLSTATE_INVALID_BINARY_REPRESENTATION},   /* scale 16,384 */
        {"\0\1\0\0\0\0\0\0\x27\x10", 10, SQLSTATE_INVALID_BINARY_REPRESENTATION}, /* a group of 10,000 */
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        Value value;
        Error error;
        assert_false(value_read_binary(type_plain(TYPE_NUMERIC), cases[at].bytes, cases[at].length,
                                       &environment, *state, &value, &error));
        assert_string_equal(error.sqlstate, cases[at].sqlstate);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scaling_floors_or_tells_the_side),
        cmocka_unit_test(any_int128_can_be_a_numeric),
        cmocka_unit_test(everyday_values_and_their_keys_are_inline),
        cmocka_unit_test(malformed_binary_is_refused),
    };
    return cmocka_run_group_tests(tests, create_arena, destroy_arena);
}
