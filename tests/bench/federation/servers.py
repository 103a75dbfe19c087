"""The two sources. They are loaded once; each run starts them on copies of the loaded data folders."""

import contextlib
import functools
import os
import shutil
from dataclasses import dataclass, replace

import pymysql

from bench import cache, sources, tpch
from bench.federation.delay import delaying_proxy
from harness.mariadb import MariadbDatabase, MariadbServer
from harness.postgres import PASSWORD, PostgresDatabase, PostgresServer
from harness.process import run_checked, unprivileged, wait_until

MARIADB_TABLES = [table for table in tpch.TABLES if table != "lineitem"]
# What an administrator would set for a database that fits in memory.
POSTGRES_SETTINGS = {
    "shared_buffers": "2GB",
    "effective_cache_size": "8GB",
    "work_mem": "64MB",
    "maintenance_work_mem": "512MB",
    "random_page_cost": "1.1",
    "autovacuum": "off",
    "max_wal_size": "128MB",
}
MARIADB_SETTINGS = {"innodb-buffer-pool-size": "1G", "innodb-log-file-size": "96M"}
PREWARM = """
    SELECT pg_prewarm(oid) FROM pg_class
    WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'i')
"""
CANCEL_OTHERS = """
    SELECT pg_cancel_backend(pid) FROM pg_stat_activity
    WHERE state = 'active' AND backend_type = 'client backend' AND pid <> pg_backend_pid()
"""
MARIADB_OTHERS = """
    SELECT query_id FROM information_schema.processlist
    WHERE command IN ('Query', 'Execute') AND id <> connection_id()
"""


@dataclass
class Link:
    """A way to reach both sources, which adds `delay` milliseconds to each round trip."""

    delay: int
    postgres: PostgresDatabase
    mariadb: MariadbDatabase

    def wait_until_idle(self):
        """Stops what an interrupted engine left running at the sources, which would slow the next one."""

        def is_idle():
            running = self.mariadb.query(MARIADB_OTHERS)
            for (query_id,) in running:
                with contextlib.suppress(pymysql.OperationalError):  # It may just have ended.
                    self.mariadb.execute(f"KILL QUERY ID {query_id}")
            return not self.postgres.query(CANCEL_OTHERS) and not running

        wait_until(is_idle, "the sources to be idle")


class Restored:
    """Makes a DatabaseServer start from a copy of a data folder."""

    def __init__(self, folder, **settings):
        super().__init__(**settings)
        self.folder = folder

    def initialize(self):
        super().initialize()
        data = self.directory / "data"
        shutil.rmtree(data)
        shutil.copytree(self.folder / "data", data)
        if identity := unprivileged():
            run_checked(["chown", "-R", f"{identity['user']}:{identity['group']}", data])


class RestoredPostgres(Restored, PostgresServer):
    pass


class RestoredMariadb(Restored, MariadbServer):
    pass


def loaded_folder(name, server, load):
    def fill(folder):
        print(f"Loading {name}", flush=True)
        with server:
            load(server)
            server.stop()
            shutil.move(server.directory / "data", folder)

    return cache.cached_folder("federation", name, fill)


def load_postgres(files, server):
    sources.load_postgres(server, files).execute("CREATE EXTENSION pg_prewarm", "CHECKPOINT")


def load_mariadb(files, server):
    database = sources.load_mariadb(server, files, MARIADB_TABLES)
    database.execute("CREATE INDEX by_customer ON orders (o_custkey)")
    database.execute(*(f"ANALYZE TABLE {table} PERSISTENT FOR ALL" for table in MARIADB_TABLES))


@contextlib.contextmanager
def running_sources(scale):
    """Gives the direct Link, with every table and index in the servers' buffers."""
    files = tpch.parquet_files(scale)
    postgres_folder = loaded_folder(
        f"postgresql-{scale:g}", PostgresServer(**POSTGRES_SETTINGS), functools.partial(load_postgres, files)
    )
    mariadb_folder = loaded_folder(
        f"mariadb-{scale:g}", MariadbServer(**MARIADB_SETTINGS), functools.partial(load_mariadb, files)
    )
    with (
        RestoredPostgres(postgres_folder, **POSTGRES_SETTINGS) as postgres,
        RestoredMariadb(mariadb_folder, **MARIADB_SETTINGS) as mariadb,
    ):
        link = Link(
            0,
            PostgresDatabase(postgres.port, postgres.user, PASSWORD, "bench"),
            replace(mariadb.maintenance, dbname="tpch"),
        )
        link.postgres.execute(PREWARM)
        link.mariadb.execute(*(f"CHECK TABLE {table} QUICK" for table in MARIADB_TABLES))
        os.sync()  # or the copies would be written out while queries are timed
        yield link


@contextlib.contextmanager
def delayed_link(direct, delay):
    with (
        delaying_proxy(direct.postgres.port, delay) as postgres_port,
        delaying_proxy(direct.mariadb.port, delay) as mariadb_port,
    ):
        yield Link(
            delay, replace(direct.postgres, port=postgres_port), replace(direct.mariadb, port=mariadb_port)
        )
