"""Random queries across sources, each with only one right answer.

Whatever depends on the order of rows is ordered by a key, or by all that it gives. `kinds` are those of the
columns wanted, which are named c0, c1 and so on, and `outer` lists the columns of enclosing queries.
"""

from dataclasses import dataclass

from federation.generated.choices import Branch, branch
from federation.generated.expressions import COMPARISONS, KINDS, SETTLED, ExpressionGenerator, Value
from federation.generated.operations import OPERATIONS, UNORDERED
from federation.generated.tables import ROW_COUNTS

TABLES = [*["few", "several"] * 8, *["many"] * 4, "large", "large", "vacant"]
SHAPES = [*["plain"] * 10, *["ordered", "computed"] * 5, "common", "risky", "failing", "failing"]
BY_VALUE = " ORDER BY 2, 1"
MOST_TABLES = 5
MOST_COMBINATIONS = 8000  # of the rows of a query's tables
JOINS = ["JOIN"] * 4 + ["LEFT JOIN"] * 3 + ["RIGHT JOIN", "FULL JOIN", "CROSS JOIN"]
DIRECTIONS = ["", "", " DESC", " DESC", " NULLS FIRST", " DESC NULLS LAST"]
LIMITS = ["LIMIT 3", "LIMIT 1", "LIMIT 10", "LIMIT 4 OFFSET 2", "OFFSET 3", "FETCH FIRST 2 ROWS WITH TIES"]
PEER_FRAMES = ["", "", " RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING", " GROUPS 1 PRECEDING"]
ROW_FRAMES = ["", " ROWS 2 PRECEDING", " ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING"]
RISKY_KINDS = [kind for kind in KINDS if any(template[0] == "!" for template in OPERATIONS[kind])]


@dataclass
class Query:
    sql: str
    choices: Branch | None = None
    is_ordered: bool = False
    can_fail: bool = False
    must_fail_alike: bool = False  # its one operation that can fail is computed for every row of a table


@dataclass
class Relation:
    sql: str
    columns: list
    key: list | None = None  # columns that tell its rows apart


def listed(items):
    return ", ".join(map(str, items))


def select_list(values):
    return listed(f"{value} AS c{at}" for at, value in enumerate(values))


