"""Queries with their answers, which Python computes, and the acts that ask the questions of any kind.

An act returns None if it has had a right answer, or else a word for what happened instead."""

import collections
import contextlib
import dataclasses
import select
import threading
import time

import psycopg

from soak.facts import ROWS


@dataclasses.dataclass
class Question:
    template: str  # with a %s for each value
    values: tuple
    rows: list

    @property
    def sql(self):
        return self.template % self.values

    def judge(self, rows, count=None):
        """With `count`, they are only the first so many."""
        expected = self.rows[:count]
        assert rows == expected, (
            f"{self.sql} gave {len(rows)} rows, {rows[:3]}, not {len(expected)}, {expected[:3]}"
        )


def choose_range(client):
    """A third of them are popular, so that caches are hit too."""
    if client.chance(0.3):
        return 1000 * client.random.randrange(1, 4), 3100
    low = client.random.randrange(1, ROWS - 300)
    return low, low + client.random.randrange(300)


def list_rows(client, facts):
    low, high = choose_range(client)
    high = min(high, low + 150)
    template = f"SELECT n, bucket, label FROM {facts.table} WHERE n BETWEEN %s AND %s ORDER BY n"
    return Question(template, (low, high), facts.between(low, high))


def look_up(client, facts):
    n, _, label = client.random.choice(facts.rows)
    alias = client.scene.fresh("label") if client.chance(0.5) else "label"
    return Question(f"SELECT label AS {alias} FROM {facts.table} WHERE n = %s", (n,), [(label,)])


def sum_groups(client, facts):
    low, high = choose_range(client)
    sums = collections.Counter()
    for n, bucket, _ in facts.between(low, high):
        sums[bucket] += n
    template = f"SELECT bucket, sum(n) FROM {facts.table} WHERE n BETWEEN %s AND %s GROUP BY 1 ORDER BY 1"
    return Question(template, (low, high), sorted(sums.items()))


def join(client, left, right):
    low, high = choose_range(client)
    pairs = zip(left.between(low, high), right.between(low, high), strict=True)
    template = f"""SELECT count(*), sum(a.bucket * b.bucket)
                   FROM {left.table} a JOIN {right.table} b USING (n) WHERE n BETWEEN %s AND %s"""
    return Question(template, (low, high), [(high - low + 1, sum(a[1] * b[1] for a, b in pairs))])


def of_one_table(client, facts):
    return client.random.choice((list_rows, look_up, look_up, sum_groups))(client, facts)


def answer(client, question):
    """By the simple protocol or the extended one, with a named statement or not, as text or binary."""
    if client.chance(0.4):
        cursor = client.link.execute(question.sql, prepare=False)
    else:
        options = {"prepare": client.chance(0.5), "binary": client.chance(0.5)}
        cursor = client.link.execute(question.template, question.values, **options)
    question.judge(cursor.fetchall())


def ask(client):
    answer(client, client.kind.question(client))


def ask_in_transaction(client):
    link = client.link
    link.execute(f"BEGIN ISOLATION LEVEL {client.random.choice(('READ COMMITTED', 'REPEATABLE READ'))}")
    savepoint = client.scene.fresh("mark")
    link.execute(f"SAVEPOINT {savepoint}")
    with contextlib.suppress(psycopg.errors.DivisionByZero):
        link.execute("SELECT 1 / 0")
        raise AssertionError("a division by zero succeeded")
    link.execute(f"ROLLBACK TO {savepoint}")
    ask(client)
    client.linger()
    ask(client)
    link.execute("COMMIT")


def prepare_by_name(client):
    question, name = client.kind.question(client), client.scene.fresh("statement")
    client.link.execute(f"PREPARE {name} AS {question.sql}")
    question.judge(client.link.execute(f"EXECUTE {name}").fetchall())
    client.link.execute(f"DEALLOCATE {name}")


def fetch_by_cursor(client):
    question, name, link = client.kind.question(client), client.scene.fresh("cursor"), client.link
    is_held, count = client.chance(0.3), client.random.randrange(1, 50)
    link.execute("BEGIN")
    link.execute(f"DECLARE {name} CURSOR {'WITH HOLD' if is_held else ''} FOR {question.sql}")
    rows = link.execute(f"FETCH {count} FROM {name}").fetchall()
    question.judge(rows, count)
    if is_held:
        link.execute("COMMIT")
    client.linger()
    if client.chance(0.6):
        question.judge(rows + link.execute(f"FETCH ALL FROM {name}").fetchall())
    link.execute(f"CLOSE {name}" if is_held else "COMMIT")


