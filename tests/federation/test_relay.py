"""A query that PostgreSQL answers whole is passed on undecoded, and the client cannot tell."""

import asyncio
import contextlib
import itertools
from decimal import Decimal

import asyncpg
import psycopg
import pytest

from harness.faulty_link import FaultyLink
from harness.postgres import PostgresServer
from harness.process import wait_until
from harness.sanitizer import IS_SANITIZED
from harness.usage import resident_bytes

ROWS = 30_000
LONG_ROWS = 300_000
TABLES = f"""
    CREATE TABLE kinds (n int, yes boolean, big bigint, amount numeric, word text, code char(4), id uuid,
                        day date, moment timestamp, instant timestamptz, span interval, ratio float8,
                        bytes bytea);
    INSERT INTO kinds VALUES
        (1, true, -9223372036854775808, 1.500, 'é', 'ab', gen_random_uuid(), '0044-03-15 BC',
         '2024-02-29 23:59:59.5', '2024-07-01 12:00+02', '1 year -2 days 03:04:05', 0.1, '\\x00ff'),
        (2, NULL, NULL, 'NaN', '', NULL, NULL, 'infinity', '-infinity', NULL, NULL, 1 / 3.0, '');
    CREATE TABLE numbers AS SELECT n, repeat('x', n % 200) AS padding FROM generate_series(1, {ROWS}) n;
    CREATE VIEW failing AS SELECT 1 / (n - {ROWS}) AS n, padding FROM numbers;
    CREATE VIEW long AS SELECT generate_series(1, {LONG_ROWS}) AS n, repeat('x', 1000) AS padding;
    ANALYZE"""
SETTINGS = [
    "TimeZone = 'UTC'",
    "TimeZone = 'Asia/Kolkata'",
    "DateStyle = 'German'",
    "IntervalStyle = iso_8601",
    "extra_float_digits = -3",
    "bytea_output = escape",
    "client_encoding = LATIN1",
]


@pytest.fixture(scope="module")
def source(module_headgate):
    """Its own styles are none of the defaults."""
    with PostgresServer() as postgres:
        database = postgres.create_database()
        database.execute(TABLES)
        for setting in SETTINGS[1:-1]:
            database.execute(f"ALTER DATABASE {database.dbname} SET {setting}")
        module_headgate.attach("pg", database)
        yield database


def cells(connection, sql, is_binary):
    result = connection.pgconn.exec_params(sql.encode(), [], result_format=int(is_binary))
    assert result.status == psycopg.pq.ExecStatus.TUPLES_OK, result.error_message
    return [[result.get_value(row, at) for at in range(result.nfields)] for row in range(result.ntuples)]


@pytest.mark.parametrize("is_binary", [False, True], ids=["text", "binary"])
@pytest.mark.parametrize("setting", SETTINGS)
def test_the_bytes_are_those_of_postgres(module_headgate, source, setting, is_binary):
    defaults = """SET TimeZone = 'UTC'; SET DateStyle = ISO; SET IntervalStyle = postgres;
                  SET extra_float_digits = 1; SET bytea_output = hex"""
    lists = ["id, code, word, amount, big, yes, n", "moment, day", "instant", "span", "ratio", "bytes"]
    with module_headgate.connect() as ours, source.connect() as theirs:
        for connection in ours, theirs:
            connection.execute(f"{defaults}; SET {setting}")
        for columns in [*lists, "*", "n, n AS again", "", "sum(amount), count(*) AS n"]:
            sql = f"SELECT {columns} FROM %s ORDER BY n"
            assert cells(ours, sql % "pg.public.kinds", is_binary) == cells(theirs, sql % "kinds", is_binary)


def test_rows_come_in_order_and_are_counted(module_headgate, source):
    with module_headgate.connect() as connection:
        cursor = connection.execute("SELECT padding, n FROM pg.public.numbers ORDER BY n DESC LIMIT 25000")
        assert cursor.fetchall() == [("x" * (n % 200), n) for n in range(ROWS, ROWS - 25000, -1)]
        assert cursor.statusmessage == "SELECT 25000"


def test_an_error_after_rows_is_an_error(module_headgate, source):
    with module_headgate.connect() as connection:
        with pytest.raises(psycopg.errors.DivisionByZero):
            connection.execute("SELECT n, padding FROM pg.public.failing")
        assert connection.execute("SELECT max(amount) FROM pg.public.kinds WHERE n = 1").fetchall() == [
            (Decimal("1.500"),)
        ]


def test_row_limits_and_cursors(module_headgate, source):
    sql = "SELECT n FROM pg.public.numbers"

    async def read():
        server = module_headgate
        connection = await asyncpg.connect(
            host=server.host, port=server.port, user=server.user, password=server.password, database="main"
        )
        first = await connection.fetchval(sql)  # from the unnamed portal, with a limit of one row
        async with connection.transaction():
            cursor = await connection.cursor(sql)
            pieces = [await cursor.fetch(3), await cursor.forward(5000), await cursor.fetch(2)]
        await connection.close()
        return first, [row["n"] for row in pieces[0] + pieces[2]]

    assert asyncio.run(read()) == (1, [1, 2, 3, 5004, 5005])


@pytest.mark.parametrize(
    ("setting", "sql", "is_relayed"),
    [
        ("", "SELECT big FROM {}", True),
        ("", "SELECT min(big) FROM {}", True),
        ("", "SELECT big, ratio FROM {}", False),
        ("", "SELECT big FROM {} WHERE random() < 2", False),
        ("", "DECLARE c CURSOR WITH HOLD FOR SELECT big FROM {}; FETCH ALL FROM c", False),
        ("SET pushdown = off", "SELECT big FROM {}", False),
        ("SET client_encoding = LATIN1", "SELECT big FROM {}", False),
    ],
)
def test_when_rows_are_relayed(headgate, source, setting, sql, is_relayed):
    """Rows that are decoded are asked for in binary, so digits come from the source only to be relayed."""
    with FaultyLink(source) as link, headgate.connect() as connection:
        headgate.attach("pg", link.database)
        connection.execute(f"EXPLAIN TABLE pg.public.kinds; {setting}")
        link.watch(keeps_answers=True)
        result = connection.pgconn.exec_(sql.format("pg.public.kinds").encode())
        assert result.get_value(0, 0) == b"-9223372036854775808"
        assert (b"-9223372036854775808" in link.answers) == is_relayed


def test_a_slow_client_holds_the_source_back(headgate, source):
    headgate.attach("pg", source)
    assert len(headgate.query("TABLE pg.public.long LIMIT 1")) == 1
    before = resident_bytes(headgate.pid)
    blocked = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'ClientWrite' AND query LIKE '%long%'"
    with (
        headgate.connect() as connection,
        source.connect() as watcher,
        contextlib.closing(connection.cursor().stream("TABLE pg.public.long")) as rows,
    ):
        numbers = (n for n, _ in rows)
        # Were the rows read ahead, into memory or a file, the source would be done before the client.
        for start in range(1, LONG_ROWS * 2 // 3, 10_000):
            assert list(itertools.islice(numbers, 10_000)) == list(range(start, start + 10_000))
            wait_until(lambda: watcher.execute(blocked).fetchall(), "the source to block", seconds=4)
        assert list(numbers) == list(range(start + 10_000, LONG_ROWS + 1))
    assert IS_SANITIZED or resident_bytes(headgate.pid, peak=True) - before < LONG_ROWS * 1000 / 2
