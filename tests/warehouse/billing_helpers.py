"""What the tests of usage, limits and metrics share."""

from pathlib import Path

import pyarrow
import pyarrow.parquet

from harness.headgate import quote
from harness.sanitizer import preloading

SCAN = "SELECT sum(n) FROM numbers"


def add_numbers(server, *users):
    """The table `numbers`, and users who may read it."""
    path = server.data.parent / "numbers.parquet"
    pyarrow.parquet.write_table(pyarrow.table({"n": range(0, 7_000_000, 1000)}), path)
    server.execute(
        f"CREATE TABLE numbers USING parquet LOCATION {quote(path)}",
        *(f"CREATE USER {user} PASSWORD 'password-of-{user}'" for user in users),
        *(f"GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG main TO {user}" for user in users),
    )


def connect_as(server, user, **options):
    return server.connect(user=user, password=f"password-of-{user}", **options)


class Clock:
    """Sets the time of a server that was started with its `environment`, through libfaketime."""

    def __init__(self, directory, start):
        self.path = directory / "clock"
        self.set(start)
        self.environment = {
            **preloading(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))),
            "FAKETIME_TIMESTAMP_FILE": str(self.path),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "NO_FAKE_STAT": "1",
            "TZ": "UTC",
        }

    def set(self, time):
        """It stands still there."""
        draft = self.path.with_suffix(".new")
        draft.write_text(f"{time}\n")
        draft.rename(self.path)
