"""Planned reads of the sources: alone, joined with each other, and joined with the lake."""

from soak import questions
from soak.questions import Question
from soak.traffic.kind import Kind
from soak.traffic.lake import PARQUET


def see_change(client):
    """The text is the same each time, so any cache of foreign rows would show."""
    source, amount = client.use(client.random.choice(client.scene.sources)), next(client.scene.numbers)
    source.run(f"UPDATE cells SET amount = {amount} WHERE id = {client.number}")
    template = f"SELECT amount FROM {source.prefix}.cells JOIN {PARQUET.table} ON n = id + 1 WHERE id = %s"
    questions.answer(client, Question(template, (client.number,), [(amount,)]))


def see_new_table(client):
    source, name = client.use(client.random.choice(client.scene.sources)), client.scene.fresh("brief")
    client.kind.litter[name] = source
    source.run(f"CREATE TABLE {name} AS SELECT n AS {name}_n FROM facts WHERE n = 7")
    questions.answer(client, Question(f"SELECT {name}_n FROM {source.prefix}.{name}", (), [(7,)]))


def list_columns(client):
    """A source that is down, or busy for two seconds, is left out, with a warning."""
    source = client.random.choice(client.scene.sources)
    sql = f"""SELECT column_name FROM information_schema.columns
              WHERE table_schema = '{source.prefix}' AND table_name = 'facts' ORDER BY ordinal_position"""
    link = client.link
    client.notices.clear()
    rows = link.execute(sql).fetchall()
    if not rows and any(f'"{source.catalog}"' in notice for notice in client.notices):
        return "left out"
    Question(sql, (), [("n",), ("bucket",), ("label",)]).judge(rows)


class Federated(Kind):
    name = "federated"
    share = 5
    acts = (*Kind.acts, *(see_change,) * 12, see_new_table, list_columns)

    def __init__(self, scene):
        super().__init__(scene)
        self.litter = {}

    def table(self, client):
        return client.use(client.random.choice(self.scene.restarted)).facts

    def question(self, client):
        if client.chance(0.6):
            return super().question(client)
        other = self.table(client) if client.chance(0.5) else PARQUET
        return questions.join(client, self.table(client), other)

    def check_at_rest(self):
        while self.litter:
            name, source = self.litter.popitem()
            source.run(f"DROP TABLE IF EXISTS {name}")
