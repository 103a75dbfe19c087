"""Long statements work, and those that would grow without bound are refused."""

import psycopg
import pytest


def listed(template, count, separator=", "):
    return separator.join(template.format(number) for number in range(count))


LONG_STATEMENTS = {
    "in_list": (f"SELECT count(*) FROM (VALUES (1.0), (-1)) v (n) WHERE n IN ({listed('{}', 100_000)})", 1),
    "values": (f"SELECT count(*) FROM (VALUES {listed('({}, NULL)', 100_000)}) v", 100_000),
    "unions": (f"SELECT count(*) FROM ({listed('SELECT {}', 1000, ' UNION ')}) s", 1000),
    "case": (f"SELECT CASE n {listed('WHEN {0} THEN {0}', 5000, ' ')} END FROM (VALUES (4999)) v (n)", 4999),
    "columns": (
        f"SELECT count(*) FROM (SELECT {listed('c{}', 5000)} FROM (SELECT {listed('{0} AS c{0}', 5000)}) a"
        f" GROUP BY {listed('c{}', 5000)}) b",
        1,
    ),
}


@pytest.mark.parametrize("name", LONG_STATEMENTS)
def test_long_statement(module_headgate, name):
    sql, expected = LONG_STATEMENTS[name]
    assert module_headgate.query(sql) == [(expected,)]


def test_operands_that_double_at_each_level(module_headgate):
    with pytest.raises(psycopg.errors.StatementTooComplex):
        module_headgate.query("SELECT " + "nullif(-" * 60 + "n" + ", 0)" * 60 + " FROM (VALUES (1)) v (n)")


def test_views_that_double_at_each_level(headgate):
    with headgate.connect() as connection:
        connection.execute(f"CREATE VIEW v0 AS SELECT {listed('{0} AS c{0}', 500)}")
        with pytest.raises(psycopg.errors.StatementTooComplex):
            for level in range(40):
                connection.execute(f"CREATE VIEW v{level + 1} AS SELECT a.* FROM v{level} a, v{level} b")


def test_common_tables_whose_depths_add_up(module_headgate):
    def nested(number):
        return (
            f"t{number + 1} AS (" + "SELECT n + 1 AS n FROM (" * 100 + f"TABLE t{number}" + ") s" * 100 + ")"
        )

    tables = ", ".join(nested(number) for number in range(100))
    with pytest.raises(psycopg.errors.StatementTooComplex, match="stack depth"):
        module_headgate.query(f"WITH t0 (n) AS (VALUES (0)), {tables} TABLE t100")


def test_arguments_that_double_at_each_call(headgate):
    headgate.execute("CREATE FUNCTION doubled(n bigint) RETURNS bigint RETURN n + n")
    with pytest.raises(psycopg.errors.StatementTooComplex):
        headgate.query("SELECT " + "doubled(" * 60 + "n" + ")" * 60 + " FROM (VALUES (1)) v (n)")


def test_function_bodies_whose_depths_add_up(headgate):
    headgate.execute("CREATE FUNCTION deep(n bigint) RETURNS bigint RETURN " + "abs(" * 200 + "n" + ")" * 200)
    with pytest.raises(psycopg.errors.StatementTooComplex, match="stack depth"):
        headgate.query("SELECT " + "deep(" * 200 + "n" + ")" * 200 + " FROM (VALUES (1)) v (n)")
