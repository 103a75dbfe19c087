#include <ftw.h>
#include <libgen.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/array.h"
#include "base/bitset.h"
#include "base/budget.h"
#include "base/cancel.h"
#include "base/cgroup.h"
#include "base/file.h"
#include "base/map.h"
#include "base/thread.h"
#include "base/utf8.h"

typedef struct Step {
    char *trace;
    char mark;
} Step;

static void leave_mark(void *resource) {
    Step *step = resource;
    step->trace[strlen(step->trace)] = step->mark;
}

static void arena_runs_cleanups_newest_first(void **state) {
    char trace[4] = "";
    Step steps[] = {{trace, 'a'}, {trace, 'b'}, {trace, 'c'}};
    Arena *arena = arena_create();
    arena_add_cleanup(arena, leave_mark, &steps[0]);
    arena_add_cleanup(arena_create_child(arena), leave_mark, &steps[1]);
    arena_add_cleanup(arena, leave_mark, &steps[2]);
    arena_reset(arena);
    arena_destroy(arena);
    assert_string_equal(trace, "cba");
}

static void for_each_obeys_break_and_continue(void **state) {
    Arena *arena = arena_create();
    ARRAY(int) numbers = {0};
    for (int number = 1; number <= 100; number++) {
        ARRAY_PUSH(arena, &numbers, number);
    }
    int total = 0;
    FOR_EACH (number, numbers) {
        if (number % 2 == 0) {
            continue;
        }
        if (number > 7) {
            break;
        }
        total += number;
    }
    assert_int_equal(total, 1 + 3 + 5 + 7);
    arena_destroy(arena);
}

static void bitsets_of_different_lengths_combine(void **state) {
    Arena *arena = arena_create();
    Bitset small = {0};
    bitset_add(arena, &small, 3);
    Bitset large = bitset_copy(arena, small);
    bitset_add(arena, &large, 700);
    assert_true(bitset_is_subset(small, large));
    assert_false(bitset_is_subset(large, small));
    assert_int_equal(bitset_next(bitset_difference(arena, large, small), 0), 700);
    assert_int_equal(bitset_count(bitset_intersection(arena, large, small)), 1);
    assert_true(bitset_next(large, 701) == BITSET_END);
    arena_destroy(arena);
}

enum {
    MODEL_MEMBERS = 1000
};

/* Gives the same few members, from a random stretch, to a set and to an array of flags. */
static Bitset draw_bitset(Arena *arena, unsigned *seed, bool *model) {
    Bitset set = {0};
    size_t least = (size_t)rand_r(seed) % MODEL_MEMBERS;
    size_t span = 1 + (size_t)rand_r(seed) % (MODEL_MEMBERS - least);
    for (int count = rand_r(seed) % 8; count > 0; count--) {
        size_t member = least + (size_t)rand_r(seed) % span;
        bitset_add(arena, &set, member);
        model[member] = true;
    }
    size_t removed = bitset_next(set, least + span / 2);
    if (removed != BITSET_END) {
        bitset_remove(&set, removed);
        model[removed] = false;
    }
    return set;
}

static void compare_bitsets_with_flags(Arena *arena, unsigned seed) {
    bool in_left[MODEL_MEMBERS] = {0};
    bool in_right[MODEL_MEMBERS] = {0};
    Bitset left = draw_bitset(arena, &seed, in_left);
    Bitset right = draw_bitset(arena, &seed, in_right);
    Bitset either = bitset_union(arena, left, right);
    Bitset both = bitset_intersection(arena, left, right);
    Bitset only_left = bitset_difference(arena, left, right);
    size_t next = BITSET_END;
    for (size_t member = MODEL_MEMBERS; member-- > 0;) {
        assert_int_equal(bitset_contains(either, member), in_left[member] || in_right[member]);
        assert_int_equal(bitset_contains(both, member), in_left[member] && in_right[member]);
        assert_int_equal(bitset_contains(only_left, member), in_left[member] && !in_right[member]);
        next = in_left[member] ? member : next;
        assert_int_equal(bitset_next(left, member), next);
    }
    assert_int_equal(bitset_overlaps(left, right), !bitset_is_empty(both));
    assert_int_equal(bitset_is_subset(left, right), bitset_is_empty(only_left));
    assert_true(bitset_is_subset(both, right));
}

