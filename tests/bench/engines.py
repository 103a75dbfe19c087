"""The runners of a race: Headgate in several states, and its rivals. Each is a context manager around a
process of its own, so that only one holds memory at a time."""

import os
import pickle
import select
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psycopg

from bench import cache
from harness import ROOT, usage
from harness.headgate import HeadgateServer

# Installed only when a race names them.
PACKAGES = {"clickhouse": "chdb==4.6.0", "datafusion": "datafusion==55.0.0", "polars": "polars==2.2.0"}


@dataclass(frozen=True)
class Setting:
    files: dict
    directory: Path
    threads: int
    memory: int | None = None  # in MiB
    rival_seconds: float = 60  # after which a rival's query is given up


class QueryError(Exception):
    pass


class Headgate:
    def __init__(self, setting, threads=None, uses_cache=True, is_cold=False, environment=None):
        flags = [f"--threads={threads or setting.threads}"]
        flags += [f"--memory={setting.memory}MB"] if setting.memory else []
        directory = Path(tempfile.mkdtemp(dir=setting.directory))
        self.server = HeadgateServer(directory, *flags, environment=environment)
        self.files = setting.files
        self.uses_cache = uses_cache
        self.is_cold = is_cold
        self.peak_bytes = 0

    def __enter__(self):
        self.server.start()
        for name, path in self.files.items():
            self.server.add_parquet_table(name, path)
        self.session = self.connect()
        return self

    def __exit__(self, *exception):
        self.session.close()
        self.server.stop()

    @property
    def pid(self):
        return self.server.pid

    def connect(self):
        session = self.server.connect()
        session.prepare_threshold = None
        session.execute(f"SET use_cached_result = false; SET use_column_cache = {self.uses_cache}")
        return session

    def restart(self):
        """The new process knows nothing of the files, not even their footers."""
        self.session.close()
        self.server.restart()
        self.session = self.connect()

    def run(self, sql):
        """The milliseconds until the client has the rows as Python values, and those rows."""
        start = time.perf_counter()
        try:
            rows = self.session.execute(sql).fetchall()
        except psycopg.Error as failure:
            raise QueryError(failure) from None
        milliseconds = (time.perf_counter() - start) * 1000
        self.peak_bytes = max(self.peak_bytes, usage.resident_bytes(self.pid, peak=True))
        return milliseconds, rows


class Rival:
    def __init__(self, setting, name):
        self.setting = setting
        self.name = name
        self.peak_bytes = 0

    def __enter__(self):
        folders = [ROOT / "tests"]
        if requirement := PACKAGES.get(self.name):
            folders.append(cache.package_folder("rivals", requirement.replace("==", "-"), requirement))
        self.worker = subprocess.Popen(
            [sys.executable, "-m", "bench.rival_worker", self.name],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.ask(self.setting, seconds=None)
        return self

    def __exit__(self, *exception):
        self.worker.kill()
        self.worker.communicate()

    @property
    def pid(self):
        return self.worker.pid

    def ask(self, message, seconds):
        pickle.dump(message, self.worker.stdin)
        self.worker.stdin.flush()
        if not select.select([self.worker.stdout], [], [], seconds)[0]:
            raise TimeoutError
        return pickle.load(self.worker.stdout)

    def run(self, sql):
        """The milliseconds inside its process, and the number of rows."""
        try:
            reply = self.ask(sql, self.setting.rival_seconds)
        except (TimeoutError, EOFError) as failure:
            self.__exit__()
            self.__enter__()
            reply = "it took too long" if isinstance(failure, TimeoutError) else "its process ended"
        if isinstance(reply, str):
            raise QueryError(reply)
        self.peak_bytes = max(self.peak_bytes, usage.resident_bytes(self.pid, peak=True))
        return reply


HEADGATES = {
    "warm": {},
    "first": {"is_cold": True},
    "off": {"uses_cache": False},
    "avx2": {"environment": {"HEADGATE_INSTRUCTION_SET": "avx2"}},
    "single": {"threads": 1},
}
NAMES = [*HEADGATES, "duckdb", "tables", *PACKAGES]


def create(name, setting):
    return Headgate(setting, **HEADGATES[name]) if name in HEADGATES else Rival(setting, name)
