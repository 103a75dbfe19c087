"""Prepared statements through pgbench, on Headgate and on PostgreSQL in turn.

    .venv/bin/python tests/bench/prepared.py [SECONDS]

PostgreSQL holds the table of the look-ups in its own storage, with a primary key.
"""

import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.endpoint import PROGRAMS, client_environment
from harness.headgate import HeadgateServer
from harness.postgres import PostgresServer

ROW_COUNT = 1_000_000
ROUNDS = 3
SCRIPTS = {
    "arithmetic": "SELECT :a::int + :b::int * 2",
    "mixed types": "SELECT :a::numeric / 7, md5(:b::text), date '2020-01-01' + :a::int % 365",
    "look-up": "SELECT name, balance FROM accounts WHERE id = :a",
}
VARIABLES = f"\\set a random(1, {ROW_COUNT})\n\\set b random(1, 1000)\n"


def load_accounts(headgate, postgres, path):
    ids = pa.array(range(1, ROW_COUNT + 1))
    names = pc.binary_join_element_wise("the holder of account", ids.cast(pa.string()), " ")
    pq.write_table(pa.table({"id": ids, "name": names, "balance": pc.multiply(ids, 7)}), path)
    headgate.add_parquet_table("accounts", path)
    postgres.execute(
        "CREATE TABLE accounts AS SELECT id, 'the holder of account ' || id AS name, id * 7 AS balance "
        f"FROM generate_series(1::int8, {ROW_COUNT}) id",
        "ALTER TABLE accounts ADD PRIMARY KEY (id)",
        "VACUUM ANALYZE accounts",
    )


def pgbench(server, script, clients, seconds):
    """Statements a second."""
    command = [PROGRAMS / "pgbench", "--no-vacuum", "--protocol=prepared", f"--file={script}"]
    command += [f"--client={clients}", f"--jobs={min(clients, 2)}", f"--time={seconds}"]
    command.append(server.conninfo(sslmode="disable"))
    output = subprocess.run(command, capture_output=True, text=True, env=client_environment())
    assert output.returncode == 0, output.stderr
    return float(re.search(r"tps = ([\d.]+)", output.stdout)[1])


def compare(servers, script, clients, seconds):
    rounds = [[pgbench(server, script, clients, seconds) for server in servers] for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    return (
        f"Headgate {ours:,.0f} a second, {1000 * clients / ours:.3f} ms each; "
        f"PostgreSQL {theirs:,.0f}, {1000 * clients / theirs:.3f} ms; {ours / theirs:.2f} times as fast"
    )


def main():
    seconds = int(sys.argv[1]) if len(sys.argv) > 1 else 3
    with tempfile.TemporaryDirectory() as name, PostgresServer() as postgres:
        directory = Path(name)
        with HeadgateServer(directory / "server") as headgate:
            servers = (headgate, postgres.create_database())
            load_accounts(*servers, directory / "accounts.parquet")
            script = directory / "script.sql"
            for label, sql in SCRIPTS.items():
                script.write_text(f"{VARIABLES}{sql};\n")
                for clients in (1, 64):
                    print(
                        f"{label}, {clients} clients: {compare(servers, script, clients, seconds)}",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
