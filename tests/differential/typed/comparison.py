"""Runs random statements on both servers and counts what happens."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from types import SimpleNamespace

from differential.typed.expressions import ExpressionGenerator, expression_tables
from differential.typed.queries import QueryGenerator, query_tables
from differential.typed.signatures import read_signatures
from differential.typed.statement import NOT_SUPPORTED, TIMED_OUT, agree, ask, described_columns
from harness.sqllogic.tables import Table

QUERY_SHARE = 0.4
ZONES = ["UTC", "America/New_York", "Asia/Kolkata"]
SETTINGS = ["optimizer = on", "optimizer = on", "optimizer = off", "batch_rows = 3", "spill_threshold = 1"]


@dataclass
class Tally:
    outcomes: Counter = field(default_factory=Counter)
    differences: dict = field(default_factory=lambda: defaultdict(list))
    refusals: Counter = field(default_factory=Counter)

    def share(self, outcome):
        return self.outcomes[outcome] / self.outcomes.total()

    def add(self, statement, ours, theirs, circumstances):
        if ours.sqlstate == NOT_SUPPORTED != theirs.sqlstate:
            outcome = "refused"
            self.refusals[ours.message] += 1
        elif agree(statement, ours, theirs):
            outcome = "error" if ours.sqlstate else "rows" if ours.rows else "empty"
        else:
            outcome = "different"
            text = f"{statement.sql}\n    {circumstances}\n    Headgate:   {ours}\n    PostgreSQL: {theirs}"
            self.differences[statement.topic].append(text)
        self.outcomes[outcome] += 1

    def report(self, examples=2):
        lines = [
            f"{topic} ({len(texts)}): {text}"
            for topic, texts in sorted(self.differences.items())
            for text in sorted(texts, key=len)[:examples]
        ]
        lines += [f"0A000 ({count}): {message}" for message, count in self.refusals.most_common(20)]
        return "\n".join(
            [
                *lines,
                f"{self.outcomes.total()} statements: {self.outcomes['different']} differ, "
                f"{self.share('refused'):.2%} give 0A000, {self.share('rows'):.1%} return rows, "
                f"{self.share('empty'):.1%} return none, {self.share('error'):.1%} fail on both",
            ]
        )


def create_tables(source, ours, theirs, directory):
    for name, columns, rows in [*expression_tables(source), *query_tables(source)]:
        table = Table(SimpleNamespace(header=f"table {name} ({', '.join(columns)})", body=[]))
        table.rows = rows
        table.create_on_postgresql(theirs)
        table.create_on_headgate(ours, directory / f"{name}.parquet")


def compare(seed, count, headgate, postgres, directory, tally):
    """Adds `count` statements to the tally. Both databases must be empty. The seed decides everything."""
    source = random.Random(seed)
    with headgate.connect() as ours, postgres.connect() as theirs:
        create_tables(source, ours, theirs, directory)
        zone, setting = source.choice(ZONES), source.choice(SETTINGS)
        ours.execute(f"SET TimeZone = '{zone}'; SET statement_timeout = '20s'; SET {setting}")
        theirs.execute(f"SET TimeZone = '{zone}'; SET statement_timeout = '1s'")
        expressions, queries = ExpressionGenerator(source, read_signatures(theirs)), QueryGenerator(source)
        done = 0
        while done < count:
            statement = (queries if source.random() < QUERY_SHARE else expressions).statement()
            expected = ask(theirs, statement.sql)
            # Neither is an answer: PostgreSQL plans only some full joins.
            if expected.sqlstate != TIMED_OUT and not expected.message.startswith("FULL JOIN is only"):
                actual = ask(ours, statement.sql)
                if actual.columns and expected.columns and actual.columns != expected.columns:
                    expected.columns = described_columns(theirs, statement.sql)
                tally.add(statement, actual, expected, f"seed {seed}, {zone}, {setting}")
                done += 1
