"""A server whose calls can be made to fail, with the same rows in files of each format, in each kind of
source, and in the PostgreSQL that gives the right answers. Each part is set up when a case first needs it."""

import bz2
import datetime
import decimal
import functools
import gzip
import io
import json
import lzma
import time

import deltalake
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import requests
from delta_tables import WrittenTable, changed, metadata, protocol, remove

from harness.headgate import options_clause
from harness.odbc import OverOdbc

ROW_COUNT = 3000  # more than a batch
GROUP_ROWS = 1100
READER = {"user": "reader", "password": "password-of-reader"}
SQL_TYPES = {
    pa.int32(): "integer",
    pa.string(): "text",
    pa.date32(): "date",
    pa.decimal128(12, 2): "numeric(12,2)",
}


def make_tables():
    ids = range(1, ROW_COUNT + 1)
    items = {
        "id": pa.array(ids, pa.int32()),
        "kind": pa.array([None if id % 97 == 0 else id * 7 % 40 for id in ids], pa.int32()),
        "price": pa.array([decimal.Decimal(id * 7919 % 10007) / 100 for id in ids], pa.decimal128(12, 2)),
        "name": [f"the item that is called {id * 7919 % 2003}" for id in ids],
        "day": [datetime.date(2020, 1, 1) + datetime.timedelta(id % 400) for id in ids],
    }
    parts = {
        "id": items["id"],
        "item": pa.array([None if id % 89 == 0 else id * id % 3301 for id in ids], pa.int32()),
        "name": [f"the item that is called {id * 31 % 2500}" for id in ids],
    }
    kinds = {"kind": pa.array(range(5, 50), pa.int32()), "label": [f"kind {n}" for n in range(5, 50)]}
    return {"items": pa.table(items), "parts": pa.table(parts), "kinds": pa.table(kinds)}


def as_csv(table):
    pyarrow.csv.write_csv(table, stream := io.BytesIO())
    return stream.getvalue()


def as_script(name, table):
    """Makes the table in any of the databases."""
    columns = ", ".join(f"{field.name} {SQL_TYPES[field.type]}" for field in table.schema)
    rows = (
        ", ".join("NULL" if it is None else f"'{it}'" for it in row.values()) for row in table.to_pylist()
    )
    return f"CREATE TABLE {name} ({columns}); INSERT INTO {name} VALUES ({'), ('.join(rows)})"


