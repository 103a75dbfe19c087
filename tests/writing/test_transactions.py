"""Transactions over Delta tables. Where PostgreSQL would not wait for a lock, it gives the answers."""

import contextlib
import os
import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import deltalake
import psycopg
import pyarrow as pa
import pytest
from writing_support import Pair, assert_read_back, failure, location_of, outcome

TRANSFERS = int(os.environ.get("HEADGATE_TRANSFERS", "5"))
TABLES = """
    DROP SCHEMA IF EXISTS s CASCADE; CREATE SCHEMA s; SET search_path = s;
    CREATE TABLE a (k int, n int); CREATE TABLE b (k int, n int);
    INSERT INTO a VALUES (1, 10), (2, 20); INSERT INTO b VALUES (1, 100)
"""
TOTAL = "SELECT (SELECT sum(n) FROM s.a) + (SELECT sum(n) FROM s.b)"
BOTH = "SELECT 'a', * FROM a UNION ALL SELECT 'b', * FROM b"


@contextlib.contextmanager
def two_sessions(server):
    with server.connect() as first, server.connect() as second:
        first.execute(TABLES)
        second.execute("SET search_path = s")
        yield first, second


@pytest.fixture
def sessions(module_headgate):
    with two_sessions(module_headgate) as both:
        yield both


@pytest.fixture(scope="module")
def oracle(postgres):
    database = postgres.create_database()
    yield database
    postgres.drop_database(database)


@pytest.fixture
def pairs(sessions, oracle):
    with two_sessions(oracle) as theirs:
        yield Pair(sessions[0], theirs[0]), Pair(sessions[1], theirs[1])


def rows(connection, sql):
    return sorted(connection.execute(sql).fetchall())


@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
def test_rows_and_definitions_take_effect_together(pairs, ending):
    writer, reader = pairs
    writer.succeed(
        "BEGIN",
        "UPDATE a SET n = n + 1",
        "INSERT INTO b SELECT * FROM a",
        "DELETE FROM b WHERE k = 2",
        "CREATE TABLE c AS SELECT * FROM b",
        "CREATE VIEW v AS SELECT sum(n) FROM c",
        "UPDATE c SET n = -n",
    )
    for step in (ending, "SELECT 1"):
        for sql in (BOTH, "TABLE v"):
            reader.run(sql)
        writer.run(BOTH)
        writer.succeed(step)


def test_savepoints_undo(pairs):
    session, other = pairs
    session.succeed("BEGIN", "INSERT INTO a VALUES (3, 30)", "SAVEPOINT one", "DELETE FROM a WHERE k <> 2")
    session.succeed("ALTER TABLE b ADD COLUMN m int DEFAULT 7", "SAVEPOINT two", "DROP TABLE a", "TRUNCATE b")
    session.succeed(
        "CREATE TABLE a AS SELECT 'new' AS word", "TABLE a", "ROLLBACK TO two", "TABLE a", "TABLE b"
    )
    assert session.run("UPDATE b SET n = n / 0") == "22012"
    session.succeed("ROLLBACK TO one", BOTH, "UPDATE a SET n = 0 WHERE k = 3", "RELEASE one", "COMMIT")
    other.succeed(BOTH)
    assert_read_back(location_of(other.ours, "a"), other.theirs.execute("TABLE a").fetchall())


def test_a_failed_script_changes_nothing(pairs):
    session, _ = pairs
    assert session.run("DELETE FROM a; CREATE TABLE c (n int); INSERT INTO b VALUES (1 / 0, 0)") == "22012"
    session.succeed(BOTH)
    assert session.run("TABLE c") == "42P01"


