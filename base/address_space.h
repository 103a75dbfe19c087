/* address_space.h: living under `ulimit -v` or `ulimit -d`. Those count memory that is mapped but never
 * touched, such as most of a stack, and past them malloc fails, which ends the process. So a cap is divided
 * up beforehand, and whatever is large and may fail asks first whether it would leave room for malloc. */
#pragma once

#include "base/common.h"

#define NO_ADDRESS_CAP SIZE_MAX
#define LEAST_ADDRESS_CAP_BYTES (768 * MEBIBYTE)

/* The lesser of the two. */
size_t address_space_cap_bytes(void);
/* What a cap that is large enough leaves after the program, stacks and the unused ends of malloc's heaps. */
size_t address_space_data_bytes(size_t cap_bytes);
/* Keeps the heaps to their part. Call it before any thread is started. */
void address_space_restrain_malloc(size_t cap_bytes);
/* Whether that much more can be mapped, with some to spare. Reads /proc if there is a cap. */
bool address_space_has_room(size_t size);
