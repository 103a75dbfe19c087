#include "engine/functions/text/collated.h"

#include <ctype.h>

#include "engine/functions/text/text.h"

/* What one place in a plan keeps. */
typedef struct Collated {
    Collation *language; /* NULL for COLLATION_ASCII */
    Buffer *output;
    void *like_state;
} Collated;

CollationKind collation_kind(const char *name) {
    if (strcmp(name, "default") == 0 || strcmp(name, "C.utf8") == 0) {
        return COLLATION_DEFAULT;
    }
    if (strcmp(name, "C") == 0 || strcmp(name, "POSIX") == 0 || strcmp(name, "ucs_basic") == 0) {
        return COLLATION_ASCII;
    }
    return collation_exists(name) ? COLLATION_LANGUAGE : COLLATION_UNKNOWN;
}

static MUST_USE Collated *open_collation(const Call *call, Error *error) {
    if (*call->state == NULL) {
        Collated *collated = NEW(call->state_arena, Collated);
        collated->output = buffer_create(call->state_arena);
        if (!call->function->knows_only_ascii) {
            const StringView *given =
                vector_string(&call->arguments[call->argument_count - 1], selection_row(call->live, 0));
            const char *name = arena_copy_text(call->scratch, string_data(given), given->length);
            TRY(collated->language = collation_open(name, call->state_arena, error));
        }
        *call->state = collated;
    }
    Collated *collated = *call->state;
    collated->output->length = 0;
    return collated;
}

static MUST_USE bool make_key(const Call *call, StringView text, StringView *key, Error *error) {
    const Collated *collated = open_collation(call, error);
    TRY(collated);
    TRY(collation_append_key(collated->language, string_data(&text), text.length, collated->output, error));
    return kernel_copy_string(call, collated->output->data, collated->output->length, key, error);
}
DEFINE_UNARY_KERNEL(key_kernel, make_key, StringView, StringView)

static void append_in_ascii_case(const char *text, size_t length, LetterCase wanted, Buffer *output) {
    for (size_t at = 0; at < length; at++) {
        bool starts_word = at == 0 || !isalnum((unsigned char)text[at - 1]);
        bool is_upper = wanted == UPPER_CASE || (wanted == TITLE_CASE && starts_word);
        buffer_append_byte(output, (char)(is_upper ? toupper : tolower)((unsigned char)text[at]));
    }
}

static MUST_USE bool change_case(const Call *call, const StringView *text, LetterCase wanted,
                                 StringView *result, Error *error) {
    const Collated *collated = open_collation(call, error);
    TRY(collated);
    Buffer *output = collated->output;
    if (collated->language == NULL) {
        append_in_ascii_case(string_data(text), text->length, wanted, output);
    } else {
        TRY(collation_append_in_case(collated->language, string_data(text), text->length, wanted, output,
                                     error));
    }
    return kernel_copy_string(call, output->data, output->length, result, error);
}

static MUST_USE bool change_argument_case(const Call *call, size_t index, LetterCase wanted, Vector *result,
                                          Error *error) {
    const Vector *texts = &call->arguments[index];
    Selection slots = text_allocate_like(call, texts, result);
    StringView *strings = result->data;
    FOR_EACH_LIVE_ROW(slots, row,
                      TRY(change_case(call, vector_string(texts, row), wanted, &strings[row], error)));
    return true;
}

static MUST_USE bool case_kernel(const Call *call, Vector *result, Error *error) {
    return change_argument_case(call, 0, text_case_named(call->function->name), result, error);
}

static MUST_USE bool like_any_case_kernel(const Call *call, Vector *result, Error *error) {
    Vector texts;
    Vector patterns;
    TRY(change_argument_case(call, 0, LOWER_CASE, &texts, error));
    TRY(change_argument_case(call, 1, LOWER_CASE, &patterns, error));
    Call matching = *call;
    matching.state = &((Collated *)*call->state)->like_state;
    return like_match_vectors(&matching, &texts, &patterns, result, error);
}

const Function collated_key_function =
    INFALLIBLE_FUNCTION("collation_key", TYPE_BYTEA, key_kernel, TYPE_TEXT, TYPE_TEXT);

static const Function variants[] = {
    INFALLIBLE_FUNCTION("upper", TYPE_TEXT, case_kernel, TYPE_TEXT, TYPE_TEXT),
    INFALLIBLE_FUNCTION("lower", TYPE_TEXT, case_kernel, TYPE_TEXT, TYPE_TEXT),
    INFALLIBLE_FUNCTION("initcap", TYPE_TEXT, case_kernel, TYPE_TEXT, TYPE_TEXT),
    INFALLIBLE_FUNCTION("~~*", TYPE_BOOLEAN, like_any_case_kernel, TYPE_TEXT, TYPE_TEXT, TYPE_TEXT),
    INFALLIBLE_FUNCTION("!~~*", TYPE_BOOLEAN, like_any_case_kernel, TYPE_TEXT, TYPE_TEXT, TYPE_TEXT),
};

const Function *collated_variant(const Function *plain) {
    for (size_t index = 0; index < COUNT_OF(variants); index++) {
        if (strcmp(variants[index].name, plain->name) == 0 && type_is_string(plain->arguments[0])) {
            return &variants[index];
        }
    }
    return NULL;
}

bool collated_asks_about_letters(const Function *plain) {
    static const char *const matchers[] = {"~", "!~", "~*", "!~*", "substring"};
    for (size_t at = 0; at < COUNT_OF(matchers) && plain->arguments[1] == TYPE_TEXT; at++) {
        if (strcmp(plain->name, matchers[at]) == 0) {
            return true;
        }
    }
    return strncmp(plain->name, "regexp_", strlen("regexp_")) == 0 || collated_variant(plain) != NULL;
}

Function collated_ascii_variant(const Function *plain) {
    const Function *cased = collated_variant(plain);
    Function variant = *plain;
    variant.knows_only_ascii = true;
    variant.kernel = cased != NULL ? cased->kernel : plain->kernel;
    return variant;
}
