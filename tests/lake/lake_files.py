"""Sample tables for the lake tests, and the comparison of Headgate's rows with another reader's."""

import decimal
import functools
import math
import random
import re
import time
import uuid
from typing import NamedTuple

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.headgate import quote

WORDS = [
    "",
    "a",
    "née",
    "日本語",
    "twelve bytes",
    "thirteen byte",
    "🦆",
    "a much longer phrase than a view holds",
]


def files(location):
    return f"read_files({quote(location)})"


def write(path, table, **options):
    """Writes a pyarrow table, or a dict of columns, and returns what reads it in a FROM clause."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(table), path, **options)
    return files(path)


def write_settled(path, table, **options):
    """Nothing is kept of a file that is so new that a second write could leave its times as they are."""
    source = write(path, table, **options)
    time.sleep(0.03)
    return source


def comparable(value):
    """Tells apart what == does not: the scales of decimals and the signs of zeros. NaN equals itself."""
    return repr(value) if isinstance(value, float | decimal.Decimal) else value


def assert_rows(server, sql, expected):
    """Binary results keep floats exact. Rows are sorted first, so the first column must be unique."""
    with server.connect() as connection:
        rows = connection.execute(sql, binary=True).fetchall()
    assert len(rows) == len(expected)
    found, wanted = (zip(*sorted(some), strict=True) for some in (rows, expected))
    for column, wanted_column in zip(found, wanted, strict=True):
        if {float, decimal.Decimal} & set(map(type, column + wanted_column)):
            column, wanted_column = (list(map(comparable, values)) for values in (column, wanted_column))
        assert column == wanted_column


def arrow_rows(table):
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def column_types(server, sql):
    with server.connect() as connection:
        return {column.name: column.type_display for column in connection.execute(sql).description}


def error_of(server, sql):
    """The SQLSTATE and message with which a query fails."""
    with pytest.raises(psycopg.Error) as failure:
        server.query(sql)
    return failure.value.sqlstate, failure.value.diag.message_primary


class ScanReport(NamedTuple):
    rows_read: int
    files_read: int
    files_pruned: int
    bytes_read: int
    bytes_pruned: int


def scan_report(server, sql, *settings):
    """What EXPLAIN ANALYZE says of the query's first scan of files."""
    with server.connect() as connection:
        for setting in settings:
            connection.execute(setting)
        plan = "\n".join(line for (line,) in connection.execute(f"EXPLAIN ANALYZE {sql}"))
    counts = r"(\d+) read, (\d+) pruned"
    found = re.search(rf"Rows Read: (\d+)\s+Files: {counts}\s+Bytes: {counts}", plan)
    assert found, plan
    return ScanReport(*map(int, found.groups()))


def value_makers(chance):
    """For each column, its type and a function that makes a value."""

    def integer(bits, signed=True):
        size = 2 ** chance.choice([3, bits - signed])
        return chance.randrange(-size if signed else 0, size)

    def exact(precision, scale):
        size = 10 ** chance.choice([2, precision])
        return decimal.Decimal(f"{chance.randrange(1 - size, size)}e-{scale}")

    def real():
        return chance.choice([chance.uniform(-1e6, 1e6)] * 20 + [0.0, -0.0, math.inf, -math.inf, math.nan])

    def moment(unit):
        return chance.randrange(-60_000_000_000 * unit, 250_000_000_000 * unit)

    return {
        "flag": (pa.bool_(), lambda: chance.random() < 0.3),
        "i8": (pa.int8(), lambda: integer(8)),
        "i16": (pa.int16(), lambda: integer(16)),
        "i32": (pa.int32(), lambda: integer(32)),
        "i64": (pa.int64(), lambda: integer(64)),
        "u8": (pa.uint8(), lambda: integer(8, signed=False)),
        "u16": (pa.uint16(), lambda: integer(16, signed=False)),
        "u32": (pa.uint32(), lambda: integer(32, signed=False)),
        "few": (pa.int64(), lambda: chance.randrange(50)),
        "f32": (pa.float32(), real),
        "f64": (pa.float64(), real),
        "d7": (pa.decimal128(7, 2), lambda: exact(7, 2)),
        "d18": (pa.decimal128(18, 4), lambda: exact(18, 4)),
        "d25": (pa.decimal128(25, 0), lambda: exact(25, 0)),
        "d38": (pa.decimal128(38, 5), lambda: exact(38, 5)),
        "word": (pa.string(), lambda: chance.choice(WORDS)),
        "phrase": (
            pa.string(),
            lambda: f"{chance.choice(WORDS)}{chance.randrange(10**5)}{chance.choice(WORDS)}",
        ),
        "bytes": (pa.binary(), lambda: chance.randbytes(chance.randrange(20))),
        "fixed": (pa.binary(13), lambda: chance.randbytes(13)),
        "day": (pa.date32(), lambda: chance.randrange(-700_000, 2_900_000)),
        "time_ms": (pa.time32("ms"), lambda: chance.randrange(86_400_000)),
        "time_us": (pa.time64("us"), lambda: chance.randrange(86_400_000_000)),
        "moment_ms": (pa.timestamp("ms"), lambda: moment(1000)),
        "moment_us": (pa.timestamp("us", "UTC"), lambda: moment(1_000_000)),
        "key": (pa.uuid(), lambda: uuid.UUID(int=chance.getrandbits(128)).bytes),
    }


@functools.cache
@functools.cache
def sample_table(row_count, has_nulls=True):
    """A column of most types. `id` counts the rows, and `lot` is random from 0 to 999.

    Nulls come in stretches: none, a few, most, and nothing else.
    """
    chance = random.Random(row_count)
    shares = [[0, 0.1, 0.9, 1][row // 700 % 4] * has_nulls for row in range(row_count)]
    columns = {"id": pa.array(range(row_count)), "lot": pa.array(chance.randrange(1000) for _ in shares)}
    for name, (kind, make) in value_makers(chance).items():
        columns[name] = pa.array([None if chance.random() < share else make() for share in shares], kind)
    schema = pa.schema(pa.field(name, column.type, nullable=has_nulls) for name, column in columns.items())
    return pa.table(columns, schema=schema)
