"""Runs SQLsmith against Headgate, and fails on a crash, a hang, an internal error or a wrong answer."""

import argparse
import sys
import tempfile
import traceback
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from fuzz.sqlsmith.rounds import Round, Tally
from harness.headgate import HeadgateServer
from harness.mariadb import MariadbServer
from harness.postgres import PostgresServer

STATEMENTS_PER_SEED = 5000
LEAST_SHARE_RUN = 0.6  # statements that fail early check little
FLAGS = ("--memory", "1GB", "--spill-limit", "2GB", "--threads", "2")


def parse_options():
    parser = argparse.ArgumentParser(prog="tests/fuzz/run-sqlsmith", description=__doc__)
    parser.add_argument("--statements", type=int, default=200_000, help="how many (default: 200000)")
    parser.add_argument("--seed", type=int, default=1, help="the first (default: 1)")
    parser.add_argument(
        "--per-seed", type=int, default=STATEMENTS_PER_SEED, help="statements (default: 5000)"
    )
    parser.add_argument(
        "--variants", type=float, default=0.1, help="share to vary and compare (default: 0.1)"
    )
    parser.add_argument("--jobs", type=int, default=1, help="seeds to run at a time (default: 1)")
    parser.add_argument("--errors", type=int, default=15, help="kinds of error to list (default: 15)")
    return parser.parse_args()


def run_seed(seed, count, variant_share, postgres, mariadb, tally):
    with ExitStack() as stack:
        source, copy = postgres.create_database(), postgres.create_database()
        other_source = mariadb.create_database()
        stack.callback(postgres.drop_database, source)
        stack.callback(postgres.drop_database, copy)
        stack.callback(mariadb.maintenance.execute, f"DROP DATABASE {other_source.dbname}")
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        headgate = stack.enter_context(HeadgateServer(directory, *FLAGS))
        round = Round(seed, headgate, stack.enter_context(copy.connect()), tally)
        round.set_up(source, other_source, directory)
        round.run(count, variant_share)


def run_job(options, job):
    """Takes its share of the seeds, on sources of its own: a catalog shows all of MariaDB's databases."""
    tally = Tally()
    starts = enumerate(range(0, options.statements, options.per_seed), options.seed)
    with PostgresServer() as postgres, MariadbServer() as mariadb:
        for seed, start in list(starts)[job :: options.jobs]:
            count = min(options.per_seed, options.statements - start)
            try:
                run_seed(seed, count, options.variants, postgres, mariadb, tally)
            except Exception:
                print(f"Seed {seed} failed:\n{traceback.format_exc()}", flush=True)
                tally.findings["a seed failed"] += 1
            done, ran = tally.sqlstates.total(), tally.sqlstates[None]
            print(f"Seed {seed} is over. So far {ran} of its job's {done} statements ran", flush=True)
    return tally


def main():
    options = parse_options()
    with ProcessPoolExecutor(options.jobs) as pool:
        tally = sum(pool.map(partial(run_job, options), range(options.jobs)), Tally())
    print(tally.report(options.errors))
    if tally.sqlstates[None] < LEAST_SHARE_RUN * options.statements:
        sys.exit("Too few of the statements ran")
    sys.exit(bool(tally.findings))


main()
