#include "engine/functions/coding.h"

typedef struct Coding {
    Function function;
    Lexicon *lexicon;
} Coding;

static Lexicon *lexicon_of(const Function *function) {
    return CONTAINER_OF(function, const Coding, function)->lexicon;
}

static bool encode(const Call *call, Vector *result, Error *error) {
    Lexicon *lexicon = lexicon_of(call->function);
    if (*call->state == NULL) {
        *call->state = lexicon_coder_create(lexicon, call->budget, call->state_arena);
    }
    uint32_t *codes = lexicon_encode(*call->state, call->arguments, call->live, call->scratch, error);
    *result =
        (Vector){.layout = LAYOUT_INT32, .data = codes, .bounds = {0, (Int128)lexicon_size(lexicon) - 1}};
    return codes != NULL;
}

static bool decode(const Call *call, Vector *result, Error *error) {
    uint32_t *codes = vector_resize(call->arguments, LAYOUT_INT32, call->live, call->scratch).data;
    *result = lexicon_decode(lexicon_of(call->function), codes, NULL, call->scratch);
    return true;
}

static Expression *make_call(Arena *arena, Coding coding, const Expression *argument, Type type) {
    coding.function.arguments[0] = argument->type.id;
    coding.function.result = type.id;
    coding.function.never_fails = true;
    Expression *call = expression_create(arena, EXPRESSION_CALL, type, &argument, 1);
    call->function = &((Coding *)arena_copy(arena, &coding, sizeof coding))->function;
    return call;
}

const Expression *coding_encode(Arena *arena, Lexicon *lexicon, const Expression *string) {
    Coding coding = {.function = {.name = "code_of", .kernel = encode, .takes_dictionaries = true},
                     .lexicon = lexicon};
    return make_call(arena, coding, string, type_plain(TYPE_INTEGER));
}

const Expression *coding_decode(Arena *arena, Lexicon *lexicon, const Expression *code, Type type) {
    return make_call(arena, (Coding){.function = {.name = "string_of", .kernel = decode}, .lexicon = lexicon},
                     code, type);
}

Lexicon *coding_decoded_lexicon(const Expression *expression) {
    bool is_one = expression->kind == EXPRESSION_CALL && expression->function->kernel == decode;
    return is_one ? lexicon_of(expression->function) : NULL;
}