@pytest.mark.parametrize("level", ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"])
def test_what_a_level_sees_of_others(pairs, level):
    reader, writer = pairs
    reader.succeed(f"BEGIN ISOLATION LEVEL {level}")
    writer.succeed("INSERT INTO a VALUES (3, 30)")
    reader.succeed("TABLE a")
    writer.succeed("UPDATE a SET n = 0; DELETE FROM b", "INSERT INTO b VALUES (5, 5)")
    reader.succeed(BOTH, "SELECT max(n), count(*) FROM a", "COMMIT", BOTH)


@pytest.mark.parametrize("level", ["READ COMMITTED", "REPEATABLE READ"])
def test_appends_never_conflict(pairs, level):
    for number, session in enumerate(pairs):
        session.succeed(f"BEGIN ISOLATION LEVEL {level}", f"INSERT INTO a VALUES ({number}, 0)")
        session.succeed("INSERT INTO b SELECT * FROM a")
    for session in pairs:
        session.succeed(BOTH, "COMMIT", BOTH)


def test_cursors_keep_their_moment(pairs):
    session, other = pairs
    session.succeed("BEGIN", "INSERT INTO a VALUES (3, 30)", f"DECLARE plain CURSOR FOR {BOTH}")
    session.succeed("DECLARE held CURSOR WITH HOLD FOR TABLE a", "DELETE FROM a")
    other.succeed("UPDATE b SET n = 0")
    session.succeed("FETCH ALL plain", "COMMIT", "DROP TABLE a", "FETCH ALL held")


def test_prepared_statements_follow_the_transaction(pairs):
    session, other = pairs
    session.succeed(
        "PREPARE total AS SELECT sum(n), max(n) FROM a", "PREPARE bump AS UPDATE a SET n = n + $1"
    )
    for step in ("BEGIN", "EXECUTE bump(1)", "SAVEPOINT s", "EXECUTE bump(2)", "ROLLBACK TO s", "COMMIT"):
        session.succeed(step, "EXECUTE total", "SELECT sum(n) FROM a")
        other.succeed("SELECT sum(n) FROM a")
    session.succeed(
        "BEGIN", "DROP TABLE a", "CREATE TABLE a AS SELECT 5 AS n", "EXECUTE bump(1)", "EXECUTE total"
    )
    session.succeed("ROLLBACK", "EXECUTE total")


@pytest.mark.parametrize(
    "rival",
    ["UPDATE a SET n = 0 WHERE k = 1", "DELETE FROM a", "ALTER TABLE a ADD COLUMN m int", "DROP TABLE a"],
)
def test_a_true_conflict_undoes_all_of_the_later_commit(sessions, rival):
    loser, winner = sessions
    loser.execute(
        "BEGIN; INSERT INTO b VALUES (2, 2); CREATE TABLE c (n int); UPDATE a SET n = 11 WHERE k = 1"
    )
    winner.execute(rival)
    assert failure(loser, "COMMIT").sqlstate == "40001"
    assert rows(loser, "TABLE b") == [(1, 100)]
    assert outcome(loser, "TABLE c") == "42P01"


def test_changes_to_different_files_do_not_conflict(pairs):
    first, second = pairs
    first.succeed("INSERT INTO a VALUES (3, 30)", "BEGIN", "UPDATE a SET n = 0 WHERE k = 3")
    second.succeed("UPDATE a SET n = 1 WHERE k = 1", "INSERT INTO a VALUES (4, 40)")
    first.succeed("TABLE a", "COMMIT", "TABLE a")


def test_a_constraint_is_not_added_over_rows_that_it_never_saw(sessions):
    altering, appending = sessions
    altering.execute("BEGIN; ALTER TABLE a ADD CONSTRAINT positive CHECK (n > 0)")
    appending.execute("INSERT INTO a VALUES (3, -1)")
    assert failure(altering, "COMMIT").sqlstate == "40001"


@pytest.mark.parametrize("level", ["REPEATABLE READ", "SERIALIZABLE"])
@pytest.mark.parametrize(
    "reading", ["SELECT sum(n) FROM {}", "SELECT max(n) FROM {}", "SELECT count(*) FROM {}"]
)
def test_write_skew(pairs, level, reading):
    for session, table in zip(pairs, "ab", strict=True):
        session.succeed(f"BEGIN ISOLATION LEVEL {level}", reading.format(table))
    for session, table in zip(pairs, "ba", strict=True):
        session.succeed(f"INSERT INTO {table} VALUES (9, 999)")
    pairs[0].succeed("COMMIT")
    assert (pairs[1].run("COMMIT") == "40001") == (level == "SERIALIZABLE")


def test_serializable_minds_only_the_rows_that_it_could_have_read(sessions):
    session, other = sessions
    for key, expected in ((7, ("COMMIT", [])), (8, "40001")):
        session.execute("BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT * FROM a WHERE k < 3")
        session.execute("DELETE FROM a WHERE k = 8; INSERT INTO b VALUES (0, 0)")
        other.execute(f"INSERT INTO a VALUES ({key}, 0)")
        assert outcome(session, "COMMIT") == expected


def test_serializable_transactions_never_overdraw_together(module_headgate, sessions):
    """Each checks the sum of both tables, and then takes from just one."""

    def withdraw(table):
        with module_headgate.connect() as connection:
            while True:
                with contextlib.suppress(psycopg.errors.SerializationFailure), connection.transaction():
                    connection.execute("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE")
                    if connection.execute(TOTAL).fetchone()[0] < 10:
                        return
                    connection.execute(f"INSERT INTO s.{table} VALUES (0, -10)")

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(withdraw, "abab"))
    assert rows(sessions[0], TOTAL) == [(0,)]


