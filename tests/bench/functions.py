"""Times every function over ten million rows, on Headgate and on PostgreSQL, with two threads each.

Each call is counted, as in SELECT count(f(x)) FROM t. Arguments of types that Parquet lacks are computed
from the stored columns, in the same way on both. PostgreSQL is stopped once it has taken longer than
Headgate by a margin, unless --finish is given.
"""

import argparse
import contextlib
import math
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import psycopg

from bench.function_calls import COLUMNS, UNTIMED, calls
from differential.typed.signatures import read_signatures
from harness.headgate import HeadgateServer, quote
from harness.postgres import PostgresServer

MARGIN = 1.2
SHORTEST_LIMIT = 0.05  # seconds; a shorter one might stop the statement that sets the next
TRIES = 3  # each side's best counts
POSTGRES_SETTINGS = {"shared_buffers": "4GB", "work_mem": "1GB", "max_parallel_workers_per_gather": "1"}


def load(rows, directory, postgres):
    columns = ", ".join(f"({expression})::{type} AS {name}" for name, (type, expression) in COLUMNS.items())
    parquet, text = directory / "t.parquet", directory / "t.csv"
    with duckdb.connect() as maker:
        maker.execute(f"COPY (SELECT {columns} FROM range({rows}) numbers (g)) TO {quote(parquet)}")
        maker.execute(f"COPY (FROM {quote(parquet)}) TO {quote(text)} (HEADER false)")
    definition = ", ".join(f"{name} {type}" for name, (type, _) in COLUMNS.items())
    with postgres.transaction():
        postgres.execute(f"CREATE UNLOGGED TABLE t ({definition})")
        with (
            postgres.cursor().copy("COPY t FROM STDIN (FORMAT csv, FREEZE)") as copy,
            text.open("rb") as file,
        ):
            while block := file.read(1 << 20):
                copy.write(block)
    postgres.execute("ANALYZE t")
    text.unlink()
    return parquet


def seconds(connection, sql):
    start = time.perf_counter()
    connection.execute(sql).fetchall()
    return time.perf_counter() - start


def postgres_seconds(connection, sql, limit):
    """Infinite if it was stopped at the limit."""
    milliseconds = 0 if limit is None else int(max(limit, SHORTEST_LIMIT) * 1000) + 1
    # A timeout that strikes just after its query is delivered to the next statement.
    with contextlib.suppress(psycopg.errors.QueryCanceled):
        connection.execute("SELECT")
    connection.execute(f"SET statement_timeout = {milliseconds}")
    try:
        return seconds(connection, sql)
    except psycopg.errors.QueryCanceled:
        return math.inf


def race(call, ours, theirs, finishes):
    """Prints the times, and says whether Headgate was at least as fast. Close calls get more tries."""
    our_time = their_time = math.inf
    try:
        for _ in range(TRIES):
            our_time = min(our_time, seconds(ours, call.sql))
            limit = None if finishes else our_time * MARGIN
            their_time = min(their_time, postgres_seconds(theirs, call.postgres_sql, limit))
            if our_time * MARGIN <= their_time:
                break
    except psycopg.DatabaseError as error:
        print(f"{call.label:<72}failed: {error.diag.message_primary}", flush=True)
        return False
    their_text = f">{our_time * MARGIN * 1000:.0f}" if math.isinf(their_time) else f"{their_time * 1000:.0f}"
    verdict = "" if our_time <= their_time else "  SLOWER"
    print(f"{call.label:<72}{our_time * 1000:>12.0f}{their_text:>15}{verdict}", flush=True)
    return our_time <= their_time


def parse_arguments():
    parser = argparse.ArgumentParser(prog="tests/bench/run-functions", description=__doc__)
    parser.add_argument("names", nargs="*", help="of functions or operators (default: all)")
    parser.add_argument("--rows", type=int, default=10_000_000, help="default: ten million")
    parser.add_argument("--finish", action="store_true", help="let PostgreSQL finish every query")
    return parser.parse_args()


def main():
    options = parse_arguments()
    with (
        tempfile.TemporaryDirectory(prefix="headgate-bench-") as directory,
        PostgresServer(**POSTGRES_SETTINGS) as postgres,
        HeadgateServer(Path(directory), "--threads=2") as headgate,
        postgres.create_database().connect() as theirs,
        headgate.connect() as ours,
    ):
        headgate.add_parquet_table("t", load(options.rows, Path(directory), theirs))
        all_calls = calls(read_signatures(theirs))
        registered = {name for (name,) in ours.execute("SHOW SYSTEM FUNCTIONS")}
        untimed = sorted(registered - UNTIMED - {call.name for call in all_calls})
        chosen = [call for call in all_calls if not options.names or call.name in options.names]
        print(f"{f'{options.rows} rows':<72}{'Headgate ms':>12}{'PostgreSQL ms':>15}")
        losses = [call.label for call in chosen if not race(call, ours, theirs, options.finish)]
    names = {call.name for call in chosen}
    print(f"{len(chosen)} calls of {len(names)} functions: {len(losses)} slower or failed")
    if untimed:
        print(f"Not in the table of calls: {' '.join(untimed)}")
    sys.exit(bool(losses or untimed))


if __name__ == "__main__":
    main()
