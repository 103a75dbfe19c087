"""A third database reads both servers through postgres_fdw, and gets the same."""

import re

import pytest

from harness.endpoint import text_rows
from harness.headgate import options_clause

QUERIES = [
    "SELECT * FROM every_type ORDER BY id",
    "SELECT count(*), sum(n) FROM numbers WHERE random() < 2",
    "SELECT * FROM numbers WHERE spelled LIKE '%99_' AND n = ANY ('{990,1991,5}') ORDER BY n DESC LIMIT 2",
    """SELECT "Region", sum("Sales"), count(DISTINCT spelled) FROM orders LEFT JOIN numbers ON n = "Quantity"
       WHERE "Order Date" > '2021-01-01' GROUP BY 1 ORDER BY 1""",
    "SELECT wanted, (SELECT spelled FROM numbers WHERE n = wanted) FROM generate_series(4999, 5001) wanted",
    "SELECT e, n FROM every_type e JOIN numbers ON n = id ORDER BY n",
]


@pytest.fixture
def importing(postgres_database):
    """Gives a session in which an endpoint's schema has been imported, until the session ends."""
    postgres_database.execute("CREATE EXTENSION postgres_fdw")

    def session(endpoint, schema="public", **options):
        server = options_clause(
            {"host": endpoint.host, "port": endpoint.port, "dbname": endpoint.dbname} | options
        )
        login = options_clause({"user": endpoint.user, "password": endpoint.password})
        postgres_database.execute(
            "DROP SERVER IF EXISTS remote CASCADE",
            f"CREATE SERVER remote FOREIGN DATA WRAPPER postgres_fdw{server}",
            f"CREATE USER MAPPING FOR CURRENT_USER SERVER remote{login}",
            f'IMPORT FOREIGN SCHEMA "{schema}" FROM SERVER remote INTO public'
            " OPTIONS (import_default 'true')",
        )
        return postgres_database.connect()

    return session


def rows(connection, sql):
    return text_rows(connection.execute(sql).pgresult)


@pytest.mark.parametrize("schema", ["public", "shop.public", "shop.Sales"])
def test_import_foreign_schema(main, importing, schema):
    columns = """SELECT attrelid::regclass::text, attname, format_type(atttypid, atttypmod), attnotnull,
                        attcollation, pg_get_expr(adbin, adrelid), ftoptions
                 FROM pg_attribute JOIN pg_foreign_table ON ftrelid = attrelid
                 LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
                 WHERE attnum > 0 ORDER BY 1, attnum"""

    def steps(endpoint):
        with importing(endpoint, schema) as connection:
            return rows(connection, columns)

    main.compare(steps)


@pytest.mark.parametrize("remote_estimate", ["false", "true"])
def test_queries_in_one_transaction(each, importing, remote_estimate):
    def steps(endpoint):
        with importing(endpoint, use_remote_estimate=remote_estimate) as connection, connection.transaction():
            for sql in QUERIES:
                with connection.transaction():
                    yield from rows(connection, sql)

    each.compare(steps)


def test_a_join_and_its_aggregate_are_pushed(each, importing):
    sql = "SELECT count(*), max(spelled) FROM numbers JOIN every_type ON id = n"

    def steps(endpoint):
        with importing(endpoint, fdw_startup_cost=100000) as connection:
            plan = str(rows(connection, f"EXPLAIN (VERBOSE, COSTS OFF) {sql}"))
            assert re.search(r"Remote SQL: SELECT count.* JOIN ", plan)
            return rows(connection, sql)

    each.compare(steps)


def test_analyze(each, importing):
    def steps(endpoint):
        with importing(endpoint) as connection:
            connection.execute("ANALYZE orders")
            yield from rows(connection, "SELECT reltuples FROM pg_class WHERE relname = 'orders'")
            yield from rows(connection, "SELECT * FROM pg_stats WHERE tablename = 'orders' ORDER BY attname")

    each.compare(steps)
