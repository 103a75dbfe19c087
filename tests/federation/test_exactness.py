"""Pushdown changes the speed and nothing else, over tables of awkward values."""

import json
import random
from pathlib import Path

import pytest

from federation.generated.comparison import PUSHING, SETTINGS
from harness.endpoint import text_rows
from harness.headgate import quote
from harness.odbc import OverOdbc
from harness.sqlite import SqliteDatabase

FOLDER = Path(__file__).parent / "cases"
CASES = json.loads((FOLDER / "cases.json").read_text())


@pytest.fixture(scope="module")
def server(module_headgate, postgres, mariadb, tmp_path_factory):
    """Each source has one connection, so that the fragments of a query must take turns."""
    pg = postgres.create_database()
    pg.execute((FOLDER / "postgres.sql").read_text())
    my = mariadb.create_database("cases")
    my.execute((FOLDER / "mysql.sql").read_text())
    lite = SqliteDatabase(tmp_path_factory.mktemp("lite") / "cases.db")
    lite.execute((FOLDER / "sqlite.sql").read_text())
    sources = {"pg": pg, "my": my, "lite": lite, "pg_odbc": OverOdbc(pg), "my_odbc": OverOdbc(my)}
    for catalog, source in sources.items():
        module_headgate.attach(catalog, source, max_connections=1)
    return module_headgate


def answer(server, sql, pushdown):
    with server.connect() as connection:
        connection.execute(f"SET {SETTINGS[pushdown]}")
        return [list(row) for row in text_rows(connection.execute(sql).pgresult)]


