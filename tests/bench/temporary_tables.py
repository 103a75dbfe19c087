"""Times the ways in which clients fill and change temporary tables, on Headgate and on PostgreSQL."""

import argparse
import tempfile
import time
from pathlib import Path

import psycopg

from harness.headgate import HeadgateServer
from harness.postgres import PostgresServer
from harness.usage import cpu_seconds, resident_bytes

ROWS = 100_000
CHANGES = 20_000


def run_each(connection, sql, parameters):
    with connection.transaction(), connection.cursor() as cursor:
        cursor.executemany(sql, parameters)


def small_writes(connection):
    """Yields the name of each step once it is done."""
    connection.execute("CREATE TEMP TABLE items (id integer PRIMARY KEY, name text, price numeric(8,2))")
    rows = [(number, f"the item numbered {number}", number % 997) for number in range(ROWS)]
    keys = [(number * 7919 % ROWS,) for number in range(CHANGES)]
    yield None
    for name, half in (("first", rows[: ROWS // 2]), ("second", rows[ROWS // 2 :])):
        run_each(connection, "INSERT INTO items VALUES (%s, %s, %s)", half)
        yield f"{name} {len(half):,} single-row INSERTs"
    run_each(connection, "UPDATE items SET price = price + 1 WHERE id = %s", keys)
    yield f"{CHANGES:,} UPDATEs by key"
    run_each(connection, "INSERT INTO items VALUES (%s) ON CONFLICT (id) DO UPDATE SET price = 1", keys)
    yield f"{CHANGES:,} upserts"
    run_each(connection, "DELETE FROM items WHERE id = %s", keys)
    yield f"{CHANGES:,} DELETEs by key"


def large_writes(connection):
    yield None
    for name, sql in {
        "CREATE TEMP TABLE AS lineitem": "CREATE TEMP TABLE copy AS SELECT * FROM lineitem",
        "an aggregate over it": "SELECT l_returnflag, sum(l_quantity) FROM copy GROUP BY 1",
        "UPDATE of a tenth of it": "UPDATE copy SET l_tax = 0 WHERE l_orderkey % 10 = 1",
        "a primary key on it": "CREATE UNIQUE INDEX ON copy (l_orderkey, l_linenumber)",
    }.items():
        connection.execute(sql)
        yield name


def measure(endpoint, steps, pid=None):
    """Each step's seconds, the CPU seconds of the server's process, and its size afterwards."""
    figures = {}
    with endpoint.connect() as connection:
        pid = pid or connection.info.backend_pid
        start = cpu_start = 0
        for name in steps(connection):
            if name is not None:
                figures[name] = time.monotonic() - start, cpu_seconds(pid) - cpu_start, resident_bytes(pid)
            start, cpu_start = time.monotonic(), cpu_seconds(pid)
    return figures


def copy_lineitem(headgate, database):
    with headgate.connect() as source, database.connect() as target:
        columns = source.execute("DESCRIBE lineitem").fetchall()
        definitions = ", ".join(f"{column[0]} {column[1]}" for column in columns)
        target.execute(f"CREATE UNLOGGED TABLE lineitem ({definitions})")
        with (
            psycopg.Cursor(source).copy("COPY lineitem TO STDOUT") as reading,
            psycopg.Cursor(target).copy("COPY lineitem FROM STDIN") as writing,
        ):
            for data in reading:
                writing.write(data)
        target.execute("VACUUM lineitem")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lineitem", type=Path, help="a Parquet file of TPC-H's, to time large writes too")
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as directory,
        HeadgateServer(Path(directory)) as headgate,
        PostgresServer() as postgres,
    ):
        database = postgres.create_database()
        if arguments.lineitem:
            headgate.add_parquet_table("lineitem", arguments.lineitem.resolve())
        print(f"{'':36}{'Headgate s':>12}{'CPU s':>8}{'MB':>7}{'PostgreSQL s':>14}{'CPU s':>8}")
        for steps in [small_writes, large_writes] if arguments.lineitem else [small_writes]:
            ours = measure(headgate, steps, headgate.pid)
            if steps is large_writes:
                copy_lineitem(headgate, database)
            for name, (their_seconds, their_cpu, _) in measure(database, steps).items():
                seconds, cpu, size = ours[name]
                print(
                    f"{name:36}{seconds:12.2f}{cpu:8.2f}{size >> 20:7}{their_seconds:14.2f}{their_cpu:8.2f}"
                )


if __name__ == "__main__":
    main()
