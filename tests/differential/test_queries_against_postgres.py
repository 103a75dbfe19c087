"""Random queries must give PostgreSQL's rows, with the optimizer on and off.

HEADGATE_QUERY_SEEDS=1000:1200 tries other seeds than the suite's few.
"""

import os
import random
from collections import Counter
from types import SimpleNamespace

import psycopg
import pytest

from differential.random_queries import COLUMNS, MAY_REPEAT, TABLE_SIZES, QueryGenerator, random_rows
from harness.endpoint import text_rows
from harness.sqllogic.tables import Table

SEEDS = range(*map(int, os.environ.get("HEADGATE_QUERY_SEEDS", "0:6").split(":")))
QUERIES_PER_SEED = 100
LONGEST_QUERY = 2000


def answer(connection, sql):
    try:
        return Counter(text_rows(connection.execute(sql).pgresult))
    except psycopg.DatabaseError as error:
        return f"{error.sqlstate}: {error}"


@pytest.mark.parametrize("seed", SEEDS)
def test_random_queries(seed, headgate, postgres_database, tmp_path):
    source = random.Random(seed)
    generator = QueryGenerator(source)
    with postgres_database.connect() as theirs, headgate.connect() as ours:
        for name, size in TABLE_SIZES.items():
            table = Table(SimpleNamespace(header=f"table {name} ({COLUMNS})", body=[]))
            table.rows = random_rows(source, size)
            table.create_on_postgresql(theirs)
            table.create_on_headgate(ours, tmp_path / f"{name}.parquet")

        statements = (generator.statement() for _ in range(QUERIES_PER_SEED))
        short = sorted((sql for sql in statements if len(sql) <= LONGEST_QUERY), key=len)
        # PostgreSQL refuses a few, such as a full join whose equality folds away.
        cases = [(sql, rows) for sql in short if isinstance(rows := answer(theirs, sql), Counter)]
        assert len(cases) > QUERIES_PER_SEED / 2

        for setting in ("off", "on"):
            ours.execute(f"SET optimizer = {setting}")
            for sql, expected in cases:
                actual = answer(ours, sql)
                if not (MAY_REPEAT in sql and str(actual).startswith("21000")):
                    assert actual == expected, f"with the optimizer {setting}: {sql}"
