"""Does everything at once to one server, checks each answer, and then that the server comes to rest.
It is meant for the sanitizers' builds: PYTHONPATH=tests python -m warehouse.turmoil --seconds 60"""

import argparse
import collections
import contextlib
import faulthandler
import random
import socket
import tempfile
import threading
import time
import traceback
from pathlib import Path

import psycopg
import requests

from harness.headgate import HeadgateServer
from harness.process import wait_until
from harness.scram import scram_verifier

STATEMENTS = "/api/2.0/sql/statements"
USER, PASSWORD = "crowd", "password-of-crowd"
HOUSES = ("default", "narrow", "wide", "fleeting")
ROWS = 100_000
ENDLESS = "SELECT pg_sleep(600)"
# Cancelled, no such warehouse, one of that name already, and a conflict between two changes.
EXPECTED = {"57014", "42704", "42710", "40001"}
SYSTEM_TABLES = (
    *("billing.data_processed", "billing.usage", "compute.warehouse_events", "compute.warehouses"),
    *("query.active", "query.history", "query.insights", "query.operators", "query.profiles"),
    *("query.result_cache", "query.sources"),
)


def create_warehouse(name):
    size, clusters = ("Small", 3) if name == "wide" else ("2X-Small", 1)
    options = f"size '{size}', max_clusters {clusters}, auto_stop_mins 0.002, scale_down_mins 0.002"
    return f"CREATE WAREHOUSE {name} OPTIONS ({options})"


class Scene:
    """What the clients share. `ledger` has from `committed` to `attempted` pairs of rows that sum to 0."""

    def __init__(self, server):
        self.server = server
        self.lock = threading.Lock()
        self.attempted = self.committed = 0
        self.counts = collections.Counter()
        self.faults = []
        self.is_over = self.is_stopping = False


