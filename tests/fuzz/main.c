/* main.c: one libFuzzer program for all targets. `--target=NAME` chooses; libFuzzer ignores flags with two
 * dashes. It works in the current folder, which tests/fuzz/run prepares. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/thread.h"
#include "tests/fuzz/require.h"
#include "tests/fuzz/targets.h"

void check_leaks(void) __asm__("__lsan_do_leak_check");
int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static const struct {
    const char *flag;
    Target *run;
} targets[] = {
    {"--target=startup", fuzz_startup},
    {"--target=messages", fuzz_messages},
    {"--target=statements", fuzz_statements},
    {"--target=texts", fuzz_texts},
    {"--target=type_text", fuzz_type_text},
    {"--target=type_binary", fuzz_type_binary},
    {"--target=parquet", fuzz_parquet},
    {"--target=delta_log", fuzz_delta_log},
    {"--target=delta_checkpoint", fuzz_delta_checkpoint},
    {"--target=deletion_vector", fuzz_deletion_vector},
    {"--target=csv", fuzz_csv},
    {"--target=json", fuzz_json},
};

/* libFuzzer gives its callback no context. */
static struct {
    Target *target;
    Fuzzer fuzzer;
    long seconds; /* of processor time, or 0 */
} process;

/* A statement or a Delta log can name any host. The targets' own clients need only socketpair. */
static void forbid_sockets(void) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {.len = COUNT_OF(steps), .filter = steps};
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0,
            "could not shut off the network: %m");
}

/* Parsers are called on the main thread, and count on the stack of the server's threads. */
static void deepen_stack(void) {
    struct rlimit limit = {.rlim_cur = THREAD_STACK_BYTES, .rlim_max = THREAD_STACK_BYTES};
    REQUIRE(setrlimit(RLIMIT_STACK, &limit) == 0, "could not deepen the stack: %m");
}

/* libFuzzer's own limit is on the clock, which says little on a shared machine. It ends in good order at this
 * signal, but without the check for leaks that an exit has. */
static void stop_if_spent(void) {
    if (process.seconds > 0 && clock() / CLOCKS_PER_SEC >= process.seconds) {
        process.seconds = 0;
        check_leaks();
        (void)raise(SIGUSR1);
    }
}

Runner *fuzzer_runner(Fuzzer *fuzzer, bool is_administrator, Arena *arena) {
    if (fuzzer->runner == NULL) {
        fuzzer->runner = runner_open(is_administrator, fuzzer->arena);
    }
    runner_begin_input(fuzzer->runner, arena);
    return fuzzer->runner;
}

const char *input_take_text(Input *input) {
    const char *text = input->bytes;
    size_t length = LESSER(strlen(text) + 1, input->length);
    input->bytes += length;
    input->length -= length;
    return text;
}

int LLVMFuzzerInitialize(int *count, char ***words) {
    for (size_t at = 0; *count > 1 && at < COUNT_OF(targets); at++) {
        if (strcmp((*words)[1], targets[at].flag) == 0) {
            process.target = targets[at].run;
        }
    }
    REQUIRE(process.target != NULL, "the first argument must be --target=NAME: see tests/fuzz/run");
    const char *seconds = getenv("HEADGATE_FUZZ_SECONDS");
    process.seconds = seconds == NULL ? 0 : strtol(seconds, NULL, 10);
    process.fuzzer.arena = arena_create();
    (void)signal(SIGPIPE, SIG_IGN);
    forbid_sockets();
    deepen_stack();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    Arena *arena = arena_create();
    /* Parsers may read the padding that follows an arena's memory, which libFuzzer's lacks. */
    const char *copy = arena_copy_text(arena, (const char *)bytes, length);
    process.target(&process.fuzzer, (Input){.bytes = copy, .length = length, .arena = arena});
    arena_destroy(arena);
    stop_if_spent();
    return 0;
}
