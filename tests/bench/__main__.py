"""Checks Headgate's answers to TPC-H, and times it against DuckDB on the same Parquet files."""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import duckdb

from bench import answers, sources, tpch
from harness.headgate import HeadgateServer
from harness.mariadb import MariadbServer
from harness.postgres import PostgresServer


def parse_arguments():
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="TPC-H's scale factor (default: 1)")
    parser.add_argument("--queries", default="", help="such as 1,6,f3 (default: all)")
    parser.add_argument("--repeats", type=int, default=5, help="timed runs of each query (default: 5)")
    parser.add_argument("--threads", type=int, default=2, help="for each engine (default: 2)")
    parser.add_argument(
        "--layout",
        choices=["generated", "zstd", "shuffled"],
        default="generated",
        help="the files as tpchgen-cli writes them, or rewritten by pyarrow with zstd or in random order",
    )
    parser.add_argument(
        "--federated",
        action="store_true",
        help="instead, spread the tables over Parquet, PostgreSQL and MariaDB, and check against PostgreSQL",
    )
    return parser.parse_args()


def chosen(queries, names):
    wanted = [f"{'f' if 'f' in name else 'q'}{name.lstrip('qf'):0>2}" for name in names.split(",") if name]
    if unknown := set(wanted) - set(queries):
        sys.exit(f"no such query: {', '.join(sorted(unknown))}")
    return {name: queries[name] for name in wanted or queries}


def timed(function, *arguments, **options):
    """Returns the milliseconds that the call took, and its result."""
    start = time.perf_counter()
    result = function(*arguments, **options)
    return (time.perf_counter() - start) * 1000, result


def median_times(connections, sql, repeats):
    """The engines take turns, so that a busy moment on the machine slows them all."""

    def run(connection):
        connection.execute(sql).fetchall()

    rounds = [[timed(run, connection)[0] for connection in connections] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def print_times(label, ours, theirs):
    print(f"{label:<15}{ours:>12.1f}{theirs:>12.1f}{ours / theirs:>8.2f}", flush=True)


def race_duckdb(options, files, directory):
    """Yields a description of each wrong answer. Checking a query also warms both engines up."""
    queries = chosen(tpch.queries(), options.queries)
    rival = sources.open_duckdb(files, options.threads)
    print(f"Scale {options.scale:g}, {options.layout} files, {options.threads} threads, ", end="")
    print(f"median of {options.repeats}, DuckDB {duckdb.__version__}")
    print(f"{'query':<15}{'Headgate ms':>12}{'DuckDB ms':>12}{'ratio':>8}")
    times = []
    with HeadgateServer(directory, f"--threads={options.threads}") as server, server.connect() as session:
        sources.add_parquet_tables(server, files)
        session.prepare_threshold = None
        session.execute("SET use_cached_result = false; SET use_column_cache = false")
        for name, sql in queries.items():
            _, *rows = answers.ask_psql(server, sql)
            if difference := answers.difference(name, rows, answers.ask_duckdb(rival, sql)):
                yield difference
            times.append(median_times([session, rival], sql, options.repeats))
            print_times(name, *times[-1])
    print_times("total", *map(sum, zip(*times, strict=True)))
    print_times("geometric mean", *map(statistics.geometric_mean, zip(*times, strict=True)))


def check_federation(options, files, directory):
    """Yields a description of each wrong answer. The times are of one run of psql, its start included."""
    queries = chosen(tpch.queries() | tpch.federated_queries(), options.queries)
    threads = f"--threads={options.threads}"
    with (
        PostgresServer(shared_buffers="1GB", max_wal_size="4GB") as postgres,
        MariadbServer() as mariadb,
        HeadgateServer(directory / "pooled", threads) as pooled,
        HeadgateServer(directory / "single", threads) as single,
    ):
        print("Loading PostgreSQL and MariaDB", flush=True)
        oracle = sources.load_postgres(postgres, files)
        mysql = sources.load_mariadb(mariadb, files)
        sources.add_federation(pooled, files, oracle, mysql)
        sources.add_federation(single, files, oracle, mysql, max_connections=1)
        print(f"{'query':<8}{'PostgreSQL alone ms':>22}{'Headgate ms':>22}{'one connection ms':>22}")
        for name, sql in queries.items():
            milliseconds, expected = timed(answers.ask_psql, oracle, tpch.without_catalogs(sql))
            line = f"{name:<8}{milliseconds:>22.0f}"
            for server in (pooled, single):
                milliseconds, actual = timed(answers.ask_psql, server, sql, dbname="spread")
                line += f"{milliseconds:>22.0f}"
                if difference := answers.difference(name, actual, expected):
                    yield difference
            print(line, flush=True)


def main():
    options = parse_arguments()
    files = tpch.parquet_files(options.scale, options.layout)
    with tempfile.TemporaryDirectory(prefix="headgate-bench-") as directory:
        mode = check_federation if options.federated else race_duckdb
        wrong_answers = list(mode(options, files, Path(directory)))
    if wrong_answers:
        sys.exit("\n".join(["Wrong answers:", *wrong_answers]))
    print("Every answer is right.")


main()
