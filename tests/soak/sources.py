"""The other databases. Each has `facts`, and in `cells` a row for each client to change."""

import contextlib
import math
import os
import signal
import sqlite3
import threading
import time
from pathlib import Path

import psycopg
import pymysql

from harness.process import wait_until
from harness.sqlite import SqliteDatabase
from harness.usage import children
from soak import facts

DOWN_SECONDS = 1


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


def kill_all(pids):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    wait_until(lambda: all(map(has_ended, pids)), "the killed processes to end")


class SourceDownError(Exception):
    """A statement that went straight to a source has failed."""


class Source:
    """`catalog` is its name in Headgate, and `schema` holds its tables there."""

    def __init__(self, catalog, schema, database, salt):
        self.catalog, self.database = catalog, database
        self.prefix = f"{catalog}.{schema}"
        self.connection = f"{catalog}_connection"
        self.facts = facts.Facts(f"{self.prefix}.facts", salt)
        self.back_at = 0  # when its last outage ended
        self.lock = threading.Lock()
        self.direct = None

    def fill(self, client_count):
        self.database.execute(
            f"CREATE TABLE facts {facts.COLUMNS}",
            self.facts.insert(),
            "CREATE TABLE cells (id integer PRIMARY KEY, amount bigint)",
            "INSERT INTO cells VALUES " + ", ".join(f"({at}, 0)" for at in range(client_count)),
        )

    def run(self, sql):
        """Runs a statement behind Headgate's back."""
        with self.lock:
            try:
                self.direct = self.direct or self.connect()
                cursor = self.direct.cursor()
                cursor.execute(sql)
                return cursor.fetchall() if cursor.description else None
            except (psycopg.OperationalError, pymysql.OperationalError, pymysql.InterfaceError) as error:
                raise SourceDownError(error) from error

    def connect(self):
        return self.database.connect()

    @contextlib.contextmanager
    def outage(self):
        self.back_at = math.inf
        yield
        with self.lock:
            if self.direct is not None:
                self.direct.close()
            self.direct = None
        self.back_at = time.monotonic()


class ServedSource(Source):
    def __init__(self, catalog, schema, server, salt):
        super().__init__(catalog, schema, server.create_database("soak"), salt)
        self.server = server

    def restart(self, is_clean):
        with self.outage():
            if is_clean:
                self.server.stop()
            else:
                self.kill()
            time.sleep(DOWN_SECONDS)
            self.server.start()

    def kill(self):
        daemon = self.server.daemon
        with daemon.frozen():
            kill_all(children(daemon.process.pid))
            daemon.process.kill()
        daemon.process.wait()

    def count_links(self):
        return self.run(self.OTHER_SESSIONS)[0][0]


class PostgresSource(ServedSource):
    OTHER_SESSIONS = """SELECT count(*) FROM pg_stat_activity
                        WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"""


class MariadbSource(ServedSource):
    OTHER_SESSIONS = "SELECT count(*) - 1 FROM information_schema.processlist WHERE user = 'tester'"


class SqliteSource(Source):
    """What there is to restart is the processes in which Headgate runs its driver."""

    def __init__(self, catalog, path, headgate, salt):
        super().__init__(catalog, "main", SqliteDatabase(path), salt)
        self.headgate = headgate
        self.database.execute("PRAGMA journal_mode = WAL")

    def connect(self):
        connection = sqlite3.connect(self.database.path, isolation_level=None, check_same_thread=False)
        connection.execute("PRAGMA synchronous = OFF")
        return connection

    def restart(self, is_clean):
        if is_clean:  # which excuses no error
            self.headgate.execute(*(f"{verb} CONNECTION {self.connection}" for verb in ("PAUSE", "RESUME")))
            return
        with self.outage():
            kill_all(children(self.headgate.pid))

    def count_links(self):
        return len(children(self.headgate.pid))