class Scene:
    """`fixture` gives a pytest fixture by its name."""

    def __init__(self, server, calls, oracle, folder, fixture):
        self.server, self.calls, self.oracle, self.fixture = server, calls, oracle, fixture
        self.folder = folder / "files"
        self.folder.mkdir()
        self.tables = make_tables()
        self.ports = []  # of the sources and stores
        self.store_ports = []
        self.connection_names = []
        self.sessions = {}
        self.http = requests.Session()
        self.http.trust_env, self.http.auth = False, (server.user, server.password)
        for name, table in self.tables.items():
            pq.write_table(table, self.folder / f"{name}.parquet", row_group_size=GROUP_ROWS)
            server.add_parquet_table(name, self.folder / f"{name}.parquet")
            oracle.execute(as_script(name, table))

    def session(self, **login):
        """A lasting one."""
        key = tuple(login.values())
        if key not in self.sessions or self.sessions[key].closed:
            self.sessions[key] = self.server.connect(sslmode="disable", **login)
            self.sessions[key].prepare_threshold = None
        return self.sessions[key]

    def close_sessions(self, but=None):
        for session in self.sessions.values():
            if session is not but:
                session.close()

    def roll_back(self):
        for session in self.sessions.values():
            if not session.closed:
                session.rollback()

    def restart(self):
        self.close_sessions()
        self.server.restart()

    def close_links(self):
        for name in self.connection_names:
            self.session().execute(f"PAUSE CONNECTION {name}")
            self.session().execute(f"RESUME CONNECTION {name}")

    def __getitem__(self, name):
        """So that `{name}` in a statement sets that part up, and stands for it."""
        return getattr(self, name)

    # Files.

    @functools.cached_property
    def files(self):
        items = self.tables["items"]
        for codec in ("zstd", "gzip", "brotli", "lz4", "none"):
            options = {"compression": codec, "use_dictionary": False, "write_page_index": True}
            pq.write_table(items, self.folder / f"{codec}.parquet", data_page_size=4000, **options)
        halves = items.append_column("half", pa.array([at % 2 for at in range(ROW_COUNT)]))
        pq.write_to_dataset(halves, self.folder / "halves", partition_cols=["half"])
        self.write_nested(items.to_pylist())
        self.write_text("csv", as_csv(items))
        self.write_text("jsonl", "\n".join(json.dumps(it, default=str) for it in items.to_pylist()).encode())
        (self.folder / "items.json").write_text(json.dumps(items.to_pylist(), default=str))
        self.write_delta(items)
        self.write_delta_with_deletions(items)
        time.sleep(0.03)  # nothing is cached of a file that has only just changed
        return self.folder

    def write_nested(self, items):
        rows = [
            {"id": it["id"], "tags": [it["name"]] * (it["id"] % 3), "inside": {"kind": it["kind"]}}
            | {"lines": [{"name": it["name"], "sizes": [it["id"], 1]}]}
            for it in items
        ]
        pq.write_table(pa.Table.from_pylist(rows), self.folder / "nested.parquet", row_group_size=GROUP_ROWS)
        (self.folder / "nested.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def write_text(self, extension, text):
        packers = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}
        packers[".zst"] = lambda text: pa.compress(text, "zstd", asbytes=True)
        packers[".lz4"] = lambda text: pa.compress(text, "lz4", asbytes=True)
        for suffix, pack in packers.items():
            (self.folder / f"items.{extension}{suffix}").write_bytes(pack(text))

    def write_delta(self, items):
        """Its folder also has a file that is no longer part of it."""
        folder = self.folder / "lake" / "shop" / "delta"
        deltalake.write_deltalake(folder, items.slice(0, 500))
        deltalake.write_deltalake(folder, items.slice(0, 1000), mode="overwrite")
        deltalake.DeltaTable(folder).create_checkpoint()
        deltalake.write_deltalake(folder, items.slice(1000, 1000), mode="append")
        deltalake.write_deltalake(folder, items.slice(2000), mode="append")

    def write_delta_with_deletions(self, items):
        """Every third row is deleted."""
        table = WrittenTable(self.folder / "deletions")
        adds = [table.add(items.select(["id", "name"]).slice(start, 1500)) for start in (0, 1500)]
        table.commit(protocol("deletionVectors"), metadata({"id": "integer", "name": "string"}), *adds)
        for add, storage in zip(adds, "ui", strict=True):
            vector = table.deletion_vector(storage, range(2, 1500, 3))
            table.commit(remove(add), changed(add, deletionVector=vector))

    @functools.cached_property
    def lake(self):
        self.server.execute(f"CREATE FOREIGN CATALOG lake LOCATION '{self.files}/lake'")
        return "lake.shop"

    @functools.cached_property
    def located(self):
        """The files, as READER may read them. A row filter hides the items with odd ids."""
        self.server.execute(
            f"CREATE USER reader PASSWORD '{READER['password']}'",
            f"CREATE EXTERNAL LOCATION files URL 'file://{self.files}'",
            "GRANT READ FILES ON EXTERNAL LOCATION files TO reader",
            "CREATE FUNCTION is_even(n integer) RETURN n % 2 = 0",
            f"CREATE TABLE even USING parquet LOCATION '{self.files}/gzip.parquet'",
            "ALTER TABLE even SET ROW FILTER is_even ON (id)",
            "GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG main TO reader",
        )
        return self.files

    @functools.cached_property
    def s3(self):
        minio = self.fixture("minio")
        bucket = minio.create_bucket()
        bucket.put_folder("", self.files)
        self.ports.append(minio.port)
        self.store_ports.append(minio.port)
        self.server.execute(
            f"CREATE STORAGE CREDENTIAL keys TYPE s3{options_clause(minio.options() | {'timeout': 1})}",
            f"CREATE EXTERNAL LOCATION bucket URL '{bucket.url}' WITH (STORAGE CREDENTIAL keys)",
        )
        return bucket.url

    # Other databases.

    def attach(self, catalog, source, **options):
        self.server.attach(catalog, source, pool_timeout=5, **options)
        self.connection_names.append(f"{catalog}_connection")

    @functools.cached_property
    def pg(self):
        self.attach("pg", self.oracle)
        self.ports.append(self.oracle.port)
        return "pg.public"

    @functools.cached_property
    def narrow(self):
        """With one link, so that a statement's scans take turns."""
        self.attach("narrow", self.oracle, max_connections=1)
        self.ports.append(self.oracle.port)
        return "narrow.public"

    @functools.cached_property
    def app(self):
        """A catalog that passes statements through."""
        self.server.attach("spare", self.oracle, pool_timeout=1)
        options = options_clause(self.oracle.catalog_options() | {"passthrough": "true"})
        self.server.execute(f"CREATE FOREIGN CATALOG app USING CONNECTION spare_connection{options}")
        self.connection_names.append("spare_connection")
        self.ports.append(self.oracle.port)
        return "app"

    @functools.cached_property
    def my(self):
        database = self.fixture("mariadb").create_database()
        database.execute(as_script("items", self.tables["items"]))
        self.attach("my", database)
        self.ports.append(database.port)
        return f"my.{database.dbname}"

    @functools.cached_property
    def odbc(self):
        self.attach("odbc", OverOdbc(self.oracle))
        self.ports.append(self.oracle.port)
        return "odbc.public"
