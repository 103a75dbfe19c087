"""A failure, or a crash, at each call that changes a file in turn."""

import dataclasses
import errno
import itertools
import os
import pickle
import random
import re
import shutil
import signal
from pathlib import Path

import pytest
from failing_calls import FAULTS, Fault
from mixed_writes import IN_DOUBT, OF_ONE_TABLE, Writer

from harness.headgate import HeadgateServer
from harness.process import wait_until
from writing.writing_support import failure, location_of

IS_THOROUGH = "HEADGATE_EVERY_FAULT" in os.environ
TABLES = ("partitioned", "located")

# A kind of write, its table, and the writes before it. A table's fourth commit is followed by a checkpoint.
WRITES = [
    *itertools.product(OF_ONE_TABLE, TABLES, ["insert"]),
    *itertools.product(["update"], TABLES, ["insert insert"]),
    ("two_tables", "plain", ""),
    ("with_ddl", "plain", "create_or_drop"),
    ("replace_table", "plain", "create_or_drop"),
    ("create_or_drop", "plain", ""),
    ("create_or_drop", "plain", "create_or_drop"),
]


class Trial:
    """A server on the failing disk, and one writer's tables."""

    def __init__(self, server, disk, folder):
        self.server, self.disk, self.folder = server, disk, folder
        self.writer = Writer("it", random.Random(1))
        self.connection = server.connect()
        self.writer.create_tables(self.connection, folder)

    def restart(self, meanwhile=lambda: None):
        self.connection.close()
        self.server.kill()
        meanwhile()
        self.server.start()
        self.connection = self.server.connect()

    def save(self, copy):
        """Gives a function that brings the files and the writer back to this moment."""
        saved = pickle.dumps(self.writer)
        self.restart(lambda: shutil.copytree(self.folder, copy))

        def restore():
            self.restart(lambda: (shutil.rmtree(self.folder), shutil.copytree(copy, self.folder)))
            self.writer = pickle.loads(saved)

        return restore

    def write(self, kind, table, number=0, fault=FAULTS["once"]):
        """The error or None, and the calls."""
        with self.disk.watching(number, fault) as calls:
            error = self.writer.write(self.connection, kind, getattr(self.writer, table))
        return error, calls

    def spoil(self, kind, table, number, fault, restarts_first):
        """Whether the write had a call of that number."""
        writer, earlier = self.writer, self.writer.state
        error, calls = self.write(kind, table, number, fault)
        print(number, calls[number - 1 : number], error)
        if len(calls) < number:
            assert error is None
            return False
        if fault.error_number == 0:
            assert self.server.daemon.process.wait(10) == -signal.SIGKILL
        else:
            expected = "53100" if fault is FAULTS["full"] else "58030"
            assert error is None or error.sqlstate in (expected, IN_DOUBT), error
            writer.check(self.connection)
            writer.check_logs(self.connection, earlier)
        if restarts_first or fault.error_number == 0:
            self.restart()
            writer.check(self.connection)
            writer.check_logs(self.connection)
        writer.write_each(self.connection)
        if not restarts_first:
            self.restart()
        writer.check(self.connection)
        writer.check_logs(self.connection)
        return True


@pytest.fixture
def trial(failing_calls, tmp_path):
    with HeadgateServer(tmp_path / "trial", environment=failing_calls.environment) as server:
        running = Trial(server, failing_calls, tmp_path / "trial")
        yield running
        running.connection.close()


@pytest.mark.skipif(not IS_THOROUGH, reason="takes minutes; set HEADGATE_EVERY_FAULT")
@pytest.mark.timeout(600)
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(("kind", "table", "earlier_kinds"), WRITES)
def test_every_call_in_turn(trial, tmp_path, kind, table, earlier_kinds, fault):
    for earlier in earlier_kinds.split():
        assert trial.write(earlier, table)[0] is None
    restore = trial.save(tmp_path / "saved")
    _, calls = trial.write(kind, table)
    if earlier_kinds == "insert insert":
        wait_until(lambda: list(trial.folder.rglob("*.checkpoint.parquet")), "a checkpoint", seconds=5)
    struck_count = 0
    for number in range(1, len(calls) + 1):
        restore()
        struck_count += trial.spoil(kind, table, number, FAULTS[fault], restarts_first=number % 2)
    assert struck_count > len(calls) / 2


