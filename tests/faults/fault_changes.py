"""The cases that change something, which after a failure must be as it was."""

import re
import shutil

import pyarrow.csv
import pyarrow.parquet as pq
from fault_cases import DIGEST, Query, Refusal, compare, new_marker, run_all
from fault_scene import as_csv
from mixed_writes import IN_DOUBT

from harness.headgate import HeadgateServer, run_headgate
from harness.process import wait_until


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
        """A file is named before its folder is synced, and a disk that goes on failing removes nothing."""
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
                "CREATE CONNECTION sealed TYPE postgresql OPTIONS "
                "(host '127.0.0.1', user 'u', password 'hunter2')",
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
