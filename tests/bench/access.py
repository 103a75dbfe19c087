"""What access checks and auditing add to the server's CPU time for a point query.

    .venv/bin/python tests/bench/access.py [--baseline BINARY] [--no-audit] [--rounds N] [--queries N]

One server answers a user whose rights come through a group, and audits. The other answers an administrator
and has audit_statements off, or is the binary that --baseline names. They take short turns, so that both meet
the same noise.
"""

import argparse
import contextlib
import ctypes
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench.prepared import ROW_COUNT, load_accounts
from harness import headgate
from harness.endpoint import PROGRAMS, Endpoint, client_environment
from harness.postgres import PostgresServer

TABLES = {"Parquet": "accounts", "PostgreSQL": "pg.public.accounts"}
PROTOCOLS = {"prepared": "prepared", "not prepared": "simple"}


def cpu_seconds(pid):
    """Of all its threads, to the nanosecond, which /proc does not give."""
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
    return time.clock_gettime(clock.value)


def microseconds_per_query(server, client, script, protocol, count):
    command = [PROGRAMS / "pgbench", "--no-vacuum", f"--protocol={protocol}", f"--file={script}"]
    command += [f"--transactions={count}", client.conninfo(sslmode="disable")]
    before = cpu_seconds(server.pid)
    output = subprocess.run(command, capture_output=True, text=True, env=client_environment())
    assert output.returncode == 0, output.stderr
    time.sleep(0.25)  # for the last events to be written
    return (cpu_seconds(server.pid) - before) * 1e6 / count


def create_member(server):
    server.execute("CREATE GROUP analysts", "CREATE USER ann PASSWORD 'p' IN ROLE analysts")
    for catalog in ("main", "pg"):
        server.execute(
            f"GRANT USE CATALOG ON CATALOG {catalog} TO analysts",
            f"GRANT USE SCHEMA ON SCHEMA {catalog}.public TO analysts",
            f"GRANT SELECT ON {catalog}.public.accounts TO analysts",
        )
    return Endpoint(server.port, "ann", "p", server.dbname)


def compare(pairs, script, protocol, options):
    """`pairs` has a server and its client for the baseline, and then for what is measured."""
    rounds = [
        [microseconds_per_query(*pair, script, protocol, options.queries) for pair in pairs]
        for _ in range(options.rounds + 1)
    ][1:]
    baseline, checked = map(statistics.median, zip(*rounds, strict=True))
    low, middle, high = statistics.quantiles([100 * (ours / theirs - 1) for theirs, ours in rounds])
    spread = f"quartiles {low:+.1f}% and {high:+.1f}%"
    return f"{baseline:.1f} µs, checked {checked:.1f} µs: {middle:+.1f}% ({spread})"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--baseline", type=Path)
    parser.add_argument("--no-audit", action="store_true", help="measure the checks alone")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--queries", type=int, default=10000, help="in each turn")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        source = stack.enter_context(PostgresServer()).create_database()
        checked = stack.enter_context(headgate.HeadgateServer(directory / "checked"))
        headgate.BINARY = options.baseline or headgate.BINARY
        baseline = stack.enter_context(headgate.HeadgateServer(directory / "baseline"))
        load_accounts(checked, source, directory / "accounts.parquet")
        baseline.add_parquet_table("accounts", directory / "accounts.parquet")
        for server in (checked, baseline):
            server.attach("pg", source)
            server.execute("CACHE SELECT * FROM accounts")
        if options.baseline is None:
            baseline.execute("ALTER SYSTEM SET audit_statements = off")
        if options.no_audit:
            checked.execute("ALTER SYSTEM SET audit_statements = off")
        pairs = [(baseline, baseline), (checked, create_member(checked))]
        script = directory / "script.sql"
        for place, table in TABLES.items():
            script.write_text(
                f"\\set a random(1, {ROW_COUNT})\nSELECT name, balance FROM {table} WHERE id = :a;\n"
            )
            for label, protocol in PROTOCOLS.items():
                print(f"{place}, {label}: baseline {compare(pairs, script, protocol, options)}", flush=True)


if __name__ == "__main__":
    main()
