"""OPTIMIZE and automatic compaction. Other programs read back what they leave."""

import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from delta_tables import WrittenTable, changed, metadata, protocol
from upkeep_support import last_commit

from harness.process import wait_until
from writing.writing_support import assert_read_back, failure, files_of, sorted_rows


def optimize(session, clauses=""):
    """The numbers of files removed and added."""
    ((_, metrics),) = session.run(f"OPTIMIZE t {clauses}")
    return metrics["numFilesRemoved"], metrics["numFilesAdded"]


def test_compaction_of_chosen_partitions(session, tmp_path):
    rows = [(n, day, f"note {n}") for n, day in enumerate(["a b", "c/d", None] * 3)]
    for first in range(0, 9, 3):
        columns = zip(("n", "Day", "note"), zip(*rows[first : first + 3], strict=True), strict=True)
        deltalake.write_deltalake(tmp_path, pa.table(dict(columns)), mode="append", partition_by=["Day"])
    session.attach(tmp_path)
    assert optimize(session, "WHERE upper(day) = 'C/D' OR day IS NULL") == (6, 2)
    ((path, metrics),) = session.run("OPTIMIZE t")
    commit = last_commit(tmp_path)
    assert path == str(tmp_path)
    assert (metrics["totalConsideredFiles"], metrics["totalFilesSkipped"]) == (5, 2)
    assert metrics["filesAdded"]["totalSize"] == commit["add"][0]["size"]
    assert {it["dataChange"] for it in commit["add"] + commit["remove"]} == {False}
    assert optimize(session) == (0, 0)
    table = deltalake.DeltaTable(tmp_path)
    assert (table.version(), len(table.file_uris()), next(table.history(1))["operation"]) == (
        4,
        3,
        "OPTIMIZE",
    )
    assert sorted_rows(table.to_pyarrow_table()) == sorted_rows(rows)


def test_deletion_vectors_are_purged(session, tmp_path):
    table = WrittenTable(tmp_path / "t")
    add = changed(table.add({"n": range(10)}), deletionVector=table.deletion_vector("u", [1, 3, 9]))
    table.commit(protocol("deletionVectors"), metadata({"n": "long"}), add)
    session.attach(table.folder)
    assert optimize(session) == (1, 1)
    (added,) = last_commit(table.folder)["add"]
    assert "deletionVector" not in added
    assert pq.read_table(table.folder / added["path"])["n"].to_pylist() == [0, 2, 4, 5, 6, 7, 8]


def test_zorder_lets_a_filter_on_either_column_skip(session, tmp_path):
    chance, count = random.Random(1), 120_000
    columns = {
        "skewed": [None if n % 50 == 0 else chance.paretovariate(1) for n in range(count)],
        "word": [f"a prefix that they all share {chance.randrange(1000):03}" for _ in range(count)],
        "load": [chance.getrandbits(60) for _ in range(count)],
    }
    deltalake.write_deltalake(tmp_path, pa.table(columns))
    session.attach(tmp_path)
    session.run("SET spill_threshold = 2000000")
    assert optimize(session, "ZORDER BY (skewed, word)") == (1, 1)
    conditions = [f"skewed BETWEEN {it} AND {it * 1.01}" for it in (1, 2, 30)] + ["skewed IS NULL"]
    conditions += [f"word = 'a prefix that they all share {it}'" for it in (100, 499, 777)]
    for condition in conditions:
        assert session.share_read(f"SELECT max(skewed), max(word), max(load) FROM t WHERE {condition}") < 0.2
    assert deltalake.DeltaTable(tmp_path).to_pyarrow_table().sort_by("load") == pa.table(columns).sort_by(
        "load"
    )
    assert optimize(session, "ZORDER BY skewed, word") == (0, 0)
    assert optimize(session, "ZORDER BY (load)") == (1, 1)
    assert pq.read_table(*files_of(tmp_path))["load"].to_pylist() == sorted(columns["load"])


@pytest.mark.parametrize("names", ["ab", "abc"])
def test_each_row_of_a_grid_is_beside_the_last(session, names):
    axes = ", ".join(f"generate_series(0, 7) {it}" for it in names)
    session.run(f"CREATE TABLE t AS SELECT * FROM {axes}", f"OPTIMIZE t ZORDER BY ({', '.join(names)})")
    points = [tuple(it.values()) for it in pq.read_table(*files_of(session.folder())).to_pylist()]
    assert len(set(points)) == 8 ** len(names)
    steps = {sum(abs(x - y) for x, y in zip(*pair, strict=True)) for pair in itertools.pairwise(points)}
    assert steps == {1}


