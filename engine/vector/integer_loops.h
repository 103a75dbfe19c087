/* integer_loops.h: each loop of IntegerKernels, written once. vector.kernels.c includes this file
 * once per width, with BITS, Signed and Unsigned defined. */

#define LOOP(name) KERNEL_EXPAND(name, BITS)

#define DEFINE_RESIZE(to_bits, Target)                                                               \
    static void LOOP(resize_to_##to_bits##_from)(const void *values, Selection live, void *result) { \
        const Signed *restrict from = values;                                                        \
        Target *restrict to = result;                                                                \
        FOR_EACH_LIVE_ROW(live, row, to[row] = (Target)from[row]);                                   \
    }
DEFINE_RESIZE(8, int8_t)
DEFINE_RESIZE(16, int16_t)
DEFINE_RESIZE(32, int32_t)
DEFINE_RESIZE(64, int64_t)
DEFINE_RESIZE(128, Int128)
#undef DEFINE_RESIZE

static Bounds LOOP(measure)(const void *values, Selection live) {
    const Signed *numbers = values;
    Signed minimum = numbers[selection_row(live, 0)];
    Signed maximum = minimum;
    FOR_EACH_LIVE_ROW(live, row, {
        minimum = LESSER(minimum, numbers[row]);
        maximum = GREATER(maximum, numbers[row]);
    });
    return (Bounds){minimum, maximum};
}

static void LOOP(fill)(const void *value, Selection live, void *result) {
    const Signed number = *(const Signed *)value;
    Signed *to = result;
    FOR_EACH_LIVE_ROW(live, row, to[row] = number);
}

static void LOOP(gather)(const void *values, const uint32_t *restrict indexes, Selection live, void *result) {
    const Signed *restrict from = values;
    Signed *restrict to = result;
    FOR_EACH_LIVE_ROW(live, row, to[row] = from[indexes[row]]);
}

static void LOOP(compact)(const void *values, Selection live, void *result) {
    const Signed *restrict from = values;
    Signed *restrict to = result;
    FOR_EACH_LIVE_ROW(live, row, *to++ = from[row]);
}

#define ARITHMETIC_LOOPS(operator)                                                         \
    if (operands == OPERANDS_LEFT_CONSTANT) {                                              \
        FOR_EACH_LIVE_ROW(live, row, to[row] = (Signed)(first[0] operator second[row]));   \
    } else if (operands == OPERANDS_RIGHT_CONSTANT) {                                      \
        FOR_EACH_LIVE_ROW(live, row, to[row] = (Signed)(first[row] operator second[0]));   \
    } else {                                                                               \
        FOR_EACH_LIVE_ROW(live, row, to[row] = (Signed)(first[row] operator second[row])); \
    }

static ALWAYS_INLINE void LOOP(typed_arithmetic)(Arithmetic operation, Operands operands,
                                                 const Signed *restrict first, const Signed *restrict second,
                                                 Selection live, Signed *restrict to) {
    if (operation == ARITHMETIC_ADD) {
        ARITHMETIC_LOOPS(+)
    } else if (operation == ARITHMETIC_SUBTRACT) {
        ARITHMETIC_LOOPS(-)
    } else {
        ARITHMETIC_LOOPS(*)
    }
}
#undef ARITHMETIC_LOOPS

static void LOOP(arithmetic)(Arithmetic operation, Operands operands, const void *left, const void *right,
                             Selection live, void *result) {
    LOOP(typed_arithmetic)(operation, operands, left, right, live, result);
}

/* Two loops serve all six comparisons: the others swap the operands or invert the answer. */
static void LOOP(compare)(Comparison comparison, const void *left, const void *right, Selection live,
                          uint8_t *restrict result) {
    bool swap = comparison == COMPARE_GREATER || comparison == COMPARE_LESS_OR_EQUAL;
    const Signed *first = swap ? right : left;
    const Signed *second = swap ? left : right;
    const uint8_t invert = comparison == COMPARE_NOT_EQUAL || comparison == COMPARE_LESS_OR_EQUAL ||
                           comparison == COMPARE_GREATER_OR_EQUAL;
    if (comparison == COMPARE_EQUAL || comparison == COMPARE_NOT_EQUAL) {
        FOR_EACH_LIVE_ROW(live, row, result[row] = (first[row] == second[row]) ^ invert);
    } else {
        FOR_EACH_LIVE_ROW(live, row, result[row] = (first[row] < second[row]) ^ invert);
    }
}

