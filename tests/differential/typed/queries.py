"""Whole queries over small typed tables. Each has exactly one right answer, and nothing in it can fail.

Equal values always print alike here, so it does not matter which of them stands for a group. Whatever
depends on the order of rows gets an order over all their columns.
"""

import itertools
from dataclasses import dataclass

from differential.typed.signatures import COMPARISONS
from differential.typed.statement import Statement

VALUES = {
    "bigint": ["0", "1", "1", "2", "3", "4", "-2", "7"],
    "numeric(30,2)": ["0.00", "1.00", "1.50", "2.00", "-3.25", "4.75"],
    "double precision": ["0.5", "1", "2", "-1.25", "NaN"],
    "text": ["a", "b", "ab", "", "B", "a rather long string", "é"],
    "date": ["2024-01-01", "2024-01-02", "2024-01-31", "2024-02-29"],
    "boolean": ["t", "f"],
}
INTEGER, NUMERIC, DOUBLE, TEXT, DATE, BOOLEAN = VALUES
COMMON_TYPES = [INTEGER, INTEGER, INTEGER, *VALUES]
TABLE_COLUMNS = {"i": INTEGER, "j": INTEGER, "n": NUMERIC, "f": DOUBLE, "s": TEXT, "d": DATE, "b": BOOLEAN}
TABLE_ROWS = {"none": 0, "single": 1, "small": 5, "medium": 9, "large": 40}
RANGE_OFFSETS = {
    INTEGER: ["1", "2"],
    NUMERIC: ["0.5", "2"],
    DOUBLE: ["1", "0.5"],
    DATE: ["'1 day'", "'1 mon'"],
}

# By result type. {0}, {1}... are operands of the types that follow the template.
OPERATIONS = {
    INTEGER: [
        ("({} + {})", INTEGER, INTEGER),
        ("({} - {})", INTEGER, INTEGER),
        ("({} % 3)", INTEGER),
        ("({} / 2)", INTEGER),
        ("length({})::bigint", TEXT),
        ("({} - {})::bigint", DATE, DATE),
        ("round({})::bigint", NUMERIC),
    ],
    NUMERIC: [("({} + {})::numeric(30,2)", NUMERIC, INTEGER), ("({} * 1.5)::numeric(30,2)", NUMERIC)],
    DOUBLE: [("({} + {})", DOUBLE, INTEGER), ("abs({})", DOUBLE)],
    TEXT: [("({} || {})", TEXT, TEXT), ("upper({})", TEXT), ("left({}, 1)", TEXT), ("({})::text", INTEGER)],
    DATE: [("({} + ({} % 9)::int)", DATE, INTEGER)],
    BOOLEAN: [
        ("({} AND {})", BOOLEAN, BOOLEAN),
        ("({} OR {})", BOOLEAN, BOOLEAN),
        ("(NOT {})", BOOLEAN),
        ("({} LIKE 'a%')", TEXT),
    ],
}
# By result type: the call, what follows it, and the operand's type.
AGGREGATES = {
    INTEGER: [
        ("count({})", "", TEXT),
        ("count({})", "", INTEGER),
        ("sum({})", "::bigint", INTEGER),
        ("bit_or({})", "", INTEGER),
    ],
    NUMERIC: [
        ("sum({})", "::numeric(30,2)", NUMERIC),
        ("avg({})", "::numeric(30,2)", INTEGER),
        ("var_samp({})", "::numeric(30,2)", INTEGER),
    ],
    DOUBLE: [("sum({})", "", DOUBLE)],
    TEXT: [],
    DATE: [],
    BOOLEAN: [("bool_and({})", "", BOOLEAN), ("bool_or({})", "", BOOLEAN)],
}


def query_tables(random):
    """Yields each table's name, its columns' definitions and its rows."""
    for table, count in TABLE_ROWS.items():
        rows = [
            [random.choice([None, *VALUES[type]]) for type in TABLE_COLUMNS.values()] for _ in range(count)
        ]
        yield table, [f"{name} {type}" for name, type in TABLE_COLUMNS.items()], rows