def test_any_scalar_can_be_a_key(session):
    session.run(
        """CREATE TABLE t AS SELECT n, n % 2 = 0 AS a, n / 7.0 AS b, (n / 7.0)::numeric(30, 3) AS c,
           CASE WHEN n > 90 THEN 'NaN' ELSE n::real END AS d, date '2020-01-01' + n AS e,
           md5(n::text)::uuid AS f, n * interval '1 hour' AS g, nullif(n % 3, 0)::text::bytea AS h,
           NULL::timestamptz AS i FROM generate_series(1, 99) n"""
    )
    before = session.run("SELECT t::text FROM t ORDER BY n")
    for keys in ("a, b, c, d, e, f, g, h", "i, n", "g"):
        assert optimize(session, f"ZORDER BY ({keys})") == (1, 1)
        assert session.run("SELECT t::text FROM t ORDER BY n") == before


def test_clustering_is_incremental(session):
    fill = "INSERT INTO t SELECT n % 101, n % 103, md5(n::text) FROM generate_series(1, {}) n".format
    session.run("CREATE TABLE t (a integer, b integer, c text) CLUSTER BY (a, b)", fill(20_000))
    assert optimize(session) == (1, 1)
    first = files_of(session.folder())
    session.run(fill(5), fill(5))
    assert optimize(session) == (2, 1)
    session.run(fill(5))
    assert optimize(session) == (2, 1)
    assert first < files_of(session.folder())
    assert [optimize(session, it) for it in ("", "FULL", "FULL")] == [(0, 0), (2, 1), (0, 0)]
    session.run("ALTER TABLE t CLUSTER BY (b)")
    assert optimize(session) == (1, 1)
    expected = sorted(n % 103 for count in (20_000, 5, 5, 5) for n in range(1, count + 1))
    assert pq.read_table(*files_of(session.folder()))["b"].to_pylist() == expected
    assert failure(session.connection, "OPTIMIZE t ZORDER BY (a)").sqlstate == "42809"


def test_mistakes(session):
    session.run(
        "CREATE TABLE t (n integer, list integer[], day date) PARTITIONED BY (day)",
        "CREATE VIEW v AS TABLE t",
        "CREATE TEMP TABLE own (n integer)",
    )
    assert optimize(session, "WHERE day > current_date - 7 ZORDER BY (n)") == (0, 0)
    mistakes = {
        "t FULL": "42809",
        "v": "42809",
        "own": "42809",
        "absent": "42P01",
        "t WHERE n = 1": "42703",
        "t WHERE day": "42804",
        "t WHERE true FROM t": "42601",
        "t WHERE": "42601",
        "t WHERE true stray": "42601",
        "t WHERE day IN (SELECT day FROM t)": "0A000",
        "t ZORDER BY (day)": "42P10",
        "t ZORDER BY (n, n)": "42701",
        "t ZORDER BY (absent)": "42703",
        "t ZORDER BY (list)": "0A000",
        "delta.`/data/t`": "0A000",
    }
    assert {it: failure(session.connection, f"OPTIMIZE {it}").sqlstate for it in mistakes} == mistakes


def test_in_a_transaction(session):
    session.run("CREATE TABLE t AS SELECT 1 AS n", "INSERT INTO t VALUES (2)")
    before = files_of(session.folder())
    session.run("BEGIN", "OPTIMIZE t", "ROLLBACK")
    assert {str(it) for it in session.folder().glob("*.parquet")} == before
    session.run("INSERT INTO t VALUES (3); OPTIMIZE t")
    assert [it["dataChange"] for it in last_commit(session.folder())["add"]] == [True]
    assert_read_back(session.folder(), [(1,), (2,), (3,)])
    session.run("BEGIN READ ONLY")
    assert failure(session.connection, "OPTIMIZE t").sqlstate == "25006"


