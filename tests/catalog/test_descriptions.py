"""DESCRIBE, SHOW COLUMNS and SHOW FUNCTIONS."""

import pytest
from psycopg import errors


def test_describes_a_query_and_lists_columns(headgate):
    columns = [("n", "integer", None), ("t", "character varying(3)", None)]
    query = "SELECT 1 AS n, 'a'::varchar(3) AS t"
    assert headgate.query(f"DESCRIBE QUERY {query}") == headgate.query(f"DESC {query}") == columns
    headgate.execute("CREATE SCHEMA s", f"CREATE VIEW s.query COMMENT 'why' AS {query}")
    assert headgate.query("SHOW COLUMNS IN query FROM s") == [("n",), ("t",)]

    extended = headgate.query("DESCRIBE TABLE EXTENDED s.query")
    assert extended[:2] == columns
    facts = {name: value for name, value, _ in extended[2:]}
    assert (facts["Type"], facts["View Text"], facts["Comment"]) == ("VIEW", query, "why")
    assert dict(headgate.query("DESCRIBE SCHEMA main.s"))["Namespace Name"] == "s"


def test_describes_a_connection_without_its_secrets(headgate):
    headgate.execute(
        "CREATE CONNECTION shop TYPE postgresql OPTIONS (host '127.0.0.1', user 'ann', password 'sesame')",
        "CREATE CONNECTION other TYPE odbc OPTIONS (connection_string 'PWD=sesame')",
        "CREATE FOREIGN CATALOG pg USING CONNECTION shop OPTIONS (database 'd')",
    )
    shop = dict(headgate.query("DESCRIBE CONNECTION shop"))
    assert (shop["Connection Type"], shop["Options"]) == ("postgresql", "host=127.0.0.1, user=ann")
    assert "sesame" not in repr([shop, headgate.query("DESC CONNECTION other")])
    assert dict(headgate.query("DESCRIBE CATALOG pg"))["Connection Name"] == "shop"


def test_lists_and_describes_functions(headgate):
    headgate.execute(
        "CREATE FUNCTION lowest(a INT, b STRING DEFAULT 'x') DETERMINISTIC RETURN a + 1",
        "CREATE FUNCTION lowest(VARIADIC date[]) RETURNS TABLE (d date) STABLE RETURN SELECT $1[1]",
        "CREATE FUNCTION IF NOT EXISTS lowest(x INT, y TEXT) RETURN 'ignored'",
    )
    assert headgate.query("SHOW USER FUNCTIONS") == [("main.public.lowest",)]
    assert headgate.query("SHOW SYSTEM FUNCTIONS LIKE 'LOWES*|lower|sum'") == [("lower",), ("sum",)]
    assert headgate.query("SHOW FUNCTIONS IN public 'lowe*'") == [("lower",), ("main.public.lowest",)]
    assert headgate.query("DESCRIBE FUNCTION lowest") == [
        ("main.public.lowest", "VARIADIC date[]", "TABLE(d date)", "set", "stable"),
        ("main.public.lowest", "integer, text DEFAULT 'x'", "integer", "function", "immutable"),
    ]
    with pytest.raises(errors.UndefinedFunction):
        headgate.query("DESCRIBE FUNCTION nothing")


@pytest.mark.parametrize(
    "row",
    [
        ("lower", "text", "text", "function", "immutable"),
        ("+", "date, integer", "date", "operator", "immutable"),
        ("sum", "integer", "bigint", "aggregate", "immutable"),
        ("ntile", "integer", "integer", "window", "immutable"),
        ("generate_series", "integer, integer", "integer", "set", "immutable"),
    ],
)
def test_describes_each_kind_of_builtin(module_headgate, row):
    assert row in module_headgate.query(f'DESCRIBE FUNCTION "{row[0]}"')


def test_describes_a_foreign_table_named_in_backquotes(headgate, postgres_database):
    postgres_database.execute('CREATE TABLE "Big Orders" AS SELECT 7 AS "Order Id"')
    headgate.attach("pg", postgres_database)
    assert headgate.query("SELECT `ORDER id` FROM pg.public.`big orders`") == [(7,)]
    rows = headgate.query("DESCRIBE EXTENDED pg.public.`big orders`")
    assert rows[0] == ("Order Id", "integer", None)
    assert ("Provider", "postgresql", None) in rows
