"""A SQLite file, which tests fill through Python and Headgate reads through ODBC."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path


@dataclass
class SqliteDatabase:
    path: Path

    connection_type = "odbc"

    def connection_options(self):
        return {"connection_string": f"Driver=SQLite3;Database={self.path}"}

    def catalog_options(self):
        return {}

    def connect(self):
        return sqlite3.connect(self.path, isolation_level=None)

    def execute(self, *statements):
        """Each statement may be a whole script."""
        with closing(self.connect()) as connection:
            for statement in statements:
                connection.executescript(statement)

    def query(self, sql, parameters=()):
        with closing(self.connect()) as connection:
            return connection.execute(sql, parameters).fetchall()
