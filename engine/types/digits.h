/* digits.h: the decimal digits of integers, without printf. */
#pragma once

#include "base/buffer.h"

enum {
    INT128_DIGITS = 39
};

extern const Int128 powers_of_ten[INT128_DIGITS];

static inline Int128 power_of_ten(int exponent) {
    assert(exponent >= 0 && exponent < INT128_DIGITS);
    return powers_of_ten[exponent];
}

static inline UInt128 integer_magnitude(Int128 integer) {
    return integer < 0 ? -(UInt128)integer : (UInt128)integer;
}

static inline unsigned bit_width128(UInt128 number) {
    uint64_t high = (uint64_t)(number >> 64);
    return high != 0 ? 64 + bit_width(high) : bit_width((uint64_t)number);
}

/* Zero has one digit. */
static inline int digits_count(UInt128 number) {
    number |= 1;
    /* 1233 / 4096 is the logarithm of two, closely enough to be at most one digit short. */
    int estimate = (int)(bit_width128(number) * 1233 / 4096);
    return estimate + (number >= (UInt128)powers_of_ten[estimate]);
}

/* Writes exactly `count` digits, with zeros in front of a number that has fewer. */
void digits_write(UInt128 number, size_t count, char *text);
/* With zeros in front, up to `minimum_count` digits. */
void digits_append(UInt128 number, size_t minimum_count, Buffer *output);
void digits_append_signed(Int128 number, Buffer *output);

static inline bool digit_is_decimal(char byte) {
    return byte >= '0' && byte <= '9';
}

/* The value of a hexadecimal digit in either case, or -1. */
static inline int digit_hex_value(char byte) {
    /* Sums take the place of branches, which no processor could predict here. */
    uint8_t digit = (uint8_t)(byte - '0');
    uint8_t letter = (uint8_t)((byte | 0x20) - 'a');
    return -1 + (digit < 10) * (digit + 1) + (letter < 6) * (letter + 11);
}

/* Writes two lower-case digits for each byte. */
void digits_write_hex(const void *bytes, size_t length, char *text);
