"""Trino from conda-forge, as one node, with its hive, postgresql and mariadb connectors."""

import contextlib
import http.client
import json
import time
from decimal import Decimal
from pathlib import Path

from bench import cache
from bench.federation.engine import LAKE, SETUP_SECONDS, Engine, QueryError
from harness.process import HOST, Daemon, free_port, run_checked, wait_until

VERSION = "434"
PLUGINS = ["hive", "mariadb", "postgresql"]
JAVA_OPTIONS = """
    -server -XX:+UseG1GC -XX:G1HeapRegionSize=32M -XX:+ExplicitGCInvokesConcurrent -XX:+ExitOnOutOfMemoryError
    -XX:ReservedCodeCacheSize=512M -XX:PerMethodRecompilationCutoff=10000
    -XX:PerBytecodeRecompilationCutoff=10000 -Djdk.attach.allowAttachSelf=true
    -Djdk.nio.maxCachedBufferSize=2000000 -XX:+UnlockDiagnosticVMOptions -XX:-G1UsePreventiveGC
    -Dfile.encoding=UTF-8 -Duser.timezone=UTC
"""
DATABASE_PROPERTIES = {
    "join-pushdown.enabled": "true",
    "domain-compaction-threshold": 5000,  # Up to this many join keys are sent as a list.
    "metadata.cache-ttl": "1h",
    "metadata.cache-missing": "true",
}
HEADERS = {"X-Trino-User": "bench", "X-Trino-Catalog": "lake", "X-Trino-Schema": "spread"}
SETTLE_SECONDS = 0.5


def installation():
    def install(folder):
        print("Installing Trino", flush=True)
        command = ["micromamba", "create", "--yes", "--override-channels", "--channel=conda-forge"]
        folder.rmdir()
        run_checked([*command, f"--prefix={folder}", f"trino-server={VERSION}"])

    return cache.cached_folder("federation", f"trino-{VERSION}", install)


def write_properties(path, properties):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))


def database_properties(connector, source, path):
    return DATABASE_PROPERTIES | {
        "connector.name": connector,
        "connection-url": f"jdbc:{connector}://{source.host}:{source.port}{path}",
        "connection-user": source.user,
        "connection-password": source.password,
    }


def typed_rows(page):
    """Decimals arrive as strings."""
    is_decimal = [column["type"].startswith("decimal") for column in page.get("columns", [])]
    return [
        [Decimal(value) if value and exact else value for value, exact in zip(row, is_decimal, strict=True)]
        for row in page.get("data", [])
    ]


class Trino(Engine):
    name = "Trino"
    version = VERSION

    def start(self):
        self.port = free_port()
        prefix = installation()
        home = prefix / "opt" / "trino-server"
        self.configure(home)
        command = [
            prefix / "lib/jvm/bin/java",
            f"-Xmx{self.setting.memory_gigabytes}G",
            *JAVA_OPTIONS.split(),
        ]
        command += ["-cp", home / "lib/*", "-Dconfig=etc/config.properties", "io.trino.server.TrinoServer"]
        self.daemon = Daemon(command, self.directory / "log", cwd=self.directory)
        self.callback(self.daemon.stop, seconds=1)
        wait_until(self.has_started, "Trino to start", SETUP_SECONDS)
        self.fetch(f"CREATE SCHEMA {LAKE}")
        self.fetch("CREATE SCHEMA lake.spread")
        for table, path in self.setting.files.items():
            self.add_lake_table(table, path)

    def has_started(self):
        if not self.daemon.is_running():
            raise RuntimeError(f"Trino exited:\n{self.daemon.log()[-4000:]}")
        # It takes queries a moment before its one node is ready to run them.
        with contextlib.suppress(QueryError):
            return "SERVER STARTED" in self.daemon.log() and self.fetch("SELECT * FROM pg0.public.region")
        return False

    def configure(self, home):
        (self.directory / "plugin").mkdir()
        for plugin in PLUGINS:
            (self.directory / "plugin" / plugin).symlink_to(home / "plugin" / plugin)
        node = {
            "node.environment": "bench",
            "node.bind-ip": HOST,
            "node.internal-address": HOST,
            "http-server.http.port": self.port,
            "http-server.log.enabled": "false",
            "discovery.uri": f"http://{HOST}:{self.port}",
            "task.concurrency": 1 << (self.setting.threads - 1).bit_length(),
            "query.max-memory-per-node": f"{self.setting.memory_gigabytes * 650}MB",
            "enable-large-dynamic-filters": "true",
        }
        write_properties(self.directory / "etc/config.properties", node)
        for name, properties in self.catalogs():
            write_properties(self.directory / f"etc/catalog/{name}.properties", properties)

    def catalogs(self):
        lake = {
            "connector.name": "hive",
            "hive.metastore": "file",
            "hive.metastore.catalog.dir": (self.directory / "metastore").as_uri(),
            "hive.metastore-cache-ttl": "1h",
            "hive.security": "allow-all",
            "hive.dynamic-filtering.wait-timeout": "1s",
        }
        yield "lake", lake
        for link in self.setting.links:
            postgres = database_properties("postgresql", link.postgres, f"/{link.postgres.dbname}")
            collate = {"postgresql.experimental.enable-string-pushdown-with-collate": "true"}
            yield f"pg{link.delay}", postgres | collate
            yield f"my{link.delay}", database_properties("mariadb", link.mariadb, "")

    def add_lake_table(self, table, path):
        """A table is a folder. Its statistics leave out the comments, which take long and guide no plan."""
        folder = self.directory / "lake" / table
        folder.mkdir(parents=True)
        (folder / path.name).symlink_to(path)
        types = {name: kind for name, kind, *_ in self.fetch(f"DESCRIBE pg0.public.{table}")}
        columns = ", ".join(f"{name} {kind}" for name, kind in types.items())
        place = f"format = 'PARQUET', external_location = '{folder.as_uri()}'"
        self.fetch(f"CREATE TABLE {LAKE}.{table} ({columns}) WITH ({place})")
        analyzed = [name for name in types if not name.endswith("_comment")]
        self.fetch(f"ANALYZE {LAKE}.{table} WITH (columns = ARRAY{analyzed})")

    def request(self, method, address, seconds, body=None):
        with contextlib.closing(http.client.HTTPConnection(HOST, self.port, timeout=seconds)) as connection:
            connection.request(method, address, body, HEADERS)
            return json.loads(connection.getresponse().read() or "{}")

    def fetch(self, sql, seconds=SETUP_SECONDS):
        deadline = time.monotonic() + seconds
        page = self.request("POST", "/v1/statement", SETUP_SECONDS, sql)
        rows = []
        try:
            while "nextUri" in page:
                page = self.request("GET", page["nextUri"], max(deadline - time.monotonic(), 1e-6))
                rows += typed_rows(page)
        except TimeoutError:
            self.request("DELETE", f"/v1/query/{page['id']}", SETUP_SECONDS)
            raise
        if "error" in page:
            raise QueryError(page["error"]["message"])
        return rows

    def settle(self):
        """Java goes on compiling after a query has ended."""

        def ticks():
            fields = Path(f"/proc/{self.daemon.process.pid}/stat").read_text().split()
            return int(fields[13]) + int(fields[14])

        deadline = time.monotonic() + SETTLE_SECONDS
        before = None
        while before != (before := ticks()) and time.monotonic() < deadline:
            time.sleep(0.03)
