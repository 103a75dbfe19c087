#include "planner/parse/syntax.h"

/* A position of 0 is unknown, not early. */
static int earlier(int left, int right) {
    return left == 0 || (right != 0 && right < left) ? right : left;
}

int syntax_start(const Syntax *expression) {
    int start = expression->position;
    if (expression->kind == SYNTAX_CAST) {
        start = earlier(start, expression->type.position);
    }
    if (expression->arguments.count > 0) {
        start = earlier(start, syntax_start(expression->arguments.items[0]));
    }
    return start;
}
