"""Random expressions. `scope` lists the visible columns, and `depth` is how much nesting is still allowed."""

import re
from dataclasses import dataclass

from federation.generated.choices import Chooser, branch
from federation.generated.operations import AGGREGATES, OPERATIONS, SIGNS, UNORDERED
from federation.generated.values import VALUES
from harness.headgate import quote

KINDS = [*["small", "text"] * 5, *["integer", "numeric"] * 3, "float", "date", "timestamp", *VALUES]
COMPARABLE = [
    ["small", "integer", "numeric", "float", "quarter"],
    ["text", "character"],
    ["date", "timestamp", "timestamptz"],
]
COMPARISONS = ["=", "=", "<>", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"]
CASTS = {"small": "int", "integer": "bigint", "float": "float8", "quarter": "float8", "character": "char(5)"}
# Equal values of these kinds can print differently, as 1.1 and 1.10 do. These forms make them print alike.
SETTLED = {
    "numeric": "trim_scale({})",
    "float": "({} + 0::real)",
    "interval": "extract(epoch FROM justify_interval({})) * interval '1 sec'",
    "character": "({})::char(5)",
}


@dataclass(frozen=True)
class Value:
    sql: str
    kind: str
    is_settled: bool = False

    def __str__(self):
        return self.sql

    def settled(self):
        """For where SQL leaves open which of several equal values is given."""
        if self.is_settled or self.kind not in SETTLED:
            return self
        return Value(SETTLED[self.kind].format(self.sql), self.kind, is_settled=True)


class ExpressionGenerator(Chooser):
    risks_left = 0  # how many more operations may be ones that can fail
    risks_taken = 0

    def subquery_value(self, kind, scope):
        raise NotImplementedError

    def subquery_test(self, scope):
        raise NotImplementedError

    def takes_risk(self):
        if self.risks_left == 0:
            return False
        self.risks_left -= 1
        self.risks_taken += 1
        return True

    def kind_in(self, scope):
        present = {column.kind for column in scope}
        return self.pick([kind for kind in KINDS if kind in present] or KINDS)

    def comparable_kind(self, kind):
        family = next((family for family in COMPARABLE if kind in family), [kind])
        return self.pick([kind] * 3 * len(family) + family)

    @branch
    def constant(self, kind):
        text = self.pick([*VALUES[kind][:6], *VALUES[kind], "null"])
        if kind in ("small", "integer", "numeric") and text[-1].isdigit():
            sql = f"({text})" if text[0] == "-" else text
            return Value(f"{sql}::numeric" if kind == "numeric" and "." not in text else sql, kind)
        type = self.pick(["float8", "real"]) if kind == "float" else CASTS.get(kind, kind)
        return Value(f"{'NULL' if text == 'null' else quote(text)}::{type}", kind)

    @branch
    def column(self, kind, scope):
        """By name first, so that the pick outlasts a change to the tables."""
        columns = [column for column in scope if column.kind == kind]
        if not columns:
            return self.constant(kind)
        name = self.pick([column.sql.partition(".")[2] for column in columns])
        named = [column for column in columns if column.sql.partition(".")[2] == name]
        return named[self.pick(range(len(named)))]

    def fill(self, template, scope, depth):
        def operand(match):
            if "/" in match[1]:
                return self.pick(match[1].split("/"))
            return self.expression(self.kind_in(scope) if match[1] == "any" else match[1], scope, depth).sql

        filled = re.sub(r"<([^<>]+)>", operand, template)
        return re.sub("|".join(SIGNS), lambda sign: SIGNS[sign[0]], filled)

    def operation(self, kind, scope, depth):
        risky = [template[1:] for template in OPERATIONS[kind] if template[0] == "!"]
        if risky and self.takes_risk():
            return self.fill(self.pick(risky), scope, depth)
        safe = [template for template in OPERATIONS[kind] if template[0] != "!"]
        return f"({self.fill(self.pick(safe), scope, depth)})"

    @branch
    def expression(self, kind, scope, depth):
        shapes = ["column"] * 8 + ["constant"]
        if depth > 0:
            shapes += ["operation"] * 7 + ["choice", "choice", "subquery"]
            shapes += ["condition"] * 8 * (kind == "boolean")
        match self.pick(shapes):
            case "constant":
                return self.constant(kind)
            case "operation":
                return Value(self.operation(kind, scope, depth - 1), kind)
            case "choice":
                return Value(self.choice(kind, scope, depth - 1), kind)
            case "condition":
                return Value(f"({self.condition(scope, depth - 1)})", kind)
            case "subquery" if value := self.subquery_value(kind, scope):
                return value
        return self.column(kind, scope)

    def choice(self, kind, scope, depth):
        first, second = self.expression(kind, scope, depth), self.expression(kind, scope, depth)
        match name := self.pick(
            ["coalesce", "nullif", "greatest", "least", "searched", "searched", "simple"]
        ):
            case "searched":
                otherwise = self.pick(["", f" ELSE {second}"])
                return f"(CASE WHEN {self.condition(scope, depth)} THEN {first}{otherwise} END)"
            case "simple":
                tested = self.column(self.kind_in(scope), scope)
                return f"(CASE {tested} WHEN {self.constant(tested.kind)} THEN {first} ELSE {second} END)"
        return f"{name}({first}, {second})"

    def compared_constant(self, kind):
        constant = self.constant(self.comparable_kind(kind))
        is_bare = constant.kind == kind and constant.sql[0] == "'" and not self.one_in(3)
        return constant.sql.rpartition("::")[0] if is_bare else constant.sql

    @branch
    def condition(self, scope, depth):
        shapes = ["constant"] * 5 + [
            "pair",
            "pair",
            "null",
            "list",
            "list",
            "range",
            "boolean",
            "call",
            "call",
        ]
        shape = self.pick(shapes + ["AND", "OR", "OR", "OR", "NOT", "subquery", "subquery"] * (depth > 0))
        match shape:
            case "AND" | "OR":
                return f"({self.condition(scope, depth - 1)} {shape} {self.condition(scope, depth - 1)})"
            case "NOT":
                return f"NOT ({self.condition(scope, depth - 1)})"
            case "boolean":
                return self.column("boolean", scope).sql
            case "call":
                return self.operation("boolean", scope, max(depth - 1, 0))
            case "subquery" if test := self.subquery_test(scope):
                return test
        return self.comparison(shape, self.expression(self.kind_in(scope), scope, depth), scope, depth)

    def comparison(self, shape, left, scope, depth):
        negation, kind = self.pick(["", "NOT "]), left.kind
        match shape:
            case "null":
                return f"({left} IS {negation}NULL)"
            case "list":
                items = [self.compared_constant(kind) for _ in range(self.pick([1, 2, 3, 6]))]
                return f"({left} {negation}IN ({', '.join(items)}))"
            case "range":
                return f"({left} {negation}BETWEEN {self.constant(kind)} AND {self.constant(kind)})"
            case "pair":
                right = self.expression(self.comparable_kind(kind), scope, depth)
                return f"({left} {self.pick(COMPARISONS)} {right})"
        return f"({left} {self.pick(COMPARISONS)} {self.compared_constant(kind)})"

    @branch
    def aggregate(self, kind, scope, window=""):
        """`scope` must have no outer columns, or the aggregate might belong to an outer query."""
        templates = AGGREGATES.get(kind, []) + [f"<min/max>(<{kind}>)"] * (kind not in UNORDERED)
        templates = [template for template in templates if not (window and "DISTINCT" in template)]
        if not templates:
            return self.constant(kind)
        if kind == "text" and not window and self.one_in(4):
            text = self.column(kind, scope)
            return Value(f"string_agg({text}, ',' ORDER BY {text})", kind)
        if kind not in UNORDERED and not window and self.one_in(20):
            call = self.pick(["mode()", "percentile_disc(0.5)"])
            return Value(f"{call} WITHIN GROUP (ORDER BY {self.column(kind, scope)})", kind).settled()
        template = self.pick(templates)
        call = self.fill(template, scope, self.pick([0, 0, 1]))
        if self.one_in(8):
            call += f" FILTER (WHERE {self.condition(scope, 0)})"
        if template.startswith("<min"):
            return Value(call + window, kind).settled()
        return Value(call + window, kind)
