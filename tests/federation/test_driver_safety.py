"""A source's own limits are not lifted."""

import pytest

from harness.mariadb import MariadbDatabase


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
