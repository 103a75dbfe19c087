"""Checks Headgate's answers to TPC-H or TPC-DS, and times it against DuckDB on the same Parquet files."""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import duckdb

from bench import answers, sources, tpcds, tpch
from harness.headgate import HeadgateServer
from harness.mariadb import MariadbServer
from harness.postgres import PostgresServer

SUITES = {"tpch": tpch, "tpcds": tpcds}
FLAGGED_RATIO = 3


def parse_arguments():
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("--suite", choices=SUITES, default="tpch", help="(default: tpch)")
    parser.add_argument("--scale", type=float, default=1, help="the scale factor (default: 1)")
    parser.add_argument("--queries", default="", help="such as 1,6,f3 (default: all)")
    parser.add_argument("--repeats", type=int, default=5, help="timed runs of each query (default: 5)")
    parser.add_argument("--threads", type=int, default=2, help="for each engine (default: 2)")
    parser.add_argument(
        "--no-cache",
        action="store_true",
        help="turn the column cache off, so that each run decodes the files",
    )
    parser.add_argument(
        "--layout",
        choices=["generated", "zstd", "shuffled"],
        default="generated",
        help="TPC-H's files as tpchgen-cli writes them, or rewritten by pyarrow with zstd or in random order",
    )
    parser.add_argument(
        "--federated",
        action="store_true",
        help="instead, spread TPC-H over Parquet, PostgreSQL and MariaDB, and check against PostgreSQL",
    )
    parser.add_argument(
        "--postgres",
        type=int,
        metavar="SECONDS",
        help="instead, check every digit against PostgreSQL, for the queries that it finishes in this time",
    )
    options = parser.parse_args()
    if options.suite != "tpch" and (options.federated or options.layout != "generated"):
        parser.error("--federated and --layout are for TPC-H")
    return options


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
    flag = f"  over {FLAGGED_RATIO} times" if ours > theirs * FLAGGED_RATIO else ""
    print(f"{label:<15}{ours:>12.1f}{theirs:>12.1f}{ours / theirs:>8.2f}{flag}", flush=True)


def race_duckdb(options, files, directory):
    """Yields a description of each wrong answer. Checking a query also warms both engines up."""
    queries = chosen(SUITES[options.suite].queries(), options.queries)
    rival = sources.open_duckdb(files, options.threads)
    print(f"Scale {options.scale:g}, {options.layout} files, {options.threads} threads, ", end="")
    print(f"median of {options.repeats}, DuckDB {duckdb.__version__}")
    print(f"{'query':<15}{'Headgate ms':>12}{'DuckDB ms':>12}{'ratio':>8}")
    times = []
    with HeadgateServer(directory, f"--threads={options.threads}") as server, server.connect() as session:
        sources.add_parquet_tables(server, files)
        session.prepare_threshold = None
        session.execute(f"SET use_cached_result = false; SET use_column_cache = {not options.no_cache}")
        for name, sql in queries.items():
            if difference := answers.difference_from_duckdb(name, sql, server, rival):
                yield difference
            times.append(median_times([session, rival], sql, options.repeats))
            print_times(name, *times[-1])
    print_times("total", *map(sum, zip(*times, strict=True)))
    print_times("geometric mean", *map(statistics.geometric_mean, zip(*times, strict=True)))


def check_against_postgres(options, files, directory):
    """Yields a description of each wrong answer."""
    queries = chosen(SUITES[options.suite].queries(), options.queries)
    with (
        PostgresServer(shared_buffers="1GB", max_wal_size="4GB", work_mem="256MB") as postgres,
        HeadgateServer(directory, f"--threads={options.threads}") as server,
    ):
        print("Loading PostgreSQL", flush=True)
        oracle = sources.load_postgres(
            postgres, files, sources.TPCH_INDEXES if options.suite == "tpch" else []
        )
        oracle.execute(f"ALTER DATABASE {oracle.dbname} SET statement_timeout = '{options.postgres}s'")
        sources.add_parquet_tables(server, files)
        for name, text in queries.items():
            sql = answers.totally_ordered(text, answers.count_columns(oracle, text))
            try:
                expected = answers.ask_psql(oracle, sql)
            except RuntimeError as failure:
                if "statement timeout" not in str(failure):
                    raise
                print(f"{name:<8}not checked: PostgreSQL did not finish", flush=True)
                continue
            print(f"{name:<8}{len(expected) - 1} rows", flush=True)
            if difference := answers.difference(name, answers.ask_psql(server, sql), expected):
                yield difference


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
        for name, text in queries.items():
            sql = answers.totally_ordered(text, answers.count_columns(oracle, tpch.without_catalogs(text)))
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
    is_tpch = options.suite == "tpch"
    files = (
        tpch.parquet_files(options.scale, options.layout) if is_tpch else tpcds.parquet_files(options.scale)
    )
    with tempfile.TemporaryDirectory(prefix="headgate-bench-") as directory:
        mode = (
            check_federation
            if options.federated
            else check_against_postgres
            if options.postgres
            else race_duckdb
        )
        wrong_answers = list(mode(options, files, Path(directory)))
    if wrong_answers:
        sys.exit("\n".join(["Wrong answers:", *wrong_answers]))
    print("Every answer that was checked is right.")


main()
