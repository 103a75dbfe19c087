"""What planning costs in round trips to a source, and what scans teach it about the link."""

import re

import pytest

from harness.faulty_link import FaultyLink
from harness.routes import database_of


@pytest.fixture
def linked(request, headgate):
    """A source behind a link that counts, with its one connection open."""
    if request.param == "mariadb" and request.config.getoption("--mysqld"):
        pytest.skip("MySQL takes two trips for each statement: to prepare it and to run it")
    database, schema = database_of(request, request.param)
    database.execute(*(f"CREATE TABLE {name} AS SELECT 1 AS n" for name in ["warm", "t", "u"]))
    quote = '"' if request.param == "postgres" else "`"
    database.execute(f"CREATE TABLE {quote}Mixed{quote} AS SELECT 1 AS n")
    with FaultyLink(database) as link:
        headgate.attach("src", link.database, max_connections=1)
        headgate.query(f"TABLE src.{schema}.warm")
        with headgate.connect(dbname="src") as connection:
            connection.prepare_threshold = None
            if request.param == "mariadb":
                connection.execute(f"SET search_path = {schema}")

            def trips(sql, parameters=None, **options):
                link.watch()
                assert connection.execute(sql, parameters, **options).fetchall() == [(1,)]
                return link.trips

            yield connection, schema, trips


# The counts include the one fragment. MariaDB's check of the tables cannot go with that.
@pytest.mark.parametrize(
    ("linked", "first", "repeated"), [("postgres", 3, 1), ("mariadb", 4, 2)], indirect=["linked"]
)
def test_trips_of_a_first_and_of_a_repeated_query(linked, first, repeated):
    connection, schema, trips = linked
    assert trips(f"SELECT n FROM src.{schema}.t") <= first
    assert trips("SELECT n FROM u") <= first
    assert trips("SELECT n FROM mixed") <= first + 2
    for sql in [f"SELECT n FROM src.{schema}.t", "SELECT n FROM u", "SELECT n FROM mixed"] * 3:
        assert trips(sql) == repeated

    connection.execute(f"SET search_path = missing, {schema}; SET pushdown_costing = off")
    sql = "SELECT n FROM t JOIN u USING (n) JOIN mixed USING (n)"
    trips(sql)
    assert [trips(sql) for _ in range(3)] == [repeated] * 3

    # Parse checks the tables, and the Bind that comes with it need not.
    assert trips("SELECT n FROM t WHERE n = %s", [1]) == 2
    connection.execute("PREPARE one (int) AS SELECT n FROM t WHERE n = $1")
    assert trips("EXECUTE one (1)") == repeated


def sent_sql(headgate, sql):
    return "\n".join(line for (line,) in headgate.query(f"EXPLAIN {sql}") if re.search(r"\bSELECT\b", line))


def test_a_slow_link_tips_plans_towards_pushing_and_a_slow_source_does_not(headgate, postgres_database):
    postgres_database.execute(
        """CREATE TABLE t AS SELECT n, n * 2 / 3 AS k, repeat(md5(n::text), 8) AS words
           FROM generate_series(1, 5000) n; ANALYZE t;
           CREATE VIEW slow AS SELECT n, words FROM t
           WHERE n % 500 > 0 OR pg_sleep(0.02 + 0 * n) IS NOT NULL"""
    )
    grouping = "SELECT count(m) FROM (SELECT max(n) AS m FROM src.public.t GROUP BY k) g WHERE random() < 2"
    with FaultyLink(postgres_database) as link:
        headgate.attach("src", link.database)

        def is_pushed_after_scans(table, count):
            for _ in range(count):
                assert len(headgate.query(f"SELECT words FROM src.public.{table}")) == 5000
            return "GROUP BY" in sent_sql(headgate, grouping)

        assert not is_pushed_after_scans("slow", 2)
        link.bytes_per_second = 4e6
        assert not is_pushed_after_scans("t", 1)
        assert is_pushed_after_scans("t", 1)
