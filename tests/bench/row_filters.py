"""What a row filter and a mask cost, against the same expressions in the query, on Parquet and on PostgreSQL.

    .venv/bin/python tests/bench/row_filters.py

Each figure is Headgate's processor time for one prepared statement, the least of several rounds.
"""

import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.endpoint import Endpoint
from harness.headgate import HeadgateServer
from harness.postgres import PostgresServer

ROW_COUNT = 1_000_000
REGIONS = ["east", "west", "north", "south"]
ROUNDS = 15
FILTER = "(current_user = 'admin' OR region = 'east')"
MASK = "CASE WHEN current_user = 'reader' THEN amount END"
# Each with how often a round runs it.
QUERIES = {
    "look-up": ("SELECT id, {amount} FROM {table} WHERE {kept} AND id = 4000", 1000),
    "aggregate": ("SELECT count(*), sum({amount}) FROM {table} WHERE {kept}", 10),
    "export": ("SELECT id, {amount} FROM {table} WHERE {kept} AND id < 200000", 10),
}


def load(headgate, source, path):
    ids = range(ROW_COUNT)
    pq.write_table(
        pa.table({"id": ids, "region": REGIONS * (ROW_COUNT // len(REGIONS)), "amount": ids}), path
    )
    for name in ("plain", "protected"):
        headgate.add_parquet_table(name, path)
        source.execute(
            f"CREATE TABLE {name} AS SELECT id, (ARRAY{REGIONS})[id % 4 + 1] AS region, id AS amount "
            f"FROM generate_series(0::int8, {ROW_COUNT - 1}) id",
            f"ALTER TABLE {name} ADD PRIMARY KEY (id)",
            f"VACUUM ANALYZE {name}",
        )
    headgate.attach("pg", source)
    headgate.execute(
        "CREATE USER reader PASSWORD 'reader'",
        f"CREATE FUNCTION in_east(region STRING) RETURN {FILTER}",
        f"CREATE FUNCTION shown(amount BIGINT) RETURN {MASK}",
    )
    for catalog in ("main", "pg"):
        headgate.execute(
            f"GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG {catalog} TO reader",
            f"ALTER TABLE {catalog}.public.protected SET ROW FILTER in_east ON (region)",
            f"ALTER TABLE {catalog}.public.protected ALTER amount SET MASK shown",
        )


def processor_nanoseconds(pid):
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))


def microseconds_each(headgate, session, sql, count):
    before = processor_nanoseconds(headgate.pid)
    for _ in range(count):
        session.execute(sql, prepare=True)
    return (processor_nanoseconds(headgate.pid) - before) / count / 1000


def compare(headgate, session, catalog, sql, count):
    by_hand = sql.format(table=f"{catalog}.public.plain", kept=FILTER, amount=MASK)
    by_policy = sql.format(table=f"{catalog}.public.protected", kept="true", amount="amount")
    assert sorted(session.execute(by_hand)) == sorted(session.execute(by_policy))
    rounds = [
        [microseconds_each(headgate, session, it, count) for it in (by_hand, by_policy)]
        for _ in range(ROUNDS)
    ]
    where, policy = map(min, zip(*rounds, strict=True))
    return f"WHERE {where:,.0f} µs, policies {policy:,.0f} µs, ratio {policy / where:.2f}"


def main():
    with tempfile.TemporaryDirectory() as name, PostgresServer() as postgres:
        directory = Path(name)
        with HeadgateServer(directory / "server") as headgate:
            load(headgate, postgres.create_database(), directory / "rows.parquet")
            with Endpoint(headgate.port, "reader", "reader", "main").connect(sslmode="disable") as session:
                for store, catalog in (("Parquet", "main"), ("PostgreSQL", "pg")):
                    for label, (sql, count) in QUERIES.items():
                        print(
                            f"{store}, {label}: {compare(headgate, session, catalog, sql, count)}", flush=True
                        )


if __name__ == "__main__":
    main()
