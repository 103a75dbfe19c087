/* Three things deepen a tree: brackets, a run of operators (1 + 1 + 1 leans left), and a chain of joins or
 * set operations. Lists do not, and the grammar keeps AND and OR as lists. So the text between a pair of
 * brackets is cut into items at each separator, and
 *
 *   depth of an item      = its operators + the deepest brackets in it
 *   depth of the brackets = BRACKET_DEPTH + their chain + their deepest item
 *
 * CASE and END count as brackets. The estimate may be too high, as for a * b + c * d. */
#include "planner/parse/depth.h"

#include "planner/parse/parse.h"

enum {
    BRACKET_DEPTH = 2
};

typedef struct Level {
    bool is_case;
    size_t chain;
    size_t deepest_item;
    /* Of the item being read: */
    size_t operators;
    size_t deepest_brackets;
    size_t open_betweens; /* each owns an AND, which then separates nothing */
} Level;

typedef ARRAY(Level) LevelStack;

static const char *const chain_words[] = {"union", "intersect", "except", "join", NULL};
static const char *const separator_words[] = {"and", "or", "when", "then", "else", NULL};
static const char *const operator_words[] = {"is",      "isnull", "notnull", "not", "like", "ilike",
                                             "similar", "in",     "collate", "at",  NULL};

static Level *innermost(const LevelStack *levels) {
    return &levels->items[levels->count - 1];
}

static size_t level_depth(const Level *level) {
    return level->chain + GREATER(level->deepest_item, level->operators + level->deepest_brackets);
}

static void end_item(Level *level) {
    *level = (Level){
        .is_case = level->is_case,
        .chain = level->chain,
        .deepest_item = level_depth(level) - level->chain,
    };
}

static void close_level(LevelStack *levels) {
    if (levels->count > 1) {
        size_t depth = BRACKET_DEPTH + level_depth(innermost(levels));
        levels->count--;
        Level *outer = innermost(levels);
        outer->deepest_brackets = GREATER(outer->deepest_brackets, depth);
    }
}

/* A CASE is left open when the word was only a column's label. */
static void close_cases(LevelStack *levels) {
    while (innermost(levels)->is_case) {
        close_level(levels);
    }
}

static void count_word(LevelStack *levels, const Tokens *tokens, size_t index, Arena *scratch) {
    Level *level = innermost(levels);
    if (tokens_match(tokens, index, "case")) {
        ARRAY_PUSH(scratch, levels, (Level){.is_case = true});
    } else if (level->is_case && tokens_match(tokens, index, "end")) {
        close_level(levels);
    } else if (tokens_match(tokens, index, "between")) {
        level->operators++;
        level->open_betweens++;
    } else if (level->open_betweens > 0 && tokens_match(tokens, index, "and")) {
        level->open_betweens--;
    } else if (tokens_match_any(tokens, index, separator_words)) {
        end_item(level);
    } else if (tokens_match_any(tokens, index, operator_words)) {
        level->operators++;
    } else if (tokens_match_any(tokens, index, chain_words)) {
        close_cases(levels);
        end_item(innermost(levels));
        innermost(levels)->chain++;
    }
}

static void count_punctuation(LevelStack *levels, char symbol, Arena *scratch) {
    if (symbol == '(' || symbol == '[') {
        ARRAY_PUSH(scratch, levels, (Level){0});
    } else if (symbol == ')' || symbol == ']') {
        close_cases(levels);
        close_level(levels);
    } else if (symbol == ',') {
        end_item(innermost(levels));
    }
}

/* Each character of || or ->> is a token. These never start an operator right after another. */
static bool continues_operator(const Tokens *tokens, size_t index) {
    TRY(index > 0);
    Token token = tokens->list.items[index];
    Token previous = tokens->list.items[index - 1];
    return previous.kind == TOKEN_OPERATOR && previous.offset + 1 == token.offset &&
           strchr("|>=", tokens->text[token.offset]) != NULL;
}

static void count_token(LevelStack *levels, const Tokens *tokens, size_t index, Arena *scratch) {
    Token token = tokens->list.items[index];
    /* Each field of (x).a.b.c is a level, but the dot of t.a is none. */
    bool is_further_field = tokens_match(tokens, index, ".") &&
                            (tokens_match(tokens, index - 2, ".") || tokens_match(tokens, index - 1, "]"));
    if ((token.kind == TOKEN_OPERATOR && !continues_operator(tokens, index)) || is_further_field) {
        innermost(levels)->operators++;
    } else if (token.kind == TOKEN_PUNCTUATION) {
        count_punctuation(levels, tokens->text[token.offset], scratch);
    } else if (token.kind == TOKEN_WORD && (index == 0 || !tokens_match(tokens, index - 1, "."))) {
        count_word(levels, tokens, index, scratch); /* after a dot, any word is a name */
    }
}

void depth_report(Error *error) {
    error_set(error, SQLSTATE_STATEMENT_TOO_COMPLEX, "statement is too deeply nested");
    error_set_detail(error, "Brackets, operators, joins and set operations may nest up to %d levels deep.",
                     PARSE_DEPTH_LIMIT);
}

bool depth_check(const Tokens *tokens, Arena *scratch, Error *error) {
    if (tokens->list.count * BRACKET_DEPTH <= PARSE_DEPTH_LIMIT) {
        return true;
    }
    LevelStack levels = {0};
    ARRAY_PUSH(scratch, &levels, (Level){0});
    for (size_t index = 0; index < tokens->list.count; index++) {
        count_token(&levels, tokens, index, scratch);
        if ((levels.count - 1) * BRACKET_DEPTH + level_depth(innermost(&levels)) > PARSE_DEPTH_LIMIT) {
            depth_report(error);
            return false;
        }
    }
    return true;
}
