"""DuckDB attaches both servers with its postgres extension, and reads the same."""

import pytest

from bench import cache
from harness.headgate import quote

STATEMENTS = """
    SELECT schema, name, column_names, column_types FROM (SHOW ALL TABLES) ORDER BY ALL;
    SELECT schema_name, table_name, constraint_text FROM duckdb_constraints()
    WHERE schema_name <> 'pg_catalog' ORDER BY ALL;
    SELECT COLUMNS(*)::varchar FROM remote.public.every_type ORDER BY 1;
    SELECT count(*), sum(n), max(spelled) FROM remote.public.numbers;
    SELECT count(*) FROM remote.public.orders;
    SELECT * FROM remote.public.numbers WHERE n IN (7, 4000) AND spelled > 'number 5';
    SELECT "Region", sum("Sales") FROM remote.public.orders JOIN remote.public.numbers ON n = "Quantity"
    WHERE "Order Date" >= '2021-01-01' GROUP BY ALL ORDER BY ALL;
    SELECT count(*), sum(n) FROM remote."{other}.public".numbers;
    SELECT * FROM postgres_query('remote', 'SELECT n, n / 3.0::float8 FROM numbers ORDER BY n LIMIT 2');
    SET pg_use_text_protocol = true;
    SELECT * FROM remote.public.orders ORDER BY ALL
"""
PROGRAM = """
duckdb.execute({attach!r})
for statement in {statements!r}.split(";"):
    print(*duckdb.execute(statement).fetchall(), sep="\\n")
"""


def read(endpoint, folder):
    attach = f"ATTACH {quote(endpoint.conninfo())} AS remote (TYPE postgres, READ_ONLY)"
    statements = STATEMENTS.format(other="shop" if endpoint.dbname == "main" else "main")
    program = PROGRAM.format(attach=attach, statements=statements)
    return cache.run_with_extension("postgres-scanner", program, folder)


@pytest.mark.timeout(300)  # The first run installs the extension.
def test_attach(each, tmp_path):
    each.compare(read, tmp_path)
