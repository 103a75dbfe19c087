"""Columns that come from the cache give the same answers as the file, and never those of an older file."""

import datetime
import os
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest
from lake_files import WORDS, write, write_settled

ROW_COUNT = 150_000  # two whole segments and part of a third
BATCH_ROWS = 2048
RUNS = 3  # the second fills what the first only missed, and the third finds it all


@pytest.fixture(scope="module")
def sample():
    chance = random.Random(1)
    keys = range(0, 3 * ROW_COUNT, 3)

    def with_nulls(values):
        # The first batches are wholly null.
        return [None if at < 5000 or chance.random() < 0.1 else value for at, value in enumerate(values)]

    return pa.table(
        {
            "id": keys,
            "code": [f"a key in order {key:08}" for key in keys],
            "price": pa.array((Decimal(key) / 100 for key in keys), pa.decimal128(12, 2)),
            "day": with_nulls(datetime.date(2000, 1, 1) + datetime.timedelta(key // 500) for key in keys),
            "word": with_nulls(chance.choice(WORDS) for _ in keys),
            "tag": with_nulls(f"tag {chance.randrange(40_000)}" for _ in keys),
            "spread": with_nulls(chance.randrange(2 ** (key // 8000)) for key in keys),
            "share": with_nulls(chance.randrange(1000) / 8 for _ in keys),
            "flag": with_nulls(chance.random() < 0.5 for _ in keys),
        }
    )


CONDITIONS = [
    "id = 300000",
    "id = 300001",
    "id BETWEEN 196600 AND 196620",
    "id IN (0, 6141, 6144, 449997)",
    "code = 'a key in order 00393216'",
    "code > 'a key in order 00449900'",
    "price BETWEEN 1000.005 AND 1000.5",
    "day = DATE '2001-06-01'",
    "day IS NULL AND id % 1000 = 0",
    "word = '日本語' AND id % 100 = 0",
    "tag = 'tag 7'",
    "spread = 3 AND share < 2 AND flag",
]
TOTALS = "count(day), max(code), sum(price), min(word), count(DISTINCT tag), sum(spread), sum(share)"


@pytest.mark.parametrize(
    "options", [{}, {"use_dictionary": False, "row_group_size": 70_001}, {"write_statistics": False}]
)
def test_repeated_queries_match_another_reader(module_headgate, tmp_path, sample, options):
    path = tmp_path / "t.parquet"
    source = write_settled(path, sample, **options)
    queries = [f"SELECT * FROM {{}} WHERE {condition} ORDER BY id" for condition in CONDITIONS]
    queries.append(f"SELECT {TOTALS} FROM {{}}")
    expected = {query: duckdb.sql(query.format(f"'{path}'")).fetchall() for query in queries}

    def check(order):
        with module_headgate.connect() as connection:
            for query in order * RUNS:
                assert connection.execute(query.format(source)).fetchall() == expected[query], query

    with ThreadPoolExecutor() as clients:
        list(clients.map(check, [queries, queries[::-1]]))


def rows_read(connection, sql):
    plan = "\n".join(line for (line,) in connection.execute(f"EXPLAIN ANALYZE {sql}"))
    return int(re.search(r"Rows Read: (\d+)", plan, re.I)[1])


@pytest.mark.parametrize("condition", ["id = 300000", "code = 'a key in order 00300000'", "price = 3000"])
def test_a_look_up_in_sorted_data_reads_one_batch(module_headgate, tmp_path, sample, condition):
    sql = f"SELECT word FROM {write_settled(tmp_path / 't.parquet', sample)} WHERE {condition}"
    with module_headgate.connect() as connection:
        assert rows_read(connection, sql) == ROW_COUNT
        assert rows_read(connection, sql) == BATCH_ROWS
        connection.execute("SET use_column_cache = off")
        assert rows_read(connection, sql) == ROW_COUNT


def test_a_rewritten_file_is_read_anew(module_headgate, tmp_path):
    path = tmp_path / "t.parquet"
    for first in range(4):
        source = write(path, {"n": [first, 10]}, compression="none", use_dictionary=False)
        os.utime(path, (0, 0))  # as a copy that keeps its times does
        time.sleep(0.03 * (first % 2))
        for _ in range(RUNS):
            assert module_headgate.query(f"SELECT min(n) FROM {source}") == [(first,)]


def test_the_cache_gives_way_to_a_query(start_headgate, tmp_path):
    server = start_headgate("--memory", "96MB")
    count = 4_500_000
    source = write_settled(tmp_path / "t.parquet", {"n": pa.array(range(0, count << 32, 1 << 32))})
    hungry = "SELECT length(repeat('x', n)) FROM generate_series(80000000, 80000000) n"
    with server.connect() as connection:
        for _ in range(RUNS):
            assert connection.execute(f"SELECT sum(n) FROM {source}").fetchone() == (sum(range(count)) << 32,)
        look_up = f"SELECT n FROM {source} WHERE n = {{}}"
        assert rows_read(connection, look_up.format((count - 1) << 32)) <= BATCH_ROWS
        assert connection.execute(hungry).fetchone() == (80_000_000,)
        assert rows_read(connection, look_up.format(0)) > BATCH_ROWS
