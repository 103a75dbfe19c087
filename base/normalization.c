#include "base/normalization.h"

#include <unicode/unorm2.h>
#include <unicode/ustring.h>

#include "base/utf8.h"

enum {
    MAXIMUM_GROWTH = 18, /* in UTF-16 units, which U+FDFA reaches */
    BYTES_PER_UNIT = 3,
    PIECE_BYTES = 4096,
};

static MUST_USE bool check_status(UErrorCode status, Error *error) {
    if (U_FAILURE(status)) {
        FAIL(error, SQLSTATE_INTERNAL_ERROR, "normalization failed: %s", u_errorName(status));
    }
    return true;
}

static MUST_USE bool append_piece(const UNormalizer2 *normalizer, const char *text, size_t length,
                                  Buffer *output, Error *error) {
    if (length > INT32_MAX / MAXIMUM_GROWTH / BYTES_PER_UNIT) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "string is too long to normalize");
    }
    /* ICU works in UTF-16. Both such texts lie in the output's spare room, beyond what the result can take.
     */
    int32_t wide_room = (int32_t)length + 1;
    int32_t normal_room = wide_room * MAXIMUM_GROWTH;
    int32_t result_room = normal_room * BYTES_PER_UNIT;
    size_t wide_offset = round_up(output->length + (size_t)result_room, sizeof(UChar));
    char *result =
        buffer_reserve(output, (size_t)result_room + (size_t)(1 + wide_room + normal_room) * sizeof(UChar));
    UChar *wide = (UChar *)(output->data + wide_offset);
    UChar *normal = wide + wide_room;

    UErrorCode status = U_ZERO_ERROR;
    int32_t count = 0;
    u_strFromUTF8(wide, wide_room, &count, text, (int32_t)length, &status);
    count = unorm2_normalize(normalizer, wide, count, normal, normal_room, &status);
    u_strToUTF8(result, result_room, &count, normal, count, &status);
    TRY(check_status(status, error));
    output->length += (size_t)count;
    return true;
}

/* Whether what comes before the place and what comes after can be normalized apart. */
static bool is_boundary(const UNormalizer2 *normalizer, const char *place) {
    TRY(!utf8_is_continuation(*place));
    UChar32 character = 0;
    U8_GET_UNSAFE(place, 0, character);
    return unorm2_hasBoundaryBefore(normalizer, character);
}

bool normalization_append(NormalForm form, const char *text, size_t length, Buffer *output, Error *error) {
    static const UNormalizer2 *(*const instances[])(UErrorCode *) = {
        [NORMAL_FORM_C] = unorm2_getNFCInstance,
        [NORMAL_FORM_D] = unorm2_getNFDInstance,
        [NORMAL_FORM_KC] = unorm2_getNFKCInstance,
        [NORMAL_FORM_KD] = unorm2_getNFKDInstance,
    };
    UErrorCode status = U_ZERO_ERROR;
    const UNormalizer2 *normalizer = instances[form](&status);
    TRY(check_status(status, error));
    /* A piece at a time, which keeps the spare room small. */
    for (size_t start = 0, end = 0; start < length; start = end) {
        end = LESSER(start + PIECE_BYTES, length);
        while (end < length && !is_boundary(normalizer, text + end)) {
            end++;
        }
        TRY(append_piece(normalizer, text + start, end - start, output, error));
    }
    return true;
}
