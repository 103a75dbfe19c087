"""Statements about one expression, over tables with a column of each kind.

Every row's expression is computed in full by both servers, so they must agree on whether there is an error.
They must also agree on which, when a single call runs on a single row. Constants are kept from forming
calls of their own inside larger expressions, since PostgreSQL computes those while planning, whether or not
a row reaches them.
"""

from collections import defaultdict

from differential.typed.kinds import KINDS, NUMBER_TYPES, TYPES, argument_kind, column_name, literal
from differential.typed.signatures import ANY, COMPARISONS
from differential.typed.statement import Statement

TABLE_ROWS = {"tame": 16, "wild": 200}
STRING_TYPES = ["text", "character varying", "character", "name"]
MOMENT_TYPES = ["date", "timestamp without time zone", "timestamp with time zone"]
FAMILIES = [
    NUMBER_TYPES,
    STRING_TYPES,
    MOMENT_TYPES,
    ["json", "jsonb"],
    ["time without time zone", "interval"],
]
MODIFIED_TYPES = {
    "numeric": ["numeric(5,2)", "numeric(20)", "numeric(38,10)", "numeric(3,-1)"],
    "character varying": ["varchar(2)"],
    "character": ["char(4)"],
    "timestamp without time zone": ["timestamp(0)"],
    "time without time zone": ["time(1)"],
    "interval": ["interval day to minute", "interval year"],
}
STORED_NUMERICS = ["numeric", "price", "wide"]
FLOAT_TYPES = {"real", "double precision"}


def random_text(random, kind, is_wild):
    if random.random() < 0.08:
        return None
    takes_extreme = is_wild and KINDS[kind].extreme and random.random() < 0.35
    return random.choice(KINDS[kind].extreme if takes_extreme else KINDS[kind].ordinary)


def expression_tables(random):
    """Yields each table's name, its columns' definitions and its rows."""
    columns = [
        "id integer",
        *(f"{column_name(name)} {kind.stored or kind.type}" for name, kind in KINDS.items()),
    ]
    for table, count in TABLE_ROWS.items():
        rows = [
            [str(row), *(random_text(random, kind, table == "wild") for kind in KINDS)]
            for row in range(count)
        ]
        yield table, columns, rows


