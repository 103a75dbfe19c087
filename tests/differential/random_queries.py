"""Small random tables, and random queries over them that have exactly one right answer.

Every relation has the integer columns x and y, so that any of them can stand anywhere.
"""

import itertools

TABLE_SIZES = {"empty": 0, "one": 1, "few": 4, "several": 7, "many": 12}
# Marks a scalar subquery that may find two rows. Whether it is asked to depends on the plan.
MAY_REPEAT = "/* may repeat */"
COLUMNS = "x integer, y bigint"
COMPARISONS = ["=", "=", "=", "<>", "<", ">=", "IS NOT DISTINCT FROM", "IS DISTINCT FROM"]
AGGREGATES = [
    "count(*)",
    "count({})",
    "min({})",
    "max({})",
    "sum({})",
    "count(DISTINCT {})",
    "sum(DISTINCT {})",
]


def random_rows(random, count):
    return [[random.choice([None, "0", "1", "1", "2", "3", "4"]) for _ in range(2)] for _ in range(count)]


class QueryGenerator:
    """`scope` lists the visible aliases, innermost last. `depth` is how much nesting is still allowed."""

    def __init__(self, random):
        self.random = random
        self.numbers = itertools.count(1)
        self.tables = list(TABLE_SIZES)

    def statement(self):
        self.tables = [*TABLE_SIZES, "few", "several", "many"]
        if self.chance(0.15):
            shared = self.query([], 1)
            self.tables += ["shared"] * 4
            return f"WITH shared (x, y) AS ({shared}) {self.query([], 2)}"
        return self.query([], self.random.choice([1, 2, 2, 3]))

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *makers):
        return self.random.choice(makers)()

    def column(self, scope):
        if not scope:
            return self.constant()
        alias = self.random.choice(scope + scope[-1:] * 2)
        return f"{alias}.{self.random.choice('xy')}"

    def constant(self):
        return self.random.choice(["0", "1", "2", "3", "NULL::integer"])

    def value(self, scope, depth):
        if self.chance(0.6):
            return self.column(scope)
        if depth > 0 and self.chance(0.5):
            return self.scalar_subquery(scope, depth - 1)
        return self.pick(
            self.constant,
            lambda: f"({self.column(scope)} + {self.value(scope, depth)})",
            lambda: f"coalesce({self.column(scope)}, {self.value(scope, depth)})",
            lambda: f"CASE WHEN {self.condition(scope, depth)} THEN {self.value(scope, depth)} ELSE 2 END",
        )

    def aggregate(self, own, scope):
        """The argument must use a column of the query's own, or the aggregate would belong further out."""
        argument = self.column(own) + (f" + {self.column(scope)}" if self.chance(0.2) else "")
        call = self.random.choice(AGGREGATES).format(argument)
        if self.chance(0.1):
            call += f" FILTER (WHERE {self.column(own)} > 1)"
        return f"({call})::bigint"

    def scalar_subquery(self, scope, depth):
        source, own = self.source(scope, depth)
        if self.chance(0.15):
            return f"(SELECT {MAY_REPEAT} {self.value(scope + own, depth)} {source})"
        if self.chance(0.7):
            return f"(SELECT {self.aggregate(own, scope + own)} {source})"
        return f"(SELECT {self.value(scope + own, depth)} {source} ORDER BY 1 LIMIT 1)"

    def condition(self, scope, depth):
        if depth > 0 and self.chance(0.4):
            return self.subquery_test(scope, depth - 1)
        if self.chance(0.65):
            return f"({self.column(scope)} {self.random.choice(COMPARISONS)} {self.value(scope, depth)})"
        return self.pick(
            lambda: f"({self.value(scope, depth)} IS {self.random.choice(['', 'NOT '])}NULL)",
            lambda: f"({self.column(scope)} IN ({self.constant()}, {self.constant()}))",
            lambda: f"({self.column(scope)} {self.random.choice(COMPARISONS)} {self.constant()})",
            lambda: f"({self.condition(scope, depth)} AND {self.condition(scope, 0)})",
            lambda: f"({self.condition(scope, 0)} OR {self.condition(scope, depth)})",
            lambda: f"({self.value(scope, depth)} BETWEEN SYMMETRIC 1 AND {self.value(scope, depth)})",
            lambda: f"(NOT {self.condition(scope, depth)})",
        )

    def subquery_test(self, scope, depth):
        negation = self.random.choice(["", "NOT "])
        if self.chance(0.4):
            return f"({negation}EXISTS ({self.query(scope, depth)}))"
        if self.chance(0.15):
            return f"(({self.column(scope)}, {self.column(scope)}) {negation}IN ({self.query(scope, depth)}))"
        source, own = self.source(scope, depth)
        test = self.random.choice(["IN", "IN", "NOT IN", "< ANY", ">= ALL"])
        return f"({self.column(scope)} {test} (SELECT {self.value(scope + own, depth)} {source}))"

    def relation(self, scope, depth):
        alias = f"t{next(self.numbers)}"
        if depth > 0 and self.chance(0.3):
            return f"LATERAL ({self.query(scope, depth - 1)}) AS {alias} (x, y)", [alias]
        return f"{self.random.choice(self.tables)} AS {alias}", [alias]

    def joined(self, scope, depth, count):
        if count == 1:
            return self.relation(scope, depth)
        kind = self.random.choice(["INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL", "CROSS"])
        left_count = self.random.randrange(1, count)
        left, left_aliases = self.joined(scope, depth, left_count)
        visible = scope if kind in ("RIGHT", "FULL") else scope + left_aliases
        right, right_aliases = self.joined(visible, depth, count - left_count)
        aliases = left_aliases + right_aliases
        terms = []
        if kind == "FULL" or self.chance(0.8):
            terms.append(f"{self.column(left_aliases)} = {self.column(right_aliases)}")
        if not terms or self.chance(0.3):
            terms.append(self.condition(scope + aliases, 0 if kind == "FULL" else depth))
        clause = "" if kind == "CROSS" else f" ON {' AND '.join(terms)}"
        return f"({left} {kind} JOIN {right}{clause})", aliases

    def source(self, scope, depth):
        """FROM and WHERE, and the aliases that they bring."""
        text, own = self.joined(scope, depth, self.random.choice([1, 1, 1, 2] if scope else [1, 2, 3, 4]))
        terms = [self.condition(scope + own, depth) for _ in range(self.random.choice([0, 0, 1, 1, 2]))]
        if scope and self.chance(0.6):
            terms.append(f"{self.column(own)} = {self.column(scope)}")
        return f"FROM {text}" + (f" WHERE {' AND '.join(terms)}" if terms else ""), own

    def grouped(self, scope, depth):
        source, own = self.source(scope, depth)
        key = self.column(own)
        if self.chance(0.3):
            return f"SELECT {self.aggregate(own, scope + own)}, {self.aggregate(own, own)} {source}"
        having = f" HAVING {self.aggregate(own, own)} > {self.column(scope)}" if self.chance(0.3) else ""
        return f"SELECT {key}, {self.aggregate(own, scope + own)} {source} GROUP BY {key}{having}"

    def plain(self, scope, depth):
        source, own = self.source(scope, depth)
        distinct = "DISTINCT " if self.chance(0.1) else ""
        return f"SELECT {distinct}{self.value(scope + own, depth)}, {self.value(scope + own, depth)} {source}"

    def limited_by_one_column(self, scope, depth, limit):
        """Rows that tie are alike, since the second column follows from the first."""
        source, own = self.source(scope, depth)
        key = self.column(own)
        follower = f"(SELECT count(*) FROM several WHERE x {self.random.choice(COMPARISONS)} {key})"
        return f"SELECT {key}, {follower} {source} ORDER BY 1 {limit}"

    def query(self, scope, depth):
        if self.chance(0.6):
            return self.plain(scope, depth)
        operator = self.random.choice(["UNION ALL", "UNION ALL", "UNION", "INTERSECT", "EXCEPT"])
        limit = f"LIMIT {self.random.randrange(4)} OFFSET {self.random.randrange(2)}"
        return self.pick(
            lambda: self.grouped(scope, depth),
            lambda: self.grouped(scope, depth),
            lambda: f"{self.plain(scope, depth)} ORDER BY 1 DESC, 2 {limit}",
            lambda: f"SELECT DISTINCT ON (1) * FROM ({self.plain(scope, depth)}) AS p (x, y) ORDER BY 1, 2",
            lambda: self.limited_by_one_column(scope, depth, limit),
            lambda: f"({self.query(scope, depth)}) {operator} ({self.plain(scope, 0)})",
            lambda: f"VALUES ({self.value(scope, depth)}, 1), (2, {self.column(scope)})",
        )