class QueryGenerator(ExpressionGenerator):
    """Makes one query."""

    def __init__(self, catalogs, random=None, script=None):
        super().__init__(random, script)
        self.catalogs = {catalog.name: catalog for catalog in catalogs}
        self.alias_count = 0
        self.tables_left = MOST_TABLES
        self.combinations_left = MOST_COMBINATIONS
        self.common = None

    def statement(self):
        names = ["pg", "my", "pg", "my", "lite", *self.catalogs]
        home = self.pick(names[:5] * 2 + [name for name in names if name != "main"])
        self.places = [home] if not self.one_in(2) else [home] * 4 + names
        shape = self.pick(SHAPES)
        self.risks_left = {"risky": 2, "failing": 1}.get(shape, 0)
        sql = self.computed(shape) if shape in ("failing", "computed") else self.whole(shape)
        must_fail_alike = shape == "failing" and "vacant" not in sql and "NULL::" not in sql
        is_ordered = shape == "ordered" or sql.endswith(BY_VALUE)
        return Query(sql, self.made, is_ordered, self.risks_taken > 0, must_fail_alike)

    def whole(self, shape):
        prefix, depth = "", self.pick([1, 1, 2, 2, 3])
        if shape == "common":
            kinds = self.kinds()
            prefix = f"WITH shared AS {self.pick(['', 'MATERIALIZED '])}({self.query(kinds, [], 1)}) "
            self.common = kinds
        kinds = self.kinds()
        if shape == "ordered":
            return self.top(kinds, [], depth, self.pick(["", *LIMITS[:-1]]))
        return prefix + self.query(kinds, [], depth)

    def computed(self, shape):
        """One operation over a whole table, which is the likeliest to be sent and to show a fault."""
        table = self.table()
        self.tables_left = 0
        if shape == "computed":
            value = self.operation(
                self.pick([*KINDS, *["boolean", "text"] * 4]), table.columns, self.pick([0, 1])
            )
            return f"SELECT {table.key[0]}, {value} AS c0 FROM {table.sql}{self.pick(['', BY_VALUE])}"
        kind = self.pick(RISKY_KINDS)
        value = self.operation(kind, table.columns, 0)
        forms = [
            "SELECT {} FROM {}",
            "SELECT count({}) FROM {}",
            "SELECT id FROM {1} WHERE {0} >= {2}",
            "SELECT count(*) FROM {1} GROUP BY ({0})::text",
        ]
        return self.pick(forms).format(value, table.sql, self.constant(kind))

    @branch
    def kinds(self):
        return [self.pick(KINDS) for _ in range(self.pick([1, 2, 2, 3]))]

    def alias(self):
        self.alias_count += 1
        return f"t{self.alias_count}"

    def named(self, sql, kinds):
        alias = self.alias()
        return Relation(f"{sql} {alias}", [Value(f"{alias}.c{at}", kind) for at, kind in enumerate(kinds)])

    @branch
    def table(self):
        catalog = self.catalogs[self.pick(self.places)]
        name = self.pick([name for name in TABLES if ROW_COUNTS[name] <= max(self.combinations_left, 6)])
        self.tables_left -= 1
        self.combinations_left //= max(ROW_COUNTS[name], 1)
        alias = self.alias()
        columns = [
            Value(f"{alias}.{column.name}", column.kind, is_settled=prints_alike(column))
            for column in catalog.columns
        ]
        columns += [Value(template.format(alias), kind) for template, kind in catalog.traps]
        return Relation(f"{catalog.prefix}{name} {alias}", columns, columns[:1])

    @branch
    def relation(self, outer, depth):
        if self.common and self.tables_left > 1 and not self.one_in(3):
            self.tables_left -= 1
            self.combinations_left //= 20
            return self.named("shared", self.common)
        if depth > 0 and self.tables_left > 0 and self.one_in(3):
            kinds = ["small", *self.kinds()]
            return self.named(f"({self.query(kinds, outer, depth)})", kinds)
        return self.table()

    @branch
    def match(self, left, right, operators):
        """A comparison between columns of two scopes."""
        kind = self.kind_in([column for column in left if any(column.kind == it.kind for it in right)])
        depth = self.pick([0, 0, 0, 1])
        other = self.comparable_kind(kind)
        tables_left, self.tables_left = self.tables_left, 0  # no subqueries, which a full join cannot have
        sql = f"{self.expression(kind, left, depth)} {self.pick(operators)} {self.column(other, right)}"
        self.tables_left = tables_left
        return sql

    @branch
    def join(self, left, outer, depth):
        kind = self.pick(JOINS)
        is_lateral = kind in ("JOIN", "LEFT JOIN") and self.one_in(12)
        if is_lateral:
            kinds = self.kinds()
            right = self.named(f"LATERAL ({self.query(kinds, outer + left.columns, 0)})", kinds)
        else:
            right = self.relation(outer, depth)
        columns, key = left.columns + right.columns, left.key and right.key and left.key + right.key
        if kind == "CROSS JOIN":
            return Relation(f"{left.sql} {kind} {right.sql}", columns, key)
        if right.key and self.one_in(3):
            test = f"{self.column('small', left.columns)} = {right.key[0]}"
            key = left.key if kind in ("JOIN", "LEFT JOIN") else key
        else:
            operators = ["="] if kind == "FULL JOIN" else ["="] * 20 + COMPARISONS
            test = "true" if is_lateral else self.match(left.columns, right.columns, operators)
        match self.pick(["", "", "", "", "match", "condition"]):
            case "match":
                test += f" AND {self.match(left.columns, right.columns, COMPARISONS)}"
            case "condition":
                test += f" AND {self.condition(columns, 0)}"
        return Relation(f"{left.sql} {kind} {right.sql} ON {test}", columns, key)

    @branch
    def rows(self, outer, depth):
        """FROM and WHERE."""
        rows = self.relation(outer, depth - 1)
        for _ in range(self.pick([0, 0, 1, 1, 2] if depth > 0 else [0, 0, 0, 1])):
            if self.tables_left > 0:
                rows = self.join(rows, outer, depth - 1)
        tests = []
        if outer and not self.one_in(4):
            tests.append(self.match(outer, rows.columns, ["="] * 12 + COMPARISONS))
        if self.one_in(2):
            tests.append(self.condition(rows.columns, self.pick([0, 1, 1, 2])))
        if depth > 0 and self.one_in(8) and (test := self.subquery_test(rows.columns)):
            tests.append(test)
        where = f" WHERE {' AND '.join(tests)}" if tests else ""
        return Relation(f"FROM {rows.sql}{where}", rows.columns, rows.key)

    def outputs(self, kinds, scope):
        return [self.expression(kind, scope, self.pick([0, 0, 1, 2])) for kind in kinds]

    def order(self, values):
        return listed(f"{value}{self.pick(DIRECTIONS)}" for value in values)

    @branch
    def query(self, kinds, outer, depth):
        shapes = (
            ["plain"] * 4 + ["grouped"] * 4 + ["distinct", "top", "top", "windowed", "windowed", "counted"]
        )
        match self.pick(shapes + ["set", "set"] * (depth > 0 and self.tables_left > 1)):
            case "grouped":
                return self.grouped(kinds, outer, depth)
            case "distinct":
                return self.settled(self.plain(kinds, outer, depth, "DISTINCT "), kinds)
            case "top":
                return self.top(kinds, outer, depth, self.pick(LIMITS))
            case "windowed":
                return self.windowed(kinds, outer, depth)
            case "set":
                operator = self.pick(["UNION ALL", "UNION", "UNION", "INTERSECT", "EXCEPT", "EXCEPT ALL"])
                operator = self.pick([operator] * 9 + ["INTERSECT ALL"])
                sql = f"({self.query(kinds, outer, depth - 1)}) {operator} ({self.query(kinds, outer, 0)})"
                return sql if operator == "UNION ALL" else self.settled(sql, kinds)
            case "counted" if kinds[0] in ("small", "integer"):
                # Which rows a bare LIMIT keeps is open, but not how many.
                limited = f"({self.plain(kinds, outer, depth)} {self.pick(LIMITS[:-1])}) {self.alias()}"
                return f"SELECT {select_list(['count(*)', *map(self.constant, kinds[1:])])} FROM {limited}"
        return self.plain(kinds, outer, depth)

    def plain(self, kinds, outer, depth, distinct=""):
        rows = self.rows(outer, depth)
        return f"SELECT {distinct}{select_list(self.outputs(kinds, rows.columns))} {rows.sql}"

    def settled(self, sql, kinds):
        if not any(kind in SETTLED for kind in kinds):
            return sql
        result = self.named(f"({sql})", kinds)
        return f"SELECT {select_list(column.settled() for column in result.columns)} FROM {result.sql}"

    def top(self, kinds, outer, depth, limit):
        if self.one_in(4):
            result = self.named(f"({self.query(kinds, outer, depth - 1)})", kinds)
            rows = Relation(f"FROM {result.sql}", result.columns)
            values = result.columns
        else:
            rows = self.rows(outer, depth)
            values = self.outputs(kinds, rows.columns)
        leading = self.keys(rows.columns, self.pick([1, 0, 1, 2]))
        distinct = ""
        if leading and "TIES" not in limit and self.one_in(10):
            distinct = f"DISTINCT ON ({listed(leading)}) "
        if "TIES" in limit and leading:
            order = leading
        elif rows.key:
            order = leading + rows.key
        else:
            values = [value.settled() for value in values]
            order = leading + [f"c{at}" for at in range(len(values))]
        return (
            f"SELECT {distinct}{select_list(values)} {rows.sql} ORDER BY {self.order(order)} {limit}".strip()
        )

    @branch
    def keys(self, scope, count):
        """For sorting or grouping. Each names a column, since a constant would be taken for a position."""
        tables_left, self.tables_left = self.tables_left, 0
        values = [self.expression(self.kind_in(scope), scope, self.pick([0, 0, 0, 1])) for _ in range(count)]
        self.tables_left = tables_left
        return [value for value in dict.fromkeys(values) if any(column.sql in value.sql for column in scope)]

    def grouped(self, kinds, outer, depth):
        rows = self.rows(outer, depth)
        keys, values = self.keys(rows.columns, self.pick([0, 0, 0, 1])), []
        for kind in kinds:
            key = self.column(kind, rows.columns)
            if key in rows.columns and self.one_in(3):
                keys.append(key)
                values.append(key.settled())
            else:
                values.append(self.aggregate(kind, rows.columns))
        sql = f"SELECT {select_list(values)} {rows.sql}"
        if keys:
            sql += " GROUP BY " + self.pick(["{}"] * 12 + ["ROLLUP ({})", "CUBE ({})"]).format(listed(keys))
        if self.one_in(6):
            tested = self.aggregate(self.kind_in(rows.columns), rows.columns)
            return f"{sql} HAVING {tested} {self.pick(COMPARISONS[2:])} {self.constant(tested.kind)}"
        return sql

    def windowed(self, kinds, outer, depth):
        rows = self.rows(outer, depth)
        values = [self.window_call(kinds[0], rows), *self.outputs(kinds[1:], rows.columns)]
        return f"SELECT {select_list(values)} {rows.sql}"

    @branch
    def window_call(self, kind, rows):
        partition, order = (self.keys(rows.columns, self.pick([0, 1, 1])) for _ in range(2))
        is_total = rows.key and self.one_in(2)
        order += rows.key if is_total else []
        clauses = [f"PARTITION BY {listed(partition)}"] * bool(partition)
        clauses += [f"ORDER BY {self.order(order)}"] * bool(order)
        frame = self.pick(ROW_FRAMES if is_total else PEER_FRAMES) if order else ""
        window = f" OVER ({' '.join(clauses)}{frame})"
        calls = {"small": ["rank()", "dense_rank()"], "float": ["percent_rank()", "cume_dist()"]}.get(
            kind, []
        )
        if is_total:
            calls += [f"<lag/lead/first_value/last_value>(<{kind}>)", f"<lag/nth_value>(<{kind}>, 2)"]
            calls += [f"lead(<{kind}>, 1, <{kind}>)"]
            calls += ["row_number()", "ntile(3)"] * (kind == "small")
        if calls and not self.one_in(3):
            return Value(self.fill(self.pick(calls), rows.columns, 0) + window, kind)
        return self.aggregate(kind, rows.columns, window)

    @branch
    def subquery_value(self, kind, scope):
        if self.tables_left <= 0:
            return None
        outer = scope if self.one_in(2) else []
        if self.takes_risk():
            return Value(f"({self.plain([kind], outer, 0)})", kind)
        if kind in UNORDERED or self.one_in(3):
            return Value(f"({self.top([kind], outer, 0, 'LIMIT 1')})", kind)
        rows = self.rows(outer, 0)
        return Value(f"(SELECT {self.aggregate(kind, rows.columns)} {rows.sql})", kind)

    @branch
    def subquery_test(self, scope):
        if self.tables_left <= 0:
            return None
        test = self.pick(
            ["IN", "IN", "NOT IN", "EXISTS", "EXISTS", "NOT EXISTS", "> ANY", "<> ALL", "<= ALL"]
        )
        if "EXISTS" in test:
            return f"{test} (SELECT 1 {self.rows(scope, 0).sql})"
        left = self.column(self.kind_in(scope), scope)
        kinds, outer = [self.comparable_kind(left.kind)], scope if self.one_in(4) else []
        inner = self.query if self.one_in(3) else self.plain
        return f"({left} {test} ({inner(kinds, outer, 0)}))"


def prints_alike(column):
    """Whether the equal values of a stored column all have the same text."""
    if column.kind == "numeric":
        return "(" in column.declared
    return "-0" not in column.values and "1 mon" not in column.values
