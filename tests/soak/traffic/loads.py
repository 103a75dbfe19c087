"""An administrator's work: every kind of change to Delta tables, definitions that come and go, new files."""

import queue
import random

from mixed_writes import Writer

from soak import questions
from soak.questions import Question
from soak.scene import LOADER
from soak.traffic.kind import Kind
from soak.traffic.lake import PARQUET, write_parquet
from soak.traffic.writes import assert_no_stray_files

WRITER_COUNT = 4


def change_tables(client):
    writer = client.kind.idle_writers.get()
    try:
        if error := writer.write_at_random(client.link):
            raise error
        writer.check(client.link)
    finally:
        client.kind.idle_writers.put(writer)


def define_briefly(client):
    question, name = client.kind.question(client), client.scene.fresh("brief")
    form = client.random.choice(("VIEW", "TABLE"))
    client.link.execute(f"CREATE {form} {name} AS {question.sql}")
    question.judge(client.link.execute(f"SELECT * FROM {name} ORDER BY 1").fetchall())
    client.link.execute(f"DROP {form} {name}")


def read_new_file(client):
    rows = sorted(client.random.sample(PARQUET.rows, 20))
    path = client.scene.folder / f"{client.scene.fresh('new')}.{client.random.choice(('csv', 'parquet'))}"
    if path.suffix == ".csv":
        path.write_text("n,bucket,label\n" + "".join("{},{},{}\n".format(*row) for row in rows))
    else:
        write_parquet(path, rows)
    questions.answer(
        client, Question(f"SELECT n, bucket, label FROM read_files('{path}') ORDER BY n", (), rows)
    )
    path.unlink()


class Loads(Kind):
    name = "loads"
    users = (LOADER,)
    acts = (change_tables, define_briefly, read_new_file, read_new_file)
    leavings = ()

    def __init__(self, scene):
        super().__init__(scene)
        seeds = (f"{scene.options.seed} {at}" for at in range(WRITER_COUNT))
        self.writers = [Writer(scene.fresh("writer"), random.Random(seed)) for seed in seeds]
        self.idle_writers = queue.SimpleQueue()
        with scene.server.connect() as connection:
            for writer in self.writers:
                writer.create_tables(connection, scene.folder)
                self.idle_writers.put(writer)

    def table(self, client):
        return PARQUET

    def check_at_end(self):
        with self.scene.server.connect() as connection:
            for writer in self.writers:
                writer.check(connection)
                writer.check_logs(connection)
                for table in writer.lasting:
                    assert_no_stray_files(connection, table)
