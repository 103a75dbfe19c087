"""Headgate with many clients at once, and with a short query beside long ones."""

import contextlib
import itertools
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg

from bench import engines, race
from bench.report import verdict

CLIENTS = 32
LONE_PASSES = 4
SHORT_MILLISECONDS = 10
MOST_SHORT_MILLISECONDS = 50
# Each suite's largest table, a column of it with few values, and one with many.
LARGEST_TABLES = {
    "tpch": ("lineitem", "l_linenumber", "l_comment"),
    "tpcds": ("store_sales", "ss_store_sk", "ss_net_paid"),
    "weblog": ("views", "status", "url"),
}
# The seconds for which each is run, again and again if it ends sooner.
LONG_QUERIES = {
    "a join": (10, "SELECT count(*) FROM {0} a JOIN {0} b USING ({1}) WHERE a.{2} < b.{2}"),
    "a grouping": (
        3,
        "SELECT count(*) FROM (SELECT {1}, {2}, count(*) AS n FROM {0} GROUP BY 1, 2) g WHERE n > 1",
    ),
    "a sort": (3, "SELECT {2} FROM {0} ORDER BY {1}, {2} OFFSET 1000000000"),
    "a window": (3, "SELECT max(place) FROM (SELECT rank() OVER (ORDER BY {2}) AS place FROM {0}) w"),
}


def queries_per_second(headgate, queries, client_count, passes):
    """Each client goes through the suite, from a place of its own. Also gives the wrong answers."""

    def work(session, first):
        turns = (queries[(first + step) % len(queries)] for step in range(passes * len(queries)))
        return [(query, session.execute(query.sql).fetchall()) for query in turns]

    with contextlib.ExitStack() as stack, ThreadPoolExecutor(client_count) as pool:
        sessions = [stack.enter_context(headgate.connect()) for _ in range(client_count)]
        start = time.perf_counter()
        replies = [reply for each in pool.map(work, sessions, range(client_count)) for reply in each]
        seconds = time.perf_counter() - start
    distinct = {(query.name, repr(rows)): (query, rows) for query, rows in replies}.values()
    return len(replies) / seconds, list(filter(None, (race.difference(headgate, *each) for each in distinct)))


def times_beside(headgate, short, statements, seconds):
    """The short query's milliseconds, while another client runs the statements in a loop."""
    deadline = time.monotonic() + seconds

    def keep_busy():
        with headgate.connect() as session, contextlib.suppress(psycopg.errors.QueryCanceled):
            for sql in itertools.cycle(statements):
                session.execute(
                    f"SET statement_timeout = {max(1, round((deadline - time.monotonic()) * 1000))}"
                )
                session.execute(sql)

    times = []
    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(keep_busy)
        while not busy.done():
            time.sleep(0.02)
            times.append(headgate.run(short.sql)[0])
        busy.result()
    return times


def measure(setting, queries, suite):
    """Gives a description of each wrong answer."""
    with engines.Headgate(setting) as headgate:
        race.warm_up(headgate, queries * 2)
        alone = {query.name: min(headgate.run(query.sql)[0] for _ in range(2)) for query in queries}
        short = min(queries, key=lambda query: abs(alone[query.name] - SHORT_MILLISECONDS))
        print(f"{short.name} alone takes {alone[short.name]:.1f} ms")
        loads = {
            label: ([sql.format(*LARGEST_TABLES[suite])], seconds)
            for label, (seconds, sql) in LONG_QUERIES.items()
        }
        for label, load in (loads | {"the suite": ([query.sql for query in queries], 3)}).items():
            times = times_beside(headgate, short, *load)
            median, slowest = statistics.median(times), max(times)
            print(
                f"beside {label:<11} median {median:5.1f} ms, slowest of {len(times)} {slowest:.1f} ms",
                end="",
            )
            print(verdict(MOST_SHORT_MILLISECONDS, slowest < MOST_SHORT_MILLISECONDS), flush=True)
        one, wrong_alone = queries_per_second(headgate, queries, 1, LONE_PASSES)
        many, wrong_together = queries_per_second(headgate, queries, CLIENTS, 1)
        print(
            f"one client {one:.1f} queries a second, {CLIENTS} clients {many:.1f}"
            + verdict("no fewer", many >= one)
        )
        return wrong_alone + wrong_together
