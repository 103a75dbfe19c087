#include "engine/vector/instruction_set.h"

#include <stdlib.h>
#include <string.h>

#define OVERRIDE_VARIABLE "HEADGATE_INSTRUCTION_SET"

static const char *const names[] = {
    [INSTRUCTION_SET_BASELINE] = "baseline",
    [INSTRUCTION_SET_AVX2] = "avx2",
    [INSTRUCTION_SET_AVX512] = "avx512",
};

/* Written once, before main. */
static InstructionSet active;

static InstructionSet best_supported(void) {
#ifdef __x86_64__
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
        !__builtin_cpu_supports("fma")) {
        return INSTRUCTION_SET_BASELINE;
    }
    bool has_avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2");
    return has_avx512 ? INSTRUCTION_SET_AVX512 : INSTRUCTION_SET_AVX2;
#else
    return INSTRUCTION_SET_BASELINE;
#endif
}

__attribute__((constructor)) static void choose_instruction_set(void) {
    active = best_supported();
    const char *wanted = getenv(OVERRIDE_VARIABLE);
    for (InstructionSet set = 0; wanted != NULL && set < active; set++) {
        if (strcmp(wanted, names[set]) == 0) {
            active = set;
        }
    }
}

InstructionSet instruction_set_active(void) {
    return active;
}

const char *instruction_set_name(InstructionSet set) {
    return names[set];
}

bool instruction_set_check(Error *error) {
    const char *wanted = getenv(OVERRIDE_VARIABLE);
    if (wanted == NULL || wanted[0] == '\0' || strcmp(wanted, names[active]) == 0) {
        return true;
    }
    error_set(error, SQLSTATE_INVALID_PARAMETER_VALUE, OVERRIDE_VARIABLE " cannot be \"%s\" here", wanted);
    error_set_hint(error, "The sets are baseline, avx2 and avx512, and this processor goes up to %s.",
                   names[active]);
    return false;
}
