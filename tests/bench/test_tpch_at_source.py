"""Each TPC-H query can be sent whole to a PostgreSQL that holds all its tables."""

import pytest

from bench import answers, sources, tpch
from harness.endpoint import text_rows

SCALE = 0.01


@pytest.fixture(scope="module")
def source(postgres):
    database = sources.load_postgres(postgres, tpch.parquet_files(SCALE))
    yield database
    postgres.drop_database(database)


@pytest.fixture(scope="module")
def session(module_headgate, source):
    module_headgate.attach("pg", source)
    with module_headgate.connect(dbname="pg") as connection:
        connection.execute("SET pushdown_costing = off")
        yield connection


@pytest.mark.parametrize("name", tpch.QUERY_NAMES)
def test_sent_whole(session, source, name):
    sql = tpch.queries()[name]
    sql = answers.totally_ordered(sql, answers.count_columns(source, sql))
    explained = "\n".join(line for (line,) in session.execute(f"EXPLAIN {sql}"))
    assert explained.startswith("Foreign Scan") and "Filter:" not in explained, explained
    assert text_rows(session.execute(sql).pgresult) == source.query_text(sql)
