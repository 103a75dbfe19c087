/* normalization.h: Unicode's normal forms, by ICU. All text here is valid UTF-8. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef enum NormalForm {
    NORMAL_FORM_C,
    NORMAL_FORM_D,
    NORMAL_FORM_KC,
    NORMAL_FORM_KD,
} NormalForm;

/* The normal form may be eleven times as long as the text. */
MUST_USE bool normalization_append(NormalForm form, const char *text, size_t length, Buffer *output,
                                   Error *error);
