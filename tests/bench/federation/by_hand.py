"""The plans of fragments.toml, sent straight to the sources: the least that a query needs of them.

Only the sources' work and the transfer are timed. The keys are found beforehand, the rows are left in the C
client libraries' buffers, and whatever an engine would then do with them is free.
"""

import csv
import ctypes
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from string import Template
from typing import NamedTuple

from psycopg.pq import ExecStatus

from bench import sources
from bench.federation.engine import Engine, QueryError
from harness.headgate import quote
from harness.process import run_checked

CONNECTIONS = 2
TRIALS = 2
COLUMN_TYPES = ["DATE", "DECIMAL(18, 4)"]
SOURCES = ("lake", "my", "pg")


class Fragment(NamedTuple):
    name: str
    source: str
    statements: list[str]  # two if it is halved
    stage: int


class MariadbReader:
    """Connector/C, since PyMySQL would take longer to read the rows than the server to send them."""

    def __init__(self, database):
        self.library = ctypes.CDLL("libmariadb.so.3")
        for function in ("mysql_init", "mysql_real_connect", "mysql_store_result"):
            getattr(self.library, function).restype = ctypes.c_void_p
        self.handle = ctypes.c_void_p(self.library.mysql_init(None))
        login = [text.encode() for text in (database.host, database.user, database.password, database.dbname)]
        if not self.library.mysql_real_connect(self.handle, *login, database.port, None, ctypes.c_ulong(0)):
            raise ConnectionError("cannot connect to MariaDB")

    def read(self, sql):
        failed = self.library.mysql_query(self.handle, sql.encode())
        if failed or not (result := self.library.mysql_store_result(self.handle)):
            raise QueryError(f"MariaDB failed at {sql[:200]}")
        self.library.mysql_free_result(ctypes.c_void_p(result))

    def close(self):
        self.library.mysql_close(self.handle)


class PostgresReader:
    def __init__(self, database, **overrides):
        self.connection = database.connect(**overrides)

    def read(self, sql):
        """Returns the result, so that freeing it is not timed."""
        result = self.connection.pgconn.exec_params(sql.encode(), None, result_format=1)
        if result.status != ExecStatus.TUPLES_OK:
            raise QueryError(result.error_message.decode())
        return result

    def close(self):
        self.connection.close()


def export_postgres(link, sql, path):
    command = link.postgres.psql_command(f"--output={path}")
    run_checked(command, input=f"COPY ({sql}) TO STDOUT (FORMAT csv, HEADER)")


def export_mariadb(link, sql, path):
    with link.mariadb.connect() as connection, connection.cursor() as cursor, path.open("w") as file:
        cursor.execute(sql)
        csv.writer(file).writerows([[name for name, *_ in cursor.description], *cursor])


class ByHand(Engine):
    name = "By hand"
    is_rival = False

    def start(self):
        self.texts = tomllib.loads(Path(__file__).with_name("fragments.toml").read_text())
        self.threads = self.enter_context(ThreadPoolExecutor(2 * CONNECTIONS))
        self.local = self.enter_context(sources.open_duckdb(self.setting.files, self.setting.threads))

    def use(self, link, layout):
        self.link = link
        self.chosen = {}
        serial = "-c max_parallel_workers_per_gather=0"
        self.readers = {
            "my": [MariadbReader(link.mariadb) for _ in range(CONNECTIONS)],
            "pg": [PostgresReader(link.postgres) for _ in range(CONNECTIONS)],
            "half": [PostgresReader(link.postgres, options=serial) for _ in range(CONNECTIONS)],
        }
        for readers in self.readers.values():
            for reader in readers:
                self.callback(reader.close)

    def halves(self, table):
        ((middle,),) = self.link.postgres.query("SELECT pg_relation_size(%s) / 8192 / 2", [table])
        return [f"ctid {operator} '({middle},0)'" for operator in ("<", ">=")]

    def load(self, fragment):
        """Makes its rows a local table."""
        sql = " union all ".join(f"({statement})" for statement in fragment.statements)
        if fragment.source != "lake":
            path = self.directory / "rows.csv"
            (export_mariadb if fragment.source == "my" else export_postgres)(self.link, sql, path)
            sql = f"FROM read_csv({quote(path)}, header = true, auto_type_candidates = {COLUMN_TYPES})"
        self.local.execute(f"CREATE OR REPLACE TABLE {fragment.name} AS {sql}")

    def keys(self, fragment):
        self.load(fragment)
        rows = self.local.execute(f"SELECT #1 FROM {fragment.name} ORDER BY 1").fetchall()
        return ",".join(str(int(key)) for (key,) in rows)

    def fragments(self, plan):
        """With their keys filled in. The file has each after those that it names."""
        known = {}
        for source in [key for key in plan if key in SOURCES]:
            for name, sql in plan[source].items():
                text = Template(sql)
                needed = [known[other] for other in text.get_identifiers() if other != "half"]
                keys = {other.name: self.keys(other) for other in needed}
                halves = self.halves(plan["halved"]) if "$half" in sql else [None]
                statements = [text.substitute(keys, half=half) for half in halves]
                stage = max((other.stage + 1 for other in needed if other.source != "lake"), default=0)
                known[name] = Fragment(name, source, statements, stage)
        return list(known.values())

    def stages(self, fragments):
        """Lists of (reader, statement) that run at once."""
        stages = [[] for _ in range(max(fragment.stage for fragment in fragments) + 1)]
        free = {kind: iter(readers) for kind, readers in self.readers.items()}
        for fragment in fragments:
            if fragment.source != "lake":
                readers = free["half" if len(fragment.statements) > 1 else fragment.source]
                stages[fragment.stage] += [(next(readers), sql) for sql in fragment.statements]
        return stages

    def time_fragments(self, fragments):
        stages = self.stages(fragments)
        results = []
        start = time.perf_counter()
        for (reader, sql), *others in stages:
            running = [self.threads.submit(other.read, text) for other, text in others]
            results += [reader.read(sql), *(future.result() for future in running)]
        return (time.perf_counter() - start) * 1000

    def fastest_plan(self, plans):
        """Returns its fragments, and the answer that they lead to."""
        candidates = [self.fragments(plan) for plan in plans]
        times = [min(self.time_fragments(fragments) for _ in range(TRIALS)) for fragments in candidates]
        best = times.index(min(times))
        for fragment in candidates[best]:
            self.load(fragment)
        return candidates[best], self.local.execute(plans[best]["answer"]).fetchall()

    def run(self, query, seconds):
        """The first run of a query, which is the warm-up, chooses its plan."""
        if query.name not in self.chosen:
            self.chosen[query.name] = self.fastest_plan(self.texts[query.name])
        fragments, rows = self.chosen[query.name]
        return self.time_fragments(fragments), rows
