"""The plans of fragments.toml, sent straight to the sources: the least that a query needs of them.

Only the sources' work and the transfer are timed. The keys are found beforehand, the rows are left in the C
client libraries' buffers, and whatever an engine would then do with them is free.
"""

import ctypes
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from string import Template

import pyarrow as pa
from psycopg.pq import ExecStatus

from bench import sources
from bench.federation.engine import Engine, QueryError

CONNECTIONS = 2
TRIALS = 2
SOURCES = ("lake", "my", "pg")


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


class ByHand(Engine):
    name = "By hand"

    def start(self):
        self.texts = tomllib.loads(Path(__file__).with_name("fragments.toml").read_text())
        self.threads = self.enter_context(ThreadPoolExecutor(2 * CONNECTIONS))
        self.local = self.enter_context(sources.open_duckdb(self.setting.files, self.setting.threads))

    def use(self, link, layout):
        self.link = link
        self.prepared = {}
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

    def load(self, name, source, statements):
        """Makes the rows of the statements a local table."""
        if source == "lake":
            self.local.execute(f"CREATE OR REPLACE TABLE {name} AS {statements[0]}")
            return
        database = self.setting.links[0].postgres if source == "pg" else self.setting.links[0].mariadb
        with database.connect() as connection, connection.cursor() as cursor:
            cursor.execute(" union all ".join(f"({sql})" for sql in statements))
            columns = [pa.array(values) for values in zip(*cursor.fetchall(), strict=True)]
            self.local.register("fetched", pa.table(columns, [column[0] for column in cursor.description]))
        self.local.execute(f"CREATE OR REPLACE TABLE {name} AS FROM fetched")

    def keys(self, name):
        return ",".join(str(key) for (key,) in self.local.execute(f"SELECT #1 FROM {name}").fetchall())

    def prepare(self, plan):
        """Runs a plan slowly. Returns its stages, each a list of (reader, statement), and its answer."""
        waiting = {
            name: (source, Template(sql)) for source in SOURCES for name, sql in plan.get(source, {}).items()
        }
        stages = []
        while waiting:
            ready = [
                name for name, (_, text) in waiting.items() if not waiting.keys() & text.get_identifiers()
            ]
            free = {kind: iter(readers) for kind, readers in self.readers.items()}
            stage = []
            for name in ready:
                source, text = waiting.pop(name)
                keys = {other: self.keys(other) for other in text.get_identifiers() if other != "half"}
                is_halved = "half" in text.get_identifiers()
                halves = self.halves(plan["halved"]) if is_halved else [None]
                statements = [text.substitute(keys, half=half) for half in halves]
                self.load(name, source, statements)
                if source != "lake":
                    stage += [(next(free["half" if is_halved else source]), sql) for sql in statements]
            stages += [stage] if stage else []
        return stages, self.local.execute(plan["answer"]).fetchall()

    def time_stages(self, stages):
        results = []
        start = time.perf_counter()
        for (reader, sql), *others in stages:
            running = [self.threads.submit(other.read, text) for other, text in others]
            results += [reader.read(sql), *(future.result() for future in running)]
        return (time.perf_counter() - start) * 1000

    def run(self, query, seconds):
        """The first run of a query, which is the warm-up, tries every plan and keeps the fastest."""
        if query.name not in self.prepared:
            plans = [self.prepare(plan) for plan in self.texts[query.name]]
            times = [min(self.time_stages(stages) for _ in range(TRIALS)) for stages, _ in plans]
            self.prepared[query.name] = plans[times.index(min(times))]
        stages, rows = self.prepared[query.name]
        return self.time_stages(stages), rows
