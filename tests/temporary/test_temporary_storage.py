"""Where the rows of temporary tables are kept, and that the room comes back."""

import contextlib
import os
from pathlib import Path

import psycopg
import pyarrow.parquet
import pytest

from harness.sanitizer import IS_SANITIZED
from harness.usage import resident_bytes

MEGABYTE = 1 << 20
WIDE_ROWS = """SELECT g AS id, repeat(md5(g::text), 4) AS body, nullif(g % 7, 0) * 0.5 AS part
    FROM generate_series(1, 300000) g"""
SUMMARY = "SELECT count(*), sum(id), sum(part), count(part), max(body), sum(length(body)) FROM wide"


def spilled_bytes(server):
    """The room on disk of the nameless files that the server has open."""
    total = 0
    for descriptor in Path(f"/proc/{server.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if "spill-" in os.readlink(descriptor):
                total += descriptor.stat().st_blocks * 512
    return total


def test_a_table_larger_than_memory_is_spilled(start_headgate, postgres_database):
    server = start_headgate("--memory", "32MB")
    with server.connect() as ours, postgres_database.connect() as theirs:
        for statement in [
            f"CREATE TEMP TABLE wide AS {WIDE_ROWS}",
            "CREATE UNIQUE INDEX ON wide (id)",
            "UPDATE wide SET body = 'short', part = 1e30 WHERE id % 50 = 3",
            "BEGIN; DELETE FROM wide WHERE id % 4 > 0; ROLLBACK",
            "INSERT INTO wide VALUES (299999), (0) ON CONFLICT DO NOTHING",
            "DELETE FROM wide WHERE id BETWEEN 200000 AND 250000 AND id % 10 > 0",
        ]:
            assert ours.execute(statement).statusmessage == theirs.execute(statement).statusmessage
            assert ours.execute(SUMMARY).fetchall() == theirs.execute(SUMMARY).fetchall(), statement
        with pytest.raises(psycopg.errors.UniqueViolation):
            ours.execute("INSERT INTO wide VALUES (299999)")
        assert spilled_bytes(server) > 15 * MEGABYTE
        ours.execute("TRUNCATE wide")
        assert spilled_bytes(server) == 0


@pytest.mark.parametrize(
    "undoing",
    [
        "COMMIT; DROP TABLE big",
        "DELETE FROM big; COMMIT; DROP TABLE big",
        "COMMIT; DISCARD TEMP",
        "ROLLBACK",
    ],
)
def test_memory_is_given_back(start_headgate, undoing):
    """Each round holds a third of what temporary tables may, so a leak would soon have to spill."""
    server = start_headgate("--memory", "32MB")
    with server.connect() as connection:
        for _ in range(8):
            connection.execute("BEGIN; CREATE TEMP TABLE big (id integer PRIMARY KEY, body text)")
            connection.execute(
                "INSERT INTO big SELECT g, lpad(g::text, 200) FROM generate_series(1, 20000) g"
            )
            assert spilled_bytes(server) == 0
            connection.execute(undoing)


def test_single_row_writes_stay_compact(headgate):
    row_count = 30_000
    with headgate.connect() as connection, connection.cursor() as cursor:
        connection.execute("CREATE TEMP TABLE items (id integer PRIMARY KEY, amount integer)")
        before = resident_bytes(headgate.pid)
        cursor.executemany("INSERT INTO items VALUES (%s, 0)", [(key,) for key in range(row_count)])
        keys = [(step * 7919 % row_count,) for step in range(row_count // 2)]
        cursor.executemany("UPDATE items SET amount = amount + 1 WHERE id = %s", keys)
        totals = connection.execute("SELECT count(DISTINCT id), count(*), sum(amount) FROM items").fetchone()
        assert totals == (row_count, row_count, len(keys))
        # A chunk for each row would take over a kilobyte a row.
        assert IS_SANITIZED or resident_bytes(headgate.pid) - before < row_count * 1024


def test_a_queue_of_rows_leaves_no_trail(headgate):
    """Chunks shrink as others come after them, so they must be merged and the key must follow."""
    with headgate.connect() as connection:
        connection.execute("CREATE TEMP TABLE queue (id integer PRIMARY KEY)")
        for first in range(0, 200_000, 2000):
            connection.execute(
                "INSERT INTO queue SELECT generate_series(%s::int, %s::int + 1999)", (first, first)
            )
            connection.execute("DELETE FROM queue WHERE id < %s AND id %% 1000 > 0", (first,))
            with pytest.raises(psycopg.errors.UniqueViolation):
                connection.execute("INSERT INTO queue VALUES (%s)", (first // 4000 * 1000,))
        assert connection.execute("SELECT count(*) FROM queue").fetchone() == (2000 + 198,)


def test_a_filter_skips_chunks(headgate):
    with headgate.connect() as connection:
        connection.execute("CREATE TEMP TABLE sorted AS SELECT generate_series(1, 100000) AS id")
        plan = connection.execute("EXPLAIN ANALYZE SELECT * FROM sorted WHERE id = 54321").fetchall()
    (read,) = [int(line.split(":")[1]) for (line,) in plan if "Rows Read" in line]
    assert 0 < read <= 2048


def test_repeated_strings_of_a_file_come_back(headgate, tmp_path):
    words = [None, "", "short", "a value that is too long to lie in a view"]
    rows = [(number, words[number % 7 % 4]) for number in range(10_000)]
    pyarrow.parquet.write_table(
        pyarrow.table(dict(zip(["id", "word"], zip(*rows, strict=True), strict=True))),
        tmp_path / "words.parquet",
    )
    headgate.add_parquet_table("words", tmp_path / "words.parquet")
    with headgate.connect() as connection:
        connection.execute("CREATE TEMP TABLE copied AS TABLE words; DROP TABLE words")
        assert connection.execute("TABLE copied").fetchall() == rows
        connection.execute("DELETE FROM copied WHERE word <> '' OR id % 3 = 0")
        left = [row for row in rows if not row[1] and row[0] % 3]
        assert connection.execute("TABLE copied ORDER BY id").fetchall() == left
