"""A database that speaks PostgreSQL's protocol, whichever server is behind it, and its clients."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import psycopg
from psycopg.adapt import Transformer

from harness.process import HOST

# The programs on the path are Perl scripts that look for these, which takes longer than a query.
PROGRAMS = Path("/usr/lib/postgresql/15/bin")
TEXT_OID = 25


def client_environment():
    """This process's environment, without the variables that would steer libpq or Headgate."""
    return {name: value for name, value in os.environ.items() if not name.startswith(("PG", "HEADGATE_"))}


def text_rows(result):
    """The rows of a libpq result as the server wrote them, with None for a null."""
    transformer = Transformer()
    transformer.set_pgresult(result, set_loaders=False)
    transformer.set_loader_types([TEXT_OID] * result.nfields, psycopg.pq.Format.TEXT)
    return transformer.load_rows(0, result.ntuples, tuple)


@dataclass
class Endpoint:
    port: int
    user: str
    password: str
    dbname: str
    host: str = HOST

    def conninfo(self, **overrides):
        """A libpq connection string. Any libpq parameter may be overridden."""
        names = ("host", "port", "user", "password", "dbname")
        parameters = {name: getattr(self, name) for name in names} | {"connect_timeout": 30}
        return psycopg.conninfo.make_conninfo(**parameters | overrides)

    def connect(self, autocommit=True, **overrides):
        return psycopg.connect(self.conninfo(**overrides), autocommit=autocommit)

    def execute(self, *statements):
        """Runs the statements in one new session."""
        with self.connect() as connection:
            for statement in statements:
                connection.execute(statement)

    def query(self, sql, parameters=None):
        """The rows of a query in a new session, as tuples of Python values."""
        with self.connect() as connection:
            return connection.execute(sql, parameters).fetchall()

    def query_text(self, sql):
        """The same, but each value is the text that the server sent."""
        with self.connect() as connection:
            return text_rows(connection.execute(sql).pgresult)

    def psql_command(self, *arguments, **overrides):
        return [
            str(PROGRAMS / "psql"),
            "--no-psqlrc",
            "--set=ON_ERROR_STOP=1",
            self.conninfo(**overrides),
            *arguments,
        ]

    def psql(self, *arguments, input="", **overrides):
        """Runs psql to its end and returns the CompletedProcess, whatever its exit status."""
        command = self.psql_command(*arguments, **overrides)
        environment = client_environment() | {"PGCLIENTENCODING": "UTF8", "LC_ALL": "C.UTF-8"}
        return subprocess.run(command, input=input, capture_output=True, text=True, env=environment)
