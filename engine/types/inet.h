/* inet.h: the address of a host, with the length of its network's prefix. A value is a string of that
 * length, in one byte, and then the 4 or 16 bytes of the address. */
#pragma once

#include "engine/types/type.h"

enum {
    INET_VERSION4_BYTES = 4,
    INET_VERSION6_BYTES = 16,
};

typedef struct Inet {
    uint8_t prefix_bits;
    uint8_t address[INET_VERSION6_BYTES];
    size_t size; /* of the address, in bytes */
} Inet;

Inet inet_unpack(const StringView *string);
StringView inet_pack(const Inet *inet, Arena *arena);
/* The address with every bit after the first so many set to zero. */
Inet inet_keep_bits(Inet inet, unsigned bits);
/* Without the prefix. */
void inet_write_address(const Inet *inet, Buffer *output);
