"""A table that changes under a plan is not misread, and a source's own limits are not lifted."""

import psycopg
import pytest

from harness.mariadb import MariadbDatabase
from harness.odbc import OverOdbc


@pytest.mark.parametrize("route", ["postgres", "mariadb", "postgres_odbc", "mariadb_odbc", "sqlite"])
@pytest.mark.parametrize(("declared", "value"), [("decimal(5, 2)", "1.5"), ("varchar(5)", "'one'")])
def test_a_column_that_changes_under_a_cursor_is_not_misread(request, headgate, route, declared, value):
    kind, _, is_over_odbc = route.partition("_")
    database = request.getfixturevalue(f"{kind}_database")
    database.execute("CREATE TABLE t (a int)")
    headgate.attach("src", OverOdbc(database) if is_over_odbc else database)
    schema = database.dbname if kind == "mariadb" else {"postgres": "public", "sqlite": "main"}[kind]
    with headgate.connect(autocommit=False) as connection:
        connection.execute(f"DECLARE planned CURSOR FOR SELECT a FROM src.{schema}.t")
        database.execute("DROP TABLE t", f"CREATE TABLE t (a {declared})", f"INSERT INTO t VALUES ({value})")
        with pytest.raises(psycopg.DatabaseError, match='column "a"'):
            connection.execute("FETCH ALL planned")
    assert headgate.query(f"SELECT count(a) FROM src.{schema}.t") == [(1,)]


@pytest.mark.parametrize(("own_limit", "expected"), [("0", "1min"), ("20s", "20s"), ("1h", "1min")])
def test_postgres_keeps_the_stricter_time_limit(headgate, postgres_database, own_limit, expected):
    postgres_database.execute(
        "CREATE VIEW limits AS SELECT current_setting('statement_timeout') AS timeout",
        f"ALTER DATABASE {postgres_database.dbname} SET statement_timeout = '{own_limit}'",
    )
    headgate.attach("src", postgres_database, statement_timeout=60)
    assert headgate.query("SELECT timeout FROM src.public.limits") == [(expected,)]


@pytest.mark.parametrize(("own_limit", "expected"), [(0, 60), (20, 20), (3600, 60)])
def test_mysql_keeps_the_stricter_time_limit(headgate, mariadb, own_limit, expected):
    variable, unit = ("max_statement_time", 1) if mariadb.is_mariadb else ("max_execution_time", 1000)
    headgate.attach("src", MariadbDatabase(mariadb.port, None), statement_timeout=60)
    mariadb.maintenance.execute(f"SET GLOBAL {variable} = {own_limit * unit}")
    try:
        assert headgate.query(
            f"SELECT * FROM remote_query('src_connection', query => 'SELECT @@{variable}')"
        ) == [(expected * unit,)]
    finally:
        mariadb.maintenance.execute(f"SET GLOBAL {variable} = 0")