static void bitsets_agree_with_arrays_of_flags(void **state) {
    Arena *arena = arena_create();
    for (unsigned seed = 0; seed < 1000; seed++) {
        compare_bitsets_with_flags(arena, seed);
    }
    arena_destroy(arena);
}

static void statements_share_one_limit(void **state) {
    Arena *process = arena_create();
    Budget *root = budget_create(process, 8 * MEBIBYTE);
    Arena *first = arena_create();
    Arena *second = arena_create();
    Budget *second_budget = budget_create_child(root, second);
    Error error;
    assert_non_null(budget_alloc(budget_create_child(root, first), first, 6 * MEBIBYTE, &error));
    assert_false(budget_has_room(second_budget, 4 * MEBIBYTE));
    assert_null(budget_alloc(second_budget, second, 4 * MEBIBYTE, &error));
    assert_string_equal(error.sqlstate, SQLSTATE_OUT_OF_MEMORY);
    assert_null(budget_alloc(second_budget, second, SIZE_MAX, &error));

    arena_destroy(first);
    assert_non_null(budget_alloc(second_budget, second, 4 * MEBIBYTE, &error));
    arena_destroy(second);
    assert_int_equal(budget_used_bytes(root), 0);
    arena_destroy(process);
}

static void blocks_of_every_size_are_apart_and_padded(void **state) {
    Arena *arena = arena_create();
    Budget *budget = budget_create(arena, GIBIBYTE);
    enum {
        COUNT = 200
    };
    volatile char *blocks[COUNT];
    size_t sizes[COUNT];
    Error error;
    for (size_t index = 0; index < COUNT; index++) {
        sizes[index] = (size_t)1 << (index % 23);
        blocks[index] = budget_alloc(budget, arena, sizes[index], &error);
        blocks[index][0] = blocks[index][sizes[index] - 1] = (char)index;
    }
    for (size_t index = 0; index < COUNT; index++) {
        assert_true(blocks[index][0] == (char)index && blocks[index][sizes[index] - 1] == (char)index);
        (void)blocks[index][sizes[index] + TAIL_PADDING_BYTES - 1];
    }
    arena_destroy(arena);
}

static void map_keeps_entries_as_it_grows(void **state) {
    Map map = {0};
    int values[1000];
    for (int key = 0; key < 1000; key++) {
        assert_null(map_put(&map, &key, sizeof key, &values[key]));
    }
    for (int key = 0; key < 1000; key += 2) {
        assert_ptr_equal(map_remove(&map, &key, sizeof key), &values[key]);
    }
    for (int key = 0; key < 1000; key++) {
        assert_ptr_equal(map_get(&map, &key, sizeof key), key % 2 == 0 ? NULL : &values[key]);
    }
    map_free(&map);
}

static void count_call(void *counter) {
    atomic_fetch_add((atomic_int *)counter, 1);
}

static void cancel_keeps_its_first_reason_and_notifies_once(void **state) {
    Arena *arena = arena_create();
    Cancel *cancel = cancel_create(arena);
    atomic_int calls = 0;
    CancelListener early = {.notify = count_call, .context = &calls};
    CancelListener late = early;
    Error error;
    cancel_listen(cancel, &early);
    assert_true(cancel_check(cancel, &error));
    error_set(&error, SQLSTATE_QUERY_CANCELED, "first");
    cancel_request(cancel, &error);
    error_set(&error, SQLSTATE_ADMIN_SHUTDOWN, "second");
    cancel_request(cancel, &error);
    cancel_listen(cancel, &late);
    assert_int_equal(calls, 2);
    assert_false(cancel_check(cancel, &error));
    assert_string_equal(error.message, "first");
    arena_destroy(arena);
}

