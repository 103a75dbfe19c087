"""BACKUP TO, `headgate restore`, and standbys."""

import contextlib
import fcntl
import hashlib
import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import deltalake
import psycopg
import pytest

from harness.azure_blob import ACCOUNT, AzureBlobServer
from harness.faulty_proxy import FaultyProxy
from harness.headgate import HeadgateServer, options_clause, run_headgate
from harness.process import wait_until

ROUNDS = int(os.environ.get("HEADGATE_BACKUP_ROUNDS", "2"))
SWEEP = "SET vacuum_retention_check = false"


def restore(backup, directory, *flags):
    """Gives a server, not yet started, on a data folder made from the backup."""
    done = run_headgate("restore", "--data", directory / "data", *flags, backup)
    assert done.returncode == 0, done.stderr
    return HeadgateServer(directory)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def read_tables(folder):
    """The rows of each managed table, as deltalake reads them."""
    tables = (folder / "_headgate_tables").iterdir()
    return [deltalake.DeltaTable(table).to_pyarrow_table(engine="datafusion").to_pylist() for table in tables]


@contextlib.contextmanager
def stalled_backup(server, connection, folder):
    """Holds a backup after its moment and before any table's files, by a lease on a file that it opens."""
    signal.signal(signal.SIGURG, signal.SIG_IGN)
    with ThreadPoolExecutor(1) as pool, open(server.data / "salt-key") as leased:
        fcntl.fcntl(leased, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(leased, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        outcome = pool.submit(connection.execute, f"BACKUP TO '{folder}'")
        wait_until(lambda: fcntl.fcntl(leased, fcntl.F_GETLEASE) != fcntl.F_WRLCK, "the backup's open")
        yield outcome


def test_a_backup_is_of_its_moment_whatever_happens_while_it_copies(headgate, tmp_path):
    backup = tmp_path / "backup"
    properties = "'delta.checkpointInterval' = '2', 'delta.logRetentionDuration' = 'interval 0 seconds'"
    headgate.execute(
        "CREATE SECRET shop.password VALUE 'hunter2'",
        f"CREATE TABLE kept (n int) TBLPROPERTIES ({properties})",
        "INSERT INTO kept VALUES (1)",
        "CREATE TABLE dropped AS SELECT 7 AS n",
    )
    with headgate.connect() as connection, stalled_backup(headgate, connection, backup) as outcome:
        headgate.execute("INSERT INTO kept VALUES (2)", "OPTIMIZE kept", "TRUNCATE kept")
        headgate.execute(SWEEP, "VACUUM kept RETAIN 0 HOURS", "DROP TABLE dropped", "ROTATE SECRET KEY")
        wait_until(lambda: list(headgate.data.rglob("_last_checkpoint")), "a checkpoint")
        shutil.copytree(backup, tmp_path / "torn")
    _, file_count, byte_count = outcome.result().fetchone()

    torn = run_headgate("restore", "--data", tmp_path / "never", tmp_path / "torn")
    assert "is incomplete" in torn.stderr
    assert "was not finished" in run_headgate("sql", "--data", tmp_path / "torn", "SELECT 1").stderr
    assert "was not finished" in run_headgate("restore", "--data", tmp_path / "torn", backup).stderr
    assert "is a backup" in run_headgate("sql", "--data", backup, "SELECT 1").stderr

    listed = [line.split(" ", 3) for line in (backup / "backup-manifest").read_text().splitlines()[1:-1]]
    files = {path for path in backup.rglob("*") if path.is_file()} - {backup / "backup-manifest"}
    assert {backup / name: checksum for checksum, _, _, name in listed} == {
        path: hashlib.sha256(path.read_bytes()).hexdigest() for path in files
    }
    assert (int(file_count), int(byte_count)) == (len(files), sum(path.stat().st_size for path in files))
    assert not {"cache", "results", "spill"} & {path.name for path in backup.iterdir()}
    assert sorted(read_tables(backup), key=str) == [[{"n": 1}], [{"n": 7}]]
    audit = "SELECT count(*) FROM system.access.audit AS a WHERE a::text LIKE '%BACKUP TO%'"
    assert headgate.query(audit) == [(1,)]
    first_commit = "SELECT timestamp FROM (DESCRIBE HISTORY kept) WHERE version = 0"
    created = headgate.query(first_commit)

    headgate.stop()
    original = contents(headgate.data)
    restored = restore(backup, tmp_path / "restored")
    for path in (backup, restored.data, *backup.rglob("*"), *restored.data.rglob("*")):
        assert path.stat().st_mode & 0o777 == (0o700 if path.is_dir() else 0o600), path
    with restored:
        assert restored.query("TABLE kept UNION ALL TABLE dropped ORDER BY 1") == [(1,), (7,)]
        assert restored.query(first_commit) == created
        for table in ("access.audit", "query.history"):
            found = (
                f"SELECT count(*) > 0 FROM system.{table} AS a WHERE a::text LIKE '%CREATE TABLE dropped%'"
            )
            assert restored.query(found) == [(True,)]
        restored.execute("INSERT INTO kept VALUES (3)", "DROP TABLE dropped", "DROP SECRET shop.password")
    for name in ("server.crt", "server.key", "salt-key"):
        assert (restored.data / name).read_bytes() == (headgate.data / name).read_bytes()
    assert contents(headgate.data) == original


def test_two_tables_agree_in_a_backup_made_among_transactions(headgate, tmp_path):
    headgate.execute(
        "CREATE SECRET shop.password VALUE 'hunter2'",
        "CREATE TABLE debits AS SELECT 0 AS n; CREATE TABLE credits AS SELECT 0 AS n",
    )
    is_over = threading.Event()

    def repeat(*statements):
        with headgate.connect() as connection:
            while not is_over.is_set():
                for statement in statements:
                    with contextlib.suppress(psycopg.errors.SerializationFailure):
                        connection.execute(statement)

    with ThreadPoolExecutor() as pool:
        transfer = "INSERT INTO debits VALUES (-{0}); INSERT INTO credits VALUES ({0})"
        upkeep = (SWEEP, "OPTIMIZE debits", "VACUUM debits RETAIN 0 HOURS", "ROTATE SECRET KEY")
        workers = [
            pool.submit(repeat, *work) for work in ([transfer.format(1)], [transfer.format(5)], upkeep)
        ]
        least = []
        try:
            wait_until(lambda: headgate.query("SELECT sum(n) > 0 FROM credits") == [(True,)], "a transfer")
            for number in range(ROUNDS):
                least.append(headgate.query("SELECT sum(n) FROM credits")[0][0])
                headgate.execute(f"BACKUP TO '{tmp_path}/backup_{number}'")
        finally:
            is_over.set()
        for worker in workers:
            worker.result()
    for number in range(ROUNDS):
        with restore(tmp_path / f"backup_{number}", tmp_path / f"restored_{number}") as restored:
            [sums] = restored.query("SELECT (SELECT sum(n) FROM debits), (SELECT sum(n) FROM credits)")
        assert -sums[0] == sums[1] >= least[number]
        assert sorted(sum(row["n"] for row in rows) for rows in read_tables(restored.data)) == list(sums)


def test_a_commit_that_is_not_yet_in_its_log_is_restored(headgate, tmp_path):
    headgate.execute("CREATE TABLE a (n int)")
    [log] = headgate.data.glob("_headgate_tables/*/_delta_log")
    headgate.execute("CREATE TABLE b (n int)")
    (log / f"{1:020}.json").mkdir()
    headgate.execute("INSERT INTO a VALUES (1); INSERT INTO b VALUES (1)", f"BACKUP TO '{tmp_path}/backup'")
    assert sorted(map(len, read_tables(tmp_path / "backup"))) == [0, 1]
    with restore(tmp_path / "backup", tmp_path / "restored") as restored:
        assert restored.query("TABLE a UNION ALL TABLE b") == [(1,), (1,)]
    assert read_tables(restored.data) == [[{"n": 1}]] * 2


def test_a_backup_that_is_refused_or_cancelled_leaves_nothing(headgate, tmp_path):
    (tmp_path / "full").mkdir()
    (tmp_path / "full" / "file").write_text("mine")
    (tmp_path / "shared").mkdir()
    (tmp_path / "link").symlink_to(headgate.data)
    headgate.execute(f"CREATE EXTERNAL LOCATION shared URL '{tmp_path}/shared'")
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs" / "day1").write_text("line\nfirst\n")
    headgate.execute(
        f"CREATE TABLE placed (n int) LOCATION '{tmp_path}/placed'",
        f"CREATE TABLE days USING csv LOCATION '{tmp_path}/logs/day*'",
        f"BACKUP TO '{tmp_path}/logs/apart'",
    )
    refusals = {"full": "not empty", "link/new": "data folder", "shared/new": "location", "no/new": "create"}
    refusals |= {"placed/new": 'files of "placed"', "logs/day2": 'files of "days"'}
    for name, reason in refusals.items():
        with pytest.raises(psycopg.Error, match=reason):
            headgate.execute(f"BACKUP TO '{tmp_path / name}'")
        assert (tmp_path / name).exists() == (name == "full")
    assert contents(tmp_path / "full") == {tmp_path / "full" / "file": b"mine"}
    with pytest.raises(psycopg.errors.ActiveSqlTransaction):
        headgate.execute("BEGIN", f"BACKUP TO '{tmp_path}/backup'")
    with headgate.connect() as connection:
        with stalled_backup(headgate, connection, tmp_path / "backup") as outcome:
            headgate.execute(f"SELECT pg_cancel_backend({connection.info.backend_pid})")
        assert isinstance(outcome.exception(), psycopg.errors.QueryCanceled)
    assert not (tmp_path / "backup").exists()


def test_a_backup_that_waits_for_a_silent_store_can_be_cancelled(headgate, tmp_path):
    is_committing, may_answer = threading.Event(), threading.Event()

    def hold_commit(request):
        if request.method == "PUT" and request.path.endswith(".json"):
            is_committing.set()
            may_answer.wait(60)

    with AzureBlobServer() as store, FaultyProxy(store.server.server_port) as proxy:
        options = options_clause(store.options() | {"endpoint": f"{proxy.endpoint}/{ACCOUNT}"})
        headgate.execute(
            f"CREATE STORAGE CREDENTIAL keys TYPE azure{options}",
            f"CREATE EXTERNAL LOCATION far URL '{store.location}' WITH (STORAGE CREDENTIAL keys)",
            f"CREATE TABLE far (n int) LOCATION '{store.location}/t'",
        )
        proxy.fault = hold_commit
        with ThreadPoolExecutor(1) as pool:
            insert = pool.submit(headgate.execute, "INSERT INTO far VALUES (1)")
            assert is_committing.wait(60)
            with pytest.raises(psycopg.errors.QueryCanceled):
                headgate.execute("SET statement_timeout = 500", f"BACKUP TO '{tmp_path}/backup'")
            assert not insert.done()
            may_answer.set()
        insert.result()


def test_a_restore_checks_the_backup_and_overwrites_nothing(tmp_path):
    key = {"HEADGATE_SECRET_KEY": "ab" * 32}
    backup, data, new = tmp_path / "backup", tmp_path / "data", tmp_path / "new"
    script = (
        """CREATE SECRET a.b VALUE 'hunter2'; CREATE TABLE t PARTITIONED BY (".p") AS SELECT 42 n, 1 ".p" """
    )
    assert run_headgate("sql", "--data", data, script, environment=key).returncode == 0
    made = run_headgate("sql", "--data", data, f"BACKUP TO '{backup}'", environment=key)
    assert "does not hold the key" in made.stderr
    assert not (backup / "secret-key").exists()

    before = contents(data)
    assert "is not empty" in run_headgate("restore", "--data", data, backup).stderr
    assert contents(data) == before

    [rows] = backup.rglob("*.parquet")
    manifest = backup / "backup-manifest"
    damages = [
        (rows, lambda whole: whole[:-1], "size"),
        (rows, lambda whole: whole[:-1] + b"?", "checksum"),
        (manifest, lambda whole: whole[: whole.rindex(b"end ")], "cut short"),
        (manifest, lambda whole: whole.replace(b"metastore.db", b"metastore.dc"), "damaged"),
        (manifest, lambda whole: whole.replace(b"backup 1", b"backup 2"), "newer version"),
    ]
    for path, damage, reason in damages:
        whole = path.read_bytes()
        path.write_bytes(damage(whole))
        refused = run_headgate("restore", "--data", new, backup)
        assert (refused.returncode, reason in refused.stderr, new.exists()) == (1, True, False), (
            refused.stderr
        )
        path.write_bytes(whole)

    if os.geteuid() == 0:
        (theirs := tmp_path / "theirs").mkdir()
        os.chown(theirs, 65534, 65534)
        assert "belongs to another user" in run_headgate("restore", "--data", theirs, backup).stderr
        assert contents(theirs) == {}

    assert run_headgate("restore", "--data", new, backup).returncode == 0
    assert "the key is missing" in run_headgate("sql", "--data", new, "TABLE t").stderr
    assert run_headgate("sql", "--data", new, "--csv", "TABLE t", environment=key).stdout == "n,.p\n42,1\n"


def test_a_standby_leaves_what_it_shares_alone_until_it_is_promoted(headgate, tmp_path):
    shared = tmp_path / "shared"
    headgate.execute(
        f"CREATE TABLE placed LOCATION '{shared}/placed' AS SELECT 1 AS n",
        "CREATE TABLE own (n int)",
        f"CREATE SCHEMA far MANAGED LOCATION '{shared}/managed'",
        "CREATE JOB tick SCHEDULE EVERY 1 SECOND AS INSERT INTO own VALUES (1)",
    )
    with headgate.connect() as creator:
        creator.execute("BEGIN; CREATE TABLE far.t AS SELECT 2 AS n")
        headgate.execute(f"BACKUP TO '{tmp_path}/plain'")
        creator.execute("COMMIT")
    headgate.execute(f"BACKUP TO '{tmp_path}/backup'")
    plain = restore(tmp_path / "plain", tmp_path / "a").data
    assert not (plain / "standby").exists()
    assert (restore(tmp_path / "plain", tmp_path / "b", "--standby").data / "standby").exists()

    before = contents(shared)
    # This one must not take the folder of far.t for that of a CREATE that never committed.
    assert run_headgate("sql", "--data", plain, "SELECT 1").returncode == 0
    assert contents(shared) == before
    with restore(tmp_path / "backup", tmp_path / "standby") as standby:
        assert standby.query("TABLE placed UNION ALL TABLE far.t ORDER BY 1") == [(1,), (2,)]
        writes = ("DELETE FROM placed", "INSERT INTO far.t VALUES (4)", "VACUUM far.t")
        creations = ("CREATE TABLE far.u AS SELECT 1", f"CREATE TABLE u (n int) LOCATION '{shared}/u'")
        for statement in (*writes, *creations):
            with pytest.raises(psycopg.errors.InsufficientPrivilege, match="standby"):
                standby.execute(statement)
        standby.execute("DROP TABLE far.t", "TRUNCATE own")
        ticks = headgate.query("SELECT count(*) FROM own")
        wait_until(lambda: headgate.query("SELECT count(*) FROM own") > ticks, "the original's job")
        assert standby.query("TABLE own") == []
        headgate.stop()
        standby.stop()
        (standby.data / "standby").unlink()
        standby.start()
        wait_until(lambda: standby.query("TABLE own"), "the promoted server's job")
        assert contents(shared) == before
        standby.execute("INSERT INTO placed VALUES (5)")


def test_a_standby_reads_shared_tables_with_the_commits_that_their_logs_lacked(headgate, tmp_path):
    shared = tmp_path / "shared"
    headgate.execute(
        f"CREATE SCHEMA far MANAGED LOCATION '{shared}'", "CREATE TABLE far.old AS SELECT 1 AS n"
    )
    [log] = shared.glob("_headgate_tables/*/_delta_log")
    with headgate.connect() as writer:
        writer.execute("BEGIN; INSERT INTO far.old VALUES (2); CREATE TABLE far.new AS SELECT 3 AS n")
        [new] = set(shared.glob("_headgate_tables/*")) - {log.parent}
        obstacles = [log / f"{1:020}.json", new / "_delta_log" / f"{0:020}.json"]
        for obstacle in obstacles:
            obstacle.mkdir(parents=True)
        writer.execute("COMMIT")
    headgate.execute(f"BACKUP TO '{tmp_path}/backup'")
    headgate.stop()
    for obstacle in obstacles:
        obstacle.rmdir()

    both = "TABLE far.old UNION ALL TABLE far.new ORDER BY 1"
    before = contents(shared)
    with restore(tmp_path / "backup", tmp_path / "standby") as standby, standby.connect() as steady:
        steady.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        assert steady.execute(both).fetchall() == [(1,), (2,), (3,)]
        assert contents(shared) == before

        headgate.start()
        headgate.execute("UPDATE far.old SET n = n * 10")
        assert steady.execute(both).fetchall() == [(1,), (2,), (3,)]
        steady.execute("COMMIT")
        headgate.execute("OPTIMIZE far.old", SWEEP, "VACUUM far.old RETAIN 0 HOURS")
        assert standby.query(both) == [(3,), (10,), (20,)]

        headgate.stop()
        (standby.data / "standby").unlink()
        standby.restart()
        standby.execute("INSERT INTO far.old VALUES (4); INSERT INTO far.new VALUES (5)")
    assert sorted(row["n"] for rows in read_tables(shared) for row in rows) == [3, 4, 5, 10, 20]
