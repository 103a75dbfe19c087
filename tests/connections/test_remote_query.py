"""The table function remote_query."""

import psycopg
import pytest

from harness.headgate import quote


def call(database, **arguments):
    if getattr(database, "kind", "postgres") in ("postgres", "mariadb"):
        arguments = {"database": database.dbname} | arguments
    named = "".join(f", {name} => {quote(value)}" for name, value in arguments.items())
    return f"remote_query('src_connection'{named})"


def test_reads_a_query_and_sees_each_change(headgate, any_database):
    rows = call(any_database, query="SELECT n, word FROM numbers ORDER BY n DESC;")
    with headgate.connect() as connection:
        assert connection.execute(f"SELECT * FROM {rows}").fetchall() == [(3, None), (2, "two"), (1, "one")]
        assert connection.execute(f"SELECT count(*) FROM {rows}").fetchall() == [(3,)]
        sql = f"SELECT word FROM {rows} WHERE n = 2"
        for word in ("deux", "zwei", "dos"):
            any_database.execute(f"UPDATE numbers SET word = '{word}' WHERE n = 2")
            assert connection.execute(sql, prepare=True).fetchall() == [(word,)]


def test_joins_itself_and_a_table_through_one_connection(headgate, any_database):
    rows = call(any_database, query="SELECT n FROM numbers WHERE n > 1")
    table = call(any_database, dbtable=f"{any_database.schema}.numbers")
    sql = f"SELECT n, word FROM {rows} a JOIN {table} t USING (n) JOIN {rows} b USING (n) ORDER BY n"
    assert headgate.query(sql) == [(2, "two"), (3, None)]


def test_writes_nothing(headgate, any_database):
    writes = [
        "DELETE FROM numbers",
        "DELETE FROM numbers RETURNING n",
        "WITH gone AS (DELETE FROM numbers RETURNING n) SELECT * FROM gone",
        "WITH one AS (SELECT 1) DELETE FROM numbers RETURNING n",
        "SELECT 1; COMMIT; DELETE FROM numbers",
        "DROP TABLE numbers",
    ]
    for sql in writes:
        with pytest.raises(psycopg.DatabaseError):
            headgate.query(f"SELECT * FROM {call(any_database, query=sql)}")
    assert any_database.query("SELECT count(*) FROM numbers") == [(3,)]


@pytest.mark.parametrize(
    "any_database", ["postgres", "mariadb", "postgres_odbc", "mariadb_odbc"], indirect=True
)
def test_leaves_nothing_in_the_session(headgate, any_database):
    if any_database.kind.startswith("postgres"):
        mark = "SELECT pg_try_advisory_lock(1)::int"
        count_marks = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"
    else:
        mark, count_marks = "SELECT @mark := 1", "SELECT count(@mark)"
    assert headgate.query(f"SELECT * FROM {call(any_database, query=mark)}") == [(1,)]
    assert headgate.query(f"SELECT * FROM {call(any_database, query=count_marks)}") == [(0,)]


@pytest.fixture
def source(headgate, postgres_database):
    postgres_database.execute("CREATE TABLE numbers AS SELECT generate_series(1, 100000) AS n")
    headgate.attach("src", postgres_database, max_connections=1, pool_timeout=5)
    return postgres_database


def test_a_table_gets_pushdown_and_a_query_goes_as_written(headgate, source):
    table = f"SELECT n FROM {call(source, dbtable='numbers', fetchsize=10)} WHERE n = 7"
    assert headgate.query(table) == [(7,)]
    assert any("Remote SQL" in line and "= 7" in line for (line,) in headgate.query(f"EXPLAIN {table}"))
    nested = f"SELECT sum(n) FROM {call(source, dbtable='(SELECT n FROM numbers) AS x')}"
    assert headgate.query(nested) == [(5000050000,)]
    plan = headgate.query(f"EXPLAIN ANALYZE SELECT * FROM {call(source, query='TABLE numbers')} LIMIT 1")
    assert any(line.endswith("Remote SQL: TABLE numbers") for (line,) in plan)


def test_follows_a_change_of_columns(headgate, source):
    sql = f"SELECT * FROM {call(source, query='SELECT * FROM numbers WHERE n = 1')}"
    with headgate.connect() as connection:
        assert [connection.execute(sql).fetchall() for _ in range(3)] == [[(1,)]] * 3
        source.execute("ALTER TABLE numbers ADD word text DEFAULT 'new'")
        assert connection.execute(sql).fetchall() == [(1, "new")]


def test_runs_beside_a_transaction_that_keeps_the_only_connection(headgate, source):
    with headgate.connect() as connection:
        connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        connection.execute("SELECT n FROM src.public.numbers LIMIT 1")
        assert connection.execute(f"SELECT * FROM {call(source, query='SELECT 1')}").fetchall() == [(1,)]


def test_a_view_keeps_its_connection(headgate, source):
    headgate.execute(
        "DROP CATALOG src", f"CREATE VIEW v AS SELECT * FROM {call(source, query='SELECT 1 AS n')}"
    )
    assert headgate.query("SELECT n FROM v") == [(1,)]
    for sql in ("DROP CONNECTION src_connection", "ALTER CONNECTION src_connection RENAME TO other"):
        with pytest.raises(psycopg.errors.DependentObjectsStillExist):
            headgate.execute(sql)


def test_bad_calls_say_what_is_wrong(headgate, source):
    for function, message in [
        ("remote_query('none', query => 'SELECT 1')", 'connection "none" does not exist'),
        ("remote_query()", "takes a connection, and then named options"),
        ("remote_query('src_connection', query => 'SELECT 1')", 'option "database" is required'),
        (call(source), "either query or dbtable"),
        (call(source, query="SELECT 1", dbtable="t"), "either query or dbtable"),
        (call(source, query="SELECT 1", host="h"), 'invalid option "host"'),
        (call(source, dbtable="t", numPartitions=2), '"numpartitions" of remote_query is not supported'),
        (call(source, dbtable="a b"), "dbtable must be a table's name"),
        (call(source, dbtable="missing"), 'relation "missing" does not exist'),
        (call(source, query="SELECT 1 / 0"), 'connection "src_connection": division by zero'),
    ]:
        with pytest.raises(psycopg.DatabaseError, match=message):
            headgate.query(f"SELECT * FROM {function}")


def test_the_caps_apply(headgate, postgres_database):
    headgate.attach("src", postgres_database, max_rows=5, statement_timeout=1)
    for sql, option in [
        ("SELECT generate_series(1, 6)", "max_rows"),
        ("SELECT pg_sleep(60)::text", "statement_timeout"),
    ]:
        with pytest.raises(psycopg.OperationalError, match=option):
            headgate.query(f"SELECT * FROM {call(postgres_database, query=sql)}")