@dataclass(frozen=True)
class Column:
    sql: str
    type: str


class QueryGenerator:
    """`scope` lists the visible columns, and `depth` is how much nesting is still allowed."""

    def __init__(self, random):
        self.random = random
        self.pick = random.choice
        self.grouping_set_depth = 0

    def chance(self, probability):
        return self.random.random() < probability

    def some(self, items, least, most):
        return self.random.sample(items, self.random.randint(min(least, len(items)), min(most, len(items))))

    def types(self):
        return [self.pick(COMMON_TYPES) for _ in range(self.random.randint(1, 3))]

    def statement(self):
        self.numbers = itertools.count(1)
        self.tables = dict.fromkeys(TABLE_ROWS, TABLE_COLUMNS)
        self.table_budget = 5
        prefix = self.common_table() if self.chance(0.2) else ""
        types = self.types()
        body = self.query(types, [], self.pick([1, 2, 2, 3]))
        if self.chance(0.3):
            order = self.order([f"c{at}" for at in range(len(types))])
            return Statement(
                "query", f"{prefix}SELECT * FROM ({body}) result ORDER BY {order}", is_ordered=True
            )
        return Statement("query", f"{prefix}SELECT * FROM ({body}) result" if prefix else body)

    def common_table(self):
        types = [INTEGER, self.pick(COMMON_TYPES)]
        body = self.query(types, [], 1)
        if is_recursive := self.chance(0.5):
            joined = self.pick(["", " JOIN small ON i = c0 % 3", " LEFT JOIN single ON j > c0"])
            carried = self.pick(["c1", "c1", self.constant(types[1])])
            step = f"SELECT c0 + 2, {carried} FROM common{joined} WHERE c0 BETWEEN -2 AND 4"
            seed = f"SELECT * FROM (SELECT * FROM ({body}) seed ORDER BY 1, 2 LIMIT 4) few"
            body = f"{seed} {self.pick(['UNION', 'UNION ALL'])} {step}"
        self.tables["common"] = {"c0": types[0], "c1": types[1]}
        return f"WITH {'RECURSIVE ' * is_recursive}common AS {self.pick(['', '', 'MATERIALIZED '])}({body}) "

    def order(self, keys):
        keys = self.random.sample(keys, len(keys))
        return ", ".join(
            key + self.pick(["", "", " DESC", " NULLS FIRST", " DESC NULLS LAST"]) for key in keys
        )

    # Queries. Each gives the columns c0, c1... of the wanted types.

    def query(self, types, scope, depth):
        shapes = [self.plain] * 4 + [self.grouped] * 3 + [self.windowed] * 2 + [self.values]
        shapes += [self.set_operation, self.limited, self.distinct_on] * (depth > 0)
        return self.pick(shapes)(types, scope, depth)

    def body(self, scope, depth):
        """FROM and WHERE, and the columns that they give."""
        source, columns = self.relation(scope, depth)
        where = (
            f" WHERE {self.condition(scope, columns, depth)}" if self.chance(0.7 if scope else 0.4) else ""
        )
        return f"FROM {source}{where}", columns

    def targets(self, expressions):
        return ", ".join(f"{expression} AS c{at}" for at, expression in enumerate(expressions))

    def plain(self, types, scope, depth):
        body, columns = self.body(scope, depth)
        expressions = [self.scalar(type, scope + columns * 3, depth) for type in types]
        if types[0] == INTEGER and self.chance(0.08):
            expressions[0] = self.set_call(columns)
        return f"SELECT {'DISTINCT ' * self.chance(0.15)}{self.targets(expressions)} {body}"

    def values(self, types, scope, depth):
        rows = [
            ", ".join(self.scalar(type, scope, 0) for type in types) for _ in range(self.random.randint(1, 3))
        ]
        names = ", ".join(f"c{at}" for at in range(len(types)))
        return f"SELECT * FROM (VALUES ({'), ('.join(rows)})) v ({names})"

    def set_operation(self, types, scope, depth):
        operation = self.pick(["UNION", "UNION", "INTERSECT", "EXCEPT"]) + self.pick(["", " ALL"])
        return f"({self.query(types, scope, depth - 1)}) {operation} ({self.query(types, scope, depth - 1)})"

    def limited(self, types, scope, depth):
        names = [f"c{at}" for at in range(len(types))]
        rows = f"SELECT * FROM ({self.query(types, scope, depth - 1)}) limited"
        if self.chance(0.25):
            return f"{rows} ORDER BY {self.order(names[:1])} FETCH FIRST {self.pick([1, 2])} ROWS WITH TIES"
        count, offset = self.pick([0, 1, 2, 3, 5, "ALL"]), self.pick([0, 0, 1, 2])
        return f"{rows} ORDER BY {self.order(names)} LIMIT {count} OFFSET {offset}"

    def distinct_on(self, types, scope, depth):
        rest = "".join(f", c{at}{self.pick(['', ' DESC'])}" for at in range(1, len(types)))
        return (
            f"SELECT DISTINCT ON (c0) * FROM ({self.query(types, scope, depth - 1)}) firsts ORDER BY c0{rest}"
        )

    def grouped(self, types, scope, depth):
        form = self.pick(["{0}"] * 4 + ["ROLLUP ({0})", "CUBE ({0})", "GROUPING SETS (({0}), (), {0})"])
        has_sets = form != "{0}"
        self.grouping_set_depth += has_sets
        body, columns = self.body(scope, depth)
        self.grouping_set_depth -= has_sets
        keys = self.some(columns, 0, 3)
        listed = ", ".join(key.sql for key in keys)
        results = keys + [Column(self.aggregate(type, columns), type) for type in types for _ in range(2)]
        if keys and self.chance(0.2):
            results.append(Column(f"GROUPING({listed})::bigint", INTEGER))
        having = f" HAVING {self.comparison(results[-2:], results)}" if self.chance(0.2) else ""
        expressions = [self.scalar(type, results, 0) for type in types]
        group_by = form.format(listed) if keys else "()"
        return f"SELECT {self.targets(expressions)} {body} GROUP BY {group_by}{having}"

    def aggregate(self, type, columns, over=""):
        """Always of one of `columns`: an aggregate of outer columns alone belongs to the outer query."""
        forms = AGGREGATES[type] + [(f"{name}({{}})", "", type) for name in ("min", "max") if type != BOOLEAN]
        call, after, operand_type = self.pick(forms)
        own = self.pick([column for column in columns if column.type == operand_type] or columns)
        if own.type != operand_type:
            first, second = self.constant(operand_type), self.constant(operand_type)
            operand = f"CASE WHEN {own.sql} IS NULL THEN {first} ELSE {second} END"
        else:
            operand = own.sql
        distinct = "DISTINCT " * (not over and self.chance(0.2))
        call = call.format(distinct + operand)
        if type == INTEGER and self.chance(0.25):
            call, after = "count(*)", ""
        elif not over and type == TEXT and self.chance(0.5):
            call = f"string_agg({distinct}{operand}, ',' ORDER BY {self.order([operand])})"
        elif not over and operand_type == type and self.chance(0.1):
            call = f"{self.pick(['mode()', 'percentile_disc(0.4)'])} WITHIN GROUP (ORDER BY {operand})"
        filter = f" FILTER (WHERE {self.comparison(columns, columns)})" if self.chance(0.15) else ""
        return f"{call}{filter}{over}{after}"

    def windowed(self, types, scope, depth):
        """Rows that tie in every column are interchangeable only for one window, so there is only one."""
        body, columns = self.body(scope, depth)
        expressions = [self.scalar(type, columns, 0) for type in types]
        at = self.random.randrange(len(types))
        expressions[at] = self.window_call(types[at], columns)
        return f"SELECT {self.targets(expressions)} {body}"

    def window_call(self, type, columns):
        partition = ", ".join(column.sql for column in self.some(columns, 0, 1))
        partition = f"PARTITION BY {partition} " if partition else ""
        if self.chance(0.5):
            key = self.pick(columns)
            mode = self.pick(["RANGE", "GROUPS"])
            offsets = RANGE_OFFSETS.get(key.type, []) if mode == "RANGE" else ["1", "2"]
            window = f"{partition}ORDER BY {self.order([key.sql])}{self.frame(mode, offsets)}"
            if type == INTEGER and self.chance(0.3):
                return f"{self.pick(['rank', 'dense_rank'])}() OVER ({window})"
            return self.aggregate(type, columns, f" OVER ({self.pick([window, window, partition])})")
        total_order = self.order([column.sql for column in columns])
        over = f" OVER ({partition}ORDER BY {total_order}{self.frame('ROWS', ['0', '1', '3'])})"
        value = self.scalar(type, columns, 0)
        calls = [f"{name}({value}){over}" for name in ("first_value", "last_value", "lag", "lead")]
        calls += [
            f"nth_value({value}, 2){over}",
            f"lag({value}, {self.pick([-1, 0, 2])}, {self.constant(type)}){over}",
        ]
        calls += [f"row_number(){over}", f"ntile(3){over}::bigint"] * (type == INTEGER)
        return self.pick(calls + [self.aggregate(type, columns, over)] * 4)

    def frame(self, mode, offsets):
        if self.chance(0.2):
            return ""
        before = [f"{self.pick(offsets)} PRECEDING"] if offsets else []
        after = [f"{self.pick(offsets)} FOLLOWING"] if offsets else []
        bounds = ["UNBOUNDED PRECEDING", *before, "CURRENT ROW", *after, "UNBOUNDED FOLLOWING"]
        start = self.random.randrange(len(bounds) - 1)
        exclusion = self.pick(["", "", "", " EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES"])
        return f" {mode} BETWEEN {bounds[start]} AND {self.pick(bounds[max(start, 1) :])}{exclusion}"

    # Relations. Each gives its text and its columns.

    def relation(self, scope, depth):
        self.table_budget -= 1
        shapes = [self.table] * 3 + [self.derived, self.derived, self.join, self.join, self.join] * (
            depth > 0 and self.table_budget > 0
        )
        return self.pick(shapes)(scope, depth)

    def table(self, scope, depth):
        large = ["large"] * (self.table_budget == 4 and depth < 2)
        name = self.pick(
            ["none", "single", *["small", "medium"] * 5, *large, *["common"] * 12 * ("common" in self.tables)]
        )
        alias = f"t{next(self.numbers)}"
        return f"{name} {alias}", [
            Column(f"{alias}.{column}", type) for column, type in self.tables[name].items()
        ]

    def derived(self, scope, depth):
        alias, types = f"t{next(self.numbers)}", self.types()
        columns = [Column(f"{alias}.c{at}", type) for at, type in enumerate(types)]
        query = self.query(types, scope, depth - 1)
        if self.grouping_set_depth > 0:
            # PostgreSQL 15 confuses two keys that are one column once it has flattened their subquery.
            query = f"SELECT * FROM ({query}) fenced OFFSET 0"
        return f"({query}) {alias}", columns

    def set_call(self, columns):
        first, second = self.scalar(INTEGER, columns, 0), self.scalar(INTEGER, columns, 0)
        return self.pick([f"generate_series(1, {first} % 3 + 1)", f"unnest(ARRAY[{first}, {second}])"])

    def join(self, scope, depth):
        left, left_columns = self.relation(scope, depth - 1)
        kind = self.pick(["INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL"])
        if kind in ("INNER", "LEFT") and self.chance(0.1):
            alias = f"t{next(self.numbers)}"
            right = f"{self.set_call(left_columns)} WITH ORDINALITY {alias} (c0, c1)"
            right_columns = [Column(f"{alias}.c{at}", INTEGER) for at in range(2)]
        elif kind in ("INNER", "LEFT") and self.chance(0.25):
            right, right_columns = self.derived(scope + left_columns, depth)
            right = f"LATERAL {right}"
        else:
            right, right_columns = self.relation(scope, depth - 1)
        columns = left_columns + right_columns
        # PostgreSQL needs an equality for a full join.
        condition = self.comparison(left_columns, right_columns, "=" if kind == "FULL" else None)
        if self.chance(0.35):
            condition += f" AND {self.comparison(columns, scope + columns)}"
        return f"({left} {kind} JOIN {right} ON {condition})", columns

    # Expressions.

    def constant(self, type):
        return f"NULL::{type}" if self.chance(0.08) else f"'{self.pick(VALUES[type])}'::{type}"

    def comparison(self, left_columns, right_columns, operator=None):
        shared = [left for left in left_columns if any(right.type == left.type for right in right_columns)]
        left = self.pick(shared or left_columns)
        others = [right.sql for right in right_columns if right.type == left.type and right != left]
        right = self.pick(others) if others else self.constant(left.type)
        if operator is None and self.chance(0.05):
            return f"({left.sql} = {right} OR ({left.sql} IS NULL AND {right} IS NULL))"
        operator = operator or self.pick(
            [*COMPARISONS, "=", "=", "=", "IS NOT DISTINCT FROM", "IS DISTINCT FROM"]
        )
        return f"({left.sql} {operator} {right})"

    def condition(self, scope, columns, depth):
        first = (
            self.comparison(columns, scope)
            if scope and self.chance(0.7)
            else self.scalar(BOOLEAN, columns, depth)
        )
        if self.chance(0.6):
            return first
        return f"{first} {self.pick(['AND', 'OR'])} {self.scalar(BOOLEAN, scope + columns * 2, depth)}"

    def scalar(self, type, scope, depth, size=2):
        if depth > 0 and self.table_budget > 0 and self.chance(0.4 if type == BOOLEAN else 0.15):
            return self.subquery(type, scope, depth - 1)
        if type == BOOLEAN and scope and self.chance(0.6):
            return self.predicate(scope)
        if size > 0 and self.chance(0.3):
            generic = [
                ("COALESCE({}, {})", type, type),
                ("CASE WHEN {} THEN {} ELSE {} END", BOOLEAN, type, type),
                ("NULLIF({}, {})", type, type),
            ]
            template, *operands = self.pick(OPERATIONS[type] * 2 + generic)
            return template.format(*(self.scalar(operand, scope, depth, size - 1) for operand in operands))
        candidates = [column.sql for column in scope if column.type == type]
        return self.pick(candidates) if candidates and self.chance(0.9) else self.constant(type)

    def predicate(self, scope):
        column = self.pick(scope)
        constants = [self.constant(column.type) for _ in range(3)]
        forms = [
            f"({column.sql} {self.pick(COMPARISONS)} {constants[0]})",
            f"({column.sql} {self.pick(['IN', 'IN', 'NOT IN'])} ({', '.join(constants)}))",
            f"({column.sql} IS {self.pick(['', 'NOT ', 'NOT '])}NULL)",
            self.comparison(scope, scope),
        ]
        return self.pick(forms)

    def subquery(self, type, scope, depth):
        if type != BOOLEAN or self.chance(0.1):
            rows = self.query([type], scope, depth)
            forms = [f"(SELECT * FROM ({rows}) one ORDER BY {self.order(['c0'])} LIMIT 1)"]
            forms += [f"(ARRAY(SELECT * FROM ({rows}) listed ORDER BY c0))[2]"]
            body, columns = self.body(scope, depth)
            return self.pick(forms + [f"(SELECT {self.aggregate(type, columns)} {body})"] * 3)
        types = [self.pick(COMMON_TYPES) for _ in range(self.pick([1, 1, 1, 2]))]
        rows = self.query(types, scope, depth)
        row = ", ".join(self.scalar(type, scope, 0) for type in types)
        tests = ["IN", "NOT IN", f"{self.pick(COMPARISONS)} ANY", f"{self.pick(COMPARISONS)} ALL"]
        return self.pick(
            [f"({self.pick(['', 'NOT '])}EXISTS ({rows}))", f"(({row}) {self.pick(tests)} ({rows}))"]
        )
