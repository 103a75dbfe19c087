/* text_kernels.h: the loops of text functions that are compiled for each instruction set. */
#pragma once

#include "engine/vector/instruction_set.h"
#include "engine/vector/vector.h"

typedef struct TextKernels {
    void (*count_characters)(const StringView *strings, Selection live, int32_t *counts);
    /* Lowers the ASCII letters of a string's text, and writes up to 63 bytes more than it has. False if it
     * may hold one of the two other characters whose lower case is ASCII. */
    bool (*lower_ascii)(const char *text, size_t length, char *output);
} TextKernels;

DECLARE_KERNEL_TABLE(TextKernels, text_kernels);
