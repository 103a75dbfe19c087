/* instruction_set.h: one source, several processors. The build compiles every file named
 * *.kernels.c once per instruction set. Such a file exports one table of function pointers, named
 * with KERNEL_SYMBOL, and callers reach the table that suits this machine with KERNEL_TABLE. */
#pragma once

#include "base/error.h"

typedef enum InstructionSet {
    INSTRUCTION_SET_BASELINE,
    INSTRUCTION_SET_AVX2,   /* x86-64-v3 */
    INSTRUCTION_SET_AVX512, /* x86-64-v4 with VBMI and VBMI2 */
} InstructionSet;

/* The best that the processor has, or a lesser one named by HEADGATE_INSTRUCTION_SET. Settled
 * before main runs. */
InstructionSet instruction_set_active(void);
const char *instruction_set_name(InstructionSet set);
/* Fails if HEADGATE_INSTRUCTION_SET names something unknown, or more than the processor has. */
MUST_USE bool instruction_set_check(Error *error);

#ifndef KERNEL_TARGET
#define KERNEL_TARGET baseline
#endif
#define KERNEL_PASTE(name, target) name##_##target
#define KERNEL_EXPAND(name, target) KERNEL_PASTE(name, target)
#define KERNEL_SYMBOL(name) KERNEL_EXPAND(name, KERNEL_TARGET)

#ifdef __x86_64__
#define DECLARE_KERNEL_TABLE(Type, name) extern const Type name##_baseline, name##_avx2, name##_avx512
#define KERNEL_TABLE(name)                                               \
    (instruction_set_active() == INSTRUCTION_SET_AVX512 ? &name##_avx512 \
     : instruction_set_active() == INSTRUCTION_SET_AVX2 ? &name##_avx2   \
                                                        : &name##_baseline)
#else
#define DECLARE_KERNEL_TABLE(Type, name) extern const Type name##_baseline
#define KERNEL_TABLE(name) (&name##_baseline)
#endif