static void LOOP(test_range)(const void *values, Bounds range, bool inside, Selection live,
                             uint8_t *restrict result) {
    const Unsigned *numbers = values;
    const Unsigned base = (Unsigned)range.minimum;
    const Unsigned span = (Unsigned)range.maximum - base;
    const uint8_t invert = !inside;
    FOR_EACH_LIVE_ROW(live, row, result[row] = ((Unsigned)(numbers[row] - base) <= span) ^ invert);
}

/* For a batch whose values reach only a short stretch of the bitmap: a small range, or keys in order. */
static bool LOOP(test_window)(const Signed *numbers, Bounds window, Int128 base, const uint64_t *bitmap,
                              Selection live, uint8_t *restrict result) {
    TRY(window.minimum <= window.maximum && window_pays((size_t)(window.maximum - window.minimum), live));
    const size_t first_bit = (size_t)(window.minimum - base);
    const Unsigned least = (Unsigned)window.minimum;
    const Unsigned span = (Unsigned)window.maximum - least;
    const uint16_t skew = first_bit % 8;
    uint16_t places[BATCH_ROWS];
    for (size_t row = 0; row < live.extent; row++) {
        Unsigned offset = (Unsigned)numbers[row] - least;
        places[row] = offset <= span ? (uint16_t)((uint16_t)offset + skew) : UINT16_MAX;
    }
    look_up_bits((const uint8_t *)bitmap + first_bit / 8, ((size_t)span + skew) / 8 + 1, places, live.extent,
                 result);
    return true;
}

static void LOOP(test_bitmap)(const void *values, Bounds bounds, Bounds range, const uint64_t *bitmap,
                              Selection live, uint8_t *restrict result) {
    if (LOOP(test_window)(values, bounds_intersection(bounds, range), range.minimum, bitmap, live, result)) {
        return;
    }
    /* Wide enough that no value, however far outside the range, wraps round into it. */
    typedef __typeof__((Unsigned)0 + (uint64_t)0) Offset;
    const Signed *numbers = values;
    const Offset base = (Offset)range.minimum;
    const Offset outside = (Offset)range.maximum - base + 1;
    FOR_EACH_LIVE_ROW(live, row, {
        Offset offset = (Offset)numbers[row] - base;
        size_t bit = (size_t)LESSER(offset, outside);
        result[row] = (uint8_t)(bitmap[bit / 64] >> bit % 64);
    });
    /* Apart, since in that loop the compiler does it in memory, a row at a time. */
    for (size_t row = 0; row < live.extent; row++) {
        result[row] &= 1;
    }
}

static int64_t LOOP(sum)(const void *values, Selection live) {
    const Signed *numbers = values;
    int64_t total = 0;
    FOR_EACH_LIVE_ROW(live, row, total += (int64_t)numbers[row]);
    return total;
}

static void LOOP(hash)(const void *values, Selection live, uint64_t *restrict hashes) {
    const Signed *numbers = values;
    FOR_EACH_LIVE_ROW(live, row, {
        uint64_t word = BITS == 128 ? hash_fold_integer(numbers[row]) : (uint64_t)numbers[row];
        hashes[row] = hash_mix(hashes[row], word);
    });
}

static void LOOP(pack)(const void *values, uint64_t base, uint64_t factor, Selection live,
                       uint64_t *restrict words) {
    const Signed *numbers = values;
    FOR_EACH_LIVE_ROW(live, row, words[row] += ((uint64_t)numbers[row] - base) * factor);
}

#undef LOOP
#undef BITS
#undef Signed
#undef Unsigned
