"""Compares Headgate with PostgreSQL on random statements: values, column names and types, and SQLSTATEs."""

import argparse
import sys
import tempfile
from pathlib import Path

from differential.typed.comparison import Tally, compare
from harness.headgate import HeadgateServer
from harness.postgres import PostgresServer

STATEMENTS_PER_SEED = 2000


def main():
    parser = argparse.ArgumentParser(prog="tests/differential/run", description=__doc__)
    parser.add_argument("--statements", type=int, default=100_000, help="how many (default: 100000)")
    parser.add_argument("--seed", type=int, default=100, help=f"the first; each makes {STATEMENTS_PER_SEED}")
    parser.add_argument("--examples", type=int, default=2, help="differences to show per topic (default: 2)")
    options = parser.parse_args()
    tally = Tally()
    with PostgresServer() as postgres:
        for seed, done in enumerate(range(0, options.statements, STATEMENTS_PER_SEED), options.seed):
            database = postgres.create_database()
            with tempfile.TemporaryDirectory() as name, HeadgateServer(Path(name)) as headgate:
                compare(
                    seed,
                    min(STATEMENTS_PER_SEED, options.statements - done),
                    headgate,
                    database,
                    Path(name),
                    tally,
                )
            postgres.drop_database(database)
    print(tally.report(options.examples))
    sys.exit(bool(tally.differences))


main()