class ExpressionGenerator:
    def __init__(self, random, signatures):
        self.random = random
        self.by_name = defaultdict(list)
        self.by_result = defaultdict(list)
        for signature in signatures:
            self.by_name[signature.name].append(signature)
            if signature.form in ("function", "operator") and signature.arguments:
                self.by_result[signature.result].append(signature)
        self.names = sorted(self.by_name)

    def chance(self, probability):
        return self.random.random() < probability

    def statement(self):
        self.is_wild = self.chance(0.55)
        shape = self.random.choices([self.one_call, self.one_cast, self.nested], weights=[6, 1, 3])[0]
        return shape()

    def rows(self, topic, expression, is_single_step):
        table = "wild" if self.is_wild else "tame"
        if self.chance(0.85 if self.is_wild else 0.4):
            row = self.random.randrange(TABLE_ROWS[table])
            return Statement(
                topic, f"SELECT {expression} FROM {table} WHERE id = {row}", fixes_error=is_single_step
            )
        return Statement(topic, f"SELECT id, {expression} FROM {table} WHERE id < 16", fixes_error=False)

    def one_call(self):
        signature = self.random.choice(self.by_name[self.random.choice(self.names)])
        if signature.form == "aggregate":
            return self.aggregate(signature)
        arguments = [self.leaf(kind) for kind in self.argument_kinds(signature)]
        return self.rows(signature.name, signature.call(arguments), is_single_step=True)

    def aggregate(self, signature):
        """Floats are added in any order, so they are only compared roughly, and without their extremes."""
        is_rough = bool(FLOAT_TYPES & set(signature.arguments)) and signature.name not in ("min", "max")
        table = "wild" if self.is_wild and not is_rough else "tame"
        arguments = [self.column(kind) for kind in self.argument_kinds(signature)]
        call = signature.call(arguments, " ORDER BY id") if arguments else f"{signature.name}(*)"
        if self.chance(0.25):
            call += f" FILTER (WHERE {self.column('boolean')})"
        rows = f"FROM {table} WHERE id < {self.random.choice([0, 1, 2, 9, 16])}"
        grouping = self.random.choice(["", " GROUP BY id % 3", " GROUP BY c_boolean"])
        return Statement(
            signature.name, f"SELECT {call} {rows}{grouping}", fixes_error=False, is_rough=is_rough
        )

    def one_cast(self):
        source = self.random.choice(list(TYPES))
        target = self.related_type(source) if self.chance(0.7) else self.random.choice(list(TYPES))
        written = self.random.choice([target, *MODIFIED_TYPES.get(target, [])])
        return self.rows(f"cast to {target}", f"CAST({self.leaf(source)} AS {written})", is_single_step=True)

    def nested(self):
        wanted = self.random.choice([*TYPES, *["boolean", "integer", "numeric", "text"] * 4])
        return self.rows(
            "nested", self.expression(wanted, self.random.choice([1, 2, 2, 3])), is_single_step=False
        )

    def argument_kinds(self, signature):
        types = [
            *signature.arguments,
            *[signature.variadic] * (self.random.randint(1, 4) if signature.variadic else 0),
        ]
        types = [self.random.choice(list(TYPES)) if type == ANY else type for type in types]
        return [argument_kind(signature.name, types, place) for place in range(len(types))]

    def related_type(self, type):
        return self.random.choice(next((family for family in FAMILIES if type in family), [type]) + ["text"])

    def column(self, kind):
        return column_name(self.random.choice(STORED_NUMERICS) if kind == "numeric" else kind)

    def leaf(self, kind):
        return (
            self.column(kind)
            if self.chance(0.6)
            else literal(random_text(self.random, kind, self.is_wild), kind)
        )

    def operand(self, kind, depth):
        """May be a constant, but never a null one, which PostgreSQL would fold the whole call into."""
        text = random_text(self.random, kind, self.is_wild)
        return literal(text, kind) if text is not None and self.chance(0.3) else self.expression(kind, depth)

    def expression(self, kind, depth):
        """Always depends on the row."""
        if depth == 0 or kind not in TYPES or self.chance(0.1):
            return self.column(kind)
        shapes = [self.conditional, self.conversion] + [self.call] * (5 if self.by_result[kind] else 0)
        if kind == "boolean":
            shapes += [self.predicate] * 7
        if kind.endswith("[]") or f"{kind}[]" in TYPES:
            shapes.append(self.array_form)
        return self.random.choice(shapes)(kind, depth - 1)

    def call(self, type, depth):
        signature = self.random.choice(self.by_result[type])
        first, *others = self.argument_kinds(signature)
        return signature.call(
            [self.expression(first, depth), *(self.operand(kind, depth) for kind in others)]
        )

    def conversion(self, type, depth):
        return f"CAST({self.expression(self.related_type(type), depth)} AS {TYPES[type].stored or type})"

    def conditional(self, type, depth):
        first, second = self.expression(type, depth), self.operand(type, depth)
        forms = [
            f"COALESCE({first}, {second})",
            f"CASE WHEN {self.expression('boolean', depth)} THEN {first} ELSE {second} END",
        ]
        if type != "json":
            forms += [
                f"NULLIF({first}, {second})",
                f"GREATEST({first}, {second})",
                f"LEAST({first}, {second})",
            ]
        return self.random.choice(forms)

    def array_form(self, type, depth):
        if not type.endswith("[]"):
            return f"({self.expression(f'{type}[]', depth)})[{self.column('count')}]"
        if self.chance(0.5):
            return f"ARRAY[{self.expression(type[:-2], depth)}, {self.operand(type[:-2], depth)}]"
        return f"({self.expression(type, depth)})[{self.column('flag')}:{self.operand('count', 0)}]"

    def predicate(self, _, depth):
        type = self.random.choice([type for type in TYPES if type != "json"])
        left, comparison = self.expression(type, depth), self.random.choice(COMPARISONS)
        other = self.random.choice(NUMBER_TYPES) if type in NUMBER_TYPES else type
        leaves = [self.leaf(other) for _ in range(3)]
        truths = [self.expression("boolean", depth) for _ in range(2)]
        forms = [
            f"{left} {comparison} {self.operand(other, depth)}",
            f"{left} IS {self.random.choice(['', 'NOT '])}DISTINCT FROM {self.column(other)}",
            f"{left} IS {self.random.choice(['', 'NOT '])}NULL",
            f"{self.column(type)} {self.random.choice(['', 'NOT '])}IN ({', '.join(leaves)})",
            f"{self.column(type)} BETWEEN {'SYMMETRIC ' * self.chance(0.5)}{leaves[0]} AND {leaves[1]}",
            f"({self.column(type)}, c_count) {comparison} ({leaves[0]}, c_flag)",
            f"{truths[0]} {self.random.choice(['AND', 'OR'])} {truths[1]}",
            f"{truths[0]} IS {self.random.choice(['TRUE', 'NOT FALSE', 'UNKNOWN'])}",
            f"NOT {truths[0]}",
            f"{self.expression('text', depth)} SIMILAR TO {self.column('similar')}",
        ]
        if f"{type}[]" in TYPES:
            forms += [
                f"{left} {comparison} {self.random.choice(['ANY', 'ALL'])} ({self.column(f'{type}[]')})"
            ] * 3
        return f"({self.random.choice(forms)})"
