"""Compares random queries across sources with pushdown, without it, and on a PostgreSQL with all rows."""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from federation.generated.comparison import Tally, compare
from harness.headgate import HeadgateServer
from harness.mariadb import MariadbServer
from harness.mysql import MysqlServer
from harness.postgres import PostgresServer

QUERIES_PER_SEED = 2500


def run_seeds(counts, mysqld, has_policies):
    """On servers of its own. `counts` has the number of queries for each seed."""
    tally = Tally()
    with PostgresServer() as postgres, MysqlServer(mysqld) if mysqld else MariadbServer() as mariadb:
        for seed, count in counts:
            with tempfile.TemporaryDirectory() as name, HeadgateServer(Path(name)) as headgate:
                found = compare(
                    seed, count, headgate, postgres, mariadb, Path(name), has_policies=has_policies
                )
            print(f"seed {seed}: {found.outcomes['different']} of {count} differ", flush=True)
            for difference in found.differences:
                print(difference, flush=True)
            found.differences.clear()
            tally.merge(found)
    return tally


def main():
    parser = argparse.ArgumentParser(prog="tests/federation/run", description=__doc__)
    parser.add_argument("--queries", type=int, default=50_000, help="how many (default: 50000)")
    parser.add_argument("--seed", type=int, default=100, help=f"the first; each makes {QUERIES_PER_SEED}")
    parser.add_argument("--jobs", type=int, default=2, help="seeds to run at once (default: 2)")
    parser.add_argument("--mysqld", type=Path, help="a MySQL server program to run in place of MariaDB")
    parser.add_argument("--policies", action="store_true", help="give every table a row filter and masks")
    options = parser.parse_args()
    sizes = [min(QUERIES_PER_SEED, left) for left in range(options.queries, 0, -QUERIES_PER_SEED)]
    counts = list(enumerate(sizes, options.seed))
    jobs, tally = min(options.jobs, len(counts)), Tally()
    with ProcessPoolExecutor(jobs) as processes:
        shares = [counts[job::jobs] for job in range(jobs)]
        for found in processes.map(run_seeds, shares, [options.mysqld] * jobs, [options.policies] * jobs):
            tally.merge(found)
    print(tally.report())
    sys.exit(bool(tally.outcomes["different"]))


if __name__ == "__main__":
    main()
