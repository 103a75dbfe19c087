"""DuckDB with its postgres and mysql extensions, in a process of its own since they need another version."""

import pickle
import subprocess
import sys
from pathlib import Path

from bench import cache
from bench.federation.engine import LAKE, SETUP_SECONDS, Engine, QueryError
from harness.headgate import quote

# Every kind of pushdown that the extensions have is on by default.
SETTINGS = {
    "enable_progress_bar": "false",
    "parquet_metadata_cache": "true",
    "pg_pool_max_connections": 8,
    "mysql_pool_size": 8,
}


class Duckdb(Engine):
    name = "DuckDB"
    version = cache.EXTENSION_VERSION

    def start(self):
        folders = [cache.extension_packages(name) for name in ("postgres-scanner", "mysql-scanner")]
        extensions = [next(folder.rglob("*.duckdb_extension")) for folder in folders]
        command = [sys.executable, "-P", Path(__file__).with_name("duck_worker.py"), *extensions]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.worker = self.enter_context(subprocess.Popen(command, env={"PYTHONPATH": folders[0]}, **pipes))
        for name, value in (SETTINGS | {"threads": self.setting.threads}).items():
            self.fetch(f"SET {name} = {value}")
        self.fetch(f"ATTACH ':memory:' AS lake; CREATE SCHEMA {LAKE}")
        for table, path in self.setting.files.items():
            self.fetch(f"CREATE VIEW {LAKE}.{table} AS SELECT * FROM read_parquet({quote(path)})")
        for link in self.setting.links:
            mariadb = " ".join(f"{name}={value}" for name, value in link.mariadb.connection_options().items())
            self.fetch(
                f"ATTACH {quote(link.postgres.conninfo())} AS pg{link.delay} (TYPE postgres, READ_ONLY)"
            )
            self.fetch(f"ATTACH {quote(mariadb)} AS my{link.delay} (TYPE mysql, READ_ONLY)")

    def ask(self, sql, seconds):
        pickle.dump((sql, seconds), self.worker.stdin)
        self.worker.stdin.flush()
        reply = pickle.load(self.worker.stdout)
        if isinstance(reply, Exception):
            raise reply if isinstance(reply, TimeoutError) else QueryError(reply)
        return reply

    def fetch(self, sql, seconds=SETUP_SECONDS):
        return self.ask(sql, seconds)[1]

    def run(self, query, seconds):
        """Timed inside its process."""
        return self.ask(self.translate(query.sql), seconds)