def test_hidden_rows_are_kept_and_not_told_of(session, open_session):
    session.run(
        "CREATE TABLE t (n integer, secret text, day text) PARTITIONED BY (day)",
        "INSERT INTO t VALUES (1, 'one', 'x')",
        "INSERT INTO t VALUES (2, 'two', 'x')",
        "CREATE FUNCTION is_one(n integer) RETURN n = 1",
        "CREATE FUNCTION blank(secret text) RETURN ''",
        "ALTER TABLE t SET ROW FILTER is_one ON (n)",
        "ALTER TABLE t ALTER secret SET MASK blank",
    )
    user = open_session("SELECT, MODIFY ON t")
    for sql in (
        "OPTIMIZE t WHERE day::int = 1",
        "OPTIMIZE t ZORDER BY (secret)",
        "RESTORE t VERSION AS OF 1",
    ):
        assert failure(user.connection, sql).sqlstate == "42501"
    assert user.run("OPTIMIZE t") == [(None, None)]
    assert len(files_of(session.folder())) == 1
    assert_read_back(session.folder(), [(1, "one", "x"), (2, "two", "x")])
    audit = "SELECT 1 FROM system.access.audit WHERE %s = ANY (tables_written) AND action_name = 'OPTIMIZE'"
    wait_until(
        lambda: session.connection.execute(audit, [f"main.{session.schema}.t"]).fetchall(), "the event"
    )


def test_appends_meanwhile_are_kept(session, open_session, tmp_path):
    session.run(f"CREATE TABLE t (n bigint) LOCATION '{tmp_path}/t'")
    appender = open_session()

    def append_with_deltalake():
        # It may lose a version to each of our commits, and by itself gives up after 15.
        patient = deltalake.CommitProperties(max_commit_retries=1000)
        for n in range(100, 108):
            rows = pa.table({"n": [n]})
            deltalake.write_deltalake(tmp_path / "t", rows, mode="append", commit_properties=patient)

    with ThreadPoolExecutor() as threads:
        jobs = [threads.submit(append_with_deltalake)]
        jobs.append(threads.submit(appender.run, *(f"INSERT INTO t VALUES ({n})" for n in range(30))))
        for _ in range(20):
            optimize(session)
        for job in jobs:
            job.result()
    assert_read_back(tmp_path / "t", [(n,) for n in (*range(30), *range(100, 108))])


# Automatic compaction.


def add_files(session, table, count):
    """With one commit."""
    session.run("; ".join(f"INSERT INTO {table} VALUES ({n})" for n in range(count)))


def file_count(session, table):
    return session.run(f'SELECT "numFiles" FROM (DESCRIBE DETAIL {table}) AS detail')[0][0]


def test_which_tables_are_compacted(session, tmp_path):
    deltalake.write_deltalake(tmp_path / "theirs", pa.table({"n": [0]}))
    session.attach(tmp_path / "theirs", "theirs")
    session.run(
        "CREATE TABLE spared (n integer) TBLPROPERTIES ('delta.autoOptimize.autoCompact' = 'false')",
        f"CREATE TABLE ours (n integer) LOCATION '{tmp_path}/ours'",
    )
    for table in ("theirs", "spared", "ours"):
        add_files(session, table, 128)
    wait_until(lambda: file_count(session, "ours") == 1, "a compaction")
    assert (file_count(session, "theirs"), file_count(session, "spared")) == (129, 128)
    assert_read_back(tmp_path / "ours", [(n,) for n in range(128)])


@pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ"])
def test_compaction_gives_way_to_an_open_transaction(session, open_session, isolation):
    session.run("CREATE TABLE t AS SELECT -1 AS n")
    other = open_session()
    first = "DELETE FROM t WHERE n = -1" if isolation == "READ COMMITTED" else "SELECT 1"
    other.run(f"BEGIN ISOLATION LEVEL {isolation}", first)
    add_files(session, "t", 130)
    session.run("SELECT pg_sleep(0.1)")
    other.run("DELETE FROM t WHERE n = -1", "COMMIT")
    wait_until(lambda: file_count(session, "t") == 1, "a compaction")
    assert_read_back(session.folder(), [(n,) for n in range(130)])


def test_updates_never_meet_a_compaction(session, open_session):
    session.run("CREATE TABLE t AS SELECT -1 AS n, 0 AS updates")
    updater, is_over = open_session(), threading.Event()

    def update():
        for count in itertools.count():
            if is_over.wait(0.004):
                return count
            updater.run("BEGIN", "UPDATE t SET updates = updates + 1 WHERE n = -1", "COMMIT")

    with ThreadPoolExecutor() as threads:
        job = threads.submit(update)
        for _ in range(20):
            add_files(session, "t", 16)
        is_over.set()
    assert session.run("SELECT count(*), sum(updates) FROM t") == [(321, job.result())]
    wait_until(lambda: file_count(session, "t") < 321, "a compaction")
