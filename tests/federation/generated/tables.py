"""Fills each source with random rows, and gives the oracle a copy made from the same text."""

from contextlib import closing
from dataclasses import dataclass, replace
from types import SimpleNamespace

from federation.generated import values
from federation.generated.values import NON_DATES, Storage
from harness.odbc import OverOdbc
from harness.sqlite import SqliteDatabase
from harness.sqllogic.tables import Table

ROW_COUNTS = {"few": 6, "several": 20, "many": 60, "large": 1200, "vacant": 0}
INDEXED_TABLES = ("several", "large")
INDEXED_COLUMNS = ("k", "i8", "price", "f8", "s", "blind", "bin", "latin", "label", "c", "y", "d", "ts", "tz")
NULL_SHARE = 0.12
POSTGRES_TYPES = f"""CREATE TYPE label AS ENUM {tuple(values.LABELS)};
    CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"""


@dataclass
class Catalog:
    name: str
    schema: str
    columns: list
    traps: tuple = ()  # further values for queries to use, as policies.py describes

    @property
    def prefix(self):
        return f"{self.name}.{self.schema}."


def with_id(columns, type):
    return [Storage("id", "small", "INTEGER PRIMARY KEY", type, []), *columns]


def random_rows(random, columns):
    """By table. Half of the values are among a column's first few, so that joins and groups find equals."""

    def value(column):
        if column.is_nullable and random.random() < NULL_SHARE:
            return None
        return random.choice(column.values[:6] if random.random() < 0.5 else column.values)

    return {
        table: [[str(id), *map(value, columns[1:])] for id in random.sample(range(1, count + 1), count)]
        for table, count in ROW_COUNTS.items()
    }


def bound_value(column, text):
    if text is not None and column.kind == "bytea":
        return bytes.fromhex(text[2:])
    if text is not None and column.declared.startswith(("BIT", "REAL")):
        return float(text) if column.declared == "REAL" else int(text)
    return text


def fill_source(database, columns, tables, marker, setup):
    definitions = ", ".join(
        f"{column.name} {column.declared}{'' if column.is_nullable else ' NOT NULL'}" for column in columns
    )
    with closing(database.connect()) as connection:
        cursor = connection.cursor()
        cursor.execute(setup)
        cursor.execute("BEGIN")
        for table, rows in tables.items():
            cursor.execute(f"CREATE TABLE {table} ({definitions})")
            cursor.executemany(
                f"INSERT INTO {table} VALUES ({', '.join([marker] * len(columns))})",
                [list(map(bound_value, columns, row)) for row in rows],
            )
            for column in columns:
                if table in INDEXED_TABLES and column.name in INDEXED_COLUMNS:
                    cursor.execute(f"CREATE INDEX {table}_{column.name} ON {table} ({column.name})")
        cursor.execute("COMMIT")


def as_table(name, columns, rows):
    definitions = ", ".join(f"{column.name} {column.type}" for column in columns)
    table = Table(SimpleNamespace(header=f"table {name} ({definitions})", body=[]))
    table.rows = [[None if text in NON_DATES else text for text in row] for row in rows]
    return table


def over_odbc(column, is_postgres):
    """The column as an ODBC driver describes it."""
    if column.type.startswith("varchar"):
        return replace(column, type="text")
    if column.declared == "YEAR":
        return replace(column, type="integer")
    return replace(column, type="numeric") if is_postgres and column.kind == "numeric" else column


def copy_to_oracle(oracle, catalog, stored, tables):
    places = [[column.name for column in stored].index(column.name) for column in catalog.columns]
    for name, rows in tables.items():
        kept = [[row[at] for at in places] for row in rows]
        as_table(f"{catalog.name}_{name}", catalog.columns, kept).create_on_postgresql(oracle)


def create_catalogs(random, headgate, oracle, postgres, mariadb, directory):
    """`oracle` is a connection, and the others are empty. Table `c.s.t` is `c_t` in the oracle."""
    sqlite = SqliteDatabase(directory / "source.db")
    pg = Catalog("pg", "public", with_id(values.POSTGRES, "integer"))
    is_mariadb = "MariaDB" in mariadb.query("SELECT version()")[0][0]
    declarable = [column for column in values.MARIADB if is_mariadb or column.declared != "UUID"]
    my = Catalog("my", mariadb.dbname, with_id(declarable, "integer"))
    lite = Catalog("lite", "main", with_id(values.SQLITE, "bigint"))
    lake = Catalog("main", "public", with_id(values.PARQUET, "integer"))
    known = [column for column in pg.columns if column.kind != "jsonb"]  # which is text to ODBC
    pg_odbc = Catalog("pg_odbc", pg.schema, [over_odbc(column, True) for column in known])
    # MariaDB's driver describes these as other types than its server does.
    alike = [column for column in my.columns if column.name not in ("mask", "label", "labels", "guid")]
    my_odbc = Catalog("my_odbc", my.schema, [over_odbc(column, False) for column in alike])
    rows = {catalog.name: random_rows(random, catalog.columns) for catalog in (pg, my, lite, lake)}

    fill_source(postgres, pg.columns, rows["pg"], "%s", POSTGRES_TYPES)
    fill_source(
        mariadb, my.columns, rows["my"], "%s", "SET sql_mode = 'STRICT_ALL_TABLES,ALLOW_INVALID_DATES'"
    )
    fill_source(sqlite, lite.columns, rows["lite"], "?", "PRAGMA synchronous = off")
    postgres.execute("ANALYZE few, several, large")
    mariadb.execute("ANALYZE TABLE few, several, large")
    with headgate.connect() as connection:
        for name, table_rows in rows["main"].items():
            as_table(name, lake.columns, table_rows).create_on_headgate(
                connection, directory / f"{name}.parquet"
            )

    sources = {"pg": postgres, "my": mariadb, "lite": sqlite}
    for name, source in (sources | {"pg_odbc": OverOdbc(postgres), "my_odbc": OverOdbc(mariadb)}).items():
        headgate.attach(name, source, max_connections=random.choice([1, 4]))
    for catalog, stored in [(pg, pg), (my, my), (lite, lite), (lake, lake), (pg_odbc, pg), (my_odbc, my)]:
        copy_to_oracle(oracle, catalog, stored.columns, rows[stored.name])
    oracle.execute("ANALYZE " + ", ".join(f"{name}_{table}" for name in rows for table in ROW_COUNTS))
    return [pg, my, lite, lake, pg_odbc, my_odbc]