@pytest.mark.parametrize("pushdown", SETTINGS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(server, case, pushdown):
    assert answer(server, case["sql"], pushdown) == case["rows"]


# MariaDB's ODBC driver describes BIT(12) as binary and ENUM as CHAR(n), and they are read as such.
NOT_OVER_ODBC = ("lite_", "my_tinyint1_and_bit", "my_enum_and_set")
ODBC_CASES = [case for case in CASES if not case["name"].startswith(NOT_OVER_ODBC)]


@pytest.mark.parametrize("case", ODBC_CASES, ids=lambda case: case["name"])
@pytest.mark.parametrize("pushdown", PUSHING)
def test_case_over_odbc(server, case, pushdown):
    sql = case["sql"].replace("pg.cases", "pg_odbc.cases").replace("my.cases", "my_odbc.cases")
    assert answer(server, sql, pushdown) == case["rows"]


TABLES = [
    *(f"pg.cases.{name}" for name in ("names", "measures", "moments", "tickets", "orders")),
    *(f"my.cases.{name}" for name in ("words", "paths", "legacy", "nums", "kinds", "times", "customers")),
    *(f"lite.main.{name}" for name in ("tags", "readings", "visits")),
    *(f"pg_odbc.cases.{name}" for name in ("names", "tickets", "orders")),
    *(f"my_odbc.cases.{name}" for name in ("words", "paths", "legacy", "nums", "kinds")),
]
TEXTS = ["", " ", "a", "A", "ab ", "é", "😀", "?", "'", "\\", "x\t", "{d 'x'}", "$", "!"]
PATTERNS = [
    "%",
    "_",
    "a%",
    "A%",
    "%b",
    "a_",
    "%\\%%",
    "%\\\\%",
    "_ ",
    "ab %",
    "%'%",
    "[a]%",
    "*",
    "%!",
    "%😀",
]
NUMBERS = ["0", "1", "-1", "24", "1.5", "0.1", "-2.5", "4294967296", "1e30", "0.1::real", "'NaN'::numeric"]
MOMENTS = ["'infinity'", "'0001-01-01'", "'1970-01-01'", "'2024-02-29 12:00'::timestamp", "'2040-01-01'"]


class Conditions:
    """Makes up conditions on a table, with its own values among the constants."""

    def __init__(self, seed, types, rows):
        self.random = random.Random(seed)
        self.types = types
        self.values = {name: [row[at] for row in rows] for at, name in enumerate(types)}

    def constant(self, column):
        type_name = self.types[column]
        if self.random.random() < 0.4:
            if type_name in ("text", "varchar", "bpchar"):
                return quote(self.random.choice(TEXTS))
            if type_name.startswith(("int2", "int4", "int8", "numeric", "float")):
                return self.random.choice(NUMBERS)
            if type_name.startswith(("date", "timestamp")):
                return self.random.choice(MOMENTS)
        value = self.random.choice(self.values[column])
        return "NULL" if value is None else quote(value)

    def test(self):
        pick = self.random.choice
        column = pick(list(self.types))
        negation = pick(["", "NOT "])
        operator = pick(["=", "=", "<>", "<", "<=", ">", ">=", f"IS {negation}DISTINCT FROM"])
        alike = pick([name for name, type_name in self.types.items() if type_name == self.types[column]])
        tests = [
            f"{column} {operator} {self.constant(column)}",
            f"{self.constant(column)} {operator} {column}",
            f"{column} {negation}IN ({self.constant(column)}, {self.constant(column)})",
            pick([f"{column} IS {negation}NULL", f"{column} {operator} {alike}"]),
        ]
        if self.types[column] in ("text", "varchar", "bpchar"):
            tests += [f"{column} {negation}LIKE {quote(pick(PATTERNS))}", f"length({column}) > 2"]
        if self.types[column] == "bool":
            tests.append(column)
        return pick(tests)

    def condition(self, depth=2):
        shape = self.random.choice(["test", "test", "AND", "OR", "NOT"]) if depth else "test"
        if shape == "test":
            return self.test()
        if shape == "NOT":
            return f"NOT ({self.condition(depth - 1)})"
        return f"({self.condition(depth - 1)}) {shape} ({self.condition(depth - 1)})"


@pytest.mark.parametrize("table", TABLES)
def test_filters_agree_with_postgres_holding_the_rows(server, postgres_database, table):
    with server.connect() as headgate, postgres_database.connect() as oracle:
        cursor = headgate.execute(f"SELECT * FROM {table}")
        rows = text_rows(cursor.pgresult)
        types = {column.name: oracle.adapters.types[column.type_code].name for column in cursor.description}
        oracle.execute(f"CREATE TABLE copied ({', '.join(f'{name} {types[name]}' for name in types)})")
        with oracle.cursor().copy("COPY copied FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

        conditions = Conditions(table, types, rows)
        for _ in range(300):
            condition = conditions.condition()
            expected = oracle.execute(f"SELECT id FROM copied WHERE {condition} ORDER BY id").fetchall()
            found = headgate.execute(f"SELECT id FROM {table} WHERE {condition} ORDER BY id").fetchall()
            assert found == expected, condition


def plan(server, sql, pushdown="by cost"):
    return "\n".join(row[0] for row in answer(server, f"EXPLAIN {sql}", pushdown))


@pytest.mark.parametrize(
    ("sql", "sent"),
    [
        # A column that only an exact filter needs is not fetched.
        (
            "SELECT id FROM pg.cases.names WHERE n > 'a'",
            """SELECT t1."id" FROM "cases"."names" t1 WHERE t1."n" COLLATE "C" > 'a'""",
        ),
        ("SELECT id FROM pg.cases.names WHERE n = 'a'", """WHERE t1."n" = 'a'"""),
        ("SELECT id + 1 FROM pg.cases.names WHERE id < 5 LIMIT 2 OFFSET 1", 't1."id" < 5 LIMIT 2 OFFSET 1'),
        (
            "SELECT id FROM my.cases.words WHERE w = 'a'",
            "t1.`w` = 'a' AND CONVERT(t1.`w` USING utf8mb4) COLLATE utf8mb4_",
        ),
        ("SELECT id FROM lite.main.tags WHERE t LIKE 'a*_'", """t1."t" COLLATE BINARY GLOB 'a[*]?'"""),
        ("SELECT id FROM my_odbc.cases.words WHERE id = 3", "FROM `cases`.`words` t1 WHERE t1.`id` = 3"),
        (
            "WITH n AS MATERIALIZED (SELECT id FROM pg.cases.names WHERE id = 2) SELECT * FROM n",
            'WHERE t1."id" = 2',
        ),
    ],
)
def test_explain_shows_what_is_sent(server, sql, sent):
    assert sent in plan(server, sql)


def test_limit_stays_above_a_recheck(server):
    text = plan(server, "SELECT id FROM lite.main.readings WHERE n > 1 LIMIT 1")
    assert 'WHERE t1."n" > 1' in text
    assert "LIMIT" not in text
    assert 'the source compares "n" by other rules' in text


def test_without_pushdown_only_columns_are_sent(server):
    text = plan(server, "SELECT id FROM pg.cases.names WHERE n = 'a' LIMIT 1", "off")
    assert 'SELECT t1."id", t1."n" FROM "cases"."names" t1' in text
    assert "WHERE" not in text
    assert "LIMIT" not in text
