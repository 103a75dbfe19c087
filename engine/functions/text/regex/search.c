#include "engine/functions/text/regex/search.h"

#include "base/utf8.h"

enum {
    CACHED_PATTERNS = 32
};

typedef struct CachedPattern {
    Arena *arena; /* which holds the rest */
    StringView pattern;
    RegexOptions options;
    Regex *regex; /* NULL if the place is free */
} CachedPattern;

typedef struct PatternCache {
    RegexMatcher *matcher;
    Buffer *translation;
    size_t latest; /* to be used */
    size_t oldest; /* to be compiled, and so the next to go */
    CachedPattern patterns[CACHED_PATTERNS];
} PatternCache;

const RegexParameter regex_start_parameter = {.name = "start", .least = 1, .most = INT32_MAX};

bool regex_read_parameter(const Call *call, const Value *arguments, size_t index,
                          const RegexParameter *parameter, int64_t *value, Error *error) {
    const Value *argument = optional_argument(call, arguments, index);
    *value = argument == NULL ? parameter->least : (int64_t)argument->integer;
    if (*value < parameter->least || *value > parameter->most) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid value for parameter \"%s\": %d",
             parameter->name, (int)*value);
    }
    return true;
}

bool regex_read_flags(const Value *letters, RegexFlags *flags, Error *error) {
    *flags = (RegexFlags){0};
    for (size_t at = 0; letters != NULL && at < letters->string.length; at++) {
        const char *letter = string_data(&letters->string) + at;
        /* As a flag, though not within a pattern, PostgreSQL's "e" comes to the same as its "b". */
        if (*letter == 'g') {
            flags->is_global = true;
        } else if (!regex_apply_option(&flags->options, (char)(*letter == 'e' ? 'b' : *letter))) {
            FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid regular expression option: \"%.*s\"",
                 (int)utf8_skip_characters(letter, letters->string.length - at, 1), letter);
        }
    }
    return true;
}

bool regex_read_options(const Call *call, const Value *letters, RegexOptions *options, Error *error) {
    RegexFlags flags;
    TRY(regex_read_flags(letters, &flags, error));
    if (flags.is_global) {
        error_set(error, SQLSTATE_INVALID_PARAMETER_VALUE, "%s() does not support the \"global\" option",
                  call->function->name);
        if (strcmp(call->function->name, "regexp_match") == 0) {
            error_set_hint(error, "Use the regexp_matches function instead.");
        }
        return false;
    }
    *options = flags.options;
    return true;
}

static bool are_same_options(RegexOptions left, RegexOptions right) {
    return left.syntax == right.syntax && left.ignores_case == right.ignores_case &&
           left.is_expanded == right.is_expanded && left.stops_at_newline == right.stops_at_newline &&
           left.anchors_at_newline == right.anchors_at_newline &&
           left.knows_only_ascii == right.knows_only_ascii;
}

static bool holds(const CachedPattern *cached, const StringView *pattern, RegexOptions options) {
    return cached->regex != NULL && string_equal(&cached->pattern, pattern) &&
           are_same_options(cached->options, options);
}

static MUST_USE Regex *compile(const Call *call, PatternCache *cache, const StringView *pattern,
                               RegexOptions options, Error *error) {
    RegexSource source;
    cache->translation->length = 0;
    TRY(regex_translate(string_data(pattern), pattern->length, options, cache->translation, &source, error));
    cache->latest = cache->oldest;
    cache->oldest = (cache->oldest + 1) % CACHED_PATTERNS;
    CachedPattern *cached = &cache->patterns[cache->latest];
    if (cached->arena == NULL) {
        cached->arena = arena_create_child(call->state_arena);
    }
    arena_reset(cached->arena);
    cached->pattern = string_view_copy(cached->arena, string_data(pattern), pattern->length);
    cached->options = options;
    cached->regex = regex_compile(cache->matcher, &source, cached->arena, error);
    return cached->regex;
}

Regex *regex_prepare(const Call *call, const StringView *pattern, RegexOptions options, Error *error) {
    options.knows_only_ascii = call->function->knows_only_ascii;
    PatternCache *cache = *call->state;
    if (cache == NULL) {
        cache = *call->state = NEW(call->state_arena, PatternCache);
        cache->matcher = regex_matcher_create(call->state_arena);
        cache->translation = buffer_create(call->state_arena);
    }
    for (size_t step = 0; step < CACHED_PATTERNS; step++) {
        size_t index = (cache->latest + step) % CACHED_PATTERNS;
        if (holds(&cache->patterns[index], pattern, options)) {
            cache->latest = index;
            return cache->patterns[index].regex;
        }
    }
    return compile(call, cache, pattern, options, error);
}

bool search_open(const Call *call, const Value *arguments, RegexOptions options, RegexDetail detail,
                 Search *search, Error *error) {
    *search = (Search){
        .regex = regex_prepare(call, &arguments[1].string, options, error),
        .detail = detail,
        .text = string_data(&arguments[0].string),
        .length = arguments[0].string.length,
    };
    return search->regex != NULL;
}

void search_skip(Search *search, size_t characters) {
    search->next = utf8_skip_characters(search->text, search->length, characters);
    search->next +=
        search->next == search->length && utf8_count_characters(search->text, search->length) < characters;
}

bool search_next(Search *search, Error *error) {
    search->spans = NULL;
    if (search->next <= search->length) {
        TRY(regex_search(search->regex, search->text, search->length, search->next, search->detail,
                         &search->spans, error));
    }
    if (search->spans == NULL) {
        return true;
    }
    /* After an empty match, a character is passed over. */
    search->next = search->spans[0].end;
    if (search->next == search->spans[0].start) {
        do {
            search->next++;
        } while (search->next < search->length && utf8_is_continuation(search->text[search->next]));
    }
    return true;
}

bool search_advance(Search *search, int64_t count, Error *error) {
    do {
        TRY(search_next(search, error));
    } while (--count > 0 && search->spans != NULL);
    return true;
}

Value regex_span_text(const char *text, RegexSpan span) {
    return span.start == REGEX_UNMATCHED
               ? value_null()
               : value_string(string_view(text + span.start, span.end - span.start));
}
