"""The kinds of work that faults are thrown at. Before each trial a case is made ready by `prepare`. Then `act`
runs while calls fail, and raises psycopg.Error or gives an answer for `check`."""

import collections
import csv
import io
import re
import shutil
import uuid

import psycopg
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import requests
from fault_scene import as_csv
from mixed_writes import IN_DOUBT

from harness.headgate import HeadgateServer, run_headgate
from harness.process import wait_until
from harness.without_io_uring import LAUNCHER

DIGEST = "count(*), sum(id), sum(kind), sum(price::numeric(12,2)), sum(id * length(name)), max(day::date)"


class Refusal(psycopg.Error):
    """One that has no SQLSTATE: an HTTP status, an answer that is broken off, or an exit status."""


def compare(found, expected):
    assert found == expected, f"wrong answer: {str(found)[:200]}, not {str(expected)[:200]}"


def run_all(session, statements):
    """The rows of those that give any. A transaction that fails is rolled back."""
    rows = []
    try:
        for sql in statements:
            cursor = session.execute(sql.encode())
            rows += cursor.fetchall() if cursor.description is not None else []
    finally:
        if session.info.transaction_status == psycopg.pq.TransactionStatus.INERROR:
            session.execute("ROLLBACK")
    return rows


class Query:
    """One statement or several, and what PostgreSQL runs in their place if that differs."""

    changes_things = False  # or else it is run again after each trial, whatever the outcome
    leaves_work = False  # for other threads to finish

    def __init__(self, *statements, like=None, faults="memory", settings=(), login=None, ordered=False):
        self.texts, self.like = statements, [like] if isinstance(like, str) else like or statements
        self.faults, self.settings, self.login = faults.split(), settings, login or {}
        self.arrange = list if ordered else collections.Counter

    def begin(self, scene):
        self.scene = scene
        self.statements = [sql.format_map(scene) for sql in self.texts]
        with scene.oracle.connect() as oracle:
            self.expected = self.ask_oracle(oracle)

    def ask_oracle(self, oracle):
        return self.arrange(run_all(oracle, self.like))

    @property
    def session(self):
        return self.scene.session(**self.login)

    def prepare(self):
        self.scene.session().execute("CLEAR CACHE")
        self.session.execute("; ".join(["RESET ALL", "SET use_cached_result = false", *self.settings]))

    def act(self):
        return run_all(self.session, self.statements)

    def check(self, answer):
        compare(self.arrange(answer), self.expected)

    def check_failure(self, error):
        """Whether the work is still to be done."""
        return True

    def end(self):
        pass


class Spilling(Query):
    def prepare(self):
        super().prepare()
        self.session.execute("SET spill_threshold = 1")


class Warm(Query):
    """Its columns are in the column cache."""

    def prepare(self):
        super().prepare()
        self.act()
        self.act()


class FromDiskCache(Query):
    """Its bytes are in the disk cache, and nothing is in memory."""

    leaves_work = True

    def prepare(self):
        super().prepare()
        self.act()
        self.scene.restart()


class IntoResultCache(Query):
    leaves_work = True

    def prepare(self):
        super().prepare()
        self.session.execute("SET use_cached_result = true")


class FromResultCache(IntoResultCache):
    """Its result is on disk, and not in memory."""

    def prepare(self):
        super().prepare()
        self.act()
        self.scene.restart()


class OnNewServer(Query):
    """Threads, time zones and the like stay once they have been needed."""

    def prepare(self):
        self.scene.restart()
        super().prepare()


class OnNewLinks(Query):
    def prepare(self):
        self.scene.close_links()
        super().prepare()


class PassedThrough(Query):
    """A session that loses its link is ended."""

    def begin(self, scene):
        self.login = {"dbname": scene.app}
        if not scene.server.launcher:
            scene.server.launcher = LAUNCHER  # a ring's reads and writes bypass the C library
            scene.restart()
        super().begin(scene)

    def prepare(self):
        self.scene.close_links()
        assert not self.session.closed

    def end(self):
        self.scene.server.launcher = ()


class CopyOut(Query):
    def ask_oracle(self, oracle):
        return self.copy(oracle)

    def copy(self, session):
        with session.cursor().copy(self.statements[0]) as copy:
            return b"".join(map(bytes, copy))

    def act(self):
        return self.copy(self.session)

    def check(self, answer):
        compare(answer, self.expected)