def copy_out(client):
    question = client.kind.question(client)
    with client.link.cursor().copy(f"COPY ({question.sql}) TO STDOUT") as copy:
        rows = list(copy.rows())
    dataclasses.replace(question, rows=[tuple(map(str, row)) for row in question.rows]).judge(rows)


def copy_to_temporary_table(client):
    name, link = client.scene.fresh("scratch"), client.link
    numbers = client.random.sample(range(10**6), 40)
    link.execute(f"CREATE TEMP TABLE {name} (n integer PRIMARY KEY)")
    with link.cursor().copy(f"COPY {name} FROM STDIN") as copy:
        copy.write("".join(f"{n}\n" for n in numbers))
    client.linger()
    link.execute(f"DELETE FROM {name} WHERE n % 2 = 0")
    answer(client, Question(f"SELECT n FROM {name} ORDER BY n", (), [(n,) for n in sorted(numbers) if n % 2]))
    link.execute(f"DROP TABLE {name}")


def cancel(client):
    """The answer is right, or there is none. The cancel must not reach the statement after it."""
    question, link = client.kind.question(client), client.link
    timer = threading.Timer(client.random.random() / 200, link.cancel_safe)
    timer.start()
    try:
        question.judge(link.execute(question.sql, prepare=False).fetchall())
    except psycopg.errors.QueryCanceled:
        return "cancelled"
    finally:
        timer.join()


def read_late(client):
    """More than the buffers hold waits for the client. It is whole or an error, and never short."""
    facts, link = client.kind.table(client), client.link.pgconn
    link.send_query(f"SELECT n, repeat(label, 4) FROM {facts.table}".encode())
    time.sleep(client.random.random() * 2)
    while link.is_busy():
        select.select([link.socket], [], [])
        link.consume_input()
    *_, result = iter(link.get_result, None)
    if result.status == psycopg.pq.ExecStatus.FATAL_ERROR:
        raise psycopg.errors.error_from_result(result)
    assert result.ntuples == ROWS, f"{facts.table} gave {result.ntuples} rows"
    for at in client.random.sample(range(ROWS), 20):
        assert result.get_value(at, 1).decode() == facts.rows[int(result.get_value(at, 0)) - 1][2] * 4


def start_flood(client):
    """Asks for far more rows than the buffers hold, and reads none yet."""
    sql = f"SELECT n, repeat(label, 50) FROM {client.kind.table(client).table}"
    client.link.pgconn.send_query(client.random.choice((sql, f"COPY ({sql}) TO STDOUT")).encode())
    time.sleep(client.random.choice((0, 0.005, 0.3)))


def cancel_sleep(client):
    """This one cannot end by itself. A cancel that comes before it has begun is lost, so several are sent."""
    sql = f"SELECT pg_sleep(600) FROM {client.kind.table(client).table} WHERE n = 1"
    link, has_ended = client.link, threading.Event()

    def insist():
        while not has_ended.wait(0.2):
            link.cancel_safe()

    canceller = threading.Thread(target=insist)
    canceller.start()
    try:
        link.execute(sql, prepare=False)
    except psycopg.errors.QueryCanceled:
        return "cancelled"
    finally:
        has_ended.set()
        canceller.join()
    raise AssertionError("the statement was not cancelled")


def reconnect(client):
    client.hang_up()
    ask(client)


def vanish_in_result(client):
    start_flood(client)
    client.vanish()
    return "vanished"


def vanish_with_state(client):
    """Leaves a temporary table, a prepared statement, a transaction and a cursor behind."""
    sql = client.kind.question(client).sql
    client.link.execute("CREATE TEMP TABLE left_behind (n integer)")
    for statement in (
        f"PREPARE left_behind AS {sql}",
        "BEGIN",
        f"DECLARE c CURSOR FOR {sql}",
        "FETCH 1 FROM c",
    ):
        client.link.execute(statement)
    client.vanish()
    return "vanished"


ACTS = (
    *(ask,) * 40,
    *(ask_in_transaction, prepare_by_name, fetch_by_cursor, copy_out) * 4,
    *(copy_to_temporary_table, copy_to_temporary_table, read_late),
)
CANCELS = (cancel, cancel, cancel, cancel_sleep)
LEAVINGS = (reconnect, reconnect, vanish_in_result, vanish_with_state)
