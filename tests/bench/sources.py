"""Puts the benchmarks' tables into each system."""

import io
import tempfile

import duckdb
import pyarrow as pa
import pyarrow.csv

from bench.tpch import PRIMARY_KEYS, read_table
from harness.headgate import quote

MARIADB_TABLES = ["customer", "supplier", "nation", "region"]
# Where the views of the catalog `spread` find each table.
SPREAD = (
    dict.fromkeys(["lineitem", "part"], "lake.tpch")
    | dict.fromkeys(["orders", "partsupp"], "pg.public")
    | dict.fromkeys(MARIADB_TABLES, "my.tpch")
)
SQL_TYPES = {
    pa.int32(): "integer",
    pa.int64(): "bigint",
    pa.date32(): "date",
    pa.string(): "varchar(200)",
}


def column_definition(field, values):
    kind = field.type
    sql_type = f"decimal({kind.precision}, {kind.scale})" if pa.types.is_decimal(kind) else SQL_TYPES[kind]
    return f"{field.name} {sql_type}{'' if values.null_count else ' NOT NULL'}"


def create_table_statement(name, table):
    columns = ", ".join(map(column_definition, table.schema, table.columns))
    return f"CREATE TABLE {name} ({columns})"


def primary_key_statement(name):
    return f"ALTER TABLE {name} ADD PRIMARY KEY ({PRIMARY_KEYS[name]})"


TPCH_INDEXES = [
    *map(primary_key_statement, PRIMARY_KEYS),
    "CREATE INDEX ON orders (o_custkey)",
    "CREATE INDEX ON lineitem (l_partkey, l_suppkey)",
]


def load_postgres(server, files, index_statements=TPCH_INDEXES):
    database = server.create_database("bench")
    with database.connect() as connection:
        for name, path in files.items():
            table = read_table(path)
            connection.execute(create_table_statement(name, table))
            with connection.cursor().copy(f"COPY {name} FROM STDIN (FORMAT csv)") as copy:
                for batch in table.to_batches(max_chunksize=50_000):
                    text = io.BytesIO()
                    pyarrow.csv.write_csv(batch, text, pyarrow.csv.WriteOptions(include_header=False))
                    copy.write(text.getvalue())
        for statement in [*index_statements, "VACUUM ANALYZE"]:
            connection.execute(statement)
    return database


def load_mariadb(server, files, names=MARIADB_TABLES):
    database = server.create_database("tpch")
    with database.connect(local_infile=True) as connection, connection.cursor() as cursor:
        for name in names:
            table = read_table(files[name])
            cursor.execute(create_table_statement(name, table))
            cursor.execute(primary_key_statement(name))
            with tempfile.NamedTemporaryFile() as text:
                pyarrow.csv.write_csv(table, text.name, pyarrow.csv.WriteOptions(include_header=False))
                load = f"LOAD DATA LOCAL INFILE %s INTO TABLE {name} FIELDS TERMINATED BY ',' ENCLOSED BY %s"
                cursor.execute(load, [text.name, '"'])
            cursor.execute(f"ANALYZE TABLE {name}")
    return database


def open_duckdb(files, threads, kind="VIEW"):
    """With a view of each file, or with the kind "TABLE" a copy in memory."""
    connection = duckdb.connect(config={"threads": threads})
    connection.execute("SET enable_progress_bar = false")
    # These two make it read a query as PostgreSQL does.
    connection.execute("SET default_null_order = 'nulls_last_on_asc_first_on_desc'")
    connection.execute("SET integer_division = true")
    for name, path in files.items():
        connection.execute(f"CREATE {kind} {name} AS SELECT * FROM read_parquet({quote(path)})")
    return connection


def add_parquet_tables(headgate, files, schema="main.public"):
    for name, path in files.items():
        headgate.add_parquet_table(f"{schema}.{name}", path)


def add_federation(headgate, files, postgres_database, mariadb_database, **connection_options):
    """Makes the catalogs that federated.sql names, and `spread`, in which the 22 queries reach all three."""
    headgate.execute("CREATE CATALOG lake", "CREATE SCHEMA lake.tpch", "CREATE CATALOG spread")
    add_parquet_tables(headgate, files, "lake.tpch")
    headgate.attach("pg", postgres_database, **connection_options)
    headgate.attach("my", mariadb_database, **connection_options)
    for name, schema in SPREAD.items():
        headgate.execute(f"CREATE VIEW spread.public.{name} AS SELECT * FROM {schema}.{name}")