def test_a_table_at_a_location_is_its_transactions_only_write(sessions, tmp_path):
    session, _ = sessions
    session.execute(f"CREATE TABLE far (n bigint) LOCATION '{tmp_path}'")
    for script in (
        "INSERT INTO far VALUES (1); INSERT INTO a VALUES (1, 1)",
        "DELETE FROM a; INSERT INTO far VALUES (1)",
        "INSERT INTO far VALUES (1); DROP TABLE b",
    ):
        assert failure(session, script).sqlstate == "0A000", script
    session.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; INSERT INTO far SELECT n FROM a")
    deltalake.write_deltalake(tmp_path, pa.table({"n": [5]}), mode="append")
    assert rows(session, "TABLE far") == [(10,), (20,)]
    session.execute("COMMIT")
    assert_read_back(str(tmp_path), [(5,), (10,), (20,)])
    assert len(rows(session, BOTH)) == 3


def test_the_past_is_as_the_transaction_sees_it(sessions):
    session, other = sessions
    versions = "SELECT version FROM (DESCRIBE HISTORY {}) AS history"
    files = 'SELECT "numFiles" FROM (DESCRIBE DETAIL {}) AS detail'
    session.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; INSERT INTO a VALUES (3, 30)")
    other.execute("INSERT INTO a VALUES (4, 40)")
    assert rows(session, versions.format("a")) == [(0,)]
    assert rows(session, files.format("a")) == [(2,)]
    assert rows(session, "SELECT k FROM a VERSION AS OF 0") == [(1,), (2,)]
    session.execute("CREATE TABLE c AS SELECT 1 AS n; SAVEPOINT s")
    assert rows(session, versions.format("c")) == []
    assert rows(session, files.format("c")) == [(1,)]
    for table in ("a VERSION AS OF 1", "c VERSION AS OF 0"):
        assert failure(session, f"SELECT * FROM {table}").sqlstate == "22023"
        session.execute("ROLLBACK TO s")
    session.execute("COMMIT")
    assert rows(session, versions.format("a")) == [(0,), (1,), (2,)]


