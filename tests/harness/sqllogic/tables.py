"""Turns a `table` record into a real table on PostgreSQL, and into a Parquet file on Headgate."""

import datetime
import decimal
import re
import uuid

import pyarrow as pa
import pyarrow.parquet as pq

from harness.headgate import quote
from harness.sqllogic.records import parse_value

# For each SQL type that Parquet has: its Arrow type, and how to read a value's text.
PARQUET_TYPES = {
    "boolean": (pa.bool_(), {"t": True, "true": True, "f": False, "false": False}.__getitem__),
    "smallint": (pa.int16(), int),
    "int": (pa.int32(), int),
    "integer": (pa.int32(), int),
    "bigint": (pa.int64(), int),
    "real": (pa.float32(), float),
    "double precision": (pa.float64(), float),
    "text": (pa.string(), str),
    "bytea": (pa.binary(), lambda text: bytes.fromhex(text.removeprefix(r"\x"))),
    "date": (pa.date32(), datetime.date.fromisoformat),
    "time": (pa.time64("us"), datetime.time.fromisoformat),
    "timestamp": (pa.timestamp("us"), datetime.datetime.fromisoformat),
    "timestamptz": (pa.timestamp("us", "UTC"), datetime.datetime.fromisoformat),
    "uuid": (pa.uuid(), lambda text: uuid.UUID(text).bytes),
}


def parquet_type(sql_type):
    if found := re.fullmatch(r"(?:numeric|decimal)\((\d+), *(\d+)\)", sql_type):
        return pa.decimal128(int(found[1]), int(found[2])), decimal.Decimal
    return PARQUET_TYPES.get(sql_type)


class Table:
    def __init__(self, record):
        self.name, self.definition = re.fullmatch(r"table (\w+) *\((.*)\)", record.header).groups()
        columns = re.split(r",(?![^(]*\))", self.definition)
        self.columns = [column.strip().split(" ", 1) for column in columns]
        self.rows = [[parse_value(text) for text in line.split("\t")] for line in record.body]

    def create_on_postgresql(self, connection):
        connection.execute(f"CREATE TABLE {self.name} ({self.definition})")
        with connection.cursor().copy(f"COPY {self.name} FROM STDIN") as copy:
            for row in self.rows:
                copy.write_row(row)

    def create_on_headgate(self, connection, path):
        """A column whose type or values Parquet lacks is stored as text, and a view casts it."""
        arrays = [self._array(at, sql_type) for at, (_, sql_type) in enumerate(self.columns)]
        pq.write_table(pa.table(arrays, names=[name.strip('"') for name, _ in self.columns]), path)
        needs_view = any(
            array.type == pa.string() and sql_type != "text"
            for array, (_, sql_type) in zip(arrays, self.columns, strict=True)
        )
        stored = f"{self.name}_stored" if needs_view else self.name
        connection.execute(f"CREATE TABLE {stored} USING parquet LOCATION {quote(path)}")
        if needs_view:
            casts = ", ".join(f"{name}::{sql_type} AS {name}" for name, sql_type in self.columns)
            connection.execute(f"CREATE VIEW {self.name} AS SELECT {casts} FROM {stored}")

    def _array(self, at, sql_type):
        texts = [row[at] for row in self.rows]
        arrow_type, parse = parquet_type(sql_type) or PARQUET_TYPES["text"]
        try:
            return pa.array([None if text is None else parse(text) for text in texts], arrow_type)
        except ValueError:  # such as the date "infinity"
            return pa.array(texts, pa.string())
