"""The kinds of reading that faults are thrown at. Before each trial a case is made ready by `prepare`. Then
`act` runs while calls fail, and raises psycopg.Error or gives an answer for `check`."""

import collections
import csv
import io
import uuid

import psycopg
import pyarrow as pa
import pyarrow.csv
import requests

from harness.without_io_uring import LAUNCHER

DIGEST = "count(*), sum(id), sum(kind), sum(price::numeric(12,2)), sum(id * length(name)), max(day::date)"


class Refusal(psycopg.Error):
    """One that has no SQLSTATE: an HTTP status, an answer that is broken off, or an exit status."""


def compare(found, expected):
    assert found == expected, f"wrong answer: {str(found)[:200]}, not {str(expected)[:200]}"


def run_all(session, statements):
    """The rows of those that give any."""
    rows = []
    for sql in statements:
        cursor = session.execute(sql.encode())
        rows += cursor.fetchall() if cursor.description is not None else []
    return rows


class Query:
    """One statement or several, and what PostgreSQL runs in their place if that differs."""

    changes_things = False  # or else it is run again after each trial, whatever the outcome
    leaves_work = False  # for other threads to finish

    def __init__(self, *statements, like=None, faults="memory", settings=(), login=None, ordered=False):
        self.texts, self.like = statements, [like] if isinstance(like, str) else like or statements
        self.faults, self.settings, self.login = faults.split(), settings, login or {}
        self.arrange = list if ordered else collections.Counter

    def begin(self, scene):
        self.scene = scene
        self.statements = [sql.format_map(scene) for sql in self.texts]
        with scene.oracle.connect() as oracle:
            self.expected = self.ask_oracle(oracle)

    def ask_oracle(self, oracle):
        return self.arrange(run_all(oracle, self.like))

    @property
    def session(self):
        return self.scene.session(**self.login)

    def prepare(self):
        self.scene.session().execute("CLEAR CACHE")
        self.session.execute("; ".join(["RESET ALL", "SET use_cached_result = false", *self.settings]))

    def act(self):
        return run_all(self.session, self.statements)

    def check(self, answer):
        compare(self.arrange(answer), self.expected)

    def check_failure(self, error):
        """Whether the work is still to be done."""
        return True

    def end(self):
        pass


class Spilling(Query):
    def prepare(self):
        super().prepare()
        self.session.execute("SET spill_threshold = 1")


class Warm(Query):
    """Its columns are in the column cache."""

    def prepare(self):
        super().prepare()
        self.act()
        self.act()


class FromDiskCache(Query):
    """Its bytes are in the disk cache, and nothing is in memory."""

    leaves_work = True

    def prepare(self):
        super().prepare()
        self.act()
        self.scene.restart()


class IntoResultCache(Query):
    leaves_work = True

    def prepare(self):
        super().prepare()
        self.session.execute("SET use_cached_result = true")


class FromResultCache(IntoResultCache):
    """Its result is on disk, and not in memory."""

    def prepare(self):
        super().prepare()
        self.act()
        self.scene.restart()


class OnNewServer(Query):
    """Threads, time zones and the like stay once they have been needed."""

    def prepare(self):
        self.scene.restart()
        super().prepare()


class OnNewLinks(Query):
    def prepare(self):
        self.scene.close_links()
        super().prepare()


class PassedThrough(Query):
    """A session that loses its link is ended."""

    def begin(self, scene):
        self.login = {"dbname": scene.app}
        if not scene.server.launcher:
            scene.server.launcher = LAUNCHER  # a ring's reads and writes bypass the C library
            scene.restart()
        super().begin(scene)

    def prepare(self):
        self.scene.close_links()
        assert not self.session.closed

    def end(self):
        self.scene.server.launcher = ()


class Listing(Query):
    """A table that cannot be read is listed without its columns, with a warning that says why."""

    def act(self):
        causes = []
        self.session.add_notice_handler(listen := lambda notice: causes.append(notice.message_detail))
        try:
            rows = super().act()
        finally:
            self.session.remove_notice_handler(listen)
        if causes:
            raise Refusal(causes[0])
        return rows


class CopyOut(Query):
    def ask_oracle(self, oracle):
        return self.copy(oracle)

    def copy(self, session):
        with session.cursor().copy(self.statements[0]) as copy:
            return b"".join(map(bytes, copy))

    def act(self):
        return self.copy(self.session)

    def check(self, answer):
        compare(answer, self.expected)


class OverRest(Query):
    """Its rows are compared as text."""

    def __init__(self, sql, form, **options):
        super().__init__(sql, **options)
        self.form = form

    def ask_oracle(self, oracle):
        return [tuple(map(str, row)) for row in run_all(oracle, self.like)]

    def begin(self, scene):
        super().begin(scene)
        scene.session().execute("ALTER SYSTEM SET rest_result_lifetime = '10s'")
        scene.session().execute("ALTER SYSTEM SET use_cached_result = false")

    def end(self):
        self.scene.session().execute("ALTER SYSTEM RESET use_cached_result")

    def call(self, method, url, **options):
        try:
            answer = self.scene.http.request(method, url, timeout=120, **options)
        except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError) as error:
            raise Refusal(error) from error
        if not answer.ok:
            raise Refusal(answer.text)
        return answer

    def act(self):
        body = {"statement": self.statements[0], "warehouse_id": "default", "wait_timeout": "50s"}
        body |= {
            "format": self.form,
            "disposition": "INLINE" if self.form == "JSON_ARRAY" else "EXTERNAL_LINKS",
        }
        statement = self.call("POST", self.scene.server.url("/api/2.0/sql/statements"), json=body).json()
        if (status := statement["status"])["state"] != "SUCCEEDED":
            raise psycopg.errors.lookup(status["sql_state"])(status["error"]["message"])
        if self.form == "JSON_ARRAY":
            return statement["result"]["data_array"]
        chunk = self.call("GET", statement["result"]["external_links"][0]["external_link"])
        if self.form == "CSV":
            return list(csv.reader(io.StringIO(chunk.text)))[1:]
        return [row.values() for row in pa.ipc.open_stream(chunk.content).read_all().to_pylist()]

    def check(self, answer):
        compare([tuple(map(str, row)) for row in answer], self.expected)


def new_marker():
    return f"SELECT {uuid.uuid4().int}"


class FromHistory(Query):
    """Counts a statement that is run three times, on either side of a restart."""

    def ask_oracle(self, oracle):
        marker = new_marker()
        self.statements = [f"{self.texts[0]} = '{marker}'"]
        for _ in range(3):
            self.session.execute(marker)
            self.scene.restart()
        return self.arrange([(3,)])
