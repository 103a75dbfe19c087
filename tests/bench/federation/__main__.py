"""Times queries across Parquet, PostgreSQL and MariaDB on Headgate and its rivals, and checks the answers."""

import argparse
import contextlib
import re
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from bench import sources, tpch
from bench.federation import race, report, servers
from bench.federation.by_hand import ByHand
from bench.federation.duck import Duckdb
from bench.federation.engine import LAKE, MARIADB, POSTGRES, Setting
from bench.federation.product import Headgate
from bench.federation.trino import Trino
from bench.federation.wrappers import Wrappers

RIVALS = {"hand": ByHand, "duckdb": Duckdb, "fdw": Wrappers, "trino": Trino}
# Named for where the largest tables are.
LAYOUTS = {
    "lake": sources.SPREAD,
    "postgresql": (
        dict.fromkeys(["lineitem", "orders"], POSTGRES)
        | dict.fromkeys(["customer", "part", "partsupp"], LAKE)
        | dict.fromkeys(["supplier", "nation", "region"], MARIADB)
    ),
    "mariadb": (
        dict.fromkeys(["orders", "customer"], MARIADB)
        | dict.fromkeys(["part", "partsupp", "supplier"], POSTGRES)
        | dict.fromkeys(["lineitem", "nation", "region"], LAKE)
    ),
}


def parse_arguments():
    parser = argparse.ArgumentParser(prog="tests/bench/run-federated", description=__doc__)

    def add(name, default, meaning, **options):
        shown = " ".join(map(str, default)) if isinstance(default, list) else default
        parser.add_argument(name, default=default, help=f"{meaning} (default: {shown})", **options)

    add(
        "--suites", ["federated", "tpch"], "federated.sql, or TPC-H", nargs="+", choices=["federated", "tpch"]
    )
    add("--rivals", list(RIVALS), "with no value, Headgate runs alone", nargs="*", choices=RIVALS)
    add("--layouts", list(LAYOUTS), "the ways to spread TPC-H's tables", nargs="+", choices=LAYOUTS)
    add("--delays", [0, 5], "milliseconds added to each round trip, for TPC-H", nargs="+", type=int)
    add("--queries", ["all"], "such as f03 q17", nargs="+")
    add("--scale", 1, "the scale factor", type=float)
    add("--repeats", 3, "timed runs of a federated query, after one to warm up; the median counts", type=int)
    add("--runs", 2, "runs of a TPC-H query; the fastest counts", type=int)
    add("--limit", 20, "seconds after which any query is stopped", type=float)
    add("--patience", 1.5, "in TPC-H a rival is stopped after this many times Headgate's time", type=float)
    add("--threads", 2, "for each engine", type=int)
    add("--heap", 6, "gigabytes for Trino", type=int)
    parser.add_argument(
        "--explain", action="store_true", help="print Headgate's EXPLAIN ANALYZE of each query"
    )
    options = parser.parse_args()
    if unknown := set(options.queries) - {"all", *tpch.QUERY_NAMES, *tpch.federated_queries()}:
        parser.error(f"no such query: {', '.join(sorted(unknown))}")
    if min(options.repeats, options.runs) < 1:
        parser.error("--repeats and --runs must be at least 1")
    return options


def chosen_queries(options, texts, link):
    names = [name for name in texts if {name, "all"} & set(options.queries)]
    return [race.with_answer(name, texts[name], link.postgres, options.scale) for name in names]


def fill_table(options, table, engines, queries, race_at):
    for query in queries:
        outcomes = race_at(engines, query)
        table.add(query, outcomes)
        if options.explain and not all(run.was_stopped for run in outcomes[Headgate.name].runs):
            print(engines[0].explain(query))
    table.finish()


def run_federated(options, engines, links):
    """Returns the faults."""
    queries = chosen_queries(options, tpch.federated_queries(), links[0])
    if not queries:
        return []
    for engine in engines:
        engine.use(links[0], {})
    title = f"The federated suite, median of {options.repeats}"
    table = report.Table(title, engines, statistics.median_low)
    race_at = partial(race.race_in_full, repeats=options.repeats, limit=options.limit)
    fill_table(options, table, engines, queries, race_at)
    table.print_federated_targets()
    return table.faults()


def run_tpch(options, engines, links):
    """Returns the faults."""
    texts = tpch.queries()
    # Trino cannot group by an alias. The specification's text has the column here.
    texts["q15"] = re.sub(r"(GROUP BY\s+)supplier_no", r"\1l_suppkey", texts["q15"])
    queries = chosen_queries(options, texts, links[0])
    engines = [engine for engine in engines if not isinstance(engine, ByHand)]
    race_at = partial(
        race.race_to_a_verdict, runs=options.runs, limit=options.limit, patience=options.patience
    )
    faults = []
    for link in [link for link in links if link.delay in options.delays and queries]:
        for layout in options.layouts:
            for engine in engines:
                engine.use(link, LAYOUTS[layout])
            title = f"TPC-H, layout {layout}, {link.delay} ms of delay, fastest of {options.runs}"
            table = report.Table(title, engines, min)
            fill_table(options, table, engines, queries, race_at)
            table.print_tpch_targets()
            faults += table.faults()
    return faults


def start_engines(options, stack, links):
    directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="headgate-bench-")))
    setting = Setting(tpch.parquet_files(options.scale), links, options.threads, options.heap)
    for kind in [Headgate, *(kind for name, kind in RIVALS.items() if name in options.rivals)]:
        (directory / kind.name).mkdir()
        engine = stack.enter_context(kind(setting, directory / kind.name))
        engine.start()
        print(f"Started {engine.name} {engine.version}".strip(), flush=True)
        yield engine


def main():
    options = parse_arguments()
    with contextlib.ExitStack() as stack:
        direct = stack.enter_context(servers.running_sources(options.scale))
        delays = sorted(set(options.delays) - {0})
        links = [direct, *(stack.enter_context(servers.delayed_link(direct, delay)) for delay in delays)]
        engines = list(start_engines(options, stack, links))
        print(f"Scale {options.scale:g}, {options.threads} threads. {report.LEGEND}")
        suites = {"federated": run_federated, "tpch": run_tpch}
        faults = [fault for suite in options.suites for fault in suites[suite](options, engines, links)]
    if faults:
        sys.exit("\n".join(["Failures and wrong answers:", *faults]))
    print("\nEvery answer that Headgate gave is right.")


main()