class Client:
    def __init__(self, scene, seed):
        self.scene = scene
        self.random = random.Random(seed)
        self.link = None
        self.http = requests.Session()
        self.http.trust_env = False
        self.http.auth = (USER, PASSWORD)

    def house(self):
        return self.random.choice((*HOUSES, "narrow", "narrow"))

    def connect(self):
        login = {"user": USER, "password": PASSWORD, "sslmode": "disable"}
        self.link = self.scene.server.connect(**login)
        self.link.execute(f"USE WAREHOUSE {self.house()}")

    def pause(self, longest=0.05):
        time.sleep(self.random.random() * longest)

    def question(self):
        """A query, and a check of its rows as integers. Half of them are among a few that others ask too."""
        count = self.random.choice((10, 5000, 60_000, self.random.randrange(1, ROWS)))
        count = self.random.choice((count, 5000))
        least = self.scene.committed
        return self.random.choice((
            (f"SELECT count(*), sum(n) FROM numbers WHERE n <= {count}",
             lambda rows: rows == [(count, count * (count + 1) // 2)]),
            (f"SELECT n, 2 * n FROM numbers WHERE n <= {count // 3 + 1} ORDER BY n",
             lambda rows: rows == [(n, 2 * n) for n in range(1, count // 3 + 2)]),
            (f"SELECT count(DISTINCT a.pad) FROM numbers a JOIN numbers b USING (n) WHERE n <= {count}",
             lambda rows: rows == [(count,)]),
            (f"WITH s AS MATERIALIZED (SELECT n FROM numbers WHERE n <= {count}) "
             "SELECT count(*) FROM s a JOIN s b USING (n)", lambda rows: rows == [(count,)]),
            (f"SELECT count(*) FROM itself.public.numbers WHERE n <= {count}",
             lambda rows: rows == [(count,)]),
            ("SELECT count(*) / 2, sum(amount) FROM ledger",
             lambda rows: least <= rows[0][0] <= self.scene.attempted and rows[0][1] == 0),
        ))  # fmt: skip

    @staticmethod
    def judge(sql, check, rows):
        rows = [tuple(map(int, row)) for row in rows]
        assert check(rows), f"{sql} gave {len(rows)} rows: {rows[:3]}"

    # PostgreSQL's protocol.

    def ask(self):
        sql, check = self.question()
        options = {"prepare": self.random.random() < 0.3, "binary": self.random.random() < 0.3}
        self.judge(sql, check, self.link.execute(sql, **options).fetchall())

    def fetch_by_cursor(self):
        sql, check = self.question()
        with self.link.transaction(), self.link.cursor("c", withhold=self.random.random() < 0.2) as cursor:
            rows = cursor.execute(sql).fetchmany(self.random.randrange(1, 3000))
            self.link.execute(f"SET application_name = 'client {self.random.random()}'")
            if self.random.random() < 0.6:
                self.judge(sql, check, rows + cursor.fetchall())

    def write(self):
        with self.scene.lock:
            self.scene.attempted += 1
        self.link.execute("INSERT INTO ledger VALUES (7), (-7)")
        with self.scene.lock:
            self.scene.committed += 1

    def sleep(self):
        self.link.execute(f"SELECT pg_sleep({self.random.random() / 2})")

    def take_lock(self):
        self.link.execute("SELECT pg_advisory_xact_lock(1), pg_sleep(0.01)")

    def copy_in(self):
        with self.link.cursor().copy("COPY scraps FROM STDIN") as copy:
            copy.write_row([1])
            self.pause(self.random.choice((0.01, 1)))

    def explain(self):
        self.link.execute(f"EXPLAIN ANALYZE {self.question()[0]}")

    def time_out(self):
        with self.link.transaction():
            self.link.execute(f"SET LOCAL statement_timeout = {self.random.randrange(1, 40)}")
            self.ask()
            self.link.execute(ENDLESS)

    def cancel(self):
        timer = threading.Timer(self.random.random() / 30, self.send_cancel, [self.link])
        timer.start()
        try:
            self.ask()
        finally:
            timer.join()

    @staticmethod
    def send_cancel(link):
        with contextlib.suppress(psycopg.Error):
            link.cancel_safe()

    def vanish(self):
        """Perhaps after it has left a large result unread for longer than the server's patience."""
        large = "SELECT *, pad, pad FROM numbers"
        sql = self.random.choice((ENDLESS, large, large, f"COPY ({large}) TO STDOUT", self.question()[0]))
        self.link.pgconn.send_query(sql.encode())
        self.pause(self.random.choice((0.01, 1.5)))
        with socket.fromfd(self.link.fileno(), socket.AF_INET, socket.SOCK_STREAM) as line:
            line.shutdown(socket.SHUT_RDWR)
        self.link.close()

    def read_late(self):
        link = self.link.pgconn
        link.send_query(b"SELECT *, pad, pad FROM numbers")
        self.pause(1.5)
        while link.is_busy():
            self.pause(0.002)
            link.consume_input()
        result, *_ = iter(link.get_result, None)
        if result.status == psycopg.pq.ExecStatus.FATAL_ERROR:
            raise psycopg.errors.error_from_result(result)
        assert result.ntuples == ROWS

    def look(self):
        table = self.random.choice((*SYSTEM_TABLES, "query.active", "query.active"))
        self.link.execute(f"SELECT max(length(t::text)) FROM (SELECT * FROM system.{table} LIMIT 500) t")

    def administer(self):
        house = self.random.choice(HOUSES[1:])
        size = self.random.choice(("2X-Small", "Large"))
        self.link.execute(self.random.choice((
            f"STOP WAREHOUSE {self.random.choice(HOUSES)}",
            f"START WAREHOUSE {house}",
            f"ALTER WAREHOUSE {house} SET (size '{size}', max_clusters {self.random.choice((1, 1, 2))})",
            f"ALTER WAREHOUSE {house} SET TAGS (round = '{self.random.random()}')",
            "DROP WAREHOUSE fleeting",
            create_warehouse("fleeting"),
            f"BEGIN; {create_warehouse('unborn')}; USE WAREHOUSE unborn; SELECT 1; ROLLBACK",
            "CLEAR CACHE",
            "OPTIMIZE ledger",
        )))  # fmt: skip

    # HTTP.

    def call(self, method, path, **options):
        answer = self.http.request(method, self.scene.server.url(path), timeout=300, **options)
        if answer.status_code == 404 and "warehouse" in answer.text:
            raise psycopg.errors.UndefinedObject
        assert answer.ok, f"{path}: {answer.text}"
        return answer

    def submit(self, sql, wait="0s", **options):
        body = {"statement": sql, "warehouse_id": self.house(), "wait_timeout": wait} | options
        return self.call("POST", STATEMENTS, json=body).json()

    def await_end(self, statement):
        while statement["status"]["state"] in ("PENDING", "RUNNING"):
            self.pause()
            statement = self.call("GET", f"{STATEMENTS}/{statement['statement_id']}").json()
        if statement["status"]["state"] != "SUCCEEDED":
            raise psycopg.errors.lookup(statement["status"]["sql_state"])(statement["status"])
        return statement

    def ask_by_rest(self):
        sql, check = self.question()
        statement = self.submit(sql, self.random.choice(("0s", "5s")))
        if self.random.random() < 0.2:
            self.call("POST", f"{STATEMENTS}/{statement['statement_id']}/cancel")
        self.judge(sql, check, self.await_end(statement)["result"]["data_array"])

    def cancel_by_rest(self):
        statement = self.submit(ENDLESS)
        self.pause(self.random.choice((0, 0.5)))
        self.call("POST", f"{STATEMENTS}/{statement['statement_id']}/cancel")
        self.await_end(statement)

    def download(self):
        limit = self.random.randrange(1, ROWS)
        options = {"disposition": "EXTERNAL_LINKS", "format": "CSV", "row_limit": limit}
        statement = self.await_end(self.submit("SELECT n, pad FROM numbers", "5s", **options))
        assert statement["manifest"]["total_row_count"] == limit
        link = statement["result"]["external_links"][0]
        with self.http.get(link["external_link"], stream=True, timeout=300) as answer:
            assert self.random.random() < 0.5 or len(answer.content) == link["byte_count"]

    def vanish_by_rest(self):
        body = {"statement": "SELECT pg_sleep(0.3)", "warehouse_id": self.house(), "wait_timeout": "5s"}
        with contextlib.suppress(requests.Timeout):
            self.http.post(self.scene.server.url(STATEMENTS), json=body, timeout=(300, 0.02))

    def look_by_rest(self):
        paths = ("/metrics", "/api/2.0/sql/warehouses", "/api/2.0/sql/history/queries?include_metrics=true")
        self.call("GET", self.random.choice(paths))

    ACTS = (
        *(ask, ask, ask, ask, ask, fetch_by_cursor, write, sleep, sleep, time_out, cancel, vanish, read_late),
        *(take_lock, copy_in, explain),
        *(
            look,
            look,
            administer,
            ask_by_rest,
            ask_by_rest,
            cancel_by_rest,
            download,
            vanish_by_rest,
            look_by_rest,
        ),
    )

    def act(self):
        act = self.random.choice(self.ACTS)
        try:
            if self.link is None or self.link.closed:
                self.connect()
            act(self)
            return act.__name__
        except psycopg.Error as error:
            if error.sqlstate not in EXPECTED:
                raise
            self.hang_up()
            return f"{act.__name__} {error.sqlstate}"

    def hang_up(self):
        if self.link is not None:
            self.link.close()

    def run(self):
        while not self.scene.is_over and not self.scene.is_stopping:
            try:
                outcome = self.act()
                with self.scene.lock:
                    self.scene.counts[outcome] += 1
            except Exception:
                self.hang_up()
                if not self.scene.is_stopping:
                    self.scene.faults.append(traceback.format_exc(limit=-4))
        self.hang_up()
        self.http.close()


@contextlib.contextmanager
def crowd(scene, seeds):
    scene.is_over = False
    threads = [threading.Thread(target=Client(scene, seed).run, daemon=True) for seed in seeds]
    for thread in threads:
        thread.start()
    yield
    scene.is_over = True
    faulthandler.dump_traceback_later(120)  # shows what a client that hangs has sent
    for thread in threads:
        thread.join()
    faulthandler.cancel_dump_traceback_later()


def come_to_rest(server):
    """What the server holds once nothing runs and its caches are empty."""
    busy = (
        "SELECT (SELECT sum(running + queued) FROM system.compute.warehouses) + (SELECT count(*) - 1 FROM "
        "system.query.active) + (SELECT waiting FROM system.query.result_cache)"
    )
    wait_until(lambda: server.query(busy) == [(0,)], "the last statement to end")
    server.execute("CLEAR CACHE")
    time.sleep(21)  # results over HTTP expire in ten seconds, and are swept away every ten
    lines = (line.rpartition(" ") for line in server.request("GET", "/metrics").text.splitlines())
    names = (
        "headgate_memory_used",
        "headgate_spill_used",
        "process_resident",
        "process_threads",
        "process_open",
    )
    return {name: value for name, _, value in lines if name.startswith(names)}


def prepare(server):
    server.execute(
        f"CREATE USER {USER} SUPERUSER PASSWORD '{scram_verifier(PASSWORD, iterations=1)}'",
        "ALTER SYSTEM SET rest_result_lifetime = '10s'",
        f"CREATE TABLE numbers AS SELECT n, md5(n::text) AS pad FROM generate_series(1, {ROWS}) AS n",
        "CREATE TABLE ledger AS SELECT 0 AS amount",
        "CREATE TABLE scraps (n int)",
        *map(create_warehouse, HOUSES[1:]),
        f"CREATE CONNECTION loop TYPE postgresql OPTIONS (host '{server.host}', port '{server.port}', "
        f"user '{USER}', password '{PASSWORD}', connect_timeout '120')",
        "CREATE FOREIGN CATALOG itself USING CONNECTION loop OPTIONS (database 'main')",
    )


def run(folder, seconds, rounds, clients, seed, memory):
    seeds = random.Random(seed)
    with HeadgateServer(folder, "--result-cache", "64MB", "--memory", memory, "--threads", "4") as server:
        prepare(server)
        scene = Scene(server)
        for _ in range(rounds):
            with crowd(scene, seeds.sample(range(10**9), clients)):
                time.sleep(seconds)
            print(come_to_rest(server), flush=True)
        print(server.query("SELECT t::text FROM system.query.result_cache AS t"))
        print(dict(sorted(scene.counts.items())), *set(scene.faults), sep="\n", flush=True)
        with crowd(scene, seeds.sample(range(10**9), clients)):
            time.sleep(3 + 3 * seeds.random())
            scene.is_stopping = True
            server.stop()
        server.start()
        [(pairs, balance)] = server.query("SELECT count(*) / 2, sum(amount) FROM ledger")
        assert scene.committed <= pairs <= scene.attempted and balance == 0
        assert not scene.faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("seconds", 30), ("rounds", 2), ("clients", 48), ("seed", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--memory", default="2GB")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="turmoil-"))
    print(f"the server's log is in {folder}", flush=True)
    run(folder, **vars(options))


if __name__ == "__main__":
    main()
