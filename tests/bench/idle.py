"""What idle connections cost the server in resident memory, each having logged in and run a query.

    .venv/bin/python tests/bench/idle.py [COUNT]

The kernel's memory for the sockets is not counted. Exits with 1 if the server holds 20 kB for each, or more.
"""

import resource
import sys
import tempfile
from pathlib import Path

from psycopg import pq

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.headgate import HeadgateServer
from harness.usage import resident_bytes

LIMIT_BYTES = 20_000
# What pgjdbc sets as it connects.
SETTINGS = {
    "client_encoding": "UTF8",
    "application_name": "PostgreSQL JDBC Driver",
    "options": "-c DateStyle=ISO -c TimeZone=Europe/Paris -c extra_float_digits=2",
}


def connect(conninfo):
    connection = pq.PGconn.connect(conninfo.encode())
    assert connection.status == pq.ConnStatus.OK, connection.error_message
    assert connection.exec_(b"SELECT sum(n) FROM generate_series(1, 100) n").get_value(0, 0) == b"5050"
    return connection


def measure(directory, count, sslmode):
    with HeadgateServer(directory / sslmode) as server:
        before = resident_bytes(server.pid)
        connections = [connect(server.conninfo(sslmode=sslmode, **SETTINGS)) for _ in range(count)]
        after = resident_bytes(server.pid)
        for connection in connections:
            connection.finish()
    each = (after - before) / count
    print(f"sslmode={sslmode}: {after / 1e6:.0f} MB with {count} connections, {each / 1e3:.1f} kB for each")
    return each


if __name__ == "__main__":
    _, limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))
    wanted = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
    with tempfile.TemporaryDirectory() as temporary:
        costs = [measure(Path(temporary), wanted, sslmode) for sslmode in ("disable", "require")]
    sys.exit(0 if max(costs) < LIMIT_BYTES else 1)