def test_the_metastore_fails_just_after_it_has_committed(trial):
    """SQLite syncs its folder once it has made its journal, and again once it has removed it."""
    writer = trial.writer
    for name in ("once", "from_then_on", "crash"):
        fault, count = dataclasses.replace(FAULTS[name], among="sync */data"), len(writer.state[writer.plain])
        assert trial.spoil("two_tables", "plain", 2, fault, restarts_first=False)
        assert len(writer.state[writer.plain]) == count + 6, "its own rows, and those of the next write"


def test_a_log_that_failed_to_take_a_commit_catches_up(trial):
    error, _ = trial.write("two_tables", "plain", 1, Fault(errno.EIO, lasts=True, among="link *.json"))
    assert error is None
    location = Path(location_of(trial.connection, trial.writer.plain))
    wait_until(lambda: len(list(location.parent.glob(f"*/_delta_log/{2:020}.json"))) == 2, "both logs")
    trial.writer.check_logs(trial.connection)


def test_a_few_calls_at_random(trial):
    chance = random.Random(7)
    for fault in FAULTS.values():
        kind, table, _ = chance.choice(WRITES)
        trial.writer.write_each(trial.connection)  # or else OPTIMIZE could have nothing to do
        assert trial.spoil(kind, table, chance.randint(1, 8), fault, restarts_first=True)


def test_an_insert_syncs_each_thing_before_anything_depends_on_it(trial):
    _, calls = trial.write("insert", "located")
    root = str(trial.server.data.parent / trial.writer.located)
    steps = [
        (name, re.sub(r"[^/]*\.(parquet|tmp|json)$", r"*.\1", path.removeprefix(root)))
        for name, path, _ in calls
        if name in ("sync", "link")
    ]
    assert steps == [
        ("sync", "/*.parquet"),
        ("sync", ""),
        ("sync", "/_delta_log/*.tmp"),
        ("link", "/_delta_log/*.json"),
        ("sync", "/_delta_log"),
    ]


def test_a_file_system_without_links_is_refused(trial):
    error, _ = trial.write("insert", "located", 1, Fault(errno.EPERM, among="link *"))
    assert error.sqlstate == "0A000" and "hard links" in str(error)
    trial.writer.check(trial.connection)


def test_a_table_at_a_location_says_so_if_only_its_files_were_made(trial):
    location = trial.folder / "new"
    with trial.disk.watching(1, Fault(errno.EIO, among="write *-journal")):
        diagnostics = failure(trial.connection, f"CREATE TABLE new LOCATION '{location}' AS SELECT 7 AS n")
    assert diagnostics.sqlstate == IN_DOUBT and "USING delta LOCATION" in diagnostics.message_hint
    trial.connection.execute(f"CREATE TABLE new USING delta LOCATION '{location}'")
    assert trial.connection.execute("SELECT n FROM new").fetchall() == [(7,)]


def test_an_export_is_whole_or_leaves_the_old_file(trial):
    (folder := trial.folder / "exports").mkdir()
    export = f"COPY (VALUES (1), (2)) TO '{folder}/out.csv' (FORMAT csv)"
    with trial.disk.watching() as calls:
        trial.connection.execute(export)
    assert [call.name for call in calls] == ["create", "write", "sync", "rename", "sync"]
    for number in range(1, len(calls)):
        (folder / "out.csv").write_text("old")
        with trial.disk.watching(number, Fault(errno.ENOSPC)):
            assert failure(trial.connection, export).sqlstate == "53100"
        assert [path.read_text() for path in folder.iterdir()] == ["old"]


def test_a_disk_that_is_found_full_only_at_the_metastores_sync(trial):
    error, _ = trial.write("two_tables", "plain", 1, Fault(errno.ENOSPC, among="sync *-journal"))
    assert error.sqlstate == "53100"
