"""PostgreSQL's own programs work through Headgate as they do directly."""

import re

import pytest

from harness.endpoint import PROGRAMS, client_environment
from harness.pgbouncer import PgbouncerServer
from harness.process import run_checked

CLIENTS, TRANSACTIONS = 12, 10
MODES = ("simple", "extended", "prepared")
BALANCES = """
    SELECT (SELECT sum(abalance) FROM pgbench_accounts), (SELECT sum(tbalance) FROM pgbench_tellers),
           (SELECT sum(bbalance) FROM pgbench_branches), sum(delta), count(*) FROM pgbench_history"""

SHOP = r"""
    CREATE SCHEMA "Odd; Name";
    CREATE TYPE mood AS ENUM ('low', 'high');
    CREATE DOMAIN price AS numeric(8, 2) CHECK (VALUE >= 0);
    CREATE TABLE customers (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text, mood mood);
    CREATE TABLE orders (customer integer REFERENCES customers, day date, total price, weight float8)
        PARTITION BY RANGE (day);
    CREATE TABLE early PARTITION OF orders FOR VALUES FROM (MINVALUE) TO ('2021-01-01');
    CREATE TABLE later PARTITION OF orders DEFAULT;
    CREATE TABLE "Odd; Name"."Files" (content oid, bytes bytea, span interval, tags text[]);
    CREATE INDEX ON orders (day);
    CREATE MATERIALIZED VIEW totals AS SELECT customer, sum(total) FROM orders GROUP BY 1;
    CREATE FUNCTION twice(n integer) RETURNS integer BEGIN ATOMIC SELECT 1; SELECT n * 2; END;
    CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql SET work_mem = '2MB' AS $$BEGIN RETURN new; END$$;
    CREATE TRIGGER keep BEFORE INSERT ON customers FOR EACH ROW EXECUTE FUNCTION keep();
    CREATE RULE tell AS ON DELETE TO customers DO ALSO (NOTIFY gone; NOTIFY again);
    CREATE POLICY everyone ON customers USING (true);
    COMMENT ON TABLE customers IS 'it''s; theirs';
    GRANT SELECT ON customers TO PUBLIC;
    INSERT INTO customers (name, mood) VALUES ('Zoë 日本', 'high'), (E'tab\t\\.\n', NULL);
    INSERT INTO orders SELECT n % 2 + 1, date '2020-01-01' + n / 9, n, 1.0 / n
        FROM generate_series(1, 9000) n;
    INSERT INTO "Odd; Name"."Files"
        VALUES (lo_from_bytea(7001, convert_to(repeat('large ', 50000), 'UTF8')),
                '\x00ff', '-1 day', '{a,""}'),
               (lo_from_bytea(7002, ''), NULL, NULL, NULL)"""


def run(program, *arguments):
    return run_checked([PROGRAMS / program, *map(str, arguments)], env=client_environment())


def check_pgbench(passage, steps, client_tls):
    conninfo = passage.through.conninfo(sslmode=client_tls)
    run("pgbench", "--initialize", "--quiet", f"--init-steps={steps}", conninfo)
    assert passage.direct.query("SELECT count(*), max(aid) FROM pgbench_accounts") == [(100000, 100000)]
    total = CLIENTS * TRANSACTIONS
    for mode in MODES:
        for script in ("tpcb-like", "select-only"):
            load = ["--client", CLIENTS, "--transactions", TRANSACTIONS, "--no-vacuum"]
            report = run("pgbench", *load, "--protocol", mode, "--builtin", script, conninfo)
            assert f"actually processed: {total}/{total}" in report
    [(*sums, count)] = passage.direct.query(BALANCES)
    assert (sums, count) == ([sums[0]] * 4, total * len(MODES))


def test_pgbench_with_tls_to_the_client(passage):
    """The client sends the rows, with COPY."""
    check_pgbench(passage, "dtgvp", client_tls="require")


def test_pgbench_with_tls_to_the_source(new_passage):
    """The server makes the rows."""
    check_pgbench(new_passage(max_connections=4, sslmode="require"), "dtGvp", client_tls="disable")


def test_pgbench_with_pgbouncer_before_the_source(new_passage, source_server):
    database = source_server.create_database()
    with PgbouncerServer(database, default_pool_size=3) as pooler:
        check_pgbench(
            new_passage(database, pooler.database, max_connections=4), "dtgvp", client_tls="disable"
        )


def plain_dump(endpoint):
    """Without the key that is drawn for each dump."""
    return re.sub(r"(?m)^\\(un)?restrict .*", "", run("pg_dump", endpoint.conninfo()))


@pytest.fixture(scope="module")
def shop(source_server):
    database = source_server.create_database()
    database.execute(SHOP)
    return database


@pytest.fixture(scope="module")
def shop_dump(shop):
    dump = plain_dump(shop)
    assert "lowrite" in dump and "Zoë" in dump
    return dump


def test_a_plain_dump_and_its_restoring(new_passage, shop, shop_dump):
    assert plain_dump(new_passage(shop).through) == shop_dump
    copy = new_passage()
    restoring = copy.through.psql("--quiet", input=shop_dump)
    assert (restoring.returncode, restoring.stderr) == (0, "")
    assert plain_dump(copy.direct) == shop_dump


@pytest.mark.parametrize(
    ("dumping", "restoring"),
    [(["--format=custom"], ["--single-transaction"]), (["--format=directory", "--jobs=3"], ["--jobs=3"])],
    ids=["custom", "parallel"],
)
def test_an_archive_and_its_restoring(new_passage, shop, shop_dump, tmp_path, dumping, restoring):
    archive = tmp_path / "archive"
    original, copy = new_passage(shop, max_connections=4), new_passage(max_connections=4)
    run("pg_dump", *dumping, "--no-sync", "--file", archive, original.through.conninfo())
    run("pg_restore", *restoring, "--exit-on-error", "--dbname", copy.through.conninfo(), archive)
    assert plain_dump(copy.direct) == shop_dump


PSQL_SCRIPT = r"""
\set ON_ERROR_STOP off
\set ON_ERROR_ROLLBACK on
\d
\d+ customers
\d+ orders
\d "Odd; Name".*
\df+ twice
\sf keep
\dT+
\dp
\dl
\encoding LATIN1
\encoding
\encoding UTF8
SELECT 1 AS one, now() AS two \gdesc
SELECT 1 \; SELECT 1 / 0 \; SELECT 3;
SELECT missing FROM customers;
BEGIN;
\copy early FROM STDIN CSV
1,2019-01-01,5,
\.
\copy early FROM STDIN CSV
1,never,5,
\.
\copy (SELECT * FROM early ORDER BY day, total LIMIT 3) TO STDOUT CSV HEADER
ROLLBACK;
\set FETCH_COUNT 2
SELECT * FROM orders ORDER BY total LIMIT 5;
"""


def test_psql(new_passage, shop):
    expected = shop.psql(input=PSQL_SCRIPT)
    assert "2019-01-01" in expected.stdout and expected.stderr.count("ERROR") == 3
    found = new_passage(shop).through.psql(input=PSQL_SCRIPT)
    assert (found.stdout, found.stderr) == (expected.stdout, expected.stderr)
