"""Queries for which the generator once found a wrong answer, over its tables."""

import random

import pytest

from federation.generated.comparison import dissenters, open_comparer
from federation.generated.queries import Query

QUERIES = {
    "interval over ODBC": "SELECT sum(span) FROM pg_odbc.public.several",
    "impossible days over ODBC": "SELECT d, ts FROM my_odbc.{my}.many",
    "BIT(1) after a null in the block before": "SELECT id, b FROM my_odbc.{my}.large",
    "an error of data over ODBC": "SELECT j / k FROM pg_odbc.public.large",
    "the constant -0": "SELECT count(*), '-0'::float8 FROM my.{my}.few",
    "a null replacement": "SELECT replace(label, 'a', s) FROM my.{my}.large",
    "ZEROFILL as text": "SELECT u4::text, u4 || 'x' FROM my.{my}.many",
    "a varchar from SQLite": "SELECT id, '%'::varchar(1), plain::varchar FROM lite.main.few",
    "a timestamp less a null": "SELECT ts - CASE WHEN id < 0 THEN ts END FROM pg.public.many",
    "a constant less a timestamp": "SELECT '2024-02-29'::timestamp - ts FROM pg.public.few",
    "a sort by a constant that the source cannot order": """
        SELECT DISTINCT ON (c1) c0, c1
        FROM (SELECT '"a"'::jsonb AS c0, b.i2::bigint AS c1
              FROM pg.public.several a RIGHT JOIN pg.public.few b ON a.i4 = b.i8) t
        ORDER BY c1 DESC NULLS LAST, c0 DESC NULLS LAST, c1 LIMIT 10""",
}


@pytest.fixture(scope="module")
def comparer(module_headgate, postgres, mariadb, tmp_path_factory):
    directory = tmp_path_factory.mktemp("tables")
    with open_comparer(
        random.Random(0), "America/New_York", module_headgate, postgres, mariadb, directory
    ) as it:
        yield it


@pytest.mark.parametrize("name", QUERIES)
def test_found_fault(comparer, name):
    my = next(catalog.schema for catalog in comparer.catalogs if catalog.name == "my")
    query = Query(QUERIES[name].format(my=my))
    answers = comparer.answers(query)
    assert not str(answers["PostgreSQL"].sqlstate).startswith("42"), answers
    assert not dissenters(query, answers), answers
