"""A database that speaks PostgreSQL's protocol, whichever server is behind it, and its clients."""

import os
import subprocess
from dataclasses import dataclass

import psycopg

from harness.process import HOST


def client_environment():
    """This process's environment, without the variables that would steer libpq or Headgate."""
    return {name: value for name, value in os.environ.items() if not name.startswith(("PG", "HEADGATE_"))}


def text_rows(result):
    """The rows of a libpq result as the server wrote them, with None for a null."""
    cells = ([result.get_value(row, at) for at in range(result.nfields)] for row in range(result.ntuples))
    return [tuple(None if cell is None else bytes(cell).decode() for cell in row) for row in cells]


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
        return ["psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", self.conninfo(**overrides), *arguments]

    def psql(self, *arguments, input="", **overrides):
        """Runs psql to its end and returns the CompletedProcess, whatever its exit status."""
        command = self.psql_command(*arguments, **overrides)
        environment = client_environment() | {"PGCLIENTENCODING": "UTF8", "LC_ALL": "C.UTF-8"}
        return subprocess.run(command, input=input, capture_output=True, text=True, env=environment)