def test_a_commit_that_waits_holds_up_no_reader(start_headgate):
    """The metastore is locked, as a backup might lock it."""
    server = start_headgate("--threads=1")
    with two_sessions(server) as (writer, reader), ThreadPoolExecutor(1) as thread:
        writer.execute("BEGIN; UPDATE a SET n = 0; INSERT INTO b VALUES (2, 2)")
        with contextlib.closing(sqlite3.connect(server.data / "metastore.db")) as backup:
            backup.execute("BEGIN EXCLUSIVE")
            writer.execute("SELECT 1")  # after a quick request, the next starts on the event loop's thread
            commit = thread.submit(writer.execute, "COMMIT")
            for _ in range(50):
                assert rows(reader, TOTAL) == [(130,)]
            assert not commit.done()
        commit.result()
        assert rows(reader, TOTAL) == [(102,)]


def test_readers_never_see_half_a_transfer(module_headgate, sessions):
    """Each transfer that is acknowledged leaves its amount in a third table."""
    session, _ = sessions
    session.execute("CREATE TABLE moved (n int)")

    def transfer(seed):
        chance, moved, count = random.Random(seed), 0, 0
        with module_headgate.connect() as connection:
            while count < TRANSFERS:
                amount = chance.randint(1, 9)
                level = chance.choice(["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"])
                try:
                    connection.execute(f"BEGIN ISOLATION LEVEL {level}")
                    connection.execute("UPDATE s.a SET n = n - %s WHERE k = 1", [amount])
                    connection.execute("INSERT INTO s.moved VALUES (%s)", [amount])
                    connection.execute("UPDATE s.b SET n = n + %s", [amount])
                    connection.execute("COMMIT")
                    moved, count = moved + amount, count + 1
                except psycopg.errors.SerializationFailure:
                    connection.rollback()
        return moved

    def watch(writers):
        with module_headgate.connect() as connection:
            while not all(writer.done() for writer in writers):
                assert connection.execute(TOTAL).fetchone() == (130,)
                connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
                sums = [
                    rows(connection, f"SELECT coalesce(sum(n), 0) FROM s.{it}")[0][0] for it in ("a", "moved")
                ]
                connection.execute("COMMIT")
                assert sum(sums) == 30

    def churn(writers):
        with module_headgate.connect() as connection:
            while not all(writer.done() for writer in writers):
                connection.execute("CREATE TABLE s.brief AS SELECT * FROM s.a")
                connection.execute("DROP TABLE s.brief")

    with ThreadPoolExecutor(6) as threads:
        writers = [threads.submit(transfer, seed) for seed in range(3)]
        for other in [threads.submit(work, writers) for work in (watch, watch, churn)]:
            other.result()
    moved = sum(writer.result() for writer in writers)
    assert_read_back(location_of(session, "a"), [(1, 10 - moved), (2, 20)])
    assert_read_back(location_of(session, "b"), [(1, 100 + moved)])
    assert rows(session, "SELECT sum(n), count(*) FROM moved") == [(moved, 3 * TRANSFERS)]


def test_forgetting_dropped_tables_spares_what_is_in_use(headgate):
    """The server forgets them every few commits."""
    with headgate.connect() as session, headgate.connect() as other, headgate.connect() as reader:
        session.execute("CREATE TABLE lasting (id serial); CREATE TABLE doomed AS SELECT 7 AS n")
        session.execute("BEGIN; INSERT INTO lasting DEFAULT VALUES; ROLLBACK")
        other.execute("BEGIN; CREATE TABLE unborn (id serial); INSERT INTO unborn DEFAULT VALUES")
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM lasting")
        session.execute("DROP TABLE doomed")
        for _ in range(24):
            session.execute("DROP TABLE IF EXISTS brief; CREATE TABLE brief (id serial)")
        assert rows(reader, "TABLE doomed") == [(7,)]
        other.execute("INSERT INTO unborn DEFAULT VALUES; COMMIT")
        assert rows(session, "TABLE unborn") == [(1,), (2,)]
        assert rows(session, "INSERT INTO lasting DEFAULT VALUES RETURNING id") == [(2,)]
