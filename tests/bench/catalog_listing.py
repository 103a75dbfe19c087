"""Times listing the columns of one table among many, as four clients do it.

    .venv/bin/python tests/bench/catalog_listing.py [--tables 10000] [--grants 3000] [--kinds parquet ...]

The tables are Parquet tables, views, or the tables of a PostgreSQL source. Each try asks about another table,
and the median counts. PostgreSQL's own times, for that same source, are given for comparison. With --grants,
the clients log in as a user who was granted that many of the tables, one by one. It exits with 1 if one of
Headgate's times is over the limit.
"""

import argparse
import contextlib
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pyodbc

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.endpoint import Endpoint
from harness.headgate import HeadgateServer, quote
from harness.postgres import PostgresServer

LIMIT_SECONDS = 0.05
TRIES = 15
COLUMNS = [f"column_{number}" for number in range(12)]
STATEMENTS_PER_TRANSACTION = 500  # PostgreSQL holds a lock for each new table
KINDS = ["parquet", "views", "source"]


def create_all(server, statements):
    with server.connect() as connection:
        for start in range(0, len(statements), STATEMENTS_PER_TRANSACTION):
            connection.execute("; ".join(statements[start : start + STATEMENTS_PER_TRANSACTION]))


def create_local(headgate, kind, names, path):
    pq.write_table(pa.table({column: [1] for column in COLUMNS}), path)
    if kind == "parquet":
        create_all(headgate, [f"CREATE TABLE {name} USING parquet LOCATION {quote(path)}" for name in names])
    else:
        headgate.add_parquet_table("base", path)
        create_all(headgate, [f"CREATE VIEW {name} AS SELECT * FROM base" for name in names])


def create_source(postgres, names):
    database = postgres.create_database()
    columns = ", ".join(f"{column} integer" for column in COLUMNS)
    create_all(database, [f"CREATE TABLE {name} ({columns}, PRIMARY KEY ({COLUMNS[0]}))" for name in names])
    database.execute("ANALYZE pg_class, pg_attribute, pg_namespace, pg_type")
    return database


def timed(list_columns, name):
    start = time.perf_counter()
    count = len(list_columns(name))
    return time.perf_counter() - start, count


def through_information_schema(server, dbname, names):
    sql = (
        "SELECT column_name, data_type, is_nullable, column_default FROM information_schema.columns "
        "WHERE table_schema = 'public' AND table_name = %s ORDER BY ordinal_position"
    )
    with server.connect(dbname=dbname) as connection:
        return [timed(lambda name: connection.execute(sql, [name]).fetchall(), name) for name in names]


def through_jdbc(server, dbname, names):
    url = f"jdbc:postgresql://{server.host}:{server.port}/{dbname}"
    url += f"?user={server.user}&password={server.password}"
    program = Path(__file__).with_name("ColumnListing.java")
    command = ["java", "-cp", "/usr/share/java/postgresql.jar", program, url, *names]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return [(float(seconds), int(count)) for seconds, count in map(str.split, lines)]


def through_odbc(server, dbname, names):
    string = f"Driver={{PostgreSQL Unicode}};Server={server.host};Port={server.port};Database={dbname}"
    string += f";Uid={server.user};Pwd={server.password}"
    with contextlib.closing(pyodbc.connect(string, autocommit=True)) as connection:
        cursor = connection.cursor()
        return [timed(lambda name: cursor.columns(name, schema="public").fetchall(), name) for name in names]


def through_psql(server, dbname, names):
    """psql does not time its own commands, so the shell tells the time between them."""
    script = "".join(f"\\! date +%s.%N\n\\d {name}\n" for name in names) + "\\! date +%s.%N\n"
    result = server.psql("--no-align", input=script, dbname=dbname)
    assert result.returncode == 0, result.stderr
    _, *parts = re.split(r"^(\d+\.\d+)$", result.stdout, flags=re.MULTILINE)
    clocks, outputs = [float(clock) for clock in parts[::2]], parts[1::2]
    return [(clocks[at + 1] - clocks[at], outputs[at].count("\ncolumn_")) for at in range(len(names))]


CLIENTS = {
    "information_schema": through_information_schema,
    "JDBC getColumns": through_jdbc,
    "ODBC SQLColumns": through_odbc,
    "psql \\d": through_psql,
}


def report(label, server, dbname, names):
    """Gives the slowest client's median."""
    asked = names[:: max(len(names) // TRIES, 1)][:TRIES]
    medians = []
    for client, measure in CLIENTS.items():
        seconds, counts = zip(*measure(server, dbname, asked), strict=True)
        assert set(counts) == {len(COLUMNS)}, f"{label}, {client}: {counts} columns"
        medians.append(statistics.median(seconds))
        times = f"{1000 * medians[-1]:6.1f} ms, the first {1000 * seconds[0]:6.1f} ms"
        print(f"{label:11} {client:19} {times}", flush=True)
    return max(medians)


def report_for_user(label, headgate, dbname, names, grant_count):
    if grant_count == 0:
        return report(label, headgate, dbname, names)
    granted = names[:: len(names) // grant_count][:grant_count]
    tables = ", ".join(f"{dbname}.public.{name}" for name in granted)
    headgate.execute(
        "CREATE USER reader PASSWORD 'reader'",
        f"GRANT USE CATALOG, USE SCHEMA ON CATALOG {dbname} TO reader",
        f"GRANT SELECT ON {tables} TO reader",
    )
    return report(label, Endpoint(headgate.port, "reader", "reader", dbname), dbname, granted)


def measure_kind(kind, names, grant_count, directory):
    with HeadgateServer(directory / kind) as headgate:
        if kind != "source":
            create_local(headgate, kind, names, directory / "table.parquet")
            return report_for_user(kind, headgate, "main", names, grant_count)
        with PostgresServer() as postgres:
            source = create_source(postgres, names)
            headgate.attach("pg", source)
            slowest = report_for_user(kind, headgate, "pg", names, grant_count)
            report("PostgreSQL", source, source.dbname, names)
            return slowest


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tables", type=int, default=10_000)
    parser.add_argument("--grants", type=int, default=0)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    arguments = parser.parse_args()
    names = [f"table{number:05}" for number in range(arguments.tables)]
    with tempfile.TemporaryDirectory() as directory:
        slowest = max(
            measure_kind(kind, names, arguments.grants, Path(directory)) for kind in arguments.kinds
        )
    return int(slowest > LIMIT_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
