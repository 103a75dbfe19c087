"""A repeated statement means what it would if it were new, whatever has changed since it last ran."""

import datetime
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

RUNS = 4  # a text is kept from its second run on


def repeated(connection, sql):
    """The one answer that all runs give, as a simple query and as a prepared statement."""
    answers = [connection.execute(sql, prepare=False).fetchall() for _ in range(RUNS)]
    prepared = connection.pgconn.exec_params(sql.encode(), [])
    assert prepared.ntuples == len(answers[0])
    assert all(answer == answers[0] for answer in answers)
    return answers[0]


@pytest.mark.parametrize(
    ("sql", "changes"),
    [
        ("SELECT extract(epoch FROM timestamptz '2020-01-01')", ["SET timezone = 'Asia/Tokyo'"]),
        ("SELECT extract(day FROM date '01/02/2020')", ["SET datestyle = 'ISO, DMY'"]),
        ("SELECT extract(epoch FROM interval '-1 2:00')", ["SET intervalstyle = sql_standard"]),
        ("SELECT 'b' IN ('a', current_setting('application_name'))", ["SET application_name = b"]),
        ("SELECT * FROM v", ["CREATE OR REPLACE VIEW v AS SELECT 2 AS n"]),
        ("SELECT * FROM v", ["SET search_path = other"]),
        ("SELECT * FROM v", ["CREATE TEMP TABLE v AS SELECT 4 AS n"]),
        ("SELECT * FROM v", ["BEGIN", "DROP VIEW v", "CREATE VIEW v AS SELECT 5 AS n"]),
    ],
)
def test_a_change_of_meaning_is_followed(headgate, postgres_database, sql, changes):
    def answers(server):
        server.execute(
            "CREATE VIEW v AS SELECT 1 AS n", "CREATE SCHEMA other", "CREATE VIEW other.v AS SELECT 3 AS n"
        )
        with server.connect() as connection, server.connect() as bystander:
            before = repeated(connection, sql)
            for change in changes:
                connection.execute(change)
            after = repeated(connection, sql)
            connection.rollback()
            return before, after, repeated(bystander, sql)

    expected = answers(postgres_database)
    assert expected[0] != expected[1]
    assert answers(headgate) == expected


@pytest.mark.parametrize("sql", ["SELECT timestamptz 'now'", "SELECT ('{now}'::timestamptz[])[1]"])
def test_a_literal_that_reads_the_clock_is_read_each_time(module_headgate, sql):
    with module_headgate.connect() as connection:
        moments = [connection.execute(sql, prepare=False).fetchone() for _ in range(RUNS)]
    assert moments == sorted(set(moments))


def test_a_file_with_other_columns_is_bound_anew(headgate, tmp_path):
    path = tmp_path / "t.parquet"
    tables = [{"a": [1], "b": ["x"]}, {"b": ["y"], "a": [2]}, {"b": [1.5], "a": [datetime.date(2020, 1, 1)]}]
    pq.write_table(pa.table(tables[0]), path)
    headgate.add_parquet_table("t", path)
    with headgate.connect() as connection:
        for table in tables:
            pq.write_table(pa.table(table), path)
            assert repeated(connection, "SELECT a, b FROM t") == [(table["a"][0], table["b"][0])]
        path.unlink()
        with pytest.raises(psycopg.errors.UndefinedFile):
            connection.execute("SELECT a, b FROM t")


def test_a_source_is_asked_for_its_rows_and_its_tables_each_time(headgate, postgres_database):
    postgres_database.execute("CREATE SCHEMA first", "CREATE TABLE t AS SELECT 1 AS n")
    headgate.attach("pg", postgres_database)
    changes = [
        "UPDATE t SET n = 2",
        "ALTER TABLE t ALTER n TYPE text",
        "ALTER TABLE t ADD m int DEFAULT 3",
        "CREATE TABLE first.t AS SELECT true AS b",
    ]
    with headgate.connect(dbname="pg") as connection, postgres_database.connect() as source:
        for each in (connection, source):
            each.execute("SET search_path = first, public")
        for change in changes:
            source.execute(change)
            assert repeated(connection, "SELECT * FROM t") == repeated(source, "SELECT * FROM t")


def test_sessions_share_a_statement_and_not_its_parameters(module_headgate):
    sql = """
        WITH numbers AS MATERIALIZED (SELECT n FROM generate_series(1, %(count)s::int) n)
        SELECT (SELECT sum(n) FROM numbers), max(n), %(label)s FROM numbers
        WHERE EXISTS (SELECT FROM numbers other WHERE other.n = numbers.n)"""

    def run(label):
        with module_headgate.connect() as connection:
            for count in range(1, 100):
                row = connection.execute(sql, {"count": count, "label": label}).fetchone()
                assert row == (count * (count + 1) // 2, count, label)

    with ThreadPoolExecutor() as clients:
        list(clients.map(run, ["text", 7, 1.5, True, "other text", 8]))
