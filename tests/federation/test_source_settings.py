"""A source's own settings do not change what a query gives."""

from datetime import timedelta

import pytest

from harness.odbc import OverOdbc

ROUTES = pytest.mark.parametrize("route", [lambda database: database, OverOdbc], ids=["native", "odbc"])


@ROUTES
def test_postgres(headgate, postgres_database, route):
    settings = ["array_nulls = off", "IntervalStyle = sql_standard", "search_path = public, pg_catalog"]
    postgres_database.execute(
        "CREATE TABLE t AS SELECT 'ab' AS word, interval '-1 day -2 hours' AS span",
        "CREATE FUNCTION public.length(text) RETURNS integer RETURN 99",
        *(f"ALTER DATABASE {postgres_database.dbname} SET {setting}" for setting in settings),
    )
    headgate.attach("pg", route(postgres_database))
    words = ", ".join(f"'w{number}'" for number in range(20))
    assert headgate.query(f"SELECT word FROM pg.public.t WHERE word NOT IN ({words}, NULL)") == []
    assert headgate.query("SELECT word FROM pg.public.t WHERE length(word) = 2") == [("ab",)]
    with headgate.connect() as session:
        for _ in range(2):
            assert session.execute("SELECT span FROM pg.public.t").fetchall() == [(timedelta(hours=-26),)]


@ROUTES
def test_mysql(headgate, mariadb_database, route):
    mariadb_database.execute(
        "CREATE TABLE t (id integer, code char(4)); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'cd')",
        "SET GLOBAL sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH'",
    )
    try:
        headgate.attach("my", route(mariadb_database))
        query = f"SELECT id FROM my.{mariadb_database.dbname}.t WHERE length(code) = 1 ORDER BY id"
        assert headgate.query(query) == [(1,), (2,)]
    finally:
        mariadb_database.execute("SET GLOBAL sql_mode = DEFAULT")