static void pool_runs_every_job_before_it_ends(void **state) {
    Error error;
    ThreadPool *pool = thread_pool_create("test", 3, &error);
    atomic_int calls = 0;
    for (int job = 0; job < 500; job++) {
        thread_pool_submit(pool, count_call, &calls);
    }
    thread_pool_destroy(pool);
    assert_int_equal(calls, 500);
}

static void utf8_refuses_what_postgresql_refuses(void **state) {
    assert_true(utf8_is_text("a\xC3\xA9\xE2\x82\xAC\xF0\x9F\x98\x80", 10));
    const char *const invalid[] = {"\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x82", "\x80"};
    for (size_t index = 0; index < COUNT_OF(invalid); index++) {
        assert_false(utf8_is_text(invalid[index], strlen(invalid[index])));
    }
    Error error;
    assert_false(utf8_check_text("forty bytes of text that end in a NUL: \0", 40, &error));
    assert_string_equal(error.message, "invalid byte sequence for encoding \"UTF8\": 0x00");
}

static void a_long_message_is_cut_between_characters(void **state) {
    char text[1201] = "";
    for (size_t at = 0; at < 1200; at += 3) {
        memcpy(text + at, "\xE2\x82\xAC", 3);
    }
    Error error;
    error_set(&error, SQLSTATE_INTERNAL_ERROR, "%s", text);
    error_add_prefix(&error, "file");
    assert_memory_equal(error.message, "file: \xE2\x82\xAC", 9);
    assert_true(utf8_is_text(error.message, strlen(error.message)));
}

static void put_file(const char *root, const char *name, const char *text) {
    Arena *arena = arena_create();
    const char *path = arena_format(arena, "%s/%s", root, name);
    Error error;
    assert_true(file_make_folders(dirname(arena_copy_string(arena, path)), &error) &&
                file_write_private(path, text, strlen(text), &error));
    arena_destroy(arena);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    return remove(path);
}

static void the_least_memory_limit_of_nested_cgroups_counts(void **state) {
    char root[] = "/tmp/headgate-cgroup-XXXXXX";
    assert_non_null(mkdtemp(root));
    assert_int_equal(cgroup_memory_limit_bytes(root), UINT64_MAX);

    put_file(root, "proc/self/cgroup", "0::/system.slice/headgate.service\n");
    put_file(root, "sys/fs/cgroup/system.slice/headgate.service/memory.max", "max\n");
    assert_int_equal(cgroup_memory_limit_bytes(root), UINT64_MAX);
    put_file(root, "sys/fs/cgroup/system.slice/headgate.service/memory.max", "17179869184\n");
    assert_int_equal(cgroup_memory_limit_bytes(root), 17179869184);
    put_file(root, "sys/fs/cgroup/system.slice/memory.max", "8192\n");
    assert_int_equal(cgroup_memory_limit_bytes(root), 8192);

    put_file(root, "proc/self/cgroup", "5:cpu,cpuacct:/\n4:memory:/docker/1f\n0::/\n");
    put_file(root, "sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n");
    assert_int_equal(cgroup_memory_limit_bytes(root), 4096);
    assert_int_equal(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arena_runs_cleanups_newest_first),
        cmocka_unit_test(for_each_obeys_break_and_continue),
        cmocka_unit_test(bitsets_of_different_lengths_combine),
        cmocka_unit_test(bitsets_agree_with_arrays_of_flags),
        cmocka_unit_test(statements_share_one_limit),
        cmocka_unit_test(blocks_of_every_size_are_apart_and_padded),
        cmocka_unit_test(map_keeps_entries_as_it_grows),
        cmocka_unit_test(cancel_keeps_its_first_reason_and_notifies_once),
        cmocka_unit_test(pool_runs_every_job_before_it_ends),
        cmocka_unit_test(utf8_refuses_what_postgresql_refuses),
        cmocka_unit_test(a_long_message_is_cut_between_characters),
        cmocka_unit_test(the_least_memory_limit_of_nested_cgroups_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
