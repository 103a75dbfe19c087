"""Checks Headgate's answers to a suite of queries, and times it against other engines on the same files."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from bench import answers, concurrency, engines, layouts, race, report, sources, tpcds, tpch, weblog
from harness.headgate import HeadgateServer
from harness.mariadb import MariadbServer
from harness.postgres import PostgresServer

SUITES = {"tpch": tpch, "tpcds": tpcds, "weblog": weblog}
ENGINES_HELP = """Headgate is warm, first (a new server for each run), off (no column cache), avx2 or single
(one thread). DuckDB is duckdb on the files, or tables in its memory. The others are clickhouse, datafusion
and polars (default: %(default)s)"""


def parse_arguments():
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("--suite", choices=SUITES, default="tpch", help="(default: tpch)")
    parser.add_argument("--scale", type=float, default=1, help="the scale factor (default: 1)")
    parser.add_argument("--queries", default="", help="such as 1,6,f3 (default: all)")
    parser.add_argument("--engines", default="warm,first,off,duckdb,tables", help=ENGINES_HELP)
    parser.add_argument("--repeats", type=int, default=3, help="the most runs of each query (default: 3)")
    parser.add_argument("--threads", type=int, default=2, help="for each engine (default: 2)")
    parser.add_argument("--memory", type=int, metavar="MB", help="a limit for Headgate and DuckDB")
    parser.add_argument(
        "--seed", type=int, default=0, help="any but 0 draws other parameters for the queries"
    )
    parser.add_argument("--cpu", action="store_true", help="give processor time, for a machine that is busy")
    parser.add_argument(
        "--limit", type=float, default=60, metavar="SECONDS", help="for a rival's query (default: 60)"
    )
    parser.add_argument(
        "--layout",
        choices=["generated", *layouts.LAYOUTS],
        default="generated",
        help="the files as generated, or rewritten by pyarrow with zstd or in random order",
    )
    parser.add_argument(
        "--concurrency",
        action="store_true",
        help="instead, time Headgate with many clients, and a short query beside long ones",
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
    if options.suite != "tpch" and options.federated:
        parser.error("--federated is for TPC-H")
    if options.suite == "weblog" and options.postgres:
        parser.error("--postgres is for TPC-H and TPC-DS")
    if unknown := set(options.engines.split(",")) - set(engines.NAMES):
        parser.error(f"no such engine: {', '.join(sorted(unknown))}")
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


def prepare_race(options, files, directory):
    suite = SUITES[options.suite]
    texts = chosen(suite.queries(options.seed), options.queries)
    queries = race.with_answers(texts, suite.parquet_files(options.scale), options.threads)
    print(
        f"{options.suite} at scale {options.scale:g}, {options.layout} files, seed {options.seed}, ", end=""
    )
    print(f"{options.threads} threads" + (f", {options.memory} MB" if options.memory else ""), flush=True)
    return engines.Setting(files, directory, options.threads, options.memory, options.limit), queries


def run_race(options, files, directory):
    """Names each query that Headgate got wrong or failed at."""
    setting, queries = prepare_race(options, files, directory)
    results = {name: race.time_engine(name, setting, queries, options) for name in options.engines.split(",")}
    report.print_times([query.name for query in queries], results)
    report.print_complaints(results)
    report.print_targets(options, results)
    ours = [name for name in results if name in engines.HEADGATES]
    return [f"{query} ({name})" for name in ours for query in results[name].complaints]


def run_concurrently(options, files, directory):
    return concurrency.measure(*prepare_race(options, files, directory), options.suite)


def check_against_postgres(options, files, directory):
    """Yields a description of each wrong answer."""
    queries = chosen(SUITES[options.suite].queries(options.seed), options.queries)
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


def choose_mode(options):
    if options.federated:
        return check_federation
    if options.postgres:
        return check_against_postgres
    return run_concurrently if options.concurrency else run_race


def main():
    options = parse_arguments()
    files = layouts.rewritten(SUITES[options.suite].parquet_files(options.scale), options.layout)
    with tempfile.TemporaryDirectory(prefix="headgate-bench-") as directory:
        wrong_answers = list(choose_mode(options)(options, files, Path(directory)))
    if wrong_answers:
        sys.exit("\n".join(["Wrong answers:", *wrong_answers]))
    print("Every answer that was checked is right.")


main()
