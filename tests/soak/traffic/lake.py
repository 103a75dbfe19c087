"""Reads of Parquet files and of a Delta table."""

import pyarrow as pa
import pyarrow.parquet as pq

from soak import questions
from soak.facts import Facts
from soak.questions import Question
from soak.traffic.kind import Kind

PARQUET = Facts("main.public.facts", salt=13)
DELTA = Facts("main.public.delta_facts", salt=17)


def write_parquet(path, rows):
    columns = dict(zip(("n", "bucket", "label"), zip(*rows, strict=True), strict=True))
    schema = pa.schema({"n": pa.int32(), "bucket": pa.int32(), "label": pa.string()})
    pq.write_table(pa.table(columns, schema), path, row_group_size=2000)


def ask_as_user(client):
    """All users send one text, and a row filter gives each its own answer."""
    link = client.link
    total = sum(n for n in range(1, 101) if f"user_{n % 4}" == client.user)
    Question("SELECT sum(n) FROM guarded", (), [(total,)]).judge(
        link.execute("SELECT sum(n) FROM guarded").fetchall()
    )


def spill(client):
    client.link.execute("BEGIN")
    client.link.execute("SET LOCAL spill_threshold = 1")
    questions.answer(client, questions.join(client, PARQUET, DELTA))
    client.link.execute("COMMIT")


def tag(client):
    client.link.execute(f"SET query_tags = 'job:{client.scene.fresh('job')}'")
    questions.ask(client)


class Lake(Kind):
    name = "lake"
    share = 5
    acts = (*Kind.acts, *(ask_as_user,) * 4, spill, tag)

    def __init__(self, scene):
        super().__init__(scene)
        (folder := scene.folder / "facts").mkdir()
        for part in range(4):
            write_parquet(folder / f"{part}.parquet", PARQUET.rows[part::4])
        write_parquet(seed := scene.folder / "seed.parquet", DELTA.rows)
        scene.server.add_parquet_table(PARQUET.table, folder)
        scene.server.execute(
            f"CREATE TABLE {DELTA.table} AS SELECT * FROM read_files('{seed}')",
            "CREATE TABLE guarded AS SELECT n FROM generate_series(1, 100) AS n",
            "CREATE FUNCTION is_mine(n integer) RETURNS boolean RETURN 'user_' || n % 4 = current_user",
            "ALTER TABLE guarded SET ROW FILTER is_mine ON (n)",
        )

    def table(self, client):
        return client.random.choice((PARQUET, DELTA))

    def question(self, client):
        return questions.join(client, PARQUET, DELTA) if client.chance(0.2) else super().question(client)
