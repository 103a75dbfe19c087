"""Seeded random writes, savepoints, rollbacks and cursors, whose outcomes must be PostgreSQL's."""

import random

import psycopg
import pytest

from harness.endpoint import text_rows

CREATE = """CREATE TEMP TABLE {name} (
    id integer PRIMARY KEY, code text UNIQUE, amount numeric,
    price numeric(7,2) DEFAULT 1.5 CHECK (price >= 0),
    note varchar(30) NOT NULL DEFAULT 'none', day date, tags integer[])"""
NAMES = ["t", "u"]
SUMMARY = "SELECT count(*), md5(string_agg({name}::text, ';' ORDER BY id)) FROM {name}"


class Writer:
    """Makes statements whose outcome does not hang on the order of rows."""

    def __init__(self, seed, key_count):
        self.random = random.Random(seed)
        self.key_count = key_count

    def key(self):
        return self.random.randrange(self.key_count)

    def row(self, key):
        choose = self.random.choice
        code = choose(["NULL", f"'code number ' || {key}", f"'c' || {key}"])
        amount = choose(["NULL", f"{key}", f"{key} * 0.125", f"{key} * 1e30", "'NaN'::numeric"])
        note = choose(["'same'", f"repeat('é', {key} % 30)", f"({key} % 3)::text"])
        day = choose(["NULL::date", f"date '2020-01-01' + {key}"])
        tags = choose(["NULL::integer[]", f"ARRAY[{key}, NULL]"])
        return f"{key}, {code}, {amount}, {key} % 100, {note}, {day}, {tags}"

    def condition(self, name):
        low = self.key()
        return self.random.choice(
            [
                f"{name}.id = {low}",
                f"{name}.id BETWEEN {low} AND {low + self.key() // 4}",
                f"{name}.id % {self.random.randint(2, 9)} = 1",
                f"{name}.price > {self.random.randrange(100)} AND {name}.day IS NOT NULL",
                f"({name}.code = 'c{low}' OR {name}.amount < {low // 20})",
            ]
        )

    def source(self):
        if self.random.random() < 0.5:
            keys = self.random.sample(range(self.key_count), self.random.choice([1, 1, 1, 2, 7]))
            return "VALUES " + ", ".join(f"({self.row(key)})" for key in keys)
        low, step = self.key(), self.random.randint(1, 3)
        series = f"generate_series({low}, {low + self.key() // 2}, {step})"
        return f"SELECT {self.row('g')} FROM {series} g"

    def write(self):
        name, other = self.random.sample(NAMES, 2)
        where = self.condition(name)
        conflict = "ON CONFLICT (id) DO UPDATE SET amount = excluded.amount, note = 'again'"
        statements = {
            f"INSERT INTO {name} {self.source()}": 5,
            f"INSERT INTO {name} {self.source()} ON CONFLICT DO NOTHING": 6,
            f"INSERT INTO {name} {self.source()} {conflict} WHERE {where}": 3,
            f"INSERT INTO {name} (id, code) VALUES (-1 - {self.key()}, 'c{self.key()}')": 1,
            f"INSERT INTO {name} SELECT * FROM {other} {name} WHERE {where} ON CONFLICT DO NOTHING": 2,
            f"INSERT INTO {name} (id) SELECT -id FROM {name} WHERE {where} ON CONFLICT DO NOTHING": 1,
            f"UPDATE {name} SET price = price - {self.random.randint(-9, 3)} WHERE {where}": 5,
            f"UPDATE {name} SET (note, code) = (DEFAULT, NULL), day = day + 1 WHERE {where}": 2,
            f"UPDATE {name} SET id = {self.key()} WHERE id = {self.key()}": 2,
            f"UPDATE {name} SET amount = o.price FROM {other} o WHERE o.id = {name}.id + 1 AND {where}": 2,
            f"DELETE FROM {name} WHERE {where}": 4,
            f"DELETE FROM {name} USING {other} o WHERE o.id / 3 = {name}.id AND {where}": 1,
        }
        (statement,) = self.random.choices(list(statements), list(statements.values()))
        return statement + self.random.choice(["", "", f" RETURNING {name}.*"])

    def statement(self):
        name = self.random.choice(NAMES)
        savepoint = self.random.choice("ab")
        statements = {
            self.write(): 120,
            "BEGIN": 10,
            "COMMIT": 4,
            "ROLLBACK": 4,
            f"SAVEPOINT {savepoint}": 16,
            f"ROLLBACK TO {savepoint}": 10,
            f"RELEASE {savepoint}": 2,
            f"TRUNCATE {name}": 1,
            f"DROP TABLE {name}; {CREATE.format(name=name)}": 1,
            f"ALTER TABLE {name} ALTER amount TYPE numeric USING amount + 1": 1,
            f"CREATE INDEX ON {name} (day)": 1,
            f"DECLARE held CURSOR WITH HOLD FOR SELECT * FROM {name}": 3,
            "FETCH ALL FROM held": 3,
        }
        return self.random.choices(list(statements), list(statements.values()))[0]


def outcome(connection, sql):
    try:
        cursor = connection.execute(sql.encode(), prepare=False)
    except psycopg.DatabaseError as error:
        return error.sqlstate
    return cursor.statusmessage, sorted(text_rows(cursor.pgresult), key=repr)


class Pair:
    def __init__(self, ours, theirs):
        self.ours, self.theirs = ours, theirs

    def run(self, sql):
        expected = outcome(self.theirs, sql)
        assert outcome(self.ours, sql) == expected, sql
        return expected

    def has_failed(self):
        return self.theirs.info.transaction_status == psycopg.pq.TransactionStatus.INERROR

    def has_cursor(self):
        return not self.has_failed() and self.theirs.execute("SELECT FROM pg_cursors").rowcount > 0


@pytest.mark.parametrize(
    ("seed", "key_count", "steps", "flags"),
    [(1, 30, 500, ()), (2, 400, 400, ()), (3, 12_000, 100, ()), (4, 12_000, 80, ("--threads", "4"))],
)
def test_writes_match_postgresql(start_headgate, postgres_database, seed, key_count, steps, flags):
    writer = Writer(seed, key_count)
    with start_headgate(*flags).connect() as ours, postgres_database.connect() as theirs:
        pair = Pair(ours, theirs)
        for name in NAMES:
            pair.run(CREATE.format(name=name))
        for _ in range(steps):
            statement = writer.statement()
            # PostgreSQL will not redefine a table that a cursor reads.
            if statement.startswith(("TRUNCATE", "DROP", "ALTER", "CREATE", "DECLARE")) and pair.has_cursor():
                pair.run("CLOSE ALL")
            pair.run(statement)
            for recovery in ("ROLLBACK TO a", "ROLLBACK TO b", "ROLLBACK"):
                if pair.has_failed():
                    pair.run(recovery)
            for name in NAMES:
                pair.run(SUMMARY.format(name=name))
