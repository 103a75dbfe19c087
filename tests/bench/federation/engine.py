"""What the benchmark asks of every engine."""

import contextlib
import re
import time
from dataclasses import dataclass
from pathlib import Path

import psycopg

from bench.federation.servers import Link

LAKE, POSTGRES, MARIADB = "lake.tpch", "pg.public", "my.tpch"
SETUP_SECONDS = 600


class QueryError(Exception):
    """The engine refused a query or failed at it."""


@dataclass
class Setting:
    """What all engines share. The first link is the direct one."""

    files: dict[str, Path]
    links: list[Link]
    threads: int
    memory_gigabytes: int


class Engine(contextlib.ExitStack):
    """Has the lake's tables, and both sources under a name for each link. Leaving it stops its processes."""

    name = ""
    version = ""
    is_rival = True
    warm_ups = 1

    def __init__(self, setting, directory):
        super().__init__()
        self.setting = setting
        self.directory = directory
        self.link = setting.links[0]

    def start(self):
        raise NotImplementedError

    def fetch(self, sql, seconds=SETUP_SECONDS):
        """Returns the rows. Raises TimeoutError or QueryError."""
        raise NotImplementedError

    def settle(self):
        """Waits for background work that would slow the next engine."""

    def schema(self, place):
        """This engine's name for LAKE, POSTGRES or MARIADB, over the link in use."""
        return place if place == LAKE else place.replace(".", f"{self.link.delay}.")

    def use(self, link, layout):
        """Makes each table's bare name a view of it in the place that the layout gives."""
        self.link = link
        for table, place in layout.items():
            self.fetch(f"DROP VIEW IF EXISTS {table}")
            self.fetch(f"CREATE VIEW {table} AS SELECT * FROM {self.schema(place)}.{table}")

    def translate(self, sql):
        places = "|".join(map(re.escape, (LAKE, POSTGRES, MARIADB)))
        return re.sub(places, lambda place: self.schema(place[0]), sql).rstrip().rstrip(";")

    def run(self, query, seconds):
        """Returns the milliseconds that the query took, and its rows."""
        sql = self.translate(query.sql)
        start = time.perf_counter()
        rows = self.fetch(sql, seconds)
        return (time.perf_counter() - start) * 1000, rows


class WireEngine(Engine):
    """One that speaks PostgreSQL's protocol."""

    def connect(self, endpoint, **overrides):
        self.session = self.enter_context(endpoint.connect(**overrides))
        self.session.prepare_threshold = None

    def fetch(self, sql, seconds=None):
        try:
            cursor = self.session.execute(sql)
            return cursor.fetchall() if cursor.description else []
        except psycopg.errors.QueryCanceled as failure:
            raise TimeoutError from failure
        except psycopg.Error as failure:
            raise QueryError(failure) from failure

    def run(self, query, seconds):
        self.fetch(f"SET statement_timeout = {int(seconds * 1000) + 1}")
        try:
            return super().run(query, seconds)
        finally:
            self.fetch("RESET statement_timeout")