class OverRest(Query):
    """Its rows are compared as text."""

    def __init__(self, sql, form, **options):
        super().__init__(sql, **options)
        self.form = form

    def ask_oracle(self, oracle):
        return [tuple(map(str, row)) for row in run_all(oracle, self.like)]

    def begin(self, scene):
        super().begin(scene)
        scene.session().execute("ALTER SYSTEM SET rest_result_lifetime = '10s'")
        scene.session().execute("ALTER SYSTEM SET use_cached_result = false")

    def end(self):
        self.scene.session().execute("ALTER SYSTEM RESET use_cached_result")

    def call(self, method, url, **options):
        try:
            answer = self.scene.http.request(method, url, timeout=120, **options)
        except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError) as error:
            raise Refusal(error) from error
        if not answer.ok:
            raise Refusal(answer.text)
        return answer

    def act(self):
        body = {"statement": self.statements[0], "warehouse_id": "default", "wait_timeout": "50s"}
        body |= {
            "format": self.form,
            "disposition": "INLINE" if self.form == "JSON_ARRAY" else "EXTERNAL_LINKS",
        }
        statement = self.call("POST", self.scene.server.url("/api/2.0/sql/statements"), json=body).json()
        if (status := statement["status"])["state"] != "SUCCEEDED":
            raise psycopg.errors.lookup(status["sql_state"])(status["error"]["message"])
        if self.form == "JSON_ARRAY":
            return statement["result"]["data_array"]
        chunk = self.call("GET", statement["result"]["external_links"][0]["external_link"])
        if self.form == "CSV":
            return list(csv.reader(io.StringIO(chunk.text)))[1:]
        return [row.values() for row in pa.ipc.open_stream(chunk.content).read_all().to_pylist()]

    def check(self, answer):
        compare([tuple(map(str, row)) for row in answer], self.expected)


class Change(Query):
    """Changes `target`, which `setup` makes anew before each trial. If it fails, it must change nothing."""

    changes_things = leaves_work = True
    FILLED = ("CREATE TABLE target AS SELECT * FROM items WHERE id <= 2500",)

    def __init__(
        self, *statements, setup=FILLED, setup_like=None, faults="memory files descriptors", **options
    ):
        super().__init__(*statements, faults=faults, **options)
        self.setup, self.setup_like = setup, setup_like or setup

    def ask_oracle(self, oracle):
        with oracle.transaction(force_rollback=True):
            run_all(oracle, self.setup_like)
            self.unchanged = self.look(oracle)
            run_all(oracle, self.like)
            return self.look(oracle)

    @staticmethod
    def look(session):
        is_there = session.execute("SELECT to_regclass('target')").fetchone()[0] is not None
        return session.execute(f"SELECT {DIGEST} FROM target").fetchall() if is_there else None

    def prepare(self):
        self.end()
        run_all(self.session, [sql.format_map(self.scene) for sql in self.setup])
        super().prepare()

    def end(self):
        kind = "MATERIALIZED VIEW" if "MATERIALIZED VIEW" in self.statements[0] else "TABLE"
        self.session.execute(f"DROP {kind} IF EXISTS target; DROP TABLE IF EXISTS source")

    def check(self, answer):
        compare(self.look(self.session), self.expected)

    def check_failure(self, error):
        found = self.look(self.session)
        if error.sqlstate == IN_DOUBT and found != self.unchanged:
            return False
        compare(found, self.unchanged)
        return True


class CopyIn(Change):
    def ask_oracle(self, oracle):
        self.text = as_csv(self.scene.tables["items"])
        return super().ask_oracle(oracle)

    def act(self):
        with self.session.cursor().copy(self.statements[0]) as copy:
            copy.write(self.text)


class Export(Query):
    """Writes `items` into the folder `exports`, from which pyarrow reads it."""

    changes_things = True

    def ask_oracle(self, oracle):
        self.folder = self.scene.folder / "exports"
        return run_all(oracle, ["SELECT id, name FROM items ORDER BY id"])

    def prepare(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        super().prepare()

    def written(self):
        return [path for path in self.folder.rglob("[!.]*") if path.is_file()]

    def check(self, answer):
        tables = [
            (pq.read_table if it.suffix == ".parquet" else pyarrow.csv.read_csv)(it) for it in self.written()
        ]
        compare(sorted((row["id"], row["name"]) for it in tables for row in it.to_pylist()), self.expected)

    def check_failure(self, error):
        """A file has its name before its folder is synced, and a disk that goes on failing removes nothing."""
        assert not self.written() or error.sqlstate != "53200", "files were left"
        self.prepare()
        return True


class Backup(Change):
    """What it writes is restored, and asked for `target`."""

    def begin(self, scene):
        super().begin(scene)
        self.backup, self.restored = scene.folder.parent / "backup", scene.folder.parent / "restored"
        self.statements = [f"BACKUP TO '{self.backup}'"]
        super().prepare()
        scene.session().execute("SELECT 'before the backup'")

    def prepare(self):
        for folder in (self.backup, self.restored):
            shutil.rmtree(folder, ignore_errors=True)
        Query.prepare(self)

    def restore(self):
        return run_headgate("restore", "--data", self.restored, self.backup)

    def check(self, answer):
        assert (restore := self.restore()).returncode == 0, restore.stderr
        history = "SELECT FROM system.query.history WHERE statement_text = 'SELECT ''before the backup'''"
        sql = f"SELECT {DIGEST}, EXISTS ({history}) FROM target"
        found = run_headgate("sql", "--csv", "--data", self.restored, sql)
        compare(found.stdout.splitlines()[1:], [",".join(map(str, [*self.expected[0], "t"]))])
        for name in ("server.crt", "server.key", "salt-key"):
            assert (self.restored / name).exists(), f"{name} is not in the backup"

    def check_failure(self, error):
        if self.restore().returncode == 0:
            shutil.rmtree(self.restored)
            self.check(None)
        self.prepare()
        return True


def new_marker():
    return f"SELECT {uuid.uuid4().int}"


class Recorded(Query):
    """However the journals' writes fail, the history has each statement once after a restart."""

    changes_things = leaves_work = True

    def ask_oracle(self, oracle):
        self.statements, self.count = [new_marker()], 0

    def prepare(self):
        self.scene.restart()

    def act(self):
        self.session.execute(self.statements[0])
        self.count += 1
        wait_until(lambda: "system.query.history" in self.scene.calls.trace.read_text(), "the history's turn")

    def check(self, answer):
        self.scene.restart()
        sql = "SELECT count(*) FROM system.query.history WHERE statement_text = %s"
        compare(self.session.execute(sql, self.statements).fetchall(), [(self.count,)])


class FromHistory(Query):
    """Counts a statement that is run three times, on either side of a restart."""

    def ask_oracle(self, oracle):
        marker = new_marker()
        self.statements = [f"{self.texts[0]} = '{marker}'"]
        for _ in range(3):
            self.session.execute(marker)
            self.scene.restart()
        return self.arrange([(3,)])


class FirstStart(Query):
    """Of a server of its own, which must either exit with a message or work."""

    changes_things = True

    def begin(self, scene):
        self.scene, self.folder = scene, scene.folder.parent / "starting"
        options = {"environment": scene.calls.environment, "binary": scene.server.binary}
        self.server = HeadgateServer(self.folder, "--threads", "1", **options)

    def prepare(self):
        self.end()
        shutil.rmtree(self.server.data, ignore_errors=True)

    def act(self):
        try:
            self.server.start()
        except RuntimeError as failure:
            assert re.search(r"exited with 1:(.|\n)*could not", str(failure)), failure
            raise Refusal(self.server.log().strip().rpartition("\n")[2]) from failure

    def check(self, answer):
        with self.server.connect() as session:
            session.execute("CREATE SCHEMA written; DROP SCHEMA written")
        self.server.stop()

    def end(self):
        if self.server.daemon is not None:
            self.server.kill()


class LaterStart(FirstStart):
    """It must find all that its data folder holds, and replace none of it."""

    def begin(self, scene):
        super().begin(scene)
        super().prepare()
        with self.server:
            self.server.execute(
                "CREATE TABLE kept AS SELECT 7 AS n",
                "CREATE CONNECTION sealed TYPE postgresql OPTIONS (host '127.0.0.1', user 'u', password 'hunter2')",
                "SELECT 'recorded'",
            )
        (self.server.data / "standby").touch()
        self.saved = self.folder / "saved"
        shutil.rmtree(self.saved, ignore_errors=True)
        shutil.copytree(self.server.data, self.saved)

    def prepare(self):
        super().prepare()
        shutil.copytree(self.saved, self.server.data)

    def check(self, answer):
        history = "SELECT count(*) FROM system.query.history WHERE statement_text = 'SELECT ''recorded'''"
        compare(self.server.query(f"SELECT n, ({history}) FROM kept"), [(7, 1)])
        assert "standby" in self.server.log(), "it does not know that it is a standby"
        super().check(answer)
        for name in ("server.crt", "server.key", "salt-key", "secret-key"):
            assert (self.server.data / name).read_bytes() == (self.saved / name).read_bytes(), f"a new {name}"
